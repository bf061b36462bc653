/* What the operators on pictures share. */
#ifndef STOKER_OPERATORS_PICTURE_FIELD_H
#define STOKER_OPERATORS_PICTURE_FIELD_H

#include <stoker/operator.h>

#include "base/error.h"
#include "base/tensor.h"

#define LONGEST_SIDE 1048576

/* In the order of stoker_filter. */
extern const char *const filter_names[];
extern const char *const layout_names[];

#define SIZE_PARAMETER(doc)                                                                        \
    STOKER_PARAMETER("size", INT, doc), .minimum = 1, .maximum = LONGEST_SIDE, .min_count = 2,     \
                                        .max_count = 2
#define FILTER_NAMES "nearest", "bilinear", "bicubic", "lanczos", "bilinear_torch", "bicubic_torch"
#define FILTER_DOC                                                                                 \
    "The filter. All but nearest are antialiased. They are Pillow's, but those named for torch "   \
    "round uint8 as it does."
#define FILTER_PARAMETER                                                                           \
    STOKER_PARAMETER("filter", CHOICE, FILTER_DOC), .choices = filter_names,                       \
                                                    .default_json = "\"bilinear\""
#define ANTIALIAS_PARAMETER                                                                        \
    STOKER_PARAMETER(                                                                              \
        "antialias", BOOL,                                                                         \
        "False gives the bilinear or bicubic of OpenCV, and of torch without antialiasing."),      \
        .default_json = "true"

/* Makes a smooth filter one without antialiasing, if the parameter "antialias" says so. */
stoker_status picture_apply_antialias(const stoker_setup *setup, stoker_filter *filter,
                                      stoker_error **error);
/* Gives input 0, or an error if it is no picture. */
stoker_status picture_input(stoker_setup *setup, const stoker_tensor **field, stoker_error **error);
/* Checks that, and declares an output like input 0. */
stoker_status picture_output_alike(stoker_setup *setup, stoker_error **error);
/* The same with this height and width. */
stoker_status picture_output(stoker_setup *setup, int64_t height, int64_t width,
                             stoker_error **error);
/* Reads the parameter "size", and declares an output of that size. */
stoker_status picture_output_of_size(stoker_setup *setup, int64_t size[2], stoker_error **error);
/* Moves the channels of a picture to where the parameter "layout" says, if that is given. */
void picture_set_layout(const stoker_setup *setup, stoker_tensor *field);

#endif
