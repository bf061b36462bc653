/* Reads Lhotse's manifests of cuts, or of recordings, each of which is then one whole cut. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "datasets/speech/utterances.h"
#include "datasets/tables/compressed_text.h"
#include "datasets/tables/json_scanner.h"

/* How far a supervision may reach outside its cut, as Lhotse has it for speech recognition. */
#define SLACK_SECONDS 0.002
enum { MOST_CHANNELS = 1024, CUTS_PER_REPORT = 4096 };

static const char *const text_keys[] = {"id", "text", "speaker", "language", "gender"};

typedef struct channel_list {
    int count;
    int numbers[MOST_CHANNELS];
} channel_list;

/* A channel of the recording, and where it lies. */
typedef struct source_channel {
    int number, place, source_channels;
    size_t type, source; /* Offsets among the cut's strings. */
} source_channel;

/* One is used for all cuts, so that its buffers are. */
typedef struct cut {
    json_scanner *json;
    bool supervised;
    double start, duration;
    double spoken_from, spoken_until; /* Of the supervisions that have text. */
    channel_list channels;
    buffer sources; /* A source_channel for each channel of the recording. */
    buffer strings, type, transform, texts[UTTERANCE_TEXTS];
    int resamplings;
    bool has_text[UTTERANCE_TEXTS], disagrees[UTTERANCE_TEXTS];
} cut;

static bool is_a(cut *self, token_kind kind)
{
    static const char *const names[] = {
        [TOKEN_STRING] = "text", [TOKEN_LIST] = "a list", [TOKEN_OBJECT] = "an object"};
    json_scanner *json = self->json;
    if (json->kind != kind && json->kind != TOKEN_NULL)
        scanner_fail(json, "%s is needed here, as in a manifest of Lhotse's", names[kind]);
    return json->kind == kind;
}

/* An id or a speaker may have been written as a number. */
static bool is_text(cut *self)
{
    return self->json->kind == TOKEN_NUMBER || is_a(self, TOKEN_STRING);
}

static void set_text(cut *self, buffer *target)
{
    target->length = 0;
    buffer_add(target, self->json->text.data, is_text(self) ? self->json->text.length : 0);
}

static double take_number(cut *self)
{
    double number = NAN;
    if (!scanner_number(self->json, &number) || !isfinite(number))
        scanner_fail(self->json, "\"%s\" must be a number", self->json->key.data);
    return number;
}

static void read_channels(cut *self, channel_list *list)
{
    bool is_list = self->json->kind == TOKEN_LIST;
    list->count = 0;
    while (is_list ? scanner_next(self->json) : !list->count) {
        double number = take_number(self);
        if (list->count == MOST_CHANNELS || !(number >= 0 && number < INT16_MAX)) {
            scanner_fail(self->json, "there can be %d channels, numbered from 0", MOST_CHANNELS);
            return;
        }
        list->numbers[list->count++] = (int)number;
    }
}

static size_t keep_string(cut *self)
{
    size_t offset = self->strings.length;
    if (is_a(self, TOKEN_STRING))
        buffer_add(&self->strings, self->json->text.data, self->json->text.length);
    buffer_add(&self->strings, "", 1);
    return offset;
}

static void read_source(cut *self)
{
    json_scanner *json = self->json;
    channel_list channels;
    channels.count = 0;
    source_channel each = {0};
    while (scanner_next(json)) {
        if (scanner_key_is(json, "type"))
            each.type = keep_string(self);
        else if (scanner_key_is(json, "source"))
            each.source = keep_string(self);
        else if (scanner_key_is(json, "channels"))
            read_channels(self, &channels);
        else
            scanner_skip(json);
    }
    for (each.source_channels = channels.count; each.place < channels.count; each.place++) {
        each.number = channels.numbers[each.place];
        buffer_add(&self->sources, &each, sizeof each);
    }
}

/* One change of rate leaves the same sound at the same times. Two can narrow its band. */
static void read_transform(cut *self)
{
    json_scanner *json = self->json;
    while (scanner_next(json)) {
        if (!scanner_key_is(json, "name"))
            scanner_skip(json);
        else if (is_a(self, TOKEN_STRING) &&
                 (strcmp(json->text.data, "Resample") != 0 || self->resamplings++))
            set_text(self, &self->transform);
    }
}

