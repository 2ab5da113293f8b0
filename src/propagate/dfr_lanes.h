/* Candidate paths, a batch at a time. A lane is one candidate: it is filled in, sifted by geometry
 * and then by visibility, and those that are left are listed or given their fields.
 *
 * A batch is an rg_job with the ports below, which kernels and tasks alike take. The host sifts it
 * in slices, each on one thread, and moves the open lanes together after every step. A device takes
 * it whole, and leaves closed lanes where they are. */
#ifndef RG_PROPAGATE_DFR_LANES_H
#define RG_PROPAGATE_DFR_LANES_H

#include "backend/backend.h"
#include "base/operation.h"
#include "propagate/dfr_ports.h"

enum {
    /* Tables. */
    LANES_SOURCE,
    LANES_PREFIX_PRIM,
    LANES_START,
    LANES_END,
    LANES_N0,
    LANES_N1,
    LANES_PLANE_POINT,
    LANES_PLANE_NORMAL,
    LANES_NEXT_EDGES,
    LANES_FRACTIONS,   /* one row for all, if the edge points are fixed */
    LANES_LINEUP,      /* see dfr_lineup.h */
    LANES_LIVE_STATES, /* one number: the rows of the lineup that are in use */
    LANES_RECEIVERS,   /* if there are none, a lane's target id is a row of LANES_TARGET */

    /* Columns that go with a lane when it moves. */
    LANES_IDS,   /* [4], as DIFFRACTION_IDS; where no cell is needed, that column is the caller's */
    LANES_EDGES, /* [order] */
    LANES_POINTS,

    /* Columns that stay. */
    LANES_TARGET,
    LANES_WEIGHT,
    LANES_EARLIER_EDGES, /* [order - 1] */
    LANES_DIRECTION,
    LANES_LEG_START,
    LANES_LEG_END,
    LANES_HIT,
    LANES_OPEN, /* this and the rest are flags */
    LANES_PENDING,
    LANES_HAS_LEG,
    LANES_BLOCKED,
    LANES_PORTS
};

/* A batch's options: those of the diffraction kernel, and then these. The rest are a sampler's. */
enum { LANES_STEP = DIFFRACTION_OPTIONS, LANES_STEPS, LANES_OPTIONS };

RG_KERNEL int32_t *lane_ints(const rg_job *lanes, int port, int64_t index) {
    return (int32_t *)lanes->ports[port].value + index * lanes->ports[port].width;
}

RG_KERNEL uint8_t *lane_flags(const rg_job *lanes, int port) {
    return (uint8_t *)lanes->ports[port].value;
}

/* Whether a path has one edge, whose point is Keller's and must be on it. Such lanes are solved
 * at a fraction of rg_solve_lanes's cost, but a few are left open that it would close. */
RG_KERNEL bool rg_lanes_are_plain(const rg_job *lanes) {
    return lanes->ports[LANES_EDGES].width == 1 && !lanes->ports[LANES_FRACTIONS].value &&
           lanes->options[DIFFRACTION_FINITE_EDGES] == 0;
}

/* The most lanes of a call. They are counted in doubles too. */
#define RG_MOST_DFR_LANES 0x1p48

/* Takes memory for batches of `rows` paths over `order` edges, and the tables from a stage's job.
 */
rg_job rg_new_lanes(const rg_job *job, int64_t rows, int order, rg_arena *arena);

/* A number of rows for that, if no sum asks for another. */
int64_t rg_lane_batch_rows(int64_t lane_count, const rg_arena *arena);

/* Fills in and sifts a slice, whose first lane has the number `first` and the row `at`. */
typedef rg_status rg_sifter(const void *data, rg_job *slice, int64_t first, int64_t at,
                            rg_arena *arena);

/* Sifts `rows` lanes. Afterwards batch->rows of them have their ids, edges, weight and LANES_OPEN,
 * in their first order. */
rg_status rg_sift_lanes(rg_job *batch, int64_t first, int64_t rows, rg_sifter *sift,
                        const void *data, rg_arena *arena);

/* ---- The steps of a sifter ---- */

rg_status rg_run_on_lanes(const rg_row_kernel *kernel, rg_job *lanes, rg_arena *arena);

/* On the host, keeps the lanes that have a flag, with their columns up to `last_column`. */
void rg_keep_lanes(rg_job *lanes, int flag, int last_column, const rg_arena *arena);

/* Closes the lanes that have no path over `edges`, a port. The others get their points, or for
 * LANES_EARLIER_EDGES the direction in which they arrive. */
rg_status rg_solve_lanes(rg_job *lanes, int edges, rg_arena *arena);

/* Looks along the legs of the lanes that have one: for LANES_HIT, or else for LANES_BLOCKED. */
rg_status rg_search_legs(const rg_job *lanes, int result, rg_arena *arena);

/* Closes the lanes whose leg is blocked. One that ends at the source must meet its prefix. */
rg_status rg_test_legs(const rg_job *lanes, bool end_at_source, rg_arena *arena);

/* Closes the lanes that have any blocked leg, but for one that leads to a mirror. */
rg_status rg_test_paths(rg_job *lanes, rg_arena *arena);

/* ---- Lists that grow batch by batch ---- */

typedef struct rg_lane_list {
    const uint8_t *is_listed;
    int32_t *listed_so_far; /* by row of the batch */
    int32_t *total;         /* before this batch; it stops at INT32_MAX */
} rg_lane_list;

RG_KERNEL int64_t rg_place_in_list(const rg_lane_list *list, int64_t index) {
    return (int64_t)*list->total + list->listed_so_far[index] - 1;
}

/* `count` is the operation's output, or NULL. */
rg_lane_list rg_new_lane_list(const uint8_t *is_listed, int64_t rows, int32_t *count,
                              rg_arena *arena);

/* Runs `write`, which may ask for the places of listed rows, for each row of a batch. */
void rg_extend_lane_list(const rg_lane_list *list, int64_t rows, const rg_task *write,
                         const void *arguments, rg_arena *arena);

/* Fills the wanted outputs among a job's ports from `first` to before `end` with a byte. */
void rg_preset_outputs(const rg_job *job, int first, int end, uint8_t byte, size_t element_bytes,
                       rg_arena *arena);

#endif
