/* copy_paste: some objects of another sample. */
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "operators/collage/collage.h"

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    const char *boxes;
    if (stoker_setup_count(setup, "output"))
        return FAIL_INVALID(error, "it works in place, so it takes no output");
    TRY(collage_setup(state, setup, NULL, error));
    return boxes_of_picture(setup, &boxes, error);
}

/* Returns whether the mask has any pixel. */
static bool cover_mask(const stoker_tensor *masks, int64_t row, uint8_t *cover)
{
    const uint8_t *mask = (const uint8_t *)masks->data + row * masks->strides[0];
    const int64_t bytes = masks->strides[2], pixels = masks->shape[1] * masks->shape[2];
    uint8_t any = 0;
    for (int64_t byte = 0; byte < bytes; byte++) {
        for (int64_t i = 0; i < pixels; i++) {
            any |= mask[i * bytes + byte];
            cover[i] |= mask[i * bytes + byte] != 0;
        }
    }
    return any;
}

static void cover_corners(oriented_box box, const double bounds[4], const int64_t size[2],
                          uint8_t *cover)
{
    const double right = fmin(bounds[2], (double)size[1]),
                 bottom = fmin(bounds[3], (double)size[0]);
    for (int64_t y = (int64_t)fmax(bounds[1], 0); (double)y < bottom; y++) {
        for (int64_t x = (int64_t)fmax(bounds[0], 0); (double)x < right; x++)
            cover[y * size[1] + x] |= oriented_contains(&box, (double)x + 0.5, (double)y + 0.5);
    }
}

static void cover_box(const stoker_tensor *boxes, int64_t row, const int64_t size[2],
                      uint8_t *cover)
{
    double box[4];
    boxes_load(boxes, row, box);
    if (boxes_are_oriented(boxes)) {
        cover_corners(oriented_load(boxes, row), box, size, cover);
        return;
    }
    int64_t left = (int64_t)box[0], right = minimum((int64_t)ceil(box[2]), size[1]);
    int64_t bottom = minimum((int64_t)ceil(box[3]), size[0]);
    for (int64_t y = (int64_t)box[1]; left < right && y < bottom; y++)
        memset(cover + y * size[1] + left, 1, right - left);
}

/* Leaves the other sample with the drawn objects, at this one's size. */
static stoker_status choose(const collage *self, stoker_sample *sample, piece *other,
                            const int64_t size[2], stoker_error **error)
{
    const int64_t count = other->companions[self->companions.boxes].shape[0];
    bool *chosen = stoker_sample_scratch(sample, size_of_array(count, sizeof *chosen));
    if (!chosen)
        return FAIL_MEMORY(error);
    for (int64_t row = 0; row < count; row++)
        chosen[row] = stoker_random_uniform(sample) < stoker_sample_number(sample, "share");
    const stoker_region whole = {sizeof whole,
                                 .height = piece_size(other)[0],
                                 .width = piece_size(other)[1],
                                 .resized_height = size[0],
                                 .resized_width = size[1],
                                 .filter = STOKER_FILTER_BILINEAR,
                                 .kept_boxes = chosen};
    return piece_cut(self, sample, other, &whole, error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const collage *self = state;
    piece *pieces[2];
    TRY(piece_of_own(self, sample, &pieces[0], error));
    TRY(piece_of_other(self, sample, pieces[0], NULL, &pieces[1], error));
    const int64_t *size = piece_size(pieces[0]);
    TRY(choose(self, sample, pieces[1], size, error));
    uint8_t *cover = stoker_sample_scratch(sample, size[0] * size[1]);
    if (!cover)
        return FAIL_MEMORY(error);
    memset(cover, 0, size[0] * size[1]);
    const stoker_tensor *boxes = &pieces[1]->companions[self->companions.boxes];
    const int masks = collage_companion(self, STOKER_ROLE_BOX_MASKS);
    for (int64_t row = 0; row < boxes->shape[0]; row++) {
        if (masks < 0 || !cover_mask(&pieces[1]->companions[masks], row, cover))
            cover_box(boxes, row, size, cover);
    }
    TRY(piece_place(self, sample, pieces[0], 0, 0, size, error));
    TRY(piece_hide(self, sample, pieces[0], cover, size, error));
    return collage_finish(self, sample, pieces, 2, cover, size, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("share", FLOAT, "The chance of each of the other's objects."), .maximum = 1,
     .per_sample = true, .default_json = "0.5"},
    {0},
};

const stoker_operator copy_paste_operator = {
    .size = sizeof(stoker_operator),
    .name = "copy_paste",
    .doc = "Pastes some objects of another sample over a picture, as in Simple Copy-Paste.\n\n"
           "The other is drawn from the epoch, taken through the earlier steps and resized to this "
           "one's size. An object is the pixels of its box mask, or without any, of its box. This "
           "picture's masks and boxes shrink to what still shows, or go. It takes any dtype and "
           "layout, and does not blend.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .mixes_samples = true,
    .state_size = sizeof(collage),
    .setup = setup,
    .run = run,
};
