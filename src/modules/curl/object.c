/* Every reply says which version of the object it is from, and is checked for it. A server that
 * gives no ranges is asked once for the whole, which is kept in a file without a name. */
#include "modules/curl/object.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/cpu.h"
#include "base/random.h"

/* Ranges this close are one request, and a longer one is several that are in flight together. */
enum { JOINED_GAP = 32 << 10, LONGEST_REQUEST = 2 << 20 };

typedef struct object {
    location place;
    storage_info info;
    buffer start;         /* Its first bytes, if opening fetched them. */
    pthread_mutex_t lock; /* For `shortcut`, and for making the spool. */
    char *shortcut;       /* Where the last redirect led. */
    atomic_int spool;     /* Or -1. */
} object;

static uint64_t version_of(const http_reply *reply)
{
    const char *tag = http_header(reply, "ETag"), *time = http_header(reply, "Last-Modified");
    if (tag || time)
        return hash_string(HASH_START, !tag ? time : tag + (strncmp(tag, "W/", 2) == 0 ? 2 : 0));
    /* Nothing shows a change, so no other process may trust what this one stores. */
    static _Atomic uint64_t own;
    uint64_t unset = 0;
    atomic_compare_exchange_strong(&own, &unset,
                                   hash_number(clock_ns(CLOCK_REALTIME), getpid()) | 1);
    return own;
}

static bool take_number(const char **text, const char *before, int64_t *number)
{
    size_t length = strlen(before);
    if (!curl_strnequal(*text, before, length) || !strspn(*text + length, "0123456789"))
        return false;
    char *end;
    *number = strtoll(*text + length, &end, 10);
    *text = end;
    return *number < INT64_MAX;
}

/* Which part of which object a reply's body is. */
typedef struct content {
    storage_info info; /* The size is -1 if the reply does not tell. */
    int64_t offset;
    bool usable;
} content;

static storage_result describe(const exchange *sent, content *got, storage_cause *cause)
{
    const http_reply *reply = &sent->request.reply;
    *got = (content){.info = {STORAGE_FILE, .size = -1, .version = version_of(reply)}};
    bool decoded = sent->request.decodes && http_is_encoded(reply);
    if (reply->status != 206) {
        const char *length = http_header(reply, "Content-Length");
        got->usable = !reply->stopped;
        if (got->usable)
            got->info.size = reply->body_bytes;
        else if (length && !decoded && !take_number(&length, "", &got->info.size))
            got->info.size = -1;
        return STORAGE_OK;
    }
    const char *range = http_header(reply, "Content-Range");
    int64_t last, size;
    if (decoded || (range && strstr(range, "/*")))
        return STORAGE_OK;
    if (!range || !take_number(&range, "bytes ", &got->offset) ||
        !take_number(&range, "-", &last) || !take_number(&range, "/", &size) || last >= size ||
        got->offset > sent->offset || last < sent->offset ||
        (!reply->stopped && last - got->offset + 1 != reply->body_bytes))
        return say(cause, STORAGE_NOT_NOW, "the server sent other bytes than were asked for");
    got->info.size = size;
    got->usable = !reply->stopped;
    return STORAGE_OK;
}

/* A size that is still unknown is taken from the reply, with the version. */
static storage_result check_version(object *self, const storage_info *found)
{
    if (self->info.size < 0)
        self->info = *found;
    return found->size == self->info.size && found->version == self->info.version ? STORAGE_OK
                                                                                  : STORAGE_CHANGED;
}

static storage_result open_spool(int *spool, storage_cause *cause)
{
    const char *chosen = setting("TMPDIR"), *folder = chosen ? chosen : "/var/tmp";
    char *name = text_format("%s/stoker-XXXXXX", folder), text[128];
    if (!name)
        return STORAGE_NO_MEMORY;
    *spool = mkostemp(name, O_CLOEXEC);
    int problem = errno;
    if (*spool >= 0)
        unlink(name);
    free(name);
    return *spool >= 0 ? STORAGE_OK
                       : say(cause, STORAGE_REFUSED,
                             "the server gives no ranges, and %s cannot hold a whole copy: %s",
                             folder, strerror_r(problem, text, sizeof text));
}

static storage_result download(object *self, storage_cause *cause)
{
    int spool;
    CHECK(open_spool(&spool, cause));
    exchange whole = {.request.spool = &spool, .url = self->place.url};
    content got;
    storage_result result = fetch(&self->place, &whole, 1, cause);
    if (result == STORAGE_OK && whole.request.reply.status == 206)
        result = say(cause, STORAGE_NOT_NOW, "the server sent a range in place of the whole");
    if (result == STORAGE_OK && (result = describe(&whole, &got, cause)) == STORAGE_OK)
        result = check_version(self, &got.info);
    http_request_free(&whole.request);
    if (result == STORAGE_OK)
        self->spool = spool;
    else
        close(spool);
    return result;
}

