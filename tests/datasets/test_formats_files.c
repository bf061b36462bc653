/* Folders and lists on disk: what the command line cannot show of their keys and identity. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/random.h"
#include "datasets/folder.h"
#include "datasets/tables/list.h"
#include "folders.h"

enum { NOBODY = 65534 };

static const scan_progress quiet;
static char scratch[PATH_MAX];
static file_set files;

static int enter_scratch(void **state)
{
    (void)state;
    stpcpy(scratch, "/tmp/stoker-test-XXXXXX");
    return !mkdtemp(scratch) || chmod(scratch, 0755) || chdir(scratch);
}

static int remove_scratch(void **state)
{
    (void)state;
    file_set_free(&files);
    return chdir("/") || remove_tree(scratch);
}

static void put(const char *path, const char *content)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        char *folder = strndup(path, slash - path);
        mkdir(folder, 0755);
        free(folder);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(content, file);
    fclose(file);
}

static stoker_status load_folder(const char *root, stoker_error **error)
{
    file_set_free(&files);
    files.labels.type = LABEL_CLASS;
    return folder_load(&files, root, NULL, &quiet, error);
}

static uint64_t load_list(const char *text)
{
    put("list.txt", text);
    file_set_free(&files);
    assert_int_equal(list_load(&files, &(table_options){.path = "list.txt"}, &quiet, NULL), 0);
    return file_set_fingerprint(&files);
}

static void keys_keep_the_given_root_and_reads_survive_chdir(void **state)
{
    (void)state;
    put("data/cat/1.jpg", "miaow");
    assert_int_equal(load_folder("data/", NULL), STOKER_OK);
    assert_int_equal(chdir("/"), 0);
    char key[32];
    assert_int_equal(file_set_key(&files, 0, NULL, 0), strlen("data/cat/1.jpg"));
    file_set_key(&files, 0, key, sizeof key);
    assert_string_equal(key, "data/cat/1.jpg");
    sample_entry entry;
    sample_table_get(&files.table, 0, &entry);
    source input;
    assert_int_equal(file_set_open(&files, &entry, &input, NULL), STOKER_OK);
    assert_int_equal(input.length, 5);
    source_close(&input);
}

static void the_fingerprint_follows_names_and_labels_but_not_the_folder(void **state)
{
    (void)state;
    put("old/cat/1.jpg", "");
    put("old/cow/2.jpg", "");
    assert_int_equal(rename("old", "new"), 0);
    assert_int_equal(load_folder("new", NULL), STOKER_OK);
    uint64_t original = file_set_fingerprint(&files);
    assert_int_equal(load_list("cat/1.jpg 0\ncow/2.jpg 1\n"), original);
    assert_int_equal(load_list("/a/cat/1.jpg 0\n/a/cow/2.jpg 1\n"), original);
    assert_int_equal(load_list("/mnt/b/cat/1.jpg,0\n/mnt/b/cow/2.jpg,1\n"), original);
    assert_int_not_equal(load_list("cat/1.jpg 0\ncow/2.jpg 2\n"), original);
    assert_int_not_equal(load_list("cat/1.jpg 0\ncow/3.jpg 1\n"), original);
    assert_int_not_equal(load_list("cow/2.jpg 1\ncat/1.jpg 0\n"), original);
    /* Saved states hold this number. It was worked out in Python from the definition. */
    assert_int_equal(original, UINT64_C(0x96ed19ddb1e85bf8));
}

static void probes_tell_contents_apart_and_never_wait_for_a_pipe(void **state)
{
    (void)state;
    put("a.jpg", "one");
    put("b.jpg", "one");
    put("c.jpg", "two");
    assert_int_equal(mkfifo("pipe.jpg", 0600), 0);
    load_list("a.jpg\nb.jpg\nc.jpg\npipe.jpg\nmissing.jpg\n");
    assert_int_equal(file_set_probe(&files, 0), file_set_probe(&files, 1));
    assert_int_not_equal(file_set_probe(&files, 0), file_set_probe(&files, 2));
    assert_int_equal(file_set_probe(&files, 3), file_set_probe(&files, 4));
    for (int64_t index = 0; index < files.table.count; index++)
        file_set_read_ahead(&files, index);
}

static void an_unreadable_folder_is_an_error(void **state)
{
    (void)state;
    put("data/cat/1.jpg", "");
    assert_int_equal(mkdir("data/dog", 0), 0);
    bool privileged = geteuid() == 0;
    if (privileged && (chmod("data", 0755) || chmod("data/cat", 0755) || seteuid(NOBODY)))
        skip();
    stoker_error *error = NULL;
    stoker_status status = load_folder("data", &error);
    assert_false(privileged && seteuid(0));
    assert_int_equal(chmod("data/dog", 0700), 0);
    assert_int_equal(status, STOKER_IO);
    assert_string_equal(stoker_error_message(error),
                        "data/dog/: cannot read the folder: Permission denied");
    stoker_error_free(error);
}

static bool refuse(const void *context, const char *task, int64_t done, int64_t total)
{
    (void)context, (void)task, (void)done, (void)total;
    return false;
}

static void opening_can_be_interrupted(void **state)
{
    (void)state;
    put("list.txt", "a.jpg 0\n");
    scan_progress impatient = {refuse, NULL};
    stoker_error *error = NULL;
    assert_int_equal(folder_load(&files, ".", NULL, &impatient, &error), STOKER_INTERRUPTED);
    file_set_free(&files);
    assert_int_equal(list_load(&files, &(table_options){.path = "list.txt"}, &impatient, &error),
                     STOKER_INTERRUPTED);
    assert_null(error);
}

static void any_jumble_gives_samples_or_an_error(void **state)
{
    (void)state;
    static const char *const parts[] = {"a.jpg", "a.jpg", "b c.jpg", "gone.jpg", "path", "label",
                                        "0",     "1.5",   " ",       " ",        ",",    ",",
                                        "\t",    ";",     "\"",      "'",        "#",    "\\",
                                        "\n",    "\n\n",  "sep=;",   "\xE9",     "/",    "./"};
    put("a.jpg", "");
    put("b c.jpg", "");
    random_stream random = random_open(1, 2, 3, 4);
    for (int round = 0; round < 4000; round++) {
        buffer text = {0};
        for (int64_t left = random_integer(&random, 1, 24); left > 0; left--)
            buffer_print(&text, "%s", parts[random_integer(&random, 0, COUNT_OF(parts))]);
        put("list.txt", text.data);
        file_set_free(&files);
        files.labels.type = round % 4;
        table_options options = {.path = "list.txt",
                                 .path_column = round % 7 ? NULL : "path",
                                 .label_column = round % 5 ? NULL : "1"};
        stoker_error *error = NULL;
        if (list_load(&files, &options, &quiet, &error) == STOKER_OK)
            assert_int_not_equal(file_set_fingerprint(&files), HASH_START);
        else
            assert_non_null(strstr(stoker_error_message(error), "list.txt: "));
        stoker_error_free(error);
        free(text.data);
    }
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, remove_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(keys_keep_the_given_root_and_reads_survive_chdir),
        IN_SCRATCH(the_fingerprint_follows_names_and_labels_but_not_the_folder),
        IN_SCRATCH(probes_tell_contents_apart_and_never_wait_for_a_pipe),
        IN_SCRATCH(an_unreadable_folder_is_an_error),
        IN_SCRATCH(opening_can_be_interrupted),
        IN_SCRATCH(any_jumble_gives_samples_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
