/* Text decoding, the splitting of rows, labels and the table of samples, apart from any reader. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/random.h"
#include "datasets/labels.h"

#include "datasets/tables/row.h"
#include "io/text_file.h"

#define BYTES(literal) (literal), sizeof(literal) - 1

/* A path that holds these bytes until the next call. */
static const char *file_of(const void *bytes, size_t length)
{
    static char path[32];
    static int descriptor = -1;
    if (descriptor >= 0)
        close(descriptor);
    descriptor = memfd_create("text", 0);
    assert_int_equal(write(descriptor, bytes, length), length);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return path;
}

static void expect_text(const void *bytes, size_t length, const char *expected)
{
    char *text = NULL;
    assert_int_equal(text_file_read(file_of(bytes, length), length, &text, NULL), STOKER_OK);
    assert_string_equal(text, expected);
    free(text);
}

static void expect_refusal(const char *path, size_t max_bytes, const char *cause)
{
    char *text;
    stoker_error *error = NULL;
    assert_int_equal(text_file_read(path, max_bytes, &text, &error), STOKER_IO);
    assert_non_null(strstr(stoker_error_message(error), path));
    assert_non_null(strstr(stoker_error_message(error), cause));
    stoker_error_free(error);
}

static void every_encoding_and_line_end_gives_the_same_text(void **state)
{
    (void)state;
    const char *expected = "x\n\xC3\xA9\n";
    expect_text(BYTES("x\n\xC3\xA9\n"), expected);
    expect_text(BYTES("\xEF\xBB\xBFx\r\n\xC3\xA9\r"), expected);
    expect_text(BYTES("x\r\xC3\xA9\r\n\x1A"), expected);
    expect_text(BYTES("\xFF\xFEx\0\r\0\n\0\xE9\0\n\0"), expected);
    expect_text(BYTES("\xFE\xFF\0x\0\n\0\xE9\0\n"), expected);

    expect_text(BYTES("\xFF\xFE\0\0x\0\0\0\n\0\0\0\xE9\0\0\0\n\0\0\0"), expected);

    expect_text(BYTES(""), "");
}

static void what_is_not_text_is_refused_with_the_cause(void **state)
{
    (void)state;
    expect_refusal("/no/such/file", MIB, "No such file");
    expect_refusal("/", MIB, "folder");
    expect_refusal(file_of(BYTES("12345")), 4, "limit of 4 bytes");
    expect_refusal(file_of(BYTES("first line\nsecond\0 line\n")), MIB, "line 2: a zero byte");
    expect_refusal(file_of(BYTES("\xFF\xFEx\0\n\0y")), MIB, "line 2: the text is not UTF-16LE");
    expect_refusal(file_of(BYTES("x\r\xE9\r\n")), MIB, "line 2: the text is not UTF-8");
    expect_refusal(file_of(BYTES("x\0\n\0")), MIB, "without a byte order mark");
    expect_refusal(file_of(BYTES("PK\3\4....")), MIB, "workbook");
}

/* Lines of ten bytes put every one of their parts at the end of some chunk. */
static void characters_and_line_ends_survive_the_ends_of_chunks(void **state)
{
    (void)state;
    enum { LINES = 50000 };
    buffer file = {0};
    buffer_add(&file, BYTES("\xFF\xFE"));
    for (int i = 0; i < LINES; i++)
        buffer_add(&file, BYTES("x\0\x3D\xD8\x00\xDE\r\0\n\0"));
    text_reader *reader;
    assert_int_equal(text_reader_open(file_of(file.data, file.length), NULL, NULL, &reader, NULL),
                     STOKER_OK);
    const char *text;
    size_t length;
    for (int i = 0; i < LINES; i++) {
        assert_int_equal(text_reader_window(reader, i ? 6 : 0, 6, &text, &length, NULL), STOKER_OK);
        assert_memory_equal(text, "x\xF0\x9F\x98\x80\n", 6);
    }
    assert_int_equal(length, 6);
    text_reader_close(reader);
    free(file.data);
}

static void bytes_in_memory_are_decoded_by_their_mark(void **state)
{
    (void)state;
    buffer text = {0};
    assert_int_equal(text_decode(BYTES("\xFF\xFE\xE9\0"), &text, NULL), STOKER_OK);
    assert_string_equal(text.data, "\xC3\xA9");
    assert_int_equal(text_decode(BYTES("\xE9x"), &text, NULL), STOKER_BAD_SAMPLE);
    free(text.data);
}

