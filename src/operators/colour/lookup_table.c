/* lookup_table: a new value for each integer. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "kernels/element.h"
#include "kernels/parts.h"
#include "operators/parameters.h"

enum { MOST_ENTRIES = 1 << 18 };

typedef struct lookup_table {
    int64_t channels, length;
    stoker_dtype dtype;
    char *entries; /* In that dtype, with the default after the last. */
    bool has_default;
} lookup_table;

static stoker_status check_channels(const lookup_table *self, int64_t channels, stoker_status code,
                                    stoker_error **error)
{
    if (self->channels == 1 || channels == self->channels || channels == STOKER_VARIES)
        return STOKER_OK;
    return FAIL(error, code, "the table is for %" PRId64 " channels, but the field has %" PRId64,
                self->channels, channels);
}

static stoker_status read_entries(lookup_table *self, const stoker_setup *setup,
                                  stoker_error **error)
{
    const size_t count = stoker_setup_count(setup, "table"), bytes = stoker_dtype_size(self->dtype);
    if (count % self->channels)
        return FAIL_INVALID(error, "%zu values do not make %" PRId64 " tables of one length", count,
                            self->channels);
    self->length = (int64_t)count / self->channels;
    self->has_default = stoker_setup_count(setup, "default");
    self->entries = calloc(count + 1, bytes);
    if (!self->entries)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i <= count; i++) {
        double value = i < count ? stoker_setup_float(setup, "table", i)
                                 : stoker_setup_float(setup, "default", 0);
        element_store(self->entries + i * bytes, self->dtype, value);
        if (!dtype_is_float(self->dtype) &&
            fabs(element_load(self->entries + i * bytes, self->dtype) - value) > 0.5)
            return FAIL_INVALID(error, "%s cannot hold %.15g; give another dtype",
                                stoker_dtype_name(self->dtype), value);
    }
    return STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    lookup_table *self = state;
    const stoker_tensor *input;
    TRY(stoker_setup_input(setup, NULL, &input, error));
    if (input->dtype == STOKER_TEXT || dtype_is_float(input->dtype))
        return FAIL_INVALID(error, "the input must be integers, not %s",
                            stoker_dtype_name(input->dtype));
    stoker_tensor output = *input;
    output.dtype = self->dtype = setup_dtype(setup, input->dtype);
    self->channels = stoker_setup_int(setup, "channels", 0);
    TRY(check_channels(self, channels_of(input), STOKER_INVALID, error));
    TRY(read_entries(self, setup, error));
    return stoker_setup_output(setup, NULL, &output, error);
}

static void release(void *state)
{
    free(((lookup_table *)state)->entries);
}

static void translate(const lookup_table *self, int64_t channel, const void *source,
                      stoker_dtype dtype, void *target)
{
    const size_t bytes = stoker_dtype_size(self->dtype);
    double value = element_load(source, dtype);
    if (value >= 0 && value < (double)self->length)
        memcpy(target, self->entries + (channel * self->length + (int64_t)value) * bytes, bytes);
    else if (self->has_default)
        memcpy(target, self->entries + self->channels * self->length * bytes, bytes);
    else
        element_convert(target, self->dtype, source, dtype);
}

static stoker_status lookup(const void *state, stoker_sample *sample, stoker_lookup *lookup,
                            stoker_error **error)
{
    (void)sample;
    const lookup_table *self = state;
    TRY(check_channels(self, lookup->channels, STOKER_BAD_SAMPLE, error));
    const int64_t known = minimum(self->length, LEVELS);
    for (int64_t channel = 0; channel < lookup->channels; channel++) {
        uint8_t *table = lookup->tables + channel * LEVELS;
        memcpy(table, self->entries + channel % self->channels * self->length, known);
        for (int64_t level = known; level < LEVELS; level++)
            translate(self, 0, &(uint8_t){level}, STOKER_UINT8, table + level);
    }
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const lookup_table *self = state;
    const stoker_tensor *input = stoker_sample_input(sample, 0), *output;
    TRY(check_channels(self, channels_of(input), STOKER_BAD_SAMPLE, error));
    TRY(stoker_sample_output(sample, 0, input->shape, &output, error));
    const int64_t from_bytes = (int64_t)stoker_dtype_size(input->dtype),
                  count = stoker_tensor_count(input);
    const int64_t to_bytes = (int64_t)stoker_dtype_size(output->dtype);
    /* How many values in a row belong to one channel. */
    int64_t stretch =
        self->channels > 1 ? input->strides[tensor_axis(input, 'C')] / from_bytes : count;
    for (int64_t first = 0, channel = 0; first < count; first += stretch) {
        for (int64_t i = first; i < first + stretch; i++)
            translate(self, channel, (char *)input->data + i * from_bytes, input->dtype,
                      (char *)output->data + i * to_bytes);
        channel = channel + 1 < self->channels ? channel + 1 : 0;
    }
    return STOKER_OK;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("table", FLOAT, "The new values of 0, 1, 2 and so on."), .min_count = 1,
     .max_count = MOST_ENTRIES, .required = true},
    {STOKER_PARAMETER(
         "channels", INT,
         "Above 1: `table` is this many tables in a row, one for each channel of a picture."),
     .minimum = 1, .maximum = MOST_ENTRIES, .default_json = "1"},
    {STOKER_PARAMETER("default", FLOAT,
                      "For values that have no entry. Without it they stay as they are.")},
    {DTYPE_PARAMETER("The type of the result; by default the input's.")},
    {0},
};

const stoker_operator lookup_table_operator = {
    .size = sizeof(stoker_operator),
    .name = "lookup_table",
    .doc = "Replaces each value of an integer field by its entry in a table.\n\n"
           "It takes a field of any shape, such as a picture, a mask or labels, and equals "
           "NumPy's table[field], or for uint8 Pillow's Image.point. Alpha is a channel like any"
           " other here.",
    .input = "image",
    .parameters = parameters,
    .optional = true,
    .state_size = sizeof(lookup_table),
    .setup = setup,
    .lookup = lookup,
    .run = run,
    .release = release,
};
