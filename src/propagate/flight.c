#include "propagate/flight.h"

#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "scene/search.h"

RG_ROW_BUILDS(rg_takeoff_kernel);
RG_ROW_BUILDS(rg_chain_leg_kernel);
RG_ROW_BUILDS(rg_field_leg_kernel);

/* A range's state and results should stay in the cache from leg to leg. */
enum { LEAST_RAYS = 256, MOST_RAYS = 2048, PADDING = 64 };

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

RG_KERNEL void keep_places(void *column, size_t bytes, const int32_t *places, int64_t begin,
                           int64_t end) {
    for (int64_t i = begin; i < end; i++)
        memmove((char *)column + (size_t)i * bytes, (char *)column + (size_t)places[i] * bytes,
                bytes);
}

RG_KERNEL void keep_reals(const rg_job *job, size_t size, const int32_t *places, int64_t begin,
                          int64_t end) {
    keep_places(state_column(job, STATE_ORIGINS, size), 3 * size, places, begin, end);
    keep_places(state_column(job, STATE_DIRECTIONS, size), 3 * size, places, begin, end);
    for (int column = STATE_LAST_POINT; column < job->ports[FLIGHT_STATE].width; column++)
        keep_places(state_column(job, column, size), size, places, begin, end);
}

/* Returns the range's new end. A few rays that have ended cost less than moving the others. */
static int64_t drop_ended(const rg_job *job, int64_t begin, int64_t end) {
    int32_t *rays = state_ints(job, STATE_RAY), *places = state_ints(job, STATE_FACE), ended = 0;
    for (int64_t i = begin; i < end; i++)
        ended += rays[i] < 0;
    if (ended <= (end - begin) / 8)
        return end;
    int64_t kept = begin;
    for (int64_t i = begin; i < end; i++) {
        places[kept] = (int32_t)i;
        kept += rays[i] >= 0;
    }
    keep_places(rays, sizeof *rays, places, begin, kept);
    if (job->precision == RG_FLOAT64)
        keep_reals(job, sizeof(double), places, begin, kept);
    else
        keep_reals(job, sizeof(float), places, begin, kept);
    return kept;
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
        rg_split_face_ids(&found, begin, last);
        rg_set_dim(&job.dims, FLIGHT_LEG, leg);
        leg_kernel(flight)->builds[level][is_double](&job, begin, last);
        if (leg + 1 < flight->legs)
            last = drop_ended(&job, begin, last);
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
        (void)rg_for_each(rays, rg_grain(rays, LEAST_RAYS, MOST_RAYS), fly_range, flight, NULL);
}

static void search_range(void *data, int64_t begin, int64_t end) {
    const rg_flight *flight = data;
    rg_ray_batch batch = batch_from(flight, 1, begin);
    rg_found_faces found = found_faces(&flight->job);
    rg_search_rays(&batch, 0, end - begin);
    rg_split_face_ids(&found, begin, end);
}

void rg_search_flight(const rg_flight *flight, int64_t rays, rg_arena *arena) {
    if (arena->measuring)
        return;
    if (!arena->queue) {
        (void)rg_for_each(rays, rg_grain(rays, LEAST_RAYS, MOST_RAYS), search_range, (void *)flight,
                          NULL);
        return;
    }
    rg_ray_batch batch = batch_from(flight, 1, 0);
    rg_found_faces found = found_faces(&flight->job);
    rg_launch_rays(&batch, rays, arena);
    rg_split_found_faces(&found, rays, arena);
}
