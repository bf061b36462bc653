/* What the CUDA module does for the core. Any thread may call these, and they leave its current
 * context as it was. */
#ifndef STOKER_DEVICE_DRIVER_H
#define STOKER_DEVICE_DRIVER_H

#include "device/kernels/records.h"

/* A device's primary context, and Stoker's own streams in it. */
typedef struct device_context device_context;
/* Stands for the work that a stream had been given when it was recorded. */
typedef struct device_event device_event;

typedef struct device_driver {
    /* `computes` is false if the context is only to pin memory. */
    stoker_status (*open)(int32_t index, bool computes, device_context **context,
                          stoker_error **error);
    void (*close)(device_context *context);
    void *(*own_stream)(const device_context *context); /* That of the kernels. */
    void *(*upload_stream)(const device_context *context);

    /* Device memory, or pinned host memory. Either is aligned to 256 bytes. */
    stoker_status (*allocate)(device_context *context, bool pinned, size_t bytes, void **address,
                              stoker_error **error);
    /* No work may be using it. */
    void (*free)(device_context *context, bool pinned, void *address);

    /* A NULL stream is the legacy default one; in a context that only pins, that of every device in
     * use. Fails for a stream that is being captured in a graph. */
    stoker_status (*record)(device_context *context, void *stream, device_event **event,
                            stoker_error **error);
    void (*free_event)(device_context *context, device_event *event);
    /* False after a failure too. */
    bool (*is_reached)(device_context *context, device_event *event);
    /* Between two that have been reached. */
    double (*seconds_between)(device_context *context, device_event *start, device_event *end);
    /* Sleeps until the event is reached or, given NULL, until the whole device is idle. */
    stoker_status (*wait)(device_context *context, device_event *event, stoker_error **error);
    /* Makes later work on the stream wait for the event. */
    stoker_status (*follow)(device_context *context, void *stream, device_event *event,
                            stoker_error **error);

    /* Each of these two is queued on its stream. The source is pinned. */
    stoker_status (*upload)(device_context *context, void *target, const void *source, size_t bytes,
                            stoker_error **error);
    stoker_status (*launch)(device_context *context, device_kernel kernel, uint32_t parts,
                            uint32_t records, const device_arguments *arguments,
                            stoker_error **error);
    /* Copies at once, whatever is queued on any stream, and returns when that is done. */
    stoker_status (*download)(device_context *context, void *target, const void *source,
                              size_t bytes, stoker_error **error);
} device_driver;

enum { MOST_RECORDS_A_LAUNCH = 65535 };

#endif
