/* A volume and the companions that a step moves with it. */
#ifndef STOKER_OPERATORS_VOLUME_VOLUME_SET_H
#define STOKER_OPERATORS_VOLUME_VOLUME_SET_H

#include "kernels/element.h"
#include "kernels/tensor/voxel_affine.h"
#include "operators/tensor/common.h"

/* Every member is handled as [outer, depth, height, width, inner]. */
enum { SPACE = 3, VOLUME_RANK = SPACE + 2, MOST_MEMBERS = 32, LONGEST_EDGE = 1 << 20 };

#define VOLUME_SIZE_PARAMETER(doc)                                                                 \
    STOKER_PARAMETER("size", INT, doc), .minimum = 1, .maximum = LONGEST_EDGE, .min_count = SPACE, \
                                        .max_count = SPACE
#define VOLUME_FILL_PARAMETER                                                                      \
    STOKER_PARAMETER("fill", FLOAT, "The value outside the volume. A companion has its role's."),  \
        .default_json = "0"
#define VOLUME_FILTER_PARAMETER                                                                    \
    STOKER_PARAMETER("filter", CHOICE, "The filter. Masks and bools always take the nearest."),    \
        .choices = volume_filter_names, .default_json = "\"trilinear\""

enum { VOLUME_NEAREST, VOLUME_TRILINEAR };
extern const char *const volume_filter_names[];

typedef struct volume_member {
    const char *name;
    int first_axis; /* Of its axes in space. */
    bool is_mask;
    double fill;
} volume_member;

/* The members, and then the affines, are the step's first inputs and its first outputs. */
typedef struct volume_set {
    size_t count, affine_count;
    volume_member members[MOST_MEMBERS];
    const char *affines[MOST_MEMBERS];
} volume_set;

static inline size_t volume_set_fields(const volume_set *set)
{
    return set->count + set->affine_count;
}

/* Fails with `code` unless the field is, or may be, float [4, 4]. */
stoker_status volume_check_affine(const stoker_tensor *field, const char *name, stoker_status code,
                                  stoker_error **error);
stoker_status volume_read_affine(const stoker_tensor *field, const char *name, voxel_affine *affine,
                                 stoker_error **error);

/* Finds a field's axes in space. `name` is NULL for input 0. */
stoker_status volume_find_axes(const stoker_tensor *field, const char *name, int *first,
                               stoker_error **error);
/* Declares input 0, its companions if the step works in place, and their outputs. `size` has a
 * depth, height and width, which may vary; NULL keeps them. */
stoker_status volume_set_declare(volume_set *set, stoker_setup *setup, const int64_t *size,
                                 stoker_error **error);

/* A view of a contiguous tensor as [outer, depth, height, width, inner]. */
stoker_tensor volume_view(const stoker_tensor *tensor, int first_axis);
/* Likewise under any strides, if there is at most one axis of channels. */
stoker_tensor volume_strided_view(const stoker_tensor *tensor, int first_axis);
/* The depth, height and width that all members must have. */
stoker_status volume_set_measure(const volume_set *set, const stoker_sample *sample,
                                 int64_t size[SPACE], stoker_error **error);
/* Views of a member, and of its output, which is given this size. */
stoker_status volume_set_open(const volume_set *set, stoker_sample *sample, size_t member,
                              const int64_t size[SPACE], stoker_tensor *from, stoker_tensor *to,
                              stoker_error **error);
/* Writes the affines. `map` takes a voxel of the outputs to the inputs. */
stoker_status volume_set_move_affines(const volume_set *set, stoker_sample *sample,
                                      const voxel_affine *map, stoker_error **error);
/* Writes a window of each member, and the affines. */
stoker_status volume_set_crop(const volume_set *set, stoker_sample *sample,
                              const int64_t start[SPACE], const int64_t size[SPACE],
                              stoker_error **error);

#endif
