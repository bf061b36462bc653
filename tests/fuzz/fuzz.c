/* What the fuzz targets share. */
#include "fuzz.h"

#include "../support/folders.h"
#include <assert.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SAMPLES_TRIED = 8 };

static char folder[] = "/tmp/stoker-fuzz-XXXXXX";

void insist(bool holds, const char *rule)
{
    if (holds)
        return;
    fprintf(stderr, "broken rule: %s\n", rule);
    abort();
}

stoker_status checked(stoker_status status, stoker_error **error)
{
    insist((status >= STOKER_BAD_SAMPLE) == (*error != NULL),
           "a failure, and nothing else, has an error");
    if (*error) {
        const char *message = stoker_error_message(*error);
        if (getenv("STOKER_FUZZ_VERBOSE"))
            fprintf(stderr, "%s\n", message);
        insist(stoker_error_code(*error) == status, "an error has the code that was returned");
        insist(message[0], "an error has a message");
        for (; *message; message++)
            insist((unsigned char)*message >= ' ' && *message != 0x7f,
                   "a message has no control character");
    }
    stoker_error_free(*error);
    *error = NULL;
    return status;
}

static void remove_folder(void)
{
    remove_tree(folder);
}

void put_file(const char *name, const void *data, size_t size)
{
    static int home = -1;
    static const char picture[64] = "P5 8 6 255\n";
    if (home < 0) {
        home = mkdtemp(folder) ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
        insist(home >= 0 && fchdir(home) == 0, "there is a private folder");
        atexit(remove_folder);
        setenv("STOKER_CACHE_DIR", "", 1);
        put_file("a.pgm", picture, sizeof picture);
    }
    int file = openat(home, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    insist(file >= 0 && write(file, data, size) == (ssize_t)size, "the input can be written");
    close(file);
}

char *as_text(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    insist(text, "there is memory");
    return memcpy(text, data, size);
}

static uint64_t add_bytes(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static bool is_nan(const void *value, stoker_dtype dtype)
{
    if (dtype == STOKER_FLOAT16 || dtype == STOKER_BFLOAT16)
        return (*(const uint16_t *)value & 0x7fff) > (dtype == STOKER_FLOAT16 ? 0x7c00 : 0x7f80);
    return dtype == STOKER_FLOAT32 ? isnan(*(const float *)value)
                                   : dtype == STOKER_FLOAT64 && isnan(*(const double *)value);
}

static uint64_t add_tensor(uint64_t hash, const stoker_tensor *tensor)
{
    insist(tensor && stoker_tensor_count(tensor) >= 0, "every field has a shape");
    assert(tensor); /* For the analyser, which does not look that deep. */
    hash = add_bytes(hash, tensor->shape, tensor->rank * sizeof(int64_t));
    size_t bytes = stoker_dtype_size(tensor->dtype);
    const char *value = tensor->data, *end = value + stoker_tensor_count(tensor) * bytes;
    for (; value < end; value += bytes)
        hash = is_nan(value, tensor->dtype) ? hash + 1 : add_bytes(hash, value, bytes);
    return hash;
}

uint64_t batch_digest(const stoker_batch *batch)
{
    uint64_t hash = 1;
    const char *name;
    for (size_t field = 0; (name = stoker_batch_field_name(batch, field)); field++) {
        const stoker_tensor *dense = stoker_batch_dense(batch, name);
        for (int64_t row = 0; row < (dense ? 1 : stoker_batch_row_count(batch)); row++)
            hash = add_tensor(hash, dense ? dense : stoker_batch_ragged(batch, name, row));
    }
    return hash;
}

static void try_samples(stoker_loader *loader)
{
    stoker_error *error = NULL;
    int64_t count = stoker_loader_sample_count(loader);
    for (int64_t i = 0; i < (count < 0 ? SAMPLES_TRIED : count) && i < SAMPLES_TRIED; i++) {
        stoker_batch *batch = NULL;
        char *key = NULL;
        if (count < 0) {
            checked(stoker_loader_next(loader, STOKER_FOREVER, &batch, &error), &error);
        } else if (checked(stoker_loader_key(loader, i, &key, &error), &error) == STOKER_OK &&
                   key[0] != '/' && !strstr(key, "..")) {
            /* Only files in the private folder are read. */
            stoker_status status =
                checked(stoker_loader_sample(loader, 0, i, &batch, &error), &error);
            insist(status == STOKER_OK || status == STOKER_BAD_SAMPLE ||
                       status == STOKER_UNAVAILABLE,
                   "bad data costs one sample, where the module for it is installed");
        }
        if (batch)
            batch_digest(batch);
        stoker_batch_release(batch);
        stoker_free(key);
    }
    char *state = NULL;
    checked(stoker_loader_state(loader, &state, &error), &error);
    stoker_free(state);
}

void try_steps(const char *steps)
{
    char *text;
    insist(asprintf(&text, "{\"stoker\": 1, \"steps\": [%s]}", steps) > 0, "there is memory");
    stoker_error *error = NULL;
    stoker_pipeline *pipeline = NULL;
    stoker_loader *loader = NULL;
    const stoker_loader_options options = {sizeof options, .batch_size = 1, .threads = 1,
                                           .world_size = 1, .no_seek_index = true};
    stoker_status status = stoker_pipeline_from_json(text, &pipeline, &error);
    insist(status == STOKER_OK || status == STOKER_UNAVAILABLE,
           error ? stoker_error_message(error) : "");
    if (checked(status, &error) == STOKER_OK &&
        checked(stoker_loader_open(pipeline, &options, &loader, &error), &error) == STOKER_OK)
        try_samples(loader);
    stoker_loader_close(loader);
    stoker_pipeline_release(pipeline);
    free(text);
}

void try_columns(const char *reader)
{
    /* The first indexes the default columns, and reads no row, since one may name any file. */
    static const char *const arguments[] = {
        JSON("rows"
             : [1000000000000]),
        JSON("fields"
             : {"a" : "caption;img", "b" : "tags;data", "label" : "int8;species"}, "types"
             : {"a" : "text", "b" : "text", "label" : "int"}, "fill"
             : {"label" : "0"}),
        JSON("fields"
             : {"a" : "objects.bbox", "b" : "vector", "c" : "tokens", "d" : "half"}, "fill"
             : {"c" : "0"})};
    for (size_t i = 0; i < sizeof arguments / sizeof *arguments; i++) {
        char *steps;
        insist(asprintf(&steps, "{\"op\": \"%s\", \"paths\": \"input\", %s}", reader,
                        arguments[i]) > 0,
               "there is memory");
        try_steps(steps);
        free(steps);
    }
}
