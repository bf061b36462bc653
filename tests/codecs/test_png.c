/* The PNG decoder against libpng, on generated files of every kind: sound, damaged and huge. */
#include "picture_files.h"

#include <png.h>
#include <zlib.h>

static const image_options every_bit = {IMAGE_RGBA, STOKER_UINT16, .max_pixels = 1 << 16};
static random_stream stream;

static int below(int64_t limit)
{
    return (int)random_integer(&stream, 0, limit);
}

static void add_colours(png_structp writer, png_infop info, int type, int depth)
{
    png_color entries[256];
    uint8_t alphas[256];
    const int count = 1 << minimum(depth, 8);
    for (int i = 0; i < count; i++) {
        entries[i] = (png_color){below(256), below(256), below(256)};
        alphas[i] = below(256);
    }
    if (type == PNG_COLOR_TYPE_PALETTE)
        png_set_PLTE(writer, info, entries, count);
    if (!(type & PNG_COLOR_MASK_ALPHA) && below(2))
        png_set_tRNS(writer, info, alphas, 1 + below(count), &(png_color_16){0});
}

/* Rows repeat after 16, so that a huge picture is quick to make. */
static file_bytes write_png(int height, int width, int type, int depth, bool interlaced)
{
    file_bytes file;
    FILE *target = open_memstream((char **)&file.data, &file.size);
    png_structp writer = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(writer);
    png_init_io(writer, target);
    png_set_IHDR(writer, info, width, height, depth, type, interlaced, 0, 0);
    add_colours(writer, info, type, depth);
    png_set_compression_level(writer, height > 1000 ? 1 : below(10));
    png_set_compression_buffer_size(writer, below(2) ? 8192 : 7 + below(200));
    png_set_filter(writer, 0,
                   height < 1000 && below(2) ? PNG_ALL_FILTERS : PNG_FILTER_NONE << below(5));
    png_write_info(writer, info);
    const size_t stride = png_get_rowbytes(writer, info);
    uint8_t *values = malloc(16 * stride);
    for (size_t i = 0; i < 16 * stride; i++)
        values[i] = below(height > 1000 ? 300 : 2) ? 0 : below(256);
    for (int pass = png_set_interlace_handling(writer); pass > 0; pass--) {
        for (int y = 0; y < height; y++)
            png_write_row(writer, values + y % 16 * stride);
    }
    png_write_end(writer, info);
    png_destroy_write_struct(&writer, &info);
    fclose(target);
    free(values);
    return file;
}

static file_bytes any_png(int64_t round)
{
    static const int kinds[][2] = {{0, 1}, {0, 2}, {0, 4}, {0, 8}, {0, 16}, {2, 8}, {2, 16}, {3, 1},
                                   {3, 2}, {3, 4}, {3, 8}, {4, 8}, {4, 16}, {6, 8}, {6, 16}};
    const int *kind = kinds[round % COUNT_OF(kinds)];
    stream = random_open(0, 0, 0, round);
    int height = (int)random_extent(&stream, 50), width = (int)random_extent(&stream, 50);
    return write_png(height, width, kind[0], kind[1], below(2));
}

static void count_warning(png_structp reader, const char *message)
{
    (void)message;
    ((decoded *)png_get_error_ptr(reader))->warnings++;
}

static void give_up(png_structp reader, const char *message)
{
    (void)message;
    png_longjmp(reader, 1);
}

static void read_rows(png_structp reader, png_infop info, bool wide, decoded *result)
{
    if (setjmp(png_jmpbuf(reader)))
        return;
    png_set_user_limits(reader, wide ? 256 : 8192, wide ? 256 : 8192);
    png_read_info(reader, info);
    if (wide) {
        png_set_expand_16(reader);
        png_set_gray_to_rgb(reader);
        png_set_add_alpha(reader, UINT16_MAX, PNG_FILLER_AFTER);
        if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
            png_set_swap(reader);
    }
    const int64_t passes = png_set_interlace_handling(reader);
    png_read_update_info(reader, info);
    const int64_t stride = (int64_t)png_get_rowbytes(reader, info);
    const int64_t height = png_get_image_height(reader, info);
    result->blocks[0] = malloc(height * stride);
    result->pixels = (image_pixels){result->blocks[0], stride, wide ? 8 : 3};
    for (int64_t y = 0; y < passes * height; y++)
        png_read_row(reader, result->pixels.data + y % height * stride, NULL);
    result->status = STOKER_OK;
}

/* As RGBA of 16 bits if `wide`, or else as stored. */
static decoded by_libpng(file_bytes file, bool wide)
{
    decoded result = {.status = STOKER_BAD_SAMPLE};
    FILE *source = fmemopen(file.data, file.size, "r");
    png_structp reader =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, &result, give_up, count_warning);
    png_infop info = png_create_info_struct(reader);
    png_init_io(reader, source);
    read_rows(reader, info, wide, &result);
    png_destroy_read_struct(&reader, &info, NULL);
    fclose(source);
    return result;
}

static int64_t rounds(int64_t usual)
{
    const char *setting = getenv("STOKER_TEST_DAMAGE_ROUNDS");
    return setting ? strtol(setting, NULL, 10) : usual;
}

