/* The surfel searches against a loop over every surfel, bit for bit, on every SIMD level. */
#include "harness.h"

#include "surfels/disc.h"

enum { RAYS = 300, LISTED = 100 };

typedef struct layer {
    float t, alpha;
    int32_t id;
} layer;

typedef struct setup {
    int count;
    float (*centers)[3], (*u)[3], (*v)[3], *opacity, *values;
    float origins[RAYS][3], directions[RAYS][3], tmin[RAYS], tmax[RAYS];
    rg_surfel_options options;
} setup;

/* What the operations give. Intensity depends on the order of the hits. */
typedef struct answers {
    float t[RAYS], intensity[RAYS], transmittance[RAYS], depth[RAYS];
    int32_t id[RAYS], count[RAYS], listed[RAYS][LISTED];
    bool blocked[RAYS], full[RAYS];
} answers;

static void randomize(float *vector, double size) {
    for (int k = 0; k < 3; k++)
        vector[k] = (float)uniform(-size, size);
}

/* Surfels in the cube of side 2, and rays from `distance` away that end in it. */
static setup *random_setup(int count, double size, double most_opacity, double distance) {
    setup *s = NEW(setup, 1);
    *s = (setup){count,
                 (void *)NEW(float, 3 * count),
                 (void *)NEW(float, 3 * count),
                 (void *)NEW(float, 3 * count),
                 NEW(float, count),
                 NEW(float, count),
                 .options = rg_default_surfel_options()};
    for (int i = 0; i < count; i++) {
        randomize(s->centers[i], 1);
        randomize(s->u[i], size);
        randomize(s->v[i], size);
        s->opacity[i] = (float)uniform(0, most_opacity);
        s->values[i] = (float)uniform(-1, 1);
    }
    for (int i = 0; i < RAYS; i++) {
        randomize(s->origins[i], distance);
        randomize(s->directions[i], 1);
        for (int k = 0; k < 3; k++)
            s->directions[i][k] -= s->origins[i][k];
        s->tmin[i] = i % 5 ? 0 : (float)uniform(0, 1);
        s->tmax[i] = i % 3 ? INFINITY : (float)uniform(0.5, 1.5);
    }
    return s;
}

static int by_distance_then_id(const void *first, const void *second) {
    const layer *a = first, *b = second;
    return a->t != b->t ? (a->t > b->t) - (a->t < b->t) : a->id - b->id;
}

static int list_hits(const setup *s, int ray, layer *layers) {
    vec3 origin = from_array(s->origins[ray]), direction = from_array(s->directions[ray]);
    int count = 0;
    for (int i = 0; i < s->count; i++) {
        disc d = {from_array(s->centers[i]), {from_array(s->u[i]), from_array(s->v[i])}};
        disc_crossing c = cross_disc(widen3(origin), widen3(direction), &d);
        if (c.t > s->tmin[ray] && c.t < s->tmax[ray] && c.radius_squared <= 256 &&
            c.radius_squared <= reach_squared(s->opacity[i], &s->options) &&
            obliqueness(&d, &c, largest_magnitude(direction)) <= MOST_OBLIQUENESS)
            layers[count++] = (layer){
                c.t, fminf(s->opacity[i] * gaussian_weight(&c), (float)s->options.alpha_cap), i};
    }
    qsort(layers, (size_t)count, sizeof *layers, by_distance_then_id);
    return count;
}

static answers *brute_force(const setup *s) {
    answers *a = NEW(answers, 1);
    layer *layers = NEW(layer, s->count + 1);
    for (int ray = 0; ray < RAYS; ray++) {
        int count = list_hits(s, ray, layers), used = 0;
        a->blocked[ray] = count > 0;
        a->t[ray] = count ? layers[0].t : INFINITY;
        a->id[ray] = count ? layers[0].id : -1;
        float left = 1, alpha = 0, depth = 0;
        while (used < count && !a->full[ray] &&
               (!used || left > (float)s->options.transmittance_min)) {
            layer hit = layers[used++];
            a->intensity[ray] += left * hit.alpha * s->values[hit.id];
            alpha += left * hit.alpha;
            depth += left * hit.alpha * hit.t;
            left *= 1 - hit.alpha;
            a->full[ray] = used == s->options.max_candidate_hits;
        }
        a->transmittance[ray] = left;
        a->depth[ray] = alpha > 0 ? depth / alpha : INFINITY;
        a->count[ray] = used;
        for (int k = 0; k < LISTED; k++)
            a->listed[ray][k] = k < used ? layers[k].id : -1;
    }
    return a;
}

static rg_surfels surfels_of(const setup *s) {
    return (rg_surfels){RG_ARRAY(*s->centers, s->count, 3), RG_ARRAY(*s->u, s->count, 3),
                        RG_ARRAY(*s->v, s->count, 3), RG_ARRAY(s->opacity, s->count)};
}

