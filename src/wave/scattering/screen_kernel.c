#include "backend/row.h"
#include "math/complex.h"
#include "wave/scattering/screen.h"

typedef struct screen_node {
    real u, v, weight; /* u and v are the weights of corners 1 and 2 */
    real fraction[2], height, slope[2];
    mask inside[2];
    ints cell;
    cplx term;
} screen_node;

/* Each step below is a loop of its own, so that the processor can overlap the nodes. */
typedef struct screen_state {
    screen_node nodes[SCREEN_GROUP_NODES];
    vec3 rates;
    real sides[2]; /* texels across and down the map */
} screen_state;

/* Gauss-Legendre's 16 nodes on [0, 1]. */
RG_KERNEL void gauss_node(int index, scalar *place, scalar *weight) {
    const double from_middle[8] = {0.04750625491881872, 0.14080177538962946, 0.22900838882861368,
                                   0.3089381222013219,  0.3777022041775015,  0.4328156011939159,
                                   0.4722875115366163,  0.49470046749582497};
    const double weights[8] = {0.09472530522753432,  0.09130170752246182,  0.08457825969750132,
                               0.07479799440828835,  0.062314485627767036, 0.0475792558412463,
                               0.031126761969323728, 0.013576229705877088};
    int rank = index < 8 ? 7 - index : index - 8;
    *place = (scalar)(index < 8 ? 0.5 - from_middle[rank] : 0.5 + from_middle[rank]);
    *weight = (scalar)weights[rank];
}

/* A group is one line of Duffy's map from the square. */
RG_KERNEL void place_gauss_nodes(ints group, screen_node *nodes) {
    real outer = R(0), outer_weight = R(0);
    scalar place, weight;
    for (int lane = 0; lane < RG_LANES; lane++) {
        gauss_node((int)LANE(group, lane), &place, &weight);
        LANE(outer, lane) = place;
        LANE(outer_weight, lane) = weight;
    }
    for (int k = 0; k < SCREEN_GROUP_NODES; k++) {
        gauss_node(k, &place, &weight);
        nodes[k].u = outer;
        nodes[k].v = (R(1) - outer) * place;
        nodes[k].weight = R(2) * (R(1) - outer) * outer_weight * weight;
    }
}

RG_KERNEL void load_nodes(const row *r, ints group, screen_node *nodes) {
#pragma GCC unroll 1
    for (int k = 0; k < SCREEN_GROUP_NODES; k++) {
        ints number = group * SCREEN_GROUP_NODES + k;
        mask exists = number < (scalar_int)port_of(r, SCREEN_NODES)->length;
        vec3 node = gather3(r, SCREEN_NODES, pick_int(exists, number, splat_int(0)));
        nodes[k].u = node.x;
        nodes[k].v = node.y;
        nodes[k].weight = keep(exists, node.z);
    }
}

RG_KERNEL void find_cells(const row *r, screen_state *s) {
    real uv[6];
    gather(r, SCREEN_UV, owner_of(r, SCREEN_UV), uv, 6);
    scalar_int width = (scalar_int)rg_dim(&r->job->dims, 'W');
    for (int axis = 0; axis < 2; axis++) {
        real side = s->sides[axis] = R(rg_dim(&r->job->dims, axis ? 'H' : 'W'));
        real first = uv[axis] * side - R(0.5);
        real by_u = (uv[2 + axis] - uv[axis]) * side, by_v = (uv[4 + axis] - uv[axis]) * side;
        /* A place that is not finite would be clamped, so it has to spoil the phase instead. */
        s->rates.z += R(0) * (by_u + by_v);
#pragma GCC unroll 1
        for (int k = 0; k < SCREEN_GROUP_NODES; k++) {
            screen_node *n = &s->nodes[k];
            real unclamped = first + n->u * by_u + n->v * by_v;
            real at = smaller(larger(unclamped, R(0)), side - R(1));
            ints low = RG_CONVERT(smaller(at, side - R(2)), ints);
            n->fraction[axis] = at - RG_CONVERT(low, real);
            n->inside[axis] = at == unclamped;
            n->cell = axis ? n->cell + low * width : low;
        }
    }
}

RG_KERNEL void gather_cell(const row *r, const void *map, ints cell, real *corners) {
    gather_square(corners, (const scalar *)map, cell, rg_dim(&r->job->dims, 'W'));
}

