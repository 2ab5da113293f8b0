/* Decides which exact paths exist: chooses their faces, finds those that they meet, and tests their
 * legs. */
#include "accel/ray_search.h"
#include "backend/task.h"
#include "propagate/epc.h"

enum { MOST_PROBED = 4, IGNORED = 3 }; /* coincident faces; a leg's two ends and one more group */

typedef struct judgment {
    rg_port_data expected, active, final_groups;
    const int32_t *groups;
    int32_t *traced, *met, *probed, *ignored, *legs, *blocked_leg, *blocker;
    uint8_t *valid;
    int32_t *counts, *met_groups, *blocked_group;
    int32_t slots;
    bool has_seeds, has_planes;
} judgment;

RG_KERNEL int32_t group_of(const judgment *j, int32_t face) {
    return j->groups && face >= 0 ? RG_MAX(j->groups[face], -1) : -1;
}

RG_KERNEL bool are_one_wall(const judgment *j, int32_t a, int32_t b) {
    return a == b || (group_of(j, a) >= 0 && group_of(j, a) == group_of(j, b));
}

RG_KERNEL void choose_faces(const judgment *j, int64_t row) {
    const int32_t *expected = (const int32_t *)j->expected.value;
    int32_t *traced = j->traced + row * j->slots;
    bool active = rg_is_active(&j->active, row), valid = active, goes_on = active;
    for (int32_t slot = 0; slot < j->slots; slot++) {
        int32_t face =
            expected && active ? expected[rg_row_in(&j->expected, row) * j->slots + slot] : -1;
        goes_on &= j->has_planes || face >= 0;
        if (j->has_seeds)
            valid &= traced[slot] >= 0 && (face < 0 || are_one_wall(j, face, traced[slot]));
        else
            traced[slot] = goes_on ? face : -1;
    }
    j->valid[row] = valid;
}

RG_TASK(choose_faces, judgment)

RG_KERNEL int32_t face_met(const judgment *j, int64_t at) {
    for (int k = 0; j->met[at] == OFF_ITS_FACE && j->probed && k < MOST_PROBED; k++) {
        int32_t face = j->probed[at * MOST_PROBED + k];
        if (face >= 0 && face != RG_INERT_SEGMENT && are_one_wall(j, j->traced[at], face))
            return face;
    }
    return j->met[at];
}

RG_KERNEL void list_legs(const judgment *j, int64_t row) {
    int32_t *ignored = j->ignored + row * (j->slots + 1) * IGNORED, count = 0;
    for (int k = 0; k < (j->slots + 1) * IGNORED; k++)
        ignored[k] = -1;
    for (int64_t slot = 0, at = row * j->slots; j->valid[row] && slot < j->slots; slot++, at++) {
        int32_t face = j->met[at] = face_met(j, at);
        j->valid[row] = face != OFF_ITS_FACE;
        ignored[slot * IGNORED + 1] = ignored[(slot + 1) * IGNORED] = RG_MAX(face, -1);
        count += j->has_planes || face >= 0;
    }
    if (j->final_groups.value) {
        int32_t group = ((const int32_t *)j->final_groups.value)[rg_row_in(&j->final_groups, row)];
        ignored[count * IGNORED + 2] = group >= 0 && group < INT32_MAX ? RG_GROUP_ENTRY(group) : -1;
    }
    j->legs[row] = count + 1;
}

RG_TASK(list_legs, judgment)

RG_KERNEL void report_path(const judgment *j, int64_t row) {
    bool valid = j->valid[row];
    if (j->counts)
        j->counts[row] = valid ? j->legs[row] - 1 : 0;
    if (j->blocked_group)
        j->blocked_group[row] = group_of(j, j->blocker[row]);
    for (int64_t at = row * j->slots; at < (row + 1) * j->slots; at++) {
        j->traced[at] = valid ? j->traced[at] : -1;
        j->met[at] = valid ? j->met[at] : -1;
        if (j->met_groups)
            j->met_groups[at] = group_of(j, j->met[at]);
    }
}

RG_TASK(report_path, judgment)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "propagate/flight.h"
#include "scene/search.h"
#include "visibility/sight.h"

RG_ROW_BUILDS(rg_solved_kernel);

static rg_port_data own_rows(const rg_job *job, void *values, int64_t width) {
    return (rg_port_data){values, .length = job->rows, .width = (int32_t)width};
}

static void *take_rows(const rg_job *job, int64_t width, size_t size, rg_arena *arena) {
    return rg_arena_take(arena, (size_t)(job->rows * width) * size);
}

static void *output_or_room(const rg_job *job, int port, int64_t width, size_t size,
                            rg_arena *arena) {
    return job->wanted & RG_BIT(port) ? job->ports[port].value : take_rows(job, width, size, arena);
}

/* With its geometry and inputs, and none of its results. */
static rg_job bare_job(const rg_job *job) {
    rg_job bare = *job;
    memset(bare.ports + JUDGE_COUNT, 0, (MATERIAL_PORTS_END - JUDGE_COUNT) * sizeof *bare.ports);
    memset(bare.ports + FLIGHT_PORTS_END, 0,
           (RG_MAX_PORTS - FLIGHT_PORTS_END) * sizeof *bare.ports);
    bare.watch.span = 0;
    return bare;
}

static rg_status trace_seeds(const rg_job *job, const judgment *j, rg_arena *arena) {
    size_t mark = arena->used;
    rg_job seeds = bare_job(job);
    seeds.ports[PATH_FACES] = own_rows(job, j->traced, j->slots);
    seeds.wanted = seeds.outputs = RG_BIT(PATH_FACES);
    rg_status status = rg_trace_chains(&seeds, false, arena);
    arena->used = mark;
    return status;
}

