/* The foreground of a label volume as runs along its rows, and the objects that they form. */
#include "kernels/tensor/label_runs.h"

#include <string.h>

#include "base/checked.h"
#include "kernels/tensor/convert.h"

static bool make_room(label_runs *runs, int64_t *capacity, int64_t more, arena *scratch)
{
    if (runs->count + more <= *capacity)
        return true;
    *capacity = 4 * (runs->count + more);
    label_run *items = runs->count + more <= INT32_MAX
                           ? arena_take(scratch, size_of_array(*capacity, sizeof *items))
                           : NULL;
    if (items && runs->count)
        memcpy(items, runs->items, runs->count * sizeof *items);
    runs->items = items;
    return items;
}

bool label_runs_find(label_runs *runs, const void *labels, stoker_dtype dtype, int64_t rows,
                     int64_t width, int32_t background, arena *scratch)
{
    int32_t *spare = arena_take(scratch, size_of_array(width, sizeof *spare));
    int64_t capacity = 0, row_bytes = width * (int64_t)stoker_dtype_size(dtype);
    const char *data = labels, *empty_row = NULL;
    *runs = (label_runs){0};
    for (int64_t row = 0; spare && width && row < rows; row++, data += row_bytes) {
        /* Most rows are background, which one comparison shows. */
        if (empty_row && memcmp(data, empty_row, row_bytes) == 0)
            continue;
        if (!make_room(runs, &capacity, width, scratch))
            return false;
        const int32_t *values = values_as(STOKER_INT32, spare, data, dtype, width);
        int32_t before = runs->count;
        for (int32_t start = 0, end; start < width; start = end) {
            for (end = start + 1; end < width && values[end] == values[start];)
                end++;
            if (values[start] != background)
                runs->items[runs->count++] = (label_run){row, start, end, .label = values[start]};
        }
        empty_row = runs->count == before ? data : empty_row;
    }
    return spare;
}

static int32_t object_of(label_run *items, int32_t run)
{
    while (items[run].object != run)
        run = items[run].object = items[items[run].object].object;
    return run;
}

/* Joins a run with those of an earlier row that it touches. `cursor` only moves forwards. */
static void join_row(label_run *items, int32_t run, int64_t row, int32_t *cursor)
{
    while (items[*cursor].row < row ||
           (items[*cursor].row == row && items[*cursor].end <= items[run].start))
        ++*cursor;
    for (int32_t other = *cursor; items[other].row == row && items[other].start < items[run].end;
         other++) {
        int32_t own = object_of(items, run), theirs = object_of(items, other);
        items[maximum(own, theirs)].object = (int32_t)minimum(own, theirs);
    }
}

int32_t label_runs_join(const label_runs *runs, int64_t height)
{
    label_run *items = runs->items;
    int32_t above = 0, behind = 0, objects = 0;
    for (int32_t run = 0; run < runs->count; run++) {
        items[run].object = run;
        if (items[run].row % height)
            join_row(items, run, items[run].row - 1, &above);
        join_row(items, run, items[run].row - height, &behind);
    }
    for (int32_t run = 0; run < runs->count; run++) {
        items[run].object = items[items[run].object].object;
        objects += items[run].object == run;
    }
    return objects;
}
