/* The operation accumulate_reflections. Rays carry their fields and add them where they cross the
 * grid. For derivatives they fly again and only record that; each crossing is then an exact path to
 * a fixed point. */
#include "backend/atomic.h"
#include "backend/task.h"
#include "propagate/flight.h"

/* Of one flight: for each leg, a term for each place in flight. */
typedef struct crossings {
    int32_t *cells; /* -1 for none */
    int64_t rays, legs;
    uint64_t *tallies; /* by cell, from index 1 */
    int32_t *counts;
} crossings;

RG_KERNEL void blank_crossings(const crossings *c, int64_t begin, int64_t end) {
    for (int64_t leg = 0; leg < c->legs; leg++)
        for (int64_t i = begin; i < end; i++)
            c->cells[leg * c->rays + i] = -1;
}

RG_RANGE_TASK(blank_crossings, crossings)

RG_KERNEL void tally_crossing(const crossings *c, int64_t term) {
    if (c->cells[term] >= 0)
        rg_add_word(&c->tallies[c->cells[term] + 1], 1);
}

RG_TASK(tally_crossing, crossings)

RG_KERNEL void write_crossing_count(const crossings *c, int64_t cell) {
    c->counts[cell] = (int32_t)RG_MIN(c->tallies[cell + 1], (uint64_t)INT32_MAX);
}

RG_TASK(write_crossing_count, crossings)

/* One leg's crossings, and the same without gaps. */
typedef struct packing {
    const int32_t *cells, *rays, *faces;
    const char *records;
    int32_t *places, *packed_cells, *packed_rays, *packed_faces;
    char *targets, *weights;
    int32_t first_ray, slots, leg;
    rg_dtype precision;
} packing;

RG_KERNEL void mark_crossing(const packing *p, int64_t i) { p->places[i] = p->cells[i] >= 0; }

RG_TASK(mark_crossing, packing)

RG_KERNEL void copy_record(const packing *p, rg_dtype precision, int64_t from, int64_t to) {
    for (int k = 0; k < RECORD_WIDTH; k++)
        rg_write_real(k < 3 ? p->targets : p->weights, precision, k < 3 ? 3 * to + k : to,
                      rg_read_real(p->records, precision, from * RECORD_WIDTH + k));
}

RG_KERNEL void pack_crossing(const packing *p, int64_t i) {
    if (p->cells[i] < 0)
        return;
    int64_t at = p->places[i] - 1, ray = p->rays[i];
    p->packed_cells[at] = p->cells[i];
    p->packed_rays[at] = p->first_ray + p->rays[i];
    for (int32_t slot = 0; slot < p->leg; slot++)
        p->packed_faces[at * p->leg + slot] = p->faces[ray * p->slots + slot];
    if (p->precision == RG_FLOAT32)
        copy_record(p, RG_FLOAT32, i, at);
    else
        copy_record(p, RG_FLOAT64, i, at);
}

RG_TASK(pack_crossing, packing)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "propagate/emitter_arrays.h"
#include "scene/scene.h"

RG_ROW_BUILDS(rg_exact_kernel);

extern const rg_op rg_op_accumulate_reflections;

typedef struct map_run {
    rg_flight flight;
    crossings terms;
    int64_t first, end, most; /* the window's rays, and those of a flight */
} map_run;

static void *take_terms(const map_run *m, int64_t width, size_t size, rg_arena *arena) {
    return rg_arena_take(arena, (size_t)(m->most * width) * size);
}

static void begin_run(map_run *m, const rg_job *job, int64_t most, rg_arena *arena) {
    int legs = (int)rg_dim(&job->dims, 'B') + 1;
    m->flight = (rg_flight){rg_emitter_job(job, job->options + RAYS_BOUNCES), true, legs,
                            .before = &RG_TASK_OF(blank_crossings), .arguments = &m->terms};
    const double *options = m->flight.job.options;
    m->first = (int64_t)options[RAYS_FIRST];
    m->end = m->first + (int64_t)options[RAYS_COUNT];
    m->most = RG_MIN(m->end - m->first, most);
    m->terms = (crossings){take_terms(m, legs, sizeof(int32_t), arena), .legs = legs};
    m->flight.job.ports[MAP_CELLS].value = m->terms.cells;
    rg_reserve_flight(&m->flight, m->most, arena);
}

