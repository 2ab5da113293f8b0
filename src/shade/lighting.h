/* The light that a reflector sends to its viewer from all lamps. Rows are cut into runs of one
 * frame, so that every lane has the same lamp. A kernel's state has a member `lamps`. */
#ifndef RG_SHADE_LIGHTING_H
#define RG_SHADE_LIGHTING_H

#include "backend/run_sum.h"
#include "shade/lamp.h"
#include "shade/lit_stage.h"
#include "shade/reflector.h"
#include "shade/shadow_bits.h"

typedef struct lighting {
    int64_t frame;
    loss_memo losses;
    run_sum sums[LIT_GROUP];
    run_sum of_frame; /* for one more input that has frames */
} lighting;

RG_KERNEL void read_lamp(const row *r, const lighting *g, const void *array, int number,
                         real *lamp) {
    int64_t at = g->sums[0].element * rg_dim(&r->job->dims, LIT_LAMP_COUNT) + number;
#pragma GCC unroll 12
    for (int k = 0; k < RG_LAMP_WIDTH; k++)
        lamp[k] = splat(((const scalar *)array)[at * RG_LAMP_WIDTH + k]);
}

RG_KERNEL int kind_of_lamp(const row *r, int number) {
    return ((const int32_t *)port_of(r, LIT_KINDS)->value)[number];
}

/* Smooth light has no one direction. The diffuse lobe takes its irradiance around the normal, and
 * the specular one that around the mirrored view, which is exact for constant radiance. */
typedef struct ambience {
    vec3 mirrored;
    loss mean;
    real diffuse, specular, around_normal, around_mirrored;
} ambience;

RG_KERNEL ambience ambience_of(const reflector *f, const tint *t, const real *lamp) {
    const microsurface *m = &f->micro;
    loss view = m->at_view.value;
    ambience a;
    a.mirrored = sub(scale(m->normal, R(2) * m->cosine), m->view);
    a.mean.missed = pick(m->is_classic, R(1), m->losses->curve.mean.missed);
    a.mean.passed = m->losses->curve.mean.passed;
    a.diffuse = t->per_missed * a.mean.missed + t->per_passed * a.mean.passed;
    a.specular = keep(invert(m->is_classic),
                      (R(1) - view.missed - (R(1) - t->f0) * view.passed) * R(1 / RG_PI));
    a.around_normal = harmonic_irradiance(lamp, m->normal);
    a.around_mirrored = harmonic_irradiance(lamp, a.mirrored);
    return a;
}

RG_KERNEL real ambient_light(const reflector *f, const ambience *a) {
    return keep(f->micro.is_seen, a->diffuse * a->around_normal + a->specular * a->around_mirrored);
}

RG_KERNEL void ambient_light_vjp(const reflector *f, int channel, const real *lamp,
                                 const ambience *a, real grad, reflector_gradient *g,
                                 real *by_lamp) {
    const microsurface *m = &f->micro;
    const tint *t = &f->tints[channel];
    tint *by_tint = &g->tints[channel];
    mask layered = invert(m->is_classic);
    real by_diffuse = grad * a->around_normal;
    real by_lost = keep(layered, -grad * a->around_mirrored * R(1 / RG_PI));
    by_tint->per_missed += by_diffuse * a->mean.missed;
    by_tint->per_passed += by_diffuse * a->mean.passed;
    by_tint->f0 -= by_lost * m->at_view.value.passed;
    g->micro.mean.missed += keep(layered, by_diffuse * t->per_missed);
    g->micro.mean.passed += by_diffuse * t->per_passed;
    g->micro.at_view.missed += by_lost;
    g->micro.at_view.passed += by_lost * (R(1) - t->f0);
    vec3 by_mirrored = harmonic_irradiance_vjp(lamp, a->mirrored, grad * a->specular, by_lamp);
    vec3 by_normal = harmonic_irradiance_vjp(lamp, m->normal, grad * a->diffuse, by_lamp);
    accumulate(&g->micro.normal, add_scaled(by_normal, by_mirrored, R(2) * m->cosine));
    accumulate(&g->micro.view, negate(by_mirrored));
    g->micro.cosine += R(2) * dot(by_mirrored, m->normal);
}

/* False if the lamp reaches no lane. */
RG_KERNEL bool meet_lamp(const row *r, const reflector *f, const real *lamp, int number,
                         const vec3 *point, ray_to_lamp *b, lobes *o) {
    *b = look_to_lamp(lamp, kind_of_lamp(r, number), *point);
    mask open = b->valid & is_unshadowed(r, LIT_SHADOWS, number);
    if (!any_of(open & f->micro.is_seen & (dot(f->micro.normal, b->direction) > R(0))))
        return false;
    find_lobes(o, &f->micro, open, b->direction);
    return true;
}

RG_ROUTINE void sum_light(const row *r, const lighting *g, const reflector *f, const vec3 *point,
                          real *color) {
    color[0] = color[1] = color[2] = R(0);
    for (int number = 0; number < rg_dim(&r->job->dims, LIT_LAMP_COUNT); number++) {
        real lamp[RG_LAMP_WIDTH];
        read_lamp(r, g, port_of(r, LIT_LAMPS)->value, number, lamp);
        int kind = kind_of_lamp(r, number);
        ray_to_lamp b;
        lobes o;
        if (is_harmonic(kind)) {
            ambience a = ambience_of(f, &f->tints[kind - RG_HARMONICS_RED], lamp);
            color[kind - RG_HARMONICS_RED] += ambient_light(f, &a);
        } else if (meet_lamp(r, f, lamp, number, point, &b, &o)) {
            real gain = keep(o.is_lit, o.cosine * b.fade);
#pragma GCC unroll 3
            for (int c = 0; c < 3; c++)
                color[c] += reflected(&f->tints[c], &o.value) * gain * lamp[LAMP_VALUE + c];
        }
    }
}

