/* What built-in operators may know of their place in the plan. */
#ifndef STOKER_PIPELINE_SETUP_FACTS_H
#define STOKER_PIPELINE_SETUP_FACTS_H

#include <stoker/operator.h>

/* What is known of a field's values, so that a step in the wrong place can be refused. */
typedef enum value_scale {
    SCALE_UNKNOWN,
    SCALE_UNIT,         /* Floats in 0..1, cast from uint8 or uint16. */
    SCALE_UNSCALED,     /* The numbers of a uint8 or uint16, in a dtype of another full scale. */
    SCALE_NORMALIZED,   /* A picture that is no longer in 0..1. */
    SCALE_STANDARDIZED, /* About 0, with neither black nor white. */
    SCALE_POWER,
    SCALE_DECIBELS
} value_scale;

/* Declares input 0, which must be a file's bytes. */
stoker_status file_bytes_input(stoker_setup *setup, stoker_error **error);
/* Tells an argument from its default. */
bool setup_was_given(const stoker_setup *setup, const char *name);
/* Tells the argument 5 from the list [5]. */
bool setup_is_lone_number(const stoker_setup *setup, const char *name);
/* The field of an output that has been declared. */
const char *setup_output_name(const stoker_setup *setup, size_t output);

/* If a list of numbers was given as a list of rows, their length; or else 0. */
size_t setup_row_length(const stoker_setup *setup, const char *name);
/* A field that exists before the step, or NULL. Looking does not make it an input. */
const stoker_tensor *setup_field(const stoker_setup *setup, const char *name);
/* For a step that decodes JPEGs: the loader's seek index, or NULL. */
struct seek_index *setup_seek_index(stoker_setup *setup);
/* For a step whose `run` heeds sample_defers_pixels(), and whose output 0 has the height and width
 * of input 0; or for a decoder that calls sample_feed_frames(). */
void setup_allow_device(stoker_setup *setup);
/* For a step that gets the pixels of its input 0 through sample_take_part() alone. */
void setup_take_parts(stoker_setup *setup);
/* For a warp that is affine, and depends on nothing but its numbers and the picture's size. It may
 * be asked before its input exists. */
void setup_declare_affine(stoker_setup *setup);
/* Of what stoker_setup_example() gave. A dense field keeps its first axis, of one row. */
const stoker_tensor *setup_example_field(const stoker_setup *setup, const stoker_batch *example,
                                         const char *name);
void setup_release_example(const stoker_setup *setup, stoker_batch *example);
bool setup_has_reader(const stoker_setup *setup);
/* Also true of what a per-batch step wrote, whose extents may vary from batch to batch. */
bool setup_input_is_dense(const stoker_setup *setup, size_t input);
/* These are of input 0 and output 0. */
const char *setup_input_name(const stoker_setup *setup);
stoker_role setup_input_role(const stoker_setup *setup);
bool setup_input_is_mask(const stoker_setup *setup);
bool setup_works_in_place(const stoker_setup *setup);
value_scale setup_input_scale(const stoker_setup *setup);
void setup_set_scale(stoker_setup *setup, value_scale scale);
/* Declares an output, as stoker_setup_output() does, that has the numbers of an input in other
 * places. What is known of them still holds. */
stoker_status setup_moved_output(stoker_setup *setup, const char *name, const stoker_tensor *field,
                                 size_t input, stoker_error **error);
size_t setup_input_count(const stoker_setup *setup);
/* Fails if input 0 is SCALE_UNSCALED. */
stoker_status setup_check_scaled(const stoker_setup *setup, stoker_error **error);
/* For a sampler whose order is made for steps of this many samples. */
void setup_set_step_samples(stoker_setup *setup, int64_t samples);
/* The picture that input 0 belongs to, whether or not the sample has it. */
const char *setup_input_picture(const stoker_setup *setup);
/* NULL unless setup_bind_boxes() has given input 0 a format. */
const char *setup_input_box_format(const stoker_setup *setup);
/* Makes output 0 boxes of `picture`, or else of input 0's. Those with a `format`, which must
 * outlast the plan, are not xyxy and so cannot move with it. */
stoker_status setup_bind_boxes(stoker_setup *setup, const char *picture, const char *format,
                               stoker_error **error);
/* Fails if the pipelines of an earlier step disagree on what input 0 is. */
stoker_status setup_check_conflict(const stoker_setup *setup, stoker_error **error);
/* Makes a mirror image of these keypoints an error, until they are bound anew. */
stoker_status setup_bind_unpaired(stoker_setup *setup, const char *field, stoker_error **error);
bool setup_is_unpaired(const stoker_setup *setup, const char *field);
/* What a field is to a geometric step on its picture. */
stoker_binding setup_field_binding(const stoker_setup *setup, const char *field);
/* Gives output 0 the role and the companions of input 0. */
stoker_status setup_pass_roles(stoker_setup *setup, stoker_error **error);
/* For a geometric step: fails if it would move input 0 away from annotations that cannot follow. */
stoker_status setup_check_left_behind(const stoker_setup *setup, stoker_error **error);

#endif
