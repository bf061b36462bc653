/* `stoker check` runs every sample and lists the bad ones in order. */
#include "job.h"
#include "print.h"
#include "progress.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* How far the threads may get ahead of the oldest sample that is still running. */
enum { WINDOW = 1024 };

typedef struct verdict {
    bool ready;
    stoker_status status;
    stoker_error *error;
} verdict;

typedef struct survey {
    stoker_loader *loader;
    int64_t epoch, samples;
    bool json;

    pthread_mutex_t lock; /* For all that follows, and for stdout. */
    pthread_cond_t advanced;
    int64_t started, reported, bad;
    outcome stopped; /* By something worse than a bad sample. */
    verdict verdicts[WINDOW];
} survey;

static void print_bad_sample(survey *work, const stoker_error *error)
{
    progress_clear();
    if (work->json) {
        const char *key = stoker_error_key(error);
        printf("%s\n  {\"index\": %" PRId64 ", \"key\": ", work->bad ? "," : "",
               stoker_error_index(error));
        print_json_string(key ? key : "");
        fputs(", \"message\": ", stdout);
        print_json_string(stoker_error_message(error));
        putchar('}');
    } else {
        print_text(stdout, stoker_error_message(error));
        putchar('\n');
        /* What was found so far survives Ctrl-C. */
        fflush(stdout);
    }
    work->bad++;
    if (ferror(stdout))
        work->stopped = FAILURE;
}

static void report_finished(survey *work)
{
    while (!work->stopped && work->verdicts[work->reported % WINDOW].ready) {
        verdict *oldest = &work->verdicts[work->reported++ % WINDOW];
        if (oldest->status == STOKER_BAD_SAMPLE) {
            print_bad_sample(work, oldest->error);
            stoker_error_free(oldest->error);
        } else if (oldest->status != STOKER_OK) {
            work->stopped = fail_with(oldest->error);
        }
        *oldest = (verdict){0};
    }
    pthread_cond_broadcast(&work->advanced);
    progress_show("checking", work->reported, work->samples);
}

static void *check_samples(void *user)
{
    survey *work = user;
    pthread_mutex_lock(&work->lock);
    while (!work->stopped && work->started < work->samples) {
        if (work->started - work->reported == WINDOW) {
            pthread_cond_wait(&work->advanced, &work->lock);
            continue;
        }
        int64_t position = work->started++;
        pthread_mutex_unlock(&work->lock);

        stoker_batch *batch = NULL;
        verdict found = {.ready = true};
        found.status =
            stoker_loader_sample(work->loader, work->epoch, position, &batch, &found.error);
        stoker_batch_release(batch);

        pthread_mutex_lock(&work->lock);
        work->verdicts[position % WINDOW] = found;
        report_finished(work);
    }
    pthread_mutex_unlock(&work->lock);
    return NULL;
}

/* The calling thread works too, so a thread that cannot be started costs only time. */
static void check_on_threads(survey *work, int64_t threads)
{
    pthread_t helpers[WINDOW];
    int count = 0;
    while (count < WINDOW && count + 1 < threads && count + 1 < work->samples &&
           pthread_create(&helpers[count], NULL, check_samples, work) == 0)
        count++;
    check_samples(work);
    while (count)
        pthread_join(helpers[--count], NULL);
    for (int i = 0; i < WINDOW; i++)
        stoker_error_free(work->verdicts[i].error);
    progress_clear();
}

/* A stream has no positions to share out, so its loader runs it and raises each error in turn. */
static void check_stream(survey *work)
{
    work->samples = 0;
    for (stoker_status status = STOKER_OK; status != STOKER_END && !work->stopped;) {
        stoker_batch *batch = NULL;
        stoker_error *error = NULL;
        status = stoker_loader_next(work->loader, STOKER_FOREVER, &batch, &error);
        if (status == STOKER_BAD_SAMPLE) {
            print_bad_sample(work, error);
            stoker_error_free(error);
        } else if (error) {
            work->stopped = fail_with(error);
        }
        work->samples += batch ? count_valid_rows(batch) : status == STOKER_BAD_SAMPLE;
        stoker_batch_release(batch);
        progress_show("checking", work->samples, UNSET);
    }
    progress_clear();
}

static int64_t default_threads(void)
{
    json_t *library = describe_library();
    int64_t threads = (int64_t)number_in(library, "default_threads");
    json_decref(library);
    return threads;
}

