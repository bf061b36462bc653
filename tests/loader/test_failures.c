/* When memory, threads or disk space run out at any point, a job gives an error or the right
 * batches. */
#include <errno.h>
#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/random.h"
#include "base/tensor.h"
#include "check.h"
#include "folders.h"

typedef enum resource { NOTHING, MEMORY, THREADS, DISK } resource;

static _Atomic resource scarce;
static atomic_long calls, failing_call;
static atomic_bool keeps_failing;

static bool fails(resource wanted, int cause)
{
    if (scarce != wanted)
        return false;
    long call = calls++;
    bool failed = call == failing_call || (keeps_failing && call > failing_call);
    if (failed)
        errno = cause;
    return failed;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
 */
#define WRAP(type, name, parameters, arguments, wanted, cause, failed)                             \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return fails(wanted, cause) ? (failed) : __real_##name arguments;                          \
    }
#define WRAP_ALLOCATOR(name, parameters, arguments)                                                \
    WRAP(void *, name, parameters, arguments, MEMORY, ENOMEM, NULL)

/* clang-format off */
WRAP_ALLOCATOR(malloc, (size_t a), (a))
WRAP_ALLOCATOR(calloc, (size_t a, size_t b), (a, b))
WRAP_ALLOCATOR(realloc, (void *a, size_t b), (a, b))
WRAP_ALLOCATOR(reallocarray, (void *a, size_t b, size_t c), (a, b, c))
WRAP_ALLOCATOR(aligned_alloc, (size_t a, size_t b), (a, b))
WRAP_ALLOCATOR(strdup, (const char *a), (a))
WRAP_ALLOCATOR(strndup, (const char *a, size_t b), (a, b))
WRAP(int, vasprintf, (char **a, const char *b, va_list c), (a, b, c), MEMORY, ENOMEM, -1)
WRAP(int, __vasprintf_chk, (char **a, int b, const char *c, va_list d), (a, b, c, d), MEMORY,
     ENOMEM, -1)
WRAP(void *, mmap64, (void *a, size_t b, int c, int d, int e, off_t f), (a, b, c, d, e, f), MEMORY,
     ENOMEM, MAP_FAILED)
WRAP(int, pthread_create, (pthread_t *a, const pthread_attr_t *b, void *(*c)(void *), void *d),
     (a, b, c, d), THREADS, EAGAIN, EAGAIN)
WRAP(ssize_t, write, (int a, const void *b, size_t c), (a, b, c), DISK, ENOSPC, -1)
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */

#define JSON(...) #__VA_ARGS__
#define STEPS(...) "{\"stoker\": 1, \"steps\": [" #__VA_ARGS__ "]}"

/* clang-format off */
static const char *const jobs[] = {
    STEPS({"op": "read_folder", "root": "photos"}, {"op": "balance"}, {"op": "decode_image"},
          {"op": "random_resized_crop", "size": 24}, {"op": "flip", "p": 0.5},
          {"op": "normalize", "mean": 0.5, "std": 0.2}),
    STEPS({"op": "read_list", "path": "list.csv", "label_type": "class"}, {"op": "decode_image"},
          {"op": "cache", "megabytes": 2},
          {"op": "views", "pipelines": [{"op": "one_of", "pipelines": [{"op": "flip"}, []]}]}),
    STEPS({"op": "concat", "pipelines": [{"op": "read_manifest", "path": "list.csv"},
                                         {"op": "read_manifest", "path": "table.jsonl"}]}),
    STEPS({"op": "mix", "weights": [2, 1], "pipelines": [
               [{"op": "read_manifest", "path": "nest*.jsonl", "fields": {"data": "at.file"}},
                {"op": "filter", "expression": "label < 2 and at.file not in ['a']"}],
               [{"op": "read_glob", "patterns": "photos/*/*.jpg"}, {"op": "split", "part": "train", "by": "key"}]]}),
    STEPS({"op": "read_coco", "annotations": "coco.json", "masks": true}, {"op": "decode_image"},
          {"op": "center_crop", "size": 99}),
    STEPS({"op": "read_glob", "patterns": "photos/**/*.{jpg,png}", "label_type": "class"}),
    STEPS({"op": "read_tfrecord", "paths": "packed"}),
    STEPS({"op": "read_recordio", "paths": "seeds/recordio/gzip", "unpack": true}),
    STEPS({"op": "read_masks", "root": "scenes"}, {"op": "decode_image"}),
    STEPS({"op": "read_numpy", "path": "rows.npy", "rows": true}, {"op": "split", "part": "train", "validation_fraction": 0.5}),
    STEPS({"op": "read_glob", "patterns": "seeds/fits/scaled"}, {"op": "decode_fits"}),
};
/* clang-format on */

static uint64_t hash_tensor(uint64_t hash, const stoker_tensor *tensor)
{
    return hash_bytes(hash, tensor->data, tensor_bytes(tensor));
}

