/* The FFTW module, which gives the core its Fourier transform. */
#include <fftw3.h>
#include <pthread.h>

#include "base/host.h"
#include "kernels/audio/fft_driver.h"

/* FFTW has one planner for the whole process. Its own lock keeps the program's calls apart from
 * Stoker's, but a child would inherit that lock as it is. So a fork waits for this one. */
static pthread_mutex_t planning = PTHREAD_MUTEX_INITIALIZER;

static void begin_planning(void)
{
    pthread_mutex_lock(&planning);
}

static void end_planning(void)
{
    pthread_mutex_unlock(&planning);
}

/* A plan chosen by measurement would round differently from run to run. */
static fft_plan *make_plan(int64_t length, bool is_inverse)
{
    float *signal = fftwf_alloc_real(length);
    fftwf_complex *spectrum = fftwf_alloc_complex(length / 2 + 1);
    fftwf_plan plan = NULL;
    if (signal && spectrum) {
        begin_planning();
        unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
        plan = is_inverse ? fftwf_plan_dft_c2r_1d((int)length, spectrum, signal, flags)
                          : fftwf_plan_dft_r2c_1d((int)length, signal, spectrum, flags);
        end_planning();
    }
    fftwf_free(signal);
    fftwf_free(spectrum);
    return (fft_plan *)plan;
}

static fft_plan *plan_forward(int64_t length)
{
    return make_plan(length, false);
}

static fft_plan *plan_inverse(int64_t length)
{
    return make_plan(length, true);
}

static void invert(const fft_plan *plan, float *spectrum, float *signal)
{
    fftwf_execute_dft_c2r((fftwf_plan)plan, (fftwf_complex *)spectrum, signal);
}

static void transform(const fft_plan *plan, float *signal, float *spectrum)
{
    fftwf_execute_dft_r2c((fftwf_plan)plan, signal, (fftwf_complex *)spectrum);
}

static void release(fft_plan *plan)
{
    begin_planning();
    fftwf_destroy_plan((fftwf_plan)plan);
    end_planning();
}

static void share_planner(void)
{
    pthread_atfork(begin_planning, end_planning, end_planning);
    fftwf_make_planner_thread_safe();
}

static stoker_status start(stoker_error **error)
{
    static const fft_driver driver = {plan_forward, transform, plan_inverse, invert, release};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, share_planner);
    return stoker_private_offer(HOST_VERSION, HOST_FFT, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
