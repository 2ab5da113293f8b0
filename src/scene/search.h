/* The stage that finds what rays hit in a scene. Either all the closest-hit outputs are connected,
 * or only SEARCH_BLOCKED. */
#ifndef RG_SCENE_SEARCH_H
#define RG_SCENE_SEARCH_H

#include "base/job.h"

enum {
    SEARCH_ORIGINS,
    SEARCH_DIRECTIONS,
    SEARCH_TMIN,
    SEARCH_TMAX,
    SEARCH_ACTIVE,
    SEARCH_BLOCKED,
    SEARCH_T,
    SEARCH_SHAPE,
    SEARCH_PRIM,
    SEARCH_GLOBAL_PRIM,
    SEARCH_VALID
};

rg_status rg_search_scene(const rg_job *job, rg_arena *arena);

#endif
