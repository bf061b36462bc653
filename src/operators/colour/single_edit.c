/* The operators that make one change of tone or colour. */
#include "operators/colour/single_edit.h"

#include <string.h>

#include "pipeline/setup_facts.h"

stoker_status single_edit_setup(single_edit *self, adjustment_kind kind,
                                const char *amount_parameter, stoker_setup *setup,
                                stoker_error **error)
{
    *self = (single_edit){kind, amount_parameter};
    setup_allow_device(setup);
    TRY(adjustment_needs_colours(kind) ? frames_setup_colours(self, setup, error)
                                       : frames_setup(self, setup, error));
    if (kind == ADJUST_AUTOCONTRAST && setup_input_scale(setup) == SCALE_STANDARDIZED)
        setup_set_scale(setup, SCALE_UNKNOWN);
    return STOKER_OK;
}

static adjustment change_of(const single_edit *self, const stoker_sample *sample)
{
    adjustment change = {.kind = self->kind};
    if (self->amount_parameter)
        change.amount = stoker_sample_number(sample, self->amount_parameter);
    if (self->kind == ADJUST_GAMMA || self->kind == ADJUST_LINEAR)
        change.gain = stoker_sample_number(sample, "gain");
    if (self->kind == ADJUST_LINEAR)
        change.offset = stoker_sample_number(sample, "offset");
    return change;
}

stoker_status single_edit_run(const void *state, stoker_sample *sample, stoker_error **error)
{
    return edits_run(sample, &(edit){.change = change_of(state, sample)}, 1, error);
}

stoker_status single_edit_look_up(const void *state, stoker_sample *sample, stoker_lookup *lookup,
                                  stoker_error **error)
{
    (void)error;
    const adjustment change = change_of(state, sample);
    const int64_t colours = colour_channels(lookup->channels);
    uint8_t table[LEVELS];
    adjustment_table(&change, table);
    for (int64_t channel = 0; channel < colours; channel++)
        memcpy(lookup->tables + channel * LEVELS, table, LEVELS);
    /* Alpha stays as it is. */
    for (int64_t i = colours * LEVELS; i < lookup->channels * LEVELS; i++)
        lookup->tables[i] = (uint8_t)i;
    return STOKER_OK;
}
