/* Builds a rim. */
#include "accel/winding.h"

#include "backend/backend.h"
#include "backend/cpu/simd.h"
#include "base/device.h"

#include <string.h>

RG_FLOAT_BUILDS(rg_winding_function, rg_windings);

enum { LEAST_FOR_A_TREE = 48 };

void rg_find_windings(const rg_winding_batch *batch, int64_t begin, int64_t end, float *results) {
    rg_windings[rg_simd_level()](batch, begin, end, results);
}

static int compare(rg_quad a, rg_quad b) {
    for (int axis = 0; axis < 3; axis++)
        if (a[axis] != b[axis])
            return a[axis] < b[axis] ? -1 : 1;
    return 0;
}

static rg_segment directed(rg_segment s, int direction) {
    return compare(s.end, s.start) * direction >= 0 ? s : (rg_segment){s.end, s.start};
}

static uint32_t hash_of(rg_segment s) {
    uint64_t hash = 0;
    for (int i = 0; i < 6; i++)
        hash = (hash ^ hash >> 29 ^ (uint32_t)((rg_int_quad)(i < 3 ? s.start : s.end))[i % 3]) *
               UINT64_C(0x9e3779b97f4a7c15);
    return (uint32_t)(hash >> 32);
}

/* Sorting by part and hash brings equal segments together. A collision only keeps a pair apart. */
static void keep_uncanceled(rg_rim *rim, const rg_segment *segments, const int32_t *part_numbers,
                            int64_t count, rg_arena *arena) {
    uint64_t *keys = rg_arena_take(arena, (size_t)count * sizeof *keys), every_key = 1;
    int32_t *order = rg_arena_take(arena, (size_t)count * sizeof *order);
    for (int32_t i = 0; i < count && !arena->measuring; i++) {
        every_key |= keys[i] = (uint64_t)part_numbers[i] << 32 | hash_of(directed(segments[i], 1));
        order[i] = i;
    }
    rg_sort(keys, order, count, 64 - __builtin_clzll(every_key), arena);
    for (int64_t first = 0, end = 0; first < count && !arena->measuring; first = end) {
        rg_segment s = directed(segments[order[first]], 1);
        int net = 0;
        for (; end < count && keys[end] == keys[first]; end++) {
            rg_segment other = segments[order[end]], upward = directed(other, 1);
            if (compare(upward.start, s.start) || compare(upward.end, s.end))
                break;
            net += compare(other.end, other.start);
        }
        for (int copy = 0; copy < net || copy < -net; copy++) {
            rg_segment given = segments[order[first]], kept = directed(s, net);
            rim->sources[rim->count] =
                compare(given.start, kept.start) ? ~order[first] : order[first];
            rim->segments[rim->count++] = kept;
            rim->part_offsets[(keys[first] >> 32) + 1]++;
        }
    }
}

/* Sums about the origin, in which the rounding of far-off geometry still cancels. */
typedef struct moments {
    double vector[2], spread[2][3], length;
} moments;

static void add_segment(moments *m, rg_segment s) {
    double e[3];
    for (int j = 0; j < 3; j++)
        e[j] = (double)s.end[j] - s.start[j];
    m->length += sqrt(e[0] * e[0] + e[1] * e[1] + e[2] * e[2]);
    for (int i = 0; i < 2; i++) {
        m->vector[i] += e[i];
        for (int j = 0; j < 3; j++)
            m->spread[i][j] += e[i] * (s.start[j] + e[j] / 2);
    }
}

