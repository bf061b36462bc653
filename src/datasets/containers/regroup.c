/* Groups an archive's members again, where the first dot of their names joins several samples. */
#include "datasets/containers/regroup.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/name_set.h"
#include "base/random.h"
#include "datasets/containers/member_names.h"

static uint64_t served_by(const group_rules *rules, span name)
{
    return rules->fields->serves(rules->fields->user, name);
}

group_verdict regroup_judge(const group_rules *rules, span parts)
{
    const uint64_t data = rules->fields->main_field;
    uint64_t served = 0, served_after_dot = 0;
    int64_t plain = 0, count = 0;
    bool numbered = false, only_data = true, zipped = false;
    for (record_part part; part_next(&parts, &part); count++) {
        span last = member_last_extension(part.name);
        uint64_t fields = served_by(rules, last);
        only_data &= (fields & data) != 0;
        zipped |= part.storage == PART_ZIPPED;
        if (last.size == part.name.size) {
            served |= fields;
            plain++;
        } else if (served_by(rules, part.name)) {
            return VERDICT_SOUND;
        } else {
            served_after_dot |= fields;
            numbered |= (fields & data) && !member_names_a_field(part.name);
        }
    }
    /* A member that a field takes from the whole group, such as its label, holds it together. */
    if ((served_after_dot & data) && (numbered || !(served & data)) &&
        !(served & ~served_after_dot))
        return VERDICT_SEVERAL;
    /* In a tar, "a.mask.png" beside "a.jpg" is what WebDataset's own writer makes. */
    bool twins = plain > 1 || (zipped && count > 1);
    return rules->plain_files && only_data && twins ? VERDICT_AMBIGUOUS : VERDICT_SOUND;
}

stoker_status regroup_explain(group_verdict verdict, span key, span parts, stoker_status code,
                              stoker_error **error)
{
    record_part first = {0}, second = {0};
    part_next(&parts, &first);
    part_next(&parts, &second);
    if (verdict == VERDICT_SEVERAL)
        return FAIL(error, code,
                    "the members whose names start with \"%.*s.\" are of several samples; set "
                    "group to \"last_dot\", or set unpack",
                    SPAN_TEXT(key));
    return FAIL(error, code,
                "%.*s.%.*s and %.*s.%.*s could both be a sample's data; name the one to read in "
                "fields, or set group to \"none\" to read each as a sample",
                SPAN_TEXT(key), SPAN_TEXT(first.name), SPAN_TEXT(key), SPAN_TEXT(second.name));
}

/* The samples that one record is split into. */
typedef struct split {
    name_set keys;
    buffer descriptions; /* A buffer for each key. */
    buffer key;
} split;

static bool add_member(split *into, grouping group, span key, record_part part)
{
    span last = member_last_extension(part.name);
    size_t kept = group == GROUP_NONE          ? part.name.size
                  : last.size < part.name.size ? part.name.size - last.size - 1
                                               : 0;
    into->key.length = 0;
    buffer_add(&into->key, key.size ? key.data : (const uint8_t *)"", key.size);
    if (kept)
        buffer_print(&into->key, ".%.*s", (int)kept, (const char *)part.name.data);
    int64_t number = into->key.failed ? -1 : name_set_add(&into->keys, into->key.data);
    if ((size_t)number == into->descriptions.length / sizeof(buffer))
        buffer_add(&into->descriptions, &(buffer){0}, sizeof(buffer));
    if (number < 0 || into->descriptions.failed)
        return false;
    buffer *description = (buffer *)into->descriptions.data + number;
    if (!description->length)
        buffer_add_sized(description, span_of_buffer(&into->key));
    part.name = last;
    part_add(description, &part);
    return !description->failed;
}

