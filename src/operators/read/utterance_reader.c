/* Gives a table of utterances to the loader, with the fields that decode_audio heeds. */
#include "operators/read/utterance_reader.h"

#include <string.h>

#include "base/error.h"
#include "engine/file_reference.h"
#include "io/path.h"
#include "operators/read/table_columns.h"

/* The texts come after these, and after `duration` if there is one. */
enum { DATA_OUTPUT, CHANNEL_OUTPUT, OFFSET_OUTPUT, DURATION_OUTPUT };

static const char *const text_fields[] = {"id", "text", "speaker", "language", "gender"};

stoker_status utterance_reader_setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state, (void)error;
    stoker_setup_defer(setup);
    return STOKER_OK;
}

stoker_status utterance_reader_start(utterances *self, const stoker_setup *setup, const char *path,
                                     bool is_folder, stoker_error **error)
{
    const char *root = stoker_setup_string(setup, "root", 0);
    if (!root && (is_folder || !path_is_url(path)))
        root = path_is_url(path) ? path : "";
    self->files.any_host = stoker_setup_int(setup, "any_host", 0);
    return file_set_start_beside(&self->files, path, root, error);
}

static stoker_status get_column(const void *state, column_query *query, stoker_error **error)
{
    const utterances *self = state;
    const char *name = query->name;
    bool is_channel = strcmp(name, "audio_channel") == 0, is_offset = strcmp(name, "offset") == 0;
    bool is_duration = self->has_durations && strcmp(name, "duration") == 0;
    int text = -1;
    for (int i = 0; i < UTTERANCE_TEXTS; i++)
        text = self->has_text[i] && strcmp(name, text_fields[i]) == 0 ? i : text;
    if (text < 0 && !is_channel && !is_offset && !is_duration)
        return strcmp(name, "key") == 0 ? file_set_get_column(&self->files, query, error)
                                        : STOKER_END;
    for (int64_t row = 0; row < query->count; row++) {
        const utterance_place *place = utterances_place(self, query->indices[row]);
        table_value *value = &query->values[row];
        *value = (table_value){is_channel ? TABLE_INTEGER : TABLE_FLOAT64, place->channel,
                               .real = is_offset ? place->offset : place->duration};
        if (text >= 0) {
            sample_entry entry;
            sample_table_get(&self->files.table, query->indices[row], &entry);
            *value =
                (table_value){TABLE_TEXT, .text = span_of_text(utterance_text_of(&entry, text))};
        }
    }
    return STOKER_OK;
}

stoker_status utterance_reader_opened(const utterances *self, stoker_setup *setup, const char *path,
                                      stoker_data_set *data_set, stoker_error **error)
{
    const stoker_tensor bytes = {sizeof bytes, .dtype = STOKER_UINT8, .rank = 1,
                                 .shape = {STOKER_VARIES}};
    const stoker_tensor number = label_field(LABEL_INT), seconds = label_field(LABEL_FLOAT);
    const stoker_tensor text = label_field(LABEL_TEXT);
    data_set->sample_count = self->files.table.count;
    if (!data_set->sample_count)
        return FAIL(error, STOKER_IO, "%s: there are no utterances in it", path);
    setup_offer_columns(setup, get_column, self);
    file_set_warn_if_missing(&self->files, path);
    TRY(stoker_setup_output(setup, NULL, &bytes, error));
    TRY(stoker_setup_output(setup, "audio_channel", &number, error));
    TRY(stoker_setup_output(setup, "offset", &seconds, error));
    if (self->has_durations)
        TRY(stoker_setup_output(setup, "duration", &seconds, error));
    for (int i = 0; i < UTTERANCE_TEXTS; i++) {
        if (self->has_text[i])
            TRY(stoker_setup_output(setup, text_fields[i], &text, error));
    }
    return STOKER_OK;
}

static stoker_status give(stoker_sample *sample, size_t output, const void *value, size_t bytes,
                          stoker_error **error)
{
    const stoker_tensor *field;
    TRY(stoker_sample_output(sample, output, &(int64_t){(int64_t)bytes}, &field, error));
    memcpy(field->data, value, bytes);
    return STOKER_OK;
}

stoker_status utterance_reader_read(const void *state, stoker_sample *sample, int64_t index,
                                    stoker_error **error)
{
    const utterances *self = state;
    const utterance_place *place = utterances_place(self, index);
    sample_entry entry;
    sample_table_get(&self->files.table, index, &entry);
    const stoker_tensor *data;
    TRY(file_reader_give_file(&self->files, &entry, sample, DATA_OUTPUT, &data, error));
    TRY(give(sample, CHANNEL_OUTPUT, &place->channel, sizeof place->channel, error));
    TRY(give(sample, OFFSET_OUTPUT, &place->offset, sizeof place->offset, error));
    size_t output = DURATION_OUTPUT;
    if (self->has_durations)
        TRY(give(sample, output++, &place->duration, sizeof place->duration, error));
    for (int i = 0; i < UTTERANCE_TEXTS; i++) {
        const char *text = utterance_text_of(&entry, i);
        if (self->has_text[i])
            TRY(give(sample, output++, text, strlen(text), error));
    }
    return STOKER_OK;
}

uint64_t utterance_reader_fingerprint(const void *state)
{
    return utterances_fingerprint(state);
}

/* Of a long recording, each of its many segments needs only a little. */
void utterance_reader_read_ahead(const void *state, int64_t index)
{
    const utterances *self = state;
    sample_entry entry;
    source input;
    sample_table_get(&self->files.table, index, &entry);
    if (file_set_open(&self->files, &entry, &input, NULL) != STOKER_OK)
        return;
    if (input.length <= LONGEST_READ_WHOLE)
        source_read_ahead(&input, 0, input.length);
    source_close(&input);
}

bool utterance_reader_number(const void *state, int64_t index, size_t output, double *value)
{
    const utterances *self = state;
    const utterance_place *place = utterances_place(self, index);
    *value = output == CHANNEL_OUTPUT  ? (double)place->channel
             : output == OFFSET_OUTPUT ? place->offset
                                       : place->duration;
    return output != DATA_OUTPUT && output < (size_t)DURATION_OUTPUT + self->has_durations;
}

void utterance_reader_release(void *state)
{
    utterances_free(state);
}
