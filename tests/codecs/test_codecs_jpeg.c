/* Any rectangle of any JPEG has the pixels that libjpeg gives for the whole picture. */
#include "jpeg_files.h"

static void check_recipe(recipe how, int rectangles)
{
    char name[128];
    snprintf(name, sizeof name, "%dx%d, sampling %s, scans %d, restart %d, orientation %d",
             how.width, how.height, how.sampling, how.scans, how.restart_interval, how.orientation);
    file_bytes file = make_jpeg(how);
    left_to_libjpeg = 0;
    decoded whole = decode(file, plain_rgb, NULL);
    assert_string_equal(whole.message, "");
    assert_int_equal(whole.warnings, 0);
    check_whole(file, how, &whole);
    random_stream stream = random_open(0, hash_string(HASH_START, name), 0, 0);
    for (int i = 0; i < rectangles; i++)
        check_area(name, file, plain_rgb, &whole, random_area(&stream, whole.shape));
    assert_int_equal(left_to_libjpeg, is_rare(how) ? 1 + rectangles : 0);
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
    static const J_COLOR_SPACE spaces[] = {JCS_YCbCr, JCS_RGB, JCS_GRAYSCALE, JCS_YCCK, JCS_CMYK};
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
        for (int scans = ONE_SCAN; scans <= PROGRESSIVE; scans++)
            check_recipe((recipe){203, 90, JCS_YCbCr, samplings[quality % 4], scans,
                                  quality % 3 ? 0 : quality / 3, false, 0, quality},
                         10);
}

static int stop_reducing(void **state)
{
    (void)state;
    test_halvings = 0;
    return 0;
}

static void reduced_rectangles_match_for_every_sampling(void **state)
{
    (void)state;
    static const int sizes[][2] = {{1, 1}, {7, 40}, {33, 35}, {64, 64}, {203, 131}};
    for (test_halvings = 1; test_halvings <= 3; test_halvings++)
        for (size_t sampling = 0; sampling < COUNT_OF(samplings); sampling++)
            for (size_t size = 0; size < COUNT_OF(sizes); size++)
                for (int scans = ONE_SCAN; scans <= PROGRESSIVE; scans++)
                    check_recipe((recipe){sizes[size][0], sizes[size][1], JCS_YCbCr,
                                          samplings[sampling], .scans = scans},
                                 10);
}

/* The components of RGB share their tables, so a lane that starts at a guess may never fall into
 * step with the MCUs. */
static void large_scans_match_whether_or_not_guesses_succeed(void **state)
{
    (void)state;
    for (int i = 0; i < 12; i++)
        check_recipe((recipe){640, 333, i % 3 ? JCS_YCbCr : JCS_RGB, samplings[i % 4],
                              .restart_interval = i / 8 * 1500, .quality = 100 - 8 * i},
                     5);
}

/* With tables that no encoder would write, each stage of the inverse DCT overflows. */
static void coefficients_out_of_range_give_what_libjpeg_gives_on_x86(void **state)
{
    (void)state;
    for (int round = 0; LIBJPEG_OVERFLOWS_ALIKE && round < 200; round++) {
        recipe how = {64, 48, JCS_YCbCr, "111111", round % 2, .quality = 1 + round / 2};
        file_bytes file = make_jpeg(how);
        random_stream stream = random_open(0, 0, 0, round);
        uint8_t *table = memmem(file.data, file.size, "\xff\xdb", 2);
        for (int i = 5; i < table[3] + 2; i++)
            table[i] = round % 3 ? random_bits(&stream) : UINT8_MAX;
        decoded whole = decode(file, plain_rgb, NULL);
        assert_string_equal(whole.message, "");
        check_whole(file, how, &whole);
        decoded_free(&whole);
        free(file.data);
    }
}