/* These steps repeat some samples and miss others. Each gives its place to one that keeps all, so
 * that errors still have the right numbers of steps. */
static outcome undo_draws(stoker_pipeline **pipeline)
{
    char *text;
    stoker_error *error = NULL;
    stoker_status status = stoker_pipeline_to_json(*pipeline, &text, &error);
    if (status == STOKER_INVALID) {
        stoker_error_free(error);
        note("warning: a path is not UTF-8, so any balance or weighted step stays in the check");
        return SUCCESS;
    }
    if (status != STOKER_OK)
        return fail_with(error);
    if (!strstr(text, "\"balance\"") && !strstr(text, "\"weighted\"")) {
        stoker_free(text);
        return SUCCESS;
    }
    json_t *file = take_json(text), *steps = json_object_get(file, "steps"), *step;
    if (!file)
        return FAILURE;
    size_t i;
    bool failed = false;
    json_array_foreach (steps, i, step) {
        const char *name = string_in(step, "op");
        if (strcmp(name, "balance") == 0 || strcmp(name, "weighted") == 0)
            failed |= json_array_set_new(steps, i, json_pack("{sssi}", "op", "subset", "start", 0));
    }
    text = failed ? NULL : json_dumps(file, 0);
    json_decref(file);
    if (!text)
        return fail(FAILURE, "out of memory");
    stoker_pipeline_release(*pipeline);
    *pipeline = NULL;
    status = stoker_pipeline_from_json(text, pipeline, &error);
    free(text);
    return status ? fail_with(error) : SUCCESS;
}

static outcome open_every_sample(const arguments *given, stoker_loader **loader)
{
    bool is_file = !given->remote && !given->operands[1], shuffles;
    if (!is_file)
        return open_loader(given, loader);
    stoker_pipeline *pipeline = NULL;
    outcome result = load_pipeline(given, &pipeline, &shuffles);
    if (!result)
        result = undo_draws(&pipeline);
    if (!result)
        return open_pipeline(given, pipeline, false, loader);
    stoker_pipeline_release(pipeline);
    return result;
}

static outcome check(const arguments *given)
{
    /* Unfused, a decoder reads the whole picture, and so finds damage outside this epoch's crop. */
    arguments whole = *given;
    whole.no_fuse = true;
    whole.no_seek_index = true;
    whole.shuffle = false;
    whole.batch_size = 1;
    whole.world_size = 1;
    survey work = {
        .epoch = given->epoch == UNSET ? 0 : given->epoch,
        .json = given->json,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .advanced = PTHREAD_COND_INITIALIZER,
    };
    outcome result = open_every_sample(&whole, &work.loader);
    if (result)
        return result;
    work.samples = stoker_loader_sample_count(work.loader);

    if (work.json)
        fputs("{\"bad\": [", stdout);
    if (work.samples == STOKER_VARIES)
        check_stream(&work);
    else
        check_on_threads(&work, given->threads ? given->threads : default_threads());
    if (work.json)
        printf("%s], \"samples\": %" PRId64 ", \"complete\": %s}\n", work.bad ? "\n" : "",
               work.samples, work.stopped ? "false" : "true");
    stoker_loader_close(work.loader);

    if (work.stopped)
        return work.stopped;
    fflush(stdout);
    note("checked %" PRId64 " %s: %" PRId64 " bad", work.samples,
         plural(work.samples, "sample", "samples"), work.bad);
    return work.bad ? FAILURE : SUCCESS;
}

static const option options[] = {
    {"json", NULL, "print the bad samples as JSON", STORES(FLAG, json)},
    {0},
};

const command check_command = {
    .name = "check",
    .summary = "list every bad file of a data set, and why",
    .usage = "PIPELINE [OPTIONS]",
    .details = "Runs every sample through the pipeline and prints a line for each that fails, in\n"
               "the data set's order. The exit status is 1 if there is any. Pictures are decoded\n"
               "whole.\n"
               "\n"
               "The steps `balance` and `weighted` are passed over, since they miss samples.\n"
               "--json gives `samples`; `bad`, each with its `index`, `key` and `message`; and\n"
               "`complete`, which is false if something worse ended the check.\n",
    .examples = "  stoker check imagenet-val photos/\n"
                "  stoker check train.json --json | jq -r '.bad[].key'\n",
    .options = options,
    .loader_options =
        (const char *const[]){"seed", "epoch", "threads", "max-consecutive-errors", NULL},
    .takes_pipeline = true,
    .takes_remote = true,
    .run = check,
};
