/* `stoker run` writes a pipeline's batches to .npy files. */
#include "batch_folder.h"
#include "files.h"
#include "job.h"
#include "print.h"
#include "progress.h"
#include "stop_signals.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_STATE_BYTES = 16384 };

static outcome resume(stoker_loader *loader, const arguments *given)
{
    char state[MAX_STATE_BYTES];
    outcome result = read_small_file(given->resume, state, sizeof state);
    if (result)
        return result;
    stoker_error *error = NULL;
    if (stoker_loader_load_state(loader, state, &error) ||
        (given->epoch != UNSET && stoker_loader_set_epoch(loader, given->epoch, &error)))
        return fail_with(error);
    return SUCCESS;
}

static outcome save_state(stoker_loader *loader, const char *path)
{
    if (!path)
        return SUCCESS;
    char *state;
    stoker_error *error = NULL;
    if (stoker_loader_state(loader, &state, &error))
        return fail_with(error);
    outcome result = replace_file(path, state, strlen(state));
    stoker_free(state);
    return result;
}

static outcome prepare_output(const arguments *given, int64_t *first_number)
{
    if (make_folders(given->output) || (given->force && remove_batches(given->output)) ||
        find_next_batch_number(given->output, first_number))
        return FAILURE;
    if (*first_number && !given->resume)
        return fail(FAILURE, "%s already holds batches; --force replaces them", given->output);
    return SUCCESS;
}

static int64_t expected_batches(const stoker_loader *loader, const arguments *given, int64_t epochs)
{
    /* Only the loader knows how much of a resumed epoch is left. */
    int64_t total;
    if (given->resume || __builtin_mul_overflow(stoker_loader_step_count(loader), epochs, &total))
        return UNSET;
    return given->steps && given->steps < total ? given->steps : total;
}

/* A batch stays only with the state that follows it, or a resumed run would write it again. */
static outcome keep_batch(stoker_loader *loader, const arguments *given, int64_t number,
                          const stoker_batch *batch, int64_t *samples)
{
    outcome result = add_valid_rows(batch, samples);
    if (result || (result = write_batch(given->output, number, batch)))
        return result;
    result = save_state(loader, given->save_state);
    if (result)
        take_back_batch(given->output, number);
    return result;
}

static outcome write_batches(stoker_loader *loader, const arguments *given, int64_t first_number)
{
    int64_t epochs_left = given->epochs ? given->epochs : 1, batches = 0, samples = 0;
    int64_t total = expected_batches(loader, given, epochs_left);
    outcome result = save_state(loader, given->save_state);
    bool resumed_epoch = given->resume, epoch_has_batches = false;

    while (!result && !stop_is_wanted() && epochs_left &&
           (!given->steps || batches < given->steps)) {
        progress_show("writing batches", batches, total);
        stoker_batch *batch;
        result = next_batch(loader, &batch);
        if (batch) {
            result = keep_batch(loader, given, first_number + batches++, batch, &samples);
            stoker_batch_release(batch);
            epoch_has_batches = true;
        } else if (!result && !stop_is_wanted()) {
            /* An epoch that was resumed at its very end does not count. */
            result = epoch_has_batches || resumed_epoch ? save_state(loader, given->save_state)
                                                        : fail(FAILURE, NO_GOOD_SAMPLE);
            epochs_left -= epoch_has_batches;
            resumed_epoch = epoch_has_batches = false;
        }
    }
    if (!result)
        note("wrote %" PRId64 " %s with %" PRId64 " %s to %s", batches,
             plural(batches, "batch", "batches"), samples, plural(samples, "sample", "samples"),
             given->output);
    return result;
}

static outcome run(const arguments *given)
{
    stoker_loader *loader = NULL;
    int64_t first_number = 0;
    outcome result = open_loader(given, &loader);
    if (!result && given->resume)
        result = resume(loader, given);
    if (!result)
        result = prepare_output(given, &first_number);
    if (!result) {
        catch_stop_signals(loader);
        result = write_batches(loader, given, first_number);
    }
    progress_clear();
    obey_stop_signal();
    stoker_loader_close(loader);
    return result;
}

static const option options[] = {
    {"output", "DIR", "the folder to write to", STORES(TEXT, output), .letter = 'o',
     .required = true},
    {"epochs", "N", "stop when N epochs have ended (default 1)", STORES_COUNT(epochs)},
    {"steps", "N", "stop sooner, after N batches", STORES_COUNT(steps)},
    {"save-state", "STATE", "keep the place after the last batch in this file",
     STORES(TEXT, save_state)},
    {"resume", "STATE", "go on from a saved place, after any batches in DIR", STORES(TEXT, resume)},
    {"force", NULL, "first remove the batches that DIR holds", STORES(FLAG, force)},
    {0},
};

const command run_command = {
    .name = "run",
    .summary = "write batches to .npy files",
    .usage = "PIPELINE --output DIR [OPTIONS]",
    .details = "Writes each batch as a folder of NumPy files: DIR/000000/FIELD.npy, or\n"
               "DIR/000000/FIELD/ROW.npy for a field whose shape varies. A batch's folder\n"
               "appears whole or not at all.\n"
               "\n"
               "Text is a 0-dimensional unicode array, and bfloat16 its uint16 bits. Files are\n"
               "not synced to disk. The state is saved after every batch, so whatever ends a\n"
               "run, short of a kill between the two, --resume completes the folder. On a\n"
               "signal it first finishes the batch that it is writing.\n",
    .examples = "  stoker run imagenet-val photos/ --output batches/\n"
                "  stoker run train.json -o batches/ --steps 100 --save-state state.json\n"
                "  stoker run train.json -o batches/ --resume state.json\n",
    .options = options,
    .takes_pipeline = true,
    .takes_remote = true,
    .takes_device = true,
    .run = run,
};
