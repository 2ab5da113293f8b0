/* The light that a mixed scene lets through: a product over its clouds. */
#include "mixed/occlusion.h"

enum { LISTED_HITS = 16 };

typedef struct query {
    rg_array transmittance, truncated;
    const rg_transmittance_derivatives *derivatives;
} query;

/* The product so far, with its derivative and flag, and the arrays that the next cloud uses. */
typedef struct product {
    rg_array blocked;
    rg_array value, spare_value, rate, spare_rate, truncated, spare_truncated;
    rg_surfel_render cloud, cloud_rates;
} product;

static void clear(rg_steps *s, rg_array array) {
    if (array.dtype)
        rg_fill(&s->arena, array.data, 0, rg_array_bytes(&array));
}

static rg_status start_product(rg_steps *s, const query *q, product *p) {
    rg_shadow solid;
    RG_TRY(rg_cast_solid_shadow(s, false, &solid));
    *p = (product){solid.blocked, .cloud = {solid.open_rays}};
    p->cloud.transmittance = rg_take_rows(s, s->precision, "N");
    p->value = rg_take_like(s, p->cloud.transmittance);
    p->spare_value = rg_take_like(s, p->value);
    if (q->truncated.dtype) {
        p->cloud.candidate_buffer_full = rg_take_rows(s, RG_BOOL, "N");
        p->spare_truncated = rg_take_rows(s, RG_BOOL, "N");
        p->truncated = solid.spare;
        clear(s, p->truncated);
    }
    if (q->derivatives) {
        RG_TRY(rg_check_rows(s, &q->derivatives->transmittance, "transmittance", s->precision));
        rg_set_dim(&s->dims, 'K', LISTED_HITS);
        p->cloud.listed_hits = LISTED_HITS;
        p->cloud.surfel_ids = rg_take_rows(s, RG_INT32, "N,K");
        p->cloud.candidate_count = rg_take_rows(s, RG_INT32, "N");
        p->cloud_rates.transmittance = rg_take_like(s, p->value);
        p->rate = rg_take_like(s, p->value);
        p->spare_rate = rg_take_like(s, p->value);
    }
    return rg_occlude(s, RG_FORWARD, &(rg_mixed_occlude){p->blocked, .transmittance = p->value},
                      NULL);
}

static rg_status search_cloud(rg_steps *s, const query *q, product *p, int32_t k) {
    if (q->derivatives && q->derivatives->clouds)
        p->cloud_rates.surfels = q->derivatives->clouds[k];
    return rg_count_step(s, rg_surfel_cloud_render(s->scene->clouds[k], &p->cloud, &s->context));
}

static rg_mixed_occlude factors(const product *p, rg_array before, rg_array after) {
    return (rg_mixed_occlude){p->blocked, .transmittance_before = before,
                              .part_transmittance = p->cloud.transmittance, .transmittance = after};
}

static rg_status multiply(rg_steps *s, product *p) {
    rg_mixed_occlude arrays = factors(p, p->value, p->spare_value);
    rg_swap_arrays(&p->value, &p->spare_value);
    return rg_occlude(s, RG_FORWARD, &arrays, NULL);
}

static rg_status transmittance_forward(rg_steps *s, void *arguments) {
    const query *q = arguments;
    product p;
    RG_TRY(start_product(s, q, &p));
    for (int32_t k = 0; k < s->scene->cloud_count; k++) {
        RG_TRY(search_cloud(s, q, &p, k));
        RG_TRY(multiply(s, &p));
        rg_mixed_occlude flags = {p.truncated, p.cloud.candidate_buffer_full,
                                  .blocked = p.spare_truncated};
        rg_swap_arrays(&p.truncated, &p.spare_truncated);
        if (q->truncated.dtype)
            RG_TRY(rg_occlude(s, RG_FORWARD, &flags, NULL));
    }
    if (q->truncated.dtype) {
        RG_TRY(rg_check_rows(s, &q->truncated, "truncated", RG_BOOL));
        RG_TRY(rg_occlude(s, RG_FORWARD, &(rg_mixed_occlude){p.truncated, .blocked = q->truncated},
                          NULL));
    }
    rg_mixed_occlude last = {p.blocked, .transmittance_before = p.value,
                             .transmittance = q->transmittance};
    RG_TRY(rg_occlude(s, RG_FORWARD, &last, NULL));
    rg_vouch_for(s, (rg_array[]){q->transmittance, q->truncated}, sizeof(rg_array[2]));
    return RG_OK;
}

static rg_status check_ray_derivatives(const rg_steps *s, const rg_transmittance_derivatives *d) {
    if (d->origins.dtype)
        RG_TRY(rg_check_like(&d->origins, "the derivative of ", "origins", &s->rays->origins));
    return d->directions.dtype ? rg_check_like(&d->directions, "the derivative of ", "directions",
                                               &s->rays->directions)
                               : RG_OK;
}

