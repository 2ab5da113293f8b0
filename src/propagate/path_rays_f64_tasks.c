/* Launches rays, which at each wall reflect, pass or bend around one of its wedges by chance, and
 * notes what they meet. Sequences form a tree, whose nodes are the slots of a hash table: a key is
 * a parent and a surface. Which slot a node gets depends on timing, but the set of sequences does
 * not.
 */
#include "accel/ray_search.h"
#include "backend/task.h"
#include "math/elementary.h"
#include "propagate/path_sequences.h"

/* Rays are launched in square tiles, so that neighbors can be traced as a packet. */
enum { TILE_BITS = 2, TILE = 1 << TILE_BITS, TILE_RAYS = TILE * TILE, LEAST_TILE_COLUMNS = 4 };

enum { TILES_AT_ONCE = 128, MOST_NEIGHBORS = 32 };

typedef struct sequence_tree {
    uint64_t *keys; /* 0 for a free slot. Parents past the slots are transmitters */
    int32_t *count, *is_full;
    int64_t slots, most;
} sequence_tree;

typedef struct launching {
    rg_faces faces;
    const rg_world *world; /* for the host only */
    rg_search_wedges wedges;
    uint64_t *wedge_surfaces; /* sorted, one for each face of each wedge */
    int32_t *wedge_order;
    sequence_tree tree;
    const void *transmitters;
    const uint8_t *transparent;
    float *origins, *directions, *t;
    uint64_t *luck; /* each ray's random bits */
    int32_t *hit, *node;
    uint8_t *active, *edges; /* the second counts wedges */
    uint8_t *skipped;        /* legs that a ray has used up in running from wedge to wedge */
    int64_t first, tile_rows, tile_columns;
    uint64_t seed;
    int32_t tx;
    int leg; /* how many are left after this one */
    int most_edges, listed_edges;
    bool reflects;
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
        uint64_t luck = l->luck[row] = scramble(l->seed + (uint64_t)(l->first + row));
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
        l->edges[row] = l->skipped[row] = 0;
    }
}

RG_TASK(aim_ray_tile, launching)

RG_KERNEL void key_wedge_face(const launching *l, int64_t side) {
    l->wedge_surfaces[side] = (uint64_t)l->faces.surface[l->wedges.prims[side % 2][side / 2]];
    l->wedge_order[side] = (int32_t)(side / 2);
}

RG_TASK(key_wedge_face, launching)

/* Where a surface's wedges are in wedge_order; returns their number. */
RG_INLINE int64_t wedges_of(const launching *l, int32_t surface, int64_t *first) {
    *first = rg_keys_below(l->wedge_surfaces, 2 * l->wedges.count, (uint64_t)surface);
    return rg_keys_below(l->wedge_surfaces, 2 * l->wedges.count, (uint64_t)surface + 1) - *first;
}

/* Returns the node for one more wedge, or -1 if the last one cannot light it. */
RG_ROUTINE int32_t chain_wedge(const launching *l, int32_t node, int32_t from,
                               const placed_wedge *last, int32_t to, placed_wedge *next) {
    if (node < 0 || to == from || !place_wedge(&l->faces, &l->wedges, to, next) ||
        !face_each_other(last, next))
        return -1;
    return child_node(&l->tree, node, (int32_t)l->faces.count + to);
}

/* Every wedge that faces the transmitter is tried, whether or not a ray comes near it. So are all
 * chains from there if they are few, and otherwise the other wedges of its faces: a wave can run
 * along a roof, where no ray would hit anything. */
RG_KERNEL void list_first_wedge(const launching *l, int64_t index) {
    placed_wedge w, next, third;
    if (!place_wedge(&l->faces, &l->wedges, index, &w) ||
        !faces_wedge(&w, point_in_search(&l->faces, l->transmitters, l->tx)))
        return;
    int32_t node =
        child_node(&l->tree, (int32_t)(l->tree.slots + l->tx), (int32_t)(l->faces.count + index));
    for (int32_t to = 0; l->listed_edges > 1 && to < l->wedges.count; to++) {
        int32_t pair = chain_wedge(l, node, (int32_t)index, &w, to, &next);
        for (int32_t last = 0; pair >= 0 && l->listed_edges > 2 && last < l->wedges.count; last++)
            (void)chain_wedge(l, pair, to, &next, last, &third);
    }
    for (int face = 0; face < 2 && l->most_edges > 1 && l->listed_edges == 1; face++) {
        int64_t first, count = wedges_of(l, l->faces.surface[l->wedges.prims[face][index]], &first);
        for (int64_t k = 0; k < RG_MIN(count, MOST_NEIGHBORS); k++)
            (void)chain_wedge(l, node, (int32_t)index, &w, l->wedge_order[first + k], &next);
    }
}

RG_TASK(list_first_wedge, launching)

