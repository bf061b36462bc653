/* Moving a picture's masks, boxes and keypoints with it. */
#ifndef STOKER_ENGINE_COMPANIONS_H
#define STOKER_ENGINE_COMPANIONS_H

#include "pipeline/companions.h"

/* Fails for a box that is inside out or not finite. */
stoker_status companions_check_boxes(const char *name, const stoker_tensor *boxes,
                                     stoker_error **error);

/* These work on an array with a tensor for each of the list. */

/* Takes them from the step's inputs, and checks them against the size of input 0. */
stoker_status companions_load(const companion_list *list, stoker_sample *sample,
                              stoker_tensor *tensors, stoker_error **error);
/* The same for tensors that are there already, such as another sample's. */
stoker_status companions_take(const companion_list *list, const stoker_tensor *image,
                              stoker_tensor *tensors, stoker_error **error);
/* Replaces them by moved ones in scratch memory. One of `region` and `warp` is NULL. */
stoker_status companions_move(const companion_list *list, stoker_sample *sample,
                              const stoker_region *region, const stoker_warp *warp,
                              stoker_tensor *tensors, stoker_error **error);
/* Copies them to the step's outputs, from `first_output` on. */
stoker_status companions_store(const companion_list *list, stoker_sample *sample,
                               size_t first_output, const stoker_tensor *tensors,
                               stoker_error **error);

#endif
