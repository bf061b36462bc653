/* A decoder of another's making that offers a reduced picture. */
#include "base/error.h"
#include "numbers.h"

enum { SIDE = 60, RESIZED = 20 };

static stoker_reduction offer;

static stoker_status setup(void *state, stoker_setup *step, stoker_error **error)
{
    (void)state;
    stoker_tensor image = {sizeof image, .dtype = STOKER_UINT8, .rank = 3, .shape = {SIDE, SIDE, 1},
                           .layout = "HWC"};
    return stoker_setup_output(step, NULL, &image, error);
}

static stoker_status measure(const void *state, stoker_sample *sample, int64_t shape[3],
                             stoker_error **error)
{
    (void)state, (void)sample, (void)error;
    shape[0] = shape[1] = SIDE;
    return STOKER_OK;
}

static stoker_status refuse(const void *state, stoker_sample *sample, const stoker_region *region,
                            stoker_tensor *pixels, stoker_error **error)
{
    (void)state, (void)sample, (void)region, (void)pixels;
    return stoker_fail(error, STOKER_FATAL, "decoded in full");
}

static stoker_status reduce(const void *state, stoker_sample *sample, stoker_reduction *reduction,
                            stoker_error **error)
{
    (void)state, (void)sample, (void)error;
    *reduction = offer;
    return STOKER_OK;
}

/* The whole picture is the slope 10 + 2 * row + 2 * column, so a square's mean is its middle. */
static stoker_status decode_reduced(const void *state, stoker_sample *sample, int64_t factor,
                                    const stoker_region *region, stoker_tensor *pixels,
                                    stoker_error **error)
{
    (void)state;
    uint8_t *next = stoker_sample_scratch(sample, region->height * region->width);
    if (!next)
        return FAIL_MEMORY(error);
    pixels->data = next;
    pixels->strides[0] = region->width;
    pixels->strides[1] = pixels->strides[2] = 1;
    for (int64_t y = region->top; y < region->top + region->height; y++) {
        for (int64_t x = region->left; x < region->left + region->width; x++)
            *next++ = 10 + 2 * ((y + x) * factor - offer.top - offer.left + factor - 1);
    }
    return STOKER_OK;
}

static const stoker_decoder slope = {sizeof slope, measure, refuse, reduce, decode_reduced};
static const stoker_operator decode_slope = {sizeof decode_slope, "decode_slope",
                                             .input = "value",    .output = "image",
                                             .setup = setup,      .decoder = &slope};

static stoker_loader *open_resizing(numbers *source)
{
    stoker_pipeline *pipeline = numbers_pipeline(source);
    stoker_step *resize = stoker_step_new("resize");
    stoker_step_set_ints(resize, "size", (const int64_t[]){RESIZED, RESIZED}, 2);
    assert_ok(stoker_pipeline_append(&pipeline, stoker_step_new_custom(&decode_slope, NULL, NULL),
                                     &failure));
    assert_ok(stoker_pipeline_append(&pipeline, resize, &failure));
    return open_loader(pipeline, (stoker_loader_options){.batch_size = 1});
}

TEST(any_factor_and_origin_leave_a_slope_in_its_place)
{
    offer = (stoker_reduction){sizeof offer, .factor = 3, .top = 1, .left = 2};
    numbers source = {.count = 1};
    stoker_loader *loader = open_resizing(&source);
    stoker_batch *batch;
    assert_ok(stoker_loader_next(loader, STOKER_FOREVER, &batch, &failure));
    const uint8_t *values = stoker_batch_dense(batch, "image")->data;
    /* At the edges the filter is cut off, and so leans inwards. */
    for (int y = 1; y < RESIZED - 1; y++) {
        for (int x = 1; x < RESIZED - 1; x++)
            assert_int_equal(values[y * RESIZED + x], 10 + 2 * (3 * y + 1) + 2 * (3 * x + 1));
    }
    stoker_batch_release(batch);
    stoker_loader_close(loader);
}

TEST(an_impossible_reduction_is_fatal)
{
    const stoker_reduction offers[] = {
        {.factor = 4}, {.factor = 0}, {.factor = 2, .top = 2}, {.factor = 3, .left = -1}};
    for (size_t i = 0; i < sizeof offers / sizeof *offers; i++) {
        offer = offers[i];
        numbers source = {.count = 1};
        stoker_loader *loader = open_resizing(&source);
        assert_fails(next_status(loader, STOKER_FOREVER), STOKER_FATAL, "impossible reduction");
        stoker_loader_close(loader);
    }
}

TEST(a_decoder_that_offers_a_reduction_must_be_able_to_decode_it)
{
    const stoker_decoder half = {sizeof half, measure, refuse, .reduce = reduce};
    stoker_operator op = decode_slope;
    op.decoder = &half;
    assert_fails(stoker_register_operator(&op, &failure), STOKER_INVALID, "or neither");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_factor_and_origin_leave_a_slope_in_its_place),
        cmocka_unit_test(an_impossible_reduction_is_fatal),
        cmocka_unit_test(a_decoder_that_offers_a_reduction_must_be_able_to_decode_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
