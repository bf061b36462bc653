/* The names of columns: their plain form, and what the familiar ones stand for. */
#ifndef STOKER_DATASETS_TABLES_HEADINGS_H
#define STOKER_DATASETS_TABLES_HEADINGS_H

#include "base/text.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct plain_name {
    char text[200];
} plain_name;

/* Lower case, with one underscore for each run of spaces and punctuation inside. */
plain_name heading_plain(const char *name);
/* Whether two names differ only in case, spaces and punctuation. */
bool headings_agree(const char *a, const char *b);
/* If `name` is one that agrees with `column`, a dot and more: what follows that dot. Or NULL. */
const char *heading_keys(const char *name, const char *column);
/* The number that an option such as path_column holds, or -1 if it is a name or NULL. */
int column_number(const char *option);

typedef enum heading { UNFAMILIAR, OF_INDEX, OF_PATH, LIKE_LABEL, OF_LABEL } heading;
heading heading_of(const char *name);
/* Whether file names under it can only be those of a picture's masks or depth maps. */
bool heading_is_map(const char *name);
/* The main one of the columns of files, or -1. Each has a value in `examples`, the others NULL. */
int headings_main_column(const char *const *names, const char *const *examples, int count);

#endif
