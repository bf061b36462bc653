/* Encodes a sample's decoded pictures for storing. */
#include "tools/pack/pictures.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "codecs/jpeg/encode.h"
#include "codecs/png_encode.h"

typedef struct encoding {
    int quality;
    bool lossless;
    size_t pictures, main_picture; /* Only the main one may lose detail: others are masks. */
} encoding;

static bool is_encodable(const stoker_tensor *field)
{
    return field->dtype == STOKER_UINT8 &&
           (strcmp(field->layout, "HW") == 0 ||
            (strcmp(field->layout, "HWC") == 0 && field->shape[2] <= 4));
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    encoding *self = state;
    *self = *(const encoding *)stoker_setup_user(setup);
    bool has_data = false;
    const char *name;
    for (size_t i = 0; (name = stoker_setup_field_name(setup, i)); i++)
        has_data |= strcmp(name, "data") == 0;
    const stoker_tensor bytes = {
        .size = sizeof bytes, .dtype = STOKER_UINT8, .rank = 1, .shape = {STOKER_VARIES}};
    for (size_t i = 0; (name = stoker_setup_field_name(setup, i)); i++) {
        const stoker_tensor *field;
        TRY(stoker_setup_input(setup, name, &field, error));
        if (!is_encodable(field))
            continue;
        if (!has_data && strcmp(name, "image") == 0) {
            self->main_picture = self->pictures;
            TRY(stoker_setup_remove(setup, name, error));
            name = "data";
        }
        TRY(stoker_setup_output(setup, name, &bytes, error));
        self->pictures++;
    }
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const encoding *self = state;
    for (size_t input = 0, output = 0; output < self->pictures; input++) {
        const stoker_tensor *picture = stoker_sample_input(sample, input), *encoded;
        if (!picture)
            return FAIL_SAMPLE(error, "a picture has more than four channels");
        if (!is_encodable(picture))
            continue;
        int64_t height = picture->shape[0], width = picture->shape[1];
        int channels = picture->rank == 3 ? (int)picture->shape[2] : 1;
        void *file;
        size_t size;
        if (output == self->main_picture && !self->lossless && channels % 2)
            TRY(jpeg_encode(picture->data, width, height, channels, self->quality, &file, &size,
                            error));
        else
            TRY(png_encode(picture->data, width, height, channels, &file, &size, error));
        stoker_status status =
            stoker_sample_output(sample, output++, &(int64_t){(int64_t)size}, &encoded, error);
        if (status == STOKER_OK)
            memcpy(encoded->data, file, size);
        free(file);
        TRY(status);
    }
    return STOKER_OK;
}

stoker_step *picture_encoding_step(int quality, bool lossless)
{
    static const stoker_operator op = {
        .size = sizeof op,
        .name = "pack",
        .doc = "Encodes pictures for storing.",
        .state_size = sizeof(encoding),
        .setup = setup,
        .run = run,
    };
    encoding *settings = malloc(sizeof *settings);
    if (!settings)
        return NULL;
    *settings = (encoding){.quality = quality, .lossless = lossless, .main_picture = SIZE_MAX};
    return stoker_step_new_custom(&op, settings, free);
}
