/* Any rectangle of any JPEG has the pixels that libjpeg gives for the whole picture. */
#include "jpeg_files.h"

static void check_recipe(recipe how, int rectangles)
{
    char name[128];
    snprintf(name, sizeof name, "%dx%d, sampling %s, scans %d, restart %d, orientation %d",
             how.width, how.height, how.sampling, how.scans, how.restart_interval, how.orientation);
    file_bytes file = make_jpeg(how);
    decoded whole = decode(file, plain_rgb, NULL);
    assert_string_equal(whole.message, "");
    assert_int_equal(whole.warnings, 0);
    if (how.space != JCS_YCCK)
        check_whole(file, how, &whole);
    random_stream stream = random_open(0, hash_string(HASH_START, name), 0, 0);
    for (int i = 0; i < rectangles; i++)
        check_area(name, file, plain_rgb, &whole, random_area(&stream, whole.shape));
    decoded_free(&whole);
    free(file.data);
}

static void rectangles_match_for_every_sampling_size_and_scan_plan(void **state)
{
    (void)state;
    static const int sizes[][2] = {{1, 1},  {2, 3},   {3, 40},  {4, 17},  {5, 5},   {40, 2},
                                   {17, 1}, {18, 18}, {33, 35}, {64, 64}, {97, 66}, {70, 131}};
    for (size_t sampling = 0; sampling < COUNT_OF(samplings); sampling++)
        for (size_t size = 0; size < COUNT_OF(sizes); size++)
            for (int scans = 0; scans < PLANS; scans++)
                for (int restart = 0; restart <= 3; restart += 3)
                    check_recipe((recipe){sizes[size][0], sizes[size][1], JCS_YCbCr,
                                          samplings[sampling], scans, restart, false, 0, 0},
                                 minimum(sizes[size][0] * sizes[size][1], 25));
}

static void rectangles_match_for_every_orientation_and_colour_space(void **state)
{
    (void)state;
    static const J_COLOR_SPACE spaces[] = {JCS_YCbCr, JCS_RGB, JCS_GRAYSCALE, JCS_YCCK};
    for (int orientation = 1; orientation <= 8; orientation++)
        for (size_t space = 0; space < COUNT_OF(spaces); space++)
            for (int sampling = 0; sampling < 4; sampling++)
                for (int scans = ONE_SCAN; scans <= PROGRESSIVE; scans++)
                    check_recipe((recipe){75, 53, spaces[space], samplings[sampling], scans, 0,
                                          orientation == 1, orientation, 0},
                                 25);
}

static void every_first_row_and_every_pair_of_edges_matches(void **state)
{
    (void)state;
    enum { WIDTH = 51, HEIGHT = 99 };
    for (size_t sampling = 0; sampling < COUNT_OF(samplings); sampling++) {
        const char *name = samplings[sampling];
        file_bytes file = make_jpeg((recipe){WIDTH, HEIGHT, JCS_YCbCr, .sampling = name});
        decoded whole = decode(file, plain_rgb, NULL);
        for (int top = 0; top < HEIGHT; top++)
            check_area(name, file, plain_rgb, &whole, (image_rectangle){top, 20, HEIGHT - top, 20});
        for (int left = 0; left < WIDTH; left++)
            for (int width = 1; left + width <= WIDTH; width++)
                check_area(name, file, plain_rgb, &whole, (image_rectangle){0, left, 3, width});
        decoded_free(&whole);
        free(file.data);
    }
}

static void every_quality_matches_with_fitted_huffman_tables(void **state)
{
    (void)state;
    for (int quality = 1; quality <= 100; quality++)
        check_recipe((recipe){203, 90, JCS_YCbCr, samplings[quality % 4], ONE_SCAN,
                              quality % 3 ? 0 : quality / 3, false, 0, quality},
                     10);
}

static void a_damaged_scan_gives_what_libjpeg_makes_of_it(void **state)
{
    (void)state;
    int warned = 0;
    for (int round = 0; round < 3000; round++) {
        recipe how = {61,
                      45,
                      JCS_YCbCr,
                      samplings[round % 4],
                      .restart_interval = round % 3 * 2,
                      .quality = round % 5 * 25};
        file_bytes file = make_jpeg(how);
        const uint8_t *scan_header = memmem(file.data, file.size, "\xff\xda", 2);
        int64_t first = scan_header + 2 + scan_header[3] - file.data;
        random_stream stream = random_open(0, 0, 0, round);
        int64_t place = random_integer(&stream, first, (int64_t)file.size - 3);
        file.data[place] = round % 7 ? random_bits(&stream) : UINT8_MAX;

        decoded whole = decode(file, plain_rgb, NULL);
        assert_string_equal(whole.message, "");
        check_whole(file, how, &whole);
        check_area("damaged", file, plain_rgb, &whole, random_area(&stream, whole.shape));
        warned += whole.warnings;
        decoded_free(&whole);
        free(file.data);
    }
    assert_true(warned > 0);
}

