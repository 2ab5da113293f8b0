/* Moves the rows of a group of rays between a batch's arrays and float32 lanes. */
#ifndef RG_ACCEL_RAY_ROWS_H
#define RG_ACCEL_RAY_ROWS_H

#include "accel/ray_search.h"
#include "math/lane_memory.h"

/* The rows in the lanes: runs that start `line` apart. Only consecutive runs may be cut short. */
typedef struct ray_rows {
    int64_t first;
    int32_t line, count;
} ray_rows;

RG_KERNEL int32_t row_offset(int32_t line, int lane) {
    return lane / RG_RUN_LENGTH * line + lane % RG_RUN_LENGTH;
}

/* A group's rays from number `lane` on; the count may be 0 or less past the last. */
RG_KERNEL ray_rows rows_of_group(const rg_ray_groups *groups, const rg_ray_group *group, int lane) {
    int64_t first = groups->begin + group->start + row_offset(group->line, lane);
    return (ray_rows){
        first, group->line,
        (int32_t)RG_MIN(RG_LANES, group->line > RG_RUN_LENGTH ? RG_LANES : groups->end - first)};
}

RG_KERNEL mask lanes_among(unsigned bits) {
    return (splat_int((int32_t)bits) & splat_int(1) << lane_numbers()) != 0;
}

RG_KERNEL bool are_apart(ray_rows rows) {
    return RG_LANES > RG_RUN_LENGTH && rows.line > RG_RUN_LENGTH;
}

/* The lanes' rows of an array, one after another: where they are, or else copied to `staged`. */
RG_KERNEL const void *joined_rows(const rg_port_data *array, ray_rows rows, size_t row_bytes,
                                  char *staged) {
    const char *first =
        (const char *)array->value + (array->broadcast ? 0 : (size_t)rows.first * row_bytes);
    if (array->broadcast || !are_apart(rows))
        return first;
#pragma GCC unroll 4
    for (size_t run = 0; run * RG_RUN_LENGTH + 1 < RG_LANES; run++)
        memcpy(staged + run * RG_RUN_LENGTH * row_bytes,
               first + run * (size_t)rows.line * row_bytes, RG_RUN_LENGTH * row_bytes);
    return staged;
}

RG_KERNEL void store_joined(void *array, ray_rows rows, size_t row_bytes, const void *values) {
    char *first = (char *)array + (size_t)rows.first * row_bytes;
    if (!RG_HOST && row_bytes == sizeof(int32_t)) { /* a device would copy by bytes */
        memcpy(__builtin_assume_aligned(first, 4), values, 4);
        return;
    }
    if (rows.count < RG_LANES || RG_LANES < RG_RUN_LENGTH) {
        memcpy(first, values, (size_t)rows.count * row_bytes);
        return;
    }
#pragma GCC unroll 4
    for (size_t run = 0; run * RG_RUN_LENGTH + 1 < RG_LANES; run++)
        memcpy(first + run * (size_t)rows.line * row_bytes,
               (const char *)values + run * RG_RUN_LENGTH * row_bytes, RG_RUN_LENGTH * row_bytes);
}

RG_KERNEL void load_ray_field(const rg_ray_batch *batch, const rg_port_data *field,
                              const double *offset, ray_rows rows, real *out, int width) {
    _Alignas(64) char staged[sizeof(double[RG_LANES][3])];
    int count = field->broadcast ? 1 : rows.count;
#if RG_AVX_FLOATS
    /* Joined in registers, since a wide load would have to wait for the narrow stores. */
    if (batch->precision == RG_FLOAT32 && count > 1 && are_apart(rows)) {
        __m128 fours[RG_LANES / 4 * 3];
        real joined[3];
#pragma GCC unroll 12
        for (int i = 0; i < RG_LANES / 4 * width; i++)
            fours[i] = _mm_loadu_ps((const float *)field->value +
                                    (rows.first + row_offset(rows.line, i / width * 4)) * width +
                                    (ptrdiff_t)(i % width) * 4);
#pragma GCC unroll 3
        for (ptrdiff_t k = 0; k < width; k++)
            joined[k] = join_fours(fours + k * (RG_LANES / 4), 1);
        load_rows(out, (const float *)joined, width);
        return;
    }
#endif
    if (batch->precision == RG_FLOAT32) {
        load_some_rows(
            out, (const float *)joined_rows(field, rows, (size_t)width * sizeof(float), staged),
            width, count);
        return;
    }
    const double *values =
        (const double *)joined_rows(field, rows, (size_t)width * sizeof(double), staged);
    RG_LIKE_LANES float rounded[RG_LANES * 3];
    for (int lane = 0; lane < count; lane++)
        for (int k = 0; k < width; k++)
            rounded[lane * width + k] =
                (float)(values[lane * width + k] - (offset ? offset[k] : 0));
    load_some_rows(out, rounded, width, count);
}

RG_KERNEL void store_ray_results(const rg_ray_batch *batch, ray_rows rows, ints id, real t) {
    if (batch->blocked) {
        uint8_t flags[RG_LANES];
        store_some_flags(flags, id >= 0, RG_LANES);
        store_joined(batch->blocked, rows, 1, flags);
        return;
    }
    store_joined(batch->id, rows, sizeof(int32_t), &id);
    t = pick(id >= 0, t, R(INFINITY));
    if (batch->t)
        store_joined(batch->t, rows, sizeof(float), &t);
}

#endif
