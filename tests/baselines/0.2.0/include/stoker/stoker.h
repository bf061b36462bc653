/* Stoker's interface for building pipelines and loading batches.
 *
 * Rules for every function here:
 * - One that can fail returns a stoker_status and takes `stoker_error **error` last. Unless it
 *   returns STOKER_OK, STOKER_END, STOKER_TIMEOUT or STOKER_INTERRUPTED, it stores an error
 *   there that the caller frees. `error` may be NULL. Other results are set on success only.
 * - Arguments are borrowed for the length of the call, and strings are copied.
 * - A `char **` result is the caller's, to be freed with stoker_free().
 * - A record starts with `size`, which whoever fills it in sets to its sizeof. Later releases may
 *   append fields, for which zero keeps today's behaviour. So start from a zeroed record, and
 *   expect enums and JSON objects to gain members too.
 * - Functions that free, release or close accept NULL.
 */
#ifndef STOKER_STOKER_H
#define STOKER_STOKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STOKER_VERSION_MAJOR 0
#define STOKER_VERSION_MINOR 2
#define STOKER_VERSION_PATCH 0

#if defined(__GNUC__)
#define STOKER_API __attribute__((visibility("default")))
#define STOKER_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define STOKER_API
#define STOKER_PRINTF(text, first)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef enum stoker_status {
    STOKER_OK = 0,
    STOKER_END = 1,         /* The epoch is over. */
    STOKER_TIMEOUT = 2,     /* Nothing was lost: call again. */
    STOKER_INTERRUPTED = 3, /* Nothing was lost: call again. */
    STOKER_BAD_SAMPLE = 4,  /* One sample failed, and the loader can go on. */
    STOKER_INVALID = 5,     /* A wrong argument, pipeline or state. */
    STOKER_IO = 6,          /* A data set or file cannot be read or written. */
    STOKER_NO_MEMORY = 7,
    STOKER_UNAVAILABLE = 8, /* A module, driver or device is missing or does not load. */
    STOKER_FORKED = 9,      /* The loader was started in another process. */
    STOKER_FATAL = 10       /* The loader cannot get past this batch. */
} stoker_status;

/* Immutable, so any thread may read one. Its strings live as long as it does. */
typedef struct stoker_error stoker_error;

STOKER_API stoker_status stoker_error_code(const stoker_error *error);
/* One line: for a sample, "STEP: KEY: CAUSE". Control characters are escaped. */
STOKER_API const char *stoker_error_message(const stoker_error *error);
/* The failed sample's place in the data set, or -1. */
STOKER_API int64_t stoker_error_index(const stoker_error *error);
/* The failed sample's name, unescaped, or NULL. */
STOKER_API const char *stoker_error_key(const stoker_error *error);
STOKER_API void stoker_error_free(stoker_error *error);

/* ---- The library (any thread) ---- */

STOKER_API void stoker_free(void *memory);

/* "MAJOR.MINOR.PATCH" of the library that is running. Static. */
STOKER_API const char *stoker_version(void);

/* A JSON object: version, instruction set, default threads, recipes, module folders, modules. */
STOKER_API stoker_status stoker_describe_library(char **json, stoker_error **error);

/* A JSON array of operators, sorted by name, with their parameters. With `module` NULL it has
 * all that a pipeline could use. With a module's path it has that module's, which is the text
 * of its manifest. */
STOKER_API stoker_status stoker_describe_operators(const char *module, char **json,
                                                   stoker_error **error);

/* Loads the module NAME.so from the module folders for the rest of the process, and starts it.
 * Operators need no such call. It is for a module that does something else: "glog" sends the
 * log to glog. Gives STOKER_UNAVAILABLE if the module is not there or does not load. */
STOKER_API stoker_status stoker_load_module(const char *name, stoker_error **error);

typedef enum stoker_log_level { STOKER_LOG_INFO = 1, STOKER_LOG_WARNING = 2 } stoker_log_level;
typedef void (*stoker_log_callback)(void *user, stoker_log_level level, const char *message);

/* Sets where messages go; with NULL, as at first, they are dropped. Several threads may be in
 * the callback at once, also shortly after it was replaced. It must not call a loader. */
STOKER_API stoker_status stoker_set_log(stoker_log_callback callback, void *user,
                                        stoker_error **error);

