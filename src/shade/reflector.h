/* Materials. For one viewer, each channel of every kind's BRDF has the form
 *
 *   distribution visibility (f0 + (1 - f0) schlick) + per_missed missed + per_passed passed,
 *
 * whose last terms give back what the specular lobe loses (Kelemen and Szirmay-Kalos, 2001; Kulla
 * and Conty, 2017). */
#ifndef RG_SHADE_REFLECTOR_H
#define RG_SHADE_REFLECTOR_H

#include "raygrad/shading.h"
#include "shade/lobes.h"

/* A material's parameters at a point. The first specular one is a metal's `metallic`. */
enum { SLOT_ALBEDO = 0, SLOT_SPECULAR = 3, SLOT_WIDTH = 6, REFLECTOR_SLOTS };

typedef struct tint {
    real f0, per_missed, per_passed;
} tint;

typedef struct reflector {
    microsurface micro;
    mask is_metal;
    bool has_metal;
    real metallic;
    tint tints[3];
} reflector;

typedef struct reflector_gradient {
    microsurface_gradient micro;
    tint tints[3];
} reflector_gradient;

RG_KERNEL real saturate(real a) { return smaller(larger(a, R(0)), R(1)); }
RG_KERNEL real saturate_vjp(real a, real grad) { return keep(a == saturate(a), grad); }

/* The steps from one channel's parameters to its tint. */
typedef struct layering {
    real coat, per_mean, share, diffuse;      /* `coat` is the dielectric's f0 */
    real metal, fresnel, per_rest, scattered; /* the metal's color, and its light's later bounces */
} layering;

RG_KERNEL layering layer(const reflector *f, real albedo, real specular) {
    loss view = f->micro.at_view.value, mean = f->micro.losses->curve.mean;
    layering l = {pick(f->is_metal, R(0.04), saturate(specular))};
    l.per_mean = R(1) / (mean.missed + (R(1) - l.coat) * mean.passed);
    l.share = (view.missed + (R(1) - l.coat) * view.passed) * l.per_mean * R(1 / RG_PI);
    l.diffuse = (R(1) - f->metallic) * albedo * l.share;
    l.metal = saturate(albedo);
    if (f->has_metal) {
        l.fresnel = l.metal + (R(1) - l.metal) * R(1.0 / 21);
        l.per_rest = R(1) / (R(1) - l.fresnel * mean.missed);
        l.scattered =
            l.fresnel * l.fresnel * (R(1) - mean.missed) * l.per_rest * R(1 / RG_PI) / mean.missed;
    }
    return l;
}

/* `roughens` and `losses` of `f->micro` are set. */
RG_ROUTINE void make_reflector(reflector *f, mask live, ints kind, const vec3 *normal,
                               const vec3 *view, const real *slots) {
    mask classic = f->micro.is_classic = kind == RG_CLASSIC;
    see_microsurface(&f->micro, live, *normal, *view, slots[SLOT_WIDTH]);
    f->is_metal = kind == RG_METALLIC_ROUGHNESS;
    f->has_metal = any_of(f->is_metal);
    f->metallic = keep(f->is_metal, saturate(slots[SLOT_SPECULAR]));
    for (int c = 0; c < 3; c++) {
        real albedo = slots[SLOT_ALBEDO + c], specular = slots[SLOT_SPECULAR + c];
        layering l = layer(f, albedo, specular);
        real metal_share =
            keep(f->is_metal, f->metallic * l.scattered * f->micro.at_view.value.missed);
        f->tints[c].f0 = pick(classic, specular, l.coat + f->metallic * (l.metal - l.coat));
        f->tints[c].per_missed = pick(classic, albedo * R(1 / RG_PI), l.diffuse + metal_share);
        f->tints[c].per_passed = pick(classic, R(0), l.diffuse * (R(1) - l.coat));
    }
}

