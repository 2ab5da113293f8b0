/* The operation radio_map_edges. Its crossings go through three kernels: the antenna's, the one for
 * diffraction, and the sum's. A VJP goes back through them. */
#include "backend/task.h"
#include "propagate/coverage.h"

typedef struct lit_wedges {
    const void *source, *vectors[4]; /* as in a wedge */
    int32_t *shares;                 /* from index 1 */
    double scale;
    rg_dtype precision;
} lit_wedges;

/* A wedge that faces the source has a chance that follows the angle under which that sees it. */
RG_KERNEL void weigh_lit_wedge(const lit_wedges *w, int64_t wedge) {
    double squares[2] = {0, 0}, heights[2] = {0, 0}, product = 0;
    for (int axis = 0; axis < 3; axis++) {
        double v[4];
        for (int k = 0; k < 4; k++)
            v[k] = rg_read_real(w->vectors[k], w->precision, 3 * wedge + axis);
        for (int k = 0; k < 2; k++) {
            v[k] = rg_read_real(w->source, w->precision, axis) - v[k];
            squares[k] += v[k] * v[k];
            heights[k] += v[0] * v[2 + k];
        }
        product += v[0] * v[1];
    }
    double cosine = product / sqrt(squares[0] * squares[1]);
    double half_chord = cosine > -1 && cosine < 1 ? sqrt(0.5 - 0.5 * cosine) : cosine < 0 ? 1 : 0;
    bool is_lit = RG_MAX(heights[0], heights[1]) > -1e-4 * sqrt(squares[0]);
    w->shares[wedge + 1] = is_lit ? 1 + (int32_t)(half_chord * w->scale) : 0;
}

RG_TASK(weigh_lit_wedge, lit_wedges)

#if RG_HOST
#include "propagate/coverage_run.h"
#include "propagate/dfr_arrays.h"

RG_ROW_BUILDS(rg_edge_takeoff_kernel);
RG_ROW_BUILDS(rg_edge_leg_kernel);
RG_ROW_BUILDS(rg_edge_aim_kernel);
RG_ROW_BUILDS(rg_diffraction_kernel);
RG_ROW_BUILDS(rg_edge_deposit_kernel);

extern const rg_op rg_op_radio_map_edges;

enum { MOST_WEDGES = 1 << 28 };

typedef struct chain_link {
    rg_stage stage;
    rg_job job;
    rg_sums sums;
} chain_link;

/* The antenna's derivatives are a link of their own, as every pass needs its values too. */
enum { AIM, AIM_DERIVATIVE, DIFFRACT, DEPOSIT, LINKS };

typedef struct edge_run {
    rg_cover_run run;
    chain_link links[LINKS];
} edge_run;

static void connect_port(chain_link *l, int port, rg_port_data data, bool is_wanted,
                         bool is_output) {
    l->job.ports[port] = data;
    l->job.wanted |= is_wanted ? RG_BIT(port) : 0;
    l->job.outputs |= is_wanted && is_output ? RG_BIT(port) : 0;
}

static rg_port_data take_rows(const rg_job *job, int32_t width, rg_arena *arena) {
    size_t bytes = (size_t)(job->rows * width) * rg_dtype_size(job->precision);
    rg_port_data rows = {rg_arena_take(arena, bytes), .length = job->rows, .width = width};
    rows.derivative = rg_arena_take(arena, bytes);
    return rows;
}

static void connect_diffraction(chain_link *l, const rg_job *outer) {
    l->stage = (rg_stage){&rg_diffraction_kernel, .ports = {RG_MATERIAL_PORTS(0, 2, "")}};
    memset(l->job.ports, 0, sizeof l->job.ports);
    memset(l->job.options, 0, sizeof l->job.options);
    l->job.options[DIFFRACTION_TRANSMISSION] = outer->options[COVER_TRANSMISSION];
    l->job.options[DIFFRACTION_WITHOUT_CARRIER] = 1;
    for (int port = MATERIAL_EPS_R; port < MATERIAL_PORTS_END; port++)
        connect_port(l, port, outer->ports[port], outer->wanted & RG_BIT(port), false);
    for (int k = 0; k < 4; k++) {
        connect_port(l, DIFFRACTION_WEDGE_START + k, outer->ports[COVER_START + k],
                     outer->wanted & RG_BIT(COVER_START + k), false);
        l->stage.ports[DIFFRACTION_WEDGE_START + k].terms = 1;
    }
    connect_port(l, DIFFRACTION_SOURCE, outer->ports[PATH_SOURCE],
                 outer->wanted & RG_BIT(PATH_SOURCE), false);
    l->job.ports[DIFFRACTION_SOURCE].broadcast = true;
    l->job.ports[DIFFRACTION_WEDGE_MATERIALS] = outer->ports[COVER_WEDGE_MATERIALS];
}