/* `probes` are the starts of segments and their ends, or NULL. */
static rg_status solve(const rg_job *job, const judgment *j, void *points, void *const *probes,
                       rg_arena *arena) {
    rg_job rows = bare_job(job);
    rows.ports[PATH_FACES] = own_rows(job, j->traced, j->slots);
    rows.ports[PATH_ACTIVE] = rows.ports[SOLVED_VALID] = own_rows(job, j->valid, 1);
    rows.ports[SOLVED_POINTS] = own_rows(job, points, (int64_t)3 * (j->slots + 2));
    rows.ports[SOLVED_FACES] = own_rows(job, j->met, j->slots);
    for (int end = 0; end < 2; end++)
        rows.ports[SOLVED_PROBES + end] = own_rows(job, probes[end], (int64_t)3 * j->slots);
    rows.wanted = rows.outputs = RG_BIT(SOLVED_VALID);
    return rg_run_stage(&(rg_stage){.kernel = &rg_solved_kernel}, &rows, arena);
}

static rg_status probe(const rg_job *job, const judgment *j, void *const *probes, rg_arena *arena) {
    rg_job rows = bare_job(job);
    rows.rows *= j->slots;
    rg_segment_rules rules = {
        .least_size = rg_least_point_size(job->object),
        .lists_hits = true,
        .lists = {j->probed, take_rows(&rows, MOST_PROBED, sizeof(float), arena), MOST_PROBED}};
    rg_ray_batch batch = {&((const rg_scene *)job->object)->world,
                          job->precision,
                          own_rows(&rows, probes[0], 3),
                          own_rows(&rows, probes[1], 3),
                          .id = take_rows(&rows, 1, sizeof(int32_t), arena),
                          .segments = &rules};
    rg_fill(arena, j->probed, 0xff, (size_t)rows.rows * MOST_PROBED * sizeof(int32_t));
    return rg_search_rows(&rows, &batch, NULL, NULL, arena);
}

static rg_status test_legs(const rg_job *job, const judgment *j, void *points, rg_arena *arena) {
    rg_job chains = *job;
    memset(chains.ports, 0, sizeof chains.ports);
    rg_port_data *p = chains.ports;
    p[LINKS_POINTS] = own_rows(job, points, (int64_t)3 * (j->slots + 2));
    p[LINKS_LENGTH] = own_rows(job, j->legs, 1);
    p[LINKS_SIGHT + SIGHT_IGNORE] = own_rows(job, j->ignored, (int64_t)IGNORED * (j->slots + 1));
    p[LINKS_SIGHT + SIGHT_GROUPS] = job->ports[JUDGE_GROUPS];
    p[LINKS_SIGHT + SIGHT_ACTIVE] = p[LINKS_VISIBLE] = own_rows(job, j->valid, 1);
    p[LINKS_SEGMENT] = own_rows(job, j->blocked_leg, 1);
    p[LINKS_PRIM] = own_rows(job, j->blocker, 1);
    uint32_t reasons =
        RG_BIT(JUDGE_BLOCKER) | RG_BIT(JUDGE_BLOCKED_GROUP) | RG_BIT(JUDGE_BLOCKED_LEG);
    chains.wanted = job->wanted & reasons ? RG_BIT(LINKS_PRIM) : 0;
    return rg_follow_chains(&chains, arena);
}

rg_status rg_judge_paths(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    size_t id = sizeof(int32_t), size = rg_dtype_size(job->precision);
    int64_t slots = rg_dim(&job->dims, 'B');
    bool has_groups = p[JUDGE_GROUPS].value, has_planes = p[PATH_PLANE_POINTS].value;
    judgment j = {p[JUDGE_EXPECTED],
                  p[PATH_ACTIVE],
                  p[JUDGE_FINAL_GROUPS],
                  p[JUDGE_GROUPS].value,
                  .counts = p[JUDGE_COUNT].value,
                  .met_groups = p[JUDGE_MET_GROUPS].value,
                  .blocked_group = p[JUDGE_BLOCKED_GROUP].value,
                  .slots = (int32_t)slots,
                  .has_seeds = p[PATH_DIRECTION].value && !has_planes,
                  .has_planes = has_planes};
    j.traced = output_or_room(job, PATH_FACES, slots, id, arena);
    j.met = output_or_room(job, JUDGE_MET, slots, id, arena);
    j.valid = output_or_room(job, JUDGE_VALID, 1, 1, arena);
    j.blocked_leg = output_or_room(job, JUDGE_BLOCKED_LEG, 1, id, arena);
    j.blocker = output_or_room(job, JUDGE_BLOCKER, 1, id, arena);
    if (j.has_seeds)
        RG_TRY(trace_seeds(job, &j, arena));
    launch_choose_faces(arena, job->rows, &j);

    void *points = take_rows(job, 3 * (slots + 2), size, arena), *probes[2] = {NULL, NULL};
    for (int end = 0; end < 2 && has_groups; end++)
        probes[end] = take_rows(job, 3 * slots, size, arena);
    RG_TRY(solve(job, &j, points, probes, arena));
    if (has_groups) {
        j.probed = take_rows(job, slots * MOST_PROBED, id, arena);
        RG_TRY(probe(job, &j, probes, arena));
    }
    j.ignored = take_rows(job, (slots + 1) * IGNORED, id, arena);
    j.legs = take_rows(job, 1, id, arena);
    launch_list_legs(arena, job->rows, &j);
    RG_TRY(test_legs(job, &j, points, arena));
    launch_report_path(arena, job->rows, &j);
    return RG_OK;
}
#endif