/* Writes the gradients of the slots, and completes those of the normal and the view. */
RG_ROUTINE void make_reflector_vjp(const reflector *f, const real *slots, reflector_gradient *g,
                                   real *by_slots) {
    mask classic = f->micro.is_classic, layered = invert(classic);
    loss view = f->micro.at_view.value, mean = f->micro.losses->curve.mean;
    microsurface_gradient *gm = &g->micro;
    real by_metallic = R(0);
    for (int c = 0; c < 3; c++) {
        real albedo = slots[SLOT_ALBEDO + c], specular = slots[SLOT_SPECULAR + c];
        layering l = layer(f, albedo, specular);
        tint t = g->tints[c];
        real by_diffuse = keep(layered, t.per_missed + t.per_passed * (R(1) - l.coat));
        real by_share = by_diffuse * (R(1) - f->metallic) * albedo;
        real by_view = by_share * l.per_mean * R(1 / RG_PI),
             by_mean = -by_share * l.share * l.per_mean;
        gm->at_view.missed += by_view;
        gm->at_view.passed += by_view * (R(1) - l.coat);
        gm->mean.missed += by_mean;
        gm->mean.passed += by_mean * (R(1) - l.coat);
        real by_coat =
            t.f0 - t.per_passed * l.diffuse - by_view * view.passed - by_mean * mean.passed;
        real by_albedo = by_diffuse * (R(1) - f->metallic) * l.share;
        if (f->has_metal) {
            real by_share_of_metal = keep(f->is_metal, t.per_missed) * l.scattered;
            real by_log = by_share_of_metal * f->metallic * view.missed;
            by_metallic += t.f0 * (l.metal - l.coat) - by_diffuse * albedo * l.share +
                           by_share_of_metal * view.missed;
            gm->at_view.missed += by_share_of_metal * f->metallic;
            gm->mean.missed +=
                by_log * (l.fresnel * l.per_rest - R(1) / (mean.missed * (R(1) - mean.missed)));
            real by_fresnel = by_log * (R(2) / l.fresnel + mean.missed * l.per_rest);
            real by_metal = t.f0 * f->metallic + by_fresnel * R(20.0 / 21);
            by_albedo = pick(f->is_metal, by_albedo + saturate_vjp(albedo, by_metal), by_albedo);
        }
        by_slots[SLOT_ALBEDO + c] = pick(classic, t.per_missed * R(1 / RG_PI), by_albedo);
        by_slots[SLOT_SPECULAR + c] =
            pick(classic, t.f0, keep(invert(f->is_metal), saturate_vjp(specular, by_coat)));
    }
    by_slots[SLOT_SPECULAR] =
        pick(f->is_metal, saturate_vjp(slots[SLOT_SPECULAR], by_metallic), by_slots[SLOT_SPECULAR]);
    by_slots[SLOT_WIDTH] = see_microsurface_vjp(&f->micro, slots[SLOT_WIDTH], gm);
}

RG_KERNEL real fresnel_of(const tint *t, real schlick) { return t->f0 + (R(1) - t->f0) * schlick; }

RG_KERNEL void fresnel_of_vjp(const tint *t, real schlick, real grad, tint *by_tint,
                              real *by_schlick) {
    by_tint->f0 += grad * (R(1) - schlick);
    *by_schlick += grad * (R(1) - t->f0);
}

RG_KERNEL real reflected(const tint *t, const lobe_values *v) {
    return v->distribution * v->visibility * fresnel_of(t, v->schlick) +
           t->per_missed * v->lost.missed + t->per_passed * v->lost.passed;
}

RG_KERNEL void reflected_vjp(const tint *t, const lobe_values *v, real grad, tint *by_tint,
                             lobe_values *by_lobes) {
    real by_product = grad * fresnel_of(t, v->schlick);
    by_lobes->distribution += by_product * v->visibility;
    by_lobes->visibility += by_product * v->distribution;
    fresnel_of_vjp(t, v->schlick, grad * (v->distribution * v->visibility), by_tint,
                   &by_lobes->schlick);
    by_lobes->lost.missed += grad * t->per_missed;
    by_lobes->lost.passed += grad * t->per_passed;
    by_tint->per_missed += grad * v->lost.missed;
    by_tint->per_passed += grad * v->lost.passed;
}

#endif
