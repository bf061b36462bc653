/* Goes through the pages of a Parquet column chunk, and puts rows together from their levels. */
#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/columns/parquet.h"

enum { USUAL_HEADER_BYTES = 256, MOST_HEADER_BYTES = 16 << 20 };

typedef struct chunk_reader {
    cells *into;
    const parquet_leaf *leaf;
    column_codec codec;
    file_window window;
    stretch page;
    dictionary entries;
    value_reader values;
    buffer level_bytes[2];
    rle_reader levels[2];
    int64_t values_left;
} chunk_reader;

/* In the order that a page has them. */
enum { REPETITION, DEFINITION };

static stoker_status take_codec(int64_t number, column_codec *codec, stoker_error **error)
{
    enum { LZO = 3, BROTLI = 4 };
    static const column_codec codecs[] = {CODEC_NONE, CODEC_SNAPPY,   CODEC_GZIP,
                                          CODEC_NONE, CODEC_NONE,     CODEC_LZ4_HADOOP,
                                          CODEC_ZSTD, CODEC_LZ4_BLOCK};
    if (number == LZO || number == BROTLI || (uint64_t)number >= COUNT_OF(codecs))
        return FAIL_SAMPLE(error, "it is compressed with %s, which is not supported",
                           number == LZO      ? "LZO"
                           : number == BROTLI ? "Brotli"
                                              : "a new codec");
    *codec = codecs[number];
    return STOKER_OK;
}

/* A header does not say how long it is. Moves `*offset` past it. */
static stoker_status read_header(file_window *window, int64_t *offset, thrift_struct *header,
                                 stoker_error **error)
{
    const int64_t most = minimum(window->end - *offset, MOST_HEADER_BYTES);
    for (int64_t size = 0; size < most;) {
        size = minimum(maximum(size * 16, USUAL_HEADER_BYTES), most);
        span bytes;
        TRY(window_get(window, *offset, size, &bytes, error));
        if (!thrift_take(&bytes, header))
            continue;
        *offset += size - (int64_t)bytes.size;
        const int64_t stored = header->at[PAGE_COMPRESSED_SIZE].number;
        if (stored >= 0 && stored <= window->end - *offset && header->at[PAGE_TYPE].type &&
            header->at[PAGE_UNCOMPRESSED_SIZE].number >= 0)
            return STOKER_OK;
        break;
    }
    return FAIL_SAMPLE(error, "its header is damaged");
}

static stoker_status check_crc(file_window *window, int64_t offset, const thrift_struct *header,
                               stoker_error **error)
{
    if (!header->at[PAGE_CRC].type)
        return STOKER_OK;
    uint32_t crc = 0;
    for (int64_t end = offset + header->at[PAGE_COMPRESSED_SIZE].number; offset < end;) {
        span bytes;
        TRY(window_get(window, offset, minimum(end - offset, window->piece), &bytes, error));
        crc = libdeflate_crc32(crc, bytes.data, bytes.size);
        offset += (int64_t)bytes.size;
    }
    if (crc != (uint32_t)header->at[PAGE_CRC].number)
        return FAIL_SAMPLE(error, "its checksum is wrong");
    return STOKER_OK;
}

/* Of what follows the first `skipped` bytes, which are not compressed. */
static stoker_status start_page(chunk_reader *self, int64_t offset, const thrift_struct *header,
                                int64_t skipped, column_codec codec, stoker_error **error)
{
    stretch *page = &self->page;
    page->codec = codec;
    page->offset = offset + skipped;
    page->stored = header->at[PAGE_COMPRESSED_SIZE].number - skipped;
    page->size = header->at[PAGE_UNCOMPRESSED_SIZE].number - skipped;
    return stretch_start(page, self->leaf->physical == PARQUET_BYTE_ARRAY, error);
}