/* ---- Tensors ---- */

typedef enum stoker_dtype {
    STOKER_BOOL = 1,
    STOKER_UINT8 = 2,
    STOKER_INT8 = 3,
    STOKER_UINT16 = 4,
    STOKER_INT16 = 5,
    STOKER_UINT32 = 6,
    STOKER_INT32 = 7,
    STOKER_UINT64 = 8,
    STOKER_INT64 = 9,
    STOKER_FLOAT16 = 10,
    STOKER_BFLOAT16 = 11,
    STOKER_FLOAT32 = 12,
    STOKER_FLOAT64 = 13,
    STOKER_TEXT = 14 /* Rank 1: the bytes of a UTF-8 string, with no terminator. */
} stoker_dtype;

typedef enum stoker_device { STOKER_DEVICE_CPU = 0, STOKER_DEVICE_CUDA = 1 } stoker_device;

#define STOKER_MAX_RANK 8
/* An extent that differs between samples, where a tensor describes a field and has no data. */
#define STOKER_VARIES (-1)

typedef struct stoker_tensor {
    size_t size;
    void *data;
    stoker_dtype dtype;
    int32_t rank;
    int64_t shape[STOKER_MAX_RANK];
    int64_t strides[STOKER_MAX_RANK]; /* In bytes. */
    char layout[2 * STOKER_MAX_RANK]; /* A letter an axis, such as "NCHW", or "". */
    stoker_device device;
    int32_t device_index;
    void *stream; /* The CUstream that produces the data; NULL on the CPU. */
} stoker_tensor;

/* "uint8", "float32" and so on, or NULL for no dtype. Static. */
STOKER_API const char *stoker_dtype_name(stoker_dtype dtype);
/* Bytes an element, or 0 for no dtype. */
STOKER_API size_t stoker_dtype_size(stoker_dtype dtype);
/* The product of the shape, or STOKER_VARIES if an extent varies or the product overflows. */
STOKER_API int64_t stoker_tensor_count(const stoker_tensor *tensor);

/* ---- Batches ---- */

/* Named fields with a row for each sample. A batch is reference-counted, is never overwritten,
 * and outlives its loader. Any thread may call these; what they return lives as long as the
 * batch, and its owner may write to the tensors' data. */
typedef struct stoker_batch stoker_batch;

STOKER_API stoker_batch *stoker_batch_retain(stoker_batch *batch);
STOKER_API void stoker_batch_release(stoker_batch *batch);
/* A reference to one field, by its number, which keeps that field's tensors but not the memory of
 * the others. With no other reference, the batch serves only for these two calls and for
 * stoker_batch_use_on_stream() and stoker_batch_copy_to_host(). The fields on a device are
 * one allocation, which any of them keeps. */
STOKER_API void stoker_batch_retain_field(stoker_batch *batch, size_t field);
STOKER_API void stoker_batch_release_field(stoker_batch *batch, size_t field);
STOKER_API int64_t stoker_batch_row_count(const stoker_batch *batch);
STOKER_API size_t stoker_batch_field_count(const stoker_batch *batch);
/* NULL past the last field. */
STOKER_API const char *stoker_batch_field_name(const stoker_batch *batch, size_t field);
/* All rows of a field: contiguous and 64-byte aligned. NULL if it is ragged or absent. */
STOKER_API const stoker_tensor *stoker_batch_dense(const stoker_batch *batch, const char *name);
/* One row of a ragged field, likewise. NULL if the field is dense or absent, or past the end. */
STOKER_API const stoker_tensor *stoker_batch_ragged(const stoker_batch *batch, const char *name,
                                                    int64_t row);
/* Like those two, but where they give NULL, these give an error that says why. */
STOKER_API stoker_status stoker_batch_find_dense(const stoker_batch *batch, const char *name,
                                                 const stoker_tensor **tensor,
                                                 stoker_error **error);
STOKER_API stoker_status stoker_batch_find_ragged(const stoker_batch *batch, const char *name,
                                                  int64_t row, const stoker_tensor **tensor,
                                                  stoker_error **error);
