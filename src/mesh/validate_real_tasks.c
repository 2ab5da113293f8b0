/* The operation validate_mesh, which trusts none of its arrays' values. */
#include "backend/atomic.h"
#include "backend/items.h"
#include "backend/task.h"
#include "mesh/face_shape.h"
#include "mesh/sides.h"
#include "raygrad/mesh_geometry.h"

enum { VERTICES, FACES, VERTEX_OFFSETS, FACE_OFFSETS, OFFENDERS, COUNTS };

typedef struct inspection {
    const scalar *vertices;
    const int32_t *faces;
    rg_items vertex_items, face_items;
    int32_t *offenders, *counts;
    int32_t *lateness;    /* by kind of offender: INT32_MAX less the first, or 0 */
    int32_t *sound_faces; /* with zeros for those that are out of range */
    int32_t *used;
    rg_sides sides;
} inspection;

RG_KERNEL void note_offender(const inspection *v, int kind, int64_t index) {
    if (rg_peek(&v->lateness[kind]) < INT32_MAX - index)
        rg_raise(&v->lateness[kind], (int32_t)(INT32_MAX - index));
}

RG_KERNEL void inspect_offsets(const inspection *v, int64_t i) {
    for (int kind = RG_BAD_VERTEX_OFFSET; kind <= RG_BAD_FACE_OFFSET; kind++) {
        const rg_items *items = kind == RG_BAD_VERTEX_OFFSET ? &v->vertex_items : &v->face_items;
        int64_t first = rg_first_row(items, i);
        if ((i ? first < rg_first_row(items, i - 1) : first != 0) || first > items->rows ||
            (i == items->count && first != items->rows))
            note_offender(v, kind, i);
    }
}

RG_TASK(inspect_offsets, inspection)

RG_KERNEL void inspect_face(const inspection *v, int64_t face) {
    const int32_t *corners = v->faces + 3 * face;
    int32_t low = RG_MIN(RG_MIN(corners[0], corners[1]), corners[2]);
    int32_t high = RG_MAX(RG_MAX(corners[0], corners[1]), corners[2]);
    bool in_range = low >= 0 && high < v->vertex_items.rows;
    int64_t item = rg_item_of(v->face_items.offsets, v->face_items.count, face);
    if (!in_range)
        note_offender(v, RG_FACE_OUT_OF_RANGE, face);
    else if (!v->lateness[RG_BAD_VERTEX_OFFSET] && !v->lateness[RG_BAD_FACE_OFFSET] &&
             (low < rg_first_row(&v->vertex_items, item) ||
              high >= rg_first_row(&v->vertex_items, item + 1)))
        note_offender(v, RG_FACE_ACROSS_ITEMS, face);
    for (int k = 0; k < 3 && v->counts; k++)
        v->sound_faces[3 * face + k] = in_range ? corners[k] : 0;
    if (!v->counts || !in_range)
        return;
    vec3 points[3];
    for (int k = 0; k < 3; k++) {
        points[k] = from_array(v->vertices + 3 * (int64_t)corners[k]);
        if (!rg_peek(&v->used[corners[k]]))
            (void)rg_exchange(&v->used[corners[k]], 1);
    }
    if (!shape_of_face(points[0], points[1], points[2], 0).valid)
        rg_add_count(&v->counts[RG_DEGENERATE_FACES], 1);
}

RG_TASK(inspect_face, inspection)

RG_KERNEL void inspect_vertex(const inspection *v, int64_t vertex) {
    if (!is_finite3(from_array(v->vertices + 3 * vertex)))
        rg_add_count(&v->counts[RG_NON_FINITE_VERTICES], 1);
    if (!v->used[vertex])
        rg_add_count(&v->counts[RG_UNUSED_VERTICES], 1);
}

RG_TASK(inspect_vertex, inspection)

