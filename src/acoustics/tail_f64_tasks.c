/* The operations late_energy, shoebox_late_energy and diffuse_walk. */
#include "acoustics/box.h"
#include "acoustics/signals.h"
#include "acoustics/tail.h"
#include "backend/task.h"
#include "math/elementary.h"
#include "propagate/any_precision.h"

enum { PROBES = (REACH_SIDE + 1) * REACH_SIDE };

/* Between a cell's corners, a wall can be this much nearer. */
#define SAG 0.95

/* A ray goes from each microphone through each corner of its cells. */
typedef struct probing {
    const void *microphones, *box;
    void *origins, *directions, *reach;
    int32_t *hit;
    float *t;
    rg_dtype precision;
    double radius;
} probing;

RG_KERNEL void aim_sound_probe(const probing *p, int64_t i) {
    int64_t line = i % PROBES / REACH_SIDE;
    double z = 1 - 2.0 / REACH_SIDE * (double)line, sine, cosine;
    sine_cosine_of_turns((double)(i % REACH_SIDE) / REACH_SIDE - 0.5, &sine, &cosine);
    vec3 origin = read_point(p->microphones, p->precision, i / PROBES);
    vec3 direction = make3(root(1 - z * z) * cosine, root(1 - z * z) * sine, z);
    write_point(p->origins, p->precision, i, origin);
    write_point(p->directions, p->precision, i, direction);
    if (!p->box)
        return;
    ints wall;
    p->t[i] = (float)leave_box(read_point(p->box, p->precision, 0), origin, direction, &wall);
    p->hit[i] = (int32_t)wall;
}

RG_TASK(aim_sound_probe, probing)

RG_KERNEL void measure_sound_reach(const probing *p, int64_t mic) {
    double cubes = 0;
    for (int cell = 0; cell < REACH_CELLS; cell++) {
        double reach = p->radius;
        for (int corner = 0; corner < 4; corner++) {
            int64_t probe = mic * PROBES + (int64_t)(cell / REACH_SIDE + corner / 2) * REACH_SIDE +
                            (cell + corner % 2) % REACH_SIDE;
            reach = p->hit[probe] < 0 ? reach : smaller(SAG * p->t[probe], reach);
        }
        rg_write_real(p->reach, p->precision, mic * REACH_WIDTH + cell, reach);
        cubes += reach * reach * reach;
    }
    rg_write_real(p->reach, p->precision, mic * REACH_WIDTH + REACH_CELLS,
                  cubes > 1e-30 ? REACH_CELLS / (4 * RG_PI / 3 * cubes) : 0);
}

RG_TASK(measure_sound_reach, probing)

#if RG_HOST
#include "backend/check.h"
#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "scene/search.h"

RG_ROW_BUILDS(rg_sound_takeoff_kernel);
RG_ROW_BUILDS(rg_sound_leg_kernel);
RG_ROW_BUILDS(rg_sound_damping_kernel);

/* A batch has room for a term from each leg of each ray at each microphone. */
enum { MOST_TERMS = 1 << 20, LEAST_RAYS = 256, MOST_LEGS = 8, MOST_MICROPHONES = 1 << 16 };

static rg_status find_reach(rg_job *job, rg_arena *arena) {
    int64_t count = rg_dim(&job->dims, 'R');
    size_t size = rg_dtype_size(job->precision), probes = (size_t)count * PROBES;
    probing p = {job->ports[TAIL_MICROPHONES].value, job->ports[TAIL_BOX].value,
                 .precision = job->precision, .radius = job->options[TAIL_OPTIONS + TAIL_RADIUS]};
    p.reach = job->ports[TAIL_REACH].value =
        rg_arena_take(arena, (size_t)count * REACH_WIDTH * size);
    size_t mark = arena->used;
    p.origins = rg_arena_take(arena, 3 * probes * size);
    p.directions = rg_arena_take(arena, 3 * probes * size);
    p.hit = rg_arena_take(arena, probes * sizeof *p.hit);
    p.t = rg_arena_take(arena, probes * sizeof *p.t);
    rg_job rows = {.rows = count * PROBES, .watch = {job->watch.context, job->watch.start, 0}};
    rg_ray_batch batch = {job->object ? &((const rg_scene *)job->object)->world : NULL,
                          job->precision,
                          {p.origins, .length = rows.rows, .width = 3},
                          {p.directions, .length = rows.rows, .width = 3},
                          .id = p.hit,
                          .t = p.t};
    launch_aim_sound_probe(arena, rows.rows, &p);
    if (job->object)
        RG_TRY(rg_search_rows(&rows, &batch, NULL, NULL, arena));
    launch_measure_sound_reach(arena, count, &p);
    arena->used = mark;
    return RG_OK;
}

