/* The bodies of the device's JPEG kernels, run over their whole grids on the host, against the CPU.
 *
 * Given the names of files, it tries those instead. */
#include "check.h"
#include "jpeg_files.h"

#include <endian.h>

#include "codecs/jpeg/decoder.h"
#include "device/jpeg_runs.h"
#include "plain_device.h"

static arena memory;
static random_stream draws;
static device_pool *buffers;
static char **paths;

static int between(int64_t lowest, int64_t highest)
{
    return (int)random_integer(&draws, lowest, highest + 1);
}

/* ---- A seek index of one entry ---- */

static uint8_t entry[1 << 16];
static size_t entry_bytes, entry_room;

static const uint8_t *find(jpeg_index_store *self, const image_job *job, uint64_t key,
                           size_t *bytes)
{
    (void)self, (void)job, (void)key;
    *bytes = entry_bytes;
    return entry;
}

static size_t room(jpeg_index_store *self, size_t file_bytes)
{
    (void)self, (void)file_bytes;
    return entry_room;
}

static void keep(jpeg_index_store *self, uint64_t key, const uint8_t *made, size_t bytes)
{
    (void)self, (void)key;
    memcpy(entry, made, entry_bytes = bytes);
}

static jpeg_index_store one_entry = {find, room, keep};

/* ---- Decoding ---- */

static void *allocate(void *user, size_t bytes)
{
    return arena_take(user, bytes);
}

static void ignore(void *user, const char *message)
{
    (void)user, (void)message;
}

static const coded_image *open_coded(file_bytes file, image_options options)
{
    free_arrays();
    arena_reset(&memory);
    const image_job job = {file.data,
                           file.size,
                           options,
                           .user = &memory,
                           .allocate = allocate,
                           .warn = ignore,
                           .seek_index = &one_entry};
    return image_open_coded(&job);
}

static const uint8_t *run_kernels(const coded_image *coded, image_rectangle area, jpeg_runs *runs)
{
    staging pinned;
    device_jpeg jpeg;
    size_t scratch_bytes;
    staging_open(&pinned, buffers, buffers->staging_bytes);
    assert_true(jpeg_runs_plan(runs, coded, area, &memory));
    assert_true(runs->bytes <= coded->job.size);
    assert_ok(jpeg_runs_stage(runs, &pinned, &jpeg, &scratch_bytes, &failure));
    move_out(&pinned, &jpeg.tables, jpeg.table_count * sizeof(jpeg_huffman));
    move_out(&pinned, &jpeg.words, jpeg.word_count * sizeof(uint32_t));
    move_out(&pinned, &jpeg.runs, jpeg.run_count * sizeof(device_run));
    staging_close(&pinned, NULL, 0);
    size_t samples = (size_t)jpeg.mcus.height * jpeg.mcus.width * jpeg.block_count * 64;
    size_t pixels = size_round_up(area.height * area.width, GROUP_PIXELS) * coded->channels;
    assert_true(jpeg.samples + samples <= jpeg.target &&
                jpeg.target + pixels <= IN_SCRATCH + scratch_bytes);
    jpeg.samples = new_array(NULL, samples);
    jpeg.target = new_array(NULL, pixels);
    launch(DEVICE_DECODE, divide_up(jpeg.run_count, BLOCK_THREADS), &jpeg, 1, sizeof jpeg);
    launch(DEVICE_COLOUR, COLOUR_PARTS, &jpeg, 1, sizeof jpeg);
    return array_at(jpeg.target);
}

/* The first is the whole picture, and finds no entry. False if the device does not take the file.
 */
static bool check_areas(file_bytes file, image_options options, const decoded *whole, int count)
{
    entry_bytes = 0;
    entry_room = between(0, 3) ? (size_t)64 << between(0, 10) : 0;
    for (int i = 0; i < count; i++) {
        const coded_image *coded = open_coded(file, options);
        if (!coded)
            return false;
        assert_int_equal(whole->status, STOKER_OK);
        jpeg_runs runs;
        const image_rectangle area = i ? random_area(&draws, whole->shape) : whole->area;
        const uint8_t *found = run_kernels(coded, area, &runs);
        const size_t bytes = area.width * whole->shape[2];
        for (int64_t y = 0; y < area.height; y++)
            assert_memory_equal(found + y * bytes, pixel_at(whole, area.top + y, area.left), bytes);
    }
    return true;
}

static recipe any_recipe(int number)
{
    static const J_COLOR_SPACE spaces[] = {JCS_YCbCr, JCS_YCbCr, JCS_GRAYSCALE, JCS_RGB};
    const int most = number % 7 ? 90 : 5;
    return (recipe){between(1, most),
                    between(1, most),
                    spaces[between(0, 3)],
                    samplings[number % COUNT_OF(samplings)],
                    .restart_interval = between(0, 1) ? between(1, 9) : 0,
                    .orientation = between(1, 8),
                    .quality = between(0, 1) ? between(1, 100) : 0};
}

/* ---- Tests ---- */

TEST(every_sampling_orientation_and_spacing_of_points_gives_the_pixels_of_libjpeg)
{
    for (int i = 0; i < 240; i++) {
        recipe how = any_recipe(i);
        if (is_rare(how))
            continue;
        file_bytes file = make_jpeg(how);
        decoded whole = decode(file, plain_rgb, NULL);
        check_whole(file, how, &whole);
        assert_true(check_areas(file, plain_rgb, &whole, 6));
        decoded_free(&whole);
        free(file.data);
    }
}

