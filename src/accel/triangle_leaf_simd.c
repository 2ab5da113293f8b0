/* Lists triangles for the builder, and fills their leaves. */
#define RG_EIGHT_LANES_AT_MOST

#include "accel/flat_triangle.h"
#include "backend/cpu/simd.h"
#include "math/lane_memory.h"

RG_KERNEL rg_quad rounded_vertex(const rg_triangles *t, int64_t vertex) {
    const double *v = (const double *)t->vertices + 3 * vertex;
    return (rg_quad){(float)(v[0] - t->origin[0]), (float)(v[1] - t->origin[1]),
                     (float)(v[2] - t->origin[2]), 0};
}

RG_KERNEL rg_quad corner_of(const rg_triangles *t, int64_t face, int corner) {
    int64_t vertex = t->faces[3 * face + corner];
    if (t->precision == RG_FLOAT64)
        return rounded_vertex(t, vertex);
    rg_int_quad bits;
    memcpy(&bits, (const float *)t->vertices + 3 * vertex, sizeof bits);
    return (rg_quad)(bits & (rg_int_quad){-1, -1, -1, 0});
}

void RG_ENTRY(rg_list_triangles)(const void *data, int64_t begin, int64_t end, rg_item *items) {
    const rg_triangles *t = data;
    const rg_id_run *run = t->runs;
    for (int64_t span = t->run_count; span > 1; span -= span / 2)
        run += run[span / 2].before <= begin ? span / 2 : 0;
    for (int64_t i = begin; i < end; i++) {
        while (run[1].before <= i)
            run++;
        int64_t face = run->first_id + (i - run->before);
        rg_quad a = corner_of(t, face, 0), b = corner_of(t, face, 1), c = corner_of(t, face, 2);
        rg_box box = {rg_quad_min(rg_quad_min(a, b), c), rg_quad_max(rg_quad_max(a, b), c)};
        items[i] = rg_make_item(box, (int32_t)face);
    }
}

/* Spare slots repeat the first triangle. Written without ?:, which compilers make a branch. */
RG_KERNEL int64_t face_in(const int32_t *ids, int slot) {
    return ids[slot] + ((ids[0] + 1) & ids[slot] >> 31);
}

/* Returns the lanes already known to have no area. */
RG_KERNEL mask gather_corners(const rg_triangles *t, bool is_double, const int32_t *ids, int first,
                              vec3 *corners) {
    const int32_t *faces[RG_LANES];
    int32_t flat[RG_LANES] = {0};
#pragma GCC unroll 8
    for (int lane = 0; lane < RG_LANES; lane++) {
        int64_t face = face_in(ids, first + lane);
        faces[lane] = t->faces + 3 * face;
        flat[lane] = is_double && has_zero_area_in_double(t, face);
    }
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        rg_quad rounded[RG_LANES];
        const float *rows[RG_LANES];
#pragma GCC unroll 8
        for (int lane = 0; lane < RG_LANES; lane++) {
            if (is_double)
                rounded[lane] = rounded_vertex(t, faces[lane][k]);
            rows[lane] = is_double ? (const float *)&rounded[lane]
                                   : (const float *)t->vertices + 3 * (int64_t)faces[lane][k];
        }
        real columns[4];
        gather_fours(columns, rows);
        corners[k] = from_array(columns);
    }
    return is_double ? load_int_lanes(flat) != 0 : splat_int(0);
}

