/* How a stage with the ports of dfr_ports.h hands its rows to the diffraction kernel. */
#ifndef RG_PROPAGATE_DFR_FIELD_H
#define RG_PROPAGATE_DFR_FIELD_H

#include "propagate/dfr_lanes.h"

typedef struct rg_dfr_field {
    const rg_job *outer;
    rg_stage stage;
    rg_job job;
} rg_dfr_field;

/* Connects the materials, sources and wedges, and the planes if there are mirrors. */
void rg_prepare_dfr_field(rg_dfr_field *field, const rg_job *outer, const double *options,
                          int order, bool has_mirrors);

/* Connects one more port to one of the outer job's, with its derivative. */
void rg_connect_dfr_field(rg_dfr_field *field, int port, int outer_port, int terms);

/* The stage that reads prim0, prim1 and material_id, and writes the materials of the wedges. */
rg_status rg_find_wedge_materials(const rg_job *job, rg_arena *arena);

#endif
