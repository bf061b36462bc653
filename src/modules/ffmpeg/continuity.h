/* Notices that a demuxer has passed over packets, which would move all later ones. */
#ifndef STOKER_MODULES_FFMPEG_CONTINUITY_H
#define STOKER_MODULES_FFMPEG_CONTINUITY_H

#include "media.h"

/* Starts zeroed, and is shown every packet of one stream, from its first and without a seek. */
typedef struct continuity {
    int64_t packets, packet_bytes;

    /* The entries of an AVI index that have been passed. */
    int entries, smallest_entry;
    int64_t entry_bytes;

    int64_t last_dts, last_step; /* The step is 0 until it is known. */
    int64_t last_place, latest_pts;
    int64_t gaps;          /* In the times of decoding. */
    bool has_complained;   /* The demuxer has logged an error, perhaps while it read ahead. */
    int64_t suspect_until; /* Packets with a lower number lie next to damage. */
} continuity;

/* Whether a step in time has room for another frame. Pulldown's steps of 2 and 3 have not. */
static inline bool is_gap(int64_t step, int64_t usual)
{
    return usual > 0 && step > usual && step - usual > usual - usual / 3;
}

/* Whether the header says that a stream lasts well beyond a timestamp. */
bool continuity_ends_early(const media *file, const AVStream *stream, int64_t timestamp);

/* These take the next packet, or NULL at the end; and at most one of them takes each. */
bool continuity_lacks_chunks(continuity *seen, const media *file, AVStream *stream,
                             const AVPacket *packet);
/* `complained` says that the demuxer logged an error on its way to the packet. */
bool continuity_lacks_frames(continuity *seen, media *file, AVStream *stream,
                             const AVPacket *packet, bool complained);

#endif