/* Follows one chunk of rays to their ends. Without `sums`, they only gather their cotangents. */
static rg_status fly_sound(rg_flight flight, rg_sums *sums, rg_watch watch, rg_arena *arena) {
    rg_job *job = &flight.job, takeoff = *job;
    takeoff.pass = RG_FORWARD;
    takeoff.wanted = takeoff.outputs = 0;
    rg_run_quietly(&rg_sound_takeoff_kernel, &takeoff, job->rows, arena);
    int32_t going = 1;
    job->ports[TAIL_GOING].value = arena->queue ? NULL : &going;
    job->wanted = sums ? job->wanted : 0;
    job->chunk_first = 0;
    job->chunk_rows = job->rows;
    int64_t legs = (int64_t)job->options[TAIL_OPTIONS + TAIL_BOUNCES] + 1;
    for (int64_t leg = 0; leg < legs && going; leg += flight.legs) {
        going = arena->queue != NULL;
        flight.legs = (int)RG_MIN(rg_dim(&job->dims, TAIL_LEGS_AT_ONCE), legs - leg);
        if (sums)
            rg_begin_terms(sums, job, arena);
        rg_fly_on(&flight, leg, arena);
        if (sums)
            rg_add_terms(sums, job, false, arena);
        RG_TRY(rg_report_progress(&watch, sums ? (double)leg / (double)legs : 0));
    }
    return RG_OK;
}

static rg_status follow_sound(const rg_job *given, rg_arena *arena) {
    bool moves =
        given->pass != RG_FORWARD &&
        given->wanted & (RG_BIT(TAIL_BOX) | RG_BIT(SCENE_VERTICES) | RG_BIT(SCENE_TRANSFORMS));
    const rg_stage stage = {
        &rg_sound_leg_kernel,
        .ports = {
            RG_SOUND_WALL_PORTS(0, 1, "L"), [TAIL_ENERGY] = {.terms = moves ? 3 : 1, .times = "LR"},
            [TAIL_VISITS] = {.terms = 1, .times = "L"}, [TAIL_BOX] = {.terms = 3, .times = "L"},
            [SCENE_VERTICES] = {.terms = 6, .times = "L"},
            [SCENE_TRANSFORMS] = {.terms = 2, .times = "L"}}};
    rg_flight flight = {*given, .reals = moves ? STATE_SOUND_REALS : STATE_DELAY,
                        .leg = &rg_sound_leg_kernel};
    rg_job *job = &flight.job;
    rg_set_dim(&job->dims, TAIL_MOVES, moves);
    memcpy(job->options + TAIL_OPTIONS, given->options, (TAIL_RADIUS + 1) * sizeof(double));
    job->options[RAYS_SAMPLES] = given->options[TAIL_RAYS];
    job->options[RAYS_SEED] = given->options[TAIL_SEED];
    RG_TRY(find_reach(job, arena));

    int64_t rays = (int64_t)given->options[TAIL_RAYS], sources = rg_dim(&job->dims, 'T');
    int64_t most = RG_MAX(MOST_TERMS / RG_MAX(rg_dim(&job->dims, 'R'), 1), LEAST_RAYS);
    job->rows = most = RG_MIN(RG_MIN(most, RG_CHUNK_ROWS), rays);
    int64_t legs = MOST_TERMS / (most * RG_MAX(rg_dim(&job->dims, 'R'), 1));
    rg_set_dim(&job->dims, TAIL_LEGS_AT_ONCE, RG_MIN(RG_MAX(legs, 1), MOST_LEGS));
    rg_reserve_flight(&flight, most, arena);
    rg_sums sums;
    rg_open_sums(&sums, &stage, job, arena);
    rg_watch watch = {given->watch.context, given->watch.start, 0};
    for (int64_t source = 0; source < sources && !arena->measuring; source++)
        for (int64_t first = 0; first < rays; first += most) {
            watch.start += watch.span;
            job->rows = RG_MIN(most, rays - first);
            watch.span = given->watch.span * (double)job->rows / (double)(rays * sources);
            rg_set_dim(&job->dims, TAIL_SOURCE, source);
            rg_set_dim(&job->dims, FLIGHT_FIRST_RAY, first);
            rg_set_dim(&job->dims, TAIL_REPLAYS, 0);
            if (job->pass == RG_VJP) {
                RG_TRY(fly_sound(flight, NULL, watch, arena));
                rg_set_dim(&job->dims, TAIL_REPLAYS, 1);
            }
            RG_TRY(fly_sound(flight, &sums, watch, arena));
        }
    rg_close_sums(&sums, arena);
    return RG_OK;
}

