/* `stoker serve` computes batches for remote loaders, and `stoker keygen` makes keys for both. */
#include "job.h"
#include "print.h"
#include "progress.h"

#include <signal.h>

static outcome report(stoker_server *server, bool as_json)
{
    char *text;
    stoker_error *error = NULL;
    if (stoker_server_profile(server, &text, &error))
        return fail_with(error);
    json_t *profile = take_json(text);
    if (!profile)
        return FAILURE;
    if (as_json)
        print_json(profile);
    note("batches computed: %.0f, sent: %.0f (%.1f MB); requests refused: %.0f",
         number_in(profile, "computed_batches"), number_in(profile, "sent_batches"),
         number_in(profile, "sent_bytes") / MEGABYTE, number_in(profile, "refused_requests"));
    json_decref(profile);
    return SUCCESS;
}

/* The address goes out only now, so that whoever has read it can count on a clean stop. */
static outcome serve_until_stopped(stoker_server *server, bool as_json)
{
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGINT);
    sigaddset(&stopping, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stopping, NULL);
    print_text(stdout, stoker_server_address(server));
    putchar('\n');
    fflush(stdout);
    note("serving; Ctrl-C stops");
    int number;
    sigwait(&stopping, &number);
    return report(server, as_json);
}

static outcome serve(const arguments *given)
{
    stoker_pipeline *pipeline = NULL;
    bool shuffles;
    outcome result = load_pipeline(given, &pipeline, &shuffles);
    if (result)
        return result;
    stoker_loader_options loading = loader_options_of(given, false);
    stoker_server_options options = {.size = sizeof options,
                                     .address = given->bind,
                                     .secret_key = given->secret_key,
                                     .allowed_keys = given->allowed_keys,
                                     .max_batch_size = given->max_batch_size,
                                     .memory_bytes = given->memory_megabytes * MEGABYTE};
    stoker_server *server = NULL;
    stoker_error *error = NULL;
    stoker_status status = stoker_server_open(pipeline, &loading, &options, &server, &error);
    progress_clear();
    result = status ? fail_with(error) : serve_until_stopped(server, given->json);
    stoker_server_close(server);
    stoker_pipeline_release(pipeline);
    return result;
}

static const option serve_options[] = {
    {"bind", "ADDRESS", "where to listen (default tcp://127.0.0.1:7867)", STORES(TEXT, bind)},
    {"secret-key", "FILE", "the server's secret key", STORES(TEXT, secret_key)},
    {"allowed-keys", "FILE", "the clients' public keys, one on each line",
     STORES(TEXT, allowed_keys)},
    {"max-batch-size", "N", "the most rows that a client may ask for (default 4096)",
     STORES_COUNT(max_batch_size)},
    {"memory-megabytes", "N", "memory for batches (default 2 GiB)", STORES_COUNT(memory_megabytes)},
    {"json", NULL, "on stopping, print what was served as JSON", STORES(FLAG, json)},
    {0},
};

const command serve_command = {
    .name = "serve",
    .summary = "compute batches for loaders in other processes and machines",
    .usage = "PIPELINE [OPTIONS]",
    .details = "Serves one pipeline until SIGINT or SIGTERM, and first prints its address:\n"
               "tcp://HOST:PORT, where port * is any free one, or ipc://PATH. It serves only\n"
               "your own user; other users and machines need --secret-key and --allowed-keys.\n"
               "Each client chooses its own batch size, order, rank and policies.\n",
    .examples = "  stoker serve imagenet-train photos/\n"
                "  stoker serve train.json --bind 'tcp://*:7867' \\\n"
                "      --secret-key server.key --allowed-keys clients.pub\n",
    .options = serve_options,
    .loader_options =
        (const char *const[]){"threads", "no-fuse", "no-seek-index", "seek-index-megabytes", NULL},
    .takes_pipeline = true,
    .run = serve,
};

static outcome keygen(const arguments *given)
{
    if (!given->operand_count)
        return fail(MISUSE, "give the keys a name; see `stoker keygen --help`");
    const char *name = given->operands[0];
    stoker_error *error = NULL;
    if (stoker_make_keys(name, &error))
        return fail_with(error);
    note("wrote the secret key %s.key and the public key %s.pub", name, name);
    return SUCCESS;
}

static const option keygen_options[] = {{0}};

const command keygen_command = {
    .name = "keygen",
    .summary = "make a pair of keys for a server or a client",
    .usage = "NAME",
    .details = "Writes the secret key to NAME.key, which only you can read, and the public key\n"
               "to NAME.pub. It replaces no file.\n",
    .examples = "  stoker keygen server\n"
                "  stoker keygen trainer && cat trainer.pub >> clients.pub\n",
    .options = keygen_options,
    .max_operands = 1,
    .run = keygen,
};
