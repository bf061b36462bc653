/* A reader whose sample i has the "value" 10 * i, and which a test can make fail, wait or end. */
#ifndef STOKER_TESTS_NUMBERS_H
#define STOKER_TESTS_NUMBERS_H

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "check.h"

enum { NUMBERS_TRACKED = 2000 };

typedef struct numbers {
    int64_t count;
    bool stream;
    int64_t bad_from, bad_to; /* A half-open range of bad samples. */
    atomic_long blocked;      /* One more than the index whose read waits, or 0. */
    bool slow_unless_fetched;
    atomic_bool fetched[NUMBERS_TRACKED];
    atomic_long reads, fetched_reads, releases;
} numbers;

static inline stoker_status numbers_setup(void *state, stoker_setup *setup, stoker_error **error)
{
    *(numbers **)state = stoker_setup_user(setup);
    stoker_tensor scalar = {sizeof scalar, .dtype = STOKER_INT64};
    stoker_status status = stoker_setup_output(setup, "value", &scalar, error);
    return status == STOKER_OK ? stoker_setup_output(setup, "label", &scalar, error) : status;
}

static inline stoker_status numbers_open(void *state, stoker_setup *setup,
                                         stoker_data_set *data_set, stoker_error **error)
{
    const numbers *self = *(numbers **)state;
    data_set->sample_count = self->stream ? STOKER_VARIES : self->count;
    return numbers_setup(state, setup, error);
}

static inline stoker_status numbers_read(const void *state, stoker_sample *sample, int64_t index,
                                         stoker_error **error)
{
    numbers *self = *(numbers *const *)state;
    if (index >= self->count)
        return STOKER_END;
    self->reads++;
    while (self->blocked == index + 1)
        usleep(1000);
    if (self->slow_unless_fetched && self->fetched[index])
        self->fetched_reads++;
    else if (self->slow_unless_fetched)
        usleep(2000);
    if (index >= self->bad_from && index < self->bad_to)
        return stoker_fail(error, STOKER_BAD_SAMPLE, "spoilt");
    for (size_t i = 0; i < 2; i++) {
        const stoker_tensor *output;
        stoker_status status = stoker_sample_output(sample, i, NULL, &output, error);
        if (status != STOKER_OK)
            return status;
        *(int64_t *)output->data = i == 0 ? 10 * index : index % 10 == 0;
    }
    return STOKER_OK;
}

static inline size_t numbers_key(const void *state, int64_t index, char *text, size_t capacity)
{
    (void)state;
    return snprintf(text, capacity, "number-%lld", (long long)index);
}

static inline void numbers_fetch(const void *state, int64_t index)
{
    (*(numbers *const *)state)->fetched[index % NUMBERS_TRACKED] = true;
}

static inline stoker_status numbers_restart(void *state, int64_t epoch, stoker_error **error)
{
    (void)state, (void)epoch, (void)error;
    return STOKER_OK;
}

static inline void numbers_release(void *user)
{
    ((numbers *)user)->releases++;
}

static inline stoker_pipeline *numbers_pipeline(numbers *source)
{
    static const stoker_reader reader = {sizeof reader,
                                         numbers_open,
                                         numbers_read,
                                         numbers_key,
                                         .read_ahead = numbers_fetch,
                                         .restart = numbers_restart};
    static const stoker_operator op = {sizeof op, "read_numbers", .state_size = sizeof(numbers *),
                                       .setup = numbers_setup, .reader = &reader};
    stoker_pipeline *pipeline = NULL;
    assert_ok(stoker_pipeline_append(
        &pipeline, stoker_step_new_custom(&op, source, numbers_release), &failure));
    return pipeline;
}

/* Takes the pipeline. */
static inline stoker_loader *open_loader(stoker_pipeline *pipeline, stoker_loader_options options)
{
    stoker_loader *loader = NULL;
    options.size = sizeof options;
    assert_ok(stoker_loader_open(pipeline, &options, &loader, &failure));
    stoker_pipeline_release(pipeline);
    return loader;
}

#define LOADER(source, ...)                                                                        \
    open_loader(numbers_pipeline(source), (stoker_loader_options){__VA_ARGS__})

static inline const int64_t *column(const stoker_batch *batch, const char *name)
{
    return stoker_batch_dense(batch, name)->data;
}

/* The next batch as "3 4 (0)", with filler in brackets, or "end". Valid until the next call. */
static inline const char *next_rows(stoker_loader *loader)
{
    static char text[256];
    stoker_batch *batch;
    stoker_status status = stoker_loader_next(loader, STOKER_FOREVER, &batch, &failure);
    if (status == STOKER_END)
        return "end";
    assert_ok(status);
    const bool *valid = stoker_batch_dense(batch, "valid")->data;
    for (int64_t row = 0, at = 0; row < stoker_batch_row_count(batch); row++) {
        long long index = column(batch, "index")[row];
        assert_int_equal(column(batch, "value")[row], 10 * index);
        at += snprintf(text + at, sizeof text - at, valid[row] ? " %lld" : " (%lld)", index);
    }
    stoker_batch_release(batch);
    return text + 1;
}

#define assert_next(loader, rows) assert_string_equal(next_rows(loader), rows)

static inline stoker_status next_status(stoker_loader *loader, int64_t timeout_ms)
{
    stoker_batch *batch = NULL;
    stoker_status status = stoker_loader_next(loader, timeout_ms, &batch, &failure);
    stoker_batch_release(batch);
    return status;
}

/* Waits for another thread; the limit only turns a hang into a failure. */
#define assert_eventually(condition)                                                               \
    for (int tries = 0; !(condition); tries++) {                                                   \
        assert_true(tries < 60000);                                                                \
        usleep(1000);                                                                              \
    }

#endif
