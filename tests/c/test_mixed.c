/* Mixed scenes against their parts asked one by one, and against central differences. */
#include "harness.h"

enum { RAYS = 200, SURFELS = 12, CLOUDS = 4, GRIDS = 3, SIDE = 5, VERTICES = 12, FACES = 20 };

/* Everything that results depend on, or its derivatives. The first two grids are one batch. */
typedef struct inputs {
    double origins[RAYS][3], directions[RAYS][3], vertices[VERTICES][3];
    double values[GRIDS][SIDE][SIDE][SIDE], position[GRIDS][3], rotation[GRIDS][4], scale[GRIDS][3];
    double discs[CLOUDS][3][SURFELS][3], opacity[CLOUDS][SURFELS];
} inputs;

typedef struct outputs {
    double t[RAYS], p[RAYS][3], barycentric[RAYS][3], geo_n[RAYS][3], n[RAYS][3], uv[RAYS][2];
    double transmittance[RAYS];
} outputs;

#define COUNT(type) ((int)(sizeof(type) / sizeof(double)))
#define ROWS(array) RG_ARRAY((array) + 0, RAYS)

typedef struct world {
    rg_scene *meshes;
    rg_mixed_grid grids[2];
    rg_surfel_cloud *clouds[CLOUDS];
    rg_mixed_scene scene;
    rg_rays rays;
    rg_mixed_hits hits;
    outputs out;
    int32_t shape[RAYS], prim[RAYS], global[RAYS], cell[RAYS];
    double found_t[RAYS], tmin[RAYS], tmax[RAYS];
    bool active[RAYS], valid[RAYS], truncated[RAYS];
} world;

static double *randomize(void *values, size_t bytes, double low, double high) {
    for (size_t i = 0; i < bytes / sizeof(double); i++)
        ((double *)values)[i] = uniform(low, high);
    return values;
}

static inputs *random_inputs(void) {
    inputs *in = (inputs *)randomize(NEW(inputs, 1), sizeof(inputs), -0.9, 0.9);
    for (int i = 0; i < 3 * RAYS; i++)
        in->directions[i / 3][i % 3] -= in->origins[i / 3][i % 3] *= 3;
    for (int i = 0; i < 3 * VERTICES; i++)
        in->vertices[i / 3][i % 3] = ((double *)icosphere(0, RG_FLOAT64).vertices.data)[i] / 2;
    randomize(in->scale, sizeof in->scale, 1, 1.2);
    for (int i = 0; i < GRIDS * 125; i++)
        in->values[i / 125][i / 25 % 5][i / 5 % 5][i % 5] =
            hypot(hypot(i / 25 % 5 - 2, i / 5 % 5 - 2), i % 5 - 2) / 4 - uniform(0.35, 0.4);
    for (int k = 0; k < CLOUDS; k++)
        randomize(in->discs[k] + 1, 2 * sizeof in->discs[k][1], -0.1, 0.1);
    randomize(in->opacity, sizeof in->opacity, 0.1, 0.9);
    return in;
}

static rg_sdf_grid grid_of(inputs *in, int k) {
    if (k == 0)
        return (rg_sdf_grid){RG_ARRAY(***in->values, 2, SIDE, SIDE, SIDE),
                             RG_ARRAY(*in->position, 2, 3), RG_ARRAY(*in->rotation, 2, 4),
                             RG_ARRAY(*in->scale, 2, 3)};
    return (rg_sdf_grid){RG_ARRAY(**in->values[2], SIDE, SIDE, SIDE), RG_ARRAY(in->position[2], 3),
                         RG_ARRAY(in->rotation[2], 4), RG_ARRAY(in->scale[2], 3)};
}

static rg_surfels surfels_of(inputs *in, int k) {
    return (rg_surfels){RG_ARRAY(*in->discs[k][0], SURFELS, 3),
                        RG_ARRAY(*in->discs[k][1], SURFELS, 3),
                        RG_ARRAY(*in->discs[k][2], SURFELS, 3), RG_ARRAY(in->opacity[k], SURFELS)};
}

static rg_hits hits_of(outputs *out) {
    return (rg_hits){ROWS(out->t),
                     .p = RG_ARRAY(*out->p, RAYS, 3),
                     .barycentric = RG_ARRAY(*out->barycentric, RAYS, 3),
                     .geo_n = RG_ARRAY(*out->geo_n, RAYS, 3),
                     .n = RG_ARRAY(*out->n, RAYS, 3),
                     .uv = RG_ARRAY(*out->uv, RAYS, 2)};
}

