/* `stoker bench` measures a pipeline in its steady state. */
#include "job.h"
#include "print.h"
#include "progress.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const double default_seconds = 5, max_warm_up_seconds = 1, megabyte = 1e6;

typedef struct tally {
    int64_t batches, samples;
} tally;

/* The loader's and the process's counters at one moment. */
typedef struct reading {
    double seconds, cpu_seconds;
    json_t *profile;
} reading;

static outcome take_reading(stoker_loader *loader, reading *now)
{
    struct timespec cpu;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    now->cpu_seconds = (double)cpu.tv_sec + (double)cpu.tv_nsec * 1e-9;
    now->seconds = seconds_now();

    char *text;
    stoker_error *error = NULL;
    if (stoker_loader_profile(loader, &text, &error))
        return fail_with(error);
    now->profile = take_json(text);
    return now->profile ? SUCCESS : FAILURE;
}

/* Not getrusage(), whose peak includes that of the program that started this one. */
static int64_t peak_memory_bytes(void)
{
    static const char label[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return 0;
    char line[256];
    int64_t kibibytes = 0;
    while (!kibibytes && fgets(line, sizeof line, status))
        if (strncmp(line, label, strlen(label)) == 0)
            kibibytes = strtoll(line + strlen(label), NULL, 10);
    fclose(status);
    return kibibytes * 1024;
}

/* Takes batches, across epochs, until it has `batches` or `seconds` have passed; 0 is no limit. */
static outcome consume(stoker_loader *loader, const char *task, int64_t batches, double seconds,
                       tally *taken)
{
    double start = seconds_now();
    *taken = (tally){0};
    for (;;) {
        stoker_batch *batch;
        outcome result = next_batch(loader, &batch);
        if (!result && !batch)
            result = next_batch(loader, &batch);
        if (!batch)
            return result ? result : fail(FAILURE, NO_GOOD_SAMPLE);
        taken->batches++;
        result = add_valid_rows(batch, &taken->samples);
        stoker_batch_release(batch);
        if (result)
            return result;

        double elapsed = seconds_now() - start;
        if (taken->batches == batches || (seconds > 0 && elapsed >= seconds))
            return SUCCESS;
        if (batches)
            progress_show(task, taken->batches, batches);
        else
            progress_show(task, (int64_t)elapsed, (int64_t)seconds);
    }
}

static double growth(const json_t *before, const json_t *after, const char *key)
{
    return number_in(after, key) - number_in(before, key);
}

static json_t *stages_between(const json_t *before, const json_t *after)
{
    json_t *stages = json_array(), *stage;
    size_t i;
    json_array_foreach (json_object_get(after, "stages"), i, stage) {
        const json_t *earlier = json_array_get(json_object_get(before, "stages"), i);
        json_array_append_new(stages,
                              json_pack("{ss sI sf}", "name", string_in(stage, "name"), "samples",
                                        (json_int_t)growth(earlier, stage, "samples"),
                                        "cpu_seconds", growth(earlier, stage, "cpu_seconds")));
    }
    return stages;
}

static void set_real(json_t *report, const char *key, double value)
{
    json_object_set_new(report, key, json_real(value));
}

static void set_integer(json_t *report, const char *key, int64_t value)
{
    json_object_set_new(report, key, json_integer(value));
}

static void fill_report(json_t *report, const reading *start, const reading *end, tally taken)
{
    const json_t *before = start->profile, *after = end->profile;
    double seconds = end->seconds - start->seconds;
    set_real(report, "samples_per_second", (double)taken.samples / seconds);
    set_integer(report, "samples", taken.samples);
    set_integer(report, "bad_samples", (int64_t)growth(before, after, "bad_samples"));
    set_integer(report, "batches", taken.batches);
    set_integer(report, "threads", (int64_t)number_in(after, "threads"));
    set_real(report, "seconds", seconds);
    set_real(report, "cpu_seconds", end->cpu_seconds - start->cpu_seconds);
    set_real(report, "wait_seconds", growth(before, after, "wait_seconds"));
    set_integer(report, "peak_memory_bytes", peak_memory_bytes());
    set_integer(report, "peak_batch_bytes", (int64_t)number_in(after, "peak_batch_bytes"));
    json_object_set(report, "read_ahead", json_object_get(after, "read_ahead"));
    json_object_set(report, "seek_index", json_object_get(after, "seek_index"));
    if (json_object_get(after, "device"))
        json_object_set(report, "device", json_object_get(after, "device"));
    json_object_set_new(report, "stages", stages_between(before, after));
}

static int64_t batches_in(const stoker_loader *loader, int64_t epochs)
{
    int64_t batches;
    return __builtin_mul_overflow(stoker_loader_step_count(loader), epochs, &batches) ? INT64_MAX
                                                                                      : batches;
}

static outcome warm_up(stoker_loader *loader, int64_t epochs, double seconds)
{
    tally taken;
    if (epochs == UNSET)
        return consume(loader, "warming up", stoker_loader_step_count(loader),
                       seconds < max_warm_up_seconds ? seconds : max_warm_up_seconds, &taken);
    return epochs ? consume(loader, "warming up", batches_in(loader, epochs), 0, &taken) : SUCCESS;
}

static outcome check_countable(const stoker_loader *loader, const arguments *given)
{
    if (stoker_loader_step_count(loader) != STOKER_VARIES ||
        (!given->epochs && given->warm_up <= 0))
        return SUCCESS;
    return fail(MISUSE, "--%s counts epochs, and a stream's length is unknown",
                given->epochs ? "epochs" : "warm-up");
}

static outcome measure(const arguments *given, json_t *report)
{
    double seconds = given->seconds > 0 ? given->seconds : default_seconds;
    stoker_loader *loader = NULL;
    reading start = {0}, end = {0};
    tally taken;

    double opened_at = seconds_now();
    outcome result = open_loader_to_inspect(given, &loader);
    if (result || (result = check_countable(loader, given)) ||
        (result = consume(loader, "starting", 1, 0, &taken)))
        goto done;
    set_real(report, "first_batch_seconds", seconds_now() - opened_at);

    int64_t batches = batches_in(loader, given->epochs);
    /* Without a warm-up, the batch that has been taken is the only one of its epoch left out. */
    batches -= given->warm_up == 0 && batches > 1;
    if ((result = warm_up(loader, given->warm_up, seconds)) ||
        (result = take_reading(loader, &start)) ||
        (result = consume(loader, "measuring", batches, batches ? 0 : seconds, &taken)) ||
        (result = take_reading(loader, &end)))
        goto done;
    fill_report(report, &start, &end, taken);
done:
    progress_clear();
    json_decref(start.profile);
    json_decref(end.profile);
    stoker_loader_close(loader);
    return result;
}

static void print_stages(const json_t *stages)
{
    const json_t *stage;
    size_t i;
    double total = 0;
    json_array_foreach (stages, i, stage)
        total += number_in(stage, "cpu_seconds");

    puts("\nCPU ms/sample  share  step");
    json_array_foreach (stages, i, stage) {
        double seconds = number_in(stage, "cpu_seconds"), samples = number_in(stage, "samples");
        printf("%13.3f  %4.0f%%  ", samples > 0 ? 1e3 * seconds / samples : 0,
               total > 0 ? 100 * seconds / total : 0);
        print_text(stdout, string_in(stage, "name"));
        putchar('\n');
    }
}

static void print_report(const json_t *report)
{
    double seconds = number_in(report, "seconds"), waited = number_in(report, "wait_seconds");
    int64_t threads = (int64_t)number_in(report, "threads");
    printf("%.0f samples/s on %" PRId64 " %s\n\n", number_in(report, "samples_per_second"), threads,
           plural(threads, "thread", "threads"));
    printf("measured         %.0f samples, %.0f batches, %.2f s\n", number_in(report, "samples"),
           number_in(report, "batches"), seconds);
    if (number_in(report, "bad_samples") > 0)
        printf("bad samples      %.0f\n", number_in(report, "bad_samples"));
    printf("CPUs busy        %.2f\n", number_in(report, "cpu_seconds") / seconds);
    printf("consumer waited  %.2f s, %.2f ms a batch\n", waited,
           1e3 * waited / number_in(report, "batches"));
    printf("first batch      %.3f s\n", number_in(report, "first_batch_seconds"));
    printf("peak memory      %.1f MB, with %.1f MB of batches\n",
           number_in(report, "peak_memory_bytes") / megabyte,
           number_in(report, "peak_batch_bytes") / megabyte);
    if (json_is_true(json_object_get(report, "read_ahead")))
        puts("read-ahead       on, because reads were slow");
    const json_t *index = json_object_get(report, "seek_index");
    if (json_is_object(index))
        printf("seek index       %.0f entries in memory, %.1f MB%s\n", number_in(index, "entries"),
               number_in(index, "bytes") / megabyte,
               number_in(index, "found_stored") > 0 ? "; a stored one is in use" : "");
    print_stages(json_object_get(report, "stages"));
}

static outcome bench(const arguments *given)
{
    if (given->seconds > 0 && given->epochs)
        return fail(MISUSE, "give --seconds or --epochs, not both");
    json_t *report = json_object();
    outcome result = report ? measure(given, report) : fail(FAILURE, "out of memory");
    if (!result)
        (given->json ? print_json : print_report)(report);
    json_decref(report);
    return result;
}

static const option options[] = {
    {"seconds", "S", "measure for this long (default 5)", STORES(SECONDS, seconds)},
    {"epochs", "N", "measure as many batches as N epochs have", STORES_COUNT(epochs)},
    {"warm-up", "N", "warm up for N whole epochs; 0 measures the first", STORES(INTEGER, warm_up),
     .maximum = INT32_MAX},
    {"json", NULL, "print the results as JSON", STORES(FLAG, json)},
    {0},
};

const command bench_command = {
    .name = "bench",
    .summary = "measure speed, CPU time for each step, and memory",
    .usage = "PIPELINE [OPTIONS]",
    .details = "Warms up for an epoch or a second, whichever is shorter, and then takes batches\n"
               "as fast as they come. Steps that run as one pass are timed together; --no-fuse\n"
               "times them apart.\n"
               "\n"
               "--json gives `samples_per_second`, without filler; the `samples`,\n"
               "`bad_samples`, `batches`, `seconds`, `cpu_seconds` and `wait_seconds` after\n"
               "the warm-up; `threads`; `first_batch_seconds`, with the listing of the data;\n"
               "`peak_memory_bytes` and `peak_batch_bytes`; `read_ahead`, if reads were slow\n"
               "enough for it; and `stages`, each with its `name`, `samples` and\n"
               "`cpu_seconds`.\n"
               "\n"
               "Its `seek_index` is null, or has the `entries` and `bytes` in memory, their\n"
               "`budget_bytes`, and the decodings whose entry was `found_in_memory` or\n"
               "`found_stored`.\n",
    .examples = "  stoker bench imagenet-train photos/\n"
                "  stoker bench train.json --threads 8 --batch-size 256 --epochs 3 --json\n",
    .options = options,
    .takes_pipeline = true,
    .takes_remote = true,
    .takes_device = true,
    .run = bench,
};