/* Returns -1 if the surface has none. */
RG_INLINE int32_t draw_wedge(const launching *l, int32_t surface, uint64_t luck) {
    int64_t first, count = wedges_of(l, surface, &first);
    return count ? l->wedge_order[first + (int64_t)((luck >> 32) * (uint64_t)count >> 32)] : -1;
}

/* Notes one of the wedges of the surface that a ray has hit, and by chance others along its faces.
 * One ray in four, and any that has met several edges here, then goes on from the last along the
 * Keller cone; returns whether this one does. */
RG_ROUTINE bool try_wedge(const launching *l, int64_t row, int32_t surface, vec3 hit) {
    uint64_t luck = scramble(l->luck[row] + (uint64_t)l->leg);
    int32_t index = draw_wedge(l, surface, luck);
    vec3 origin = read_point(l->origins, RG_FLOAT32, row);
    placed_wedge w, next;
    if (index < 0 || !place_wedge(&l->faces, &l->wedges, index, &w) || !faces_wedge(&w, origin))
        return false;
    int32_t node = child_node(&l->tree, l->node[row], (int32_t)(l->faces.count + index));
    int edges = l->edges[row] + 1, turns_left = l->leg - l->skipped[row];
    for (; edges < l->most_edges && turns_left && (luck = scramble(luck)) >> 30 & 1;
         edges++, turns_left--) {
        int32_t to = draw_wedge(l, l->faces.surface[l->wedges.prims[luck >> 29 & 1][index]], luck);
        node = chain_wedge(l, node, index, &w, to, &next);
        if (node < 0)
            return false;
        origin = nearest_on_edge(&w, hit);
        luck = scramble(luck);
        hit = add_scaled(next.ends.start, sub(next.ends.end, next.ends.start),
                         (double)(luck >> 40) * 0x1p-24);
        index = to;
        w = next;
    }
    if (node < 0 || !turns_left || (l->reflects && edges == l->edges[row] + 1 && luck % 4))
        return false;
    polar edge = w.frame.edge;
    vec3 point = nearest_on_edge(&w, hit);
    double tilt = dot(normalize(sub(point, origin)).unit, edge.unit), sine, cosine;
    sine_cosine_of_turns((double)(luck >> 2 & 0xffffff) * 0x1p-24 * w.frame.exterior / (2 * RG_PI),
                         &sine, &cosine);
    vec3 across = add_scaled(scale(w.frame.tangent.unit, cosine), w.frame.normal, sine);
    write_point(l->origins, RG_FLOAT32, row, add_scaled(point, w.outward, 8 * w.slack));
    write_point(l->directions, RG_FLOAT32, row,
                add_scaled(scale(edge.unit, tilt), across, root(larger(1 - tilt * tilt, 0))));
    l->node[row] = node;
    l->edges[row] = (uint8_t)edges;
    l->skipped[row] = (uint8_t)(l->leg - turns_left);
    return true;
}

