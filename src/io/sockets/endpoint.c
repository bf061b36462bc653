/* Which addresses may be used without keys, and the files that keys are kept in. */
#include "io/sockets/endpoint.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/host.h"
#include "io/text_file.h"

#define LARGEST_KEY_FILE_BYTES (4 * MIB)
enum { SCHEME_LENGTH = 6, LAST_PORT = 65535, LOOPBACK_NETWORK = 127 };

static const char tcp[] = "tcp://", ipc[] = "ipc://", localhost[] = "tcp://localhost:";
static const char secret_mark[] = "stoker-secret-key", public_mark[] = "stoker-public-key";
static const char z85[] =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

stoker_status message_driver_find(const message_driver **driver, stoker_error **error)
{
    const void *table = NULL;
    TRY(host_find(HOST_ZMQ, &table, error));
    *driver = table;
    return STOKER_OK;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* No name is looked up: what it stands for could change. */
static bool host_is_loopback(const char *host, size_t length)
{
    char name[INET_ADDRSTRLEN] = "";
    uint8_t bytes[sizeof(struct in_addr)];
    if (length >= sizeof name)
        return false;
    memcpy(name, host, length);
    return strcmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
           (inet_pton(AF_INET, name, bytes) == 1 && bytes[0] == LOOPBACK_NETWORK);
}

static bool is_port(const char *text, bool listens)
{
    if (strcmp(text, "*") == 0)
        return listens;
    long port = strtol(text, NULL, 10);
    return !text[strspn(text, "0123456789")] && port > 0 && port <= LAST_PORT;
}

static stoker_status read_address(const char *address, bool listens, bool *local,
                                  stoker_error **error)
{
    *local = starts_with(address, ipc) && address[SCHEME_LENGTH];
    if (*local)
        return STOKER_OK;
    /* To ZeroMQ, a semicolon makes it two addresses. */
    const char *colon = strrchr(address, ':');
    if (!starts_with(address, tcp) || strchr(address, ';') || colon <= address + SCHEME_LENGTH ||
        !is_port(colon + 1, listens))
        return FAIL_INVALID(error, "an address is tcp://HOST:PORT or ipc://PATH, not \"%s\"",
                            address);
    *local = host_is_loopback(address + SCHEME_LENGTH, colon - address - SCHEME_LENGTH);
    return STOKER_OK;
}

stoker_status endpoint_check(const char *address, bool listens, const char *secret_key,
                             const char *peer_keys, stoker_error **error)
{
    bool local;
    TRY(read_address(address, listens, &local, error));
    const char *peers = listens ? "a list of allowed clients" : "the server's public key";
    if (!secret_key != !peer_keys)
        return FAIL_INVALID(error, "a secret key and %s go together: give both", peers);
    if (!local && !secret_key) {
        return FAIL_INVALID(error,
                            "%s is not local, so it needs a secret key and %s; `stoker keygen` "
                            "makes keys",
                            address, peers);
    }
    return STOKER_OK;
}

/* Z85 has 5 letters for 4 bytes, so some groups of its letters are no key. */
static bool is_key(const char *word)
{
    enum { GROUP = 5 };
    if (!word || strlen(word) != KEY_LENGTH || word[strspn(word, z85)])
        return false;
    for (int start = 0; start < KEY_LENGTH; start += GROUP) {
        uint64_t value = 0;
        for (int i = start; i < start + GROUP; i++)
            value = value * (sizeof z85 - 1) + (strchr(z85, word[i]) - z85);
        if (value > UINT32_MAX)
            return false;
    }
    return true;
}

/* The bare mark is format 1, and MARK-N format N. Gives N's digits, or NULL. */
static const char *later_format(const char *word, const char *mark)
{
    if (!starts_with(word, mark) || word[strlen(mark)] != '-')
        return NULL;
    const char *format = word + strlen(mark) + 1;
    return *format && !format[strspn(format, "0123456789")] ? format : NULL;
}

/* A line is a mark, a key and any comment. No message quotes one, as it may hold a secret. */
static stoker_status parse_keys(char *text, const char *path, const char *mark, buffer *keys,
                                stoker_error **error)
{
    for (int number = 1; text; number++) {
        char *line = strsep(&text, "\n"), *rest;
        const char *word = strtok_r(line, " \t", &rest);
        if (!word || *word == '#')
            continue;
        const char *key = strtok_r(NULL, " \t", &rest), *format = later_format(word, mark);
        if (format) {
            return FAIL_INVALID(error, "%s: line %d has format %s, but Stoker %s reads format 1",
                                path, number, format, stoker_version());
        }
        if (strcmp(word, mark) != 0 || !is_key(key))
            return FAIL_INVALID(error, "%s: line %d is not \"%s KEY\", as in a file NAME.%s", path,
                                number, mark, mark == secret_mark ? "key" : "pub");
        buffer_add(keys, key, sizeof(key_text));
    }
    return keys->failed ? FAIL_MEMORY(error) : STOKER_OK;
}

static stoker_status read_keys(const char *path, const char *mark, bool several, buffer *keys,
                               stoker_error **error)
{
    char *text;
    TRY(text_file_read(path, LARGEST_KEY_FILE_BYTES, &text, error));
    size_t length = strlen(text);
    stoker_status status = parse_keys(text, path, mark, keys, error);
    explicit_bzero(text, length);
    free(text);
    TRY(status);
    if (keys->length == 0 || (!several && keys->length > sizeof(key_text)))
        return FAIL_INVALID(error, "%s holds %s", path, keys->length ? "several keys" : "no key");
    return STOKER_OK;
}

static stoker_status read_secret(const char *path, key_text *secret, stoker_error **error)
{
    buffer keys = {0};
    stoker_status status = read_keys(path, secret_mark, false, &keys, error);
    if (keys.data) {
        memcpy(secret, keys.data, minimum((int64_t)keys.length, sizeof *secret));
        explicit_bzero(keys.data, keys.length);
    }
    free(keys.data);
    struct stat file;
    if (status == STOKER_OK && stat(path, &file) == 0 && file.st_mode & S_IROTH)
        stoker_log(STOKER_LOG_WARNING, "every user can read the secret key %s; chmod 600 it", path);
    return status;
}

stoker_status endpoint_read(endpoint *place, const char *address, bool listens,
                            const char *secret_key, const char *peer_keys, stoker_error **error)
{
    *place = (endpoint){0};
    TRY(endpoint_check(address, listens, secret_key, peer_keys, error));
    place->address = starts_with(address, localhost)
                         ? text_format("tcp://127.0.0.1:%s", address + strlen(localhost))
                         : strdup(address);
    if (!place->address)
        return FAIL_MEMORY(error);
    if (!secret_key)
        return STOKER_OK;
    TRY(read_secret(secret_key, &place->secret, error));
    buffer keys = {0};
    stoker_status status = read_keys(peer_keys, public_mark, listens, &keys, error);
    place->peers = (key_text *)keys.data;
    place->peer_count = keys.length / sizeof(key_text);
    return status;
}

void endpoint_free(endpoint *place)
{
    free(place->address);
    free(place->peers);
    explicit_bzero(place, sizeof *place);
}

static stoker_status write_key(const char *path, mode_t mode, const char *mark, const key_text *key,
                               stoker_error **error)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file < 0)
        return FAIL_SYSTEM(error, STOKER_IO, errno, path);
    int problem = dprintf(file, "%s %s\n", mark, key->text) < 0 ? errno : 0;
    if (close(file) != 0 && !problem)
        problem = errno;
    if (!problem)
        return STOKER_OK;
    unlink(path);
    return FAIL_SYSTEM(error, STOKER_IO, problem, path);
}

stoker_status stoker_make_keys(const char *name, stoker_error **error)
{
    if (!name || !*name)
        return FAIL_INVALID(error, "a pair of keys needs a name");
    const message_driver *driver;
    key_text public_key, secret_key;
    TRY(message_driver_find(&driver, error));
    TRY(driver->make_keys(&public_key, &secret_key, error));
    char *secret_path = text_format("%s.key", name), *public_path = text_format("%s.pub", name);
    stoker_status status = secret_path && public_path ? STOKER_OK : FAIL_MEMORY(error);
    if (status == STOKER_OK)
        status = write_key(secret_path, 0600, secret_mark, &secret_key, error);
    if (status == STOKER_OK &&
        (status = write_key(public_path, 0644, public_mark, &public_key, error)) != STOKER_OK)
        unlink(secret_path);
    explicit_bzero(&secret_key, sizeof secret_key);
    free(secret_path);
    free(public_path);
    return status;
}
