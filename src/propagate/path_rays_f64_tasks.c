/* Launches rays, which at each wall reflect or pass by chance, and notes the mirrors that they
 * meet. Sequences form a tree, whose nodes are the slots of a hash table: a key is a parent and a
 * surface. Which slot a node gets depends on timing, but the set of sequences does not. */
#include "backend/task.h"
#include "math/elementary.h"
#include "propagate/path_sequences.h"

/* Rays are launched in square tiles, so that neighbors can be traced as a packet. */
enum { TILE = 4, TILE_RAYS = TILE * TILE };

typedef struct sequence_tree {
    uint64_t *keys; /* 0 for a free slot. Parents past the slots are transmitters */
    int32_t *count, *is_full;
    int64_t slots, most;
} sequence_tree;

typedef struct launching {
    rg_faces faces;
    sequence_tree tree;
    const void *transmitters;
    const uint8_t *transparent;
    float *origins, *directions, *t;
    int32_t *hit, *node;
    uint8_t *active;
    int64_t first, tile_rows, tile_columns;
    uint64_t seed;
    int32_t tx;
    int leg;
} launching;

/* Returns -1 once the tree is full. */
RG_KERNEL int32_t child_node(const sequence_tree *tree, int32_t parent, int32_t surface) {
    uint64_t key = (uint64_t)parent << 32 | ((uint32_t)surface + 1);
    int64_t slot = (int64_t)(scramble(key) & (uint64_t)(tree->slots - 1));
    for (int64_t tried = 0; tried < tree->slots; tried++, slot = (slot + 1) & (tree->slots - 1)) {
        uint64_t held = rg_peek_word(tree->keys + slot);
        if (held != key && rg_peek(tree->is_full))
            break;
        if (!held && !(held = rg_claim_word(tree->keys + slot, key))) {
            if (rg_arrive(tree->count) >= tree->most)
                (void)rg_exchange(tree->is_full, 1);
            return (int32_t)slot;
        }
        if (held == key)
            return (int32_t)slot;
    }
    return -1;
}

RG_KERNEL uint64_t luck_of(const launching *l, int64_t row) {
    return scramble(l->seed + (uint64_t)(l->first + row));
}

/* One ray in each cell of a grid of equal areas. */
RG_KERNEL void launch_path_ray(const launching *l, int64_t row) {
    uint32_t ray = (uint32_t)(l->first + row), tile = ray / TILE_RAYS;
    uint32_t line = tile / (uint32_t)l->tile_columns * TILE + ray / TILE % TILE;
    uint32_t column = tile % (uint32_t)l->tile_columns * TILE + ray % TILE;
    uint64_t luck = luck_of(l, row);
    double z = 1 - (line + (double)(luck >> 48) * 0x1p-16) / ((double)l->tile_rows * TILE / 2);
    double turns =
        (column + (double)(luck >> 32 & 0xffff) * 0x1p-16) / (double)(l->tile_columns * TILE);
    double sine, cosine, radius = root(larger(1 - z * z, 0));
    sine_cosine_of_turns(turns, &sine, &cosine);
    write_point(l->origins, RG_FLOAT32, row, point_in_search(&l->faces, l->transmitters, l->tx));
    write_point(l->directions, RG_FLOAT32, row, make3(radius * cosine, radius * sine, z));
    l->node[row] = (int32_t)(l->tree.slots + l->tx);
    l->active[row] = true;
}

RG_TASK(launch_path_ray, launching)

RG_KERNEL void turn_path_ray(const launching *l, int64_t row) {
    int32_t face = l->active[row] ? l->hit[row] : -1;
    int32_t node = face < 0 ? -1 : child_node(&l->tree, l->node[row], l->faces.surface[face]);
    l->active[row] = node >= 0;
    if (node < 0 || l->leg == 0)
        return;
    const rg_face_plane *p = &l->faces.planes[face];
    vec3 direction = read_point(l->directions, RG_FLOAT32, row);
    vec3 point = add_scaled(read_point(l->origins, RG_FLOAT32, row), direction, l->t[row]);
    if (!(l->transparent && l->transparent[face] && luck_of(l, row) >> l->leg & 1)) {
        direction = mirror(direction, p->normal);
        l->node[row] = node;
    }
    double lift = with_sign_of(4 * p->slack, dot(direction, p->normal)) - height_above(p, point);
    write_point(l->origins, RG_FLOAT32, row, add_scaled(point, p->normal, lift));
    write_point(l->directions, RG_FLOAT32, row, direction);
}

