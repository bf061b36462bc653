/* The OpenBLAS module, which takes over matrix products without changing OpenBLAS's settings. */
#include <cblas.h>
#include <dlfcn.h>
#include <strings.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/host.h"
#include "kernels/matrix.h"
#include "modules/gate.h"

enum {
    /* OpenBLAS keeps a product of up to this many multiplications on the calling thread. Its pool
     * is slow when several workers enter it, and its thread count is NumPy's too. */
    BLOCK_WORK = 1 << 18,
    BLOCK_SIDE = 64,
    /* Every build of OpenBLAS has buffers for 50 callers, and past its limit it prints. */
    MOST_CALLERS = 48
};

static __typeof__(cblas_sgemm) *sgemm;

/* One block of the result, whose extents are `block`'s, from the factors' whole depth. */
static void multiply_block(const matrix_product *block, int64_t depth_step)
{
    gate_enter();
    int64_t done = 0;
    do {
        int depth = (int)minimum(depth_step, block->depth - done);
        sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)block->rows, (int)block->columns,
              depth, 1, block->left + done, (int)maximum(block->left_stride, maximum(depth, 1)),
              block->right + done * block->right_stride,
              (int)maximum(block->right_stride, block->columns), done ? 1 : 0, block->result,
              (int)maximum(block->result_stride, block->columns));
        done += depth;
    } while (done < block->depth);
    gate_leave();
}

static void multiply(const matrix_product *product)
{
    if (!product->rows || !product->columns)
        return;
    /* A short axis leaves more of a block's work to the others. */
    int64_t rows = minimum(product->rows, BLOCK_SIDE);
    int64_t columns = minimum(product->columns, BLOCK_SIDE);
    int64_t depth = minimum(maximum(product->depth, 1), BLOCK_WORK / (rows * columns));
    columns = minimum(product->columns, BLOCK_WORK / (rows * depth) / BLOCK_SIDE * BLOCK_SIDE);
    columns = columns ? columns : product->columns;
    rows = minimum(product->rows, BLOCK_WORK / (columns * depth));

    matrix_product block = *product;
    for (int64_t left = 0; left < product->columns; left += columns) {
        for (int64_t top = 0; top < product->rows; top += rows) {
            block.rows = minimum(rows, product->rows - top);
            block.columns = minimum(columns, product->columns - left);
            block.left = product->left + top * product->left_stride;
            block.right = product->right + left;
            block.result = product->result + top * product->result_stride + left;
            multiply_block(&block, depth);
        }
    }
}

/* The linker would take the process's first cblas_sgemm, which under NumPy may be MKL's. */
static void find_own_sgemm(void)
{
    Dl_info place;
    void *library = dladdr(dlsym(RTLD_DEFAULT, "openblas_get_corename"), &place)
                        ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                        : NULL;
    if (library)
        *(void **)&sgemm = dlsym(library, "cblas_sgemm");
}

static matrix_driver driver = {.multiply = multiply};

static void prepare(void)
{
    static const char *const wide_cores[] = {"SkylakeX", "Cooperlake", "SapphireRapids"};
    for (size_t i = 0; i < COUNT_OF(wide_cores); i++)
        driver.has_avx512 |= strcasecmp(openblas_get_corename(), wide_cores[i]) == 0;
    find_own_sgemm();
    gate_open(MOST_CALLERS);
}

static stoker_status start(stoker_error **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* A lock here would put all workers in one queue, and still not keep NumPy's calls out. */
    if (openblas_get_parallel() == 0)
        return FAIL(error, STOKER_UNAVAILABLE,
                    "this OpenBLAS is a serial build, which gives wrong results when threads call "
                    "it at once; install its pthread or OpenMP build");
    pthread_once(&once, prepare);
    if (!sgemm)
        return FAIL(error, STOKER_UNAVAILABLE, "this OpenBLAS has no cblas_sgemm");
    return stoker_private_offer(HOST_VERSION, HOST_MATRIX, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
