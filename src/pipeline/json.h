/* JSON text in and out, with errors in Stoker's form. */
#ifndef STOKER_PIPELINE_JSON_H
#define STOKER_PIPELINE_JSON_H

#include <jansson.h>
#include <stoker/stoker.h>

/* Gives a reference. Refuses duplicate keys. */
stoker_status document_parse(const char *text, json_t **document, stoker_error **error);
/* Gives text to free(). Takes the reference; NULL stands for a failed allocation. */
stoker_status document_finish(json_t *document, size_t flags, char **text, stoker_error **error);
/* Takes the reference. If either is NULL or memory runs out, frees the array and leaves NULL. */
void document_append(json_t **array, json_t *item);
/* A string from bytes that may not be UTF-8, escaped as in messages. */
json_t *document_label(const char *format, ...) STOKER_PRINTF(1, 2);
/* Fails with "NAME must be EXPECTED, not VALUE". */
stoker_status document_refuse(const char *name, const char *expected, const json_t *value,
                              stoker_error **error);
/* Checks the number under `key`, which says what format a file has. */
stoker_status document_check_format(const json_t *document, const char *key, int newest,
                                    stoker_error **error);

#endif
