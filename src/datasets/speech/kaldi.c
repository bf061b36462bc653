/* Reads a Kaldi data folder, whose files each have a key and its value on every line. */
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/name_set.h"
#include "datasets/speech/utterances.h"
#include "io/path.h"
#include "io/storage.h"
#include "io/text_file.h"

#define SPACES " \t"
#define FIX_ADVICE "; Kaldi's utils/fix_data_dir.sh makes the files agree"

enum { LONGEST_LINE = 1 << 24, LINES_PER_REPORT = 1 << 14 };
enum { WAV_SCP, SEGMENTS, TEXT, UTT2SPK, UTT2LANG, UTT2DUR, RECO2DUR, SPK2GENDER, TABLES };
static const char *const table_names[] = {"wav.scp",  "segments", "text",     "utt2spk",
                                          "utt2lang", "utt2dur",  "reco2dur", "spk2gender"};

typedef struct table_row {
    const char *value;
    int64_t line;
} table_row;

typedef struct key_table {
    char *path;
    bool exists;
    name_set keys;
    buffer rows; /* By the number of the key. */
    string_store values;
} key_table;

typedef struct data_folder {
    key_table tables[TABLES];
    const key_table *listing; /* Of the utterances: segments, or else wav.scp. */
    const char *encoding;
    const scan_progress *progress;
    locale_t plain_locale;
    buffer line; /* A copy that may be cut up. */
} data_folder;

static char *copy_text(data_folder *self, const char *text, size_t length)
{
    self->line.length = 0;
    buffer_add(&self->line, text, length);
    return self->line.failed ? NULL : self->line.data;
}

static stoker_status add_line(key_table *table, char *text, int64_t line, stoker_error **error)
{
    for (size_t length = strlen(text); length && strchr(SPACES, text[length - 1]);)
        text[--length] = '\0';
    char *key = text + strspn(text, SPACES), *value = key + strcspn(key, SPACES);
    if (!*key)
        return STOKER_OK;
    if (*value)
        *value++ = '\0';
    int64_t count = table->keys.count, number = name_set_add(&table->keys, key);
    if (number >= 0 && number < count)
        return FAIL(error, STOKER_IO, "%s:%" PRId64 ": \"%s\" is on line %" PRId64 " already",
                    table->path, line, key, ((const table_row *)table->rows.data)[number].line);
    table_row row = {string_store_join(&table->values, value + strspn(value, SPACES), ""), line};
    buffer_add(&table->rows, &row, sizeof row);
    return number < 0 || !row.value || table->rows.failed ? FAIL_MEMORY(error) : STOKER_OK;
}

static stoker_status read_lines(data_folder *self, key_table *table, text_reader *reader,
                                stoker_error **error)
{
    size_t used = 0, wanted = 1, length;
    for (int64_t line = 1;;) {
        const char *text;
        TRY(text_reader_window(reader, used, wanted, &text, &length, error));
        const char *end = memchr(text, '\n', length);
        size_t size = end ? (size_t)(end - text) : length;
        if (size > LONGEST_LINE)
            return FAIL(error, STOKER_IO, "%s:%" PRId64 ": the line has over %d bytes", table->path,
                        line, LONGEST_LINE);
        if (!end && length >= wanted) {
            used = 0;
            wanted = 2 * length;
            continue;
        }
        char *copy = copy_text(self, text, size);
        TRY(copy ? add_line(table, copy, line, error) : FAIL_MEMORY(error));
        if (!end)
            return STOKER_OK;
        const text_position *at = text_reader_position(reader);
        if (line++ % LINES_PER_REPORT == 0)
            TRY(scan_progress_report(self->progress, "reading the folder", at->done, at->total));
        used = size + 1;
        wanted = 1;
    }
}

static stoker_status read_table(data_folder *self, const char *folder, int which,
                                stoker_error **error)
{
    key_table *table = &self->tables[which];
    if (!(table->path = path_join(folder, table_names[which])))
        return FAIL_MEMORY(error);
    storage_info info;
    TRY(storage_blame(storage_identify(table->path, &info, error), table->path, error));
    table->exists = info.kind != STORAGE_NOTHING;
    if (!table->exists && which == WAV_SCP)
        return FAIL(error, STOKER_IO,
                    "%s: there is no wav.scp here; give the data folder that lists the recordings",
                    folder);
    if (!table->exists)
        return STOKER_OK;
    text_reader *reader = NULL;
    stoker_status status = text_reader_open(table->path, self->encoding, NULL, &reader, error);
    if (status == STOKER_OK)
        status = read_lines(self, table, reader, error);
    text_reader_close(reader);
    return status;
}

