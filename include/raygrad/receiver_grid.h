/* The cells over which fields are averaged. */
#ifndef RAYGRAD_RECEIVER_GRID_H
#define RAYGRAD_RECEIVER_GRID_H

/* A rectangle across one axis, which blocks nothing. Its coordinates 0 and 1 are the other two
 * axes, in x, y, z order. Cells are half-open, and results are [resolution1, resolution0]. */
typedef struct rg_receiver_grid {
    double axis, position; /* 0, 1 or 2, and where the rectangle lies on that axis */
    double low0, high0, low1, high1;
    double resolution0, resolution1; /* 2^28 cells at most */
} rg_receiver_grid;

#endif
