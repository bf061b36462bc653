/* Finds where a file says that its samples end, in the cases where FFmpeg gives padding too. */
#include <stdlib.h>
#include <string.h>

#include "audio_track.h"
#include "mp4_boxes.h"

/* With all samples in one page, FFmpeg counts the first Vorbis packet, which has none. It then
 * trims too much, or nothing. */
static int64_t lone_ogg_page_samples(audio_track *track)
{
    uint8_t head[OGG_HEAD_BYTES + OGG_MOST_SEGMENTS] = {0}, next[4] = {0};
    int64_t at = track->packet->pos;
    media_read_at(&track->file, at, head, sizeof head);
    media_read_at(&track->file, at + ogg_page_bytes(head), next, sizeof next);
    bool is_last = memcmp(head, "OggS", 4) == 0 && memcmp(next, "OggS", 4) != 0;
    return is_last ? (int64_t)AV_RL64(head + OGG_GRANULE) : 0;
}

/* The last block of ADPCM is filled up. A count that would cut more than that is wrong. */
static int64_t wav_fact_samples(audio_track *track)
{
    AVCodecParameters *header = track->stream->codecpar;
    wav_data data = wav_find_data(&track->file);
    if (header->block_align <= 0 || data.end == INT64_MAX)
        return 0;
    int64_t block = av_get_audio_frame_duration2(header, header->block_align);
    int64_t blocks = (data.end - data.start) / header->block_align, fact = track->stream->duration;
    return block > 0 && fact > 0 && fact / block == blocks - 1 ? fact : 0;
}

static int64_t sum_of_durations(media *file, const mp4_track *sound)
{
    runs durations;
    int64_t sum = 0;
    runs_open(&durations, file, box_find(file, sound->tables, "stts"));
    for (; runs_next(&durations, file); durations.left = 0)
        sum = av_sat_add64(sum, (durations.left + INT64_C(1)) * durations.value);
    return sum;
}

/* In place of an edit list, Apple's encoders write the delay, the padding and the length in a tag.
 */
static int64_t padding_in_tag(const media *file, int64_t total)
{
    enum { DELAY = 1, PADDING, LENGTH, NUMBERS };
    const AVDictionaryEntry *tag = av_dict_get(file->format->metadata, "iTunSMPB", NULL, 0);
    char *text = tag ? tag->value : NULL;
    uint64_t numbers[NUMBERS] = {0};
    for (int i = 0; text && i < NUMBERS; i++)
        numbers[i] = strtoull(text, &text, 16);
    bool fits = numbers[DELAY] + numbers[PADDING] + numbers[LENGTH] == (uint64_t)total;
    return fits && numbers[PADDING] < (uint64_t)total ? (int64_t)numbers[PADDING] : 0;
}

/* FFmpeg leaves out the frames after an edit, but gives the whole of its last. The duration that it
 * reports is rounded to the movie's timescale, which is most often milliseconds. */
static int64_t mp4_end_timestamp(media *file, const AVStream *stream)
{
    box movie = box_of_movie(file), rest = movie, next;
    mp4_track sound = {0};
    while ((next = box_take(file, &rest, "trak")).end &&
           (sound = mp4_read_track(file, next)).id != (uint32_t)stream->id)
        continue;
    int64_t movie_ticks = box_timescale(file, box_find(file, movie, "mvhd"));
    int64_t ticks = box_timescale(file, sound.header);
    if (!next.end || !movie_ticks || ticks != stream->time_base.den)
        return 0;
    mp4_edit edit;
    int64_t total = sum_of_durations(file, &sound), edits = mp4_read_edit(file, &sound, 0, &edit);
    if (!edits)
        return total - padding_in_tag(file, total);
    int64_t delay = 0;
    if (edits == 2 && edit.media_time < 0) {
        delay = av_rescale(edit.duration, ticks, movie_ticks);
        edits = mp4_read_edit(file, &sound, 1, &edit) - 1;
    }
    if (edits != 1 || edit.media_time < 0 || edit.media_time >= total || edit.duration <= 0)
        return 0;
    int64_t length = total - edit.media_time,
            edited = av_rescale(edit.duration, ticks, movie_ticks);
    bool cuts = edited > 0 && edited <= length - divide_up(ticks, movie_ticks);
    return av_sat_add64(delay, cuts ? edited : length);
}

void track_find_end(audio_track *track)
{
    bool is_pcm = track_sample_bytes(track);
    int64_t samples = 0, timestamp = 0;
    if (track_is_in(track, "ogg") && track->stream->codecpar->codec_id == AV_CODEC_ID_VORBIS)
        samples = lone_ogg_page_samples(track);
    else if (is_pcm && track_is_in(track, "aiff"))
        samples = track->stream->duration;
    else if (!is_pcm && track_is_in(track, "wav"))
        samples = wav_fact_samples(track);
    else if (track_is_in(track, "mov") && !track->file.fragmented)
        timestamp = mp4_end_timestamp(&track->file, track->stream);
    track->end_sample = samples > 0 ? samples : INT64_MAX;
    track->end_timestamp = timestamp > 0 ? timestamp : INT64_MAX;
}

int64_t track_frame_samples(const audio_track *track)
{
    const AVFrame *frame = track->frame;
    int64_t samples = frame->nb_samples;
    if (track->end_sample < INT64_MAX)
        samples = minimum(samples, av_sat_sub64(track->end_sample, track->frame_start));
    if (track->end_timestamp < INT64_MAX && frame->pts != AV_NOPTS_VALUE)
        samples =
            minimum(samples, track_samples(track, av_sat_sub64(track->end_timestamp, frame->pts)));
    return maximum(samples, 0);
}
