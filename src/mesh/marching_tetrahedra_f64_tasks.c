/* The operation marching_tetrahedra: lists the crossed edge at each corner of each face, and sorts
 * them to find which are the same. */
#include "backend/atomic.h"
#include "backend/task.h"
#include "math/vector.h"

enum { VALUES, LEVEL, POSITIONS, TETRAHEDRA, ENDS, FACES, COUNTS };

typedef struct tetrahedron_march {
    const void *values, *level, *positions;
    const int32_t *tetrahedra;
    int32_t *ends, *faces, *counts;
    int64_t vertex_room, face_room, cells;
    rg_dtype precision;
    int sample_bits;
    int32_t *faces_so_far, *has_nan;
    /* By corner. A key is the lower end and the higher; those of spare corners are the greatest. */
    uint64_t *keys;
    int32_t *corners, *vertices_so_far;
} tetrahedron_march;

/* Puts the samples that are inside first, and returns how many they are. */
RG_KERNEL int sort_by_side(const tetrahedron_march *m, int64_t cell, int32_t *samples) {
    int inside = 0, outside = 4;
    double level = rg_read_real(m->level, m->precision, 0);
    for (int k = 0; k < 4; k++) {
        int32_t sample = m->tetrahedra[4 * cell + k];
        double value = rg_read_real(m->values, m->precision, sample);
        samples[value < level ? inside++ : --outside] = sample;
        if (!(value < level) && !(value >= level) && !rg_peek(m->has_nan))
            (void)rg_exchange(m->has_nan, 1);
    }
    return inside;
}

RG_KERNEL void count_tetrahedron_faces(const tetrahedron_march *m, int64_t cell) {
    int32_t samples[4];
    int inside = sort_by_side(m, cell, samples);
    m->faces_so_far[cell] = inside == 2 ? 2 : inside % 2;
}

RG_TASK(count_tetrahedron_faces, tetrahedron_march)

RG_KERNEL uint64_t key_of_ends(const tetrahedron_march *m, int32_t a, int32_t b) {
    return (uint64_t)RG_MIN(a, b) << m->sample_bits | (uint64_t)RG_MAX(a, b);
}

RG_KERNEL uint64_t spare_key(const tetrahedron_march *m) {
    return (UINT64_C(1) << 2 * m->sample_bits) - 1;
}

RG_KERNEL void clear_corner_keys(const tetrahedron_march *m, int64_t corner) {
    m->keys[corner] = spare_key(m);
    m->corners[corner] = (int32_t)corner;
}

RG_TASK(clear_corner_keys, tetrahedron_march)

RG_KERNEL bool is_right_handed(const tetrahedron_march *m, const int32_t *samples) {
    vec3 p[4];
    for (int k = 0; k < 4; k++)
        p[k] = make3(rg_read_real(m->positions, m->precision, 3 * (int64_t)samples[k]),
                     rg_read_real(m->positions, m->precision, 3 * (int64_t)samples[k] + 1),
                     rg_read_real(m->positions, m->precision, 3 * (int64_t)samples[k] + 2));
    return dot(sub(p[1], p[0]), cross(sub(p[2], p[0]), sub(p[3], p[0]))) > 0;
}

RG_KERNEL void list_tetrahedron_corners(const tetrahedron_march *m, int64_t cell) {
    int64_t first = cell ? m->faces_so_far[cell - 1] : 0;
    int64_t end = RG_MIN(m->faces_so_far[cell], m->face_room);
    if (first >= end)
        return;
    int32_t s[4];
    int inside = sort_by_side(m, cell, s);
    uint64_t loop[4]; /* in a right-handed tetrahedron, counterclockwise from outside */
    for (int k = 0; k < 4; k++)
        loop[k] = inside == 2   ? key_of_ends(m, s[k / 2], s[2 + (k == 1 || k == 2)])
                  : inside == 1 ? key_of_ends(m, s[0], s[1 + k % 3])
                                : key_of_ends(m, s[k], s[3]);
    int turned = !is_right_handed(m, s);
    for (int64_t face = first; face < end; face++) {
        m->keys[3 * face] = loop[0];
        m->keys[3 * face + 1 + turned] = loop[face - first + 1];
        m->keys[3 * face + 2 - turned] = loop[face - first + 2];
    }
}

RG_TASK(list_tetrahedron_corners, tetrahedron_march)

RG_KERNEL bool starts_vertex(const tetrahedron_march *m, int64_t i) {
    return m->keys[i] != spare_key(m) && (i == 0 || m->keys[i] != m->keys[i - 1]);
}

RG_KERNEL void mark_crossed_edges(const tetrahedron_march *m, int64_t i) {
    m->vertices_so_far[i] = starts_vertex(m, i);
}

RG_TASK(mark_crossed_edges, tetrahedron_march)

