/* A ray's way from one mirror to the next. */
#ifndef RG_WAVE_FORMULAS_BOUNCE_H
#define RG_WAVE_FORMULAS_BOUNCE_H

#include "math/facing.h"
#include "wave/formulas/mirror.h"

/* |x - image| is the whole path's length to a point x on the leg. */
typedef struct leg {
    vec3 origin, direction, image;
} leg;

typedef struct bounce {
    leg next;    /* it starts at the hit */
    vec3 normal; /* turned against the ray */
    real t;      /* in lengths of the direction */
} bounce;

RG_KERNEL leg first_leg(vec3 origin, vec3 direction) {
    leg l = {origin, direction, origin};
    return l;
}

RG_KERNEL leg pick_leg(mask m, const leg *a, const leg *b) {
    leg l = {pick3(m, a->origin, b->origin), pick3(m, a->direction, b->direction),
             pick3(m, a->image, b->image)};
    return l;
}

RG_KERNEL vec3 turned_against(vec3 normal, vec3 direction) {
    return pick3(dot(normal, direction) > R(0), sub(zero3(), normal), normal);
}

/* Off a whole plane, whose normal has unit length. */
RG_KERNEL bounce bounce_off(const leg *in, vec3 on_plane, vec3 normal) {
    bounce b;
    b.t = dot(normal, sub(on_plane, in->origin)) / bounded_facing(normal, in->direction);
    vec3 hit = add_scaled(in->origin, in->direction, b.t);
    b.next.origin = add_scaled(hit, normal, dot(normal, sub(on_plane, hit))); /* undoes rounding */
    b.next.direction = mirror(in->direction, normal);
    b.next.image = mirror_point(in->image, on_plane, normal);
    b.normal = turned_against(normal, in->direction);
    return b;
}

/* Returns the gradient of the arriving leg, and overwrites the other two. */
RG_KERNEL leg bounce_off_vjp(const leg *in, vec3 on_plane, vec3 normal, const bounce *grad,
                             vec3 *grad_on_plane, vec3 *grad_normal) {
    real facing = bounded_facing(normal, in->direction);
    real t = dot(normal, sub(on_plane, in->origin)) / facing;
    real grad_gap = (grad->t + dot(grad->next.origin, in->direction)) / facing;
    *grad_on_plane = scale(normal, grad_gap);
    *grad_normal = add_scaled(pick3(facing > R(0), negate(grad->normal), grad->normal),
                              add_scaled(sub(on_plane, in->origin), in->direction, -t), grad_gap);
    leg by;
    by.origin = sub(grad->next.origin, *grad_on_plane);
    by.direction = add_scaled(mirror_vjp(in->direction, normal, grad->next.direction, grad_normal),
                              by.origin, t);
    by.image =
        mirror_point_vjp(in->image, on_plane, normal, grad->next.image, grad_on_plane, grad_normal);
    return by;
}

#endif
