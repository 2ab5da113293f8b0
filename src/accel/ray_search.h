/* Finds what a batch of rays hits. */
#ifndef RG_ACCEL_RAY_SEARCH_H
#define RG_ACCEL_RAY_SEARCH_H

#include "accel/tree.h"
#include "base/job.h"

/* A tree of triangles, placed in the world. */
typedef struct rg_instance {
    const char *tree;
    int32_t id_offset; /* turns the ids in its leaves into the ids to report */
    rg_box bounds;     /* in the world, padded */
    /* A world point p is to_object (p - position) in the tree's frame. */
    double to_object[3][3], position[3];
} rg_instance;

/* A triangle so large, like a ground plane, that many rays end on it. Searches for any hit try
 * these first, eight rays at a time. */
typedef struct rg_wall {
    float corner[3], normal[3];
    float gradients[2][3]; /* of the weights of the other two corners */
    float steepness;       /* bounds the gradient of all three weights */
} rg_wall;

enum { RG_MAX_WALLS = 4 };

/* Either one tree of triangles, or a tree whose items are instances. */
typedef struct rg_world {
    const char *tree;
    const rg_instance *instances; /* NULL for a tree of triangles */
    int32_t id_offset;
    int stack_need;
    size_t bytes;
    rg_box bounds;
    double origin[3]; /* subtracted from float64 rays before they are rounded */
    rg_wall walls[RG_MAX_WALLS];
    int wall_count;
} rg_world;

/* Sets the walls, once the rest of the world is. */
void rg_find_walls(rg_world *world);

/* With `blocked`, any hit ends a ray's search. Otherwise `id` gets the closest, or -1. */
typedef struct rg_ray_batch {
    const rg_world *world;
    rg_dtype precision;
    rg_port_data origins, directions, tmin, tmax, active;
    uint8_t *blocked;
    int32_t *id;
    float *t; /* optional */
} rg_ray_batch;

/* Rays are tried as packets of this many neighbors, and traced singly where that does not pay. */
enum { RG_PACKET = 16, RG_MAX_RAYS_PER_SEARCH = 16384 };

/* Searches the rows [begin, end), at most RG_MAX_RAYS_PER_SEARCH, on the calling thread. */
void rg_search_rays(const rg_ray_batch *batch, int64_t begin, int64_t end);

/* Rows [begin, end) in groups of RG_PACKET; `pending` has a byte for each, set until it is done. */
typedef struct rg_ray_groups {
    int64_t begin, end;
    uint8_t pending[RG_MAX_RAYS_PER_SEARCH / RG_PACKET];
} rg_ray_groups;

typedef void rg_trace_function(const rg_ray_batch *batch, rg_ray_groups *groups);

#endif