/* Of two supervisions, texts are joined, and anything else holds only if both say it. */
static void add_text(cut *self, int which)
{
    const buffer *found = &self->json->text;
    buffer *kept = &self->texts[which];
    if (!is_text(self))
        return;
    if (which == UTTERANCE_TEXT && kept->length && found->length)
        buffer_add(kept, " ", 1);
    if (which == UTTERANCE_TEXT || !self->has_text[which])
        buffer_add(kept, found->data, found->length);
    else if (!kept->failed)
        self->disagrees[which] |= strcmp(kept->data, found->data) != 0;
    self->has_text[which] = true;
}

static void read_supervision(cut *self)
{
    json_scanner *json = self->json;
    double start = 0, duration = 0;
    size_t length = self->texts[UTTERANCE_TEXT].length;
    while (scanner_next(json)) {
        int which = UTTERANCE_TEXT;
        while (which < UTTERANCE_TEXTS && !scanner_key_is(json, text_keys[which]))
            which++;
        if (which < UTTERANCE_TEXTS)
            add_text(self, which);
        else if (scanner_key_is(json, "start"))
            start = take_number(self);
        else if (scanner_key_is(json, "duration"))
            duration = take_number(self);
        else
            scanner_skip(json);
    }
    if (self->texts[UTTERANCE_TEXT].length > length) {
        self->spoken_from = fmin(self->spoken_from, start);
        self->spoken_until = fmax(self->spoken_until, start + duration);
    }
}

static void read_each(cut *self, void (*read_object)(cut *))
{
    for (bool is_list = is_a(self, TOKEN_LIST); is_list && scanner_next(self->json);) {
        if (is_a(self, TOKEN_OBJECT))
            read_object(self);
    }
}

static void read_recording_member(cut *self)
{
    if (scanner_key_is(self->json, "sources"))
        read_each(self, read_source);
    else if (scanner_key_is(self->json, "transforms"))
        read_each(self, read_transform);
    else
        scanner_skip(self->json);
}

static void read_cut(cut *self)
{
    json_scanner *json = self->json;
    self->start = self->spoken_from = self->spoken_until = 0;
    self->duration = NAN;
    self->channels.count = self->resamplings = 0;
    self->sources.length = self->strings.length = self->type.length = self->transform.length = 0;
    /* What a source lacks is the empty string at offset 0. */
    buffer_add(&self->strings, "", 1);
    for (int i = 0; i < UTTERANCE_TEXTS; i++) {
        self->texts[i].length = 0;
        self->has_text[i] = self->disagrees[i] = false;
    }
    while (scanner_next(json)) {
        if (scanner_key_is(json, "id"))
            add_text(self, UTTERANCE_ID);
        else if (scanner_key_is(json, "type"))
            set_text(self, &self->type);
        else if (scanner_key_is(json, "start"))
            self->start = take_number(self);
        else if (scanner_key_is(json, "duration"))
            self->duration = take_number(self);
        else if (scanner_key_is(json, "channel"))
            read_channels(self, &self->channels);
        else if (scanner_key_is(json, "supervisions") && self->supervised)
            read_each(self, read_supervision);
        else if (!scanner_key_is(json, "recording"))
            read_recording_member(self);
        else if (is_a(self, TOKEN_OBJECT))
            while (scanner_next(json))
                read_recording_member(self);
    }
}

static const char *id_of(const cut *self)
{
    return self->texts[UTTERANCE_ID].length ? self->texts[UTTERANCE_ID].data : "";
}

static bool check_cut(const cut *self)
{
    static const char *const plain[] = {"MonoCut", "MultiCut", "Cut", NULL};
    json_scanner *json = self->json;
    const char *id = id_of(self);
    if (self->type.length && text_find(plain, self->type.data) < 0)
        return scanner_fail(json,
                            "\"%s\" is a %s, which is no stretch of one file; read the cuts that "
                            "it was made from, and use add_noise or pad",
                            id, self->type.data);
    if (self->transform.length)
        return scanner_fail(json,
                            "\"%s\" has the transform %s; read the cuts that it was made from, and "
                            "use a step such as speed, gain or reverb",
                            id, self->transform.data);
    if (!self->sources.length)
        return scanner_fail(json,
                            "\"%s\" has no recording with sources; give a manifest of cuts or of "
                            "recordings, not of supervisions or features",
                            id);
    if (self->start < 0 || !(self->duration > 0))
        return scanner_fail(json, "\"%s\" needs a start of 0 or more, and a duration above 0", id);
    if (self->spoken_from < -SLACK_SECONDS || self->spoken_until > self->duration + SLACK_SECONDS)
        return scanner_fail(json,
                            "\"%s\" has text that is spoken outside it; trim the cuts to their "
                            "supervisions, or leave those out with supervisions=false",
                            id);
    return true;
}

