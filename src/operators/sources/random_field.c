/* random_field: a field of independent draws. */
#include <math.h>
#include <stdlib.h>

#include "kernels/element.h"
#include "operators/draws.h"
#include "operators/sources/new_field.h"

enum { BLOCK = 256 };

typedef enum distribution { UNIFORM, NORMAL, CHOICE, BERNOULLI, BETA, DISTRIBUTIONS } distribution;
static const char *const distribution_names[] = {"uniform",   "normal", "choice",
                                                 "bernoulli", "beta",   NULL};

typedef struct random_field {
    distribution kind;
    bool whole;
    size_t count;
    double *numbers; /* The distribution's argument. */
    double *totals;  /* For a choice: the sum of the weights up to and with each value. */
} random_field;

static stoker_status add_up_weights(random_field *self, const stoker_setup *setup,
                                    stoker_error **error)
{
    size_t weights = stoker_setup_count(setup, "weights");
    if (weights && (self->kind != CHOICE || weights != self->count))
        return FAIL_INVALID(error,
                            "weights needs choice, and has one number for each of its values");
    double total = 0;
    for (size_t i = 0; i < self->count; i++)
        self->totals[i] = total += weights ? stoker_setup_float(setup, "weights", i) : 1;
    return total > 0 ? STOKER_OK : FAIL_INVALID(error, "the weights are all 0");
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    random_field *self = state;
    int given = 0;
    for (distribution kind = 0; kind < DISTRIBUTIONS; kind++) {
        size_t count = stoker_setup_count(setup, distribution_names[kind]);
        given += count > 0;
        self->kind = count ? kind : self->kind;
        self->count += count;
    }
    if (given != 1)
        return FAIL_INVALID(error, "give one of uniform, normal, choice, bernoulli and beta");
    double *numbers = self->numbers = calloc(2 * self->count + 2, sizeof *numbers);
    if (!numbers)
        return FAIL_MEMORY(error);
    self->totals = numbers + self->count;
    for (size_t i = 0; i < self->count; i++)
        numbers[i] = stoker_setup_float(setup, distribution_names[self->kind], i);
    TRY(add_up_weights(self, setup, error));
    stoker_tensor field = {sizeof field,
                           .dtype = self->kind == BERNOULLI ? STOKER_BOOL : STOKER_FLOAT32};
    TRY(new_field_declare(setup, &field, false, error));
    self->whole = !dtype_is_float(field.dtype);
    if (self->kind == NORMAL && numbers[1] < 0)
        return FAIL_INVALID(error, "the deviation of normal cannot be negative");
    if (self->kind == UNIFORM && self->whole) {
        numbers[0] = ceil(numbers[0]);
        numbers[1] = floor(numbers[1]);
    }
    if (self->kind == UNIFORM && numbers[1] < numbers[0])
        return FAIL_INVALID(error, "no %s lies in the range of uniform",
                            stoker_dtype_name(field.dtype));
    return STOKER_OK;
}

static double draw(const random_field *self, stoker_sample *sample)
{
    const double *numbers = self->numbers;
    if (self->kind == NORMAL)
        return numbers[0] + numbers[1] * stoker_random_normal(sample);
    if (self->kind == BETA)
        return draw_beta(sample, numbers[0], numbers[1]);
    double fraction = stoker_random_uniform(sample);
    if (self->kind == BERNOULLI)
        return fraction < numbers[0];
    if (self->kind == CHOICE)
        return numbers[draw_weighted(self->totals, (int64_t)self->count, fraction)];
    double step = (numbers[1] - numbers[0] + self->whole) * fraction;
    return numbers[0] + (self->whole ? floor(step) : step);
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const stoker_tensor *output;
    TRY(new_field_make(sample, &output, error));
    int64_t total = stoker_tensor_count(output);
    for (int64_t first = 0; first < total; first += BLOCK) {
        double drawn[BLOCK];
        int64_t count = minimum(BLOCK, total - first);
        for (int64_t i = 0; i < count; i++)
            drawn[i] = draw(state, sample);
        values_convert(tensor_element(output, first), output->dtype, drawn, STOKER_FLOAT64, count);
    }
    return STOKER_OK;
}

static void release(void *state)
{
    free(((random_field *)state)->numbers);
}

#define PAIR_PARAMETER(name, doc) STOKER_PARAMETER(name, FLOAT, doc), .min_count = 2, .max_count = 2

static const stoker_parameter parameters[] = {
    {OUTPUT_PARAMETER},
    {PAIR_PARAMETER("uniform", "Low and high. For an integer dtype, both are included.")},
    {PAIR_PARAMETER("normal", "Mean and standard deviation.")},
    {STOKER_PARAMETER("choice", FLOAT, "Values to choose among."), .min_count = 1,
     .max_count = 1 << 24},
    {STOKER_PARAMETER("weights", FLOAT, "How likely each of those is; by default all alike."),
     .maximum = 1e300, .min_count = 1, .max_count = 1 << 24},
    {STOKER_PARAMETER("bernoulli", FLOAT, "The chance of 1 rather than 0."), .maximum = 1},
    {PAIR_PARAMETER("beta", "The two shapes of a beta distribution."), .minimum = 1e-6,
     .maximum = 1e6},
    {SHAPE_PARAMETER("By default there is one number.", 0)},
    {LIKE_PARAMETER},
    {DTYPE_PARAMETER("By default float32, or bool for bernoulli.")},
    {LAYOUT_PARAMETER("A capital letter for each axis.")},
    {0},
};

const stoker_operator random_field_operator = {
    .size = sizeof(stoker_operator),
    .name = "random_field",
    .doc = "Adds a field of independent draws from one distribution.\n\n"
           "Later steps can share a draw as `{\"field\": name}`, and the batch shows it. The "
           "distributions are those of scipy.stats.",
    .parameters = parameters,
    .random = true,
    .state_size = sizeof(random_field),
    .setup = setup,
    .release = release,
    .run = run,
};
