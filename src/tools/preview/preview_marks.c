/* Draws masks, boxes and keypoints over a picture of a contact sheet. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/tensor.h"
#include "kernels/element.h"
#include "kernels/oriented.h"
#include "pipeline/companions.h"
#include "tools/preview/preview.h"

enum { LINE_WIDTH = 2, DOT_RADIUS = 2, CORNERS = 4 };

/* Neighbouring numbers get colours that are far apart. */
static const uint8_t *colour_of(double number)
{
    static const uint8_t colours[][RGB] = {
        {255, 60, 60}, {60, 220, 60},  {70, 130, 255},  {255, 220, 0},  {230, 70, 230},
        {0, 220, 220}, {255, 140, 0},  {150, 100, 255}, {170, 255, 90}, {255, 150, 190},
        {0, 160, 120}, {190, 140, 90}, {160, 220, 255}};
    const size_t count = COUNT_OF(colours);
    return colours[isfinite(number) ? (size_t)fmod(fabs(number), (double)count) : 0];
}

static int frame_axes(const stoker_tensor *tensor)
{
    return tensor->rank - 2 - (tensor_axis(tensor, 'C') >= 0);
}

int64_t preview_frame_count(const stoker_tensor *tensor)
{
    int64_t count = 1;
    for (int axis = 0; axis < frame_axes(tensor); axis++)
        count *= tensor->shape[axis];
    return count;
}

const char *preview_frame(const stoker_tensor *tensor, int64_t frame)
{
    int axes = frame_axes(tensor);
    return (const char *)tensor->data + (axes > 0 ? frame * tensor->strides[axes - 1] : 0);
}

/* A plane of a mask, whose rows are axis `rows` of `mask`. Padding may have made it larger. */
static void tint(const stoker_tensor *mask, int rows, const char *plane, const uint8_t *colour,
                 bool opaque, const shown_frame *shown)
{
    const picture *cell = &shown->cell;
    for (int64_t y = 0; y < cell->height; y++) {
        int64_t row = (2 * y + 1) * shown->height / (2 * cell->height);
        for (int64_t x = 0; row < mask->shape[rows] && x < cell->width; x++) {
            int64_t column = (2 * x + 1) * shown->width / (2 * cell->width);
            if (column >= mask->shape[rows + 1])
                break;
            double value = element_load(
                plane + row * mask->strides[rows] + column * mask->strides[rows + 1], mask->dtype);
            const uint8_t *paint = colour ? colour : colour_of(value);
            uint8_t *pixel = preview_pixel(cell, y, x);
            for (int channel = 0; value != 0 && channel < RGB; channel++)
                pixel[channel] = opaque ? paint[channel] : (pixel[channel] + paint[channel]) / 2;
        }
    }
}

void preview_draw_mask(const stoker_tensor *mask, const shown_frame *shown, bool opaque)
{
    int rows = tensor_is_picture(mask) ? tensor_axis(mask, 'H') : mask->rank == 2 ? 0 : -1;
    if (rows < 0 || stoker_tensor_count(mask) < 1)
        return;
    int64_t frame = minimum(shown->frame, preview_frame_count(mask) - 1);
    tint(mask, rows, preview_frame(mask, frame), NULL, opaque, shown);
}

/* The part of a rectangle that lies in the cell. */
static void fill(const picture *cell, int64_t top, int64_t left, int64_t bottom, int64_t right,
                 const uint8_t *colour)
{
    for (int64_t y = maximum(top, 0); y < minimum(bottom, cell->height); y++) {
        for (int64_t x = maximum(left, 0); x < minimum(right, cell->width); x++)
            memcpy(preview_pixel(cell, y, x), colour, RGB);
    }
}

static double number_at(const stoker_tensor *tensor, int64_t place)
{
    return element_load((const char *)tensor->data + place * stoker_dtype_size(tensor->dtype),
                        tensor->dtype);
}

/* The cell's coordinate for an x (axis 0) or a y (axis 1). What is far outside, or is no number,
 * stays outside. */
static int64_t to_cell(const shown_frame *shown, double coordinate, int64_t axis)
{
    enum { MARGIN = 16 };
    double size = (double)(axis ? shown->cell.height : shown->cell.width);
    double scaled = coordinate * size / (double)(axis ? shown->height : shown->width);
    return lround(fmin(fmax(scaled, -MARGIN), size + MARGIN));
}

static void draw_box(const stoker_tensor *boxes, int64_t box, const uint8_t *colour,
                     const shown_frame *shown)
{
    double given[CORNERS];
    int64_t edges[CORNERS];
    for (int i = 0; i < CORNERS; i++) {
        given[i] = number_at(boxes, CORNERS * box + i);
        edges[i] = to_cell(shown, given[i], i % 2);
    }
    if (!(given[2] > given[0] && given[3] > given[1]))
        return;
    int64_t left = edges[0], right = maximum(edges[2], left + LINE_WIDTH);
    int64_t top = edges[1], bottom = maximum(edges[3], top + LINE_WIDTH);
    fill(&shown->cell, top, left, top + LINE_WIDTH, right, colour);
    fill(&shown->cell, bottom - LINE_WIDTH, left, bottom, right, colour);
    fill(&shown->cell, top, left, bottom, left + LINE_WIDTH, colour);
    fill(&shown->cell, top, right - LINE_WIDTH, bottom, right, colour);
}

