/* `stoker pack` writes a data set as WebDataset, TFRecord, Parquet, LMDB or LevelDB. */
#include "job.h"
#include "print.h"
#include "progress.h"
#include "stop_signals.h"

#include <inttypes.h>
#include <string.h>

static bool show(void *user, const char *task, int64_t done, int64_t total)
{
    (void)user;
    progress_show(task, done, total);
    return !stop_is_wanted();
}

static outcome add_resizing(const arguments *given, stoker_pipeline **pipeline)
{
    stoker_error *error = NULL;
    if (stoker_pipeline_append(pipeline, stoker_step_new("decode_image"), &error))
        return fail_with(error);
    stoker_step *resize = stoker_step_new("resize");
    if (given->shorter)
        stoker_step_set_int(resize, "shorter", given->shorter);
    if (given->longer)
        stoker_step_set_int(resize, "longer", given->longer);
    return stoker_pipeline_append(pipeline, resize, &error) ? fail_with(error) : SUCCESS;
}

static outcome write_pack(const arguments *given, stoker_pipeline *pipeline)
{
    stoker_loader_options loading = loader_options_of(given, false);
    loading.progress = show;
    stoker_pack_options options = {
        .size = sizeof options,
        .folder = given->output,
        .format = (stoker_pack_format)given->format,
        .encoding = (stoker_pack_encoding)given->encoding,
        .shard_samples = given->shard_samples,
        .shard_bytes = given->shard_megabytes * MEGABYTE,
        .quality = (int32_t)given->quality,
        .lossless = given->lossless,
        .overwrite = given->force,
    };
    int64_t samples;
    stoker_error *error = NULL;
    catch_stop_signals(NULL);
    stoker_status status = stoker_pack(pipeline, &loading, &options, &samples, &error);
    progress_clear();
    if (status == STOKER_INTERRUPTED)
        return FAILURE;
    if (status == STOKER_OK) {
        note("wrote %" PRId64 " %s to %s", samples, plural(samples, "sample", "samples"),
             given->output);
        return SUCCESS;
    }
    outcome result = fail_with(error);
    if (status == STOKER_BAD_SAMPLE)
        note("nothing was written; --on-error skip packs the good samples");
    return result;
}

static outcome pack(const arguments *given)
{
    stoker_pipeline *pipeline = NULL;
    outcome result = load_source(given, &pipeline);
    if (!result && (given->shorter || given->longer))
        result = add_resizing(given, &pipeline);
    if (!result)
        result = write_pack(given, pipeline);
    stoker_pipeline_release(pipeline);
    obey_stop_signal();
    return result;
}

/* The choices are in the order of stoker_pack_format and stoker_pack_encoding. */
static const option options[] = {
    {"output", "DIR", "the folder to make", STORES(TEXT, output), .letter = 'o', .required = true},
    {"format", "webdataset|tfrecord|lmdb|leveldb|parquet", "the container (default webdataset)",
     STORES(CHOICE, format)},
    {"encoding", "auto|caffe|caffe2|raw", "a database's values (default auto: the simplest)",
     STORES(CHOICE, encoding)},
    {"shard-samples", "N", "start a new shard after N samples", STORES_COUNT(shard_samples)},
    {"shard-megabytes", "N", "or after N MB (default 1000)", STORES_COUNT(shard_megabytes)},
    {"shorter", "N", "resize pictures to this shorter side", STORES_COUNT(shorter)},
    {"longer", "N", "resize pictures to this longer side", STORES_COUNT(longer)},
    {"quality", "N", "of the JPEGs that it encodes (default 90)", STORES(INTEGER, quality),
     .minimum = 1, .maximum = 100},
    {"lossless", NULL, "encode PNGs instead", STORES(FLAG, lossless)},
    {"force", NULL, "replace a packed data set in DIR", STORES(FLAG, force)},
    {0},
};

const command pack_command = {
    .name = "pack",
    .summary = "write a data set as WebDataset, TFRecord, Parquet, LMDB or LevelDB",
    .usage = "SOURCE|PIPELINE --output DIR [OPTIONS]",
    .details = "Writes every sample of a folder, a list, shards, a database or a pipeline. Files\n"
               "are stored as they are, unless they are resized or the pipeline decodes them.\n"
               "DIR appears whole or not at all.\n"
               "\n"
               "A name that ends in .json is a pipeline file. --force refuses a folder that\n"
               "has any other file than a packed data set's.\n",
    .examples = "  stoker pack photos/ --output shards/ --shuffle\n"
                "  stoker pack photos/ --output small/ --format lmdb --shorter 256\n"
                "  stoker pack 'shards/*.tar' --output records/ --format tfrecord\n",
    .options = options,
    .loader_options =
        (const char *const[]){"batch-size", "shuffle", "no-shuffle", "seed", "threads", "prefetch",
                              "on-error", "max-consecutive-errors", "rank", "world-size", "no-fuse",
                              "no-seek-index", "seek-index-megabytes", NULL},
    .takes_pipeline = true,
    .run = pack,
};
