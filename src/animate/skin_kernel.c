/* The passes of skinning. No sum is scattered: each has an owner, which takes its terms in order.
 */
#include "animate/skin_tile.h"
#include "backend/lane_task.h"

RG_ROUTINE vec3 point_vjp(const tile *t, int frame, const vec3 *grad, real *grad_sum) {
    return skinned_point_vjp(t->s->is_dual, t->sums[frame], rest_points(t, frame), *grad, grad_sum);
}

RG_KERNEL vec3 point_cotangents(const tile *t, int frame) {
    return load_points(t, frame, t->s->derivatives[SKIN_RESULT], 3 * t->s->vertices);
}

/* The joints' rows in `array`, the palette or its tangent, with the signs that they are added by.
 */
RG_ROUTINE void read_signed_rows(const tile *t, int frame, const void *array, const ints *joints,
                                 real *row) {
    real turn[4];
    fetch_rows(row, palette_of(t, array, frame), *joints, true, MATRIX_WIDTH);
    if (!t->s->is_dual)
        return;
    fetch_rows(turn, own_palette(t, frame), *joints, true, 4);
    real side = side_of(t->pivots[frame], turn);
    for (int k = 0; k < DUAL_WIDTH; k++)
        row[k] *= side;
}

RG_KERNEL real dot_of_rows(const real *a, const real *b) {
    real sum = R(0);
    for (int k = 0; k < MATRIX_WIDTH; k++)
        sum += a[k] * b[k];
    return sum;
}

RG_ROUTINE void add_weighted_rows(const tile *t, int frame, const void *weights,
                                  const void *palette, real *sum) {
    for (int64_t slot = 0; slot < t->s->slots && weights && palette;) {
        influences in;
        slot = list_slots(t, weights, slot, false, &in);
        for (int i = 0; i < in.count; i++) {
            real row[MATRIX_WIDTH];
            read_signed_rows(t, frame, palette, &in.joints[i], row);
            for (int k = 0; k < MATRIX_WIDTH; k++)
                sum[k] += in.weights[i] * row[k];
        }
    }
}

RG_ROUTINE void point_jvp(const tile *t, int frame) {
    void *const *values = t->s->values, *const *rates = t->s->derivatives;
    real sum_rate[MATRIX_WIDTH], grad_sum[PALETTE_WIDTH], out[3];
    for (int k = 0; k < MATRIX_WIDTH; k++)
        sum_rate[k] = R(0);
    add_weighted_rows(t, frame, rates[SKIN_WEIGHTS], values[SKIN_PALETTE], sum_rate);
    add_weighted_rows(t, frame, values[SKIN_WEIGHTS], rates[SKIN_PALETTE], sum_rate);
    vec3 rate = zero3();
    if (rates[SKIN_VERTICES])
        rate = load_points(t, frame, rates[SKIN_VERTICES], t->s->vertex_step);
    for (int k = 0; k < 3; k++) {
        vec3 unit = make3(R(k == 0), R(k == 1), R(k == 2));
        out[k] = dot(point_vjp(t, frame, &unit, grad_sum), rate);
        out[k] += dot_of_rows(grad_sum, sum_rate);
    }
    store_points(t, frame, rates[SKIN_RESULT], 3 * t->s->vertices, from_array(out));
}

/* The forward pass and the JVP. An index is a vertex in a group of frames. */
RG_KERNEL void skin_vertices(const skinning *s, int64_t begin, int64_t end) {
    tile t;
    for (int64_t group = begin / s->vertices; group * s->vertices < end; group++) {
        int64_t past = group * s->vertices, stop = RG_MIN(end - past, s->vertices);
        choose_frames(&t, s, group * s->tile_frames);
        for (int64_t first = RG_MAX(begin - past, 0); first < stop; first += RG_LANES) {
            choose_vertices(&t, first, stop);
            blend_joints(&t);
            for (int f = 0; f < t.frames; f++)
                if (s->pass == RG_JVP)
                    point_jvp(&t, f);
                else
                    store_points(&t, f, s->values[SKIN_RESULT], 3 * s->vertices,
                                 skinned_point(s->is_dual, t.sums[f], rest_points(&t, f)));
        }
    }
}

RG_LANE_TASK(skin_vertices, skinning)

/* Frames are added one by one, so that their grouping does not show. */
RG_ROUTINE void add_weight_gradients(const tile *t, const real *grad_sums) {
    int slots = (int)t->s->slots;
    scalar *totals = (scalar *)t->s->derivatives[SKIN_WEIGHTS] + t->first * slots;
    for (int64_t slot = 0; slot < slots;) {
        influences in;
        (void)list_slots(t, t->s->derivatives[SKIN_WEIGHTS], slot, false, &in);
        for (int i = 0; i < in.count; i++, slot++) {
            real row[MATRIX_WIDTH], total = in.weights[i];
            for (ptrdiff_t f = 0; f < t->frames; f++) {
                read_signed_rows(t, (int)f, t->s->values[SKIN_PALETTE], &in.joints[i], row);
                total += dot_of_rows(grad_sums + f * PALETTE_WIDTH, row);
            }
            store_strided(totals + slot, slots, &total, 1, t->count);
        }
    }
}

