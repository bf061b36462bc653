/* What an operator can ask of the sample that it is working on. */
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "engine/runner.h"
#include "engine/sample.h"

const stoker_tensor *stoker_sample_input(const stoker_sample *sample, size_t input)
{
    const value_list *inputs = &sample->step->inputs;
    return input < inputs->count ? &sample->values[inputs->items[input]->number] : NULL;
}

stoker_status stoker_sample_output(stoker_sample *sample, size_t output, const int64_t *shape,
                                   const stoker_tensor **tensor, stoker_error **error)
{
    const value_list *outputs = &sample->step->outputs;
    const stoker_operator *op = &sample->step->known->op;
    bool own = op->decoder || op->mix || op->region
                   ? output > 0
                   : !step_moves_pixels(sample->step) && !step_is_described(sample->step);
    if (output >= outputs->count || !own)
        return FAIL(error, STOKER_FATAL, "the operator has no output %zu to write", output);
    TRY(runner_allocate(sample, outputs->items[output], shape, error));
    *tensor = &sample->values[outputs->items[output]->number];
    return STOKER_OK;
}

stoker_dtype sample_output_dtype(const stoker_sample *sample, size_t output)
{
    return sample->step->outputs.items[output]->declared.dtype;
}

value_scale sample_input_scale(const stoker_sample *sample)
{
    return sample->step->inputs.items[0]->scale;
}

int64_t stoker_sample_row_count(const stoker_sample *sample)
{
    return sample->step->known->op.per_batch ? sample->sink->row : 1;
}

const stoker_tensor *stoker_sample_input_row(const stoker_sample *sample, size_t input, int64_t row)
{
    const plan_step *step = sample->step;
    if (!step->known->op.per_batch || input >= step->inputs.count ||
        value_is_dense(step->inputs.items[input]) || row < 0 || row >= sample->sink->row)
        return NULL;
    return sample->sink->ragged_row(sample->sink, step->inputs.items[input]->field, row);
}

int64_t stoker_sample_index(const stoker_sample *sample)
{
    return sample->place.index;
}

int64_t stoker_sample_epoch(const stoker_sample *sample)
{
    return sample->place.epoch;
}

int64_t stoker_sample_position(const stoker_sample *sample)
{
    return sample->place.position;
}

void *stoker_sample_scratch(stoker_sample *sample, size_t bytes)
{
    return arena_take(sample->scratch, bytes);
}

arena *sample_arena(stoker_sample *sample)
{
    return sample->scratch;
}

const kernels *sample_kernels(const stoker_sample *sample)
{
    return sample->plan->kernels;
}

void *stoker_sample_local(stoker_sample *sample)
{
    for (const step_local *local = *sample->locals; local; local = local->next) {
        if (local->step == sample->step)
            return local->memory;
    }
    size_t bytes = size_round_up(size_add(sample->step->known->op.local_size, 1), MEMORY_ALIGNMENT);
    step_local *added = malloc(sizeof *added);
    void *memory = added && bytes < SIZE_MAX ? aligned_alloc(MEMORY_ALIGNMENT, bytes) : NULL;
    if (!memory) {
        free(added);
        return NULL;
    }
    *added = (step_local){*sample->locals, sample->step, memset(memory, 0, bytes)};
    *sample->locals = added;
    return memory;
}

double stoker_sample_number(const stoker_sample *sample, const char *name)
{
    for (size_t i = 0; i < sample->step->variable_count; i++) {
        if (strcmp(sample->step->variables[i].parameter->name, name) == 0)
            return sample->numbers[i];
    }
    return 0;
}

void stoker_sample_warn(stoker_sample *sample, const char *message)
{
    char *key = plan_key(sample->plan, sample->place.index);
    stoker_log(STOKER_LOG_WARNING, "%s: %s%s%s", sample->step->label, key ? key : "",
               key ? ": " : "", message);
    free(key);
}

static random_stream *stream_of(stoker_sample *sample)
{
    sample->has_drawn = true;
    return &sample->stream;
}

static double noted(const stoker_sample *sample, double drawn)
{
    if (sample->notes)
        replay_note_draw(sample, json_real(drawn));
    return drawn;
}

double stoker_random_uniform(stoker_sample *sample)
{
    return noted(sample, random_uniform(stream_of(sample)));
}

double stoker_random_normal(stoker_sample *sample)
{
    return noted(sample, random_normal(stream_of(sample)));
}

int64_t stoker_random_integer(stoker_sample *sample, int64_t low, int64_t high)
{
    int64_t drawn = random_integer(stream_of(sample), low, high);
    if (sample->notes)
        replay_note_draw(sample, json_integer(drawn));
    return drawn;
}

void stoker_random_rewind(stoker_sample *sample)
{
    sample->stream = runner_stream(sample, sample->step->name_hash);
    json_array_clear(json_object_get(sample->notes, "draws"));
}

char *sample_key(const stoker_sample *sample)
{
    return plan_key(sample->plan, sample->place.index);
}