static stoker_status read_dictionary(chunk_reader *self, int64_t offset,
                                     const thrift_struct *header, const thrift_struct *facts,
                                     stoker_error **error)
{
    const int64_t encoding = facts->at[DATA_ENCODING].number;
    if (self->entries.ends.length ||
        (encoding != ENCODING_PLAIN && encoding != ENCODING_PLAIN_DICTIONARY))
        return FAIL_SAMPLE(error, "it is a second dictionary, or is not PLAIN");
    TRY(start_page(self, offset, header, 0, self->codec, error));
    stoker_status status = values_start(&self->values, self->leaf, ENCODING_PLAIN, 0, error);
    self->into->filling = &self->entries;
    for (int64_t i = 0; status == STOKER_OK && i < facts->at[DATA_NUM_VALUES].number; i++)
        status = values_next(&self->values, self->into, error);
    self->into->filling = NULL;
    return status;
}

static int highest_level(const chunk_reader *self, int kind)
{
    return kind == REPETITION ? self->into->of->depth : self->leaf->definition;
}

/* They are copied, since reading the values may move the window. */
static stoker_status keep_levels(chunk_reader *self, int kind, span bytes, stoker_error **error)
{
    buffer *kept = &self->level_bytes[kind];
    kept->length = 0;
    buffer_add(kept, bytes.data, bytes.size);
    const unsigned highest = highest_level(self, kind);
    self->levels[kind] =
        (rle_reader){span_of_buffer(kept), .width = highest ? 32 - __builtin_clz(highest) : 0};
    return kept->failed ? FAIL_MEMORY(error) : STOKER_OK;
}

static stoker_status start_v1(chunk_reader *self, int64_t offset, const thrift_struct *header,
                              const thrift_struct *facts, stoker_error **error)
{
    TRY(start_page(self, offset, header, 0, self->codec, error));
    int64_t at = 0;
    for (int kind = REPETITION; kind <= DEFINITION; kind++) {
        if (!highest_level(self, kind))
            continue;
        const int field = kind == REPETITION ? DATA_REPETITION_ENCODING : DATA_DEFINITION_ENCODING;
        if (facts->at[field].number != ENCODING_RLE)
            return FAIL_SAMPLE(error, "its levels are not in the encoding RLE, and no other is "
                                      "supported");
        span bytes;
        TRY(stretch_get(&self->page, at, sizeof(uint32_t), &bytes, error));
        at += sizeof(uint32_t);
        TRY(stretch_get(&self->page, at, load_little_32(bytes.data), &bytes, error));
        at += (int64_t)bytes.size;
        TRY(keep_levels(self, kind, bytes, error));
    }
    return values_start(&self->values, self->leaf, facts->at[DATA_ENCODING].number, at, error);
}

static stoker_status start_v2(chunk_reader *self, int64_t offset, const thrift_struct *header,
                              const thrift_struct *facts, stoker_error **error)
{
    int64_t at = 0;
    for (int kind = REPETITION; kind <= DEFINITION; kind++) {
        const int field = kind == REPETITION ? V2_REPETITION_BYTES : V2_DEFINITION_BYTES;
        span bytes;
        TRY(window_get(&self->window, offset + at, facts->at[field].number, &bytes, error));
        at += (int64_t)bytes.size;
        TRY(keep_levels(self, kind, bytes, error));
    }
    const bool is_plain = facts->at[V2_IS_COMPRESSED].type == THRIFT_FALSE;
    TRY(start_page(self, offset, header, at, is_plain ? CODEC_NONE : self->codec, error));
    return values_start(&self->values, self->leaf, facts->at[V2_ENCODING].number, 0, error);
}

static bool next_level(chunk_reader *self, int kind, int *level)
{
    const uint32_t highest = highest_level(self, kind);
    uint32_t found = 0;
    bool sound = !highest || (rle_next(&self->levels[kind], &found) && found <= highest);
    *level = sound ? (int)found : 0;
    return sound;
}

/* The repetition level says how many lists stay open, and the definition level how many have an
 * element. Just under a list's own level, that list is empty; lower down, it is null. */
