/* A loader's place as JSON, with enough about the data to refuse the wrong data set. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/name_set.h"
#include "io/storage.h"
#include "loader/loader.h"
#include "loader/mix_state.h"
#include "pipeline/json.h"

enum { FORMAT_VERSION = 1, HEXADECIMAL = 16, DECIMAL = 10, RUNS_PER_GROUP = 32 };

typedef struct state {
    json_int_t epoch, position, samples;
    int shuffle;
    batch_limits limits; /* Of its layout, or zeroed. */
    uint64_t sizes;      /* The fingerprint of what that was cut by. */
    uint64_t seed, fingerprint, probes[PROBES], labels[PROBES];
    mix_state mix;
} state;

static bool is_not_interrupted(void *loader)
{
    return !atomic_exchange(&((stoker_loader *)loader)->interrupted, false);
}

/* The data is cut into equal runs, which are dealt out to the groups. A label that cannot be read
 * leaves its own group unknown. */
static uint64_t hash_labels(const plan *built, int64_t group)
{
    int64_t count = built->data_set.sample_count;
    int64_t run = divide_up(count, (int64_t)PROBES * RUNS_PER_GROUP);
    uint64_t hash = 0;
    for (int64_t first = group * run; first < count; first += PROBES * run) {
        uint64_t labels =
            built->reader->hash_labels(built->steps[0].state, first, minimum(run, count - first));
        if (!labels)
            return 0;
        hash = hash_number(hash, labels);
    }
    return hash;
}

stoker_status loader_identify(stoker_loader *loader, stoker_error **error)
{
    if (loader->identified)
        return STOKER_OK;
    storage_scope scope = {.keep_waiting = is_not_interrupted, .user = loader};
    storage_scope_begin(&scope);
    const stoker_reader *reader = loader->plan.reader;
    const void *data_set = loader->plan.steps[0].state;
    int64_t last = loader->plan.data_set.sample_count - 1;
    loader->fingerprint = plan_fingerprint(&loader->plan);
    for (int64_t i = 0; reader->probe && !loader->plan.stream && i < PROBES; i++) {
        int64_t index = last / (PROBES - 1) * i + last % (PROBES - 1) * i / (PROBES - 1);
        loader->probes[i] = reader->probe(data_set, index);
    }
    for (int64_t i = 0; reader->hash_labels && !loader->plan.stream && i < PROBES; i++)
        loader->labels[i] = hash_labels(&loader->plan, i);
    TRY(storage_scope_end(&scope, STOKER_OK, error));
    loader->identified = true;
    return STOKER_OK;
}

static void print_hashes(buffer *text, const char *key, const uint64_t hashes[PROBES])
{
    buffer_print(text, ", \"%s\": [", key);
    for (int i = 0; i < PROBES; i++)
        buffer_print(text, "%s\"%016" PRIx64 "\"", i ? ", " : "", hashes[i]);
    buffer_print(text, "]");
}

/* The size goes as its bits, which neither a locale nor a JSON library can change. */
static void print_layout(buffer *text, const layout *batches)
{
    uint64_t bits;
    memcpy(&bits, &batches->limits.size, sizeof bits);
    buffer_print(text, ", \"batches\": [%" PRId64 ", \"%" PRIx64 "\", \"%" PRIx64 "\"]",
                 batches->limits.rows, bits, batches->groups->fingerprint);
}

/* 64-bit numbers are strings, which every JSON library keeps whole. */
stoker_status stoker_loader_state(stoker_loader *loader, char **json, stoker_error **error)
{
    TRY(loader_check_process(loader, error));
    TRY(loader_identify(loader, error));
    const order *cursor = &loader->cursor;
    buffer text = {0};
    buffer_print(&text,
                 "{\"stoker_state\": %d, \"epoch\": %" PRId64 ", \"position\": %" PRId64
                 ", \"seed\": \"%" PRIu64 "\", \"shuffle\": %s, \"samples\": %" PRId64
                 ", \"fingerprint\": \"%016" PRIx64 "\"",
                 FORMAT_VERSION, cursor->epoch, loader->position, cursor->seed,
                 cursor->shuffle ? "true" : "false",
                 cursor->samples == ENDLESS ? STOKER_VARIES : cursor->samples, loader->fingerprint);
    print_hashes(&text, "probes", loader->probes);
    print_hashes(&text, "labels", loader->labels);
    if (cursor->layout)
        print_layout(&text, cursor->layout);
    mix_state_print(&text, cursor, loader->position);
    buffer_print(&text, "}");
    return buffer_finish(&text, json, error);
}

