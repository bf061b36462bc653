/* Reads UTF-8 that may be broken, as file names can be. */
#include "utf8.h"

uint32_t utf8_next(const char **text, const char *end)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    uint32_t first = bytes[0], stray = UTF8_STRAY_BYTE + first;
    if (first < 0x80)
        return first;

    int length = first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : 2;
    if (first < 0xC0 || first > 0xF4 || end - *text < length - 1)
        return stray;
    uint32_t character = first & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return stray;
        character = character << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = character >= 0xD800 && character <= 0xDFFF;
    if (character < smallest[length] || character > 0x10FFFF || surrogate)
        return stray;
    *text += length - 1;
    return character;
}
