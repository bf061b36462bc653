/* The oneDNN module, which takes over large float filters and the resampling of some volumes. */
#include <dlfcn.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/host.h"
#include "kernels/onednn.h"
#include "modules/gate.h"
#include "primitives.h"

enum { MOST_CALLERS = 1024, BANDS = CORRELATION_BANDS };

static dnnl_engine_t engine;
/* Those of whichever OpenMP runtime oneDNN is bound to; NULL for a sequential build. */
static int (*get_team_size)(void);
static void (*set_team_size)(int size);

/* Each caller would get a team of its own, and a child that is forked after that hangs. The size
 * belongs to the thread, which may be the program's, so leave() puts it back. */
static int enter(void)
{
    gate_enter();
    if (!set_team_size)
        return 0;
    int before = get_team_size();
    set_team_size(1);
    return before;
}

static void leave(int team_size)
{
    if (set_team_size)
        set_team_size(team_size);
    gate_leave();
}

/* oneDNN's vectors run across channels, so each band of rows is given to it as a channel. */
static array bands_as_rows(const float *data, int64_t rows, int64_t values, int64_t band_rows)
{
    return (array){4,
                   {1, BANDS, rows, values},
                   {BANDS * band_rows * values, band_rows * values, values, 1},
                   data};
}

static array bands_as_channels(const float *data, int64_t rows, int64_t values)
{
    return (array){
        4, {1, BANDS, rows, values}, {BANDS * rows * values, 1, BANDS * values, BANDS}, data};
}

/* Bands overlap by the kernel's height, which oneDNN refuses, so each piece is one band high. */
static bool interleave(const float *source, int64_t band_rows, const array *input)
{
    const int64_t rows = input->shape[2], values = input->shape[3];
    bool done = true;
    for (int64_t top = 0; done && top < rows; top += band_rows) {
        int64_t count = minimum(band_rows, rows - top);
        array from = bands_as_rows(source + top * values, count, values, band_rows);
        array to = bands_as_channels(input->data + top * values * BANDS, count, values);
        done = run_reorder(engine, &from, &to);
    }
    return done;
}

static bool correlate(const band_correlation *job)
{
    const int64_t rows = job->band_rows, values = job->row_values;
    const int64_t source_rows = rows + job->kernel_height - 1;
    const int64_t source_values = values + (job->kernel_width - 1) * job->pixel_values;
    const int64_t taps = job->kernel_height * job->kernel_width;
    const size_t vector_bytes = BANDS * sizeof(float);
    float *before = job->take(job->user, size_of_array(source_rows * source_values, vector_bytes));
    float *after = job->take(job->user, size_of_array(rows * values, vector_bytes));
    float *copies = job->take(job->user, size_of_array(2 * taps, vector_bytes));
    if (!before || !after || !copies)
        return false;
    for (int band = 0; band < BANDS; band++)
        memcpy(copies + band * taps, job->weights, taps * sizeof *copies);

    const array input = bands_as_channels(before, source_rows, source_values);
    const array output = bands_as_channels(after, rows, values);
    const array target = bands_as_rows(job->target, rows, values, rows);
    const array weights = {5,
                           {BANDS, 1, 1, job->kernel_height, job->kernel_width},
                           {taps, taps, taps, job->kernel_width, 1},
                           copies};
    const dnnl_dims_t gaps = {0, job->pixel_values - 1};
    int team_size = enter();
    bool done = interleave(job->source, rows, &input) &&
                run_convolution(engine, &input, &weights, copies + BANDS * taps, gaps, &output) &&
                run_reorder(engine, &output, &target);
    leave(team_size);
    return done;
}

static array volume(const volume_resampling *job, const int64_t size[3], const float *data)
{
    const int64_t row = size[2] * job->inner, plane = size[1] * row, whole = size[0] * plane;
    return (array){5,
                   {1, job->outer * job->inner, size[0], size[1], size[2]},
                   {job->outer * whole, job->inner > 1 ? 1 : whole, plane, row, job->inner},
                   data};
}

static bool resample(const volume_resampling *job, const float *source, float *target)
{
    const array from = volume(job, job->source_size, source);
    const array to = volume(job, job->target_size, target);
    int team_size = enter();
    bool done = run_resampling(engine, &from, &to);
    leave(team_size);
    return done;
}

static onednn_driver driver = {.resample = resample};

static void prepare(void)
{
    /* With narrower vectors its convolution is no faster than Stoker's. */
    if ((dnnl_get_effective_cpu_isa() & dnnl_cpu_isa_avx512_core) == dnnl_cpu_isa_avx512_core)
        driver.correlate = correlate;
    unsigned runtime = dnnl_version()->cpu_runtime;
    if (runtime == DNNL_RUNTIME_OMP) {
        *(void **)&get_team_size = dlsym(RTLD_DEFAULT, "omp_get_max_threads");
        *(void **)&set_team_size = dlsym(RTLD_DEFAULT, "omp_set_num_threads");
    }
    gate_open(MOST_CALLERS);
    bool stays_on_thread = runtime == DNNL_RUNTIME_SEQ || (get_team_size && set_team_size);
    if (stays_on_thread && dnnl_engine_create(&engine, dnnl_cpu, 0) != dnnl_success)
        engine = NULL;
}

static stoker_status start(stoker_error **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    if (!engine)
        return FAIL(error, STOKER_UNAVAILABLE,
                    "this oneDNN cannot be kept on one thread; install its OpenMP build");
    return stoker_private_offer(HOST_VERSION, HOST_ONEDNN, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
