/* A test double of the CUDA driver: built as libcuda.so.1, and never installed.
 *
 * It is as lazy as a driver may be: queued work runs only when the host waits for something that
 * depends on it. So a missing wait gives wrong bytes every time, not now and then. The host cannot
 * read its device addresses. Misuse counts as a fault, and is printed. */
#ifndef STOKER_TESTS_CUDA_DOUBLE_H
#define STOKER_TESTS_CUDA_DOUBLE_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#include <cuda.h>

typedef struct double_counts {
    int64_t faults;
    int64_t contexts, modules, streams, events, device_blocks, pinned_blocks; /* That exist. */
    int64_t starts, allocations, uploads, launches, waits;                    /* So far. */
} double_counts;

double_counts double_count(void);
/* The next `times` calls of this function, after `skipped` more, give `result`. */
void double_fail(const char *function, int skipped, int times, int result);
void double_limit_memory(size_t device_bytes);
/* The kernel of this name, if any, writes nothing. */
void double_spoil(const char *kernel);
/* Copies and kernels do nothing, so that only the host's own work takes time. */
void double_skip_work(int skips);
/* Whether the bytes lie in one block of pinned memory. */
int double_is_pinned(const void *start, size_t bytes);
/* Begins or ends the capture of a graph, in the global mode. */
void double_capture(CUstream stream, int capturing);
/* A consumer's kernel, which copies device or pinned memory to the host when it gets to run. */
void double_queue_read(CUstream stream, void *target, const void *source, size_t bytes);
#pragma GCC visibility pop

#endif
