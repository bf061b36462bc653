/* Refuses a path in which no message could tell a secret from the rest. */
#ifndef STOKER_IO_PATH_CHECK_H
#define STOKER_IO_PATH_CHECK_H

#include <stoker/stoker.h>

/* `name` is that of the parameter. The error shows no part that may be secret. */
stoker_status path_check(const char *name, const char *path, stoker_error **error);

#endif
