/* Draws a pixel, a class or an object from the foreground of a mask. */
#ifndef STOKER_OPERATORS_GEOMETRY_FOREGROUND_H
#define STOKER_OPERATORS_GEOMETRY_FOREGROUND_H

#include <stoker/operator.h>

enum { MOST_FOREGROUND_VALUES = 256 };

typedef enum foreground_pick { PICK_PIXEL, PICK_CLASS, PICK_OBJECT } foreground_pick;

typedef struct foreground_rule {
    foreground_pick pick;
    bool lists_background; /* The values are those that are not foreground. */
    size_t count;
    double values[MOST_FOREGROUND_VALUES];
} foreground_rule;

/* Gives the rectangle around what it drew, or an empty one if all is background. The mask has
 * `height` x `width` elements. */
stoker_status geometry_draw_foreground(const foreground_rule *rule, stoker_sample *sample,
                                       const stoker_tensor *mask, int64_t height, int64_t width,
                                       stoker_patch *found, stoker_error **error);

#endif
