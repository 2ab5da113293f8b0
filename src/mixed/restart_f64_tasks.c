/* How far a reflected ray must start from each kind of surface so as not to meet it again. */
#include "backend/task.h"
#include "math/vector.h"
#include "mixed/bounce.h"
#include "sdf/ports.h"

/* Ports, which are also the arrays' numbers. */
enum { FACE_SHAPE, FACE_PRIM, FACE_DIRECTION, FACE_NEW_SHAPE, FACE_NEW_PRIM, FACE_BACKWARD };
enum { MARGIN_P, MARGIN_SHAPE, MARGIN_PRIM, MARGIN_ORIGIN, MARGIN_BEFORE, MARGIN_OWN };
enum { GRID_POSITION = MARGIN_OWN, GRID_SCALE, GRID_MARGIN };
enum { CLOUD_MARGIN = MARGIN_OWN, CLOUD_CENTERS };

/* A hit may lie one tolerance inside a grid's solid, and the field may understate distance. */
#define GRID_TOLERANCES 4

/* 16 roundings. */
#define SINGLE_SLACK 0x1p-20
#define DOUBLE_SLACK 0x1p-49

RG_KERNEL int32_t id_at(const rg_job *job, int port, int64_t row) {
    return ((const int32_t *)job->ports[port].value)[rg_row_in(&job->ports[port], row)];
}

RG_KERNEL vec3 vector_at(const rg_job *job, int port, int64_t row) {
    real v[3];
    for (int k = 0; k < 3; k++)
        v[k] = rg_read_real(job->ports[port].value, job->precision,
                            3 * rg_row_in(&job->ports[port], row) + k);
    return from_array(v);
}

RG_KERNEL real size_of(vec3 v) { return largest_component(absolute3(v)); }

RG_KERNEL void keep_face_hits(const rg_job *job, int64_t row) {
    bool on_mesh = id_at(job, FACE_SHAPE, row) < job->options[0];
    for (int k = 0; k < 2; k++)
        if (job->ports[FACE_NEW_SHAPE + k].value)
            ((int32_t *)job->ports[FACE_NEW_SHAPE + k].value)[row] =
                on_mesh ? id_at(job, FACE_SHAPE + k, row) : -1;
    vec3 d = vector_at(job, FACE_DIRECTION, row);
    const real backward[3] = {-d.x, -d.y, -d.z};
    for (int k = 0; k < 3 && job->ports[FACE_BACKWARD].value; k++)
        rg_write_real(job->ports[FACE_BACKWARD].value, job->precision, 3 * row + k, backward[k]);
}

RG_TASK(keep_face_hits, rg_job)

RG_KERNEL real earlier_margin(const rg_job *job, int64_t row) {
    const rg_port_data *before = &job->ports[MARGIN_BEFORE];
    return before->value ? rg_read_real(before->value, job->precision, rg_row_in(before, row)) : 0;
}

RG_KERNEL real own_slack(const rg_job *job) {
    return job->precision == RG_FLOAT64 ? DOUBLE_SLACK : SINGLE_SLACK;
}

enum { FIRST_SHAPE, EPS_HIT, SAMPLES };

RG_KERNEL void find_grid_margin(const rg_job *job, int64_t row) {
    int64_t grid = id_at(job, MARGIN_SHAPE, row) - (int64_t)job->options[FIRST_SHAPE];
    real margin = earlier_margin(job, row), tolerance = job->options[EPS_HIT];
    if (grid >= 0 && grid < job->ports[GRID_SCALE].length) {
        vec3 sides = vector_at(job, GRID_SCALE, grid);
        const double *n = job->options + SAMPLES;
        real shortest =
            smaller(smaller(sides.x / (n[0] - 1), sides.y / (n[1] - 1)), sides.z / (n[2] - 1));
        real reach = larger(size_of(vector_at(job, MARGIN_ORIGIN, row)),
                            size_of(vector_at(job, GRID_POSITION, grid)) + size_of(sides));
        margin = GRID_TOLERANCES * (tolerance > 0 ? tolerance : RG_SDF_TOLERANCE * shortest) +
                 own_slack(job) * reach;
    }
    rg_write_real(job->ports[GRID_MARGIN].value, job->precision, row, margin);
}

RG_TASK(find_grid_margin, rg_job)

