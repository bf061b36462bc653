/* Says what is really wrong with a file that FFmpeg would only call invalid, or not notice. */
#ifndef STOKER_MODULES_FFMPEG_DIAGNOSIS_H
#define STOKER_MODULES_FFMPEG_DIAGNOSIS_H

#include "media.h"

/* Fails for a file that is empty, or is text in place of media. */
stoker_status diagnose_start(media *file, stoker_error **error);
/* Fails for a file that is shorter than it says, or has lost fragments. Sets `fragmented` on the
 * way. */
stoker_status diagnose_length(media *file, const AVInputFormat *format, stoker_error **error);
/* The error for a format that is not allowed, or NULL for one that is unknown. */
stoker_status diagnose_format(media *file, const AVInputFormat *format, stoker_error **error);

#endif