static uint64_t hash_batch(uint64_t hash, const stoker_batch *batch)
{
    const char *name;
    for (size_t field = 0; (name = stoker_batch_field_name(batch, field)); field++) {
        const stoker_tensor *dense = stoker_batch_dense(batch, name);
        for (int64_t row = 0; row < (dense ? 1 : stoker_batch_row_count(batch)); row++)
            hash = hash_tensor(hash_string(hash, name),
                               dense ? dense : stoker_batch_ragged(batch, name, row));
    }
    return hash;
}

static const stoker_loader_options options = {sizeof options,
                                              .batch_size = 2,
                                              .shuffle = true,
                                              .threads = 2,
                                              .prefetch = 1,
                                              .world_size = 1,
                                              .on_error = STOKER_ON_ERROR_SKIP};

/* Takes a batch, saves and loads the state, and goes on to the epoch's end. */
static stoker_status load(stoker_pipeline *pipeline, uint64_t *hash)
{
    stoker_loader *loader = NULL;
    stoker_status status = stoker_loader_open(pipeline, &options, &loader, &failure);
    for (int step = 0; status == STOKER_OK; step++) {
        stoker_batch *batch = NULL;
        char *saved = NULL;
        status = stoker_loader_next(loader, 60000, &batch, &failure);
        if (batch)
            *hash = hash_batch(*hash, batch);
        stoker_batch_release(batch);
        if (status == STOKER_OK && step == 0)
            status = stoker_loader_state(loader, &saved, &failure);
        if (saved)
            status = stoker_loader_load_state(loader, saved, &failure);
        stoker_free(saved);
    }
    stoker_loader_close(loader);
    return status == STOKER_END ? STOKER_OK : status;
}

static stoker_status run_job(const char *text, uint64_t *hash)
{
    stoker_pipeline *pipeline = NULL;
    char *saved = NULL;
    stoker_status status = stoker_pipeline_from_json(text, &pipeline, &failure);
    if (status == STOKER_OK)
        status = stoker_pipeline_to_json(pipeline, &saved, &failure);
    if (status == STOKER_OK) {
        *hash = hash_string(*hash, saved);
        status = load(pipeline, hash);
    }
    stoker_free(saved);
    stoker_pipeline_release(pipeline);
    return status;
}

static stoker_status pack(const char *folder)
{
    const stoker_pack_options packing = {sizeof packing, folder, STOKER_PACK_TFRECORD,
                                         .shard_samples = 2};
    stoker_pipeline *pipeline = NULL;
    stoker_status status = stoker_pipeline_recipe("read", "photos", &pipeline, &failure);
    if (status == STOKER_OK)
        status = stoker_pack(pipeline, &options, &packing, NULL, &failure);
    stoker_pipeline_release(pipeline);
    return status;
}

static stoker_status pack_and_read(const char *text, uint64_t *hash)
{
    remove_tree("again");
    stoker_status status = pack("again");
    scarce = NOTHING;
    assert_int_equal(access("again", F_OK) == 0, status == STOKER_OK);
    return status == STOKER_OK ? run_job(text, hash) : status;
}

static void hash_step(void *hash, const stoker_trace *step)
{
    *(uint64_t *)hash = hash_string(*(uint64_t *)hash, step->parameters);
}

static stoker_status hash_answer(stoker_status status, char **text, uint64_t *hash)
{
    if (status == STOKER_OK) {
        *hash = hash_string(*hash, *text);
        stoker_free(*text);
    }
    return status;
}

static stoker_status ask_loader(stoker_loader *loader, uint64_t *hash)
{
    char *text;
    TRY(hash_answer(stoker_loader_explain(loader, &text, &failure), &text, hash));
    TRY(hash_answer(stoker_loader_key(loader, 0, &text, &failure), &text, hash));
    TRY(stoker_loader_replay(loader, 0, 0, hash_step, hash, &failure));
    TRY(stoker_loader_profile(loader, &text, &failure));
    for (const char *at = text; *at; at++)
        *hash += *at == '"';
    stoker_free(text);

    stoker_batch *batch = NULL;
    void *png = NULL;
    size_t bytes = 0;
    TRY(stoker_loader_sample(loader, 0, 0, &batch, &failure));
    stoker_status status = stoker_loader_preview(loader, batch, NULL, 0, &png, &bytes, &failure);
    *hash = hash_bytes(*hash, png, bytes);
    stoker_free(png);
    stoker_batch_release(batch);
    return status;
}

/* The calls that tell of a pipeline and its samples, and the one that writes its seek index. */
static stoker_status inspect(const char *text, uint64_t *hash)
{
    stoker_pipeline *pipeline = NULL;
    stoker_loader *loader = NULL;
    char *report = NULL;
    TRY(hash_answer(stoker_describe_library(&report, &failure), &report, hash));
    stoker_status status = stoker_pipeline_from_json(text, &pipeline, &failure);
    if (status == STOKER_OK)
        status = hash_answer(stoker_write_seek_index(pipeline, &options, &report, &failure),
                             &report, hash);
    if (status == STOKER_OK)
        status = stoker_loader_open(pipeline, &options, &loader, &failure);
    if (status == STOKER_OK)
        status = ask_loader(loader, hash);
    stoker_loader_close(loader);
    stoker_pipeline_release(pipeline);
    return status;
}