static rg_context exact;
static long calls_before;

static rg_context *measuring(void) {
    exact = (rg_context){.measure = true};
    return &exact;
}

static rg_context *as_measured(void) {
    size_t bytes = exact.workspace_needed;
    exact = (rg_context){(char *)memset(temporary(bytes + 1), 0xff, bytes + 1) + 1, bytes};
    calls_before = allocator_calls;
    return &exact;
}

/* Runs in a workspace of exactly the stated size, full of junk, and allocates nothing. */
#define QUERY(function, ...)                                                                       \
    (OK(function(__VA_ARGS__, measuring())), OK(function(__VA_ARGS__, as_measured())),             \
     CHECK(allocator_calls == calls_before))

static world *query_world(inputs *in, int grid_count, int cloud_count) {
    world *w = NEW(world, 1);
    rg_mesh mesh = icosphere(0, RG_FLOAT64);
    mesh.vertices = RG_ARRAY(*in->vertices, VERTICES, 3);
    w->meshes = scene_of(&mesh);
    for (int k = 0; k < 2; k++)
        w->grids[k] = (rg_mixed_grid){grid_of(in, k), RG_SDF_EXACT, k == 1};
    rg_surfel_options options = rg_default_surfel_options();
    for (int k = 0; k < CLOUDS; k++) {
        rg_surfels surfels = surfels_of(in, k);
        options.max_candidate_hits = k % 2;
        OK(rg_surfel_cloud_create(&surfels, &options, &w->clouds[k]));
    }
    w->scene = (rg_mixed_scene){w->meshes, w->grids, grid_count,
                                (const rg_surfel_cloud *const *)w->clouds, cloud_count};
    for (int i = 0; i < RAYS; i++) {
        w->tmin[i] = i % 3 ? 0 : 0.7;
        w->tmax[i] = i % 4 ? INFINITY : 0.9;
        w->active[i] = i % 11;
    }
    w->rays = (rg_rays){RG_ARRAY(*in->origins, RAYS, 3), RG_ARRAY(*in->directions, RAYS, 3),
                        ROWS(w->tmin), ROWS(w->tmax), ROWS(w->active)};
    w->hits = (rg_mixed_hits){hits_of(&w->out), ROWS(w->cell), ROWS(w->found_t)};
    w->hits.hits.shape_id = ROWS(w->shape);
    w->hits.hits.prim_id = ROWS(w->prim);
    w->hits.hits.global_prim_id = ROWS(w->global);
    w->hits.hits.valid = ROWS(w->valid);
    QUERY(rg_mixed_scene_intersect, &w->scene, &w->rays, &w->hits);
    QUERY(rg_mixed_scene_transmittance, &w->scene, &w->rays, ROWS(w->out.transmittance),
          ROWS(w->truncated));
    return w;
}

static void destroy(world *w) {
    rg_scene_destroy(w->meshes);
    for (int k = 0; k < CLOUDS; k++)
        rg_surfel_cloud_destroy(w->clouds[k]);
}

typedef struct answer {
    double t, transmittance;
    int32_t shape, prim, global;
    bool stopped, truncated, visible;
} answer;

