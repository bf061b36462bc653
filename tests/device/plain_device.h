/* A device that is only memory, on which the kernels' bodies run at once.
 *
 * Each array that a kernel touches is moved into an allocation of exactly its size, so that the
 * address sanitizer sees any access outside it. */
#ifndef STOKER_TESTS_CUDA_PLAIN_DEVICE_H
#define STOKER_TESTS_CUDA_PLAIN_DEVICE_H

#include "device/staging.h"

/* NULL after a failure. */
device_pool *plain_device_open(void);

/* Without content, the array holds garbage. */
device_offset new_array(const void *content, size_t bytes);
uint8_t *array_at(device_offset offset);
void free_arrays(void);

/* Points the offset at a new array with these staged bytes. */
void move_out(const staging *pinned, device_offset *offset, size_t bytes);
/* Likewise for all that a pass reads but its source. Its target is a new array. */
void move_pass_out(const staging *pinned, device_pass *pass);
/* Runs `count` records of `bytes` each. */
void launch(device_kernel kernel, int64_t parts, const void *records, size_t count, size_t bytes);

#endif
