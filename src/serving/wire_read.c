/* Reads requests, replies and the heads of documents, all of which may be wrong in any way. */
#include <string.h>

#include "base/error.h"
#include "base/tensor.h"
#include "serving/wire.h"

#define MOST_SAMPLES (INT64_MAX / 4)
/* The fewest bytes that one of these takes, so that no count can promise more than is there. */
enum { LEAST_TEXT_BYTES = 4, LEAST_ERROR_BYTES = 20, LEAST_TENSOR_BYTES = 6 };

/* After the first flaw everything reads as zero, so one check at the end is enough. */
typedef struct cursor {
    const uint8_t *at;
    size_t left;
    arena *memory;
    const char *flaw;
} cursor;

static bool require(cursor *from, bool holds, const char *flaw)
{
    if (!holds && !from->flaw)
        from->flaw = flaw;
    return !from->flaw;
}

static uint64_t take_number(cursor *from, size_t bytes)
{
    if (!require(from, from->left >= bytes, "it ends too soon"))
        return 0;
    uint64_t number = 0;
    for (size_t i = 0; i < bytes; i++)
        number |= (uint64_t)from->at[i] << 8 * i;
    from->at += bytes;
    from->left -= bytes;
    return number;
}

static int64_t take_within(cursor *from, size_t bytes, uint64_t lowest, uint64_t highest,
                           const char *flaw)
{
    uint64_t number = take_number(from, bytes);
    return require(from, number >= lowest && number <= highest, flaw) ? (int64_t)number : 0;
}

static void *take_room(cursor *from, size_t count, size_t item_bytes, size_t least_wire_bytes)
{
    if (!require(from, count <= from->left / least_wire_bytes, "it ends too soon"))
        return NULL;
    void *room = arena_zeroed(from->memory, size_add(size_multiply(count, item_bytes), 1));
    require(from, room, "there is no memory for it");
    return room;
}

static const char *take_text(cursor *from)
{
    size_t length = take_number(from, 4);
    char *text = length ? take_room(from, length, 1, 1) : NULL;
    if (!text || !require(from, !memchr(from->at, 0, length), "a text has a zero byte"))
        return "";
    memcpy(text, from->at, length);
    from->at += length;
    from->left -= length;
    return text;
}

static stoker_status finish(cursor *from, const char *what, stoker_error **error)
{
    if (require(from, from->left == 0, "it is too long"))
        return STOKER_OK;
    return FAIL(error, STOKER_FATAL, "a malformed %s: %s", what, from->flaw);
}

/* The part that all versions share. Returns the version. */
static unsigned take_opening(cursor *from, unsigned *kind, uint64_t *number)
{
    require(from, from->left >= 4 && memcmp(from->at, "STKR", 4) == 0, "it is not Stoker's");
    take_number(from, 4);
    unsigned version = take_number(from, 2);
    *kind = take_number(from, 2);
    *number = take_number(from, 8);
    return from->flaw ? WIRE_VERSION : version;
}

stoker_status wire_read_request(const void *data, size_t bytes, wire_request *request,
                                stoker_error **error)
{
    cursor from = {.at = data, .left = bytes};
    *request = (wire_request){0};
    unsigned subject, version = take_opening(&from, &subject, &request->number);
    if (version != WIRE_VERSION)
        return FAIL(error, STOKER_FATAL, "this server speaks version %d of the protocol, not %u",
                    WIRE_VERSION, version);
    require(&from, subject >= WIRE_DESCRIPTION && subject <= WIRE_LABELS, "its subject is unknown");
    request->subject = subject;
    request->offset = take_within(&from, 8, 0, WIRE_MOST_DOCUMENT_BYTES, "the offset is too large");
    bool batch = subject == WIRE_BATCH;
    wire_step *step = &request->step;
    step->seed = take_number(&from, 8);
    step->position = take_within(&from, 8, 0, MOST_SAMPLES, "the position is too large");
    step->epoch = take_number(&from, 4);
    step->rows = take_within(&from, 4, batch, WIRE_MOST_ROWS, "the rows are out of range");
    step->rank = take_number(&from, 4);
    step->world_size = take_within(&from, 4, batch ? step->rank + UINT64_C(1) : 0, INT32_MAX,
                                   "the rank or the world size is out of range");
    step->attempts = take_number(&from, 4);
    int64_t flags = take_within(&from, 4, 0, 15, "a flag is unknown");
    step->shuffle = flags & 1;
    step->replace = flags & 2;
    request->takes_slots = flags & 4;
    bool shifted = false;
    for (int i = 0; flags & 8 && i < MOST_MIXED_PARTS; i++) {
        step->shifts[i] = take_within(&from, 8, 0, DRAW_LIMIT - 1, "a shift is too large");
        shifted |= step->shifts[i] != 0;
    }
    require(&from, shifted || !(flags & 8), "its shifts are all 0");
    return finish(&from, "request", error);
}

