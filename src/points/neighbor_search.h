/* Finds neighbors for a batch of queries.
 *
 * Each query's home is the leaf that it falls to. Queries are sorted by home and searched in
 * packets, one to a lane, so that a candidate is ranked for all of them at once. A packet starts
 * with its homes, which keeps queries that are far apart from dragging each other through the tree.
 */
#ifndef RG_POINTS_NEIGHBOR_SEARCH_H
#define RG_POINTS_NEIGHBOR_SEARCH_H

#include "points/point_index.h"

/* So many results are kept in sorted lists, and more in heaps. */
enum { RG_MOST_SHORTLISTED = 256 };

typedef struct rg_neighbor_batch {
    const rg_point_index *index;
    const void *queries;
    const int32_t *query_offsets;
    double radius;
    bool skip_self, by_id;
    int64_t k;
    const int32_t *starts; /* optional, in place of k: where each query's results begin */
    /* Results; any may be NULL, but heaps need the first two. */
    int32_t *ids;
    void *distances;
    int32_t *counts;

    /* Unless these are NULL, a position is a place in them. Otherwise the queries are the index's
     * own points, and a position is a slot of a leaf. */
    uint64_t *homes;
    int32_t *rows;
} rg_neighbor_batch;

/* Works on the positions from `begin` to `end`, all of one item. */
typedef void rg_neighbor_function(const rg_neighbor_batch *batch, int64_t item, int64_t begin,
                                  int64_t end);

/* Whether query i is point i, for the ids in these positions. */
typedef bool rg_sameness_function(const rg_neighbor_batch *batch, int64_t item, int64_t begin,
                                  int64_t end);

/* Sets the last two members, and writes the results. */
rg_status rg_find_neighbors(rg_neighbor_batch *batch, int64_t rows, const rg_watch *watch,
                            rg_arena *arena);

#endif