/* The errors of the samples that this batch left out or replaced, in order; NULL past the last. */
STOKER_API size_t stoker_batch_error_count(const stoker_batch *batch);
STOKER_API const stoker_error *stoker_batch_error(const stoker_batch *batch, size_t number);
/* Call this before a CUDA stream uses the batch; NULL is the legacy default stream. Later work on
 * the stream waits until the batch is complete, and the caller does not. The batch may be released
 * as soon as that work is queued: its device or pinned memory is not reused before the work is
 * done. The stream must exist until the batch is freed, and for a batch on a device it must belong
 * to that device's primary context. */
STOKER_API stoker_status stoker_batch_use_on_stream(stoker_batch *batch, void *stream,
                                                    stoker_error **error);
/* Copies one of the batch's tensors, wherever it lies, to the host. It waits until the batch is
 * complete, but not for the caller's own work on it. */
STOKER_API stoker_status stoker_batch_copy_to_host(const stoker_batch *batch,
                                                   const stoker_tensor *tensor, void *target,
                                                   stoker_error **error);

/* ---- Pipelines ---- */

/* An operator's name and arguments, on their way into a pipeline. For one thread at a time.
 * Whatever goes wrong here, NULL from stoker_step_new() included, is reported by
 * stoker_pipeline_append(). */
typedef struct stoker_step stoker_step;

STOKER_API stoker_step *stoker_step_new(const char *operator_name);
STOKER_API void stoker_step_set_bool(stoker_step *step, const char *name, bool value);
STOKER_API void stoker_step_set_int(stoker_step *step, const char *name, int64_t value);
STOKER_API void stoker_step_set_float(stoker_step *step, const char *name, double value);
STOKER_API void stoker_step_set_string(stoker_step *step, const char *name, const char *value);
STOKER_API void stoker_step_set_ints(stoker_step *step, const char *name, const int64_t *values,
                                     size_t count);
STOKER_API void stoker_step_set_floats(stoker_step *step, const char *name, const double *values,
                                       size_t count);
STOKER_API void stoker_step_set_strings(stoker_step *step, const char *name,
                                        const char *const *values, size_t count);
/* Any value as a pipeline file has it, such as {"uniform": [256, 480]}. */
STOKER_API void stoker_step_set_json(stoker_step *step, const char *name, const char *json);
/* For a step that is not appended after all. */
STOKER_API void stoker_step_free(stoker_step *step);

/* A reader and a list of steps: immutable and reference-counted, so any thread may use one.
 * NULL is the empty pipeline. A function that gives a pipeline gives one reference. */
typedef struct stoker_pipeline stoker_pipeline;

/* For concat. Retains the pipelines. */
STOKER_API void stoker_step_set_pipelines(stoker_step *step, const char *name,
                                          stoker_pipeline *const *pipelines, size_t count);

/* Checks `step`, without touching any data, and exchanges the reference in `*pipeline` for one
 * to a pipeline that is a step longer. Frees `step`, also on failure. */
STOKER_API stoker_status stoker_pipeline_append(stoker_pipeline **pipeline, stoker_step *step,
                                                stoker_error **error);
STOKER_API stoker_pipeline *stoker_pipeline_retain(stoker_pipeline *pipeline);
STOKER_API void stoker_pipeline_release(stoker_pipeline *pipeline);

/* In a file, relative paths are relative to that file. Saving is atomic. */
STOKER_API stoker_status stoker_pipeline_load(const char *path, stoker_pipeline **pipeline,
                                              stoker_error **error);
STOKER_API stoker_status stoker_pipeline_save(const stoker_pipeline *pipeline, const char *path,
                                              stoker_error **error);
/* The same format in memory, where paths stay as they are. */
STOKER_API stoker_status stoker_pipeline_from_json(const char *json, stoker_pipeline **pipeline,
                                                   stoker_error **error);
STOKER_API stoker_status stoker_pipeline_to_json(const stoker_pipeline *pipeline, char **json,
                                                 stoker_error **error);
/* A built-in pipeline, such as "imagenet-train", over a folder, a list file or containers. */
STOKER_API stoker_status stoker_pipeline_recipe(const char *name, const char *source,
                                                stoker_pipeline **pipeline, stoker_error **error);

/* One sample in memory, for a pipeline that has no reader. */
typedef struct stoker_input {
    size_t size;
    size_t field_count;
    const char *const *field_names;
    const stoker_tensor *const *fields; /* Any strides. */
    uint64_t seed;                      /* With epoch and position, it fixes the random draws. */
    int64_t epoch;
    int64_t position;
} stoker_input;

