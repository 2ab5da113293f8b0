#include "acoustics/pattern.h"

typedef struct sound_pattern_state {
    ints device;
    polar direction;
    pattern_view view;
    real amplitude[BANDS];
} sound_pattern_state;

RG_ROUTINE mask sound_pattern_load(row *r, sound_pattern_state *s) {
    ints device = load_int(r, WEIGHT_DEVICE);
    s->device = pick_int(device >= 0, device, splat_int(0));
    s->direction = normalize(load3(r, WEIGHT_DIRECTION));
    WITH_BANDS(load, r, WEIGHT_AMPLITUDE, s->amplitude);
    view_pattern(r, WEIGHT_PATTERN, 'A', s->device, s->direction.unit, &s->view);
    return (device >= 0) & is_direction(s->direction) & is_finite(s->view.lobe);
}

RG_KERNEL void sound_pattern_forward(row *r, const sound_pattern_state *s) {
    real weighted[BANDS];
    EACH_BAND(k) { weighted[k] = s->amplitude[k] * s->view.gains[k]; }
    emit_bands(r, WEIGHT_RESULT, weighted);
}

RG_ROUTINE void sound_pattern_vjp(row *r, const sound_pattern_state *s) {
    real grad[BANDS], grad_gains[BANDS];
    cotangent_bands(r, WEIGHT_RESULT, grad);
    EACH_BAND(k) {
        grad_gains[k] = grad[k] * s->amplitude[k];
        grad[k] *= s->view.gains[k];
    }
    WITH_BANDS(sink, r, WEIGHT_AMPLITUDE, grad);
    vec3 by_unit =
        view_pattern_vjp(r, WEIGHT_PATTERN, s->device, s->direction.unit, &s->view, grad_gains);
    sink3(r, WEIGHT_DIRECTION, normalize_vjp(s->direction, by_unit));
}

RG_ROW_KERNEL(sound_pattern)
