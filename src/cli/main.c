/* The `stoker` command: picks a subcommand, and sees that its output arrived. */
#include "command.h"
#include "print.h"
#include "progress.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const command *const commands[] = {
    &run_command,     &bench_command, &preview_command, &check_command,
    &index_command,   &pack_command,  &serve_command,   &keygen_command,
    &explain_command, &ops_command,   &info_command,    &cache_command,
};

static void print_overview(FILE *stream)
{
    fputs("Usage: stoker COMMAND [ARGUMENTS]\n\n"
          "Reads, decodes and augments training data.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < LENGTH(commands); i++)
        fprintf(stream, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  stoker preview imagenet-train photos/ --output sheet.png\n"
          "  stoker bench imagenet-train photos/\n"
          "  stoker run pipeline.json --output batches/\n\n"
          "`stoker COMMAND --help` describes a command; `stoker --version` gives the version.\n"
          "Exit status: 0 on success, 1 on failure, 2 for wrong arguments or a wrong pipeline.\n"
          "Results go to stdout, and all else to stderr. SIGINT, SIGTERM and SIGHUP end a\n"
          "command at once, also while a read is stalled.\n",
          stream);
}

static outcome dispatch(char **words)
{
    if (!words[0]) {
        print_overview(stderr);
        return MISUSE;
    }
    if (strcmp(words[0], "--version") == 0) {
        printf("stoker %s\n", stoker_version());
        return SUCCESS;
    }
    bool help = !strcmp(words[0], "help") || !strcmp(words[0], "--help") || !strcmp(words[0], "-h");
    const char *name = help ? words[1] : words[0];
    if (!name) {
        print_overview(stdout);
        return SUCCESS;
    }

    for (size_t i = 0; i < LENGTH(commands); i++) {
        if (strcmp(name, commands[i]->name) != 0)
            continue;
        arguments given = {.help = true};
        if (!help && parse_arguments(commands[i], words + 1, &given))
            return MISUSE;
        if (given.help) {
            print_command_help(commands[i]);
            return SUCCESS;
        }
        start_messages(given.quiet);
        return commands[i]->run(&given);
    }
    return fail(MISUSE, "no command \"%s\"; see `stoker --help`", name);
}

/* A file opened later must not take the place of a closed stream and get its text. Being
 * read-only, the stand-in still makes writing fail. */
static void hold_standard_descriptors(void)
{
    int descriptor;
    do
        descriptor = open("/dev/null", O_RDONLY);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    if (descriptor >= 0)
        close(descriptor);
}

/* Jansson can drop a character or overrun its text when an allocation fails. */
static void *allocate_or_end(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory)
        _exit(fail(FAILURE, "out of memory"));
    return memory;
}

int main(int count, char **words)
{
    hold_standard_descriptors();
    /* Whole lines, so that the messages of several ranks do not mix. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    /* A file size limit is then reported, and cleaned up after, as a full disk is. */
    signal(SIGXFSZ, SIG_IGN);
    json_set_alloc_funcs(allocate_or_end, free);

    outcome result = dispatch(words + (count > 0));
    progress_clear();
    errno = 0;
    if (fflush(stdout) != 0 || ferror(stdout))
        result = fail(FAILURE, "cannot write to standard output%s%s", errno ? ": " : "",
                      errno ? strerror(errno) : "");
    return (int)result;
}
