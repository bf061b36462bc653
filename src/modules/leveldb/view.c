/* Makes and removes private views of LevelDB databases. */
#include "view.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/span.h"

static stoker_status fail_with(const char *action, const char *subject, stoker_error **error)
{
    char text[128];
    return FAIL(error, STOKER_IO, "cannot %s %s: %s", action, subject,
                strerror_r(errno, text, sizeof text));
}

static stoker_status copy_file(const view *self, const source *from, const char *copy,
                               stoker_error **error)
{
    FILE *to = fopen(copy, "wxe");
    stoker_status status = STOKER_OK;
    bool written = to != NULL;
    char block[65536];
    for (int64_t done = 0; written && status == STOKER_OK && done < from->length;
         done += sizeof block) {
        size_t bytes = minimum(sizeof block, from->length - done);
        status = self->storage->read(from, done, block, bytes, error);
        written = status != STOKER_OK || fwrite(block, bytes, 1, to) == 1;
    }
    written &= to && fclose(to) == 0;
    return written || status != STOKER_OK ? status : fail_with("write", copy, error);
}

/* A table's footer has no checksum, and LevelDB would try to allocate whatever size it states, and
 * end the process on failing. Other damage it finds by itself. */
static stoker_status check_footer(const view *self, const source *table, const char *name,
                                  stoker_error **error)
{
    enum { FOOTER_BYTES = 48, FOOTER_NUMBERS = 4 };
    uint8_t footer[FOOTER_BYTES];
    int64_t start = table->length - FOOTER_BYTES;
    if (start < 0)
        return STOKER_OK;
    TRY(self->storage->read(table, start, footer, sizeof footer, error));
    span rest = span_of(footer, sizeof footer);
    uint64_t number;
    for (int i = 0; i < FOOTER_NUMBERS && span_take_varint(&rest, &number); i++) {
        if (number > (uint64_t)start)
            return FAIL(error, STOKER_IO, "%s is damaged at its end, or truncated", name);
    }
    return STOKER_OK;
}

static bool is_named(const char *name, const char *pattern)
{
    return fnmatch(pattern, name, 0) == 0;
}

static stoker_status add_file(view *self, const char *folder, const char *name,
                              stoker_error **error)
{
    bool is_table = is_named(name, "[0-9]*.ldb") || is_named(name, "[0-9]*.sst");
    if (!is_table && !is_named(name, "CURRENT") && !is_named(name, "MANIFEST-*") &&
        !is_named(name, "[0-9]*.log"))
        return STOKER_OK;
    char original[PATH_MAX + NAME_MAX + 2], private[sizeof original];
    snprintf(original, sizeof original, "%s/%s", folder, name);
    snprintf(private, sizeof private, "%s/%s", self->folder, name);
    source file;
    stoker_error *cause = NULL;
    stoker_status status = self->storage->open(&file, original, &cause);
    if (status != STOKER_OK) {
        status = status == STOKER_BAD_SAMPLE ? STOKER_IO : status;
        stoker_fail(error, status, "%s: %s", name, stoker_error_message(cause));
        stoker_error_free(cause);
        return status;
    }
    status =
        is_table ? check_footer(self, &file, name, error) : copy_file(self, &file, private, error);
    table_version found = {.length = file.length, .version = file.version};
    self->storage->close(&file);
    if (status != STOKER_OK || !is_table)
        return status;
    if (symlink(original, private) != 0)
        return fail_with("make a temporary link to", name, error);
    if (!(found.path = strdup(original)))
        return FAIL_MEMORY(error);
    self->tables[self->table_count++] = found;
    return STOKER_OK;
}

static stoker_status fill(view *self, const char *folder, const storage_listing *files,
                          stoker_error **error)
{
    if (!(self->tables = calloc(files->count + 1, sizeof *self->tables)))
        return FAIL_MEMORY(error);
    bool has_current = false;
    for (size_t i = 0; i < files->count; i++) {
        has_current |= is_named(files->entries[i].name, "CURRENT");
        TRY(add_file(self, folder, files->entries[i].name, error));
    }
    return has_current ? STOKER_OK
                       : FAIL(error, STOKER_IO,
                              "this is not a LevelDB database: the folder has no CURRENT");
}

stoker_status view_make(view *self, const char *path, const storage_access *storage,
                        stoker_error **error)
{
    const char *temporary = secure_getenv("TMPDIR");
    if (!temporary || temporary[0] != '/')
        temporary = "/tmp";
    self->storage = storage;
    snprintf(self->folder, sizeof self->folder, "%s/stoker-leveldb-XXXXXX", temporary);
    if (!mkdtemp(self->folder)) {
        self->folder[0] = '\0';
        return fail_with("make the folder that LevelDB needs (see TMPDIR) in", temporary, error);
    }
    storage_listing files = {0};
    stoker_error *cause = NULL;
    stoker_status status = storage->list(path, &files, &cause);
    if (status == STOKER_OK)
        status = fill(self, path, &files, error);
    else
        status = stoker_fail(error, status == STOKER_BAD_SAMPLE ? STOKER_IO : status,
                             "cannot open the database's folder: %s", stoker_error_message(cause));
    stoker_error_free(cause);
    storage->free_listing(&files);
    return status;
}

void view_remove(view *self)
{
    for (size_t i = 0; i < self->table_count; i++)
        free(self->tables[i].path);
    free(self->tables);
    DIR *folder = opendir(self->folder);
    if (!folder)
        return;
    for (struct dirent *file; (file = readdir(folder));)
        unlinkat(dirfd(folder), file->d_name, 0);
    closedir(folder);
    rmdir(self->folder);
}
