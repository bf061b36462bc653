/* The inverse DCT, upsampling and colour conversion of a rectangle of a JPEG. */
#include "codecs/jpeg/output.h"

#include <assert.h>

#include "kernels/jpeg/pixel.h"

/* Before a row, for the sample that stands in for the one left of the picture. */
enum { MARGIN_BYTES = 64 };

/* Along one axis, the blocks that hold the samples from which some pixels are made. */
static jpeg_span blocks_for(const jpeg_component *component, int64_t first, int64_t count,
                            int ratio, int samples)
{
    int low = (int)first / ratio, high = (int)(first + count - 1) / ratio;
    if (component->interpolated && ratio == 2) {
        low = (int)minimum(low, jpeg_further_sample((int)first, samples));
        high = (int)maximum(high, jpeg_further_sample((int)(first + count - 1), samples));
    }
    return (jpeg_span){low / component->block_size, high / component->block_size + 1};
}

static void widen(jpeg_span *mcus, jpeg_span blocks, int blocks_in_mcu)
{
    mcus->first = (int)minimum(mcus->first, blocks.first / blocks_in_mcu);
    mcus->end = (int)maximum(mcus->end, divide_up(blocks.end, blocks_in_mcu));
}

static bool allocate_plane(jpeg_output *self, const jpeg_decoder *decoder, int number)
{
    const jpeg_component *component = &self->frame->components[number];
    jpeg_plane *plane = &self->planes[number];
    int samples = (self->columns.end - self->columns.first) * component->h * component->block_size;
    /* An odd number of cache lines spreads a block's rows over the cache's sets. */
    plane->stride = (ptrdiff_t)size_round_up(samples + 2 * JPEG_BLOCK_SIZE, 64) | 64;
    plane->held_blocks = 1;
    while (plane->held_blocks <
           minimum((int64_t)JPEG_HELD_ROWS * component->v, plane->rows.end - plane->rows.first))
        plane->held_blocks *= 2;
    int64_t bytes = plane->stride * plane->held_blocks * component->block_size + JPEG_SLACK_PIXELS;
    int64_t row_bytes = self->area.width + INT64_C(2) * JPEG_SLACK_PIXELS;
    uint8_t *memory = jpeg_allocate(decoder, MARGIN_BYTES + bytes + row_bytes, 1);
    if (!memory)
        return false;
    plane->samples = memory + MARGIN_BYTES;
    plane->upsampled = plane->samples + bytes;
    return true;
}

bool jpeg_output_open(jpeg_output *self, const jpeg_decoder *decoder, image_rectangle area,
                      raster *result)
{
    const jpeg_frame *frame = &decoder->frame;
    *self = (jpeg_output){frame,
                          decoder->kernels,
                          area,
                          .rows = {frame->mcu_rows, 0},
                          .columns = {frame->mcu_columns, 0},
                          .result = result,
                          .next_row = (int)area.top};
    for (int i = 0; i < frame->component_count; i++) {
        const jpeg_component *each = &frame->components[i];
        jpeg_plane *plane = &self->planes[i];
        plane->rows = blocks_for(each, area.top, area.height, each->v_ratio, each->height);
        plane->columns = blocks_for(each, area.left, area.width, each->h_ratio, each->width);
        widen(&self->rows, plane->rows, each->v);
        widen(&self->columns, plane->columns, each->h);
    }
    assert(self->rows.end <= frame->mcu_rows && self->columns.end <= frame->mcu_columns);
    for (int i = 0; i < frame->component_count; i++) {
        if (!allocate_plane(self, decoder, i))
            return false;
    }
    bool grey_as_rgb = frame->colour == JPEG_GREY && decoder->job->options.mode == IMAGE_RGB;
    int channels = grey_as_rgb ? 3 : frame->component_count;
    *result = (raster){.height = area.height,
                       .width = area.width,
                       .stride = area.width * channels,
                       .channels = channels,
                       .max_value = UINT8_MAX};
    result->data = jpeg_allocate(decoder, area.height * area.width + JPEG_SLACK_PIXELS, channels);
    return result->data;
}

/* The sample at `column` of the component, which the plane must hold. */
static uint8_t *sample_at(const jpeg_output *self, int number, int row, int column)
{
    const jpeg_component *component = &self->frame->components[number];
    const jpeg_plane *plane = &self->planes[number];
    return plane->samples +
           (row & (plane->held_blocks * component->block_size - 1)) * plane->stride +
           (column - self->columns.first * component->h * component->block_size);
}

