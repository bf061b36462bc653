/* The frames of a clip that is a folder or a list of pictures. Only those that are wanted are read.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "datasets/folder_tree.h"
#include "io/path.h"
#include "io/source.h"
#include "operators/video/frame_source.h"

static const char digits[] = "0123456789";

/* Byte order, except that runs of digits compare as numbers. */
static int compare_names(const void *first, const void *second)
{
    const storage_entry *one = first, *other = second;
    const char *a = one->name, *b = other->name;
    while (*a || *b) {
        if (!strspn(a, digits) || !strspn(b, digits)) {
            if (*a != *b)
                return (unsigned char)*a - (unsigned char)*b;
            a++, b++;
            continue;
        }
        a += strspn(a, "0");
        b += strspn(b, "0");
        size_t a_length = strspn(a, digits), b_length = strspn(b, digits);
        int order = a_length == b_length ? memcmp(a, b, a_length) : a_length < b_length ? -1 : 1;
        if (order)
            return order;
        a += a_length;
        b += b_length;
    }
    return strcmp(one->name, other->name);
}

/* A link that leads nowhere stays, to be reported. */
static bool is_picture(const storage_entry *entry)
{
    return (entry->kind == STORAGE_FILE || entry->kind == STORAGE_NOTHING) &&
           !name_is_litter(entry->name) && name_has_extension(entry->name, image_extensions);
}

static stoker_status list_pictures(frame_source *self, stoker_error **error)
{
    storage_listing *listing = &self->listing;
    stoker_status status = storage_list(self->folder, listing, error);
    if (status != STOKER_OK) {
        error_prefix(error, "cannot read the folder");
        return status;
    }
    for (size_t i = 0; i < listing->count; i++) {
        if (is_picture(&listing->entries[i]))
            listing->entries[self->frames++] = listing->entries[i];
    }
    if (!self->frames)
        return FAIL_SAMPLE(error, "the folder has no pictures");
    qsort(listing->entries, self->frames, sizeof *listing->entries, compare_names);
    return STOKER_OK;
}

static const char *name_of_frame(const frame_source *self)
{
    return self->listing.entries[self->wanted[self->given]].name;
}

static stoker_status time_of(frame_source *self, int64_t frame, double *seconds,
                             stoker_error **error)
{
    (void)error;
    *seconds = (double)frame / self->options->folder_fps;
    return STOKER_OK;
}

static void *allocate(void *opened, size_t bytes)
{
    return arena_take(&((frame_source *)opened)->picture_memory, bytes);
}

static void warn(void *opened, const char *message)
{
    stoker_sample_warn(((frame_source *)opened)->sample, message);
}

static stoker_status read_picture(frame_source *self, const char *path, stoker_error **error)
{
    source file;
    TRY(source_open(&file, path, error));
    arena_reset(&self->picture_memory);
    uint8_t *data = allocate(self, size_of_array(file.length, 1));
    stoker_status status =
        data ? source_read(&file, 0, data, file.length, error) : FAIL_MEMORY(error);
    source_close(&file);
    self->picture.data = data;
    self->picture.size = file.length;
    return status;
}

static stoker_status measure_picture(frame_source *self, stoker_error **error)
{
    int64_t shape[3];
    TRY(image_measure(&self->picture, shape, error));
    if (self->given > 0 && (shape[0] != self->height || shape[1] != self->width))
        return FAIL_SAMPLE(error,
                           "it is %" PRId64 "x%" PRId64 ", but the clip's first frame is %" PRId64
                           "x%" PRId64 " (width x height)",
                           shape[1], shape[0], self->width, self->height);
    self->height = shape[0];
    self->width = shape[1];
    return STOKER_OK;
}

static stoker_status name_frame(const frame_source *self, stoker_status status,
                                stoker_error **error)
{
    if (status != STOKER_OK && self->files)
        error_prefix(error, "frame %" PRId64, self->wanted[self->given]);
    else if (status != STOKER_OK)
        error_prefix(error, "%s", name_of_frame(self));
    return status;
}

static stoker_status load(frame_source *self, int64_t wanted_count, stoker_error **error)
{
    (void)wanted_count;
    char *path = path_join(self->folder, name_of_frame(self));
    stoker_status status = path ? read_picture(self, path, error) : FAIL_MEMORY(error);
    free(path);
    return name_frame(self, status == STOKER_OK ? measure_picture(self, error) : status, error);
}

static stoker_status load_listed(frame_source *self, int64_t wanted_count, stoker_error **error)
{
    (void)wanted_count;
    const span file = self->files[self->wanted[self->given]];
    arena_reset(&self->picture_memory);
    self->picture.data = file.data;
    self->picture.size = file.size;
    return name_frame(self, measure_picture(self, error), error);
}

static stoker_status render(frame_source *self, image_rectangle area, const raster *target,
                            stoker_error **error)
{
    image_pixels pixels;
    TRY(name_frame(self, image_decode(&self->picture, area, &pixels, error), error));
    for (int64_t y = 0; y < area.height; y++)
        memcpy(raster_row(target, y), pixels.data + y * pixels.row_stride,
               area.width * pixels.pixel_stride);
    return STOKER_OK;
}

static void start_pictures(frame_source *self, const frame_source_kind *kind)
{
    const frame_source_options *options = self->options;
    self->kind = kind;
    self->period = 1 / options->folder_fps;
    self->picture = (image_job){.options = {.mode = IMAGE_RGB,
                                            .dtype = options->deep ? STOKER_UINT16 : STOKER_UINT8,
                                            .orient = options->orient,
                                            .max_pixels = options->max_pixels},
                                .user = self,
                                .allocate = allocate,
                                .warn = warn};
}

stoker_status frame_source_open_folder(frame_source *self, const char *path, stoker_error **error)
{
    static const frame_source_kind kind = {time_of, load, render};
    start_pictures(self, &kind);
    self->folder = path;
    return list_pictures(self, error);
}

stoker_status frame_source_open_list(frame_source *self, span list, stoker_error **error)
{
    static const frame_source_kind kind = {time_of, load_listed, render};
    start_pictures(self, &kind);
    span rest = list, file;
    while (span_take_sized(&rest, &file))
        self->frames++;
    if (rest.size || !self->frames)
        return FAIL_SAMPLE(error, "the list of frames is empty or damaged");
    self->files = stoker_sample_scratch(self->sample, size_of_array(self->frames, sizeof file));
    if (!self->files)
        return FAIL_MEMORY(error);
    for (int64_t i = 0; i < self->frames; i++)
        span_take_sized(&list, &self->files[i]);
    return STOKER_OK;
}