RG_KERNEL void inspect_edge(const inspection *v, int64_t i) {
    const rg_sides *s = &v->sides;
    if (!rg_starts_edge(s, i) || rg_low_end(s, i) == rg_high_end(s, i))
        return;
    int64_t faces = rg_end_of_edge(s, i) - i;
    if (faces != 2)
        rg_add_count(&v->counts[faces == 1 ? RG_BOUNDARY_EDGES : RG_NON_MANIFOLD_EDGES], 1);
    else if (rg_runs_upward(s, i) == rg_runs_upward(s, i + 1))
        rg_add_count(&v->counts[RG_INCONSISTENT_EDGES], 1);
}

RG_TASK(inspect_edge, inspection)

RG_KERNEL void write_offenders(const inspection *v, int64_t kind) {
    v->offenders[kind] = v->lateness[kind] ? INT32_MAX - v->lateness[kind] : -1;
}

RG_TASK(write_offenders, inspection)

#if RG_HOST
rg_procedure RG_ENTRY(rg_inspect_mesh);
rg_status RG_ENTRY(rg_inspect_mesh)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    size_t vertices = (size_t)p[VERTICES].length;
    inspection v = {p[VERTICES].value,
                    p[FACES].value,
                    rg_items_of(job, VERTEX_OFFSETS, p[VERTICES].length),
                    rg_items_of(job, FACE_OFFSETS, job->rows),
                    p[OFFENDERS].value,
                    p[COUNTS].value};
    bool counts = job->wanted & RG_BIT(COUNTS);
    v.lateness = rg_arena_take(arena, RG_OFFENDER_KINDS * sizeof *v.lateness);
    rg_fill(arena, v.lateness, 0, RG_OFFENDER_KINDS * sizeof *v.lateness);
    if (counts) {
        v.sound_faces = rg_arena_take(arena, (size_t)job->rows * 3 * sizeof *v.sound_faces);
        v.used = rg_arena_take(arena, vertices * sizeof *v.used);
        rg_fill(arena, v.used, 0, vertices * sizeof *v.used);
        rg_fill(arena, v.counts, 0, RG_FLAW_KINDS * sizeof *v.counts);
    }
    launch_inspect_offsets(arena, v.face_items.count + 1, &v);
    launch_inspect_face(arena, job->rows, &v);
    launch_write_offenders(arena, v.offenders ? RG_OFFENDER_KINDS : 0, &v);
    if (counts) {
        v.sides = rg_sort_sides(v.sound_faces, job->rows, arena);
        launch_inspect_vertex(arena, (int64_t)vertices, &v);
        launch_inspect_edge(arena, v.sides.count, &v);
    }
    return RG_OK;
}
#endif

#if RG_HOST && !RG_DOUBLE
#include "accel/tree.h"

RG_REAL_PROCEDURE(inspect_mesh)

static rg_status match_offsets(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'F') > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "faces is limited to 2^28 rows");
    if (!call->arrays[VERTEX_OFFSETS].dtype != !call->arrays[FACE_OFFSETS].dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT, "vertex_offsets and face_offsets go together");
    return rg_count_items(&call->arrays[FACE_OFFSETS], "face_offsets", plan);
}

const rg_op rg_op_validate_mesh = {.name = "validate_mesh",
                                   .arrays = {{"vertices", "V,3"},
                                              {"faces", "F,3", 0, RG_INDEX},
                                              {"vertex_offsets", "O", RG_OPTIONAL, RG_INDEX},
                                              {"face_offsets", "O", RG_OPTIONAL, RG_INDEX},
                                              {"offenders", "4", RG_OUTPUT, RG_INDEX},
                                              {"counts", "6", RG_OUTPUT, RG_INDEX}},
                                   .resolve = match_offsets,
                                   .stages = {{.procedure = inspect_mesh,
                                               .rows = 'F',
                                               .ports = {{RG_READS, VERTICES},
                                                         {RG_READS, FACES},
                                                         {RG_READS, VERTEX_OFFSETS},
                                                         {RG_READS, FACE_OFFSETS},
                                                         {RG_WRITES, OFFENDERS},
                                                         {RG_WRITES, COUNTS}}}}};

RG_TYPED_FORWARD(rg_mesh_validate, validate_mesh, rg_mesh_report)
#endif
