/* Keeps masks as small differences between numbers, and turns them into pixels. */
#include "datasets/annotations/coco_masks.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"

/* Numbers are stored as pycocotools writes them, five bits and a mark of more to come at a time,
 * but in six bits where it takes a letter. So no mask is larger here than in its file. */
enum { GROUP_BITS = 6, VALUE_BITS = 5, MORE = 0x20, SIGN = 0x10, FIRST_LETTER = '0' };
enum { MOST_GROUPS = 9 };
enum { PART_END, PART_POLYGON, PART_RUNS, PART_FAULT };

/* Polygons are traced on a grid this many times finer than the pixels. Column c of the pixels is
 * sampled between the fine columns FINE * c + MIDDLE and the next. */
enum { FINE = 5, MIDDLE = 2 };
#define LARGEST_COORDINATE 2e8
#define LARGEST_RUN 0x1p40
/* While a polygon is drawn, this bit of a pixel is the polygon's and the lowest is the mask's. */
enum { INSIDE = 2 };

static void put_group(mask_store *masks, unsigned group)
{
    size_t at = masks->length * GROUP_BITS / 8;
    if (at + 2 > masks->bytes.length)
        buffer_add(&masks->bytes, (char[64]){0}, 64);
    if (masks->bytes.failed)
        return;
    unsigned bits = group << masks->length++ * GROUP_BITS % 8;
    uint8_t *bytes = (uint8_t *)masks->bytes.data + at;
    bytes[0] |= bits & 0xFF;
    bytes[1] |= bits >> 8;
}

static void put_number(mask_store *masks, int64_t number)
{
    for (bool more = true; more;) {
        unsigned group = number & (MORE - 1);
        number >>= VALUE_BITS;
        more = number != (group & SIGN ? -1 : 0);
        put_group(masks, group | (more ? MORE : 0));
    }
}

static int64_t take_number(const mask_store *masks, int64_t *place)
{
    int64_t number = 0;
    for (int shift = VALUE_BITS;; shift += VALUE_BITS) {
        const uint8_t *bytes = (const uint8_t *)masks->bytes.data + *place * GROUP_BITS / 8;
        unsigned group = (bytes[0] | bytes[1] << 8) >> (*place)++ * GROUP_BITS % 8;
        number |= (int64_t)(group & (MORE - 1)) << (shift - VALUE_BITS);
        if (!(group & MORE))
            return group & SIGN ? number - (INT64_C(1) << shift) : number;
    }
}

void mask_store_add_fault(mask_store *masks)
{
    put_number(masks, PART_FAULT);
}

void mask_store_end(mask_store *masks)
{
    put_number(masks, PART_END);
}

void mask_store_add_polygon(mask_store *masks, const double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(numbers[i]) < LARGEST_COORDINATE)) {
            mask_store_add_fault(masks);
            return;
        }
    }
    if (count < 2)
        return;
    put_number(masks, PART_POLYGON);
    put_number(masks, (int64_t)count / 2);
    int64_t last[2] = {0, 0};
    for (size_t i = 0; i < count / 2 * 2; i++) {
        int64_t fine = (int64_t)(FINE * numbers[i] + 0.5);
        put_number(masks, fine - last[i % 2]);
        last[i % 2] = fine;
    }
}

static bool are_lengths(const double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!(numbers[i] >= 0 && numbers[i] < LARGEST_RUN) || numbers[i] != floor(numbers[i]))
            return false;
    }
    return true;
}

static bool start_runs(mask_store *masks, const double size[2], size_t count, bool sound)
{
    if (!sound || !are_lengths(size, 2)) {
        mask_store_add_fault(masks);
        return false;
    }
    put_number(masks, PART_RUNS);
    put_number(masks, (int64_t)size[0]);
    put_number(masks, (int64_t)size[1]);
    put_number(masks, (int64_t)count);
    return true;
}

/* From the fourth on, a run is written as its difference from the last run of its colour. */
void mask_store_add_runs(mask_store *masks, const double size[2], const double *runs, size_t count)
{
    if (!count || !start_runs(masks, size, count, are_lengths(runs, count)))
        return;
    for (size_t i = 0; i < count; i++)
        put_number(masks, (int64_t)(runs[i] - (i > 2 ? runs[i - 2] : 0)));
}

void mask_store_add_text(mask_store *masks, const double size[2], const char *text)
{
    size_t count = 0;
    int groups = 0;
    bool sound = true;
    for (const char *letter = text; sound && *letter; letter++) {
        unsigned group = (uint8_t)*letter - FIRST_LETTER;
        sound = group < 2 * MORE && groups < MOST_GROUPS;
        groups = group & MORE ? groups + 1 : 0;
        count += !groups;
    }
    if (!*text || !start_runs(masks, size, count, sound && !groups))
        return;
    for (const char *letter = text; *letter; letter++)
        put_group(masks, (uint8_t)*letter - FIRST_LETTER);
}

/* A picture, and the rectangle in which a polygon has left marks. */
typedef struct canvas {
    uint8_t *pixels;
    int64_t height, width;
    int64_t top, bottom, left, right;
} canvas;

typedef struct point {
    int64_t x, y;
} point;

