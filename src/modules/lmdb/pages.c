/* Checks the pages of an LMDB file, whose numbers have the writer's byte order and word size. */
#include "pages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

#define MAGIC UINT32_C(0xBEEFC0DE)
#define NO_PAGE SIZE_MAX
enum { BRANCH = 1, LEAF = 2, PAGE_KINDS = 0x6F, VALUE_ELSEWHERE = 1, DUPLICATE_KEYS = 4 };
enum { DATA_VERSION = 1, SMALLEST_PAGE = 512, LARGEST_PAGE = 65536, DEEPEST_TREE = 32 };

typedef struct page_header {
    size_t number;
    uint16_t unused, flags, slots_end, nodes_start;
} page_header;

typedef struct node_header {
    uint32_t size_or_child;
    uint16_t flags; /* In a branch, the high bits of the child's number. */
    uint16_t key_size;
} node_header;

typedef struct tree {
    uint32_t page_size; /* In the tree of free pages only. */
    uint16_t flags, depth;
    size_t branches, leaves, overflows, entries, root;
} tree;

typedef struct meta_page {
    page_header header;
    uint32_t magic, version;
    size_t address, map_size;
    tree free, main;
    size_t last_page, transaction;
} meta_page;

typedef struct survey {
    int descriptor;
    meta_page meta;
    size_t page_size, pages_left;
    int64_t length, first_key_offset;
} survey;

static bool is_meta(int descriptor, off_t offset, meta_page *meta)
{
    return pread(descriptor, meta, sizeof *meta, offset) == sizeof *meta && meta->magic == MAGIC &&
           meta->version == DATA_VERSION && meta->free.page_size >= SMALLEST_PAGE &&
           meta->free.page_size <= LARGEST_PAGE &&
           !(meta->free.page_size & (meta->free.page_size - 1));
}

static stoker_status start_survey(int descriptor, survey *work, stoker_error **error)
{
    *work = (survey){.descriptor = descriptor};
    meta_page second;
    struct stat facts;
    if (fstat(descriptor, &facts) != 0 || !is_meta(descriptor, 0, &work->meta))
        return FAIL(error, STOKER_IO, "this is not an LMDB database of this processor's kind");
    work->length = facts.st_size;
    work->page_size = work->meta.free.page_size;
    if (!is_meta(descriptor, (off_t)work->page_size, &second) ||
        second.free.page_size != work->page_size)
        return FAIL(error, STOKER_IO, "the database is damaged or cut short at byte %zu",
                    work->page_size);
    if (second.transaction > work->meta.transaction)
        work->meta = second;
    if (work->meta.last_page > SIZE_MAX / 2 / work->page_size)
        return FAIL(error, STOKER_IO,
                    "the database is damaged in its first two pages, or too large");
    work->pages_left = work->length / work->page_size;
    return STOKER_OK;
}

static stoker_status fail_damaged(const survey *work, size_t page, stoker_error **error)
{
    return FAIL(error, STOKER_IO, "the database is damaged in the page at byte %zu",
                page * work->page_size);
}

/* Free pages at the end need not be in the file, so only those that are used must be. */
static stoker_status check_reach(const survey *work, size_t from, size_t page, uint64_t bytes,
                                 stoker_error **error)
{
    if (page < 2 || page > work->meta.last_page)
        return fail_damaged(work, from, error);
    if (page * work->page_size + bytes > (uint64_t)work->length)
        return FAIL(error, STOKER_IO,
                    "the database ends at byte %" PRId64 ", but has data up to byte %" PRIu64
                    " (the file is truncated)",
                    work->length, page * work->page_size + bytes);
    return STOKER_OK;
}

static stoker_status check_page(survey *work, size_t from, size_t number, int depth,
                                stoker_error **error);

static stoker_status check_node(survey *work, size_t number, const uint8_t *page, size_t at,
                                int depth, stoker_error **error)
{
    node_header node;
    if (at % 2 || at + sizeof node > work->page_size)
        return fail_damaged(work, number, error);
    memcpy(&node, page + at, sizeof node);
    uint64_t value_at = at + sizeof node + node.key_size;
    if (value_at > work->page_size)
        return fail_damaged(work, number, error);
    if (depth > 1)
        return check_page(work, number, (size_t)((uint64_t)node.flags << 32 | node.size_or_child),
                          depth - 1, error);
    if (!work->first_key_offset)
        work->first_key_offset = (int64_t)(number * work->page_size + at + sizeof node);
    if (node.flags > VALUE_ELSEWHERE)
        return FAIL(
            error, STOKER_IO,
            "the page at byte %zu is damaged, or lists named databases, which cannot be read",
            number * work->page_size);
    size_t elsewhere;
    if (value_at + (node.flags ? sizeof elsewhere : node.size_or_child) > work->page_size)
        return fail_damaged(work, number, error);
    if (!node.flags)
        return STOKER_OK;
    memcpy(&elsewhere, page + value_at, sizeof elsewhere);
    return check_reach(work, number, elsewhere, sizeof(page_header) + (uint64_t)node.size_or_child,
                       error);
}

static stoker_status check_nodes(survey *work, size_t number, const uint8_t *page, int depth,
                                 stoker_error **error)
{
    page_header header;
    memcpy(&header, page, sizeof header);
    size_t fewest = depth > 1 ? 2 : 1;
    if (header.number != number || (header.flags & PAGE_KINDS) != (depth > 1 ? BRANCH : LEAF) ||
        header.slots_end < sizeof header + fewest * sizeof(uint16_t) || header.slots_end % 2 ||
        header.slots_end > work->page_size)
        return fail_damaged(work, number, error);
    for (size_t slot = sizeof header; slot < header.slots_end; slot += sizeof(uint16_t)) {
        uint16_t at;
        memcpy(&at, page + slot, sizeof at);
        TRY(check_node(work, number, page, at, depth, error));
    }
    return STOKER_OK;
}

/* `depth` is 1 for a leaf. A tree with more pages than the file has some of them twice. */
static stoker_status check_page(survey *work, size_t from, size_t number, int depth,
                                stoker_error **error)
{
    TRY(check_reach(work, from, number, work->page_size, error));
    if (!work->pages_left--)
        return fail_damaged(work, from, error);
    uint8_t *page = malloc(work->page_size);
    if (!page)
        return FAIL_MEMORY(error);
    off_t offset = (off_t)(number * work->page_size);
    stoker_status status =
        pread(work->descriptor, page, work->page_size, offset) == (ssize_t)work->page_size
            ? check_nodes(work, number, page, depth, error)
            : FAIL(error, STOKER_IO, "cannot read the page at byte %" PRId64, (int64_t)offset);
    free(page);
    return status;
}

stoker_status pages_check_tree(int descriptor, int64_t *first_key_offset, stoker_error **error)
{
    survey work;
    TRY(start_survey(descriptor, &work, error));
    const tree *entries = &work.meta.main;
    if (entries->flags & DUPLICATE_KEYS)
        return FAIL(error, STOKER_IO,
                    "the database has several values a key, which cannot be read");
    if (entries->root != NO_PAGE && (entries->depth < 1 || entries->depth > DEEPEST_TREE))
        return fail_damaged(&work, 0, error);
    if (entries->root != NO_PAGE)
        TRY(check_page(&work, 0, entries->root, entries->depth, error));
    *first_key_offset = work.first_key_offset;
    return STOKER_OK;
}
