/* A seek index changes no pixel, whatever the file, the crop, or the state that an entry is in. */
#include "jpeg_files.h"

#include <endian.h>

#include "codecs/jpeg/index.h"

/* Holds one entry, and offers it for every file. */
typedef struct one_entry {
    jpeg_index_store store;
    size_t room;
    file_bytes entry;
    int made;
} one_entry;

static const uint8_t *find(jpeg_index_store *store, const image_job *job, uint64_t key,
                           size_t *bytes)
{
    (void)job, (void)key;
    *bytes = ((one_entry *)store)->entry.size;
    return ((one_entry *)store)->entry.data;
}

static size_t room(jpeg_index_store *store, size_t file_bytes)
{
    (void)file_bytes;
    return ((one_entry *)store)->room;
}

static void keep(jpeg_index_store *store, uint64_t key, const uint8_t *entry, size_t bytes)
{
    (void)key;
    one_entry *self = (one_entry *)store;
    assert_in_range(bytes, 1, self->room);
    free(self->entry.data);
    self->entry = (file_bytes){memcpy(malloc(bytes), entry, bytes), bytes};
    self->made++;
}

static one_entry kept;

static void start_index(size_t bytes)
{
    free(kept.entry.data);
    kept = (one_entry){{find, room, keep}, .room = bytes};
    test_store = &kept.store;
}

static int stop_index(void **state)
{
    (void)state;
    start_index(0);
    test_store = NULL;
    return 0;
}

static decoded decode_plainly(file_bytes file)
{
    jpeg_index_store *store = test_store;
    test_store = NULL;
    decoded whole = decode(file, plain_rgb, NULL);
    test_store = store;
    return whole;
}

/* Falling back on libjpeg would hide a wrong point. */
static void check_indexed_area(const char *name, file_bytes file, const decoded *whole,
                               image_rectangle area)
{
    left_to_libjpeg = 0;
    decoded part = decode(file, plain_rgb, &area);
    if (!is_part_of(&part, whole) || part.warnings || left_to_libjpeg)
        fail_msg("%s: top %d, left %d, height %d, width %d", name, (int)area.top, (int)area.left,
                 (int)area.height, (int)area.width);
    decoded_free(&part);
}

/* The rooms give a point every few rows, about one in each row, and several. */
static void check_recipe(recipe how, int rectangles)
{
    static const size_t rooms[] = {50, 130, 300, 10000};
    char name[128];
    snprintf(name, sizeof name, "%dx%d, sampling %s, restart %d, orientation %d, quality %d",
             how.width, how.height, how.sampling, how.restart_interval, how.orientation,
             how.quality);
    if (is_rare(how))
        return;
    file_bytes file = make_jpeg(how);
    decoded whole = decode_plainly(file);
    check_whole(file, how, &whole);
    random_stream stream = random_open(0, hash_string(HASH_START, name), 0, 0);
    for (size_t i = 0; i < COUNT_OF(rooms); i++) {
        start_index(how.scans == PROGRESSIVE ? 5 * rooms[i] + 100 : rooms[i]);
        for (int j = 0; j < rectangles; j++)
            check_indexed_area(name, file, &whole, random_area(&stream, whole.shape));
        check_indexed_area(name, file, &whole, whole.area);
        assert_int_equal(kept.made, 1);
    }
    decoded_free(&whole);
    free(file.data);
}

static void crops_match_for_every_sampling_size_and_restart_interval(void **state)
{
    (void)state;
    static const int sizes[][2] = {{1, 1}, {3, 90}, {150, 2}, {33, 35}, {128, 64}, {203, 131}};
    static const int intervals[] = {0, 1, 4, 7};
    for (size_t sampling = 0; sampling < COUNT_OF(samplings); sampling++)
        for (size_t size = 0; size < COUNT_OF(sizes); size++)
            for (size_t interval = 0; interval < COUNT_OF(intervals); interval++)
                for (int scans = ONE_SCAN; scans <= PROGRESSIVE; scans++)
                    check_recipe((recipe){sizes[size][0], sizes[size][1], JCS_YCbCr,
                                          samplings[sampling], scans,
                                          .restart_interval = intervals[interval]},
                                 minimum(sizes[size][0] * sizes[size][1], 8));
}

