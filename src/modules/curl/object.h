/* Reads one object by ranges. These are functions of a storage_driver. */
#ifndef STOKER_MODULES_CURL_OBJECT_H
#define STOKER_MODULES_CURL_OBJECT_H

#include "modules/curl/store.h"

/* The request that opens an object asks for this much, which is all of most samples. */
enum { OPENING_BYTES = 512 << 10 };

storage_result object_open(const char *path, const storage_info *known, void **handle,
                           storage_info *info, storage_cause *cause);
storage_result object_read(void *handle, const storage_range *ranges, size_t count,
                           storage_cause *cause);
void object_close(void *handle);
storage_result object_identify(const char *path, storage_info *info, storage_cause *cause);

#endif
