/* Finds neighbors on the host.
 *
 * Queries are sorted by home and searched in packets, one to a lane, so that a candidate is ranked
 * for all of them at once. A packet starts with its homes, which keeps queries that are far apart
 * from dragging each other through the tree. */
#ifndef RG_POINTS_NEIGHBOR_SEARCH_H
#define RG_POINTS_NEIGHBOR_SEARCH_H

#include "points/neighbor_batch.h"
#include "points/point_index.h"

/* Works on the positions from `begin` to `end`, all of one item. A position is a place in the
 * batch's `rows`. If that is NULL, the queries are the index's own points, and a position is a slot
 * of a leaf. */
typedef void rg_neighbor_function(const rg_neighbor_batch *batch, int64_t item, int64_t begin,
                                  int64_t end);

/* Whether query i is point i, for the ids in these positions. */
typedef bool rg_sameness_function(const rg_neighbor_batch *batch, int64_t item, int64_t begin,
                                  int64_t end);

/* Sets the last two members, and writes the results, on the arena's device. */
rg_status rg_find_neighbors(rg_neighbor_batch *batch, int64_t rows, const rg_watch *watch,
                            rg_arena *arena);

#endif
