/* Checks and times the entries of the table of kernels, as dav1d's checkasm does.
 *
 * A check is one round of calls, in any file check_NAME.c of this folder. The harness runs it with
 * the references and then with each instruction set, on the same random numbers, and compares every
 * output() and the bytes around it. An entry that no check calls is a failure. */
#ifndef STOKER_TESTS_KERNELS_HARNESS_H
#define STOKER_TESTS_KERNELS_HARNESS_H

#include <stddef.h>
#include <string.h>

#include "base/checked.h"
#include "kernels/kernels.h"

typedef void check_function(const kernels *with, int64_t turn);
void add_check(const char *name, check_function *run, int64_t rounds);

/* The body follows. It gets the table `with`, and the number of the round as `turn`. */
#define CHECK(name, rounds)                                                                        \
    static check_function check_##name;                                                            \
    __attribute__((constructor)) static void add_check_##name(void)                                \
    {                                                                                              \
        add_check(#name, check_##name, rounds);                                                    \
    }                                                                                              \
    static void check_##name(const kernels *with, int64_t turn __attribute__((unused)))

/* Goes before a statement that calls the entry, such as `rows.split_row`. Timing repeats it. */
#define CALLING(entry) for (begin_call(offsetof(kernels, entry), #entry); next_call();)
#define CALL(entry, ...) CALLING(entry) with->entry(__VA_ARGS__)
void begin_call(size_t offset, const char *name);
bool next_call(void);

/* From 1 to `most` as the rounds go by, to reach every tail; but `usual` for timing. */
int64_t any_length(int64_t most, int64_t usual);
/* From 0 to limit - 1; but `usual` for timing. */
int64_t any_kind(int64_t limit, int64_t usual);
int64_t below(int64_t limit);
double within(double reach);

/* All of this memory lasts for the round. Inputs have their exact size, for a sanitizer to watch,
 * and are aligned only if their size is a multiple of the alignment. */
void *noise(size_t bytes);         /* Half of it is 0 or 255, where sums overflow first. */
float *noise_floats(size_t count); /* Of either sign and many magnitudes. */
void *output(size_t bytes);        /* Aligned to 64. */
void *output_with_slack(size_t bytes, size_t slack); /* The kernel may spoil `slack` more. */
arena *scratch(void);

/* For a kernel that works in place. */
static inline void *output_from(const void *source, size_t bytes)
{
    return memcpy(output(bytes), source, bytes);
}

#endif
