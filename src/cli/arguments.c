/* Parses a subcommand's arguments and prints its help, from the same tables. */
#include "command.h"
#include "print.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { HELP_COLUMN = 26 };

/* The choices are in the order of stoker_last and stoker_on_error. */
static const option loader_options[] = {
    {"batch-size", "N", "rows in a batch, for each rank (default 64)", STORES_COUNT(batch_size),
     .letter = 'b'},
    {"shuffle", NULL, "a new order each epoch (default for training recipes)", STORES(ON, shuffle)},
    {"no-shuffle", NULL, "the data set's own order (default otherwise)", STORES(OFF, shuffle)},
    {"seed", "N", "fixes the order and every random draw (default 0)", STORES(SEED, seed)},
    {"epoch", "N", "the epoch to start in (default 0)", STORES(INTEGER, epoch),
     .maximum = UINT32_MAX},
    {"threads", "N", "workers (default: this process's share of the CPUs)", STORES_COUNT(threads),
     .letter = 'j'},
    {"prefetch", "N", "the most batches computed ahead (default: adaptive)",
     STORES_COUNT(prefetch)},
    {"last", "partial|drop|pad", "an epoch's short last batch (default partial)",
     STORES(CHOICE, last)},
    {"on-error", "raise|skip|replace", "what a bad sample does (default raise: stop)",
     STORES(CHOICE, on_error)},
    {"max-consecutive-errors", "N", "more bad samples in a row are fatal (default 1000)",
     STORES_COUNT(max_consecutive_errors)},
    {"rank", "N", "which share of the data to load, from 0; or auto", STORES(RANK, rank),
     .maximum = INT32_MAX},
    {"world-size", "N", "how many ranks share the data", STORES_COUNT(world_size)},
    {"no-fuse", NULL, "run every step by itself: same results, slower", STORES(FLAG, no_fuse)},
    {"no-seek-index", NULL, "neither make nor use a seek index of JPEGs",
     STORES(FLAG, no_seek_index)},
    {"seek-index-megabytes", "N", "the most memory that it may take (default 1 GiB)",
     STORES_COUNT(seek_index_megabytes)},
    {0},
};

static const option remote_options[] = {
    {"remote", "ADDRESS", "read from a `stoker serve`, in place of PIPELINE", STORES(TEXT, remote)},
    {"secret-key", "FILE", "this client's secret key", STORES(TEXT, secret_key)},
    {"server-key", "FILE", "the server's public key", STORES(TEXT, server_key)},
    {"remote-timeout", "S", "seconds that the server may be silent (default 60)",
     STORES(SECONDS, remote_timeout)},
    {0},
};

static const option device_options[] = {
    {"device", "DEVICE", "where batches arrive: cpu (default), cuda or cuda:N",
     STORES(DEVICE, cuda_device)},
    {"pin-memory", NULL, "keep batches on the CPU in page-locked memory", STORES(FLAG, pin_memory)},
    {0},
};

static const option common_options[] = {
    {"quiet", NULL, "no progress, warnings or summary", STORES(FLAG, quiet), .letter = 'q'},
    {"help", NULL, "show this help", STORES(FLAG, help), .letter = 'h'},
    {0},
};

/* Matches --name, --name=VALUE, -x and -xVALUE; `*attached` is that value, or NULL. */
static const option *find_in(const option *table, const char *word, const char **attached)
{
    for (const option *entry = table; entry->name; entry++) {
        size_t length = strlen(entry->name);
        if (word[1] == entry->letter) {
            *attached = word[2] ? word + 2 : NULL;
            return entry;
        }
        if (word[1] != '-' || strncmp(word + 2, entry->name, length) != 0)
            continue;
        const char *rest = word + 2 + length;
        if (!*rest || *rest == '=') {
            *attached = *rest ? rest + 1 : NULL;
            return entry;
        }
    }
    return NULL;
}

/* An option that would make no difference is refused, so that it can come to make one. */
static bool applies(const command *chosen, const option *entry)
{
    const char *const *name = chosen->loader_options;
    while (name && *name && strcmp(*name, entry->name) != 0)
        name++;
    return !name || *name;
}

static const option *find_option(const command *chosen, const char *word, const char **attached)
{
    const option *found = find_in(chosen->options, word, attached);
    if (!found && chosen->takes_pipeline)
        found = find_in(loader_options, word, attached);
    if (!found && chosen->takes_remote)
        found = find_in(remote_options, word, attached);
    if (!found && chosen->takes_device)
        found = find_in(device_options, word, attached);
    return found ? found : find_in(common_options, word, attached);
}

/* strtoull() alone would take spaces, and wrap a negative number. */
static bool parse_whole(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

static outcome store_whole(const option *entry, const char *text, uint64_t *target)
{
    uint64_t minimum = (uint64_t)entry->minimum;
    uint64_t maximum = entry->kind == OPTION_SEED ? UINT64_MAX : (uint64_t)entry->maximum;
    if (parse_whole(text, target) && *target >= minimum && *target <= maximum)
        return SUCCESS;
    return fail(MISUSE, "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
                entry->name, minimum, maximum, text);
}

static outcome store_seconds(const option *entry, const char *text, double *target)
{
    char *end;
    *target = strtod(text, &end);
    if (!*end && isfinite(*target) && *target > 0)
        return SUCCESS;
    return fail(MISUSE, "--%s takes a number above 0, not \"%s\"", entry->name, text);
}

static outcome store_choice(const option *entry, const char *text, int *target)
{
    const char *choice = entry->value;
    for (*target = 0; *choice; ++*target) {
        size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncmp(text, choice, length) == 0)
            return SUCCESS;
        choice += length + (choice[length] == '|');
    }
    return fail(MISUSE, "--%s takes one of %s, not \"%s\"", entry->name, entry->value, text);
}

