/* What the kernels that evaluate paths share. */
#ifndef RG_PROPAGATE_PATH_STEPS_H
#define RG_PROPAGATE_PATH_STEPS_H

#include "propagate/path_ports.h"
#include "propagate/planes.h"

RG_KERNEL bool has_edges(const row *r) { return rg_dim(&r->job->dims, 'D') != 0; }

RG_KERNEL int most_edges(const row *r) {
    return has_edges(r) ? (int)rg_dim(&r->job->dims, 'O') : 0;
}

RG_ROUTINE void sink_vector_at(row *r, int port, int term, ints index, vec3 grad) {
    sink3_at(r, port, term, index, grad);
}

#endif
