/* The plane geometry of oriented boxes. */
#include "kernels/oriented.h"

#include <math.h>
#include <string.h>

#include "kernels/element.h"

/* Each of a window's four sides can add half as many corners again, even to crossed outlines. */
enum { MOST_CORNERS = 24 };
/* Less area than this, in pixels, is what rounding left of a box that only touches. */
#define SLIVER_AREA 1e-3
/* Sides whose angle has a smaller sine meet at no certain point. */
#define LEAST_SINE 1e-6

typedef struct polygon {
    int count;
    double corners[MOST_CORNERS][2];
} polygon;

oriented_box oriented_load(const stoker_tensor *boxes, int64_t row)
{
    static const int of_plain[8] = {0, 1, 2, 1, 2, 3, 0, 3};
    oriented_box box;
    for (int i = 0; i < 8; i++)
        box.corners[i / 2][i % 2] =
            tensor_number(boxes, boxes_are_oriented(boxes) ? 8 * row + i : 4 * row + of_plain[i]);
    return box;
}

void oriented_store(const stoker_tensor *boxes, int64_t row, const oriented_box *box)
{
    for (int i = 0; i < 8; i++)
        tensor_set_number(boxes, 8 * row + i, box->corners[i / 2][i % 2]);
}

void oriented_bounds(const oriented_box *box, double bounds[4])
{
    for (int axis = 0; axis < 2; axis++) {
        bounds[axis] = bounds[2 + axis] = box->corners[0][axis];
        for (int i = 1; i < 4; i++) {
            const double value = box->corners[i][axis];
            if (value < bounds[axis] || isnan(value))
                bounds[axis] = value;
            if (value > bounds[2 + axis])
                bounds[2 + axis] = value;
        }
    }
}

/* Twice the area of the triangle, with the sign of its direction. */
static double cross(const double origin[2], const double a[2], const double b[2])
{
    return (a[0] - origin[0]) * (b[1] - origin[1]) - (a[1] - origin[1]) * (b[0] - origin[0]);
}

bool oriented_contains(const oriented_box *box, double x, double y)
{
    bool inside = false;
    for (int i = 0; i < 4; i++) {
        const double *from = box->corners[i], *to = box->corners[(i + 1) % 4];
        if ((from[1] > y) != (to[1] > y))
            inside ^= (cross(from, to, (double[]){x, y}) > 0) == (to[1] > from[1]);
    }
    return inside;
}

static double signed_area(const polygon *shape)
{
    double sum = 0;
    for (int i = 2; i < shape->count; i++)
        sum += cross(shape->corners[0], shape->corners[i - 1], shape->corners[i]);
    return sum / 2;
}

/* One pass of Sutherland and Hodgman's clipping, for side `side` of x0, y0, x1, y1. */
static polygon clip(const polygon *shape, int side, double limit)
{
    const double inwards = side < 2 ? 1 : -1;
    polygon kept = {0};
    for (int i = 0; i < shape->count; i++) {
        const double *from = shape->corners[i], *to = shape->corners[(i + 1) % shape->count];
        const double depth = (from[side % 2] - limit) * inwards;
        const double next_depth = (to[side % 2] - limit) * inwards;
        if (depth >= 0)
            memcpy(kept.corners[kept.count++], from, sizeof(double[2]));
        if ((depth >= 0) == (next_depth >= 0))
            continue;
        double *crossing = kept.corners[kept.count++];
        for (int axis = 0; axis < 2; axis++)
            crossing[axis] = from[axis] + depth / (depth - next_depth) * (to[axis] - from[axis]);
    }
    return kept;
}

