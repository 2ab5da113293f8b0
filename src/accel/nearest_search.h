/* Finds the primitives nearest to each query of a batch, in order of squared distance and then id.
 * Each search gives what a loop over all primitives would, whatever the tree. */
#ifndef RG_ACCEL_NEAREST_SEARCH_H
#define RG_ACCEL_NEAREST_SEARCH_H

#include "accel/ray_search.h"

/* A part of a world to which a query can be confined. */
typedef struct rg_part {
    int32_t first_id, end_id;
    int32_t instance; /* the one that holds these ids */
} rg_part;

typedef struct rg_queries {
    const rg_world *world;
    rg_dtype precision;
    rg_port_data points, active;
    rg_port_data part_numbers; /* optional */
    const rg_part *parts;
} rg_queries;

typedef struct rg_nearest_batch {
    rg_queries queries;
    rg_port_data directions, tmax; /* optional; they make the queries rays */
    int32_t k;
    double limit;    /* squared distances must be less */
    int32_t *ids;    /* [rows, k]: -1 where there are too few */
    void *distances; /* the search's own scratch */
} rg_nearest_batch;

/* So many results are kept in a sorted list, and more in a heap. */
enum { RG_MOST_LISTED = 32 };

typedef void rg_nearest_function(const rg_nearest_batch *batch, int64_t begin, int64_t end);

/* These take the rows on any device. The world holds triangles, with k = 1, or segments. */
rg_status rg_find_nearest_triangles(const rg_nearest_batch *batch, int64_t rows,
                                    const rg_watch *watch, rg_arena *arena);
rg_status rg_find_nearest_segments(const rg_nearest_batch *batch, int64_t rows,
                                   const rg_watch *watch, rg_arena *arena);

/* Their part for a CUDA device. */
void rg_launch_nearest(const rg_nearest_batch *batch, bool of_segments, int64_t rows,
                       rg_arena *arena);

/* A world of one tree. */
rg_world rg_world_of(const rg_tree *tree);

/* Queries in flight run dry at the end of each range, so ranges are long. */
int64_t rg_query_grain(int64_t rows, int64_t results_per_row);

#endif
