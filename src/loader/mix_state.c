/* Writes and reads the draws of a mix's parts. They are hexadecimal, to keep a state short. */
#include "loader/mix_state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { HEXADECIMAL = 16, FINGERPRINT_DIGITS = 16, DRAW_DIGITS = 10 };

static void count_slots(const order *run, int64_t epoch, int64_t position,
                        int64_t counts[MOST_MIXED_PARTS])
{
    mixture_count(run->plan->mixture, (mixed_epoch){run->seed, run->shuffle, epoch}, position,
                  counts);
}

void mix_state_print(buffer *text, const order *epoch, int64_t position)
{
    const mixture *mixed = epoch->plan->mixture;
    if (!mixed)
        return;
    int64_t counts[MOST_MIXED_PARTS];
    count_slots(epoch, epoch->epoch, position, counts);
    buffer_print(text, ", \"mix\": {\"parts\": \"%016" PRIx64 "\", \"draws\": \"",
                 mixed->fingerprint);
    for (size_t i = 0; i < mixed->count; i++)
        buffer_print(text, "%s%" PRIx64, i ? " " : "", draws_add(counts[i], epoch->shifts[i]));
    buffer_print(text, "\", \"at\": [%" PRId64 ", %" PRId64 "]}", epoch->epoch, position);
}

static bool take_number(const char **text, size_t most_digits, uint64_t *number)
{
    const size_t digits = strspn(*text, "0123456789abcdef");
    char *end;
    *number = strtoull(*text, &end, HEXADECIMAL);
    const bool sound = digits && digits <= most_digits && end == *text + digits;
    *text = end + (*end == ' ');
    return sound;
}

bool mix_state_read(json_t *document, int64_t samples, mix_state *saved)
{
    const json_t *member = json_object_get(document, "mix");
    if (!member)
        return true;
    const char *parts = json_string_value(json_object_get(member, "parts"));
    const char *draws = json_string_value(json_object_get(member, "draws"));
    const json_t *at = json_object_get(member, "at");
    const json_t *epoch = json_array_get(at, 0), *position = json_array_get(at, 1);
    if (!parts || !draws || !json_is_integer(epoch) || !json_is_integer(position) ||
        !take_number(&parts, FINGERPRINT_DIGITS, &saved->fingerprint) || *parts)
        return false;
    saved->epoch = json_integer_value(epoch);
    saved->position = json_integer_value(position);
    for (uint64_t draw; *draws; saved->draws[saved->count++] = (int64_t)draw) {
        if (saved->count == MOST_MIXED_PARTS || !take_number(&draws, DRAW_DIGITS, &draw))
            return false;
    }
    return saved->count > 0 && saved->epoch >= 0 && saved->position >= 0 &&
           saved->position <= samples;
}

void mix_state_restore(const mix_state *saved, order *epoch)
{
    if (!saved->count || !epoch->plan->mixture)
        return;
    int64_t counts[MOST_MIXED_PARTS];
    count_slots(epoch, saved->epoch, saved->position, counts);
    for (size_t i = 0; i < saved->count; i++)
        epoch->shifts[i] = draws_add(saved->draws[i], -counts[i]);
}
