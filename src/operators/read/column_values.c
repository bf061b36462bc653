/* Turns the cells of a row into a sample's fields. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/tensor.h"
#include "engine/file_reference.h"
#include "io/path.h"
#include "operators/read/column_reader.h"
#include "operators/read/json_fields.h"

static bool is_label(const column_reader *self, size_t field)
{
    return field == self->label;
}

static stoker_status refuse_null(const column_reader *self, size_t field, const char *what,
                                 stoker_error **error)
{
    return FAIL_SAMPLE(error, "%s null; `fill` can give a value for the field %s", what,
                       self->base.fields[field].name);
}

/* As in a manifest, a float is then NaN and text is empty. So is a list. */
static stoker_status stand_in(const column_reader *self, size_t field, cell *found,
                              stoker_error **error)
{
    static const double not_a_number = NAN;
    const column_field *own = &self->fields[field];
    const stoker_tensor *declared = &own->declared;
    const bool is_text = declared->dtype == STOKER_TEXT;
    const bool is_string = is_text || self->base.fields[field].type == FIELD_BYTES ||
                           self->base.fields[field].type == FIELD_ENCODED;
    const bool is_float = dtype_is_float(declared->dtype);
    const bool is_list =
        !is_string && declared->rank && self->base.fields[field].type != FIELD_FRAMES;
    const bool has_default = is_list ? declared->shape[0] == STOKER_VARIES : is_text || is_float;
    if ((!own->fill.text || is_list) && (!has_default || (is_label(self, field) && !is_list)))
        return is_list ? FAIL_SAMPLE(error, "it is null")
                       : refuse_null(self, field, "it is", error);
    *found =
        (cell){{.count = !is_list}, .rank = is_list ? declared->rank : 0, .shape = {0, -1, -1, -1}};
    if (is_float) {
        found->value.kind = VALUE_FLOATS;
        found->value.floats = own->fill.real ? own->fill.real : &not_a_number;
    } else if (is_list || (!is_string && own->fill.integer)) {
        found->value.kind = VALUE_INTEGERS;
        found->value.integers = &own->fill_integer;
    } else {
        const bool fills = own->fill.text && !(is_text && own->first && own->first->depth);
        found->value.bytes = span_of_text(fills ? own->fill.text : "");
    }
    return STOKER_OK;
}

stoker_status column_reader_stored(const column_reader *self, record *item, size_t field,
                                   cell *found, stoker_error **error)
{
    const column_field *own = &self->fields[field];
    for (int i = 0; i < own->choice_count; i++) {
        if (own->choices[i] == CHOICE_OF_KEY) {
            *found = (cell){0};
            return field_find(&(container_field){.sources = "__key__"}, NULL, item, &found->value,
                              error);
        }
        span parts = item->parts;
        record_part part = {0};
        for (int place = 0; place <= own->choices[i]; place++) {
            if (!part_next(&parts, &part))
                return FAIL_SAMPLE(error, "its index in the cache is damaged; delete that");
        }
        if (cell_kind(&part) == CELL_NULL)
            continue;
        TRY(cell_load(item, &part, &own->fill, found, error));
        if (own->keys[i].size) {
            stoker_status status =
                field_take_key(&self->base.fields[field], item, own->keys[i], &found->value, error);
            if (status == STOKER_END || (status == STOKER_OK && found->value.token == TOKEN_NULL))
                continue;
            return status;
        }
        const bool filled = found->value.kind == VALUE_INTEGERS
                                ? own->fill.integer != NULL
                                : own->fill.text || !is_label(self, field);
        return found->nulls && !filled ? refuse_null(self, field, "its list has a", error)
                                       : STOKER_OK;
    }
    return STOKER_END;
}

stoker_status column_reader_value(const column_reader *self, record *item, size_t field,
                                  cell *found, stoker_error **error)
{
    stoker_status status = column_reader_stored(self, item, field, found, error);
    return status == STOKER_END ? stand_in(self, field, found, error) : status;
}