static void check_answers(const rg_surfel_cloud *cloud, setup *s, const answers *expected) {
    answers *a = NEW(answers, 1);
    rg_rays rays = {RG_ARRAY(*s->origins, RAYS, 3), RG_ARRAY(*s->directions, RAYS, 3),
                    RG_ARRAY(s->tmin + 0, RAYS), RG_ARRAY(s->tmax + 0, RAYS)};
#define OUT(field) RG_ARRAY(a->field + 0, RAYS)
    OK(rg_surfel_cloud_intersect(cloud, &(rg_surfel_hits){rays, .t = OUT(t), .surfel_id = OUT(id)},
                                 NULL));
    OK(rg_surfel_cloud_shadow_test(cloud, &(rg_surfel_shadow_test){rays, OUT(blocked)}, NULL));
    rg_surfel_render render = {rays,
                               .values = RG_ARRAY(s->values, s->count),
                               .intensity = OUT(intensity),
                               .transmittance = OUT(transmittance),
                               .depth = OUT(depth),
                               .candidate_count = OUT(count),
                               .candidate_buffer_full = OUT(full),
                               .surfel_ids = RG_ARRAY(*a->listed, RAYS, LISTED),
                               .listed_hits = LISTED};
    OK(rg_surfel_cloud_render(cloud, &render, NULL));
    CHECK(!memcmp((const char *)a, (const char *)expected, sizeof *a));

    /* Saved or found again, a derivative must have the same layers, or it would not give the same
     * sum. */
    float *again = NEW(float, RAYS);
    rg_surfel_render tangents = {.values = render.values, .intensity = RG_ARRAY(again, RAYS)};
    OK(rg_surfel_cloud_render_jvp(cloud, &render, &tangents, roomy_context()));
    for (int i = 0; i < RAYS; i++)
        CHECK(again[i] == expected->intensity[i]);
}

/* Returns the mean number of layers, so that callers can see that the case tests something. */
static double compare(setup *s) {
    const answers *expected = brute_force(s);
    rg_surfels surfels = surfels_of(s);
    for (int level = 0; rg_simd_level_at(level); level++) {
        SUBJECT("%s", rg_simd_level_at(level));
        OK(rg_set_simd_level(rg_simd_level_at(level)));
        rg_surfel_cloud *cloud;
        OK(rg_surfel_cloud_create(&surfels, &s->options, &cloud));
        check_answers(cloud, s, expected);
        rg_surfel_cloud_destroy(cloud);
    }
    double layers = 0;
    for (int i = 0; i < RAYS; i++)
        layers += expected->count[i];
    return layers / RAYS;
}

static void clouds_of_every_size_near_and_far(void) {
    static const int counts[] = {0, 1, 8, 9, 70, 2000};
    for (int i = 0; i < 6; i++)
        for (int far = 0; far < 3; far++) {
            double layers = compare(random_setup(counts[i], 0.15, 1.3, pow(1000, far)));
            CHECK(layers > 5 || counts[i] < 2000);
        }
}

static void rays_with_more_layers_than_one_walk_finds(void) {
    setup *s = random_setup(1500, 0.7, 0.03, 2);
    CHECK(compare(s) > 200);
    static const int limits[] = {1, 7, 95, 96, 97, 192};
    for (int i = 0; i < 6; i++) {
        s->options.max_candidate_hits = limits[i];
        CHECK(compare(s) > 0.7 * limits[i]);
    }
}

static void every_option(void) {
    static const rg_surfel_options options[] = {
        {0, INFINITY, 1, 0}, {0.3, INFINITY, 0.5, 0.2}, {0, 1.5, 0, 0.03}, {0.01, 2, 0.99, 1}};
    for (int i = 0; i < 4; i++) {
        setup *s = random_setup(400, 0.2, 2, 2);
        s->options = options[i];
        CHECK(compare(s) > 0.7);
    }
}

static void coplanar_surfels_go_by_id(void) {
    setup *s = random_setup(900, 0.9, 0.03, 2);
    for (int i = 0; i < s->count; i++) {
        s->centers[i][2] = (float)below(2) / 2;
        s->u[i][2] = s->v[i][2] = 0;
    }
    for (int i = 0; i < RAYS; i += 2) {
        randomize(s->origins[i], 1);
        memcpy(s->directions[i], (float[]){0, -0.0F, i % 4 ? 1 : -1}, sizeof *s->directions);
    }
    CHECK(compare(s) > 96);
}

