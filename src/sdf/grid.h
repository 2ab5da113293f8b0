/* A grid's samples, the trilinear field between them, and its place in the world.
 * Grid coordinates count cells, so samples stand at whole numbers. */
#ifndef RG_SDF_GRID_H
#define RG_SDF_GRID_H

#include "backend/row.h"
#include "sdf/ports.h"

typedef struct lattice {
    vec3 cells; /* along each axis */
    const scalar *values;
    int32_t x_stride, y_stride, samples; /* in one grid */
} lattice;

RG_KERNEL vec3 cell_counts(const rg_job *job) {
    return make3(R(rg_dim(&job->dims, 'X') - 1), R(rg_dim(&job->dims, 'Y') - 1),
                 R(rg_dim(&job->dims, 'Z') - 1));
}

RG_KERNEL lattice lattice_of(const rg_job *job) {
    lattice l;
    l.cells = cell_counts(job);
    l.values = (const scalar *)job->ports[GRID_VALUES].value;
    l.y_stride = (int32_t)rg_dim(&job->dims, 'Z');
    l.x_stride = l.y_stride * (int32_t)rg_dim(&job->dims, 'Y');
    l.samples = l.x_stride * (int32_t)rg_dim(&job->dims, 'X');
    return l;
}

/* A point p has the grid coordinates dot_each(axes, p - center) + cells / 2. */
typedef struct frame {
    vec3 axes[3], center;
} frame;

enum { FRAME_WIDTH = 12 };

RG_KERNEL frame frame_from_array(const real *v) {
    frame f = {{from_array(v), from_array(v + 3), from_array(v + 6)}, from_array(v + 9)};
    return f;
}

RG_KERNEL void frame_to_array(const frame *f, real *out) {
#pragma GCC unroll 4
    for (ptrdiff_t k = 0; k < 4; k++) {
        vec3 v = k < 3 ? f->axes[k] : f->center;
        out[3 * k] = v.x;
        out[3 * k + 1] = v.y;
        out[3 * k + 2] = v.z;
    }
}

RG_KERNEL frame gather_frame(const row *r, ints grid) {
    real v[FRAME_WIDTH];
    gather(r, GRID_FRAMES, grid, v, FRAME_WIDTH);
    return frame_from_array(v);
}

RG_KERNEL vec3 grid_coordinates(const lattice *l, const frame *f, vec3 from_center) {
    return add_scaled(dot_each(f->axes, from_center), l->cells, R(0.5));
}

/* Into [0, most]; NaN becomes 0, so that any point names a cell. */
RG_KERNEL vec3 clamp3(vec3 a, vec3 most) { return smaller3(larger3(a, zero3()), most); }

RG_KERNEL vec3 ones3(void) { return make3(R(1), R(1), R(1)); }
RG_KERNEL real whole_part(real a) { return RG_CONVERT(RG_CONVERT(a, ints), real); }

/* The lowest corner of the cell that a point within the grid lies in. */
RG_KERNEL vec3 cell_around(const lattice *l, vec3 point) {
    vec3 p = smaller3(point, sub(l->cells, ones3()));
    return make3(whole_part(p.x), whole_part(p.y), whole_part(p.z));
}

RG_KERNEL ints index_of(const lattice *l, vec3 cell) {
    return RG_CONVERT(cell.x, ints) * l->x_stride + RG_CONVERT(cell.y, ints) * l->y_stride +
           RG_CONVERT(cell.z, ints);
}

/* Leaves the remainder in `index`. Lanes have no integer division. */
RG_KERNEL ints divide(ints *index, int32_t by) {
    ints quotient = RG_CONVERT((RG_CONVERT(*index, wide) + 0.5) * (1.0 / by), ints);
    *index -= quotient * by;
    return quotient;
}

/* Corner 4 i + 2 j + k of a cell is i, j and k samples past its lowest along x, y and z. */
RG_KERNEL int32_t corner_offset(const lattice *l, int corner) {
    return (corner >> 2) * l->x_stride + (corner >> 1 & 1) * l->y_stride + (corner & 1);
}

/* `lowest` has the index of each lane's lowest corner. */
RG_KERNEL void gather_corners(const lattice *l, const scalar_int *lowest, real *corners) {
#if RG_AVX_FLOATS
    const float *lines[4];
    __m128 sides[2][RG_LANES];
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
        lines[k] = l->values + corner_offset(l, 2 * k);
        __asm__("" : "+r"(lines[k])); /* or the compiler adds the offsets anew for each lane */
    }