/* Both the antenna and the diffraction depend on these, so in a VJP the first has its own sums. */
static const uint32_t shared_inputs = RG_BIT(PATH_SOURCE) | RG_BIT(COVER_START) | RG_BIT(COVER_END);
static const uint32_t antenna_inputs = RG_BIT(COVER_ORIENTATION) | RG_BIT(COVER_ELEMENTS) |
                                       RG_BIT(COVER_SLANTS) | RG_BIT(COVER_PRECODING) |
                                       RG_BIT(COVER_TABLE);

static uint32_t doubled_ports(const rg_job *job) {
    return job->pass == RG_VJP ? job->wanted & shared_inputs : 0;
}

static rg_array vectors_like(const rg_job *job, int port) {
    return (rg_array){.dtype = job->precision, .ndim = 2, .shape = {job->ports[port].length, 3}};
}

static void connect_links(edge_run *e, const rg_job *outer, rg_port_data sums, rg_arena *arena) {
    chain_link *l = e->links;
    for (int k = 0; k < LINKS; k++) {
        l[k].stage = rg_op_radio_map_edges.stages[1];
        l[k].stage.kernel = k == DEPOSIT ? &rg_edge_deposit_kernel : &rg_edge_aim_kernel;
        l[k].job = rg_crossings_job(&e->run);
        l[k].job.wanted = l[k].job.outputs = 0;
    }
    rg_port_data field = take_rows(&l->job, 6, arena), target = take_rows(&l->job, 3, arena);
    rg_port_data wedge = take_rows(&l->job, 1, arena), power = take_rows(&l->job, 1, arena);
    l[AIM].job.pass = RG_FORWARD;
    connect_port(&l[AIM], AIMED_FIELD, field, true, true);
    connect_port(&l[AIM], AIMED_TARGET, target, true, true);
    connect_port(&l[AIM], AIMED_WEDGE, wedge, true, true);

    chain_link *antenna = &l[AIM_DERIVATIVE];
    antenna->job.wanted = outer->wanted & (shared_inputs | antenna_inputs);
    bool field_varies = antenna->job.wanted != 0;
    connect_port(antenna, AIMED_FIELD, field, field_varies, true);
    for (uint32_t left = doubled_ports(outer); left; left &= left - 1) {
        rg_array like = vectors_like(outer, rg_lowest_bit(left));
        antenna->job.ports[rg_lowest_bit(left)].derivative =
            rg_arena_take(arena, rg_array_bytes(&like));
    }

    connect_diffraction(&l[DIFFRACT], outer);
    connect_port(&l[DIFFRACT], DIFFRACTION_SOURCE_FIELD, field, field_varies, false);
    connect_port(&l[DIFFRACT], DIFFRACTION_TARGET, target, false, false);
    connect_port(&l[DIFFRACT], DIFFRACTION_WEDGE_IDS, wedge, false, false);
    connect_port(&l[DIFFRACT], DIFFRACTION_POWER, power, true, true);

    connect_port(&l[DEPOSIT], AIMED_POWER, power, outer->pass != RG_FORWARD, false);
    connect_port(&l[DEPOSIT], COVER_GAIN, sums, true, true);
    l[DEPOSIT].stage.ports[AIMED_POWER] = (rg_port){0};
}

static rg_status evaluate_crossings(void *data, rg_arena *arena) {
    edge_run *e = data;
    bool goes_back = e->links[DEPOSIT].job.pass == RG_VJP;
    for (int leg = 1; leg < e->run.flight.legs; leg++) {
        int64_t rows = rg_list_crossings(&e->run, leg, arena);
        for (int k = 0; k < LINKS; k++) {
            chain_link *l = &e->links[goes_back && k ? LINKS - k : k];
            if (l->job.outputs)
                RG_TRY(rg_add_to_sums(&l->sums, &l->job, rows, arena));
        }
    }
    return RG_OK;
}

