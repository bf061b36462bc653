/* What becomes of boxes, masks and keypoints when something is pasted over them. */
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "operators/collage/collage.h"

/* Of an object's pixels. */
typedef struct tally {
    int64_t hidden, shown;
    int64_t bounds[4]; /* Around those shown: x0, y0, x1, y1. */
} tally;

static void count_pixel(tally *pixels, int64_t x, int64_t y, bool hidden)
{
    if (hidden) {
        pixels->hidden++;
        return;
    }
    if (pixels->shown++ == 0)
        memcpy(pixels->bounds, (int64_t[]){x, y, x, y}, sizeof pixels->bounds);
    pixels->bounds[0] = minimum(pixels->bounds[0], x);
    pixels->bounds[2] = maximum(pixels->bounds[2], x + 1);
    pixels->bounds[3] = y + 1;
}

static tally hide_mask(const stoker_tensor *masks, int64_t row, const uint8_t *cover,
                       const int64_t size[2])
{
    tally pixels = {0};
    const int64_t bytes = masks->strides[2], length = size[1] * bytes;
    for (int64_t y = 0; y < size[0]; y++) {
        uint8_t *line = (uint8_t *)masks->data + (row * size[0] + y) * length;
        if (line[0] == 0 && memcmp(line, line + 1, length - 1) == 0)
            continue;
        for (int64_t at = 0; at < length; at++) {
            if (line[at] == 0)
                continue;
            int64_t x = bytes == 1 ? at : at / bytes;
            count_pixel(&pixels, x, y, cover[y * size[1] + x]);
            if (cover[y * size[1] + x])
                line[at] = 0;
        }
    }
    return pixels;
}

/* The box lies within the result. `corners`, unless NULL, are the part of it that counts. */
static tally count_box(const double box[4], const oriented_box *corners, const uint8_t *cover,
                       int64_t width)
{
    tally pixels = {0};
    const int64_t right = (int64_t)ceil(box[2]), bottom = (int64_t)ceil(box[3]);
    for (int64_t y = (int64_t)box[1]; y < bottom; y++) {
        for (int64_t x = (int64_t)box[0]; x < right; x++) {
            if (!corners || oriented_contains(corners, (double)x + 0.5, (double)y + 0.5))
                count_pixel(&pixels, x, y, cover[y * width + x]);
        }
    }
    return pixels;
}

/* Shrinks a box to what still shows of its object, and returns whether anything does. */
static bool shrink_box(const stoker_tensor *boxes, int64_t row, tally pixels, const uint8_t *cover,
                       const int64_t size[2])
{
    double box[4];
    boxes_load(boxes, row, box);
    for (int i = 0; i < 4; i++)
        box[i] = fmin(fmax(box[i], 0), (double)size[1 - i % 2]);
    const bool from_mask = pixels.hidden + pixels.shown > 0;
    oriented_box corners = oriented_load(boxes, row);
    if (!from_mask)
        pixels = count_box(box, boxes_are_oriented(boxes) ? &corners : NULL, cover, size[1]);
    if (pixels.hidden == 0)
        return true;
    for (int i = 0; i < 4; i++) {
        double bound = (double)pixels.bounds[i];
        box[i] = from_mask ? bound : i < 2 ? fmax(box[i], bound) : fmin(box[i], bound);
    }
    if (boxes_are_oriented(boxes)) {
        oriented_cut(&corners, box);
        oriented_store(boxes, row, &corners);
    } else {
        boxes_store(boxes, row, box);
    }
    return pixels.shown > 0;
}

static void hide_keypoints(const stoker_tensor *points, const uint8_t *cover, const int64_t size[2])
{
    for (int64_t first = 0;
         points->shape[points->rank - 1] == 3 && first < stoker_tensor_count(points); first += 3) {
        double x = tensor_number(points, first), y = tensor_number(points, first + 1);
        bool hidden = x >= 0 && x < (double)size[1] && y >= 0 && y < (double)size[0] &&
                      cover[(int64_t)y * size[1] + (int64_t)x];
        for (int i = 0; hidden && i < 3; i++)
            tensor_set_number(points, first + i, 0);
    }
}

stoker_status piece_hide(const collage *self, stoker_sample *sample, piece *part,
                         const uint8_t *cover, const int64_t size[2], stoker_error **error)
{
    const companion_list *list = &self->companions;
    const int masks = list->boxes < 0 ? -1 : collage_companion(self, STOKER_ROLE_BOX_MASKS);
    for (size_t i = 0; i < list->count; i++) {
        const stoker_tensor *tensor = &part->companions[i];
        bool other_masks = list->bindings[i]->role == STOKER_ROLE_BOX_MASKS && (int)i != masks;
        if (list->bindings[i]->role == STOKER_ROLE_KEYPOINTS)
            hide_keypoints(tensor, cover, size);
        for (int64_t row = 0; other_masks && row < tensor->shape[0]; row++)
            hide_mask(tensor, row, cover, size);
    }
    if (list->boxes < 0)
        return STOKER_OK;
    const stoker_tensor *boxes = &part->companions[list->boxes];
    int64_t *rows = stoker_sample_scratch(sample, size_of_array(boxes->shape[0], sizeof *rows));
    if (!rows)
        return FAIL_MEMORY(error);
    int64_t kept = 0;
    for (int64_t row = 0; row < boxes->shape[0]; row++) {
        tally pixels =
            masks < 0 ? (tally){0} : hide_mask(&part->companions[masks], row, cover, size);
        if (shrink_box(boxes, row, pixels, cover, size))
            rows[kept++] = row;
    }
    if (kept == boxes->shape[0])
        return STOKER_OK;
    return boxes_take_rows(list, sample, rows, kept, part->companions, error);
}
