/* Finds out which frames a stream has, when each is shown, and where decoding can start. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "video.h"

/* A table while it grows. */
typedef struct table_builder {
    group *groups;
    int64_t *times;
    int64_t group_count, frames;
} table_builder;

static bool add_group(table_builder *table, group added)
{
    int count = (int)table->group_count++;
    return av_dynarray2_add((void **)&table->groups, &count, sizeof added, (uint8_t *)&added);
}

static bool add_time(table_builder *table, int64_t time)
{
    int count = (int)table->frames++;
    return av_dynarray2_add((void **)&table->times, &count, sizeof time, (uint8_t *)&time);
}

static void builder_clear(table_builder *table)
{
    av_free(table->groups);
    av_free(table->times);
    *table = (table_builder){0};
}

static size_t table_bytes(int64_t group_count, int64_t frames)
{
    return size_add(size_add(sizeof(frame_table), size_of_array(group_count + 1, sizeof(group))),
                    size_of_array(frames, sizeof(int64_t)));
}

static stoker_status keep_table(video *self, const table_builder *made, table_kind kind,
                                stoker_error **error)
{
    if (made->frames < 1 || !made->groups)
        return FAIL_SAMPLE(error, "the video has no frames");
    free(self->own_table);
    frame_table *table = malloc(table_bytes(made->group_count, made->frames));
    self->table = self->own_table = table;
    if (!table)
        return FAIL_MEMORY(error);
    *table = (frame_table){.kind = kind, .frames = made->frames, .group_count = made->group_count};
    memcpy(table->groups, made->groups, made->group_count * sizeof(group));
    table->groups[made->group_count] = (group){made->frames, .key_order = INT64_MAX};
    if (made->times)
        memcpy(table_times(table), made->times, made->frames * sizeof(int64_t));
    return STOKER_OK;
}

static bool is_intra_only(const video *self)
{
    const AVCodecDescriptor *codec = avcodec_descriptor_get(self->stream->codecpar->codec_id);
    return codec && (codec->props & AV_CODEC_PROP_INTRA_ONLY);
}

/* Older codecs have packets with two frames or none, AVI has no times for reordered frames, and
 * broadcasts give each field a packet. */
static bool packets_are_frames(const video *self)
{
    enum AVCodecID codec = self->stream->codecpar->codec_id;
    if (is_intra_only(self) || codec == AV_CODEC_ID_VP9 || codec == AV_CODEC_ID_AV1)
        return true;
    if (codec == AV_CODEC_ID_MPEG4)
        return media_is_in(&self->file, "mov");
    return (codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC) &&
           !media_is_in(&self->file, "avi") &&
           !(self->file.format->iformat->flags & AVFMT_NOTIMESTAMPS);
}

static bool holds_a_field(const video *self)
{
    const AVCodecParserContext *parser = av_stream_get_parser(self->stream);
    return parser && (parser->picture_structure == AV_PICTURE_STRUCTURE_TOP_FIELD ||
                      parser->picture_structure == AV_PICTURE_STRUCTURE_BOTTOM_FIELD);
}

