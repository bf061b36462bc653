/* A contact sheet of the pictures in a batch. */
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "codecs/png.h"
#include "kernels/element.h"
#include "kernels/picture.h"
#include "loader/loader.h"
#include "loader/remote.h"

enum { LARGEST_CELL = 512, GAP = 4, BACKGROUND = 32, RGB = 3 };

typedef struct sheet {
    const plan *plan;
    const stoker_batch *batch;
    const plan_value *field;
    arena memory;
    double scale[RGB], offset[RGB]; /* From the field's values to 0..255. */
    int64_t cell_height, cell_width;
    picture canvas;
} sheet;

static stoker_tensor row_of(const sheet *self, int64_t row)
{
    const batch_field *field = &self->batch->fields[self->field->field];
    if (field->ragged)
        return field->ragged[row].tensor;
    stoker_tensor tensor = self->field->declared;
    memcpy(tensor.shape, field->dense.shape + 1, tensor.rank * sizeof(int64_t));
    tensor_set_contiguous(&tensor, (char *)field->dense.data + row * field->row_bytes);
    return tensor;
}

static const plan_step *writer_of(const plan *built, const plan_value *value)
{
    for (const plan_step *step = built->steps;; step++) {
        for (size_t i = 0; i < step->outputs.count; i++) {
            if (step->outputs.items[i] == value)
                return step;
        }
    }
}

static bool is_constant(const plan_step *step)
{
    for (size_t i = 0; i < step->variable_count; i++) {
        if (step->variables[i].kind != VARIABLE_CONSTANT)
            return false;
    }
    return !step->sometimes;
}

static stoker_status undo_map(sheet *self, const plan *built, const plan_step *step,
                              stoker_error **error)
{
    runner with;
    stoker_value_map map = {.size = sizeof map};
    stoker_status status = runner_open(&with, built, error);
    if (status == STOKER_OK) {
        with.values[step->inputs.items[0]->number] = step->inputs.items[0]->declared;
        status = runner_enter(&with, step, error);
    }
    if (status == STOKER_OK)
        status = step->known->op.value_map(step->state, &with, &map, error);
    for (size_t channel = 0; status == STOKER_OK && map.count && channel < RGB; channel++) {
        size_t item = map.count < RGB ? 0 : channel;
        self->scale[channel] /= map.scale[item];
        self->offset[channel] = (self->offset[channel] - map.offset[item]) / map.scale[item];
    }
    runner_close(&with);
    return status;
}

static bool keeps_range(const plan_step *step, const plan_value *output)
{
    const plan_value *input = step->inputs.count ? step->inputs.items[0] : NULL;
    return input && !step->known->op.value_map && tensor_is_picture(&input->declared) &&
           input->declared.dtype == output->declared.dtype;
}

/* Walks back from the field and inverts the constant value maps on the way. Other steps that keep
 * a picture's dtype are taken to keep its range, and the parts of concat to be like the first. */
static stoker_status find_levels(sheet *self, stoker_error **error)
{
    const plan *built = self->plan;
    const plan_value *value = self->field;
    for (int channel = 0; channel < RGB; channel++)
        self->scale[channel] = 1;
    for (;;) {
        const plan_step *step = writer_of(built, value);
        if (step == built->steps && built->first_part) {
            built = built->first_part;
            value = built->fields.items[value_list_find(&built->fields, value->name)];
            continue;
        }
        if (step->known->op.value_map && is_constant(step))
            TRY(undo_map(self, built, step, error));
        else if (!keeps_range(step, value))
            break;
        value = step->inputs.items[0];
    }
    for (int channel = 0; channel < RGB; channel++) {
        self->scale[channel] *= UINT8_MAX / dtype_full_scale(value->declared.dtype);
        self->offset[channel] *= UINT8_MAX / dtype_full_scale(value->declared.dtype);
    }
    return STOKER_OK;
}

static picture rgb_picture(arena *scratch, int64_t height, int64_t width)
{
    return (picture){arena_take(scratch, size_of_array(height, size_of_array(width, RGB))),
                     STOKER_UINT8,
                     height,
                     width,
                     RGB,
                     width * RGB,
                     RGB,
                     1};
}

