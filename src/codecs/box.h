/* The nested boxes that JPEG 2000 and HEIF files are made of. */
#ifndef STOKER_CODECS_BOX_H
#define STOKER_CODECS_BOX_H

#include "codecs/codec.h"

/* A box's content. */
typedef struct box {
    const uint8_t *data;
    size_t size;
    bool cut; /* It claims more bytes than there are. */
} box;

/* Takes the next box off `rest`, and returns its four-letter type, or NULL at the end. */
static inline const uint8_t *box_next(box *rest, box *next)
{
    enum { HEAD = 8, LONG_HEAD = 16 };
    if (rest->size < HEAD)
        return NULL;
    const uint8_t *start = rest->data;
    uint64_t length = big_32(start);
    size_t head = length == 1 ? LONG_HEAD : HEAD;
    if (rest->size < head)
        return NULL;
    if (length == 1)
        length = (uint64_t)big_32(start + HEAD) << 32 | big_32(start + HEAD + 4);
    else if (length == 0)
        length = rest->size;
    if (length < head)
        return NULL;
    size_t taken = length > rest->size ? rest->size : (size_t)length;
    *next = (box){start + head, taken - head, taken < length};
    *rest = (box){start + taken, rest->size - taken, false};
    return start + 4;
}

/* The first box of a type; empty if there is none. */
static inline box box_find(box within, const char *type)
{
    box next;
    for (const uint8_t *found; (found = box_next(&within, &next));) {
        if (memcmp(found, type, 4) == 0)
            return next;
    }
    return (box){0};
}

#endif
