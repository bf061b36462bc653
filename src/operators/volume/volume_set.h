/* A volume and the companions that a step moves with it. */
#ifndef STOKER_OPERATORS_VOLUME_VOLUME_SET_H
#define STOKER_OPERATORS_VOLUME_VOLUME_SET_H

#include "operators/tensor/common.h"

/* Every member is handled as [outer, depth, height, width, inner]. */
enum { SPACE = 3, VOLUME_RANK = SPACE + 2, MOST_MEMBERS = 32, LONGEST_EDGE = 1 << 20 };

#define VOLUME_SIZE_PARAMETER(doc)                                                                 \
    STOKER_PARAMETER("size", INT, doc), .minimum = 1, .maximum = LONGEST_EDGE, .min_count = SPACE, \
                                        .max_count = SPACE
#define VOLUME_FILL_PARAMETER                                                                      \
    STOKER_PARAMETER("fill", FLOAT, "The value outside the volume. A companion has its role's."),  \
        .default_json = "0"

typedef struct volume_member {
    const char *name;
    int first_axis; /* Of its axes in space. */
    bool is_mask;
    double fill;
} volume_member;

/* The members are the step's first inputs and its first outputs. */
typedef struct volume_set {
    size_t count;
    volume_member members[MOST_MEMBERS];
} volume_set;

/* Finds a field's axes in space. `name` is NULL for input 0. */
stoker_status volume_find_axes(const stoker_tensor *field, const char *name, int *first,
                               stoker_error **error);
/* Declares input 0, its companions if the step works in place, and their outputs. `size` has a
 * depth, height and width, which may vary; NULL keeps them. */
stoker_status volume_set_declare(volume_set *set, stoker_setup *setup, const int64_t *size,
                                 stoker_error **error);

/* A view of a contiguous tensor as [outer, depth, height, width, inner]. */
stoker_tensor volume_view(const stoker_tensor *tensor, int first_axis);
/* The depth, height and width that all members must have. */
stoker_status volume_set_measure(const volume_set *set, const stoker_sample *sample,
                                 int64_t size[SPACE], stoker_error **error);
/* Views of a member, and of its output, which is given this size. */
stoker_status volume_set_open(const volume_set *set, stoker_sample *sample, size_t member,
                              const int64_t size[SPACE], stoker_tensor *from, stoker_tensor *to,
                              stoker_error **error);
/* Writes a window of each member. */
stoker_status volume_set_crop(const volume_set *set, stoker_sample *sample,
                              const int64_t start[SPACE], const int64_t size[SPACE],
                              stoker_error **error);

#endif
