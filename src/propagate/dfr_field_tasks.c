#include "backend/task.h"
#include "propagate/dfr_field.h"

typedef struct wedge_faces {
    const int32_t *prims[2], *material_id;
    int32_t *materials;
} wedge_faces;

RG_KERNEL void look_up_wedge_materials(const wedge_faces *w, int64_t wedge) {
    for (int k = 0; k < 2; k++) {
        int32_t face = w->prims[k][wedge];
        w->materials[2 * wedge + k] = face < 0 ? -1 : w->material_id ? w->material_id[face] : 0;
    }
}

RG_TASK(look_up_wedge_materials, wedge_faces)

#if RG_HOST
#include "backend/cpu/simd.h"

RG_ROW_BUILDS(rg_diffraction_kernel);

rg_status rg_find_wedge_materials(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    launch_look_up_wedge_materials(
        arena, job->rows, &(wedge_faces){{p[0].value, p[1].value}, p[2].value, p[3].value});
    return RG_OK;
}

void rg_connect_dfr_field(rg_dfr_field *field, int port, int outer_port, int terms) {
    field->job.ports[port] = field->outer->ports[outer_port];
    field->job.wanted |= (field->outer->wanted >> outer_port & 1) << port;
    field->job.outputs |= (field->outer->outputs >> outer_port & 1) << port;
    field->stage.ports[port].terms = terms;
}

void rg_prepare_dfr_field(rg_dfr_field *field, const rg_job *outer, const double *options,
                          int order, bool has_mirrors) {
    *field = (rg_dfr_field){
        outer,
        {&rg_diffraction_kernel, .ports = {RG_MATERIAL_PORTS(0, 2 * order + has_mirrors, "")}},
        {.pass = outer->pass, .precision = outer->precision, .slots = 1, .dims = outer->dims}};
    memcpy(field->job.options, options, DIFFRACTION_OPTIONS * sizeof(double));
    for (int port = MATERIAL_EPS_R; port < MATERIAL_PORTS_END; port++)
        rg_connect_dfr_field(field, port, port, field->stage.ports[port].terms);
    rg_connect_dfr_field(field, DIFFRACTION_SOURCE, DFR_SOURCE, 1);
    rg_connect_dfr_field(field, DIFFRACTION_SOURCE_POWER, DFR_SOURCE_POWER, 1);
    rg_connect_dfr_field(field, DIFFRACTION_SOURCE_FIELD,
                         rg_dim(&outer->dims, 'X') ? DFR_SOURCE_FIELD : DFR_POLARIZATION, 1);
    for (int k = 0; k < 4; k++)
        rg_connect_dfr_field(field, DIFFRACTION_WEDGE_START + k, DFR_START + k, order);
    rg_connect_dfr_field(field, DIFFRACTION_WEDGE_MATERIALS, DFR_WEDGE_MATERIALS, 0);
    for (int k = 0; k < 3 && has_mirrors; k++)
        rg_connect_dfr_field(field, DIFFRACTION_MIRROR_POINT + k, DFR_PLANE_POINT + k, 1);
}
#endif
