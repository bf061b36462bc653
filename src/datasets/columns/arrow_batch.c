/* Reads one column of an Arrow record batch, and only the buffers on the way to it. */
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/columns/arrow.h"

enum { BATCH_LENGTH, BATCH_NODES, BATCH_BUFFERS, BATCH_COMPRESSION, BATCH_VIEW_BUFFERS };
/* A FieldNode and a Buffer are each two words. */
enum { PAIR_BYTES = 16 };
enum { METADATA_V5 = 4 };
enum { VIEW_BYTES = 16, LONGEST_INLINE_VIEW = 12 };
/* Which of a field's buffers. */
enum { VALIDITY, VALUES, STRINGS, FIELD_BUFFERS };

typedef struct array_buffer {
    file_window window;
    stretch data;
} array_buffer;

typedef struct array {
    const arrow_field *field;
    int64_t length;
    bool has_nulls;
    uint64_t first_buffer;
    array_buffer buffers[FIELD_BUFFERS];
    /* Views in order need one buffer at a time. After a sort or a shuffle, all stay open. */
    array_buffer *views;
    int64_t view_buffers, last_view_buffer, last_view_offset, open_view_bytes;
    bool views_scattered;
} array;

typedef struct batch_reader {
    const column_file *file;
    const arrow_message *message;
    flat_table batch;
    const dictionary *entries;
    cells *into;
    int64_t most_bytes;
} batch_reader;

static stoker_status malformed(stoker_error **error)
{
    return FAIL_SAMPLE(error, "its record batch is damaged");
}

/* A compressed buffer starts with its full length, or with -1 if it is stored after all. */
static stoker_status open_buffer(const batch_reader *self, uint64_t number, array_buffer *opened,
                                 stoker_error **error)
{
    const flat_vector buffers = flat_list(self->batch, BATCH_BUFFERS, PAIR_BYTES);
    const int64_t offset = flat_word(buffers, 2 * number),
                  size = flat_word(buffers, 2 * number + 1);
    if (number >= buffers.count || offset < 0 || size < 0 ||
        size > self->message->body_bytes - offset)
        return malformed(error);
    stretch *data = &opened->data;
    opened->window = column_file_window(self->file, self->message->body + offset + size);
    *data = (stretch){
        &opened->window, self->file->codecs, CODEC_NONE, self->message->body + offset, size,
        .size = size};
    const flat_table compression = flat_child(self->batch, BATCH_COMPRESSION);
    if (compression.at && size) {
        const int64_t codec = flat_number(compression, 0, 1, 0);
        if (codec > 1 || flat_number(compression, 1, 1, 0))
            return FAIL_SAMPLE(error, "it is compressed with a new codec, which is not supported");
        span head;
        TRY(window_get(&opened->window, data->offset, sizeof(int64_t), &head, error));
        const int64_t full = (int64_t)load_little_64(head.data);
        data->offset += sizeof full;
        data->stored -= sizeof full;
        data->size = full == -1 ? data->stored : full;
        data->codec = full == -1 ? CODEC_NONE : codec ? CODEC_ZSTD : CODEC_LZ4_FRAME;
    }
    return stretch_start(data, false, error);
}

static void close_buffer(array_buffer *opened)
{
    free(opened->window.bytes.data);
    stretch_free(&opened->data);
    *opened = (array_buffer){0};
}

