/* Linear resampling of float32 volumes, an axis at a time. */
#include "kernels/tensor/volume.h"

#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/host.h"
#include "kernels/onednn.h"

enum { DEPTH, HEIGHT, WIDTH, AXES };

/* Output i is the sum of `width` neighbours from first[i] on, each times its weight. */
typedef struct line_taps {
    int64_t source, target, width;
    bool keeps;
    int64_t *first;
    float *weights;
} line_taps;

double volume_resample_step(const volume_resampling *job, int axis)
{
    return job->by_steps ? job->steps[axis]
                         : (double)job->source_size[axis] / (double)job->target_size[axis];
}

double volume_resample_place(const volume_resampling *job, int axis, int64_t voxel)
{
    double source = (double)job->source_size[axis];
    return job->by_steps ? fmin((double)voxel * job->steps[axis], source - 1)
                         : ((double)voxel + 0.5) * source / (double)job->target_size[axis] - 0.5;
}

bool volume_resample_keeps(const volume_resampling *job, int axis)
{
    return volume_resample_step(job, axis) == 1;
}

static double radius_of(const volume_resampling *job, int axis)
{
    double scale = volume_resample_step(job, axis);
    return job->antialias && scale > 1 ? scale : 1;
}

static line_taps taps_measured(const volume_resampling *job, int axis)
{
    int64_t source = job->source_size[axis], target = job->target_size[axis];
    bool keeps = volume_resample_keeps(job, axis);
    int64_t width = keeps ? 1 : (int64_t)ceil(2 * radius_of(job, axis));
    return (line_taps){source, target, .width = minimum(width, source), .keeps = keeps};
}

static void *carve(char **memory, size_t bytes)
{
    *memory += size_round_up(bytes, 64);
    return *memory - size_round_up(bytes, 64);
}

static line_taps taps_made(const volume_resampling *job, int axis, char **memory)
{
    line_taps taps = taps_measured(job, axis);
    taps.first = carve(memory, taps.target * sizeof *taps.first);
    taps.weights = carve(memory, taps.target * taps.width * sizeof *taps.weights);
    double radius = radius_of(job, axis);
    for (int64_t i = 0; i < taps.target; i++) {
        double centre = volume_resample_place(job, axis, i);
        int64_t first = maximum((int64_t)floor(centre - radius) + 1, 0);
        taps.first[i] = first = minimum(first, taps.source - taps.width);
        double total = 0;
        for (int64_t tap = 0; tap < taps.width; tap++)
            total += fmax(radius - fabs((double)(first + tap) - centre), 0);
        for (int64_t tap = 0; tap < taps.width; tap++)
            taps.weights[i * taps.width + tap] =
                (float)(fmax(radius - fabs((double)(first + tap) - centre), 0) / total);
    }
    return taps;
}

static void blend(const float *const *lines, const float *weights, int64_t width, int64_t count,
                  float *restrict target)
{
    if (width == 1) {
        memcpy(target, lines[0], count * sizeof *target);
        return;
    }
    const float *restrict one = lines[0], *restrict other = lines[1];
    for (int64_t i = 0; i < count; i++)
        target[i] = one[i] * weights[0] + other[i] * weights[1];
    for (int64_t tap = 2; tap < width; tap++) {
        const float *restrict line = lines[tap];
        for (int64_t i = 0; i < count; i++)
            target[i] += line[i] * weights[tap];
    }
}

static inline void filter_line(const float *restrict source, const line_taps *taps, int64_t width,
                               int64_t inner, float *restrict target)
{
    for (int64_t i = 0; i < taps->target; i++) {
        const float *from = source + taps->first[i] * inner, *weights = taps->weights + i * width;
        for (int64_t channel = 0; channel < inner; channel++) {
            float sum = from[channel] * weights[0];
            for (int64_t tap = 1; tap < width; tap++)
                sum += from[tap * inner + channel] * weights[tap];
            target[i * inner + channel] = sum;
        }
    }
}

typedef struct resampler {
    line_taps taps[AXES];
    int64_t inner;
    const float **lines, **planes; /* What the present output is blended from. */
    float *blended;                /* One row of the source's width. */
    float *narrowed;               /* The source's rows at the target's width. */
    float *ring;                   /* The latest planes, at the target's height and width. */
} resampler;

static void filter_row(const resampler *self, const float *source, float *target)
{
    const line_taps *taps = &self->taps[WIDTH];
    if (taps->keeps)
        memcpy(target, source, taps->target * self->inner * sizeof *target);
    else if (taps->width == 2 && self->inner == 1)
        filter_line(source, taps, 2, 1, target);
    else
        filter_line(source, taps, taps->width, self->inner, target);
}

