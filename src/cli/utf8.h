/* Reads UTF-8 that may be broken, as file names can be. */
#ifndef STOKER_CLI_UTF8_H
#define STOKER_CLI_UTF8_H

#include <stdbool.h>
#include <stdint.h>

/* A byte that is no part of a character is read as this plus the byte, as Python does for file
 * names, so that nothing is lost. */
enum { UTF8_STRAY_BYTE = 0xDC00 };

/* Gives the character at `*text`, which lies before `end`, and moves past it. */
uint32_t utf8_next(const char **text, const char *end);

static inline bool utf8_is_stray(uint32_t character)
{
    return (character & ~0xFFU) == UTF8_STRAY_BYTE;
}

#endif
