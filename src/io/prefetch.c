/* Keeps a sample's few pieces in a list. */
#include "io/prefetch.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "io/storage_call.h"

/* No piece takes more of the budget than this, so that several are always in flight. */
enum { LARGEST_SHARE = 8 };

static prefetch *current(void)
{
    storage_scope *scope = storage_scope_current();
    return scope ? scope->prefetch : NULL;
}

static void free_piece(prefetch_budget *budget, prefetch_piece *piece)
{
    assert(budget->used >= piece->cost);
    budget->used -= piece->cost;
    free(piece);
}

void prefetch_free(prefetch *fetched)
{
    while (fetched->pieces) {
        prefetch_piece *piece = fetched->pieces;
        fetched->pieces = piece->next;
        free_piece(fetched->budget, piece);
    }
}

prefetch_piece *prefetch_start_piece(const char *path, const storage_info *info, int64_t offset,
                                     size_t bytes)
{
    prefetch *fetched = current();
    if (!fetched || !fetched->recording || bytes > fetched->budget->limit / LARGEST_SHARE)
        return NULL;
    prefetch_budget *budget = fetched->budget;
    size_t path_bytes = strlen(path) + 1, cost = sizeof(prefetch_piece) + path_bytes + bytes;
    size_t used = atomic_fetch_add(&budget->used, cost) + cost;
    prefetch_piece *piece = used <= budget->limit ? malloc(cost) : NULL;
    if (!piece) {
        budget->used -= cost;
        return NULL;
    }
    *piece = (prefetch_piece){.info = *info, .cost = cost};
    piece->range = (storage_range){offset, bytes, mempcpy(piece->path, path, path_bytes)};
    return piece;
}

void prefetch_finish_piece(prefetch_piece *piece, bool filled)
{
    if (!piece)
        return;
    prefetch *fetched = current();
    assert(fetched && fetched->recording);
    if (filled) {
        piece->next = fetched->pieces;
        fetched->pieces = piece;
    } else {
        free_piece(fetched->budget, piece);
    }
}

static const prefetch_piece *first_piece(void)
{
    const prefetch *fetched = current();
    return fetched ? fetched->pieces : NULL;
}

const storage_info *prefetch_find_file(const char *path)
{
    for (const prefetch_piece *piece = first_piece(); piece; piece = piece->next) {
        if (strcmp(piece->path, path) == 0)
            return &piece->info;
    }
    return NULL;
}

bool prefetch_read(const char *path, const storage_info *info, const storage_range *range)
{
    for (const prefetch_piece *piece = first_piece(); piece; piece = piece->next) {
        int64_t skipped = range->offset - piece->range.offset;
        if (skipped < 0 || skipped + range->bytes > piece->range.bytes ||
            piece->info.version != info->version || piece->info.size != info->size ||
            strcmp(piece->path, path) != 0)
            continue;
        memcpy(range->target, (const char *)piece->range.target + skipped, range->bytes);
        return true;
    }
    return false;
}
