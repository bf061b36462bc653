/* Stretches of recordings and what is said in them, as Kaldi and Lhotse list them. */
#include "datasets/speech/utterances.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"

stoker_status utterances_add(utterances *self, const char *file, const utterance_place *place,
                             const char *const texts[UTTERANCE_TEXTS], stoker_error **error)
{
    self->files.labelled = true;
    self->files.labels.type = LABEL_TEXT;
    self->label.length = 0;
    for (int i = 0; i < UTTERANCE_TEXTS; i++) {
        const char *text = texts[i] ? texts[i] : "";
        buffer_add(&self->label, text, strlen(text) + 1);
        self->has_text[i] |= texts[i] != NULL;
    }
    buffer_add(&self->places, place, sizeof *place);
    self->has_durations |= !isnan(place->duration);
    if (self->label.failed || self->places.failed)
        return FAIL_MEMORY(error);
    const sample_label label = {.text = self->label.data, .text_length = self->label.length};
    return file_set_add(&self->files, file, strlen(file), &label, error);
}

const utterance_place *utterances_place(const utterances *self, int64_t index)
{
    return (const utterance_place *)self->places.data + index;
}

const char *utterance_text_of(const sample_entry *entry, utterance_text which)
{
    const char *text = entry->label.text;
    for (int i = 0; i < (int)which; i++)
        text += strlen(text) + 1;
    return text;
}

static uint64_t hash_seconds(uint64_t hash, double seconds)
{
    uint64_t bits = 0;
    if (!isnan(seconds))
        memcpy(&bits, &seconds, sizeof bits);
    return hash_number(hash, bits);
}

uint64_t utterances_fingerprint(const utterances *self)
{
    uint64_t hash = file_set_fingerprint(&self->files);
    for (int64_t i = 0; i < self->files.table.count; i++) {
        const utterance_place *place = utterances_place(self, i);
        hash = hash_seconds(hash_seconds(hash, place->offset), place->duration);
        hash = hash_number(hash, place->channel);
    }
    return hash;
}

void utterances_free(utterances *self)
{
    file_set_free(&self->files);
    free(self->places.data);
    free(self->label.data);
}
