/* The gain of a source or microphone, from the three ports that begin at `first`. */
#ifndef RG_ACOUSTICS_PATTERN_H
#define RG_ACOUSTICS_PATTERN_H

#include "acoustics/bands.h"
#include "wave/formulas/antenna.h"

typedef struct pattern_view {
    pose frame;
    heading local;
    real omni, lobe;
    real steps[2], shares[2]; /* of zenith and azimuth: cells per radian, and the place in one */
    ints corners[4];
    real entries[4][BANDS], table[BANDS], gains[BANDS];
} pattern_view;

RG_KERNEL real corner_weight(const pattern_view *v, int corner, int angle) {
    return corner >> angle & 1 ? v->shares[angle] : R(1) - v->shares[angle];
}

RG_KERNEL void look_up_pattern(const row *r, int port, int64_t azimuths, pattern_view *v) {
    int64_t spans[2] = {port_of(r, port)->length / azimuths - 1, azimuths};
    real angles[2] = {argument(v->local.zenith), argument(v->local.azimuth)};
    angles[1] += keep(angles[1] < R(0), R(2 * RG_PI));
    ints low[2];
    for (int k = 0; k < 2; k++) {
        v->steps[k] = splat((scalar)((double)spans[k] / (k ? 2 * RG_PI : RG_PI)));
        real place = larger(angles[k] * v->steps[k], R(0));
        low[k] = RG_CONVERT(smaller(place, splat((scalar)(spans[k] - 1))), ints);
        v->shares[k] = place - RG_CONVERT(low[k], real);
    }
    EACH_BAND(k) { v->table[k] = R(0); }
    for (int corner = 0; corner < 4; corner++) {
        ints column = low[1] + corner / 2;
        v->corners[corner] = (low[0] + corner % 2) * (scalar_int)azimuths +
                             pick_int(column == (scalar_int)azimuths, splat_int(0), column);
        gather_bands(r, port, v->corners[corner], v->entries[corner]);
        real weight = corner_weight(v, corner, 0) * corner_weight(v, corner, 1);
        EACH_BAND(k) { v->table[k] += weight * v->entries[corner][k]; }
    }
}

/* `direction` is a unit vector away from the device, and `azimuths` a dimension's letter. */
RG_ROUTINE void view_pattern(const row *r, int first, char azimuths, ints device, vec3 direction,
                             pattern_view *v) {
    v->frame = pose_of(gather3(r, first + PATTERN_ORIENTATION, device));
    v->local = heading_of(dot_each(v->frame.axes, direction));
    v->omni = R(1);
    if (has(r, first + PATTERN_OMNI))
        gather(r, first + PATTERN_OMNI, device, &v->omni, 1);
    v->lobe = v->omni + (R(1) - v->omni) * v->local.radial.x;
    EACH_BAND(k) { v->table[k] = R(1); }
    if (has(r, first + PATTERN_TABLE))
        look_up_pattern(r, first + PATTERN_TABLE, rg_dim(&r->job->dims, azimuths), v);
    EACH_BAND(k) { v->gains[k] = v->lobe * v->table[k]; }
}

/* Returns the gradient of the direction. */
RG_KERNEL vec3 view_pattern_vjp(row *r, int first, ints device, vec3 direction,
                                const pattern_view *v, const real *grad) {
    real grad_lobe = R(0), grad_angles[2] = {R(0), R(0)};
    EACH_BAND(k) { grad_lobe += grad[k] * v->table[k]; }
    for (int corner = 0; corner < 4 && has(r, first + PATTERN_TABLE); corner++) {
        real weights[2] = {corner_weight(v, corner, 0), corner_weight(v, corner, 1)};
        real grad_entries[BANDS], grad_weight = R(0);
        EACH_BAND(k) {
            grad_entries[k] = grad[k] * v->lobe * weights[0] * weights[1];
            grad_weight += grad[k] * v->lobe * v->entries[corner][k];
        }
        sink_bands_at(r, first + PATTERN_TABLE, corner, v->corners[corner], grad_entries);
        for (int k = 0; k < 2; k++)
            grad_angles[k] +=
                R(corner >> k & 1 ? 1 : -1) * grad_weight * weights[1 - k] * v->steps[k];
    }
    sink_number_at(r, first + PATTERN_OMNI, 0, device, grad_lobe * (R(1) - v->local.radial.x));
    vec3 grad_local = heading_vjp(&v->local, grad_angles[0], grad_angles[1]);
    grad_local.x += grad_lobe * (R(1) - v->omni);
    vec3 grad_direction = blend(v->frame.axes, grad_local);
    sink_point_at(r, first + PATTERN_ORIENTATION, device,
                  pose_vjp(&v->frame, cross(grad_direction, direction)));
    return grad_direction;
}

#endif
