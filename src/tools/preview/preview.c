/* A contact sheet of the pictures, clips or sounds in a batch. */
#include "tools/preview/preview.h"

#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "codecs/png_encode.h"
#include "kernels/element.h"
#include "loader/loader.h"

enum { LARGEST_CELL = 512, GAP = 4, BACKGROUND = 32 };
/* Of a film strip. */
enum { MOST_FRAMES = 8, LARGEST_FRAME = 192, FRAME_GAP = 2 };

static stoker_tensor frames_first(const stoker_tensor *tensor)
{
    stoker_tensor turned = *tensor;
    if (strcmp(tensor->layout, "CFHW") != 0)
        return turned;
    for (int axis = 0; axis < 2; axis++) {
        turned.shape[axis] = tensor->shape[1 - axis];
        turned.strides[axis] = tensor->strides[1 - axis];
        turned.layout[axis] = tensor->layout[1 - axis];
    }
    return turned;
}

bool preview_is_picture(const stoker_tensor *tensor)
{
    stoker_tensor turned = frames_first(tensor);
    return tensor_is_picture(&turned);
}

stoker_tensor preview_row(const sheet *self, const plan_value *value, int64_t row)
{
    const batch_field *field = &self->batch->fields[value->field];
    if (field->ragged)
        return frames_first(&field->ragged[row].tensor);
    stoker_tensor tensor = value->declared;
    memcpy(tensor.shape, field->dense.shape + 1, tensor.rank * sizeof(int64_t));
    tensor_set_contiguous(&tensor, (char *)field->dense.data + row * field->row_bytes);
    return frames_first(&tensor);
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

/* A frame as 8-bit RGB; with fewer than three channels, the first as grey. */
static picture to_rgb(const sheet *self, const stoker_tensor *tensor, int64_t frame, arena *scratch)
{
    int rows = tensor_axis(tensor, 'H'), channels = tensor_axis(tensor, 'C');
    int64_t channel_stride =
        channels >= 0 && tensor->shape[channels] >= RGB ? tensor->strides[channels] : 0;
    const char *start = preview_frame(tensor, frame);
    picture shown = rgb_picture(scratch, tensor->shape[rows], tensor->shape[rows + 1]);
    for (int64_t i = 0; shown.data && i < shown.height * shown.width * RGB; i++) {
        int64_t channel = i % RGB, x = i / RGB % shown.width, y = i / RGB / shown.width;
        const char *element = start + y * tensor->strides[rows] + x * tensor->strides[rows + 1] +
                              channel * channel_stride;
        element_store(shown.data + i, STOKER_UINT8,
                      element_load(element, tensor->dtype) * self->scale[channel] +
                          self->offset[channel]);
    }
    return shown;
}

static bool is_clip(const stoker_tensor *field)
{
    return preview_is_picture(field) && field->rank > 2 + (tensor_axis(field, 'C') >= 0);
}

static int64_t frames_shown(const stoker_tensor *tensor)
{
    return maximum(1, minimum(preview_frame_count(tensor), MOST_FRAMES));
}

/* A picture is shown as it is, unless that is larger than it may be. */
static void shown_size(const sheet *self, const stoker_tensor *tensor, int64_t *height,
                       int64_t *width)
{
    if (!tensor_is_picture(tensor)) {
        preview_sound_size(self, tensor, height, width);
        return;
    }
    const int64_t *size = tensor->shape + tensor_axis(tensor, 'H');
    int64_t largest = is_clip(tensor) ? LARGEST_FRAME : LARGEST_CELL;
    int64_t longest = maximum(maximum(size[0], size[1]), largest);
    *height = maximum(1, size[0] * largest / longest);
    *width =
        (maximum(1, size[1] * largest / longest) + FRAME_GAP) * frames_shown(tensor) - FRAME_GAP;
}

static stoker_status draw_frame(const sheet *self, const stoker_tensor *tensor,
                                const shown_frame *shown, stoker_error **error)
{
    const picture *cell = &shown->cell;
    if (plan_binding(self->plan, self->field->name).role == STOKER_ROLE_MASK) {
        for (int64_t y = 0; y < cell->height; y++)
            memset(preview_pixel(cell, y, 0), 0, cell->width * RGB);
        preview_draw_mask(tensor, shown, true);
        return STOKER_OK;
    }
    arena scratch = {0};
    row_store store;
    picture source = to_rgb(self, tensor, shown->frame, &scratch);
    axis down = {{0, source.height}, cell->height, {0, cell->height}, .flip = false};
    axis across = {{0, source.width}, cell->width, {0, cell->width}, .flip = false};
    bool drawn = source.data &&
                 row_store_open(&store, self->plan->kernels, STOKER_UINT8, cell,
                                &(stoker_value_map){0}, &scratch) &&
                 resample(&source, &down, &across, STOKER_FILTER_BILINEAR, &store, &scratch);
    arena_free(&scratch);
    if (!drawn)
        return FAIL_MEMORY(error);
    preview_draw_marks(self, shown);
    return STOKER_OK;
}

/* Pictures are centred in `room`. What has a time axis starts at its left. */
static stoker_status draw_cell(const sheet *self, int64_t row, const picture *room,
                               stoker_error **error)
{
    stoker_tensor tensor = preview_row(self, self->field, row);
    if (stoker_tensor_count(&tensor) == 0)
        return STOKER_OK;
    picture cell = *room;
    shown_size(self, &tensor, &cell.height, &cell.width);
    bool centred = tensor_is_picture(&tensor) && !is_clip(&tensor);
    cell.data = preview_pixel(room, (room->height - cell.height) / 2,
                              centred ? (room->width - cell.width) / 2 : 0);
    if (!tensor_is_picture(&tensor)) {
        preview_draw_sound(&tensor, &cell);
        return STOKER_OK;
    }
    const int64_t *size = tensor.shape + tensor_axis(&tensor, 'H');
    int64_t count = frames_shown(&tensor), pitch = (cell.width + FRAME_GAP) / count;
    for (int64_t i = 0; i < count; i++) {
        int64_t frame = i * (preview_frame_count(&tensor) - 1) / maximum(count - 1, 1);
        shown_frame shown = {row, frame, size[0], size[1], cell};
        shown.cell.data = preview_pixel(&cell, 0, i * pitch);
        shown.cell.width = pitch - FRAME_GAP;
        TRY(draw_frame(self, &tensor, &shown, error));
    }
    return STOKER_OK;
}

/* The size that holds the largest of the rows. */
static void measure_cells(sheet *self, int64_t *most_height, int64_t *most_width)
{
    for (int64_t row = 0; row < self->batch->rows; row++) {
        stoker_tensor tensor = preview_row(self, self->field, row);
        self->longest_sound = maximum(self->longest_sound, tensor.shape[tensor.rank - 1]);
    }
    *most_height = *most_width = 0;
    for (int64_t row = 0; row < self->batch->rows; row++) {
        stoker_tensor tensor = preview_row(self, self->field, row);
        int64_t height, width;
        shown_size(self, &tensor, &height, &width);
        *most_height = maximum(*most_height, height);
        *most_width = maximum(*most_width, width);
    }
}

static stoker_status draw_sheet(sheet *self, int64_t columns, arena *memory, picture *canvas,
                                stoker_error **error)
{
    int64_t count = self->batch->rows, height, width;
    if (preview_is_picture(&self->field->declared))
        TRY(preview_find_levels(self, error));
    measure_cells(self, &height, &width);
    if (columns < 1)
        columns = is_clip(&self->field->declared) ? 1 : (int64_t)ceil(sqrt((double)count));
    columns = minimum(columns, count);
    *canvas = rgb_picture(memory, GAP + divide_up(count, columns) * (height + GAP),
                          GAP + columns * (width + GAP));
    if (!canvas->data)
        return FAIL_MEMORY(error);
    memset(canvas->data, BACKGROUND, canvas->height * canvas->row_stride);
    for (int64_t row = 0; row < count; row++) {
        picture room = *canvas;
        room.data = preview_pixel(canvas, GAP + row / columns * (height + GAP),
                                  GAP + row % columns * (width + GAP));
        room.height = height;
        room.width = width;
        TRY(draw_cell(self, row, &room, error));
    }
    return STOKER_OK;
}

/* The higher, the sooner a field is shown by default; 0 if it cannot be shown. */
static int precedence(const plan *built, const plan_value *field)
{
    if (!preview_is_picture(&field->declared))
        return tensor_is_sound(&field->declared);
    if (plan_binding(built, field->name).role != STOKER_ROLE_NONE)
        return 2;
    return is_clip(&field->declared) ? 4 : 3;
}

static stoker_status choose_field(sheet *self, const char *name, stoker_error **error)
{
    int best = 0;
    for (size_t i = 0; i < self->plan->fields.count; i++) {
        const plan_value *each = self->plan->fields.items[i];
        if ((!name || strcmp(each->name, name) == 0) && precedence(self->plan, each) > best) {
            best = precedence(self->plan, each);
            self->field = each;
        }
    }
    if (self->field)
        return STOKER_OK;
    return name ? FAIL_INVALID(error, "the batch has no picture or sound named \"%s\"", name)
                : FAIL_INVALID(error, "the batch has no picture or sound to show");
}

stoker_status stoker_loader_preview(const stoker_loader *loader, const stoker_batch *batch,
                                    const char *field, int32_t columns, void **png,
                                    size_t *png_size, stoker_error **error)
{
    sheet made = {.plan = &loader->plan, .batch = batch};
    TRY(loader_check_local(loader, "draw a preview", error));
    if (batch->plan_number != loader->plan.number)
        return FAIL_INVALID(error, "the batch is not from this loader");
    if (batch->device && loader->plan.has_device)
        return FAIL_INVALID(error, "a preview needs a batch on the CPU");
    TRY(choose_field(&made, field, error));
    arena memory = {0};
    picture canvas;
    stoker_status status = draw_sheet(&made, columns, &memory, &canvas, error);
    if (status == STOKER_OK)
        status = png_encode(canvas.data, canvas.width, canvas.height, RGB, png, png_size, error);
    arena_free(&memory);
    return status;
}
