/* `stoker cache` shows and clears the cache folder. */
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
    puts("\nBeside it");
    printf("unpacked data        %.1f MB\n", number_in(usage, "unpacked_bytes") / MEGABYTE);
    printf("shared seek indexes  %.1f MB\n", number_in(usage, "seek_index_bytes") / MEGABYTE);
    printf("other indexes        %.1f MB\n", number_in(usage, "index_bytes") / MEGABYTE);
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
    if (given->operand_count && number_in(usage, "unpacked_bytes") > 0)
        note("the unpacked data stays, since a loader may be reading it");
    json_decref(usage);
    return SUCCESS;
}

static const option options[] = {
    {"json", NULL, "print as JSON", STORES(FLAG, json)},
    {0},
};

const command cache_command = {
    .name = "cache",
    .summary = "show or clear the cache of remote and unpacked data",
    .usage = "[clear] [OPTIONS]",
    .details = "Shows where the data of URLs is cached, how much there is, and its bound, which\n"
               "STOKER_DISK_CACHE_BYTES sets, and what else the cache folder has. `clear`\n"
               "removes that data and the seek indexes that ranks share, also while loaders\n"
               "run. It removes unpacked shards and decoded Parquet values too, unless a loader\n"
               "is reading any. Other indexes, and the sizes that were measured, stay.\n"
               "\n"
               "--json gives the `folder` of remote data, the number of `objects`, their\n"
               "`bytes`, the bound `most_bytes`, and beside those `unpacked_bytes`,\n"
               "`seek_index_bytes` and `index_bytes`.\n",
    .examples = "  stoker cache\n"
                "  stoker cache clear\n",
    .options = options,
    .max_operands = 1,
    .run = show_or_clear,
};