RG_KERNEL void sink_lamp(row *r, lighting *g, int number, const real *grad) {
    int in_group = number - (int)r->job->options[LIT_GROUP_FIRST];
    if (!wants(r, LIT_LAMPS))
        return;
    if (r->pass == RG_JVP) {
        real tangent[RG_LAMP_WIDTH];
        read_lamp(r, g, port_of(r, LIT_LAMPS)->derivative, number, tangent);
        for (int k = 0; k < RG_LAMP_WIDTH; k++)
            r->sum += grad[k] * tangent[k];
    } else if (in_group < LIT_GROUP) {
        add_to_run(r, &g->sums[in_group], grad, RG_LAMP_WIDTH);
    }
}

/* Gives the color too, and adds to the gradients of the reflector and the point. */
RG_ROUTINE void sum_light_vjp(row *r, lighting *g, const reflector *f, const vec3 *point,
                              const real *grad, real *color, reflector_gradient *by_reflector,
                              vec3 *by_point) {
    int first = (int)r->job->options[LIT_GROUP_FIRST],
        end = (int)rg_dim(&r->job->dims, LIT_LAMP_COUNT);
    end = r->job->options[LIT_GROUP_ONLY] != 0 ? RG_MIN(end, first + LIT_GROUP) : end;
    color[0] = color[1] = color[2] = R(0);
    for (int number = first; number < end; number++) {
        real lamp[RG_LAMP_WIDTH], by_lamp[RG_LAMP_WIDTH];
        read_lamp(r, g, port_of(r, LIT_LAMPS)->value, number, lamp);
#pragma GCC unroll 12
        for (int k = 0; k < RG_LAMP_WIDTH; k++)
            by_lamp[k] = R(0);
        int kind = kind_of_lamp(r, number);
        ray_to_lamp b;
        lobes o;
        if (is_harmonic(kind)) {
            int c = kind - RG_HARMONICS_RED;
            ambience a = ambience_of(f, &f->tints[c], lamp);
            color[c] += ambient_light(f, &a);
            ambient_light_vjp(f, c, lamp, &a, keep(f->micro.is_seen, grad[c]), by_reflector,
                              by_lamp);
        } else if (meet_lamp(r, f, lamp, number, point, &b, &o)) {
            real gain = keep(o.is_lit, o.cosine * b.fade), by_gain = R(0);
            lobe_values by_lobes = {R(0), R(0), R(0), {R(0), R(0)}};
#pragma GCC unroll 3
            for (int c = 0; c < 3; c++) {
                real brdf = reflected(&f->tints[c], &o.value), value = lamp[LAMP_VALUE + c];
                color[c] += brdf * gain * value;
                by_lamp[LAMP_VALUE + c] = grad[c] * brdf * gain;
                by_gain += grad[c] * brdf * value;
                reflected_vjp(&f->tints[c], &o.value, grad[c] * gain * value,
                              &by_reflector->tints[c], &by_lobes);
            }
            by_gain = keep(o.is_lit, by_gain);
            vec3 by_direction =
                find_lobes_vjp(&o, &f->micro, &by_lobes, by_gain * b.fade, &by_reflector->micro);
            accumulate(by_point,
                       look_to_lamp_vjp(lamp, kind, &b, by_direction, by_gain * o.cosine, by_lamp));
        } else {
            continue;
        }
        sink_lamp(r, g, number, by_lamp);
    }
}

/* Returns where the run ends. `other` is the port of `of_frame`, or -1. */
RG_ROUTINE int64_t start_lit_run(lighting *g, const rg_job *job, bool sums, int other,
                                 int64_t begin, int64_t end) {
    int64_t frame_rows = job->rows / rg_dim(&job->dims, LIT_FRAMES);
    g->frame = begin / frame_rows;
    g->losses.roughness = R(0);
    g->sums[0].element = job->ports[LIT_LAMPS].length > 1 ? g->frame : 0;
    g->of_frame.element = other >= 0 && job->ports[other].length > 1 ? g->frame : 0;
    if (sums)
        start_run_sums(g->sums, RG_LAMP_WIDTH, job, LIT_LAMPS, begin);
    if (sums && other >= 0)
        start_run_sum(&g->of_frame, job, other, begin);
    return run_limit(begin, RG_MIN((g->frame + 1) * frame_rows, end));
}

RG_ROUTINE void finish_lit_run(const lighting *g, const rg_job *job, int other, int64_t end) {
    int64_t boundary = g->frame * (job->rows / rg_dim(&job->dims, LIT_FRAMES));
    finish_run_sums(g->sums, RG_LAMP_WIDTH, job, LIT_LAMPS, boundary, end);
    if (other >= 0)
        finish_run_sum(&g->of_frame, job, other, boundary, end);
}

/* The kernel defines NAME_frame_port. */
#define LIT_PASS(name, suffix, pass, body)                                                         \
    RG_INLINE void name##_##suffix(const rg_job *job, int64_t begin, int64_t end) {                \
        lighting g;                                                                                \
        for (int64_t stop; begin < end; begin = stop) {                                            \
            stop = start_lit_run(&g, job, (pass) == RG_VJP, name##_frame_port, begin, end);        \
            RG_EACH_ROW(name, pass, body, begin, stop, lamps = &g)                                 \
            if ((pass) == RG_VJP)                                                                  \
                finish_lit_run(&g, job, name##_frame_port, stop);                                  \
        }                                                                                          \
    }

#endif
