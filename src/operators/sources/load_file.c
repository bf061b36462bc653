/* load_file: the bytes of the file that a text field names. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "io/path.h"
#include "io/source.h"

enum { MOST_PARTS = 16 };

typedef struct load_file {
    char *root;
    bool any_host;
    const char *parts[MOST_PARTS + 1]; /* Ends with NULL. */
} load_file;

static stoker_status setup(void *state, stoker_setup *setup, stoker_error **error)
{
    load_file *self = state;
    const stoker_tensor *input;
    TRY(stoker_setup_input(setup, NULL, &input, error));
    if (input->dtype != STOKER_TEXT)
        return FAIL_INVALID(error, "the input must be text, not %s",
                            stoker_dtype_name(input->dtype));
    size_t parts = stoker_setup_count(setup, "replace");
    for (size_t i = 0; i < parts; i++)
        self->parts[i] = stoker_setup_string(setup, "replace", i);
    if (parts % 2)
        return FAIL_INVALID(error, "replace takes pairs: a part of the name, then what it becomes");
    self->any_host = stoker_setup_int(setup, "any_host", 0);
    const char *root = stoker_setup_string(setup, "root", 0);
    if (root && !(self->root = path_absolute(root)))
        return FAIL(error, STOKER_IO, "cannot tell where the folder %s is", root);
    stoker_tensor bytes = {sizeof bytes, .dtype = STOKER_UINT8, .rank = 1,
                           .shape = {STOKER_VARIES}};
    return stoker_setup_output(setup, NULL, &bytes, error);
}

/* `name` has room for PATH_MAX bytes. */
static stoker_status replace_last(char *name, const char *old, const char *new,
                                  stoker_error **error)
{
    size_t length = strlen(name), old_length = strlen(old), new_length = strlen(new);
    for (size_t end = length; end >= old_length && end > 0; end--) {
        char *part = name + end - old_length;
        if (memcmp(part, old, old_length) != 0)
            continue;
        if (length - old_length + new_length >= PATH_MAX)
            return FAIL_SAMPLE(error, "the name becomes too long for a file's");
        memmove(part + new_length, name + end, length - end + 1);
        memcpy(part, new, new_length); /* NOLINT(bugprone-not-null-terminated-result) */
        return STOKER_OK;
    }
    return FAIL_SAMPLE(error, "the name \"%s\" has no \"%s\" to replace", name, old);
}

static stoker_status load(const char *path, stoker_sample *sample, stoker_error **error)
{
    source file;
    const stoker_tensor *output;
    TRY(source_open(&file, path, error));
    stoker_status status = stoker_sample_output(sample, 0, &file.length, &output, error);
    if (status == STOKER_OK)
        status = source_read(&file, 0, output->data, file.length, error);
    source_close(&file);
    return status;
}

static stoker_status run(const void *state, stoker_sample *sample, stoker_error **error)
{
    const load_file *self = state;
    const stoker_tensor *text = stoker_sample_input(sample, 0);
    int64_t length = text->shape[0];
    if (length == 0 || length >= PATH_MAX || memchr(text->data, '\0', length))
        return FAIL_SAMPLE(error, "the text is no file's name: it is empty, too long or has a NUL");
    char name[PATH_MAX];
    memcpy(name, text->data, length);
    name[length] = '\0';
    for (const char *const *pair = self->parts; *pair; pair += 2)
        TRY(replace_last(name, pair[0], pair[1], error));
    if (!self->any_host && path_is_absolute(name) &&
        !path_same_host(name, self->root ? self->root : ""))
        return FAIL_SAMPLE(error, "%s is not on the host of root; set any_host to allow that",
                           name);
    if (self->root && !path_is_absolute(name) && !path_escape_name(self->root, name, PATH_MAX))
        return FAIL_SAMPLE(error, "the name becomes too long for a file's");
    char *path = path_join(self->root ? self->root : "", name);
    if (!path)
        return FAIL_MEMORY(error);
    stoker_status status = load(path, sample, error);
    if (status != STOKER_OK)
        error_prefix(error, "%s", path);
    free(path);
    return status;
}

static void release(void *state)
{
    free(((load_file *)state)->root);
}

static const stoker_parameter parameters[] = {
    {STOKER_PARAMETER("root", PATH, "The folder of relative names; by default the working one.")},
    {STOKER_PARAMETER("replace", STRING,
                      "Pairs of a part of the name and what its last occurrence becomes, as "
                      "[\"images\", \"masks\", \".jpg\", \".png\"]."),
     .min_count = 1, .max_count = MOST_PARTS},
    {STOKER_PARAMETER("any_host", BOOL,
                      "Lets a name lead to another host than that of `root`, or to a local file."),
     .default_json = "false"},
    {0},
};

const stoker_operator load_file_operator = {
    .size = sizeof(stoker_operator),
    .name = "load_file",
    .doc = "Gives the bytes of the file that a text field names.\n\n"
           "After sample_key it finds a file beside the sample's own. A name may lead outside "
           "`root`. A missing file makes a bad sample.",
    .input = "key",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(load_file),
    .setup = setup,
    .release = release,
    .run = run,
};
