/* File names, and writing a file all at once. */
#include "io/path.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/text.h"
#include "io/storage.h"

size_t path_scheme_length(const char *path)
{
    /* Every line of a list is asked, and strchr() is much the quicker way to say no. */
    if (!strchr(path, ':'))
        return 0;

    size_t length = 0;
    for (char letter; (letter = path[length]); length++) {
        bool alphabetic = (letter | ' ') >= 'a' && (letter | ' ') <= 'z';
        if (!alphabetic && !(length && ((letter >= '0' && letter <= '9') || letter == '+')))
            break;
    }
    return path[length] == ':' && strncmp(path + length, "://", 3) == 0 ? length : 0;
}

bool path_is_url(const char *path)
{
    return path_scheme_length(path) > 0;
}

bool path_is_absolute(const char *path)
{
    return path[0] == '/' || path_is_url(path);
}

size_t path_root_length(const char *path)
{
    size_t length = path_scheme_length(path);
    if (!length)
        return path[0] == '/';
    length += strlen("://");
    length += strcspn(path + length, "/");
    return length + (path[length] == '/');
}

static size_t host_end(const char *path)
{
    size_t length = path_root_length(path);
    return length - (length && path[length - 1] == '/');
}

bool path_same_host(const char *a, const char *b)
{
    return host_end(a) == host_end(b) && strncmp(a, b, host_end(a)) == 0;
}

static bool is_on_web(const char *path)
{
    return strncasecmp(path, "http://", 7) == 0 || strncasecmp(path, "https://", 8) == 0;
}

size_t path_name_length(const char *path)
{
    return is_on_web(path) ? strcspn(path, "?") : strlen(path);
}

bool path_escape_name(const char *folder, char *name, size_t capacity)
{
    for (char *sign = name; is_on_web(folder) && (sign = strpbrk(sign, "%?")); sign += 3) {
        if (strlen(name) + 2 >= capacity)
            return false;
        memmove(sign + 3, sign + 1, strlen(sign));
        memcpy(sign, *sign == '%' ? "%25" : "%3F", 3); /* NOLINT(bugprone-not-null-*) */
    }
    return true;
}

bool path_has_secret(const char *path)
{
    static const char *const words[] = {"sig", "token", "key", "secret", "pass", "auth", "cred"};
    if (path_is_url(path) && text_login_length(path))
        return true;
    for (const char *at = path + path_name_length(path); *at; at += strcspn(at, "&")) {
        const char *end = ++at;
        end += strcspn(at, "=&");
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            const char *found = strcasestr(at, words[i]);
            if (found && found < end)
                return true;
        }
    }
    return false;
}

char *path_join(const char *folder, const char *name)
{
    if (path_is_absolute(name) || !folder[0] || strcmp(folder, ".") == 0)
        return strdup(name);
    return text_format("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

char *path_folder(const char *path)
{
    size_t root = path_root_length(path), length = path_name_length(path);
    const char *slash = length > root ? memrchr(path + root, '/', length - root) : NULL;
    return slash || root ? strndup(path, slash ? (size_t)(slash - path) : root) : strdup(".");
}

char *path_absolute(const char *path)
{
    if (path_is_absolute(path))
        return strdup(path);
    char *here = getcwd(NULL, 0);
    char *absolute = here ? path_join(here, path) : NULL;
    free(here);
    return absolute;
}

/* Resolves only the part up to the last "..", so a link to the data stays a link. */
static char *absolute_without_dots(const char *path)
{
    const char *rest = path;
    for (const char *part = path; *part;) {
        size_t length = strcspn(part, "/");
        bool dots = length > 0 && length <= 2 && strspn(part, ".") == length;
        bool leading = part == rest;
        part += length + strspn(part + length, "/");
        if (dots && (length == 2 || leading))
            rest = part;
    }
    char *head = rest == path ? strdup(".") : strndup(path, rest - path);
    char *resolved = head ? realpath(head, NULL) : NULL;
    char *absolute = resolved ? path_join(resolved, rest) : path_absolute(path);
    free(head);
    free(resolved);
    return absolute;
}

char *path_seen_from(const char *folder, const char *path)
{
    if (path_is_absolute(path))
        return strdup(path);
    char *resolved = realpath(folder, NULL);
    char *from = resolved ? path_join(resolved, "") : NULL;
    char *target = absolute_without_dots(path);
    char *result = NULL;
    if (from && target) {
        size_t shared = 0;
        for (size_t at = 0; from[at] && from[at] == target[at]; at++) {
            if (from[at] == '/')
                shared = at + 1;
        }
        buffer relative = {0};
        for (const char *letter = from + shared; *letter; letter++) {
            if (*letter == '/')
                buffer_print(&relative, "../");
        }
        buffer_print(&relative, "%s", relative.length || target[shared] ? target + shared : ".");
        buffer_finish(&relative, &result, NULL);
    }
    free(resolved);
    free(from);
    free(target);
    return result;
}

const char *path_extension(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot + 1 : "";
}

bool path_is_folder(const char *path)
{
    return storage_kind_of(path) == STORAGE_FOLDER;
}

/* These give an errno value, or 0. */
static int write_file(const char *path, const void *data, size_t bytes)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return errno;
    /* A pipe cannot be asked to sync. */
    bool written = fwrite(data, 1, bytes, file) == bytes && fflush(file) == 0 &&
                   (fsync(fileno(file)) == 0 || errno == EINVAL);
    int problem = written ? 0 : errno;
    return fclose(file) != 0 && !problem ? errno : problem;
}

static int write_and_rename(const char *path, const struct stat *old, const void *data,
                            size_t bytes)
{
    char *partial = text_format("%s.%ld.partial", path, syscall(SYS_gettid));
    if (!partial)
        return ENOMEM;
    int problem = write_file(partial, data, bytes);
    if (!problem && old)
        chmod(partial, old->st_mode & ALLPERMS);
    if (!problem && rename(partial, path) != 0)
        problem = errno;
    if (problem)
        unlink(partial);
    free(partial);
    return problem;
}

stoker_status file_replace(const char *path, const void *data, size_t bytes, stoker_error **error)
{
    struct stat old;
    char target[PATH_MAX];
    int problem;
    if (stat(path, &old) != 0)
        problem = write_and_rename(path, NULL, data, bytes);
    else if (!S_ISREG(old.st_mode))
        problem = write_file(path, data, bytes);
    else /* Renaming over a link would replace the link, not the file. */
        problem = realpath(path, target) ? write_and_rename(target, &old, data, bytes) : errno;
    return problem ? FAIL_SYSTEM(error, STOKER_IO, problem, path) : STOKER_OK;
}