static void every_kind_and_rectangle_has_the_pixels_of_libpng(void **state)
{
    (void)state;
    for (int64_t round = 0; round < 1500; round++) {
        file_bytes file = any_png(round);
        decoded expected = by_libpng(file, true), whole = decode(file, every_bit, NULL);
        if (!is_part_of(&whole, &expected) || whole.warnings)
            fail_msg("round %d: %s", (int)round, whole.message);
        for (int i = 0; i < 4; i++)
            check_area("a PNG", file, every_bit, &whole, random_area(&stream, whole.shape));
        decoded_free(&expected);
        decoded_free(&whole);
        free(file.data);
    }
}

static void repair_crcs(file_bytes file)
{
    for (size_t at = 8, size; at + 12 <= file.size; at += size + 12) {
        size = png_get_uint_32(file.data + at);
        if (size > file.size - at - 12)
            break;
        png_save_uint_32(file.data + at + 8 + size, crc32(0, file.data + at + 4, size + 4));
    }
}

/* libpng sometimes stops before the end of the stream, and so misses its checksum. */
static bool zlib_accepts(file_bytes file)
{
    static uint8_t joined[MIB], inflated[MIB];
    size_t total = 0;
    for (size_t at = 8, size; at + 12 <= file.size; at += size + 12) {
        size = minimum(png_get_uint_32(file.data + at), (int64_t)(file.size - at - 12));
        if (memcmp(file.data + at + 4, "IDAT", 4) == 0) {
            memcpy(joined + total, file.data + at + 8, size);
            total += size;
        }
    }
    return uncompress(inflated, &(uLongf){MIB}, joined, total) == Z_OK;
}

/* The CRCs are made right again, so that the damage reaches the rest of the decoder. */
static void damage_is_read_as_libpng_reads_it_or_refused(void **state)
{
    (void)state;
    for (int64_t round = 0; round < rounds(3000); round++) {
        file_bytes file = any_png(round);
        for (int count = 1 + below(3); count > 0; count--)
            file.data[8 + below((int64_t)file.size - 20)] ^= 1 << below(8);
        repair_crcs(file);
        decoded expected = by_libpng(file, true), found = decode(file, every_bit, NULL);
        bool is_sound = expected.status == STOKER_OK && !expected.warnings && zlib_accepts(file);
        if ((is_sound && !is_part_of(&found, &expected)) ||
            (found.status != STOKER_OK && found.status != STOKER_BAD_SAMPLE))
            fail_msg("round %d: %s", (int)round, found.message);
        if (found.shape[0] > 0)
            check_area("a PNG", file, every_bit, &found, random_area(&stream, found.shape));
        decoded_free(&expected);
        decoded_free(&found);
        free(file.data);
    }
}

static void a_flipped_bit_never_gives_another_picture(void **state)
{
    (void)state;
    for (int64_t round = 0; round < 30; round++) {
        file_bytes file = any_png(round);
        decoded sound = by_libpng(file, true);
        for (size_t at = 0; at < file.size; at += 1 + at / 100) {
            const int bit = 1 << below(8);
            file.data[at] ^= bit;
            decoded found = decode(file, every_bit, NULL);
            if (found.status != STOKER_BAD_SAMPLE && !is_part_of(&found, &sound))
                fail_msg("round %d, byte %zu", (int)round, at);
            decoded_free(&found);
            file.data[at] ^= bit;
        }
        decoded_free(&sound);
        free(file.data);
    }
}

static void pixels_that_fail_only_their_adler_32_are_refused(void **state)
{
    (void)state;
    file_bytes file = any_png(5);
    file.data[file.size - 17] ^= 1;
    repair_crcs(file);
    decoded found = decode(file, plain_rgb, &(image_rectangle){0, 0, 1, 1});
    assert_non_null(strstr(found.message, "incorrect data check"));
    decoded_free(&found);
    free(file.data);
}

static void a_part_of_a_huge_picture_takes_little_memory(void **state)
{
    (void)state;
    stream = random_open(0, 0, 0, 0);
    file_bytes file = write_png(3600, 4000, PNG_COLOR_TYPE_RGB, 8, false);
    decoded expected = by_libpng(file, false);
    decoded part = decode(file, plain_rgb, &(image_rectangle){3000, 3500, 200, 300});
    assert_true(is_part_of(&part, &expected));
    assert_true(part.allocated_bytes < MIB);
    decoded_free(&expected);
    decoded_free(&part);
    free(file.data);
}

static void a_picture_is_not_held_twice(void **state)
{
    (void)state;
    enum { SIDE = 600, PIXEL_BYTES = 3 * SIDE * SIDE };
    stream = random_open(0, 0, 0, 0);
    file_bytes file = write_png(SIDE, SIDE, PNG_COLOR_TYPE_RGB, 8, false);
    decoded expected = by_libpng(file, false), whole = decode(file, plain_rgb, NULL);
    assert_true(is_part_of(&whole, &expected));
    assert_true(whole.allocated_bytes < file.size + PIXEL_BYTES + PIXEL_BYTES / 10);
    decoded_free(&expected);
    decoded_free(&whole);
    free(file.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_and_rectangle_has_the_pixels_of_libpng),
        cmocka_unit_test(damage_is_read_as_libpng_reads_it_or_refused),
        cmocka_unit_test(a_flipped_bit_never_gives_another_picture),
        cmocka_unit_test(pixels_that_fail_only_their_adler_32_are_refused),
        cmocka_unit_test(a_part_of_a_huge_picture_takes_little_memory),
        cmocka_unit_test(a_picture_is_not_held_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
