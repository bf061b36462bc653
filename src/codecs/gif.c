/* Decodes the first frame of a GIF. */
#include "codecs/codec.h"

enum { HAS_PALETTE = 0x80, INTERLACED = 0x40, PALETTE_BITS = 0x07 };
enum { MAX_CODE_BITS = 12, MAX_CODES = 1 << MAX_CODE_BITS };

typedef struct gif_frame {
    int64_t canvas_width, canvas_height;
    image_rectangle area;
    bool interlaced;
    int transparent; /* An index, or -1. */
    const uint8_t *palette;
    size_t palette_count;
    size_t place; /* How far the file has been read. */
} gif_frame;

static bool recognise(const uint8_t *data, size_t size)
{
    return HAS_TEXT(data, size, 0, "GIF87a") || HAS_TEXT(data, size, 0, "GIF89a");
}

/* This and the next may move the place past the end of the file. */
static void take_palette(const image_job *job, int flags, gif_frame *frame)
{
    if (!(flags & HAS_PALETTE))
        return;
    frame->palette = job->data + frame->place;
    frame->palette_count = (size_t)2 << (flags & PALETTE_BITS);
    frame->place += 3 * frame->palette_count;
}

static void take_extension(const image_job *job, gif_frame *frame)
{
    enum { CONTROL_LABEL = 0xf9, CONTROL_BYTES = 6, HAS_TRANSPARENCY = 1 };
    const uint8_t *start = job->data + frame->place;
    if (job->size - frame->place >= CONTROL_BYTES && start[0] == CONTROL_LABEL &&
        start[2] & HAS_TRANSPARENCY)
        frame->transparent = start[5];
    frame->place++;
    while (frame->place < job->size && job->data[frame->place] > 0)
        frame->place += 1 + job->data[frame->place];
    frame->place++;
}

static stoker_status parse(const image_job *job, gif_frame *frame, stoker_error **error)
{
    enum { SCREEN_BYTES = 13, DESCRIPTOR_BYTES = 9 };
    if (job->size < SCREEN_BYTES)
        return FAIL_CUT_HEADER(error, "GIF");
    *frame = (gif_frame){.transparent = -1, .place = SCREEN_BYTES};
    take_palette(job, job->data[10], frame);
    while (frame->place < job->size) {
        int introducer = job->data[frame->place++];
        if (introducer == ',')
            break;
        if (introducer == ';')
            return FAIL_SAMPLE(error, "damaged GIF: it has no frame");
        if (introducer == '!')
            take_extension(job, frame);
    }
    if (frame->place + DESCRIPTOR_BYTES > job->size)
        return FAIL_CUT_HEADER(error, "GIF");

    const uint8_t *descriptor = job->data + frame->place;
    frame->place += DESCRIPTOR_BYTES;
    frame->area = (image_rectangle){.left = little_16(descriptor),
                                    .top = little_16(descriptor + 2),
                                    .width = little_16(descriptor + 4),
                                    .height = little_16(descriptor + 6)};
    frame->interlaced = descriptor[8] & INTERLACED;
    /* The canvas grows to hold a frame that overhangs it, as in Pillow. */
    frame->canvas_width = maximum(little_16(job->data + 6), frame->area.left + frame->area.width);
    frame->canvas_height = maximum(little_16(job->data + 8), frame->area.top + frame->area.height);
    take_palette(job, descriptor[8], frame);
    if (frame->area.width == 0 || frame->area.height == 0)
        return FAIL_SAMPLE(error, "damaged GIF: its first frame has no pixels");
    return frame->place < job->size ? STOKER_OK : FAIL_CUT_HEADER(error, "GIF");
}

static stoker_status read_header(const image_job *job, image_header *header, stoker_error **error)
{
    gif_frame frame;
    TRY(parse(job, &frame, error));
    *header = (image_header){.width = frame.canvas_width,
                             .height = frame.canvas_height,
                             .channels = frame.transparent < 0 ? 3 : 4,
                             .max_value = UINT8_MAX,
                             .has_palette = true};
    return STOKER_OK;
}

/* Codes run on across blocks that each start with their length. */
typedef struct code_stream {
    const uint8_t *next, *end;
    int block_left;
    uint32_t bits;
    int bit_count;
} code_stream;

