/* What a search for neighbors is asked, on any device. */
#ifndef RG_POINTS_NEIGHBOR_BATCH_H
#define RG_POINTS_NEIGHBOR_BATCH_H

#include "points/forest.h"

/* Up to so many results are kept in sorted lists, on the host and on a CUDA device. More go in
 * heaps. */
enum { RG_MOST_SHORTLISTED = 256, RG_MOST_IN_REGISTERS = 32 };

typedef struct rg_neighbor_batch {
    const struct rg_point_index *index; /* the host's */
    const void *queries;
    const int32_t *query_offsets; /* on a CUDA device, not read unless there are several items */
    double radius;
    bool skip_self, by_id;
    int64_t k;
    const int32_t *starts; /* optional, in place of k: where each query's results begin */
    /* Results; any may be NULL, but heaps need both or neither of the first two. */
    int32_t *ids;
    void *distances;
    int32_t *counts;
    bool ends_only; /* instead, `distances` has the first and last of each; k is at most 32 */

    /* Set by the search: the queries' homes in rising order, and their rows. A home is the leaf
     * that a query falls to. */
    uint64_t *homes;
    int32_t *rows;
} rg_neighbor_batch;

typedef void rg_forest_search_function(const rg_forest *forest, const rg_neighbor_batch *batch,
                                       int64_t rows, rg_arena *arena);

#endif
