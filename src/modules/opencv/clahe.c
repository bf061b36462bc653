/* clahe: histogram equalisation by tiles, with a limit on the gain in contrast. */
#include "base/checked.h"
#include "pictures.h"

enum { YCBCR, LAB };
static const char *const spaces[] = {"ycbcr", "lab", NULL};

typedef struct clahe {
    int tile_rows, tile_columns;
    bool per_channel, in_lab;
} clahe;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    *(clahe *)state = (clahe){
        (int)stoker_setup_int(setup, "grid_size", 0), (int)stoker_setup_int(setup, "grid_size", 1),
        stoker_setup_int(setup, "per_channel", 0), stoker_setup_int(setup, "space", 0) == LAB};
    const stoker_tensor *input;
    TRY(frames_input(setup, DTYPE_BIT(UINT8) | DTYPE_BIT(UINT16), "uint8 or uint16", &input,
                     error));
    const clahe *self = state;
    if (self->in_lab && self->per_channel)
        return FAIL_INVALID(error, "give either per_channel or space");
    return stoker_setup_output(setup, NULL, input, error);
}

static stoker_status filter(const void *state, const stoker_sample *sample,
                            const packed_picture *source, const packed_picture *target,
                            stoker_error **error)
{
    const clahe *self = state;
    return opencv_clahe(source, target, stoker_sample_number(sample, "clip_limit"), self->tile_rows,
                        self->tile_columns, error);
}

static inline uint32_t load(const void *values, int64_t place, bool wide)
{
    return wide ? ((const uint16_t *)values)[place] : ((const uint8_t *)values)[place];
}

static inline void store(void *values, int64_t place, bool wide, int64_t value)
{
    if (wide)
        ((uint16_t *)values)[place] = (uint16_t)minimum(maximum(value, 0), UINT16_MAX);
    else
        ((uint8_t *)values)[place] = (uint8_t)minimum(maximum(value, 0), UINT8_MAX);
}

/* ITU-R BT.601, with weights that add up to 65536. */
static inline void find_luma(const frames *from, int64_t frame, void *luma, bool wide)
{
    const void *red = frames_channel(from, frame, 0), *green = frames_channel(from, frame, 1),
               *blue = frames_channel(from, frame, 2);
    int64_t step = from->planar ? 1 : from->channels;
    for (int64_t i = 0, count = (int64_t)from->plane.height * from->plane.width; i < count; i++)
        store(luma, i, wide,
              (load(red, i * step, wide) * 19595 + load(green, i * step, wide) * 38470 +
               load(blue, i * step, wide) * 7471 + 32768) >>
                  16);
}

/* Adding one amount to red, green and blue changes luma and leaves chroma as it was. */
static inline void shift_luma(const frames *from, const frames *to, int64_t frame,
                              const void *before, const void *after, bool wide)
{
    int64_t step = from->planar ? 1 : from->channels;
    int64_t count = (int64_t)from->plane.height * from->plane.width;
    for (int channel = 0; channel < 3; channel++) {
        const void *source = frames_channel(from, frame, channel);
        void *target = frames_channel(to, frame, channel);
        for (int64_t i = 0; i < count; i++)
            store(target, i * step, wide,
                  (int64_t)load(source, i * step, wide) + load(after, i, wide) -
                      load(before, i, wide));
    }
    if (from->channels == 4)
        copy_values(frames_channel(to, frame, 3), step, frames_channel(from, frame, 3), step, from);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    frames from, to;
    TRY(frames_of(input, &from, error));
    const clahe *self = state;
    if (self->per_channel || !from.count || from.channels < 3 || from.channels > 4)
        return filter_channels(state, sample, filter, false, error);
    if (self->in_lab && (from.planar || from.channels != 3 || input->dtype != STOKER_UINT8))
        return FAIL_SAMPLE(error, "space=\"lab\" takes uint8 RGB with its channels last");
    if (self->in_lab)
        return filter_channels(state, sample, filter, true, error);

    TRY(stoker_sample_output(sample, 0, input->shape, &output, error));
    TRY(frames_of(output, &to, error));
    packed_picture before = from.plane, after = from.plane;
    before.data = stoker_sample_scratch(sample, from.plane_bytes);
    after.data = stoker_sample_scratch(sample, from.plane_bytes);
    if (!before.data || !after.data)
        return FAIL_MEMORY(error);
    bool wide = input->dtype == STOKER_UINT16;
    for (int64_t frame = 0; frame < from.count; frame++) {
        find_luma(&from, frame, before.data, wide);
        TRY(filter(state, sample, &before, &after, error));
        shift_luma(&from, &to, frame, before.data, after.data, wide);
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("clip_limit", FLOAT,
                      "The most that a bin of a tile's histogram may hold, in multiples of the "
                      "mean. 0 sets no limit."),
     .default_json = "4.0", .minimum = 0, .maximum = 256, .per_sample = true},
    {STOKER_PARAMETER("grid_size", INT, "How many rows and columns of tiles there are."),
     .default_json = "[8, 8]", .minimum = 1, .maximum = 64, .min_count = 2, .max_count = 2},
    {STOKER_PARAMETER("per_channel", BOOL,
                      "Equalise each channel of an RGB or RGBA picture by itself, and not its "
                      "luma. Other pictures are always treated so."),
     .default_json = "false"},
    {STOKER_PARAMETER("space", CHOICE,
                      "Where a colour picture's brightness is measured. Albumentations uses lab, "
                      "which takes uint8 RGB with its channels last."),
     .choices = spaces, .default_json = "\"ycbcr\""},
    {0},
};

const stoker_operator clahe_operator = {
    .size = sizeof(stoker_operator),
    .name = "clahe",
    .doc = "Raises local contrast, by contrast-limited adaptive histogram equalisation.\n\n"
           "It takes a picture or clip of uint8 or uint16 in any layout. A channel comes out as "
           "from OpenCV's `createCLAHE`, within 1 level of the same steps in NumPy. A colour "
           "picture keeps its chroma and alpha.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(clahe),
    .setup = setup,
    .run = run,
};
