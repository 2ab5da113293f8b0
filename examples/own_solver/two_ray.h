/* The two-ray model of a link over flat ground, and its gradient, made of raygrad's formulas.
 * The same text serves one number, SIMD lanes and CUDA. */
#ifndef TWO_RAY_H
#define TWO_RAY_H

#include <raygrad/kernels.h>

typedef struct radio_link {
    real source_height, target_height, distance, frequency;
    layer ground;
} radio_link;

/* Returns the path gain between isotropic antennas, and sets its gradient.
 * `polarization` is TM for vertical ones, and TE for horizontal. */
RG_KERNEL real two_ray_gain(const radio_link *link, int polarization, radio_link *grad) {
    /* From the source and from its image under the ground. Phases need lengths in float64. */
    real rises[2] = {link->target_height - link->source_height,
                     link->target_height + link->source_height};
    real lengths[2];
    cplx waves[2];
    for (int ray = 0; ray < 2; ray++) {
        wide length = wide_length(widen3(make3(link->distance, R(0), rises[ray])));
        lengths[ray] = narrow(length);
        waves[ray] = spherical_wave(length, link->frequency);
    }
    real cosine = rises[1] / lengths[1];
    response ground;
    slab(&link->ground, cosine, link->frequency, &ground);
    cplx rays[2] = {waves[0], c_mul(waves[1], ground.r[polarization])};
    cplx field = c_add(rays[0], rays[1]);

    /* The same steps backward. */
    cplx grad_field = c_scale(field, R(2));
    response grad_ground = uniform_response(R(0), R(0));
    grad_ground.r[polarization] = pull(grad_field, waves[1]);
    real grad_cosine = R(0);
    grad->frequency = R(0);
    slab_vjp(&link->ground, cosine, link->frequency, &grad_ground, &grad->ground, &grad_cosine,
             &grad->frequency);
    real grad_lengths[2] = {R(0), -grad_cosine * cosine / lengths[1]};
    real grad_rises[2] = {R(0), grad_cosine / lengths[1]};
    grad->distance = R(0);
    for (int ray = 0; ray < 2; ray++) {
        spherical_wave_vjp(lengths[ray], link->frequency, rays[ray], grad_field, &grad_lengths[ray],
                           &grad->frequency);
        grad_rises[ray] += grad_lengths[ray] * rises[ray] / lengths[ray];
        grad->distance += grad_lengths[ray] * link->distance / lengths[ray];
    }
    grad->target_height = grad_rises[1] + grad_rises[0];
    grad->source_height = grad_rises[1] - grad_rises[0];
    return c_norm(field);
}

/* A 10 m mast and a target 100 m away, at 3.5 GHz, over concrete. */
RG_KERNEL radio_link link_over_concrete(real target_height) {
    radio_link link = {
        R(10), target_height, R(100), R(3.5e9), {R(5.24), R(0.123087), R(1), R(INFINITY)}};
    return link;
}

#endif
