/* decode_nifti: the bytes of a NIfTI file to a volume and its affine. */
#include "base/host.h"
#include "datasets/arrays/nifti.h"
#include "kernels/tensor/intensity.h"
#include "operators/sources/array_file.h"
#include "operators/volume/orientation.h"
#include "operators/volume/scan_roles.h"
#include "operators/volume/volume_set.h"

enum { BLOCK = 1024, CACHE_LINE = 64 };
static const char *const layouts[] = {"CDHW", "DHWC", "DHW", NULL};

typedef struct decode_nifti {
    array_file file; /* Its field is the output. */
    const nifti_driver *driver;
    const char *orientation, *affine_name;
    const char *input_name; /* NULL for the file that an error names anyway. */
    double non_finite;
    int first_axis, channel_axis; /* The second is -1 if there is none. */
    int64_t channels;
    bool is_mask, has_affine, gives_spacing, replaces;
} decode_nifti;

static stoker_status find_channels(const array_file *file, const source *bytes, stored_array *found,
                                   stoker_error **error)
{
    nifti_header header;
    TRY(nifti_find_header(((const decode_nifti *)file)->driver,
                          (span){(const uint8_t *)bytes->memory, bytes->length}, &header, error));
    found->array.tensor.shape[0] = nifti_channels(&header);
    return STOKER_OK;
}

static stoker_status declare_geometry(decode_nifti *self, stoker_setup *setup,
                                      const stoker_binding *role, stoker_error **error)
{
    if (role->role != STOKER_ROLE_NONE)
        TRY(stoker_setup_bind(setup, role, error));
    self->has_affine = setup_field(setup, self->affine_name);
    if (self->has_affine) {
        const stoker_tensor *known;
        TRY(stoker_setup_input(setup, self->affine_name, &known, error));
        TRY(volume_check_affine(known, self->affine_name, STOKER_INVALID, error));
    } else {
        stoker_tensor affine = {sizeof affine, .dtype = STOKER_FLOAT64, .rank = 2, .shape = {4, 4}};
        TRY(stoker_setup_output(setup, self->affine_name, &affine, error));
        TRY(scan_bind_affine(setup, role, self->affine_name, error));
    }
    const char *name = stoker_setup_string(setup, "spacing_output", 0);
    stoker_tensor spacing = {sizeof spacing, .dtype = STOKER_FLOAT64, .rank = 1, .shape = {SPACE}};
    self->gives_spacing = name;
    return name ? stoker_setup_output(setup, name, &spacing, error) : STOKER_OK;
}

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    decode_nifti *self = state;
    TRY(file_bytes_input(setup, error));
    self->orientation = stoker_setup_string(setup, "orientation", 0);
    if (self->orientation && !orientation_is_valid(self->orientation))
        return FAIL_INVALID(error,
                            "orientation needs one each of R or L, A or P, and S or I, as in "
                            "\"RAS\"");
    const char *name = stoker_setup_string(setup, "output", 0);
    name = name ? name : "image";
    self->affine_name = stoker_setup_string(setup, "affine", 0);
    self->input_name = strcmp(setup_input_name(setup), "data") ? setup_input_name(setup) : NULL;
    self->replaces = stoker_setup_count(setup, "non_finite");
    self->non_finite = stoker_setup_float(setup, "non_finite", 0);
    const stoker_binding binding = scan_role(setup, name, self->affine_name);
    self->is_mask = binding.role == STOKER_ROLE_MASK;
    const char *layout = stoker_setup_string(setup, "layout", 0);
    layout = layout ? layout : self->is_mask ? "DHW" : "CDHW";
    stoker_tensor *field = &self->file.field;
    *field =
        (stoker_tensor){sizeof *field, .rank = (int)strlen(layout),
                        .dtype = setup_dtype(setup, self->is_mask ? STOKER_UINT8 : STOKER_FLOAT32)};
    memcpy(field->layout, layout, field->rank);
    self->first_axis = tensor_axis(field, 'D');
    self->channel_axis = tensor_axis(field, 'C');
    self->channels = self->channel_axis < 0 ? 1 : stoker_setup_int(setup, "channels", 0);
    TRY(host_find(HOST_NIFTI, (const void **)&self->driver, error));
    if (!self->channels) {
        if (stoker_setup_defer(setup))
            return STOKER_OK;
        stored_array first;
        self->file.find = find_channels;
        TRY(array_file_find_first(&self->file, setup, &first, error));
        self->channels = first.array.tensor.shape[0];
    }
    for (int axis = 0; axis < field->rank; axis++)
        field->shape[axis] = axis == self->channel_axis ? self->channels : STOKER_VARIES;
    TRY(stoker_setup_output(setup, NULL, field, error));
    TRY(declare_geometry(self, setup, &binding, error));
    return setup_works_in_place(setup) ? STOKER_OK : stoker_setup_remove(setup, NULL, error);
}

