/* Trilinear lookup in a grid of any number of channels. The taps' coordinates count cells. */
#include "raster/taps.h"
#include "sdf/grid.h"

typedef struct voxels_state {
    taps taps;
    vec3 per_unit; /* cells; 0 along an axis where the point is clamped */
} voxels_state;

RG_KERNEL vec3 option3(const row *r, int first) {
    const double *v = r->job->options + first;
    return make3(R(v[0]), R(v[1]), R(v[2]));
}

RG_KERNEL vec3 times_each(vec3 a, vec3 b) { return make3(a.x * b.x, a.y * b.y, a.z * b.z); }

RG_ROUTINE void find_voxels(const row *r, voxels_state *s, mask *live) {
    taps *t = &s->taps;
    lattice l = lattice_of(r->job);
    vec3 p = load3(r, TAP_PLACES), low = option3(r, VOXELS_LOW), high = option3(r, VOXELS_HIGH);
    mask in_x = (p.x >= low.x) & (p.x <= high.x), in_y = (p.y >= low.y) & (p.y <= high.y),
         in_z = (p.z >= low.z) & (p.z <= high.z);
    t->spoiled = *live & invert(is_finite3(p));
    *live &= r->job->options[VOXELS_CLAMP] != 0 ? is_finite3(p) : in_x & in_y & in_z;
    if (!any_of(*live))
        return;
    vec3 span = sub(high, low), within;
    vec3 per_unit = make3(l.cells.x / span.x, l.cells.y / span.y, l.cells.z / span.z);
    s->per_unit = make3(keep(in_x, per_unit.x), keep(in_y, per_unit.y), keep(in_z, per_unit.z));
    ints lowest = locate(&l, times_each(sub(p, low), per_unit), &within);
    t->count = 8;
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++) {
        real x = k & 4 ? within.x : R(1) - within.x, y = k & 2 ? within.y : R(1) - within.y,
             z = k & 1 ? within.z : R(1) - within.z;
        t->rows[k] = pick_int(*live, lowest + corner_offset(&l, k), splat_int(NO_TEXEL));
        t->weights[k] = x * y * z;
        if (wants(r, TAP_PLACES))
            t->slopes[k] = make3((k & 4 ? y : -y) * z, (k & 2 ? x : -x) * z, (k & 1 ? x : -x) * y);
    }
}

RG_KERNEL mask voxels_load(row *r, voxels_state *s) {
    mask live = rows_to_look_up(r);
    s->taps.count = 0;
    s->taps.spoiled = splat_int(0);
    s->per_unit = zero3();
    if (any_of(live))
        find_voxels(r, s, &live);
    return live;
}

RG_KERNEL void voxels_forward(row *r, const voxels_state *s) { emit_taps(r, &s->taps, NULL); }

RG_KERNEL void voxels_jvp(row *r, const voxels_state *s) {
    real v[3] = {R(0), R(0), R(0)};
    if (wants(r, TAP_PLACES))
        read_own_rows(r, TAP_PLACES, port_of(r, TAP_PLACES)->derivative, v, 3);
    vec3 rates = times_each(from_array(v), s->per_unit);
    emit_taps(r, &s->taps, wants(r, TAP_PLACES) ? &rates : NULL);
}

RG_KERNEL void voxels_vjp(row *r, const voxels_state *s) {
    sink3(r, TAP_PLACES, times_each(taps_vjp(r, &s->taps, wants(r, TAP_PLACES)), s->per_unit));
}

RG_ROW_PASS(voxels, forward_pass, RG_FORWARD, voxels_forward)
RG_ROW_PASS(voxels, vjp_pass, RG_VJP, voxels_vjp)
RG_ROW_PASS(voxels, jvp_pass, RG_JVP, voxels_jvp)
RG_ENTRY_OF_PASSES(voxels)
