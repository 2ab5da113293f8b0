#include "wave/scattering/table_row.h"

typedef struct local_direction {
    polar given;
    bearing bearing;
} local_direction;

/* Returns the rows in which it points above the horizon. */
RG_ROUTINE mask load_direction(const row *r, int port, local_direction *d) {
    vec3 given = load3(r, port);
    d->given = normalize(keep3(is_finite3(given), given));
    d->bearing = bearing_of(d->given.unit);
    return d->bearing.cosine > R(0);
}

typedef struct table_lookup_state {
    local_direction ways[2];
    table_stencil stencil;
} table_lookup_state;

RG_ROUTINE mask table_lookup_load(row *r, table_lookup_state *s) {
    mask above = load_flag(r, TABLE_ACTIVE) & load_direction(r, LOOKUP_WI, &s->ways[0]) &
                 load_direction(r, LOOKUP_WO, &s->ways[1]);
    return look_up(r, above, &s->ways[0].bearing, &s->ways[1].bearing, &s->stencil);
}

RG_KERNEL void table_lookup_forward(row *r, const table_lookup_state *s) {
    for (int k = 0; k < 2; k++)
        emit(r, LOOKUP_TE + k, &s->stencil.values[1][k], 1);
    emit_flag(r, LOOKUP_VALID, all_lanes());
}

RG_ROUTINE void table_lookup_vjp(row *r, const table_lookup_state *s) {
    real grad[2], axes[TABLE_AXES];
    for (int k = 0; k < 2; k++)
        cotangent(r, LOOKUP_TE + k, &grad[k], 1);
    look_up_vjp(r, r->live, &s->stencil, grad, axes);
    for (int k = 0; k < 2; k++) {
        vec3 grad_unit = bearing_vjp(s->ways[k].bearing, axes[k ? AXIS_COSINE_OUT : AXIS_COSINE_IN],
                                     axes[k ? AXIS_AZIMUTH_OUT : AXIS_AZIMUTH_IN]);
        sink3(r, LOOKUP_WI + k, normalize_vjp(s->ways[k].given, grad_unit));
    }
}

RG_ROW_KERNEL(table_lookup)

/* ---- Sampling, and densities ---- */

RG_KERNEL int32_t side(const row *r, char axis) { return (int32_t)rg_dim(&r->job->dims, axis); }

RG_KERNEL real read_element(const row *r, int port, ints index) {
    real value;
    gather(r, port, index, &value, 1);
    return value;
}

/* The row of the marginal distribution whose cell holds `in`. */
RG_ROUTINE ints incident_cell(const row *r, const bearing *in) {
    int32_t azimuths = side(r, 'A');
    ints cell = cell_holding(in->cosine, R(side(r, 'I'))) * azimuths;
    return azimuths == 1 ? cell : cell + cell_holding(turns_of(in->x, in->y), R(azimuths));
}

RG_ROUTINE real density_between(const row *r, const bearing *in, const bearing *out) {
    mask isotropic = splat_int(side(r, 'A')) == 1;
    ints ring = incident_cell(r, in) * side(r, 'O') + cell_holding(out->cosine, R(side(r, 'O')));
    ints sector = cell_holding(turns_from(*in, *out, isotropic), R(side(r, 'B')));
    return read_element(r, DRAW_DENSITY, ring * side(r, 'B') + sector);
}

/* Picks the first of `count` bins whose CDF exceeds `uniform`, or else the last. Returns the
 * sample's place among them, from 0 to 1, and sets the bin's index in the array. */
RG_ROUTINE real invert_cdf(const row *r, int port, ints first, int32_t count, real uniform,
                           ints *index) {
    ints bin = first;
    for (int32_t left = count; left > 1; left -= left / 2) {
        ints middle = bin + left / 2;
        bin = pick_int(read_element(r, port, middle - 1) > uniform, bin, middle);
    }
    real low = keep(bin > first, read_element(r, port, pick_int(bin > first, bin - 1, bin)));
    real width = read_element(r, port, bin) - low;
    real within = pick(width > R(0), (uniform - low) / width, R(0.5));
    *index = bin;
    return (RG_CONVERT(bin - first, real) + smaller(larger(within, R(0)), R(1))) / R(count);
}

typedef struct table_draw_state {
    vec3 wo;
    real forward, reverse;
} table_draw_state;

RG_KERNEL mask draw(const row *r, const bearing *in, bearing *out, table_draw_state *s) {
    real uniforms[2], x, y;
    ints ring, entry;
    load(r, DRAW_UNIFORMS, uniforms, 2);
    out->cosine = invert_cdf(r, DRAW_MARGINAL, incident_cell(r, in) * side(r, 'O'), side(r, 'O'),
                             uniforms[0], &ring);
    sine_cosine_of_turns(
        invert_cdf(r, DRAW_CONDITIONAL, ring * side(r, 'B'), side(r, 'B'), uniforms[1], &entry), &y,
        &x);
    bool isotropic = side(r, 'A') == 1;
    out->x = isotropic ? x * in->x - y * in->y : x;
    out->y = isotropic ? y * in->x + x * in->y : y;
    real sine = root((R(1) - out->cosine) * (R(1) + out->cosine));
    s->wo = make3(out->x * sine, out->y * sine, out->cosine);
    s->forward = read_element(r, DRAW_DENSITY, entry);
    return is_finite(uniforms[0]) & is_finite(uniforms[1]);
}

RG_KERNEL mask table_draw_load(row *r, table_draw_state *s) {
    local_direction in, out;
    mask live = load_flag(r, DRAW_ACTIVE) & load_direction(r, DRAW_WI, &in);
    if (has(r, DRAW_UNIFORMS)) {
        live &= draw(r, &in.bearing, &out.bearing, s);
    } else {
        live &= load_direction(r, DRAW_GIVEN_WO, &out);
        s->wo = out.given.unit;
        s->forward = wants(r, DRAW_FORWARD) ? density_between(r, &in.bearing, &out.bearing) : R(0);
    }
    s->reverse = wants(r, DRAW_REVERSE) ? density_between(r, &out.bearing, &in.bearing) : R(0);
    return live;
}

RG_KERNEL void table_draw_forward(row *r, const table_draw_state *s) {
    real forward = keep(is_finite(s->forward), s->forward);
    real reverse = keep(is_finite(s->reverse), s->reverse);
    emit3(r, DRAW_WO, s->wo);
    emit(r, DRAW_FORWARD, &forward, 1);
    emit(r, DRAW_REVERSE, &reverse, 1);
    emit_flag(r, DRAW_VALID, all_lanes());
}

RG_FORWARD_KERNEL(table_draw)