static void add_moments(const rg_rim *rim, uint32_t at, moments *total) {
    const void *place = rim->tree.memory + rg_child_offset(at);
    const rg_node *node = place;
    for (int slot = 0; slot < RG_WIDTH; slot++) {
        if (at & RG_TAG_LEAF) {
            int32_t id = ((const rg_segment_leaf *)place)->ids[slot];
            if (id >= 0)
                add_segment(total, rim->segments[id]);
            continue;
        }
        moments m = {0};
        if (node->child[slot] != RG_TAG_MARKER)
            add_moments(rim, node->child[slot], &m);
        rg_rim_moments *stored = rim->moments + rg_child_offset(at) / sizeof *node;
        stored->length[slot] = (float)m.length;
        total->length += m.length;
        for (int i = 0; i < 2; i++) {
            stored->vector[i][slot] = (float)m.vector[i];
            total->vector[i] += m.vector[i];
            for (ptrdiff_t j = 0; j < 3; j++) {
                double center =
                    ((double)node->bounds[2 * j][slot] + node->bounds[2 * j + 1][slot]) / 2;
                stored->spread[i][j][slot] = (float)(m.spread[i][j] - m.vector[i] * center);
                total->spread[i][j] += m.spread[i][j];
            }
        }
    }
}

/* Estimates depend on the tree, so it is never refitted. */
static rg_status build_tree(rg_rim *rim) {
    rg_segments segments = {rim->segments};
    rg_primitives primitives = rg_segment_primitives(&segments, rim->count);
    RG_TRY(rg_tree_build(&rim->tree, &primitives));
    rim->moments = rg_allocate((size_t)rim->tree.node_count * sizeof *rim->moments);
    if (!rim->moments)
        return RG_OUT_OF_MEMORY;
    add_moments(rim, RG_TAG_NODE, &(moments){0});
    return RG_OK;
}

rg_status rg_build_rim(rg_rim *rim, const rg_segment *segments, const int32_t *part_numbers,
                       int64_t count, int64_t part_count) {
    rg_release_rim(rim);
    rg_arena arena = rg_measuring_arena();
    keep_uncanceled(rim, segments, part_numbers, count, &arena);
    void *scratch = rg_allocate(rg_arena_bytes_needed(&arena));
    rim->segments = rg_allocate((size_t)count * sizeof *segments);
    rim->sources = rg_allocate((size_t)count * sizeof *rim->sources);
    rim->part_offsets = rg_allocate((size_t)(part_count + 1) * sizeof(int32_t));
    bool allocated = scratch && rim->segments && rim->sources && rim->part_offsets;
    if (allocated) {
        memset(rim->part_offsets, 0, (size_t)(part_count + 1) * sizeof(int32_t));
        arena = rg_arena_over(scratch);
        keep_uncanceled(rim, segments, part_numbers, count, &arena);
        rg_scan(rim->part_offsets, part_count + 1, &arena);
    }
    rg_free(scratch);
    if (!allocated)
        return RG_OUT_OF_MEMORY;
    return rim->count < LEAST_FOR_A_TREE ? RG_OK : build_tree(rim);
}

rg_status rg_publish_rim(const rg_rim *rim, int64_t part_count, int32_t device, rg_buffer *block,
                         rg_rim *copy) {
    enum { PARTS = 4 };
    void *places[PARTS] = {rim->segments, rim->part_offsets, rim->tree.memory, rim->moments};
    size_t sizes[PARTS] = {(size_t)rim->count * sizeof *rim->segments,
                           (size_t)(part_count + 1) * sizeof *rim->part_offsets, rim->tree.bytes,
                           (size_t)rim->tree.node_count * sizeof *rim->moments};
    rg_arena arena = rg_measuring_arena();
    for (int k = 0; k < PARTS; k++)
        (void)rg_arena_take(&arena, sizes[k]);
    RG_TRY(rg_buffer_reserve_on(block, device, rg_arena_bytes_needed(&arena)));
    arena = rg_arena_over(rg_buffer_on(block, device));
    for (int k = 0; k < PARTS; k++) {
        const void *source = places[k];
        places[k] = source ? rg_arena_take(&arena, sizes[k]) : NULL;
        RG_TRY(rg_transfer(device, places[k], source, sizes[k]));
    }
    *copy = (rg_rim){places[0], NULL, rim->count, places[1], {places[2]}, places[3]};
    return RG_OK;
}

void rg_release_rim(rg_rim *rim) {
    rg_free(rim->segments);
    rg_free(rim->sources);
    rg_free(rim->part_offsets);
    rg_free(rim->moments);
    rg_tree_release(&rim->tree);
    *rim = (rg_rim){0};
}
