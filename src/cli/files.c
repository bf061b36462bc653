/* Reads and writes whole files. */
#include "files.h"
#include "print.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

outcome format_path(char path[PATH_MAX], const char *format, ...)
{
    va_list values;
    va_start(values, format);
    int length = vsnprintf(path, PATH_MAX, format, values);
    va_end(values);
    if (length < 0 || length >= PATH_MAX)
        return fail(FAILURE, "the path %.60s... is too long", path);
    return SUCCESS;
}

outcome fail_on_file(const char *action, const char *path)
{
    return fail(FAILURE, "cannot %s %s: %s", action, path, strerror(errno));
}

outcome read_small_file(const char *path, char *text, size_t capacity)
{
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return fail_on_file("read", path);
    outcome result = SUCCESS;
    size_t length = fread(text, 1, capacity, stream);
    if (ferror(stream))
        result = fail_on_file("read", path);
    else if (length == capacity)
        result = fail(MISUSE, "%s is too large: the limit is %zu bytes", path, capacity - 1);
    else
        text[length] = '\0';
    fclose(stream);
    return result;
}

outcome close_written(FILE *stream, const char *path)
{
    bool lost = ferror(stream);
    return fclose(stream) != 0 || lost ? fail_on_file("write", path) : SUCCESS;
}

/* Messages use `shown`, the name that the user knows. */
static outcome write_file(const char *path, const char *shown, const void *data, size_t bytes)
{
    FILE *stream = fopen(path, "wb");
    if (!stream)
        return fail_on_file("write", shown);
    fwrite(data, 1, bytes, stream);
    return close_written(stream, shown);
}

outcome replace_file(const char *path, const void *data, size_t bytes)
{
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (exists && !S_ISREG(file.st_mode))
        return write_file(path, path, data, bytes);

    /* Renaming over a link would replace the link, not the file. */
    char resolved[PATH_MAX], partial[PATH_MAX];
    const char *target = realpath(path, resolved) ? resolved : path;
    if (format_path(partial, "%s.partial-%ld", target, (long)getpid()))
        return FAILURE;
    outcome result = write_file(partial, path, data, bytes);
    if (!result && exists)
        chmod(partial, file.st_mode & ALLPERMS);
    if (!result && rename(partial, target) != 0)
        result = fail_on_file("write", path);
    if (result)
        unlink(partial);
    return result;
}

outcome make_folders(const char *path)
{
    char part[PATH_MAX];
    if (format_path(part, "%s/", path))
        return FAILURE;
    for (char *slash = strchr(part + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(part, 0777) != 0 && errno != EEXIST)
            return fail_on_file("create", part);
        *slash = '/';
    }
    return SUCCESS;
}
