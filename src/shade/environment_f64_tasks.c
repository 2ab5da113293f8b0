/* Pools a panorama into distant lights. Their radiance is linear in the image. */
#include "backend/task.h"
#include "math/elementary.h"
#include "shade/lamp.h"

typedef struct panorama {
    rg_pass pass;
    rg_dtype precision;
    void *image, *lights;
    int64_t height, width, rows, columns;
} panorama;

/* Where a light's texels begin along an axis. */
RG_KERNEL int64_t pool_start(int64_t pool, int64_t pools, int64_t texels) {
    return (pool * texels + pools - 1) / pools;
}

RG_KERNEL double sine_of_turns(double turns) {
    double sine, cosine;
    sine_cosine_of_turns(turns, &sine, &cosine);
    return sine;
}

/* The solid angle of one column between two rows' tops. */
RG_KERNEL double band_angle(const panorama *p, int64_t top, int64_t bottom) {
    double per_row = 0.25 / (double)p->height;
    return 4 * RG_PI / (double)p->width * sine_of_turns((double)(top + bottom) * per_row) *
           sine_of_turns((double)(bottom - top) * per_row);
}

RG_KERNEL void pool_panorama(const panorama *p, int64_t light) {
    int64_t line = light / p->columns, column = light % p->columns;
    int64_t top = pool_start(line, p->rows, p->height),
            bottom = pool_start(line + 1, p->rows, p->height);
    int64_t left = pool_start(column, p->columns, p->width);
    int64_t right = pool_start(column + 1, p->columns, p->width);
    double angle = band_angle(p, top, bottom) * (double)(right - left), out[RG_LAMP_WIDTH] = {0};
    for (int64_t y = top; y < bottom; y++) {
        double share = band_angle(p, y, y + 1) / angle;
        for (int64_t at = 3 * (y * p->width + left); at < 3 * (y * p->width + right); at += 3)
            for (int c = 0; c < 3; c++)
                if (p->pass == RG_VJP)
                    rg_write_real(p->image, p->precision, at + c,
                                  share * rg_read_real(p->lights, p->precision,
                                                       light * RG_LAMP_WIDTH + LAMP_VALUE + c));
                else
                    out[LAMP_VALUE + c] += share * rg_read_real(p->image, p->precision, at + c);
    }
    if (p->pass == RG_FORWARD) {
        double across, up, y, x;
        sine_cosine_of_turns(0.25 * (double)(top + bottom) / (double)p->height, &across, &up);
        sine_cosine_of_turns(0.5 - 0.5 * (double)(left + right) / (double)p->width, &y, &x);
        to_array(out + LAMP_AXIS, make3(-x * across, -y * across, -up));
        out[LAMP_SOLID_ANGLE] = angle;
    }
    for (int k = 0; k < RG_LAMP_WIDTH && p->pass != RG_VJP; k++)
        rg_write_real(p->lights, p->precision, light * RG_LAMP_WIDTH + k, out[k]);
}

RG_TASK(pool_panorama, panorama)

#if RG_HOST
#include "base/operation.h"

enum { IMAGE, LIGHTS };

static rg_status resolve_environment(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    rg_set_dim(dims, 'Y', RG_MIN((int64_t)call->options[0], rg_dim(dims, 'H')));
    rg_set_dim(dims, 'X', RG_MIN((int64_t)call->options[1], rg_dim(dims, 'W')));
    rg_set_dim(dims, 'L', rg_dim(dims, 'X') * rg_dim(dims, 'Y'));
    return RG_OK;
}

static rg_status pool(const rg_job *job, rg_arena *arena) {
    const rg_port_data *image = &job->ports[IMAGE], *lights = &job->ports[LIGHTS];
    bool forward = job->pass == RG_FORWARD;
    const rg_dims *d = &job->dims;
    panorama p = {job->pass,
                  job->precision,
                  forward ? image->value : image->derivative,
                  forward ? lights->value : lights->derivative,
                  rg_dim(d, 'H'),
                  rg_dim(d, 'W'),
                  rg_dim(d, 'Y'),
                  rg_dim(d, 'X')};
    launch_pool_panorama(arena, job->rows, &p);
    return RG_OK;
}

const rg_op rg_op_environment_lights = {
    .name = "environment_lights",
    .arrays = {{"image", "H,W,3", RG_DIFFERENTIABLE},
               {"lights", "L,12", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .options = {{"rows", 16, 1, RG_MOST_LAMPS, true}, {"columns", 32, 1, RG_MOST_LAMPS, true}},
    .resolve = resolve_environment,
    .stages = {{.procedure = pool,
                .differentiates = true,
                .rows = 'L',
                .ports = {{RG_READS, IMAGE}, {RG_WRITES, LIGHTS}}}}};

RG_TYPED_FUNCTIONS(rg_environment_lights, environment_lights, rg_environment)
#endif
