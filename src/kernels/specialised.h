/* For the bodies of kernels that are compiled once for each value of a constant argument. */
#ifndef STOKER_KERNELS_SPECIALISED_H
#define STOKER_KERNELS_SPECIALISED_H

#define SPECIALISED static inline __attribute__((always_inline))

#endif
