/* Searching a scene from an operation. */
#ifndef RG_SCENE_SEARCH_H
#define RG_SCENE_SEARCH_H

#include "backend/backend.h"
#include "scene/face_ids.h"
#include "scene/scene.h"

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

/* The stage that finds what rays hit. Either all the closest-hit outputs are connected, or only
 * SEARCH_BLOCKED. */
rg_status rg_search_scene(const rg_job *job, rg_arena *arena);

/* Covers the job's rows with ranges that suit rg_search_rays. If given their batch, it first looks
 * for an image in it. */
rg_status rg_for_each_search(const rg_job *job, rg_ray_batch *batch, rg_range_function *function,
                             void *data);

/* Searches the job's rows on any device. Each then goes through `task`, which may be NULL. */
rg_status rg_search_rows(const rg_job *job, rg_ray_batch *batch, const rg_task *task,
                         const void *arguments, rg_arena *arena);

rg_face_index rg_face_index_of(const rg_scene *scene);
void rg_split_found_faces(const rg_found_faces *found, int64_t count, rg_arena *arena);

#endif
