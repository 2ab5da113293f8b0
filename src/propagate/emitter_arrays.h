/* An rg_emitter and its options, in an entry of the operation table. */
#ifndef RG_PROPAGATE_EMITTER_ARRAYS_H
#define RG_PROPAGATE_EMITTER_ARRAYS_H

#include "math/random.h"
#include "propagate/mirror_ports.h"

enum {
    EMITTER_SOURCE,
    EMITTER_DIRECTIONS,
    EMITTER_AXIS,
    EMITTER_ACTIVE,
    EMITTER_FACE_MATERIAL,
    EMITTER_MATERIALS,
    EMITTER_GEOMETRY = EMITTER_MATERIALS + RG_MATERIAL_ARRAY_COUNT,
    EMITTER_ARRAYS = EMITTER_GEOMETRY + 2
};

enum { EMITTER_OPTIONS = RAYS_COUNT + 1 - RAYS_BOUNCES };

/* clang-format off */
#define RG_EMITTER_ARRAYS(direction_flags) \
    {"source", "N,3", RG_DIFFERENTIABLE}, {"directions", "N,3", RG_OPTIONAL | (direction_flags)}, \
    {"tx_polarization", "N,3", RG_DIFFERENTIABLE}, {"active", "N", RG_OPTIONAL, RG_FLAG}, \
    {"material_id", "G", RG_OPTIONAL, RG_INDEX}, RG_MATERIAL_ARRAYS, RG_MIRROR_GEOMETRY
#define RG_EMITTER_OPTIONS \
    {"max_bounces", 2, 0, RG_MAX_PATH_BOUNCES, true}, {"samples", 0, 0, 0x1p40, true}, \
    {"seed", 0, 0, RG_MAX_SEED, true}, {"solid_angle", 0, 0, 13}, {"dipole", 0, 0, 1, true}, \
    {"lane_offset", 0, 0, 0x1p40, true}, {"lane_count", -1, -1, 0x1p40, true}
#define RG_EMITTER_PORTS(scene) \
    RG_MIRROR_PORTS(EMITTER_GEOMETRY, scene, "B"), RG_FLIGHT_PORTS(scene), \
    RG_MATERIAL_PORTS(EMITTER_MATERIALS, 1, "B"), [PATH_SOURCE] = {RG_READS, EMITTER_SOURCE, 1}, \
    [PATH_DIRECTION] = {RG_READS, EMITTER_DIRECTIONS, 1}, [PATH_ACTIVE] = {RG_READS, EMITTER_ACTIVE}, \
    [PATH_TX_AXIS] = {RG_READS, EMITTER_AXIS, 1}, \
    [PATH_FACE_MATERIAL] = {RG_READS, EMITTER_FACE_MATERIAL}
/* clang-format on */

/* For `resolve`, given the emitter's options. Sets B, and R to the number of rays in all. */
rg_status rg_resolve_emitter(const rg_call *call, rg_plan *plan, const double *options);

/* The job as kernels need it: with those options in their places, and their defaults worked out. */
rg_job rg_emitter_job(const rg_job *job, const double *options);

#endif