static stoker_status add_slot(chunk_reader *self, stoker_error **error)
{
    cells *into = self->into;
    const int *lists = self->leaf->list_levels;
    int repetition, definition;
    if (!next_level(self, REPETITION, &repetition) || !next_level(self, DEFINITION, &definition) ||
        repetition > into->depth || (repetition && definition < lists[repetition - 1]))
        return FAIL_SAMPLE(error, "its levels are damaged");
    while (into->depth > repetition)
        TRY(cells_close_list(into, error));
    while (into->depth < into->of->depth && definition >= lists[into->depth] - 1) {
        cells_open_list(into);
        if (definition < lists[into->depth - 1])
            return cells_close_list(into, error);
    }
    return definition < self->leaf->definition ? cells_add_null(into, error)
                                               : values_next(&self->values, into, error);
}

static stoker_status read_page(chunk_reader *self, int64_t *offset, stoker_error **error)
{
    thrift_struct header;
    TRY(read_header(&self->window, offset, &header, error));
    const int64_t body = *offset, type = header.at[PAGE_TYPE].number;
    *offset += header.at[PAGE_COMPRESSED_SIZE].number;
    /* Only the numbers of both outlast the next move of the window. */
    const int inner = type == DICTIONARY_PAGE ? PAGE_DICTIONARY_HEADER
                      : type == DATA_PAGE     ? PAGE_DATA_HEADER
                                              : PAGE_DATA_HEADER_V2;
    const thrift_struct facts = thrift_inside(&header.at[inner]);
    TRY(check_crc(&self->window, body, &header, error));
    if (type == DICTIONARY_PAGE)
        return read_dictionary(self, body, &header, &facts, error);
    if (type != DATA_PAGE && type != DATA_PAGE_V2)
        return STOKER_OK;
    int64_t count = facts.at[DATA_NUM_VALUES].number;
    if (count < 0 || count > self->values_left)
        return FAIL_SAMPLE(error, "it has more values than its column chunk");
    self->values_left -= count;
    TRY((type == DATA_PAGE ? start_v1 : start_v2)(self, body, &header, &facts, error));
    while (count--)
        TRY(add_slot(self, error));
    return STOKER_OK;
}

static stoker_status read_pages(chunk_reader *self, int64_t offset, stoker_error **error)
{
    while (self->values_left > 0) {
        const int64_t start = offset;
        if (offset >= self->window.end)
            return FAIL_SAMPLE(error, "its pages end before its values do");
        stoker_status status = read_page(self, &offset, error);
        if (status == STOKER_BAD_SAMPLE)
            error_prefix(error, "the page at byte %" PRId64, start);
        TRY(status);
    }
    while (self->into->depth)
        TRY(cells_close_list(self->into, error));
    return STOKER_OK;
}

stoker_status parquet_read_chunk(const column_file *file, const thrift_struct *meta, cells *into,
                                 stoker_error **error)
{
    /* Some writers put 0 for a dictionary that they do not have. */
    const int64_t data = meta->at[META_DATA_PAGE_OFFSET].number;
    const int64_t entries = meta->at[META_DICTIONARY_PAGE_OFFSET].number;
    const int64_t start = entries > 0 && entries < data ? entries : data;
    const int64_t size = meta->at[META_COMPRESSED_SIZE].number;
    if (start < 0 || size < 0 || size > file->file->length - start)
        return FAIL_SAMPLE(error, "its data reaches outside the file");
    chunk_reader self = {into, into->of->own, .window = column_file_window(file, start + size),
                         .values_left = meta->at[META_NUM_VALUES].number};
    TRY(take_codec(meta->at[META_CODEC].number, &self.codec, error));
    self.page = (stretch){&self.window, .codecs = file->codecs};
    self.values = (value_reader){&self.page, .entries = &self.entries};
    stoker_status status = read_pages(&self, start, error);
    free(self.window.bytes.data);
    free(self.values.last.data);
    free(self.level_bytes[REPETITION].data);
    free(self.level_bytes[DEFINITION].data);
    stretch_free(&self.page);
    dictionary_free(&self.entries);
    return status;
}
