/* Axis-aligned boxes as two four-float vectors, for code that handles one box at a time. */
#ifndef RG_ACCEL_BOX_H
#define RG_ACCEL_BOX_H

#include "base/portable.h"

#include <math.h>
#include <stdint.h>

#if RG_HOST
typedef float rg_quad __attribute__((vector_size(16)));
typedef int32_t rg_int_quad __attribute__((vector_size(16)));
#else /* a device has no vectors, and reads these through a pointer to float */
typedef struct rg_quad {
    _Alignas(16) float lanes[4];
} rg_quad;
#endif

/* The fourth lanes are not part of the box. */
typedef struct rg_box {
    rg_quad low, high;
} rg_box;

/* Boxes in a tree are strictly larger than their contents: by 2^-30 of the longest side, for the
 * rounding in the triangle test, and by an ulp or two, so that the first part is not lost. */
#define RG_PAD_BY_SIZE 0x1p-30F
#define RG_PAD_BY_POSITION 0x1p-23F

#if RG_HOST
#if defined(__x86_64__)
#include <xmmintrin.h>
static inline rg_quad rg_quad_min(rg_quad a, rg_quad b) { return _mm_min_ps(a, b); }
static inline rg_quad rg_quad_max(rg_quad a, rg_quad b) { return _mm_max_ps(a, b); }
#elif defined(__aarch64__)
#include <arm_neon.h>
static inline rg_quad rg_quad_min(rg_quad a, rg_quad b) { return vminq_f32(a, b); }
static inline rg_quad rg_quad_max(rg_quad a, rg_quad b) { return vmaxq_f32(a, b); }
#else
static inline rg_quad rg_quad_min(rg_quad a, rg_quad b) {
    return (rg_quad)(((a < b) & (rg_int_quad)a) | (~(a < b) & (rg_int_quad)b));
}
static inline rg_quad rg_quad_max(rg_quad a, rg_quad b) { return -rg_quad_min(-a, -b); }
#endif

static inline rg_quad rg_quad_of(float a) { return (rg_quad){a, a, a, a}; }

static inline rg_box rg_empty_box(void) {
    return (rg_box){rg_quad_of(INFINITY), rg_quad_of(-INFINITY)};
}

static inline rg_box rg_box_union(rg_box a, rg_box b) {
    return (rg_box){rg_quad_min(a.low, b.low), rg_quad_max(a.high, b.high)};
}

static inline float rg_longest_side(rg_box box) {
    rg_quad side = box.high - box.low;
    float longer = side[0] > side[1] ? side[0] : side[1];
    return longer > side[2] ? longer : side[2];
}

/* Half the surface area of a box that is not empty. */
static inline float rg_half_area(rg_box box) {
    rg_quad side = box.high - box.low;
    return side[0] * side[1] + side[1] * side[2] + side[2] * side[0];
}

static inline rg_box rg_padded_box(rg_box box) {
    rg_quad magnitude = rg_quad_max(-box.low, box.high);
    rg_quad pad = magnitude * RG_PAD_BY_POSITION + rg_longest_side(box) * RG_PAD_BY_SIZE;
    return (rg_box){box.low - pad, box.high + pad};
}
#endif

#endif
