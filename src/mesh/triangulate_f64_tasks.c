/* The operation triangulate. Any cut into triangles that all face the polygon's way covers it
 * exactly. A fan is tried first, and then ear clipping (Meisters, "Polygons have ears", 1975). */
#include "backend/check.h"
#include "backend/items.h"
#include "backend/task.h"
#include "math/vector.h"
#include "raygrad/remeshing.h"

enum { VERTICES, CORNERS, OFFSETS, FACES, FACE_CORNERS, POLYGON, VALID };

/* In a polygon scaled to unit size. The latter is what rounded coordinates may add to it. */
#define NO_AREA 1e-9
#define ROUNDING 1e-4

typedef struct ring_corner {
    double x, y;
    int32_t next;
} ring_corner;

typedef struct triangulation {
    const void *vertices;
    const int32_t *corners, *offsets;
    int32_t *faces, *face_corners, *polygon;
    uint8_t *valid;
    rg_dtype precision;
    ring_corner *rings;
} triangulation;

typedef struct polygon {
    const triangulation *t;
    int64_t number;
    int32_t first, size;
    vec3 origin;
    double extent;
} polygon;

/* From the first corner, at unit size. */
RG_KERNEL vec3 corner_at(const polygon *p, int32_t corner) {
    double at[3];
    for (int k = 0; k < 3; k++)
        at[k] = rg_read_real(p->t->vertices, p->t->precision,
                             3 * (int64_t)p->t->corners[p->first + corner] + k);
    return scale(sub(from_array(at), p->origin), 1 / p->extent);
}

RG_KERNEL void put_triangle(const polygon *p, int32_t step, int32_t a, int32_t b, int32_t c) {
    const triangulation *t = p->t;
    int64_t face = p->first - 2 * p->number + step;
    int32_t corners[3] = {p->first + a, p->first + b, p->first + c};
    for (int k = 0; k < 3; k++) {
        if (t->faces)
            t->faces[3 * face + k] = t->corners[corners[k]];
        if (t->face_corners)
            t->face_corners[3 * face + k] = corners[k];
    }
    if (t->polygon)
        t->polygon[face] = (int32_t)p->number;
}

RG_KERNEL vec3 fan_triangle(const polygon *p, int32_t step) {
    return cross(corner_at(p, step + 1), corner_at(p, step + 2));
}

/* Twisted and collapsed quads keep the fan if no diagonal is better. */
RG_KERNEL bool fan_folds(const polygon *p, vec3 *normal) {
    vec3 sum = zero3();
    for (int32_t step = 0; step < p->size - 2; step++)
        accumulate(&sum, fan_triangle(p, step));
    bool cancels = dot(sum, sum) <= NO_AREA * NO_AREA; /* as in a symmetric bow tie */
    *normal = normalize(cancels ? fan_triangle(p, 0) : sum).unit;
    double fold = 0;
    for (int32_t step = 0; step < p->size - 2; step++)
        fold = larger(-dot(fan_triangle(p, step), *normal), fold);
    if (!(fold > NO_AREA) || p->size > 4)
        return fold > NO_AREA;
    vec3 other = cross(corner_at(p, 1), corner_at(p, 3));
    bool is_flat = absolute(dot(fan_triangle(p, 0), corner_at(p, 3))) <= ROUNDING;
    return (is_flat && fold > ROUNDING) ||
           smaller(dot(other, *normal), dot(sub(sum, other), *normal)) >= -NO_AREA;
}

RG_KERNEL double turn_of(const ring_corner *a, const ring_corner *b, const ring_corner *c) {
    return (b->x - a->x) * (c->y - a->y) - (b->y - a->y) * (c->x - a->x);
}

RG_KERNEL bool coincide(const ring_corner *a, const ring_corner *b) {
    return a->x == b->x && a->y == b->y;
}

/* The bridge to a hole visits its ends twice, which blocks nothing. */
RG_KERNEL bool starts_ear(const ring_corner *ring, const ring_corner *a) {
    const ring_corner *b = ring + a->next, *c = ring + b->next;
    double area = turn_of(a, b, c);
    for (const ring_corner *p = ring + c->next; p != a && area > NO_AREA; p = ring + p->next)
        if (turn_of(c, a, p) >= -NO_AREA && turn_of(a, b, p) >= -NO_AREA &&
            turn_of(b, c, p) >= -NO_AREA && !coincide(p, a) && !coincide(p, b) && !coincide(p, c))
            return false;
    return area >= -NO_AREA;
}