static outcome store_device(const option *entry, const char *text, int64_t *target)
{
    const char prefix[] = "cuda:";
    uint64_t number = 0;
    bool numbered = strncmp(text, prefix, strlen(prefix)) == 0 &&
                    parse_whole(text + strlen(prefix), &number) && number <= INT32_MAX;
    *target = numbered || strcmp(text, "cuda") == 0 ? (int64_t)number + 1 : 0;
    if (*target || strcmp(text, "cpu") == 0)
        return SUCCESS;
    return fail(MISUSE, "--%s takes cpu, cuda or cuda:N, not \"%s\"", entry->name, text);
}

static outcome store_value(const option *entry, const char *text, void *target)
{
    if (!text || !*text)
        return fail(MISUSE, "--%s needs a value: %s", entry->name, entry->value);
    if (entry->kind == OPTION_RANK && strcmp(text, "auto") == 0) {
        *(int64_t *)target = STOKER_RANK_AUTO;
        return SUCCESS;
    }
    switch (entry->kind) {
    case OPTION_CHOICE:
        return store_choice(entry, text, target);
    case OPTION_DEVICE:
        return store_device(entry, text, target);
    case OPTION_SECONDS:
        return store_seconds(entry, text, target);
    case OPTION_TEXT:
        *(const char **)target = text;
        return SUCCESS;
    default:
        return store_whole(entry, text, target);
    }
}

/* Leaves `*words` at the last word that the option used. */
static outcome parse_option(const command *chosen, char ***words, arguments *given)
{
    const char *text = NULL;
    const option *entry = find_option(chosen, **words, &text);
    if (!entry)
        return fail(MISUSE, "no option %s; see `stoker %s --help`", **words, chosen->name);
    if (entry == find_in(loader_options, **words, &text) && !applies(chosen, entry))
        return fail(MISUSE, "--%s would make no difference to %s; see `stoker %s --help`",
                    entry->name, chosen->name, chosen->name);

    void *target = (char *)given + entry->offset;
    if (entry->value)
        return store_value(entry, text ? text : *++*words, target);
    if (text)
        return fail(MISUSE, "--%s takes no value", entry->name);
    if (entry->kind == OPTION_FLAG)
        *(bool *)target = true;
    else
        *(int *)target = entry->kind == OPTION_ON;
    return SUCCESS;
}

static outcome check_complete(const command *chosen, const arguments *given)
{
    if (given->remote && given->operand_count)
        return fail(MISUSE, "--remote takes the place of a pipeline: the server has its own");
    if (chosen->takes_pipeline && !given->operand_count && !given->remote)
        return fail(MISUSE,
                    "give a pipeline file, or a recipe and a source; see `stoker %s --help`",
                    chosen->name);
    for (const option *entry = chosen->options; entry->name; entry++)
        if (entry->required && !*(const char *const *)((const char *)given + entry->offset))
            return fail(MISUSE, "%s needs --%s %s", chosen->name, entry->name, entry->value);
    return SUCCESS;
}

outcome parse_arguments(const command *chosen, char **words, arguments *given)
{
    *given = (arguments){.epoch = UNSET, .shuffle = UNSET, .warm_up = UNSET};
    int max_operands = chosen->takes_pipeline ? MAX_OPERANDS : chosen->max_operands;
    bool options_ended = false;

    for (; *words && !given->help; words++) {
        const char *word = *words;
        if (options_ended || word[0] != '-' || !word[1]) {
            if (given->operand_count == max_operands)
                return fail(MISUSE, "one argument too many: \"%s\"; see `stoker %s --help`", word,
                            chosen->name);
            given->operands[given->operand_count++] = word;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (parse_option(chosen, &words, given)) {
            return MISUSE;
        }
    }
    return given->help ? SUCCESS : check_complete(chosen, given);
}

static void print_options(const command *chosen, const option *table)
{
    for (const option *entry = table; entry->name; entry++) {
        if (table == loader_options && !applies(chosen, entry))
            continue;
        int column = entry->letter ? printf("  -%c, ", entry->letter) : printf("      ");
        column += printf("--%s", entry->name);
        if (entry->value)
            column += printf(" %s", entry->value);
        if (column >= HELP_COLUMN - 1) {
            putchar('\n');
            column = 0;
        }
        printf("%*s%s\n", HELP_COLUMN - column, "", entry->help);
    }
}

void print_command_help(const command *chosen)
{
    printf("Usage: stoker %s %s\n\n%s\n", chosen->name, chosen->usage, chosen->details);
    if (chosen->takes_pipeline)
        puts("PIPELINE is a pipeline file, or a recipe's name and a folder, list, shards or\n"
             "database. `stoker info` lists the recipes.\n");
    puts("Options:");
    print_options(chosen, chosen->options);
    print_options(chosen, common_options);
    if (chosen->takes_pipeline) {
        puts("\nLoader options:");
        print_options(chosen, loader_options);
    }
    if (chosen->takes_device)
        print_options(chosen, device_options);
    if (chosen->takes_remote) {
        puts("\nRemote options:");
        print_options(chosen, remote_options);
    }
    printf("\nExamples:\n%s", chosen->examples);
}