stoker_status wire_read_reply(const void *data, size_t bytes, size_t piece_bytes, wire_reply *reply,
                              stoker_error **error)
{
    cursor from = {.at = data, .left = bytes};
    *reply = (wire_reply){0};
    unsigned answer, version = take_opening(&from, &answer, &reply->number);
    if (version != WIRE_VERSION)
        return FAIL(error, STOKER_FATAL, "it speaks version %u of the protocol, and this Stoker %d",
                    version, WIRE_VERSION);
    require(&from, answer >= WIRE_PIECE && answer <= WIRE_SLOT, "its kind is unknown");
    reply->answer = answer;
    reply->identity = take_number(&from, 8);
    reply->tag = take_number(&from, 8);
    reply->total = take_within(&from, 8, 0, WIRE_MOST_DOCUMENT_BYTES, "the document is too large");
    reply->offset = take_within(&from, 8, 0, reply->total, "the piece lies outside its document");
    require(&from, piece_bytes <= WIRE_MOST_PIECE_BYTES, "the piece is too large");
    if (answer == WIRE_PIECE) {
        require(&from, piece_bytes <= reply->total - reply->offset,
                "the piece lies outside its document");
        require(&from, piece_bytes >= (reply->offset ? 1 : WIRE_PREFIX_BYTES),
                "the piece is too small");
    }
    return finish(&from, "reply", error);
}

stoker_status wire_read_slot(const void *data, size_t bytes, const wire_reply *reply,
                             wire_slot *slot, stoker_error **error)
{
    cursor from = {.at = data, .left = bytes};
    slot->process = take_number(&from, 4);
    slot->descriptor = take_number(&from, 4);
    slot->cookie = take_number(&from, 8);
    slot->number = take_within(&from, 4, 0, WIRE_MOST_SLOTS - 1, "there is no such slot");
    slot->bytes =
        take_within(&from, 4, 1, WIRE_MOST_PIECE_BYTES, "the piece is empty or too large");
    slot->stamp = take_number(&from, 8);
    require(&from, slot->bytes <= reply->total - reply->offset,
            "the piece lies outside its document");
    return finish(&from, "reply", error);
}

stoker_status wire_read_prefix(const void *data, uint64_t total, size_t *head_bytes,
                               stoker_error **error)
{
    cursor from = {.at = data, .left = WIRE_PREFIX_BYTES};
    *head_bytes = take_within(&from, WIRE_PREFIX_BYTES, WIRE_PREFIX_BYTES,
                              total < WIRE_MOST_HEAD_BYTES ? total : WIRE_MOST_HEAD_BYTES,
                              "its head has an impossible length");
    return finish(&from, "document", error);
}

static cursor open_head(const void *head, size_t bytes, arena *memory)
{
    cursor from = {head, bytes, memory, NULL};
    take_within(&from, WIRE_PREFIX_BYTES, bytes, bytes, "its head has another length");
    return from;
}

