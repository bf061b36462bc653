/* Keeps annotations on a photo that its EXIF data turns.
 *
 * Some tools annotate the upright photo and some the stored one. Only a quarter turn of an oblong
 * photo lets a mask's size tell which. */
#include "operators/decode/annotated_photo.h"

#include <string.h>

#include "base/error.h"
#include "base/tensor.h"
#include "engine/runner.h"
#include "kernels/element.h"
#include "pipeline/plan.h"

#define KEEP_STORED "give decode_image orient=false"
#define MARGIN 1.05 /* Sound annotations may reach a little past the edge. */

static bool is_set(const plan_step *step, const char *name)
{
    const json_t *argument = json_object_get(step->arguments, name);
    return json_integer_value(json_array_get(argument, 0)) != 0;
}

/* The file that a decoder makes `picture` of, if the present step can read it. */
static plan_value *photo_file(const stoker_setup *setup, const plan_step *decoder,
                              const char *picture)
{
    const plan *built = setup->built;
    if (decoder < setup->step) {
        const bool has_run = !decoder->choice || (decoder->choice == setup->step->choice &&
                                                  decoder->branch == setup->step->branch);
        const bool skipped = built->cache_step && built->cache_step > decoder;
        const bool writes = strcmp(decoder->outputs.items[0]->name, picture) == 0;
        return writes && has_run && !skipped ? decoder->inputs.items[0] : NULL;
    }
    const char *input = step_string(decoder, "input"), *output = step_string(decoder, "output");
    plan_value *file = value_named(&built->fields, input ? input : "data");
    if (!file || file->declared.dtype != STOKER_UINT8 || file->declared.rank != 1)
        return NULL;
    if (!output)
        output = plan_binding(built, file->name).role == STOKER_ROLE_NONE ? "image" : file->name;
    return strcmp(output, picture) == 0 ? file : NULL;
}

static stoker_status find_photo(annotated_photo *self, stoker_setup *setup, const char *picture,
                                stoker_error **error)
{
    plan *built = setup->built;
    for (const plan_step *step = built->steps; step < built->steps + built->step_count; step++) {
        if (step == setup->step || step->known->original != setup->step->known->original)
            continue;
        plan_value *file = photo_file(setup, step, picture);
        if (!file)
            continue;
        self->mask = setup_output_name(setup, 0);
        self->photo_turns = is_set(step, "orient");
        self->upright |= is_set(step, "upright_annotations");
        file->readers++;
        return plan_list_add(built, &setup->step->inputs, file, error);
    }
    return STOKER_OK;
}

/* Such a mask has been turned with its photo already. */
static bool comes_from_decoder(const plan_value *value)
{
    const plan_step *writer = value->writer;
    if (!writer || !writer->inputs.count)
        return false;
    const plan_value *before = value->origin ? value->origin : writer->inputs.items[0];
    return writer->known->op.decoder || comes_from_decoder(before);
}

/* Whether a mask's file is decoded after a cache or a concat, where the photo's file is gone. */
static bool is_decoded_apart(const stoker_setup *setup, const stoker_binding *binding)
{
    const plan *built = setup->built;
    const stoker_tensor *field = &value_named(&built->fields, binding->field)->declared;
    if (binding->role != STOKER_ROLE_MASK || field->dtype != STOKER_UINT8 || field->rank != 1)
        return false;
    bool cached = false;
    for (const plan_step *step = setup->step; step < built->steps + built->step_count; step++) {
        const char *input = step_string(step, "input");
        if (step->known->original == setup->step->known->original && input &&
            strcmp(input, binding->field) == 0)
            return cached;
        cached |= strcmp(step->known->op.name, "cache") == 0;
    }
    return setup->request->is_part;
}

static bool tells_of_turn(const stoker_binding *binding, const plan_value *value)
{
    const stoker_tensor field = companion_with_layout(binding->role, &value->declared);
    if (companion_check_role(binding, &field, STOKER_INVALID, NULL) != STOKER_OK)
        return false;
    return binding->role != STOKER_ROLE_BOX_DATA && binding->role != STOKER_ROLE_MATRIX &&
           !comes_from_decoder(value);
}

stoker_status annotated_photo_declare(annotated_photo *self, stoker_setup *setup, bool indices,
                                      stoker_error **error)
{
    const char *output = setup_output_name(setup, 0);
    const stoker_binding own = plan_binding(setup->built, output);
    self->upright = is_set(setup->step, "upright_annotations");
    if (strcmp(output, own.picture) != 0 &&
        (own.role != STOKER_ROLE_NONE || indices || usual_name_has_pixels(output) ||
         strcmp(output, "label") == 0))
        return find_photo(self, setup, own.picture, error);
    const plan_step *reader = setup->step->inputs.items[0]->writer;
    self->photo_turns = is_set(setup->step, "orient");
    self->as_stored = reader && json_object_get(reader->arguments, "orient") &&
                      reader->known->op.reader && !is_set(reader, "orient");
    if (!self->photo_turns || self->upright)
        return STOKER_OK;
    TRY(plan_list_companions(setup, output, error));
    const stoker_binding *binding;
    for (size_t i = 0; i < MOST_COMPANIONS && (binding = stoker_setup_companion(setup, i)); i++) {
        const stoker_tensor *field;
        if (!tells_of_turn(binding, value_named(&setup->built->fields, binding->field)) &&
            !is_decoded_apart(setup, binding))
            continue;
        TRY(stoker_setup_input(setup, binding->field, &field, error));
        self->annotations[self->count++] = binding;
    }
    return STOKER_OK;
}

typedef enum made_for { FOR_UPRIGHT, FOR_STORED, FOR_EITHER } made_for;