#pragma GCC unroll 2
    for (ptrdiff_t i = 0; i < 2; i++) {
        __asm__("" : "+r"(lowest)); /* reloading the indices is cheaper than keeping them */
#pragma GCC unroll 16
        for (int lane = 0; lane < RG_LANES; lane++)
            sides[i][lane] =
                _mm_loadh_pi(_mm_castsi128_ps(_mm_loadu_si64(lines[2 * i] + lowest[lane])),
                             (const __m64 *)(lines[2 * i + 1] + lowest[lane]));
        columns_of_fours(corners + 4 * i, sides[i]);
    }
#else
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++)
        gather_rows(corners + k, l->values + corner_offset(l, k), to_bits(load_lanes(lowest)), 1);
#endif
}

RG_KERNEL real mix(real a, real b, real fraction) { return a + (b - a) * fraction; }

/* The field at a point of a cell, with all its derivatives that are not zero. */
typedef struct field {
    real value;
    vec3 slope;
    vec3 twist; /* by y and z, by z and x, and by x and y */
    real triple;
} field;

/* The value is not finite if any corner is not. */
RG_KERNEL field interpolate(const real *corners, vec3 at) {
    real along_z[4], by_z[4];
#pragma GCC unroll 4
    for (ptrdiff_t k = 0; k < 4; k++) {
        by_z[k] = corners[2 * k + 1] - corners[2 * k];
        along_z[k] = mix(corners[2 * k], corners[2 * k + 1], at.z);
    }
    real low = mix(along_z[0], along_z[1], at.y), high = mix(along_z[2], along_z[3], at.y);
    real low_y = along_z[1] - along_z[0], high_y = along_z[3] - along_z[2];
    real low_z = mix(by_z[0], by_z[1], at.y), high_z = mix(by_z[2], by_z[3], at.y);
    real low_yz = by_z[1] - by_z[0], high_yz = by_z[3] - by_z[2];
    field f = {mix(low, high, at.x),
               make3(high - low, mix(low_y, high_y, at.x), mix(low_z, high_z, at.x)),
               make3(mix(low_yz, high_yz, at.x), high_z - low_z, high_y - low_y), high_yz - low_yz};
    return f;
}

/* How the slope changes along a step: the Hessian times it. */
RG_KERNEL vec3 slope_change(const field *f, vec3 step) {
    return make3(f->twist.z * step.y + f->twist.y * step.z,
                 f->twist.z * step.x + f->twist.x * step.z,
                 f->twist.y * step.x + f->twist.x * step.y);
}

/* Of a mix of two ends and of their difference. Overwrites the ends' gradients. */
RG_KERNEL void mix_vjp(real fraction, real grad_mix, real grad_difference, real *grad_ends) {
    real second = grad_mix * fraction + grad_difference;
    grad_ends[0] = grad_mix - second;
    grad_ends[1] = second;
}

/* The corners' gradients, given those of the value and the slope. */
RG_KERNEL void interpolate_vjp(vec3 at, real grad_value, vec3 grad_slope, real *grad_corners) {
    real sides[2], sides_y[2], sides_z[2], along_z[4], by_z[4];
    mix_vjp(at.x, grad_value, grad_slope.x, sides);
    mix_vjp(at.x, grad_slope.y, R(0), sides_y);
    mix_vjp(at.x, grad_slope.z, R(0), sides_z);
#pragma GCC unroll 2
    for (ptrdiff_t i = 0; i < 2; i++) {
        mix_vjp(at.y, sides[i], sides_y[i], along_z + 2 * i);
        mix_vjp(at.y, sides_z[i], R(0), by_z + 2 * i);
    }
#pragma GCC unroll 4
    for (ptrdiff_t k = 0; k < 4; k++)
        mix_vjp(at.z, along_z[k], by_z[k], grad_corners + 2 * k);
}

/* The index, within its grid, of the cell nearest to any point, and the point's place in it. */
RG_KERNEL ints locate(const lattice *l, vec3 point, vec3 *within) {
    vec3 inside = clamp3(point, l->cells), cell = cell_around(l, inside);
    *within = sub(inside, cell);
    return index_of(l, cell);
}

RG_KERNEL field field_in(const lattice *l, ints index, vec3 within) {
    RG_LIKE_LANES scalar_int lowest[RG_LANES];
    real corners[8];
    store_lanes(lowest, from_bits(index));
    gather_corners(l, lowest, corners);
    return interpolate(corners, within);
}

#endif