stoker_status column_reader_path(const column_reader *self, record *item, const record_value *value,
                                 char **path, stoker_error **error)
{
    span stored;
    TRY(record_load(item, &value->part, &stored, error));
    if (!stored.size || memchr(stored.data, 0, stored.size))
        return FAIL_SAMPLE(error, "it has neither bytes nor a path");
    char name[PATH_MAX];
    if (stored.size >= sizeof name)
        return FAIL_SAMPLE(error, "its path is too long for a file's");
    *(char *)mempcpy(name, stored.data, stored.size) = '\0';
    char *folder = self->root ? strdup(self->root) : path_folder(item->home->path);
    if (folder && !path_is_absolute(name) && !path_escape_name(folder, name, sizeof name)) {
        free(folder);
        return FAIL_SAMPLE(error, "its path is too long for a file's");
    }
    *path = folder ? path_join(folder, name) : NULL;
    stoker_status status = *path ? STOKER_OK : FAIL_MEMORY(error);
    if (*path && !path_same_host(*path, folder)) {
        status = FAIL_SAMPLE(error,
                             "%s is not on the host of %s, and only a host that you name is "
                             "read; set root to a folder there",
                             name, folder);
        free(*path);
    }
    free(folder);
    return status;
}

static stoker_status give_open_file(stoker_sample *sample, size_t field, const char *path,
                                    const source *file, stoker_error **error)
{
    const stoker_tensor *tensor;
    if (file->length > LONGEST_READ_WHOLE && sample_may_refer(sample, field)) {
        const file_reference place = {path, .size = file->length, .length = file->length,
                                      .version = file->version};
        return sample_refer(sample, field, &place, &tensor, error);
    }
    TRY(stoker_sample_output(sample, field, &file->length, &tensor, error));
    return source_read(file, 0, tensor->data, file->length, error);
}

static stoker_status give_file(const column_reader *self, record *item, size_t field,
                               const record_value *value, stoker_error **error)
{
    const field_type type = self->base.fields[field].type;
    if (type != FIELD_BYTES && type != FIELD_ENCODED)
        return FAIL_SAMPLE(error, "it has only a path, so its type must be bytes");
    char *path;
    TRY(column_reader_path(self, item, value, &path, error));
    source file;
    stoker_status status = source_open(&file, path, error);
    if (status == STOKER_OK)
        status = give_open_file(item->sample, field, path, &file, error);
    if (status != STOKER_OK)
        error_prefix(error, "%s", path);
    source_close(&file);
    free(path);
    return status;
}

static stoker_status refuse_number(double number, stoker_dtype dtype, stoker_error **error)
{
    return FAIL_SAMPLE(error, "%g does not fit the field's %s; set label_type or types", number,
                       stoker_dtype_name(dtype));
}

/* Whether a float that was made of an integer still is that integer. */
static bool keeps_integer(double real, int64_t integer, bool is_unsigned)
{
    return is_unsigned ? real < 0x1p64 && (uint64_t)real == (uint64_t)integer
                       : real < 0x1p63 && (int64_t)real == integer;
}

/* Later files may have another type than the first, which the field is declared by. Only a type
 * that the user chose may round. */
static stoker_status store_number(const cell *from, int64_t place, const stoker_tensor *tensor,
                                  bool may_round, stoker_error **error)
{
    const stoker_dtype dtype = tensor->dtype;
    const bool is_real = from->value.kind == VALUE_FLOATS;
    int64_t integer = is_real ? 0 : from->value.integers[place];
    const double real = is_real                   ? from->value.floats[place]
                        : from->value.is_unsigned ? (double)(uint64_t)integer
                                                  : (double)integer;
    if (dtype_is_float(dtype)) {
        const double stored = dtype == STOKER_FLOAT32
                                  ? (((float *)tensor->data)[place] = (float)real)
                                  : (((double *)tensor->data)[place] = real);
        const bool is_same = is_real ? stored == real || isnan(real)
                                     : keeps_integer(stored, integer, from->value.is_unsigned);
        return is_same || may_round ? STOKER_OK : refuse_number(real, dtype, error);
    }
    const bool is_whole = !is_real || (fabs(real) < 0x1p63 && real == floor(real));
    integer = is_real && is_whole ? (int64_t)real : integer;
    const bool is_wide = dtype == STOKER_INT64 || dtype == STOKER_UINT64;
    if (!is_whole || (is_wide ? integer < 0 && from->value.is_unsigned != (dtype == STOKER_UINT64)
                              : (uint64_t)integer > (dtype == STOKER_BOOL ? 1 : UINT8_MAX)))
        return refuse_number(real, dtype, error);
    if (is_wide)
        ((int64_t *)tensor->data)[place] = integer;
    else
        ((uint8_t *)tensor->data)[place] = (uint8_t)integer;
    return STOKER_OK;
}

