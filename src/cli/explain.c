/* `stoker explain` shows how a pipeline will run, and on what. */
#include "job.h"
#include "print.h"

#include <inttypes.h>
#include <string.h>

enum { CLASSES_SHOWN = 10 };

static void print_as_json(const stoker_loader *loader, const char *plan)
{
    printf("{\n  \"samples\": %" PRId64 ",\n  \"steps\": %" PRId64 ",\n  \"classes\": [",
           stoker_loader_sample_count(loader), stoker_loader_step_count(loader));
    for (int64_t label = 0; label < stoker_loader_class_count(loader); label++) {
        fputs(label ? ", " : "", stdout);
        print_json_string(stoker_loader_class_name(loader, label));
    }
    fputs("],\n  \"plan\": ", stdout);
    print_json_string(plan);
    puts("\n}");
}

static void print_as_text(const stoker_loader *loader, const char *plan)
{
    int64_t samples = stoker_loader_sample_count(loader), steps = stoker_loader_step_count(loader);
    int64_t classes = stoker_loader_class_count(loader);
    if (samples == STOKER_VARIES)
        puts("a stream, of unknown length");
    else
        printf("%" PRId64 " %s, %" PRId64 " %s an epoch\n", samples,
               plural(samples, "sample", "samples"), steps, plural(steps, "batch", "batches"));
    if (classes) {
        printf("%" PRId64 " %s:", classes, plural(classes, "class", "classes"));
        for (int64_t label = 0; label < classes && label < CLASSES_SHOWN; label++) {
            fputs(label ? ", " : " ", stdout);
            print_text(stdout, stoker_loader_class_name(loader, label));
        }
        puts(classes > CLASSES_SHOWN ? ", ... (--json lists all)" : "");
    }
    putchar('\n');
    print_lines(stdout, plan);
    if (*plan && plan[strlen(plan) - 1] != '\n')
        putchar('\n');
}

static outcome explain(const arguments *given)
{
    stoker_loader *loader = NULL;
    outcome result = open_loader_to_inspect(given, &loader);
    if (result)
        return result;
    char *plan = NULL;
    stoker_error *error = NULL;
    if (stoker_loader_explain(loader, &plan, &error))
        result = fail_with(error);
    else
        (given->json ? print_as_json : print_as_text)(loader, plan);
    stoker_free(plan);
    stoker_loader_close(loader);
    return result;
}

static const option options[] = {
    {"json", NULL, "print the counts, all classes and the plan as JSON", STORES(FLAG, json)},
    {0},
};

const command explain_command = {
    .name = "explain",
    .summary = "show the plan, the fields, the sample count and the classes",
    .usage = "PIPELINE [OPTIONS]",
    .details = "Opens the data set, checks the pipeline against it, and shows which steps run as\n"
               "one pass and what a batch holds.\n"
               "\n"
               "--json gives `samples`, the `steps` of an epoch, all `classes` in the order of\n"
               "their labels, and the `plan` as text.\n",
    .examples = "  stoker explain imagenet-train photos/\n"
                "  stoker explain train.json --json | jq .classes\n",
    .options = options,
    .takes_pipeline = true,
    .takes_remote = true,
    .takes_device = true,
    .run = explain,
};
