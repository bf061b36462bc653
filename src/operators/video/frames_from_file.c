/* The frames of a video file, through the FFmpeg module. */
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/host.h"
#include "codecs/frame_list.h"
#include "operators/video/frame_source.h"

enum { HDR_PIXEL_BYTES = 3 * sizeof(uint16_t) };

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
    if (self->options->orient)
        self->turn = self->frame.turn;
    self->height = self->turn.transpose ? self->frame.width : self->frame.height;
    self->width = self->turn.transpose ? self->frame.height : self->frame.width;
    return STOKER_OK;
}

static void convert_span(const video_frame *frame, yuv_kernel convert, const yuv_matrix *matrix,
                         int64_t y, int64_t x, int64_t count, uint8_t *target)
{
    int64_t bytes = frame->format.depth > 8 ? 2 : 1;
    int64_t chroma_y = y >> frame->format.row_shift, chroma_x = x >> frame->format.column_shift;
    const uint8_t *const rows[3] = {
        frame->planes[0] + y * frame->strides[0] + x * bytes,
        frame->planes[1] + chroma_y * frame->strides[1] + chroma_x * bytes,
        frame->planes[2] + chroma_y * frame->strides[2] + chroma_x * bytes};
    convert(rows, count, matrix, target);
}

static void convert_area(const frame_source *self, image_rectangle area, const raster *target)
{
    const video_frame *frame = &self->frame;
    bool is_hdr = frame->hdr.transfer != TRANSFER_SDR;
    int64_t bytes = is_hdr ? HDR_PIXEL_BYTES : raster_pixel_bytes(target);
    yuv_kernel convert = is_hdr ? yuv_to_rgb16 : self->options->convert;
    yuv_matrix matrix = frame->is_rgb ? (yuv_matrix){0} : yuv_matrix_for(&frame->format);
    /* A first pixel that shares its chroma with one outside the rectangle goes alone. */
    int64_t alone = area.left & matrix.column_shift;
    for (int64_t y = area.top; y < area.top + area.height; y++) {
        uint8_t *last = raster_row(target, y - area.top);
        uint8_t *row = is_hdr ? (uint8_t *)self->hdr_row : last;
        if (alone)
            convert_span(frame, convert, &matrix, y, area.left, 1, row);
        if (frame->is_rgb)
            memcpy(row, frame->planes[0] + y * frame->strides[0] + area.left * bytes,
                   area.width * bytes);
        else
            convert_span(frame, convert, &matrix, y, area.left + alone, area.width - alone,
                         row + alone * bytes);
        if (is_hdr)
            tone_map(frame->hdr, self->hdr_row, area.width, self->options->deep, last);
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
    if (self->frame.hdr.transfer != TRANSFER_SDR && !self->hdr_row) {
        self->hdr_row =
            stoker_sample_scratch(self->sample, size_of_array(area.width, HDR_PIXEL_BYTES));
        if (!self->hdr_row)
            return FAIL_MEMORY(error);
    }
    convert_area(self, area, turned ? &self->stored : target);
    if (turned)
        orientation_copy(self->turn, &self->stored, target);
    return STOKER_OK;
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