RG_KERNEL void read_height(const row *r, screen_node *n) {
    real h[4];
    gather_cell(r, port_of(r, SCREEN_HEIGHTS)->value, n->cell, h);
    real top_slope = h[1] - h[0], bottom_slope = h[3] - h[2];
    real top = h[0] + n->fraction[0] * top_slope, bottom = h[2] + n->fraction[0] * bottom_slope;
    n->height = top + n->fraction[1] * (bottom - top);
    n->slope[0] = top_slope + n->fraction[1] * (bottom_slope - top_slope);
    n->slope[1] = bottom - top;
}

RG_KERNEL vec3 from_centroid(const screen_node *n) {
    return make3(n->u - R(1.0 / 3), n->v - R(1.0 / 3), n->height);
}

RG_ROUTINE mask screen_load(row *r, screen_state *s) {
    mask live = load_owned_flag(r, SCREEN_LIVE);
    if (!any_of(live)) {
        memset(s, 0, sizeof *s);
        return live;
    }
    s->rates = gather3(r, SCREEN_RATES, owner_of(r, SCREEN_RATES));
    if (has(r, SCREEN_NODES))
        load_nodes(r, slot_numbers(r), s->nodes);
    else
        place_gauss_nodes(slot_numbers(r), s->nodes);
    if (has(r, SCREEN_HEIGHTS))
        find_cells(r, s);
#pragma GCC unroll 1
    for (int k = 0; k < SCREEN_GROUP_NODES; k++)
        if (has(r, SCREEN_HEIGHTS))
            read_height(r, &s->nodes[k]);
        else
            s->nodes[k].height = R(0);
#pragma GCC unroll 1
    for (int k = 0; k < SCREEN_GROUP_NODES; k++) {
        screen_node *n = &s->nodes[k];
        n->term = c_scale(c_turn(dot(s->rates, from_centroid(n))), n->weight);
    }
    return live;
}

RG_ROUTINE void screen_forward(row *r, const screen_state *s) {
    cplx sum = c_zero();
    for (int k = 0; k < SCREEN_GROUP_NODES; k++)
        c_accumulate(&sum, s->nodes[k].term);
    real part[2] = {sum.re, sum.im};
    emit(r, SCREEN_MEAN, part, 2);
}

/* The heights' gradient on its way out. Neighboring nodes in one cell share a term. */
typedef struct cell_term {
    real corners[4];
    ints cell;
    RG_LIKE_LANES int32_t listed[RG_LANES];
} cell_term;

/* Each row fills its first terms, so that the scatter-add finds them close together. */
RG_KERNEL void list_cell_term(const row *r, mask ended, cell_term *term) {
    const rg_port_data *p = port_of(r, SCREEN_HEIGHTS);
    RG_LIKE_LANES scalar staged[4 * RG_LANES];
    RG_LIKE_LANES int32_t cells[RG_LANES];
    store_rows(staged, term->corners, 4);
    store_int_lanes(cells, term->cell);
    for (unsigned lanes = mask_bits(ended & r->live & lanes_in_use(r)); lanes; lanes &= lanes - 1) {
        ptrdiff_t lane = rg_lowest_bit(lanes);
        int64_t at =
            term->listed[lane]++ * r->job->chunk_rows + r->first - r->job->chunk_first + lane;
        p->term_index[at] = cells[lane];
        memcpy((scalar *)p->term_value + 4 * at, staged + 4 * lane, 4 * sizeof(scalar));
    }
}

RG_KERNEL void sink_height(row *r, int index, const screen_node *n, real grad, cell_term *open) {
    real lower = grad * n->fraction[1], upper = grad - lower, own[4];
    own[1] = upper * n->fraction[0];
    own[0] = upper - own[1];
    own[3] = lower * n->fraction[0];
    own[2] = lower - own[3];
    if (r->pass == RG_JVP) {
        real tangent[4];
        gather_cell(r, port_of(r, SCREEN_HEIGHTS)->derivative, n->cell, tangent);
        for (int k = 0; k < 4; k++)
            r->sum += own[k] * tangent[k];
        return;
    }
    mask same = n->cell == open->cell;
    if (index)
        list_cell_term(r, invert(same), open);
    for (int k = 0; k < 4; k++)
        open->corners[k] = keep(same, open->corners[k]) + own[k];
    open->cell = n->cell;
}

