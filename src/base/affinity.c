/* The CPUs that the library's threads may run on.
 *
 * Under OMP_PROC_BIND and its like, OpenMP binds the main thread to one core, and new threads would
 * inherit that. Only OpenMP still knows which CPUs the process was given: they are its places. */
#include "base/affinity.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct library_search {
    int skipped;
    char path[PATH_MAX];
} library_search;

/* Wheels bring copies of their own, under names such as libgomp-a34b3233.so.1. */
static int find_openmp(struct dl_phdr_info *library, size_t size, void *user)
{
    (void)size;
    library_search *search = user;
    const char *name = basename(library->dlpi_name);
    if (!(strstr(name, "libgomp") || strstr(name, "libomp") || strstr(name, "libiomp")) ||
        search->skipped-- > 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", library->dlpi_name);
    return 1;
}

/* Adds a runtime's places to `all`, and returns whether `own` is one of them. */
static bool add_places(void *openmp, const affinity *own, affinity *all)
{
    int (*count_places)(void) = dlsym(openmp, "omp_get_num_places");
    int (*count_cpus)(int place) = dlsym(openmp, "omp_get_place_num_procs");
    void (*list_cpus)(int place, int *cpus) = dlsym(openmp, "omp_get_place_proc_ids");
    int *cpus = calloc(MOST_CPUS, sizeof *cpus);
    int places = cpus && count_places && count_cpus && list_cpus ? count_places() : 0;
    bool bound = false;
    for (int place = 0; place < places && count_cpus(place) <= MOST_CPUS; place++) {
        int count = count_cpus(place), shared = 0;
        list_cpus(place, cpus);
        for (int i = 0; i < count; i++) {
            shared += CPU_ISSET_S(cpus[i], sizeof own->sets, own->sets);
            CPU_SET_S(cpus[i], sizeof all->sets, all->sets);
        }
        bound |= shared == own->count;
    }
    free(cpus);
    return bound;
}

void affinity_find(affinity *allowed)
{
    const size_t bytes = sizeof allowed->sets;
    *allowed = (affinity){0};
    if (sched_getaffinity(0, bytes, allowed->sets) != 0)
        return;
    allowed->count = CPU_COUNT_S(bytes, allowed->sets);
    if (!getenv("OMP_PROC_BIND") && !getenv("OMP_PLACES") && !getenv("GOMP_CPU_AFFINITY") &&
        !getenv("KMP_AFFINITY"))
        return;
    affinity all = *allowed;
    bool bound = false;
    library_search search = {0};
    for (int seen = 1; dl_iterate_phdr(find_openmp, &search); search.skipped = seen++) {
        void *openmp = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        if (openmp) {
            bound |= add_places(openmp, allowed, &all);
            dlclose(openmp);
        }
    }
    /* LLVM's and Intel's runtimes start, and bind the thread, when they are first asked. */
    sched_setaffinity(0, bytes, allowed->sets);
    all.count = CPU_COUNT_S(bytes, all.sets);
    all.widened = all.count > allowed->count;
    if (bound)
        *allowed = all;
}