TEST(a_picture_with_more_runs_and_pixels_than_one_turn_of_the_blocks_takes_is_whole)
{
    image_options grey = plain_rgb;
    grey.mode = IMAGE_GRAY;
    file_bytes file = make_jpeg((recipe){401, 299, JCS_GRAYSCALE, "11", .orientation = 6});
    decoded whole = decode(file, grey, NULL);
    assert_true(check_areas(file, grey, &whole, 4));
    decoded_free(&whole);
    free(file.data);
}

TEST(only_the_bytes_near_a_rectangle_are_sent)
{
    file_bytes file = make_jpeg((recipe){640, 480, JCS_YCbCr, "221111", .orientation = 1});
    entry_bytes = 0;
    entry_room = sizeof entry;
    for (int pass = 0; pass < 2; pass++) {
        jpeg_runs runs;
        run_kernels(open_coded(file, plain_rgb), (image_rectangle){200, 300, 60, 80}, &runs);
        assert_in_range(runs.bytes, 1, file.size / 16);
        assert_in_range(runs.longest, 1, 4 * 6);
    }
    free(file.data);
}

TEST(other_kinds_are_left_to_the_cpu)
{
    const recipe kinds[] = {{20, 20, JCS_YCbCr, "221111", PROGRESSIVE, .orientation = 1},
                            {20, 20, JCS_YCbCr, "221111", SCAN_PER_CHANNEL, .orientation = 1},
                            {20, 20, JCS_YCbCr, "221111", .arithmetic = true, .orientation = 1},
                            {20, 20, JCS_CMYK, "", .orientation = 1}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        file_bytes file = make_jpeg(kinds[i]);
        assert_null(open_coded(file, plain_rgb));
        free(file.data);
    }
}

TEST(a_damaged_file_is_left_to_the_cpu_or_has_its_pixels)
{
    int taken = 0, left = 0;
    for (int i = 0; i < 900; i++) {
        file_bytes file = make_jpeg(any_recipe(i % 4));
        for (int count = between(1, 2); count > 0; count--) {
            size_t first = between(0, 2) ? first_scan_data(file) : 0;
            file.data[between(minimum(first, file.size - 1), file.size - 1)] ^= 1 << between(0, 7);
            if (!memmem(file.data, file.size, "\xff\xda", 2))
                break;
        }
        file.size -= between(0, 9) ? 0 : between(1, 40);
        image_options options = plain_rgb;
        options.max_pixels = 1 << 16;
        decoded whole = decode(file, options, NULL);
        ++*(check_areas(file, options, &whole, 2) ? &taken : &left);
        decoded_free(&whole);
        free(file.data);
    }
    assert_true(taken > 100 && left > 100);
}

TEST(forged_points_keep_the_kernels_inside_their_memory)
{
    int forged = 0;
    for (int i = 0; i < 300; i++) {
        file_bytes file = make_jpeg(any_recipe(i % 4));
        entry_bytes = 0;
        entry_room = (size_t)64 << between(0, 6);
        decoded whole = decode(file, plain_rgb, NULL);
        assert_non_null(open_coded(file, plain_rgb));
        for (int round = 0; entry_bytes && round < 4; round++, forged++) {
            for (int count = between(1, 40); count > 0; count--) {
                size_t place = between(JPEG_ENTRY_HEADER_BYTES, entry_bytes - 1);
                /* A position's upper bytes are zero, and one far outside is simply not used. */
                if (entry[place] || !between(0, 9))
                    entry[place] = (uint8_t)between(0, 255);
            }
            uint64_t checksum = htole64(jpeg_index_hash(entry + 8, entry_bytes - 8));
            memcpy(entry, &checksum, sizeof checksum);
            const coded_image *coded = open_coded(file, plain_rgb);
            assert_non_null(coded->decoder->entry);
            jpeg_runs runs;
            run_kernels(coded, round ? random_area(&draws, whole.shape) : whole.area, &runs);
            for (uint32_t run = 1; run < runs.run_count; run++)
                assert_true(runs.runs[run].mcu >= runs.runs[run - 1].end_mcu);
        }
        decoded_free(&whole);
        free(file.data);
    }
    assert_true(forged > 600);
}

TEST(the_named_files_have_the_pixels_of_the_cpu)
{
    static uint8_t data[1 << 25];
    int taken = 0;
    for (char **path = paths; *path; path++) {
        FILE *stream = fopen(*path, "rb");
        assert_non_null(stream);
        file_bytes file = {data, fread(data, 1, sizeof data, stream)};
        fclose(stream);
        decoded whole = decode(file, plain_rgb, NULL);
        taken += check_areas(file, plain_rgb, &whole, 3);
        decoded_free(&whole);
    }
    print_message("The device took %d of them.\n", taken);
    assert_true(taken > 0);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest named[] = {
        cmocka_unit_test(the_named_files_have_the_pixels_of_the_cpu)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            every_sampling_orientation_and_spacing_of_points_gives_the_pixels_of_libjpeg),
        cmocka_unit_test(
            a_picture_with_more_runs_and_pixels_than_one_turn_of_the_blocks_takes_is_whole),
        cmocka_unit_test(only_the_bytes_near_a_rectangle_are_sent),
        cmocka_unit_test(other_kinds_are_left_to_the_cpu),
        cmocka_unit_test(a_damaged_file_is_left_to_the_cpu_or_has_its_pixels),
        cmocka_unit_test(forged_points_keep_the_kernels_inside_their_memory),
    };
    buffers = plain_device_open();
    if (!buffers)
        return 1;
    paths = arguments + 1;
    draws = random_open(0, 0, 0, 0);
    int failed = count > 1 ? cmocka_run_group_tests(named, NULL, NULL)
                           : cmocka_run_group_tests(tests, NULL, NULL);
    free_arrays();
    device_pool_release(buffers);
    arena_free(&memory);
    return failed;
}
