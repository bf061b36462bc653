/* `stoker info` describes the library that is running. */
#include "job.h"
#include "print.h"

static void print_library(const json_t *library)
{
    const json_t *entry;
    size_t i;
    printf("version          %s\n", string_in(library, "version"));
    printf("instruction set  %s\n", string_in(library, "instruction_set"));
    printf("default threads  %.0f\n", number_in(library, "default_threads"));

    puts("\nRecipes:");
    json_array_foreach (json_object_get(library, "recipes"), i, entry)
        printf("  %-14s %s\n", string_in(entry, "name"), string_in(entry, "doc"));

    puts("\nModule folders:");
    json_array_foreach (json_object_get(library, "module_folders"), i, entry) {
        fputs("  ", stdout);
        print_text(stdout, json_string_value(entry));
        putchar('\n');
    }

    const json_t *modules = json_object_get(library, "modules");
    puts(json_array_size(modules) ? "\nModules:" : "\nModules: none");
    json_array_foreach (modules, i, entry) {
        fputs("  ", stdout);
        print_text(stdout, string_in(entry, "name"));
        fputs("  ", stdout);
        print_text(stdout, string_in(entry, "path"));
        putchar('\n');
    }
}

static outcome info(const arguments *given)
{
    json_t *library = describe_library();
    if (!library)
        return FAILURE;
    (given->json ? print_json : print_library)(library);
    json_decref(library);
    return SUCCESS;
}

static const option options[] = {
    {"json", NULL, "print as JSON", STORES(FLAG, json)},
    {0},
};

const command info_command = {
    .name = "info",
    .summary = "show the version, instruction set, recipes and modules",
    .usage = "[OPTIONS]",
    .details = "Shows the library's version, the instruction set and thread count that it chose\n"
               "for this machine, its recipes, and the modules that it can find.\n",
    .examples = "  stoker info\n"
                "  stoker info --json | jq -r .instruction_set\n",
    .options = options,
    .run = info,
};