static stoker_status open_array(const batch_reader *self, array *opened, stoker_error **error)
{
    const arrow_field *field = opened->field;
    const flat_vector nodes = flat_list(self->batch, BATCH_NODES, PAIR_BYTES);
    const flat_vector view_buffers = flat_list(self->batch, BATCH_VIEW_BUFFERS, sizeof(int64_t));
    const bool is_views = field->layout == LAYOUT_VIEWS;
    opened->length = flat_word(nodes, 2 * field->nodes);
    opened->has_nulls = flat_word(nodes, 2 * field->nodes + 1) != 0;
    if (field->nodes >= nodes.count || field->view_fields + is_views > view_buffers.count)
        return malformed(error);
    opened->first_buffer =
        field->buffers + (self->message->version < METADATA_V5 ? field->old_bitmaps : 0);
    for (uint64_t i = 0; i < field->view_fields; i++)
        opened->first_buffer += (uint32_t)flat_word(view_buffers, i);
    const uint64_t views = is_views ? flat_word(view_buffers, field->view_fields) : 0;
    if (views > flat_list(self->batch, BATCH_BUFFERS, PAIR_BYTES).count)
        return malformed(error);
    if (views && !(opened->views = calloc(views, sizeof *opened->views)))
        return FAIL_MEMORY(error);
    opened->view_buffers = (int64_t)views;
    if (field->layout == LAYOUT_NULLS)
        return STOKER_OK;
    const bool has_values = field->layout != LAYOUT_STRUCT && field->layout != LAYOUT_FIXED_LIST;
    const int count = 1 + has_values + (field->layout == LAYOUT_STRINGS);
    for (int i = opened->has_nulls ? VALIDITY : VALUES; i < count; i++)
        TRY(open_buffer(self, opened->first_buffer + i, &opened->buffers[i], error));
    return STOKER_OK;
}

static stoker_status get_bit(array_buffer *bits, int64_t place, bool *set, stoker_error **error)
{
    span byte;
    TRY(stretch_get(&bits->data, place / 8, 1, &byte, error));
    *set = byte.data[0] >> place % 8 & 1;
    return STOKER_OK;
}

/* `count` of the array's values or offsets, from `place` on. */
static stoker_status get_values(array *from, int64_t place, int64_t width, int count, span *bytes,
                                stoker_error **error)
{
    int64_t at;
    if (__builtin_mul_overflow(place, width, &at))
        return malformed(error);
    return stretch_get(&from->buffers[VALUES].data, at, count * width, bytes, error);
}

static stoker_status get_range(array *from, int64_t place, int64_t *start, int64_t *end,
                               stoker_error **error)
{
    const int64_t width = from->field->width;
    if (from->field->layout == LAYOUT_FIXED_LIST) {
        if (__builtin_mul_overflow(place + 1, width, end))
            return malformed(error);
        *start = *end - width;
        return STOKER_OK;
    }
    span offsets;
    TRY(get_values(from, place, width, 2, &offsets, error));
    *start = (int64_t)flat_load(offsets, 0, width);
    *end = (int64_t)flat_load(offsets, width, width);
    return *start < 0 || *end < *start ? malformed(error) : STOKER_OK;
}

static stoker_status reach_view(const batch_reader *self, array *from, int64_t number,
                                int64_t offset, stoker_error **error)
{
    array_buffer *wanted = &from->views[number], *last = &from->views[from->last_view_buffer];
    from->views_scattered |= wanted < last || (wanted == last && offset < from->last_view_offset);
    if (wanted != last && !from->views_scattered) {
        close_buffer(last);
        from->open_view_bytes = 0;
    }
    from->last_view_buffer = number;
    from->last_view_offset = offset;
    if (!wanted->data.window) {
        TRY(open_buffer(self, from->first_buffer + STRINGS + number, wanted, error));
        from->open_view_bytes += wanted->data.size;
        if (from->views_scattered && from->open_view_bytes > self->most_bytes)
            return FAIL_SAMPLE(error, CELLS_TOO_LARGE);
    }
    return STOKER_OK;
}

