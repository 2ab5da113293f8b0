/* Hands paths to the diffraction kernel. Each is three of its rows, which are polarized along the
 * three axes, so that together they give its wedges' effect on any field. */
#include "backend/task.h"
#include "propagate/path_ports.h"
#include "wave/diffraction.h"

typedef struct edge_rows {
    const int32_t *interactions, *primitives, *wedges, *prims[2], *material_id;
    int32_t *ids, *wedge_ids, *materials;
    void *axes;
    rg_dtype precision;
    int order, depth;
} edge_rows;

RG_KERNEL int32_t material_at(const edge_rows *e, int32_t face) {
    return face < 0 ? -1 : e->material_id ? e->material_id[face] : 0;
}

/* The table of wedges has a row for each step of each path. */
RG_KERNEL void name_edge_rows(const edge_rows *e, int64_t path) {
    int32_t steps[RG_MAX_DIFFRACTION_ORDER];
    int edges = 0;
    bool has_wedges = true;
    for (int64_t at = path * e->depth; at < (path + 1) * e->depth; at++) {
        int32_t kind = e->interactions[at], *materials = e->materials + 2 * at;
        materials[0] = material_at(e, e->primitives[at]);
        materials[1] = kind == RG_REFLECTION     ? DIFFRACTION_REFLECTS
                       : kind == RG_TRANSMISSION ? DIFFRACTION_PASSES
                                                 : DIFFRACTION_NO_WALL;
        if (kind != RG_DIFFRACTION)
            continue;
        int32_t wedge = edges < e->order ? e->wedges[path * e->order + edges] : -1;
        has_wedges &= wedge >= 0;
        for (int k = 0; k < 2 && wedge >= 0; k++)
            materials[k] = material_at(e, e->prims[k][wedge]);
        if (wedge >= 0)
            steps[edges++] = (int32_t)at;
    }
    for (int64_t row = 3 * path; row < 3 * path + 3; row++) {
        int32_t *ids = e->ids + 4 * row;
        ids[DIFFRACTION_SOURCE_ID] = has_wedges ? (int32_t)row : -1;
        ids[DIFFRACTION_TARGET_ID] = (int32_t)path;
        ids[DIFFRACTION_MIRROR_ID] = ids[DIFFRACTION_CELL] = -1;
        for (int k = 0; k < e->order; k++)
            e->wedge_ids[row * e->order + k] = k < edges ? steps[k] : -1;
        for (int k = 0; k < 3; k++)
            rg_write_real(e->axes, e->precision, 3 * row + k, row % 3 == k);
    }
}

RG_TASK(name_edge_rows, edge_rows)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "backend/stage.h"

RG_ROW_BUILDS(rg_diffraction_kernel);

static rg_port_data new_rows(int64_t rows, int32_t width, size_t size, rg_arena *arena) {
    return (rg_port_data){rg_arena_take(arena, (size_t)(rows * width) * size), .length = rows,
                          .width = width};
}

rg_status rg_diffract_paths(const rg_job *job, rg_arena *arena) {
    int order = (int)RG_MAX(rg_dim(&job->dims, 'O'), 1);
    int depth = (int)rg_dim(&job->dims, 'B'), between = order > 1 ? RG_MAX(depth - 2, 0) : 0;
    int walls = (order - 1) * between;
    rg_stage stage = {
        &rg_diffraction_kernel,
        .ports = {RG_MATERIAL_PORTS(0, 2 * order + walls, ""), [DIFFRACTION_SOURCE] = {.terms = 1},
                  [DIFFRACTION_TARGET] = {.terms = 1}}};
    for (int k = 0; k < 4; k++)
        stage.ports[DIFFRACTION_WEDGE_START + k].terms = order;
    stage.ports[DIFFRACTION_WEDGE_N0] = (rg_port){.terms = order + walls, .times = ""};
    static const int thrice[] = {DIFFRACTION_SOURCE, DIFFRACTION_VALID, DIFFRACTION_POINTS,
                                 DIFFRACTION_FIELD};
    rg_job rows = *job;
    rg_port_data *p = rows.ports;
    rows.rows *= 3;
    for (int k = 0; k < 4; k++) {
        p[thrice[k]].length *= 3;
        p[thrice[k]].width /= 3;
        p[DIFFRACTION_WEDGE_START + k].length *= depth;
        p[DIFFRACTION_WEDGE_START + k].width = 3;
    }
    p[EDGE_PRIM0] = p[EDGE_PRIM1] = p[EDGE_FACE_MATERIAL] = (rg_port_data){0};
    p[EDGE_INTERACTIONS] = p[EDGE_PRIMITIVES] = (rg_port_data){0};
    p[DIFFRACTION_WEDGE_MATERIALS] = new_rows(job->rows * depth, 2, sizeof(int32_t), arena);
    p[DIFFRACTION_IDS] = new_rows(rows.rows, 4, sizeof(int32_t), arena);
    p[DIFFRACTION_WEDGE_IDS] = new_rows(rows.rows, order, sizeof(int32_t), arena);
    p[DIFFRACTION_SOURCE_FIELD] = new_rows(rows.rows, 3, rg_dtype_size(job->precision), arena);
    const rg_port_data *own = job->ports;
    launch_name_edge_rows(arena, job->rows,
                          &(edge_rows){own[EDGE_INTERACTIONS].value,
                                       own[EDGE_PRIMITIVES].value,
                                       own[DIFFRACTION_WEDGE_IDS].value,
                                       {own[EDGE_PRIM0].value, own[EDGE_PRIM1].value},
                                       own[EDGE_FACE_MATERIAL].value,
                                       p[DIFFRACTION_IDS].value,
                                       p[DIFFRACTION_WEDGE_IDS].value,
                                       p[DIFFRACTION_WEDGE_MATERIALS].value,
                                       p[DIFFRACTION_SOURCE_FIELD].value,
                                       job->precision,
                                       order,
                                       depth});
    rows.options[DIFFRACTION_WALLS_BETWEEN] = between;
    rows.options[DIFFRACTION_DIPOLE] = rows.options[DIFFRACTION_WITHOUT_CARRIER] = 1;
    rows.options[DIFFRACTION_FINITE_EDGES] = 0;
    rows.options[DIFFRACTION_TRANSMISSION] = job->options[TRANSFER_TRANSMISSION];
    return rg_run_stage(&stage, &rows, arena);
}
#endif
