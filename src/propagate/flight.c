#include "propagate/flight.h"

#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "scene/search.h"

RG_FLOAT_BUILDS(rg_regroup_function, rg_regroup_rays);
RG_ROW_BUILDS(rg_takeoff_kernel);
RG_ROW_BUILDS(rg_chain_leg_kernel);
RG_ROW_BUILDS(rg_field_leg_kernel);

enum { LEAST_RAYS = 256, PADDING = 64, RUN = 16 };

rg_port_data rg_rows_from(rg_port_data array, int64_t first, size_t element_bytes) {
    if (array.value && !array.broadcast)
        array.value = (char *)array.value + (size_t)(first * array.width) * element_bytes;
    return array;
}

void rg_reserve_flight(rg_flight *flight, int64_t rays, rg_arena *arena) {
    /* An odd number of cache lines, so that the columns fall in different sets. */
    int64_t length = (rays + PADDING - 1) / PADDING * PADDING + 16;
    int reals = flight->has_fields ? STATE_FIELD_REALS : STATE_CHAIN_REALS;
    reals = flight->reals ? flight->reals : reals;
    size_t bytes =
        (size_t)reals * rg_dtype_size(flight->job.precision) + STATE_INTS * sizeof(int32_t);
    flight->job.ports[FLIGHT_STATE] = (rg_port_data){rg_arena_take(arena, (size_t)length * bytes),
                                                     .length = length, .width = reals};
}

static rg_ray_batch batch_from(const rg_flight *flight, int leg, int64_t begin) {
    const rg_job *job = &flight->job;
    size_t size = rg_dtype_size(job->precision);
    rg_port_data origins = {state_column(job, STATE_ORIGINS, size), .width = 3};
    rg_port_data directions = {state_column(job, STATE_DIRECTIONS, size), .width = 3};
    return (rg_ray_batch){.world = &((const rg_scene *)job->object)->world,
                          .precision = job->precision,
                          .origins = rg_rows_from(origins, begin, size),
                          .directions = rg_rows_from(directions, begin, size),
                          .tmin = leg ? (rg_port_data){0} : rg_rows_from(flight->tmin, begin, size),
                          .tmax = leg ? (rg_port_data){0} : rg_rows_from(flight->tmax, begin, size),
                          .id = state_ints(job, STATE_FACE) + begin};
}

static rg_found_faces found_faces(const rg_job *job) {
    return (rg_found_faces){rg_face_index_of(job->object), state_ints(job, STATE_FACE),
                            state_ints(job, STATE_SHAPE)};
}

/* Returns the range's new end. A few rays that have ended cost less than moving the others. */
static int64_t drop_ended(const rg_flight *flight, const rg_job *job, int64_t begin, int64_t end) {
    const int32_t *rays = state_ints(job, STATE_RAY);
    int32_t *groups = state_ints(job, STATE_SHAPE), ended = 0;
    for (int64_t i = begin; i < end; i++)
        ended += rays[i] < 0;
    if (!flight->regroups && ended <= (end - begin) / 8)
        return end;
    if (ended == end - begin)
        return begin;
    if (!flight->regroups)
        memset(groups + begin, 0, (size_t)(end - begin) * sizeof *groups);
    return rg_regroup_rays[rg_simd_level()](job, begin, end);
}

/* Neighbors mostly hit the same face, or none, and then one lookup serves a run of them. */
static void find_shapes(const rg_found_faces *found, int64_t begin, int64_t end) {
    for (; begin + RUN <= end; begin += RUN) {
        int32_t differences = 0;
        for (int k = 0; k < RUN; k++)
            differences |= found->ids[begin + k] ^ found->ids[begin];
        rg_split_face_ids(found, begin, begin + (differences ? RUN : 1));
        int32_t shape = found->shapes[begin];
        for (int k = 0; k < RUN && !differences; k++)
            found->shapes[begin + k] = shape;
    }
    rg_split_face_ids(found, begin, end);
}

static const rg_row_kernel *takeoff_kernel(const rg_flight *flight) {
    return flight->takeoff ? flight->takeoff : &rg_takeoff_kernel;
}

static const rg_row_kernel *leg_kernel(const rg_flight *flight) {
    if (flight->leg)
        return flight->leg;
    return flight->has_fields ? &rg_field_leg_kernel : &rg_chain_leg_kernel;
}

