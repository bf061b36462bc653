/* Walks the units of a FITS file: a header of 80-byte cards, then data, both in whole blocks. */
#include "datasets/arrays/fits.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"

enum { CARD = 80, BLOCK = 2880, KEYWORD = 8, VALUE_START = 10 };

typedef struct header {
    bool is_image, is_compressed;
    int64_t bits, rank, extents[STOKER_MAX_RANK]; /* The fastest axis first. */
    int64_t extra, groups;                        /* PCOUNT and GCOUNT. */
    double scale, zero;
    int64_t data_offset;
} header;

static bool has_keyword(const char *card, const char *keyword)
{
    size_t length = strlen(keyword);
    return strncmp(card, keyword, length) == 0 && length + strspn(card + length, " ") >= KEYWORD;
}

/* Fortran's D may stand for the E of an exponent. NaN if there is no number. */
static double real_of(char *value)
{
    char *exponent = strchr(value, 'D'), *end = value;
    if (exponent)
        *exponent = 'E';
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    double number = plain ? strtod_l(value, &end, plain) : 0;
    if (plain)
        freelocale(plain);
    return end == value ? NAN : number;
}

static void take_card(header *found, char *card)
{
    char *value = card + VALUE_START + strspn(card + VALUE_START, " ");
    int64_t whole = strtoll(value, NULL, 10);
    if (has_keyword(card, "XTENSION"))
        found->is_image = strncmp(value, "'IMAGE", strlen("'IMAGE")) == 0;
    else if (has_keyword(card, "ZIMAGE"))
        found->is_compressed = *value == 'T';
    else if (has_keyword(card, "BITPIX"))
        found->bits = whole;
    else if (has_keyword(card, "NAXIS"))
        found->rank = whole;
    else if (has_keyword(card, "PCOUNT"))
        found->extra = whole;
    else if (has_keyword(card, "GCOUNT"))
        found->groups = whole;
    else if (has_keyword(card, "BSCALE"))
        found->scale = real_of(value);
    else if (has_keyword(card, "BZERO"))
        found->zero = real_of(value);
    else if (strncmp(card, "NAXIS", 5) == 0 && card[5] >= '1' && card[5] <= '0' + STOKER_MAX_RANK &&
             card[6] == ' ')
        found->extents[card[5] - '1'] = whole;
}

static stoker_status read_header(const source *input, int64_t offset, header *found,
                                 stoker_error **error)
{
    *found = (header){.is_image = true, .rank = -1, .groups = 1, .scale = 1};
    memset(found->extents, -1, sizeof found->extents);
    for (; offset + CARD <= input->length; offset += CARD) {
        char card[CARD + 1] = "";
        TRY(source_read(input, offset, card, CARD, error));
        if (offset == 0 && !has_keyword(card, "SIMPLE"))
            return FAIL_SAMPLE(error, "this is %s",
                               card[0] == '\x1f' ? "a gzip file; unpack it first"
                                                 : "not a FITS file");
        if (has_keyword(card, "END")) {
            found->data_offset = (offset / BLOCK + 1) * BLOCK;
            return STOKER_OK;
        }
        if (card[KEYWORD] == '=')
            take_card(found, card);
    }
    return FAIL_SAMPLE(error,
                       input->length ? "the file ends inside a FITS header" : "the file is empty");
}

static stoker_status describe(const header *found, stoker_tensor *data, stoker_error **error)
{
    static const int bits[] = {[STOKER_UINT8] = 8,  [STOKER_INT16] = 16,    [STOKER_INT32] = 32,
                               [STOKER_INT64] = 64, [STOKER_FLOAT32] = -32, [STOKER_FLOAT64] = -64};
    *data = (stoker_tensor){sizeof *data, .rank = (int)minimum(found->rank, STOKER_MAX_RANK)};
    for (size_t dtype = 0; found->bits && dtype < COUNT_OF(bits); dtype++)
        data->dtype = bits[dtype] == found->bits ? (stoker_dtype)dtype : data->dtype;
    for (int axis = 0; found->rank >= 0 && axis < data->rank; axis++)
        data->shape[axis] = found->extents[data->rank - 1 - axis];
    if (!data->dtype || found->rank < 0 || found->rank > STOKER_MAX_RANK ||
        tensor_bytes(data) == SIZE_MAX || !isfinite(found->scale) || !isfinite(found->zero))
        return FAIL_SAMPLE(error, "a header is damaged: BITPIX, NAXIS, BSCALE or BZERO is unsound");
    return STOKER_OK;
}

stoker_status fits_find_image(const source *input, int64_t unit, fits_image *image,
                              stoker_error **error)
{
    for (int64_t number = 0, offset = 0; number == 0 || offset < input->length; number++) {
        header found;
        stoker_tensor data;
        TRY(read_header(input, offset, &found, error));
        TRY(describe(&found, &data, error));
        size_t own = data.rank ? tensor_bytes(&data) : 0;
        size_t bytes = size_of_array(
            found.groups, size_add(own, size_of_array(found.extra, stoker_dtype_size(data.dtype))));
        if (bytes < own || bytes > (uint64_t)maximum(input->length - found.data_offset, 0))
            return FAIL_SAMPLE(error, "unit %" PRId64 " ends early (the file is truncated)",
                               number);
        offset = found.data_offset + divide_up((int64_t)bytes, BLOCK) * BLOCK;
        bool has_image = found.is_image && own > 0;
        if (unit == FITS_FIRST_IMAGE ? !has_image && !found.is_compressed : number < unit)
            continue;
        if (!has_image)
            return FAIL_SAMPLE(error, "unit %" PRId64 " has %s", number,
                               found.is_compressed ? "a compressed image; run funpack"
                                                   : "no image");
        tensor_set_contiguous(&data, NULL);
        npy_array array = {data, found.data_offset,
                           .other_byte_order = __BYTE_ORDER__ != __ORDER_BIG_ENDIAN__};
        *image = (fits_image){array, found.scale, found.zero};
        return STOKER_OK;
    }
    return unit == FITS_FIRST_IMAGE ? FAIL_SAMPLE(error, "the file has no image")
                                    : FAIL_SAMPLE(error, "the file has no unit %" PRId64, unit);
}