static storage_result read_spool(object *self, const storage_range *ranges, size_t count,
                                 storage_cause *cause)
{
    pthread_mutex_lock(&self->lock);
    storage_result result = self->spool < 0 ? download(self, cause) : STORAGE_OK;
    pthread_mutex_unlock(&self->lock);
    CHECK(result);
    for (const storage_range *range = ranges; range < ranges + count; range++) {
        for (size_t done = 0; done < range->bytes;) {
            ssize_t got = pread(self->spool, (char *)range->target + done, range->bytes - done,
                                range->offset + (off_t)done);
            if (got <= 0)
                return say(cause, STORAGE_NOT_NOW, "its copy in TMPDIR cannot be read");
            done += got;
        }
    }
    return STORAGE_OK;
}

static void keep_shortcut(object *self, exchange *sent)
{
    if (!sent->redirects)
        return;
    pthread_mutex_lock(&self->lock);
    free(self->shortcut);
    self->shortcut = sent->request.url;
    sent->request.url = NULL;
    pthread_mutex_unlock(&self->lock);
}

/* Learns the size and the version. It is a GET, since a signed URL allows no other method, and the
 * reply to a HEAD cannot say what is wrong. */
static storage_result fetch_start(object *self, int64_t bytes, storage_cause *cause)
{
    exchange first = {.request.most_bytes = bytes, .bytes = bytes, .url = self->place.url};
    content got = {.info.size = -1};
    storage_result result = fetch(&self->place, &first, 1, cause);
    /* An empty object has no range, and the 416 for it need not tell its version. */
    if (result == STORAGE_OK && first.request.reply.status == 416) {
        first.bytes = 0;
        result = fetch(&self->place, &first, 1, cause);
    }
    if (result == STORAGE_OK && (result = describe(&first, &got, cause)) == STORAGE_OK) {
        self->info = got.info;
        keep_shortcut(self, &first);
    }
    if (got.usable) {
        self->start = first.request.reply.body;
        first.request.reply.body = (buffer){0};
    }
    http_request_free(&first.request);
    return result == STORAGE_OK && self->info.size < 0 ? download(self, cause) : result;
}

static storage_result start_object(const char *path, object **made, storage_cause *cause)
{
    object *self = *made = malloc(sizeof *self);
    if (!self)
        return STORAGE_NO_MEMORY;
    *self = (object){.info.size = -1, .lock = PTHREAD_MUTEX_INITIALIZER, .spool = -1};
    return locate(path, &self->place, cause);
}

void object_close(void *handle)
{
    object *self = handle;
    if (!self)
        return;
    if (self->spool >= 0)
        close(self->spool);
    location_free(&self->place);
    free(self->start.data);
    free(self->shortcut);
    free(self);
}

storage_result object_open(const char *path, const storage_info *known, void **handle,
                           storage_info *info, storage_cause *cause)
{
    object *self;
    storage_result result = start_object(path, &self, cause);
    if (result == STORAGE_OK && known)
        self->info = *known;
    else if (result == STORAGE_OK && self->place.is_folder)
        result = say(cause, STORAGE_DAMAGED, "this is a folder, not a file");
    else if (result == STORAGE_OK)
        result = fetch_start(self, OPENING_BYTES, cause);
    if (result == STORAGE_OK) {
        *info = self->info;
        *handle = self;
    } else {
        object_close(self);
    }
    return result;
}

static storage_result identify(object *self, storage_info *info, storage_cause *cause)
{
    const location *place = &self->place;
    storage_result result = place->is_folder ? STORAGE_ABSENT : fetch_start(self, 1, cause);
    *info = result == STORAGE_OK ? self->info : (storage_info){.kind = STORAGE_FOLDER};
    if (!place->store->list)
        return place->is_folder ? STORAGE_OK : result;
    if (result != STORAGE_ABSENT && result != STORAGE_REFUSED)
        return result;
    /* A policy may allow what is under a prefix, and deny the prefix's own name. */
    storage_cause of_listing = {.keep_waiting = cause->keep_waiting};
    storage_result listed = place->store->list(place, NULL, NULL, &of_listing);
    if (listed != STORAGE_OK && listed != STORAGE_NOT_NOW && !place->is_folder)
        return listed == STORAGE_NO_MEMORY ? listed : result;
    *cause = of_listing;
    return listed;
}