/* clang-format off */
#define SCENE_ARRAYS \
    RG_FROM_SCENE("vertices", "V,3", RG_REAL, RG_SCENE_VERTICES), \
    RG_FROM_SCENE("transforms", "S,4,4", RG_REAL, RG_SCENE_TRANSFORMS), RG_MIRROR_SCENE_ARRAYS
#define RAY_PORTS(geometry, scene) RG_MIRROR_PORTS(geometry, scene, NULL), RG_FLIGHT_PORTS(scene)
#define RAY_OPTIONS \
    {"rays", 1000, 1, 1e9, true}, {"seed", 0, 0, 0x1p53, true}, {"max_bounces", 20, 0, 1e6, true}
/* clang-format on */

/* These arrays follow a shoebox's size, or a scene's vertices and transforms. */
enum { SOURCES, MICROPHONES, MATERIAL_ID, WALLS, PATTERNS = WALLS + WALL_ARRAYS };
enum { ENERGY = PATTERNS + 2 * PATTERN_ARRAYS, UNDAMPED, SCENE };

static rg_status count_bins(const rg_call *call, rg_plan *plan) {
    int64_t microphones = rg_dim(&plan->dims, 'R');
    double links = (double)rg_dim(&plan->dims, 'T') * (double)microphones;
    if (microphones > MOST_MICROPHONES || links * call->options[TAIL_BINS] > 1 << 28)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "the tail is limited to 2^16 microphones and 2^28 intervals in all; take "
                       "fewer links in one call");
    rg_set_dim(&plan->dims, 'O', (int64_t)links);
    rg_set_dim(&plan->dims, 'J', (int64_t)call->options[TAIL_BINS]);
    int first = (plan->op->holder ? 2 : 1) + PATTERNS;
    RG_TRY(rg_resolve_sound_pattern(plan, first));
    RG_TRY(rg_resolve_sound_pattern(plan, first + PATTERN_ARRAYS));
    return rg_resolve_bands(plan);
}

static rg_status check_tail(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    const rg_array *size = call->arrays;
    if (plan->op->holder)
        return rg_check_sound_walls(call, 2 + WALLS, arena);
    RG_TRY(rg_check_shoebox(size, size + 1 + SOURCES, "sources", arena));
    RG_TRY(rg_check_shoebox(size, size + 1 + MICROPHONES, "microphones", arena));
    return rg_check_sound_walls(call, 1 + WALLS, arena);
}

/* clang-format off */
#define TAIL_ARRAYS(faces, flags) \
    {"sources", "T,3", RG_FIRST_OPTIONAL}, {"microphones", "R,3", RG_FIRST_OPTIONAL}, \
    {"material_id", faces, RG_OPTIONAL, RG_INDEX, 'M'}, RG_SOUND_WALL_ARRAYS, \
    {"source_orientation", "T,3", RG_OPTIONAL}, {"source_omni", "T", RG_OPTIONAL}, \
    {"source_table", "H,A,K", RG_OPTIONAL | RG_BY_CELL}, \
    {"microphone_orientation", "R,3", RG_OPTIONAL}, {"microphone_omni", "R", RG_OPTIONAL}, \
    {"microphone_table", "I,D,K", RG_OPTIONAL | RG_BY_CELL}, \
    {"energy", "O,J,K", RG_OUTPUT | RG_DIFFERENTIABLE | (flags)}, \
    {"undamped", "O,J,K", RG_INTERNAL | RG_DIFFERENTIABLE}
#define TAIL_OPTION_SPECS \
    RAY_OPTIONS, {"max_order", 3, -1, 1e6, true}, {"bins", 100, 1, 1 << 20, true}, \
    {"interval", 0.002, 1e-9, 1e9}, RG_SOUND_SPEED_OPTION, {"radius", 0.5, 1e-9, 1e9}