/* Marks the first pixel of a column that lies below a crossing of the outline. */
static void mark_crossing(canvas *picture, int64_t column, int64_t fine_row)
{
    int64_t row = minimum(divide_up(maximum(fine_row - MIDDLE, 0), FINE), picture->height);
    if (row < picture->height)
        picture->pixels[row * picture->width + column] ^= INSIDE;
    picture->top = minimum(picture->top, row);
    picture->bottom = maximum(picture->bottom, row);
    picture->left = minimum(picture->left, column);
    picture->right = maximum(picture->right, column + 1);
}

/* Where an edge is on its shorter axis, after some steps along its longer one. */
static int64_t traced(int64_t start, double slope, int64_t steps)
{
    return (int64_t)((double)start + slope * (double)steps + 0.5);
}

/* The last fine row at which a steep edge, going down, has not yet crossed after `column`. */
static int64_t steep_crossing(point from, point to, double slope, int64_t column)
{
    int64_t before = 0, after = to.y - from.y;
    while (after - before > 1) {
        int64_t middle = before + (after - before) / 2;
        if ((traced(from.x, slope, middle) > column) == (from.x > column))
            before = middle;
        else
            after = middle;
    }
    return from.y + before;
}

/* Visits only the picture's columns, so that a corner far outside costs nothing. */
static void mark_edge(canvas *picture, point from, point to)
{
    if (from.x == to.x)
        return;
    bool steep = llabs(to.x - from.x) < llabs(to.y - from.y);
    if (steep ? from.y > to.y : from.x > to.x) {
        point other = from;
        from = to;
        to = other;
    }
    double across = (double)(to.x - from.x), down = (double)(to.y - from.y);
    double slope = steep ? across / down : down / across;
    int64_t column = divide_up(maximum(minimum(from.x, to.x) - MIDDLE, 0), FINE);
    for (; column < picture->width && FINE * column + MIDDLE < maximum(from.x, to.x); column++) {
        int64_t fine = FINE * column + MIDDLE;
        mark_crossing(picture, column,
                      steep ? steep_crossing(from, to, slope, fine)
                            : traced(from.y, slope, fine - from.x + (slope < 0)));
    }
}

/* A pixel is inside if an odd number of marks lie at or above it. */
static void fill_between_marks(const canvas *picture)
{
    int64_t left = picture->left, right = picture->right;
    for (int64_t row = picture->top; row <= minimum(picture->bottom, picture->height - 1); row++) {
        uint8_t *restrict pixels = picture->pixels + row * picture->width;
        if (row + 1 < picture->height) {
            uint8_t *restrict below = pixels + picture->width;
            for (int64_t column = left; column < right; column++)
                below[column] ^= pixels[column] & INSIDE;
        }
        for (int64_t column = left; column < right; column++)
            pixels[column] = pixels[column] != 0;
    }
}

static void draw_polygon(const mask_store *masks, int64_t *place, canvas picture)
{
    picture.top = picture.height;
    picture.left = picture.width;
    int64_t corners = take_number(masks, place);
    point first = {0, 0}, last = first;
    for (int64_t corner = 0; corner < corners; corner++) {
        point next = last;
        next.x += take_number(masks, place);
        next.y += take_number(masks, place);
        if (corner == 0)
            first = next;
        else
            mark_edge(&picture, last, next);
        last = next;
    }
    mark_edge(&picture, last, first);
    fill_between_marks(&picture);
}

static void draw_run(const canvas *picture, int64_t start, int64_t length)
{
    int64_t height = picture->height, width = picture->width;
    for (int64_t column = start / height, row = start % height; length > 0; column++, row = 0) {
        int64_t rows = minimum(length, height - row);
        uint8_t *pixels = picture->pixels + row * width + column;
        for (int64_t i = 0; i < rows; i++)
            pixels[i * width] = 1;
        length -= rows;
    }
}

static stoker_status draw_runs(const mask_store *masks, int64_t *place, const canvas *picture,
                               stoker_error **error)
{
    int64_t height = take_number(masks, place);
    int64_t width = take_number(masks, place);
    if (height != picture->height || width != picture->width)
        return FAIL_SAMPLE(error,
                           "the mask is %" PRId64 "x%" PRId64 ", but its image is %" PRId64
                           "x%" PRId64 " (height x width)",
                           height, width, picture->height, picture->width);
    int64_t count = take_number(masks, place), left = height * width, last[2] = {0, 0};
    for (int64_t i = 0; i < count; i++) {
        int64_t run = last[i % 2] = take_number(masks, place) + (i > 2 ? last[i % 2] : 0);
        if (run < 0 || run > left)
            return FAIL_SAMPLE(error, "the mask's run lengths go beyond its size");
        if (i % 2)
            draw_run(picture, height * width - left, run);
        left -= run;
    }
    return left ? FAIL_SAMPLE(error, "the mask's run lengths end %" PRId64 " pixels early", left)
                : STOKER_OK;
}

stoker_status mask_store_draw(const mask_store *masks, int64_t mask, int64_t height, int64_t width,
                              uint8_t *pixels, stoker_error **error)
{
    canvas picture = {.pixels = pixels, .height = height, .width = width};
    for (int64_t part; (part = take_number(masks, &mask)) != PART_END;) {
        if (part == PART_FAULT)
            return FAIL_SAMPLE(error, "the segmentation is neither polygons nor run lengths");
        if (part == PART_POLYGON)
            draw_polygon(masks, &mask, picture);
        else
            TRY(draw_runs(masks, &mask, &picture, error));
    }
    return STOKER_OK;
}
