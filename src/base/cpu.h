/* What the processor can do, how much of it is this process's, and clocks. */
#ifndef STOKER_BASE_CPU_H
#define STOKER_BASE_CPU_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

typedef enum instruction_set {
    INSTRUCTIONS_SCALAR,
    INSTRUCTIONS_AVX2,   /* With F16C, BMI1 and BMI2. */
    INSTRUCTIONS_AVX512, /* With BW, DQ, VL, VBMI, VBMI2 and VNNI: from Ice Lake and Zen 4 on. */
    INSTRUCTIONS_NEON,
    INSTRUCTION_SETS
} instruction_set;

bool cpu_supports(instruction_set set);
/* The one that STOKER_CPU names if the processor has it, or else the best that it has. */
instruction_set cpu_instruction_set(void);
const char *cpu_instruction_set_name(instruction_set set);

/* The tightest quota, in whole CPUs, on the control groups listed in the file `membership`,
 * under the hierarchy mounted at `mount`. 0 if there is none. */
int cpu_quota(const char *membership, const char *mount);
/* This rank's part of a host, given the CPUs online, those it may run on, and its quota. */
int cpu_share(int online, int allowed, int quota);
int cpu_default_threads(void);

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

#endif