static const table_row *row_of(const key_table *table, const char *key)
{
    int64_t number = key ? name_set_find(&table->keys, key) : -1;
    return number < 0 ? NULL : (const table_row *)table->rows.data + number;
}

/* Gives NULL if the table does not exist, but insists on the key if it does. */
static stoker_status require_row(const key_table *table, const char *key, const table_row **row,
                                 stoker_error **error)
{
    *row = row_of(table, key);
    return *row || !table->exists
               ? STOKER_OK
               : FAIL(error, STOKER_IO, "%s has no line for \"%s\"" FIX_ADVICE, table->path, key);
}

/* An utterance that only these files name would be left out in silence. */
static stoker_status check_listed(const data_folder *self, const key_table *table,
                                  stoker_error **error)
{
    for (int64_t i = 0; table->keys.count > self->listing->keys.count && i < table->keys.count;
         i++) {
        const char *key = table->keys.names[i];
        if (!row_of(self->listing, key))
            return FAIL(error, STOKER_IO, "%s:%" PRId64 ": \"%s\" is not in %s" FIX_ADVICE,
                        table->path, row_of(table, key)->line, key, self->listing->path);
    }
    return STOKER_OK;
}

static bool read_number(const data_folder *self, const char *text, double *number)
{
    char *end = NULL;
    *number = text ? strtod_l(text, &end, self->plain_locale) : NAN;
    return isfinite(*number) && end != text && !*end;
}

/* Leaves the duration alone if the table does not give it. */
static stoker_status find_duration(const data_folder *self, const key_table *table, const char *key,
                                   double *seconds, stoker_error **error)
{
    const table_row *row = row_of(table, key);
    if (row && !(read_number(self, row->value, seconds) && *seconds > 0))
        return FAIL(error, STOKER_IO, "%s:%" PRId64 ": \"%s\" is no number of seconds above 0",
                    table->path, row->line, row->value);
    return STOKER_OK;
}

/* Its value is "RECORDING START END [CHANNEL]", and an end of -1 is the recording's. */
static stoker_status read_segment(data_folder *self, const table_row *row, const char **recording,
                                  utterance_place *place, stoker_error **error)
{
    enum { RECORDING, START, END, CHANNEL, EXTRA, WORDS };
    const key_table *recordings = &self->tables[WAV_SCP];
    const char *path = self->listing->path;
    char *words[WORDS] = {0}, *rest = NULL, *copy = copy_text(self, row->value, strlen(row->value));
    if (!copy)
        return FAIL_MEMORY(error);
    for (int i = 0; i < WORDS; i++)
        words[i] = strtok_r(i ? NULL : copy, SPACES, &rest);
    double end, channel = 0;
    if (!read_number(self, words[START], &place->offset) || !read_number(self, words[END], &end) ||
        words[EXTRA] ||
        (words[CHANNEL] && !(read_number(self, words[CHANNEL], &channel) && channel >= 0 &&
                             channel < INT16_MAX && channel == floor(channel))))
        return FAIL(error, STOKER_IO,
                    "%s:%" PRId64 ": after the utterance must come its recording, and its start "
                    "and end in seconds, not \"%s\"",
                    path, row->line, row->value);
    int64_t number = name_set_find(&recordings->keys, words[RECORDING]);
    if (number < 0)
        return FAIL(error, STOKER_IO,
                    "%s:%" PRId64 ": the recording \"%s\" is not in %s" FIX_ADVICE, path, row->line,
                    words[RECORDING], recordings->path);
    *recording = recordings->keys.names[number];
    if (end == -1) {
        end = NAN;
        TRY(find_duration(self, &self->tables[RECO2DUR], *recording, &end, error));
    }
    if (place->offset < 0 || end <= place->offset)
        return FAIL(error, STOKER_IO, "%s:%" PRId64 ": no segment can run from %g to %g s", path,
                    row->line, place->offset, end);
    place->duration = end - place->offset;
    place->channel = (int64_t)channel;
    return STOKER_OK;
}

static bool is_in_archive(const char *value)
{
    const char *colon = strrchr(value, ':');
    return colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
}

