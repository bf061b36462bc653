/* The frames of a video file, through the FFmpeg module. */
#include <string.h>

#include "base/error.h"
#include "base/host.h"
#include "codecs/frame_list.h"
#include "engine/sample.h"
#include "operators/video/frame_source.h"

const char *const video_extensions[] = {
    "mp4",  "m4v", "mov",  "mkv", "webm", "avi", "ts",  "mts",  "m2ts",  "mpg",
    "mpeg", "flv", "wmv",  "ogv", "3gp",  "mxf", "ivf", "y4m",  "qt",    "f4v",
    "3g2",  "asf", "vob",  "m2v", "nut",  "dv",  "gif", "apng", "mjpeg", "mjpg",
    "h264", "264", "h265", "265", "hevc", "obu", NULL};

static stoker_status time_of(frame_source *self, int64_t frame, double *seconds,
                             stoker_error **error)
{
    return self->driver->time_of(self->video, frame, seconds, error);
}

static stoker_status load(frame_source *self, int64_t wanted_count, stoker_error **error)
{
    if (self->given == 0)
        TRY(self->driver->request(self->video, self->wanted, wanted_count, error));
    TRY(self->driver->next(self->video, &self->frame, error));
    if (!self->options->orient)
        self->frame.turn = (orientation){0};
    self->height = self->frame.turn.transpose ? self->frame.width : self->frame.height;
    self->width = self->frame.turn.transpose ? self->frame.height : self->frame.width;
    return STOKER_OK;
}

static stoker_status render(frame_source *self, image_rectangle area, const raster *target,
                            stoker_error **error)
{
    const frame_part part = frame_part_of(&self->frame, area);
    return frame_part_convert(&part, sample_kernels(self->sample), target, &self->room,
                              sample_arena(self->sample))
               ? STOKER_OK
               : FAIL_MEMORY(error);
}

stoker_status frame_source_open_file(frame_source *self, stoker_error **error)
{
    static const frame_source_kind kind = {time_of, load, render};
    const frame_source_options *given = self->options;
    const stoker_tensor *input = stoker_sample_input(self->sample, 0);
    span list = sample_reference(self->sample) ? (span){0} : span_of(input->data, input->shape[0]),
         mark;
    if (span_take(&list, strlen(FRAME_LIST_MARK), &mark) &&
        span_equal(mark, span_of_text(FRAME_LIST_MARK)))
        return frame_source_open_list(self, list, error);
    const void *driver;
    TRY(host_find(HOST_VIDEO, &driver, error));
    self->driver = driver;
    self->kind = &kind;
    TRY(sample_open_bytes(self->sample, &self->bytes, error));

    const file_reference *place = sample_reference(self->sample);
    video_options options = {self->stream,         given->max_pixels, given->deep,
                             given->square_pixels, given->tone_map,   .known = {0}};
    if (place)
        options.known = contents_cache_find(given->cache, place, self->stream);
    video_facts facts;
    TRY(self->driver->open(self->bytes, &options, &self->video, &facts, error));
    if (place && facts.learnt.data)
        contents_cache_add(given->cache, place, self->stream, facts.learnt);
    self->frames = facts.frames;
    self->period = facts.period;
    return STOKER_OK;
}

void frame_source_close(frame_source *self)
{
    if (self->driver)
        self->driver->close(self->video);
    media_bytes_close(&self->bytes);
    storage_listing_free(&self->listing);
    arena_free(&self->picture_memory);
    *self = (frame_source){0};
}
