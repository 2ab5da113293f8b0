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

#if RG_HOST
#include "backend/cpu/simd.h"
#include "backend/stage.h"

RG_ROW_BUILDS(rg_screen_kernel);

rg_status rg_integrate_screen(const rg_job *job, rg_arena *arena) {
    static const rg_stage stage = {.kernel = &rg_screen_kernel,
                                   .ports = {[SCREEN_HEIGHTS].terms = SCREEN_GROUP_NODES,
                                             [SCREEN_UV].terms = 1,
                                             [SCREEN_RATES].terms = 1}};
    rg_job own = *job;
    rg_port_data *heights = &own.ports[SCREEN_HEIGHTS];
    if (job->pass != RG_VJP || !(job->wanted & RG_BIT(SCREEN_HEIGHTS)))
        return rg_run_stage(&stage, &own, arena);
    height_cells cells = {NULL, heights->derivative, rg_dim(&job->dims, 'W'), job->precision};
    heights->width = 4;
    cells.corners = heights->derivative =
        rg_arena_take(arena, (size_t)heights->length * 4 * rg_dtype_size(job->precision));
    RG_TRY(rg_run_stage(&stage, &own, arena));
    launch_join_cell_corners(arena, heights->length, &cells);
    return RG_OK;
}
#endif
