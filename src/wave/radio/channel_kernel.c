/* Sums of a link's paths at frequencies or taps. Each pass has a row for what it writes, and loops
 * over what it reads, so that no term is stored. */
#include "wave/radio/rows.h"

/* What a path of unit coefficient adds at a point, and the derivative of that by its delay. */
typedef struct pulse {
    cplx value, slope;
} pulse;

RG_KERNEL pulse pulse_at(const row *r, real point, real delay) {
    double bandwidth = r->job->options[CHANNEL_BANDWIDTH];
    wide lag = widen(point) - widen(delay) * bandwidth; /* in taps */
    cplx turn = c_turn(part_of_turn(bandwidth > 0 ? lag * 0.5 : -(widen(point) * widen(delay))));
    pulse p = {turn, c_scale(c_times_j(turn), R(-2 * RG_PI) * point)};
    if (bandwidth > 0) {
        real x = R(RG_PI) * narrow(lag), square = x * x;
        real sinc = pick(square > R(1e-30), turn.im / x, R(1));
        real series = x * (R(-1.0 / 3) + square * (R(1.0 / 30) - square * R(1.0 / 840)));
        real slope = pick(square > R(RG_DOUBLE ? 1e-3 : 0.1), (turn.re - sinc) / x, series);
        p.value = c_real(sinc);
        p.slope = c_real(slope * R(-RG_PI * bandwidth));
    }
    return p;
}

/* The sizes of the result's axes: device and antenna at one end, then at the other, and time. */
RG_KERNEL bool list_axes(const row *r, int32_t *sizes) {
    const double *o = r->job->options;
    bool reversed = o[CHANNEL_REVERSED] != 0;
    int rx = reversed ? 2 : 0, tx = 2 - rx;
    sizes[rx] = (int32_t)o[CHANNEL_RECEIVERS];
    sizes[rx + 1] = (int32_t)o[CHANNEL_RX_ANTENNAS];
    sizes[tx] = (int32_t)o[CHANNEL_TRANSMITTERS];
    sizes[tx + 1] = (int32_t)o[CHANNEL_TX_ANTENNAS];
    sizes[4] = (int32_t)size_of(r, 'S') / (sizes[1] * sizes[3]);
    return reversed;
}

typedef struct channel_sum_state {
    ints path, count,
        column; /* the link's first path, how many it has, and which of their values */
    real point;
    bool one_owner;
} channel_sum_state;

RG_KERNEL mask channel_sum_load(row *r, channel_sum_state *s) {
    int32_t sizes[5], at[5], first = 0, count = 0, column = 0;
    int rx = list_axes(r, sizes) ? 2 : 0, tx = 2 - rx;
    const int32_t *offsets = (const int32_t *)port_of(r, CHANNEL_OFFSETS)->value;
    ints owner = pick_int(lanes_in_use(r), owner_of(r, CHANNEL_A), splat_int(-1));
    s->path = s->count = s->column = splat_int(0);
    s->one_owner = true;
    for (int lane = 0, last = -1; lane < RG_LANES; lane++) {
        int32_t own = (int32_t)LANE(owner, lane);
        if (own >= 0 && own != last) {
            s->one_owner = last < 0;
            last = own;
            for (int axis = 4; axis >= 0; own /= sizes[axis--])
                at[axis] = own % sizes[axis];
            int32_t link = at[tx] * sizes[rx] + at[rx];
            first = offsets[link];
            count = offsets[link + 1] - first;
            column = (at[rx + 1] * sizes[tx + 1] + at[tx + 1]) * sizes[4] + at[4];
        }
        LANE(s->path, lane) = first;
        LANE(s->count, lane) = count;
        LANE(s->column, lane) = column;
    }
    gather(r, CHANNEL_POINTS, slot_numbers(r), &s->point, 1);
    return all_lanes();
}

RG_KERNEL cplx read_term(const row *r, int port, const void *array, bool shared, ints index,
                         int width) {
    real v[2] = {R(0), R(0)};
    if (!shared)
        read_indexed_rows(r, port, array, index, v, width);
    for (int k = 0; shared && k < width; k++)
        v[k] = splat(((const scalar *)array)[(int64_t)LANE(index, 0) * width + k]);
    return c_make(v[0], v[1]);
}