/* Runs the steps on the calling thread and gives the caller a batch of one row. */
STOKER_API stoker_status stoker_pipeline_apply(stoker_pipeline *pipeline, const stoker_input *input,
                                               stoker_batch **batch, stoker_error **error);

/* ---- Loaders ---- */

/* What becomes of an epoch's last step when too few samples remain to fill it. */
typedef enum stoker_last {
    STOKER_LAST_PARTIAL = 0, /* Every rank gets ceil(remaining / world_size) rows. */
    STOKER_LAST_DROP = 1,
    STOKER_LAST_PAD = 2 /* Every rank gets batch_size rows. */
} stoker_last;

typedef enum stoker_on_error {
    STOKER_ON_ERROR_RAISE = 0,  /* Returns each STOKER_BAD_SAMPLE, then goes on as SKIP. */
    STOKER_ON_ERROR_SKIP = 1,   /* Removes the row, and leaves one filler if none remains. */
    STOKER_ON_ERROR_REPLACE = 2 /* Puts filler in its place. */
} stoker_on_error;

/* Told how far the opening of a data set has come; `total` is -1 if unknown. Return false to
 * stop it with STOKER_INTERRUPTED. Called on the opening thread. */
typedef bool (*stoker_progress_callback)(void *user, const char *task, int64_t done, int64_t total);

/* A `rank` that is taken, with `world_size`, from the variables of torchrun, MPI or Slurm. Without
 * any, the process is the only rank. */
#define STOKER_RANK_AUTO (-1)
#define STOKER_NO_DISK_CACHE (-1)

/* Zero is the default for everything but `size` and `batch_size`. */
typedef struct stoker_loader_options {
    size_t size;
    int64_t batch_size; /* Rows for each rank. */
    uint64_t seed;
    bool shuffle;
    bool no_fuse; /* Runs every step by itself: the same results, slower, timed apart. */
    stoker_last last;
    stoker_on_error on_error;
    int32_t threads;  /* 0: this process's share of the CPUs. */
    int32_t prefetch; /* The most batches computed ahead. 0: chosen as the loader runs. */
    int32_t rank;
    int32_t world_size;             /* 0: one, but an error if a launcher has started several. */
    int64_t max_consecutive_errors; /* More bad samples in a row are fatal. 0: 1000. */
    stoker_progress_callback progress;
    void *progress_user;
    bool no_seek_index;       /* Neither makes nor uses one: the same pixels, slower. */
    int64_t seek_index_bytes; /* The most memory that it may take. 0: 1 GiB. */
    /* A server's address, in place of a pipeline. `threads` then counts connections. */
    const char *remote;
    /* Files from stoker_make_keys(): this client's secret key, and the server's public key. */
    const char *secret_key, *server_key;
    /* A server that is silent for this long gives STOKER_IO, and the call can be made again.
     * 0: a minute. May be STOKER_FOREVER. */
    int64_t remote_timeout_ms;
    /* Where every field of a batch lies but `index` and text. The device is first touched when the
     * threads start, so that is when a missing one gives its error. */
    stoker_device device;
    int32_t device_index;
    /* Batches on the CPU lie in memory that is pinned for every GPU. Without CUDA, a warning. */
    bool pin_memory;
    /* The bound of the cache of remote data, for the whole process while this loader is open; or
     * STOKER_NO_DISK_CACHE. 0: STOKER_DISK_CACHE_BYTES, or else half of the free space. */
    int64_t disk_cache_bytes;
} stoker_loader_options;

/* Runs a pipeline on a pool of threads, which start when the first batch is asked for. In the
 * child of a fork() after that, calls that return a status give STOKER_FORKED.
 *
 * A loader has one place in its data. The functions that use it (next, peek, begin, set_epoch,
 * set_step, epoch, state, load_state) are for one thread at a time. The others may be called from
 * any thread at any time, except that closing must come last. */
typedef struct stoker_loader stoker_loader;

#define STOKER_FOREVER (-1)

/* Opens the data set and checks the whole pipeline against it. Retains the pipeline. With
 * `remote` the pipeline is NULL, and the loader cannot replay, preview or find a position. */
