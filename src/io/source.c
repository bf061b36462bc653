/* Local files as sources of bytes. */
#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"

static stoker_status fail_with(int number, const char *action, stoker_error **error)
{
    bool exhausted = number == EMFILE || number == ENFILE || number == ENOMEM;
    return FAIL_SYSTEM(error, exhausted ? STOKER_FATAL : STOKER_BAD_SAMPLE, number, action);
}

stoker_status source_open(source *input, const char *path, stoker_error **error)
{
    input->memory = NULL;
    do
        input->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    while (input->descriptor < 0 && errno == EINTR);
    if (input->descriptor < 0)
        return fail_with(errno, "cannot open the file", error);

    struct stat facts;
    stoker_status status = STOKER_OK;
    if (fstat(input->descriptor, &facts) != 0)
        status = fail_with(errno, "cannot read the file", error);
    else if (!S_ISREG(facts.st_mode))
        status = FAIL_SAMPLE(error, "this is %s, not a file",
                             S_ISDIR(facts.st_mode) ? "a folder" : "a pipe or a device");
    else
        input->length = facts.st_size;
    if (status != STOKER_OK)
        source_close(input);
    return status;
}

stoker_status source_read(const source *input, int64_t offset, void *target, size_t bytes,
                          stoker_error **error)
{
    if (input->memory) {
        if (offset > input->length || bytes > (uint64_t)(input->length - offset))
            return FAIL_SAMPLE(error, "the data ends early (the file is truncated)");
        memcpy(target, input->memory + offset, bytes);
        return STOKER_OK;
    }
    for (size_t done = 0; done < bytes;) {
        ssize_t count =
            pread(input->descriptor, (char *)target + done, bytes - done, offset + (off_t)done);
        if (count > 0)
            done += count;
        else if (count == 0)
            return FAIL_SAMPLE(error, "the file shrank while it was being read");
        else if (errno != EINTR)
            return fail_with(errno, "cannot read the file", error);
    }
    return STOKER_OK;
}

uint64_t source_hash_start(const source *input, uint64_t hash)
{
    char start[4096];
    size_t bytes = minimum(input->length, sizeof start);
    hash = hash_number(hash, input->length);
    return source_read(input, 0, start, bytes, NULL) == STOKER_OK ? hash_bytes(hash, start, bytes)
                                                                  : hash;
}

void source_read_ahead(const source *input, int64_t offset, int64_t bytes)
{
    posix_fadvise(input->descriptor, offset, bytes, POSIX_FADV_WILLNEED);
}

void source_close(source *input)
{
    close(input->descriptor);
    input->descriptor = -1;
}
