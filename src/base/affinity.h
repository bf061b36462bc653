/* The CPUs that the library's threads may run on. */
#ifndef STOKER_BASE_AFFINITY_H
#define STOKER_BASE_AFFINITY_H

#include <sched.h>
#include <stdbool.h>

enum { MOST_CPUS = 8192 };

typedef struct affinity {
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
    int count;    /* 0 if the system does not tell. */
    bool widened; /* It is more than a new thread would inherit. */
} affinity;

/* The calling thread's CPUs; or, if OpenMP has bound it to one of its places, those of them all. */
void affinity_find(affinity *allowed);

#endif
