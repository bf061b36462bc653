/* read_clips: every clip of some videos as a sample of its own. */
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/host.h"
#include "base/random.h"
#include "datasets/tables/list.h"
#include "operators/read/file_reader.h"
#include "operators/video/frame_source.h"

typedef struct clip_set {
    file_set files;
    int64_t length, step;
    stream_choice stream;
    int64_t *firsts; /* The index of each file's first clip, and then the number of clips. */
} clip_set;

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("root", PATH,
                      "A folder of videos, as for read_folder; or with `path`, where its relative "
                      "paths start.")},
    {STOKER_PARAMETER("length", INT, "How many of a video's frames a clip spans."),
     .required = true, .minimum = 1, .maximum = INT32_MAX},
    {STOKER_PARAMETER("step", INT, "From one clip's start to the next's. By default `length`."),
     .minimum = 1, .maximum = INT32_MAX},
    {STOKER_PARAMETER("path", PATH, "A list of videos, as for read_list.")},
    {STOKER_PARAMETER("label_type", CHOICE, "As for read_list. Folders are always classes."),
     .choices = label_type_names, .default_json = "\"int\""},
    {STOKER_PARAMETER("classes", STRING, "The classes in the order of their labels."),
     .min_count = 1, .max_count = MOST_NAMES},
    {STOKER_PARAMETER("stream", INT,
                      "Which of a file's video streams to take, from 0; it becomes the field "
                      "`clip_stream`. By default the main one."),
     .maximum = INT32_MAX},
    {ENCODING_PARAMETER},
    {EXTENSIONS_PARAMETER("Of the videos in a folder. By default those of decode_video.")},
    {0},
};

static stoker_status declare_clip(const clip_set *self, stoker_setup *setup, stoker_error **error)
{
    const stoker_tensor number = {sizeof number, .dtype = STOKER_INT64};
    TRY(stoker_setup_output(setup, "clip_start", &number, error));
    TRY(stoker_setup_output(setup, "clip_length", &number, error));
    return self->stream.by_number ? stoker_setup_output(setup, "clip_stream", &number, error)
                                  : STOKER_OK;
}

static stoker_status setup_clips(void *state, stoker_setup *setup, stoker_error **error)
{
    clip_set *self = state;
    self->length = stoker_setup_int(setup, "length", 0);
    self->step =
        stoker_setup_count(setup, "step") ? stoker_setup_int(setup, "step", 0) : self->length;
    self->stream =
        (stream_choice){stoker_setup_count(setup, "stream"), stoker_setup_int(setup, "stream", 0)};
    label_type type = (label_type)stoker_setup_int(setup, "label_type", 0);
    bool listed = stoker_setup_count(setup, "path");
    if (!listed && !stoker_setup_count(setup, "root"))
        return FAIL_INVALID(error, "give root, a folder of videos, or path, a list of them");
    if (listed && stoker_setup_count(setup, "extensions"))
        return FAIL_INVALID(error, "extensions is for a folder, and cannot go with path");
    if (!listed && type == LABEL_FLOAT)
        return FAIL_INVALID(error, "label_type \"float\" needs a list");
    TRY(file_reader_setup(&self->files, listed || type == LABEL_TEXT ? type : LABEL_CLASS, setup,
                          error));
    return declare_clip(self, setup, error);
}

/* A bad file has one clip, so that it is reported as any bad sample is. */
static stoker_status count_clips(const clip_set *self, const video_driver *driver,
                                 const sample_entry *entry, int64_t *clips, stoker_error **error)
{
    source file;
    video_facts facts = {0};
    stoker_error *failure = NULL;
    stoker_status status = file_set_open(&self->files, entry, &file, &failure);
    if (status == STOKER_OK) {
        void *video;
        media_bytes bytes = {file, .size = file.length, .read = source_read};
        video_options options = {.stream = self->stream, .max_pixels = MOST_FRAME_PIXELS};
        status = driver->open(bytes, &options, &video, &facts, &failure);
        driver->close(video);
        source_close(&file);
    }
    *clips = status == STOKER_OK ? maximum(facts.frames - self->length, 0) / self->step + 1 : 1;
    status = failure && status != STOKER_BAD_SAMPLE ? error_copy(failure, error) : STOKER_OK;
    stoker_error_free(failure);
    return status;
}

