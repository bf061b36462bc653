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

static outcome write_indexes(const arguments *given)
{
    stoker_pipeline *pipeline = NULL;
    outcome result = load_source(given, &pipeline);
    if (result)
        return result;
    stoker_loader_options loading = loader_options_of(given, false);
    stoker_error *error = NULL;
    char *text;
    stoker_status status = stoker_write_seek_index(pipeline, &loading, &text, &error);
    progress_clear();
    stoker_pipeline_release(pipeline);
    if (status != STOKER_OK)
        return fail_with(error);

    json_t *reports = take_json(text);
    if (!reports)
        return FAILURE;
    if (given->json)
        print_json(reports);
    for (size_t i = 0; !given->json && i < json_array_size(reports); i++)
        print_report(json_array_get(reports, i));
    json_decref(reports);
    return SUCCESS;
}

static const option options[] = {
    {"json", NULL, "print what was written as JSON", STORES(FLAG, json)},
    {0},
};

const command index_command = {
    .name = "index",
    .summary = "index a data set ahead of time, for all ranks and later runs",
    .usage = "SOURCE|PIPELINE [OPTIONS]",
    .details = "Reads every sample, and writes the seek index of its JPEGs to the cache folder,\n"
               "beside the indexes of its shards. Loaders of the same path then decode only what\n"
               "a crop needs from their first batch on.\n",
    .examples = "  stoker index photos/\n"
                "  stoker index 'shards/*.tar'\n"
                "  STOKER_CACHE_DIR=/shared/cache stoker index train.json\n",
    .options = options,
    .loader_options = (const char *const[]){"threads", "max-consecutive-errors", NULL},
    .takes_pipeline = true,
    .run = write_indexes,
};