static void crops_match_for_every_orientation_and_colour_space(void **state)
{
    (void)state;
    static const J_COLOR_SPACE spaces[] = {JCS_YCbCr, JCS_RGB, JCS_GRAYSCALE, JCS_YCCK};
    for (int orientation = 1; orientation <= 8; orientation++)
        for (size_t space = 0; space < COUNT_OF(spaces); space++)
            for (int sampling = 0; sampling < 4; sampling++)
                check_recipe((recipe){139, 77, spaces[space], samplings[sampling], orientation % 2,
                                      .orientation = orientation},
                             6);
}

static void crops_match_at_every_quality_with_fitted_huffman_tables(void **state)
{
    (void)state;
    for (int quality = 1; quality <= 100; quality++)
        check_recipe((recipe){203, 90, JCS_YCbCr, samplings[quality % 4], quality / 4 % 2,
                              .restart_interval = quality % 3 ? 0 : quality / 3,
                              .quality = quality},
                     5);
}

static void an_entry_is_the_same_whichever_crop_made_it(void **state)
{
    (void)state;
    file_bytes file = make_jpeg((recipe){203, 131, JCS_YCbCr, "221111", .restart_interval = 5});
    decoded memory = {0};
    start_index(400);
    assert_true(jpeg_index_file(&(image_job){.data = file.data,
                                             .size = file.size,
                                             .user = &memory,
                                             .allocate = test_allocate,
                                             .seek_index = test_store}));
    file_bytes first = kept.entry;
    kept.entry.data = NULL;
    random_stream stream = random_open(0, 0, 0, 0);
    for (int i = 0; i < 50; i++) {
        start_index(400);
        image_rectangle area = random_area(&stream, (int64_t[]){131, 203, 3});
        decoded part = decode(file, plain_rgb, &area);
        assert_int_equal(kept.entry.size, first.size);
        assert_memory_equal(kept.entry.data, first.data, first.size);
        decoded_free(&part);
    }
    decoded_free(&memory);
    free(first.data);
    free(file.data);
}

static void an_entry_with_any_bit_changed_or_any_end_lost_is_made_again(void **state)
{
    (void)state;
    static const image_rectangle area = {30, 40, 20, 30};
    file_bytes file = make_jpeg((recipe){80, 56, JCS_YCbCr, .sampling = "111111"});
    decoded whole = decode_plainly(file);
    start_index(200);
    check_area("sound", file, plain_rgb, &whole, area);
    for (size_t bit = 0, bytes = kept.entry.size; bit < 8 * bytes; bit++) {
        int made = kept.made;
        kept.entry.data[bit / 8] ^= 1 << bit % 8;
        check_area("changed", file, plain_rgb, &whole, area);
        kept.entry.size = bit / 8;
        check_area("cut", file, plain_rgb, &whole, area);
        assert_int_equal(kept.made, made + 2);
    }
    decoded_free(&whole);
    free(file.data);
}

/* Makes the kept entry pass every check as that of `file`. */
static void forge_entry(file_bytes file)
{
    uint64_t key = htole64(jpeg_index_hash(file.data, file.size));
    uint8_t *checked = kept.entry.data + sizeof(uint64_t);
    memcpy(checked, &key, sizeof key);
    uint64_t checksum = htole64(jpeg_index_hash(checked, kept.entry.size - sizeof(uint64_t)));
    memcpy(kept.entry.data, &checksum, sizeof checksum);
}

/* It can give wrong pixels. A sanitizer sees whether it leads out of bounds. */
static void a_forged_entry_gives_a_picture_or_a_bad_sample(void **state)
{
    (void)state;
    enum { ROUNDS = 1000 };
    int believed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        random_stream stream = random_open(0, 0, 0, round);
        file_bytes file = make_jpeg((recipe){93, 61, JCS_YCbCr, samplings[round % 5], round / 5 % 2,
                                             .restart_interval = round % 3 * 7});
        start_index(random_integer(&stream, 200, 1000));
        decoded sound = decode(file, plain_rgb, NULL);
        for (int i = 0; i < 20; i++)
            kept.entry.data[random_integer(&stream, JPEG_ENTRY_HEADER_BYTES,
                                           (int64_t)kept.entry.size - 1)] = random_bits(&stream);
        /* The entry also spares a damaged file its walk. */
        for (int i = 0; i < round % 4; i++)
            file.data[random_integer(&stream, (int64_t)first_scan_data(file),
                                     (int64_t)file.size - 1)] = random_bits(&stream);
        forge_entry(file);
        image_rectangle area = random_area(&stream, sound.shape);
        decoded part = decode(file, plain_rgb, &area);
        assert_true(part.status == STOKER_OK || part.status == STOKER_BAD_SAMPLE);
        believed += kept.made == 1;
        decoded_free(&part);
        decoded_free(&sound);
        free(file.data);
    }
    assert_int_equal(believed, ROUNDS);
}

