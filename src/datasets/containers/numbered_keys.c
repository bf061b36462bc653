/* Joins the entries of a database whose keys end in the same number. */
#include "datasets/containers/numbered_keys.h"

#include <stdlib.h>

#include "base/error.h"
#include "datasets/containers/record.h"

#define COUNT_KEY "num-samples"
enum { MOST_NAMES_OF_KEYS = 64, MOST_DIGITS = 18 };

/* The entries of one name, which lie together since keys are in byte order. */
typedef struct run {
    span name, digits; /* Of the next entry; `digits` is empty after the last. */
    record_part part;
    span rest;
} run;

static int compare_bytes(span one, span other)
{
    int order = one.size && other.size
                    ? memcmp(one.data, other.data, one.size < other.size ? one.size : other.size)
                    : 0;
    return order ? order : (one.size > other.size) - (one.size < other.size);
}

/* -1 if there is none. */
static int64_t find_count(const shard_index *index)
{
    for (int64_t low = 0, high = index->count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        span key;
        description_parts(shard_index_get(index, middle), &key);
        int order = compare_bytes(key, span_of_text(COUNT_KEY));
        if (order == 0)
            return middle;
        *(order < 0 ? &low : &high) = middle + (order < 0);
    }
    return -1;
}

/* -1 unless it is all digits. */
static int64_t number_in(span digits)
{
    int64_t number = digits.size && digits.size <= MOST_DIGITS ? 0 : -1;
    for (size_t i = 0; number >= 0 && i < digits.size; i++)
        number = digits.data[i] >= '0' && digits.data[i] <= '9' ? 10 * number + digits.data[i] - '0'
                                                                : -1;
    return number;
}

/* Moves on to the next entry that is named NAME-NUMBER, whatever its name. */
static bool take_entry(run *at)
{
    for (span description; span_take_sized(&at->rest, &description);) {
        span key, parts = description_parts(description, &key);
        const uint8_t *dash = key.size ? memrchr(key.data, '-', key.size) : NULL;
        if (!dash || !part_next(&parts, &at->part))
            continue;
        at->name = at->part.name = span_of(key.data, dash - key.data);
        at->digits = span_of(dash + 1, key.size - at->name.size - 1);
        if (number_in(at->digits) >= 0)
            return true;
    }
    return false;
}

bool numbered_keys_are_counted(const shard *database)
{
    return find_count(&database->index) >= 0 &&
           take_entry(&(run){.rest = shard_index_records(&database->index)});
}

static stoker_status read_count(shard_set *set, shard *database, int64_t *count,
                                stoker_error **error)
{
    int64_t place = find_count(&database->index);
    *count = -1;
    if (place < 0)
        return STOKER_OK;
    record item = {0};
    record_describe(&item, set, database, place, shard_index_get(&database->index, place));
    record_part part = record_only_part(&item);
    span text = {0};
    stoker_status status =
        part.size > MOST_DIGITS ? STOKER_OK : record_load(&item, &part, &text, error);
    *count = number_in(text);
    arena_free(&item.memory);
    return status;
}

static stoker_status find_runs(const shard_index *index, run *runs, size_t *count,
                               stoker_error **error)
{
    *count = 0;
    for (run at = {.rest = shard_index_records(index)}; take_entry(&at);) {
        if (*count && span_equal(runs[*count - 1].name, at.name))
            continue;
        if (*count == MOST_NAMES_OF_KEYS)
            return FAIL(error, STOKER_IO,
                        "its numbered keys have over %d names; set format to \"raw\"",
                        MOST_NAMES_OF_KEYS);
        runs[(*count)++] = at;
    }
    return STOKER_OK;
}

/* Takes the entries with the first number off the runs. False if there are none. */
static bool take_sample(run *runs, size_t count, span *digits, buffer *description)
{
    *digits = (span){0};
    for (const run *each = runs; each < runs + count; each++) {
        if (each->digits.size && (!digits->size || compare_bytes(each->digits, *digits) < 0))
            *digits = each->digits;
    }
    description->length = 0;
    buffer_add_sized(description, *digits);
    for (run *each = runs; digits->size && each < runs + count; each++) {
        if (!span_equal(each->digits, *digits))
            continue;
        part_add(description, &each->part);
        span name = each->name;
        if (!take_entry(each) || !span_equal(each->name, name))
            each->digits.size = 0;
    }
    return digits->size > 0;
}

stoker_status numbered_keys_join(shard_set *set, shard *database, stoker_error **error)
{
    run runs[MOST_NAMES_OF_KEYS];
    size_t run_count;
    int64_t count, first = 1;
    TRY(read_count(set, database, &count, error));
    TRY(find_runs(&database->index, runs, &run_count, error));
    shard_index joined;
    buffer description = {0};
    shard_index_begin(&joined, "");
    /* Numbers past the count are left over from a larger data set that was written there before. */
    for (span digits; take_sample(runs, run_count, &digits, &description) && !description.failed;) {
        first = minimum(first, number_in(digits));
        if (count < 0 || number_in(digits) < first + count)
            shard_index_add(&joined, span_of_buffer(&description));
    }
    joined.bytes.failed |= description.failed;
    free(description.data);
    return shard_index_replace(&database->index, &joined, error);
}