STOKER_API stoker_status stoker_loader_open(stoker_pipeline *pipeline,
                                            const stoker_loader_options *options,
                                            stoker_loader **loader, stoker_error **error);
/* A thread still stuck in a read or a step after half a second is left to finish by itself. */
STOKER_API void stoker_loader_close(stoker_loader *loader);

/* Gives the caller the next batch, waiting at most `timeout_ms`. Returns STOKER_END once after
 * an epoch's last batch; the call after that starts the next epoch. */
STOKER_API stoker_status stoker_loader_next(stoker_loader *loader, int64_t timeout_ms,
                                            stoker_batch **batch, stoker_error **error);
/* Likewise, but the batch does not count as delivered: the state stays before it, and
 * stoker_loader_next() then gives it at once. STOKER_END does not end the epoch either. */
STOKER_API stoker_status stoker_loader_peek(stoker_loader *loader, int64_t timeout_ms,
                                            stoker_batch **batch, stoker_error **error);
/* Makes the call that is waiting for a batch, or else the next one that has to wait, return
 * STOKER_INTERRUPTED within 50 ms. Safe in a signal handler. */
STOKER_API void stoker_loader_interrupt(stoker_loader *loader);
/* Starts a new iteration: at the place chosen by set_epoch or load_state if there is one, or
 * else at the beginning of the next epoch. Needed only to leave an epoch early. */
STOKER_API stoker_status stoker_loader_begin(stoker_loader *loader, stoker_error **error);
/* Chooses the next iteration's epoch, below 2^32. Keeps a position restored in that epoch. */
STOKER_API stoker_status stoker_loader_set_epoch(stoker_loader *loader, int64_t epoch,
                                                 stoker_error **error);
/* Makes the next iteration start at a step of an epoch, or be empty if there is no such step. */
STOKER_API stoker_status stoker_loader_set_step(stoker_loader *loader, int64_t epoch, int64_t step,
                                                stoker_error **error);
/* Gives each rank a run of a step's positions, in place of every world_size-th, so that the ranks'
 * batches, joined in order, are in the epoch's order with the filler last. All ranks must do the
 * same, while no other call is in progress. A stream's last step is then padded. Not for a remote
 * loader. */
STOKER_API stoker_status stoker_loader_deal_consecutively(stoker_loader *loader, bool consecutive,
                                                          stoker_error **error);
/* The epoch last begun, chosen or restored. */
STOKER_API int64_t stoker_loader_epoch(const stoker_loader *loader);

/* The place after the batches delivered so far: under 1 KB of JSON, equal on all ranks. */
STOKER_API stoker_status stoker_loader_state(stoker_loader *loader, char **json,
                                             stoker_error **error);
/* Goes to that place, and takes its seed and shuffle. Refuses a state from other data. */
STOKER_API stoker_status stoker_loader_load_state(stoker_loader *loader, const char *json,
                                                  stoker_error **error);

/* Gives the caller any batch of a whole epoch, and leaves the loader's place alone. Under
 * STOKER_ON_ERROR_RAISE a batch with bad samples gives the first one's error. */
STOKER_API stoker_status stoker_loader_batch(stoker_loader *loader, int64_t epoch, int64_t step,
                                             stoker_batch **batch, stoker_error **error);
/* Likewise for the step that starts at any position, as after resuming at another batch size. */
STOKER_API stoker_status stoker_loader_batch_at(stoker_loader *loader, int64_t epoch,
                                                int64_t position, stoker_batch **batch,
                                                stoker_error **error);
/* Runs the sample at one position of an epoch's order on the calling thread. Gives the caller a
 * batch of one row on the CPU, or the sample's error whatever the policy. */
STOKER_API stoker_status stoker_loader_sample(stoker_loader *loader, int64_t epoch,
                                              int64_t position, stoker_batch **batch,
                                              stoker_error **error);

/* One step of a replayed sample. Valid during the callback. */
typedef struct stoker_trace {
    size_t size;
    const char *name, *operator_name;
    /* A JSON object: "ran"; "numbers", the per-sample parameters by name; "draws", what the
     * operator took from its random stream; and for a region operator, "region". */
    const char *parameters;
    size_t field_count; /* The fields that the step wrote. */
    const char *const *field_names;
    const stoker_tensor *const *fields;
} stoker_trace;