static made_for judge_size(const stored_image *photo, int64_t height, int64_t width)
{
    if (!photo->transposed || photo->height == photo->width || height == width)
        return FOR_EITHER;
    return (height > width) == (photo->height > photo->width) ? FOR_STORED : FOR_UPRIGHT;
}

/* By the points, or the boxes' centres, that lie outside the upright photo alone. */
static made_for judge_points(const stored_image *photo, const stoker_tensor *field, bool boxes)
{
    const int64_t numbers = boxes && boxes_have_corners(field) ? 8 : field->shape[field->rank - 1];
    if (!photo->transposed || numbers < (boxes ? 4 : 2))
        return FOR_UPRIGHT;
    const double height = MARGIN * (double)photo->height, width = MARGIN * (double)photo->width;
    for (int64_t first = 0; first < stoker_tensor_count(field); first += numbers) {
        const int64_t far = first + (boxes ? numbers / 2 : 0);
        const double x = (tensor_number(field, first) + tensor_number(field, far)) / 2;
        const double y = (tensor_number(field, first + 1) + tensor_number(field, far + 1)) / 2;
        if (x <= width && y <= height && (x > height || y > width))
            return FOR_STORED;
    }
    return FOR_UPRIGHT;
}

static made_for judge(const stored_image *photo, stoker_role role, const stoker_tensor *given)
{
    if (!role_has_pixels(role))
        return judge_points(photo, given, role == STOKER_ROLE_BOXES);
    const stoker_tensor field = companion_with_layout(role, given);
    const int64_t *size = field.shape + tensor_axis(&field, 'H');
    const made_for found = judge_size(photo, size[0], size[1]);
    /* The masks of boxes go by the boxes' rule: upright, unless they show otherwise. */
    const bool of_boxes = role == STOKER_ROLE_BOX_MASKS;
    return of_boxes && (found == FOR_EITHER || !field.shape[0]) ? FOR_UPRIGHT : found;
}

static stoker_status refuse(const stored_image *photo, const char *field, made_for found,
                            stoker_error **error)
{
    if (found == FOR_STORED)
        return FAIL_SAMPLE(error,
                           "EXIF orientation %d turns the photo, but \"%s\" fits it as it is "
                           "stored; " KEEP_STORED,
                           photo->orientation, field);
    return FAIL_SAMPLE(error,
                       "EXIF orientation %d turns the photo, and nothing tells whether \"%s\" is "
                       "for the stored or the upright one; " KEEP_STORED
                       " for the first, or upright_annotations=true for the second",
                       photo->orientation, field);
}

static stoker_status check_mask_file(const stored_image *photo, const char *field,
                                     const stoker_tensor *file, image_job job, stoker_error **error)
{
    job.data = file->data;
    job.size = file->shape[0];
    const stored_image mask = image_as_stored(&job);
    const made_for found = judge_size(photo, mask.height, mask.width);
    if (!mask.height || mask.orientation != ORIENTATION_UPRIGHT || found == FOR_UPRIGHT)
        return STOKER_OK;
    if (found == FOR_EITHER)
        return refuse(photo, field, found, error);
    return FAIL_SAMPLE(error,
                       "EXIF orientation %d turns the photo; for \"%s\" to turn with it, decode "
                       "that too before cache or concat",
                       photo->orientation, field);
}

static stoker_status check_annotations(const annotated_photo *self, stoker_sample *sample,
                                       const stored_image *photo, const image_job *job,
                                       stoker_error **error)
{
    if (self->as_stored)
        return FAIL_SAMPLE(
            error,
            "EXIF orientation %d turns the photo, but the reader has orient=false; " KEEP_STORED
            " too",
            photo->orientation);
    for (size_t i = 0; i < self->count; i++) {
        const stoker_binding *binding = self->annotations[i];
        const stoker_tensor *given = stoker_sample_input(sample, 1 + i);
        const plan_value *value = sample->step->inputs.items[1 + i];
        /* One that is dropped unused cannot be wrong. */
        if (value->field < 0 && value->readers == 1)
            continue;
        if (binding->role == STOKER_ROLE_MASK && given->rank == 1) {
            TRY(check_mask_file(photo, binding->field, given, *job, error));
            continue;
        }
        const made_for found = judge(photo, binding->role, given);
        if (found != FOR_UPRIGHT)
            return refuse(photo, binding->field, found, error);
    }
    return STOKER_OK;
}

static stoker_status turn_mask(const annotated_photo *self, const stored_image *photo,
                               image_job *job, stoker_error **error)
{
    const stored_image mask = image_as_stored(job);
    if (mask.orientation == photo->orientation) {
        job->orientation = self->photo_turns ? photo->orientation : ORIENTATION_UPRIGHT;
        return STOKER_OK;
    }
    if (!self->photo_turns || self->upright || mask.orientation != ORIENTATION_UPRIGHT ||
        !mask.height)
        return STOKER_OK;
    const made_for found = judge_size(photo, mask.height, mask.width);
    if (found == FOR_STORED)
        job->orientation = photo->orientation;
    return found == FOR_EITHER ? refuse(photo, self->mask, found, error) : STOKER_OK;
}

stoker_status annotated_photo_align(const annotated_photo *self, stoker_sample *sample,
                                    image_job *job, stoker_error **error)
{
    if (!self->mask && !(self->photo_turns && (self->count || self->as_stored)))
        return STOKER_OK;
    const stoker_tensor *file = stoker_sample_input(sample, self->mask ? 1 : 0);
    image_job of_photo = *job;
    of_photo.data = file->data;
    of_photo.size = file->shape[0];
    const stored_image photo = image_as_stored(&of_photo);
    if (photo.orientation == ORIENTATION_UPRIGHT)
        return STOKER_OK;
    return self->mask ? turn_mask(self, &photo, job, error)
                      : check_annotations(self, sample, &photo, job, error);
}
