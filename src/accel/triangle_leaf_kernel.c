/* Lists triangles for the builder, and fills their leaves. */
#include "accel/triangle.h"
#include "accel/triangle_leaf.h"
#include "backend/cpu/simd.h"
#include "math/lane_memory.h"

RG_KERNEL rg_quad corner_of(const rg_triangles *t, int64_t face, int corner) {
    int64_t first = 3 * (int64_t)t->faces[3 * face + corner];
    if (t->precision == RG_FLOAT32) {
        const float *v = (const float *)t->vertices + first;
        return (rg_quad){v[0], v[1], v[2], 0};
    }
    const double *v = (const double *)t->vertices + first;
    return (rg_quad){(float)(v[0] - t->origin[0]), (float)(v[1] - t->origin[1]),
                     (float)(v[2] - t->origin[2]), 0};
}

void RG_ENTRY(rg_list_triangles)(const void *data, int64_t begin, int64_t end, rg_box *items) {
    const rg_triangles *t = data;
    const rg_face_run *run = t->runs;
    for (int64_t span = t->run_count; span > 1; span -= span / 2)
        run += run[span / 2].before <= begin ? span / 2 : 0;
    for (int64_t i = begin; i < end; i++) {
        while (run[1].before <= i)
            run++;
        int64_t face = run->first_face + (i - run->before);
        rg_quad a = corner_of(t, face, 0), b = corner_of(t, face, 1), c = corner_of(t, face, 2);
        rg_box box = {rg_quad_min(rg_quad_min(a, b), c), rg_quad_max(rg_quad_max(a, b), c)};
        items[i] = rg_item(box, (int32_t)face);
    }
}

/* Rounding to float32 can give a float64 triangle an area that it does not have. */
static bool has_zero_area_in_double(const rg_triangles *t, int64_t face) {
    const double *v = t->vertices;
    const int32_t *corners = t->faces + 3 * face;
    double edges[2][3];
    for (int k = 0; k < 2; k++)
        for (int axis = 0; axis < 3; axis++)
            edges[k][axis] = v[3 * (int64_t)corners[k + 1] + axis] - v[3 * (int64_t)*corners + axis];
    bool zero = true;
    for (int k = 0; k < 3; k++)
        zero &= edges[0][k] * edges[1][(k + 1) % 3] == edges[1][k] * edges[0][(k + 1) % 3];
    return zero;
}

/* Returns the lanes already known to have no area. */
RG_KERNEL mask gather_corners(const rg_triangles *t, ints faces, vec3 *corners) {
    real v[3];
    mask flat = splat_int(0);
    if (t->precision == RG_FLOAT32) {
        ints vertices[3];
        gather_int_rows(vertices, t->faces, faces, 3);
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++) {
            gather_rows(v, t->vertices, vertices[k], 3);
            corners[k] = from_array(v);
        }
        return flat;
    }
    for (int k = 0; k < 3; k++) {
        rg_quad staged[RG_LANES];
        for (int lane = 0; lane < RG_LANES; lane++)
            staged[lane] = corner_of(t, LANE(faces, lane), k);
        real columns[4];
        load_rows(columns, (const float *)staged, 4);
        corners[k] = from_array(columns);
    }
    for (int lane = 0; lane < RG_LANES; lane++)
        LANE(flat, lane) = has_zero_area_in_double(t, LANE(faces, lane));
    return flat != 0;
}

float RG_ENTRY(rg_refit_triangles)(const void *data, void *memory, int32_t id, rg_box *bounds) {
    (void)id;
    rg_triangle_leaf *leaf = memory;
    rg_box box = rg_empty_box();
    for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
        ints ids = load_int_lanes(leaf->ids + first);
        mask used = ids >= 0;
        vec3 c[3];
        mask flat = gather_corners(data, pick_int(used, ids, splat_int(leaf->ids[0])), c);
        mask solid = used & invert(flat | has_zero_area(c));
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++) {
            store_lanes(leaf->corners[k][0] + first, pick(solid, c[k].x, R(NAN)));
            store_lanes(leaf->corners[k][1] + first, pick(solid, c[k].y, R(NAN)));
            store_lanes(leaf->corners[k][2] + first, pick(solid, c[k].z, R(NAN)));
        }
        vec3 low = smaller3(smaller3(c[0], c[1]), c[2]), high = larger3(larger3(c[0], c[1]), c[2]);
        vec3 side = sub(high, low);
        real area = keep(used, side.x * side.y + (side.x + side.y) * side.z);
        real columns[8] = {low.x, low.y, low.z, area, high.x, high.y, high.z, R(0)};
        rg_box rows[RG_LANES];
        store_rows((float *)rows, columns, 8);
        float total = first ? box.low[3] : 0;
#pragma GCC unroll 8
        for (int lane = 0; lane < RG_LANES; lane++) {
            box = rg_box_union(box, rows[lane]);
            total += rows[lane].low[3];
        }
        box.low[3] = total;
    }
    *bounds = rg_padded_box(box);
    return box.low[3];
}
