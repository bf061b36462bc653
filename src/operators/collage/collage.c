/* One picture made of pieces of several samples, with all of their companions. */
#include "operators/collage/collage.h"

#include <string.h>

#include "base/tensor.h"
#include "engine/sample.h"
#include "kernels/parts.h"

/* Other samples with unsound annotations are passed over, up to a point. */
enum { MOST_DRAWS = 8 };

static bool is_painted(stoker_role role)
{
    return role == STOKER_ROLE_PICTURE || role == STOKER_ROLE_MASK;
}

stoker_status collage_setup(collage *self, stoker_setup *setup, const int64_t *size,
                            stoker_error **error)
{
    const stoker_tensor *input;
    TRY(picture_input(setup, &input, error));
    stoker_tensor result = *input;
    if (size)
        memcpy(result.shape + tensor_axis(input, 'H'), size, 2 * sizeof *size);
    TRY(setup_moved_output(setup, NULL, &result, 0, error));
    TRY(companions_declare(&self->companions, setup, 1, &result, error));
    for (size_t i = 0; i < self->companions.count; i++) {
        const stoker_binding *binding = self->companions.bindings[i];
        TRY(stoker_setup_input(setup, binding->field, &input, error));
        if (binding->role == STOKER_ROLE_MATRIX || companion_scale(binding) > 1)
            return FAIL_INVALID(error, "\"%s\" cannot follow a picture that is made of several",
                                binding->field);
        if (!is_painted(binding->role) && binding->role != STOKER_ROLE_BOXES &&
            input->shape[0] != STOKER_VARIES &&
            !companion_follows_boxes(&self->companions, i, input))
            return FAIL_INVALID(error, "\"%s\" cannot gain rows, as it has none for each box",
                                binding->field);
    }
    return STOKER_OK;
}

int collage_companion(const collage *self, stoker_role role)
{
    for (size_t i = 0; i < self->companions.count; i++) {
        if (self->companions.bindings[i]->role == role)
            return (int)i;
    }
    return -1;
}

const int64_t *piece_size(const piece *part)
{
    return part->image.shape + tensor_axis(&part->image, 'H');
}

static stoker_status settle(piece *part, stoker_error **error)
{
    part->place = (stoker_patch){0, 0, piece_size(part)[0], piece_size(part)[1]};
    return stoker_tensor_count(&part->image) > 0 ? STOKER_OK
                                                 : FAIL_SAMPLE(error, "the picture is empty");
}

stoker_status piece_of_own(const collage *self, stoker_sample *sample, piece **made,
                           stoker_error **error)
{
    piece *part = *made = stoker_sample_scratch(sample, sizeof *part);
    if (!part)
        return FAIL_MEMORY(error);
    part->image = *stoker_sample_input(sample, 0);
    TRY(companions_load(&self->companions, sample, part->companions, error));
    return settle(part, error);
}

/* Whether two tensors differ only in height and width, if they have those, and in any `rows`. */
static bool agree(const stoker_tensor *one, const stoker_tensor *other, bool pixels, bool rows)
{
    const int height = pixels ? tensor_axis(one, 'H') : STOKER_MAX_RANK;
    bool same = true;
    for (int axis = rows; axis < one->rank; axis++)
        same &= axis == height || axis == height + 1 || one->shape[axis] == other->shape[axis];
    return same || (rows && (one->shape[0] == 0 || other->shape[0] == 0));
}

static stoker_status check_other(const collage *self, const piece *own, const piece *other,
                                 stoker_error **error)
{
    if (!agree(&own->image, &other->image, true, false))
        return FAIL_SAMPLE(error, "another sample has other channels or frames");
    for (size_t i = 0; i < self->companions.count; i++) {
        const stoker_binding *binding = self->companions.bindings[i];
        const stoker_tensor *tensor = &other->companions[i];
        bool painted = is_painted(binding->role);
        if (!agree(&own->companions[i], tensor, painted || binding->role == STOKER_ROLE_BOX_MASKS,
                   !painted))
            return FAIL_SAMPLE(error, "another sample has another shape of \"%s\"", binding->field);
        if (binding->role == STOKER_ROLE_BOXES)
            TRY(companions_check_boxes(binding->field, tensor, error));
    }
    return STOKER_OK;
}

stoker_status piece_of_other(const collage *self, stoker_sample *sample, const piece *own,
                             const part_taker *taker, piece **made, stoker_error **error)
{
    piece *part = *made = stoker_sample_scratch(sample, sizeof *part);
    if (!part)
        return FAIL_MEMORY(error);
    stoker_status status = STOKER_BAD_SAMPLE;
    for (int draw = 1; status == STOKER_BAD_SAMPLE && draw <= MOST_DRAWS; draw++) {
        stoker_error **last_error = draw == MOST_DRAWS ? error : NULL;
        const stoker_tensor *inputs[1 + MOST_COMPANIONS];
        TRY(sample_other_part(sample, taker, inputs, 1 + self->companions.count, error));
        part->image = *inputs[0];
        for (size_t i = 0; i < self->companions.count; i++)
            part->companions[i] = *inputs[1 + i];
        status = companions_take(&self->companions, &part->image, part->companions, last_error);
        if (status == STOKER_OK)
            status = check_other(self, own, part, last_error);
        if (status == STOKER_OK)
            status = settle(part, last_error);
    }
    return status;
}

stoker_status piece_trim(const collage *self, stoker_sample *sample, piece *part,
                         const stoker_region *region, stoker_error **error)
{
    int64_t *size = part->image.shape + tensor_axis(&part->image, 'H');
    size[0] = region_height(region);
    size[1] = region_width(region);
    part->image.data = NULL;
    TRY(companions_move(&self->companions, sample, region, NULL, part->companions, error));
    return settle(part, error);
}

