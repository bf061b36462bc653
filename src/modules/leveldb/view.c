/* Makes and removes private views of LevelDB databases. */
#include "view.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/span.h"

static stoker_status fail_with(const char *action, const char *subject, stoker_error **error)
{
    char text[128];
    return FAIL(error, STOKER_IO, "cannot %s %s: %s", action, subject,
                strerror_r(errno, text, sizeof text));
}

static bool copy_file(int from_folder, int to_folder, const char *name)
{
    int from = openat(from_folder, name, O_RDONLY | O_CLOEXEC);
    int to = from < 0 ? -1 : openat(to_folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    char block[16384];
    ssize_t count = -1;
    while (to >= 0 && (count = read(from, block, sizeof block)) > 0) {
        errno = ENOSPC;
        if (write(to, block, count) != count)
            break;
    }
    int problem = errno;
    if (from >= 0)
        close(from);
    if (to >= 0)
        close(to);
    errno = problem;
    return count == 0;
}

/* A table's footer has no checksum, and LevelDB would try to allocate whatever size it states, and
 * end the process on failing. Other damage it finds by itself. */
static bool footer_is_harmless(int folder, const char *name)
{
    enum { FOOTER_BYTES = 48, FOOTER_NUMBERS = 4 };
    uint8_t footer[FOOTER_BYTES];
    int table = openat(folder, name, O_RDONLY | O_CLOEXEC);
    if (table < 0)
        return true;
    off_t start = lseek(table, -FOOTER_BYTES, SEEK_END);
    span rest = span_of(footer, start >= 0 && read(table, footer, sizeof footer) == sizeof footer
                                    ? sizeof footer
                                    : 0);
    close(table);
    uint64_t number;
    for (int i = 0; i < FOOTER_NUMBERS && span_take_varint(&rest, &number); i++) {
        if (number > (uint64_t)start)
            return false;
    }
    return true;
}

static bool is_named(const char *name, const char *pattern)
{
    return fnmatch(pattern, name, 0) == 0;
}

static stoker_status fill(DIR *folder, const char *path, int view, stoker_error **error)
{
    for (struct dirent *file; (file = readdir(folder));) {
        const char *name = file->d_name;
        char table[PATH_MAX + NAME_MAX + 2];
        snprintf(table, sizeof table, "%s/%s", path, name);
        if (is_named(name, "[0-9]*.ldb") || is_named(name, "[0-9]*.sst")) {
            if (!footer_is_harmless(dirfd(folder), name))
                return FAIL(error, STOKER_IO, "%s is damaged at its end, or truncated", name);
            if (symlinkat(table, view, name) != 0)
                return fail_with("make a temporary link to", name, error);
        } else if (is_named(name, "CURRENT") || is_named(name, "MANIFEST-*") ||
                   is_named(name, "[0-9]*.log")) {
            if (!copy_file(dirfd(folder), view, name))
                return fail_with("make a temporary copy of", name, error);
        }
    }
    if (faccessat(view, "CURRENT", F_OK, 0) != 0)
        return FAIL(error, STOKER_IO, "this is not a LevelDB database: the folder has no CURRENT");
    return STOKER_OK;
}

stoker_status view_make(const char *path, char view[PATH_MAX], stoker_error **error)
{
    const char *temporary = secure_getenv("TMPDIR");
    if (!temporary || temporary[0] != '/')
        temporary = "/tmp";
    snprintf(view, PATH_MAX, "%s/stoker-leveldb-XXXXXX", temporary);
    if (!mkdtemp(view)) {
        view[0] = '\0';
        return fail_with("make the folder that LevelDB needs (see TMPDIR) in", temporary, error);
    }
    DIR *folder = opendir(path);
    if (!folder)
        return fail_with("open", "the database's folder", error);
    int descriptor = open(view, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    stoker_status status =
        descriptor < 0 ? fail_with("open", view, error) : fill(folder, path, descriptor, error);
    if (descriptor >= 0)
        close(descriptor);
    closedir(folder);
    return status;
}

void view_remove(const char *view)
{
    DIR *folder = opendir(view);
    if (!folder)
        return;
    for (struct dirent *file; (file = readdir(folder));)
        unlinkat(dirfd(folder), file->d_name, 0);
    closedir(folder);
    rmdir(view);
}
