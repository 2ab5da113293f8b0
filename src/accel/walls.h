/* Triangles that rays meet without the tree: huge ones, like a ground plane or the walls of a room,
 * or all of a tiny scene. Lanes of rays take them one by one. */
#ifndef RG_ACCEL_WALLS_H
#define RG_ACCEL_WALLS_H

#include "accel/box.h"

typedef struct rg_wall {
    float corner[3], normal[3];
    float offset;          /* of its plane, along the normal */
    float gradients[2][3]; /* of the weights of the other two corners */
    float steepness;       /* bounds the gradient of all three weights */
    float size;            /* of its corners' coordinates, along the normal */
} rg_wall;

enum { RG_MAX_WALL_FACES = 40 };

/* They stay in the tree too. */
typedef struct rg_walls {
    rg_box rest; /* holds the padded boxes of all other triangles */
    int count;
    rg_wall planes[RG_MAX_WALL_FACES];
    float corners[RG_MAX_WALL_FACES][12]; /* with a spare float after each corner */
    int32_t ids[RG_MAX_WALL_FACES];
} rg_walls;

#endif