stoker_status piece_cut(const collage *self, stoker_sample *sample, piece *part,
                        const stoker_region *region, stoker_error **error)
{
    const stoker_tensor source = part->image;
    TRY(piece_trim(self, sample, part, region, error));
    tensor_set_contiguous(&part->image, stoker_sample_scratch(sample, tensor_bytes(&part->image)));
    if (!part->image.data ||
        !tensor_cut(&source, region, &part->image, sample_kernels(sample), sample_arena(sample)))
        return FAIL_MEMORY(error);
    return STOKER_OK;
}

stoker_status piece_place(const collage *self, stoker_sample *sample, piece *part, int64_t top,
                          int64_t left, const int64_t size[2], stoker_error **error)
{
    part->place.top = top;
    part->place.left = left;
    const stoker_region around = {sizeof around, -top, -left, size[0], .width = size[1]};
    return companions_move(&self->companions, sample, &around, NULL, part->companions, error);
}

static void paint_row(uint8_t *target, const uint8_t *source, const uint8_t *cover, int64_t width,
                      int64_t bytes)
{
    for (int64_t start = 0, end; start < width; start = end + 1) {
        const uint8_t *first = cover ? memchr(cover + start, 1, width - start) : NULL;
        if (cover && !first)
            return;
        start = cover ? first - cover : 0;
        const uint8_t *gap = cover ? memchr(first, 0, width - start) : NULL;
        end = gap ? gap - cover : width;
        memcpy(target + start * bytes, source + start * bytes, (end - start) * bytes);
    }
}

void collage_paint(const stoker_tensor *source, const stoker_patch *place, const uint8_t *cover,
                   const stoker_tensor *target)
{
    const int64_t planes = planes_of(target), parts = parts_of(target);
    for (int64_t number = 0; number < parts; number++) {
        picture from = part_of(source, number, planes), to = part_of(target, number, planes);
        const int64_t corner = place->top * to.row_stride + place->left * to.pixel_stride;
        if (from.height == to.height && from.width == to.width)
            from.data += corner;
        for (int64_t y = 0; y < place->height; y++)
            paint_row(to.data + corner + y * to.row_stride, from.data + y * from.row_stride,
                      cover ? cover + (place->top + y) * to.width + place->left : NULL,
                      place->width, to.pixel_stride);
    }
}

/* For companion `number`, whose first piece has brought the fill for the whole result. */
static stoker_status join_painted(stoker_sample *sample, piece *const *pieces, size_t count,
                                  size_t number, const uint8_t *cover, stoker_error **error)
{
    stoker_tensor whole = pieces[0]->companions[number];
    const stoker_tensor *output;
    TRY(stoker_sample_output(sample, 1 + number, whole.shape, &output, error));
    tensor_pack(&whole, output->data);
    tensor_set_contiguous(&whole, output->data);
    for (size_t i = 1; i < count; i++)
        collage_paint(&pieces[i]->companions[number], &pieces[i]->place, cover, &whole);
    return STOKER_OK;
}

static stoker_status join_rows(stoker_sample *sample, piece *const *pieces, size_t count,
                               size_t number, const char *name, stoker_error **error)
{
    stoker_tensor whole = pieces[0]->companions[number];
    for (size_t i = 1; i < count; i++) {
        const stoker_tensor *next = &pieces[i]->companions[number];
        if (!agree(&whole, next, false, true))
            return FAIL_SAMPLE(error, "the other samples differ in the shape of \"%s\"", name);
        if (whole.shape[0] == 0 && next->shape[0] > 0)
            whole = *next;
        else
            whole.shape[0] += next->shape[0];
    }
    const stoker_tensor *output;
    TRY(stoker_sample_output(sample, 1 + number, whole.shape, &output, error));
    char *end = output->data;
    for (size_t i = 0; i < count; i++) {
        tensor_pack(&pieces[i]->companions[number], end);
        end += tensor_bytes(&pieces[i]->companions[number]);
    }
    return STOKER_OK;
}

stoker_status collage_join_companions(const collage *self, stoker_sample *sample,
                                      piece *const *pieces, size_t count, const uint8_t *cover,
                                      stoker_error **error)
{
    for (size_t i = 0; i < self->companions.count; i++) {
        const stoker_binding *binding = self->companions.bindings[i];
        TRY(is_painted(binding->role) ? join_painted(sample, pieces, count, i, cover, error)
                                      : join_rows(sample, pieces, count, i, binding->field, error));
    }
    return STOKER_OK;
}

stoker_status collage_finish(const collage *self, stoker_sample *sample, piece *const *pieces,
                             size_t count, const uint8_t *cover, const int64_t size[2],
                             stoker_error **error)
{
    stoker_tensor shape = pieces[0]->image;
    const stoker_tensor *output;
    memcpy(shape.shape + tensor_axis(&shape, 'H'), size, 2 * sizeof *size);
    TRY(stoker_sample_output(sample, 0, shape.shape, &output, error));
    stoker_region around = {sizeof around, -pieces[0]->place.top, -pieces[0]->place.left, size[0],
                            .width = size[1]};
    memcpy(around.fill, self->fill, sizeof around.fill);
    if (!tensor_cut(&pieces[0]->image, &around, output, sample_kernels(sample),
                    sample_arena(sample)))
        return FAIL_MEMORY(error);
    for (size_t i = 1; i < count; i++)
        collage_paint(&pieces[i]->image, &pieces[i]->place, cover, output);
    return collage_join_companions(self, sample, pieces, count, cover, error);
}
