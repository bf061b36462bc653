/* What a subcommand is, and the arguments that it gets. */
#ifndef STOKER_CLI_COMMAND_H
#define STOKER_CLI_COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LENGTH(array) (sizeof(array) / sizeof(array)[0])

/* Functions of the command that give one of these have already said what went wrong. */
typedef enum outcome { SUCCESS = 0, FAILURE = 1, MISUSE = 2 } outcome;

enum { MEGABYTE = 1000000, UNSET = -1, MAX_OPERANDS = 2, DEFAULT_BATCH_SIZE = 64 };

/* An option that was not given is zero, but `epoch`, `shuffle` and `warm_up` are UNSET. */
typedef struct arguments {
    const char *operands[MAX_OPERANDS];
    int operand_count;

    int64_t batch_size, epoch, threads, prefetch, rank, world_size;
    uint64_t seed;
    int shuffle, last, on_error;
    int64_t seek_index_megabytes, max_consecutive_errors;
    bool no_fuse, no_seek_index, quiet;
    const char *remote, *secret_key, *server_key;
    double remote_timeout;
    int64_t cuda_device; /* Its number plus one, or 0 for the CPU. */
    bool pin_memory;

    const char *bind, *allowed_keys;
    int64_t max_batch_size, memory_megabytes;

    const char *output, *resume, *save_state, *field, *module;
    int64_t epochs, warm_up, steps, count, columns;
    int64_t shard_samples, shard_megabytes, shorter, longer, quality;
    int format, encoding;
    double seconds;
    bool force, json, lossless, markdown, help;
} arguments;

/* Each kind stores the C type that is named beside it. */
typedef enum option_kind {
    OPTION_FLAG,    /* bool */
    OPTION_ON,      /* int: 1 */
    OPTION_OFF,     /* int: 0 */
    OPTION_CHOICE,  /* int: the place of a word in `value`, which reads "one|two" */
    OPTION_INTEGER, /* int64_t, from `minimum` to `maximum` */
    OPTION_RANK,    /* int64_t: likewise, or STOKER_RANK_AUTO for "auto" */
    OPTION_DEVICE,  /* int64_t: 0 for "cpu", and N + 1 for "cuda:N" */
    OPTION_SEED,    /* uint64_t */
    OPTION_SECONDS, /* double */
    OPTION_TEXT     /* const char * */
} option_kind;

/* A table of these ends with one that has no name. */
typedef struct option {
    const char *name;
    const char *value; /* What the help calls its value; NULL if it takes none. */
    const char *help;
    option_kind kind;
    size_t offset;
    int64_t minimum, maximum;
    char letter;
    bool required;
} option;

#define STORES(kind_, member) .kind = OPTION_##kind_, .offset = offsetof(arguments, member)
#define STORES_COUNT(member) STORES(INTEGER, member), .minimum = 1, .maximum = INT32_MAX

typedef struct command {
    const char *name;
    const char *summary;
    const char *usage; /* What follows the name. */
    const char *details;
    const char *examples;
    const option *options;
    /* If not NULL: the only ones of the loader's options that it takes, ending with NULL. */
    const char *const *loader_options;
    bool takes_pipeline; /* And so the loader's options. */
    bool takes_remote;   /* A server may stand in for the pipeline. */
    bool takes_device;
    int max_operands;
    outcome (*run)(const arguments *given);
} command;

extern const command bench_command, cache_command, check_command, explain_command, index_command,
    info_command, keygen_command, ops_command, pack_command, preview_command, run_command,
    serve_command;

/* `words` is what follows the command's name, and ends with NULL. */
outcome parse_arguments(const command *chosen, char **words, arguments *given);
void print_command_help(const command *chosen);

#endif