/* Rays aim at the very rim, where a box that is too tight would lose the hit. */
static void rims_of_needles_specks_and_grazed_discs(void) {
    for (int trial = 0; trial < 12; trial++) {
        double size = trial % 3 ? 0.1 : 1e-5;
        setup *s = random_setup(RAYS, size, 1, trial < 6 ? 2 : 200);
        s->options.alpha_min = 0;
        s->options.cutoff = 1;
        for (int i = 0; i < RAYS; i++) {
            for (int k = 0; k < 3 && trial % 3 == 1; k++)
                s->v[i][k] = s->u[i][k] + s->v[i][k] * (float)pow(10, -(i % 8));
            double a = s->u[i][i % 3], b = s->v[i][i % 3], radius = hypot(a, b);
            for (int k = 0; k < 3; k++) {
                double rim = s->centers[i][k] + (a * s->u[i][k] + b * s->v[i][k]) / radius;
                if (trial % 2)
                    s->origins[i][k] =
                        (float)(rim + 9 * (b * s->u[i][k] - a * s->v[i][k]) / radius +
                                s->origins[i][k] * pow(10, -(i % 9)));
                s->directions[i][k] = (float)(rim - s->origins[i][k]);
            }
        }
        CHECK(compare(s) > 0.1);
    }
}

static void a_refitted_cloud_is_like_a_new_one(void) {
    setup *s = random_setup(1000, 0.05, 1, 2);
    rg_surfels surfels = surfels_of(s);
    rg_surfel_cloud *first, *moved;
    OK(rg_surfel_cloud_create(&surfels, NULL, &first));
    const answers *before = brute_force(s);
    for (int far = 0; far < 2; far++) {
        for (int i = 0; i < s->count; i++) {
            s->centers[i][i % 3] += (float)uniform(-1, 1) * (far ? 1 : 0.01F);
            s->opacity[i] = (float)uniform(0, 1);
        }
        OK(rg_surfel_cloud_refit(first, &surfels, &moved));
        rg_surfel_cloud_info info;
        OK(rg_surfel_cloud_get_info(moved, &info));
        CHECK(info.refits == !far);
        check_answers(moved, s, brute_force(s));
        check_answers(first, s, before);
        rg_surfel_cloud_destroy(moved);
    }
    rg_surfel_cloud_destroy(first);
}

static void derivatives_refuse_the_results_of_other_calls(void) {
    setup *s = random_setup(50, 0.3, 1, 2);
    rg_surfels surfels = surfels_of(s);
    rg_surfel_cloud *cloud, *other;
    OK(rg_surfel_cloud_create(&surfels, NULL, &cloud));
    OK(rg_surfel_cloud_refit(cloud, &surfels, &other));
    int32_t count[RAYS], ids[RAYS];
    rg_surfel_render render = {{RG_ARRAY(*s->origins, RAYS, 3), RG_ARRAY(*s->directions, RAYS, 3)},
                               .candidate_count = RG_ARRAY(count + 0, RAYS),
                               .surfel_ids = RG_ARRAY(ids + 0, RAYS, 1),
                               .listed_hits = 1};
    rg_surfel_render gradients = {.surfels.opacity = RG_ARRAY(NEW(float, 50), 50),
                                  .alpha = RG_ARRAY(s->tmin + 0, RAYS)};
    OK(rg_surfel_cloud_render(cloud, &render, NULL));
    OK(rg_surfel_cloud_render_vjp(cloud, &render, &gradients, roomy_context()));
    FAILS(rg_surfel_cloud_render_vjp(other, &render, &gradients, roomy_context()), RG_INVALID_STATE,
          "cloud");
    count[7] = INT32_MAX;
    FAILS(rg_surfel_cloud_render_vjp(cloud, &render, &gradients, roomy_context()),
          RG_INVALID_ARGUMENT, "candidate_count");
    count[7] = 1;
    ids[7] = 50;
    FAILS(rg_surfel_cloud_render_vjp(cloud, &render, &gradients, roomy_context()),
          RG_INVALID_ARGUMENT, "surfel_ids");
    rg_surfel_cloud_destroy(cloud);
    rg_surfel_cloud_destroy(other);
}

static void running_out_of_memory_is_reported(void) {
#ifdef WRAP_ALLOCATION
    rg_surfels surfels = surfels_of(random_setup(200, 0.1, 1, 2));
    rg_surfel_cloud *model, *cloud = NULL;
    OK(rg_surfel_cloud_create(&surfels, NULL, &model));
    for (int refit = 0; refit < 2; refit++) {
        int failures = 0;
        for (cloud = NULL; !cloud; failures++) {
            failing_call = allocator_calls + failures;
            rg_status status = refit ? rg_surfel_cloud_refit(model, &surfels, &cloud)
                                     : rg_surfel_cloud_create(&surfels, NULL, &cloud);
            CHECK(status == (cloud ? RG_OK : RG_OUT_OF_MEMORY));
        }
        failing_call = -1;
        CHECK(failures > 5);
        rg_surfel_cloud_destroy(cloud);
    }
    rg_surfel_cloud_destroy(model);
#endif
}

void run_tests(void) {
    RUN(clouds_of_every_size_near_and_far);
    RUN(rays_with_more_layers_than_one_walk_finds);
    RUN(every_option);
    RUN(coplanar_surfels_go_by_id);
    RUN(rims_of_needles_specks_and_grazed_discs);
    RUN(a_refitted_cloud_is_like_a_new_one);
    RUN(derivatives_refuse_the_results_of_other_calls);
    RUN(running_out_of_memory_is_reported);
}
