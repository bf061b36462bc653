/* The codecs on the corpus of awkward files: whole, cut short, damaged and short of memory. */
#include "picture_files.h"

#include <glob.h>
#include <png.h>

#include "codecs/png_encode.h"

static file_bytes read_file(const char *path)
{
    FILE *stream = fopen(path, "rb");
    assert_non_null(stream);
    file_bytes file = {malloc(MIB), 0};
    file.size = fread(file.data, 1, MIB, stream);
    fclose(stream);
    return file;
}

/* Visits the good files of the corpus, and the variants that it lacks. */
static void for_each_file(void (*visit)(const char *path, file_bytes file, const decoded *whole))
{
    glob_t paths;
    assert_int_equal(glob(TEST_DATA "/awkward/ok/*", 0, NULL, &paths), 0);
    assert_int_equal(glob(TEST_DATA "/variants/*", GLOB_APPEND, NULL, &paths), 0);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        const char *path = paths.gl_pathv[i];
        if (strstr(path, "/ok/tiff_"))
            continue;
        file_bytes file = read_file(path);
        decoded whole = decode(file, plain_rgb, NULL);
        if (whole.status != STOKER_OK || whole.warnings)
            fail_msg("%s: %s", path, whole.message);
        visit(path, file, &whole);
        decoded_free(&whole);
        free(file.data);
    }
    globfree(&paths);
}

static void check_equals_png(const char *name, const decoded *whole, file_bytes png)
{
    png_image picture = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_memory(&picture, png.data, png.size));
    assert_int_equal(whole->shape[0], picture.height);
    assert_int_equal(whole->shape[1], picture.width);
    picture.format = PNG_FORMAT_RGB;
    int64_t stride = 3 * whole->shape[1];
    decoded expected = {.pixels = {malloc(stride * picture.height), stride, 3}};
    assert_true(png_image_finish_read(&picture, NULL, expected.pixels.data, 0, NULL));
    if (!is_part_of(whole, &expected))
        fail_msg("%s has the wrong pixels", name);
    free(expected.pixels.data);
}

static void compare_with_expected(const char *path, file_bytes file, const decoded *whole)
{
    (void)file;
    if (!strstr(path, "/awkward/ok/"))
        return;
    char expected_path[4096];
    snprintf(expected_path, sizeof expected_path, TEST_DATA "/awkward/expected%s.png",
             strrchr(path, '/'));
    file_bytes expected = read_file(expected_path);
    check_equals_png(path, whole, expected);
    free(expected.data);
}

static void the_corpus_decodes_to_its_expected_pixels(void **state)
{
    (void)state;
    for_each_file(compare_with_expected);
}

static void cut_rectangles(const char *path, file_bytes file, const decoded *rgb)
{
    random_stream stream = random_open(0, 0, 0, 0);
    for (image_mode mode = IMAGE_RGB; mode <= IMAGE_INDEX; mode++) {
        for (int wide = 0; wide <= 1; wide++) {
            image_options options = {mode, wide ? STOKER_UINT16 : STOKER_UINT8, true,
                                     .max_pixels = 1 << 28};
            decoded whole = decode(file, options, NULL);
            assert_true(whole.status == STOKER_OK || mode == IMAGE_INDEX);
            if (whole.status == STOKER_OK)
                assert_int_equal(whole.pixels.pixel_stride, whole.shape[2] << wide);
            for (int i = 0; i < 10; i++)
                check_area(path, file, options, &whole, random_area(&stream, rgb->shape));
            decoded_free(&whole);
        }
    }
}

static void rectangles_match_the_whole_in_every_format_and_mode(void **state)
{
    (void)state;
    for_each_file(cut_rectangles);
}

static void try_every_prefix(const char *path, file_bytes file, const decoded *whole)
{
    static const image_rectangle corner = {0, 0, 1, 1};
    for (size_t size = 1; size < file.size; size++) {
        decoded cut = decode((file_bytes){file.data, size}, plain_rgb, &corner);
        if (cut.status == STOKER_OK ? !is_part_of(&cut, whole)
                                    : !strstr(cut.message, "(the file is truncated)"))
            fail_msg("%s, %zu of %zu bytes: \"%s\"", path, size, file.size, cut.message);
        if (cut.status == STOKER_OK) {
            decoded all = decode((file_bytes){file.data, size}, plain_rgb, NULL);
            assert_true(is_part_of(&all, whole));
            decoded_free(&all);
        }
        decoded_free(&cut);
    }
}

