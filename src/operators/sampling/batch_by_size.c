/* batch_by_size: batches that are as large as a budget of padded seconds, frames or pixels allows.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/tensor.h"
#include "operators/sampling/lengths.h"
#include "pipeline/lineage.h"
#include "pipeline/plan.h"

/* Pictures are sorted by their shape, in this many steps for each doubling, and then by area. */
enum { SHAPES_PER_OCTAVE = 16 };
#define LARGEST_AREA 0x1p42

typedef struct batch_by_size {
    arena memory;
    measure wanted;
    bool has_area, is_number, is_duration, is_as_decoded;
    const char *unit;
    batching groups;
} batch_by_size;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    batch_by_size *self = state;
    const char *name = stoker_setup_string(setup, "field", 0);
    bool in_seconds = strcmp(name, "duration") == 0 && !setup_field(setup, name);
    const stoker_tensor *field;
    stoker_status status = stoker_setup_input(setup, in_seconds ? "audio" : name, &field, error);
    if (status == STOKER_INVALID && in_seconds)
        error_prefix(error, "the sample has no \"duration\", and no sound to take it from");
    TRY(status);
    if (in_seconds && (tensor_axis(field, 'T') < 0 || tensor_axis(field, 'F') >= 0)) {
        if (!setup_take_decoded_audio(setup))
            return FAIL_INVALID(error, "\"audio\" is no waveform; put this step where it is one");
        self->is_as_decoded = true;
        field = &setup->step->inputs.items[0]->declared;
    }
    if (in_seconds)
        TRY(setup_take_rate(setup, 0, error));
    int axis = tensor_axis(field, tensor_is_picture(field) ? 'F' : 'T');
    self->has_area = axis < 0 && tensor_is_picture(field);
    if (axis < 0)
        axis = self->has_area ? tensor_axis(field, 'H') : field->rank - 1;
    self->wanted = (measure){.axis = axis, .in_seconds = in_seconds, .makes_batches = true};
    self->is_number = field->rank == 0;
    self->is_duration = self->is_number && strcmp(name, "duration") == 0;
    self->unit = self->has_area ? " pixels" : in_seconds ? " seconds" : "";
    self->groups = (batching){BATCHING_BY_SIZE, .limit = stoker_setup_float(setup, "limit", 0),
                              .tolerance = stoker_setup_float(setup, "tolerance", 0)};
    return STOKER_OK;
}

static stoker_status refuse_size(const batch_by_size *self, const plan *built, int64_t place,
                                 double size, stoker_error **error)
{
    char *key = plan_key(built, plan_pick(built, 0, 0, place));
    if (!key)
        return FAIL_MEMORY(error);
    const char *advice = self->is_duration || self->is_as_decoded
                             ? "such samples; no crop changes this size, so to go by the cropped "
                               "size, name that field, as in field=\"audio\""
                             : "or crop such samples before this step";
    if (size < 0)
        stoker_fail(error, STOKER_INVALID, "%s has a size of %g, which is below 0", key, size);
    else
        stoker_fail(
            error, STOKER_INVALID,
            "%s alone has a size of %.10g%s, and limit is %.10g; raise limit, or leave out %s", key,
            size, self->unit, self->groups.limit, advice);
    free(key);
    return STOKER_INVALID;
}

/* Where a table gives no number, the sample is likely to be good and may have any size, so it goes
 * alone. One that could not be measured is likely to be bad, and would then leave a batch empty. */
static stoker_status settle_sizes(const batch_by_size *self, const plan *built,
                                  stoker_error **error)
{
    double *lengths = self->wanted.lengths, *widths = self->wanted.widths, most = -1;
    /* Manifests write 0 or -1 for a duration that is not known. */
    for (int64_t place = 0; self->is_duration && place < built->samples; place++)
        lengths[place] = lengths[place] > 0 ? lengths[place] : NAN;
    TRY(lengths_check_known(lengths, built->samples,
                            self->is_number ? "a whole batch each" : "the largest", error));
    int64_t largest = 0;
    for (int64_t place = 0; place < built->samples; place++) {
        double size = lengths[place] * (widths ? widths[place] : 1);
        if (size < 0)
            return refuse_size(self, built, place, size, error);
        if (size > most) {
            most = size;
            largest = place;
        }
    }
    if (most > self->groups.limit)
        return refuse_size(self, built, largest, most, error);
    for (int64_t place = 0; place < built->samples; place++) {
        if (widths && isnan(lengths[place]))
            widths[place] = widths[largest];
        if (isnan(lengths[place]))
            lengths[place] = self->is_number ? INFINITY : lengths[largest];
    }
    return STOKER_OK;
}