static void draw_oriented_box(const stoker_tensor *boxes, int64_t box, const uint8_t *colour,
                              const shown_frame *shown)
{
    const double scales[2] = {(double)shown->cell.width / (double)shown->width,
                              (double)shown->cell.height / (double)shown->height};
    const int64_t dots = 2 * (shown->cell.width + shown->cell.height);
    const oriented_box given = oriented_load(boxes, box);
    for (int side = 0; side < CORNERS; side++) {
        const double *from = given.corners[side], *to = given.corners[(side + 1) % CORNERS];
        const double length = hypot((to[0] - from[0]) * scales[0], (to[1] - from[1]) * scales[1]);
        const int64_t count = (int64_t)ceil(fmin(length, (double)dots));
        for (int64_t i = 0; i < count; i++) {
            const double way = (double)i / (double)count;
            const int64_t x = to_cell(shown, from[0] + way * (to[0] - from[0]), 0) - LINE_WIDTH / 2;
            const int64_t y = to_cell(shown, from[1] + way * (to[1] - from[1]), 1) - LINE_WIDTH / 2;
            fill(&shown->cell, y, x, y + LINE_WIDTH, x + LINE_WIDTH, colour);
        }
    }
}

/* A point's colour tells its number, so that a mirror image which swaps none can be seen. */
static void draw_keypoints(const stoker_tensor *points, int64_t rows, const shown_frame *shown)
{
    static const uint8_t black[RGB] = {0};
    int64_t values = points->shape[points->rank - 1], in_set = points->shape[points->rank - 2];
    for (int64_t i = 0; i < (points->rank == 3 ? rows * in_set : rows); i++) {
        if (values > 2 && !(number_at(points, i * values + 2) > 0))
            continue;
        int64_t x = to_cell(shown, number_at(points, i * values), 0);
        int64_t y = to_cell(shown, number_at(points, i * values + 1), 1);
        for (int reach = DOT_RADIUS + 1; reach >= DOT_RADIUS; reach--)
            fill(&shown->cell, y - reach, x - reach, y + reach, x + reach,
                 reach > DOT_RADIUS ? black : colour_of((double)(i % in_set)));
    }
}

/* How many of a field's rows are not padding. */
static int64_t real_rows(const sheet *self, const plan_value *field, const stoker_tensor *tensor,
                         int64_t row)
{
    char *name = text_format("%s_length", field->name);
    const value_list *fields = &self->plan->fields;
    size_t place = name ? value_list_find(fields, name) : fields->count;
    free(name);
    if (place == fields->count)
        return tensor->shape[0];
    stoker_tensor lengths = preview_row(self, fields->items[place], row);
    bool usable = lengths.dtype == STOKER_INT64 && stoker_tensor_count(&lengths) > 0;
    return usable ? minimum(*(const int64_t *)lengths.data, tensor->shape[0]) : tensor->shape[0];
}

/* A box and its mask have a colour of their own. */
static void draw_companion(const sheet *self, const plan_value *field, stoker_role role,
                           const shown_frame *shown)
{
    stoker_tensor tensor = preview_row(self, field, shown->row);
    if (tensor.rank < 2)
        return;
    int64_t rows = real_rows(self, field, &tensor, shown->row);
    int64_t last = tensor.shape[tensor.rank - 1];
    if (role == STOKER_ROLE_MASK)
        preview_draw_mask(&tensor, shown, false);
    for (int64_t i = 0; role == STOKER_ROLE_BOX_MASKS && tensor.rank == 3 && i < rows; i++)
        tint(&tensor, 1, (const char *)tensor.data + i * tensor.strides[0], colour_of((double)i),
             false, shown);
    for (int64_t i = 0; role == STOKER_ROLE_BOXES && i < rows; i++) {
        if (boxes_have_corners(&tensor))
            draw_oriented_box(&tensor, i, colour_of((double)i), shown);
        else if (tensor.rank == 2 && last == CORNERS)
            draw_box(&tensor, i, colour_of((double)i), shown);
    }
    if (role == STOKER_ROLE_KEYPOINTS && tensor.rank <= 3 && (last == 2 || last == 3))
        draw_keypoints(&tensor, rows, shown);
}

void preview_draw_marks(const sheet *self, const shown_frame *shown)
{
    static const stoker_role upwards[] = {STOKER_ROLE_MASK, STOKER_ROLE_BOX_MASKS,
                                          STOKER_ROLE_BOXES, STOKER_ROLE_KEYPOINTS};
    const value_list *fields = &self->plan->fields;
    for (size_t layer = 0; layer < COUNT_OF(upwards); layer++) {
        for (size_t i = 0; i < fields->count; i++) {
            stoker_binding bound = plan_binding(self->plan, fields->items[i]->name);
            if (bound.role == upwards[layer] && strcmp(bound.picture, self->field->name) == 0)
                draw_companion(self, fields->items[i], bound.role, shown);
        }
    }
}
