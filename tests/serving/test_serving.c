/* A server and remote loaders in one process, through the C interface. */
#include "numbers.h"

static stoker_server *serve(numbers *source, stoker_server_options options)
{
    if (stoker_load_module("zmq", NULL) != STOKER_OK)
        skip();
    options.size = sizeof options;
    if (!options.address)
        options.address = "tcp://127.0.0.1:*";
    stoker_loader_options loading = {.size = sizeof loading, .threads = 2};
    stoker_pipeline *pipeline = numbers_pipeline(source);
    stoker_server *server = NULL;
    assert_ok(stoker_server_open(pipeline, &loading, &options, &server, &failure));
    stoker_pipeline_release(pipeline);
    return server;
}

#define SERVE(source) serve(source, (stoker_server_options){0})
#define REMOTE(server, ...)                                                                        \
    open_loader(NULL, (stoker_loader_options){.remote = stoker_server_address(server), __VA_ARGS__})

TEST(a_remote_loader_has_ranks_filler_errors_and_keys)
{
    numbers source = {.count = 7, .bad_from = 3, .bad_to = 4};
    stoker_server *server = SERVE(&source);
    stoker_loader *loader = REMOTE(server, .batch_size = 2, .rank = 1, .world_size = 2);
    assert_int_equal(stoker_loader_step_count(loader), 2);
    assert_fails(next_status(loader, STOKER_FOREVER), STOKER_BAD_SAMPLE, "number-3: spoilt");
    assert_next(loader, "1");
    assert_next(loader, "5 (0)");
    assert_next(loader, "end");

    stoker_batch *batch;
    assert_ok(stoker_loader_batch_at(loader, 0, 3, &batch, &failure));
    assert_fails(stoker_loader_batch_at(loader, 0, 7, &batch, &failure), STOKER_INVALID, "no step");
    char *key;
    assert_ok(stoker_loader_key(loader, 6, &key, &failure));
    assert_string_equal(key, "number-6");
    stoker_free(key);
    stoker_loader_close(loader);
    stoker_server_close(server);
    assert_int_equal(column(batch, "value")[0], 40);
    assert_int_equal(column(batch, "value")[1], 60);
    stoker_batch_release(batch);
}

TEST(loaders_that_agree_share_each_read)
{
    numbers source = {.count = 4};
    stoker_server *server = SERVE(&source);
    for (int i = 0; i < 4; i++) {
        stoker_loader *loader = REMOTE(server, .batch_size = 4, .seed = i / 3);
        stoker_batch *batch;
        assert_ok(stoker_loader_batch(loader, 0, 0, &batch, &failure));
        assert_int_equal(source.reads, i < 3 ? 4 : 8);
        stoker_batch_release(batch);
        stoker_loader_close(loader);
    }
    stoker_server_close(server);
}

TEST(a_stuck_sample_holds_up_only_its_own_batch_and_the_wait_can_be_interrupted)
{
    numbers source = {.count = 4, .blocked = 1};
    stoker_server *server = SERVE(&source);
    stoker_loader *stuck = REMOTE(server, .batch_size = 1, .prefetch = 1);
    stoker_loader *other = REMOTE(server, .batch_size = 1, .rank = 1, .world_size = 2);
    assert_fails(next_status(stuck, 1), STOKER_TIMEOUT, "");
    assert_eventually(source.reads == 1);
    assert_next(other, "1");
    assert_next(other, "3");
    stoker_loader_interrupt(stuck);
    assert_fails(next_status(stuck, STOKER_FOREVER), STOKER_INTERRUPTED, "");
    source.blocked = 0;
    assert_next(stuck, "0");
    stoker_server_close(server);
    stoker_loader_close(stuck);
    stoker_loader_close(other);
}

TEST(a_server_can_be_closed_while_a_read_is_stuck)
{
    static numbers source = {.count = 4, .blocked = 1};
    stoker_server *server = SERVE(&source);
    stoker_loader *loader = REMOTE(server, .batch_size = 2, .remote_timeout_ms = 1000);
    assert_fails(next_status(loader, 1), STOKER_TIMEOUT, "");
    assert_eventually(source.reads > 0);
    stoker_server_close(server);
    assert_fails(next_status(loader, STOKER_FOREVER), STOKER_IO, "no answer for 1 s");
    stoker_loader_close(loader);
    source.blocked = 0;
    assert_eventually(source.releases == 1);
}

TEST(a_server_with_room_for_one_batch_serves_loaders_that_disagree)
{
    numbers source = {.count = 12};
    stoker_server *server = serve(&source, (stoker_server_options){.memory_bytes = 200});
    stoker_loader *pairs = REMOTE(server, .batch_size = 2),
                  *fours = REMOTE(server, .batch_size = 4);
    assert_next(pairs, "0 1");
    assert_next(fours, "0 1 2 3");
    assert_next(pairs, "2 3");
    assert_next(fours, "4 5 6 7");
    stoker_loader_close(pairs);
    stoker_loader_close(fours);
    stoker_server_close(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_remote_loader_has_ranks_filler_errors_and_keys),
        cmocka_unit_test(loaders_that_agree_share_each_read),
        cmocka_unit_test(
            a_stuck_sample_holds_up_only_its_own_batch_and_the_wait_can_be_interrupted),
        cmocka_unit_test(a_server_can_be_closed_while_a_read_is_stuck),
        cmocka_unit_test(a_server_with_room_for_one_batch_serves_loaders_that_disagree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