/* Lowers least[row][slot] to the leaf's low bounds and negated high ones. Returns box areas. */
RG_KERNEL real fill_leaf(const rg_triangles *t, bool is_double, rg_triangle_leaf *leaf, int slot,
                         real least[6][RG_WIDTH]) {
    real areas = R(0);
    for (int first = 0; first < RG_WIDTH; first += RG_LANES) {
        vec3 c[3];
        mask unused = load_int_lanes(leaf->ids + first) < 0;
        mask flat = gather_corners(t, is_double, leaf->ids, first, c);
        vec3 low = smaller3(smaller3(c[0], c[1]), c[2]), high = larger3(larger3(c[0], c[1]), c[2]);
        vec3 side = sub(high, low), normal = absolute3(cross(sub(c[1], c[0]), sub(c[2], c[0])));
        real area = side.x * side.y + (side.x + side.y) * side.z;
        areas += pick(unused, R(0), area);
        /* Rounding leaves a flat triangle's normal well under this. */
        if (any_of(flat | (largest_component(normal) <= area * R(0x1p-20) + R(FLT_MIN))))
            keep_longest_side(flat | has_zero_area(c), c);
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++) {
            store_lanes(leaf->corners[k][0] + first, pick(unused, R(NAN), c[k].x));
            store_lanes(leaf->corners[k][1] + first, pick(unused, R(NAN), c[k].y));
            store_lanes(leaf->corners[k][2] + first, pick(unused, R(NAN), c[k].z));
        }
        real bounds[6] = {low.x, -high.x, low.y, -high.y, low.z, -high.z};
#pragma GCC unroll 6
        for (int row = 0; row < 6; row++)
            least[row][slot] = first ? smaller(least[row][slot], bounds[row]) : bounds[row];
    }
    return areas;
}

/* A leaf's triangles are scattered over the mesh, and each takes three dependent loads: id, face
 * and vertex. Later leaves are taken through those steps ahead of time. */
RG_KERNEL void prefetch_ahead(const rg_triangles *t, const rg_triangle_leaf *leaf, int64_t ahead) {
    enum { FACES_AHEAD = 12, VERTICES_AHEAD = 5, LEAVES_AHEAD = 24 };
    if (ahead < LEAVES_AHEAD)
        return;
    for (size_t line = 0; line < sizeof *leaf; line += 64)
        __builtin_prefetch((const char *)(leaf + LEAVES_AHEAD) + line, 1);
    size_t vertex_bytes = 3 * rg_dtype_size(t->precision);
#pragma GCC unroll 8
    for (int slot = 0; slot < RG_WIDTH; slot++) {
        __builtin_prefetch(t->faces + 3 * face_in(leaf[FACES_AHEAD].ids, slot));
        const int32_t *face = t->faces + 3 * face_in(leaf[VERTICES_AHEAD].ids, slot);
        for (int k = 0; k < 3; k++)
            __builtin_prefetch((const char *)t->vertices + (size_t)face[k] * vertex_bytes);
    }
}

float RG_ENTRY(rg_refit_triangles)(const void *data, char *tree, rg_node *node, int first,
                                   int count, int64_t ahead) {
    const rg_triangles t = *(const rg_triangles *)data;
    rg_triangle_leaf *leaves = (rg_triangle_leaf *)(tree + rg_child_offset(node->child[first]));
    real least[6][RG_WIDTH], areas = R(0);
#pragma GCC unroll 48
    for (int i = 0; i < 6 * RG_WIDTH; i++)
        least[i / RG_WIDTH][i % RG_WIDTH] = areas;
    for (int i = 0; i < count; i++) {
        if (t.prefetch)
            prefetch_ahead(&t, leaves + i, ahead);
        areas += t.precision == RG_FLOAT32 ? fill_leaf(&t, false, leaves + i, first + i, least)
                                           : fill_leaf(&t, true, leaves + i, first + i, least);
    }
    _Alignas(32) float rows[6][RG_WIDTH];
#pragma GCC unroll 6
    for (int row = 0; row < 6; row++) {
        least_of_eight(rows[row], least[row]);
    }
    float total = 0;
    for (int part = 0; part < RG_WIDTH; part += RG_LANES) {
        real low[3], high[3];
        for (ptrdiff_t axis = 0; axis < 3; axis++) {
            low[axis] = load_lanes(rows[2 * axis] + part);
            high[axis] = -load_lanes(rows[2 * axis + 1] + part);
        }
        pad_boxes(low, high);
        mask ours = (lane_numbers() + part >= first) & (lane_numbers() + part < first + count);
        for (int row = 0; row < 6; row++) {
            float *bounds = node->bounds[row] + part;
            store_lanes(bounds,
                        pick(ours, row % 2 ? high[row / 2] : low[row / 2], load_lanes(bounds)));
        }
    }
    for (int lane = 0; lane < RG_LANES; lane++)
        total += LANE(areas, lane);
    return total;
}
