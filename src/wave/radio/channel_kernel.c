/* Sums of a link's paths at frequencies or taps. Each pass has a row for what it writes, and loops
 * over what it reads, so that no term is stored. A row serves a group of 'G' columns of `a`, which
 * share each sine and cosine: it is a (group, link, point), or in a VJP a (group, path). */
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

/* The row of the result that a link's column has. */
RG_KERNEL int32_t result_row(const row *r, int32_t link, int32_t column) {
    const double *o = r->job->options;
    int32_t receivers = (int32_t)o[CHANNEL_RECEIVERS],
            rx_antennas = (int32_t)o[CHANNEL_RX_ANTENNAS];
    int32_t senders = (int32_t)o[CHANNEL_TRANSMITTERS],
            tx_antennas = (int32_t)o[CHANNEL_TX_ANTENNAS];
    int32_t steps = (int32_t)size_of(r, 'T'), pair = column / steps;
    int32_t rx = link % receivers * rx_antennas + pair / tx_antennas;
    int32_t tx = link / receivers * tx_antennas + pair % tx_antennas;
    int32_t ends = o[CHANNEL_REVERSED] != 0 ? tx * receivers * rx_antennas + rx
                                            : rx * senders * tx_antennas + tx;
    return ends * steps + column % steps;
}

/* Lanes mostly hold one or two links, whose values are then read without a gather. */
typedef struct sharing {
    mask with_first;
    bool in_two;
} sharing;

RG_KERNEL sharing sharing_of(ints key) {
    scalar_int first = LANE(key, 0), last = LANE(key, RG_LANES - 1);
    sharing s = {key == first, false};
    s.in_two = all_of(s.with_first | (key == last));
    return s;
}

RG_KERNEL cplx read_term(const void *array, sharing s, ints index, scalar_int shift, int width) {
    const scalar *values = (const scalar *)array + (int64_t)shift * width;
    real v[2] = {R(0), R(0)};
    if (!s.in_two)
        gather_rows(v, values, index, width);
    for (int k = 0; s.in_two && k < width; k++)
        v[k] = pick(s.with_first, splat(values[(int64_t)LANE(index, 0) * width + k]),
                    splat(values[(int64_t)LANE(index, RG_LANES - 1) * width + k]));
    return c_make(v[0], v[1]);
}

typedef struct channel_sum_state {
    ints owner, slot, link;
    ints path, count, column; /* the link's first path, how many it has, and the group's start */
} channel_sum_state;

RG_KERNEL mask channel_sum_load(row *r, channel_sum_state *s) {
    const int32_t *offsets = (const int32_t *)port_of(r, CHANNEL_OFFSETS)->value;
    int32_t links = (int32_t)size_of(r, 'L') - 1, link = 0, group = 0;
    s->owner = owner_of(r, CHANNEL_A);
    s->slot = slot_numbers(r);
    s->link = s->path = s->count = s->column = splat_int(0);
    for (int lane = 0, last = -1; lane < RG_LANES; lane++) {
        if (LANE(s->owner, lane) != last) {
            last = (int32_t)LANE(s->owner, lane);
            link = last % links;
            group = last / links;
        }
        LANE(s->link, lane) = link;
        LANE(s->path, lane) = offsets[link];
        LANE(s->count, lane) = offsets[link + 1] - offsets[link];
        LANE(s->column, lane) = group * size_of(r, 'G');
    }
    return all_lanes();
}

RG_KERNEL void store_sum(const row *r, const channel_sum_state *s, int member, cplx sum) {
    const rg_port_data *port = port_of(r, CHANNEL_RESULT);
    scalar *result = (scalar *)(r->pass == RG_JVP ? port->derivative : port->value);
    bool is_one_run = all_of(sharing_of(s->owner).with_first);
    real v[2] = {sum.re, sum.im};
    for (int lane = 0; lane < RG_LANES && lane < (is_one_run ? 1 : r->count); lane++) {
        int64_t own =
            result_row(r, (int32_t)LANE(s->link, lane), (int32_t)LANE(s->column, lane) + member);
        scalar *target = result + 2 * (own * r->job->slots + LANE(s->slot, lane));
        if (is_one_run) {
            store_some_rows(target, v, 2, r->count);
        } else {
            target[0] = LANE(sum.re, lane);
            target[1] = LANE(sum.im, lane);
        }
    }
}

