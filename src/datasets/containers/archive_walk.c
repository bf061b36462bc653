/* Finds the members of tar and zip files, and names them as WebDataset does. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/name_set.h"
#include "datasets/containers/member_names.h"
#include "datasets/containers/source_kind.h"
#include "datasets/containers/walk.h"

enum { TAR_BLOCK = 512, TAR_SUM_OFFSET = 148, TAR_SUM_BYTES = 8 };
enum { ZIP_HEADER_BYTES = 30, ZIP_LENGTHS_OFFSET = 26, LONGEST_ZIP_HEADER = 30 + 2 * 65535 };
enum { ZIP_METHOD_OFFSET = 8, ZIP_STORED = 0, ZIP_DEFLATED = 8 };
static const char EMPTY_ZIP[20] = "PK\5\6"; /* A comment's length and text follow. */

typedef struct link_target {
    int64_t offset, size;
    int64_t earlier; /* The member of the same name before it, or -1. */
    uint8_t content[PART_KEPT_BYTES];
} link_target;

typedef struct archive_walk {
    const archive_driver *driver;
    void *reader;
    bool zip, in_damage;
    int64_t data_end;
    buffer zip_name;
    /* Filled at the first hard link, by a pass of its own, so that other archives do not pay. */
    bool targets_known;
    name_set target_names;
    buffer targets;
    buffer last_targets; /* By the name's number. */
} archive_walk;

static bool is_zip(span start)
{
    return span_starts_with(start, span_of_text("PK\3\4")) ||
           span_starts_with(start, span_of_text("PK\5\6"));
}

/* Octal digits among spaces and zero bytes. Other bytes must not pass for 0, as the signed sum of
 * random bytes is 0 about once in 4,000 blocks. */
static bool read_stated_sum(const uint8_t *field, long *stated)
{
    for (int i = 0; i < TAR_SUM_BYTES; i++)
        if (field[i] && field[i] != ' ' && (field[i] < '0' || field[i] > '7'))
            return false;
    char digits[TAR_SUM_BYTES + 1] = {0}, *end;
    memcpy(digits, field, TAR_SUM_BYTES);
    *stated = strtol(digits, &end, 8);
    return end != digits;
}

/* By the header's sum, which even the oldest kind has. An empty archive is all zeros. */
static bool is_tar(span start)
{
    if (start.size < TAR_BLOCK)
        return false;
    long sum = 0, signed_sum = 0, stated;
    for (int i = 0; i < TAR_BLOCK; i++) {
        uint8_t byte =
            i >= TAR_SUM_OFFSET && i < TAR_SUM_OFFSET + TAR_SUM_BYTES ? ' ' : start.data[i];
        sum += byte;
        signed_sum += (int8_t)byte;
    }
    if (sum == ' ' * TAR_SUM_BYTES)
        return true;
    return read_stated_sum(start.data + TAR_SUM_OFFSET, &stated) &&
           (stated == sum || stated == signed_sum);
}

static bool recognise(span start)
{
    return is_zip(start) || is_tar(start);
}

static stoker_status start(walk *self, stoker_error **error)
{
    archive_walk *own = self->own = calloc(1, sizeof *own);
    if (!own)
        return FAIL_MEMORY(error);
    own->driver = self->driver;
    span first = byte_stream_peek(&self->bytes, TAR_BLOCK);
    own->zip = is_zip(first) && !is_tar(first);
    if (own->zip && self->bytes.compression)
        return FAIL(error, STOKER_IO, "this is a zip inside %s data; decompress it first",
                    self->bytes.compression);
    /* libarchive cannot open a zip whose directory ends at its first byte and lists nothing. */
    if (own->zip && first.size >= sizeof EMPTY_ZIP &&
        memcmp(first.data, EMPTY_ZIP, sizeof EMPTY_ZIP) == 0)
        return STOKER_OK;
    archive_input input = byte_stream_as_input(&self->bytes);
    stoker_status status = own->driver->open(&input, own->zip ? ARCHIVE_KIND_ZIP : ARCHIVE_KIND_TAR,
                                             &own->reader, error);
    if (status == STOKER_IO && own->zip)
        error_prefix(error,
                     "the zip has no directory at its end, byte %" PRId64
                     " (the file is truncated or damaged)",
                     self->file.length);
    return status;
}

