/* The frames of a video file, through the FFmpeg module. */
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/host.h"
#include "operators/video/frame_source.h"

const char *const video_extensions[] = {"mp4", "m4v",  "mov", "mkv",  "webm", "avi", "ts",
                                        "mts", "m2ts", "mpg", "mpeg", "flv",  "wmv", "ogv",
                                        "3gp", "mxf",  "ivf", "y4m",  NULL};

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
    self->height = self->turn.transpose ? self->frame.width : self->frame.height;
    self->width = self->turn.transpose ? self->frame.height : self->frame.width;
    return STOKER_OK;
}

static void copy_rgb(const video_frame *frame, image_rectangle area, const raster *target)
{
    int64_t bytes = raster_pixel_bytes(target);
    for (int64_t y = 0; y < area.height; y++)
        memcpy(raster_row(target, y),
               frame->planes[0] + (area.top + y) * frame->strides[0] + area.left * bytes,
               area.width * bytes);
}

static void convert_span(const frame_source *self, const yuv_matrix *matrix, int64_t y, int64_t x,
                         int64_t count, uint8_t *target)
{
    const video_frame *frame = &self->frame;
    int64_t bytes = frame->format.depth > 8 ? 2 : 1;
    int64_t chroma_y = y >> frame->format.row_shift, chroma_x = x >> frame->format.column_shift;
    const uint8_t *const rows[3] = {
        frame->planes[0] + y * frame->strides[0] + x * bytes,
        frame->planes[1] + chroma_y * frame->strides[1] + chroma_x * bytes,
        frame->planes[2] + chroma_y * frame->strides[2] + chroma_x * bytes};
    self->options->convert(rows, count, matrix, target);
}

static void convert_yuv(const frame_source *self, image_rectangle area, const raster *target)
{
    yuv_matrix matrix = yuv_matrix_for(&self->frame.format);
    /* A first pixel that shares its chroma with one outside the rectangle goes alone. */
    int64_t alone = area.left & self->frame.format.column_shift;
    for (int64_t y = 0; y < area.height; y++) {
        uint8_t *row = raster_row(target, y);
        if (alone)
            convert_span(self, &matrix, area.top + y, area.left, 1, row);
        convert_span(self, &matrix, area.top + y, area.left + alone, area.width - alone,
                     row + alone * raster_pixel_bytes(target));
    }
}

static stoker_status render(frame_source *self, image_rectangle area, const raster *target,
                            stoker_error **error)
{
    bool turned = orientation_turns(self->turn);
    area = orientation_stored_area(self->turn, area, self->frame.height, self->frame.width);
    if (turned && !self->stored.data) {
        self->stored = *target;
        self->stored.height = area.height;
        self->stored.width = area.width;
        self->stored.stride = area.width * raster_pixel_bytes(target);
        self->stored.data =
            stoker_sample_scratch(self->sample, size_of_array(area.height, self->stored.stride));
        if (!self->stored.data)
            return FAIL_MEMORY(error);
    }
    if (self->frame.is_rgb)
        copy_rgb(&self->frame, area, turned ? &self->stored : target);
    else
        convert_yuv(self, area, turned ? &self->stored : target);
    if (turned)
        orientation_copy(self->turn, &self->stored, target);
    return STOKER_OK;
}

stoker_status frame_source_open_file(frame_source *self, stoker_error **error)
{
    static const frame_source_kind kind = {time_of, load, render};
    const frame_source_options *given = self->options;
    const void *driver;
    TRY(host_find(HOST_VIDEO, &driver, error));
    self->driver = driver;
    self->kind = &kind;
    TRY(sample_open_bytes(self->sample, &self->bytes, error));

    const file_reference *place = sample_reference(self->sample);
    video_options options = {given->stream, given->max_pixels, given->deep, .known = {0}};
    if (place)
        options.known = contents_cache_find(given->cache, place);
    video_facts facts;
    TRY(self->driver->open(self->bytes, &options, &self->video, &facts, error));
    if (place && facts.learnt.data)
        contents_cache_add(given->cache, place, facts.learnt);
    self->frames = facts.frames;
    self->period = facts.period;
    if (given->orient)
        self->turn = facts.turn;
    return STOKER_OK;
}

void frame_source_close(frame_source *self)
{
    if (self->driver)
        self->driver->close(self->video);
    media_bytes_close(&self->bytes);
    arena_free(&self->picture_memory);
    *self = (frame_source){0};
}
