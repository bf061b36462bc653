/* The part of the cache for what was decoded so that it can be read in any order. Loaders depend on
 * what it has, so nothing is removed to make room. */
#ifndef STOKER_IO_UNPACKED_H
#define STOKER_IO_UNPACKED_H

#include <stoker/stoker.h>

#define UNPACKED_FOLDER "unpacked"

/* Fails unless the folder stays within its bound with this much more. `*credit` starts at 0, and
 * spares those who share it measuring each time. */
stoker_status unpacked_admit(_Atomic int64_t *credit, int64_t bytes, stoker_error **error);

/* While one is held, in any process, the folder is not cleared. Starts zeroed. */
typedef struct unpacked_hold {
    bool is_held;
    int descriptor;
} unpacked_hold;

/* Does without where the cache cannot be locked, since it cannot be cleared there either. */
void unpacked_hold_take(unpacked_hold *hold);
void unpacked_hold_release(unpacked_hold *hold);
/* Removes every file, or none if the folder is held. */
stoker_status unpacked_clear(stoker_error **error);

#endif