static void fly_chunk(map_run *m, int64_t first, rg_arena *arena) {
    m->terms.rays = RG_MIN(m->most, m->end - first);
    rg_fly(&m->flight, first, m->terms.rays, arena);
}

static rg_status report(const map_run *m, int64_t first) {
    double done = (double)(first + m->terms.rays - m->first);
    return rg_report_progress(&m->flight.job.watch, done / (double)RG_MAX(m->end - m->first, 1));
}

/* On the host, threads would only fight over the counters. */
static void tally(const crossings *c, rg_arena *arena) {
    int64_t terms = c->rays * c->legs;
    if (arena->queue)
        launch_tally_crossing(arena, terms, c);
    for (int64_t term = 0; !arena->queue && term < terms; term++)
        c->tallies[c->cells[term] + 1]++;
}

static rg_status add_fields(const rg_job *job, rg_arena *arena) {
    int64_t cells = job->ports[MAP_POWER].length;
    rg_scatter widest = {NULL, cells, job->wanted & RG_BIT(MAP_FIELD) ? 6 : 1, job->precision,
                         (int)rg_dim(&job->dims, 'B') + 1};
    map_run m;
    begin_run(&m, job, rg_scatter_batch_rows(&widest, arena), arena);
    rg_scatter sums[2];
    int count = 0;
    for (int port = MAP_POWER; port <= MAP_FIELD; port++) {
        rg_port_data *data = &m.flight.job.ports[port];
        if (!(job->wanted & RG_BIT(port)))
            continue;
        rg_scatter *sum = &sums[count++];
        *sum = (rg_scatter){data->value, cells, data->width, job->precision, m.flight.legs};
        rg_scatter_reserve(sum, m.most, m.end - m.first > m.most, arena);
        sum->term_index = m.terms.cells;
        data->term_value = sum->term_value;
    }
    bool counts = job->wanted & RG_BIT(MAP_COUNT);
    size_t tally_bytes = counts ? (size_t)(cells + 1) * sizeof(uint64_t) : 0;
    m.terms.counts = job->ports[MAP_COUNT].value;
    m.terms.tallies = rg_arena_take(arena, tally_bytes);
    if (arena->measuring)
        return RG_OK;
    rg_fill(arena, m.terms.tallies, 0, tally_bytes);
    for (int64_t first = m.first, last = false; !last; first += m.most) {
        fly_chunk(&m, first, arena);
        last = first + m.terms.rays == m.end;
        for (int i = 0; i < count; i++)
            rg_scatter_add(&sums[i], m.terms.rays, first == m.first, last, arena);
        if (counts)
            tally(&m.terms, arena);
        RG_TRY(report(&m, first));
    }
    launch_write_crossing_count(arena, counts ? cells : 0, &m.terms);
    return RG_OK;
}

static rg_port_data packed(void *values, int32_t width) {
    return (rg_port_data){values, .width = width};
}

/* Returns the rows to evaluate: on a device, which keeps the count to itself, all. */
static int64_t pack_leg(const map_run *m, packing *p, int32_t leg, rg_arena *arena) {
    const rg_port_data *ports = m->flight.job.ports;
    int64_t rays = m->terms.rays, at = leg * rays;
    p->leg = leg;
    p->cells = m->terms.cells + at;
    p->rays = (const int32_t *)ports[MAP_RECORDED_RAYS].value + at;
    p->records = (const char *)ports[MAP_RECORDS].value +
                 (size_t)at * RECORD_WIDTH * rg_dtype_size(p->precision);
    if (arena->queue) {
        rg_fill(arena, p->packed_cells, 0xff, (size_t)rays * sizeof(int32_t));
        rg_fill(arena, p->packed_faces, 0xff, (size_t)(rays * leg) * sizeof(int32_t));
        rg_fill(arena, p->packed_rays, 0, (size_t)rays * sizeof(int32_t));
    }
    size_t mark = arena->used;
    launch_mark_crossing(arena, rays, p);
    rg_scan(p->places, rays, arena);
    arena->used = mark;
    launch_pack_crossing(arena, rays, p);
    return arena->queue || arena->measuring ? rays : p->places[rays - 1];
}