static void the_shortcut_splits_as_the_full_splitter_does(void **state)
{
    (void)state;
    static table_row full, quick;
    static const char unusual[] = " \t,;|\"'#\\\xC2\xA0";
    random_stream random = random_open(1, 2, 3, 4);
    int shortcuts = 0;
    assert_non_null(buffer_reserve(&quick.storage, 64));
    for (int round = 0; round < 200000; round++) {
        char line[48] = "";
        size_t length = random_integer(&random, 0, 32);
        for (size_t at = 0; at < length; at++)
            line[at] = (random_integer(&random, 0, 10)
                            ? "abc0123./-x"
                            : unusual)[random_integer(&random, 0, sizeof unusual - 1)];
        line[length] = '\n';
        row_format format = {unusual[round % 5], '"', 1 + round % 3, round >> 1 & 1,
                             .has_extensions = round & 1};
        format.last_has_rest =
            format.separator == ' ' && round >> 2 & 1 && format.width > format.path_column + 1;
        size_t found = row_split_plain(&quick, &format, line, sizeof line);
        if (!found)
            continue;
        shortcuts += quick.count > 1;
        row_split(&full, &format, line, length);
        assert_int_equal(found, length);
        assert_int_equal(quick.count, full.count);
        for (int i = 0; i < full.count; i++)
            assert_string_equal(quick.cells[i].text, full.cells[i].text);
    }
    assert_true(shortcuts > 1000);
    free(full.storage.data);
    free(quick.storage.data);
}

static void integer_labels_are_exact_or_refused(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t value;
    } good[] = {{"-1", -1},
                {"+007", 7},
                {"3.0", 3},
                {"3.000000000000000000e+00", 3},
                {"1200e-2", 12},
                {"1E5", 100000},
                {"0e99999999999", 0},
                {"9007199254740993.0", INT64_C(9007199254740993)},
                {"9223372036854775807", INT64_MAX},
                {"-9223372036854775808", INT64_MIN}};
    static const char *const bad[] = {"9223372036854775808",
                                      "-9223372036854775809",
                                      "1e19",
                                      "0.5",
                                      "1e-1",
                                      "0x10",
                                      "1e",
                                      "-",
                                      ".",
                                      "nan"};
    label_set labels = {.type = LABEL_INT};
    sample_label label;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_int_equal(label_set_parse(&labels, good[i].text, 1, &label, NULL), STOKER_OK);
        assert_int_equal(label.number, good[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(label_set_parse(&labels, bad[i], 1, &label, NULL), STOKER_IO);
    label_set_free(&labels);
}

static void many_classes_are_numbered_in_byte_order(void **state)
{
    (void)state;
    enum { CLASSES = 1000, STRIDE = 37 };
    label_set labels = {.type = LABEL_CLASS};
    sample_label parsed[2 * CLASSES];
    for (int i = 0; i < 2 * CLASSES; i++) {
        char name[16];
        snprintf(name, sizeof name, "n%04d", i * STRIDE % CLASSES);
        assert_int_equal(label_set_parse(&labels, name, i + 1, &parsed[i], NULL), STOKER_OK);
    }
    assert_int_equal(label_set_finish(&labels, NULL), STOKER_OK);
    for (int i = 0; i < 2 * CLASSES; i++)
        assert_int_equal(label_set_value(&labels, &parsed[i]), i * STRIDE % CLASSES);
    assert_string_equal(labels.classes.names[CLASSES - 1], "n0999");
    label_set_free(&labels);
}

static void the_table_gives_back_what_was_added(void **state)
{
    (void)state;
    enum { COUNT = 1000, LONGEST = 300 };
    static char names[COUNT][LONGEST];
    static sample_label labels[COUNT];
    sample_table table = {0};
    random_stream random = random_open(5, 6, 7, 8);
    for (int i = 0; i < COUNT; i++) {
        size_t length = random_integer(&random, 1, LONGEST);
        memset(names[i], 'a', length);
        names[i][random_integer(&random, 0, (int64_t)length)] = 'b';
        labels[i] = (sample_label){(int64_t)random_bits(&random) >> i % 64, names[i], length / 2};
        assert_int_equal(sample_table_add(&table, names[i], length, &labels[i], NULL), STOKER_OK);
    }
    for (int i = COUNT - 1; i >= 0; i--) {
        sample_entry entry;
        sample_table_get(&table, i, &entry);
        assert_string_equal(entry.name, names[i]);
        assert_int_equal(entry.label.number, labels[i].number);
        assert_int_equal(entry.label.text_length, labels[i].text_length);
        assert_memory_equal(entry.label.text, labels[i].text, labels[i].text_length);
    }
    sample_table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_and_line_end_gives_the_same_text),
        cmocka_unit_test(what_is_not_text_is_refused_with_the_cause),
        cmocka_unit_test(characters_and_line_ends_survive_the_ends_of_chunks),
        cmocka_unit_test(bytes_in_memory_are_decoded_by_their_mark),
        cmocka_unit_test(the_shortcut_splits_as_the_full_splitter_does),
        cmocka_unit_test(integer_labels_are_exact_or_refused),
        cmocka_unit_test(many_classes_are_numbered_in_byte_order),
        cmocka_unit_test(the_table_gives_back_what_was_added),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
