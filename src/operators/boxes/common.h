/* Boxes and their columns as a step's inputs, and finding those of a picture. */
#ifndef STOKER_OPERATORS_BOXES_COMMON_H
#define STOKER_OPERATORS_BOXES_COMMON_H

#include "engine/companions.h"
#include "kernels/annotations.h"
#include "kernels/element.h"
#include "operators/picture_field.h"

/* Makes a field of [N, 4] or [4] the step's next input. NULL names input 0. */
stoker_status boxes_input(stoker_setup *setup, const char *name, bool may_be_oriented,
                          const stoker_tensor **field, stoker_error **error);
/* Gives the name of input 0's boxes, or an error if it has none. */
stoker_status boxes_of_picture(const stoker_setup *setup, const char **name, stoker_error **error);
/* How many boxes such an input has in one sample. */
stoker_status boxes_count(const stoker_tensor *boxes, int64_t *count, stoker_error **error);
/* Makes a field of one number a box the step's next input. */
stoker_status boxes_column_input(stoker_setup *setup, const char *name, stoker_error **error);
stoker_status boxes_check_column(const stoker_tensor *column, const char *name, int64_t boxes,
                                 stoker_error **error);

/* Replaces the boxes among `tensors`, and all that follow them, by copies of `count` `rows`. */
stoker_status boxes_take_rows(const companion_list *list, stoker_sample *sample,
                              const int64_t *rows, int64_t count, stoker_tensor *tensors,
                              stoker_error **error);
/* The argument `label_field`, or by default "labels" in a sample that has no "box_labels". */
const char *boxes_label_field(const stoker_setup *setup);

#endif
