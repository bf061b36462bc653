/* Cuts, packs and converts rectangles of video frames. */
#include "codecs/frame_part.h"

#include <assert.h>
#include <string.h>

enum { HDR_PIXEL_BYTES = 3 * sizeof(uint16_t) };

frame_part frame_part_cut(const frame_part *self, image_rectangle area)
{
    const image_rectangle *whole = &self->stored;
    area = orientation_stored_area(self->frame.turn, area, whole->height, whole->width);
    area.top += whole->top;
    area.left += whole->left;
    return (frame_part){self->frame, area};
}

frame_part frame_part_of(const video_frame *frame, image_rectangle area)
{
    return frame_part_cut(&(frame_part){*frame, {0, 0, frame->height, frame->width}}, area);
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

static void convert_area(const frame_part *self, const kernels *with, const raster *target,
                         uint16_t *hdr_row)
{
    const video_frame *frame = &self->frame;
    const image_rectangle area = self->stored;
    bool deep = target->max_value > UINT8_MAX;
    bool is_hdr = frame->hdr.transfer != TRANSFER_SDR;
    int64_t bytes = is_hdr ? HDR_PIXEL_BYTES : raster_pixel_bytes(target);
    yuv_kernel convert = is_hdr || deep ? yuv_to_rgb16 : with->yuv_to_rgb8;
    yuv_matrix matrix = frame->is_rgb ? (yuv_matrix){0} : yuv_matrix_for(&frame->format);
    /* A first pixel that shares its chroma with one outside the rectangle goes alone. */
    int64_t alone = area.left & matrix.column_shift;
    for (int64_t y = area.top; y < area.top + area.height; y++) {
        uint8_t *last = raster_row(target, y - area.top);
        uint8_t *row = is_hdr ? (uint8_t *)hdr_row : last;
        if (alone)
            convert_span(frame, convert, &matrix, y, area.left, 1, row);
        if (frame->is_rgb)
            memcpy(row, frame->planes[0] + y * frame->strides[0] + area.left * bytes,
                   area.width * bytes);
        else
            convert_span(frame, convert, &matrix, y, area.left + alone, area.width - alone,
                         row + alone * bytes);
        if (is_hdr)
            tone_map(frame->hdr, hdr_row, area.width, deep, last);
    }
}

bool frame_part_convert(const frame_part *self, const kernels *with, const raster *target,
                        frame_room *room, arena *scratch)
{
    const bool turns = orientation_turns(self->frame.turn);
    const bool is_hdr = self->frame.hdr.transfer != TRANSFER_SDR;
    raster unturned = *target;
    unturned.height = self->stored.height;
    unturned.width = self->stored.width;
    unturned.stride = unturned.width * raster_pixel_bytes(target);
    if (turns && !room->unturned)
        room->unturned = arena_take(scratch, size_of_array(unturned.height, unturned.stride));
    if (is_hdr && !room->hdr_row)
        room->hdr_row = arena_take(scratch, size_of_array(unturned.width, HDR_PIXEL_BYTES));
    if ((turns && !room->unturned) || (is_hdr && !room->hdr_row))
        return false;
    unturned.data = room->unturned;
    convert_area(self, with, turns ? &unturned : target, room->hdr_row);
    if (turns)
        orientation_copy(self->frame.turn, &unturned, target);
    return true;
}

/* In rows and bytes. Every plane starts where a chroma sample does. */
static image_rectangle needed_of_plane(const frame_part *self, int plane)
{
    const yuv_format *format = &self->frame.format;
    const image_rectangle *area = &self->stored;
    assert(frame_is_plain_yuv(&self->frame));
    const int down = plane ? format->row_shift : 0, across = plane ? format->column_shift : 0;
    const int64_t top = (area->top & ~format->row_shift) >> down;
    const int64_t left = (area->left & ~format->column_shift) >> across;
    const int64_t bottom = (area->top + area->height - 1) >> down;
    const int64_t right = (area->left + area->width - 1) >> across;
    const int64_t bytes = format->depth > 8 ? 2 : 1;
    return (image_rectangle){top, left * bytes, bottom - top + 1, (right - left + 1) * bytes};
}

size_t frame_part_packed_bytes(const frame_part *self)
{
    const image_rectangle luma = needed_of_plane(self, 0), chroma = needed_of_plane(self, 1);
    return luma.height * luma.width + 2 * chroma.height * chroma.width;
}

frame_part frame_part_pack(const frame_part *self, uint8_t *memory)
{
    const video_frame *frame = &self->frame;
    frame_part packed = *self;
    packed.stored.top &= frame->format.row_shift;
    packed.stored.left &= frame->format.column_shift;
    packed.frame.height = packed.stored.top + packed.stored.height;
    packed.frame.width = packed.stored.left + packed.stored.width;
    for (int plane = 0; plane < YUV_PLANES; plane++) {
        const image_rectangle area = needed_of_plane(self, plane);
        packed.frame.planes[plane] = memory;
        packed.frame.strides[plane] = area.width;
        for (int64_t y = area.top; y < area.top + area.height; y++)
            memory = mempcpy(memory, frame->planes[plane] + y * frame->strides[plane] + area.left,
                             area.width);
    }
    return packed;
}
