/* One call to a driver with its retries, for the files of this folder:
 *
 *     storage_call call;
 *     TRY(storage_call_begin(&call, path, "cannot read the file", error));
 *     while (storage_call_again(&call))
 *         call.result = call.driver->read(..., &call.cause);
 *     return storage_call_end(&call, error);
 */
#ifndef STOKER_IO_STORAGE_CALL_H
#define STOKER_IO_STORAGE_CALL_H

#include "io/stalls.h"
#include "io/storage.h"

typedef struct storage_call {
    const storage_driver *driver;
    storage_result result;
    storage_cause cause;
    int attempts;       /* The present one included. */
    const char *action; /* To go before the cause in an error, or NULL. */
    int64_t give_up_ns;
    pending_call pending;
} storage_call;

/* Unless this fails, the call must be ended. */
stoker_status storage_call_begin(storage_call *call, const char *path, const char *action,
                                 stoker_error **error);
/* Whether to make an attempt: the first, or another after a wait. */
bool storage_call_again(storage_call *call);
stoker_status storage_call_end(storage_call *call, stoker_error **error);

/* The thread's innermost scope, or NULL. */
storage_scope *storage_scope_current(void);

extern const storage_driver local_storage, cached_storage;

#endif