RG_ROUTINE void screen_vjp(row *r, const screen_state *s) {
    real given[2];
    ints owner = owner_of(r, SCREEN_RATES);
    cotangent_of_sum(r, SCREEN_MEAN, &owner, NULL, 1, given, 2);
    cplx grad_part = c_make(given[0] * R(2 * RG_PI), given[1] * R(2 * RG_PI));
    vec3 grad_rates = zero3(), grad_texels[2] = {zero3(), zero3()};
    cell_term open = {{R(0), R(0), R(0), R(0)}, splat_int(-1)};
#pragma GCC unroll 1
    for (int index = 0; index < SCREEN_GROUP_NODES; index++) {
        const screen_node *n = &s->nodes[index];
        real grad_turns = c_inner(grad_part, c_times_j(n->term));
        real grad_height = grad_turns * s->rates.z;
        grad_rates = add_scaled(grad_rates, from_centroid(n), grad_turns);
        for (int axis = 0; axis < 2 && wants(r, SCREEN_UV); axis++)
            grad_texels[axis] =
                add_scaled(grad_texels[axis], make3(R(1) - n->u - n->v, n->u, n->v),
                           grad_height * keep(n->inside[axis], n->slope[axis]) * s->sides[axis]);
        if (wants(r, SCREEN_HEIGHTS))
            sink_height(r, index, n, grad_height, &open);
    }
    if (r->pass == RG_VJP && wants(r, SCREEN_HEIGHTS))
        list_cell_term(r, all_lanes(), &open);
    real grad_uv[6] = {grad_texels[0].x, grad_texels[1].x, grad_texels[0].y,
                       grad_texels[1].y, grad_texels[0].z, grad_texels[1].z};
    sink_at(r, SCREEN_UV, 0, owner_of(r, SCREEN_UV), grad_uv, 6);
    sink3_at(r, SCREEN_RATES, 0, owner, grad_rates);
}

RG_ROW_KERNEL(screen)

/* ---- From the mean to the results ---- */

typedef struct screen_sum_state {
    cplx mean, factors[2], products[2]; /* for the integral and the value */
} screen_sum_state;

RG_ROUTINE mask screen_sum_load(row *r, screen_sum_state *s) {
    real v[2];
    load(r, SUM_MEAN, v, 2);
    s->mean = c_make(v[0], v[1]);
    mask live = load_flag(r, SUM_VALID);
    for (int k = 0; k < 2; k++) {
        load(r, SUM_AREA + k, v, 2);
        s->factors[k] = c_make(v[0], v[1]);
        s->products[k] = c_mul(s->factors[k], s->mean);
        live &= is_finite(c_norm(s->products[k]));
    }
    return live;
}

RG_ROUTINE void screen_sum_forward(row *r, const screen_sum_state *s) {
    real v[2], gain = c_norm(s->products[1]);
    ints only = splat_int(0);
    for (int k = 0; k < 2; k++) {
        v[0] = s->products[k].re;
        v[1] = s->products[k].im;
        emit(r, SUM_INTEGRAL + k, v, 2);
    }
    emit(r, SUM_GAIN, &gain, 1);
    emit_sum(r, SUM_TOTAL, &only, NULL, 1, v, 2);
}

RG_ROUTINE void screen_sum_vjp(row *r, const screen_sum_state *s) {
    real v[2], total[2], grad_gain;
    ints only = splat_int(0);
    cotangent(r, SUM_GAIN, &grad_gain, 1);
    cotangent_of_sum(r, SUM_TOTAL, &only, NULL, 1, total, 2);
    cplx of_value = c_add(c_make(total[0], total[1]), c_scale(s->products[1], R(2) * grad_gain));
    cplx grad_mean = c_zero();
    for (int k = 0; k < 2; k++) {
        cotangent(r, SUM_INTEGRAL + k, v, 2);
        cplx grad = c_add(c_make(v[0], v[1]), k ? of_value : c_zero());
        cplx grad_factor = pull(grad, s->mean);
        c_accumulate(&grad_mean, pull(grad, s->factors[k]));
        v[0] = grad_factor.re;
        v[1] = grad_factor.im;
        sink(r, SUM_AREA + k, v, 2);
    }
    v[0] = grad_mean.re;
    v[1] = grad_mean.im;
    sink(r, SUM_MEAN, v, 2);
}

RG_ROW_KERNEL(screen_sum)
