/* Writes tensors in NumPy's .npy format. */
#ifndef STOKER_CLI_NPY_H
#define STOKER_CLI_NPY_H

#include <stdio.h>
#include <stoker/stoker.h>

/* `tensor` is contiguous. Text loses its last axis and becomes strings; bfloat16, which NumPy
 * lacks, is written as its uint16 bits. The caller checks the stream for errors. */
void write_npy(FILE *stream, const stoker_tensor *tensor);

#endif
