/* Compares what a device has made with what the CPU makes, until each kernel has proved right. */
#ifndef STOKER_DEVICE_CHECK_H
#define STOKER_DEVICE_CHECK_H

#include "device/batch.h"

/* For a new batch. */
void check_allow(const loader_device *device, batch_allowance *allowance);
/* For a batch whose work has been queued, with the passes' final offsets in its fields. If anything
 * is to be compared, this waits for the device. After one difference, every batch fails. */
stoker_status check_batch(const device_batch *batch, const batch_field *fields,
                          const uint8_t *scratch, stoker_error **error);

#endif