/* In a JVP it sums the terms' tangents. */
RG_KERNEL void sum_terms(row *r, const channel_sum_state *s) {
    const rg_port_data *as = port_of(r, CHANNEL_A), *delays = port_of(r, CHANNEL_DELAY);
    const rg_port_data *result = port_of(r, CHANNEL_RESULT);
    bool tangent = r->pass == RG_JVP, shared = s->one_owner;
    scalar_int columns = size_of(r, 'S');
    cplx sum = c_zero();
    for (scalar_int k = 0; any_of(s->count > k); k++) {
        mask more = s->count > k;
        ints path = pick_int(more, s->path + k, splat_int(0)), at = path * columns + s->column;
        pulse p =
            pulse_at(r, s->point, read_term(r, CHANNEL_DELAY, delays->value, shared, path, 1).re);
        cplx a = read_term(r, CHANNEL_A, as->value, shared, at, 2);
        cplx term = tangent ? c_zero() : c_mul(a, p.value);
        if (tangent && wants(r, CHANNEL_A))
            term = c_mul(read_term(r, CHANNEL_A, as->derivative, shared, at, 2), p.value);
        if (tangent && wants(r, CHANNEL_DELAY))
            c_accumulate(
                &term,
                c_scale(c_mul(a, p.slope),
                        read_term(r, CHANNEL_DELAY, delays->derivative, shared, path, 1).re));
        sum = c_pick(more, c_add(sum, term), sum);
    }
    real v[2] = {sum.re, sum.im};
    write_own_rows(r, tangent ? result->derivative : result->value, v, 2, R(0));
}

typedef struct channel_pull_state {
    ints path, start; /* the latter is where the row's points start in the result */
} channel_pull_state;

RG_KERNEL int32_t link_of_path(const row *r, int32_t path) {
    const int32_t *offsets = (const int32_t *)port_of(r, CHANNEL_OFFSETS)->value;
    int32_t low = 0, high = (int32_t)size_of(r, 'L') - 1;
    while (high - low > 1) {
        int32_t middle = low + (high - low) / 2;
        *(offsets[middle] <= path ? &low : &high) = middle;
    }
    return low;
}

RG_KERNEL mask channel_pull_load(row *r, channel_pull_state *s) {
    int32_t sizes[5], at[5] = {0};
    int rx = list_axes(r, sizes) ? 2 : 0, tx = 2 - rx;
    ints slot = slot_numbers(r);
    s->path = owner_of(r, CHANNEL_DELAY);
    s->start = splat_int(0);
    for (int lane = 0; lane < RG_LANES && lane < r->count; lane++) {
        int32_t column = (int32_t)LANE(slot, lane), start = 0;
        if (!lane || !column) {
            int32_t link = link_of_path(r, (int32_t)LANE(s->path, lane));
            at[tx] = link / sizes[rx];
            at[rx] = link % sizes[rx];
        }
        at[4] = column % sizes[4];
        at[tx + 1] = column / sizes[4] % sizes[tx + 1];
        at[rx + 1] = column / sizes[4] / sizes[tx + 1];
        for (int axis = 0; axis < 5; axis++)
            start = start * sizes[axis] + at[axis];
        LANE(s->start, lane) = start * size_of(r, 'F');
    }
    return all_lanes();
}

RG_KERNEL void pull_terms(row *r, const channel_pull_state *s) {
    const scalar *points = (const scalar *)port_of(r, CHANNEL_POINTS)->value;
    const void *cotangents = port_of(r, CHANNEL_RESULT)->derivative;
    real delay;
    gather(r, CHANNEL_DELAY, s->path, &delay, 1);
    cplx grad_a = c_zero(), by_slope = c_zero();
    for (scalar_int k = 0, count = size_of(r, 'F'); k < count; k++) {
        cplx grad = read_term(r, CHANNEL_RESULT, cotangents, false, s->start + k, 2);
        pulse p = pulse_at(r, splat(points[k]), delay);
        c_accumulate(&grad_a, pull(grad, p.value));
        c_accumulate(&by_slope, pull(grad, p.slope));
    }
    real grad_delay = c_inner(by_slope, load_pair(r, CHANNEL_A));
    sink_pair(r, CHANNEL_A, grad_a);
    sink_at(r, CHANNEL_DELAY, 0, s->path, &grad_delay, 1);
}

RG_ROW_PASS(channel_sum, forward_pass, RG_FORWARD, sum_terms)
RG_ROW_PASS(channel_sum, jvp_pass, RG_JVP, sum_terms)
RG_ROW_PASS(channel_pull, pass, RG_VJP, pull_terms)

RG_INLINE void channel_sum_vjp_pass(const rg_job *job, int64_t begin, int64_t end) {
    channel_pull_pass(job, begin, end);
}

RG_ENTRY_OF_PASSES(channel_sum)
