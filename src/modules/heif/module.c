/* The HEIF module: AVIF and HEIC pictures. */
#include "base/host.h"
#include "codecs/box.h"
#include "heif.h"

/* The first brand may be one that both codings have. */
static const heif_coding *coding_of(const image_job *job)
{
    const box brands = box_find((box){job->data, job->size, false}, "ftyp");
    return brands.size && memmem(brands.data, brands.size, "avi", 3) ? &avif_coding : &heic_coding;
}

static stoker_status read_properties(const image_job *job, heif_properties *stated,
                                     stoker_error **error)
{
    const heif_coding *coding = coding_of(job);
    TRY(heif_read_properties(job, coding->name, stated, error));
    /* A picture over the limit is refused by its coded size, however little of it is shown. */
    if (stated->width > job->options.max_pixels / maximum(stated->height, 1)) {
        stated->aperture = (image_rectangle){0, 0, stated->height, stated->width};
        stated->bits = 8;
        return STOKER_OK;
    }
    TRY(coding->inspect(job, stated, error));
    if (stated->bits < 8 || stated->bits > 16)
        return FAIL_SAMPLE(error, "damaged %s: it does not say how its pixels are coded",
                           coding->name);
    return STOKER_OK;
}

/* EXIF's orientation only repeats what the properties say, and the standard has it ignored. */
static stoker_status read_header(const image_job *job, image_header *header, stoker_error **error)
{
    static const int exif_numbers[2][2][2] = {{{1, 2}, {4, 3}}, {{5, 8}, {6, 7}}};
    heif_properties stated;
    TRY(read_properties(job, &stated, error));
    const orientation turn = stated.turn;
    *header = (image_header){
        .width = stated.aperture.width,
        .height = stated.aperture.height,
        .channels = (stated.is_grey ? 1 : 3) + stated.has_alpha,
        .max_value = (1 << stated.bits) - 1,
        .orientation.exif = exif_numbers[turn.transpose][turn.reverse_rows][turn.reverse_columns],
        .hdr = stated.hdr};
    return STOKER_OK;
}

static stoker_status decode(const image_job *job, const image_header *header, image_rectangle area,
                            raster *result, stoker_error **error)
{
    (void)header;
    heif_properties stated;
    TRY(read_properties(job, &stated, error));
    area.top += stated.aperture.top;
    area.left += stated.aperture.left;
    return coding_of(job)->decode(job, &stated, area, result, error);
}

static stoker_status start(stoker_error **error)
{
    static const image_codec avif = {.name = "AVIF", .read_header = read_header, .decode = decode};
    static const image_codec heic = {.name = "HEIC", .read_header = read_header, .decode = decode};
    static const image_driver driver = {{[FORMAT_AVIF] = &avif, [FORMAT_HEIC] = &heic}};
    return stoker_private_offer(HOST_VERSION, HOST_HEIF, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
