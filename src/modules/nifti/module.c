/* The NIfTI module: headers of version 1 and 2, through nifti_clib.
 *
 * That library's readers open files themselves and print about bad ones, so only its structures and
 * its pure functions are used. Where readers differ, this follows nibabel. */
#include <nifti2_io.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/host.h"
#include "datasets/arrays/nifti_driver.h"

enum { EXTENSION_FLAG_BYTES = 4, LAST_XFORM_CODE = 5 };

static const struct {
    int code;
    stoker_dtype dtype;
    int components;
} datatypes[] = {
    {DT_UINT8, STOKER_UINT8, 1},     {DT_INT8, STOKER_INT8, 1},       {DT_UINT16, STOKER_UINT16, 1},
    {DT_INT16, STOKER_INT16, 1},     {DT_UINT32, STOKER_UINT32, 1},   {DT_INT32, STOKER_INT32, 1},
    {DT_UINT64, STOKER_UINT64, 1},   {DT_INT64, STOKER_INT64, 1},     {DT_RGB24, STOKER_UINT8, 3},
    {DT_FLOAT32, STOKER_FLOAT32, 1}, {DT_FLOAT64, STOKER_FLOAT64, 1}, {DT_RGBA32, STOKER_UINT8, 4},
};

/* Version 2 has the same fields, but wider. */
static nifti_2_header widened(const nifti_1_header *old)
{
    nifti_2_header wide = {
        .sizeof_hdr = old->sizeof_hdr,
        .datatype = old->datatype,
        .vox_offset = fabsf(old->vox_offset) < 0x1p60F ? (int64_t)old->vox_offset : -1,
        .scl_slope = old->scl_slope,
        .scl_inter = old->scl_inter,
        .qform_code = old->qform_code,
        .sform_code = old->sform_code,
        .quatern_b = old->quatern_b,
        .quatern_c = old->quatern_c,
        .quatern_d = old->quatern_d,
        .qoffset_x = old->qoffset_x,
        .qoffset_y = old->qoffset_y,
        .qoffset_z = old->qoffset_z,
    };
    memcpy(wide.magic, old->magic, sizeof old->magic);
    for (int i = 0; i <= NIFTI_AXES; i++) {
        wide.dim[i] = old->dim[i];
        wide.pixdim[i] = old->pixdim[i];
    }
    for (int i = 0; i < 4; i++) {
        wide.srow_x[i] = old->srow_x[i];
        wide.srow_y[i] = old->srow_y[i];
        wide.srow_z[i] = old->srow_z[i];
    }
    return wide;
}

static stoker_status read_fields(span start, nifti_2_header *fields, bool *swapped,
                                 stoker_error **error)
{
    uint32_t size = 0;
    if (start.size >= sizeof size)
        memcpy(&size, start.data, sizeof size);
    *swapped = size > NIFTI_LONGEST_HEADER;
    size = *swapped ? __builtin_bswap32(size) : size;
    if (size != sizeof(nifti_1_header) && size != sizeof(nifti_2_header))
        return FAIL_SAMPLE(error, "this is not a NIfTI file");
    if (start.size < size)
        return FAIL_SAMPLE(error, "the NIfTI header ends early (the file is truncated)");
    if (size == sizeof(nifti_1_header)) {
        nifti_1_header old;
        memcpy(&old, start.data, size);
        if (*swapped)
            nifti_swap_as_nifti1(&old);
        *fields = widened(&old);
    } else {
        memcpy(fields, start.data, size);
        if (*swapped)
            nifti_swap_as_nifti2(fields);
    }
    if (fields->magic[0] != 'n' || fields->magic[1] != '+')
        return FAIL_SAMPLE(error, "this is the header of a NIfTI or Analyze pair, whose voxels are "
                                  "in an .img file; convert the pair to .nii");
    return STOKER_OK;
}

