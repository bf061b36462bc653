/* Makes and searches the table of a shard's extents, with the end and the CRC-32 of each. */
#include "datasets/containers/part_sums.h"

#include <libdeflate.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"

enum { SUM_AT = 8, ENTRY_BYTES = 12, JOINED_GAP = 32 << 10, PIECE_BYTES = 8 << 20 };

static bool has_place(const record_part *part)
{
    return part->storage == PART_PLAIN || part->storage == PART_ZIPPED;
}

/* A header comes before a plain part, and is the start of a zipped one. */
static int64_t cut_of(const record_part *part)
{
    return part->offset + (part->storage == PART_PLAIN ? part->size : 0);
}

static int compare_cuts(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static void list_cuts(const shard_index *index, int64_t size, buffer *cuts)
{
    span records = shard_index_records(index);
    for (span description; span_take_sized(&records, &description);) {
        span key, parts = description_parts(description, &key);
        for (record_part part; part_next(&parts, &part);) {
            int64_t cut = cut_of(&part);
            if (has_place(&part) && cut < size)
                buffer_add(cuts, &cut, sizeof cut);
        }
    }
    buffer_add(cuts, &size, sizeof size);
    if (!cuts->failed)
        qsort(cuts->data, cuts->length / sizeof size, sizeof size, compare_cuts);
}

static stoker_status sum_extents(const source *file, const int64_t *cuts, size_t count, char *piece,
                                 buffer *table, stoker_error **error)
{
    int64_t at = 0;
    for (const int64_t *cut = cuts; cut < cuts + count; cut++) {
        if (*cut == at)
            continue;
        uint32_t sum = 0;
        for (int64_t bytes; at < *cut; at += bytes) {
            int64_t within = at % PIECE_BYTES;
            if (!within)
                TRY(source_read(file, at, piece, minimum(PIECE_BYTES, file->length - at), error));
            bytes = minimum(*cut - at, PIECE_BYTES - within);
            sum = libdeflate_crc32(sum, piece + within, bytes);
        }
        uint8_t entry[ENTRY_BYTES];
        store_little(entry, at, SUM_AT);
        store_little(entry + SUM_AT, sum, sizeof sum);
        buffer_add(table, entry, sizeof entry);
    }
    return table->failed ? FAIL_MEMORY(error) : STOKER_OK;
}

stoker_status part_sums_make(const shard_index *index, const source *file, buffer *table,
                             stoker_error **error)
{
    buffer cuts = {0};
    list_cuts(index, file->length, &cuts);
    char *piece = malloc(PIECE_BYTES);
    stoker_status status = !piece || cuts.failed
                               ? FAIL_MEMORY(error)
                               : sum_extents(file, (const int64_t *)cuts.data,
                                             cuts.length / sizeof(int64_t), piece, table, error);
    free(piece);
    free(cuts.data);
    return status;
}

/* Which is the end of the one before. */
static int64_t start_of(span table, size_t number)
{
    return number ? (int64_t)load_little_64(table.data + (number - 1) * ENTRY_BYTES) : 0;
}

bool part_sums_cover(span table, int64_t size)
{
    size_t count = table.size / ENTRY_BYTES;
    for (size_t i = 0; i < count; i++) {
        if (start_of(table, i + 1) <= start_of(table, i))
            return false;
    }
    return count && table.size % ENTRY_BYTES == 0 && start_of(table, count) == size;
}

static extent_run run_of(span table, size_t first, size_t last)
{
    return (extent_run){first, last, start_of(table, first), start_of(table, last + 1)};
}

extent_run part_sums_last(span table)
{
    return run_of(table, table.size / ENTRY_BYTES - 1, table.size / ENTRY_BYTES - 1);
}

static extent_run extent_of(span table, const record_part *part)
{
    int64_t inside = cut_of(part) - (part->storage == PART_PLAIN);
    size_t low = 0, high = table.size / ENTRY_BYTES;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(start_of(table, middle) <= inside ? &low : &high) = middle;
    }
    return run_of(table, low, low);
}

bool part_sums_next(span table, span *parts, uint64_t (*wanted)(const void *user, span name),
                    const void *user, extent_run *run)
{
    bool found = false;
    record_part part;
    for (span rest = *parts; part_next(&rest, &part); *parts = rest) {
        if (!has_place(&part) || !wanted(user, part.name))
            continue;
        extent_run own = extent_of(table, &part);
        if (found && maximum(own.offset - run->end, run->offset - own.end) > JOINED_GAP)
            break;
        *run = found ? run_of(table, own.first < run->first ? own.first : run->first,
                              own.last > run->last ? own.last : run->last)
                     : own;
        found = true;
    }
    return found;
}

bool part_sums_fit(span table, const extent_run *run, const uint8_t *bytes)
{
    for (size_t i = run->first; i <= run->last; i++) {
        extent_run each = run_of(table, i, i);
        if (libdeflate_crc32(0, bytes + (each.offset - run->offset), each.end - each.offset) !=
            load_little_32(table.data + i * ENTRY_BYTES + SUM_AT))
            return false;
    }
    return true;
}
