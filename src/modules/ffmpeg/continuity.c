/* Notices that a demuxer has passed over packets, which would move all later ones. */
#include "continuity.h"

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

static bool ends_early(const continuity *seen, const media *file, const AVStream *stream)
{
    enum { SLACK_FRAMES = 2 };
    const double least_slack = 0.05;
    double stated = media_stated_seconds(stream);
    if (stated == 0 && file->format->duration > 0)
        stated = (double)file->format->duration / AV_TIME_BASE;
    double slack = fmax(SLACK_FRAMES * av_q2d(av_inv_q(stream->avg_frame_rate)), least_slack);
    return (double)seen->latest_pts * av_q2d(stream->time_base) + slack < stated;
}

/* Streams that were joined or are sloppily written also upset their demuxer, and a variable rate
 * also has gaps. Only both together mean that frames are lost. */
static bool follows_a_gap(continuity *seen, const AVPacket *packet, bool complained)
{
    /* A parser holds a packet back, so the sign of damage may come before the gap. */
    enum { SUSPECT_PACKETS = 4 };
    if (complained || (packet->flags & AV_PKT_FLAG_CORRUPT))
        seen->suspect_until = seen->packets + SUSPECT_PACKETS;
    bool timed = seen->packets && packet->dts != AV_NOPTS_VALUE && seen->last_dts != AV_NOPTS_VALUE;
    int64_t step = timed ? av_sat_sub64(packet->dts, seen->last_dts) : 0;
    int64_t usual = maximum(seen->last_step, packet->duration);
    seen->last_dts = packet->dts;
    seen->last_step = step;
    return seen->packets < seen->suspect_until && usual > 0 && step > usual &&
           step - usual > usual - usual / 3;
}

bool continuity_lacks_frames(continuity *seen, const media *file, AVStream *stream,
                             const AVPacket *packet, bool complained)
{
    /* After damage, Matroska's demuxer goes on at the next cluster. */
    bool skipped_cluster = complained && media_is_in(file, "matroska");
    if (continuity_lacks_chunks(seen, file, stream, packet))
        return true;
    if (!packet)
        return skipped_cluster && ends_early(seen, file, stream);
    bool lacks = skipped_cluster || follows_a_gap(seen, packet, complained);
    seen->latest_pts = maximum(seen->latest_pts, packet->pts);
    seen->packets++;
    return lacks;
}
