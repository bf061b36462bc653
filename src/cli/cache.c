/* `stoker cache` shows and clears the cache of remote objects. */
#include "job.h"
#include "print.h"

#include <string.h>

static void print_usage(const json_t *usage)
{
    fputs("folder   ", stdout);
    print_text(stdout, string_in(usage, "folder"));
    printf("\nobjects  %.0f\n", number_in(usage, "objects"));
    printf("size     %.1f MB\n", number_in(usage, "bytes") / MEGABYTE);
    printf("bound    %.1f MB\n", number_in(usage, "most_bytes") / MEGABYTE);
    printf("\nBeside it, ranks share %.1f MB of seek indexes.\n",
           number_in(usage, "seek_index_bytes") / MEGABYTE);
}

static outcome show_or_clear(const arguments *given)
{
    if (given->operand_count && strcmp(given->operands[0], "clear") != 0)
        return fail(MISUSE, "write `stoker cache` or `stoker cache clear`");
    stoker_error *error = NULL;
    char *text;
    if ((given->operand_count && stoker_cache_clear(&error) != STOKER_OK) ||
        stoker_cache_describe(&text, &error) != STOKER_OK)
        return fail_with(error);
    json_t *usage = take_json(text);
    if (!usage)
        return FAILURE;
    (given->json ? print_json : print_usage)(usage);
    json_decref(usage);
    return SUCCESS;
}

static const option options[] = {
    {"json", NULL, "print as JSON", STORES(FLAG, json)},
    {0},
};

const command cache_command = {
    .name = "cache",
    .summary = "show or clear the cache of remote data",
    .usage = "[clear] [OPTIONS]",
    .details = "Shows where the data of URLs is cached, how much there is, and its bound, which\n"
               "STOKER_DISK_CACHE_BYTES sets. `clear` removes that data and the seek indexes\n"
               "that ranks share, also while loaders run. Other indexes stay.\n"
               "\n"
               "--json gives its `folder`, the number of `objects`, their `bytes`, the bound\n"
               "`most_bytes`, and `seek_index_bytes`.\n",
    .examples = "  stoker cache\n"
                "  stoker cache clear\n",
    .options = options,
    .max_operands = 1,
    .run = show_or_clear,
};
