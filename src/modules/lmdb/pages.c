/* Walks the tree of an LMDB file, whose numbers have the writer's byte order and word size. */
#include "pages.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"

#define MAGIC UINT32_C(0xBEEFC0DE)
#define NO_PAGE SIZE_MAX
enum { BRANCH = 1, LEAF = 2, PAGE_KINDS = 0x6F, VALUE_ELSEWHERE = 1, DUPLICATE_KEYS = 4 };
enum { ENCRYPTED = 0x2000, SMALLEST_PAGE = 512, LARGEST_PAGE = 65536, DEEPEST_TREE = 32 };

/* A page starts with its number, in version 3 its transaction, and then this. */
typedef struct page_header {
    uint16_t unused, flags, slots_end, nodes_start;
} page_header;

/* LMDB 0.9 writes version 1, and LMDB 1.0 version 3. */
typedef struct layout {
    uint32_t version;
    size_t header_bytes;
    size_t base;          /* What places in a page are counted from. */
    size_t key_alignment; /* A key is padded to a multiple of this. */
} layout;

static const layout layouts[] = {
    {1, sizeof(size_t) + sizeof(page_header), 0, 1},
    {3, 2 * sizeof(size_t) + sizeof(page_header), 2 * sizeof(size_t) + sizeof(page_header), 2},
};

typedef struct node_header {
    uint32_t size_or_child;
    uint16_t flags; /* In a branch, the high bits of the child's number. */
    uint16_t key_size;
} node_header;

typedef struct tree {
    uint32_t page_size; /* In the tree of free pages only, whose flags are the file's. */
    uint16_t flags, depth;
    size_t branches, leaves, overflows, entries, root;
} tree;

/* What follows the header of each of the first two pages. */
typedef struct meta_page {
    uint32_t magic, version;
    size_t address, map_size;
    tree free, main;
    size_t last_page, transaction;
} meta_page;

typedef struct open_page {
    size_t number, next_slot, slots_end;
    uint8_t *bytes;
} open_page;

typedef struct cursor {
    const source *file;
    source_reader *read;
    const layout *form;
    meta_page meta;
    size_t page_size, pages_left, entries_seen;
    open_page path[DEEPEST_TREE]; /* From the root down. */
    int depth;
} cursor;

/* Leaves `meta` zeroed if the file ends first. */
static stoker_status read_meta(const cursor *self, size_t page_start, meta_page *meta,
                               stoker_error **error)
{
    size_t offset = page_start + self->form->header_bytes;
    *meta = (meta_page){0};
    if (offset + sizeof *meta > (uint64_t)self->file->length)
        return STOKER_OK;
    return self->read(self->file, (int64_t)offset, meta, sizeof *meta, error);
}

static bool is_sound(const cursor *self, const meta_page *meta)
{
    uint32_t size = meta->free.page_size;
    return meta->magic == MAGIC && meta->version == self->form->version && size >= SMALLEST_PAGE &&
           size <= LARGEST_PAGE && !(size & (size - 1));
}

static stoker_status find_layout(cursor *self, stoker_error **error)
{
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        self->form = &layouts[i];
        TRY(read_meta(self, 0, &self->meta, error));
        if (self->meta.magic == MAGIC && self->meta.version != self->form->version)
            return FAIL(error, STOKER_IO,
                        "the database is in version %" PRIu32 " of LMDB's format; only those of "
                        "LMDB 0.9 and 1.0 can be read, so copy it with mdb_dump and mdb_load",
                        self->meta.version);
        if (is_sound(self, &self->meta))
            return STOKER_OK;
    }
    return FAIL(error, STOKER_IO, "this is not an LMDB database of this processor's kind");
}

static stoker_status choose_meta(cursor *self, stoker_error **error)
{
    meta_page second;
    TRY(find_layout(self, error));
    self->page_size = self->meta.free.page_size;
    TRY(read_meta(self, self->page_size, &second, error));
    if (!is_sound(self, &second) || second.free.page_size != self->page_size)
        return FAIL(error, STOKER_IO, "the database is damaged or cut short at byte %zu",
                    self->page_size);
    if (second.transaction > self->meta.transaction)
        self->meta = second;
    if (self->meta.last_page > SIZE_MAX / 2 / self->page_size)
        return FAIL(error, STOKER_IO,
                    "the database is damaged in its first two pages, or too large");
    self->pages_left = self->file->length / self->page_size;
    return STOKER_OK;
}

static stoker_status fail_damaged(const cursor *self, size_t page, stoker_error **error)
{
    return FAIL(error, STOKER_IO, "the database is damaged in the page at byte %zu",
                page * self->page_size);
}

/* Free pages at the end need not be in the file, so only those that are used must be. */
static stoker_status check_reach(const cursor *self, size_t from, size_t page, uint64_t bytes,
                                 stoker_error **error)
{
    if (page < 2 || page > self->meta.last_page)
        return fail_damaged(self, from, error);
    if (page * self->page_size + bytes > (uint64_t)self->file->length)
        return FAIL(error, STOKER_IO,
                    "the database ends at byte %" PRId64 ", but has data up to byte %" PRIu64
                    " (the file is truncated)",
                    self->file->length, page * self->page_size + bytes);
    return STOKER_OK;
}