/* Finds how to turn the stored volume, and gives or checks the affine that it then has. */
static stoker_status place(const decode_nifti *self, stoker_sample *sample,
                           const nifti_header *header, axis_order *order, stoker_error **error)
{
    voxel_affine known = {0};
    if (self->has_affine)
        TRY(volume_read_affine(stoker_sample_input(sample, 1), self->affine_name, &known, error));
    char letters[SPACE];
    *order = (axis_order){.axes = {0, 1, 2}};
    if (self->orientation && !self->driver->orientation(&header->affine, letters))
        return FAIL_SAMPLE(error, "the file's affine is flat, so it has no orientation");
    if (self->orientation)
        *order = order_for_letters(letters, self->orientation);
    else if (self->has_affine)
        *order = order_for_affine(&header->affine, &known);
    voxel_affine affine = order_affine(order, header->shape, &header->affine);
    if (self->has_affine && !order_lies_on(order, header->shape, &affine, &known))
        return FAIL_SAMPLE(error, "the voxels of %s lie elsewhere than \"%s\" says; %s",
                           self->is_mask ? "the mask" : "the volume", self->affine_name,
                           self->orientation
                               ? "give orientation only to the step that decodes first"
                               : "if its file's affine is wrong, give affine another name to "
                                 "take it as it is stored");
    const stoker_tensor *output;
    if (!self->has_affine) {
        TRY(stoker_sample_output(sample, 1, NULL, &output, error));
        memcpy(output->data, affine.rows, sizeof affine.rows);
    }
    if (self->gives_spacing) {
        TRY(stoker_sample_output(sample, self->has_affine ? 1 : 2, NULL, &output, error));
        for (int axis = 0; axis < SPACE; axis++)
            ((double *)output->data)[axis] = voxel_affine_spacing(&affine, axis);
    }
    return STOKER_OK;
}

/* Labels that were saved with a slope come back a little off. */
static stoker_status check_whole(const decode_nifti *self, const double *values, const void *stored,
                                 int64_t count, stoker_error **error)
{
    const stoker_dtype dtype = self->file.field.dtype;
    const double tolerance = self->is_mask ? 0.1 : 0.5;
    double kept[BLOCK];
    values_convert(kept, STOKER_FLOAT64, stored, dtype, count);
    for (int64_t i = 0; i < count; i++) {
        if (!(fabs(kept[i] - values[i]) <= tolerance))
            return FAIL_SAMPLE(error, "the file has the value %g, which %s cannot hold; set dtype",
                               values[i], stoker_dtype_name(dtype));
    }
    return STOKER_OK;
}

/* False only if it is sure. */
static bool may_lack_numbers(const void *values, stoker_dtype dtype, int64_t count)
{
    return dtype == STOKER_FLOAT32 ? !intensities_are_finite(values, count) : dtype_is_float(dtype);
}

static stoker_status convert(const decode_nifti *self, const nifti_header *header,
                             const char *stored, int64_t total, char *target, stoker_error **error)
{
    const stoker_dtype dtype = self->file.field.dtype;
    const bool scaled = header->slope != 1 || header->intercept != 0;
    const bool replaces = self->replaces && may_lack_numbers(stored, header->dtype, total);
    if (!scaled && !replaces && (dtype_is_float(dtype) || dtype == header->dtype)) {
        values_convert(target, dtype, stored, header->dtype, total);
        return STOKER_OK;
    }
    for (int64_t first = 0; first < total; first += BLOCK) {
        double block[BLOCK];
        int64_t count = minimum(BLOCK, total - first);
        char *to = target + first * stoker_dtype_size(dtype);
        values_convert(block, STOKER_FLOAT64, stored + first * stoker_dtype_size(header->dtype),
                       header->dtype, count);
        for (int64_t i = 0; scaled && i < count; i++)
            block[i] = block[i] * header->slope + header->intercept;
        for (int64_t i = 0; replaces && i < count; i++)
            block[i] = isfinite(block[i]) ? block[i] : self->non_finite;
        values_convert(to, dtype, block, STOKER_FLOAT64, count);
        if (!dtype_is_float(dtype) && dtype != STOKER_BOOL)
            TRY(check_whole(self, block, to, count, error));
    }
    return STOKER_OK;
}

/* The stored values, with the axes and the shape that the output has. */
static stoker_tensor turned_view(const decode_nifti *self, const nifti_header *header,
                                 const axis_order *order, const void *values)
{
    stoker_tensor view = self->file.field;
    view.dtype = header->dtype;
    view.data = (void *)values;
    int64_t size = (int64_t)stoker_dtype_size(header->dtype), strides[SPACE + 1];
    strides[0] = size * header->components;
    for (int axis = 0; axis < SPACE; axis++)
        strides[axis + 1] = strides[axis] * header->shape[axis];
    if (self->channel_axis >= 0)
        view.strides[self->channel_axis] = header->components > 1 ? size : strides[SPACE];
    for (int axis = 0, own = self->first_axis; axis < SPACE; axis++, own++) {
        view.shape[own] = header->shape[order->axes[axis]];
        view.strides[own] = strides[order->axes[axis]];
        if (order->flips[axis])
            view = tensor_narrowed(&view, own, view.shape[own] - 1, view.shape[own], -1);
    }
    return view;
}

