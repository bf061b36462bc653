/* One thread renews credentials well before they expire, while the others go on with the old. */
#include "modules/curl/secrets.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/random.h"

/* Whatever has no time of expiry is looked up again this often, as files get rewritten. */
enum { RENEWAL_SECONDS = 300, AFTER_FAILURE_SECONDS = 10, COMMAND_SECONDS = 120, ASK_MS = 40 };
enum { LONGEST_TEXT = 1 << 20 };

typedef struct kept_secret {
    pthread_mutex_t lock, finding;
    credentials value;
    bool found;
    uint64_t environment;
    time_t renew_at;
} kept_secret;

static kept_secret kept[SECRET_KINDS];

static void reset(void)
{
    for (int i = 0; i < SECRET_KINDS; i++)
        kept[i] =
            (kept_secret){.lock = PTHREAD_MUTEX_INITIALIZER, .finding = PTHREAD_MUTEX_INITIALIZER};
}

bool secrets_start(void)
{
    reset();
    return pthread_atfork(NULL, NULL, reset) == 0;
}

bool keep_text(char **member, const char *text)
{
    return !text || (*member = strdup(text));
}

void credentials_free(credentials *given)
{
    free(given->key_id);
    free(given->secret);
    free(given->token);
    free(given->region);
    free(given->endpoint);
    *given = (credentials){0};
}

static uint64_t hash_optional(uint64_t hash, const char *text)
{
    return hash_string(hash, text ? text : "");
}

uint64_t credentials_hash(const credentials *given)
{
    uint64_t hash = hash_optional(hash_optional(HASH_START, given->key_id), given->secret);
    return given->key_id || given->token ? hash_optional(hash, given->token) | 1 : 0;
}

static uint64_t hash_environment(const secret_source *source)
{
    uint64_t hash = hash_optional(HASH_START, setting("HOME"));
    for (const char *const *name = source->variables; *name; name++)
        hash = hash_optional(hash, setting(*name));
    return hash;
}

/* With `finding` held. */
static storage_result find_again(const secret_source *source, storage_cause *cause)
{
    kept_secret *self = &kept[source->kind];
    credentials found = {0};
    uint64_t environment = hash_environment(source);
    storage_result result = source->find(&found, cause);
    time_t now = time(NULL);
    pthread_mutex_lock(&self->lock);
    self->renew_at = now + AFTER_FAILURE_SECONDS;
    if (result == STORAGE_OK) {
        credentials old = self->value;
        self->value = found;
        self->found = true;
        self->environment = environment;
        self->renew_at = found.expires ? maximum(found.expires - RENEWAL_SECONDS,
                                                 now + maximum((found.expires - now) / 2, 1))
                                       : now + RENEWAL_SECONDS;
        found = old;
    }
    pthread_mutex_unlock(&self->lock);
    credentials_free(&found);
    /* No file of data is to blame for credentials that are not there. */
    return result == STORAGE_ABSENT ? STORAGE_REFUSED : result;
}

typedef enum freshness { FRESH, DUE, UNUSABLE } freshness;

static freshness judge(const secret_source *source)
{
    kept_secret *self = &kept[source->kind];
    uint64_t environment = hash_environment(source);
    time_t now = time(NULL);
    pthread_mutex_lock(&self->lock);
    bool usable = self->found && self->environment == environment &&
                  (!self->value.expires || now < self->value.expires);
    freshness state = !usable ? UNUSABLE : now < self->renew_at ? FRESH : DUE;
    pthread_mutex_unlock(&self->lock);
    return state;
}

