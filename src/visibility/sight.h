/* What the queries on segments share. */
#ifndef RG_VISIBILITY_SIGHT_H
#define RG_VISIBILITY_SIGHT_H

#include "accel/ray_search.h"
#include "raygrad/visibility.h"

/* These follow one another among a query's inputs, and so among its ports. */
enum { SIGHT_IGNORE, SIGHT_GROUPS, SIGHT_ACTIVE, SIGHT_ARRAYS };

/* clang-format off */
#define RG_ACTIVE_ARRAY {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG}
#define RG_SIGHT_ARRAYS(ignore_shape) \
    {"ignore", ignore_shape, RG_OPTIONAL | RG_MAY_BE_NONE, RG_INDEX, 'G'}, \
    {"surface_group_id", "G", RG_OPTIONAL, RG_INDEX}, RG_ACTIVE_ARRAY
#define RG_SIGHT_PORTS(first) \
    {RG_READS, (first) + SIGHT_IGNORE}, {RG_READS, (first) + SIGHT_GROUPS}, \
    {RG_READS, (first) + SIGHT_ACTIVE}
/* clang-format on */

/* What to add to a point's size so that it covers float64's rounding at the scene's origin. */
float rg_least_point_size(const rg_scene *scene);

/* The rules of visibility, from the ports above. A row of `ignore` holds `lists` lists. */
rg_segment_rules rg_sight_rules(const rg_job *job, const rg_port_data *sight, int32_t lists);

enum { LOOK_START, LOOK_END, LOOK_SIGHT, LOOK_VISIBLE = LOOK_SIGHT + SIGHT_ARRAYS, LOOK_BLOCKER };

/* The stage that tests segments, with those ports. */
rg_status rg_find_visible(const rg_job *job, rg_arena *arena);

enum { LINKS_POINTS, LINKS_LENGTH, LINKS_SIGHT, LINKS_VISIBLE = LINKS_SIGHT + SIGHT_ARRAYS };
enum { LINKS_SEGMENT = LINKS_VISIBLE + 1, LINKS_PRIM };

/* The stage that tests chains of segments, with those. */
rg_status rg_follow_chains(const rg_job *job, rg_arena *arena);

#endif
