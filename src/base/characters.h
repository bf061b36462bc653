/* Single characters, the same way in every locale. */
#ifndef STOKER_BASE_CHARACTERS_H
#define STOKER_BASE_CHARACTERS_H

#include "base/text.h"

static inline uint8_t ascii_lower(uint8_t letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Adds it as UTF-8. */
void buffer_add_character(buffer *text, uint32_t code);

#endif
