/* Loaders of pictures of noise, no two alike, and a consumer for them on the driver's double. */
#ifndef STOKER_TESTS_CUDA_NOISE_LOADER_H
#define STOKER_TESTS_CUDA_NOISE_LOADER_H

#include <stoker/operator.h>

#include "double.h"

enum { SAMPLES = 160, ROWS = 4, STEPS = SAMPLES / ROWS, SIDE = 12, BAD_EVERY = 7 };
enum { IMAGE_BYTES = ROWS * 3 * SIDE * SIDE * 4 };

/* A test may change these two before it opens a loader. */
extern bool has_bad_samples;
extern int64_t source_side;
extern CUstream consumer;

/* The consumer has a context and a stream, as a framework would. */
int set_up(void **state);
/* No test may misuse the driver, leave anything behind, or change the current context. */
int tear_down(void **state);

stoker_loader *open_loader(stoker_loader_options options);
#define OPEN(...) open_loader((stoker_loader_options){__VA_ARGS__})
#define ON_CUDA .device = STOKER_DEVICE_CUDA

stoker_batch *next(stoker_loader *loader);
const stoker_tensor *image_of(const stoker_batch *batch);

/* These compare with the CPU's batch at that step of epoch 0. */
void assert_is_step(const void *image, int64_t step);
void assert_holds_step(const stoker_batch *batch, int64_t step);

#endif