/* A tree with more pages than the file has some of them twice. */
static stoker_status descend(cursor *self, size_t from, size_t number, stoker_error **error)
{
    TRY(check_reach(self, from, number, self->page_size, error));
    if (!self->pages_left--)
        return fail_damaged(self, from, error);
    open_page *page = &self->path[self->depth++];
    if (!page->bytes && !(page->bytes = malloc(self->page_size)))
        return FAIL_MEMORY(error);
    TRY(self->read(self->file, (int64_t)(number * self->page_size), page->bytes, self->page_size,
                   error));
    page_header header;
    memcpy(&page->number, page->bytes, sizeof page->number);
    memcpy(&header, page->bytes + self->form->header_bytes - sizeof header, sizeof header);
    page->next_slot = self->form->header_bytes;
    page->slots_end = self->form->base + header.slots_end;
    bool is_leaf = self->depth == self->meta.main.depth;
    if (page->number != number || (header.flags & PAGE_KINDS) != (is_leaf ? LEAF : BRANCH) ||
        page->slots_end < page->next_slot + (is_leaf ? 1 : 2) * sizeof(uint16_t) ||
        page->slots_end % 2 || page->slots_end > self->page_size)
        return fail_damaged(self, number, error);
    return STOKER_OK;
}

stoker_status pages_open(const source *file, source_reader *read, void **opened,
                         stoker_error **error)
{
    cursor *self = *opened = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error);
    *self = (cursor){.file = file, .read = read};
    TRY(choose_meta(self, error));
    const tree *entries = &self->meta.main;
    if (self->meta.free.flags & ENCRYPTED)
        return FAIL(error, STOKER_IO, "the database is encrypted, and cannot be read");
    if (entries->flags & DUPLICATE_KEYS)
        return FAIL(error, STOKER_IO,
                    "the database has several values a key, which cannot be read");
    if (entries->root == NO_PAGE)
        return STOKER_OK;
    if (entries->depth < 1 || entries->depth > DEEPEST_TREE)
        return fail_damaged(self, 0, error);
    return descend(self, 0, entries->root, error);
}

/* `key_at` is a place in the leaf. */
static stoker_status describe(const cursor *self, const open_page *leaf, node_header node,
                              size_t key_at, database_entry *entry, stoker_error **error)
{
    if (node.flags > VALUE_ELSEWHERE)
        return FAIL(
            error, STOKER_IO,
            "the page at byte %zu is damaged, or lists named databases, which cannot be read",
            leaf->number * self->page_size);
    size_t elsewhere;
    uint64_t value_at = key_at + node.key_size + node.key_size % self->form->key_alignment;
    if (value_at + (node.flags ? sizeof elsewhere : node.size_or_child) > self->page_size)
        return fail_damaged(self, leaf->number, error);
    *entry = (database_entry){.key = span_of(leaf->bytes + key_at, node.key_size),
                              .offset = (int64_t)(leaf->number * self->page_size + value_at),
                              .size = node.size_or_child};
    if (!node.flags)
        return STOKER_OK;
    memcpy(&elsewhere, leaf->bytes + value_at, sizeof elsewhere);
    entry->offset = (int64_t)(elsewhere * self->page_size + self->form->header_bytes);
    return check_reach(self, leaf->number, elsewhere,
                       self->form->header_bytes + (uint64_t)entry->size, error);
}

stoker_status pages_next(void *opened, database_entry *entry, stoker_error **error)
{
    cursor *self = opened;
    while (self->depth > 0) {
        open_page *page = &self->path[self->depth - 1];
        if (page->next_slot == page->slots_end) {
            self->depth--;
            continue;
        }
        uint16_t slot;
        node_header node;
        memcpy(&slot, page->bytes + page->next_slot, sizeof slot);
        page->next_slot += sizeof slot;
        size_t at = self->form->base + slot;
        if (at % 2 || at + sizeof node > self->page_size)
            return fail_damaged(self, page->number, error);
        memcpy(&node, page->bytes + at, sizeof node);
        if (self->depth == self->meta.main.depth) {
            self->entries_seen++;
            return describe(self, page, node, at + sizeof node, entry, error);
        }
        TRY(descend(self, page->number, (size_t)((uint64_t)node.flags << 32 | node.size_or_child),
                    error));
    }
    if (self->entries_seen != self->meta.main.entries)
        return FAIL(error, STOKER_IO,
                    "the database is damaged: its pages have %zu entries, and its header says %zu",
                    self->entries_seen, self->meta.main.entries);
    return STOKER_END;
}

void pages_close(void *opened)
{
    cursor *self = opened;
    for (int i = 0; self && i < DEEPEST_TREE; i++)
        free(self->path[i].bytes);
    free(self);
}