static stoker_status find_file(data_folder *self, const char *recording, const char **file,
                               int64_t *channel, stoker_error **error)
{
    const key_table *table = &self->tables[WAV_SCP];
    const table_row *row = row_of(table, recording);
    const char *value = *file = row->value;
    size_t length = strlen(value);
    if (!length || strcmp(value, "-") == 0)
        return FAIL(error, STOKER_IO,
                    "%s:%" PRId64 ": \"%s\" must be followed by a space and a file", table->path,
                    row->line, recording);
    if (is_in_archive(value))
        return FAIL(error, STOKER_IO,
                    "%s:%" PRId64 ": \"%s\" lies in an archive, at %s; name a file of its own",
                    table->path, row->line, recording, value);
    if (value[length - 1] != '|')
        return STOKER_OK;
    char *command = copy_text(self, value, length - 1);
    int64_t taken;
    if (!command)
        return FAIL_MEMORY(error);
    if (!wav_command_file(command, file, &taken) || (taken != ALL_CHANNELS && *channel != 0))
        return FAIL(error, STOKER_IO, "%s:%" PRId64 ": \"%s\" comes from `%s`. " WAV_COMMAND_ADVICE,
                    table->path, row->line, recording, value);
    *channel = taken == ALL_CHANNELS ? *channel : taken;
    return STOKER_OK;
}

static stoker_status add_utterance(data_folder *self, const char *id, utterances *target,
                                   stoker_error **error)
{
    const key_table *tables = self->tables;
    const char *recording = id, *file;
    /* Kaldi takes the first of several channels. */
    utterance_place place = {.offset = NAN, .duration = NAN, .channel = 0};
    if (tables[SEGMENTS].exists) {
        TRY(read_segment(self, row_of(self->listing, id), &recording, &place, error));
    } else {
        /* The latter may have been worked out from frames, which leave the last samples out. */
        const key_table *durations = &tables[tables[RECO2DUR].exists ? RECO2DUR : UTT2DUR];
        TRY(find_duration(self, durations, id, &place.duration, error));
    }
    TRY(find_file(self, recording, &file, &place.channel, error));
    const table_row *rows[UTTERANCE_TEXTS] = {[UTTERANCE_LANGUAGE] = row_of(&tables[UTT2LANG], id)};
    TRY(require_row(&tables[TEXT], id, &rows[UTTERANCE_TEXT], error));
    TRY(require_row(&tables[UTT2SPK], id, &rows[UTTERANCE_SPEAKER], error));
    if (rows[UTTERANCE_SPEAKER])
        rows[UTTERANCE_GENDER] = row_of(&tables[SPK2GENDER], rows[UTTERANCE_SPEAKER]->value);
    const char *texts[UTTERANCE_TEXTS] = {[UTTERANCE_ID] = id};
    for (int i = UTTERANCE_TEXT; i < UTTERANCE_TEXTS; i++)
        texts[i] = rows[i] ? rows[i]->value : NULL;
    return utterances_add(target, file, &place, texts, error);
}

static stoker_status load(data_folder *self, const char *folder, utterances *target,
                          stoker_error **error)
{
    if (strcmp(path_extension(folder), "scp") == 0 && storage_kind_of(folder) == STORAGE_FILE)
        return FAIL(error, STOKER_IO, "%s: give the data folder, and not a file of it", folder);
    for (int which = 0; which < TABLES; which++)
        TRY(read_table(self, folder, which, error));
    self->listing = &self->tables[self->tables[SEGMENTS].exists ? SEGMENTS : WAV_SCP];
    const name_set *ids = &self->listing->keys;
    if (!ids->count)
        return FAIL(error, STOKER_IO, "%s: the file is empty", self->listing->path);
    for (int64_t i = 0; i < ids->count; i++) {
        if (i % LINES_PER_REPORT == 0)
            TRY(scan_progress_report(self->progress, "listing utterances", i, ids->count));
        TRY(add_utterance(self, ids->names[i], target, error));
    }
    TRY(check_listed(self, &self->tables[TEXT], error));
    return check_listed(self, &self->tables[UTT2SPK], error);
}

stoker_status kaldi_load(utterances *self, const char *folder, const char *encoding,
                         const scan_progress *progress, stoker_error **error)
{
    data_folder data = {.encoding = encoding,
                        .progress = progress,
                        .plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    if (!data.plain_locale)
        return FAIL_MEMORY(error);
    stoker_status status = load(&data, folder, self, error);
    for (key_table *table = data.tables; table < data.tables + TABLES; table++) {
        free(table->path);
        name_set_free(&table->keys);
        free(table->rows.data);
        arena_free(&table->values.memory);
    }
    free(data.line.data);
    freelocale(data.plain_locale);
    return status;
}
