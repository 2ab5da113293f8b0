/* A tile is as many consecutive vertices as there are lanes, in a few frames that share the work of
 * reading their weights. Neighbors often follow the same joints, whose rows then need no gathering.
 * Every route adds a vertex's terms in the order of its slots, and so gives the same bits. */
#ifndef RG_ANIMATE_SKIN_TILE_H
#define RG_ANIMATE_SKIN_TILE_H

#include "animate/skin.h"
#include "math/lane_memory.h"

enum { TILE_FRAMES = RG_HOST ? SKIN_HOST_FRAMES : 1, LISTED_SLOTS = RG_HOST ? 32 : 4 };

typedef struct tile {
    const skinning *s;
    int64_t frame, first;
    int frames, count;
    bool skips_zeros;
    ints lanes;                  /* spare ones repeat the last vertex */
    real pivots[TILE_FRAMES][4]; /* the quaternions of the heaviest joints */
    real sums[TILE_FRAMES][MATRIX_WIDTH];
} tile;

RG_KERNEL const scalar *palette_of(const tile *t, const void *array, int frame) {
    return (const scalar *)array + (t->frame + frame) * t->s->palette_step;
}

RG_KERNEL const scalar *own_palette(const tile *t, int frame) {
    return palette_of(t, t->s->values[SKIN_PALETTE], frame);
}

/* A weight of 0 may be skipped only where it would not have made NaN. */
RG_KERNEL void choose_frames(tile *t, const skinning *s, int64_t frame) {
    t->s = s;
    t->frame = frame;
    t->frames = (int)RG_MIN(s->frames - frame, s->tile_frames);
    t->skips_zeros = RG_HOST;
    for (int f = 0; f < t->frames && t->skips_zeros; f++)
        for (int64_t joint = 1; joint <= s->joints; joint++)
            t->skips_zeros &= own_palette(t, f)[joint * PALETTE_WIDTH - 1] == 0;
}

RG_KERNEL void choose_vertices(tile *t, int64_t first, int64_t end) {
    t->first = first;
    t->count = (int)RG_MIN(end - first, RG_LANES);
    t->lanes = pick_int(lane_numbers() < t->count, lane_numbers(), splat_int(t->count - 1));
}

/* Of an array whose frames are `step` apart. */
RG_KERNEL vec3 load_points(const tile *t, int frame, const void *array, int64_t step) {
    real v[3];
    const scalar *rows = (const scalar *)array + (t->frame + frame) * step + 3 * t->first;
    load_some_rows(v, rows, 3, t->count);
    return from_array(v);
}

RG_KERNEL vec3 rest_points(const tile *t, int frame) {
    return load_points(t, frame, t->s->values[SKIN_VERTICES], t->s->vertex_step);
}

RG_KERNEL void store_points(const tile *t, int frame, void *array, int64_t step, vec3 value) {
    real v[3] = {value.x, value.y, value.z};
    store_some_rows((scalar *)array + (t->frame + frame) * step + 3 * t->first, v, 3, t->count);
}

/* Some slots of each vertex. */
typedef struct influences {
    real weights[LISTED_SLOTS];
    ints joints[LISTED_SLOTS];
    int count;
    bool is_mixed; /* the lanes of some slot differ in their joints */
} influences;

RG_KERNEL bool is_one_joint(ints joints) { return all_of(joints == splat_int(LANE(joints, 0))); }

/* Lists slots from `slot` on, with the weights in `array`, and returns the first that is left. */
RG_ROUTINE int64_t list_slots(const tile *t, const void *array, int64_t slot, bool skips_zeros,
                              influences *in) {
    int slots = (int)t->s->slots, count = 0;
    const scalar *rows = (const scalar *)array + t->first * slots;
    const int32_t *given = (const int32_t *)t->s->values[SKIN_JOINTS];
    bool is_mixed = false;
    for (; slot < slots && count + 4 <= LISTED_SLOTS; slot += 4) {
        real weights[4] = {R(0), R(0), R(0), R(0)};
        ints joints[4];
        int own = (int)RG_MIN(slots - slot, 4);
        if (own == 4)
            gather_strided(weights, rows + slot, t->lanes, slots, 4);
        else
            for (int k = 0; k < own; k++)
                gather_strided(weights + k, rows + slot + k, t->lanes, slots, 1);
        if (given && slots % 4 == 0)
            gather_int_rows(joints, given + t->first * slots + slot, t->lanes * (slots / 4), 4);
        else if (given)
            for (int k = 0; k < own; k++)
                joints[k] = load_some_ints(given + t->first * slots + slot + k, slots, t->count);
        for (int k = 0; k < own; k++) {
            in->weights[count] = weights[k];
            in->joints[count] = given ? joints[k] : splat_int((scalar_int)slot + k);
            bool is_used = !skips_zeros | any_of(weights[k] != R(0));
            is_mixed |= given && is_used && !is_one_joint(joints[k]);
            count += is_used;
        }
    }
    in->count = count;
    in->is_mixed = is_mixed;
    return slot;
}

