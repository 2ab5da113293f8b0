/* Results are linear in the weights and in the attributes, so the JVP is two forward passes. */
#include "raster/canvas.h"
#include "raster/channels.h"
#include "raster/interpolate.h"

/* The weights of the values, and of their derivatives by x and by y. */
typedef struct mixture {
    real weights[3][3];
} mixture;

typedef struct mix_state {
    int corners; /* 1 if the attributes are per face, and 0 if no lane has a face */
    ints rows[3];
    mixture given;
} mix_state;

RG_KERNEL mixture read_mixture(const row *r, const void *weights, const void *slopes) {
    mixture m;
    real by_pixel[6];
    memset(&m, 0, sizeof m);
    if (weights)
        read_own_rows(r, MIX_WEIGHTS, weights, m.weights[0], 3);
    if (!slopes || !wants(r, MIX_DERIVATIVES))
        return m;
    read_own_rows(r, MIX_SLOPES, slopes, by_pixel, 6);
    for (int k = 0; k < 6; k++)
        m.weights[1 + k % 2][k / 2] = by_pixel[k];
    return m;
}

RG_KERNEL mask mix_load(row *r, mix_state *s) {
    ints face = load_int(r, MIX_FACE);
    mask live = face >= 0;
    int domain = (int)r->job->options[MIX_DOMAIN];
    s->corners = !any_of(live) ? 0 : domain == PER_FACE ? 1 : 3;
    if (!s->corners)
        return live;
    face = pick_int(live, face, splat_int(0));
    for (int k = 0; k < 3; k++)
        s->rows[k] = domain == PER_FACE ? face : face * 3 + k;
    if (domain == PER_VERTEX)
        gather_ints(r, MIX_INDICES, face, s->rows, 3);
    int32_t pixels = (int32_t)rg_dim(&r->job->dims, MIX_ITEM_PIXELS);
    if (pixels < r->job->rows) {
        uint32_t item = (uint32_t)r->first;
        ints ahead = pick_int(lanes_in_use(r), lane_numbers(), splat_int(0));
        (void)take_digit(&item, &ahead, pixels);
        for (int k = 0; k < 3; k++)
            s->rows[k] += (ahead + (int32_t)item) * (int32_t)rg_dim(&r->job->dims, MIX_ITEM_ROWS);
    }
    bool blends = domain != PER_FACE;
    s->given = read_mixture(r, blends ? port_of(r, MIX_WEIGHTS)->value : NULL,
                            blends ? port_of(r, MIX_SLOPES)->value : NULL);
    s->given.weights[0][0] = blends ? s->given.weights[0][0] : R(1);
    return live;
}

RG_KERNEL int port_of_part(int part) { return part ? MIX_DERIVATIVES : MIX_VALUES; }

RG_KERNEL channel_group group_of_part(channel_group g, int part) {
    channel_group of_derivatives = {2 * g.stride, g.first + (part - 1) * g.stride, g.count};
    return part ? of_derivatives : g;
}

RG_KERNEL void add_mixed(const row *r, const mix_state *s, const void *attributes, channel_group g,
                         const mixture *m, channels *sums) {
    for (int k = 0; k < s->corners; k++) {
        channels corner;
        gather_channels(&corner, attributes, g, s->rows[k]);
        sums[0] = plus_scaled(sums[0], corner, m->weights[0][k]);
        for (int part = 1; part < 3 && wants(r, MIX_DERIVATIVES); part++)
            sums[part] = plus_scaled(sums[part], corner, m->weights[part][k]);
    }
}

RG_KERNEL const void *tangent_of(const row *r, int port) {
    return wants(r, port) ? port_of(r, port)->derivative : NULL;
}

RG_KERNEL void mix_forward(row *r, const mix_state *s) {
    const rg_port_data *attributes = port_of(r, MIX_ATTRIBUTES);
    bool is_jvp = r->pass == RG_JVP;
    for (int first = 0; first < attributes->width; first += 4) {
        channel_group g = group_at(attributes->width, first);
        channels sums[3] = {no_channels(), no_channels(), no_channels()};
        if (!is_jvp || wants(r, MIX_ATTRIBUTES))
            add_mixed(r, s, is_jvp ? attributes->derivative : attributes->value, g, &s->given,
                      sums);
        if (is_jvp && s->corners == 3) {
            mixture rates = read_mixture(r, tangent_of(r, MIX_WEIGHTS), tangent_of(r, MIX_SLOPES));
            add_mixed(r, s, attributes->value, g, &rates, sums);
        }
        for (int part = 0; part < 3; part++) {
            const rg_port_data *out = port_of(r, port_of_part(part));
            if (!wants(r, port_of_part(part)))
                continue;
            channels kept = keep_channels(r->live, sums[part]);
            store_channels(is_jvp ? out->derivative : out->value, group_of_part(g, part), r->first,
                           r->count, &kept);
        }
    }
}

RG_KERNEL void mix_vjp(row *r, const mix_state *s) {
    const rg_port_data *attributes = port_of(r, MIX_ATTRIBUTES);
    int parts = wants(r, MIX_DERIVATIVES) ? 3 : 1;
    bool moves = s->corners == 3 && (wants(r, MIX_WEIGHTS) || wants(r, MIX_SLOPES));
    mixture grad;
    memset(&grad, 0, sizeof grad);
    for (int first = 0; first < attributes->width && s->corners; first += 4) {
        channel_group g = group_at(attributes->width, first);
        channels given[3] = {no_channels(), no_channels(), no_channels()};
        for (int part = 0; part < parts; part++)
            if (wants(r, port_of_part(part)))
                load_channels(&given[part], port_of(r, port_of_part(part))->derivative,
                              group_of_part(g, part), r->first, r->count);
        for (int k = 0; k < s->corners; k++) {
            channels corner = no_channels(), by_corner = no_channels();
            if (moves)
                gather_channels(&corner, attributes->value, g, s->rows[k]);
            for (int part = 0; part < parts; part++) {
                grad.weights[part][k] += dot_channels(given[part], corner);
                by_corner = plus_scaled(by_corner, given[part], s->given.weights[part][k]);
            }
            if (wants(r, MIX_ATTRIBUTES))
                list_channels(r, MIX_ATTRIBUTES, k, pick_int(r->live, s->rows[k], splat_int(-1)), g,
                              by_corner);
        }
    }
    real by_slopes[6];
    for (int k = 0; k < 6; k++)
        by_slopes[k] = moves ? grad.weights[1 + k % 2][k / 2] : R(0);
    sink3(r, MIX_WEIGHTS, moves ? from_array(grad.weights[0]) : zero3());
    sink(r, MIX_SLOPES, by_slopes, 6);
}

RG_ROW_PASS(mix, forward_pass, RG_FORWARD, mix_forward)
RG_ROW_PASS(mix, vjp_pass, RG_VJP, mix_vjp)
RG_ROW_PASS(mix, jvp_pass, RG_JVP, mix_forward)
RG_ENTRY_OF_PASSES(mix)
