#include "backend/row.h"
#include "points/match.h"
#include "raygrad/losses.h"

/* But for the L1 norm, the gradient of the cost is pull (x - y) + turn y - x_part x by x, and
 * likewise by y. */
typedef struct match_state {
    ints index;
    mask flat; /* truncated */
    real cost, pull, turn, x_part, y_part;
} match_state;

RG_ROUTINE void load_pair(const row *r, const ints *index, int column, real *x, real *y) {
    load_columns(r, MATCH_X, column, x, 1);
    *y = gather_column(r, MATCH_Y, *index, column);
}

RG_KERNEL mask match_load(row *r, match_state *s) {
    s->index = load_int(r, MATCH_INDEX);
    mask live = s->index >= 0;
    s->index = pick_int(live, s->index, splat_int(0));
    real squared = R(0), steps = R(0), xx = R(0), xy = R(0), yy = R(0);
    for (int k = 0; k < port_of(r, MATCH_X)->width; k++) {
        real x, y;
        load_pair(r, &s->index, k, &x, &y);
        squared += (x - y) * (x - y);
        steps += absolute(x - y);
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }
    int measure = (int)r->job->options[MATCH_MEASURE];
    s->pull = s->turn = s->x_part = s->y_part = R(0);
    if (measure == RG_MISALIGNMENT) {
        real per_lengths = reciprocal_or_zero(root(xx) * root(yy));
        real cosine = absolute(xy) * per_lengths;
        s->cost = R(1) - cosine;
        s->turn = -with_sign_of(per_lengths, xy);
        s->x_part = -cosine * reciprocal_or_zero(xx);
        s->y_part = -cosine * reciprocal_or_zero(yy);
    } else if (measure == RG_L1_DISTANCE) {
        s->cost = steps;
    } else {
        s->cost = measure == RG_DISTANCE ? root(squared) : squared;
        s->pull = measure == RG_DISTANCE ? reciprocal_or_zero(s->cost) : R(2);
    }
    double limit = r->job->options[MATCH_LIMIT] > 0 ? r->job->options[MATCH_LIMIT] : INFINITY;
    real most = R(measure == RG_SQUARED_DISTANCE ? limit * limit : limit);
    s->flat = s->cost > most;
    s->cost = pick(s->flat, most, s->cost);
    return live;
}

RG_KERNEL void match_forward(row *r, const match_state *s) {
    emit(r, MATCH_COST, &s->cost, 1);
    emit_flag(r, MATCH_VALID, all_lanes());
}

RG_KERNEL void match_vjp(row *r, const match_state *s) {
    real grad;
    cotangent(r, MATCH_COST, &grad, 1);
    grad = keep(invert(s->flat), grad);
    for (int k = 0; k < port_of(r, MATCH_X)->width; k++) {
        real x, y;
        load_pair(r, &s->index, k, &x, &y);
        real apart = r->job->options[MATCH_MEASURE] == RG_L1_DISTANCE
                         ? keep(x != y, with_sign_of(R(1), x - y))
                         : s->pull * (x - y);
        real grad_x = (s->turn * y - s->x_part * x + apart) * grad;
        sink_columns(r, MATCH_X, k, &grad_x, 1);
        sink_column_at(r, MATCH_Y, 0, s->index, k, (s->turn * x - s->y_part * y - apart) * grad);
    }
}

RG_ROW_KERNEL(match)
