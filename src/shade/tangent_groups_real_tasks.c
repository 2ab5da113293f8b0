/* Finds the corners that share a tangent, by sorting a hash of what they must agree in. */
#include "backend/task.h"
#include "shade/ports.h"
#include "shade/uv_frame.h"

enum { AGREEING_VALUES = 9, HASH_BITS = 48 };

typedef struct corner_groups {
    const scalar *corners, *uv, *normals;
    scalar *values; /* AGREEING_VALUES for each corner */
    uint64_t *keys;
    int32_t *order, *group;
    int64_t count;
} corner_groups;

RG_KERNEL void hash_corners(const corner_groups *g, int64_t corner) {
    vec3 corners[3], uv[3];
    int64_t first = corner / 3 * 3;
    for (int k = 0; k < 3; k++) {
        corners[k] = from_array(g->corners + 3 * (first + k));
        uv[k] = make3(g->uv[2 * (first + k)], g->uv[2 * (first + k) + 1], 0);
    }
    uv_frame f =
        frame_of_uv(corners, uv, g->normals ? from_array(g->normals + 3 * corner) : zero3());
    vec3 at = corners[corner - first], n = f.normal.unit, place = uv[corner - first];
    scalar values[AGREEING_VALUES] = {at.x, at.y, at.z, n.x, n.y, n.z, place.x, place.y, f.sign};
    uint64_t hash = 0;
    for (int k = 0; k < AGREEING_VALUES; k++) {
        scalar value =
            is_finite(values[k]) ? values[k] + 0 : 0; /* of either sign, 0 is one value */
        g->values[corner * AGREEING_VALUES + k] = value;
        hash = (hash ^ hash >> 31 ^ (uint64_t)to_bits(value)) * 0x9e3779b97f4a7c15U;
    }
    g->keys[corner] = hash >> (64 - HASH_BITS);
    g->order[corner] = (int32_t)corner;
}

RG_TASK(hash_corners, corner_groups)

RG_KERNEL bool corners_agree(const corner_groups *g, int64_t a, int64_t b) {
    for (int k = 0; k < AGREEING_VALUES; k++)
        if (g->values[a * AGREEING_VALUES + k] != g->values[b * AGREEING_VALUES + k])
            return false;
    return true;
}

/* The first of a run of equal hashes serves the run. Unless hashes collide, all agree with it. */
RG_KERNEL void group_corners(const corner_groups *g, int64_t first) {
    if (first && g->keys[first] == g->keys[first - 1])
        return;
    for (int64_t i = first; i < g->count && g->keys[i] == g->keys[first]; i++) {
        int64_t leader = first;
        while (!corners_agree(g, g->order[leader], g->order[i]))
            leader++;
        g->group[g->order[i]] = g->order[leader];
    }
}

RG_TASK(group_corners, corner_groups)

#if RG_HOST
rg_status RG_ENTRY(rg_group_corners)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *ports = job->ports;
    size_t count = 3 * (size_t)job->rows;
    corner_groups g = {ports[TANGENT_CORNERS].value, ports[TANGENT_UV].value,
                       ports[TANGENT_NORMALS].value, .group = ports[TANGENT_GROUP].value,
                       .count = (int64_t)count};
    g.values = rg_arena_take(arena, count * AGREEING_VALUES * sizeof *g.values);
    g.keys = rg_arena_take(arena, count * sizeof *g.keys);
    g.order = rg_arena_take(arena, count * sizeof *g.order);
    launch_hash_corners(arena, g.count, &g);
    rg_sort(g.keys, g.order, g.count, HASH_BITS, arena);
    launch_group_corners(arena, g.count, &g);
    return RG_OK;
}
#endif