static rg_status transmittance_jvp(rg_steps *s, void *arguments) {
    const query *q = arguments;
    product p;
    RG_TRY(start_product(s, q, &p));
    RG_TRY(check_ray_derivatives(s, q->derivatives));
    p.cloud_rates.rays = (rg_rays){q->derivatives->origins, q->derivatives->directions};
    clear(s, p.rate);
    for (int32_t k = 0; k < s->scene->cloud_count; k++) {
        RG_TRY(search_cloud(s, q, &p, k));
        RG_STEP(s, rg_surfel_cloud_render_jvp(s->scene->clouds[k], &p.cloud, &p.cloud_rates,
                                              &s->context));
        rg_mixed_occlude arrays = factors(&p, p.value, RG_NO_ARRAY);
        rg_mixed_occlude rates = {.transmittance_before = p.rate,
                                  .part_transmittance = p.cloud_rates.transmittance,
                                  .transmittance = p.spare_rate};
        RG_TRY(rg_occlude(s, RG_JVP, &arrays, &rates));
        rg_swap_arrays(&p.rate, &p.spare_rate);
        RG_TRY(multiply(s, &p));
    }
    clear(s, q->derivatives->transmittance);
    rg_add_temporary(s, q->derivatives->transmittance, p.rate);
    rg_vouch_for(s, &q->derivatives->transmittance, sizeof(rg_array));
    return RG_OK;
}

/* Keeps the product before each cloud, and then goes back through the clouds. */
static rg_status transmittance_vjp(rg_steps *s, void *arguments) {
    const query *q = arguments;
    const rg_transmittance_derivatives *gradients = q->derivatives;
    product p;
    RG_TRY(start_product(s, q, &p));
    RG_TRY(check_ray_derivatives(s, gradients));
    rg_rays *rays = &p.cloud_rates.rays;
    *rays = (rg_rays){rg_take_like(s, gradients->origins), rg_take_like(s, gradients->directions)};
    size_t first = s->arena.used, stride = 0;
    for (int32_t k = 0; k + 1 < s->scene->cloud_count; k++) {
        p.spare_value = rg_take_like(s, p.value);
        stride = k ? stride : s->arena.used - first;
        RG_TRY(search_cloud(s, q, &p, k));
        RG_TRY(multiply(s, &p));
    }
    clear(s, gradients->origins);
    clear(s, gradients->directions);
    rg_array grad = gradients->transmittance;
    for (int32_t k = s->scene->cloud_count - 1; k >= 0; k--) {
        RG_TRY(search_cloud(s, q, &p, k));
        rg_mixed_occlude arrays = factors(&p, k ? p.value : RG_NO_ARRAY, RG_NO_ARRAY);
        rg_mixed_occlude rates = {.transmittance_before = k ? p.rate : RG_NO_ARRAY,
                                  .part_transmittance = p.cloud_rates.transmittance,
                                  .transmittance = grad};
        RG_TRY(rg_occlude(s, RG_VJP, &arrays, &rates));
        RG_STEP(s, rg_surfel_cloud_render_vjp(s->scene->clouds[k], &p.cloud, &p.cloud_rates,
                                              &s->context));
        rg_add_temporary(s, gradients->origins, rays->origins);
        rg_add_temporary(s, gradients->directions, rays->directions);
        grad = p.rate;
        rg_swap_arrays(&p.rate, &p.spare_rate);
        if (k > 1 && !s->arena.measuring)
            p.value.data = (char *)p.value.data - stride;
    }
    rg_vouch_for(s, (rg_array[]){gradients->origins, gradients->directions}, sizeof(rg_array[2]));
    for (int32_t k = 0; gradients->clouds && k < s->scene->cloud_count; k++)
        rg_vouch_for(s, &gradients->clouds[k], sizeof *gradients->clouds);
    return RG_OK;
}

rg_status rg_mixed_scene_transmittance(const rg_mixed_scene *scene, const rg_rays *rays,
                                       rg_array transmittance, rg_array truncated,
                                       rg_context *context) {
    return rg_run_steps(scene, rays, transmittance_forward, &(query){transmittance, truncated},
                        context);
}

rg_status rg_mixed_scene_transmittance_vjp(const rg_mixed_scene *scene, const rg_rays *rays,
                                           const rg_transmittance_derivatives *gradients,
                                           rg_context *context) {
    RG_REQUIRE(gradients);
    return rg_run_steps(scene, rays, transmittance_vjp, &(query){.derivatives = gradients},
                        context);
}

rg_status rg_mixed_scene_transmittance_jvp(const rg_mixed_scene *scene, const rg_rays *rays,
                                           const rg_transmittance_derivatives *tangents,
                                           rg_context *context) {
    RG_REQUIRE(tangents);
    return rg_run_steps(scene, rays, transmittance_jvp, &(query){.derivatives = tangents}, context);
}