/* The arrays begin at `at`, and the other arguments are the ports of the room. */
#define TAIL_STAGES(at, ...) \
    {.procedure = follow_sound, .differentiates = true, .rows = 'O', .slots = 'J', \
     .ports = {__VA_ARGS__, RG_SOUND_WALL_PORTS((at) + WALLS, 1, ""), \
               [TAIL_ENERGY] = {RG_WRITES, (at) + UNDAMPED}, \
               [PATH_SOURCE] = {RG_READS, (at) + SOURCES}, \
               [TAIL_MICROPHONES] = {RG_READS, (at) + MICROPHONES}, \
               [PATH_FACE_MATERIAL] = {RG_READS, (at) + MATERIAL_ID}, \
               [TAIL_SOURCE_PATTERN] = {RG_READS, (at) + PATTERNS}, \
               {RG_READS, (at) + PATTERNS + 1}, {RG_READS, (at) + PATTERNS + 2}, \
               {RG_READS, (at) + PATTERNS + 3}, {RG_READS, (at) + PATTERNS + 4}, \
               {RG_READS, (at) + PATTERNS + 5}}}, \
    {.kernel = &rg_sound_damping_kernel, .rows = 'O', .slots = 'J', \
     .ports = {[WALL_AIR] = {RG_READS, (at) + WALLS + 3, 1, 0, "K"}, \
               {RG_READS, (at) + UNDAMPED}, {RG_WRITES, (at) + ENERGY}}}
/* clang-format on */

const rg_op rg_op_late_energy = {
    .name = "late_energy",
    .holder = &rg_scene_holder,
    .arrays = {RG_HELD_BY_SCENE("vertices", "V,3", RG_SCENE_VERTICES),
               RG_HELD_BY_SCENE("transforms", "S,4,4", RG_SCENE_TRANSFORMS),
               TAIL_ARRAYS("G", RG_REPLAYED), RG_MIRROR_SCENE_ARRAYS},
    .options = {TAIL_OPTION_SPECS},
    .resolve = count_bins,
    .check = check_tail,
    .stages = {TAIL_STAGES(2, RAY_PORTS(0, 2 + SCENE))}};

RG_TYPED_METHODS(rg_scene_late_energy, late_energy, rg_scene, rg_mesh_late_energy)

const rg_op rg_op_shoebox_late_energy = {
    .name = "shoebox_late_energy",
    .arrays = {{"size", "3", RG_DIFFERENTIABLE}, TAIL_ARRAYS("6", 0)},
    .options = {TAIL_OPTION_SPECS},
    .resolve = count_bins,
    .check = check_tail,
    .stages = {TAIL_STAGES(1, [TAIL_BOX] = {RG_READS, 0})}};

RG_TYPED_FUNCTIONS(rg_acoustics_shoebox_late_energy, shoebox_late_energy, rg_shoebox_late_energy)

enum { WALK_MATERIAL_ID = SOURCES + 1, VISITS, WALK_SCENE };

static rg_status count_materials(const rg_call *call, rg_plan *plan) {
    rg_set_dim(&plan->dims, 'M', (int64_t)call->options[WALK_MATERIALS]);
    rg_set_dim(&plan->dims, 'O', (int64_t)call->options[WALK_MATERIALS] + 1);
    rg_set_dim(&plan->dims, 'K', 1);
    rg_set_dim(&plan->dims, 'R', 0);
    return RG_OK;
}

const rg_op rg_op_diffuse_walk = {
    .name = "diffuse_walk",
    .holder = &rg_scene_holder,
    .arrays = {{"sources", "T,3", RG_FIRST_OPTIONAL},
               {"material_id", "G", RG_OPTIONAL, RG_INDEX, 'M'},
               {"visits", "O,2", RG_OUTPUT},
               SCENE_ARRAYS},
    .options = {RAY_OPTIONS, {"materials", 1, 1, 1 << 28, true}},
    .resolve = count_materials,
    .stages = {{.procedure = follow_sound,
                .ports = {RAY_PORTS(WALK_SCENE, WALK_SCENE + 2),
                          [TAIL_VISITS] = {RG_WRITES, VISITS}, [PATH_SOURCE] = {RG_READS, SOURCES},
                          [PATH_FACE_MATERIAL] = {RG_READS, WALK_MATERIAL_ID}}}}};

RG_TYPED_QUERY(rg_scene_diffuse_walk, diffuse_walk, rg_scene, rg_diffuse_walk)
#endif