/* A view is a length, and then a short string itself or else 4 bytes, a buffer and an offset. */
static stoker_status add_view(const batch_reader *self, array *from, int64_t place,
                              stoker_error **error)
{
    span view;
    TRY(get_values(from, place, VIEW_BYTES, 1, &view, error));
    const int64_t size = load_little_32(view.data), number = load_little_32(view.data + 8);
    if (size <= LONGEST_INLINE_VIEW)
        return cells_add_string(self->into, span_of(view.data + 4, size), error);
    if (number >= from->view_buffers)
        return malformed(error);
    const int64_t offset = load_little_32(view.data + 12);
    TRY(reach_view(self, from, number, offset, error));
    stretch *data = &from->views[number].data;
    /* A window only reads ahead, so it takes all. Long strings are not read now. */
    if (from->views_scattered && (size <= CELL_KEPT_BYTES || self->into->of->depth))
        TRY(stretch_get(data, 0, data->size, &view, error));
    return cells_add_range(self->into, data, offset, size, error);
}

static stoker_status add_fixed(const batch_reader *self, array *from, int64_t place,
                               stoker_error **error)
{
    const arrow_field *field = from->field;
    span bytes;
    TRY(get_values(from, place, field->width, 1, &bytes, error));
    if (field->layout == LAYOUT_DICTIONARY)
        return cells_add_entry(self->into, self->entries, flat_load(bytes, 0, bytes.size), error);
    if (column_has_strings(self->into->of))
        return cells_add_range(self->into, &from->buffers[VALUES].data, place * field->width,
                               field->width, error);
    return cells_add_number(self->into, bytes, field->is_signed, error);
}

static stoker_status add_slot(const batch_reader *self, array *from, int64_t place,
                              stoker_error **error)
{
    const arrow_layout layout = from->field->layout;
    bool set = layout != LAYOUT_NULLS;
    int64_t start, end;
    if (place >= from->length)
        return malformed(error);
    if (set && from->has_nulls)
        TRY(get_bit(&from->buffers[VALIDITY], place, &set, error));
    switch (set ? layout : LAYOUT_NULLS) {
    case LAYOUT_NULLS:
        return cells_add_null(self->into, error);
    case LAYOUT_BITS:
        TRY(get_bit(&from->buffers[VALUES], place, &set, error));
        return cells_add_integer(self->into, set, error);
    case LAYOUT_FIXED:
    case LAYOUT_DICTIONARY:
        return add_fixed(self, from, place, error);
    case LAYOUT_STRINGS:
        TRY(get_range(from, place, &start, &end, error));
        return cells_add_range(self->into, &from->buffers[STRINGS].data, start, end - start, error);
    case LAYOUT_VIEWS:
        return add_view(self, from, place, error);
    case LAYOUT_STRUCT:
        return add_slot(self, from + 1, place, error);
    default:
        TRY(get_range(from, place, &start, &end, error));
        cells_open_list(self->into);
        for (; start < end; start++)
            TRY(add_slot(self, from + 1, start, error));
        return cells_close_list(self->into, error);
    }
}

stoker_status arrow_read_batch(const column_file *file, const arrow_message *message,
                               flat_table batch, const arrow_field *leaf, const dictionary *entries,
                               cells *into, stoker_error **error)
{
    size_t count = 1;
    for (const arrow_field *field = leaf->parent; field; field = field->parent)
        count++;
    /* From the top-level field down to the leaf. */
    array *arrays = calloc(count, sizeof *arrays);
    if (!arrays)
        return FAIL_MEMORY(error);
    const batch_reader self = {file, message, batch, entries, into, into->bytes_left};
    stoker_status status = STOKER_OK;
    size_t level = count;
    for (const arrow_field *field = leaf; status == STOKER_OK && field; field = field->parent) {
        arrays[--level].field = field;
        status = open_array(&self, &arrays[level], error);
    }
    const int64_t rows = flat_number(batch, BATCH_LENGTH, 8, 0);
    for (int64_t row = 0; status == STOKER_OK && row < rows; row++)
        status = add_slot(&self, arrays, row, error);
    for (array *each = arrays; each < arrays + count; each++) {
        for (int i = 0; i < FIELD_BUFFERS; i++)
            close_buffer(&each->buffers[i]);
        for (int64_t i = 0; i < each->view_buffers; i++)
            close_buffer(&each->views[i]);
        free(each->views);
    }
    free(arrays);
    return status;
}
