/* Finds the stored seek indexes of a pipeline's readers. */
#ifndef STOKER_LOADER_SEEKING_H
#define STOKER_LOADER_SEEKING_H

#include "pipeline/pipeline.h"

/* `reader` is a pipeline of that step alone. `path` is where its seek index belongs, or NULL if it
 * has no path to be known by or there is no cache folder. */
typedef stoker_status (*reader_visitor)(void *user, stoker_pipeline *reader, const char *path,
                                        stoker_error **error);

/* Visits the pipeline's reader, or for concat the reader of each part. */
stoker_status seeking_visit_readers(stoker_pipeline *pipeline, reader_visitor visit, void *user,
                                    stoker_error **error);
/* Opens a loader's seek index, once its plan is built, if a step wants one. */
stoker_status seeking_start(stoker_loader *loader, stoker_error **error);
/* For the loader's profile. */
json_t *seeking_describe(const stoker_loader *loader);

#endif