static void a_damaged_scan_is_refused_or_is_what_libjpeg_makes_of_it(void **state)
{
    (void)state;
    enum { ROUNDS = 3000 };
    int refused = 0, warned_of = 0;
    for (int round = 0; round < ROUNDS; round++) {
        recipe how = {round % 11 ? 61 : 200,
                      45,
                      JCS_YCbCr,
                      samplings[round % 13 ? round % 4 : 6],
                      round / 4 % 2,
                      .restart_interval = round % 3 * 2,
                      .quality = round % 5 * 25};
        file_bytes file = make_jpeg(how);
        random_stream stream = random_open(0, 0, 0, round);
        int64_t place =
            random_integer(&stream, (int64_t)first_scan_data(file), (int64_t)file.size - 3);
        file.data[place] = round % 7 ? random_bits(&stream) : UINT8_MAX;

        decoded whole = decode(file, plain_rgb, NULL);
        assert_int_equal(whole.warnings, 0);
        if (whole.status != STOKER_OK)
            assert_non_null(strstr(whole.message, "JPEG"));
        else if (LIBJPEG_OVERFLOWS_ALIKE)
            warned_of += check_whole(file, how, &whole) > 0;
        refused += whole.status == STOKER_BAD_SAMPLE;
        check_area("damaged", file, plain_rgb, &whole, random_area(&stream, whole.shape));
        decoded_free(&whole);
        free(file.data);
    }
    /* A changed value leaves no trace, and stray bytes can look like padding. */
    assert_in_range(refused, ROUNDS / 4, ROUNDS * 3 / 4);
    assert_in_range(warned_of, 0, refused / 10);
}

/* The result is to free(). */
static file_bytes splice(file_bytes file, size_t place, size_t removed, const char *added,
                         size_t count)
{
    file_bytes changed = {malloc(file.size + count), file.size + count - removed};
    uint8_t *next = mempcpy(mempcpy(changed.data, file.data, place), added, count);
    memcpy(next, file.data + place + removed, file.size - place - removed);
    return changed;
}

static size_t place_of(file_bytes file, const char *marker)
{
    return (uint8_t *)memmem(file.data, file.size, marker, 2) - file.data;
}

static void a_lost_piece_is_refused_whatever_the_crop(void **state)
{
    (void)state;
    for (int i = 0; i < 12; i++) {
        file_bytes file = make_jpeg((recipe){160, 120, JCS_YCbCr, i % 3 ? "221111" : "421111",
                                             i % 2, .restart_interval = i / 6 * 5});
        file_bytes damaged = splice(file, file.size - 700, 500, "", 0);
        decoded corner = decode(damaged, plain_rgb, &(image_rectangle){0, 0, 1, 1});
        assert_int_equal(corner.status, STOKER_BAD_SAMPLE);
        assert_non_null(strstr(corner.message, "damaged JPEG: "));
        decoded_free(&corner);
        free(damaged.data);
        free(file.data);
    }
}

static void a_lost_channel_is_refused(void **state)
{
    (void)state;
    file_bytes file = make_jpeg((recipe){40, 30, JCS_YCbCr, "111111", .scans = SCAN_PER_CHANNEL});
    size_t last_scan = file.size - 2;
    while (memcmp(file.data + last_scan, "\xff\xda", 2) != 0)
        last_scan--;
    file_bytes damaged = splice(file, last_scan, file.size - 2 - last_scan, "", 0);
    decoded result = decode(damaged, plain_rgb, NULL);
    assert_string_equal(result.message, "damaged JPEG: no scan has its channel 3");
    decoded_free(&result);
    free(damaged.data);
    free(file.data);
}

static void check_same_picture(file_bytes changed, const decoded *whole)
{
    left_to_libjpeg = 0;
    decoded result = decode(changed, plain_rgb, NULL);
    assert_string_equal(result.message, "");
    assert_true(is_part_of(&result, whole));
    assert_int_equal(result.warnings + left_to_libjpeg, 0);
    decoded_free(&result);
    free(changed.data);
}