stoker_status wire_read_description(const void *head, size_t bytes, arena *memory,
                                    wire_description *description, stoker_error **error)
{
    cursor from = open_head(head, bytes, memory);
    bool big_endian = take_within(&from, 4, 0, 1, "its byte order is unknown");
    if (!from.flaw && big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        return FAIL(error, STOKER_FATAL, "its processor has another byte order than this one");
    description->most_rows = take_within(&from, 4, 1, WIRE_MOST_ROWS, "the rows are out of range");
    description->samples = take_within(&from, 8, 1, MOST_SAMPLES, "the samples are out of range");
    description->indexes = take_within(&from, 8, 1, MOST_SAMPLES, "the samples are out of range");
    description->fingerprint = take_number(&from, 8);
    for (int i = 0; i < WIRE_PROBES; i++)
        description->probes[i] = take_number(&from, 8);
    description->plan = take_text(&from);
    size_t count = take_within(&from, 4, 0, WIRE_MOST_CLASSES, "it has too many classes");
    const char **classes = take_room(&from, count, sizeof *classes, LEAST_TEXT_BYTES);
    for (size_t i = 0; !from.flaw && i < count; i++)
        classes[i] = take_text(&from);
    description->class_count = (int64_t)count;
    description->classes = classes;
    return finish(&from, "description", error);
}

static void take_mixture(cursor *from, mixture *mixed)
{
    mixed->fingerprint = take_number(from, 8);
    mixed->count = take_within(from, 4, 1, MOST_MIXED_PARTS, "its parts are out of range");
    for (size_t i = 0; i < mixed->count; i++) {
        const uint64_t bits = take_number(from, 8);
        memcpy(&mixed->weights[i], &bits, sizeof bits);
        require(from, mixed->weights[i] >= 0 && mixed->weights[i] <= LARGEST_MIX_WEIGHT,
                "a weight is out of range");
        mixed->starts[i + 1] = take_within(from, 8, mixed->starts[i] + 1, MOST_SAMPLES,
                                           "a part's samples are out of range");
    }
}

stoker_status wire_read_labels(const void *head, size_t bytes, uint64_t labels[WIRE_PROBES],
                               mixture *mixed, stoker_error **error)
{
    cursor from = {.at = head, .left = bytes};
    take_number(&from, WIRE_PREFIX_BYTES);
    for (int i = 0; i < WIRE_PROBES; i++)
        labels[i] = take_number(&from, 8);
    *mixed = (mixture){0};
    if (from.left)
        take_mixture(&from, mixed);
    return finish(&from, "list of labels", error);
}

stoker_status wire_read_key(const void *head, size_t bytes, arena *memory, const char **key,
                            stoker_error **error)
{
    cursor from = open_head(head, bytes, memory);
    *key = take_text(&from);
    return finish(&from, "key", error);
}

static void take_error(cursor *from, int64_t first_row, int64_t rows, wire_error *error)
{
    error->row = take_within(from, 4, first_row, rows - 1, "an error's row is out of place");
    error->index = (int64_t)take_number(from, 8);
    require(from, error->index >= -1, "an error's index is negative");
    error->message = take_text(from);
    const char *key = take_text(from);
    error->key = *key ? key : NULL;
}

static void take_tensor(cursor *from, stoker_tensor *tensor, uint64_t *data_left)
{
    tensor->size = sizeof *tensor;
    tensor->dtype = take_within(from, 1, STOKER_BOOL, STOKER_TEXT, "a dtype is unknown");
    tensor->rank = (int32_t)take_within(from, 1, 0, STOKER_MAX_RANK, "a tensor has too many axes");
    size_t letters = take_number(from, 4);
    require(from, letters == 0 || letters == (size_t)tensor->rank, "a layout has a wrong length");
    for (size_t i = 0; !from->flaw && i < letters; i++)
        tensor->layout[i] = (char)take_within(from, 1, '!', '~', "a layout is not of letters");
    /* An empty tensor still has strides, so its other extents are bounded too. */
    uint64_t span = stoker_dtype_size(tensor->dtype);
    for (int axis = 0; !from->flaw && axis < tensor->rank; axis++) {
        tensor->shape[axis] =
            take_within(from, 8, 0, WIRE_MOST_DOCUMENT_BYTES / span, "a tensor is too large");
        span *= maximum(tensor->shape[axis], 1);
    }
    if (!from->flaw &&
        require(from, tensor_bytes(tensor) <= *data_left, "a tensor is larger than its data"))
        *data_left -= tensor_bytes(tensor);
}

static void take_field(cursor *from, int64_t rows, wire_field *field, size_t *tensors_left,
                       uint64_t *data_left)
{
    field->name = take_text(from);
    require(from, *field->name && text_is_utf8(field->name, strlen(field->name)),
            "a field's name is empty or not UTF-8");
    field->ragged = take_within(from, 1, 0, 1, "a field is neither dense nor ragged");
    size_t count = field->ragged ? rows : 1;
    if (require(from, count <= *tensors_left, "it has too many tensors"))
        *tensors_left -= count;
    stoker_tensor *tensors = take_room(from, count, sizeof *tensors, LEAST_TENSOR_BYTES);
    for (size_t i = 0; !from->flaw && i < count; i++) {
        const stoker_tensor *tensor = &tensors[i];
        take_tensor(from, &tensors[i], data_left);
        require(from, tensor->dtype == tensors->dtype && tensor->rank == tensors->rank,
                "a field's rows differ in dtype or rank");
        require(from, field->ragged || (tensor->rank > 0 && tensor->shape[0] == rows),
                "a dense field has another number of rows");
        require(from, tensor->dtype != STOKER_TEXT || tensor->rank == 2 - field->ragged,
                "a text has a wrong rank");
    }
    field->tensors = tensors;
}

static bool is_column(const wire_field *field, const char *name, stoker_dtype dtype)
{
    return strcmp(field->name, name) == 0 && !field->ragged && field->tensors->dtype == dtype &&
           field->tensors->rank == 1;
}

static void take_fields(cursor *from, int64_t rows_asked, wire_batch *batch, uint64_t *data_left)
{
    batch->rows =
        take_within(from, 4, 1, rows_asked, "it has no rows, or more than were asked for");
    size_t count = take_within(from, 4, 2, WIRE_MOST_FIELDS, "it has too few or too many fields");
    size_t tensors_left = WIRE_MOST_TENSORS;
    wire_field *fields = take_room(from, count, sizeof *fields, LEAST_TEXT_BYTES);
    for (size_t i = 0; !from->flaw && i < count; i++) {
        take_field(from, batch->rows, &fields[i], &tensors_left, data_left);
        for (size_t before = 0; before < i; before++)
            require(from, strcmp(fields[before].name, fields[i].name) != 0, "a field comes twice");
    }
    require(from,
            !from->flaw && is_column(&fields[count - 2], "index", STOKER_INT64) &&
                is_column(&fields[count - 1], "valid", STOKER_BOOL),
            "it does not end with index and valid");
    batch->field_count = count;
    batch->fields = fields;
}

stoker_status wire_read_batch(const void *head, size_t bytes, uint64_t total, int64_t rows_asked,
                              arena *memory, wire_batch *batch, stoker_error **error)
{
    cursor from = open_head(head, bytes, memory);
    require(&from, bytes <= total && total <= WIRE_MOST_DOCUMENT_BYTES, "it has a wrong length");
    uint64_t data_left = total - bytes;
    *batch = (wire_batch){0};
    batch->error_count = take_within(&from, 4, 0, rows_asked, "it has more errors than rows");
    wire_error *errors = take_room(&from, batch->error_count, sizeof *errors, LEAST_ERROR_BYTES);
    for (size_t i = 0; !from.flaw && i < batch->error_count; i++)
        take_error(&from, i ? errors[i - 1].row + 1 : 0, rows_asked, &errors[i]);
    batch->errors = errors;
    batch->failure = take_within(&from, 4, 0, STOKER_FATAL, "its status is unknown");
    require(&from, batch->failure == STOKER_OK || batch->failure >= STOKER_BAD_SAMPLE,
            "its status is no failure");
    if (batch->failure == STOKER_OK)
        take_fields(&from, rows_asked, batch, &data_left);
    else
        take_error(&from, 0, rows_asked, &batch->cause);
    require(&from, data_left == 0, "it has more data than its tensors hold");
    return finish(&from, "batch", error);
}
