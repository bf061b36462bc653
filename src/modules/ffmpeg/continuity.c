/* Notices that a demuxer has passed over packets, which would move all later ones. */
#include "continuity.h"

#include <libavutil/intreadwrite.h>
#include <libavutil/opt.h>

#include "base/checked.h"

/* AVI has no timestamps: its demuxer counts the chunks that it finds, and looks for the next in
 * silence. Bytes are compared with the index, as a parser may cut chunks into other packets. */
bool continuity_lacks_chunks(continuity *seen, const media *file, AVStream *stream,
                             const AVPacket *packet)
{
    if (!media_is_in(file, "avi"))
        return false;
    for (; seen->entries < avformat_index_get_entries_count(stream); seen->entries++) {
        const AVIndexEntry *entry = avformat_index_get_entry(stream, seen->entries);
        if (packet && entry->pos + entry->size > packet->pos)
            break;
        seen->entry_bytes += entry->size;
        if (!seen->smallest_entry || entry->size < seen->smallest_entry)
            seen->smallest_entry = entry->size;
    }
    bool lacks = seen->entry_bytes - seen->packet_bytes >= maximum(seen->smallest_entry, 1);
    seen->packet_bytes += packet ? packet->size : 0;
    return lacks;
}

bool continuity_ends_early(const media *file, const AVStream *stream, int64_t timestamp)
{
    enum { SLACK_FRAMES = 2 };
    const double least_slack = 0.05;
    double stated = media_stated_seconds(stream);
    if (stated == 0 && file->format->duration > 0)
        stated = (double)file->format->duration / AV_TIME_BASE;
    double slack = fmax(SLACK_FRAMES * av_q2d(av_inv_q(stream->avg_frame_rate)), least_slack);
    return (double)timestamp * av_q2d(stream->time_base) + slack < stated;
}

/* A transport stream's demuxer passes in silence over a PES packet whose header is damaged. */
static bool has_unit_between(media *file, const AVStream *stream, int64_t first, int64_t end)
{
    enum { SYNC_BYTE = 0x47, STARTS_UNIT = 0x4000, PID_MASK = 0x1fff, PLAIN_BYTES = 188 };
    enum { BLU_RAY_BYTES = 192 };
    int64_t size;
    if (first < 0 ||
        av_opt_get_int(file->format, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &size) < 0 ||
        size < PLAIN_BYTES)
        return false;
    uint8_t head[3];
    int64_t prefix = size == BLU_RAY_BYTES ? size - PLAIN_BYTES : 0;
    for (int64_t at = first + size; at < end; at += size) {
        if (media_read_at(file, at + prefix, head, sizeof head) == sizeof head &&
            head[0] == SYNC_BYTE &&
            (AV_RB16(head + 1) & (STARTS_UNIT | PID_MASK)) == (STARTS_UNIT | stream->id))
            return true;
    }
    return false;
}

/* Streams that were joined or are sloppily written also upset their demuxer, and a variable rate
 * also has gaps. Only both together mean that frames are lost. */
static bool follows_a_gap(continuity *seen, media *file, const AVStream *stream,
                          const AVPacket *packet)
{
    /* A parser holds a packet back, so the mark of damage may come before the gap. */
    enum { SUSPECT_PACKETS = 4 };
    if (packet->flags & AV_PKT_FLAG_CORRUPT)
        seen->suspect_until = seen->packets + SUSPECT_PACKETS;
    bool timed = seen->packets && packet->dts != AV_NOPTS_VALUE && seen->last_dts != AV_NOPTS_VALUE;
    int64_t step = timed ? av_sat_sub64(packet->dts, seen->last_dts) : 0;
    int64_t usual = maximum(seen->last_step, packet->duration), last_place = seen->last_place;
    seen->last_dts = packet->dts;
    seen->last_step = step;
    seen->last_place = packet->pos;
    if (!is_gap(step, usual))
        return false;
    seen->gaps++;
    return seen->has_complained || seen->packets < seen->suspect_until ||
           has_unit_between(file, stream, last_place, packet->pos);
}

bool continuity_lacks_frames(continuity *seen, media *file, AVStream *stream,
                             const AVPacket *packet, bool complained)
{
    /* After damage, these demuxers go on at the next cluster, page or sync point. */
    bool has_skipped = complained && media_is_in(file, "matroska,ogg,nut");
    seen->has_complained |= complained;
    if (continuity_lacks_chunks(seen, file, stream, packet))
        return true;
    if (!packet)
        return has_skipped && continuity_ends_early(file, stream, seen->latest_pts);
    bool lacks = has_skipped || follows_a_gap(seen, file, stream, packet);
    seen->latest_pts = maximum(seen->latest_pts, packet->pts);
    seen->packets++;
    return lacks;
}
