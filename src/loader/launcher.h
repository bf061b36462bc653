/* What torchrun, MPI and Slurm tell a process about its rank. */
#ifndef STOKER_LOADER_LAUNCHER_H
#define STOKER_LOADER_LAUNCHER_H

#include <stoker/stoker.h>

/* How many ranks a launcher's variables speak of, or 0. */
int32_t launcher_world_size(void);
/* Rank 0 of 1 without a launcher. */
stoker_status launcher_find_rank(int32_t *rank, int32_t *world_size, stoker_error **error);

#endif
