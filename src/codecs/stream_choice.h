/* Which of a file's streams of one type, audio or video, is meant. */
#ifndef STOKER_CODECS_STREAM_CHOICE_H
#define STOKER_CODECS_STREAM_CHOICE_H

#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it means the main stream: the first that is marked as a default and is no thumbnail. */
typedef struct stream_choice {
    bool by_number;
    int64_t number; /* Among the streams of that type, not counting cover art. */
} stream_choice;

#endif
