/* A text file of one name a line, such as a split's list of pictures. */
#ifndef STOKER_DATASETS_ANNOTATIONS_LINE_LIST_H
#define STOKER_DATASETS_ANNOTATIONS_LINE_LIST_H

#include "base/text.h"

/* Starts zeroed. Free `text`, after a failure too. */
typedef struct line_list {
    char *text, *rest;
    int64_t line;         /* The number of the last one given. */
    bool has_no_comments; /* May be set at the start. */
} line_list;

/* Errors name the file. */
stoker_status line_list_open(line_list *list, const char *path, stoker_error **error);
/* The next line that is neither blank nor a # comment, without blanks around it; or NULL. */
char *line_list_next(line_list *list);

#endif