static bool read_number(const json_t *value, int base, uint64_t *number)
{
    const char *text = json_string_value(value);
    if (!text || !text[0] || text[strspn(text, "0123456789abcdef")])
        return false;
    char *end;
    errno = 0;
    *number = strtoull(text, &end, base);
    return !*end && errno == 0;
}

static bool read_layout(const json_t *list, batch_limits *limits, uint64_t *sizes)
{
    uint64_t bits;
    if (!read_number(json_array_get(list, 1), HEXADECIMAL, &bits) ||
        !read_number(json_array_get(list, 2), HEXADECIMAL, sizes))
        return false;
    memcpy(&limits->size, &bits, sizeof bits);
    limits->rows = json_integer_value(json_array_get(list, 0));
    return limits->rows > 0 && limits->rows <= INT32_MAX && limits->size >= 0;
}

static stoker_status read_state(json_t *document, state *saved, stoker_error **error)
{
    if (!json_object_get(document, "stoker_state"))
        return FAIL_INVALID(error, "it has no \"stoker_state\"");
    TRY(document_check_format(document, "stoker_state", FORMAT_VERSION, error));
    json_error_t problem;
    json_t *seed, *fingerprint, *probes;
    if (json_unpack_ex(document, &problem, 0, "{sI sI sI sb so so so}", "epoch", &saved->epoch,
                       "position", &saved->position, "samples", &saved->samples, "shuffle",
                       &saved->shuffle, "seed", &seed, "fingerprint", &fingerprint, "probes",
                       &probes) != 0)
        return json_error_code(&problem) == json_error_out_of_memory
                   ? FAIL_MEMORY(error)
                   : FAIL_INVALID(error, "it is damaged: %s", problem.text);
    if (saved->samples == STOKER_VARIES)
        saved->samples = ENDLESS;
    bool sound = read_number(seed, DECIMAL, &saved->seed) &&
                 read_number(fingerprint, HEXADECIMAL, &saved->fingerprint) &&
                 saved->position >= 0 && saved->position <= saved->samples && saved->samples > 0 &&
                 saved->samples <= ENDLESS;
    const json_t *labels = json_object_get(document, "labels");
    for (int i = 0; sound && i < PROBES; i++)
        sound = read_number(json_array_get(probes, i), HEXADECIMAL, &saved->probes[i]) &&
                (!labels || read_number(json_array_get(labels, i), HEXADECIMAL, &saved->labels[i]));
    if (!sound)
        return FAIL_INVALID(error, "its seed, position, fingerprint, probes or labels are damaged");
    const json_t *limits = json_object_get(document, "batches");
    if (limits && !read_layout(limits, &saved->limits, &saved->sizes))
        return FAIL_INVALID(error, "its \"batches\" are damaged");
    if (!mix_state_read(document, saved->samples, &saved->mix))
        return FAIL_INVALID(error, "what it says of its mix is damaged");
    return loader_check_epoch(saved->epoch, error);
}

static bool takes_extensions(const stoker_operator *op)
{
    const stoker_parameter *each = op->parameters;
    while (each && each->name && strcmp(each->name, "extensions") != 0)
        each++;
    return each && each->name;
}

/* A later release may take more kinds of file from the same folder. */
static void advise_extensions(const plan *built, buffer *advice)
{
    enum { MOST_KINDS = 12 };
    const stoker_operator *op = &built->steps[0].known->op;
    name_set kinds = {0};
    int64_t counts[MOST_KINDS] = {0};
    for (int64_t i = 0; takes_extensions(op) && i < built->data_set.sample_count; i++) {
        char *key = plan_key(built, i), *dot = key ? strrchr(key, '.') : NULL;
        if (dot && !strchr(dot, '/')) {
            dot[strcspn(dot, "[")] = '\0'; /* A row's number. */
            int64_t kind = name_set_add(&kinds, dot + 1);
            if (kind >= 0 && kind < MOST_KINDS)
                counts[kind]++;
        }
        free(key);
    }
    if (kinds.count > 1 && kinds.count <= MOST_KINDS) {
        buffer_print(advice,
                     "; if it is from a run that read fewer kinds of file, give %s "
                     "extensions=[...] with those alone, out of",
                     op->name);
        for (int64_t i = 0; i < kinds.count; i++)
            buffer_print(advice, "%s \"%.20s\" (%" PRId64 ")", i ? "," : "", kinds.names[i],
                         counts[i]);
    }
    name_set_free(&kinds);
}

