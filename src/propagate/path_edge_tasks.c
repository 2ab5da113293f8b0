/* Hands paths to the diffraction kernel. Each is three of its rows, which are polarized along the
 * three axes, so that together they give its wedges' effect on any field. */
#include "backend/task.h"
#include "propagate/path_ports.h"
#include "wave/diffraction.h"

typedef struct edge_rows {
    const int32_t *wedges;
    int32_t *ids, *wedge_ids;
    void *axes;
    rg_dtype precision;
    int order;
} edge_rows;

RG_KERNEL void name_edge_rows(const edge_rows *e, int64_t row) {
    int32_t *ids = e->ids + 4 * row;
    ids[DIFFRACTION_SOURCE_ID] = (int32_t)row;
    ids[DIFFRACTION_TARGET_ID] = (int32_t)(row / 3);
    ids[DIFFRACTION_MIRROR_ID] = ids[DIFFRACTION_CELL] = -1;
    for (int k = 0; k < e->order; k++)
        e->wedge_ids[row * e->order + k] = e->wedges[row / 3 * e->order + k];
    for (int k = 0; k < 3; k++)
        rg_write_real(e->axes, e->precision, 3 * row + k, row % 3 == k);
}

RG_TASK(name_edge_rows, edge_rows)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "propagate/dfr_field.h"

RG_ROW_BUILDS(rg_diffraction_kernel);

static rg_port_data new_rows(int64_t rows, int32_t width, size_t size, rg_arena *arena) {
    return (rg_port_data){rg_arena_take(arena, (size_t)(rows * width) * size), .length = rows,
                          .width = width};
}

rg_status rg_diffract_paths(const rg_job *job, rg_arena *arena) {
    int order = (int)RG_MAX(rg_dim(&job->dims, 'O'), 1);
    rg_stage stage = {
        &rg_diffraction_kernel,
        .ports = {RG_MATERIAL_PORTS(0, 2 * order, ""), [DIFFRACTION_SOURCE] = {.terms = 1},
                  [DIFFRACTION_TARGET] = {.terms = 1}}};
    for (int k = 0; k < 4; k++)
        stage.ports[DIFFRACTION_WEDGE_START + k].terms = order;
    static const int thrice[] = {DIFFRACTION_SOURCE, DIFFRACTION_VALID, DIFFRACTION_POINTS,
                                 DIFFRACTION_FIELD};
    rg_job rows = *job;
    rg_port_data *p = rows.ports;
    rows.rows *= 3;
    for (int k = 0; k < 4; k++) {
        p[thrice[k]].length *= 3;
        p[thrice[k]].width /= 3;
    }
    rg_job faces = {.rows = p[DIFFRACTION_WEDGE_START].length,
                    .ports = {p[EDGE_PRIM0], p[EDGE_PRIM1], p[EDGE_FACE_MATERIAL]}};
    p[EDGE_PRIM0] = p[EDGE_PRIM1] = p[EDGE_FACE_MATERIAL] = (rg_port_data){0};
    if (faces.ports[2].value && job->rows) {
        faces.ports[3] = new_rows(faces.rows, 2, sizeof(int32_t), arena);
        p[DIFFRACTION_WEDGE_MATERIALS] = faces.ports[3];
        RG_TRY(rg_find_wedge_materials(&faces, arena));
    }
    p[DIFFRACTION_IDS] = new_rows(rows.rows, 4, sizeof(int32_t), arena);
    p[DIFFRACTION_WEDGE_IDS] = new_rows(rows.rows, order, sizeof(int32_t), arena);
    p[DIFFRACTION_SOURCE_FIELD] = new_rows(rows.rows, 3, rg_dtype_size(job->precision), arena);
    launch_name_edge_rows(arena, rows.rows,
                          &(edge_rows){job->ports[DIFFRACTION_WEDGE_IDS].value,
                                       p[DIFFRACTION_IDS].value, p[DIFFRACTION_WEDGE_IDS].value,
                                       p[DIFFRACTION_SOURCE_FIELD].value, job->precision, order});
    rows.options[DIFFRACTION_DIPOLE] = rows.options[DIFFRACTION_WITHOUT_CARRIER] = 1;
    rows.options[DIFFRACTION_FINITE_EDGES] = 0;
    rows.options[DIFFRACTION_TRANSMISSION] = job->options[TRANSFER_TRANSMISSION];
    return rg_run_stage(&stage, &rows, arena);
}
#endif