static answer ask_each_part(const world *w, inputs *in, int row, const double *end) {
    double t, tmin = w->tmin[row], tmax = w->tmax[row], *d = in->directions[row];
    int32_t id, shape = 1, first = FACES;
    bool flag, active = w->active[row];
    rg_rays ray = {RG_ARRAY(in->origins[row], 3), RG_ARRAY(d, 3), RG_SCALAR(&tmin),
                   RG_SCALAR(&tmax), RG_SCALAR(&active)};
    rg_array to = RG_ARRAY(end, 3), seen = RG_SCALAR(&flag);
    rg_context *c = roomy_context();
    OK(rg_scene_intersect(w->meshes, &ray, &(rg_hits){RG_SCALAR(&t), .prim_id = RG_SCALAR(&id)},
                          c));
    OK(rg_scene_visible(w->meshes, &(rg_visibility){ray.origins, to, .visible = seen}, c));
    answer best = {t, id < 0, id < 0 ? -1 : 0, id, id, id >= 0, false, flag && active};
    double speed = hypot(hypot(d[0], d[1]), d[2]), range[] = {tmin * speed, tmax * speed};
    for (int k = 0; k < w->scene.grid_count; shape += 2 - k, first += 2 - k, k++) {
        OK(rg_sdf_intersect(&(rg_sdf_rays){grid_of(in, k), ray.origins, ray.directions,
                                           RG_SCALAR(range + 0), RG_SCALAR(range + 1), ray.active,
                                           .t = RG_SCALAR(&t), .grid_id = RG_SCALAR(&id),
                                           .method = RG_SDF_EXACT},
                            c));
        OK(rg_sdf_visible(&(rg_sdf_segments){grid_of(in, k), ray.origins, to, .visible = seen,
                                             .method = RG_SDF_EXACT},
                          c));
        if (t / speed < best.t)
            best = (answer){t / speed,  best.transmittance, shape + id, 0,
                            first + id, best.stopped,       false,      best.visible};
        best.stopped |= k == 1 && id >= 0;
        best.visible &= flag;
    }
    best.transmittance = !best.stopped;
    for (int k = 0; k < w->scene.cloud_count; k++, shape++, first += SURFELS) {
        rg_surfel_hits hit = {ray, .t = RG_SCALAR(&t), .surfel_id = RG_SCALAR(&id)};
        OK(rg_surfel_cloud_intersect(w->clouds[k], &hit, c));
        if (t < best.t)
            best = (answer){t,          best.transmittance, shape,          id,
                            first + id, best.stopped,       best.truncated, best.visible};
        rg_surfel_render dim = {ray, .transmittance = RG_SCALAR(&t), .candidate_buffer_full = seen};
        OK(rg_surfel_cloud_render(w->clouds[k], &dim, c));
        best.transmittance *= t;
        best.truncated |= flag && !best.stopped;
        OK(rg_surfel_cloud_visible(w->clouds[k],
                                   &(rg_surfel_visible){ray.origins, to, .visible = seen}, c));
        best.visible &= flag;
    }
    return best;
}

static void answers_are_those_of_the_parts(void) {
    inputs *in = random_inputs();
    double *ends = randomize(NEW(double, 3 * RAYS), sizeof in->origins, -1, 1);
    for (int parts = 0; parts < 3 * (CLOUDS + 1); parts++) {
        world *w = query_world(in, parts % 3, parts / 3);
        bool blocked[RAYS], visible[RAYS];
        QUERY(rg_mixed_scene_shadow_test, &w->scene, &w->rays, ROWS(blocked));
        rg_visibility segments = {w->rays.origins, RG_ARRAY(ends, RAYS, 3),
                                  .active = w->rays.active, .visible = ROWS(visible)};
        QUERY(rg_mixed_scene_visible, &w->scene, &segments);
        unsigned winners = 0;
        for (int i = 0; i < RAYS; i++) {
            SUBJECT("%d grids, %d clouds, ray %d", parts % 3, parts / 3, i);
            answer a = ask_each_part(w, in, i, ends + (ptrdiff_t)3 * i);
            CHECK(w->shape[i] == a.shape && w->prim[i] == a.prim && w->global[i] == a.global);
            CHECK(w->out.t[i] == a.t || fabs(w->out.t[i] - a.t) < 1e-12);
            CHECK(w->valid[i] == (a.shape >= 0) && blocked[i] == w->valid[i]);
            CHECK(w->out.transmittance[i] == a.transmittance && w->truncated[i] == a.truncated);
            CHECK(visible[i] == a.visible);
            for (int k = 0; k < 3; k++)
                CHECK_NEAR(w->out.p[i][k],
                           w->valid[i] ? in->origins[i][k] + a.t * in->directions[i][k] : 0, 1e-9);
            winners |= 1U << (a.shape + 1);
        }
        CHECK(__builtin_popcount(winners) == 2 + parts / 3 + (parts % 3 ? parts % 3 + 1 : 0));
        destroy(w);
    }
}

static rg_mixed_derivatives derivatives_of(inputs *in, const rg_sdf_grid *grids,
                                           const rg_surfels *clouds) {
    return (rg_mixed_derivatives){{RG_ARRAY(*in->origins, RAYS, 3),
                                   RG_ARRAY(*in->directions, RAYS, 3),
                                   RG_ARRAY(*in->vertices, VERTICES, 3)},
                                  grids,
                                  clouds};
}