typedef void (*stoker_trace_callback)(void *user, const stoker_trace *step);

/* Like stoker_loader_sample(), but runs every per-sample step by itself and reports each one
 * that succeeds. */
STOKER_API stoker_status stoker_loader_replay(stoker_loader *loader, int64_t epoch,
                                              int64_t position, stoker_trace_callback callback,
                                              void *user, stoker_error **error);
/* Where the sample with this `index` first stands in an epoch's order. */
STOKER_API stoker_status stoker_loader_position(stoker_loader *loader, int64_t epoch, int64_t index,
                                                int64_t *position, stoker_error **error);

/* Samples and steps in a whole epoch. STOKER_VARIES for a stream, which also
 * refuses shuffle and the calls for any batch, sample or position. */
STOKER_API int64_t stoker_loader_sample_count(const stoker_loader *loader);
STOKER_API int64_t stoker_loader_step_count(const stoker_loader *loader);
/* As given, or as STOKER_RANK_AUTO found them. */
STOKER_API int32_t stoker_loader_rank(const stoker_loader *loader);
STOKER_API int32_t stoker_loader_world_size(const stoker_loader *loader);
/* The name of the sample with this `index`: its path or record key. */
STOKER_API stoker_status stoker_loader_key(const stoker_loader *loader, int64_t index, char **key,
                                           stoker_error **error);
/* The class names that labels stand for. A name is the loader's; NULL past the last. */
STOKER_API int64_t stoker_loader_class_count(const stoker_loader *loader);
STOKER_API const char *stoker_loader_class_name(const stoker_loader *loader, int64_t label);

/* The fields that every batch will have, in its order. A name is the loader's; NULL past the last.
 * A remote loader knows none: ask the batch that stoker_loader_peek() gives. */
STOKER_API size_t stoker_loader_field_count(const stoker_loader *loader);
STOKER_API const char *stoker_loader_field_name(const stoker_loader *loader, size_t field);
/* Describes a row of a field, without reading a sample. `*row` is the loader's, and has only the
 * dtype, rank, shape and layout. An extent is STOKER_VARIES if it differs between samples, or in a
 * dense field between batches. `dense` may be NULL. */
STOKER_API stoker_status stoker_loader_find_field(const stoker_loader *loader, const char *name,
                                                  const stoker_tensor **row, bool *dense,
                                                  stoker_error **error);

/* The plan and the fields of a batch, as text for people. */
STOKER_API stoker_status stoker_loader_explain(const stoker_loader *loader, char **text,
                                               stoker_error **error);
/* A JSON object: CPU time for each stage, the consumer's wait, counts and batch memory. */
STOKER_API stoker_status stoker_loader_profile(stoker_loader *loader, char **json,
                                               stoker_error **error);
/* A PNG contact sheet of the pictures, clips or sounds in one of this loader's batches, row by row,
 * with normalisation undone and companions drawn in. With `field` NULL it shows the first clip, or
 * else picture, or else sound; with `columns` 0 it is about square, or one column of clips. The
 * caller frees `*png` with stoker_free(). */
STOKER_API stoker_status stoker_loader_preview(const stoker_loader *loader,
                                               const stoker_batch *batch, const char *field,
                                               int32_t columns, void **png, size_t *png_size,
                                               stoker_error **error);

/* ---- Serving ---- */

/* Zero is the default for everything but `size`. */
typedef struct stoker_server_options {
    size_t size;
    /* tcp://HOST:PORT, where port * is any free one, or ipc://PATH. NULL: tcp://127.0.0.1:7867. */
    const char *address;
    /* Files: the server's secret key, and the clients' public keys, one on each line. Without
     * them the address must be local, and only this process's user is served. */
    const char *secret_key, *allowed_keys;
    int64_t max_batch_size; /* 0: 4096. */
    int64_t memory_bytes;   /* For batches, being computed or kept for other clients. 0: 2 GiB. */
} stoker_server_options;

/* Computes the batches that remote loaders ask for, on threads of its own. Any thread may use one,
 * but closing must come last. In the child of a fork() it can only be closed. */
typedef struct stoker_server stoker_server;