static void fly_range(void *data, int64_t begin, int64_t end) {
    const rg_flight *flight = data;
    rg_job job = flight->job;
    int level = rg_simd_level(), is_double = job.precision == RG_FLOAT64;
    rg_found_faces found = found_faces(&job);
    if (flight->before)
        flight->before->run(flight->arguments, begin, end);
    takeoff_kernel(flight)->builds[level][is_double](&job, begin, end);
    int64_t last = end;
    for (int leg = 0; leg < flight->legs && last > begin; leg++) {
        rg_ray_batch batch = batch_from(flight, leg, begin);
        rg_search_rays(&batch, 0, last - begin);
        find_shapes(&found, begin, last);
        rg_set_dim(&job.dims, FLIGHT_LEG, leg);
        leg_kernel(flight)->builds[level][is_double](&job, begin, last);
        if (leg + 1 < flight->legs)
            last = drop_ended(flight, &job, begin, last);
    }
    if (flight->after)
        flight->after->run(flight->arguments, begin, end);
}

static void fly_on_device(const rg_flight *flight, int64_t rays, rg_arena *arena) {
    rg_job job = flight->job;
    rg_found_faces found = found_faces(&job);
    if (flight->before)
        rg_launch(arena, flight->before, rays, flight->arguments);
    rg_launch_kernel(takeoff_kernel(flight), &job, arena);
    for (int leg = 0; leg < flight->legs; leg++) {
        rg_ray_batch batch = batch_from(flight, leg, 0);
        rg_launch_rays(&batch, rays, arena);
        rg_split_found_faces(&found, rays, arena);
        rg_set_dim(&job.dims, FLIGHT_LEG, leg);
        rg_launch_kernel(leg_kernel(flight), &job, arena);
    }
    if (flight->after)
        rg_launch(arena, flight->after, rays, flight->arguments);
}

void rg_fly(rg_flight *flight, int64_t first, int64_t rays, rg_arena *arena) {
    if (arena->measuring)
        return;
    flight->job.pass = RG_FORWARD;
    flight->job.chunk_first = 0;
    flight->job.chunk_rows = rays;
    rg_set_dim(&flight->job.dims, FLIGHT_FIRST_RAY, first);
    if (arena->queue)
        fly_on_device(flight, rays, arena);
    else
        (void)rg_for_each(rays, rg_grain(rays, LEAST_RAYS, RG_MOST_RAYS_IN_RANGE), fly_range,
                          flight, NULL);
}

typedef struct stretch {
    const rg_flight *flight;
    int64_t first_leg;
} stretch;

static void fly_range_on(void *data, int64_t begin, int64_t end) {
    const stretch *s = data;
    rg_job job = s->flight->job;
    for (int leg = 0; leg < s->flight->legs; leg++) {
        if (job.object) {
            rg_ray_batch batch = batch_from(s->flight, 1, begin);
            rg_found_faces found = found_faces(&job);
            rg_search_rays(&batch, 0, end - begin);
            rg_split_face_ids(&found, begin, end);
        }
        rg_set_dim(&job.dims, FLIGHT_LEG, s->first_leg + leg);
        leg_kernel(s->flight)->builds[rg_simd_level()][job.precision == RG_FLOAT64](&job, begin,
                                                                                    end);
    }
}

void rg_fly_on(const rg_flight *flight, int64_t first_leg, rg_arena *arena) {
    rg_job job = flight->job;
    if (!arena->queue && !arena->measuring)
        (void)rg_for_each(job.chunk_rows, LEAST_RAYS, fly_range_on, &(stretch){flight, first_leg},
                          NULL);
    for (int leg = 0; arena->queue && leg < flight->legs; leg++) {
        if (job.object) {
            rg_ray_batch batch = batch_from(flight, 1, 0);
            rg_found_faces found = found_faces(&job);
            rg_launch_rays(&batch, job.chunk_rows, arena);
            rg_split_found_faces(&found, job.chunk_rows, arena);
        }
        rg_set_dim(&job.dims, FLIGHT_LEG, first_leg + leg);
        rg_launch_kernel(leg_kernel(flight), &job, arena);
    }
}