RG_KERNEL bool clip_ears(const polygon *p, vec3 normal) {
    ring_corner *ring = p->t->rings + p->first;
    vec3 n = absolute3(normal);
    vec3 axis = n.x <= smaller(n.y, n.z) ? make3(1, 0, 0) : make3(0, n.y <= n.z, n.y > n.z);
    vec3 across = cross(normal, axis), up = cross(normal, across);
    for (int32_t k = 0; k < p->size; k++) {
        ring_corner corner = {dot(corner_at(p, k), across), dot(corner_at(p, k), up),
                              (k + 1) % p->size};
        ring[k] = corner;
    }
    for (int32_t step = 0, a = 0; step < p->size - 2; step++) {
        for (int32_t tries = p->size - step; !starts_ear(ring, ring + a); a = ring[a].next)
            if (!--tries)
                return false;
        int32_t b = ring[a].next, c = ring[b].next;
        put_triangle(p, step, a, b, c);
        ring[a].next = c;
        a = c;
    }
    return true;
}

RG_KERNEL void cut_polygon(const triangulation *t, int64_t number) {
    int32_t first = t->offsets[number];
    polygon p = {t, number, first, t->offsets[number + 1] - first, zero3(), 1};
    double extent = DBL_MIN;
    if (p.size > 3)
        p.origin = corner_at(&p, 0);
    for (int32_t k = 1; k < p.size && p.size > 3; k++)
        extent = larger(largest_component(absolute3(corner_at(&p, k))), extent);
    p.extent = extent;
    vec3 normal;
    bool folds = p.size > 3 && fan_folds(&p, &normal);
    bool clipped = folds && p.size <= RG_MOST_CONCAVE_CORNERS && clip_ears(&p, normal);
    for (int32_t step = 0; step < p.size - 2 && !clipped; step++)
        put_triangle(&p, step, 0, step + 1, step + 2);
    if (t->valid)
        t->valid[number] = !folds || clipped;
}

RG_TASK(cut_polygon, triangulation)

RG_KERNEL bool enough_corners(const triangulation *t, int64_t number) {
    return t->offsets[number + 1] - t->offsets[number] >= 3;
}

RG_CHECK(enough_corners, triangulation)

#if RG_HOST
static rg_status cut_polygons(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    triangulation t = {p[VERTICES].value,     p[CORNERS].value, p[OFFSETS].value, p[FACES].value,
                       p[FACE_CORNERS].value, p[POLYGON].value, p[VALID].value,   job->precision};
    t.rings = rg_arena_take(arena, (size_t)p[CORNERS].length * sizeof *t.rings);
    return rg_launch_rows(arena, &RG_TASK_OF(cut_polygon), job, &t);
}

static rg_status count_triangles(const rg_call *call, rg_plan *plan) {
    RG_TRY(rg_count_items(&call->arrays[OFFSETS], "offsets", plan));
    rg_set_dim(&plan->dims, 'F',
               RG_MAX(rg_dim(&plan->dims, 'C') - 2 * rg_dim(&plan->dims, 'B'), 0));
    return RG_OK;
}

static rg_status check_polygons(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    RG_TRY(rg_check_items(&call->arrays[OFFSETS], "offsets", rg_dim(&plan->dims, 'C'), arena));
    triangulation t = {.offsets = call->arrays[OFFSETS].data};
    long long bad = find_not_enough_corners(arena, rg_dim(&plan->dims, 'B'), &t, "offsets",
                                            "must give each polygon three corners or more");
    return bad < 0
               ? RG_OK
               : RG_FAIL(RG_INVALID_ARGUMENT, "polygon %lld has %d corners, but needs at least 3",
                         bad, t.offsets[bad + 1] - t.offsets[bad]);
}

const rg_op rg_op_triangulate = {.name = "triangulate",
                                 .arrays = {{"vertices", "V,3"},
                                            {"corners", "C", 0, RG_INDEX, 'V'},
                                            {"offsets", "O", 0, RG_INDEX},
                                            {"faces", "F,3", RG_OUTPUT, RG_INDEX},
                                            {"face_corners", "F,3", RG_OUTPUT, RG_INDEX},
                                            {"polygon", "F", RG_OUTPUT, RG_INDEX},
                                            {"valid", "B", RG_OUTPUT, RG_FLAG}},
                                 .resolve = count_triangles,
                                 .check = check_polygons,
                                 .stages = {{.procedure = cut_polygons,
                                             .rows = 'B',
                                             .ports = {{RG_READS, VERTICES},
                                                       {RG_READS, CORNERS},
                                                       {RG_READS, OFFSETS},
                                                       {RG_WRITES, FACES},
                                                       {RG_WRITES, FACE_CORNERS},
                                                       {RG_WRITES, POLYGON},
                                                       {RG_WRITES, VALID}}}}};

RG_TYPED_FORWARD(rg_mesh_triangulate, triangulate, rg_triangulation)
#endif
