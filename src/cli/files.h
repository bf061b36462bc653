/* Reads and writes whole files. */
#ifndef STOKER_CLI_FILES_H
#define STOKER_CLI_FILES_H

#include "command.h"

#include <limits.h>
#include <stdio.h>
#include <stoker/stoker.h>

/* Fails if the path is too long. */
outcome format_path(char path[PATH_MAX], const char *format, ...) STOKER_PRINTF(2, 3);
/* Says "cannot ACTION PATH" and what errno means. */
outcome fail_on_file(const char *action, const char *path);

/* Reads a file that must be shorter than `capacity`, and ends it with a zero. */
outcome read_small_file(const char *path, char *text, size_t capacity);
/* Closes a stream, and fails if anything written to it was lost. */
outcome close_written(FILE *stream, const char *path);
/* Leaves either the whole new file or the old one. A device or a pipe is simply written to. */
outcome replace_file(const char *path, const void *data, size_t bytes);
/* Creates a folder and the folders above it, where they are missing. */
outcome make_folders(const char *path);

#endif
