/* Lets decode_audio make only the stretch that a random_crop_audio straight after it will keep. */
#include "operators/audio/crop_ahead.h"

#include <math.h>

#include "engine/runner.h"
#include "operators/audio/audio_field.h"

extern const stoker_operator random_crop_audio_operator;

bool setup_may_crop_ahead(const stoker_setup *setup)
{
    return !setup->request->no_fuse;
}

int64_t crop_ahead_length(const stoker_sample *sample, int64_t rate)
{
    const plan_step *decoder = sample->step, *crop = decoder + 1;
    const plan_value *sound = decoder->outputs.items[0];
    /* A replay shows what each step has drawn and made. */
    if (sample->notes || crop == sample->plan->steps + sample->plan->step_count ||
        crop->known->original != &random_crop_audio_operator || crop->sometimes ||
        crop->choice != decoder->choice || crop->branch != decoder->branch ||
        crop->inputs.items[0] != sound || sound->readers != 1 || sound->field >= 0)
        return 0;
    const wanted_length *wanted = crop->state;
    if (wanted->size != STOKER_VARIES)
        return wanted->size;
    bool has_this_rate =
        wanted->rate.is_field && crop->inputs.items[1] == decoder->outputs.items[1];
    return has_this_rate ? llrint(wanted->seconds * (double)rate) : 0;
}

int64_t crop_ahead_start(const stoker_sample *sample, int64_t whole, int64_t length)
{
    random_stream stream = runner_stream(sample, sample->step[1].name_hash);
    return random_integer(&stream, 0, whole - length + 1);
}
