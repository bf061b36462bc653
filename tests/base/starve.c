/* Preloaded into a program, runs it once for each byte on stdin, and fails an allocation or the
 * start of a thread in each run. Unlike test_failures.c, it reaches modules and their libraries.
 *
 * The call that fails is the first from a place that no run has failed yet; a place is the
 * innermost two of Stoker's own frames. If a module is preloaded too, only its places count. A run
 * writes the files "stdout" and "stderr". The answer to each byte is a line with the status from
 * wait() and the place, which is missing if nothing failed. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum { MOST_FRAMES = 48, PLACE_FRAMES = 2, MOST_PLACES = 8192, MOST_RANGES = 64 };
enum { RUN_SECONDS = 100 };

typedef struct code_range {
    uintptr_t start, end, base;
    const char *name;
    bool spared, module;
} code_range;

typedef struct place {
    uintptr_t frames[PLACE_FRAMES];
} place;

/* Shared by all runs. */
static struct history {
    atomic_bool failed;
    int count;
    place places[MOST_PLACES];
} * history;

static code_range ranges[MOST_RANGES];
static int range_count;
static bool running, has_module;
static _Thread_local bool looking __attribute__((tls_model("initial-exec")));

static int note_ranges(struct dl_phdr_info *file, size_t size, void *unused)
{
    (void)size, (void)unused;
    const char *name = file->dlpi_name;
    /* These end the process when they run out, as docs/limits.md says. */
    bool spared = strstr(name, "/libarchive.") || strstr(name, "/libzmq.") ||
                  strstr(name, "/libleveldb.") || strstr(name, "/ld-");
    bool module = strstr(name, "/stoker-0/");
    has_module |= module;
    if (*name && !spared && !module && !strstr(name, "/libstoker."))
        return 0;
    for (int i = 0; i < file->dlpi_phnum && range_count < MOST_RANGES; i++) {
        const ElfW(Phdr) *part = &file->dlpi_phdr[i];
        uintptr_t start = file->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && part->p_flags & PF_X)
            ranges[range_count++] = (code_range){start,           start + part->p_memsz,
                                                 file->dlpi_addr, *name ? name : "program",
                                                 spared,          module};
    }
    return 0;
}

static const code_range *range_of(uintptr_t address)
{
    for (int i = 0; i < range_count; i++) {
        if (address >= ranges[i].start && address < ranges[i].end)
            return &ranges[i];
    }
    return NULL;
}

static bool find_place(place *found)
{
    void *frames[MOST_FRAMES];
    looking = true;
    int count = backtrace(frames, MOST_FRAMES), own = 0;
    looking = false;
    bool counts = false;
    for (int i = 0; i < count && own < PLACE_FRAMES; i++) {
        const code_range *range = range_of((uintptr_t)frames[i]);
        if (range && range->spared)
            return false;
        if (range) {
            found->frames[own++] = (uintptr_t)frames[i];
            counts |= range->module || !has_module;
        }
    }
    return counts;
}

static bool is_chosen(const place *here)
{
    int known = 0;
    while (known < history->count && memcmp(&history->places[known], here, sizeof *here) != 0)
        known++;
    if (known < history->count || known == MOST_PLACES || atomic_exchange(&history->failed, true))
        return false;
    history->places[known] = *here;
    history->count = known + 1;
    return true;
}

static bool fails(void)
{
    place here = {0};
    if (!running || looking || history->failed || !find_place(&here) || !is_chosen(&here))
        return false;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
 */
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *memory, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

EXPORTED void *malloc(size_t bytes)
{
    return fails() ? NULL : __libc_malloc(bytes);
}

EXPORTED void *calloc(size_t count, size_t bytes)
{
    return fails() ? NULL : __libc_calloc(count, bytes);
}

EXPORTED void *realloc(void *memory, size_t bytes)
{
    return bytes && fails() ? NULL : __libc_realloc(memory, bytes);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t bytes)
{
    return fails() ? NULL : __libc_memalign(alignment, bytes);
}

EXPORTED int posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    *memory = aligned_alloc(alignment, bytes);
    return *memory ? 0 : ENOMEM;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*body)(void *), void *argument)
{
    __typeof__(&pthread_create) real;
    *(void **)&real = dlsym(RTLD_NEXT, "pthread_create");
    return fails() ? EAGAIN : real(thread, attributes, body, argument);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
 */

static void redirect(int descriptor, const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0 || dup2(file, descriptor) < 0)
        abort();
    close(file);
}

static void answer(int status)
{
    dprintf(STDOUT_FILENO, "%d", status);
    for (int i = 0; history->failed && i < PLACE_FRAMES; i++) {
        uintptr_t address = history->places[history->count - 1].frames[i];
        const code_range *range = range_of(address);
        if (range)
            dprintf(STDOUT_FILENO, " %s+%#zx", range->name, (size_t)(address - 1 - range->base));
    }
    dprintf(STDOUT_FILENO, "\n");
}

/* Returns only in the children, which go on to main() with every library already loaded. */
__attribute__((constructor)) static void serve_runs(void)
{
    history =
        mmap(NULL, sizeof *history, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (history == MAP_FAILED)
        abort();
    /* The first backtrace loads the unwinder. */
    find_place(&(place){0});
    dl_iterate_phdr(note_ranges, NULL);
    for (char next; read(STDIN_FILENO, &next, 1) == 1;) {
        history->failed = false;
        int status;
        pid_t child = fork();
        if (child == 0) {
            redirect(STDOUT_FILENO, "stdout");
            redirect(STDERR_FILENO, "stderr");
            alarm(RUN_SECONDS);
            running = true;
            return;
        }
        if (child < 0 || waitpid(child, &status, 0) < 0)
            abort();
        answer(status);
    }
    _exit(0);
}
