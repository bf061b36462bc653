/* Hides from FFmpeg those parts of an MP4's header that cost time and memory and change nothing. */
#ifndef STOKER_MODULES_FFMPEG_MP4_VIEW_H
#define STOKER_MODULES_FFMPEG_MP4_VIEW_H

#include "media.h"

/* Sets `hidden` for reading streams of one type, and refuses a track that claims more samples than
 * the file can hold. Call it before FFmpeg reads anything. Other formats are left alone. */
stoker_status mp4_plan_view(media *file, enum AVMediaType type, stoker_error **error);
/* Turns the hidden boxes into free space, in `count` bytes that were read from `offset`. */
void mp4_apply_view(const media *file, int64_t offset, uint8_t *bytes, int64_t count);

#endif