/* The cloud's search rounds to float32 about an origin, which the options hold after the first. */
RG_KERNEL void find_cloud_margin(const rg_job *job, int64_t row) {
    int32_t surfel = id_at(job, MARGIN_PRIM, row);
    real margin = earlier_margin(job, row);
    if (id_at(job, MARGIN_SHAPE, row) == job->options[FIRST_SHAPE] && surfel >= 0 &&
        surfel < job->ports[CLOUD_CENTERS].length) {
        vec3 p = vector_at(job, MARGIN_P, row), center = vector_at(job, CLOUD_CENTERS, surfel);
        vec3 origin = make3(job->options[1], job->options[2], job->options[3]);
        real local = larger(size_of(sub(p, origin)), size_of(sub(center, origin)));
        margin = larger(SINGLE_SLACK * local, own_slack(job) * larger(size_of(p), size_of(center)));
        /* Even a hit at the very origin must move. */
        margin += DOUBLE_SLACK * size_of(sub(p, vector_at(job, MARGIN_ORIGIN, row)));
    }
    rg_write_real(job->ports[CLOUD_MARGIN].value, job->precision, row, margin);
}

RG_TASK(find_cloud_margin, rg_job)

#if RG_HOST
#include "surfels/cloud.h"

static rg_status face_hits(const rg_job *job, rg_arena *arena) {
    return rg_launch_rows(arena, &RG_TASK_OF(keep_face_hits), job, job);
}

static rg_status grid_margins(const rg_job *job, rg_arena *arena) {
    return rg_launch_rows(arena, &RG_TASK_OF(find_grid_margin), job, job);
}

static rg_status cloud_margins(const rg_job *job, rg_arena *arena) {
    const rg_surfel_cloud *cloud = job->object;
    rg_job own = *job;
    for (int k = 0; k < 3; k++)
        own.options[1 + k] = cloud->world.origin[k];
    return rg_launch_rows(arena, &RG_TASK_OF(find_cloud_margin), job, &own);
}

/* clang-format off */
#define HIT_ARRAYS \
    {"p", "N,3"}, {"shape_id", "N", 0, RG_INDEX}, {"prim_id", "N", 0, RG_INDEX}, \
    {"origins", "N,3"}, {"before", "N", RG_OPTIONAL}
#define HIT_PORTS \
    {RG_READS, MARGIN_P}, {RG_READS, MARGIN_SHAPE}, {RG_READS, MARGIN_PRIM}, \
    {RG_READS, MARGIN_ORIGIN}, {RG_READS, MARGIN_BEFORE}
#define SHAPE_OPTION(name) {name, 0, 0, INT32_MAX, true}
#define SAMPLES_OPTION(name) {name, 2, 2, INT32_MAX, true}

const rg_op rg_op_mixed_face_hits = {
    .name = "mixed_face_hits",
    .independent_rows = true,
    .arrays = {{"shape_id", "N", 0, RG_INDEX}, {"global_prim_id", "N", 0, RG_INDEX},
               {"directions", "N,3"}, {"face_shape_id", "N", RG_OUTPUT, RG_INDEX},
               {"face_id", "N", RG_OUTPUT, RG_INDEX}, {"backward", "N,3", RG_OUTPUT}},
    .options = {SHAPE_OPTION("mesh_count")},
    .stages = {{.procedure = face_hits, .rows = 'N',
                .ports = {{RG_READS, FACE_SHAPE}, {RG_READS, FACE_PRIM}, {RG_READS, FACE_DIRECTION},
                          {RG_WRITES, FACE_NEW_SHAPE}, {RG_WRITES, FACE_NEW_PRIM},
                          {RG_WRITES, FACE_BACKWARD}}}}};

const rg_op rg_op_mixed_grid_margin = {
    .name = "mixed_grid_margin",
    .independent_rows = true,
    .arrays = {HIT_ARRAYS, {"position", "G,3", RG_FIRST_OPTIONAL},
               {"scale", "G,3", RG_FIRST_OPTIONAL}, {"margin", "N", RG_OUTPUT}},
    .options = {SHAPE_OPTION("first_shape_id"), {"eps_hit", 0, 0, FLT_MAX},
                SAMPLES_OPTION("x_samples"), SAMPLES_OPTION("y_samples"),
                SAMPLES_OPTION("z_samples")},
    .stages = {{.procedure = grid_margins, .rows = 'N',
                .ports = {HIT_PORTS, {RG_READS, GRID_POSITION}, {RG_READS, GRID_SCALE},
                          {RG_WRITES, GRID_MARGIN}}}}};

const rg_op rg_op_mixed_cloud_margin = {
    .name = "mixed_cloud_margin",
    .independent_rows = true,
    .holder = &rg_surfel_holder,
    .arrays = {HIT_ARRAYS, {"margin", "N", RG_OUTPUT},
               {"centers", "M,3", RG_INTERNAL, RG_REAL, 0, RG_CENTERS + 1}},
    .options = {SHAPE_OPTION("shape_id")},
    .stages = {{.procedure = cloud_margins, .rows = 'N',
                .ports = {HIT_PORTS, {RG_WRITES, CLOUD_MARGIN}, {RG_READS, CLOUD_CENTERS}}}}};
/* clang-format on */
#endif
