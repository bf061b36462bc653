/* What the fuzz targets share: a private folder, and a check of what any data set must do. */
#ifndef STOKER_TESTS_FUZZ_H
#define STOKER_TESTS_FUZZ_H

#include <stoker/operator.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Stops the process, as a finding, unless the rule holds. */
void insist(bool holds, const char *rule);
/* Insists that a failure has one line of text and its own code, frees it, and returns `status`. */
stoker_status checked(stoker_status status, stoker_error **error);

/* Writes a file in the private folder, which the first call makes the working one. It starts with
 * the picture a.pgm, of 8x6 pixels, and there is no cache. */
void put_file(const char *name, const void *data, size_t size);
/* A copy with a terminator, to free(). */
char *as_text(const uint8_t *data, size_t size);

/* A hash of every byte of a batch, in which all NaNs are alike. */
uint64_t batch_digest(const stoker_batch *batch);
/* Opens the steps, a list's inside as in a pipeline file, and loads the first samples. The data may
 * be refused, and samples may be bad. */
void try_steps(const char *steps);
/* Likewise with a reader of columns, and the file "input". */
void try_columns(const char *reader);

#define JSON(...) #__VA_ARGS__

#endif
