/* Tells a TIFF's pages from its thumbnails, pyramid levels and masks. */
#include <stdlib.h>

#include "tiff.h"

static stoker_status note_directory(const tiff_file *file, tiff_pages *found, stoker_error **error)
{
    /* The room doubles whenever the count is a power of two. */
    if ((found->count & (found->count - 1)) == 0) {
        tiff_directory *items = reallocarray(found->items, 2 * found->count + 1, sizeof *items);
        if (!items)
            return FAIL_MEMORY(error);
        found->items = items;
    }
    found->items[found->count++] =
        (tiff_directory){.offset = TIFFCurrentDirOffset(file->handle),
                         .width = tiff_long(file, TIFFTAG_IMAGEWIDTH, 0),
                         .height = tiff_long(file, TIFFTAG_IMAGELENGTH, 0),
                         .auxiliary = tiff_long(file, TIFFTAG_SUBFILETYPE, 0) &
                                      (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)};
    return STOKER_OK;
}

/* A directory that libtiff rejects holds no pixels that it knows of, like an EXIF thumbnail's.
 * After two pages of one size, it is rather the next of them. */
static stoker_status list_chain(tiff_file *file, tiff_pages *found, stoker_error **error)
{
    bool has_more;
    do {
        TRY(note_directory(file, found, error));
        has_more = !TIFFLastDirectory(file->handle);
    } while (has_more && TIFFReadDirectory(file->handle));
    if (file->ran_out && !file->job->options.has_page)
        return FAIL_SAMPLE(error,
                           "TIFF data ends after %zu of its pictures (the file is truncated); "
                           "page=0 takes the first",
                           found->count);
    const tiff_directory *last = &found->items[found->count - 1];
    if (has_more && !file->job->options.has_page && found->count > 1 &&
        last->width == last[-1].width && last->height == last[-1].height)
        return FAIL_SAMPLE(error, "damaged TIFF: what follows its first %zu pages cannot be read",
                           found->count);
    return STOKER_OK;
}

/* Cameras and scanners put a thumbnail first, and hang the picture below it. */
static stoker_status list_children(tiff_file *file, tiff_pages *found, stoker_error **error)
{
    enum { MOST_CHILDREN = 16 };
    uint16_t count = 0;
    uint64_t *listed = NULL, offsets[MOST_CHILDREN];
    TRY(tiff_turn_to(file, found->items, error));
    if (!TIFFGetField(file->handle, TIFFTAG_SUBIFD, &count, &listed) || !count)
        return STOKER_OK;
    count = (uint16_t)minimum(count, MOST_CHILDREN);
    memcpy(offsets, listed, count * sizeof *offsets);
    for (int i = 0; i < count; i++) {
        TRY(tiff_turn_to(file, &(tiff_directory){.offset = offsets[i]}, error));
        TRY(note_directory(file, found, error));
    }
    return STOKER_OK;
}

/* NULL if all are auxiliary. */
static const tiff_directory *largest_of(const tiff_pages *found)
{
    const tiff_directory *largest = NULL;
    for (const tiff_directory *item = found->items; item < found->items + found->count; item++) {
        if (!item->auxiliary && (!largest || (uint64_t)item->width * item->height >
                                                 (uint64_t)largest->width * largest->height))
            largest = item;
    }
    return largest;
}

/* Many writers do not mark a reduced copy, so it is also known by being at most half as large. */
static void keep_pages(tiff_pages *found)
{
    const tiff_directory *largest = largest_of(found);
    if (!largest) {
        found->count = 1;
        return;
    }
    const tiff_directory full = *largest;
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++) {
        const tiff_directory item = found->items[i];
        bool reduced = item.width <= divide_up(full.width, 2) &&
                       item.height <= divide_up(full.height, 2) &&
                       (item.width < full.width || item.height < full.height);
        if (!item.auxiliary && !reduced)
            found->items[kept++] = item;
    }
    found->count = kept;
}

/* ImageJ gives only the first page of a large stack a directory, and counts the rest in a text. */
static long pages_by_imagej(const tiff_file *file)
{
    const char *text = NULL;
    if (!TIFFGetField(file->handle, TIFFTAG_IMAGEDESCRIPTION, &text) ||
        strncmp(text, "ImageJ=", strlen("ImageJ=")) != 0 || !(text = strstr(text, "\nimages=")))
        return 0;
    return strtol(text + strlen("\nimages="), NULL, 10);
}

stoker_status tiff_choose_pages(tiff_file *file, tiff_pages *pages, stoker_error **error)
{
    const image_options *options = &file->job->options;
    const long claimed = pages_by_imagej(file);
    *pages = (tiff_pages){0};
    TRY(list_chain(file, pages, error));
    if (!largest_of(pages))
        TRY(list_children(file, pages, error));
    keep_pages(pages);
    if (options->has_page) {
        if ((uint64_t)options->page >= pages->count)
            return FAIL_SAMPLE(error, "the TIFF has no page %lld: its pages are 0 to %zu",
                               (long long)options->page, pages->count - 1);
        pages->items[0] = pages->items[options->page];
        pages->count = 1;
    } else if (claimed > (long)pages->count) {
        return FAIL_SAMPLE(error,
                           "the TIFF is an ImageJ stack of %ld pages with directories for only "
                           "%zu; save it as a BigTIFF, or choose one of those with page",
                           claimed, pages->count);
    } else if (pages->count > 1 && options->mode != IMAGE_UNCHANGED) {
        return FAIL_SAMPLE(error,
                           "the TIFF has %zu pages; choose one with page, or use mode "
                           "\"unchanged\" to have them all as channels",
                           pages->count);
    }
    return STOKER_OK;
}

stoker_status tiff_turn_to(tiff_file *file, const tiff_directory *page, stoker_error **error)
{
    /* After a directory that it rejected, libtiff keeps the offset of the last but not its tags. */
    if (TIFFCurrentDirOffset(file->handle) == page->offset && !file->first_error[0] &&
        !file->ran_out)
        return STOKER_OK;
    file->ran_out = false;
    file->first_error[0] = '\0';
    bool found = TIFFSetSubDirectory(file->handle, page->offset);
    if (file->ran_out)
        return FAIL_CUT_HEADER(error, "TIFF");
    return found ? STOKER_OK : tiff_failure(file, 0, 0, error);
}
