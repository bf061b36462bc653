/* Puts the parts that a walk finds together as records, in the order of their first parts. */
#ifndef STOKER_DATASETS_CONTAINERS_RECORD_CURSOR_H
#define STOKER_DATASETS_CONTAINERS_RECORD_CURSOR_H

#include "base/name_set.h"
#include "datasets/containers/walk.h"

/* Starts zeroed; then its walk is opened and started. */
typedef struct record_cursor {
    walk pass;
    buffer given; /* The description last handed out. */
    name_set keys, late_parts;
    buffer newest; /* By key, the number of its latest group. */
    buffer groups;
    int64_t next_group, open_group;
    size_t waiting_bytes;
    bool ended;
} record_cursor;

/* Gives a description that lasts until the next call, or STOKER_END. STOKER_TIMEOUT means that a
 * part was read but no record is ready: call again. */
stoker_status record_cursor_step(record_cursor *cursor, span *description, stoker_error **error);
void record_cursor_close(record_cursor *cursor);

#endif
