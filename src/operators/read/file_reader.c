/* Gives a set of files to the loader as samples with `data` and `label`. */
#include "operators/read/file_reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "datasets/folder.h"
#include "engine/file_reference.h"
#include "engine/measuring.h"
#include "io/storage.h"
#include "operators/read/table_columns.h"

enum { DATA_OUTPUT, LABEL_OUTPUT };

stoker_tensor label_field(label_type type)
{
    if (type == LABEL_TEXT)
        return (stoker_tensor){sizeof(stoker_tensor), .dtype = STOKER_TEXT, .rank = 1,
                               .shape = {STOKER_VARIES}};
    return (stoker_tensor){sizeof(stoker_tensor),
                           .dtype = type == LABEL_FLOAT ? STOKER_FLOAT64 : STOKER_INT64};
}

static stoker_status declare_outputs(label_type type, bool labelled, stoker_setup *setup,
                                     stoker_error **error)
{
    stoker_tensor field = {
        .size = sizeof field, .dtype = STOKER_UINT8, .rank = 1, .shape = {STOKER_VARIES}};
    TRY(stoker_setup_output(setup, NULL, &field, error));
    field = label_field(type);
    return labelled ? stoker_setup_output(setup, "label", &field, error) : STOKER_OK;
}

stoker_status file_reader_take_classes(label_set *labels, label_type type,
                                       const stoker_setup *setup, stoker_error **error)
{
    size_t classes = stoker_setup_count(setup, "classes");
    if (classes && type == LABEL_FLOAT)
        return FAIL_INVALID(error, "classes cannot go with label_type \"float\"");
    labels->type = classes && type == LABEL_INT ? LABEL_CLASS : type;
    for (size_t i = 0; i < classes; i++)
        TRY(label_set_fix_class(labels, stoker_setup_string(setup, "classes", i), error));
    return STOKER_OK;
}

stoker_status file_reader_setup(file_set *files, label_type type, stoker_setup *setup,
                                stoker_error **error)
{
    TRY(file_reader_take_classes(&files->labels, type, setup, error));
    return declare_outputs(type, true, setup, error);
}

const char **file_reader_strings(const stoker_setup *setup, const char *name)
{
    size_t count = stoker_setup_count(setup, name);
    const char **strings = calloc(count + 1, sizeof *strings);
    for (size_t i = 0; strings && i < count; i++)
        strings[i] = stoker_setup_string(setup, name, i);
    return strings;
}

stoker_status file_reader_load_folder(file_set *files, const char *root, const char *const *usual,
                                      const stoker_setup *setup, stoker_error **error)
{
    const char **given = file_reader_strings(setup, "extensions");
    if (!given)
        return FAIL_MEMORY(error);
    scan_progress progress = file_reader_progress(setup);
    stoker_status status = folder_load(files, root, given[0] ? given : usual, &progress, error);
    free(given);
    return status;
}

static table_choice choice_of(const stoker_setup *setup, const char *name)
{
    if (!stoker_setup_count(setup, name))
        return BY_RULE;
    return stoker_setup_int(setup, name, 0) ? CHOSEN_YES : CHOSEN_NO;
}

stoker_status file_reader_table(const stoker_setup *setup, table_options *options,
                                stoker_error **error)
{
    static const char *const names[] = {"tab", "\\t", "space", "comma", "semicolon", "pipe", NULL};
    static const char named[] = "\t\t ,;|";
    *options = (table_options){.path = stoker_setup_string(setup, "path", 0),
                               .root = stoker_setup_string(setup, "root", 0),
                               .encoding = stoker_setup_string(setup, "encoding", 0),
                               .header = choice_of(setup, "header"),
                               .comments = choice_of(setup, "comments"),
                               .quotes = choice_of(setup, "quotes")};
    options->any_host = stoker_setup_int(setup, "any_host", 0);
    const char *text = stoker_setup_string(setup, "separator", 0);
    if (!text)
        return STOKER_OK;
    int name = text_find(names, text);
    if (name < 0 && (strlen(text) != 1 || strchr("\"\r\n", text[0])))
        return FAIL_INVALID(
            error, "separator must be one character, \"tab\" or \"space\", not \"%s\"", text);
    options->separator = *(name < 0 ? text : named + name);
    return STOKER_OK;
}

stoker_status file_reader_opened(const file_set *files, stoker_setup *setup,
                                 stoker_data_set *data_set, stoker_error **error)
{
    data_set->sample_count = files->table.count;
    data_set->class_count = files->labels.classes.count;
    data_set->class_names = files->labels.classes.names;
    setup_offer_columns(setup, file_set_get_column, files);
    return declare_outputs(files->labels.type, files->labelled, setup, error);
}

