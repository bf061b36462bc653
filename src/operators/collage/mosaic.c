/* mosaic: four samples that meet at a random point. */
#include <string.h>

#include "base/checked.h"
#include "base/tensor.h"
#include "kernels/parts.h"
#include "operators/collage/collage.h"
#include "operators/draws.h"
#include "operators/geometry/common.h"

enum { PIECES = 4 };

typedef struct mosaic {
    collage base;
    int64_t size[2];
    double center_range[2];
} mosaic;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    mosaic *self = state;
    self->size[0] = stoker_setup_int(setup, "size", 0);
    self->size[1] = stoker_setup_int(setup, "size", 1);
    if (minimum(self->size[0], self->size[1]) < 2)
        return FAIL_INVALID(error, "size must be at least 2x2");
    TRY(picture_check_size(0, self->size[0], self->size[1], STOKER_INVALID, error));
    TRY(setup_range(setup, "center_range", self->center_range, error));
    setup_fill(setup, self->base.fill);
    setup_take_parts(setup);
    return collage_setup(&self->base, setup, self->size, error);
}

/* One quarter of the result, whose picture has its nearest corner at the centre. */
typedef struct quarter {
    stoker_patch room;    /* In the result, as are `place` and `painted`. */
    bool beyond[2];       /* It lies below the centre; right of it. */
    stoker_patch shown;   /* The part of the room that later steps look at. */
    stoker_patch kept;    /* The part of the picture that has room, */
    stoker_patch place;   /* and where that goes. */
    stoker_patch painted; /* The part of that which is shown, */
    stoker_tensor pixels; /* and its pixels. */
} quarter;

/* An empty result lies at the corner of `a`. */
static stoker_patch overlap(const stoker_patch *a, const stoker_patch *b)
{
    const int64_t top = maximum(a->top, b->top), left = maximum(a->left, b->left);
    const int64_t height = minimum(a->top + a->height, b->top + b->height) - top;
    const int64_t width = minimum(a->left + a->width, b->left + b->width) - left;
    return height > 0 && width > 0 ? (stoker_patch){top, left, height, width}
                                   : (stoker_patch){a->top, a->left, 0, 0};
}

static quarter quarter_of(const mosaic *self, int number, const int64_t center[2],
                          const stoker_patch *shown)
{
    const bool below = number / 2, right = number % 2;
    quarter made = {{below ? center[0] : 0, right ? center[1] : 0,
                     below ? self->size[0] - center[0] : center[0],
                     right ? self->size[1] - center[1] : center[1]},
                    .beyond = {below, right}};
    made.shown = overlap(&made.room, shown);
    return made;
}

static stoker_patch choose_part(void *user, const int64_t size[2])
{
    quarter *self = user;
    const stoker_patch *room = &self->room;
    const int64_t height = minimum(room->height, size[0]), width = minimum(room->width, size[1]);
    self->kept = (stoker_patch){self->beyond[0] ? 0 : size[0] - height,
                                self->beyond[1] ? 0 : size[1] - width, height, width};
    self->place = (stoker_patch){self->beyond[0] ? room->top : room->height - height,
                                 self->beyond[1] ? room->left : room->width - width, height, width};
    stoker_patch part = self->painted = overlap(&self->place, &self->shown);
    part.top += self->kept.top - self->place.top;
    part.left += self->kept.left - self->place.left;
    return part;
}

/* Fills what is shown and not painted. */
static stoker_status fill_around(const mosaic *self, stoker_sample *sample, const quarter *one,
                                 const stoker_tensor *target, stoker_error **error)
{
    const stoker_patch *all = &one->shown, *painted = &one->painted;
    const int64_t planes = planes_of(target);
    for (int64_t number = 0; number < parts_of(target); number++) {
        const picture to = part_of(target, number, planes);
        uint8_t *run =
            stoker_sample_scratch(sample, size_of_array(all->width + 1, to.pixel_stride));
        if (!run)
            return FAIL_MEMORY(error);
        fill_pixels(&to, self->base.fill, number % planes, run, all->width + 1);
        for (int64_t y = all->top; y < all->top + all->height; y++) {
            const bool crosses = y >= painted->top && y < painted->top + painted->height;
            const int64_t skipped = crosses ? painted->width : 0;
            const int64_t left = all->left + (one->beyond[1] ? skipped : 0);
            memcpy(to.data + y * to.row_stride + left * to.pixel_stride, run,
                   (all->width - skipped) * to.pixel_stride);
        }
    }
    return STOKER_OK;
}

static stoker_status add_piece(const mosaic *self, stoker_sample *sample, const quarter *one,
                               piece *part, const stoker_tensor *target, stoker_error **error)
{
    const stoker_region kept = {sizeof kept, one->kept.top, one->kept.left, one->kept.height,
                                .width = one->kept.width};
    TRY(fill_around(self, sample, one, target, error));
    if (one->painted.height)
        collage_paint(&one->pixels, &one->painted, NULL, target);
    TRY(piece_trim(&self->base, sample, part, &kept, error));
    return piece_place(&self->base, sample, part, one->place.top, one->place.left, self->size,
                       error);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const mosaic *self = state;
    int64_t center[2];
    for (int axis = 0; axis < 2; axis++) {
        double share = draw_between(sample, self->center_range[0], self->center_range[1]);
        int64_t pixels = (int64_t)(share * (double)self->size[axis]);
        center[axis] = minimum(maximum(pixels, 1), self->size[axis] - 1);
    }
    piece *pieces[PIECES];
    TRY(piece_of_own(&self->base, sample, &pieces[0], error));
    stoker_tensor result = pieces[0]->image;
    const stoker_tensor *output;
    memcpy(result.shape + tensor_axis(&result, 'H'), self->size, sizeof self->size);
    TRY(stoker_sample_output(sample, 0, result.shape, &output, error));
    const stoker_patch shown = sample_part_shown(sample, self->size);
    for (int i = 0; i < PIECES; i++) {
        quarter one = quarter_of(self, i, center, &shown);
        const part_taker taker = {choose_part, &one, &one.pixels};
        TRY(i ? piece_of_other(&self->base, sample, pieces[0], &taker, &pieces[i], error)
              : sample_take_part(sample, &taker, error));
        TRY(add_piece(self, sample, &one, pieces[i], output, error));
    }
    return collage_join_companions(&self->base, sample, pieces, PIECES, NULL, error);
}

static const stoker_parameter parameters[] = {
    {SIZE_PARAMETER("Height and width of the result; usually twice those of a picture."),
     .required = true},
    {STOKER_PARAMETER("center_range", FLOAT,
                      "Where the four meet, as a share of the height and of the width."),
     .maximum = 1, .min_count = 2, .max_count = 2, .default_json = "[0.25, 0.75]"},
    {GEOMETRY_FILL_PARAMETER},
    {0},
};

const stoker_operator mosaic_operator = {
    .size = sizeof(stoker_operator),
    .name = "mosaic",
    .doc = "Joins a picture and three others at a random point, as YOLO's training does.\n\n"
           "This one is the upper left. The others are drawn from the epoch and taken through the "
           "earlier steps. None is resized, and what has no room is cut off. Their companions are "
           "joined too. It takes any dtype and layout, and changes no pixel. Before affine, only "
           "what that shows is decoded.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .mixes_samples = true,
    .state_size = sizeof(mosaic),
    .setup = setup,
    .run = run,
};
