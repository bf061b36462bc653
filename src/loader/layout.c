/* Cuts sorted samples into buckets and batches, and finds them again from a position. */
#include "loader/layout.h"

#include <assert.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/error.h"

int64_t limits_rows(batch_limits limits, double size)
{
    if (limits.size == 0 || (double)limits.rows * size <= limits.size)
        return limits.rows;
    int64_t rows = (int64_t)(limits.size / size);
    return maximum(1, rows - ((double)rows * size > limits.size));
}

typedef struct extent {
    double height, width;
} extent;

static extent extent_at(const batching *groups, int64_t number)
{
    const keyed_place *sample = &groups->sorted[number];
    return groups->widths ? (extent){groups->heights[sample->place], groups->widths[sample->place]}
                          : (extent){sample->key, 1};
}

static extent covering(extent a, extent b)
{
    return (extent){a.height > b.height ? a.height : b.height,
                    a.width > b.width ? a.width : b.width};
}

static double area(extent of)
{
    return of.height * of.width;
}

/* Fills one batch from the largest sample down, and adds whole batches for as long as their samples
 * are within the tolerance, in padding and in the rows that they could have had. */
static bucket bucket_by_size(const layout *self, int64_t end)
{
    const batching *groups = self->groups;
    extent padded = extent_at(groups, end - 1);
    int64_t rows = 1;
    for (; rows < end; rows++) {
        extent wider = covering(padded, extent_at(groups, end - 1 - rows));
        if (limits_rows(self->limits, area(wider)) <= rows)
            break;
        padded = wider;
    }
    int64_t most = limits_rows(self->limits, area(padded)), count = rows;
    for (extent wider = padded; rows == most && count < end;) {
        extent next = extent_at(groups, end - 1 - count);
        wider = covering(wider, next);
        if (area(next) < (1 - groups->tolerance) * area(wider) ||
            limits_rows(self->limits, area(wider)) < rows ||
            (double)limits_rows(self->limits, area(next)) > (1 + groups->tolerance) * (double)rows)
            break;
        if (++count % rows == 0)
            padded = wider;
    }
    count -= count % rows;
    return (bucket){end - count, count, groups->sorted[end - 1].key, area(padded)};
}

static bucket bucket_by_key(const layout *self, int64_t end)
{
    const keyed_place *sorted = self->groups->sorted;
    int64_t first = end - 1;
    while (first > 0 && sorted[first - 1].key == sorted[first].key)
        first--;
    return (bucket){first, end - first, sorted[first].key, 0};
}

static bool cut_buckets(layout *self)
{
    bool by_size = self->groups->kind == BATCHING_BY_SIZE;
    for (int64_t end = self->samples, capacity = 0; end > 0;) {
        if (self->bucket_count == capacity) {
            capacity = 2 * capacity + LAYOUT_WINDOW;
            bucket *grown = reallocarray(self->buckets, capacity, sizeof *grown);
            if (!grown)
                return false;
            self->buckets = grown;
        }
        bucket cut = by_size ? bucket_by_size(self, end) : bucket_by_key(self, end);
        self->buckets[self->bucket_count++] = cut;
        int64_t rows = limits_rows(self->limits, cut.size);
        self->batch_count += divide_up(cut.count, rows);
        self->whole_count += by_size ? divide_up(cut.count, rows) : cut.count / rows;
        end = cut.first;
    }
    return self->bucket_count <= INT32_MAX;
}

/* The whole batches go in one scattered order for all seeds, so that every window has a mixture. */
static void lay_batches(layout *self)
{
    random_stream stream = random_open(0, order_stream_named("layout"), 0, 0);
    int64_t whole = 0, rest = self->whole_count;
    for (int32_t number = 0; number < self->bucket_count; number++) {
        const bucket *each = &self->buckets[number];
        int64_t rows = limits_rows(self->limits, each->size);
        for (int64_t first = 0; first < each->count; first += rows) {
            laid_batch batch = {first, 0, number, (int32_t)minimum(rows, each->count - first)};
            if (batch.rows < rows && self->groups->kind == BATCHING_BY_KEY) {
                self->batches[rest++] = batch;
                continue;
            }
            int64_t other = random_integer(&stream, 0, whole + 1);
            self->batches[whole++] = self->batches[other];
            self->batches[other] = batch;
        }
    }
    int64_t position = 0;
    for (int64_t i = 0; i < self->batch_count; position += self->batches[i++].rows) {
        self->batches[i].before = position;
        self->whole_rows += i < whole ? self->batches[i].rows : 0;
    }
    assert(whole == self->whole_count && rest == self->batch_count && position == self->samples);
}

static bool build(layout *self)
{
    if (!cut_buckets(self))
        return false;
    assert(self->batch_count > 0);
    self->batches = calloc(self->batch_count, sizeof *self->batches);
    if (!self->batches)
        return false;
    lay_batches(self);
    return true;
}

