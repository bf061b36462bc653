/* Keeps FFmpeg from printing while it works for Stoker.
 *
 * Demuxers and parsers log through contexts that a caller cannot silence, so this takes the one
 * process-wide callback. The log level is left alone. */
#include "log.h"

#include <assert.h>
#include <libavformat/avformat.h>
#include <libavutil/log.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_COMPLAINT = 160 };

static _Thread_local int depth;
static _Thread_local unsigned demuxer_errors;
static _Thread_local char complaint[LONGEST_COMPLAINT];

/* Messages can quote a file's bytes, and an error is one line of UTF-8. */
static void tidy(char *text)
{
    size_t length = strcspn(text, "\r\n");
    while (length && strchr(" .!:", text[length - 1]))
        length--;
    text[length] = '\0';
    for (; *text; text++) {
        if (*text < ' ' || *text > '~')
            *text = '?';
    }
}

__attribute__((format(printf, 3, 0))) static void receive(void *context, int level,
                                                          const char *format, va_list arguments)
{
    if (!depth) {
        av_log_default_callback(context, level, format, arguments);
    } else if (level <= AV_LOG_ERROR) {
        demuxer_errors += context && *(const AVClass **)context == avformat_get_class();
        if (!complaint[0]) {
            vsnprintf(complaint, sizeof complaint, format, arguments);
            tidy(complaint);
        }
    }
}

void ffmpeg_log_install(void)
{
    static atomic_flag installed = ATOMIC_FLAG_INIT;
    const char *wish = secure_getenv("STOKER_FFMPEG_LOG");
    if (!(wish && strcmp(wish, "1") == 0) && !atomic_flag_test_and_set(&installed))
        av_log_set_callback(receive);
}

void ffmpeg_log_begin(void)
{
    if (depth++ == 0)
        ffmpeg_log_forget();
}

void ffmpeg_log_end(void)
{
    assert(depth > 0);
    depth--;
}

const char *ffmpeg_log_complaint(void)
{
    return complaint;
}

unsigned ffmpeg_log_demuxer_errors(void)
{
    return demuxer_errors;
}

void ffmpeg_log_forget(void)
{
    complaint[0] = '\0';
}
