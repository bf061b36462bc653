/* decode_fits: the bytes of a FITS file to one of its images. */
#include <math.h>

#include "datasets/arrays/fits.h"
#include "operators/sources/array_file.h"

/* FITS stores an integer of the other signedness with a `zero` of half its range. */
static stoker_dtype dtype_of_values(const fits_image *image)
{
    stoker_dtype stored = image->array.tensor.dtype;
    double half = ldexp(1, 8 * (int)stoker_dtype_size(stored) - 1);
    if (dtype_is_float(stored) || (image->scale == 1 && image->zero == 0))
        return stored;
    if (image->scale == 1 && stored == STOKER_UINT8 && image->zero == -half)
        return STOKER_INT8;
    if (image->scale == 1 && stored != STOKER_UINT8 && image->zero == half)
        return stored == STOKER_INT16   ? STOKER_UINT16
               : stored == STOKER_INT32 ? STOKER_UINT32
                                        : STOKER_UINT64;
    return stoker_dtype_size(stored) > 2 ? STOKER_FLOAT64 : STOKER_FLOAT32;
}

static stoker_status find(const array_file *self, const source *bytes, stored_array *found,
                          stoker_error **error)
{
    fits_image image;
    TRY(fits_find_image(bytes, self->part, &image, error));
    *found = (stored_array){image.array, image.scale, image.zero, .dtype = dtype_of_values(&image)};
    return STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    array_file *self = state;
    self->find = find;
    self->part =
        stoker_setup_count(setup, "hdu") ? stoker_setup_int(setup, "hdu", 0) : FITS_FIRST_IMAGE;
    return array_file_setup(self, setup, error);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("hdu", INT, "The unit, counted from 0; by default the first with an image."),
     .maximum = 1 << 20},
    {ARRAY_SHAPE_PARAMETER},
    {LAYOUT_PARAMETER("A capital letter for each axis, such as \"HW\".")},
    {ARRAY_DTYPE_PARAMETER},
    {0},
};

const stoker_operator decode_fits_operator = {
    .size = sizeof(stoker_operator),
    .name = "decode_fits",
    .doc =
        "Decodes an image or a cube from the bytes of a FITS file.\n\n"
        "NAXIS1 is the last axis, and BSCALE and BZERO are applied, as in Astropy; BLANK is not. "
        "Tables and compressed images are bad samples. The first sound sample fixes dtype and "
        "rank, unless the parameters do.",
    .input = "data",
    .parameters = parameters,
    .extensions = (const char *const[]){"fits", "fit", "fts", NULL},
    .state_size = sizeof(array_file),
    .setup = setup,
    .run = array_file_run,
};
