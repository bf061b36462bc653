/* A sample's frames by number, whether they come from a video file or a folder of pictures. */
#ifndef STOKER_OPERATORS_VIDEO_FOOTAGE_H
#define STOKER_OPERATORS_VIDEO_FOOTAGE_H

#include "base/memory.h"
#include "operators/video/contents_cache.h"

/* Of the files that FFmpeg is asked to decode. Ends with NULL. */
extern const char *const video_extensions[];

typedef struct footage_options {
    int64_t stream;
    int64_t max_pixels; /* Of one frame. */
    bool orient, deep;
    double folder_fps;
    yuv_kernel convert;
    contents_cache *cache;
} footage_options;

/* Starts zeroed. It uses the scratch memory of its sample, except to close. */
typedef struct footage {
    const struct footage_kind *kind;
    const footage_options *options;
    stoker_sample *sample;
    int64_t frames;
    double period;         /* The seconds of a frame, as the source has it; or 0. */
    int64_t height, width; /* Upright, once frames have been requested. */

    /* A file's: */
    media_bytes bytes;
    const video_driver *driver;
    void *video;
    orientation turn;
    video_frame frame;
    raster stored; /* Room for a rectangle that is yet to be turned. */

    /* A folder's: */
    const char *folder;
    const char **names;
    arena picture_memory;
    image_job picture;

    const int64_t *wanted;
    int64_t given;
} footage;

typedef struct footage_kind {
    /* In seconds after frame 0. */
    stoker_status (*time_of)(footage *self, int64_t frame, double *seconds, stoker_error **error);
    /* Readies the frame `wanted[given]`. The first call sets the size, and ends `time_of`. */
    stoker_status (*load)(footage *self, int64_t wanted_count, stoker_error **error);
    /* Writes a rectangle of that frame, upright. */
    stoker_status (*render)(footage *self, image_rectangle area, const raster *target,
                            stoker_error **error);
} footage_kind;

/* These open input 0. Close the footage after a failure too. */
stoker_status footage_open_file(footage *self, stoker_error **error);
stoker_status footage_open_folder(footage *self, const char *path, stoker_error **error);
void footage_close(footage *self);

#endif