static void a_prefix_is_truncated_or_has_every_pixel(void **state)
{
    (void)state;
    for_each_file(try_every_prefix);
}

static void damage_at_random(const char *path, file_bytes file, const decoded *original)
{
    (void)original;
    const char *setting = getenv("STOKER_TEST_DAMAGE_ROUNDS");
    int64_t rounds = setting ? strtol(setting, NULL, 10) : 300;
    file_bytes damaged = {malloc(file.size), file.size};
    for (int64_t round = 0; round < rounds; round++) {
        random_stream stream = random_open(0, file.size, 0, round);
        memcpy(damaged.data, file.data, file.size);
        int64_t reach = round % 2 ? (int64_t)file.size : minimum((int64_t)file.size, 200);
        for (int64_t count = random_integer(&stream, 1, 4); count > 0; count--) {
            uint8_t value = round % 7 ? random_bits(&stream) : UINT8_MAX;
            damaged.data[random_integer(&stream, 0, reach)] = value;
        }
        image_options options = {round % 5, round % 3 ? STOKER_UINT8 : STOKER_UINT16, true,
                                 .max_pixels = 1 << 18};
        decoded whole = decode(damaged, options, NULL);
        if (whole.status != STOKER_OK && whole.status != STOKER_BAD_SAMPLE)
            fail_msg("%s, round %d: %s", path, (int)round, whole.message);
        if (whole.shape[0] > 0)
            check_area(path, damaged, options, &whole, random_area(&stream, whole.shape));
        decoded_free(&whole);
    }
    free(damaged.data);
}

static void damage_has_the_same_effect_on_every_rectangle(void **state)
{
    (void)state;
    for_each_file(damage_at_random);
}

static void fail_each_allocation(const char *path, file_bytes file, const decoded *whole)
{
    (void)path;
    for (int failing = 1; failing <= whole->allocations; failing++) {
        decoded result = decode_failing(file, plain_rgb, NULL, failing);
        assert_int_equal(result.status, STOKER_NO_MEMORY);
        decoded_free(&result);
    }
}

static void a_lack_of_memory_is_not_blamed_on_the_file(void **state)
{
    (void)state;
    for_each_file(fail_each_allocation);
}

static void set_tight_limits(const char *path, file_bytes file, const decoded *whole)
{
    (void)path;
    image_options options = plain_rgb;
    options.max_pixels = whole->shape[0] * whole->shape[1];
    decoded enough = decode(file, options, NULL);
    assert_int_equal(enough.status, STOKER_OK);
    decoded_free(&enough);
    options.max_pixels--;
    decoded refused = decode(file, options, NULL);
    assert_non_null(strstr(refused.message, "too many pixels"));
    assert_int_equal(refused.allocations, 0);
}

static void the_pixel_limit_comes_before_any_allocation(void **state)
{
    (void)state;
    for_each_file(set_tight_limits);
}

static void an_encoded_png_reads_back(void **state)
{
    (void)state;
    enum { WIDTH = 37, HEIGHT = 21 };
    uint8_t noise[HEIGHT * WIDTH * 3];
    random_stream stream = random_open(0, 0, 0, 0);
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = random_bits(&stream);
    void *png;
    size_t size;
    assert_int_equal(png_encode(noise, 0, HEIGHT, 3, &png, &size, NULL), STOKER_INVALID);
    assert_int_equal(png_encode(noise, WIDTH, HEIGHT, 3, &png, &size, NULL), STOKER_OK);
    decoded original = {.shape = {HEIGHT, WIDTH, 3},
                        .area = {0, 0, HEIGHT, WIDTH},
                        .pixels = {noise, 3 * WIDTH, 3}};
    check_equals_png("noise", &original, (file_bytes){png, size});
    free(png);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_corpus_decodes_to_its_expected_pixels),
        cmocka_unit_test(rectangles_match_the_whole_in_every_format_and_mode),
        cmocka_unit_test(a_prefix_is_truncated_or_has_every_pixel),
        cmocka_unit_test(damage_has_the_same_effect_on_every_rectangle),
        cmocka_unit_test(a_lack_of_memory_is_not_blamed_on_the_file),
        cmocka_unit_test(the_pixel_limit_comes_before_any_allocation),
        cmocka_unit_test(an_encoded_png_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