static stoker_status check_channels(const decode_nifti *self, const nifti_header *header,
                                    stoker_error **error)
{
    int64_t channels = nifti_channels(header);
    if (header->components > 1 && channels != header->components)
        return FAIL_SAMPLE(error, "a series of RGB volumes is not supported");
    if (channels != self->channels)
        return FAIL_SAMPLE(
            error, "the file has %" PRId64 " channels, but the field has %" PRId64 "%s", channels,
            self->channels, self->channel_axis < 0 ? "; give a layout with C" : "");
    return STOKER_OK;
}

static stoker_status decode(const decode_nifti *self, stoker_sample *sample, stoker_error **error)
{
    const stoker_tensor *data = stoker_sample_input(sample, 0), *output;
    const span file = {data->data, data->shape[0]};
    nifti_header header;
    axis_order order;
    const void *values;
    TRY(nifti_find_header(self->driver, file, &header, error));
    TRY(check_channels(self, &header, error));
    TRY(place(self, sample, &header, &order, error));
    TRY(nifti_find_values(file, &header, sample_arena(sample), &values, error));
    stoker_tensor view = turned_view(self, &header, &order, values);
    TRY(stoker_sample_output(sample, 0, view.shape, &output, error));

    /* A slab at a time, so that converting finds the turned values in the cache. A slab along the
     * file's fastest axis must be thick enough to use the whole of each cache line. */
    stoker_tensor whole = volume_strided_view(&view, self->first_axis);
    const int64_t thickness =
        order.axes[0] == 0 ? CACHE_LINE / (int64_t)stoker_dtype_size(header.dtype) : 1;
    char *turned =
        stoker_sample_scratch(sample, tensor_bytes(&whole) / whole.shape[0] / whole.shape[1] *
                                          minimum(thickness, whole.shape[1]));
    if (!turned)
        return FAIL_MEMORY(error);
    char *target = output->data;
    for (int64_t channel = 0; channel < whole.shape[0]; channel++) {
        stoker_tensor volume = tensor_at(&whole, 0, channel);
        for (int64_t z = 0; z < volume.shape[0]; z += thickness) {
            stoker_tensor from =
                tensor_narrowed(&volume, 0, z, minimum(thickness, volume.shape[0] - z), 1);
            stoker_tensor to = from;
            tensor_set_contiguous(&to, turned);
            tensor_copy(&from, &to);
            TRY(convert(self, &header, turned, stoker_tensor_count(&to), target, error));
            target += stoker_tensor_count(&to) * stoker_dtype_size(output->dtype);
        }
    }
    return STOKER_OK;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const decode_nifti *self = state;
    stoker_status status = decode(self, sample, error);
    if (status == STOKER_BAD_SAMPLE && self->input_name)
        error_prefix(error, "its \"%s\"", self->input_name);
    return status;
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("orientation", STRING,
                      "Where D, H and W are to grow towards, such as \"RAS\" for right, anterior "
                      "and superior. Axes are swapped and flipped to come nearest to it. By "
                      "default they stay as stored.")},
    {STOKER_PARAMETER(
         "affine", STRING,
         "The field that takes a voxel's indices to the world. If the sample has it "
         "already, the volume is swapped and flipped to fit it, and must then lie "
         "within a quarter of a voxel of it. It then follows the volume that has that affine."),
     .default_json = "\"affine\""},
    {STOKER_PARAMETER("spacing_output", STRING,
                      "A field to write the file's spacing along D, H and W to, as float64.")},
    {STOKER_PARAMETER("non_finite", FLOAT,
                      "What NaN and infinities become, as outside the brain in some MRI. By "
                      "default they stay.")},
    {STOKER_PARAMETER("layout", CHOICE, "By default CDHW, or DHW for a mask."), .choices = layouts},
    {STOKER_PARAMETER("channels", INT,
                      "How many each file has; by default as the first sound one."),
     .minimum = 1, .maximum = LONGEST_EDGE},
    {DTYPE_PARAMETER("By default float32, or uint8 for a mask. A value beyond an integer type, or "
                     "a label that is not whole, makes a bad sample.")},
    {0},
};

const stoker_operator decode_nifti_operator = {
    .size = sizeof(stoker_operator),
    .name = "decode_nifti",
    .doc = "Decodes a volume and its affine from the bytes of a .nii or .nii.gz file.\n\n"
           "Values and affine equal nibabel's, with its axes i, j and k as D, H and W. Slope and "
           "intercept are applied, and the sform counts before the qform. Further axes, or the "
           "colours of RGB, become channels. The affine follows the volume through later steps. "
           "An output named mask, label, seg or the like is a mask. It needs the nifti module.",
    .input = "data",
    .output = "image",
    .parameters = parameters,
    .extensions = (const char *const[]){"nii", "nii.gz", NULL},
    .state_size = sizeof(decode_nifti),
    .setup = setup,
    .run = run,
};
