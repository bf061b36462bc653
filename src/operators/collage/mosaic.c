/* mosaic: four samples that meet at a random point. */
#include "base/checked.h"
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
    return collage_setup(&self->base, setup, self->size, error);
}

/* Keeps the corner of the piece that is nearest to the centre, as far as its quarter has room. */
static stoker_status fit(const mosaic *self, stoker_sample *sample, piece *part, int quarter,
                         const int64_t center[2], stoker_error **error)
{
    int64_t length[2], start[2], place[2];
    for (int axis = 0; axis < 2; axis++) {
        bool beyond = axis ? quarter % 2 : quarter / 2;
        int64_t room = beyond ? self->size[axis] - center[axis] : center[axis];
        length[axis] = minimum(room, piece_size(part)[axis]);
        start[axis] = beyond ? 0 : piece_size(part)[axis] - length[axis];
        place[axis] = beyond ? center[axis] : center[axis] - length[axis];
    }
    const stoker_region shown = {sizeof shown, start[0], start[1], length[0], .width = length[1]};
    TRY(piece_cut(&self->base, sample, part, &shown, error));
    return piece_place(&self->base, sample, part, place[0], place[1], self->size, error);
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
    for (int quarter = 1; quarter < PIECES; quarter++)
        TRY(piece_of_other(&self->base, sample, pieces[0], &pieces[quarter], error));
    for (int quarter = 0; quarter < PIECES; quarter++)
        TRY(fit(self, sample, pieces[quarter], quarter, center, error));
    return collage_finish(&self->base, sample, pieces, PIECES, NULL, self->size, error);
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
           "joined too. It takes any dtype and layout, and changes no pixel.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .random = true,
    .mixes_samples = true,
    .state_size = sizeof(mosaic),
    .setup = setup,
    .run = run,
};