static void a_changed_file_does_not_use_the_entry_of_the_old_one(void **state)
{
    (void)state;
    for (int round = 0; round < 1500; round++) {
        recipe how = {93,
                      61,
                      JCS_YCbCr,
                      samplings[round % 4],
                      round / 4 % 2,
                      .restart_interval = round % 3 * 2};
        file_bytes file = make_jpeg(how);
        start_index(1000);
        decoded old = decode(file, plain_rgb, &(image_rectangle){0, 0, 1, 1});
        assert_int_equal(kept.made, 1);

        int64_t first = (int64_t)first_scan_data(file);
        random_stream stream = random_open(0, 0, 0, round);
        int64_t place = random_integer(&stream, first, (int64_t)file.size - 3);
        file.data[place] = round % 7 ? random_bits(&stream) : UINT8_MAX;
        decoded whole = decode_plainly(file);
        if (whole.status == STOKER_OK && LIBJPEG_OVERFLOWS_ALIKE)
            check_whole(file, how, &whole);
        for (int i = 0; i < 3; i++)
            check_area("changed", file, plain_rgb, &whole, random_area(&stream, whole.shape));
        decoded_free(&old);
        decoded_free(&whole);
        free(file.data);
    }
}

static void files_of_other_kinds_and_files_with_no_room_get_no_entry(void **state)
{
    (void)state;
    static const recipe kinds[] = {{64, 64, JCS_YCbCr, "111111", .scans = COARSE_ONLY},
                                   {64, 64, JCS_YCbCr, "111111", .scans = SCAN_PER_CHANNEL},
                                   {64, 64, JCS_YCbCr, "111111", .arithmetic = true},
                                   {64, 64, JCS_YCbCr, .sampling = "421111"},
                                   {64, 64, JCS_YCbCr, .sampling = "111111"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        file_bytes file = make_jpeg(kinds[i]);
        decoded whole = decode_plainly(file);
        start_index(i + 1 < COUNT_OF(kinds) ? 1000 : 30);
        check_area("other", file, plain_rgb, &whole, (image_rectangle){20, 20, 30, 30});
        assert_int_equal(kept.made, 0);
        decoded_free(&whole);
        free(file.data);
    }
}

static void running_out_of_memory_at_any_point_is_reported(void **state)
{
    (void)state;
    for (int pass = 0; pass < 4; pass++) {
        file_bytes file = make_jpeg((recipe){80, 56, JCS_YCbCr, "111111", .scans = pass / 2});
        if (pass % 2 == 0)
            start_index(1000);
        stoker_status status = STOKER_NO_MEMORY;
        for (int failing = 1; status == STOKER_NO_MEMORY; failing++) {
            decoded result = decode_failing(file, plain_rgb, NULL, failing);
            status = result.status;
            decoded_free(&result);
        }
        assert_int_equal(status, STOKER_OK);
        assert_int_equal(kept.made, 1);
        free(file.data);
    }
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, stop_index)
    const struct CMUnitTest tests[] = {
        TEST(crops_match_for_every_sampling_size_and_restart_interval),
        TEST(crops_match_for_every_orientation_and_colour_space),
        TEST(crops_match_at_every_quality_with_fitted_huffman_tables),
        TEST(an_entry_is_the_same_whichever_crop_made_it),
        TEST(an_entry_with_any_bit_changed_or_any_end_lost_is_made_again),
        TEST(a_forged_entry_gives_a_picture_or_a_bad_sample),
        TEST(a_changed_file_does_not_use_the_entry_of_the_old_one),
        TEST(files_of_other_kinds_and_files_with_no_room_get_no_entry),
        TEST(running_out_of_memory_at_any_point_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