/* Unlike log2(), frexp() gives the same on every machine. */
static double picture_key(double height, double width)
{
    int octave;
    double fraction = frexp((width + 1) / (height + 1), &octave);
    double shape = floor((octave + 2 * fraction) * SHAPES_PER_OCTAVE);
    return shape * LARGEST_AREA + height * width;
}

static uint64_t hash_values(uint64_t hash, double *values, int64_t count)
{
    numbers list = {.values = values, .count = count};
    numbers_hash(&list);
    return hash_number(hash, list.hash);
}

static stoker_status group(batch_by_size *self, stoker_setup *setup, double *keys, int64_t count,
                           stoker_error **error)
{
    batching *groups = &self->groups;
    measure *wanted = &self->wanted;
    wanted->lengths = keys;
    if (self->has_area) {
        groups->heights = wanted->lengths = arena_take(&self->memory, count * sizeof *keys);
        groups->widths = wanted->widths = arena_take(&self->memory, count * sizeof *keys);
        if (!groups->heights || !groups->widths)
            return FAIL_MEMORY(error);
    }
    TRY(setup_measure(setup, wanted, error));
    TRY(settle_sizes(self, setup->built, error));
    for (int64_t place = 0; self->has_area && place < count; place++)
        keys[place] = picture_key(groups->heights[place], groups->widths[place]);
    groups->fingerprint = hash_values(hash_values(HASH_START, &groups->tolerance, 1), keys, count);
    return places_sort(keys, count, &self->memory, &groups->sorted, error);
}

static stoker_status open_sampler(void *state, stoker_setup *setup, stoker_selection *selection,
                                  stoker_error **error)
{
    batch_by_size *self = state;
    TRY(batching_check_place(setup, error));
    selection->sample_count = selection->available_count;
    selection->fixes_order = true;
    double *keys = malloc(size_of_array(selection->sample_count, sizeof *keys));
    stoker_status status =
        keys ? group(self, setup, keys, selection->sample_count, error) : FAIL_MEMORY(error);
    free(keys);
    batching_declare(&self->groups, setup);
    return status;
}

/* The loader makes the order, which depends on its batch size. */
static int64_t pick(const void *state, uint64_t key, int64_t epoch, int64_t place)
{
    (void)state, (void)key, (void)epoch;
    return place;
}

static const stoker_sampler sampler = {sizeof sampler, open_sampler, pick};

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("limit", FLOAT,
                      "The most that a batch's rows times its largest row may come to, on each "
                      "rank. A larger sample is an error when the loader opens."),
     .required = true, .minimum = 1e-9, .maximum = 1e15},
    {STOKER_PARAMETER("field", STRING,
                      "What gives a sample's size. A number is its own size, a picture counts its "
                      "pixels, a video its frames, and any other tensor its axis T or else its "
                      "last. A sample that has no duration takes the seconds of its audio; once "
                      "that is a spectrogram, those that were decoded."),
     .default_json = "\"duration\""},
    {STOKER_PARAMETER("tolerance", FLOAT,
                      "Samples whose sizes differ by up to this share are shuffled together. Less "
                      "saves padding, and more mixes better."),
     .maximum = 1, .default_json = "0.05"},
    {0},
};

const stoker_operator batch_by_size_operator = {
    .size = sizeof(stoker_operator),
    .name = "batch_by_size",
    .doc = "Fills each batch with samples of similar size, up to a budget.\n\nThe loader's "
           "`batch_size` is the most rows that a batch may have. Every sample comes once an epoch, "
           "and all ranks take the same number of steps. Sizes are found when the loader opens: "
           "from a table's column, from the headers of the files, or else by running the steps "
           "that make the field.",
    .parameters = parameters,
    .state_size = sizeof(batch_by_size),
    .setup = setup,
    .release = sampler_release,
    .sampler = &sampler,
};
