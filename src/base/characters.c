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