/* NULL unless the cut is one channel of a source, or all of them in their order. */
static const source_channel *find_source(const cut *self, int64_t *channel)
{
    const source_channel *all = (const source_channel *)self->sources.data;
    const channel_list *wanted = &self->channels;
    int64_t total = (int64_t)(self->sources.length / sizeof *all), first = 0;
    while (wanted->count && first < total && all[first].number != wanted->numbers[0])
        first++;
    if (first == total)
        return NULL;
    const source_channel *found = all + first;
    int64_t count = wanted->count ? wanted->count : total;
    *channel = count == 1 ? found->place : ALL_CHANNELS;
    if (count > 1 && (found->place != 0 || found->source_channels != count))
        return NULL;
    for (int i = 1; i < wanted->count; i++) {
        if (found[i].number != wanted->numbers[i])
            return NULL;
    }
    return found;
}

static bool add_cut(cut *self, utterances *target)
{
    json_scanner *json = self->json;
    utterance_place place = {self->start, self->duration, ALL_CHANNELS};
    const source_channel *found = find_source(self, &place.channel);
    if (!found)
        return scanner_fail(json, "\"%s\" must be one channel of a source, or all of one source's",
                            id_of(self));
    const char *type = self->strings.data + found->type, *file = self->strings.data + found->source;
    if (strcmp(type, "command") == 0) {
        const char *command = file;
        int64_t taken;
        self->transform.length = 0;
        buffer_add(&self->transform, command, strlen(command));
        if (self->transform.failed)
            return scanner_fail_memory(json);
        if (!wav_command_file(self->transform.data, &file, &taken))
            return scanner_fail(json, "\"%s\" comes from `%s`. " WAV_COMMAND_ADVICE, id_of(self),
                                command);
        place.channel = taken == ALL_CHANNELS ? place.channel : taken;
    } else if ((strcmp(type, "file") != 0 && strcmp(type, "url") != 0) || !*file) {
        return scanner_fail(json, "\"%s\" needs a source that is a file or a URL, not \"%s\"",
                            id_of(self), *file ? type : "");
    }
    const char *texts[UTTERANCE_TEXTS];
    for (int i = 0; i < UTTERANCE_TEXTS; i++)
        texts[i] = !self->has_text[i] ? NULL : self->disagrees[i] ? "" : self->texts[i].data;
    return scanner_check(json, utterances_add(target, file, &place, texts, json->error));
}

static bool lacks_memory(const cut *self)
{
    bool failed =
        self->sources.failed || self->strings.failed || self->type.failed || self->transform.failed;
    for (int i = 0; i < UTTERANCE_TEXTS; i++)
        failed |= self->texts[i].failed;
    return failed;
}

/* Cuts come one after another, or in one list. */
static void read_cuts(cut *self, utterances *target, const scan_progress *progress)
{
    json_scanner *json = self->json;
    while (scanner_next(json)) {
        if (json->kind == TOKEN_LIST && json->depth == 1) {
            read_cuts(self, target, progress);
        } else if (is_a(self, TOKEN_OBJECT)) {
            read_cut(self);
            if (lacks_memory(self))
                scanner_fail_memory(json);
            if (json->status != STOKER_OK || !check_cut(self) || !add_cut(self, target))
                return;
        }
        const text_position *at = text_reader_position(json->reader);
        if (target->files.table.count % CUTS_PER_REPORT == 0)
            scanner_check(json,
                          scan_progress_report(progress, "reading cuts", at->done, at->total));
    }
}

stoker_status lhotse_load(utterances *self, const char *path, bool supervised,
                          const scan_progress *progress, stoker_error **error)
{
    json_scanner json = {.path = path, .error = error};
    TRY(text_reader_open(path, NULL, &archive_decompressor, &json.reader, error));
    cut each = {.json = &json, .supervised = supervised};
    read_cuts(&each, self, progress);
    free(each.sources.data);
    free(each.strings.data);
    free(each.type.data);
    free(each.transform.data);
    for (int i = 0; i < UTTERANCE_TEXTS; i++)
        free(each.texts[i].data);
    stoker_status status = scanner_finish(&json);
    text_reader_close(json.reader);
    return status;
}
