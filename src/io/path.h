/* Paths, which may be URLs, and writing a local file all at once. Strings returned are the caller's
 * to free(), and are NULL on failure. */
#ifndef STOKER_IO_PATH_H
#define STOKER_IO_PATH_H

#include <stoker/stoker.h>

/* The length of "s3" in "s3://bucket/key"; 0 for a local path. */
size_t path_scheme_length(const char *path);
bool path_is_url(const char *path);
/* Whether it starts with a slash, or is a URL. */
bool path_is_absolute(const char *path);
/* The length of what no folder is above: of "/" or "s3://bucket/", or 0 if it is relative. */
size_t path_root_length(const char *path);
/* Whether both are local, or both have one scheme and one host or bucket. */
bool path_same_host(const char *a, const char *b);
/* The length without the query of an HTTP URL, which is no part of the file's name. */
size_t path_name_length(const char *path);
/* Whether an HTTP URL has a user, or a parameter that is named as signatures and tokens are. */
bool path_has_secret(const char *path);
/* Makes a file's name fit to follow `folder`: after an HTTP URL, its % and ? would mean something
 * else. False if it would then need more than `capacity` bytes. */
bool path_escape_name(const char *folder, char *name, size_t capacity);
/* `name` if it is absolute or the folder is "" or ".", or else the two joined. */
char *path_join(const char *folder, const char *name);
/* What comes before the last slash, or ".". */
char *path_folder(const char *path);
/* Independent of the working directory. Links are left as they are. */
char *path_absolute(const char *path);
/* A relative `path` as seen from the existing `folder`. An absolute one stays as it is. */
char *path_seen_from(const char *folder, const char *path);
/* What follows the last dot of the last part, or "". Points into `path`. */
const char *path_extension(const char *path);
/* Whether storage_kind_of() is STORAGE_FOLDER. */
bool path_is_folder(const char *path);

/* Leaves either the whole new file or the old one, with the old one's permissions and the links to
 * it. A device or a pipe is simply written to. */
stoker_status file_replace(const char *path, const void *data, size_t bytes, stoker_error **error);

#endif
