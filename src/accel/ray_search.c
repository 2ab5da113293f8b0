#include "accel/ray_search.h"

#include "backend/cpu/simd.h"

#include <string.h>

RG_FLOAT_BUILDS(rg_trace_function, rg_trace_packets);
RG_FLOAT_BUILDS(rg_trace_function, rg_trace_singly);

void rg_search_rays(const rg_ray_batch *batch, int64_t begin, int64_t end) {
    rg_ray_groups groups;
    groups.begin = begin;
    groups.end = end;
    memset(groups.pending, 1, (size_t)(end - begin + RG_PACKET - 1) / RG_PACKET);
    int level = rg_simd_level();
    if (end - begin >= RG_PACKET)
        rg_trace_packets[level](batch, &groups);
    rg_trace_singly[level](batch, &groups);
}
