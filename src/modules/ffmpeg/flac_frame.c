/* A quicker decoder for ordinary FLAC frames.
 *
 * Reading a residual waits for the one before, and so does predicting a sample. FFmpeg runs these
 * two chains one after the other. In one loop, the processor works on both at once.
 *
 * FFmpeg gets nothing wrong here: this file exists for speed alone, gives the same samples, and
 * leaves FFmpeg every frame that is unusual or damaged. */
#include "flac_frame.h"

#include <libavutil/crc.h>
#include <libavutil/intreadwrite.h>

#define INLINE static inline __attribute__((always_inline))

enum { MOST_ORDER = 32, FILLED_BITS = 56 };
enum { LEFT_SIDE = 8, SIDE_RIGHT = 9, MID_SIDE = 10 };

/* The next bits are the highest of `window`. Past the end it repeats the padding, and
 * `next` stays beyond `limit`. */
typedef struct bit_reader {
    const uint8_t *next, *limit;
    uint64_t window;
    unsigned count;
} bit_reader;

INLINE void refill(bit_reader *bits)
{
    bits->window |= AV_RB64(bits->next) >> bits->count;
    if (__builtin_expect(bits->next <= bits->limit, 1))
        bits->next += (63 - bits->count) / 8;
    bits->count |= FILLED_BITS;
}

INLINE void consume(bit_reader *bits, unsigned count)
{
    bits->window <<= count;
    bits->count -= count;
}

/* From 0 to 32 bits. */
INLINE uint32_t take(bit_reader *bits, unsigned count)
{
    refill(bits);
    uint32_t value = (uint32_t)(bits->window >> 32 >> (32 - count));
    consume(bits, count);
    return value;
}

INLINE int32_t take_signed(bit_reader *bits, unsigned count)
{
    return count ? (int32_t)(take(bits, count) << (32 - count)) >> (32 - count) : 0;
}

/* Counts the zeros before the next one. */
INLINE uint32_t take_unary(bit_reader *bits)
{
    uint32_t zeros = 0;
    while (!take(bits, 1) && bits->next <= bits->limit)
        zeros++;
    return zeros;
}

INLINE int32_t take_rice(bit_reader *bits, unsigned parameter)
{
    refill(bits);
    uint32_t zeros = __builtin_clzll(bits->window | 1), length = zeros + 1 + parameter, folded;
    if (__builtin_expect(length <= FILLED_BITS, 1)) {
        /* These bits start with the one that ends the zeros, which stands for one of them. */
        folded = (uint32_t)(bits->window >> (64 - length)) + ((zeros - 1) << parameter);
        consume(bits, length);
    } else {
        folded = take_unary(bits) << parameter;
        folded |= take(bits, parameter);
    }
    return (int32_t)((folded >> 1) ^ -(folded & 1));
}

typedef struct predictor {
    int order, shift;
    int64_t weights[MOST_ORDER]; /* The first is for the latest sample. */
} predictor;

INLINE int32_t predict(const predictor *model, int order, const int32_t *place, int32_t latest,
                       int32_t residual)
{
    int64_t sum = 0;
#pragma GCC unroll 12
    for (int back = order; back > 1; back--)
        sum += model->weights[back - 1] * place[-back];
    if (order)
        sum += model->weights[0] * latest;
    return (int32_t)((sum >> model->shift) + residual);
}

/* The copies can live in registers, as no sample that is stored can change them. */
INLINE void restore_run(bit_reader *shared, const predictor *restrict model, int order,
                        unsigned parameter, int32_t *restrict place, const int32_t *end)
{
    bit_reader bits = *shared;
    for (int32_t latest = order ? place[-1] : 0; place < end; place++)
        *place = latest = predict(model, order, place, latest, take_rice(&bits, parameter));
    *shared = bits;
}

/* Encoders keep to orders of up to 12 unless they are told otherwise. */
static void restore_partition(bit_reader *bits, const predictor *model, unsigned parameter,
                              int32_t *place, const int32_t *end)
{
#define ORDER(order)                                                                               \
    case order:                                                                                    \
        restore_run(bits, model, order, parameter, place, end);                                    \
        break;
    /* clang-format off */
    switch (model->order) {
    ORDER(1) ORDER(2) ORDER(3) ORDER(4) ORDER(5) ORDER(6)
    ORDER(7) ORDER(8) ORDER(9) ORDER(10) ORDER(11) ORDER(12)
    default:
        restore_run(bits, model, model->order, parameter, place, end);
    }
    /* clang-format on */
#undef ORDER
}

static bool restore_samples(bit_reader *bits, const predictor *model, int32_t *samples, int count)
{
    unsigned method = take(bits, 2), parameter_bits = 4 + method, halvings = take(bits, 4);
    int length = count >> halvings;
    if (method > 1 || length << halvings != count || length < model->order)
        return false;
    int32_t *place = samples + model->order;
    for (int done = length; done <= count; place = samples + done, done += length) {
        unsigned parameter = take(bits, parameter_bits);
        if (parameter < (1U << parameter_bits) - 1) {
            restore_partition(bits, model, parameter, place, samples + done);
            continue;
        }
        for (unsigned width = take(bits, 5); place < samples + done; place++)
            *place = predict(model, model->order, place, model->order ? place[-1] : 0,
                             take_signed(bits, width));
    }
    return true;
}

static bool read_weights(bit_reader *bits, predictor *model)
{
    unsigned precision = take(bits, 4) + 1;
    model->shift = take_signed(bits, 5);
    for (int i = 0; i < model->order; i++)
        model->weights[i] = take_signed(bits, precision);
    return precision < 16 && model->shift >= 0;
}