/* A box that is not convex, or has three corners in a line, stays as it is. */
static void close_in(oriented_box *box, double direction, const polygon *part)
{
    double normals[4][2], reaches[4];
    for (int i = 0; i < 4; i++) {
        const double *from = box->corners[i], *to = box->corners[(i + 1) % 4];
        const double length = hypot(to[0] - from[0], to[1] - from[1]);
        normals[i][0] = direction * (to[1] - from[1]) / length;
        normals[i][1] = direction * (from[0] - to[0]) / length;
        reaches[i] = -INFINITY;
        for (int each = 0; each < part->count; each++)
            reaches[i] = fmax(reaches[i], normals[i][0] * part->corners[each][0] +
                                              normals[i][1] * part->corners[each][1]);
    }
    oriented_box closed;
    for (int i = 0; i < 4; i++) {
        const int before = (i + 3) % 4;
        const double *a = normals[before], *b = normals[i], sine = a[0] * b[1] - a[1] * b[0];
        if (!(sine * direction > LEAST_SINE))
            return;
        closed.corners[i][0] = (reaches[before] * b[1] - reaches[i] * a[1]) / sine;
        closed.corners[i][1] = (reaches[i] * a[0] - reaches[before] * b[0]) / sine;
    }
    *box = closed;
}

double oriented_cut(oriented_box *box, const double window[4])
{
    double bounds[4];
    oriented_bounds(box, bounds);
    if (bounds[0] >= window[0] && bounds[1] >= window[1] && bounds[2] <= window[2] &&
        bounds[3] <= window[3])
        return 1;
    polygon part = {.count = 4};
    memcpy(part.corners, box->corners, sizeof box->corners);
    const double whole = signed_area(&part);
    for (int side = 0; side < 4; side++)
        part = clip(&part, side, window[side]);
    if (fabs(whole) <= SLIVER_AREA)
        return part.count > 0;
    const double shown = fabs(signed_area(&part));
    if (shown <= SLIVER_AREA)
        return 0;
    close_in(box, whole > 0 ? 1 : -1, &part);
    return shown / fabs(whole);
}

static turned_rectangle enclose_at(const oriented_box *box, double angle)
{
    const double cosine = cos(angle), sine = sin(angle);
    oriented_box turned;
    for (int i = 0; i < 4; i++) {
        turned.corners[i][0] = box->corners[i][0] * cosine + box->corners[i][1] * sine;
        turned.corners[i][1] = box->corners[i][1] * cosine - box->corners[i][0] * sine;
    }
    double bounds[4];
    oriented_bounds(&turned, bounds);
    const double along = (bounds[0] + bounds[2]) / 2, across = (bounds[1] + bounds[3]) / 2;
    return (turned_rectangle){along * cosine - across * sine, along * sine + across * cosine,
                              bounds[2] - bounds[0], bounds[3] - bounds[1], angle};
}

/* The least rectangle has a side along the line through two of the corners. */
turned_rectangle oriented_rectangle(const oriented_box *box)
{
    static const int pairs[6][2] = {{0, 1}, {1, 2}, {2, 3}, {3, 0}, {0, 2}, {1, 3}};
    turned_rectangle best = {0};
    for (int i = 0; i < 6; i++) {
        const double *from = box->corners[pairs[i][0]], *to = box->corners[pairs[i][1]];
        const turned_rectangle tried = enclose_at(box, atan2(to[1] - from[1], to[0] - from[0]));
        if (i == 0 || tried.width * tried.height < best.width * best.height)
            best = tried;
    }
    if (best.width < best.height)
        best = (turned_rectangle){best.x, best.y, best.height, best.width, best.angle + M_PI_2};
    best.angle -= M_PI * floor((best.angle + M_PI_4) / M_PI);
    return best;
}

oriented_box oriented_of_rectangle(const turned_rectangle *rectangle)
{
    const double cosine = cos(rectangle->angle), sine = sin(rectangle->angle);
    oriented_box box;
    for (int i = 0; i < 4; i++) {
        const double along = rectangle->width * (i == 1 || i == 2 ? 0.5 : -0.5);
        const double across = rectangle->height * (i < 2 ? -0.5 : 0.5);
        box.corners[i][0] = rectangle->x + along * cosine - across * sine;
        box.corners[i][1] = rectangle->y + along * sine + across * cosine;
    }
    return box;
}
