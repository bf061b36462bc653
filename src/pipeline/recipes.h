/* Built-in pipelines that lack only their reader. */
#ifndef STOKER_PIPELINE_RECIPES_H
#define STOKER_PIPELINE_RECIPES_H

#include <stdbool.h>

typedef struct recipe {
    const char *name, *doc;
    bool shuffle;       /* Whether it is meant to run shuffled. */
    const char *reader; /* Such as read_coco; or "" if the source alone decides. */
    const char *steps;  /* A JSON array. */
} recipe;

/* Ends with one that has no name. */
extern const recipe recipes[];

#endif
