/* The table entries that diffraction operations on a scene share. Their dimensions are T sources
 * with B bounces, K wedges, Z states of O edges, A rows of their lineup, and Q planes: the scene's
 * faces if a path may be reflected, and otherwise none. X is 1 if sources have fields. */
#ifndef RG_PROPAGATE_DFR_ARRAYS_H
#define RG_PROPAGATE_DFR_ARRAYS_H

#include "propagate/dfr_field.h"
#include "raygrad/scene_diffraction.h"
#include "scene/world.h"

/* clang-format off */
#define RG_DFR_SOURCE_ARRAYS(smooth) \
    {"source", "T,3", RG_FIRST_OPTIONAL | (smooth)}, \
    {"prefix_prim", "T,B", RG_OPTIONAL | RG_FIRST_OPTIONAL | RG_MAY_BE_NONE, RG_INDEX, 'G'}
#define RG_DFR_WEDGE_ARRAYS(smooth) \
    {"start", "K,3", smooth}, {"end", "K,3", smooth}, {"n0", "K,3", smooth}, {"n1", "K,3", smooth}
#define RG_DFR_STATE_ARRAYS(padding) \
    {"states.source_id", "Z", RG_OPTIONAL, RG_INDEX, 'T'}, \
    {"states.edge", "Z,O", padding, RG_INDEX, 'K'}, \
    {"states.valid", "Z", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG}

/* All that a field depends on, in the order of rg_dfr_inputs. */
#define RG_DFR_INPUT_ARRAYS(padding) \
    RG_DFR_WEDGE_ARRAYS(RG_DIFFERENTIABLE), \
    {"prim0", "K", RG_MAY_BE_NONE, RG_INDEX, 'G'}, {"prim1", "K", RG_MAY_BE_NONE, RG_INDEX, 'G'}, \
    RG_DFR_SOURCE_ARRAYS(RG_DIFFERENTIABLE), \
    {"source_power", "T", RG_DFR_SOURCE_OPTION | RG_NOT_NEGATIVE}, \
    {"polarization", "T,3", RG_DFR_SOURCE_OPTION}, \
    {"source_field", "T,3,2", RG_DFR_SOURCE_OPTION | RG_COMPLEX}, \
    RG_DFR_STATE_ARRAYS(padding), RG_MATERIAL_ARRAYS, \
    {"material_id", "G", RG_OPTIONAL | RG_MAY_BE_NONE, RG_INDEX, 'M'}
#define RG_DFR_SOURCE_OPTION (RG_OPTIONAL | RG_FIRST_OPTIONAL | RG_DIFFERENTIABLE)
#define RG_DFR_INPUT_NAMES \
    START, END, N0, N1, PRIM0, PRIM1, SOURCE, PREFIX_PRIM, SOURCE_POWER, POLARIZATION, \
    SOURCE_FIELD, STATE_SOURCE, STATE_EDGE, STATE_VALID, MATERIALS, \
    MATERIAL_ID = MATERIALS + RG_MATERIAL_ARRAY_COUNT
#define RG_DFR_FIELD_OPTIONS \
    {"dipole", 0, 0, 1, true}, {"finite_edges", 0, 0, 1, true}, {"transmission", 0, 0, 1, true}

#define RG_DFR_WEDGE_MATERIAL_ARRAY {"wedge_materials", "K,2", RG_INTERNAL, RG_INDEX}
#define RG_DFR_WEDGE_MATERIAL_STAGE \
    {.procedure = rg_find_wedge_materials, .rows = 'K', \
     .ports = {{RG_READS, PRIM0}, {RG_READS, PRIM1}, {RG_READS, MATERIAL_ID}, \
               {RG_WRITES, WEDGE_MATERIALS}}}

/* Where the planes only serve searches, the first two stand before the rest. */
#define RG_DFR_FIXED_GEOMETRY \
    RG_FROM_SCENE("vertices", "V,3", RG_REAL, RG_SCENE_VERTICES), \
    RG_FROM_SCENE("transforms", "S,4,4", RG_REAL, RG_SCENE_TRANSFORMS)
#define RG_DFR_PLANE_ARRAYS(smooth) \
    RG_WORLD_ARRAYS, {"plane_point", "Q,3", RG_INTERNAL | (smooth)}, \
    {"plane_normal", "Q,3", RG_INTERNAL | (smooth)}
#define RG_DFR_PLANE_NAMES SHAPE_ROWS, FACES, VERTEX_OFFSETS, FACE_OFFSETS, PLANE_POINT, PLANE_NORMAL
#define RG_DFR_PLANE_STAGE \
    RG_WORLD_FACE_STAGE('Q', [WORLD_CORNER] = {RG_WRITES, PLANE_POINT}, \
                        [WORLD_NORMAL] = {RG_WRITES, PLANE_NORMAL})

#define RG_DFR_SOURCE_PORTS \
    [DFR_SOURCE] = {RG_READS, SOURCE}, {RG_READS, PREFIX_PRIM}, \
    [DFR_PLANE_POINT] = {RG_READS, PLANE_POINT}, {RG_READS, PLANE_NORMAL}
#define RG_DFR_WEDGE_PORTS \
    [DFR_START] = {RG_READS, START}, {RG_READS, END}, {RG_READS, N0}, {RG_READS, N1}
#define RG_DFR_STATE_PORTS \
    [DFR_STATE_SOURCE] = {RG_READS, STATE_SOURCE}, {RG_READS, STATE_EDGE}, {RG_READS, STATE_VALID}
#define RG_DFR_FIELD_PORTS \
    RG_MATERIAL_PORTS(MATERIALS, 0, ""), [DFR_SOURCE_POWER] = {RG_READS, SOURCE_POWER}, \
    {RG_READS, POLARIZATION}, {RG_READS, SOURCE_FIELD}, {RG_READS, WEDGE_MATERIALS}
/* clang-format on */

/* For the `resolve` of an entry that begins with RG_DFR_INPUT_ARRAYS. */
rg_status rg_resolve_dfr_inputs(const rg_call *call, rg_plan *plan);

/* For a `resolve`. Sets Q, and checks that states have from 1 to `most_edges` edges, that ids fit
 * their type, and that there are not too many lanes. */
rg_status rg_resolve_dfr(rg_plan *plan, bool has_suffix, int most_edges, double lanes);

#endif