static void stop(walk *self)
{
    archive_walk *own = self->own;
    own->driver->close(own->reader);
    name_set_free(&own->target_names);
    free(own->zip_name.data);
    free(own->targets.data);
    free(own->last_targets.data);
    free(own);
}

/* Adds the member's data to the walk's content, or passes over it. A zip member can unpack to any
 * length, whatever `size` it states. */
static stoker_status take_data(walk *self, bool keep, int64_t size, stoker_error **error)
{
    archive_walk *own = self->own;
    if (!keep)
        return own->zip ? STOKER_OK : own->driver->skip(own->reader, error);
    for (size_t count = 1; count && self->content.length <= (uint64_t)size;
         self->content.length += count) {
        count = 64 * KIB;
        char *target = buffer_reserve(&self->content, count);
        if (!target)
            return FAIL_MEMORY(error);
        TRY(own->driver->read(own->reader, target, &count, error));
    }
    return own->zip ? STOKER_OK : own->driver->skip(own->reader, error);
}

static bool add_target(archive_walk *own, const char *name, link_target target)
{
    int64_t known = own->target_names.count;
    int64_t number = name_set_add(&own->target_names, member_path(name));
    if (number == known)
        buffer_add(&own->last_targets, &(int64_t){-1}, sizeof(int64_t));
    if (number < 0 || own->last_targets.failed)
        return false;
    int64_t *last = (int64_t *)own->last_targets.data + number;
    target.earlier = *last;
    *last = (int64_t)(own->targets.length / sizeof target);
    buffer_add(&own->targets, &target, sizeof target);
    return !own->targets.failed;
}

/* A name comes again in archives that were appended to or joined. A link means the latest so far.
 */
static const link_target *find_target(const archive_walk *own, const char *name, int64_t before)
{
    int64_t number = name_set_find(&own->target_names, member_path(name));
    if (number < 0)
        return NULL;
    const link_target *targets = (const link_target *)own->targets.data;
    const link_target *target = &targets[((const int64_t *)own->last_targets.data)[number]];
    while (target->offset >= before && target->earlier >= 0)
        target = &targets[target->earlier];
    return target;
}

static stoker_status collect_targets(archive_walk *own, walk *again, stoker_error **error)
{
    archive_member member;
    for (stoker_status status = STOKER_OK; status == STOKER_OK || status == STOKER_BAD_SAMPLE;) {
        status = own->driver->next(((archive_walk *)again->own)->reader, &member, NULL);
        if (status != STOKER_OK || member.link || member.problem || member.is_folder)
            continue;
        link_target target = {.offset = member.offset, .size = member.size};
        again->content.length = 0;
        if (take_data(again, member.size <= PART_KEPT_BYTES, member.size, NULL) != STOKER_OK)
            break;
        if (again->content.length)
            memcpy(target.content, again->content.data, minimum(member.size, PART_KEPT_BYTES));
        if (!add_target(own, member.exact_name, target))
            return FAIL_MEMORY(error);
    }
    return byte_stream_check(&again->bytes, error);
}

static void mark_unreadable(walk *self, found_part *found, const char *problem)
{
    self->content.length = 0;
    buffer_print(&self->content, "%s", problem);
    found->part.storage = PART_UNREADABLE;
    found->part.size = 0;
    found->part.kept = span_of_buffer(&self->content);
}

static stoker_status follow_link(walk *self, const char *link, found_part *found,
                                 stoker_error **error)
{
    archive_walk *own = self->own;
    if (!own->targets_known) {
        walk again;
        stoker_status status = walk_open(&again, &self->options, self->path, error);
        if (status == STOKER_OK)
            status = walk_start(&again, NULL, error);
        if (status == STOKER_OK)
            status = collect_targets(own, &again, error);
        walk_close(&again);
        TRY(status);
        own->targets_known = true;
    }
    const link_target *target = find_target(own, link, found->part.offset);
    if (!target) {
        mark_unreadable(self, found, "a hard link to a member that this shard lacks");
        return STOKER_OK;
    }
    found->part.offset = target->offset;
    found->part.size = target->size;
    found->part.kept = span_of(target->content, target->size <= PART_KEPT_BYTES ? target->size : 0);
    return STOKER_OK;
}