stoker_status layout_get(layout **list, const plan *built, batch_limits limits,
                         const layout **found, stoker_error **error)
{
    while (*list && ((*list)->limits.rows != limits.rows || (*list)->limits.size != limits.size))
        list = &(*list)->next;
    if (!*list) {
        layout *made = malloc(sizeof *made);
        if (made)
            *made = (layout){.groups = built->groups, .limits = limits, .samples = built->samples};
        if (!made || !build(made)) {
            layout_free_all(made);
            return FAIL_MEMORY(error);
        }
        *list = made;
    }
    *found = *list;
    return STOKER_OK;
}

void layout_free_all(layout *list)
{
    for (layout *next; list; list = next) {
        next = list->next;
        free(list->buckets);
        free(list->batches);
        free(list);
    }
}

/* Without a rotation the same batches would end every epoch, and be the ones that are dropped. */
static layout_cursor cursor_of(const order *epoch)
{
    int64_t whole = epoch->layout->whole_count;
    random_stream stream =
        random_open(epoch->seed, order_stream_named("rotation"), epoch->epoch, 0);
    return (layout_cursor){
        epoch, .rotation = epoch->shuffle && whole ? random_integer(&stream, 0, whole) : 0};
}

static const laid_batch *rotated(const layout_cursor *cursor, int64_t number)
{
    const layout *self = cursor->epoch->layout;
    bool is_whole = number < self->whole_count;
    return &self->batches[is_whole ? (number + cursor->rotation) % self->whole_count : number];
}

static int64_t window_start(const layout_cursor *cursor, int64_t window)
{
    const layout *self = cursor->epoch->layout;
    int64_t number = window * LAYOUT_WINDOW, before = rotated(cursor, number)->before;
    if (number >= self->whole_count)
        return before;
    before -= rotated(cursor, 0)->before;
    return before < 0 ? before + self->whole_rows : before;
}

static void shuffle_window(layout_cursor *cursor)
{
    const order *epoch = cursor->epoch;
    int64_t whole = epoch->shuffle ? epoch->layout->whole_count - cursor->number : 0;
    random_stream stream =
        random_open(epoch->seed, order_stream_named("batches"), epoch->epoch, cursor->number);
    for (int i = 0; i < LAYOUT_WINDOW; i++) {
        int64_t other = i < whole ? random_integer(&stream, 0, i + 1) : i;
        cursor->window[i] = cursor->window[other];
        cursor->window[other] = (uint8_t)i;
    }
}

void layout_advance(layout_cursor *cursor)
{
    int64_t inside = ++cursor->number % LAYOUT_WINDOW;
    assert(cursor->number < cursor->epoch->layout->batch_count);
    if (inside == 0)
        shuffle_window(cursor);
    cursor->batch = rotated(cursor, cursor->number - inside + cursor->window[inside]);
    cursor->start = cursor->end;
    cursor->end += cursor->batch->rows;
}

static void enter_window(layout_cursor *cursor, int64_t window)
{
    cursor->number = window * LAYOUT_WINDOW - 1;
    cursor->end = window_start(cursor, window);
    layout_advance(cursor);
}

layout_cursor layout_seek(const order *epoch, int64_t number)
{
    layout_cursor cursor = cursor_of(epoch);
    enter_window(&cursor, number / LAYOUT_WINDOW);
    while (cursor.number < number)
        layout_advance(&cursor);
    return cursor;
}

layout_cursor layout_find(const order *epoch, int64_t position)
{
    layout_cursor cursor = cursor_of(epoch);
    int64_t low = 0, high = divide_up(epoch->layout->batch_count, LAYOUT_WINDOW);
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(window_start(&cursor, middle) <= position ? &low : &high) = middle;
    }
    enter_window(&cursor, low);
    while (cursor.end <= position)
        layout_advance(&cursor);
    return cursor;
}

const bucket *layout_bucket_at(const order *epoch, int64_t position)
{
    return &epoch->layout->buckets[layout_find(epoch, position).batch->bucket];
}

int64_t layout_place(const order *epoch, int64_t position)
{
    layout_cursor at = layout_find(epoch, position);
    const bucket *from = &epoch->layout->buckets[at.batch->bucket];
    int64_t inside = at.batch->first + position - at.start;
    if (epoch->shuffle) {
        random_stream stream =
            random_open(epoch->seed, order_stream_named("bucket"), epoch->epoch, at.batch->bucket);
        permutation shuffled = permutation_draw(&stream, from->count);
        inside = permutation_at(&shuffled, inside);
    }
    return epoch->layout->groups->sorted[from->first + inside].place;
}

int64_t layout_substitute(const layout *self, const bucket *from, const permutation *own,
                          int64_t attempt)
{
    int64_t end = from->first + from->count;
    int64_t number = attempt < from->count ? from->first + permutation_at(own, attempt)
                     : attempt < end       ? end - 1 - attempt
                                           : attempt;
    return self->groups->sorted[number].place;
}
