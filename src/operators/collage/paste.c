/* paste: a rectangle of another sample. */
#include <string.h>

#include "base/checked.h"
#include "operators/collage/collage.h"
#include "operators/parameters.h"

enum { SOURCE, TARGET };
static const char *const start_names[2][2] = {{"source_top", "source_left"}, {"top", "left"}};

typedef struct paste {
    collage base;
    bool has_start[2][2];
} paste;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    paste *self = state;
    for (int i = 0; i < 4; i++)
        self->has_start[i / 2][i % 2] = stoker_setup_count(setup, start_names[i / 2][i % 2]);
    return collage_setup(&self->base, setup, NULL, error);
}

/* Gives where one axis of the rectangle starts in both pictures, and returns the length of it that
 * lies inside both. */
static int64_t lay_out(const paste *self, stoker_sample *sample, int axis, const int64_t extents[2],
                       int64_t starts[2])
{
    int64_t length = (int64_t)stoker_sample_number(sample, axis ? "width" : "height");
    for (int side = SOURCE; side <= TARGET; side++) {
        starts[side] = self->has_start[side][axis]
                           ? (int64_t)stoker_sample_number(sample, start_names[side][axis])
                           : stoker_random_integer(sample, 0, extents[side] - length + 1);
    }
    int64_t outside = maximum(0, -minimum(starts[SOURCE], starts[TARGET]));
    length -= outside;
    for (int side = SOURCE; side <= TARGET; side++) {
        starts[side] += outside;
        length = minimum(length, extents[side] - starts[side]);
    }
    return length;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const paste *self = state;
    const collage *base = &self->base;
    piece *pieces[2];
    TRY(piece_of_own(base, sample, &pieces[0], error));
    TRY(piece_of_other(base, sample, pieces[0], NULL, &pieces[1], error));
    const int64_t *size = piece_size(pieces[0]), *other_size = piece_size(pieces[1]);
    int64_t tops[2], lefts[2];
    int64_t height = lay_out(self, sample, 0, (int64_t[]){other_size[0], size[0]}, tops);
    int64_t width = lay_out(self, sample, 1, (int64_t[]){other_size[1], size[1]}, lefts);
    TRY(piece_place(base, sample, pieces[0], 0, 0, size, error));
    if (height < 1 || width < 1)
        return collage_finish(base, sample, pieces, 1, NULL, size, error);

    const stoker_region cut = {sizeof cut, tops[SOURCE], lefts[SOURCE], height, .width = width};
    TRY(piece_cut(base, sample, pieces[1], &cut, error));
    TRY(piece_place(base, sample, pieces[1], tops[TARGET], lefts[TARGET], size, error));
    uint8_t *cover = stoker_sample_scratch(sample, size[0] * size[1]);
    if (!cover)
        return FAIL_MEMORY(error);
    memset(cover, 0, size[0] * size[1]);
    for (int64_t y = tops[TARGET]; y < tops[TARGET] + height; y++)
        memset(cover + y * size[1] + lefts[TARGET], 1, width);
    TRY(piece_hide(base, sample, pieces[0], cover, size, error));
    return collage_finish(base, sample, pieces, 2, NULL, size, error);
}

static const stoker_parameter parameters[] = {
    {PER_SAMPLE("height", INT, "The number of rows.", 1, LONGEST_SIDE), .required = true},
    {PER_SAMPLE("width", INT, "The number of columns.", 1, LONGEST_SIDE), .required = true},
    {PER_SAMPLE("top", INT, "The first row in this picture. By default any where it fits.",
                -LONGEST_SIDE, LONGEST_SIDE)},
    {PER_SAMPLE("left", INT, "The first column, likewise.", -LONGEST_SIDE, LONGEST_SIDE)},
    {PER_SAMPLE("source_top", INT, "The first row in the other picture, likewise.", -LONGEST_SIDE,
                LONGEST_SIDE)},
    {PER_SAMPLE("source_left", INT, "The first column there, likewise.", -LONGEST_SIDE,
                LONGEST_SIDE)},
    {0},
};

const stoker_operator paste_operator = {
    .size = sizeof(stoker_operator),
    .name = "paste",
    .doc = "Pastes a rectangle of another sample over a picture.\n\n"
           "The other is drawn from the epoch and taken through the earlier steps. Its companions "
           "come along; this picture's boxes shrink to what still shows, or go. What lies outside "
           "either picture is left out. It takes any dtype and layout, and changes no pixel.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .mixes_samples = true,
    .state_size = sizeof(paste),
    .setup = setup,
    .run = run,
};