/* In a JVP it sums the terms' tangents. */
RG_KERNEL void sum_terms(row *r, const channel_sum_state *s) {
    const rg_port_data *as = port_of(r, CHANNEL_A), *delays = port_of(r, CHANNEL_DELAY);
    bool tangent = r->pass == RG_JVP;
    sharing shared = sharing_of(s->owner);
    scalar_int columns = size_of(r, 'S');
    int members = (int)size_of(r, 'G');
    real point;
    gather(r, CHANNEL_POINTS, s->slot, &point, 1);
    cplx sums[CHANNEL_GROUP];
    for (int m = 0; m < members; m++)
        sums[m] = c_zero();
    for (scalar_int k = 0; any_of(s->count > k); k++) {
        mask more = s->count > k;
        ints path = pick_int(more, s->path + k, splat_int(0)), at = path * columns + s->column;
        pulse p = pulse_at(r, point, read_term(delays->value, shared, path, 0, 1).re);
        cplx change = c_zero();
        if (tangent && wants(r, CHANNEL_DELAY))
            change = c_scale(p.slope, read_term(delays->derivative, shared, path, 0, 1).re);
        for (int m = 0; m < members; m++) {
            cplx term = c_mul(read_term(as->value, shared, at, m, 2), tangent ? change : p.value);
            if (tangent && wants(r, CHANNEL_A))
                c_accumulate(&term, c_mul(read_term(as->derivative, shared, at, m, 2), p.value));
            sums[m] = c_pick(more, c_add(sums[m], term), sums[m]);
        }
    }
    for (int m = 0; m < members; m++)
        store_sum(r, s, m, sums[m]);
}

typedef struct channel_pull_state {
    ints path, column, starts[CHANNEL_GROUP]; /* where each column's points are in the result */
} channel_pull_state;

RG_KERNEL int32_t link_of_path(const int32_t *offsets, int32_t links, int32_t path) {
    int32_t low = 0, high = links;
    while (high - low > 1) {
        int32_t middle = low + (high - low) / 2;
        *(offsets[middle] <= path ? &low : &high) = middle;
    }
    return low;
}

RG_KERNEL mask channel_pull_load(row *r, channel_pull_state *s) {
    const int32_t *offsets = (const int32_t *)port_of(r, CHANNEL_OFFSETS)->value;
    int32_t members = (int32_t)size_of(r, 'G'), link = -1, starts[CHANNEL_GROUP] = {0};
    s->path = slot_numbers(r);
    s->column = owner_of(r, CHANNEL_DELAY) * members;
    for (int m = 0; m < members; m++)
        s->starts[m] = splat_int(0);
    for (int lane = 0; lane < RG_LANES; lane++) {
        int32_t path = (int32_t)LANE(s->path, lane);
        if (link < 0 || (lane < r->count && (!path || path >= offsets[link + 1]))) {
            link = link_of_path(offsets, (int32_t)size_of(r, 'L') - 1, path);
            for (int m = 0; m < members; m++)
                starts[m] = result_row(r, link, (int32_t)LANE(s->column, lane) + m);
        }
        for (int m = 0; m < members; m++)
            LANE(s->starts[m], lane) = starts[m] * size_of(r, 'F');
    }
    return all_lanes();
}

RG_KERNEL void pull_terms(row *r, const channel_pull_state *s) {
    const scalar *points = (const scalar *)port_of(r, CHANNEL_POINTS)->value;
    const void *cotangents = port_of(r, CHANNEL_RESULT)->derivative;
    sharing shared = sharing_of(s->starts[0]);
    int members = (int)size_of(r, 'G');
    ints at = s->path * size_of(r, 'S') + s->column;
    real delay, grad_delay = R(0);
    gather(r, CHANNEL_DELAY, s->path, &delay, 1);
    cplx a[CHANNEL_GROUP], grad_a[CHANNEL_GROUP];
    for (int m = 0; m < members; m++) {
        real v[2];
        gather(r, CHANNEL_A, at + m, v, 2);
        a[m] = c_make(v[0], v[1]);
        grad_a[m] = c_zero();
    }
    for (scalar_int k = 0, count = size_of(r, 'F'); k < count; k++) {
        pulse p = pulse_at(r, splat(points[k]), delay);
        cplx grad_pulse = c_zero();
        for (int m = 0; m < members; m++) {
            cplx grad = read_term(cotangents, shared, s->starts[m], k, 2);
            c_accumulate(&grad_a[m], pull(grad, p.value));
            c_accumulate(&grad_pulse, pull(grad, a[m]));
        }
        grad_delay += c_inner(grad_pulse, p.slope);
    }
    for (int lane = 0; lane < RG_LANES && lane < r->count && wants(r, CHANNEL_A); lane++) {
        scalar *target = (scalar *)port_of(r, CHANNEL_A)->derivative + 2 * (int64_t)LANE(at, lane);
        for (int m = 0; m < members; m++) {
            *target++ = LANE(grad_a[m].re, lane);
            *target++ = LANE(grad_a[m].im, lane);
        }
    }
    sink_at(r, CHANNEL_DELAY, 0, s->path, &grad_delay, 1);
}

RG_ROW_PASS(channel_sum, forward_pass, RG_FORWARD, sum_terms)
RG_ROW_PASS(channel_sum, jvp_pass, RG_JVP, sum_terms)
RG_ROW_PASS(channel_pull, pass, RG_VJP, pull_terms)

RG_INLINE void channel_sum_vjp_pass(const rg_job *job, int64_t begin, int64_t end) {
    channel_pull_pass(job, begin, end);
}

RG_ENTRY_OF_PASSES(channel_sum)
