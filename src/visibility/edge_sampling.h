/* What the two edge samplers share. Each measures every edge, draws from those that have a length,
 * and then builds each sample's rays. */
#ifndef RG_VISIBILITY_EDGE_SAMPLING_H
#define RG_VISIBILITY_EDGE_SAMPLING_H

#include "base/operation.h"
#include "scene/edge_row.h"

enum { SAMPLING_COUNT, SAMPLING_SEED, SAMPLING_CREASE, SAMPLING_CAMERA };

/* Options that describe a camera, from SAMPLING_CAMERA or from 0. */
enum { IMAGE_HEIGHT, IMAGE_WIDTH, IMAGE_ORTHOGRAPHIC };

/* The ports of the kernels that measure. Edges with the same two ends get the same key. */
enum { MEASURE_MASK = EDGE_PORTS, MEASURE_LENGTH, MEASURE_KEY, MEASURE_POSE, MEASURE_INTRINSICS };

/* The ports of rg_draw_edges. A share runs from 0 to 1 along the length that was measured. */
enum { DRAW_LENGTH, DRAW_KEY, DRAW_WEIGHTS, DRAW_EDGE, DRAW_SHARE, DRAW_PDF, DRAW_COINCIDES };

/* The ports of the kernels that build samples: those in common, then each kind's own. */
enum {
    SAMPLE_FRAMES = EDGE_PORTS,
    SAMPLE_SCENE_ORIGIN,
    SAMPLE_DRAWN,
    SAMPLE_SHARE,
    SAMPLE_DENSITY
};
enum { SAMPLE_EDGE = SAMPLE_DENSITY + 1, SAMPLE_T, SAMPLE_NORMAL, SAMPLE_PDF, SAMPLE_WEIGHT };
enum { SAMPLE_VALID = SAMPLE_WEIGHT + 1, SAMPLE_DIRECTIONS_N, SAMPLE_DIRECTIONS_P, SAMPLE_ORIGINS };
enum { PRIMARY_ORIGINS_P = SAMPLE_ORIGINS + 1, PRIMARY_PIXEL, PRIMARY_POSE, PRIMARY_INTRINSICS };
enum { SECONDARY_TMIN = SAMPLE_ORIGINS + 1, SECONDARY_POINTS, SECONDARY_SEEN };

/* Those of the kernel that finds the secondary samples worth a test of visibility. */
enum { AIM_DRAWN = EDGE_PORTS, AIM_SHARE, AIM_COINCIDES, AIM_POINTS, AIM_ACTIVE };
enum { AIM_START = AIM_ACTIVE + 1, AIM_END, AIM_OUTLINES };

/* Those of the kernels that follow a sample's point as the scene moves. */
enum { MOTION_EDGE = EDGE_PORTS, MOTION_T, MOTION_NORMAL, MOTION_POINT, MOTION_X_DOT_N };
enum { MOTION_VIEWER = MOTION_X_DOT_N + 1, MOTION_INTRINSICS }; /* a pose, or surface points */

/* The stage that draws, in proportion to length times weight. Each run of `count` rows is
 * stratified. */
rg_status rg_draw_edges(const rg_job *job, rg_arena *arena);

/* For `resolve`: needs the scene's edges and a weight for each, and sets K to the count. */
rg_status rg_plan_edge_samples(const rg_call *call, rg_plan *plan, int weights);

/* For `check`. The weights may be left out. */
rg_status rg_check_edge_weights(const rg_array *weights, rg_arena *arena);

/* An edge that can be drawn. */
typedef struct rg_edge_span {
    double end; /* of the weighted lengths so far */
    int32_t edge;
    int32_t copies; /* the spans whose edges lie where this one does */
} rg_edge_span;

typedef struct rg_edge_lottery {
    const rg_job *job;
    const rg_edge_span *spans; /* spans[-1] ends at 0 */
    const int32_t *guide;      /* by bucket: the first span that may end after its start */
    int64_t count;
    double total, buckets_per_length;
} rg_edge_lottery;

enum { RG_BUCKETS_PER_SPAN = 2 };

RG_KERNEL double rg_buckets_per_length(int64_t count, double total) {
    return RG_BUCKETS_PER_SPAN * (double)count / total;
}

RG_KERNEL double rg_share_between(double start, double end, double place) {
    double share = (place - start) / (end - start);
    return share < 1 ? share : 1;
}

RG_KERNEL void rg_store_draw(const rg_job *job, int64_t draw, int32_t edge, double share,
                             double density, int32_t copies) {
    ((int32_t *)job->ports[DRAW_EDGE].value)[draw] = edge;
    rg_write_real(job->ports[DRAW_SHARE].value, job->precision, draw, share);
    rg_write_real(job->ports[DRAW_PDF].value, job->precision, draw, density);
    if (job->ports[DRAW_COINCIDES].value)
        ((uint8_t *)job->ports[DRAW_COINCIDES].value)[draw] = copies > 1;
}

/* clang-format off */
#define RG_SAMPLING_OPTIONS \
    {"count", 2, 0, INT32_MAX, true}, {"seed", 0, 0, RG_MAX_SEED, true}, \
    {"crease_angle", RG_NO_CREASES, 0, RG_NO_CREASES}
#define RG_IMAGE_OPTIONS \
    {"height", 1, 1, 32768, true}, {"width", 1, 1, 32768, true}, {"orthographic", 0, 0, 1, true}
#define RG_SAMPLING_TABLES \
    RG_EDGE_TABLES, RG_FROM_SCENE("vertices", "V,3", RG_REAL, RG_SCENE_VERTICES), \
    RG_FROM_SCENE("transforms", "S,4,4", RG_REAL, RG_SCENE_TRANSFORMS), \
    RG_FROM_SCENE("edge_mask", "E", RG_FLAG, RG_SCENE_EDGE_MASK), \
    RG_FROM_SCENE("frames", "S,3", RG_REAL, RG_SCENE_FRAMES), \
    RG_FROM_SCENE("origin", "1,3", RG_REAL, RG_SCENE_ORIGIN), \
    {"length", "E", RG_INTERNAL}, {"key", "E,2", RG_INTERNAL, RG_INDEX}
#define RG_MEASURE_PORTS \
    RG_PLACED_EDGE_PORTS(4), {RG_READS, EDGE_MASK}, {RG_WRITES, LENGTH}, {RG_WRITES, KEY}
#define RG_DRAW_PORTS \
    {RG_READS, LENGTH}, {RG_READS, KEY}, {RG_READS, WEIGHTS}, {RG_WRITES, DRAWN}, \
    {RG_WRITES, SHARE}, {RG_WRITES, DENSITY}
#define RG_SAMPLE_PORTS \
    RG_PLACED_EDGE_PORTS(2), {RG_READS, FRAMES}, {RG_READS, SCENE_ORIGIN}, {RG_READS, DRAWN}, \
    {RG_READS, SHARE}, {RG_READS, DENSITY}, {RG_WRITES, EDGE}, {RG_WRITES, EDGE_T}, \
    {RG_WRITES, NORMAL}, {RG_WRITES, PDF}, {RG_WRITES, WEIGHT}, {RG_WRITES, VALID}, \
    {RG_WRITES, DIRECTIONS_N}, {RG_WRITES, DIRECTIONS_P}, {RG_WRITES, ORIGINS}
/* clang-format on */

#endif