static voxel_affine affine_of(const nifti_2_header *fields, const int64_t *shape)
{
    voxel_affine affine = {.rows[3][3] = 1};
    double spacing[3];
    for (int axis = 0; axis < 3; axis++)
        spacing[axis] = fields->pixdim[axis + 1] == 0 ? 1 : fabs(fields->pixdim[axis + 1]);
    if (fields->sform_code > 0 && fields->sform_code <= LAST_XFORM_CODE) {
        memcpy(affine.rows[0], fields->srow_x, sizeof affine.rows[0]);
        memcpy(affine.rows[1], fields->srow_y, sizeof affine.rows[1]);
        memcpy(affine.rows[2], fields->srow_z, sizeof affine.rows[2]);
    } else if (fields->qform_code > 0 && fields->qform_code <= LAST_XFORM_CODE) {
        nifti_dmat44 qform = nifti_quatern_to_dmat44(
            fields->quatern_b, fields->quatern_c, fields->quatern_d, fields->qoffset_x,
            fields->qoffset_y, fields->qoffset_z, spacing[0], spacing[1], spacing[2],
            fields->pixdim[0] == -1 ? -1 : 1);
        memcpy(affine.rows, qform.m, sizeof affine.rows);
    } else {
        /* Analyze's convention: centred on the origin, with the first axis growing to the left. */
        for (int axis = 0; axis < 3; axis++) {
            double step = axis >= fields->dim[0] ? 1 : axis ? spacing[axis] : -spacing[axis];
            affine.rows[axis][axis] = step;
            affine.rows[axis][3] = -step * (double)(shape[axis] - 1) / 2;
        }
    }
    return affine;
}

static stoker_status read_datatype(int code, nifti_header *header, stoker_error **error)
{
    for (size_t i = 0; i < COUNT_OF(datatypes); i++) {
        header->dtype = datatypes[i].dtype;
        header->components = datatypes[i].components;
        if (datatypes[i].code == code)
            return STOKER_OK;
    }
    return FAIL_SAMPLE(error, "NIfTI's datatype %d (%s) is not supported", code,
                       nifti_datatype_string(code));
}

static stoker_status read_header(span start, nifti_header *header, stoker_error **error)
{
    nifti_2_header fields;
    *header = (nifti_header){.slope = 1};
    TRY(read_fields(start, &fields, &header->other_byte_order, error));
    TRY(read_datatype(fields.datatype, header, error));
    if (fields.dim[0] < 1 || fields.dim[0] > NIFTI_AXES)
        return FAIL_SAMPLE(error, "the NIfTI header gives %" PRId64 " axes", fields.dim[0]);
    for (int axis = 0; axis < NIFTI_AXES; axis++) {
        header->shape[axis] = axis < fields.dim[0] ? fields.dim[axis + 1] : 1;
        if (header->shape[axis] < 1)
            return FAIL_SAMPLE(error, "the NIfTI header gives an axis of length %" PRId64,
                               header->shape[axis]);
    }
    int64_t first = fields.sizeof_hdr + EXTENSION_FLAG_BYTES;
    header->offset = fields.vox_offset ? fields.vox_offset : first;
    if (header->offset < first)
        return FAIL_SAMPLE(error, "the NIfTI header's vox_offset does not lie after it");
    if (header->components == 1 && isfinite(fields.scl_slope) && fields.scl_slope != 0) {
        header->slope = fields.scl_slope;
        header->intercept = fields.scl_inter;
    }
    if (!isfinite(header->intercept))
        return FAIL_SAMPLE(error, "the NIfTI header has a slope, but its intercept is no number");
    header->affine = affine_of(&fields, header->shape);
    for (int i = 0; i < 12; i++) {
        if (!isfinite(header->affine.rows[i / 4][i % 4]))
            return FAIL_SAMPLE(error, "the NIfTI header's affine has a value that is no number");
    }
    return STOKER_OK;
}

/* As nibabel's io_orientation: in the nearest rotation, the pair of an axis and a direction that
 * agree best is settled first. nifti_clib's own choice differs for scans that are very oblique. */
static bool orientation(const voxel_affine *affine, char letters[3])
{
    nifti_dmat33 turn;
    for (int i = 0; i < 9; i++)
        turn.m[i / 3][i % 3] = affine->rows[i / 3][i % 3] / voxel_affine_spacing(affine, i % 3);
    if (!(fabs(nifti_dmat33_determ(turn)) > 1e-12))
        return false;
    turn = nifti_dmat33_polar(turn);
    for (int settled = 0; settled < 3; settled++) {
        int row = 0, axis = 0;
        for (int i = 0; i < 9; i++) {
            if (fabs(turn.m[i % 3][i / 3]) > fabs(turn.m[row][axis])) {
                row = i % 3;
                axis = i / 3;
            }
        }
        letters[axis] = (turn.m[row][axis] > 0 ? "RAS" : "LPI")[row];
        for (int i = 0; i < 3; i++)
            turn.m[row][i] = turn.m[i][axis] = 0;
    }
    return true;
}

static stoker_status start(stoker_error **error)
{
    static const nifti_driver driver = {read_header, orientation};
    return stoker_private_offer(HOST_VERSION, HOST_NIFTI, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
