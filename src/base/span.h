/* Borrowed bytes, and taking numbers from their front without ever passing their end. */
#ifndef STOKER_BASE_SPAN_H
#define STOKER_BASE_SPAN_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct span {
    const uint8_t *data;
    size_t size;
} span;

/* The arguments for "%.*s", cut to what suits a message. */
#define SPAN_TEXT(text)                                                                            \
    (int)((text).size < 400 ? (text).size : 400), (text).size ? (const char *)(text).data : ""

static inline span span_of(const void *data, size_t size)
{
    return (span){data, size};
}

static inline span span_of_text(const char *text)
{
    return span_of(text, strlen(text));
}

static inline bool span_starts_with(span whole, span start)
{
    return whole.size >= start.size && (!start.size || !memcmp(whole.data, start.data, start.size));
}

static inline bool span_equal(span a, span b)
{
    return a.size == b.size && span_starts_with(a, b);
}

/* These return false if there is too little. */
static inline bool span_take(span *rest, uint64_t size, span *taken)
{
    if (size > rest->size)
        return false;
    *taken = span_of(rest->data, size);
    if (size)
        *rest = span_of(rest->data + size, rest->size - size);
    return true;
}

enum { LONGEST_VARINT = 10 };

/* Seven bits a byte, the lowest first, as in protocol buffers. */
static inline bool span_take_varint(span *rest, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < rest->size && i < LONGEST_VARINT; i++) {
        *number |= (uint64_t)(rest->data[i] & 0x7F) << 7 * i;
        if (rest->data[i] < 0x80) {
            *rest = span_of(rest->data + i + 1, rest->size - i - 1);
            return true;
        }
    }
    return false;
}

/* Returns how many bytes it took. */
static inline size_t store_varint(uint8_t *target, uint64_t number)
{
    size_t size = 0;
    for (; number > 0x7F; number >>= 7)
        target[size++] = (uint8_t)(number | 0x80);
    target[size++] = (uint8_t)number;
    return size;
}

/* A varint, and then that many bytes. */
static inline bool span_take_sized(span *rest, span *taken)
{
    uint64_t size;
    return span_take_varint(rest, &size) && span_take(rest, size, taken);
}

static inline uint32_t load_little_32(const uint8_t *bytes)
{
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return le32toh(number);
}

static inline uint64_t load_little_64(const uint8_t *bytes)
{
    uint64_t number;
    memcpy(&number, bytes, sizeof number);
    return le64toh(number);
}

static inline float load_little_float(const uint8_t *bytes)
{
    uint32_t bits = load_little_32(bytes);
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static inline void store_little(uint8_t *bytes, uint64_t number, size_t size)
{
    number = htole64(number);
    memcpy(bytes, &number, size);
}

#endif