/* libarchive tells where a zip member's data is, and the header is the one that ends there. */
static int64_t find_zip_header(walk *self, int64_t data_offset, int *method)
{
    const int64_t reaches[] = {256, LONGEST_ZIP_HEADER};
    for (size_t i = 0; i < COUNT_OF(reaches); i++) {
        int64_t reach = minimum(reaches[i], data_offset);
        const uint8_t *before = (const uint8_t *)buffer_reserve(&self->content, reach);
        if (!before ||
            !byte_stream_read_at(&self->bytes, data_offset - reach, (void *)before, reach))
            break;
        for (int64_t at = reach - ZIP_HEADER_BYTES; at >= 0; at--) {
            uint32_t lengths = load_little_32(before + at + ZIP_LENGTHS_OFFSET);
            if (memcmp(before + at, "PK\3\4", 4) == 0 &&
                at + ZIP_HEADER_BYTES + (lengths & 0xFFFF) + (lengths >> 16) == reach) {
                *method = (int)(load_little_32(before + at + ZIP_METHOD_OFFSET) & 0xFFFF);
                return data_offset - reach + at;
            }
        }
    }
    return -1;
}

/* The name in the member's own header, if that is marked as UTF-8. */
static const char *exact_zip_name(walk *self, const archive_member *member)
{
    enum { FLAGS_OFFSET = 6, IN_UTF8 = 1 << 11 };
    buffer *name = &((archive_walk *)self->own)->zip_name;
    int method;
    uint8_t header[ZIP_HEADER_BYTES];
    int64_t at = span_is_ascii(span_of_text(member->name))
                     ? -1
                     : find_zip_header(self, member->offset, &method);
    if (at < 0 || !byte_stream_read_at(&self->bytes, at, header, sizeof header) ||
        !(load_little_32(header + FLAGS_OFFSET) & IN_UTF8))
        return member->name;
    size_t length = load_little_32(header + ZIP_LENGTHS_OFFSET) & 0xFFFF;
    char *text = buffer_reserve(name, length + 1);
    self->content.failed |= !text;
    if (!text || !byte_stream_read_at(&self->bytes, at + ZIP_HEADER_BYTES, text, length))
        return member->name;
    text[length] = '\0';
    /* As libarchive does for the names that some programs of Windows write. */
    for (char *mark = strchr(text, '/') ? NULL : text; mark && (mark = strchr(mark, '\\'));)
        *mark = '/';
    return text;
}

static bool name_member(walk *self, const archive_member *member, found_part *found)
{
    span extension;
    if (!member_split(member->name, self->options.group, &found->key, &found->part.name))
        return false;
    const char *exact =
        ((archive_walk *)self->own)->zip ? exact_zip_name(self, member) : member->exact_name;
    if (exact == member->name ||
        !member_split(exact, self->options.group, &found->exact_key, &extension))
        found->exact_key = found->key;
    return true;
}

static void place_zip_member(walk *self, found_part *found)
{
    record_part *part = &found->part;
    int method = ZIP_STORED;
    int64_t header = find_zip_header(self, part->offset, &method);
    int ratio = method == ZIP_STORED ? 1 : method == ZIP_DEFLATED ? MOST_DEFLATED_RATIO : INT32_MAX;
    const char *problem = NULL;
    if (header < 0)
        problem = "damaged in its header";
    else if (part->size > maximum(LARGEST_UNPACKED_BYTES, self->file.length))
        problem = "over 2 GiB when unpacked, which is the limit in a zip";
    else if (part->size / ratio > self->file.length - part->offset)
        problem = "damaged: its header gives a size that the file cannot hold";
    else if (part->size > LARGEST_UNPACKED_BYTES && walk_keeps(self, part->name))
        problem = OVER_STREAM_LIMIT;
    if (problem) {
        mark_unreadable(self, found, problem);
        return;
    }
    part->storage = PART_ZIPPED;
    part->offset = header;
    /* A member that fails now is read again as a sample, which reports why. */
    if ((part->size <= PART_KEPT_BYTES || walk_keeps(self, part->name)) &&
        take_data(self, true, part->size, NULL) == STOKER_OK &&
        self->content.length == (size_t)part->size)
        part->kept = span_of_buffer(&self->content);
}