/* The gradients of vertices and weights. An index is a vertex; what frames share starts as 0. */
RG_KERNEL void pull_skin_vertices(const skinning *s, int64_t begin, int64_t end) {
    tile t;
    real grad_sums[TILE_FRAMES * PALETTE_WIDTH];
    void *grad_points = s->derivatives[SKIN_VERTICES];
    for (int64_t frame = 0; frame < s->frames; frame += s->tile_frames) {
        choose_frames(&t, s, frame);
        for (int64_t first = begin; first < end; first += RG_LANES) {
            choose_vertices(&t, first, end);
            blend_joints(&t);
            for (int f = 0; f < t.frames; f++) {
                vec3 grad = point_cotangents(&t, f);
                grad = point_vjp(&t, f, &grad, grad_sums + (ptrdiff_t)f * PALETTE_WIDTH);
                if (grad_points && !s->vertex_step)
                    accumulate(&grad, load_points(&t, f, grad_points, 0));
                if (grad_points)
                    store_points(&t, f, grad_points, s->vertex_step, grad);
            }
            if (s->derivatives[SKIN_WEIGHTS])
                add_weight_gradients(&t, grad_sums);
        }
    }
}

RG_LANE_TASK(pull_skin_vertices, skinning)

/* The gradients of a tile's sums, as a row for each vertex. One more row lets lanes overshoot. */
typedef struct sum_gradients {
    RG_LIKE_LANES scalar rows[TILE_FRAMES][(RG_LANES + 1) * MATRIX_WIDTH];
    scalar *totals; /* of the block, in the first frame */
    int64_t frame_step;
} sum_gradients;

/* Here the lanes run along a row, and may pass its end into columns that nothing reads. */
RG_KERNEL void add_to_joint(const tile *t, const sum_gradients *g, ptrdiff_t lane, int64_t joint,
                            scalar weight, bool is_dual) {
    scalar *total = g->totals + joint * PALETTE_WIDTH;
    for (int f = 0, frames = t->frames; f < frames; f++, total += g->frame_step) {
        real factor = splat(weight);
        if (is_dual) { /* as side_of */
            const scalar *q = own_palette(t, f) + joint * PALETTE_WIDTH;
            const real *p = t->pivots[f];
            scalar along =
                LANE(p[1], lane) * q[1] + LANE(p[2], lane) * q[2] + LANE(p[3], lane) * q[3];
            factor = pick(splat(LANE(p[0], lane) * q[0] + along) < R(0), -factor, factor);
        }
#pragma GCC unroll 12
        for (int k = 0; k < MATRIX_WIDTH; k += RG_LANES)
            store_lanes(total + k, load_lanes(total + k) +
                                       factor * load_lanes(g->rows[f] + lane * MATRIX_WIDTH + k));
    }
}

/* Each joint takes its terms in the order of the vertices. */
RG_KERNEL void add_to_joints(const tile *t, const sum_gradients *g, bool is_dual) {
    int64_t slots = t->s->slots;
    const scalar *weights = (const scalar *)t->s->values[SKIN_WEIGHTS] + t->first * slots;
    const int32_t *joints = (const int32_t *)t->s->values[SKIN_JOINTS];
    for (int lane = 0; joints && lane < t->count; lane++)
        for (int64_t at = lane * slots; at < (lane + 1) * slots; at++)
            if (weights[at] != 0)
                add_to_joint(t, g, lane, joints[t->first * slots + at], weights[at], is_dual);
    for (int64_t slot = 0; !joints && slot < slots;) {
        influences in;
        slot = list_slots(t, t->s->values[SKIN_WEIGHTS], slot, true, &in);
        for (int i = 0; i < in.count; i++) {
            uint32_t left = mask_bits((in.weights[i] != R(0)) & (lane_numbers() < t->count));
            for (; left; left &= left - 1)
                add_to_joint(t, g, rg_lowest_bit(left), LANE(in.joints[i], 0),
                             LANE(in.weights[i], rg_lowest_bit(left)), is_dual);
        }
    }
}

RG_KERNEL void pull_tile_joints(tile *t, sum_gradients *g) {
    if (t->s->is_dual)
        blend_joints(t);
    for (int f = 0; f < t->frames; f++) {
        real grad_sum[PALETTE_WIDTH];
        vec3 grad = point_cotangents(t, f);
        if (t->s->is_dual)
            (void)point_vjp(t, f, &grad, grad_sum);
        else
            matrix_sum_vjp(rest_points(t, f), grad, grad_sum);
        store_rows(g->rows[f], grad_sum, MATRIX_WIDTH);
    }
    if (t->s->is_dual)
        add_to_joints(t, g, true);
    else
        add_to_joints(t, g, false);
}

/* An index is a block of vertices in a group of frames. */
RG_KERNEL void pull_skin_joints(const skinning *s, int64_t begin, int64_t end) {
    tile t;
    int64_t width = s->joints * PALETTE_WIDTH;
    sum_gradients g = {{{0}}, NULL, s->blocks * width};
    for (int64_t index = begin; index < end; index++) {
        choose_frames(&t, s, index / s->blocks * s->tile_frames);
        g.totals = (scalar *)s->block_sums + t.frame * g.frame_step + index % s->blocks * width;
        for (int f = 0; f < t.frames; f++)
            memset(g.totals + f * g.frame_step, 0, (size_t)width * sizeof(scalar));
        int64_t first = index % s->blocks * s->block_rows;
        int64_t stop = RG_MIN(first + s->block_rows, s->vertices);
        for (; first < stop; first += RG_LANES) {
            choose_vertices(&t, first, stop);
            pull_tile_joints(&t, &g);
        }
    }
}

RG_LANE_TASK(pull_skin_joints, skinning)