static stoker_status shape_of(const column_field *own, const cell *found, int64_t *shape,
                              stoker_error **error)
{
    const stoker_tensor *declared = &own->declared;
    shape[0] = found->value.count;
    if (found->value.kind == VALUE_BYTES)
        return FAIL_SAMPLE(error, "it holds strings, unlike the first file's");
    if (!declared->rank && found->value.count != 1)
        return FAIL_SAMPLE(error,
                           "it has %" PRId64 " numbers, not one; in types, make it \"ints\" "
                           "or \"floats\"",
                           found->value.count);
    if (declared->rank > 1 && found->rank != declared->rank)
        return FAIL_SAMPLE(error, "its lists differ in length, or one is null; the type \"ints\" "
                                  "or \"floats\" gives all their numbers as one list");
    for (int axis = 0; axis < declared->rank; axis++) {
        if (declared->rank > 1)
            shape[axis] = found->shape[axis] < 0 ? own->empty_shape[axis] : found->shape[axis];
        if (declared->shape[axis] != STOKER_VARIES && declared->shape[axis] != shape[axis])
            return FAIL_SAMPLE(error, "it has a list of %" PRId64 ", and the schema says %" PRId64,
                               shape[axis], declared->shape[axis]);
    }
    return STOKER_OK;
}

/* -1 is the datasets package's mark of a sample without a label. */
static stoker_status check_class(const column_reader *self, int64_t *label, stoker_error **error)
{
    if (!self->class_count || *label == -1)
        return STOKER_OK;
    if (*label < 0 || *label >= self->class_count)
        return FAIL_SAMPLE(error, "%" PRId64 " is not the number of one of the %" PRId64 " classes",
                           *label, self->class_count);
    if (self->renumbered && self->renumbered[*label] < 0)
        return FAIL_SAMPLE(error, "\"%.80s\" is not one of the classes", self->class_names[*label]);
    *label = self->renumbered ? self->renumbered[*label] : *label;
    return STOKER_OK;
}

static stoker_status give_array(const column_reader *self, record *item, size_t field,
                                const cell *found, stoker_error **error)
{
    int64_t shape[MOST_LIST_DEPTH];
    const stoker_tensor *tensor;
    TRY(shape_of(&self->fields[field], found, shape, error));
    TRY(stoker_sample_output(item->sample, field, shape, &tensor, error));
    const bool are_labels = is_label(self, field) && tensor->dtype == STOKER_INT64;
    for (int64_t i = 0; i < found->value.count; i++) {
        TRY(store_number(found, i, tensor, self->base.fields[field].type != FIELD_UNKNOWN, error));
        if (are_labels)
            TRY(check_class(self, (int64_t *)tensor->data + i, error));
    }
    return STOKER_OK;
}

stoker_status column_reader_integer(const column_reader *self, record *item, size_t field,
                                    int64_t *number, stoker_error **error)
{
    const container_field *base = &self->base.fields[field];
    cell found;
    int64_t shape[MOST_LIST_DEPTH];
    TRY(column_reader_value(self, item, field, &found, error));
    if (found.value.kind == VALUE_BYTES || base->type == FIELD_CLASS)
        return field_integer(base, item, &found.value, number, error);
    TRY(shape_of(&self->fields[field], &found, shape, error));
    TRY(store_number(&found, 0, &(stoker_tensor){.data = number, .dtype = STOKER_INT64}, false,
                     error));
    return is_label(self, field) ? check_class(self, number, error) : STOKER_OK;
}

static stoker_status name_class(const column_reader *self, cell *found, stoker_error **error)
{
    int64_t label = found->value.integers[0];
    TRY(check_class(self, &label, error));
    label = found->value.integers[0];
    found->value = (record_value){.count = 1,
                                  .bytes = span_of_text(label < 0 ? "" : self->class_names[label])};
    return STOKER_OK;
}

stoker_status column_reader_give(const column_reader *self, record *item, size_t field,
                                 stoker_error **error)
{
    const column_field *own = &self->fields[field];
    const container_field *base = &self->base.fields[field];
    if (own->declared.dtype == STOKER_INT64 && !own->declared.rank) {
        const stoker_tensor *tensor;
        TRY(stoker_sample_output(item->sample, field, NULL, &tensor, error));
        return column_reader_integer(self, item, field, tensor->data, error);
    }
    cell found;
    TRY(column_reader_value(self, item, field, &found, error));
    if (found.value.unread && cell_kind(&found.value.part) == CELL_PATH)
        return give_file(self, item, field, &found.value, error);
    if (own->as_stored)
        return give_array(self, item, field, &found, error);
    if (self->class_count && is_label(self, field) && found.value.kind == VALUE_INTEGERS &&
        base->type == FIELD_TEXT && found.value.count == 1)
        TRY(name_class(self, &found, error));
    return field_give(base, item, &found.value, field, error);
}