/* Makes each call for the resource fail in turn: by itself, and then with all that follow it. */
static void starve(resource wanted, stoker_status (*work)(const char *, uint64_t *),
                   const char *text)
{
    uint64_t expected = 0;
    assert_ok(work(text, &expected));
    long refusals = 0;
    for (long round = 0;; round++) {
        uint64_t hash = 0;
        remove_tree("cache");
        calls = 0;
        failing_call = round / 2;
        keeps_failing = round % 2;
        scarce = wanted;
        stoker_status status = work(text, &hash);
        scarce = NOTHING;
        const char *message = failure ? stoker_error_message(failure) : "";
        bool true_cause = wanted == MEMORY
                              ? failure && stoker_error_code(failure) == STOKER_NO_MEMORY
                              : strstr(message, strerror(wanted == DISK ? ENOSPC : EAGAIN)) != NULL;
        if (status == STOKER_OK ? hash != expected : !true_cause) {
            fail_msg("call %ld failed, which gave status %d with \"%s\" for %s", failing_call,
                     status, message, text);
        }
        refusals += status != STOKER_OK;
        stoker_error_free(failure);
        failure = NULL;
        if (calls <= failing_call)
            break;
    }
    assert_true(refusals > 0 || wanted == DISK);
}

static void starve_all(resource wanted)
{
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        starve(wanted, run_job, jobs[i]);
    starve(wanted, pack_and_read, STEPS({"op" : "read_tfrecord", "paths" : "again"}));
    starve(wanted, inspect,
           STEPS({"op" : "read_folder", "root" : "photos"}, {"op" : "decode_image"},
                 {"op" : "random_crop", "size" : 9}));
}

TEST(any_allocation_may_fail)
{
    starve_all(MEMORY);
}

TEST(any_thread_may_fail_to_start)
{
    starve_all(THREADS);
}

TEST(any_write_may_find_the_disk_full)
{
    starve_all(DISK);
}

static void put(const char *name, const char *text)
{
    FILE *file = fopen(name, "we");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static char folder[] = "/tmp/stoker-test-XXXXXX";

static int make_data(void **state)
{
    (void)state;
    assert_true(mkdtemp(folder) && chdir(folder) == 0 &&
                setenv("STOKER_CACHE_DIR", "cache", 1) == 0);
    assert_int_equal(mkdir("photos", 0700) | mkdir("photos/a", 0700) | mkdir("photos/b", 0700) |
                         symlink(TEST_DATA "/awkward/ok/jpeg_97x65.jpg", "photos/a/1.jpg") |
                         symlink(TEST_DATA "/awkward/ok/png_palette.png", "photos/a/2.png") |
                         symlink(TEST_DATA "/awkward/ok/exif_6_mm.jpg", "photos/b/3.jpg"),
                     0);
    assert_int_equal(symlink(TEST_DATA "/../fuzz/seeds", "seeds") | mkdir("scenes", 0700) |
                         mkdir("scenes/images", 0700) | mkdir("scenes/masks", 0700) |
                         symlink(TEST_DATA "/awkward/ok/png_palette.png", "scenes/images/1.png") |
                         symlink(TEST_DATA "/awkward/ok/png_palette.png", "scenes/masks/1.png") |
                         symlink("seeds/npy/fortran", "rows.npy"),
                     0);
    put("list.csv", "file,label\nphotos/a/1.jpg,3\n\"photos/a/2.png\",4\nphotos/b/3.jpg,3\n");
    put("table.jsonl", JSON({"file" : "photos/a/1.jpg", "label" : 1}));
    put("nested.jsonl", JSON({"at" : {"file" : "photos/a/1.jpg"}, "label" : 1}));
    put("coco.json", JSON({
            "images" : [ {"id" : 1, "file_name" : "photos/a/1.jpg", "width" : 97, "height" : 65} ],
            "categories" : [ {"id" : 1, "name" : "thing"} ],
            "annotations" : [ {
                "image_id" : 1,
                "category_id" : 1,
                "bbox" : [ 1, 2, 30, 40 ],
                "segmentation" : [[ 1, 2, 31, 2, 9, 42 ]]
            } ]
        }));
    assert_ok(pack("packed"));
    return 0;
}

static int remove_data(void **state)
{
    (void)state;
    remove_tree(folder);
    return 0;
}

int main(void)
{
    json_set_alloc_funcs(malloc, free);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_thread_may_fail_to_start),
        cmocka_unit_test(any_write_may_find_the_disk_full),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, make_data, remove_data);
}
