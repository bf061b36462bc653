/* What the samplers share: lists of numbers, samples by class, and keyed orders. */
#include "operators/sampling/common.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/text_file.h"

#define LARGEST_FILE_BYTES (2047 * MIB)
#define SEPARATORS " \t\n,;[]\""

void sampler_release(void *state)
{
    arena_free(state);
}

stoker_status sampler_setup(void *state, stoker_setup *setup, stoker_error **error)
{
    (void)state, (void)setup, (void)error;
    return STOKER_OK;
}

int64_t sampler_samples(const stoker_setup *setup, int64_t fallback)
{
    return stoker_setup_count(setup, "samples") ? stoker_setup_int(setup, "samples", 0) : fallback;
}

uint64_t places_hash(const int64_t *places, int64_t count)
{
    uint64_t hash = HASH_START;
    for (int64_t i = 0; i < count; i++)
        hash = hash_number(hash, places[i]);
    return hash;
}

/* Moves past separators and comments, and counts the lines. */
static const char *skip_space(const char *text, int64_t *line)
{
    for (; *text && strchr(SEPARATORS "#", *text); text++) {
        if (*text == '#')
            text += strcspn(text, "\n") - 1;
        *line += *text == '\n';
    }
    return text;
}

/* Counts the numbers, and stores them if the list has room. */
static stoker_status parse(numbers *list, const char *text, locale_t plain, stoker_error **error)
{
    int64_t line = 1;
    list->count = 0;
    for (char *end; *(text = skip_space(text, &line)); text = end) {
        double value = strtod_l(text, &end, plain);
        if (end == text || !strchr(SEPARATORS "#", *end) ||
            !(value >= 0 && value <= MOST_SAMPLES)) {
            return FAIL(error, STOKER_IO, "line %" PRId64 ": \"%.*s\" is not a number from 0 to %g",
                        line, (int)minimum((int64_t)strcspn(text, SEPARATORS), 40), text,
                        MOST_SAMPLES);
        }
        if (list->values)
            list->values[list->count] = value;
        list->count++;
    }
    return list->count ? STOKER_OK : FAIL(error, STOKER_IO, "the file has no numbers");
}

static stoker_status make_room(numbers *list, arena *memory, stoker_error **error)
{
    list->values = arena_take(memory, size_of_array(list->count, sizeof(double)));
    return list->values ? STOKER_OK : FAIL_MEMORY(error);
}

static stoker_status read_file(numbers *list, const char *path, arena *memory, stoker_error **error)
{
    char *text;
    TRY(text_file_read(path, LARGEST_FILE_BYTES, &text, error));
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    stoker_status status = plain ? parse(list, text, plain, error) : FAIL_MEMORY(error);
    if (status == STOKER_OK)
        status = make_room(list, memory, error);
    if (status == STOKER_OK)
        status = parse(list, text, plain, error);
    if (status != STOKER_OK)
        error_prefix(error, "%s", path);
    if (plain)
        freelocale(plain);
    free(text);
    return status;
}

void numbers_hash(numbers *list)
{
    list->hash = HASH_START;
    for (int64_t i = 0; i < list->count; i++) {
        uint64_t bits;
        memcpy(&bits, &list->values[i], sizeof bits);
        list->hash = hash_number(list->hash, bits);
    }
}

stoker_status numbers_read(numbers *list, const stoker_setup *setup, const char *name,
                           arena *memory, stoker_error **error)
{
    size_t given = stoker_setup_count(setup, name);
    *list = (numbers){.count = (int64_t)given};
    TRY(given ? make_room(list, memory, error)
              : read_file(list, stoker_setup_string(setup, "path", 0), memory, error));
    for (size_t i = 0; i < given; i++)
        list->values[i] = stoker_setup_float(setup, name, i);
    numbers_hash(list);
    return STOKER_OK;
}

stoker_status indices_read(numbers *list, const stoker_setup *setup, int64_t available,
                           arena *memory, stoker_error **error)
{
    TRY(numbers_read(list, setup, "indices", memory, error));
    for (int64_t i = 0; i < list->count; i++) {
        double index = list->values[i];
        if (index != floor(index) || index >= (double)available)
            return FAIL_INVALID(error, "%.15g is not an index of one of the %" PRId64 " samples",
                                index, available);
    }
    return STOKER_OK;
}

static int by_label(const void *left, const void *right)
{
    const member *a = left, *b = right;
    return a->label != b->label ? (a->label > b->label) - (a->label < b->label)
                                : (a->place > b->place) - (a->place < b->place);
}

stoker_status classes_read(classes *groups, stoker_setup *setup, int64_t available, arena *memory,
                           stoker_error **error)
{
    member *members = arena_take(memory, size_of_array(available, sizeof *members));
    /* This holds the labels first. */
    int64_t *starts = arena_take(memory, size_of_array(available + 1, sizeof *starts));
    if (!members || !starts)
        return FAIL_MEMORY(error);
    TRY(stoker_setup_labels(setup, starts, error));
    for (int64_t place = 0; place < available; place++)
        members[place] = (member){starts[place], place};
    qsort(members, available, sizeof *members, by_label);
    *groups = (classes){members, starts, 0};
    for (int64_t i = 0; i < available; i++) {
        if (members[i].label != (i ? members[i - 1].label : STOKER_NO_LABEL))
            starts[groups->count++] = i;
    }
    starts[groups->count] = available;
    if (starts[0] > 0)
        stoker_log(STOKER_LOG_WARNING, "%" PRId64 " samples are bad and so have no class",
                   starts[0]);
    return groups->count ? STOKER_OK : FAIL(error, STOKER_IO, "no sample's label can be read");
}

int64_t shuffled_at(uint64_t key, int64_t epoch, int64_t which, int64_t count, int64_t place)
{
    random_stream stream = random_open(key, 0, epoch, which);
    permutation order = permutation_draw(&stream, count);
    return permutation_at(&order, place);
}
