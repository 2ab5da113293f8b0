/* Rays in flight: a chunk of them goes from one search to the next, with a row kernel in between.
 *
 * On the host each thread takes a range through all its legs, and drops the rays that have ended.
 * On a device those stay, with a zero direction. A kernel's rows are places in the state, and the
 * ray at a place counts from the chunk's first. The job's dimensions say which chunk and leg it is.
 */
#ifndef RG_PROPAGATE_FLIGHT_H
#define RG_PROPAGATE_FLIGHT_H

#include "backend/backend.h"
#include "propagate/mirror_ports.h"

#define FLIGHT_FIRST_RAY 'X'
#define FLIGHT_LEG 'Z'

/* The state is columns, each as long as its port says. Reals come first; the search's origins and
 * directions are rows of three. */
enum {
    STATE_ORIGINS = 0,
    STATE_DIRECTIONS = 3,
    STATE_LAST_POINT = 6, /* the exact start of the leg, where the origin is moved off its face */
    STATE_IMAGE = 9,
    STATE_CHAIN_REALS = 12,
    STATE_FIELD = 9,
    STATE_LENGTH = 15, /* in two parts */
    STATE_WEIGHT = 17,
    STATE_FIELD_REALS
};
enum { STATE_RAY, STATE_FACE, STATE_SHAPE, STATE_INTS };

RG_KERNEL void *state_column(const rg_job *job, int column, size_t real_bytes) {
    const rg_port_data *state = &job->ports[FLIGHT_STATE];
    return (char *)state->value + (size_t)(column * state->length) * real_bytes;
}

RG_KERNEL int32_t *state_ints(const rg_job *job, int column) {
    const rg_port_data *state = &job->ports[FLIGHT_STATE];
    return (int32_t *)state_column(job, state->width, rg_dtype_size(job->precision)) +
           column * state->length;
}

#if RG_HOST
/* A range's state and results should stay in the cache from leg to leg. */
enum { RG_MOST_RAYS_IN_RANGE = 4096 };

/* Keeps a range's rays that are in flight, in two groups by STATE_SHAPE, and returns its new end.
 */
typedef int64_t rg_regroup_function(const rg_job *job, int64_t begin, int64_t end);

typedef struct rg_flight {
    rg_job job;
    bool has_fields;
    int legs;
    rg_port_data tmin, tmax; /* of the chunk's first legs */
    /* Optional: each runs on every ray of a chunk, before its first leg and after its last. */
    const rg_task *before, *after;
    const void *arguments;
    int reals; /* of the state, for a caller that runs its own kernels; otherwise 0 */
    const rg_row_kernel *takeoff, *leg; /* optional: for rg_fly to run in place of its own */
    /* The leg kernel leaves 0 or 1 in STATE_SHAPE, and on the host the rays with 1 move behind the
     * others. So those that took the same turn stay neighbors, and can be searched as packets. */
    bool regroups;
} rg_flight;

/* Takes memory for chunks of up to `rays`, once the members above `tmin` are set. */
void rg_reserve_flight(rg_flight *flight, int64_t rays, rg_arena *arena);

/* Traces the rays first, first + stride... The job's inputs are whole, and its outputs start with
 * the chunk. */
void rg_fly(rg_flight *flight, int64_t first, int64_t rays, rg_arena *arena);

/* Takes rays that have taken off through the legs [first_leg, first_leg + flight->legs), in the
 * job's own pass. They keep their places, so this can be repeated. If the job has no scene,
 * nothing is searched and the kernel must find the walls. */
void rg_fly_on(const rg_flight *flight, int64_t first_leg, rg_arena *arena);

/* Follows a job's rays into whichever of the CHAIN ports and PATH_FACES it has, for B bounces. */
rg_status rg_trace_chains(const rg_job *job, bool trailing, rg_arena *arena);

/* An array from one of its rows on, unless it has one for all. */
rg_port_data rg_rows_from(rg_port_data array, int64_t first, size_t element_bytes);
#endif

#endif