/* Filtering along a row costs most, so it is done on whichever side has fewer rows. */
static void resample_plane(const resampler *self, const float *source, float *target)
{
    const line_taps *rows = &self->taps[HEIGHT];
    int64_t source_row = self->taps[WIDTH].source * self->inner;
    int64_t target_row = self->taps[WIDTH].target * self->inner;
    bool grows = rows->target > rows->source;
    for (int64_t y = 0; grows && y < rows->source; y++)
        filter_row(self, source + y * source_row, self->narrowed + y * target_row);
    for (int64_t y = 0; y < rows->target; y++, target += target_row) {
        for (int64_t tap = 0, from = rows->first[y]; tap < rows->width; tap++, from++)
            self->lines[tap] =
                grows ? self->narrowed + from * target_row : source + from * source_row;
        blend(self->lines, rows->weights + y * rows->width, rows->width,
              grows ? target_row : source_row, grows ? target : self->blended);
        if (!grows)
            filter_row(self, self->blended, target);
    }
}

static void resample_channel(const resampler *self, const float *source, float *target)
{
    const line_taps *taps = self->taps, *depth = &taps[DEPTH];
    int64_t source_plane = taps[HEIGHT].source * taps[WIDTH].source * self->inner;
    int64_t target_plane = taps[HEIGHT].target * taps[WIDTH].target * self->inner;
    for (int64_t z = 0, made = 0; z < depth->target; z++) {
        for (int64_t tap = 0, from = depth->first[z]; tap < depth->width; tap++, from++) {
            float *plane = self->ring + from % depth->width * target_plane;
            if (from >= made)
                resample_plane(self, source + from * source_plane, plane);
            self->planes[tap] = plane;
        }
        made = depth->first[z] + depth->width;
        blend(self->planes, depth->weights + z * depth->width, depth->width, target_plane,
              target + z * target_plane);
    }
}

enum { LINES, PLANES, BLENDED, NARROWED, RING, BUFFERS };

static void measure_buffers(const volume_resampling *job, size_t bytes[BUFFERS])
{
    size_t voxel = size_of_array(job->inner, sizeof(float));
    size_t target_row = size_of_array(job->target_size[WIDTH], voxel);
    int64_t planes = taps_measured(job, DEPTH).width;
    bytes[LINES] = size_of_array(taps_measured(job, HEIGHT).width, sizeof(float *));
    bytes[PLANES] = size_of_array(planes, sizeof(float *));
    bytes[BLENDED] = size_of_array(job->source_size[WIDTH], voxel);
    bytes[NARROWED] =
        size_of_array(minimum(job->source_size[HEIGHT], job->target_size[HEIGHT]), target_row);
    bytes[RING] = size_of_array(planes, size_of_array(job->target_size[HEIGHT], target_row));
}

size_t volume_resample_scratch(const volume_resampling *job)
{
    size_t bytes[BUFFERS], total = 0;
    measure_buffers(job, bytes);
    for (int i = 0; i < BUFFERS; i++)
        total = size_add(total, size_round_up(bytes[i], 64));
    for (int axis = 0; axis < AXES; axis++) {
        line_taps taps = taps_measured(job, axis);
        size_t each = size_add(size_of_array(taps.width, sizeof(float)), sizeof(int64_t));
        total = size_add(total, size_add(size_of_array(taps.target, each), 128));
    }
    return total;
}

void volume_resample(const volume_resampling *job, const float *source, float *target,
                     void *scratch)
{
    char *memory = scratch;
    size_t bytes[BUFFERS];
    measure_buffers(job, bytes);
    resampler self = {.inner = job->inner};
    self.lines = carve(&memory, bytes[LINES]);
    self.planes = carve(&memory, bytes[PLANES]);
    self.blended = carve(&memory, bytes[BLENDED]);
    self.narrowed = carve(&memory, bytes[NARROWED]);
    self.ring = carve(&memory, bytes[RING]);
    int64_t source_count = job->inner, target_count = job->inner;
    for (int axis = 0; axis < AXES; axis++) {
        self.taps[axis] = taps_made(job, axis, &memory);
        source_count *= job->source_size[axis];
        target_count *= job->target_size[axis];
    }
    for (int64_t channel = 0; channel < job->outer; channel++)
        resample_channel(&self, source + channel * source_count, target + channel * target_count);
}

/* oneDNN's vectors run across channels, and it generates code for each new size. It does not
 * antialias, and finds positions in float32, which grows coarse along a long axis. */
bool volume_resample_in_onednn(const volume_resampling *job, const float *source, float *target)
{
    enum { FEWEST_CHANNELS = 8, FEWEST_VALUES = 1 << 19, LONGEST_SIDE = 512 };
    int64_t values = job->inner;
    for (int axis = 0; axis < AXES; axis++) {
        if (radius_of(job, axis) > 1 ||
            maximum(job->source_size[axis], job->target_size[axis]) > LONGEST_SIDE)
            return false;
        values *= job->target_size[axis];
    }
    if (job->by_steps || job->outer > 1 || job->inner < FEWEST_CHANNELS || values < FEWEST_VALUES)
        return false;
    const onednn_driver *driver = host_find_accelerator(HOST_ONEDNN);
    return driver && driver->resample(job, source, target);
}
