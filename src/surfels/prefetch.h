/* The surfels that a ray hits are scattered over their arrays, so the host asks for them early. */
#ifndef RG_SURFELS_PREFETCH_H
#define RG_SURFELS_PREFETCH_H

#include "surfels/blend.h"

/* Smaller arrays stay in the cache. */
enum { FEW_BYTES = 1 << 17, MOST_PREFETCHED_BYTES = 8 * RG_CACHE_LINE };

enum { DISC_TABLES = 1 << CENTERS | 1 << TANGENT_U | 1 << TANGENT_V | 1 << OPACITY };

/* Those of the ports, each a bit, that are worth prefetching. */
RG_KERNEL uint32_t large_tables(const rg_job *job, uint32_t ports) {
    uint32_t large = 0;
    for (int port = CENTERS; port <= FEATURES; port++) {
        const rg_port_data *table = &job->ports[port];
        if (table->value && (size_t)(table->length * table->width) * sizeof(scalar) >= FEW_BYTES)
            large |= RG_BIT(port);
    }
    return large & ports;
}

/* The attributes whose blends are wanted. */
RG_KERNEL uint32_t blended_tables(const rg_job *job) {
    uint32_t ports = 0;
    for (int port = VALUES; port <= FEATURES; port++)
        ports |= rg_wants(job, rg_blend_of(port)) ? RG_BIT(port) : 0;
    return ports;
}

RG_KERNEL void prefetch_row(const void *rows, int64_t row, ptrdiff_t row_bytes) {
    const char *start = (const char *)rows + row * row_bytes;
    ptrdiff_t bytes = RG_MIN(row_bytes, MOST_PREFETCHED_BYTES);
    __builtin_prefetch(start);
    for (ptrdiff_t byte = RG_CACHE_LINE; byte < bytes; byte += RG_CACHE_LINE)
        __builtin_prefetch(start + byte);
    __builtin_prefetch(start + bytes - 1); /* even a short row may straddle two lines */
}

RG_KERNEL void prefetch_surfels(const rg_job *job, uint32_t ports, const int32_t *ids,
                                int32_t count) {
    for (; ports; ports &= ports - 1) {
        const rg_port_data *table = &job->ports[__builtin_ctz(ports)];
        for (int32_t i = 0; i < count; i++)
            prefetch_row(table->value, ids[i], table->width * (ptrdiff_t)sizeof(scalar));
    }
}

RG_KERNEL void prefetch_basis(const rg_job *job, int64_t row) {
    if (job->ports[RENDER_BASIS].value)
        __builtin_prefetch(value_at(job, RENDER_BASIS, row));
}

#endif