/* The first frame as 8-bit RGB; with fewer than three channels, the first as grey. */
static picture to_rgb(const sheet *self, const stoker_tensor *tensor, arena *scratch)
{
    int rows = tensor_axis(tensor, 'H'), channels = tensor_axis(tensor, 'C');
    int64_t channel_stride =
        channels >= 0 && tensor->shape[channels] >= RGB ? tensor->strides[channels] : 0;
    picture shown = rgb_picture(scratch, tensor->shape[rows], tensor->shape[rows + 1]);
    for (int64_t i = 0; shown.data && i < shown.height * shown.width * RGB; i++) {
        int64_t channel = i % RGB, x = i / RGB % shown.width, y = i / RGB / shown.width;
        const char *element = (const char *)tensor->data + y * tensor->strides[rows] +
                              x * tensor->strides[rows + 1] + channel * channel_stride;
        element_store(shown.data + i, STOKER_UINT8,
                      element_load(element, tensor->dtype) * self->scale[channel] +
                          self->offset[channel]);
    }
    return shown;
}

/* How large a picture is shown: as it is, unless that is larger than a cell may be. */
static void shown_size(const stoker_tensor *tensor, int64_t *height, int64_t *width)
{
    const int64_t *size = tensor->shape + tensor_axis(tensor, 'H');
    int64_t longest = maximum(maximum(size[0], size[1]), LARGEST_CELL);
    *height = maximum(1, size[0] * LARGEST_CELL / longest);
    *width = maximum(1, size[1] * LARGEST_CELL / longest);
}

static stoker_status draw_cell(sheet *self, int64_t row, int64_t columns, stoker_error **error)
{
    stoker_tensor tensor = row_of(self, row);
    if (stoker_tensor_count(&tensor) == 0)
        return STOKER_OK;
    picture cell = self->canvas;
    shown_size(&tensor, &cell.height, &cell.width);
    int64_t top =
        GAP + row / columns * (self->cell_height + GAP) + (self->cell_height - cell.height) / 2;
    int64_t left =
        GAP + row % columns * (self->cell_width + GAP) + (self->cell_width - cell.width) / 2;
    cell.data += top * cell.row_stride + left * RGB;

    arena scratch = {0};
    row_store store;
    picture source = to_rgb(self, &tensor, &scratch);
    axis down = {{0, source.height}, cell.height, {0, cell.height}, .flip = false};
    axis across = {{0, source.width}, cell.width, {0, cell.width}, .flip = false};
    bool drawn = source.data &&
                 row_store_open(&store, &self->plan->kernels, STOKER_UINT8, &cell,
                                &(stoker_value_map){0}, &scratch) &&
                 resample(&source, &down, &across, STOKER_FILTER_BILINEAR, &store, &scratch);
    arena_free(&scratch);
    return drawn ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status draw_sheet(sheet *self, int64_t columns, stoker_error **error)
{
    int64_t count = self->batch->rows;
    TRY(find_levels(self, error));
    for (int64_t row = 0; row < count; row++) {
        stoker_tensor tensor = row_of(self, row);
        int64_t height, width;
        shown_size(&tensor, &height, &width);
        self->cell_height = maximum(self->cell_height, height);
        self->cell_width = maximum(self->cell_width, width);
    }
    columns = columns > 0 ? minimum(columns, count) : (int64_t)ceil(sqrt((double)count));
    self->canvas =
        rgb_picture(&self->memory, GAP + divide_up(count, columns) * (self->cell_height + GAP),
                    GAP + columns * (self->cell_width + GAP));
    if (!self->canvas.data)
        return FAIL_MEMORY(error);
    memset(self->canvas.data, BACKGROUND, self->canvas.height * self->canvas.row_stride);
    for (int64_t row = 0; row < count; row++)
        TRY(draw_cell(self, row, columns, error));
    return STOKER_OK;
}

stoker_status stoker_loader_preview(const stoker_loader *loader, const stoker_batch *batch,
                                    const char *field, int32_t columns, void **png,
                                    size_t *png_size, stoker_error **error)
{
    sheet made = {.plan = &loader->plan, .batch = batch};
    TRY(remote_refuse(loader, "draw a preview", error));
    if (batch->plan_number != loader->plan.number)
        return FAIL_INVALID(error, "the batch is not from this loader");
    if (batch->device && loader->plan.has_device)
        return FAIL_INVALID(error, "a preview needs a batch on the CPU");
    for (size_t i = 0; !made.field && i < loader->plan.fields.count; i++) {
        const plan_value *each = loader->plan.fields.items[i];
        if (tensor_is_picture(&each->declared) && (!field || strcmp(each->name, field) == 0))
            made.field = each;
    }
    if (!made.field) {
        return field ? FAIL_INVALID(error, "the batch has no picture named \"%s\"", field)
                     : FAIL_INVALID(error, "the batch has no picture to show");
    }
    stoker_status status = draw_sheet(&made, columns, error);
    if (status == STOKER_OK)
        status = png_encode(made.canvas.data, made.canvas.width, made.canvas.height, 3, png,
                            png_size, error);
    arena_free(&made.memory);
    return status;
}
