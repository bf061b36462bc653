/* Tells from a file's content which codec decodes it, or why none does. */
#include "base/host.h"
#include "codecs/codec.h"
#include "codecs/frame_list.h"

static const image_codec *const codecs[] = {&jpeg_codec, &png_codec, &webp_codec,
                                            &bmp_codec,  &gif_codec, &pnm_codec};

const char *const image_extensions[] = {"jpg", "jpeg", "jpe",  "jfif", "png", "webp", "bmp",  "gif",
                                        "pbm", "pgm",  "ppm",  "pnm",  "pam", "tif",  "tiff", "jp2",
                                        "j2k", "avif", "heic", "heif", "hif", "jxl",  "apng", "mpo",
                                        "jpx", "jpf",  "j2c",  "jpc",  NULL};

typedef struct signature {
    const char *format;
    size_t offset;
    const char *bytes;
    size_t count;
} signature;

#define AT(offset, text) offset, text, sizeof(text) - 1

static const struct {
    signature mark;
    host_service service;
    module_format codec;
} in_modules[] = {
    {{"TIFF", AT(0, "II*\0")}, HOST_TIFF, FORMAT_TIFF},
    {{"TIFF", AT(0, "MM\0*")}, HOST_TIFF, FORMAT_TIFF},
    {{"TIFF", AT(0, "II+\0")}, HOST_TIFF, FORMAT_TIFF},
    {{"TIFF", AT(0, "MM\0+")}, HOST_TIFF, FORMAT_TIFF},
    {{"JPEG 2000", AT(4, "jP  \r\n\x87\n")}, HOST_TIFF, FORMAT_JPEG2000},
    {{"JPEG 2000", AT(0, "\xff\x4f\xff\x51")}, HOST_TIFF, FORMAT_JPEG2000},
    {{"AVIF", AT(4, "ftypavi")}, HOST_HEIF, FORMAT_AVIF},
    {{"HEIC", AT(4, "ftyphei")}, HOST_HEIF, FORMAT_HEIC},
    {{"HEIC", AT(4, "ftyphev")}, HOST_HEIF, FORMAT_HEIC},
    {{"HEIC or AVIF", AT(4, "ftypmif1")}, HOST_HEIF, FORMAT_HEIC},
    {{"HEIC or AVIF", AT(4, "ftypmsf1")}, HOST_HEIF, FORMAT_HEIC},
    {{"JPEG XL", AT(4, "JXL \r\n\x87\n")}, HOST_JXL, FORMAT_JPEGXL},
    {{"JPEG XL", AT(0, "\xff\x0a")}, HOST_JXL, FORMAT_JPEGXL},
};

static const signature unsupported[] = {
    {"OpenEXR", AT(0, "v/1\x01")},
    {"PDF", AT(0, "%PDF-")},
    {"Photoshop", AT(0, "8BPS")},
    {"Radiance HDR", AT(0, "#?RADIANCE")},
};

static bool is_marked(const uint8_t *data, size_t size, const signature *mark)
{
    return has_bytes(data, size, mark->offset, mark->bytes, mark->count);
}

/* A missing module costs only the sample, since one stray file may be all that needs it. */
static stoker_status find_in_module(size_t row, const image_codec **codec, stoker_error **error)
{
    const void *table;
    if (host_find(in_modules[row].service, &table, error) != STOKER_OK) {
        error_prefix(error, "the %s format needs a module", in_modules[row].mark.format);
        error_set_code(error, STOKER_BAD_SAMPLE);
        return STOKER_BAD_SAMPLE;
    }
    *codec = ((const image_driver *)table)->codecs[in_modules[row].codec];
    return STOKER_OK;
}

/* Whether the file starts with a tag, and soon has `word`, which is in lower case. */
static bool is_markup_with(const uint8_t *data, size_t size, const char *word)
{
    enum { SEARCHED_BYTES = 512 };
    char start[SEARCHED_BYTES + 1] = {0};
    size_t skipped = HAS_TEXT(data, size, 0, "\xef\xbb\xbf") ? 3 : 0;
    for (size_t i = 0; i < SEARCHED_BYTES && skipped + i < size; i++) {
        uint8_t letter = data[skipped + i];
        start[i] = (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
    }
    return start[strspn(start, " \t\r\n")] == '<' && strstr(start, word);
}

static stoker_status explain_refusal(const uint8_t *data, size_t size, stoker_error **error)
{
    enum { LONGEST_SIGNATURE = 12 };
    if (size == 0)
        return FAIL_SAMPLE(error, "the file is empty");
    if (HAS_TEXT(data, size, 0, "version https://git-lfs"))
        return FAIL_SAMPLE(error, "the file is a git-lfs pointer, not an image; "
                                  "fetch the image with \"git lfs pull\"");
    for (size_t i = 0; i < COUNT_OF(unsupported); i++) {
        if (is_marked(data, size, &unsupported[i]))
            return FAIL_SAMPLE(error, "the %s format is not supported; convert it to PNG or TIFF",
                               unsupported[i].format);
    }
    if (HAS_TEXT(data, size, 0, FRAME_LIST_MARK))
        return FAIL_SAMPLE(error, "this is a list of frames, not one image; use decode_video");
    if (HAS_TEXT(data, size, 0, "\x93NUMPY"))
        return FAIL_SAMPLE(error, "the file is a NumPy array, not an image; use decode_numpy");
    if (is_markup_with(data, size, "<svg") && !is_markup_with(data, size, "<html"))
        return FAIL_SAMPLE(error, "the SVG format is not supported; convert it to PNG or JPEG");
    if (is_markup_with(data, size, "html") || is_markup_with(data, size, "<head") ||
        is_markup_with(data, size, "<body"))
        return FAIL_SAMPLE(error, "the file is an HTML page, not an image (a failed download?)");
    if (size < LONGEST_SIGNATURE)
        return FAIL_SAMPLE(error, "%zu bytes are too few for an image (the file is truncated)",
                           size);
    return FAIL_SAMPLE(error, "not an image in a known format (it starts with %02x %02x %02x %02x)",
                       data[0], data[1], data[2], data[3]);
}

stoker_status codec_find(const uint8_t *data, size_t size, const image_codec **codec,
                         stoker_error **error)
{
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        if (codecs[i]->recognise(data, size)) {
            *codec = codecs[i];
            return STOKER_OK;
        }
    }
    for (size_t i = 0; i < COUNT_OF(in_modules); i++) {
        if (is_marked(data, size, &in_modules[i].mark))
            return find_in_module(i, codec, error);
    }
    return explain_refusal(data, size, error);
}

bool image_is_recognised(const uint8_t *data, size_t size)
{
    const image_codec *codec;
    return codec_find(data, size, &codec, NULL) == STOKER_OK;
}

stoker_status codec_explain(const uint8_t *data, size_t size, stoker_status status,
                            stoker_error **error)
{
    enum { DICOM_PREAMBLE = 128 };
    if (status != STOKER_BAD_SAMPLE || !HAS_TEXT(data, size, DICOM_PREAMBLE, "DICM"))
        return status;
    if (error) {
        stoker_error_free(*error);
        *error = NULL;
    }
    return FAIL_SAMPLE(error, "the DICOM format is not supported; convert it to PNG or TIFF");
}
