/* The voxels of a NIfTI file in memory, which may be gzipped. */
#ifndef STOKER_DATASETS_ARRAYS_NIFTI_H
#define STOKER_DATASETS_ARRAYS_NIFTI_H

#include "base/memory.h"
#include "datasets/arrays/nifti_driver.h"

/* Unpacks no more than the header. Fails if the file is too short to hold what that describes. */
stoker_status nifti_find_header(const nifti_driver *driver, span file, nifti_header *header,
                                stoker_error **error);
/* Colours, or else all that the axes after the third hold. */
int64_t nifti_channels(const nifti_header *header);
/* Gives the stored values in their own order, aligned and in this machine's byte order. They lie in
 * the file or in `scratch`. */
stoker_status nifti_find_values(span file, const nifti_header *header, arena *scratch,
                                const void **values, stoker_error **error);

#endif
