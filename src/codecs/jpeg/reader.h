/* A libjpeg decompressor that reads from memory, never prints or exits, and notices truncation. */
#ifndef STOKER_CODECS_JPEG_READER_H
#define STOKER_CODECS_JPEG_READER_H

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include "codecs/codec.h"

/* Serves one file: libjpeg would carry a file's tables over to the next. */
typedef struct jpeg_reader {
    struct jpeg_decompress_struct state;
    struct jpeg_error_mgr errors;
    struct jpeg_source_mgr source;
    struct jpeg_progress_mgr progress;
    const image_job *job;
    stoker_error **error;
    /* Any call into libjpeg may store an error, set `status` and jump to `failure`. */
    jmp_buf failure;
    stoker_status status;
    bool out_of_data; /* It has asked for more than the file has. */
    bool one_scan;
    struct jpeg_scan *scan;        /* NULL while libjpeg does its own entropy decoding. */
    bool irregular;                /* `scan` has met data that it leaves to libjpeg. */
    char warning[JMSG_LENGTH_MAX]; /* The first, or empty. */
} jpeg_reader;

/* Reads up to the first scan. `reader` is zeroed but for `job`, `error` and `failure`. Whatever
 * happens, jpeg_destroy_decompress() must follow. */
void jpeg_reader_open(jpeg_reader *reader);
_Noreturn void jpeg_reader_give_up(jpeg_reader *reader, stoker_status status);
/* Takes memory from the job, or gives up. */
void *jpeg_reader_allocate(jpeg_reader *reader, size_t bytes);

#endif
