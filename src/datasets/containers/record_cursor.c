/* Groups parts by key. For an index that takes the whole shard; a stream lets a record go once it
 * is complete, or once too much is waiting behind it. */
#include "datasets/containers/record_cursor.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "datasets/containers/member_names.h"

#define MOST_WAITING_BYTES (128 * MIB)
enum { MOST_PARTS_SEARCHED = 32 };

typedef struct group {
    buffer description;
    uint64_t served;
    int64_t parts;
} group;

static int64_t group_count(const record_cursor *cursor)
{
    return (int64_t)(cursor->groups.length / sizeof(group));
}

static group *group_at(const record_cursor *cursor, int64_t number)
{
    return (group *)cursor->groups.data + number;
}

/* Names a part in the set of those that come too late in their groups to be searched for. */
static const char *late_name(record_cursor *cursor, int64_t number, span name)
{
    cursor->given.length = 0;
    buffer_print(&cursor->given, "%" PRId64 "/%.*s", number, (int)name.size,
                 name.size ? (const char *)name.data : "");
    return cursor->given.failed ? "" : cursor->given.data;
}

static bool has_part(record_cursor *cursor, int64_t number, span name)
{
    const group *each = group_at(cursor, number);
    span key, parts = description_parts(span_of_buffer(&each->description), &key);
    take_exact_key(&parts, &key);
    record_part part;
    for (int i = 0; i < MOST_PARTS_SEARCHED && part_next(&parts, &part); i++) {
        if (span_equal(part.name, name))
            return true;
    }
    return each->parts > MOST_PARTS_SEARCHED &&
           name_set_find(&cursor->late_parts, late_name(cursor, number, name)) >= 0;
}

/* Whether a part that no field takes is data all the same, under a name such as "a.2.jpg". */
static bool is_other_data(const walk_options *options, span name)
{
    return options->serves && options->group == GROUP_AUTO && !member_names_a_field(name) &&
           options->serves(options->user, member_last_extension(name)) & options->main_field;
}

/* Where the number of the key's latest group is kept, -1 at first. NULL without memory. */
static int64_t *newest_of(record_cursor *cursor, span key)
{
    /* Most parts have the key of the one before. */
    int64_t latest = cursor->keys.count - 1;
    if (latest >= 0 && !cursor->newest.failed &&
        span_equal(key, span_of_text(cursor->keys.names[latest])))
        return (int64_t *)cursor->newest.data + latest;
    cursor->given.length = 0;
    buffer_add(&cursor->given, key.size ? key.data : (const uint8_t *)"", key.size);
    int64_t number = cursor->given.failed ? -1 : name_set_add(&cursor->keys, cursor->given.data);
    if ((size_t)number == cursor->newest.length / sizeof number)
        buffer_add(&cursor->newest, &(int64_t){-1}, sizeof number);
    return number < 0 || cursor->newest.failed ? NULL : (int64_t *)cursor->newest.data + number;
}

/* A name that comes again starts another record, as in shards that were joined with `cat`. */
static stoker_status add_to_group(record_cursor *cursor, const found_part *found,
                                  stoker_error **error)
{
    const walk_options *options = &cursor->pass.options;
    bool damage = found->part.storage == PART_DAMAGE;
    uint64_t served = options->serves ? options->serves(options->user, found->part.name) : 0;
    uint64_t wanted = options->group == GROUP_NONE ? options->main_field : UINT64_MAX;
    if (options->group >= GROUP_LAST_DOT && !(served & wanted) && !damage)
        return STOKER_OK;
    int64_t *newest = newest_of(cursor, found->key);
    if (!newest)
        return FAIL_MEMORY(error);
    bool gone = *newest < cursor->next_group;
    if (gone && *newest >= 0 && !served && !damage && !is_other_data(options, found->part.name))
        return STOKER_OK;
    if (gone || has_part(cursor, *newest, found->part.name)) {
        *newest = group_count(cursor);
        buffer_add(&cursor->groups, &(group){0}, sizeof(group));
        if (cursor->groups.failed)
            return FAIL_MEMORY(error);
    }
    cursor->open_group = *newest;
    group *chosen = group_at(cursor, *newest);
    size_t before = chosen->description.length;
    if (!before)
        buffer_add_sized(&chosen->description, found->key);
    if (!before && !span_is_ascii(found->key))
        part_add(&chosen->description,
                 &(record_part){span_of_text(EXACT_KEY_PART), .kept = found->exact_key});
    part_add(&chosen->description, &found->part);
    if (++chosen->parts > MOST_PARTS_SEARCHED &&
        name_set_add(&cursor->late_parts, late_name(cursor, *newest, found->part.name)) < 0)
        return FAIL_MEMORY(error);
    chosen->served |= damage ? options->needed : served;
    cursor->waiting_bytes += chosen->description.length - before;
    return chosen->description.failed || cursor->given.failed ? FAIL_MEMORY(error) : STOKER_OK;
}

static bool next_is_ready(const record_cursor *cursor)
{
    const walk_options *options = &cursor->pass.options;
    if (cursor->next_group == group_count(cursor))
        return false;
    if (cursor->ended)
        return true;
    return options->serves && cursor->next_group != cursor->open_group &&
           ((group_at(cursor, cursor->next_group)->served & options->needed) == options->needed ||
            cursor->waiting_bytes > MOST_WAITING_BYTES);
}

static stoker_status step_grouped(record_cursor *cursor, stoker_error **error)
{
    if (next_is_ready(cursor)) {
        group *ready = group_at(cursor, cursor->next_group++);
        free(cursor->given.data);
        cursor->given = ready->description;
        cursor->waiting_bytes -= ready->description.length;
        *ready = (group){0};
        return STOKER_OK;
    }
    if (cursor->ended)
        return STOKER_END;
    found_part found;
    stoker_status status = walk_next(&cursor->pass, &found, error);
    cursor->ended = status == STOKER_END;
    if (status == STOKER_OK)
        status = add_to_group(cursor, &found, error);
    return status == STOKER_OK || cursor->ended ? STOKER_TIMEOUT : status;
}

stoker_status record_cursor_step(record_cursor *cursor, span *description, stoker_error **error)
{
    if (cursor->pass.options.format->grouped) {
        TRY(step_grouped(cursor, error));
    } else {
        found_part found;
        TRY(walk_next(&cursor->pass, &found, error));
        cursor->given.length = 0;
        buffer_add_sized(&cursor->given, found.key);
        if (cursor->pass.options.columns)
            buffer_add(&cursor->given, found.parts.size ? found.parts.data : (const uint8_t *)"",
                       found.parts.size);
        else
            part_add(&cursor->given, &found.part);
    }
    *description = span_of_buffer(&cursor->given);
    return cursor->given.failed ? FAIL_MEMORY(error) : STOKER_OK;
}

void record_cursor_close(record_cursor *cursor)
{
    walk_close(&cursor->pass);
    for (int64_t i = cursor->next_group; i < group_count(cursor); i++)
        free(group_at(cursor, i)->description.data);
    free(cursor->groups.data);
    free(cursor->newest.data);
    free(cursor->given.data);
    name_set_free(&cursor->keys);
    name_set_free(&cursor->late_parts);
    *cursor = (record_cursor){0};
}