static rg_status differentiate(const rg_job *job, rg_arena *arena) {
    map_run m;
    begin_run(&m, job, RG_CHUNK_ROWS, arena);
    size_t id = sizeof(int32_t), size = rg_dtype_size(job->precision);
    int32_t slots = m.flight.legs - 1;
    packing p = {.slots = slots, .precision = job->precision};
    p.places = take_terms(&m, 1, id, arena);
    p.packed_cells = take_terms(&m, 1, id, arena);
    p.packed_rays = take_terms(&m, 1, id, arena);
    p.packed_faces = take_terms(&m, slots, id, arena);
    p.targets = take_terms(&m, 3, size, arena);
    p.weights = take_terms(&m, 1, size, arena);

    rg_job paths = m.flight.job;
    paths.rows = m.most;
    paths.ports[PATH_ACTIVE] = paths.ports[EXACT_SLOT_MATERIAL] = (rg_port_data){0};
    paths.ports[EXACT_TARGET] = packed(p.targets, 3);
    paths.ports[EXACT_RAY] = packed(p.packed_rays, 1);
    paths.ports[EXACT_CELL] = packed(p.packed_cells, 1);
    paths.ports[EXACT_WEIGHT] = packed(p.weights, 1);
    rg_stage stage = rg_op_accumulate_reflections.stages[0];
    stage.kernel = &rg_exact_kernel;
    rg_sums sums;
    rg_open_sums(&sums, &stage, &paths, arena);

    rg_port_data *flying = m.flight.job.ports;
    flying[MAP_RECORDS].value = take_terms(&m, (int64_t)m.flight.legs * RECORD_WIDTH, size, arena);
    flying[MAP_RECORDED_RAYS].value = take_terms(&m, m.flight.legs, id, arena);
    p.faces = flying[PATH_FACES].value = take_terms(&m, slots, id, arena);
    for (int64_t first = m.first; first < m.end; first += m.most) {
        fly_chunk(&m, first, arena);
        p.first_ray = job->rows > 1 ? (int32_t)first : 0;
        for (int32_t leg = job->options[MAP_LINE_OF_SIGHT] == 0; leg <= slots; leg++) {
            rg_set_dim(&paths.dims, 'B', leg);
            paths.ports[PATH_FACES] = paths.ports[EXACT_MET_FACES] = packed(p.packed_faces, leg);
            RG_TRY(rg_add_to_sums(&sums, &paths, pack_leg(&m, &p, leg, arena), arena));
        }
        if (arena->measuring)
            break;
        RG_TRY(report(&m, first));
    }
    rg_close_sums(&sums, arena);
    return RG_OK;
}

static rg_status accumulate_rays(const rg_job *job, rg_arena *arena) {
    return job->pass == RG_FORWARD ? add_fields(job, arena) : differentiate(job, arena);
}

static rg_status resolve_map(const rg_call *call, rg_plan *plan) {
    RG_TRY(rg_resolve_grid(call, plan));
    return rg_resolve_emitter(call, plan, call->options + RAYS_BOUNCES);
}

enum { POWER = EMITTER_ARRAYS, FIELD, COUNT, SCENE };

const rg_op rg_op_accumulate_reflections = {
    .name = "accumulate_reflections",
    .holder = &rg_scene_holder,
    .arrays = {RG_EMITTER_ARRAYS(0),
               {"power", "J,I", RG_OUTPUT | RG_DIFFERENTIABLE | RG_REPLAYED | RG_BY_CELL},
               {"field", "J,I,3,2",
                RG_OUTPUT | RG_DIFFERENTIABLE | RG_REPLAYED | RG_COMPLEX | RG_BY_CELL},
               {"count", "J,I", RG_OUTPUT | RG_BY_CELL, RG_INDEX},
               RG_MIRROR_SCENE_ARRAYS},
    .options = {RG_GRID_OPTIONS,
                RG_EMITTER_OPTIONS,
                {"include_los", 1, 0, 1, true},
                {"rr_depth", 0, 0, 1 << 30, true},
                {"rr_prob", 0.95, 0, 1},
                {"stop_threshold", 0, 0, 1e30}},
    .resolve = resolve_map,
    .check = rg_check_materials,
    .stages = {{.procedure = accumulate_rays,
                .differentiates = true,
                .rows = 'N',
                .ports = {RG_EMITTER_PORTS(SCENE), [MAP_POWER] = {RG_WRITES, POWER, 1},
                          [MAP_FIELD] = {RG_WRITES, FIELD, 1}, [MAP_COUNT] = {RG_WRITES, COUNT}}}}};

RG_TYPED_METHODS(rg_scene_accumulate_reflections, accumulate_reflections, rg_scene,
                 rg_reflection_map)
#endif
