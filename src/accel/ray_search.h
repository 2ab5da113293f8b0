/* Finds what a batch of rays or segments hits. */
#ifndef RG_ACCEL_RAY_SEARCH_H
#define RG_ACCEL_RAY_SEARCH_H

#include "accel/tree.h"
#include "accel/walls.h"
#include "base/job.h"

/* A tree of triangles, placed in the world. */
typedef struct rg_instance {
    const char *tree;
    int32_t id_offset; /* turns the ids in its leaves into the ids to report */
    rg_box bounds;     /* in the world, padded */
    /* A world point p is to_object (p - position) in the tree's frame. */
    double to_object[3][3], position[3];
    float to_world[3][4]; /* the inverse, for searches that measure distances */
} rg_instance;

/* Either one tree of triangles, or a tree whose items are instances. */
typedef struct rg_world {
    const char *tree;
    const rg_instance *instances; /* NULL for a tree of triangles */
    int32_t id_offset;
    int stack_need;
    size_t bytes;
    double visits; /* as in rg_tree, summed over both levels */
    rg_box bounds;
    double origin[3];      /* subtracted from float64 rays before they are rounded */
    const rg_walls *walls; /* optional */
} rg_world;

/* Gives a world of the host's its walls, once the rest of it is set. */
void rg_find_walls(rg_world *world, rg_walls *walls);

/* Instances in a CUDA device's memory, as a tree's primitives. */
rg_primitives rg_instances_on_device(const rg_instance *instances, int64_t count, int32_t device);

/* An ignore list's entry that stands for a group by its number, and the reverse. Keeps -1. */
#define RG_GROUP_ENTRY(number) (-2 - (number))

/* Faces that a search passes through. Row i's list starts at ids[stride * rows[i]]. */
typedef struct rg_ignore_lists {
    const int32_t *ids;    /* NULL for no lists */
    const int32_t *rows;   /* NULL for rows[i] = i */
    const int32_t *groups; /* optional, by id: a listed face stands for its group, unless -1 */
    int64_t stride;
    int32_t width;
} rg_ignore_lists;

/* The nearest `capacity` hits of each row, in the order of t and then id. */
typedef struct rg_hit_lists {
    int32_t *ids;
    float *t;
    int32_t capacity;
} rg_hit_lists;

/* Makes a batch one of segments: its `directions` are their ends, and t runs from 0 to 1. */
typedef struct rg_segment_rules {
    bool spares_end[2]; /* a face whose plane holds the start, or the end, is not crossed */
    bool crosses_once;  /* a line through a shared edge or corner crosses only one of the faces */
    float least_size;   /* float64 points far from 0 are as coarse as float32 ones of this size */
    float inset;        /* unless 0, stops 1e-6 max(inset, size of the end) short of the end */
    rg_ignore_lists ignored;
    bool lists_hits;
    /* With that, the batch's `id` gets each row's last slot in use, or the capacity if it has
     * more hits. */
    rg_hit_lists lists;
} rg_segment_rules;

/* What is found for a segment that is inactive or has an end out of range. It counts as blocked. */
enum { RG_INERT_SEGMENT = INT32_MAX };

/* With `blocked`, any hit ends a ray's search. Otherwise `id` gets the closest, or -1. */
typedef struct rg_ray_batch {
    const rg_world *world;
    rg_dtype precision;
    rg_port_data origins, directions, tmin, tmax, active;
    uint8_t *blocked;
    int32_t *id;
    float *t;            /* optional */
    int64_t image_width; /* if the rays seem to be the lines of an image; otherwise 0 */
    const rg_segment_rules *segments; /* NULL for rays */
} rg_ray_batch;

static inline bool rg_lists_hits(const rg_ray_batch *batch) {
    return batch->segments && batch->segments->lists_hits;
}

/* Searches a batch on a CUDA device. The rest of this file is for the host. */
void rg_launch_rays(const rg_ray_batch *batch, int64_t rows, rg_arena *arena);

/* Looks for a regular jump between runs of similar rays. */
int64_t rg_guess_image_width(const rg_ray_batch *batch, int64_t count);

/* Rows up to `end`: four lines of this width that lie side by side, or with a width of 0 any rays.
 */
typedef struct rg_band {
    int64_t width, end;
} rg_band;

rg_band rg_next_band(const rg_ray_batch *batch, rg_band last, int64_t end);

/* Whether neighboring segments seem to be closer at their ends than at their starts. */
bool rg_segments_converge(const rg_ray_batch *batch, int64_t begin, int64_t end);

/* Byte offsets that steer a ray through nodes and leaves without branches. */
typedef struct steering {
    uint8_t near_rows[3]; /* of a node's near bounds; ^ 32 gives the far ones */
    uint8_t octant;
    uint8_t axes[3]; /* 4 * axis, with the dominant one last */
    uint8_t unused;
} steering;

/* Rays are tried in groups as packets, and traced singly where that does not pay. A group is four
 * runs of four rays: one after another, or in an image one under another. */
enum {
    RG_RUNS = 4,
    RG_RUN_LENGTH = 4,
    RG_PACKET = RG_RUNS * RG_RUN_LENGTH,
    RG_WHOLE_GROUP = (1 << RG_PACKET) - 1,
    RG_MAX_GROUPS = 1280
};

/* Searches the rows [begin, end), fewer than 2^31, on the calling thread.
 * In an image, `begin` should be the start of a line. */
void rg_search_rays(const rg_ray_batch *batch, int64_t begin, int64_t end);

typedef struct rg_ray_group {
    int32_t start;    /* from the first row of the search */
    uint16_t line;    /* rows from one run to the next */
    uint16_t pending; /* a bit per ray. If any is clear, every ray has a result or a miss stored */
} rg_ray_group;

/* Some or all of the groups in the rows [begin, end). Only the very last may be cut short. */
typedef struct rg_ray_groups {
    int64_t begin, end;
    int32_t count;
    rg_ray_group items[RG_MAX_GROUPS];
} rg_ray_groups;

typedef void rg_trace_function(const rg_ray_batch *batch, rg_ray_groups *groups);

#endif