static bool report(const void *setup, const char *task, int64_t done, int64_t total)
{
    return stoker_setup_progress(setup, task, done, total);
}

scan_progress file_reader_progress(const stoker_setup *setup)
{
    return (scan_progress){report, setup};
}

void file_reader_release(void *state)
{
    file_set_free(state);
}

stoker_status file_reader_give_label(const label_set *labels, const sample_label *label,
                                     stoker_sample *sample, size_t output, stoker_error **error)
{
    const stoker_tensor *field;
    if (labels->type == LABEL_TEXT) {
        int64_t length = (int64_t)label->text_length;
        TRY(stoker_sample_output(sample, output, &length, &field, error));
        if (length)
            memcpy(field->data, label->text, length);
    } else {
        int64_t value = label_set_value(labels, label);
        TRY(stoker_sample_output(sample, output, NULL, &field, error));
        memcpy(field->data, &value, sizeof value);
    }
    return STOKER_OK;
}

/* False for a short file, and for anything that reading will refuse. */
static bool find_place(const file_set *files, const sample_entry *entry, char path[PATH_MAX],
                       file_reference *place)
{
    storage_info info;
    if (!file_set_locate(files, entry->name, entry->name_length, path) ||
        storage_identify(path, &info, NULL) != STOKER_OK)
        return false;
    *place = (file_reference){.path = path,
                              .is_folder = info.kind == STORAGE_FOLDER,
                              .size = info.size,
                              .length = info.size,
                              .version = info.version};
    return place->is_folder || (info.kind == STORAGE_FILE && info.size > LONGEST_READ_WHOLE);
}

/* In other formats than JPEG, what turns a picture may follow its pixels. */
static int64_t header_bytes(const source *input)
{
    enum { USUAL_JPEG_HEADER_BYTES = 1 << 16 };
    uint8_t start[2];
    bool is_jpeg = input->length > USUAL_JPEG_HEADER_BYTES &&
                   source_read(input, 0, start, sizeof start, NULL) == STOKER_OK &&
                   start[0] == 0xff && start[1] == 0xd8;
    return is_jpeg ? USUAL_JPEG_HEADER_BYTES : input->length;
}

stoker_status file_reader_give_file(const file_set *files, const sample_entry *entry,
                                    stoker_sample *sample, size_t output,
                                    const stoker_tensor **data, stoker_error **error)
{
    char path[PATH_MAX];
    file_reference place;
    if (sample_may_refer(sample, output) && find_place(files, entry, path, &place))
        return sample_refer(sample, output, &place, data, error);
    source input;
    TRY(file_set_open(files, entry, &input, error));
    int64_t bytes = sample_needs_only_header(sample, output) ? header_bytes(&input) : input.length;
    stoker_status status = stoker_sample_output(sample, output, &bytes, data, error);
    if (status == STOKER_OK)
        status = source_read(&input, 0, (*data)->data, bytes, error);
    source_close(&input);
    return status;
}

stoker_status file_reader_read(const void *state, stoker_sample *sample, int64_t index,
                               stoker_error **error)
{
    const file_set *files = state;
    sample_entry entry;
    sample_table_get(&files->table, index, &entry);
    const stoker_tensor *data;
    TRY(file_reader_give_file(files, &entry, sample, DATA_OUTPUT, &data, error));
    if (!files->labelled)
        return STOKER_OK;
    return file_reader_give_label(&files->labels, &entry.label, sample, LABEL_OUTPUT, error);
}

size_t file_reader_key(const void *state, int64_t index, char *key, size_t capacity)
{
    return file_set_key(state, index, key, capacity);
}

uint64_t file_reader_fingerprint(const void *state)
{
    return file_set_fingerprint(state);
}

uint64_t file_reader_probe(const void *state, int64_t index)
{
    return file_set_probe(state, index);
}

void file_reader_read_ahead(const void *state, int64_t index)
{
    file_set_read_ahead(state, index);
}

bool file_reader_label(const void *state, int64_t index, int64_t *label)
{
    const file_set *files = state;
    if (!files->labelled || files->labels.type == LABEL_FLOAT || files->labels.type == LABEL_TEXT)
        return false;
    sample_entry entry;
    sample_table_get(&files->table, index, &entry);
    *label = label_set_value(&files->labels, &entry.label);
    return true;
}
