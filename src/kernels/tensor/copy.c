/* Moving the values of tensors of any rank, whatever their strides. */
#include "kernels/tensor/copy.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "kernels/element.h"

enum { TILE = 32, SHORT_AXIS = 8, LONG_TILE = 1024, VECTOR = 16 };

/* Runs a statement with `size` as a constant if it is a usual one, so that memcpy() is inlined. */
#define WITH_KNOWN_SIZE(bytes, statement)                                                          \
    switch (bytes) {                                                                               \
        SIZE_CASE(1, statement)                                                                    \
        SIZE_CASE(2, statement)                                                                    \
        SIZE_CASE(3, statement)                                                                    \
        SIZE_CASE(4, statement)                                                                    \
        SIZE_CASE(8, statement)                                                                    \
        SIZE_CASE(12, statement)                                                                   \
    default: {                                                                                     \
        const int64_t size = (bytes);                                                              \
        statement;                                                                                 \
    }                                                                                              \
    }
#define SIZE_CASE(bytes, statement)                                                                \
    case bytes: {                                                                                  \
        const int64_t size = (bytes);                                                              \
        statement;                                                                                 \
        break;                                                                                     \
    }

typedef struct loop {
    int64_t count, source_stride, target_stride;
} loop;

/* Nested loops, the outermost first, around a move of `bytes`. There are at least two. */
typedef struct nest {
    loop loops[STOKER_MAX_RANK + 2];
    int depth;
    int64_t bytes;
} nest;

stoker_tensor tensor_narrowed(const stoker_tensor *tensor, int axis, int64_t start, int64_t count,
                              int64_t step)
{
    stoker_tensor view = *tensor;
    view.data = (char *)view.data + (count ? start * view.strides[axis] : 0);
    view.shape[axis] = count;
    view.strides[axis] *= count > 1 ? step : 1;
    return view;
}

stoker_tensor tensor_at(const stoker_tensor *tensor, int axis, int64_t place)
{
    stoker_tensor view = tensor_narrowed(tensor, axis, place, 1, 1);
    view.rank--;
    view.layout[0] = '\0';
    for (; axis < view.rank; axis++) {
        view.shape[axis] = view.shape[axis + 1];
        view.strides[axis] = view.strides[axis + 1];
    }
    return view;
}

static nest nest_for(const stoker_tensor *source, const stoker_tensor *target)
{
    nest made = {{{1, 0, 0}, {1, 0, 0}}, 2, (int64_t)stoker_dtype_size(target->dtype)};
    for (int axis = 0; axis < target->rank; axis++) {
        loop next = {target->shape[axis], source->strides[axis], target->strides[axis]};
        loop *last = &made.loops[made.depth - 1];
        if (next.count == 1)
            continue;
        if (last->source_stride == next.count * next.source_stride &&
            last->target_stride == next.count * next.target_stride)
            *last = (loop){last->count * next.count, next.source_stride, next.target_stride};
        else
            made.loops[made.depth++] = next;
    }
    const loop *last = &made.loops[made.depth - 1];
    if (last->source_stride == made.bytes && last->target_stride == made.bytes) {
        made.bytes *= last->count;
        made.depth--;
    }
    /* The two innermost loops are to be those that are nearest in the target and in the source. */
    loop *second = &made.loops[made.depth - 2];
    for (loop *other = made.loops + 2; other < second; other++) {
        if (llabs(other->source_stride) < llabs(second->source_stride)) {
            loop kept = *second;
            *second = *other;
            *other = kept;
        }
    }
    return made;
}

static inline void move_line(const char *restrict source, char *restrict target, loop along,
                             int64_t size)
{
    if (along.target_stride == size && along.source_stride == -size) {
        for (int64_t i = 0; i < along.count; i++)
            memcpy(target + i * size, source - i * size, size);
    } else if (along.target_stride == size && along.source_stride == 0) {
        for (int64_t i = 0; i < along.count; i++)
            memcpy(target + i * size, source, size);
    } else {
#pragma GCC unroll 4
        for (int64_t i = 0; i < along.count; i++)
            memcpy(target + i * along.target_stride, source + i * along.source_stride, size);
    }
}

/* Transposes a square of rows that each fill a vector. Each round zips the first half of the rows
 * with the second, which is one instruction a row, and log2(SIDE) rounds are the transposition. */
#define TRANSPOSE_SQUARE(name, type)                                                               \
    static inline void name(const char *source, int64_t source_stride, char *target,               \
                            int64_t target_stride)                                                 \
    {                                                                                              \
        enum { SIDE = VECTOR / sizeof(type), HALF = SIDE * SIDE / 2 };                             \
        type values[2][SIDE * SIDE];                                                               \
        int side = 0;                                                                              \
        for (int64_t row = 0; row < SIDE; row++)                                                   \
            memcpy(values[0] + row * SIDE, source + row * source_stride, VECTOR);                  \
        for (int done = 1; done < SIDE; done *= 2, side = !side) {                                 \
            for (int64_t i = 0; i < HALF; i++) {                                                   \
                values[!side][2 * i] = values[side][i];                                            \
                values[!side][2 * i + 1] = values[side][HALF + i];                                 \
            }                                                                                      \
        }                                                                                          \
        for (int64_t row = 0; row < SIDE; row++)                                                   \
            memcpy(target + row * target_stride, values[side] + row * SIDE, VECTOR);               \
    }

TRANSPOSE_SQUARE(transpose_bytes, uint8_t)
TRANSPOSE_SQUARE(transpose_halves, uint16_t)
TRANSPOSE_SQUARE(transpose_words, uint32_t)