/* -1 if there are no more. */
static int next_code(code_stream *stream, int code_bits)
{
    while (stream->bit_count < code_bits) {
        if (stream->next == stream->end || (stream->block_left == 0 && *stream->next == 0))
            return -1;
        if (stream->block_left == 0) {
            stream->block_left = *stream->next++;
            continue;
        }
        stream->bits |= (uint32_t)*stream->next++ << stream->bit_count;
        stream->bit_count += 8;
        stream->block_left--;
    }
    int code = (int)(stream->bits & ((1U << code_bits) - 1));
    stream->bits >>= code_bits;
    stream->bit_count -= code_bits;
    return code;
}

/* Undoes LZW, and returns how many of `count` indices it could. Every string in the dictionary
 * is one that has been written already, so an entry is just a place in the output. */
static int64_t expand_codes(code_stream *stream, int index_bits, uint8_t *indices, int64_t count)
{
    struct {
        uint32_t start, length;
    } strings[MAX_CODES] = {0};
    int clear = 1 << index_bits, stop = clear + 1;
    int codes = stop + 1, code_bits = index_bits + 1;
    int64_t done = 0, last_length = 0;
    while (done < count) {
        int code = next_code(stream, code_bits);
        if (code == clear) {
            codes = stop + 1;
            code_bits = index_bits + 1;
            last_length = 0;
            continue;
        }
        if (last_length > 0 && codes < MAX_CODES) {
            strings[codes].start = done - last_length;
            strings[codes++].length = last_length + 1;
            code_bits += codes >= 1 << code_bits && code_bits < MAX_CODE_BITS;
        }
        if (code < 0 || code == stop || code >= codes)
            break;
        last_length = code < clear ? 1 : minimum(strings[code].length, count - done);
        /* A byte at a time, since the newest string ends with the first byte of its own copy. */
        for (int64_t i = 0; i < last_length; i++)
            indices[done + i] = code < clear ? code : indices[strings[code].start + i];
        done += last_length;
    }
    return done;
}

static stoker_status read_indices(const image_job *job, const gif_frame *frame, raster *indices,
                                  stoker_error **error)
{
    int index_bits = job->data[frame->place];
    if (index_bits < 1 || index_bits >= MAX_CODE_BITS)
        return FAIL_SAMPLE(error, "damaged GIF: its indices have %d bits", index_bits);
    int64_t height = frame->area.height, width = frame->area.width;
    TRY(raster_new(job, indices, height, width, 1, UINT8_MAX, error));
    code_stream stream = {.next = job->data + frame->place + 1, .end = job->data + job->size};
    int64_t rows = expand_codes(&stream, index_bits, indices->data, height * width) / width;
    if (rows == height)
        return STOKER_OK;
    if (stream.next == stream.end)
        return FAIL_CUT_ROWS(error, "GIF", rows, height);
    return FAIL_SAMPLE(error, "damaged GIF: only %lld of %lld rows decode", (long long)rows,
                       (long long)height);
}

static void draw_frame(const gif_frame *frame, const raster *indices, raster canvas)
{
    static const struct {
        int first, step;
    } passes[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}};
    memset(canvas.data, (int)maximum(frame->transparent, 0), canvas.height * canvas.stride);
    raster_crop(&canvas, frame->area);
    for (int64_t pass = 0, done = 0; done < canvas.height; pass++) {
        int step = frame->interlaced ? passes[pass].step : 1;
        for (int64_t row = passes[pass].first; row < canvas.height; row += step)
            memcpy(raster_row(&canvas, row), raster_row(indices, done++), canvas.width);
    }
}

static stoker_status decode(const image_job *job, const image_header *header, image_rectangle area,
                            raster *result, stoker_error **error)
{
    gif_frame frame;
    raster indices;
    TRY(parse(job, &frame, error));
    TRY(read_indices(job, &frame, &indices, error));
    TRY(raster_new(job, result, header->height, header->width, 1, UINT8_MAX, error));
    draw_frame(&frame, &indices, *result);

    TRY(raster_add_palette(job, result, error));
    for (int i = 0; !frame.palette && i < PALETTE_ENTRIES; i++)
        result->palette[i] = (colour){i, i, i, UINT8_MAX};
    for (size_t i = 0; frame.palette && i < frame.palette_count; i++) {
        const uint8_t *entry = frame.palette + 3 * i;
        result->palette[i] = (colour){entry[0], entry[1], entry[2], UINT8_MAX};
    }
    if (frame.transparent >= 0)
        result->palette[frame.transparent].alpha = 0;
    raster_crop(result, area);
    return STOKER_OK;
}

const image_codec gif_codec = {"GIF", recognise, read_header, decode};
