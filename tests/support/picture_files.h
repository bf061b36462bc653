/* Decoding for the codecs' tests, with memory that lets the sanitizers see every overrun. */
#ifndef STOKER_TESTS_TEST_CODECS_H
#define STOKER_TESTS_TEST_CODECS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/checked.h"
#include "base/random.h"
#include "codecs/image.h"

typedef struct file_bytes {
    uint8_t *data;
    size_t size;
} file_bytes;

typedef struct decoded {
    stoker_status status;
    char message[256];
    int64_t shape[3]; /* Of the whole picture. */
    image_rectangle area;
    image_pixels pixels;
    int warnings;
    int allocations;
    size_t allocated_bytes;
    int failing_allocation; /* Counted from 1. */
    void *blocks[32];
} decoded;

static const image_options plain_rgb = {IMAGE_RGB, STOKER_UINT8, true, .max_pixels = 1 << 28};

/* The seek index that decoding uses, if any. */
static struct jpeg_index_store *test_store;
/* Of the pictures that are decoded, and of their `shape`. */
static int test_halvings;

static inline void *test_allocate(void *user, size_t bytes)
{
    /* Differs between calls, so that a pixel that is never written cannot match another. */
    static uint8_t filler;
    decoded *result = user;
    assert_true(result->allocations < (int)COUNT_OF(result->blocks));
    void **block = &result->blocks[result->allocations++];
    if (result->allocations == result->failing_allocation || posix_memalign(block, 64, bytes))
        return NULL;
    result->allocated_bytes += bytes;
    return memset(*block, filler++, bytes);
}

static inline void test_warn(void *user, const char *message)
{
    (void)message;
    ((decoded *)user)->warnings++;
}

/* As in a loader, each file finds what the last one left. */
static inline void *test_lasting(void *user, size_t bytes)
{
    static void *memory;
    (void)user;
    if (!memory && posix_memalign(&memory, 64, bytes) == 0)
        memset(memory, 0, bytes);
    return memory;
}

/* `area` NULL: the whole picture. */
static inline decoded decode_failing(file_bytes file, image_options options,
                                     const image_rectangle *area, int failing_allocation)
{
    decoded result = {.failing_allocation = failing_allocation};
    uint8_t *exact = malloc(maximum((int64_t)file.size, 1));
    memcpy(exact, file.data, file.size);
    image_job job = {.data = exact,
                     .size = file.size,
                     .options = options,
                     .halvings = test_halvings,
                     .user = &result,
                     .allocate = test_allocate,
                     .warn = test_warn,
                     .lasting = test_lasting,
                     .seek_index = test_store};
    stoker_error *error = NULL;
    result.status = image_measure(&job, result.shape, &error);
    for (int axis = 0; axis < 2; axis++)
        result.shape[axis] = divide_up(result.shape[axis], 1 << test_halvings);
    result.area = area ? *area : (image_rectangle){0, 0, result.shape[0], result.shape[1]};
    if (result.status == STOKER_OK)
        result.status = image_decode(&job, result.area, &result.pixels, &error);
    assert_int_equal(error != NULL, result.status != STOKER_OK);
    if (error)
        snprintf(result.message, sizeof result.message, "%s", stoker_error_message(error));
    stoker_error_free(error);
    free(exact);
    return result;
}

static inline decoded decode(file_bytes file, image_options options, const image_rectangle *area)
{
    return decode_failing(file, options, area, 0);
}

static inline void decoded_free(decoded *result)
{
    for (size_t i = 0; i < COUNT_OF(result->blocks); i++)
        free(result->blocks[i]);
}

static inline const uint8_t *pixel_at(const decoded *result, int64_t row, int64_t column)
{
    return result->pixels.data + row * result->pixels.row_stride +
           column * result->pixels.pixel_stride;
}

static inline bool is_part_of(const decoded *part, const decoded *whole)
{
    if (part->status != STOKER_OK || whole->status != STOKER_OK)
        return false;
    for (int64_t row = 0; row < part->area.height; row++)
        if (memcmp(pixel_at(part, row, 0), pixel_at(whole, part->area.top + row, part->area.left),
                   part->area.width * part->pixels.pixel_stride) != 0)
            return false;
    return true;
}

/* Half of the extents are at most three pixels, since narrow crops take their own paths. */
static inline int64_t random_extent(random_stream *stream, int64_t most)
{
    return random_integer(stream, 1, (random_bits(stream) % 2 ? most : minimum(most, 3)) + 1);
}

static inline image_rectangle random_area(random_stream *stream, const int64_t shape[3])
{
    image_rectangle area;
    area.height = random_extent(stream, shape[0]);
    area.width = random_extent(stream, shape[1]);
    area.top = random_integer(stream, 0, shape[0] - area.height + 1);
    area.left = random_integer(stream, 0, shape[1] - area.width + 1);
    return area;
}

/* Checks that a rectangle has the whole picture's pixels, or is refused as the whole is. */
static inline void check_area(const char *name, file_bytes file, image_options options,
                              const decoded *whole, image_rectangle area)
{
    decoded part = decode(file, options, &area);
    if (whole->status == STOKER_OK ? !is_part_of(&part, whole)
                                   : strcmp(part.message, whole->message) != 0)
        fail_msg("%s: top %d, left %d, height %d, width %d differs from the whole (%s; %s)", name,
                 (int)area.top, (int)area.left, (int)area.height, (int)area.width, part.message,
                 whole->message);
    decoded_free(&part);
}

#endif