static void harmless_quirks_change_nothing(void **state)
{
    (void)state;
    for (int scans = ONE_SCAN; scans <= PROGRESSIVE; scans++) {
        file_bytes file =
            make_jpeg((recipe){90, 70, JCS_YCbCr, "221111", scans, .restart_interval = 3});
        decoded whole = decode(file, plain_rgb, NULL);
        const size_t places[] = {place_of(file, "\xff\xdb"), place_of(file, "\xff\xd1"),
                                 file.size - 2, file.size};
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            check_same_picture(splice(file, places[i], 0, "\0\0\0\0\0", 5), &whole);
            check_same_picture(splice(file, places[i], 0, "\xff\xff", 2), &whole);
            check_same_picture(splice(file, places[i], 0, "stray bytes", 11), &whole);
        }
        if (scans == ONE_SCAN) {
            /* As Motion JPEG has it, with no Huffman tables. */
            size_t tables = place_of(file, "\xff\xc4");
            check_same_picture(splice(file, tables, place_of(file, "\xff\xdd") - tables, "", 0),
                               &whole);
            check_same_picture(splice(file, first_scan_data(file) - 2, 1, "", 1), &whole);
        }
        decoded_free(&whole);
        free(file.data);
    }
}

static void a_header_may_leave_out_the_bottom_of_the_picture(void **state)
{
    (void)state;
    for (int restart = 0; restart <= 7; restart += 7) {
        file_bytes file =
            make_jpeg((recipe){90, 200, JCS_YCbCr, "111111", .restart_interval = restart});
        decoded whole = decode(file, plain_rgb, NULL);
        for (char height = 1; height < 120; height += 8)
            check_same_picture(splice(file, place_of(file, "\xff\xc0") + 6, 1, &height, 1), &whole);
        decoded_free(&whole);
        free(file.data);
    }
}

static void a_rare_kind_may_pad_its_intervals_with_zeros(void **state)
{
    (void)state;
    file_bytes file = make_jpeg((recipe){90, 70, JCS_YCbCr, "421111", .restart_interval = 3});
    decoded whole = decode(file, plain_rgb, NULL);
    for (int round = 0; round < 10; round++) {
        for (size_t place = file.size - 2; place > first_scan_data(file); place--) {
            if (file.data[place] == UINT8_MAX && (file.data[place + 1] & ~7) == JPEG_RST0) {
                file_bytes padded = splice(file, place, 0, "", 1);
                free(file.data);
                file = padded;
            }
        }
        decoded result = decode(file, plain_rgb, NULL);
        assert_string_equal(result.message, "");
        assert_true(is_part_of(&result, &whole));
        decoded_free(&result);
    }
    decoded_free(&whole);
    free(file.data);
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
    assert_in_range(part.allocated_bytes, 1, file.size + 256 * KIB);
    assert_in_range(part.pixels.row_stride, 3 * 30, 3 * 64);
    decoded_free(&part);
    free(file.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rectangles_match_for_every_sampling_size_and_scan_plan),
        cmocka_unit_test(rectangles_match_for_every_orientation_and_colour_space),
        cmocka_unit_test(every_first_row_and_every_pair_of_edges_matches),
        cmocka_unit_test(every_quality_matches_with_fitted_huffman_tables),
        cmocka_unit_test_teardown(reduced_rectangles_match_for_every_sampling, stop_reducing),
        cmocka_unit_test(large_scans_match_whether_or_not_guesses_succeed),
        cmocka_unit_test(coefficients_out_of_range_give_what_libjpeg_gives_on_x86),
        cmocka_unit_test(a_damaged_scan_is_refused_or_is_what_libjpeg_makes_of_it),
        cmocka_unit_test(a_lost_piece_is_refused_whatever_the_crop),
        cmocka_unit_test(a_lost_channel_is_refused),
        cmocka_unit_test(harmless_quirks_change_nothing),
        cmocka_unit_test(a_rare_kind_may_pad_its_intervals_with_zeros),
        cmocka_unit_test(a_header_may_leave_out_the_bottom_of_the_picture),
        cmocka_unit_test(a_cut_file_is_truncated_unless_only_its_end_marker_is_missing),
        cmocka_unit_test(a_file_does_not_get_the_tables_of_the_one_before),
        cmocka_unit_test(a_small_rectangle_takes_little_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