/* Members that no field takes are left out, since each would be a sample with no data. */
static bool split_record(const group_rules *rules, span key, span parts, shard_index *rewritten)
{
    const grouping group = rules->fields->group;
    const uint64_t wanted = group == GROUP_NONE ? rules->fields->main_field : UINT64_MAX;
    split into = {0};
    bool sound = true;
    for (record_part part; sound && part_next(&parts, &part);) {
        if (part.storage == PART_DAMAGE ||
            served_by(rules, member_last_extension(part.name)) & wanted)
            sound = add_member(&into, group, key, part);
    }
    buffer *descriptions = (buffer *)into.descriptions.data;
    for (size_t i = 0; i < into.descriptions.length / sizeof(buffer); i++) {
        if (sound)
            shard_index_add(rewritten, span_of_buffer(&descriptions[i]));
        free(descriptions[i].data);
    }
    name_set_free(&into.keys);
    free(descriptions);
    free(into.key.data);
    return sound;
}

/* Whether a record's parts have the sized names in `known`. It is called for every record at each
 * opening, so it decodes no number, and says no to any string whose length takes two bytes. */
static bool has_names(span parts, span known)
{
    enum { NUMBERS = 3, MORE_BYTES = 0x80 };
    size_t at = 0;
    for (size_t next = 0; next < known.size;) {
        size_t name_end = next + 1 + known.data[next];
        if (known.data[next] >= MORE_BYTES || at + name_end - next > parts.size)
            return false;
        while (next < name_end) {
            if (parts.data[at++] != known.data[next++])
                return false;
        }
        for (int numbers = 0; numbers < NUMBERS && at < parts.size;)
            numbers += parts.data[at++] < MORE_BYTES;
        if (at == parts.size || parts.data[at] >= MORE_BYTES)
            return false;
        at += 1 + parts.data[at];
    }
    return at == parts.size;
}

/* Finds the first record that is not sound. Nearly all have the names of the one before, or else
 * one of a few sets of names, which are judged once. */
static group_verdict find_flaw(const group_rules *rules, const shard_index *index, span *key,
                               span *parts)
{
    span records = shard_index_records(index);
    enum { REMEMBERED = 64 };
    uint64_t judged[REMEMBERED] = {0};
    buffer names = {0};
    group_verdict verdict = VERDICT_SOUND;
    for (span description; verdict == VERDICT_SOUND && span_take_sized(&records, &description);) {
        *parts = description_parts(description, key);
        take_exact_key(parts, key);
        if (!names.failed && has_names(*parts, span_of_buffer(&names)))
            continue;
        names.length = 0;
        span rest = *parts;
        for (record_part part; part_next(&rest, &part);)
            buffer_add_sized(&names, part.name);
        uint64_t hash = hash_bytes(HASH_START, names.data, names.length);
        if (names.failed || judged[hash % REMEMBERED] != hash)
            verdict = regroup_judge(rules, *parts);
        judged[hash % REMEMBERED] = hash;
    }
    free(names.data);
    return verdict;
}

static stoker_status rewrite(const group_rules *rules, shard_index *index, stoker_error **error)
{
    shard_index rewritten;
    shard_index_begin(&rewritten, "");
    span records = shard_index_records(index);
    for (span description; span_take_sized(&records, &description);) {
        span key, parts = description_parts(description, &key);
        take_exact_key(&parts, &key);
        if (rules->fields->group == GROUP_AUTO && regroup_judge(rules, parts) != VERDICT_SEVERAL)
            shard_index_add(&rewritten, description);
        else
            rewritten.bytes.failed |= !split_record(rules, key, parts, &rewritten);
    }
    return shard_index_replace(index, &rewritten, error);
}

stoker_status regroup_shard(const group_rules *rules, shard_index *index, stoker_error **error)
{
    const grouping group = rules->fields->group;
    span key, parts;
    if (group != GROUP_AUTO)
        return group == GROUP_FIRST_DOT ? STOKER_OK : rewrite(rules, index, error);
    if (find_flaw(rules, index, &key, &parts) == VERDICT_SOUND)
        return STOKER_OK;
    TRY(rewrite(rules, index, error));
    group_verdict verdict = find_flaw(rules, index, &key, &parts);
    return verdict == VERDICT_SOUND ? STOKER_OK
                                    : regroup_explain(verdict, key, parts, STOKER_INVALID, error);
}
