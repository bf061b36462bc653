/* `stoker index` writes a data set's indexes ahead of time. */
#include "job.h"
#include "print.h"
#include "progress.h"

#include <inttypes.h>

static void print_report(const json_t *report)
{
    int64_t samples = (int64_t)number_in(report, "samples");
    int64_t jpegs = (int64_t)number_in(report, "jpegs");
    double bytes = number_in(report, "bytes"), jpeg_bytes = number_in(report, "jpeg_bytes");
    note("indexed %" PRId64 " %s in %" PRId64 " %s: %.0f bytes, %.1f%% of their size, in %s", jpegs,
         plural(jpegs, "JPEG", "JPEGs"), samples, plural(samples, "sample", "samples"), bytes,
         jpegs ? 100 * bytes / jpeg_bytes : 0, string_in(report, "path"));
    if (number_in(report, "bad_samples") > 0)
        note("%.0f could not be read; `stoker check` lists them", number_in(report, "bad_samples"));
}

static void print_published(const json_t *reports, const char *folder)
{
    int64_t count = (int64_t)json_array_size(reports);
    note("wrote %" PRId64 " %s to %s; upload %s beside the shards", count,
         plural(count, "index", "indexes"), folder, plural(count, "it", "them"));
}

static outcome write_indexes(const arguments *given)
{
    stoker_pipeline *pipeline = NULL;
    outcome result = load_source(given, &pipeline);
    if (result)
        return result;
    stoker_loader_options loading = loader_options_of(given, false);
    stoker_error *error = NULL;
    char *text;
    stoker_status status =
        given->output ? stoker_write_shard_indexes(pipeline, &loading, given->output, &text, &error)
                      : stoker_write_seek_index(pipeline, &loading, &text, &error);
    progress_clear();
    stoker_pipeline_release(pipeline);
    if (status != STOKER_OK)
        return fail_with(error);

    json_t *reports = take_json(text);
    if (!reports)
        return FAILURE;
    if (given->json)
        print_json(reports);
    else if (given->output)
        print_published(reports, given->output);
    for (size_t i = 0; !given->json && !given->output && i < json_array_size(reports); i++)
        print_report(json_array_get(reports, i));
    json_decref(reports);
    return SUCCESS;
}

static const option options[] = {
    {"output", "DIR", "write indexes to upload beside the shards", STORES(TEXT, output),
     .letter = 'o'},
    {"json", NULL, "print what was written as JSON", STORES(FLAG, json)},
    {0},
};

const command index_command = {
    .name = "index",
    .summary = "index a data set ahead of time, for all ranks and later runs",
    .usage = "SOURCE|PIPELINE [OPTIONS]",
    .details = "Reads every sample, and writes the seek index of its JPEGs to the cache folder,\n"
               "beside the indexes of its shards. Loaders of the same path then decode only what\n"
               "a crop needs from their first batch on.\n"
               "\n"
               "With --output it writes an index for each shard. A loader that finds them\n"
               "beside shards on a server opens those without reading them through.\n"
               "\n"
               "--json gives each file's `path` and `bytes`. A seek index also has the\n"
               "`samples` read, the `bad_samples`, and the `jpegs` that got an entry with\n"
               "their `jpeg_bytes`; a shard's index has its `records`.\n",
    .examples = "  stoker index photos/\n"
                "  stoker index 'shards/*.tar'\n"
                "  stoker index shards/ --output shards/\n"
                "  STOKER_CACHE_DIR=/shared/cache stoker index train.json\n",
    .options = options,
    .loader_options = (const char *const[]){"threads", "max-consecutive-errors", NULL},
    .takes_pipeline = true,
    .run = write_indexes,
};