storage_result secrets_get(const secret_source *source, credentials *copy, storage_cause *cause)
{
    kept_secret *self = &kept[source->kind];
    *copy = (credentials){0};
    freshness state = judge(source);
    if ((state == UNUSABLE && pthread_mutex_lock(&self->finding) == 0) ||
        (state == DUE && pthread_mutex_trylock(&self->finding) == 0)) {
        state = judge(source);
        storage_result result = state == FRESH ? STORAGE_OK : find_again(source, cause);
        pthread_mutex_unlock(&self->finding);
        if (state == UNUSABLE)
            CHECK(result);
    }
    pthread_mutex_lock(&self->lock);
    const credentials *value = &self->value;
    bool copied =
        keep_text(&copy->key_id, value->key_id) && keep_text(&copy->secret, value->secret) &&
        keep_text(&copy->token, value->token) && keep_text(&copy->region, value->region) &&
        keep_text(&copy->endpoint, value->endpoint);
    pthread_mutex_unlock(&self->lock);
    return copied ? STORAGE_OK : STORAGE_NO_MEMORY;
}

bool secrets_renew(const secret_source *source, uint64_t refused)
{
    kept_secret *self = &kept[source->kind];
    /* The value changes only while `finding` is held. */
    pthread_mutex_lock(&self->finding);
    if (credentials_hash(&self->value) == refused)
        find_again(source, &(storage_cause){0});
    bool renewed = credentials_hash(&self->value) != refused;
    pthread_mutex_unlock(&self->finding);
    return renewed;
}

/* Returns an errno value. */
static int read_text(int descriptor, char **text, const storage_cause *cause)
{
    enum { PIECE = 4096 };
    buffer all = {0};
    int problem = 0;
    time_t give_up = time(NULL) + COMMAND_SECONDS;
    for (ssize_t got = 1; got && !problem;) {
        char *end = buffer_reserve(&all, PIECE);
        if (!end || all.length > LONGEST_TEXT)
            problem = end ? EFBIG : ENOMEM;
        else if (poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, ASK_MS) <= 0)
            problem = time(NULL) > give_up || (cause->keep_waiting && !cause->keep_waiting())
                          ? ETIMEDOUT
                          : 0;
        else if ((got = read(descriptor, end, PIECE)) >= 0)
            all.length += got;
        else if (errno != EINTR)
            problem = errno;
    }
    while (all.length && strchr(" \t\r\n", all.data[all.length - 1]))
        all.length--;
    if (!problem)
        return buffer_finish(&all, text, NULL) == STOKER_OK ? 0 : ENOMEM;
    free(all.data);
    return problem;
}

static storage_result failure(const char *subject, int problem, storage_cause *cause)
{
    char text[128];
    return say(cause,
               problem == ENOMEM                         ? STORAGE_NO_MEMORY
               : problem == ENOENT || problem == ENOTDIR ? STORAGE_ABSENT
                                                         : STORAGE_REFUSED,
               "%s: %s", subject, strerror_r(problem, text, sizeof text));
}

storage_result secrets_read_file(const char *path, char **text, storage_cause *cause)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return failure(path, errno, cause);
    int problem = read_text(descriptor, text, cause);
    close(descriptor);
    return problem ? failure(path, problem, cause) : STORAGE_OK;
}

/* Returns an errno value. The library's threads block signals, which the command must not. */
static int spawn(const char *command, int output, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    int problem = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!problem)
        problem =
            posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (!problem)
        problem = posix_spawn(child, "/bin/sh", &actions, &attributes,
                              (char *[]){"sh", "-c", (char *)command, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return problem;
}

storage_result secrets_run(const char *command, const char *name, char **text, storage_cause *cause)
{
    int ends[2], status = 0;
    pid_t child;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return failure(name, errno, cause);
    int problem = spawn(command, ends[1], &child);
    close(ends[1]);
    if (!problem) {
        if ((problem = read_text(ends[0], text, cause)))
            kill(child, SIGKILL);
        while (waitpid(child, &status, 0) < 0 && errno == EINTR)
            continue;
    }
    close(ends[0]);
    if (problem)
        return failure(name, problem, cause);
    if (!status)
        return STORAGE_OK;
    free(*text);
    *text = NULL;
    return say(cause, STORAGE_REFUSED, "%s failed with status %d; run it yourself to see why", name,
               WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}