/* False unless the source is contiguous along `outer`, either way, and the target along `inner`. */
static bool transpose_plane(const char *source, char *target, loop outer, loop inner, int64_t bytes)
{
    if ((bytes != 1 && bytes != 2 && bytes != 4) || llabs(outer.source_stride) != bytes ||
        inner.target_stride != bytes || minimum(outer.count, inner.count) < VECTOR / bytes)
        return false;
    if (outer.source_stride < 0) {
        source += (outer.count - 1) * outer.source_stride;
        target += (outer.count - 1) * outer.target_stride;
        outer.target_stride = -outer.target_stride;
    }
    const int64_t side = VECTOR / bytes;
    for (int64_t band = 0; band < outer.count; band += 4 * side) {
        for (int64_t i = 0; i < inner.count; i += side) {
            /* The last square of each axis overlaps the one before it. */
            for (int64_t o = band; o < minimum(band + 4 * side, outer.count); o += side) {
                int64_t row = minimum(o, outer.count - side),
                        column = minimum(i, inner.count - side);
                const char *from = source + row * bytes + column * inner.source_stride;
                char *to = target + row * outer.target_stride + column * bytes;
                if (bytes == 1)
                    transpose_bytes(from, inner.source_stride, to, outer.target_stride);
                else if (bytes == 2)
                    transpose_halves(from, inner.source_stride, to, outer.target_stride);
                else
                    transpose_words(from, inner.source_stride, to, outer.target_stride);
            }
        }
    }
    return true;
}

static void move_plane(const char *source, char *target, loop outer, loop inner, int64_t bytes)
{
    if (transpose_plane(source, target, outer, inner, bytes))
        return;
    int64_t tile = inner.count;
    if (inner.count < SHORT_AXIS && outer.count > inner.count && bytes < TILE) {
        loop kept = outer;
        outer = inner;
        inner = kept;
        tile = LONG_TILE;
    } else if (outer.count > 1 && llabs(outer.source_stride) < llabs(inner.source_stride)) {
        tile = outer.count < SHORT_AXIS ? LONG_TILE : TILE;
    }
    for (int64_t start = 0; start < inner.count; start += tile) {
        loop part = {minimum(tile, inner.count - start), inner.source_stride, inner.target_stride};
        const char *from = source + start * inner.source_stride;
        char *to = target + start * inner.target_stride;
        WITH_KNOWN_SIZE(bytes, for (int64_t i = 0; i < outer.count; i++)
                                   move_line(from + i * outer.source_stride,
                                             to + i * outer.target_stride, part, size))
    }
}

static void move_nest(const nest *loops, int level, const char *source, char *target)
{
    const loop *along = &loops->loops[level];
    if (level == loops->depth - 2) {
        move_plane(source, target, along[0], along[1], loops->bytes);
        return;
    }
    for (int64_t i = 0; i < along->count; i++)
        move_nest(loops, level + 1, source + i * along->source_stride,
                  target + i * along->target_stride);
}

void tensor_copy(const stoker_tensor *source, const stoker_tensor *target)
{
    if (stoker_tensor_count(target) <= 0)
        return;
    nest loops = nest_for(source, target);
    move_nest(&loops, 0, source->data, target->data);
}

void tensor_fill(const stoker_tensor *target, double value)
{
    max_align_t element;
    element_store(&element, target->dtype, value);
    tensor_copy(&(stoker_tensor){.data = &element}, target);
}

void tensor_copy_window(const stoker_tensor *source, const int64_t *start, double fill,
                        const stoker_tensor *target)
{
    stoker_tensor from = *source, to = *target;
    for (int axis = 0; axis < to.rank; axis++) {
        int64_t length = to.shape[axis];
        int64_t before = minimum(maximum(-start[axis], 0), length);
        int64_t end = maximum(minimum(from.shape[axis] - start[axis], length), before);
        stoker_tensor margin = tensor_narrowed(&to, axis, 0, before, 1);
        tensor_fill(&margin, fill);
        margin = tensor_narrowed(&to, axis, end, length - end, 1);
        tensor_fill(&margin, fill);
        from = tensor_narrowed(&from, axis, start[axis] + before, end - before, 1);
        to = tensor_narrowed(&to, axis, before, end - before, 1);
    }
    tensor_copy(&from, &to);
}

axis_split tensor_split(const stoker_tensor *tensor, int first, int last)
{
    /* Unsigned, since the other extents of an empty tensor may have any product. */
    uint64_t parts[3] = {1, 1, 1};
    for (int axis = 0; axis < tensor->rank; axis++)
        parts[(axis >= first) + (axis > last)] *= tensor->shape[axis];
    return (axis_split){(int64_t)parts[0], (int64_t)parts[1], (int64_t)parts[2]};
}

void tensor_take(const stoker_tensor *source, int axis, const int64_t *places, int64_t count,
                 void *target)
{
    axis_split split = tensor_split(source, axis, axis);
    if (count == 0 || stoker_tensor_count(source) <= 0)
        return;
    int64_t bytes = split.inner * (int64_t)stoker_dtype_size(source->dtype);
    for (int64_t block = 0; block < split.outer; block++) {
        const char *from = (const char *)source->data + block * split.length * bytes;
        char *to = (char *)target + block * count * bytes;
        WITH_KNOWN_SIZE(bytes, for (int64_t i = 0; i < count; i++)
                                   memcpy(to + i * size, from + places[i] * size, size))
    }
}

stoker_tensor tensor_transposed(const stoker_tensor *tensor, const int *order)
{
    stoker_tensor view = *tensor;
    for (int axis = 0; axis < tensor->rank; axis++) {
        view.shape[axis] = tensor->shape[order[axis]];
        view.strides[axis] = tensor->strides[order[axis]];
        if (tensor->layout[0])
            view.layout[axis] = tensor->layout[order[axis]];
    }
    return view;
}
