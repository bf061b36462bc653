/* Says how a stream is meant to be shown: which way up, and how wide. */
#include <libavutil/intreadwrite.h>
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "video.h"

enum { MATRIX_BYTES = 9 * sizeof(int32_t) };

const uint8_t *video_side_data(const AVStream *stream, enum AVPacketSideDataType type, size_t size)
{
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
    const AVCodecParameters *header = stream->codecpar;
    const AVPacketSideData *side =
        av_packet_side_data_get(header->coded_side_data, header->nb_coded_side_data, type);
    return side && side->size >= size ? side->data : NULL;
#else
    size_t found = 0;
    const uint8_t *data = av_stream_get_side_data(stream, type, &found);
    return found >= size ? data : NULL;
#endif
}

/* The matrix takes the stored x, y to m[0] x + m[3] y, m[1] x + m[4] y. Other angles than right
 * ones go to the nearest. */
static orientation orientation_of_matrix(const uint8_t *data)
{
    int32_t m[9];
    memcpy(m, data, sizeof m);
    bool transpose =
        fabs((double)m[1]) + fabs((double)m[3]) > fabs((double)m[0]) + fabs((double)m[4]);
    return (orientation){.reverse_rows = (transpose ? m[3] : m[4]) < 0,
                         .reverse_columns = (transpose ? m[1] : m[0]) < 0,
                         .transpose = transpose};
}

/* FFmpeg reports a display orientation message only with the one frame that carries it, which a
 * clip may not include. So the message is looked for here, in the stream's first key frame. */
typedef struct nal_reader {
    const uint8_t *next, *end;
    int zeros;
} nal_reader;

/* Leaves out the bytes that keep a payload from looking like a start code. 0 past the end. */
static int take_byte(nal_reader *unit)
{
    if (unit->zeros >= 2 && unit->next < unit->end && *unit->next == 3) {
        unit->next++;
        unit->zeros = 0;
    }
    int byte = unit->next < unit->end ? *unit->next++ : 0;
    unit->zeros = byte ? 0 : unit->zeros + 1;
    return byte;
}

static int64_t take_sum(nal_reader *unit)
{
    int64_t sum = 0;
    for (int byte = UINT8_MAX; byte == UINT8_MAX; sum += byte)
        byte = take_byte(unit);
    return sum;
}

/* The picture is flipped, and then turned anticlockwise by so many 65536ths of a circle. */
static orientation take_display_orientation(nal_reader *unit)
{
    enum { CANCELS = 1 << 23, FLIPS_COLUMNS = 1 << 22, FLIPS_ROWS = 1 << 21, QUARTER = 1 << 14 };
    int bits = 0;
    for (int i = 0; i < 3; i++)
        bits = bits << 8 | take_byte(unit);
    int quarters = ((bits >> 5 & UINT16_MAX) + QUARTER / 2) / QUARTER % 4;
    if (bits & CANCELS)
        return (orientation){0};
    return (orientation){.reverse_rows = !!(bits & FLIPS_ROWS) != (quarters >= 2),
                         .reverse_columns =
                             !!(bits & FLIPS_COLUMNS) != (quarters == 1 || quarters == 2),
                         .transpose = quarters % 2};
}

static void read_messages(nal_reader unit, orientation *turn)
{
    enum { DISPLAY_ORIENTATION = 47 };
    while (unit.end - unit.next > 2) {
        int64_t type = take_sum(&unit), size = take_sum(&unit);
        if (type == DISPLAY_ORIENTATION) {
            *turn = take_display_orientation(&unit);
            return;
        }
        for (; size > 0 && unit.next < unit.end; size--)
            take_byte(&unit);
    }
}

/* Takes the next NAL unit off `rest`. Each follows its length, or else a start code. */
static nal_reader take_unit(nal_reader *rest, int length_bytes)
{
    const uint8_t *start = rest->next;
    if (length_bytes) {
        int64_t length = 0;
        for (int i = 0; i < length_bytes && start < rest->end; i++)
            length = length << 8 | *start++;
        rest->next = start + minimum(length, rest->end - start);
        return (nal_reader){.next = start, .end = rest->next};
    }
    const uint8_t *code = memmem(start, rest->end - start, "\0\0\1", 3);
    rest->next = code ? code + 3 : rest->end;
    return (nal_reader){.next = start, .end = code ? code : rest->end};
}

orientation video_coded_orientation(const AVCodecParameters *header, const AVPacket *packet)
{
    enum { H264_SEI = 6, H265_SEI = 39, H264_LENGTH_PLACE = 4, H265_LENGTH_PLACE = 21 };
    enum { H265_SLICE_TYPES = 32 };
    orientation turn = {0};
    bool is_h265 = header->codec_id == AV_CODEC_ID_HEVC;
    if (!is_h265 && header->codec_id != AV_CODEC_ID_H264)
        return turn;
    int place = is_h265 ? H265_LENGTH_PLACE : H264_LENGTH_PLACE;
    bool has_lengths = header->extradata_size > place && header->extradata[0] == 1;
    int length_bytes = has_lengths ? (header->extradata[place] & 3) + 1 : 0;
    nal_reader rest = {.next = packet->data, .end = packet->data + packet->size};
    if (!length_bytes)
        take_unit(&rest, 0);
    while (rest.end - rest.next > length_bytes) {
        int type = is_h265 ? rest.next[length_bytes] >> 1 & 63 : rest.next[length_bytes] & 31;
        /* Messages come before the slices, whose ends would take long to find. */
        if (type < (is_h265 ? H265_SLICE_TYPES : H264_SEI))
            break;
        nal_reader unit = take_unit(&rest, length_bytes);
        unit.next += minimum(is_h265 ? 2 : 1, unit.end - unit.next);
        if (type == (is_h265 ? H265_SEI : H264_SEI))
            read_messages(unit, &turn);
    }
    return turn;
}

/* What the stream itself says comes before what its container says, as in the ffmpeg command. */
orientation video_orientation(const video *self)
{
    if (orientation_turns(self->table->coded_turn))
        return self->table->coded_turn;
    const uint8_t *matrix = video_side_data(self->stream, AV_PKT_DATA_DISPLAYMATRIX, MATRIX_BYTES);
    /* Each picture of Motion JPEG may have an EXIF orientation. */
    const AVFrameSideData *own = av_frame_get_side_data(self->frame, AV_FRAME_DATA_DISPLAYMATRIX);
    if (!matrix && self->decoder->codec_id == AV_CODEC_ID_MJPEG && own && own->size >= MATRIX_BYTES)
        matrix = own->data;
    return matrix ? orientation_of_matrix(matrix) : (orientation){0};
}

/* Nearly square pixels, such as a scaler's rounding leaves and 4:3 PAL has, are not worth the blur
 * of resampling. A shape beyond the other bound is a mistake in the file. */
int64_t video_shown_width(const video *self)
{
    const double nearly_square = 1.07, most_oblong = 8;
    double shape =
        av_q2d(av_guess_sample_aspect_ratio(self->file.format, self->stream, self->frame));
    double oblong = shape > 0 ? fmax(shape, 1 / shape) : 1;
    if (!self->options.square_pixels || oblong < nearly_square || oblong > most_oblong)
        return self->frame->width;
    return maximum(llrint(self->frame->width * shape), 1);
}
