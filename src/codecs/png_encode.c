/* Writes PNG files, through libpng. */
#include "codecs/png_encode.h"

#include <png.h>
#include <stdlib.h>

#include "base/error.h"

/* Keeps libpng's size macros, which work in 32 bits, from overflowing. */
#define MAX_PIXELS (INT64_C(1) << 29)

stoker_status png_encode(const uint8_t *pixels, int64_t width, int64_t height, int channels,
                         void **png, size_t *png_size, stoker_error **error)
{
    static const int formats[] = {PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB, PNG_FORMAT_RGBA};
    if (channels < 1 || channels > 4 || width < 1 || height < 1 || width > MAX_PIXELS / height)
        return FAIL_INVALID(error, "cannot write a PNG of %lldx%lld pixels", (long long)width,
                            (long long)height);
    png_image picture = {.version = PNG_IMAGE_VERSION,
                         .width = width,
                         .height = height,
                         .format = formats[channels - 1]};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(picture);
    void *file = malloc(size);
    if (!file)
        return FAIL_MEMORY(error);
    if (!png_image_write_to_memory(&picture, file, &size, 0, pixels, 0, NULL)) {
        free(file);
        return FAIL(error, STOKER_NO_MEMORY, "cannot write a PNG: %s", picture.message);
    }
    *png = file;
    *png_size = size;
    return STOKER_OK;
}
