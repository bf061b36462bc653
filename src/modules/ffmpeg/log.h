/* Keeps FFmpeg from printing while it works for Stoker. */
#ifndef STOKER_MODULES_FFMPEG_LOG_H
#define STOKER_MODULES_FFMPEG_LOG_H

void ffmpeg_log_install(void);

/* Every call into FFmpeg lies between these two, which nest. Outside them, this thread's messages
 * are the program's own and are printed as usual. */
void ffmpeg_log_begin(void);
void ffmpeg_log_end(void);

/* The first error that FFmpeg logged on this thread since the outermost begin, or since it was
 * forgotten; or "". */
const char *ffmpeg_log_complaint(void);
void ffmpeg_log_forget(void);
/* A running count of the errors that demuxers, and not parsers or decoders, have logged on this
 * thread. Some give no other sign of having passed over damage. */
unsigned ffmpeg_log_demuxer_errors(void);

#endif
