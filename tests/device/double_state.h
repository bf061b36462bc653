/* What the files of the driver's double share. All of it is under one lock. */
#ifndef STOKER_TESTS_CUDA_DOUBLE_STATE_H
#define STOKER_TESTS_CUDA_DOUBLE_STATE_H

#include <stdbool.h>
#include <string.h>

#include "double.h"
#include "host_kernels.h"

enum { DEVICES = 2, DEEPEST_CONTEXT = 8 };

typedef enum kind { STREAM, EVENT, MODULE, DEVICE_BLOCK, PINNED_BLOCK } kind;

/* So many pieces of work from a stream's start. */
typedef struct point {
    struct object *stream;
    int64_t count;
} point;

typedef struct work {
    struct work *next;
    point after;            /* It waits for this, if that has a stream. */
    struct object *uses[2]; /* Blocks, which must outlive it. */
    void *target;
    const void *source;
    size_t bytes;
    bool launches;
    device_kernel kernel;
    uint32_t parts, records;
    device_arguments arguments;
} work;

/* Whatever has a handle. Streams stay in memory, as events may point into them. */
typedef struct object {
    struct object *next;
    kind kind;
    CUcontext context;
    bool destroyed;
    unsigned flags;
    work *first, *last; /* Of a stream. */
    int64_t queued, done;
    bool capturing;
    point recorded;  /* Of an event. */
    uint8_t *memory; /* Of a block, with the number of pieces of work that are yet to use it. */
    size_t bytes;
    int64_t users;
    bool written; /* Some work has been queued that may write to the block. */
} object;

struct CUctx_st {
    int64_t retained;
    object *legacy;
};

typedef struct driver_state {
    double_counts counts;
    struct CUctx_st contexts[DEVICES];
    object *objects;
    size_t device_bytes, most_device_bytes;
    int captures;
    unsigned spoiled; /* A bit for each kernel. */
    bool skips_work;
} driver_state;

extern driver_state state;

typedef enum need { NEEDS_NOTHING, NEEDS_START, NEEDS_CONTEXT, NEEDS_NO_CAPTURE } need;

/* Takes the lock and checks what every call needs. end() gives it up, and returns its argument. */
CUresult begin(const char *function, need needed);
CUresult end(CUresult result);
CUresult fault(CUresult result, const char *what);
CUcontext current_context(void);

object *object_new(kind made);
/* The living object of this kind and of the current context, or NULL after a fault. */
object *object_find(const void *handle, kind wanted);
void object_destroy(object *found);
object *stream_find(CUstream stream);
void stream_add(object *stream, work added);
void run_until(point goal);

/* Opens the body of a driver function, whose last statement is `return end(result)`. */
#define BEGIN(needed)                                                                              \
    do {                                                                                           \
        CUresult refusal = begin(__func__, needed);                                                \
        if (refusal != CUDA_SUCCESS)                                                               \
            return end(refusal);                                                                   \
    } while (0)

#endif
