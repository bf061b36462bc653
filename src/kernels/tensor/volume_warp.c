/* Takes each voxel of a volume from a point of another, by an affine map.
 *
 * A run of a row is located first, in loops that the compiler vectorises, and then fetched. */
#include "kernels/tensor/volume_warp.h"

#include <string.h>

#include "base/checked.h"

enum { RUN = 128, AXES = 3 };

/* Along one axis of the source, voxel i of a run lies at start + i * step. */
typedef struct line {
    float start, step;
    float lowest, highest; /* Further out, nothing changes. */
    int32_t extent, stride;
} line;

typedef struct run {
    int count;
    int64_t place; /* Of its first voxel in the target. */
    line lines[AXES];
} run;

static int64_t run_count(const volume_warp *job)
{
    return job->target_size[0] * job->target_size[1] * divide_up(job->target_size[2], RUN);
}

static run run_numbered(const volume_warp *job, int64_t number)
{
    const int64_t in_row = divide_up(job->target_size[2], RUN), row = number / in_row;
    const int64_t z = row / job->target_size[1], y = row % job->target_size[1];
    const int64_t x = number % in_row * RUN;
    run made = {(int)minimum(RUN, job->target_size[2] - x), .place = row * job->target_size[2] + x};
    for (int64_t axis = AXES - 1, stride = 1; axis >= 0; stride *= job->source_size[axis--]) {
        const double *map = job->map.rows[axis];
        const int32_t extent = (int32_t)job->source_size[axis], reach = !job->repeats_edge;
        made.lines[axis] =
            (line){(float)(map[0] * (double)z + map[1] * (double)y + map[2] * (double)x + map[3]),
                   (float)map[2],
                   (float)-reach,
                   (float)(extent - 1 + reach),
                   extent,
                   (int32_t)stride};
    }
    return made;
}

static inline float clamp(float value, float lowest, float highest)
{
    value = value > lowest ? value : lowest;
    return value < highest ? value : highest;
}

static inline float point_on(line along, int i)
{
    return clamp(along.start + (float)i * along.step, along.lowest, along.highest);
}

/* Picks two neighbours that lie inside. Their weights add up to less than 1 beyond the edge. */
static void locate_pairs(line along, int count, int32_t *restrict offsets, float *restrict low,
                         float *restrict high)
{
    const float last_pair = (float)maximum(along.extent - 2, 0), second = along.extent > 1;
    for (int i = 0; i < count; i++) {
        float point = point_on(along, i);
        int32_t first = (int32_t)clamp(point, 0, last_pair);
        float beyond = point - (float)first;
        offsets[i] += first * along.stride;
        low[i] = clamp(1 - fabsf(beyond), 0, 1);
        high[i] = clamp(1 - fabsf(beyond - 1), 0, second);
    }
}

typedef struct located {
    int32_t offsets[RUN];
    float low[AXES][RUN], high[AXES][RUN];
} located;

static inline void blend_run(const located *at, const run *self, const float *source, float fill,
                             int64_t inner, float *restrict target)
{
    int64_t next[AXES];
    for (int axis = 0; axis < AXES; axis++)
        next[axis] = self->lines[axis].extent > 1 ? self->lines[axis].stride * inner : 0;
    float corners[RUN][8];
    for (int i = 0; i < self->count; i++) {
        const float *first = source + at->offsets[i] * inner;
        for (int corner = 0; corner < 8; corner += 2) {
            const float *pair = first + corner / 4 * next[0] + corner / 2 % 2 * next[1];
            if (next[2] == 1) {
                memcpy(&corners[i][corner], pair, 2 * sizeof *pair);
            } else {
                corners[i][corner] = pair[0];
                corners[i][corner + 1] = pair[next[2]];
            }
        }
    }
    for (int i = 0; i < self->count; i++) {
        float rows[4], planes[2];
        for (size_t row = 0; row < 4; row++)
            rows[row] = (corners[i][2 * row] - fill) * at->low[2][i] +
                        (corners[i][2 * row + 1] - fill) * at->high[2][i];
        for (size_t plane = 0; plane < 2; plane++)
            planes[plane] = rows[2 * plane] * at->low[1][i] + rows[2 * plane + 1] * at->high[1][i];
        target[i * inner] = planes[0] * at->low[0][i] + planes[1] * at->high[0][i] + fill;
    }
}

static int64_t voxels_of(const int64_t size[AXES])
{
    return size[0] * size[1] * size[2];
}

void volume_warp_linear(const volume_warp *job, const float *source, float fill, float *target)
{
    const int64_t inner = job->inner;
    for (int64_t number = 0; number < run_count(job); number++) {
        const run self = run_numbered(job, number);
        located at;
        memset(at.offsets, 0, sizeof at.offsets);
        for (int axis = 0; axis < AXES; axis++)
            locate_pairs(self.lines[axis], self.count, at.offsets, at.low[axis], at.high[axis]);
        for (int64_t outer = 0; outer < job->outer; outer++) {
            const float *from = source + outer * voxels_of(job->source_size) * inner;
            float *to = target + (outer * voxels_of(job->target_size) + self.place) * inner;
            if (inner == 1)
                blend_run(&at, &self, from, fill, 1, to);
            for (int64_t channel = 0; inner > 1 && channel < inner; channel++)
                blend_run(&at, &self, from + channel, fill, inner, to + channel);
        }
    }
}

/* An offset becomes negative, and stays so, once a voxel is outside. */
static void locate_nearest(line along, int count, int32_t *restrict offsets)
{
    const float rounder = 0x1.8p23F; /* A sum this large has no fraction. */
    for (int i = 0; i < count; i++) {
        int32_t place = (int32_t)((float)(point_on(along, i) + rounder) - rounder);
        int32_t outside = -((offsets[i] | place | (along.extent - 1 - place)) < 0);
        offsets[i] = (offsets[i] + (place & ~outside) * along.stride) | outside;
    }
}

static inline void pick_run(const int32_t *offsets, int count, const char *source, const void *fill,
                            size_t size, int64_t inner, char *restrict target)
{
    for (int i = 0; i < count; i++) {
        for (int64_t channel = 0; channel < inner; channel++, target += size)
            memcpy(target, offsets[i] < 0 ? fill : source + (offsets[i] * inner + channel) * size,
                   size);
    }
}

void volume_warp_nearest(const volume_warp *job, size_t size, const void *source, const void *fill,
                         void *target)
{
    const size_t voxel = size * job->inner;
    for (int64_t number = 0; number < run_count(job); number++) {
        const run self = run_numbered(job, number);
        int32_t offsets[RUN] = {0};
        for (int axis = 0; axis < AXES; axis++)
            locate_nearest(self.lines[axis], self.count, offsets);
        for (int64_t outer = 0; outer < job->outer; outer++) {
            const char *from = (const char *)source + outer * voxels_of(job->source_size) * voxel;
            char *to = (char *)target + (outer * voxels_of(job->target_size) + self.place) * voxel;
            if (voxel == 1)
                pick_run(offsets, self.count, from, fill, 1, 1, to);
            else if (size == 4 && job->inner == 1)
                pick_run(offsets, self.count, from, fill, 4, 1, to);
            else
                pick_run(offsets, self.count, from, fill, size, job->inner, to);
        }
    }
}