RG_TASK(turn_path_ray, launching)

typedef struct tree_listing {
    sequence_tree tree;
    rg_table found;
} tree_listing;

RG_KERNEL void list_tree_node(const tree_listing *l, int64_t slot) {
    const uint64_t *keys = l->tree.keys;
    int64_t row = keys[slot] ? rg_arrive(l->found.count) : l->found.capacity;
    if (row >= l->found.capacity)
        return;
    int32_t *cells = table_row(&l->found, row);
    int depth = 0;
    for (int64_t node = slot; node < l->tree.slots; node = (int64_t)(keys[node] >> 32))
        depth++;
    for (int k = depth + 1; k < l->found.width; k++)
        cells[k] = -1;
    for (; depth > 0; depth--, slot = (int64_t)(keys[slot] >> 32))
        cells[depth] = (int32_t)(uint32_t)keys[slot] - 1;
    cells[0] = (int32_t)(slot - l->tree.slots);
}

RG_TASK(list_tree_node, tree_listing)

#if RG_HOST
#include "scene/search.h"

static sequence_tree new_tree(int64_t most, rg_arena *arena) {
    sequence_tree tree = {.slots = 2, .most = most};
    while (tree.slots < 2 * most)
        tree.slots *= 2;
    tree.keys = RG_TAKE(arena, uint64_t, tree.slots);
    rg_fill(arena, tree.keys, 0, (size_t)tree.slots * sizeof *tree.keys);
    tree.count = rg_new_table(0, 0, arena).count;
    tree.is_full = rg_new_table(0, 0, arena).count;
    return tree;
}

static rg_status follow_rays(const rg_job *job, launching *l, int64_t rays, rg_arena *arena) {
    rg_job rows = *job;
    rows.rows = rays;
    rows.watch.span = 0;
    launch_launch_path_ray(arena, rays, l);
    for (l->leg = (int)job->options[SEQUENCE_DEPTH] - 1; l->leg >= 0; l->leg--) {
        rg_ray_batch batch = {&((const rg_scene *)job->object)->world,
                              RG_FLOAT32,
                              {l->origins, .length = rays, .width = 3},
                              {l->directions, .length = rays, .width = 3},
                              .active = {l->active, .length = rays, .width = 1},
                              .id = l->hit,
                              .t = l->t};
        RG_TRY(rg_search_rows(&rows, &batch, &RG_TASK_OF(turn_path_ray), l, arena));
    }
    return RG_OK;
}

rg_status rg_launch_for_sequences(const rg_job *job, const rg_faces *faces, const rg_table *found,
                                  rg_arena *arena) {
    double samples = job->options[SEQUENCE_SAMPLES];
    int64_t transmitters = job->ports[SEQUENCE_TX].length;
    if (samples == 0 || found->width == 1 || !faces->count)
        return RG_OK;
    launching l = {*faces, new_tree(found->capacity, arena), job->ports[SEQUENCE_TX].value,
                   job->ports[SEQUENCE_TRANSPARENT].value,
                   .seed = scramble((uint64_t)job->options[SEQUENCE_SEED] + 1)};
    l.tile_rows = (int64_t)ceil(sqrt(samples / TILE_RAYS / 3));
    l.tile_columns = (int64_t)ceil(samples / TILE_RAYS / (double)l.tile_rows);
    int64_t rays = l.tile_rows * l.tile_columns * TILE_RAYS;
    int64_t most = RG_MIN(rays, arena->queue ? 1 << 20 : 1 << 16);
    l.origins = RG_TAKE(arena, float, 3 * most);
    l.directions = RG_TAKE(arena, float, 3 * most);
    l.t = RG_TAKE(arena, float, most);
    l.hit = RG_TAKE(arena, int32_t, most);
    l.node = RG_TAKE(arena, int32_t, most);
    l.active = RG_TAKE(arena, uint8_t, most);
    for (l.tx = 0; l.tx < transmitters && !arena->measuring; l.tx++)
        for (l.first = 0; l.first < rays && (arena->queue || !*l.tree.is_full); l.first += most) {
            RG_TRY(follow_rays(job, &l, RG_MIN(most, rays - l.first), arena));
            RG_TRY(rg_report_progress(&job->watch, (l.tx + (double)l.first / (double)rays) /
                                                       (double)transmitters));
        }
    launch_list_tree_node(arena, l.tree.slots, &(tree_listing){l.tree, *found});
    return RG_OK;
}
#endif
