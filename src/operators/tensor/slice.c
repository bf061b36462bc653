/* slice: a range along one axis. */
#include <stdlib.h>

#include "operators/tensor/common.h"
#include "operators/tensor/cut_check.h"

typedef struct slice {
    int axis;
    int64_t step;
    bool has_start, has_stop, has_length, has_at, has_fill;
    double fill;
} slice;

typedef struct slice_numbers {
    int64_t start, stop, length;
    double at;
} slice_numbers;

typedef struct range {
    int64_t start, count;
} range;

static int64_t from_start(int64_t place, int64_t extent)
{
    return place < 0 ? place + extent : place;
}

/* The part inside the axis of the places from `start` towards `stop`, as in Python. */
static range range_between(int64_t start, int64_t stop, int64_t step, int64_t extent)
{
    int64_t lowest = step > 0 ? 0 : -1, highest = extent + lowest;
    start = minimum(maximum(start, lowest), highest);
    stop = minimum(maximum(stop, lowest), highest);
    return (range){start,
                   divide_up(maximum(step > 0 ? stop - start : start - stop, 0), llabs(step))};
}

static range range_of(const slice *self, slice_numbers given, int64_t extent)
{
    int64_t step = self->step;
    int64_t start = self->has_start ? from_start(given.start, extent) : step > 0 ? 0 : extent - 1;
    int64_t stop = self->has_stop ? from_start(given.stop, extent) : step > 0 ? extent : -1;
    if (!self->has_length)
        return range_between(start, stop, step, extent);
    if (self->has_at) {
        int64_t spare = extent - (given.length - 1) * llabs(step) - 1;
        int64_t moved = minimum((int64_t)(given.at * (double)(llabs(spare) + 1)), llabs(spare));
        start += (spare > 0) == (step > 0) ? moved : -moved;
    }
    return (range){start, given.length};
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    slice *self = state;
    const stoker_tensor *input;
    TRY(numeric_input(setup, NULL, &input, error));
    *self = (slice){.step = stoker_setup_int(setup, "step", 0),
                    .has_start = stoker_setup_count(setup, "start"),
                    .has_stop = stoker_setup_count(setup, "stop"),
                    .has_length = stoker_setup_count(setup, "length"),
                    .has_at = stoker_setup_count(setup, "at"),
                    .has_fill = stoker_setup_count(setup, "fill"),
                    .fill = stoker_setup_float(setup, "fill", 0)};
    TRY(setup_axis(setup, "axis", 0, input->rank, &self->axis, error));
    if (self->step == 0)
        return FAIL_INVALID(error, "step cannot be 0");
    if ((self->has_stop && self->has_length) || (self->has_start && self->has_at))
        return FAIL_INVALID(error, "give stop or length, and start or at, but not both of a pair");
    if ((self->has_at || self->has_fill) && !self->has_length)
        return FAIL_INVALID(error, "at and fill need length");
    stoker_tensor output = *input;
    int64_t *extent = &output.shape[self->axis];
    slice_numbers given = {stoker_setup_int(setup, "start", 0), stoker_setup_int(setup, "stop", 0),
                           stoker_setup_int(setup, "length", 0), 0};
    if (self->has_length)
        *extent = stoker_setup_varies(setup, "length") ? STOKER_VARIES : given.length;
    else if (stoker_setup_varies(setup, "start") || stoker_setup_varies(setup, "stop"))
        *extent = STOKER_VARIES;
    else if (*extent != STOKER_VARIES)
        *extent = range_of(self, given, *extent).count;
    if (self->has_fill)
        TRY(check_enlarged(&output, STOKER_INVALID, error));
    TRY(setup_moved_output(setup, NULL, &output, 0, error));
    return check_cut(setup, self->axis, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const slice *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    slice_numbers given = {(int64_t)stoker_sample_number(sample, "start"),
                           (int64_t)stoker_sample_number(sample, "stop"),
                           (int64_t)stoker_sample_number(sample, "length"),
                           stoker_sample_number(sample, "at")};
    int64_t extent = input->shape[self->axis], step = self->step;
    range wanted = range_of(self, given, extent);
    int64_t early = step > 0 ? -wanted.start : wanted.start - (extent - 1);
    int64_t skipped = minimum(divide_up(maximum(early, 0), llabs(step)), wanted.count);
    range inside = range_between(wanted.start + skipped * step, wanted.start + wanted.count * step,
                                 step, extent);
    stoker_tensor shape = *input;
    shape.shape[self->axis] = wanted.count;
    if (inside.count < wanted.count && !self->has_fill)
        return FAIL_SAMPLE(error,
                           "axis %d has length %" PRId64 ", which lacks some of %" PRId64
                           " places from %" PRId64 "; set fill to pad",
                           self->axis, extent, wanted.count, wanted.start);
    if (wanted.count > extent)
        TRY(check_enlarged(&shape, STOKER_BAD_SAMPLE, error));
    TRY(stoker_sample_output(sample, 0, shape.shape, &output, error));
    stoker_tensor part = tensor_narrowed(input, self->axis, inside.start, inside.count, step);
    int64_t corner[STOKER_MAX_RANK] = {0};
    corner[self->axis] = -skipped;
    tensor_copy_window(&part, corner, self->fill, output);
    return STOKER_OK;
}

#define PLACE_PARAMETER(name, doc)                                                                 \
    STOKER_PARAMETER(name, INT, doc), .minimum = -0x1p53, .maximum = 0x1p53, .per_sample = true

static const stoker_parameter parameters[] = {
    {PLACE_PARAMETER("start", "The first place; from the end if it is negative.")},
    {PLACE_PARAMETER("stop", "The place before which the range ends, likewise.")},
    {STOKER_PARAMETER("step", INT, "The distance between places; -1 reverses the axis."),
     .minimum = -MOST_VALUES, .maximum = MOST_VALUES, .default_json = "1"},
    {AXIS_PARAMETER("axis", "The axis of a sample."), .default_json = "0"},
    {STOKER_PARAMETER("length", INT, "In place of stop: exactly this many places."),
     .maximum = MOST_VALUES, .per_sample = true},
    {STOKER_PARAMETER("at", FLOAT,
                      "In place of start: where that length lies, from 0 (first) to 1 (last). A "
                      "uniform draw makes every start as likely."),
     .maximum = 1, .per_sample = true},
    {STOKER_PARAMETER("fill", FLOAT,
                      "The value of places outside the axis, which otherwise make a bad sample.")},
    {0},
};

const stoker_operator slice_operator = {
    .size = sizeof(stoker_operator),
    .name = "slice",
    .doc = "Keeps a range along one axis, as `start:stop:step` does in NumPy.\n\n"
           "It takes any dtype and rank. With `length` it cuts or pads to a fixed size. Companions "
           "such as masks do not follow.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(slice),
    .setup = setup,
    .run = run,
};