static int compare_times(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

/* False if two are the same. */
static bool sort_times(int64_t *times, int64_t count)
{
    if (count > 1)
        qsort(times, count, sizeof *times, compare_times);
    for (int64_t i = 1; i < count; i++) {
        if (times[i] == times[i - 1])
            return false;
    }
    return true;
}

/* STOKER_END if the group does not have the frames that the index promised. */
static stoker_status read_times(video *self, int64_t number, stoker_error **error)
{
    group *wanted = &self->table->groups[number];
    int64_t *times = table_times(self->table) + wanted->first_frame;
    int64_t count = wanted[1].first_frame - wanted->first_frame, found = 0;
    int64_t key_time = AV_NOPTS_VALUE;
    TRY(video_go_to(self, number, error));
    while (found < count) {
        TRY(video_read_packet(self, error));
        if (packet_order(self) >= wanted[1].key_order || self->packet->pts == AV_NOPTS_VALUE)
            return STOKER_END;
        if (key_time == AV_NOPTS_VALUE)
            key_time = self->packet->pts;
        if (!(self->packet->flags & AV_PKT_FLAG_DISCARD))
            times[found++] = self->packet->pts;
    }
    wanted->key_time = key_time;
    return sort_times(times, count) ? STOKER_OK : STOKER_END;
}

/* STOKER_END if there is no index that has every packet once, and knows the key frames. */
static stoker_status read_index(video *self, table_builder *made, stoker_error **error)
{
    int count = avformat_index_get_entries_count(self->stream);
    if (!media_is_in(&self->file, "mov") || count < 1 || self->file.fragmented)
        return STOKER_END;
    AVIndexEntry last = {.pos = -1, .timestamp = INT64_MIN};
    for (int i = 0; i < count; i++) {
        const AVIndexEntry *entry = avformat_index_get_entry(self->stream, i);
        bool key = entry->flags & AVINDEX_KEYFRAME;
        if (entry->pos > self->file.bytes.size - entry->size)
            return FAIL_SAMPLE(error,
                               "frames lie past the end of the data (the file is truncated)");
        if (entry->pos <= last.pos || entry->timestamp <= last.timestamp || entry->size < 1 ||
            (i == 0 && !key))
            return STOKER_END;
        if (key && !add_group(made, (group){made->frames, entry->pos, 0, AV_NOPTS_VALUE}))
            return FAIL_MEMORY(error);
        /* The demuxer subtracts the delay of reordering, so aim at the group's end. */
        made->groups[made->group_count - 1].seek_time = entry->timestamp;
        made->frames += !(entry->flags & AVINDEX_DISCARD_FRAME);
        last = *entry;
    }
    /* A file without a table of key frames looks as if it had nothing else. */
    if (made->group_count == count && !is_intra_only(self))
        return STOKER_END;
    TRY(keep_table(self, made, TABLE_INDEXED, error));
    /* Whether frames before the first key frame can be decoded, only the decoder knows. */
    int64_t first = video_group_of(self, 0);
    TRY(read_times(self, first, error));
    return first > 0 || table_times(self->table)[0] >= self->table->groups[0].key_time ? STOKER_OK
                                                                                       : STOKER_END;
}

/* STOKER_END if the packets' times do not put the frames in order. */
static stoker_status scan_packets(video *self, table_builder *made, stoker_error **error)
{
    const AVPacket *packet = self->packet;
    stoker_status status;
    int64_t latest = INT64_MIN, before_group = INT64_MIN;
    while ((status = video_read_packet(self, error)) == STOKER_OK) {
        if (packet->pts == AV_NOPTS_VALUE || holds_a_field(self))
            return STOKER_END;
        if (packet->flags & AV_PKT_FLAG_KEY) {
            /* These demuxers seek by the time of decoding. */
            bool by_dts = media_is_in(&self->file, "mpeg,mpegts,flv");
            int64_t seek_time = by_dts && packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts;
            before_group = latest;
            if (!add_group(made, (group){made->frames, packet->pts, seek_time, packet->pts}))
                return FAIL_MEMORY(error);
        }
        if (!made->groups)
            continue;
        if (packet->pts <= before_group)
            return STOKER_END;
        latest = maximum(latest, packet->pts);
        if (!(packet->flags & AV_PKT_FLAG_DISCARD) && !add_time(made, packet->pts))
            return FAIL_MEMORY(error);
    }
    if (status != STOKER_END)
        return status;
    return made->frames && sort_times(made->times, made->frames) ? STOKER_OK : STOKER_END;
}

/* A stream that was cut out of another may start with frames that refer to what is gone. */
static stoker_status drop_leading_frames(video *self, table_builder *made, stoker_error **error)
{
    if (!made->times || !made->groups || made->times[0] >= made->groups[0].key_time)
        return STOKER_OK;
    TRY(video_open_stream(self, self->file.bytes, error));
    TRY(video_reset_decoder(self, error));
    TRY(video_decode_straight(self, error));
    const int64_t *first =
        bsearch(&self->frame->pts, made->times, made->frames, sizeof *first, compare_times);
    if (!first)
        return STOKER_END;
    int64_t dropped = first - made->times;
    made->frames -= dropped;
    memmove(made->times, first, made->frames * sizeof *first);
    for (int64_t i = 0; i < made->group_count; i++)
        made->groups[i].first_frame = maximum(0, made->groups[i].first_frame - dropped);
    return STOKER_OK;
}

static stoker_status table_from_packets(video *self, table_builder *made, stoker_error **error)
{
    if (!self->at_start)
        TRY(video_open_stream(self, self->file.bytes, error));
    TRY(scan_packets(self, made, error));
    TRY(drop_leading_frames(self, made, error));
    return keep_table(self, made, TABLE_SCANNED, error);
}

/* Where a frame has no time, or one out of order, it follows the last by a period. */
static int64_t time_after(const video *self, const table_builder *made)
{
    int64_t time = self->frame->best_effort_timestamp;
    if (!made->frames)
        return time == AV_NOPTS_VALUE ? 0 : time;
    int64_t last = made->times[made->frames - 1];
    if (time > last)
        return time;
    AVRational rate = self->decoder->framerate;
    if (rate.num < 1 || rate.den < 1)
        rate = self->stream->avg_frame_rate;
    int64_t period =
        rate.num > 0 && rate.den > 0 ? av_rescale_q(1, av_inv_q(rate), self->stream->time_base) : 1;
    return av_sat_add64(last, maximum(period, 1));
}

/* The decoder of MPEG-1 and MPEG-2 passes in silence over a picture whose header is damaged. That
 * leaves a packet without a frame, and a gap in the frames' times that the packets' do not have. */
static stoker_status check_decoded(const video *self, const table_builder *made,
                                   stoker_error **error)
{
    enum AVCodecID codec = self->decoder->codec_id;
    if ((codec != AV_CODEC_ID_MPEG1VIDEO && codec != AV_CODEC_ID_MPEG2VIDEO) ||
        self->seen.packets <= made->frames)
        return STOKER_OK;
    const int64_t *times = made->times;
    for (int64_t i = 3, gaps = 0; i < made->frames - 1; i++) {
        int64_t usual = maximum(av_sat_sub64(times[i - 1], times[i - 2]),
                                av_sat_sub64(times[i - 2], times[i - 3]));
        if (is_gap(av_sat_sub64(times[i], times[i - 1]), usual) && ++gaps > self->seen.gaps)
            return video_fail_lost(i, error);
    }
    return STOKER_OK;
}

static stoker_status table_from_frames(video *self, table_builder *made, stoker_error **error)
{
    if (!self->at_start)
        TRY(video_open_stream(self, self->file.bytes, error));
    TRY(video_reset_decoder(self, error));
    if (!add_group(made, (group){0}))
        return FAIL_MEMORY(error);
    stoker_status status;
    while ((status = video_decode_straight(self, error)) == STOKER_OK) {
        if (!add_time(made, time_after(self, made)))
            return FAIL_MEMORY(error);
    }
    TRY(status == STOKER_END ? check_decoded(self, made, error) : status);
    return keep_table(self, made, TABLE_DECODED, error);
}

stoker_status video_make_table(video *self, video_contents *learnt, stoker_error **error)
{
    static stoker_status (*const ways[])(video *, table_builder *,
                                         stoker_error **) = {[TABLE_INDEXED] = read_index,
                                                             [TABLE_SCANNED] = table_from_packets,
                                                             [TABLE_DECODED] = table_from_frames};
    if (self->options.known.data) {
        /* Only an indexed table is written to, and none of those is kept. */
        self->table = (frame_table *)self->options.known.data;
        return STOKER_OK;
    }
    stoker_status status = STOKER_END;
    for (size_t way = packets_are_frames(self) ? TABLE_INDEXED : TABLE_DECODED;
         status == STOKER_END && way < COUNT_OF(ways); way++) {
        table_builder made = {0};
        self->table = NULL;
        status = ways[way](self, &made, error);
        builder_clear(&made);
        /* A flush would keep the stream's headers, which a known table leaves a decoder without. */
        avcodec_free_context(&self->decoder);
    }
    TRY(status);
    frame_table *table = self->table;
    table->coded_turn = self->coded_turn;
    if (table->kind != TABLE_INDEXED)
        *learnt = (video_contents){table, table_bytes(table->group_count, table->frames)};
    return STOKER_OK;
}

int64_t video_group_of(const video *self, int64_t frame)
{
    assert(frame >= 0 && frame < self->table->frames);
    int64_t low = 0, high = self->table->group_count;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(self->table->groups[middle].first_frame <= frame ? &low : &high) = middle;
    }
    return low;
}

stoker_status video_find_times(video *self, int64_t frame, stoker_error **error)
{
    int64_t number = video_group_of(self, frame);
    if (self->table->groups[number].key_time != AV_NOPTS_VALUE)
        return STOKER_OK;
    stoker_status status = read_times(self, number, error);
    return status != STOKER_END
               ? status
               : FAIL_SAMPLE(error,
                             "the data is damaged: it does not match the index at frame %lld",
                             (long long)frame);
}
