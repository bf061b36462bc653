/* Puts a volume and its companions on a finer or coarser grid. */
#ifndef STOKER_OPERATORS_VOLUME_RESAMPLING_H
#define STOKER_OPERATORS_VOLUME_RESAMPLING_H

#include "kernels/tensor/volume.h"
#include "operators/volume/volume_set.h"

#define VOLUME_ANTIALIAS_PARAMETER                                                                 \
    STOKER_PARAMETER("antialias", BOOL, "Widen the filter along an axis that shrinks."),           \
        .default_json = "false"

/* As volume_set_measure(), and refuses an axis that is empty or longer than LONGEST_EDGE. */
stoker_status volume_set_measure_grid(const volume_set *set, const stoker_sample *sample,
                                      int64_t size[SPACE], stoker_error **error);
/* Writes every output. `grid` needs neither `outer` nor `inner`. */
stoker_status volume_set_resample(const volume_set *set, stoker_sample *sample,
                                  const volume_resampling *grid, bool nearest,
                                  stoker_error **error);
/* Between views of one member. False without memory. */
bool resample_view(stoker_sample *sample, const volume_resampling *grid, bool nearest,
                   const stoker_tensor *from, const stoker_tensor *to);

#endif
