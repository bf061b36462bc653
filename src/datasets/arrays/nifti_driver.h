/* What the NIfTI module offers: the meaning of a header. The core reads the file and the voxels. */
#ifndef STOKER_DATASETS_ARRAYS_NIFTI_DRIVER_H
#define STOKER_DATASETS_ARRAYS_NIFTI_DRIVER_H

#include <stoker/stoker.h>

#include "base/span.h"
#include "kernels/tensor/voxel_affine.h"

enum { NIFTI_LONGEST_HEADER = 540, NIFTI_AXES = 7 };

typedef struct nifti_header {
    int64_t shape[NIFTI_AXES]; /* The first varies fastest. Each is at least 1. */
    stoker_dtype dtype;
    int components; /* Side by side in each voxel: 3 for RGB, 4 for RGBA, and otherwise 1. */
    bool other_byte_order;
    int64_t offset;          /* Of the first voxel. */
    double slope, intercept; /* A stored value stands for value * slope + intercept. */
    voxel_affine affine;     /* Finite. The world's axes grow to the right, front and top. */
} nifti_header;

typedef struct nifti_driver {
    /* `start` has NIFTI_LONGEST_HEADER bytes, or else the whole file. */
    stoker_status (*read_header)(span start, nifti_header *header, stoker_error **error);
    /* For each axis, the letter of RLAPSI that it grows towards. False if the affine is flat. */
    bool (*orientation)(const voxel_affine *affine, char letters[3]);
} nifti_driver;

#endif
