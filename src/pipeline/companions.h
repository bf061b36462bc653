/* The masks, boxes and keypoints that a step moves with its picture. */
#ifndef STOKER_PIPELINE_COMPANIONS_H
#define STOKER_PIPELINE_COMPANIONS_H

#include <stoker/operator.h>

enum { MOST_COMPANIONS = 32 };

/* Those of a step's input 0 that a geometric step changes. */
typedef struct companion_list {
    size_t count;
    const stoker_binding *bindings[MOST_COMPANIONS];
    bool unpaired[MOST_COMPANIONS]; /* Keypoints whose left and right are not known. */
    size_t first_input; /* They are the step's inputs from this one on, and its last outputs. */
    int boxes;          /* The first that is boxes, which the rows of the others follow; or -1. */
} companion_list;

/* Declares them as further inputs and outputs, once the step has declared `inputs` inputs and its
 * outputs, the first of which is `result`. A step that does not work in place has none. */
stoker_status companions_declare(companion_list *list, stoker_setup *setup, size_t inputs,
                                 const stoker_tensor *result, stoker_error **error);

/* Whether companion `number`, which is `field`, is the boxes or has a row for each of them. */
bool companion_follows_boxes(const companion_list *list, size_t number, const stoker_tensor *field);
enum { LARGEST_COMPANION_SCALE = 64 };

static inline int64_t companion_scale(const stoker_binding *binding)
{
    return binding->scale ? binding->scale : 1;
}

/* Whether its shape is, or may be, that of oriented boxes. */
bool boxes_have_corners(const stoker_tensor *field);
bool role_has_pixels(stoker_role role);
/* Where the role leaves no doubt about the axes, the field's own layout does not count. */
stoker_tensor companion_with_layout(stoker_role role, const stoker_tensor *field);
/* Fails with `code` unless the field suits its role. */
stoker_status companion_check_role(const stoker_binding *binding, const stoker_tensor *field,
                                   stoker_status code, stoker_error **error);

#endif