/* A VJP gives two gradients, that of the hits in in[0] and that of the transmittance in in[1]. */
static void differentiate(const world *w, bool reverse, inputs *in, outputs *out) {
    inputs *second = in + reverse;
    rg_sdf_grid grids[] = {grid_of(in, 0), grid_of(in, 1)};
    rg_surfels clouds[2][CLOUDS];
    for (int k = 0; k < CLOUDS; k++) {
        clouds[0][k] = surfels_of(in, k);
        clouds[1][k] = surfels_of(second, k);
    }
    rg_mixed_derivatives of_hits = derivatives_of(in, grids, clouds[0]);
    rg_transmittance_derivatives of_light = {RG_ARRAY(*second->origins, RAYS, 3),
                                             RG_ARRAY(*second->directions, RAYS, 3), clouds[1],
                                             ROWS(out->transmittance)};
    rg_hits hits = hits_of(out);
    if (reverse) {
        QUERY(rg_mixed_scene_intersect_vjp, &w->scene, &w->rays, &w->hits, &hits, &of_hits);
        QUERY(rg_mixed_scene_transmittance_vjp, &w->scene, &w->rays, &of_light);
    } else {
        QUERY(rg_mixed_scene_intersect_jvp, &w->scene, &w->rays, &w->hits, &of_hits, &hits);
        QUERY(rg_mixed_scene_transmittance_jvp, &w->scene, &w->rays, &of_light);
    }
}

static double inner(const void *a, const void *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += ((const double *)a)[i] * ((const double *)b)[i];
    return sum;
}

static void check_derivatives(int grid_count, int cloud_count) {
    const double step = 1e-7;
    inputs *in = random_inputs(), *moved = NEW(inputs, 2), *gradients = NEW(inputs, 2);
    inputs *rates = (inputs *)randomize(NEW(inputs, 1), sizeof(inputs), -1, 1);
    outputs *tangents = (outputs *)randomize(NEW(outputs, 1), sizeof(outputs), -1, 1);
    outputs *weights = (outputs *)randomize(NEW(outputs, 1), sizeof(outputs), -1, 1);
    for (int i = 0; i < COUNT(inputs); i++)
        for (int side = 0; side < 2; side++)
            ((double *)&moved[side])[i] =
                ((double *)in)[i] + (side ? -step : step) * ((double *)rates)[i];
    world *w = query_world(in, grid_count, cloud_count);
    world *ahead = query_world(moved, grid_count, cloud_count);
    world *behind = query_world(moved + 1, grid_count, cloud_count);
    differentiate(w, false, rates, tangents);
    for (int i = 0; i < COUNT(outputs); i++) {
        SUBJECT("%d grids, %d clouds, element %d", grid_count, cloud_count, i);
        double a = ((double *)&ahead->out)[i], b = ((double *)&behind->out)[i];
        double expected = a == b ? 0 : (a - b) / (2 * step);
        CHECK_NEAR(((double *)tangents)[i], expected, 1e-5 * (1 + fabs(expected)));
    }
    for (int k = 0; k < 2; k++) /* these must be overwritten */
        randomize(&gradients[k], 2 * sizeof in->origins, 1, 2);
    differentiate(w, true, gradients, weights);
    CHECK_NEAR(inner(gradients, rates, COUNT(inputs)) + inner(gradients + 1, rates, COUNT(inputs)),
               inner(weights, tangents, COUNT(outputs)), 1e-8);
    destroy(w);
    destroy(ahead);
    destroy(behind);
}

static void derivatives_match_central_differences(void) {
    check_derivatives(2, CLOUDS);
    check_derivatives(1, 0);
    check_derivatives(0, 1);
    check_derivatives(0, 0);
}

enum { BOUNCES = 3 };

/* The continuous fields of rg_reflections. */
typedef struct chains {
    double t[RAYS][BOUNCES], vectors[3][RAYS][BOUNCES][3], trailing[2][RAYS][3], trailing_t[RAYS];
} chains;