storage_result object_identify(const char *path, storage_info *info, storage_cause *cause)
{
    object *self;
    storage_result result = start_object(path, &self, cause);
    if (result == STORAGE_OK)
        result = identify(self, info, cause);
    object_close(self);
    return result;
}

/* One call's ranges, in the order of their offsets. Each shrinks from its front as it is filled. */
typedef struct reading {
    storage_range *ranges;
    size_t count;
    bool no_ranges; /* The server gives none. */
} reading;

static void fill(reading *wanted, int64_t offset, const buffer *bytes)
{
    int64_t end = offset + (int64_t)bytes->length;
    for (storage_range *range = wanted->ranges; range < wanted->ranges + wanted->count; range++) {
        if (!range->bytes || range->offset < offset || range->offset >= end)
            continue;
        int64_t taken = minimum((int64_t)range->bytes, end - range->offset);
        range->target = mempcpy(range->target, bytes->data + (range->offset - offset), taken);
        range->offset += taken;
        range->bytes -= taken;
    }
}

static int compare_offsets(const void *a, const void *b)
{
    int64_t first = ((const storage_range *)a)->offset, second = ((const storage_range *)b)->offset;
    return (first > second) - (first < second);
}

static size_t plan_requests(reading *wanted, exchange planned[HTTP_MOST_TOGETHER])
{
    qsort(wanted->ranges, wanted->count, sizeof *wanted->ranges, compare_offsets);
    size_t count = 0;
    int64_t covered = 0;
    for (storage_range *range = wanted->ranges; range < wanted->ranges + wanted->count; range++) {
        int64_t end = range->offset + (int64_t)range->bytes;
        for (int64_t at = maximum(range->offset, covered); at < end; at = covered) {
            exchange *last = count ? &planned[count - 1] : NULL;
            if (!last || at - covered > JOINED_GAP || at - last->offset >= LONGEST_REQUEST) {
                if (count == HTTP_MOST_TOGETHER)
                    return count;
                *(last = &planned[count++]) = (exchange){.offset = at};
            }
            covered = minimum(end, last->offset + LONGEST_REQUEST);
            last->request.most_bytes = last->bytes = covered - last->offset;
        }
    }
    return count;
}

static storage_result take_content(object *self, reading *wanted, exchange *sent,
                                   storage_cause *cause)
{
    content got;
    if (sent->request.reply.status == 416)
        return STORAGE_CHANGED;
    CHECK(describe(sent, &got, cause));
    wanted->no_ranges |= !got.usable;
    if (!got.usable)
        return STORAGE_OK;
    CHECK(check_version(self, &got.info));
    fill(wanted, got.offset, &sent->request.reply.body);
    keep_shortcut(self, sent);
    return STORAGE_OK;
}

static storage_result fetch_ranges(object *self, reading *wanted, exchange *planned, size_t count,
                                   storage_cause *cause)
{
    pthread_mutex_lock(&self->lock);
    char *shortcut = self->shortcut ? strdup(self->shortcut) : NULL;
    wanted->no_ranges = self->spool >= 0;
    pthread_mutex_unlock(&self->lock);
    for (size_t i = 0; i < count; i++) {
        planned[i].url = self->place.url;
        planned[i].shortcut = shortcut;
        planned[i].is_one_of_many = count > 1;
    }
    count = wanted->no_ranges ? 0 : count;
    storage_result result = fetch(&self->place, planned, count, cause);
    for (size_t i = 0; i < count; i++) {
        if (result == STORAGE_OK)
            result = take_content(self, wanted, &planned[i], cause);
        http_request_free(&planned[i].request);
    }
    free(shortcut);
    return result;
}

storage_result object_read(void *handle, const storage_range *ranges, size_t count,
                           storage_cause *cause)
{
    object *self = handle;
    reading wanted = {.ranges = calloc(count + 1, sizeof *ranges), .count = count};
    if (!wanted.ranges)
        return STORAGE_NO_MEMORY;
    memcpy(wanted.ranges, ranges, count * sizeof *ranges);
    fill(&wanted, 0, &self->start);
    storage_result result = STORAGE_OK;
    exchange planned[HTTP_MOST_TOGETHER];
    for (size_t requests;
         result == STORAGE_OK && !wanted.no_ranges && (requests = plan_requests(&wanted, planned));)
        result = fetch_ranges(self, &wanted, planned, requests, cause);
    if (result == STORAGE_OK && wanted.no_ranges)
        result = read_spool(self, wanted.ranges, count, cause);
    free(wanted.ranges);
    return result;
}
