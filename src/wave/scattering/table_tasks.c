/* Checks packed tables, and turns a table into the distribution that samples it. */
#include "backend/check.h"
#include "backend/task.h"
#include "math/elementary.h"
#include "wave/scattering/table.h"

typedef struct table_packing {
    const int32_t *dims, *offset;
    int64_t entries;
} table_packing;

RG_KERNEL bool table_fits(const table_packing *p, int64_t slot) {
    double size = 1;
    for (int axis = 0; axis < 4; axis++) {
        int32_t side = p->dims[4 * slot + axis];
        size *= side >= 1 && side <= RG_MOST_TABLE_SIDE ? side : (double)INFINITY;
    }
    return p->offset[slot] >= 0 && p->offset[slot] + size <= (double)p->entries;
}

RG_CHECK(table_fits, table_packing)

typedef struct table_distribution {
    const void *values;
    void *marginal, *conditional, *density; /* each may be NULL */
    int64_t rings, sectors;
    rg_dtype precision;
} table_distribution;

/* In proportion to the power that a cell scatters, since all have the same solid angle. */
RG_KERNEL double cell_power(const table_distribution *d, int64_t ring, int64_t sector) {
    int64_t entry = ring * d->sectors + sector;
    double sum = rg_read_real(d->values, d->precision, 2 * entry) +
                 rg_read_real(d->values, d->precision, 2 * entry + 1);
    return sum > 0 && sum <= FLT_MAX ? sum * ((double)(ring % d->rings) + 0.5) : 0;
}

RG_KERNEL double ring_power(const table_distribution *d, int64_t ring) {
    double sum = 0;
    for (int64_t sector = 0; sector < d->sectors; sector++)
        sum += cell_power(d, ring, sector);
    return sum;
}

RG_KERNEL void write_share(const table_distribution *d, void *array, int64_t index, double part,
                           double whole) {
    if (array)
        rg_write_real(array, d->precision, index, whole > 0 ? part / whole : 0);
}

RG_KERNEL void distribute_power(const table_distribution *d, int64_t incident) {
    int64_t first = incident * d->rings, end = first + d->rings;
    double total = 0, so_far = 0, solid_angle = 2 * RG_PI / (double)(d->rings * d->sectors);
    for (int64_t ring = first; ring < end; ring++)
        total += ring_power(d, ring);
    for (int64_t ring = first; ring < end; ring++) {
        double in_ring = ring_power(d, ring), around = 0;
        so_far += in_ring;
        write_share(d, d->marginal, ring, so_far, total);
        for (int64_t sector = 0; sector < d->sectors; sector++) {
            double power = cell_power(d, ring, sector);
            around += power;
            write_share(d, d->conditional, ring * d->sectors + sector, around, in_ring);
            write_share(d, d->density, ring * d->sectors + sector, power, total * solid_angle);
        }
    }
}

RG_TASK(distribute_power, table_distribution)

#if RG_HOST
rg_status rg_check_tables(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    (void)call;
    table_packing p = {plan->arrays[TABLE_DIMS].data, plan->arrays[TABLE_OFFSET].data,
                       rg_dim(&plan->dims, 'E')};
    int64_t bad = find_not_table_fits(arena, rg_dim(&plan->dims, 'S'), &p, "table_offset",
                                      "and dims must describe a table within values");
    if (bad < 0)
        return RG_OK;
    const int32_t *dims = p.dims + 4 * bad;
    return RG_FAIL(RG_INVALID_ARGUMENT,
                   "table %lld has dims (%d, %d, %d, %d) and offset %d, but each side must be from "
                   "1 to %d and the table must lie within the %lld entries of values",
                   (long long)bad, dims[0], dims[1], dims[2], dims[3], p.offset[bad],
                   RG_MOST_TABLE_SIDE, (long long)p.entries);
}

rg_status rg_build_distribution(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    table_distribution d = {p[0].value,
                            p[1].value,
                            p[2].value,
                            p[3].value,
                            rg_dim(&job->dims, 'O'),
                            rg_dim(&job->dims, 'B'),
                            job->precision};
    launch_distribute_power(arena, rg_dim(&job->dims, 'I') * rg_dim(&job->dims, 'A'), &d);
    return RG_OK;
}
#endif
