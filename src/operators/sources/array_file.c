/* Decoding the bytes of a file that holds one plain array. */
#include "operators/sources/array_file.h"

#include <stdlib.h>

#include "kernels/element.h"
#include "pipeline/setup_facts.h"

enum { MOST_SAMPLES_TRIED = 1000, BLOCK = 1024 };

static stoker_status find_in(const array_file *self, const source *bytes, stored_array *found,
                             stoker_error **error)
{
    *found = (stored_array){.scale = 1};
    TRY(self->find(self, bytes, found, error));
    found->dtype = found->dtype ? found->dtype : found->array.tensor.dtype;
    return found->array.tensor.rank > FIELD_AXES
               ? FAIL_SAMPLE(error, "the array has more than %d axes", FIELD_AXES)
               : STOKER_OK;
}

static source bytes_of(const stoker_tensor *data)
{
    return (source){.length = data->shape[data->rank - 1], .memory = data->data};
}

stoker_status array_file_find_first(const array_file *self, stoker_setup *setup,
                                    stored_array *found, stoker_error **error)
{
    const char *name = setup_input_name(setup);
    for (int tried = 0; tried < MOST_SAMPLES_TRIED; tried++) {
        stoker_batch *batch;
        stoker_status status = stoker_setup_example(setup, &batch, tried ? NULL : error);
        if (status != STOKER_OK)
            return tried ? STOKER_BAD_SAMPLE : status;
        source bytes = bytes_of(setup_example_field(setup, batch, name));
        status = find_in(self, &bytes, found, tried ? NULL : error);
        free((void *)found->unpacked.memory);
        setup_release_example(setup, batch);
        if (status != STOKER_OK)
            continue;
        if (tried && error) {
            stoker_error_free(*error);
            *error = NULL;
        }
        return STOKER_OK;
    }
    return STOKER_BAD_SAMPLE;
}

stoker_status array_file_setup(array_file *self, stoker_setup *setup, stoker_error **error)
{
    TRY(file_bytes_input(setup, error));
    const char *layout = stoker_setup_string(setup, "layout", 0);
    int fixed = (int)stoker_setup_count(setup, "shape");
    stoker_tensor *field = &self->field;
    *field = (stoker_tensor){sizeof *field, .dtype = setup_dtype(setup, 0),
                             .rank = fixed    ? fixed
                                     : layout ? (int)strnlen(layout, FIELD_AXES)
                                              : 0};
    self->converts = field->dtype;
    if (!field->dtype || !field->rank) {
        if (stoker_setup_defer(setup))
            return STOKER_OK;
        stored_array first;
        TRY(array_file_find_first(self, setup, &first, error));
        field->dtype = self->converts ? field->dtype : first.dtype;
        field->rank = field->rank ? field->rank : first.array.tensor.rank;
    }
    for (int axis = 0; axis < field->rank; axis++)
        field->shape[axis] = fixed ? stoker_setup_int(setup, "shape", axis) : STOKER_VARIES;
    TRY(setup_layout(setup, field, error));
    TRY(stoker_setup_output(setup, NULL, field, error));
    return stoker_setup_remove(setup, NULL, error);
}

static void store_scaled(const stored_array *found, char *values, const stoker_tensor *output)
{
    stoker_dtype stored = found->array.tensor.dtype;
    int64_t total = stoker_tensor_count(output);
    if (found->dtype == STOKER_UINT64) {
        /* A double would lose the low bits. */
        for (int64_t i = 0; i < total; i++)
            ((uint64_t *)values)[i] += (uint64_t)found->zero;
        values_convert(output->data, output->dtype, values, STOKER_UINT64, total);
        return;
    }
    for (int64_t first = 0; first < total; first += BLOCK) {
        double block[BLOCK];
        int64_t count = minimum(BLOCK, total - first);
        values_convert(block, STOKER_FLOAT64, values + first * stoker_dtype_size(stored), stored,
                       count);
        for (int64_t i = 0; i < count; i++)
            block[i] = block[i] * found->scale + found->zero;
        values_convert(tensor_element(output, first), output->dtype, block, STOKER_FLOAT64, count);
    }
}

static stoker_status give(const array_file *self, const source *bytes, const stored_array *found,
                          stoker_sample *sample, stoker_error **error)
{
    const stoker_tensor *stored = &found->array.tensor, *output;
    if (stored->rank != self->field.rank || (!self->converts && found->dtype != self->field.dtype))
        return FAIL_SAMPLE(error, "this is %s of rank %d, but the field is %s of rank %d",
                           stoker_dtype_name(found->dtype), stored->rank,
                           stoker_dtype_name(self->field.dtype), self->field.rank);
    TRY(stoker_sample_output(sample, 0, stored->shape, &output, error));
    bool scaled = found->scale != 1 || found->zero != 0;
    void *values = scaled ? stoker_sample_scratch(sample, tensor_bytes(stored))
                          : sample_workspace(sample, output, stored->dtype);
    void *scratch = stoker_sample_scratch(sample, npy_scratch_bytes(&found->array));
    if (!values || !scratch)
        return FAIL_MEMORY(error);
    TRY(npy_read(bytes, &found->array, values, scratch, error));
    if (scaled)
        store_scaled(found, values, output);
    else
        workspace_store(output, values, stored->dtype);
    return STOKER_OK;
}

stoker_status array_file_run(const void *state, stoker_sample *sample, stoker_error **error)
{
    source bytes = bytes_of(stoker_sample_input(sample, 0));
    stored_array found;
    stoker_status status = find_in(state, &bytes, &found, error);
    if (status == STOKER_OK)
        status =
            give(state, found.unpacked.memory ? &found.unpacked : &bytes, &found, sample, error);
    free((void *)found.unpacked.memory);
    return status;
}
