/* grid_mask: a regular pattern of squares painted over. */
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/tensor.h"
#include "operators/parameters.h"
#include "operators/picture_field.h"

typedef struct grid_mask {
    double fill[4];
} grid_mask;

typedef struct grid {
    double tile, square, sine, cosine, shift_x, shift_y;
} grid;

/* The patches so far, of which those from `open` on reach the last row. */
typedef struct patch_list {
    stoker_patch *items;
    int64_t count, capacity, open;
} patch_list;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    grid_mask *self = state;
    setup_fill(setup, self->fill);
    return picture_output_alike(setup, error);
}

static double place_in_tile(const grid *self, double place)
{
    return place - floor(place / self->tile) * self->tile;
}

/* For a step of at most a tile. */
static double stepped(const grid *self, double place, double step)
{
    place += step;
    return place >= self->tile ? place - self->tile : place < 0 ? place + self->tile : place;
}

/* Writes the painted runs of a row, and returns how many there are. */
static int64_t find_runs(const grid *self, int64_t y, int64_t width, stoker_patch *runs)
{
    double across = place_in_tile(self, -(double)y * self->sine - self->shift_x);
    double down = place_in_tile(self, (double)y * self->cosine - self->shift_y);
    int64_t count = 0;
    for (int64_t x = 0, start = 0; x <= width; x++) {
        if (x == width || across >= self->square || down >= self->square) {
            if (x > start)
                runs[count++] = (stoker_patch){y, start, 1, x - start};
            start = x + 1;
        }
        across = stepped(self, across, self->cosine);
        down = stepped(self, down, self->sine);
    }
    return count;
}

/* Takes the runs that lie after the list's end. If they repeat the last row, that grows instead. */
static void add_runs(patch_list *list, int64_t count)
{
    stoker_patch *before = list->items + list->open, *runs = list->items + list->count;
    bool same = count == list->count - list->open;
    for (int64_t i = 0; same && i < count; i++)
        same = before[i].left == runs[i].left && before[i].width == runs[i].width;
    for (int64_t i = 0; same && i < count; i++)
        before[i].height++;
    if (!same) {
        list->open = list->count;
        list->count += count;
    }
}

static bool make_room(patch_list *list, int64_t more, stoker_sample *sample)
{
    if (list->items && list->count + more <= list->capacity)
        return true;
    list->capacity = 2 * (list->count + more);
    stoker_patch *items =
        stoker_sample_scratch(sample, size_of_array(list->capacity, sizeof *items));
    if (items && list->items)
        memcpy(items, list->items, list->count * sizeof *items);
    list->items = items;
    return items;
}

static stoker_status erase(const void *state, stoker_sample *sample, stoker_erasure *erasure,
                           stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0);
    const int64_t *size = input->shape + tensor_axis(input, 'H');
    double side = stoker_sample_number(sample, "tile"),
           angle = stoker_sample_number(sample, "angle") * (M_PI / 180);
    const grid own = {side,
                      side * stoker_sample_number(sample, "ratio"),
                      sin(angle),
                      cos(angle),
                      stoker_sample_number(sample, "shift_x"),
                      stoker_sample_number(sample, "shift_y")};
    patch_list list = {0};
    for (int64_t y = 0, rows = stoker_tensor_count(input) ? size[0] : 0; y < rows; y++) {
        if (!make_room(&list, size[1] / 2 + 1, sample))
            return FAIL_MEMORY(error);
        add_runs(&list, find_runs(&own, y, size[1], list.items + list.count));
    }
    erasure->patch_count = list.count;
    erasure->patches = list.items;
    memcpy(erasure->fill, ((const grid_mask *)state)->fill, sizeof erasure->fill);
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("tile", FLOAT, "The side of a tile, in pixels.", 1, LONGEST_SIDE),
     .default_json = "100"},
    {PER_SAMPLE("ratio", FLOAT, "The side of a square over that of a tile.", 0, 1),
     .default_json = "0.5"},
    {PER_SAMPLE("angle", FLOAT,
                "Turns the grid counter-clockwise about the upper left corner, in degrees.", -360,
                360),
     .default_json = "0"},
    {PER_SAMPLE("shift_x", FLOAT, "Moves the grid along its rows, in pixels.", -LONGEST_SIDE,
                LONGEST_SIDE),
     .default_json = "0"},
    {PER_SAMPLE("shift_y", FLOAT, "Likewise along its columns.", -LONGEST_SIDE, LONGEST_SIDE),
     .default_json = "0"},
    {FILL_PARAMETER("The new value, in the picture's units: one, or one a channel.")},
    {0},
};

const stoker_operator grid_mask_operator = {
    .size = sizeof(stoker_operator),
    .name = "grid_mask",
    .doc = "Paints over a square in each tile of a grid, as in GridMask.\n\n"
           "With the angle in radians, it is DALI's grid_mask but for pixels that lie on an "
           "edge. It takes pictures and clips of any dtype, and leaves companions alone.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(grid_mask),
    .setup = setup,
    .erase = erase,
};
