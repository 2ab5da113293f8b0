/* The gradient of one element that a whole run of rows shares, such as a camera's pose. Summing it
 * in lanes leaves the scatter-add one term for the run. Row i of a run adds into part i % 16 and
 * the parts are added in order, so the bits do not depend on the SIMD width. For them not to depend
 * on threads either, a run must end at each multiple of RG_RUN_ROWS.
 *
 * A CUDA thread has one row, and so a piece of a run; device/runs.h joins the pieces. */
#ifndef RG_BACKEND_RUN_SUM_H
#define RG_BACKEND_RUN_SUM_H

#include "backend/device/runs.h"
#include "backend/row.h"

enum { RUN_PARTS = RG_HOST ? RG_RUN_PARTS : 1 };

typedef struct run_sum {
    union {
        scalar parts[RG_MAX_WIDTH][RUN_PARTS];
        real aligned;
    };
    int64_t first;
    int64_t element; /* the row of the input; set by the caller */
} run_sum;

RG_KERNEL int64_t run_limit(int64_t first, int64_t end) {
    return RG_MIN(end, (first / RG_RUN_ROWS + 1) * RG_RUN_ROWS);
}

/* The inner loop of a pass over runs. `setting` assigns to a member of the kernel's state. */
#define RG_EACH_ROW(name, pass, body, begin, end, setting)                                         \
    for (int64_t first = (begin); first < (end); first += RG_LANES) {                              \
        row r = start_row(job, pass, first, end);                                                  \
        name##_state state;                                                                        \
        state.setting;                                                                             \
        r.live = name##_load(&r, &state);                                                          \
        body(&r, &state);                                                                          \
    }

/* Only a VJP starts and finishes sums. A wide element takes several, of `each` columns. */
RG_KERNEL void start_run_sums(run_sum *sums, int each, const rg_job *job, int port, int64_t first) {
    sums->first = first;
    for (int k = 0; (job->wanted & RG_BIT(port)) && k * each < job->ports[port].width; k++) {
        sums[k].first = first;
        memset(sums[k].parts, 0, sizeof sums->parts[0] * (size_t)each);
    }
}

RG_KERNEL void start_run_sum(run_sum *sum, const rg_job *job, int port, int64_t first) {
    start_run_sums(sum, job->ports[port].width, job, port, first);
}

RG_KERNEL void add_to_run(const row *r, run_sum *sum, const real *grad, int used) {
    mask counted = r->live & lanes_in_use(r);
    int64_t part = (r->first - sum->first) & (RUN_PARTS - 1);
#pragma GCC unroll 16
    for (int k = 0; k < used; k++) {
        scalar *parts = &sum->parts[k][part];
        store_lanes(parts, load_lanes(parts) + keep(counted, grad[k]));
    }
}

/* As sink_at, for a port with one term. Columns past `used` are zero. */
RG_KERNEL void sink_run(row *r, int port, run_sum *sum, const real *grad, int width, int used) {
    if (r->pass == RG_JVP)
        sink_at(r, port, 0, splat_int((scalar_int)sum->element), grad, width);
    else if (wants(r, port))
        add_to_run(r, sum, grad, used);
}

/* A run begins at the row `boundary` too, as at a camera's first. */
RG_INLINE void finish_run_sums(const run_sum *sums, int each, const rg_job *job, int port,
                               int64_t boundary, int64_t end) {
    if (!(job->wanted & RG_BIT(port)))
        return;
    const rg_port_data *p = &job->ports[port];
    int64_t at = sums->first - job->chunk_first;
    memset(p->term_index + at, -1, sizeof *p->term_index * (size_t)(end - sums->first));
    bool begins = sums->first % RG_RUN_ROWS == 0 || sums->first == boundary;
    p->term_index[at] = begins ? (int32_t)sums->element : RG_CONTINUES_RUN;
    scalar *term = (scalar *)p->term_value + at * p->width;
    for (int sum = 0; sum * each < p->width; sum++)
        for (int k = 0; k < each; k++) {
            double total = 0;
            for (int part = 0; part < RUN_PARTS; part++)
                total += (double)sums[sum].parts[k][part];
            *term++ = (scalar)total;
        }
}

RG_KERNEL void finish_run_sum(const run_sum *sum, const rg_job *job, int port, int64_t boundary,
                              int64_t end) {
    finish_run_sums(sum, job->ports[port].width, job, port, boundary, end);
}

#endif
