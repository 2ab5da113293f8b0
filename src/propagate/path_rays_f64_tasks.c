/* Launches rays, which at each wall reflect, pass or bend around one of its wedges by chance, and
 * notes what they meet. Sequences form a tree, whose nodes are the slots of a hash table: a key is
 * a parent and a surface. Which slot a node gets depends on timing, but the set of sequences does
 * not.
 */
#include "backend/task.h"
#include "math/elementary.h"
#include "propagate/path_sequences.h"

/* Rays are launched in square tiles, so that neighbors can be traced as a packet. */
enum { TILE_BITS = 2, TILE = 1 << TILE_BITS, TILE_RAYS = TILE * TILE, LEAST_TILE_COLUMNS = 4 };

typedef struct sequence_tree {
    uint64_t *keys; /* 0 for a free slot. Parents past the slots are transmitters */
    int32_t *count, *is_full;
    int64_t slots, most;
} sequence_tree;

typedef struct launching {
    rg_faces faces;
    rg_search_wedges wedges;
    uint64_t *wedge_surfaces; /* sorted, one for each face of each wedge */
    int32_t *wedge_order;
    sequence_tree tree;
    const void *transmitters;
    const uint8_t *transparent;
    float *origins, *directions, *t;
    int32_t *hit, *node;
    uint8_t *active, *has_diffracted;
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

/* One ray in each cell of a grid of equal areas. A tile's rays share its sine and cosine, and are
 * turned from there by a short series. */
RG_KERNEL void aim_ray_tile(const launching *l, int64_t index) {
    int64_t tile = l->first / TILE_RAYS + index;
    double line = (double)(int64_t)(tile / l->tile_columns), sine, cosine;
    double height = 2 / (double)l->tile_rows, turns = 1 / (double)l->tile_columns;
    sine_cosine_of_turns(((double)(tile % l->tile_columns) + 0.5) * turns, &sine, &cosine);
    vec3 origin = point_in_search(&l->faces, l->transmitters, l->tx);
    for (int k = 0; k < TILE_RAYS; k++) {
        int64_t row = index * TILE_RAYS + k;
        uint64_t luck = luck_of(l, row);
        double down = ((k >> TILE_BITS) + (int32_t)(luck >> 48) * 0x1p-16) / TILE;
        double along = (k % TILE + (int32_t)(luck >> 32 & 0xffff) * 0x1p-16) / TILE - 0.5;
        double z = 1 - (line + down) * height, radius = root(larger(1 - z * z, 0));
        double angle = 2 * RG_PI * turns * along;
        double ahead = radius * (1 - angle * angle / 2),
               aside = radius * angle * (1 - angle * angle / 6);
        write_point(l->origins, RG_FLOAT32, row, origin);
        write_point(l->directions, RG_FLOAT32, row,
                    make3(ahead * cosine - aside * sine, ahead * sine + aside * cosine, z));
        l->node[row] = (int32_t)(l->tree.slots + l->tx);
        l->active[row] = true;
        l->has_diffracted[row] = false;
    }
}

RG_TASK(aim_ray_tile, launching)

RG_KERNEL void key_wedge_face(const launching *l, int64_t side) {
    l->wedge_surfaces[side] = (uint64_t)l->faces.surface[l->wedges.prims[side % 2][side / 2]];
    l->wedge_order[side] = (int32_t)(side / 2);
}

RG_TASK(key_wedge_face, launching)

/* Every wedge that faces the transmitter is tried, whether or not a ray comes near it. */
RG_KERNEL void list_first_wedge(const launching *l, int64_t index) {
    placed_wedge w;
    if (place_wedge(&l->faces, &l->wedges, index, &w) &&
        faces_wedge(&w, point_in_search(&l->faces, l->transmitters, l->tx)))
        (void)child_node(&l->tree, (int32_t)(l->tree.slots + l->tx),
                         (int32_t)(l->faces.count + index));
}

RG_TASK(list_first_wedge, launching)

/* Notes one of the wedges of the surface that a ray has hit. One ray in four then goes on from the
 * edge's nearest point, along the Keller cone; returns whether this one does. */
RG_ROUTINE bool try_wedge(const launching *l, int64_t row, int32_t surface, vec3 hit) {
    int64_t sides = 2 * l->wedges.count;
    int64_t first = rg_keys_below(l->wedge_surfaces, sides, (uint64_t)surface);
    int64_t count = rg_keys_below(l->wedge_surfaces, sides, (uint64_t)surface + 1) - first;
    if (!count)
        return false;
    uint64_t luck = scramble(luck_of(l, row) + (uint64_t)l->leg);
    int32_t index = l->wedge_order[first + (int64_t)((luck >> 32) * (uint64_t)count >> 32)];
    vec3 origin = read_point(l->origins, RG_FLOAT32, row);
    placed_wedge w;
    if (!place_wedge(&l->faces, &l->wedges, index, &w) || !faces_wedge(&w, origin))
        return false;
    int32_t node = child_node(&l->tree, l->node[row], (int32_t)(l->faces.count + index));
    if (node < 0 || l->leg == 0 || luck % 4)
        return false;
    polar edge = w.frame.edge;
    double along = smaller(larger(dot(sub(hit, w.ends.start), edge.unit), 0), edge.length);
    vec3 point = add_scaled(w.ends.start, edge.unit, along);
    double tilt = dot(normalize(sub(point, origin)).unit, edge.unit), sine, cosine;
    sine_cosine_of_turns((double)(luck >> 2 & 0xffffff) * 0x1p-24 * w.frame.exterior / (2 * RG_PI),
                         &sine, &cosine);
    vec3 across = add_scaled(scale(w.frame.tangent.unit, cosine), w.frame.normal, sine);
    write_point(l->origins, RG_FLOAT32, row, add_scaled(point, w.outward, 8 * w.slack));
    write_point(l->directions, RG_FLOAT32, row,
                add_scaled(scale(edge.unit, tilt), across, root(larger(1 - tilt * tilt, 0))));
    l->node[row] = node;
    l->has_diffracted[row] = true;
    return true;
}

RG_KERNEL void turn_path_ray(const launching *l, int64_t row) {
    int32_t face = l->active[row] ? l->hit[row] : -1;
    int32_t node = face < 0 ? -1 : child_node(&l->tree, l->node[row], l->faces.surface[face]);
    l->active[row] = node >= 0;
    if (node < 0)
        return;
    const rg_face_plane *p = &l->faces.planes[face];
    vec3 direction = read_point(l->directions, RG_FLOAT32, row);
    vec3 point = add_scaled(read_point(l->origins, RG_FLOAT32, row), direction, l->t[row]);
    if (l->wedges.count && !l->has_diffracted[row] &&
        try_wedge(l, row, l->faces.surface[face], point))
        return;
    if (l->leg == 0)
        return;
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
    RG_TRY(rg_launch_long(arena, &RG_TASK_OF(aim_ray_tile), rays / TILE_RAYS, l, NULL));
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
    if (found->width == 1 || !faces->count)
        return RG_OK;
    if (job->options[SEQUENCE_REFLECTION] == 0)
        samples = 0;
    launching l = {*faces,
                   rg_wedges_at(job->ports + SEQUENCE_WEDGES),
                   .tree = new_tree(found->capacity, arena),
                   job->ports[SEQUENCE_TX].value,
                   job->ports[SEQUENCE_TRANSPARENT].value,
                   .seed = scramble((uint64_t)job->options[SEQUENCE_SEED] + 1)};
    l.wedge_surfaces = RG_TAKE(arena, uint64_t, 2 * l.wedges.count);
    l.wedge_order = RG_TAKE(arena, int32_t, 2 * l.wedges.count);
    launch_key_wedge_face(arena, 2 * l.wedges.count, &l);
    rg_sort_in_place(l.wedge_surfaces, l.wedge_order, 2 * l.wedges.count, 32, arena);
    for (l.tx = 0; l.tx < transmitters; l.tx++)
        launch_list_first_wedge(arena, l.wedges.count, &l);
    l.tile_rows = (int64_t)fmax(ceil(sqrt(samples / TILE_RAYS / 3)), 1);
    l.tile_columns = (int64_t)ceil(samples / TILE_RAYS / (double)l.tile_rows);
    l.tile_columns = samples == 0 ? 0 : RG_MAX(l.tile_columns, LEAST_TILE_COLUMNS);
    int64_t rays = l.tile_rows * l.tile_columns * TILE_RAYS;
    int64_t most = RG_MIN(rays, arena->queue ? 1 << 20 : 1 << 16);
    l.origins = RG_TAKE(arena, float, 3 * most);
    l.directions = RG_TAKE(arena, float, 3 * most);
    l.t = RG_TAKE(arena, float, most);
    l.hit = RG_TAKE(arena, int32_t, most);
    l.node = RG_TAKE(arena, int32_t, most);
    l.active = RG_TAKE(arena, uint8_t, most);
    l.has_diffracted = RG_TAKE(arena, uint8_t, most);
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