static rg_port_data share_among_wedges(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    int64_t count = p[COVER_START].length;
    lit_wedges w = {
        p[PATH_SOURCE].value,
        {p[COVER_START].value, p[COVER_END].value, p[COVER_N0].value, p[COVER_N1].value},
        rg_arena_take(arena, (size_t)(count + 1) * sizeof(int32_t)),
        0x1p30 / (double)RG_MAX(count, 1024),
        job->precision};
    rg_fill(arena, w.shares, 0, sizeof(int32_t));
    launch_weigh_lit_wedge(arena, count, &w);
    rg_scan(w.shares, count + 1, arena);
    return (rg_port_data){w.shares, .length = count + 1, .width = 1};
}

static rg_status map_edges(const rg_job *job, rg_arena *arena) {
    rg_flight kind = {.legs = rg_cover_legs(job, 2),
                      .reals = STATE_EDGE_REALS,
                      .takeoff = &rg_edge_takeoff_kernel,
                      .leg = &rg_edge_leg_kernel};
    edge_run e;
    rg_begin_cover(&e.run, job, kind, true, arena);
    e.run.flight.job.ports[COVER_SHARES] = share_among_wedges(job, arena);
    rg_port_data sums = job->ports[COVER_GAIN];
    if (job->pass == RG_FORWARD) {
        sums.width = 2;
        sums.value = rg_arena_take(arena, 2 * (size_t)sums.length * rg_dtype_size(job->precision));
    }
    connect_links(&e, job, sums, arena);
    for (chain_link *l = e.links; l < e.links + LINKS; l++)
        rg_open_sums(&l->sums, &l->stage, &l->job, arena);
    if (arena->measuring)
        return RG_OK;
    RG_TRY(rg_fly_cover(&e.run, evaluate_crossings, &e, arena));
    for (chain_link *l = e.links; l < e.links + LINKS; l++)
        rg_close_sums(&l->sums, arena);
    for (uint32_t left = doubled_ports(job); left; left &= left - 1) {
        int port = rg_lowest_bit(left);
        rg_array like = vectors_like(job, port);
        rg_add_into(arena, &like, job->ports[port].derivative,
                    e.links[AIM_DERIVATIVE].job.ports[port].derivative);
    }
    if (job->pass == RG_FORWARD)
        rg_finish_cover(job, sums.value, arena);
    return RG_OK;
}

static rg_status resolve_edges(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'K') > MOST_WEDGES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "a map may have 2^28 wedges at most");
    return rg_resolve_cover(call, plan);
}

enum { START = COVER_ARRAYS, PRIM0 = START + 4, PRIM1, RESULTS };
enum {
    GEOMETRY = RESULTS + 2,
    SCENE = GEOMETRY + 2,
    WEDGE_MATERIALS = SCENE + RG_MIRROR_SCENE_ARRAY_COUNT
};

const rg_op rg_op_radio_map_edges = {
    .name = "radio_map_edges",
    .holder = &rg_scene_holder,
    .arrays = {RG_COVER_ARRAYS,
               RG_DFR_WEDGE_ARRAYS(RG_DIFFERENTIABLE),
               {"prim0", "K", RG_MAY_BE_NONE, RG_INDEX, 'G'},
               {"prim1", "K", RG_MAY_BE_NONE, RG_INDEX, 'G'},
               RG_COVER_RESULTS,
               RG_DFR_FIXED_GEOMETRY,
               RG_MIRROR_SCENE_ARRAYS,
               RG_DFR_WEDGE_MATERIAL_ARRAY},
    .options = {RG_COVER_OPTIONS},
    .resolve = resolve_edges,
    .check = rg_check_materials,
    .stages = {{.procedure = rg_find_wedge_materials,
                .rows = 'K',
                .ports = {{RG_READS, PRIM0},
                          {RG_READS, PRIM1},
                          {RG_READS, COVER_ARRAY_FACE_MATERIAL},
                          {RG_WRITES, WEDGE_MATERIALS}}},
               {.procedure = map_edges,
                .differentiates = true,
                .ports = {RG_MIRROR_PORTS(GEOMETRY, SCENE, ""),
                          RG_FLIGHT_PORTS(SCENE),
                          RG_MATERIAL_PORTS(COVER_ARRAY_MATERIALS, 1, ""),
                          RG_COVER_PORTS(RESULTS),
                          [COVER_WEDGE_MATERIALS] = {RG_READS, WEDGE_MATERIALS},
                          [COVER_START] = {RG_READS, START, 1},
                          {RG_READS, START + 1, 1},
                          {RG_READS, START + 2, 1},
                          {RG_READS, START + 3, 1}}}}};

RG_TYPED_METHODS(rg_scene_radio_map_edges, radio_map_edges, rg_scene, rg_edge_map)
#endif