RG_KERNEL void turn_path_ray(const launching *l, int64_t row) {
    int32_t face = l->active[row] ? l->hit[row] : -1;
    int32_t node =
        face < 0 || !l->reflects ? -1 : child_node(&l->tree, l->node[row], l->faces.surface[face]);
    bool is_last = l->leg == l->skipped[row];
    l->active[row] = face >= 0 && !is_last;
    if (face < 0 || (is_last && !l->wedges.count))
        return;
    const rg_face_plane *p = &l->faces.planes[face];
    vec3 direction = read_point(l->directions, RG_FLOAT32, row);
    vec3 point = add_scaled(read_point(l->origins, RG_FLOAT32, row), direction, l->t[row]);
    if (l->wedges.count && l->edges[row] < l->most_edges &&
        try_wedge(l, row, l->faces.surface[face], point))
        return;
    if (is_last)
        return;
    if (!(l->transparent && l->transparent[face] && l->luck[row] >> l->leg & 1)) {
        l->active[row] = node >= 0;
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

static rg_ray_batch batch_of(const launching *l, int64_t begin) {
    return (rg_ray_batch){l->world,
                          RG_FLOAT32,
                          {l->origins + 3 * begin, .width = 3},
                          {l->directions + 3 * begin, .width = 3},
                          .id = l->hit + begin,
                          .t = l->t + begin};
}

/* Returns the range's new end. */
static int64_t drop_ended_rays(const launching *l, int64_t begin, int64_t end) {
    int64_t kept = begin;
    for (int64_t row = begin; row < end; row++) {
        if (!l->active[row])
            continue;
        memmove(l->origins + 3 * kept, l->origins + 3 * row, 3 * sizeof(float));
        memmove(l->directions + 3 * kept, l->directions + 3 * row, 3 * sizeof(float));
        l->luck[kept] = l->luck[row];
        l->node[kept] = l->node[row];
        l->edges[kept] = l->edges[row];
        l->skipped[kept] = l->skipped[row];
        l->active[kept++] = true;
    }
    return kept;
}

/* On the host, a thread takes its rays through all their legs while they are in its cache. */
static void follow_tiles(void *data, int64_t first_tile, int64_t end_tile) {
    launching l = *(const launching *)data;
    RG_TASK_OF(aim_ray_tile).run(&l, first_tile, end_tile);
    int64_t begin = first_tile * TILE_RAYS, end = end_tile * TILE_RAYS;
    rg_ray_batch batch = batch_of(&l, begin);
    for (; l.leg >= 0 && end > begin; l.leg--) {
        rg_search_rays(&batch, 0, end - begin);
        RG_TASK_OF(turn_path_ray).run(&l, begin, end);
        end = l.leg ? drop_ended_rays(&l, begin, end) : end;
    }
}

static void follow_rays(launching l, int64_t rays, rg_arena *arena) {
    if (!arena->queue) {
        (void)rg_for_each(rays / TILE_RAYS, TILES_AT_ONCE, follow_tiles, &l, NULL);
        return;
    }
    rg_ray_batch batch = batch_of(&l, 0);
    batch.active = (rg_port_data){l.active, .width = 1};
    launch_aim_ray_tile(arena, rays / TILE_RAYS, &l);
    for (; l.leg >= 0; l.leg--) {
        rg_launch_rays(&batch, rays, arena);
        launch_turn_path_ray(arena, rays, &l);
    }
}

rg_status rg_launch_for_sequences(const rg_job *job, const rg_faces *faces, const rg_table *found,
                                  rg_arena *arena) {
    double samples = job->options[SEQUENCE_SAMPLES];
    int64_t transmitters = job->ports[SEQUENCE_TX].length;
    if (found->width == 1 || !faces->count)
        return RG_OK;

    launching l = {*faces,
                   &((const rg_scene *)job->object)->world,
                   rg_wedges_at(job->ports + SEQUENCE_WEDGES),
                   .tree = new_tree(found->capacity, arena),
                   job->ports[SEQUENCE_TX].value,
                   job->ports[SEQUENCE_TRANSPARENT].value,
                   .seed = scramble((uint64_t)job->options[SEQUENCE_SEED] + 1),
                   .leg = found->width - 2,
                   .most_edges =
                       (int)fmin(job->options[SEQUENCE_ORDER], job->options[SEQUENCE_DEPTH]),
                   .reflects = job->options[SEQUENCE_REFLECTION] != 0};
    double wedges = (double)l.wedges.count, pairs = wedges * wedges;
    l.listed_edges = RG_MIN(l.most_edges, 1 + (pairs <= samples) + (pairs * wedges <= samples));
    if (!l.reflects && (l.listed_edges == l.most_edges || !l.wedges.count))
        samples = 0;
    l.wedge_surfaces = RG_TAKE(arena, uint64_t, 2 * l.wedges.count);
    l.wedge_order = RG_TAKE(arena, int32_t, 2 * l.wedges.count);
    launch_key_wedge_face(arena, 2 * l.wedges.count, &l);
    rg_sort_in_place(l.wedge_surfaces, l.wedge_order, 2 * l.wedges.count, 32, arena);
    for (l.tx = 0; l.tx < transmitters; l.tx++)
        RG_TRY(rg_launch_long(arena, &RG_TASK_OF(list_first_wedge), l.wedges.count, &l, NULL));
    l.tile_rows = (int64_t)fmax(ceil(sqrt(samples / TILE_RAYS / 3)), 1);
    l.tile_columns = (int64_t)ceil(samples / TILE_RAYS / (double)l.tile_rows);
    l.tile_columns = samples == 0 ? 0 : RG_MAX(l.tile_columns, LEAST_TILE_COLUMNS);
    int64_t rays = l.tile_rows * l.tile_columns * TILE_RAYS;
    int64_t most = RG_MIN(rays, arena->queue ? 1 << 20 : 1 << 17);
    l.origins = RG_TAKE(arena, float, 3 * most);
    l.directions = RG_TAKE(arena, float, 3 * most);
    l.t = RG_TAKE(arena, float, most);
    l.luck = RG_TAKE(arena, uint64_t, most);
    l.hit = RG_TAKE(arena, int32_t, most);
    l.node = RG_TAKE(arena, int32_t, most);
    l.active = RG_TAKE(arena, uint8_t, most);
    l.edges = RG_TAKE(arena, uint8_t, most);
    l.skipped = RG_TAKE(arena, uint8_t, most);
    for (l.tx = 0; l.tx < transmitters && !arena->measuring; l.tx++)
        for (l.first = 0; l.first < rays && (arena->queue || !*l.tree.is_full); l.first += most) {
            follow_rays(l, RG_MIN(most, rays - l.first), arena);
            RG_TRY(rg_report_progress(&job->watch, (l.tx + (double)l.first / (double)rays) /
                                                       (double)transmitters));
        }
    launch_list_tree_node(arena, l.tree.slots, &(tree_listing){l.tree, *found});
    return RG_OK;
}
#endif
