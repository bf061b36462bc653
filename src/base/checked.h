/* Arithmetic on sizes that come from input. */
#ifndef STOKER_BASE_CHECKED_H
#define STOKER_BASE_CHECKED_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
/* Of one sample's field, or a record that is read whole. Being the same on every machine, it makes
 * a bad sample of a size that would otherwise end the run for want of memory. */
#define LARGEST_SAMPLE_BYTES (UINT64_C(16) << 30)
enum { MOST_DEFLATED_RATIO = 1032 };

/* These saturate at SIZE_MAX, which every allocator refuses and no file's length reaches, so a
 * whole expression needs one check. */
static inline size_t size_add(size_t a, size_t b)
{
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t size_multiply(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline size_t size_of_array(int64_t count, size_t element_bytes)
{
    return count < 0 || (uint64_t)count > SIZE_MAX / 2 ? SIZE_MAX
                                                       : size_multiply(count, element_bytes);
}

/* `unit` is a power of two. */
static inline size_t size_round_up(size_t size, size_t unit)
{
    return size > SIZE_MAX - unit ? SIZE_MAX : (size + unit - 1) & ~(unit - 1);
}

static inline int64_t minimum(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t maximum(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t dividend, int64_t divisor)
{
    return dividend / divisor + (dividend % divisor != 0);
}

#endif
