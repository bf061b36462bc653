/* A sample's frames by number, whether they come from a video file or a folder of pictures. */
#ifndef STOKER_OPERATORS_VIDEO_FRAME_SOURCE_H
#define STOKER_OPERATORS_VIDEO_FRAME_SOURCE_H

#include "base/memory.h"
#include "base/span.h"
#include "codecs/frame_part.h"
#include "io/storage.h"
#include "operators/video/contents_cache.h"

/* Of the files that FFmpeg is asked to decode. Ends with NULL. */
extern const char *const video_extensions[];

/* For a file that is opened only to count or time its frames. */
#define MOST_FRAME_PIXELS (INT64_C(1) << 28)

typedef struct frame_source_options {
    int64_t max_pixels; /* Of one frame. */
    bool orient, deep, square_pixels, tone_map;
    double folder_fps;
    contents_cache *cache;
} frame_source_options;

/* Starts zeroed. It uses the scratch memory of its sample, except to close. */
typedef struct frame_source {
    const struct frame_source_kind *kind;
    const frame_source_options *options;
    stoker_sample *sample;
    stream_choice stream;
    int64_t frames;
    double period;         /* The seconds of a frame, as the source has it; or 0. */
    int64_t height, width; /* Upright, once frames have been requested. */

    /* A file's: */
    media_bytes bytes;
    const video_driver *driver;
    void *video;
    video_frame frame;
    frame_room room;

    /* A folder's or a list's: */
    span *files; /* Of a list. */
    const char *folder;
    storage_listing listing; /* Starts with the pictures, in their order. */
    arena picture_memory;
    image_job picture;

    const int64_t *wanted;
    int64_t given;
} frame_source;

typedef struct frame_source_kind {
    /* In seconds after frame 0. */
    stoker_status (*time_of)(frame_source *self, int64_t frame, double *seconds,
                             stoker_error **error);
    /* Readies the frame `wanted[given]`. The first call sets the size, and ends `time_of`. */
    stoker_status (*load)(frame_source *self, int64_t wanted_count, stoker_error **error);
    /* Writes a rectangle of that frame, upright. */
    stoker_status (*render)(frame_source *self, image_rectangle area, const raster *target,
                            stoker_error **error);
} frame_source_kind;

/* These open input 0. Close the source after a failure too. */
stoker_status frame_source_open_file(frame_source *self, stoker_error **error);
stoker_status frame_source_open_folder(frame_source *self, const char *path, stoker_error **error);
/* `list` is what follows FRAME_LIST_MARK. */
stoker_status frame_source_open_list(frame_source *self, span list, stoker_error **error);
void frame_source_close(frame_source *self);

#endif