void jpeg_output_blocks(jpeg_output *self, int component, int row, int column,
                        const jpeg_blocks *blocks)
{
    const jpeg_component *described = &self->frame->components[component];
    const jpeg_plane *plane = &self->planes[component];
    if (row < plane->rows.first || row >= plane->rows.end) {
        for (int i = 0; i < blocks->count; i++)
            memset(jpeg_block_at(blocks, i), 0, JPEG_BLOCK_VALUES * sizeof(int16_t));
        return;
    }
    int size = described->block_size;
    uint8_t *samples = sample_at(self, component, row * size, column * size);
    if (size == JPEG_BLOCK_SIZE)
        self->kernels->idct(blocks, described->quantisation, samples, plane->stride);
    else
        self->kernels->idct_reduced(blocks, described->quantisation, size, samples, plane->stride);
}

/* From the rectangle's first sample on, with the picture's edges repeated. */
static const uint8_t *row_with_edges(const jpeg_output *self, int number, int row)
{
    int left = (int)self->area.left, width = self->frame->components[number].width;
    uint8_t *first = sample_at(self, number, row, left / 2);
    if (left == 0)
        first[-1] = first[0];
    if (left + self->area.width == 2 * (int64_t)width)
        first[width - left / 2] = first[width - left / 2 - 1];
    return first;
}

/* A component's values at the rectangle's pixels in one row of the picture. */
static const uint8_t *upsampled_row(const jpeg_output *self, int number, int row)
{
    const jpeg_component *component = &self->frame->components[number];
    int left = (int)self->area.left, width = (int)self->area.width;
    uint8_t *target = self->planes[number].upsampled;
    if (!component->interpolated) {
        if (component->h_ratio == 1 && component->v_ratio == 1)
            return sample_at(self, number, row, left);
        int ratio = component->h_ratio;
        const uint8_t *samples = sample_at(self, number, row / component->v_ratio, left / ratio);
        for (int x = 0; x < left % ratio + width; x += ratio)
            memset(target + x, *samples++, sizeof(uint32_t));
        return target + left % ratio;
    }
    int near = component->v_ratio == 2 ? row / 2 : row;
    int far = component->v_ratio == 2 ? jpeg_further_sample(row, component->height) : row;
    int bias = jpeg_upsampling_bias(component, row, 0);
    if (component->h_ratio == 2) {
        self->kernels->upsample_row(row_with_edges(self, number, near),
                                    row_with_edges(self, number, far), (left % 2 + width + 1) / 2,
                                    bias, jpeg_upsampling_bias(component, row, 1), target);
        return target + left % 2;
    }
    self->kernels->blend_rows(sample_at(self, number, near, left),
                              sample_at(self, number, far, left), width, bias, target);
    return target;
}

static void write_row(const jpeg_output *self, int row)
{
    const jpeg_frame *frame = self->frame;
    const uint8_t *rows[JPEG_MAX_COMPONENTS];
    rows[0] = rows[1] = rows[2] = rows[3] = upsampled_row(self, 0, row);
    for (int i = 1; i < frame->component_count; i++)
        rows[i] = upsampled_row(self, i, row);
    uint8_t *target = raster_row(self->result, row - self->area.top);
    int64_t width = self->area.width;
    if (frame->colour == JPEG_YCBCR) {
        self->kernels->ycbcr_to_rgb(rows, width, target);
    } else if (self->result->channels == 3) {
        self->kernels->interleave(rows, width, target);
    } else if (self->result->channels == 1) {
        memcpy(target, rows[0], width);
    } else {
        for (int64_t x = 0; x < width; x++, target += 4) {
            memcpy(target, (uint8_t[]){rows[0][x], rows[1][x], rows[2][x], rows[3][x]}, 4);
            jpeg_convert_colour(frame->colour, target);
        }
    }
}

void jpeg_output_rows(jpeg_output *self, int end)
{
    int64_t end_row = self->area.top + self->area.height;
    /* The last row of an MCU may be interpolated from the first of the next. */
    if (end < self->rows.end)
        end_row = minimum(end_row, (int64_t)end * self->frame->mcu_height - 1);
    for (; self->next_row < end_row; self->next_row++)
        write_row(self, self->next_row);
}