static rg_reflections reflections_of(const world *w, chains *c) {
    return (rg_reflections){w->rays,
                            .t = RG_ARRAY(*c->t, RAYS, BOUNCES),
                            .hit_point = RG_ARRAY(**c->vectors[0], RAYS, BOUNCES, 3),
                            .geo_normal = RG_ARRAY(**c->vectors[1], RAYS, BOUNCES, 3),
                            .image_source = RG_ARRAY(**c->vectors[2], RAYS, BOUNCES, 3),
                            .trailing_origin = RG_ARRAY(*c->trailing[0], RAYS, 3),
                            .trailing_dir = RG_ARRAY(*c->trailing[1], RAYS, 3),
                            .trailing_t = ROWS(c->trailing_t),
                            .max_bounces = BOUNCES,
                            .trailing = 1};
}

/* Inside a room, so that chains go on. Restarts are short, as they have no derivative. */
static world *room_of(inputs *in) {
    world *w = query_world(in, 2, CLOUDS);
    for (int k = 0; k < 2; k++)
        w->grids[k].method.eps_hit = 1e-10;
    return w;
}

static inputs *random_room(void) {
    inputs *in = random_inputs();
    for (int i = 0; i < 3 * VERTICES; i++)
        in->vertices[i / 3][i % 3] *= 7;
    return in;
}

static void each_leg_ends_at_the_first_hit_after_its_start(void) {
    world *w = room_of(random_room());
    chains *c = NEW(chains, 1);
    int32_t ids[RAYS][BOUNCES], counts[RAYS], kinds[3] = {0};
    rg_reflections arrays = reflections_of(w, c);
    arrays.global_prim_id = RG_ARRAY(*ids, RAYS, BOUNCES);
    arrays.bounce_count = ROWS(counts);
    QUERY(rg_mixed_scene_trace_reflections, &w->scene, &arrays);
    for (int i = 0; i < RAYS; i++) {
        CHECK(ids[i][0] == w->global[i] && (counts[i] > 0) == w->valid[i]);
        double d[3], t, tmin = 1e-4;
        memcpy(d, (double *)w->rays.directions.data + (ptrdiff_t)3 * i, sizeof d);
        for (int b = 1; b < BOUNCES && b <= counts[i]; b++) {
            SUBJECT("ray %d, leg %d", i, b);
            double *n = c->vectors[1][i][b - 1], along = inner(d, n, 3);
            CHECK(along < 0);
            for (int k = 0; k < 3; k++)
                d[k] -= 2 * along * n[k];
            int32_t id;
            rg_rays ray = {RG_ARRAY(c->vectors[0][i][b - 1], 3), RG_ARRAY(d, 3), RG_SCALAR(&tmin)};
            rg_mixed_hits hit = {{RG_SCALAR(&t), .global_prim_id = RG_SCALAR(&id)}};
            OK(rg_mixed_scene_intersect(&w->scene, &ray, &hit, roomy_context()));
            CHECK(ids[i][b] == id && (t == c->t[i][b] || fabs(t - c->t[i][b]) < 2e-3));
            kinds[(id >= FACES) + (id >= FACES + GRIDS)] += id >= 0;
        }
    }
    CHECK(kinds[0] && kinds[1] && kinds[2]);
    destroy(w);
}

static void differentiate_chains(const world *w, bool reverse, inputs *in, chains *c) {
    rg_sdf_grid grids[] = {grid_of(in, 0), grid_of(in, 1)};
    rg_surfels clouds[CLOUDS];
    for (int k = 0; k < CLOUDS; k++)
        clouds[k] = surfels_of(in, k);
    rg_mixed_derivatives of_inputs = derivatives_of(in, grids, clouds);
    rg_reflections results = reflections_of(w, c);
    if (reverse)
        QUERY(rg_mixed_scene_trace_reflections_vjp, &w->scene, &results, &results, &of_inputs);
    else
        QUERY(rg_mixed_scene_trace_reflections_jvp, &w->scene, &results, &of_inputs, &results);
}

