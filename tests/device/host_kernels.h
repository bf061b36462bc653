/* The device kernels' own bodies, built for the host. */
#ifndef STOKER_TESTS_CUDA_HOST_KERNELS_H
#define STOKER_TESTS_CUDA_HOST_KERNELS_H

#include "device/kernels/records.h"

/* Runs every thread of every block. From one call to the next it takes blocks and threads in
 * opposite orders, so a result that depends on their order shows. */
void host_launch(device_kernel kernel, uint32_t parts, uint32_t records,
                 const device_arguments *arguments);

#endif
