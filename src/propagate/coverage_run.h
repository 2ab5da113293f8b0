/* What the two operations of radio maps share on the host: their entries' parts, and the loop over
 * chunks of rays. */
#ifndef RG_PROPAGATE_COVERAGE_RUN_H
#define RG_PROPAGATE_COVERAGE_RUN_H

#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "math/random.h"
#include "propagate/coverage.h"
#include "raygrad/radio_maps.h"
#include "scene/scene.h"

/* The first arrays, as in rg_map_inputs. */
enum {
    COVER_ARRAY_POSITION,
    COVER_ARRAY_ORIENTATION,
    COVER_ARRAY_ELEMENTS,
    COVER_ARRAY_SLANTS,
    COVER_ARRAY_PRECODING,
    COVER_ARRAY_TABLE,
    COVER_ARRAY_RECTANGLE,
    COVER_ARRAY_FACE_MATERIAL,
    COVER_ARRAY_MATERIALS,
    COVER_ARRAYS = COVER_ARRAY_MATERIALS + RG_MATERIAL_ARRAY_COUNT
};

/* clang-format off */
#define RG_COVER_ARRAYS \
    {"position", "1,3", RG_DIFFERENTIABLE}, {"orientation", "1,3", RG_DIFFERENTIABLE}, \
    {"elements", "A,3", RG_DIFFERENTIABLE}, {"slants", "P", RG_DIFFERENTIABLE}, \
    {"precoding", "P,A,2", RG_DIFFERENTIABLE | RG_COMPLEX | RG_BY_CELL}, \
    {"table", "T,H,2,2", RG_OPTIONAL | RG_DIFFERENTIABLE | RG_COMPLEX | RG_BY_CELL}, \
    {"rectangle", "3,3", RG_OPTIONAL}, \
    {"material_id", "G", RG_OPTIONAL | RG_MAY_BE_NONE, RG_INDEX, 'M'}, RG_MATERIAL_ARRAYS
#define RG_COVER_RESULTS \
    {"path_gain", "J,I", RG_OUTPUT | RG_DIFFERENTIABLE | RG_REPLAYED | RG_BY_CELL}, \
    {"standard_error", "J,I", RG_OUTPUT | RG_BY_CELL}
#define RG_COVER_OPTIONS \
    {"pattern", 0, 0, 3, true}, {"polarization_model", 2, 1, 2, true}, \
    {"columns", 3, 1, 1 << 28, true}, {"rows", 2, 1, 1 << 28, true}, \
    {"max_crossings", 0, 0, RG_MAX_MAP_CROSSINGS, true}, {"samples", 1000, 1, 0x1p40, true}, \
    {"seed", 0, 0, RG_MAX_SEED, true}, {"part", 0, 0, 1 << 30, true}, \
    {"parts", 1, 1, 1 << 30, true}, {"transmission", 1, 0, 1, true}
/* A kernel may leave out any term, so that it can skip lanes without a crossing. */
#define RG_COVER_PORTS(results) \
    [PATH_SOURCE] = {RG_READS, COVER_ARRAY_POSITION, 1, 0, ""}, \
    [COVER_ORIENTATION] = {RG_READS, COVER_ARRAY_ORIENTATION, 1, 0, ""}, \
    [COVER_ELEMENTS] = {RG_READS, COVER_ARRAY_ELEMENTS, 1, 0, "PA"}, \
    [COVER_SLANTS] = {RG_READS, COVER_ARRAY_SLANTS, 1, 0, "P"}, \
    [COVER_PRECODING] = {RG_READS, COVER_ARRAY_PRECODING, 1, 0, "PA"}, \
    [COVER_TABLE] = {RG_READS, COVER_ARRAY_TABLE, 4, 0, "P"}, \
    [COVER_RECTANGLE] = {RG_READS, COVER_ARRAY_RECTANGLE}, \
    [COVER_GAIN] = {RG_WRITES, (results), 1}, [COVER_ERROR] = {RG_WRITES, (results) + 1}
/* clang-format on */

rg_status rg_resolve_cover(const rg_call *call, rg_plan *plan);
rg_status rg_check_ray_map(const rg_call *call, const rg_plan *plan, rg_arena *arena);

typedef struct rg_cover_run {
    rg_flight flight;
    int64_t most, rays; /* in any flight, and in the last */
    int32_t *cells;     /* [legs, rays] */
    int32_t *list;
} rg_cover_run;

/* A ray's own legs, and those that faces which are cells add. */
int rg_cover_legs(const rg_job *job, int own);

/* `kind` has all of a flight but its job. A run that records its crossings can list them; to any
 * other the caller gives its `cells`. */
void rg_begin_cover(rg_cover_run *run, const rg_job *job, rg_flight kind, bool records,
                    rg_arena *arena);

/* Flies the call's part of the rays, and calls `landed` after each flight. */
rg_status rg_fly_cover(rg_cover_run *run, rg_status (*landed)(void *data, rg_arena *arena),
                       void *data, rg_arena *arena);

/* The job of a kernel whose rows are listed crossings. */
rg_job rg_crossings_job(const rg_cover_run *run);

/* Lists one leg's crossings, and returns the rows to evaluate: on a device, one for each ray. */
int64_t rg_list_crossings(const rg_cover_run *run, int leg, rg_arena *arena);

/* Turns sums of terms and of their squares, [cells, 2], into the job's results. */
void rg_finish_cover(const rg_job *job, const void *sums, rg_arena *arena);

#endif
