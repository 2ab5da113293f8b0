/* Neighbors in point clouds.
 *
 * Every search gives what a loop over all points would in the index's precision. A squared distance
 * is the sum, in order, of the squared differences. Ties go to the lower index. A point that is not
 * finite matches nothing, nor does a pair whose squared distance overflows. */
#ifndef RAYGRAD_POINTS_H
#define RAYGRAD_POINTS_H

#include "raygrad/base.h"

/* Any number of threads may query one index, and updates wait for them. */
typedef struct rg_point_index rg_point_index;

/* Copies the points, whose type sets the precision. The index lives on their device, where its
 * queries' arrays must be too; on a CUDA device, making or updating it waits for earlier work.
 *   points   [R, D]   up to 2^28 of them, with D from 1 to 1024; the first three columns prune
 *   offsets  [B + 1]  int32, optional, always the host's: makes a packed batch, whose items never
 *                     interact. Indices in and out are still rows of `points`. */
RG_API rg_status rg_point_index_create(rg_array points, rg_array offsets, rg_point_index **index);
/* Frees an index. */
RG_API void rg_point_index_destroy(rg_point_index *index);

/* Follows points that have moved, by a refit, or by a rebuild once refits have spoiled the tree. */
RG_API rg_status rg_point_index_update(rg_point_index *index, rg_array points);

typedef struct rg_point_index_info {
    uint64_t version; /* rises with each update */
    int64_t point_count, item_count, bytes, trees_built, trees_refitted;
} rg_point_index_info;

/* Reports an index's size, and the work done on its trees. */
RG_API rg_status rg_point_index_get_info(const rg_point_index *index, rg_point_index_info *info);

/* Spare slots have an infinite dist2 and an index of -1. Derivative calls need `reference`, and
 * `index` from the forward call, and fail if the point index has changed since that set `version`.
 */
typedef struct rg_knn {
    rg_array query;         /* [N, D] */
    rg_array reference;     /* [R, D], for derivatives only: the points of the index */
    rg_array query_offsets; /* [B + 1] int32; optional if B is 1 */
    rg_array dist2;         /* out [N, k], rising */
    rg_array index;         /* out [N, k] int32 */
    rg_array valid;         /* out [N, k] bool */
    double k;
    double skip_self; /* 1 keeps query i from matching point i; N must be R */
    uint64_t version;
} rg_knn;

/* The k nearest points to each query, in order. */
RG_API rg_status rg_points_knn(const rg_point_index *index, rg_knn *arrays, rg_context *context);
RG_API rg_status rg_points_knn_vjp(const rg_point_index *index, const rg_knn *arrays,
                                   const rg_knn *gradients, rg_context *context);
RG_API rg_status rg_points_knn_jvp(const rg_point_index *index, const rg_knn *arrays,
                                   const rg_knn *tangents, rg_context *context);

/* As rg_knn, among the points with dist2 < radius * radius. */
typedef struct rg_ball_query {
    rg_array query, reference, query_offsets;
    rg_array dist2, index, valid;
    rg_array count; /* out [N] int32: all the points in the ball, which may be more than k */
    double k, skip_self, radius;
    double first; /* 1 takes the k lowest indices, in their order, instead of the k nearest */
    uint64_t version;
} rg_ball_query;

RG_API rg_status rg_points_ball_query(const rg_point_index *index, rg_ball_query *arrays,
                                      rg_context *context);
RG_API rg_status rg_points_ball_query_vjp(const rg_point_index *index, const rg_ball_query *arrays,
                                          const rg_ball_query *gradients, rg_context *context);
RG_API rg_status rg_points_ball_query_jvp(const rg_point_index *index, const rg_ball_query *arrays,
                                          const rg_ball_query *tangents, rg_context *context);

/* A ball query in which each query has a number of slots of its own. To get every point, make
 * `starts` the running sum of the counts from rg_points_ball_query. Derivative calls need
 * query_index too. */
typedef struct rg_ball_pairs {
    rg_array query, reference, query_offsets;
    rg_array starts;       /* [N + 1] int32, from 0 to M */
    rg_array dist2, index; /* out [M], nearest first for each query */
    rg_array query_index;  /* out [M] int32: the query of each slot */
    double skip_self, radius;
    double pair_count; /* M */
    uint64_t version;
} rg_ball_pairs;

RG_API rg_status rg_points_ball_pairs(const rg_point_index *index, rg_ball_pairs *arrays,
                                      rg_context *context);
RG_API rg_status rg_points_ball_pairs_vjp(const rg_point_index *index, const rg_ball_pairs *arrays,
                                          const rg_ball_pairs *gradients, rg_context *context);
RG_API rg_status rg_points_ball_pairs_jvp(const rg_point_index *index, const rg_ball_pairs *arrays,
                                          const rg_ball_pairs *tangents, rg_context *context);

/* Adds, again and again, the point farthest from those chosen. None is chosen twice. On a CUDA
 * device each of the k takes a launch, which the items of a batch share. */
typedef struct rg_farthest_points {
    rg_array
        start; /* [B] int32, optional; for -1 or a point that is not finite, the first that is */
    rg_array index; /* out [B, k] int32; -1 once an item has run out */
    double k;
} rg_farthest_points;

RG_API rg_status rg_points_farthest_points(const rg_point_index *index,
                                           const rg_farthest_points *arrays, rg_context *context);

#endif
