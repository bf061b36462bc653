/* Draws a pixel, a class or an object from the foreground of a mask. It works on runs of equal
 * pixels, of which a mask has few. */
#include "operators/geometry/foreground.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/text.h"
#include "kernels/element.h"

typedef struct pixel_run {
    double value;
    int64_t row, start, end;
    int64_t group; /* An earlier run of the same object, or else its own number. */
} pixel_run;

static bool is_foreground(const foreground_rule *rule, double value)
{
    bool listed = false;
    for (size_t i = 0; i < rule->count; i++)
        listed |= rule->values[i] == value;
    return !isnan(value) && listed != rule->lists_background;
}

static int64_t end_of_run(const uint8_t *line, int64_t start, int64_t width, int64_t bytes)
{
    int64_t at = (start + 1) * bytes;
    while (at < width * bytes && line[at] == line[at - bytes])
        at++;
    return at / bytes;
}

static void find_runs(const foreground_rule *rule, const stoker_tensor *mask, int64_t height,
                      int64_t width, buffer *runs)
{
    const int64_t bytes = (int64_t)stoker_dtype_size(mask->dtype);
    for (int64_t row = 0; row < height; row++) {
        const uint8_t *line = (const uint8_t *)mask->data + row * width * bytes;
        for (int64_t start = 0, end; start < width; start = end) {
            end = end_of_run(line, start, width, bytes);
            pixel_run run = {tensor_number(mask, row * width + start), row, start, end, 0};
            if (is_foreground(rule, run.value))
                buffer_add(runs, &run, sizeof run);
        }
    }
}

static stoker_patch draw_pixel(stoker_sample *sample, const pixel_run *runs, int64_t count)
{
    int64_t pixels = 0;
    for (int64_t i = 0; i < count; i++)
        pixels += runs[i].end - runs[i].start;
    int64_t rest = stoker_random_integer(sample, 0, pixels);
    for (; rest >= runs->end - runs->start; runs++)
        rest -= runs->end - runs->start;
    return (stoker_patch){runs->row, runs->start + rest, 1, 1};
}

static int by_value_and_place(const void *one, const void *other)
{
    const pixel_run *a = one, *b = other;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    if (a->row != b->row)
        return a->row < b->row ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

/* Moves the runs of one drawn value to the front, in their order, and returns how many. */
static int64_t draw_class(stoker_sample *sample, pixel_run *runs, int64_t count)
{
    qsort(runs, count, sizeof *runs, by_value_and_place);
    int64_t classes = 1, kept = 0;
    for (int64_t i = 1; i < count; i++)
        classes += runs[i].value != runs[i - 1].value;
    int64_t first = 0;
    for (int64_t rest = stoker_random_integer(sample, 0, classes); rest > 0; first++)
        rest -= runs[first + 1].value != runs[first].value;
    while (first + kept < count && runs[first + kept].value == runs[first].value)
        kept++;
    memmove(runs, runs + first, kept * sizeof *runs);
    return kept;
}

static int64_t first_of_group(pixel_run *runs, int64_t number)
{
    while (runs[number].group != number)
        number = runs[number].group = runs[runs[number].group].group;
    return number;
}

/* Groups the runs that share an edge, and returns the first run of one drawn group. */
static int64_t draw_object(stoker_sample *sample, pixel_run *runs, int64_t count)
{
    int64_t objects = count;
    for (int64_t i = 0, above = 0; i < count; i++) {
        const pixel_run *run = &runs[i];
        runs[i].group = i;
        while (runs[above].row < run->row - 1 ||
               (runs[above].row == run->row - 1 && runs[above].end <= run->start))
            above++;
        for (int64_t k = above; runs[k].row < run->row && runs[k].start < run->end; k++) {
            int64_t own = first_of_group(runs, i), other = first_of_group(runs, k);
            objects -= own != other;
            runs[maximum(own, other)].group = minimum(own, other);
        }
    }
    int64_t first = -1;
    for (int64_t rest = stoker_random_integer(sample, 0, objects); rest >= 0;) {
        first++;
        rest -= runs[first].group == first;
    }
    return first;
}

static stoker_patch draw(foreground_pick pick, stoker_sample *sample, pixel_run *runs,
                         int64_t count)
{
    if (pick == PICK_PIXEL)
        return draw_pixel(sample, runs, count);
    count = draw_class(sample, runs, count);
    const int64_t first = pick == PICK_OBJECT ? draw_object(sample, runs, count) : 0;
    int64_t top = runs[first].row, bottom = top, left = INT64_MAX, right = 0;
    for (int64_t i = first; i < count; i++) {
        if (first_of_group(runs, i) == first) {
            bottom = runs[i].row + 1;
            left = minimum(left, runs[i].start);
            right = maximum(right, runs[i].end);
        }
    }
    return (stoker_patch){top, left, bottom - top, right - left};
}

stoker_status geometry_draw_foreground(const foreground_rule *rule, stoker_sample *sample,
                                       const stoker_tensor *mask, int64_t height, int64_t width,
                                       stoker_patch *found, stoker_error **error)
{
    buffer runs = {0};
    find_runs(rule, mask, height, width, &runs);
    *found = (stoker_patch){0};
    if (runs.length && !runs.failed)
        *found = draw(rule->pick, sample, (pixel_run *)runs.data,
                      (int64_t)(runs.length / sizeof(pixel_run)));
    free(runs.data);
    return runs.failed ? FAIL_MEMORY(error) : STOKER_OK;
}