/* Opens the data set, which cannot be a stream, and starts to serve. `loading` may be NULL; its
 * threads, no_fuse, progress and seek index are used, and clients choose the rest. */
STOKER_API stoker_status stoker_server_open(stoker_pipeline *pipeline,
                                            const stoker_loader_options *loading,
                                            const stoker_server_options *options,
                                            stoker_server **server, stoker_error **error);
STOKER_API void stoker_server_close(stoker_server *server);
/* Where it listens, with the port that it got. The string is the server's. */
STOKER_API const char *stoker_server_address(const stoker_server *server);
/* A JSON object: batches computed and sent, requests refused, and batch memory. */
STOKER_API stoker_status stoker_server_profile(stoker_server *server, char **json,
                                               stoker_error **error);
/* Writes a new pair of keys to NAME.key, which only its owner can read, and NAME.pub. Replaces no
 * file. Any thread. */
STOKER_API stoker_status stoker_make_keys(const char *name, stoker_error **error);

/* ---- Packing ---- */

typedef enum stoker_pack_format {
    STOKER_PACK_WEBDATASET = 0,
    STOKER_PACK_TFRECORD = 1,
    STOKER_PACK_LMDB = 2,
    STOKER_PACK_LEVELDB = 3,
    STOKER_PACK_PARQUET = 4
} stoker_pack_format;

/* What the values of a database are. */
typedef enum stoker_pack_encoding {
    STOKER_PACK_ENCODING_AUTO = 0,   /* The simplest that holds the fields. */
    STOKER_PACK_ENCODING_CAFFE = 1,  /* Datum: `data` and an integer `label`. */
    STOKER_PACK_ENCODING_CAFFE2 = 2, /* TensorProtos: any fields. */
    STOKER_PACK_ENCODING_RAW = 3     /* `data` alone. */
} stoker_pack_encoding;

/* Zero is the default for everything but `size` and `folder`. */
typedef struct stoker_pack_options {
    size_t size;
    const char *folder;
    stoker_pack_format format;
    stoker_pack_encoding encoding;
    int64_t shard_samples, shard_bytes; /* A shard ends on reaching either. Both 0: 1 GB. */
    int32_t quality;                    /* Of the JPEG that a decoded `image` becomes. 0: 90. */
    bool lossless;                      /* It becomes a PNG instead. */
    bool overwrite;                     /* Replaces a folder that holds only a packed data set. */
} stoker_pack_options;

/* Writes the first epoch that a loader with these options would give as a new data set, and counts
 * its samples unless `sample_count` is NULL. The folder appears whole or not at all. The loader's
 * progress callback is told of the packing too, and can stop it. Any thread. */
STOKER_API stoker_status stoker_pack(stoker_pipeline *pipeline,
                                     const stoker_loader_options *loading,
                                     const stoker_pack_options *options, int64_t *sample_count,
                                     stoker_error **error);

/* Writes the seek index of the JPEGs that the pipeline's reader gives to the cache folder, where
 * later loaders find it; for concat, one for each part. Other steps are ignored. `loading` may be
 * NULL; its threads, progress and max_consecutive_errors are used. Gives a JSON array that
 * describes each file. Any thread. */
STOKER_API stoker_status stoker_write_seek_index(stoker_pipeline *pipeline,
                                                 const stoker_loader_options *loading, char **json,
                                                 stoker_error **error);
/* Writes an index for each shard of the pipeline's reader into a local folder. Uploaded beside the
 * shards, they spare loaders reading those through. Of `loading`, which may be NULL, only the
 * progress is used. Gives a JSON array that describes each file. Any thread. */
STOKER_API stoker_status stoker_write_shard_indexes(stoker_pipeline *pipeline,
                                                    const stoker_loader_options *loading,
                                                    const char *folder, char **json,
                                                    stoker_error **error);

/* The cache folder: a JSON object with its "folder", the "objects", "bytes" and "most_bytes" of
 * remote data, "unpacked_bytes" and "index_bytes". Any thread. */
STOKER_API stoker_status stoker_cache_describe(char **json, stoker_error **error);
/* Removes remote data, shared seek indexes, and unpacked data that no loader reads. Any thread. */
STOKER_API stoker_status stoker_cache_clear(stoker_error **error);

#ifdef __cplusplus
}
#endif
#endif
