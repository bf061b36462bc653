/* Writes characters as UTF-8. */
#include "base/characters.h"

void buffer_add_character(buffer *text, uint32_t code)
{
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    uint8_t bytes[4] = {more ? (0xFF80U >> more | code >> 6 * more) & 0xFF : code};
    for (int i = 1; i <= more; i++)
        bytes[i] = 0x80 | (code >> 6 * (more - i) & 0x3F);
    buffer_add(text, bytes, more + 1);
}

void buffer_add_windows_1252(buffer *text, const char *bytes, size_t length)
{
    /* Elsewhere the code page is Unicode's first 256 characters. */
    static const uint16_t from_0x80[32] = {
        0x20AC, 0x81,   0x201A, 0x192,  0x201E, 0x2026, 0x2020, 0x2021, 0x2C6,  0x2030, 0x160,
        0x2039, 0x152,  0x8D,   0x17D,  0x8F,   0x90,   0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x2DC,  0x2122, 0x161,  0x203A, 0x153,  0x9D,   0x17E,  0x178};
    for (size_t at = 0; at < length; at++) {
        uint8_t byte = bytes[at];
        buffer_add_character(text, byte >= 0x80 && byte < 0xA0 ? from_0x80[byte - 0x80] : byte);
    }
}