static void a_cut_file_is_truncated_unless_only_its_end_marker_is_missing(void **state)
{
    (void)state;
    static const image_rectangle corner = {0, 0, 1, 1};
    for (int scans = ONE_SCAN; scans <= SCAN_PER_CHANNEL; scans++) {
        for (int restart = 0; restart <= 2; restart++) {
            file_bytes file =
                make_jpeg((recipe){40, 35, JCS_YCbCr, "221111", scans, restart, false, 0, 0});
            decoded whole = decode(file, plain_rgb, NULL);
            for (size_t size = 1; size < file.size; size++) {
                decoded cut = decode((file_bytes){file.data, size}, plain_rgb, &corner);
                if (size >= file.size - 2 ? !is_part_of(&cut, &whole) || cut.warnings
                                          : !strstr(cut.message, "(the file is truncated)"))
                    fail_msg("scans %d, restart %d, %zu of %zu bytes: \"%s\"", scans, restart, size,
                             file.size, cut.message);
                decoded_free(&cut);
            }
            decoded_free(&whole);
            free(file.data);
        }
    }
}

static void a_file_does_not_get_the_tables_of_the_one_before(void **state)
{
    (void)state;
    file_bytes file = make_jpeg((recipe){16, 16, JCS_YCbCr, .sampling = "111111"});
    decoded good = decode(file, plain_rgb, NULL);
    assert_int_equal(good.status, STOKER_OK);
    uint8_t *table = memmem(file.data, file.size, "\xff\xdb", 2);
    table[1] = JPEG_COM;
    decoded bad = decode(file, plain_rgb, NULL);
    assert_non_null(strstr(bad.message, "Quantization table 0x00 was not defined"));
    decoded_free(&good);
    decoded_free(&bad);
    free(file.data);
}

static void a_small_rectangle_takes_little_memory(void **state)
{
    (void)state;
    file_bytes file = make_jpeg((recipe){800, 600, JCS_YCbCr, .sampling = "221111"});
    decoded part = decode(file, plain_rgb, &(image_rectangle){100, 200, 20, 30});
    assert_in_range(part.allocated_bytes, 1, file.size + 100 * KIB);
    assert_in_range(part.pixels.row_stride, 3 * 30, 3 * 64);
    decoded_free(&part);
    free(file.data);
}

/* Handing a scan back to libjpeg changes no pixel, and shows only in time and memory. */
static void an_undamaged_file_is_decoded_only_once(void **state)
{
    (void)state;
    enum { WIDTH = 640, HEIGHT = 320 };
    for (int i = 0; i < 8; i++) {
        file_bytes file =
            make_jpeg((recipe){WIDTH, HEIGHT, JCS_YCbCr, samplings[i % 4],
                               .restart_interval = i / 4 * 7, .quality = 100 - 9 * i});
        decoded whole = decode(file, plain_rgb, NULL);
        assert_int_equal(whole.status, STOKER_OK);
        assert_in_range(whole.allocated_bytes, 1, 3 * WIDTH * HEIGHT + file.size + 100 * KIB);
        decoded_free(&whole);
        free(file.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rectangles_match_for_every_sampling_size_and_scan_plan),
        cmocka_unit_test(rectangles_match_for_every_orientation_and_colour_space),
        cmocka_unit_test(every_first_row_and_every_pair_of_edges_matches),
        cmocka_unit_test(every_quality_matches_with_fitted_huffman_tables),
        cmocka_unit_test(a_damaged_scan_gives_what_libjpeg_makes_of_it),
        cmocka_unit_test(a_cut_file_is_truncated_unless_only_its_end_marker_is_missing),
        cmocka_unit_test(a_file_does_not_get_the_tables_of_the_one_before),
        cmocka_unit_test(a_small_rectangle_takes_little_memory),
        cmocka_unit_test(an_undamaged_file_is_decoded_only_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
