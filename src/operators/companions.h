/* Moving a picture's masks, boxes and keypoints with it. */
#ifndef STOKER_OPERATORS_COMPANIONS_H
#define STOKER_OPERATORS_COMPANIONS_H

#include <stoker/operator.h>

enum { MOST_COMPANIONS = 32 };

/* Those of a step's input 0 that a geometric step changes. */
typedef struct companion_list {
    size_t count;
    const stoker_binding *bindings[MOST_COMPANIONS];
    size_t first_input; /* They are the step's inputs from this one on, and outputs 1 and on. */
    int boxes;          /* The first that is boxes, which the rows of the others follow; or -1. */
} companion_list;

/* Declares them as further inputs and outputs, once the step has declared `inputs` inputs and its
 * one output, `result`. A step that does not work in place has none. */
stoker_status companions_declare(companion_list *list, stoker_setup *setup, size_t inputs,
                                 const stoker_tensor *result, stoker_error **error);

/* Whether companion `number`, which is `field`, is the boxes or has a row for each of them. */
bool companion_follows_boxes(const companion_list *list, size_t number, const stoker_tensor *field);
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
