/* The archive module, which reads tar, zip and compressed data and writes tar, with libarchive. */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "datasets/containers/drivers.h"

typedef struct reader {
    struct archive *archive;
    archive_input input;
    /* libarchive converts names to the locale's encoding, and composes their accents as it does.
     * One that it cannot convert it leaves as stored in a tar, and loses in a zip. */
    locale_t unicode, ascii;
    struct archive_entry *composed;
} reader;

static stoker_status fail_with(struct archive *archive, stoker_status code, stoker_error **error)
{
    const char *cause = archive_error_string(archive);
    if (!cause)
        return FAIL(error, code, "the data is damaged");
    return FAIL(error, code, "%.*s", (int)strcspn(cause, "\n"), cause);
}

static la_ssize_t read_input(struct archive *archive, void *user, const void **data)
{
    (void)archive;
    const archive_input *input = user;
    return input->read(input->user, data);
}

static la_int64_t skip_input(struct archive *archive, void *user, la_int64_t bytes)
{
    (void)archive;
    const archive_input *input = user;
    return input->skip(input->user, bytes);
}

static la_int64_t seek_input(struct archive *archive, void *user, la_int64_t offset, int whence)
{
    (void)archive;
    const archive_input *input = user;
    int64_t position = input->seek(input->user, offset, whence);
    return position < 0 ? ARCHIVE_FATAL : position;
}

/* A filter that libarchive was built without would start an outside program. */
static void support_compression(struct archive *archive)
{
    if (archive_libzstd_version())
        archive_read_support_filter_zstd(archive);
    if (archive_liblzma_version())
        archive_read_support_filter_xz(archive);
    if (archive_bzlib_version())
        archive_read_support_filter_bzip2(archive);
    if (archive_liblz4_version())
        archive_read_support_filter_lz4(archive);
    archive_read_support_format_raw(archive);
}

static void support(struct archive *archive, archive_kind kind)
{
    switch (kind) {
    case ARCHIVE_KIND_TAR:
        archive_read_support_format_tar(archive);
        archive_read_set_format_option(archive, "tar", "read_concatenated_archives", "1");
        break;
    case ARCHIVE_KIND_ZIP:
        archive_read_support_format_zip_seekable(archive);
        archive_read_set_seek_callback(archive, seek_input);
        break;
    case ARCHIVE_KIND_ZIP_MEMBER:
        archive_read_support_format_zip_streamable(archive);
        break;
    case ARCHIVE_KIND_COMPRESSED:
        support_compression(archive);
        break;
    }
}

static stoker_status open_reader(const archive_input *input, archive_kind kind, void **opened,
                                 stoker_error **error)
{
    reader *self = *opened = calloc(1, sizeof *self);
    if (!self || !(self->archive = archive_read_new()))
        return FAIL_MEMORY(error);
    self->input = *input;
    if (kind == ARCHIVE_KIND_TAR || kind == ARCHIVE_KIND_ZIP)
        self->unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (kind == ARCHIVE_KIND_TAR && (!(self->ascii = newlocale(LC_CTYPE_MASK, "C", (locale_t)0)) ||
                                     !(self->composed = archive_entry_new())))
        return FAIL_MEMORY(error);
    support(self->archive, kind);
    if (archive_read_open2(self->archive, &self->input, NULL, read_input, skip_input, NULL) !=
        ARCHIVE_OK)
        return fail_with(self->archive, STOKER_IO, error);
    if (kind == ARCHIVE_KIND_COMPRESSED && archive_filter_count(self->archive) < 2)
        return FAIL(error, STOKER_IO,
                    "it is damaged, or compressed in a way that libarchive lacks");
    return STOKER_OK;
}

static const char *problem_of(struct archive_entry *entry)
{
    if (archive_entry_hardlink(entry))
        return NULL;
    if (archive_entry_filetype(entry) == AE_IFLNK)
        return "a symbolic link; make the archive with tar --dereference";
    if (archive_entry_filetype(entry) != AE_IFREG)
        return "not a file";
    if (archive_entry_is_encrypted(entry))
        return "encrypted";
    if (archive_entry_size(entry) < 0)
        return "of an impossible size";
    return archive_entry_sparse_count(entry) ? "sparse; make the archive without --sparse" : NULL;
}

static const char *compose(const reader *self, const char *name)
{
    uselocale(self->unicode);
    return archive_entry_update_pathname_utf8(self->composed, name)
               ? archive_entry_pathname(self->composed)
               : name;
}

