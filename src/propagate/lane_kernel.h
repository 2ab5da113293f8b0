/* Row kernels without derivatives, of which no row is inert. */
#ifndef RG_PROPAGATE_LANE_KERNEL_H
#define RG_PROPAGATE_LANE_KERNEL_H

#include "backend/row.h"

#define RG_LANE_PASS(name, prologue, call)                                                         \
    RG_INLINE void name##_forward_pass(const rg_job *job, int64_t begin, int64_t end) {            \
        prologue;                                                                                  \
        for (int64_t first = begin; first < end; first += RG_LANES) {                              \
            row r = start_row(job, RG_FORWARD, first, end);                                        \
            r.live = all_lanes();                                                                  \
            call;                                                                                  \
        }                                                                                          \
    }                                                                                              \
    RG_FORWARD_ENTRY(name)

/* For a kernel that is one function of a row, or of that and what `prepare` finds for all rows. */
#define RG_LANE_KERNEL(name) RG_LANE_PASS(name, (void)0, name(&r))
#define RG_PREPARED_LANE_KERNEL(name, type, prepare)                                               \
    RG_LANE_PASS(name, type shared; prepare(job, &shared), name(&r, &shared))

RG_KERNEL int whole_option(const row *r, int option) { return (int)r->job->options[option]; }

#endif
