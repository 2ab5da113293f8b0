#include "calls.h"

/* clang-format off */
#define EACH_AREA(X) \
    X(image) X(shade) \
    X(camera) X(animate) X(points) X(mesh) X(scene) X(visibility) X(sdf) X(surfels) X(mixed) X(raster) \
    X(wave) X(radio) X(radio_maps) X(diffraction) X(scattering) X(propagate) X(reflections) \
    X(paths) X(flame) X(acoustics) X(texture)
/* clang-format on */
#define DECLARE(area) extern const recipe area##_recipes[];
#define LIST(area) area##_recipes,
EACH_AREA(DECLARE)

const recipe *recipe_for(const char *operation) {
    const recipe *const areas[] = {EACH_AREA(LIST) NULL};
    for (int i = 0; areas[i]; i++)
        for (const recipe *r = areas[i]; r->operation; r++)
            if (strcmp(r->operation, operation) == 0)
                return r;
    fail(__FILE__, __LINE__, "every operation has a recipe");
}

void rebuild_object(example *e) {
    if (!e->recipe->fixture)
        return;
    e->recipe->fixture->destroy(e->object);
    e->call.object = e->object = e->recipe->fixture->build(e);
}

void finish(example *e) {
    if (e->recipe->fixture)
        e->recipe->fixture->destroy(e->object);
}

bool flagged(const example *e, int index, uint32_t flags) {
    return (e->info.arrays[index].flags & flags) == flags;
}

example make_example(const rg_op *op, rg_dtype precision, int64_t rows, bool broadcast) {
    example e = {op, rg_op_describe(op), {.precision = precision}, .rows = rows};
    SUBJECT("%s, type %d, %lld rows, broadcast %d", e.info.name, precision, (long long)rows,
            broadcast);
    e.recipe = recipe_for(e.info.name);
    seed_from(e.info.name);
    rg_dims dims = {.batch_ndim = 1};
    for (int letter = 'A'; letter <= 'Z'; letter++)
        rg_set_dim(&dims, (char)letter, rows);
    if (e.recipe->fixture)
        e.recipe->fixture->make(&e, &dims);
    for (const char *c = e.recipe->sizes; c && *c; c += 2)
        rg_set_dim(&dims, c[0], c[1] - '0');
    rebuild_object(&e);
    for (int i = 0; i < e.info.option_count; i++)
        e.call.options[i] =
            fmin(e.info.options[i].initial + (broadcast && e.info.options[i].is_integer),
                 e.info.options[i].most);
    for (int i = 0; i < e.info.array_count; i++) {
        const rg_array_spec *spec = &e.info.arrays[i];
        if (spec->flags & (RG_OUTPUT | RG_HELD))
            continue;
        dims.batch[0] = broadcast && i == 0 ? 1 : rows;
        rg_dtype types[] = {precision, RG_INT32, RG_BOOL};
        rg_array array = rg_shaped_array(types[spec->element], spec->shape, &dims);
        if (spec->element == RG_INDEX)
            array = filled(array, spec->flags & RG_MAY_BE_NONE ? -1 : 0,
                           (double)(spec->bound ? rg_dim(&dims, spec->bound) : rows));
        else if (spec->flags & RG_NOT_NEGATIVE)
            array = filled(array, 0, 0.2);
        else /* positive scalars and quadruples, for tmax and focal lengths */
            array = filled(array, array.ndim == 1 || array.shape[1] == 4 ? 0.5 : -1,
                           array.ndim == 1 ? 5 : 1);
        e.call.arrays[i] = array;
    }
    if (e.recipe->adjust)
        e.recipe->adjust(&e);
    OK(rg_op_shapes(op, &e.call, e.shapes));
    return e;
}

/* Runs in a workspace of exactly the stated size, full of junk, and allocates nothing. */
static void run(example *e, rg_call *call) {
    if (e->device != RG_CPU) {
        call->version = 0;
        OK(run_on_device(e->op, call, e->device, false));
        return;
    }
    rg_context context = {.measure = true};
    call->version = 0;
    OK(rg_op_run(e->op, call, &context));
    char *workspace = malloc(context.workspace_needed + 1);
    CHECK(workspace);
    memset(workspace, 0xff, context.workspace_needed + 1);
    context = (rg_context){workspace + 1, context.workspace_needed};
    long calls = atomic_load(&allocator_calls);
    OK(rg_op_run(e->op, call, &context));
    CHECK(atomic_load(&allocator_calls) == calls);
    free(workspace);
}

rg_array junk(rg_array shape) {
    shape.data = memset(temporary(rg_array_bytes(&shape)), 0xfe, rg_array_bytes(&shape));
    return shape;
}

rg_call forward(example *e, uint64_t chosen) {
    rg_call call = e->call;
    for (int i = 0; i < e->info.array_count; i++)
        if (flagged(e, i, RG_OUTPUT) && (chosen >> i & 1))
            call.arrays[i] = junk(e->shapes[i]);
    run(e, &call);
    return call;
}

rg_call derivative(example *e, rg_call call, rg_pass pass, const rg_array *seeds, uint64_t chosen) {
    call.pass = pass;
    for (int i = 0; i < e->info.array_count; i++)
        if (seeds[i].dtype && (chosen >> i & 1))
            call.derivatives[i] =
                flagged(e, i, RG_OUTPUT) == (pass == RG_VJP) ? seeds[i] : junk(e->shapes[i]);
    run(e, &call);
    return call;
}

void make_seeds(const example *e, rg_array *seeds) {
    for (int i = 0; i < e->info.array_count; i++) {
        bool present = e->call.arrays[i].dtype || (e->info.arrays[i].flags & (RG_OUTPUT | RG_HELD));
        seeds[i] =
            present && flagged(e, i, RG_DIFFERENTIABLE) ? filled(e->shapes[i], -1, 1) : RG_NO_ARRAY;
    }
}

void check_same(const rg_array *a, const rg_array *b, int count) {
    for (int i = 0; i < count; i++)
        CHECK(!a[i].dtype || !b[i].dtype || !memcmp(a[i].data, b[i].data, rg_array_bytes(&a[i])));
}

bool is_chosen(const rg_op *op) {
    const char *only = getenv("ONLY");
    const char *name = rg_op_describe(op).name;
    return !only || (*only == '=' ? !strcmp(name, only + 1) : strstr(name, only) != NULL);
}

bool has_its_turn(int number) {
    const char *turn = getenv("RAYGRAD_TEST_TURN");
    return !turn || (strtol(turn, NULL, 10) + number) % 3 == 0;
}