RG_KERNEL void fetch_rows(real *out, const scalar *palette, ints joints, bool is_mixed, int width) {
    if (RG_LANES > 1 && is_mixed && !is_one_joint(joints)) {
        gather_strided(out, palette, joints, PALETTE_WIDTH, width);
        return;
    }
#pragma GCC unroll 12
    for (int k = 0; k < width; k++)
        out[k] = splat(palette[(int64_t)LANE(joints, 0) * PALETTE_WIDTH + k]);
}

/* A quaternion and its opposite are the same turn. -1 where the row's is further from the pivot. */
RG_KERNEL real side_of(const real *pivot, const real *row) {
    real along = dot_quaternions(quaternion_from_array(pivot), quaternion_from_array(row));
    return pick(along < R(0), R(-1), R(1));
}

/* Leaves the last slots listed. */
RG_KERNEL void find_pivots(tile *t, influences *in) {
    real most = R(0);
    ints heaviest = splat_int(0);
    int64_t slot = 0;
    do {
        slot = list_slots(t, t->s->values[SKIN_WEIGHTS], slot, t->skips_zeros, in);
        for (int k = 0; k < in->count; k++) {
            mask leads = precedes(most, in->joints[k], absolute(in->weights[k]), heaviest);
            most = pick(leads, absolute(in->weights[k]), most);
            heaviest = pick_int(leads, in->joints[k], heaviest);
        }
    } while (slot < t->s->slots);
    for (int f = 0; f < t->frames && t->s->slots; f++)
        fetch_rows(t->pivots[f], own_palette(t, f), heaviest, true, 4);
}

RG_KERNEL void add_rows(tile *t, int frame, const influences *in, bool is_dual, bool is_first) {
    int width = is_dual ? DUAL_WIDTH : MATRIX_WIDTH;
    const scalar *palette = own_palette(t, frame);
    real sum[MATRIX_WIDTH], row[MATRIX_WIDTH];
#pragma GCC unroll 12
    for (int k = 0; k < MATRIX_WIDTH; k++)
        sum[k] = is_first ? R(0) : t->sums[frame][k];
    for (int i = 0; i < in->count; i++) {
        fetch_rows(row, palette, in->joints[i], in->is_mixed, width);
        real weight = is_dual ? in->weights[i] * side_of(t->pivots[frame], row) : in->weights[i];
#pragma GCC unroll 12
        for (int k = 0; k < width; k++)
            sum[k] += weight * row[k];
    }
#pragma GCC unroll 12
    for (int k = 0; k < MATRIX_WIDTH; k++)
        t->sums[frame][k] = sum[k];
}

enum { ROW_VECTORS = (MATRIX_WIDTH + RG_LANES - 1) / RG_LANES };

RG_KERNEL void columns_of_rows(real *out, const scalar *rows) {
#if RG_AVX_FLOATS
#pragma GCC unroll 3
    for (int first = 0; first < MATRIX_WIDTH; first += 4) {
        __m128 fours[RG_LANES];
#pragma GCC unroll 16
        for (ptrdiff_t lane = 0; lane < RG_LANES; lane++)
            fours[lane] = _mm_loadu_ps(rows + lane * PALETTE_WIDTH + first);
        columns_of_fours(out + first, fours);
    }
#else
    gather_strided(out, rows, lane_numbers(), PALETTE_WIDTH, MATRIX_WIDTH);
#endif
}

/* With the lanes along the rows, so that only their sums are gathered. */
RG_KERNEL void sum_matrices_by_vertex(tile *t, int frame, const influences *in, int count) {
    const scalar *palette = own_palette(t, frame);
    RG_LIKE_LANES scalar staged[RG_LANES * PALETTE_WIDTH];
    for (ptrdiff_t lane = 0; lane < RG_LANES; lane++)
#pragma GCC unroll 6
        for (ptrdiff_t k = 0; k < ROW_VECTORS; k++) {
            real sum = R(0);
#pragma GCC unroll 4
            for (int i = 0; i < count; i++) {
                const scalar *row = palette + (int64_t)LANE(in->joints[i], lane) * PALETTE_WIDTH;
                sum += splat(LANE(in->weights[i], lane)) * load_lanes(row + k * RG_LANES);
            }
            store_lanes(staged + lane * PALETTE_WIDTH + k * RG_LANES, sum);
        }
    columns_of_rows(t->sums[frame], staged);
}

/* Sets the tile's sums, and for dual quaternions its pivots. */
RG_ROUTINE void blend_joints(tile *t) {
    influences in;
    bool is_dual = t->s->is_dual, is_listed = is_dual && t->s->slots <= LISTED_SLOTS;
    if (is_dual)
        find_pivots(t, &in);
    int64_t slot = 0;
    do {
        bool is_first = !slot;
        slot = is_listed ? t->s->slots
                         : list_slots(t, t->s->values[SKIN_WEIGHTS], slot, t->skips_zeros, &in);
        bool by_vertex = RG_LANES > 1 && in.is_mixed && is_first && slot >= t->s->slots;
        for (int f = 0; f < t->frames; f++)
            if (is_dual)
                add_rows(t, f, &in, true, is_first);
            else if (by_vertex && in.count == 4)
                sum_matrices_by_vertex(t, f, &in, 4);
            else if (by_vertex)
                sum_matrices_by_vertex(t, f, &in, in.count);
            else
                add_rows(t, f, &in, false, is_first);
    } while (slot < t->s->slots);
}

#endif
