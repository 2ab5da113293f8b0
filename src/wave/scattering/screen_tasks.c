#include "backend/task.h"
#include "wave/scattering/screen.h"

typedef struct height_cells {
    const void *corners; /* [H, W, 4], by the cell's lowest texel */
    void *texels;
    int64_t width;
    rg_dtype precision;
} height_cells;

/* The last row and column start no cell, so those that wrap around are zero. */
RG_KERNEL void join_cell_corners(const height_cells *c, int64_t texel) {
    double sum = 0;
    for (int corner = 0; corner < 4; corner++) {
        int64_t cell = texel - corner % 2 - corner / 2 * c->width;
        sum += cell >= 0 ? rg_read_real(c->corners, c->precision, 4 * cell + corner) : 0;
    }
    rg_write_real(c->texels, c->precision, texel, sum);
}

RG_TASK(join_cell_corners, height_cells)

typedef struct screen_shares {
    const void *shares; /* [N, G, 2] */
    const uint8_t *live;
    void *mean; /* may be NULL, as may the next */
    uint8_t *valid;
    int64_t groups;
    rg_dtype precision;
} screen_shares;

RG_KERNEL void add_screen_shares(const screen_shares *s, int64_t row) {
    double sum[2] = {0, 0};
    for (int64_t group = row * s->groups; group < (row + 1) * s->groups; group++)
        for (int k = 0; k < 2; k++)
            sum[k] += rg_read_real(s->shares, s->precision, 2 * group + k);
    bool valid = s->live[row] && fabs(sum[0]) + fabs(sum[1]) <= FLT_MAX;
    for (int k = 0; k < 2 && s->mean; k++)
        rg_write_real(s->mean, s->precision, 2 * row + k, valid ? sum[k] : 0);
    if (s->valid)
        s->valid[row] = valid;
}

RG_TASK(add_screen_shares, screen_shares)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "backend/stage.h"

RG_ROW_BUILDS(rg_screen_kernel);

static const rg_stage stage = {
    .kernel = &rg_screen_kernel,
    .ports = {[SCREEN_HEIGHTS] = {.terms = SCREEN_GROUP_NODES, .times = ""},
              [SCREEN_UV].terms = 1,
              [SCREEN_RATES].terms = 1}};

static rg_status pull_back(rg_job *job, rg_arena *arena) {
    if (!(job->wanted & RG_BIT(SCREEN_HEIGHTS)))
        return rg_run_stage(&stage, job, arena);
    rg_port_data *heights = &job->ports[SCREEN_HEIGHTS];
    height_cells cells = {NULL, heights->derivative, rg_dim(&job->dims, 'W'), job->precision};
    heights->width = 4;
    cells.corners = heights->derivative =
        rg_arena_take(arena, (size_t)heights->length * 4 * rg_dtype_size(job->precision));
    RG_TRY(rg_run_stage(&stage, job, arena));
    launch_join_cell_corners(arena, heights->length, &cells);
    return RG_OK;
}

rg_status rg_integrate_screen(const rg_job *job, rg_arena *arena) {
    rg_job own = *job;
    bool forward = job->pass == RG_FORWARD;
    if (!forward)
        own.ports[SCREEN_LIVE] = job->ports[SCREEN_VALID];
    if (job->pass == RG_VJP)
        return pull_back(&own, arena);
    void *shares = rg_arena_take(arena, (size_t)job->rows * 2 * rg_dtype_size(job->precision));
    own.ports[SCREEN_MEAN] = (rg_port_data){shares, shares, .length = job->rows, .width = 2};
    own.outputs = RG_BIT(SCREEN_MEAN);
    own.wanted = (job->wanted & ~job->outputs) | own.outputs;
    RG_TRY(rg_run_stage(&stage, &own, arena));
    const rg_port_data *mean = &job->ports[SCREEN_MEAN];
    screen_shares sum = {shares,
                         own.ports[SCREEN_LIVE].value,
                         forward ? mean->value : mean->derivative,
                         forward ? job->ports[SCREEN_VALID].value : NULL,
                         job->slots,
                         job->precision};
    launch_add_screen_shares(arena, rg_dim(&job->dims, 'N'), &sum);
    return RG_OK;
}
#endif
