/* Loads the rays or segments of a search, in float32. */
#ifndef RG_SURFELS_RAYS_H
#define RG_SURFELS_RAYS_H

#include "accel/ray.h"

/* Segments run from their lesser end, so that both orders give one answer. */
RG_KERNEL void orient_segment(ray *r) {
    vec3 a = r->origin, b = r->aim;
    mask swap = (b.x < a.x) | ((b.x == a.x) & ((b.y < a.y) | ((b.y == a.y) & (b.z < a.z))));
    r->origin = pick3(swap, b, a);
    r->direction = pick3(swap, sub(a, b), r->direction);
}

/* Returns those that could hit something. `flags` gets the answer of any that hits nothing. */
RG_KERNEL mask load_surfel_rays(const rg_ray_batch *batch, ray_rows rows, ray *r, mask *flags) {
    mask live = load_ray(batch, rows, r);
    *flags = batch->segments ? live : splat_int(0);
    if (batch->segments)
        orient_segment(r);
    return live & is_usable(r) & (r->tmin < r->tmax);
}

#endif
