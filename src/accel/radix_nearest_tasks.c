/* Nearest triangles and segments on a CUDA device, one query to a thread. */
#include "accel/heap.h"
#include "accel/radix_point.h"
#include "accel/ray_query.h"
#include "accel/segment_leaf.h"
#include "backend/task.h"

typedef struct seeking {
    rg_nearest_batch batch; /* with no pointer to the world */
    rg_world world;
} seeking;

typedef struct face_seeker {
    placed_point at;
    float floor, best;
    int32_t id;
} face_seeker;

RG_KERNEL bool face_seeker_meets(const face_seeker *s, const rg_radix_node *node, int side,
                                 float *distance) {
    *distance = least_squared_distance(child_box(node, side, s->at.instance), s->at.point);
    return *distance <= s->best;
}

RG_KERNEL bool face_seeker_leaf(face_seeker *s, const void *leaf) {
    vec3 corners[3], point = s->at.point;
    int32_t id = load_lone_triangle(&s->at, leaf, corners);
    if (id < 0)
        return true;
    real squared = squared_length(gap_to_triangle(point, corners, nearest_weights(point, corners)));
    squared = s->at.instance ? larger(squared, s->floor) : squared;
    if (precedes(squared, id, s->best, s->id)) {
        s->best = squared;
        s->id = id;
    }
    return true;
}

RG_KERNEL bool face_seeker_enter(face_seeker *s, const rg_instance *instance) {
    float point[3] = {s->at.point.x, s->at.point.y, s->at.point.z};
    s->floor = instance_floor(instance, point);
    s->at.instance = instance;
    return true;
}

RG_KERNEL void face_seeker_leave(face_seeker *s) { s->at.instance = NULL; }

RG_WALK_WORLD(face_seeker)

RG_KERNEL void seek_triangles(const seeking *job, int64_t row) {
    face_seeker s;
    s.best = (float)RG_MIN(job->batch.limit, FLT_MAX);
    s.id = -1;
    if (place_point(&job->batch.queries, &job->world, row, &s.at)) {
        if (s.at.instance)
            (void)face_seeker_enter(&s, s.at.instance);
        walk_face_seeker(&s, s.at.tree, s.at.instances);
    }
    job->batch.ids[row] = s.id;
}

RG_TASK(seek_triangles, seeking)

typedef struct edge_seeker {
    float point[3], direction[3], reach;
    bool is_ray;
    float worst;
    int32_t id;
    heap results; /* of size 0 if the best is all that is wanted */
} edge_seeker;

RG_KERNEL bool edge_seeker_meets(const edge_seeker *s, const rg_radix_node *node, int side,
                                 float *distance) {
    boxes box = child_box(node, side, NULL);
    *distance = s->is_ray ? least_squared_distance_from_ray(box, s->point, s->direction, s->reach)
                          : least_squared_distance(box, from_array(s->point));
    return *distance <= s->worst;
}

RG_KERNEL bool edge_seeker_leaf(edge_seeker *s, const void *at) {
    const rg_lone_segment leaf = *(const rg_lone_segment *)at;
    vec3 point = from_array(s->point), start = from_array(leaf.ends[0]),
         end = from_array(leaf.ends[1]);
    real squared = squared_length(
        s->is_ray ? approach_ray(point, from_array(s->direction), s->reach, start, end).gap
                  : approach_point(point, start, end).gap);
    if (!precedes(squared, leaf.id, s->worst, s->id))
        return true;
    if (s->results.size)
        replace_top(s->results, squared, leaf.id);
    s->worst = s->results.size ? *s->results.distances : squared;
    s->id = s->results.size ? *s->results.ids : leaf.id;
    return true;
}

RG_WALK(edge_seeker)

RG_KERNEL void seek_segments(const seeking *job, int64_t row) {
    rg_nearest_batch batch = job->batch;
    batch.queries.world = &job->world;
    edge_seeker s;
    s.is_ray = batch.directions.value != NULL;
    s.worst = (float)RG_MIN(batch.limit, FLT_MAX);
    s.id = -1;
    s.results.size = batch.k > 1 ? batch.k : 0;
    s.results.ids = batch.ids + row * batch.k;
    s.results.distances = batch.k > 1 ? (float *)batch.distances + row * batch.k : NULL;
    s.results.by_id = false;
    clear_results(s.results.ids, s.results.distances, s.results.size, s.worst);
    if (read_query(&batch.queries, row, s.point) &&
        (!s.is_ray || read_direction(&batch, row, s.direction, &s.reach)))
        walk_edge_seeker(&s, job->world.tree);
    if (batch.k > 1)
        sort_heap(s.results);
    else
        *s.results.ids = s.id;
}

RG_TASK(seek_segments, seeking)

#if RG_HOST
void rg_launch_nearest(const rg_nearest_batch *batch, bool of_segments, int64_t rows,
                       rg_arena *arena) {
    seeking job = {*batch, *batch->queries.world};
    job.batch.queries.world = NULL;
    (of_segments ? launch_seek_segments : launch_seek_triangles)(arena, rows, &job);
}
#endif
