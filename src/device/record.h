/* Turns a lazy picture into passes, and puts what they read into pinned memory. */
#ifndef STOKER_DEVICE_RECORD_H
#define STOKER_DEVICE_RECORD_H

#include "base/checked.h"
#include "device/lazy_picture.h"

/* What is compared with the CPU apart from the rest: each kernel, and then each edit. */
enum { DEVICE_FEATURES = DEVICE_KERNELS + DEVICE_EDITS };

static inline device_kernel pass_kernel(const device_pass *pass)
{
    return pass->edit ? DEVICE_EDIT : pass->warps ? DEVICE_WARP : DEVICE_RESAMPLE;
}

/* What the samples of one batch may still use. */
typedef struct batch_allowance {
    atomic_int_fast64_t large_pixels; /* Decoded on the device though they are to shrink much. */
    atomic_int
        checks[DEVICE_FEATURES]; /* Pictures that the CPU makes too, by a feature of theirs. */
} batch_allowance;

/* They take up to 6 bytes each. */
enum { LARGE_PIXELS_A_BATCH = 1 << 26 };

/* What makes the source of a picture's first pass. */
typedef enum pass_source { SOURCE_HOST, SOURCE_JPEG, SOURCE_YUV } pass_source;

/* The passes of one picture or frame, in order. Their offsets in scratch memory count from its own
 * part of it, and the last has no target yet. */
typedef struct pass_list {
    size_t bytes; /* Of this list, with its results. */
    size_t count, scratch_bytes;
    size_t moved_bytes; /* Of pixels, read and written. */
    unsigned features;  /* A bit for each that it needs. */
    bool is_checked;    /* The CPU's results follow: of a source that is made, and of each pass. */
    bool is_followed;   /* By the list of the clip's next frame. */
    pass_source source;
    union {
        device_jpeg jpeg;
        device_frame frame;
    };
    device_pass passes[];
} pass_list;

/* NULL after a sample's last. */
static inline pass_list *pass_list_next(const pass_list *list)
{
    return list->is_followed ? (pass_list *)((const char *)list + list->bytes) : NULL;
}

static inline size_t pass_lists_bytes(const pass_list *list)
{
    size_t bytes = 0;
    for (; list; list = pass_list_next(list))
        bytes += list->bytes;
    return bytes;
}

typedef struct pass_result {
    size_t bytes;
    char steps[120];
    uint8_t values[];
} pass_result;

static inline pass_result *pass_results(const pass_list *list)
{
    return (pass_result *)(list->passes + list->count);
}

static inline size_t pass_result_size(size_t bytes)
{
    return sizeof(pass_result) + size_round_up(bytes, _Alignof(pass_result));
}

static inline pass_result *pass_result_next(const pass_result *result)
{
    return (pass_result *)((const char *)result + pass_result_size(result->bytes));
}

/* Puts all that the passes read into `pinned`, and gives their lists in scratch memory. */
stoker_status lazy_record(const lazy_picture *lazy, bool planar, staging *pinned,
                          batch_allowance *allowance, const kernels *with, arena *scratch,
                          pass_list **list, stoker_error **error);

#endif
