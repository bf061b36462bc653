/* Decodes the Netpbm formats P1 to P7: bitmaps, grey and colour, as text or binary, and PAM. */
#include "codecs/codec.h"

typedef struct scanner {
    const uint8_t *next, *end;
} scanner;

typedef struct pnm_file {
    image_header header; /* A bitmap has a palette, since its 1 is black. */
    bool is_text;
    scanner pixels;
} pnm_file;

enum { ANY_DIGITS = INT32_MAX };

static bool is_space(int letter)
{
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

static bool recognise(const uint8_t *data, size_t size)
{
    return size >= 3 && data[0] == 'P' && data[1] >= '1' && data[1] <= '7' &&
           (is_space(data[2]) || data[2] == '#');
}

static void skip_comment(scanner *text)
{
    if (text->next < text->end && *text->next == '#')
        while (text->next < text->end && *text->next != '\n' && *text->next != '\r')
            text->next++;
}

static void skip_blanks(scanner *text)
{
    for (skip_comment(text); text->next < text->end && is_space(*text->next); skip_comment(text))
        text->next++;
}

/* -1 if something else comes next. Saturates at INT32_MAX. */
static int64_t next_number(scanner *text, int max_digits)
{
    skip_blanks(text);
    int64_t number = -1;
    for (; max_digits > 0 && text->next < text->end; max_digits--, text->next++) {
        if (*text->next < '0' || *text->next > '9')
            break;
        number = minimum(maximum(number, 0) * 10 + *text->next - '0', INT32_MAX);
    }
    return number;
}

/* Steps over `word` if it comes next. */
static bool take_word(scanner *text, const char *word)
{
    skip_blanks(text);
    bool found = has_bytes(text->next, text->end - text->next, 0, word, strlen(word));
    text->next += found ? strlen(word) : 0;
    return found;
}

static stoker_status parse_pam(const image_job *job, pnm_file *file, stoker_error **error)
{
    int64_t width = -1, height = -1, depth = -1, max_value = -1;
    const uint8_t *last = memmem(job->data, job->size, "\nENDHDR\n", strlen("\nENDHDR\n"));
    if (!last)
        return FAIL_CUT_HEADER(error, "PAM");
    scanner text = {job->data + 2, last};
    for (skip_blanks(&text); text.next < text.end; skip_blanks(&text)) {
        int64_t *field = take_word(&text, "WIDTH")    ? &width
                         : take_word(&text, "HEIGHT") ? &height
                         : take_word(&text, "DEPTH")  ? &depth
                         : take_word(&text, "MAXVAL") ? &max_value
                                                      : NULL;
        if (field)
            *field = next_number(&text, ANY_DIGITS);
        else if (!take_word(&text, "TUPLTYPE"))
            return FAIL_SAMPLE(error, "damaged PAM: its header has a line of no known kind");
        else if (take_word(&text, "RGB") || take_word(&text, "GRAYSCALE") ||
                 take_word(&text, "BLACKANDWHITE"))
            take_word(&text, "_ALPHA");
        else
            return FAIL_SAMPLE(error, "a PAM must be grey or RGB, with or without alpha");
    }
    if (depth < 1 || depth > 4 || max_value < 1 || max_value > UINT16_MAX)
        return FAIL_SAMPLE(error, "a PAM must have a DEPTH of 1 to 4 and a MAXVAL of 1 to 65535");
    *file = (pnm_file){.header = {.width = width,
                                  .height = height,
                                  .channels = (int)depth,
                                  .max_value = (int)max_value,
                                  .most_pixels_a_byte = 1},
                       .pixels = {last + strlen("\nENDHDR\n"), job->data + job->size}};
    return STOKER_OK;
}

static stoker_status parse(const image_job *job, pnm_file *file, stoker_error **error)
{
    int kind = job->data[1] - '0';
    if (kind == 7)
        return parse_pam(job, file, error);
    bool is_bitmap = kind % 3 == 1;
    scanner text = {job->data + 2, job->data + job->size};
    int64_t width = next_number(&text, ANY_DIGITS);
    int64_t height = next_number(&text, ANY_DIGITS);
    int64_t max_value = is_bitmap ? 1 : next_number(&text, ANY_DIGITS);
    skip_comment(&text);
    if (text.next == text.end)
        return FAIL_CUT_HEADER(error, "PNM");
    if (width < 0 || height < 0 || max_value < 0 || !is_space(*text.next))
        return FAIL_SAMPLE(error, "damaged PNM: its header has something other than numbers");
    if (max_value < 1 || max_value > UINT16_MAX)
        return FAIL_SAMPLE(error, "damaged PNM: its largest value is given as %lld",
                           (long long)max_value);
    *file = (pnm_file){.header = {.width = width,
                                  .height = height,
                                  .channels = kind % 3 == 0 ? 3 : 1,
                                  .max_value = (int)max_value,
                                  .most_pixels_a_byte = is_bitmap ? 8 : 1,
                                  .has_palette = is_bitmap},
                       .is_text = kind <= 3,
                       .pixels = {text.next + 1, text.end}};
    return STOKER_OK;
}

static stoker_status read_header(const image_job *job, image_header *header, stoker_error **error)
{
    pnm_file file;
    TRY(parse(job, &file, error));
    *header = file.header;
    return STOKER_OK;
}

static stoker_status read_text(const image_job *job, pnm_file *file, image_rectangle area,
                               raster *result, stoker_error **error)
{
    const image_header *header = &file->header;
    TRY(raster_new(job, result, header->height, header->width, header->channels, header->max_value,
                   error));
    int64_t row_values = header->width * header->channels;
    for (int64_t i = 0; i < header->height * row_values; i++) {
        /* A bitmap's digits need no space between them. */
        int64_t value = next_number(&file->pixels, header->has_palette ? 1 : ANY_DIGITS);
        if (value < 0 && file->pixels.next == file->pixels.end)
            return FAIL_CUT_ROWS(error, "PNM", i / row_values, header->height);
        if (value < 0 || value > header->max_value)
            return FAIL_SAMPLE(error, "damaged PNM: row %lld has a value that is not 0 to %d",
                               (long long)(i / row_values), header->max_value);
        if (header->max_value > UINT8_MAX)
            ((uint16_t *)result->data)[i] = value;
        else
            result->data[i] = value;
    }
    raster_crop(result, area);
    return STOKER_OK;
}

static stoker_status read_binary(const image_job *job, const pnm_file *file, image_rectangle area,
                                 raster *result, stoker_error **error)
{
    const image_header *header = &file->header;
    int64_t value_bytes = header->max_value > UINT8_MAX ? 2 : 1;
    int64_t stride = header->has_palette ? divide_up(header->width, 8)
                                         : header->width * header->channels * value_bytes;
    int64_t rows = (file->pixels.end - file->pixels.next) / stride;
    if (rows < header->height)
        return FAIL_CUT_ROWS(error, "PNM", rows, header->height);

    TRY(raster_new(job, result, area.height, area.width, header->channels, header->max_value,
                   error));
    int64_t first = area.left * header->channels, count = area.width * header->channels;
    for (int64_t row = 0; row < area.height; row++) {
        const uint8_t *source = file->pixels.next + (area.top + row) * stride;
        uint8_t *target = raster_row(result, row);
        if (header->has_palette) {
            for (int64_t i = 0; i < count; i++)
                target[i] = source[(first + i) / 8] >> (7 - (first + i) % 8) & 1;
        } else if (value_bytes == 2) {
            for (int64_t i = 0; i < count; i++)
                ((uint16_t *)target)[i] = big_16(source + 2 * (first + i));
        } else {
            memcpy(target, source + first, count);
        }
    }
    return STOKER_OK;
}

static stoker_status decode(const image_job *job, const image_header *header, image_rectangle area,
                            raster *result, stoker_error **error)
{
    pnm_file file;
    TRY(parse(job, &file, error));
    TRY(file.is_text ? read_text(job, &file, area, result, error)
                     : read_binary(job, &file, area, result, error));
    if (header->has_palette) {
        TRY(raster_add_palette(job, result, error));
        result->palette[0] = (colour){UINT8_MAX, UINT8_MAX, UINT8_MAX, UINT8_MAX};
    }
    return STOKER_OK;
}

const image_codec pnm_codec = {"PNM", recognise, read_header, decode};