RG_KERNEL void write_tetrahedron_surface(const tetrahedron_march *m, int64_t i) {
    int64_t vertex = m->vertices_so_far[i] - 1;
    if (m->faces)
        m->faces[m->corners[i]] = m->keys[i] == spare_key(m) ? 0 : (int32_t)vertex;
    if (m->ends && starts_vertex(m, i) && vertex < m->vertex_room) {
        m->ends[2 * vertex] = (int32_t)(m->keys[i] >> m->sample_bits);
        m->ends[2 * vertex + 1] = (int32_t)(m->keys[i] & ((UINT64_C(1) << m->sample_bits) - 1));
    }
}

RG_TASK(write_tetrahedron_surface, tetrahedron_march)

RG_KERNEL void drop_cut_faces(const tetrahedron_march *m, int64_t face) {
    int32_t *corners = m->faces + 3 * face;
    if (RG_MAX(RG_MAX(corners[0], corners[1]), corners[2]) >= m->vertex_room)
        corners[0] = corners[1] = corners[2] = 0;
}

RG_TASK(drop_cut_faces, tetrahedron_march)

RG_KERNEL void write_tetrahedron_counts(const tetrahedron_march *m, int64_t kind) {
    const int32_t *so_far = kind ? m->faces_so_far : m->vertices_so_far;
    int64_t length = kind ? m->cells : 3 * m->face_room;
    m->counts[kind] = *m->has_nan ? -1 : length ? so_far[length - 1] : 0;
}

RG_TASK(write_tetrahedron_counts, tetrahedron_march)

#if RG_HOST
#include "base/operation.h"
#include "raygrad/isosurface.h"

static rg_status march_tetrahedra(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    tetrahedron_march m = {p[VALUES].value, p[LEVEL].value, p[POSITIONS].value, p[TETRAHEDRA].value,
                           p[ENDS].value,   p[FACES].value, p[COUNTS].value,    p[ENDS].length,
                           p[FACES].length, job->rows,      job->precision};
    m.sample_bits = 64 - rg_leading_zeros((uint64_t)p[VALUES].length | 1);
    int64_t corners = 3 * m.face_room;
    m.faces_so_far = rg_arena_take(arena, (size_t)m.cells * sizeof(int32_t));
    m.has_nan = rg_arena_take(arena, sizeof *m.has_nan);
    m.keys = rg_arena_take(arena, (size_t)corners * sizeof *m.keys);
    m.corners = rg_arena_take(arena, (size_t)corners * sizeof(int32_t));
    m.vertices_so_far = rg_arena_take(arena, (size_t)corners * sizeof(int32_t));
    rg_fill(arena, m.has_nan, 0, sizeof *m.has_nan);
    rg_fill(arena, m.ends, 0xff, m.ends ? (size_t)m.vertex_room * 2 * sizeof *m.ends : 0);
    launch_count_tetrahedron_faces(arena, m.cells, &m);
    rg_scan(m.faces_so_far, m.cells, arena);
    launch_clear_corner_keys(arena, corners, &m);
    launch_list_tetrahedron_corners(arena, corners ? m.cells : 0, &m);
    rg_sort(m.keys, m.corners, corners, 2 * m.sample_bits, arena);
    launch_mark_crossed_edges(arena, corners, &m);
    rg_scan(m.vertices_so_far, corners, arena);
    launch_write_tetrahedron_surface(arena, corners, &m);
    launch_drop_cut_faces(arena, m.faces ? m.face_room : 0, &m);
    launch_write_tetrahedron_counts(arena, m.counts ? 2 : 0, &m);
    return RG_OK;
}

static rg_status make_room(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'T') > 1 << 28 || rg_dim(&plan->dims, 'S') > 1 << 28)
        return RG_FAIL(RG_INVALID_ARGUMENT, "values and tetrahedra are limited to 2^28 rows");
    rg_set_dim(&plan->dims, 'V', (int64_t)call->options[0]);
    rg_set_dim(&plan->dims, 'F', (int64_t)call->options[1]);
    return RG_OK;
}

const rg_op rg_op_marching_tetrahedra = {
    .name = "marching_tetrahedra",
    .arrays = {{"values", "S"},
               {"level", ""},
               {"positions", "S,3"},
               {"tetrahedra", "T,4", 0, RG_INDEX, 'S'},
               {"ends", "V,2", RG_OUTPUT, RG_INDEX},
               {"faces", "F,3", RG_OUTPUT, RG_INDEX},
               {"counts", "2", RG_OUTPUT, RG_INDEX}},
    .options = {{"vertex_capacity", 0, 0, INT32_MAX, true}, {"face_capacity", 0, 0, 1 << 29, true}},
    .resolve = make_room,
    .stages = {{.procedure = march_tetrahedra,
                .rows = 'T',
                .ports = {{RG_READS, VALUES},
                          {RG_READS, LEVEL},
                          {RG_READS, POSITIONS},
                          {RG_READS, TETRAHEDRA},
                          {RG_WRITES, ENDS},
                          {RG_WRITES, FACES},
                          {RG_WRITES, COUNTS}}}}};

RG_TYPED_FORWARD(rg_mesh_marching_tetrahedra, marching_tetrahedra, rg_marching_tetrahedra)
#endif
