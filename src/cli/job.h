/* Opens the loader that the command line asks for, and takes batches from it. */
#ifndef STOKER_CLI_JOB_H
#define STOKER_CLI_JOB_H

#include "command.h"

#include <jansson.h>
#include <stoker/stoker.h>

/* What stoker_describe_library() says, or NULL after a message. */
json_t *describe_library(void);

/* Sets `*shuffles` if the operands name a recipe. */
outcome load_pipeline(const arguments *given, stoker_pipeline **pipeline, bool *shuffles);
/* Takes a lone operand for a data set, unless it is named as a pipeline file is. */
outcome load_source(const arguments *given, stoker_pipeline **pipeline);
stoker_loader_options loader_options_of(const arguments *given, bool recipe_shuffles);
outcome open_loader(const arguments *given, stoker_loader **loader);
/* For a command that hands no samples on, and so needs no rank under a launcher. */
outcome open_loader_to_inspect(const arguments *given, stoker_loader **loader);
/* Likewise for a pipeline that has been loaded, which it releases. */
outcome open_pipeline(const arguments *given, stoker_pipeline *pipeline, bool recipe_shuffles,
                      stoker_loader **loader);

/* An epoch ends without a batch if it is a stream whose samples were all skipped. */
#define NO_GOOD_SAMPLE "a whole epoch had no good sample"

/* On success `*batch` is NULL if the epoch ended or the wait was interrupted. */
outcome next_batch(stoker_loader *loader, stoker_batch **batch);

/* Free the copy's data, after a failure too. */
outcome copy_to_cpu(const stoker_batch *batch, const stoker_tensor *tensor, stoker_tensor *copy);
/* Counts the rows that are samples, as against filler. For a batch on a device, it waits. */
outcome add_valid_rows(const stoker_batch *batch, int64_t *count);

/* The same for a batch on the CPU. */
bool row_is_valid(const stoker_batch *batch, int64_t row);
int64_t count_valid_rows(const stoker_batch *batch);

#endif
