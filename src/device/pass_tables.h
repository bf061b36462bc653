/* Describes one pass to the device: all of it but its source and target. */
#ifndef STOKER_DEVICE_PASS_TABLES_H
#define STOKER_DEVICE_PASS_TABLES_H

#include "device/lazy_picture.h"

/* Puts its weights, table and patches into `pinned`. */
stoker_status pass_describe(const lazy_picture *lazy, staging *pinned, arena *scratch,
                            device_pass *pass, stoker_error **error);

#endif