static stoker_status next_member(void *opened, archive_member *member, stoker_error **error)
{
    reader *self = opened;
    struct archive_entry *entry;
    locale_t before = uselocale(self->ascii ? self->ascii : self->unicode);
    int result = archive_read_next_header(self->archive, &entry);
    *member = (archive_member){.header_offset = archive_read_header_position(self->archive)};
    if (result == ARCHIVE_OK || result == ARCHIVE_WARN) {
        member->name = archive_entry_pathname(entry);
        member->link = archive_entry_hardlink(entry);
        member->problem = problem_of(entry);
        member->is_folder = archive_entry_filetype(entry) == AE_IFDIR;
        member->offset = archive_filter_bytes(self->archive, 0);
        member->size = archive_entry_size(entry) < 0 ? 0 : archive_entry_size(entry);
        if (!member->name)
            member->name = "unreadable-name.unknown";
        member->exact_name = member->name;
        if (self->ascii && result == ARCHIVE_WARN)
            member->name = compose(self, member->name);
    }
    uselocale(before);
    if (member->name || result == ARCHIVE_EOF)
        return member->name ? STOKER_OK : STOKER_END;
    return fail_with(self->archive, result == ARCHIVE_FATAL ? STOKER_IO : STOKER_BAD_SAMPLE, error);
}

static stoker_status read_member(void *opened, void *target, size_t *size, stoker_error **error)
{
    reader *self = opened;
    la_ssize_t count = archive_read_data(self->archive, target, *size);
    *size = count < 0 ? 0 : count;
    return count < 0 ? fail_with(self->archive, STOKER_IO, error) : STOKER_OK;
}

static stoker_status skip_member(void *opened, stoker_error **error)
{
    reader *self = opened;
    return archive_read_data_skip(self->archive) < ARCHIVE_WARN
               ? fail_with(self->archive, STOKER_IO, error)
               : STOKER_OK;
}

static void close_reader(void *opened)
{
    reader *self = opened;
    if (!self)
        return;
    archive_read_free(self->archive);
    archive_entry_free(self->composed);
    if (self->unicode)
        freelocale(self->unicode);
    if (self->ascii)
        freelocale(self->ascii);
    free(self);
}

typedef struct writer {
    struct archive *archive;
    FILE *file;
    int problem;
} writer;

/* libarchive leaks if a write fails while it closes, so it is never told of a failure. */
static la_ssize_t write_output(struct archive *archive, void *user, const void *data, size_t size)
{
    (void)archive;
    writer *self = user;
    if (!self->problem && fwrite(data, 1, size, self->file) != size)
        self->problem = errno;
    return (la_ssize_t)size;
}

static stoker_status check_written(const writer *self, bool succeeded, stoker_error **error)
{
    char text[128];
    if (self->problem)
        return FAIL(error, STOKER_IO, "cannot write: %s",
                    strerror_r(self->problem, text, sizeof text));
    return succeeded ? STOKER_OK : fail_with(self->archive, STOKER_IO, error);
}

static stoker_status open_tar(const char *path, void **opened, stoker_error **error)
{
    writer *self = *opened = calloc(1, sizeof *self);
    if (!self || !(self->archive = archive_write_new()))
        return FAIL_MEMORY(error);
    self->file = fopen(path, "wxe");
    self->problem = self->file ? 0 : errno;
    archive_write_set_format_pax_restricted(self->archive);
    int result = archive_write_open(self->archive, self, NULL, write_output, NULL);
    return check_written(self, result == ARCHIVE_OK, error);
}

/* No owner and no time, so that packing twice gives the same bytes. */
static stoker_status put_member(void *opened, const char *name, span value, stoker_error **error)
{
    writer *self = opened;
    struct archive_entry *entry = archive_entry_new();
    if (!entry)
        return FAIL_MEMORY(error);
    archive_entry_copy_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)value.size);
    bool written = archive_write_header(self->archive, entry) >= ARCHIVE_WARN;
    archive_entry_free(entry);
    for (span done; written && value.size;) {
        la_ssize_t count = archive_write_data(self->archive, value.data, value.size);
        written = count > 0 && span_take(&value, count, &done);
    }
    return check_written(self, written, error);
}

static stoker_status finish_tar(void *opened, stoker_error **error)
{
    writer *self = opened;
    int result = archive_write_close(self->archive);
    if (!self->problem && fflush(self->file) != 0)
        self->problem = errno;
    return check_written(self, result == ARCHIVE_OK, error);
}

static void close_tar(void *opened)
{
    writer *self = opened;
    if (!self)
        return;
    archive_write_free(self->archive);
    if (self->file)
        fclose(self->file);
    free(self);
}

static stoker_status start(stoker_error **error)
{
    static const archive_driver driver = {
        .open = open_reader,
        .next = next_member,
        .read = read_member,
        .skip = skip_member,
        .close = close_reader,
        .tar = {open_tar, put_member, finish_tar, close_tar},
    };
    return stoker_private_offer(HOST_VERSION, HOST_ARCHIVE, &driver, error);
}

const stoker_module *stoker_module_entry(void)
{
    static const stoker_module module = {
        .size = sizeof module, .abi = STOKER_MODULE_ABI, .start = start};
    return &module;
}