static stoker_status list_clips(clip_set *self, stoker_setup *setup, stoker_error **error)
{
    const void *driver;
    TRY(host_find(HOST_VIDEO, &driver, error));
    int64_t count = self->files.table.count, done = 0;
    self->firsts = calloc(count + 1, sizeof *self->firsts);
    if (!self->firsts)
        return FAIL_MEMORY(error);
    for (sample_entry entry = {0}; sample_table_next(&self->files.table, &entry); done++) {
        int64_t clips;
        if (!stoker_setup_progress(setup, "counting frames", done, count))
            return STOKER_INTERRUPTED;
        TRY(count_clips(self, driver, &entry, &clips, error));
        self->firsts[done + 1] = self->firsts[done] + clips;
    }
    return STOKER_OK;
}

static stoker_status open_clips(void *state, stoker_setup *setup, stoker_data_set *data_set,
                                stoker_error **error)
{
    clip_set *self = state;
    scan_progress progress = file_reader_progress(setup);
    table_options list = {.encoding = stoker_setup_string(setup, "encoding", 0),
                          .extensions = video_extensions,
                          .path = stoker_setup_string(setup, "path", 0),
                          .root = stoker_setup_string(setup, "root", 0)};
    TRY(list.path
            ? list_load(&self->files, &list, &progress, error)
            : file_reader_load_folder(&self->files, list.root, video_extensions, setup, error));
    TRY(list_clips(self, setup, error));
    TRY(file_reader_opened(&self->files, setup, data_set, error));
    data_set->sample_count = self->firsts[self->files.table.count];
    return declare_clip(self, setup, error);
}

static int64_t file_of(const clip_set *self, int64_t index)
{
    int64_t low = 0, high = self->files.table.count;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(self->firsts[middle] <= index ? &low : &high) = middle;
    }
    return low;
}

static stoker_status read_clip(const void *state, stoker_sample *sample, int64_t index,
                               stoker_error **error)
{
    const clip_set *self = state;
    int64_t file = file_of(self, index);
    size_t output = self->files.labelled ? 2 : 1;
    TRY(file_reader_read(&self->files, sample, file, error));
    const int64_t numbers[] = {(index - self->firsts[file]) * self->step, self->length,
                               self->stream.number};
    for (size_t i = 0; i < COUNT_OF(numbers) - !self->stream.by_number; i++) {
        const stoker_tensor *field;
        TRY(stoker_sample_output(sample, output + i, NULL, &field, error));
        *(int64_t *)field->data = numbers[i];
    }
    return STOKER_OK;
}

static size_t key(const void *state, int64_t index, char *text, size_t capacity)
{
    return file_reader_key(state, file_of(state, index), text, capacity);
}

static uint64_t fingerprint(const void *state)
{
    const clip_set *self = state;
    uint64_t hash = hash_number(file_set_fingerprint(&self->files), self->step);
    for (int64_t i = 1; i <= self->files.table.count; i++)
        hash = hash_number(hash, self->firsts[i]);
    return hash;
}

static uint64_t probe(const void *state, int64_t index)
{
    return file_reader_probe(state, file_of(state, index));
}

static void read_ahead(const void *state, int64_t index)
{
    file_reader_read_ahead(state, file_of(state, index));
}

static bool label(const void *state, int64_t index, int64_t *value)
{
    return file_reader_label(state, file_of(state, index), value);
}

static void release(void *state)
{
    clip_set *self = state;
    file_set_free(&self->files);
    free(self->firsts);
}

static const stoker_reader reader = {
    .size = sizeof reader,
    .open = open_clips,
    .read = read_clip,
    .key = key,
    .fingerprint = fingerprint,
    .probe = probe,
    .read_ahead = read_ahead,
    .label = label,
};

const stoker_operator read_clips_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_clips",
    .doc =
        "Reads every clip of the videos in a folder or a list as a sample of its own.\n\n"
        "It gives `data` and `label`, and in frames `clip_start` and `clip_length`, within which "
        "decode_video and decode_audio then choose. Frames after a video's last whole clip are not "
        "covered. "
        "A video that is shorter than a clip, or bad, is one sample. Opening counts every "
        "file's frames, and needs the ffmpeg module.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(clip_set),
    .setup = setup_clips,
    .release = release,
    .reader = &reader,
};