static bool read_subframe(bit_reader *bits, unsigned width, int32_t *samples, int count)
{
    enum { CONSTANT = 0, VERBATIM = 1, FIRST_FIXED = 8, LAST_FIXED = 12, FIRST_LINEAR = 32 };
    static const predictor fixed[] = {
        {0, 0, {0}}, {1, 0, {1}}, {2, 0, {2, -1}}, {3, 0, {3, -3, 1}}, {4, 0, {4, -6, 4, -1}}};
    int type = (int)take(bits, 7);
    uint64_t wasted = take(bits, 1) ? take_unary(bits) + UINT64_C(1) : 0;
    bool is_fixed = type >= FIRST_FIXED && type <= LAST_FIXED;
    bool is_linear = type >= FIRST_LINEAR && type < FIRST_LINEAR + MOST_ORDER;
    predictor model = fixed[is_fixed ? type - FIRST_FIXED : 0];
    model.order += is_linear ? type - FIRST_LINEAR + 1 : 0;
    if (wasted >= width || model.order > count || !(type <= VERBATIM || is_fixed || is_linear))
        return false;
    int plain = type == CONSTANT ? 1 : type == VERBATIM ? count : model.order;
    for (int i = 0; i < plain; i++)
        samples[i] = take_signed(bits, width - (unsigned)wasted);
    for (int i = 1; type == CONSTANT && i < count; i++)
        samples[i] = samples[0];
    if ((is_linear && !read_weights(bits, &model)) ||
        (type > VERBATIM && !restore_samples(bits, &model, samples, count)))
        return false;
    for (int i = 0; wasted && i < count; i++)
        samples[i] = (int32_t)((uint32_t)samples[i] << wasted);
    return true;
}

bool flac_read_header(const flac_format *format, const uint8_t *bytes, flac_header *header)
{
    enum { SYNC = 0x7ffc, RATE_IN_KILOHERTZ = 12, RATE_IN_HERTZ = 13, RATE_IN_TENS = 14 };
    static const int counts[] = {0,   192, 576,  1152, 2304, 4608, 0,     0,
                                 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    static const int rates[16] = {0,     88200, 176400, 192000, 8000,  16000,
                                  22050, 24000, 32000,  44100,  48000, 96000};
    static const int widths[] = {0, 8, 12, 0, 16, 20, 24, 32};
    bit_reader reader = {.next = bytes, .limit = bytes + FLAC_PADDING}, *bits = &reader;
    if (take(bits, 15) != SYNC)
        return false;
    bool counts_samples = take(bits, 1);
    uint32_t count_code = take(bits, 4), rate_code = take(bits, 4);
    header->assignment = (int)take(bits, 4);
    uint32_t width_code = take(bits, 3), reserved = take(bits, 1);
    /* The number is written as UTF-8 is. */
    uint32_t lead = take(bits, 8);
    int ones = __builtin_clz(~(lead << 24));
    int64_t number = lead & (0x7f >> ones);
    for (int more = ones - 1; more > 0; more--)
        number = number << 6 | (take(bits, 8) & 0x3f);
    header->first = counts_samples ? number : number * format->block;
    header->count = count_code == 6 || count_code == 7 ? (int)take(bits, 8 * (count_code - 5)) + 1
                                                       : counts[count_code];
    int rate = rate_code == RATE_IN_KILOHERTZ ? (int)take(bits, 8) * 1000
               : rate_code == RATE_IN_HERTZ   ? (int)take(bits, 16)
               : rate_code == RATE_IN_TENS    ? (int)take(bits, 16) * 10
                                              : rates[rate_code];
    take(bits, 8);
    header->bytes = bits->next - bytes - bits->count / 8;
    int channels = header->assignment < LEFT_SIDE ? header->assignment + 1 : 2;
    return !reserved && header->count && header->count <= format->block &&
           header->assignment <= MID_SIDE && channels == format->channels &&
           (!rate_code || rate == format->rate) &&
           (!width_code || widths[width_code] == format->width) &&
           !av_crc(av_crc_get_table(AV_CRC_8_ATM), 0, bytes, header->bytes);
}

static void separate_channels(int assignment, int32_t *left, int32_t *right, int count)
{
    for (int i = 0; i < count; i++) {
        int64_t first = left[i], second = right[i];
        if (assignment == MID_SIDE)
            first = (first * 2 + (second & 1) + second) >> 1;
        left[i] = (int32_t)(assignment == SIDE_RIGHT ? first + second : first);
        right[i] = (int32_t)(assignment == SIDE_RIGHT ? second : first - second);
    }
}

static bool read_channels(bit_reader *bits, const flac_format *format, const flac_header *header,
                          int32_t *samples)
{
    int count = header->count, side = header->assignment == SIDE_RIGHT ? 0 : 1;
    bool joined = header->assignment >= LEFT_SIDE;
    for (int channel = 0; channel < format->channels; channel++) {
        if (!read_subframe(bits, format->width + (joined && channel == side),
                           samples + channel * count, count))
            return false;
    }
    if (joined)
        separate_channels(header->assignment, samples, samples + count, count);
    return true;
}

size_t flac_decode_frame(const flac_format *format, const flac_header *header, const uint8_t *bytes,
                         size_t available, int32_t *samples)
{
    enum { CHECKSUM_BYTES = 2 };
    _Static_assert(FLAC_PADDING >= 3 * sizeof(uint64_t), "refill() reads ahead");
    bit_reader bits = {.next = bytes + header->bytes,
                       .limit = bytes + available + sizeof bits.window};
    if (!read_channels(&bits, format, header, samples))
        return 0;
    size_t size = bits.next - bytes - bits.count / 8 + CHECKSUM_BYTES;
    return size <= available && !av_crc(av_crc_get_table(AV_CRC_16_ANSI), 0, bytes, size) ? size
                                                                                          : 0;
}
