/* What the processor can do, and how much of it is this process's. */
#include "base/cpu.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/affinity.h"
#include "base/checked.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__AARCH64EL__)
#include <sys/auxv.h>
#endif

static instruction_set best;

static void find_best(void)
{
#if defined(__x86_64__)
#define HAS __builtin_cpu_supports
    unsigned eax, ebx, ecx, edx;
    if (HAS("avx2") && HAS("bmi") && HAS("bmi2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
        ecx & bit_F16C)
        best = INSTRUCTIONS_AVX2;
    if (best == INSTRUCTIONS_AVX2 && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl") &&
        HAS("avx512vbmi") && HAS("avx512vbmi2") && HAS("avx512vnni"))
        best = INSTRUCTIONS_AVX512;
#elif defined(__AARCH64EL__)
    if (getauxval(AT_HWCAP) & HWCAP_ASIMD)
        best = INSTRUCTIONS_NEON;
#endif
}

bool cpu_supports(instruction_set set)
{
    static pthread_once_t found = PTHREAD_ONCE_INIT;
    pthread_once(&found, find_best);
    return set == INSTRUCTIONS_SCALAR || set == best ||
           (set == INSTRUCTIONS_AVX2 && best == INSTRUCTIONS_AVX512);
}

instruction_set cpu_instruction_set(void)
{
    const char *wanted = getenv("STOKER_CPU");
    for (instruction_set set = 0; set < INSTRUCTION_SETS; set++) {
        if (cpu_supports(set) && wanted && strcmp(wanted, cpu_instruction_set_name(set)) == 0)
            return set;
    }
    return best;
}

const char *cpu_instruction_set_name(instruction_set set)
{
    static const char *const names[INSTRUCTION_SETS] = {"scalar", "avx2", "avx512", "neon"};
    return names[set];
}

/* Reads the two numbers that a file starts with; a word or nothing counts as 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2])
{
    char path[PATH_MAX + 32], line[64] = "", *rest;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int tighter(int a, int b)
{
    return a > 0 && (b <= 0 || a < b) ? a : b;
}

static int quota_of_group(const char *folder, bool unified)
{
    long long quota[2], period[2];
    read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!unified) {
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? (int)minimum(divide_up(quota[0], quota[1]), MOST_CPUS)
                                        : 0;
}

int cpu_quota(const char *membership, const char *mount)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return 0;
    int quota = 0;
    char line[PATH_MAX / 2], folder[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        if (!group || (controllers[0] && !strstr(controllers, "cpu")))
            continue;
        /* A parent's quota binds too, and a container may see its own group as the root. */
        snprintf(folder, sizeof folder, "%s/%s%s", mount, controllers, group);
        for (char *end = folder + strlen(folder); end > folder + strlen(mount);
             end = strrchr(folder, '/')) {
            *end = '\0';
            quota = tighter(quota, quota_of_group(folder, !controllers[0]));
        }
        quota = tighter(quota, quota_of_group(mount, !controllers[0]));
    }
    fclose(file);
    return quota;
}

/* The number that the first of these variables to have one starts with, or 0. */
static int first_count(const char *const *names)
{
    for (; *names; names++) {
        const char *text = getenv(*names);
        long count = text ? strtol(text, NULL, 10) : 0;
        if (count > 0)
            return (int)minimum(count, INT_MAX);
    }
    return 0;
}

int cpu_share(int online, int allowed, int quota)
{
    /* The ranks of torchrun share one affinity mask. MPI and Slurm may have split it already. */
    int sharing = first_count((const char *const[]){"LOCAL_WORLD_SIZE", NULL});
    if (sharing)
        return (int)maximum(1, tighter(allowed, quota) / sharing);
    int bound = first_count((const char *const[]){"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                                  "SLURM_STEP_TASKS_PER_NODE", NULL});
    return (int)maximum(1, minimum(allowed, tighter(online, quota) / maximum(bound, 1)));
}

int cpu_default_threads(void)
{
    int online = (int)maximum(1, sysconf(_SC_NPROCESSORS_ONLN));
    affinity allowed;
    affinity_find(&allowed);
    return cpu_share(online, allowed.count ? allowed.count : online,
                     cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}
