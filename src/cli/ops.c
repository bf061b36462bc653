/* `stoker ops` prints the operators' own descriptions, for a terminal or as the manual. */
#include "print.h"

#include <string.h>

enum { TEXT_COLUMNS = 80, MANUAL_COLUMNS = 100, PARAMETER_INDENT = 6 };

static bool is_set(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static int summary_length(const char *doc)
{
    const char *end = strstr(doc, "\n\n");
    return (int)(end ? (size_t)(end - doc) : strlen(doc));
}

/* Breaks long lines between words and keeps the text's own breaks. The cursor is at `indent`. */
static void print_wrapped(const char *text, int length, int indent, int columns)
{
    int column = indent;
    for (const char *end = text + length; text < end;) {
        int spaces = (int)strspn(text, " "), word = (int)strcspn(text + spaces, " \n");
        bool full = column > indent && column + spaces + word > columns;
        if (*text == '\n' || full) {
            text += full && spaces ? spaces : 1;
            printf("\n%*s", *text == '\n' ? 0 : indent, "");
            column = indent;
        } else {
            column += printf("%.*s", spaces + word, text);
            text += spaces + word;
        }
    }
    putchar('\n');
}

/* Keeps a text inside one cell of a Markdown table. */
static void print_cell(const char *text, int length)
{
    for (int i = 0; i < length; i++) {
        if (text[i] == '|')
            putchar('\\');
        putchar(text[i] == '\n' ? ' ' : text[i]);
    }
}

static void print_words(const json_t *words, const char *quote, const char *last_separator)
{
    const json_t *word;
    size_t i;
    json_array_foreach (words, i, word) {
        const char *separator = i + 1 == json_array_size(words) ? last_separator : ", ";
        printf("%s%s%s%s", i ? separator : "", quote, json_string_value(word), quote);
    }
}

static void print_count(const json_t *parameter)
{
    double fewest = number_in(parameter, "min_count"), most = number_in(parameter, "max_count");
    if (most <= 0)
        return;
    if (fewest == most)
        printf("list of %.0f: ", most);
    else if (most < INT32_MAX)
        printf("list of %.0f to %.0f: ", fewest, most);
    else
        fputs("list: ", stdout);
}

/* A whole number keeps every digit, since a rounded bound would be a wrong one. */
static void print_bound(const char *word, const json_t *bound)
{
    double value = json_number_value(bound);
    if (value >= -0x1p53 && value <= 0x1p53 && value == (double)(int64_t)value)
        printf(" %s %.0f", word, value);
    else
        printf(" %s %.10g", word, value);
}

static void print_type(const json_t *parameter, const char *quote)
{
    print_count(parameter);
    const json_t *choices = json_object_get(parameter, "choices");
    if (choices)
        print_words(choices, quote, " or ");
    else
        fputs(string_in(parameter, "type"), stdout);

    const json_t *minimum = json_object_get(parameter, "minimum");
    const json_t *maximum = json_object_get(parameter, "maximum");
    if (minimum)
        print_bound("from", minimum);
    if (maximum)
        print_bound(minimum ? "to" : "up to", maximum);
    if (is_set(parameter, "per_sample"))
        fputs(", per sample", stdout);
}

static void print_default(const json_t *parameter, const char *before, const char *after)
{
    const json_t *value = json_object_get(parameter, "default");
    if (!value) {
        fputs(is_set(parameter, "required") ? "required" : "optional", stdout);
        return;
    }
    fputs(before, stdout);
    json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    fputs(after, stdout);
}

/* A paragraph on the fields, files and module, or nothing if there is nothing to say. */
static void print_facts(const json_t *entry, const char *quote)
{
    static const char *const facts[][2] = {
        {"input", "Input"}, {"output", "Output"}, {"module", "Module"}};
    bool any = false;
    for (size_t i = 0; i < LENGTH(facts); i++) {
        const char *value = string_in(entry, facts[i][0]);
        if (!*value)
            continue;
        printf("%s%s: %s", any ? " " : "\n", facts[i][1], quote);
        print_text(stdout, value);
        printf("%s.", quote);
        any = true;
    }
    const json_t *extensions = json_object_get(entry, "extensions");
    if (extensions) {
        fputs("\nFiles: ", stdout);
        print_words(extensions, "", ", ");
        putchar('.');
    }
    if (any || extensions)
        putchar('\n');
}

static void print_list(const json_t *operators)
{
    const json_t *entry;
    size_t i, width = 0;
    json_array_foreach (operators, i, entry)
        if (strlen(string_in(entry, "name")) > width)
            width = strlen(string_in(entry, "name"));
    json_array_foreach (operators, i, entry) {
        const char *doc = string_in(entry, "doc");
        int indent = printf("%-*s  ", (int)width, string_in(entry, "name"));
        print_wrapped(doc, summary_length(doc), indent, TEXT_COLUMNS);
    }
}

static void print_operator(const json_t *entry)
{
    const char *doc = string_in(entry, "doc");
    printf("%s\n\n", string_in(entry, "name"));
    print_wrapped(doc, (int)strlen(doc), 0, TEXT_COLUMNS);
    print_facts(entry, "");

    const json_t *parameter;
    size_t i;
    puts("\nParameters:");
    json_array_foreach (json_object_get(entry, "parameters"), i, parameter) {
        printf("  %s (", string_in(parameter, "name"));
        print_type(parameter, "");
        fputs("; ", stdout);
        print_default(parameter, "default ", "");
        printf(")\n%*s", PARAMETER_INDENT, "");
        doc = string_in(parameter, "doc");
        print_wrapped(doc, (int)strlen(doc), PARAMETER_INDENT, TEXT_COLUMNS);
    }
}

static void print_manual_row(const json_t *parameter)
{
    const char *doc = string_in(parameter, "doc");
    printf("| `%s` | ", string_in(parameter, "name"));
    print_type(parameter, "`");
    fputs(" | ", stdout);
    print_default(parameter, "`", "`");
    fputs(" | ", stdout);
    print_cell(doc, (int)strlen(doc));
    puts(" |");
}

static void print_manual_section(const json_t *entry)
{
    const char *doc = string_in(entry, "doc");
    printf("## %s\n\n", string_in(entry, "name"));
    print_wrapped(doc, (int)strlen(doc), 0, MANUAL_COLUMNS);
    print_facts(entry, "`");

    const json_t *parameters = json_object_get(entry, "parameters"), *parameter;
    size_t i, own = 0, common = 0;
    json_array_foreach (parameters, i, parameter) {
        if (is_set(parameter, "common"))
            continue;
        if (!own++)
            puts("\n| parameter | type | default | meaning |\n| --- | --- | --- | --- |");
        print_manual_row(parameter);
    }
    json_array_foreach (parameters, i, parameter)
        if (is_set(parameter, "common"))
            printf("%s`%s`",
                   common++ ? ", " : "\nCommon parameters: ", string_in(parameter, "name"));
    if (common)
        puts(".");
}

static const char manual_opening[] =
    "# Operators\n\n"
    "`stoker ops --markdown` generates this page from the operators' own descriptions.\n\n"
    "Among the common parameters, `name` names a step in errors and keys its random draws,\n"
    "`input` and `output` choose other fields than its default ones, and `p` is the chance that\n"
    "it is applied to a sample. A parameter marked \"per sample\" also takes a distribution, such\n"
    "as `{\"uniform\": [256, 480]}`, or a field, such as `{\"field\": \"angle\"}`. Where a list\n"
    "is expected, a lone value is repeated to fill it.\n\n"
    "| operator | what it does |\n| --- | --- |\n";

static void print_manual(const json_t *operators)
{
    const json_t *entry;
    size_t i;
    fputs(manual_opening, stdout);
    json_array_foreach (operators, i, entry) {
        const char *name = string_in(entry, "name"), *doc = string_in(entry, "doc");
        printf("| [`%s`](#%s) | ", name, name);
        print_cell(doc, summary_length(doc));
        puts(" |");
    }
    json_array_foreach (operators, i, entry) {
        putchar('\n');
        print_manual_section(entry);
    }
}

static outcome print_named(const json_t *operators, const char *name, const arguments *given)
{
    const json_t *entry;
    size_t i;
    json_array_foreach (operators, i, entry) {
        if (strcmp(string_in(entry, "name"), name) != 0)
            continue;
        (given->json ? print_json : given->markdown ? print_manual_section : print_operator)(entry);
        return SUCCESS;
    }
    /* The library knows the operators of its own modules, installed or not. */
    stoker_pipeline *trial = NULL;
    stoker_error *error = NULL;
    stoker_status status = stoker_pipeline_append(&trial, stoker_step_new(name), &error);
    stoker_pipeline_release(trial);
    if (status == STOKER_UNAVAILABLE)
        return fail_with(error);
    stoker_error_free(error);
    return fail(MISUSE, "no operator \"%s\"; `stoker ops` lists them", name);
}

static outcome ops(const arguments *given)
{
    if (given->json && given->markdown)
        return fail(MISUSE, "give --json or --markdown, not both");
    char *text;
    stoker_error *error = NULL;
    if (stoker_describe_operators(given->module, &text, &error))
        return fail_with(error);
    if (given->json && !given->operand_count) {
        /* Untouched, because this is a module's manifest. */
        puts(text);
        stoker_free(text);
        return SUCCESS;
    }

    json_t *operators = take_json(text);
    if (!operators)
        return FAILURE;
    outcome result = SUCCESS;
    if (given->operand_count)
        result = print_named(operators, given->operands[0], given);
    else
        (given->markdown ? print_manual : print_list)(operators);
    json_decref(operators);
    return result;
}

static const option options[] = {
    {"module", "PATH", "only the operators of this module", STORES(TEXT, module)},
    {"json", NULL, "print as JSON; with --module, that is its manifest", STORES(FLAG, json)},
    {"markdown", NULL, "print the reference manual", STORES(FLAG, markdown)},
    {0},
};

const command ops_command = {
    .name = "ops",
    .summary = "list the operators, or describe one",
    .usage = "[NAME] [OPTIONS]",
    .details = "Lists the operators, or describes one and its "
               "parameters.\n",
    .examples = "  stoker ops\n"
                "  stoker ops random_resized_crop\n"
                "  stoker ops --json --module ./example.so > example.json\n",
    .options = options,
    .max_operands = 1,
    .run = ops,
};