static stoker_status refuse_samples(const stoker_loader *loader, const state *saved,
                                    stoker_error **error)
{
    buffer cause = {0};
    if (saved->samples != loader->cursor.samples)
        buffer_print(&cause, "%lld samples and not %" PRId64, saved->samples,
                     loader->cursor.samples);
    else
        buffer_print(&cause, "other names, labels or sampling");
    if (loader->plan.reader)
        advise_extensions(&loader->plan, &cause);
    char *text;
    TRY(buffer_finish(&cause, &text, error));
    stoker_fail(error, STOKER_INVALID, "it is from other data, with %s", text);
    free(text);
    return STOKER_INVALID;
}

static stoker_status check_data(stoker_loader *loader, const state *saved, stoker_error **error)
{
    if (loader->plan.stream) {
        if (saved->shuffle || (saved->samples != ENDLESS && saved->position != saved->samples))
            return FAIL_INVALID(error, "it is from other data, which is not a stream");
    } else if (saved->samples == ENDLESS) {
        return FAIL_INVALID(error, "it is from other data, which is a stream");
    } else if (saved->samples != loader->cursor.samples) {
        return refuse_samples(loader, saved, error);
    }
    TRY(loader_identify(loader, error));
    /* With the draws of its parts, a mix can go on under any weights. */
    const mixture *mixed = saved->mix.count ? loader->plan.mixture : NULL;
    if (mixed ? saved->mix.fingerprint != mixed->fingerprint || saved->mix.count != mixed->count
              : saved->fingerprint != loader->fingerprint)
        return refuse_samples(loader, saved, error);
    if (mixed && saved->fingerprint != loader->fingerprint &&
        (saved->mix.epoch != saved->epoch || saved->mix.position != saved->position))
        return FAIL_INVALID(error, "its draws were counted at another place than its own; load it "
                                   "once under the weights that it had, and take that state");
    for (int i = 0; i < PROBES; i++) {
        if (saved->labels[i] && loader->labels[i] && saved->labels[i] != loader->labels[i])
            return FAIL_INVALID(error,
                                "it is from other data, with the same names but other labels");
    }
    /* Mending a bad file is a common reason to resume, so a minority may differ. */
    int differing = 0;
    for (int i = 0; i < PROBES; i++)
        differing += saved->probes[i] != loader->probes[i];
    if (differing >= PROBES / 2)
        return FAIL_INVALID(error, "it is from other data, with the same names but other contents");
    return STOKER_OK;
}

/* An epoch that has begun must go on in the order that it had, whatever this loader's limits. */
static stoker_status find_layout(stoker_loader *loader, const state *saved, const layout **found,
                                 stoker_error **error)
{
    *found = loader->plan.layout;
    if (!*found || saved->position == 0 || saved->position == saved->samples)
        return STOKER_OK;
    if (!saved->limits.rows)
        return FAIL_INVALID(error, "it has no \"batches\"");
    if (saved->sizes != (*found)->groups->fingerprint)
        return FAIL_INVALID(error,
                            "%s makes other batches than it did, as it finds other sizes or has "
                            "other arguments; if a bad file was mended, set the state's "
                            "\"position\" to 0 to begin its epoch again",
                            (*found)->groups->label);
    return layout_get(&loader->layouts, &loader->plan, saved->limits, found, error);
}

stoker_status stoker_loader_load_state(stoker_loader *loader, const char *json,
                                       stoker_error **error)
{
    TRY(loader_check_process(loader, error));
    json_t *document = NULL;
    state saved = {0};
    stoker_status status = document_parse(json, &document, error);
    if (status == STOKER_OK)
        status = read_state(document, &saved, error);
    if (status == STOKER_OK)
        status = check_data(loader, &saved, error);
    const layout *batches = NULL;
    if (status == STOKER_OK)
        status = find_layout(loader, &saved, &batches, error);
    json_decref(document);
    if (status != STOKER_OK) {
        error_prefix(error, "cannot load the state");
        return status;
    }
    order restored = order_of_epoch(&loader->plan, saved.seed, saved.shuffle, saved.epoch);
    restored.samples = saved.samples;
    restored.layout = batches;
    mix_state_restore(&saved.mix, &restored);
    loader_seek(loader, &restored, saved.position, PHASE_RESTORED);
    return STOKER_OK;
}