/* The tolerance is for the restarts, which are held fixed and which small discs magnify. */
static void chains_have_the_derivatives_of_their_differences(void) {
    const double step = 1e-7;
    inputs *in = random_room(), *moved = NEW(inputs, 1), *gradients = NEW(inputs, 1);
    inputs *rates = (inputs *)randomize(NEW(inputs, 1), sizeof(inputs), -1, 1);
    chains *c = (chains *)randomize(NEW(chains, 4), 4 * sizeof(chains), -1, 1);
    for (int side = 0; side < 2; side++) {
        for (int i = 0; i < COUNT(inputs); i++)
            ((double *)moved)[i] = ((double *)in)[i] + (side ? -step : step) * ((double *)rates)[i];
        world *w = room_of(moved);
        rg_reflections arrays = reflections_of(w, &c[side]);
        QUERY(rg_mixed_scene_trace_reflections, &w->scene, &arrays);
        destroy(w);
    }
    world *w = room_of(in);
    differentiate_chains(w, false, rates, &c[2]);
    for (int i = 0; i < COUNT(chains); i++) {
        SUBJECT("element %d", i);
        double a = ((double *)&c[0])[i], b = ((double *)&c[1])[i];
        double expected = a == b ? 0 : (a - b) / (2 * step);
        CHECK_NEAR(((double *)&c[2])[i], expected, 1e-2 * (1 + fabs(expected)));
    }
    randomize(gradients, 2 * sizeof in->origins, 1, 2); /* these must be overwritten */
    differentiate_chains(w, true, gradients, &c[3]);
    double expected = inner(&c[3], &c[2], COUNT(chains));
    CHECK_NEAR(inner(gradients, rates, COUNT(inputs)), expected, 1e-9 * fabs(expected));
    destroy(w);
}

static bool note_progress(void *user, double fraction) {
    double *latest = user;
    CHECK(fraction >= *latest && fraction <= 1);
    *latest = fraction;
    return fraction < 0.5;
}

static void a_refused_call_writes_nothing(void) {
    inputs *in = random_inputs();
    world *w = query_world(in, 2, CLOUDS);
    outputs *out = NEW(outputs, 1);
    rg_mixed_hits hits = {hits_of(out)};
    rg_mixed_derivatives rates = {{w->rays.directions}};
    rg_context *c = roomy_context();
#define FORWARD(context) rg_mixed_scene_intersect(&w->scene, &w->rays, &hits, context)
#define JVP() rg_mixed_scene_intersect_jvp(&w->scene, &w->rays, &w->hits, &rates, &hits.hits, c)
    FAILS(FORWARD(NULL), RG_WORKSPACE_TOO_SMALL, "workspace");
    w->grids[1].method.relaxation = 2;
    FAILS(FORWARD(c), RG_INVALID_ARGUMENT, "relaxation");
    FAILS(JVP(), RG_INVALID_ARGUMENT, "relaxation");
    w->grids[1].method.relaxation = 1;
    w->tmin[1] = -1;
    FAILS(FORWARD(c), RG_INVALID_ARGUMENT, "tmin");
    chains *traced = NEW(chains, 1);
    rg_reflections arrays = reflections_of(w, traced);
#define TRACE() rg_mixed_scene_trace_reflections(&w->scene, &arrays, c)
    FAILS(TRACE(), RG_INVALID_ARGUMENT, "tmin");
    w->tmin[1] = 0;
    arrays.max_bounces = BOUNCES + 1;
    FAILS(TRACE(), RG_INVALID_ARGUMENT, "t must have shape");
    arrays.max_bounces = NAN;
    FAILS(TRACE(), RG_INVALID_ARGUMENT, "max_bounces");
    CHECK(inner(traced, traced, COUNT(chains)) == 0);
    w->shape[1] = 5;
    w->global[1] = 0;
    FAILS(JVP(), RG_INVALID_ARGUMENT, "global_prim_id");
    w->shape[1] = 3;
    w->cell[1] = 125;
    FAILS(JVP(), RG_INVALID_ARGUMENT, "cell");
    w->scene.cloud_count--;
    FAILS(JVP(), RG_INVALID_STATE, "other clouds");
    w->scene.grids = NULL;
    FAILS(FORWARD(c), RG_INVALID_ARGUMENT, "grids");
    w->scene.grids = w->grids;
    CHECK(inner(out, out, COUNT(outputs)) == 0);

    double latest = 0;
    rg_context watched = {c->workspace, c->workspace_size, .progress = note_progress,
                          .user = &latest};
    FAILS(FORWARD(&watched), RG_CANCELLED, "cancelled");
    destroy(w);
}

void run_tests(void) {
    RUN(answers_are_those_of_the_parts);
    RUN(derivatives_match_central_differences);
    RUN(each_leg_ends_at_the_first_hit_after_its_start);
    RUN(chains_have_the_derivatives_of_their_differences);
    RUN(a_refused_call_writes_nothing);
}