static void place_tar_member(walk *self, int64_t header_offset, found_part *found)
{
    record_part *part = &found->part;
    bool keeps = part->size <= PART_KEPT_BYTES || walk_keeps(self, part->name);
    bool too_large = keeps && part->size > LARGEST_UNPACKED_BYTES;
    if (take_data(self, keeps && !too_large, part->size, NULL) != STOKER_OK)
        walk_cut(self, found, header_offset, "inside this sample");
    else if (too_large)
        mark_unreadable(self, found, OVER_STREAM_LIMIT);
    else
        part->kept = span_of_buffer(&self->content);
}

static stoker_status place_member(walk *self, const archive_member *member, found_part *found,
                                  stoker_error **error)
{
    archive_walk *own = self->own;
    record_part *part = &found->part;
    part->offset = member->offset;
    part->size = member->size;
    if (member->problem)
        mark_unreadable(self, found, member->problem);
    else if (member->link)
        return follow_link(self, member->link, found, error);
    else if (own->zip)
        place_zip_member(self, found);
    else
        place_tar_member(self, member->header_offset, found);
    return STOKER_OK;
}

/* Returns STOKER_TIMEOUT if there is nothing new to report. libarchive looks for the next header
 * a block at a time, and fails at each until it finds one. */
static stoker_status report_failure(walk *self, stoker_status status, const archive_member *member,
                                    const stoker_error *failure, found_part *found)
{
    archive_walk *own = self->own;
    /* Only once libarchive has given up, as a peek takes back the bytes that were lent to it. */
    bool exhausted = status == STOKER_IO && !own->zip && !byte_stream_peek(&self->bytes, 1).size;
    if (status == STOKER_END) {
        if (own->zip || own->in_damage || self->bytes.position >= own->data_end + TAR_BLOCK)
            return STOKER_END;
        walk_cut(self, found, own->data_end, "before the mark that ends an archive");
    } else if (status == STOKER_BAD_SAMPLE) {
        if (own->in_damage)
            return STOKER_TIMEOUT;
        own->in_damage = !own->zip;
        walk_damage(self, found, member->header_offset, "a member's header is damaged: %s",
                    own->zip ? stoker_error_message(failure) : "its checksum is wrong");
    } else if (exhausted && (self->bytes.damage || self->bytes.position % TAR_BLOCK)) {
        walk_cut(self, found, own->data_end, "inside a member");
    } else {
        self->ended = true;
        walk_damage(self, found, own->data_end, "the rest of the shard is lost: %s",
                    stoker_error_message(failure));
    }
    return STOKER_OK;
}

static stoker_status next(walk *self, found_part *found, stoker_error **error)
{
    archive_walk *own = self->own;
    if (!own->reader)
        return STOKER_END;
    for (;;) {
        archive_member member;
        stoker_error *failure = NULL;
        stoker_status status = own->driver->next(own->reader, &member, &failure);
        if (status != STOKER_OK) {
            status = report_failure(self, status, &member, failure, found);
            stoker_error_free(failure);
            if (status != STOKER_TIMEOUT)
                return status;
            continue;
        }
        own->in_damage = false;
        if (member.size > INT64_MAX / 4)
            member.problem = "of an impossible size";
        own->data_end =
            member.offset + divide_up(member.problem ? 0 : member.size, TAR_BLOCK) * TAR_BLOCK;
        if (!member.is_folder && name_member(self, &member, found))
            return place_member(self, &member, found, error);
    }
}

const container_format webdataset_format = {
    .name = "archive",
    .title = "a tar or zip file",
    .shard_names = ARCHIVE_NAMES,
    .service = HOST_ARCHIVE,
    .grouped = true,
    .recognise = recognise,
    .start = start,
    .next = next,
    .stop = stop,
};
