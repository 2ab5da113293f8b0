/* A pair of power BRDFs, TE and TM, sampled at the centers of cells over two directions. */
#ifndef RG_WAVE_FORMULAS_BRDF_TABLE_H
#define RG_WAVE_FORMULAS_BRDF_TABLE_H

#include "math/elementary.h"
#include "math/vector.h"

/* A direction whose sine is below this is along the normal, where it has no azimuth. */
#define RG_POLE_SINE 1e-6

/* A local direction as its cosine and its azimuth, which is 0 at the pole. */
typedef struct bearing {
    real cosine;
    real x, y;         /* the azimuth's cosine and sine */
    real inverse_sine; /* 0 at the pole */
} bearing;

RG_KERNEL bearing bearing_of(vec3 unit) {
    real sine = root(unit.x * unit.x + unit.y * unit.y);
    mask oblique = sine > R(RG_POLE_SINE);
    real inverse = keep(oblique, R(1) / sine);
    bearing b = {unit.z, pick(oblique, unit.x * inverse, R(1)), unit.y * inverse + R(0), inverse};
    return b;
}

/* The gradient of the unit vector, given those of the cosine and of the azimuth in radians. */
RG_KERNEL vec3 bearing_vjp(bearing b, real grad_cosine, real grad_azimuth) {
    real across = grad_azimuth * b.inverse_sine;
    return make3(-b.y * across, b.x * across, grad_cosine);
}

/* The azimuth of (x, y) in turns, from 0 to 1. */
RG_KERNEL real turns_of(real x, real y) {
    real turns = angle_of(y, x) * R(0.5 / RG_PI);
    return turns + keep(turns < R(0), R(1));
}

/* The azimuth of `to` in turns, counted from that of `from` where `relative`. */
RG_KERNEL real turns_from(bearing from, bearing to, mask relative) {
    return turns_of(pick(relative, from.x * to.x + from.y * to.y, to.x),
                    pick(relative, from.x * to.y - from.y * to.x, to.y));
}

/* Which of `count` cells of [0, 1] holds a coordinate in that range. */
RG_KERNEL ints cell_holding(real coordinate, real count) {
    return RG_CONVERT(smaller(larger(coordinate * count, R(0)), count - R(1)), ints);
}

/* Two neighboring samples of an axis, how far a coordinate is from the first to the second, and
 * how fast that changes with it. */
typedef struct sample_pair {
    ints low, high;
    real fraction, rate;
} sample_pair;

/* Samples stand at the centers of `count` cells of [0, 1], and the outermost hold to the ends. */
RG_KERNEL sample_pair clamped_samples(real coordinate, ints count) {
    real cells = RG_CONVERT(count, real), unclamped = coordinate * cells - R(0.5);
    real at = smaller(larger(unclamped, R(0)), cells - R(1));
    ints low = RG_CONVERT(at, ints);
    sample_pair pair = {low, pick_int(low + 1 < count, low + 1, low), at - RG_CONVERT(low, real),
                        keep(at == unclamped, cells)};
    return pair;
}

RG_KERNEL sample_pair periodic_samples(real turns, ints count) {
    real cells = RG_CONVERT(count, real), at = turns * cells - R(0.5);
    at = larger(at + keep(at < R(0), cells), R(0));
    ints low = RG_CONVERT(smaller(at, cells - R(1)), ints);
    sample_pair pair = {low, pick_int(low + 1 < count, low + 1, splat_int(0)),
                        at - RG_CONVERT(low, real), cells * R(0.5 / RG_PI)};
    return pair;
}

/* The incident azimuth comes first, so an isotropic table needs only the first eight corners. */
enum { AXIS_AZIMUTH_IN, AXIS_COSINE_IN, AXIS_COSINE_OUT, AXIS_AZIMUTH_OUT, TABLE_AXES };
enum { TABLE_CORNERS = 16 };

/* Interpolation as a binary tree: node i blends nodes 2 i and 2 i + 1, the corners are nodes 16 to
 * 31, and the result is node 1. */
typedef struct table_stencil {
    real values[2 * TABLE_CORNERS][2];
    ints entries[2 * TABLE_CORNERS];
    real fraction[TABLE_AXES], rate[TABLE_AXES];
    mask isotropic;
} table_stencil;

/* Finds the corners' entries, in a table of `dims` (cosine in, azimuth in, cosine out, azimuth out)
 * that begins at `offset`. The caller then loads their values. */
RG_KERNEL void locate_in_table(table_stencil *t, bearing in, bearing out, const ints *dims,
                               ints offset) {
    t->isotropic = dims[1] == 1;
    real turns_in = all_of(t->isotropic) ? R(0) : keep(invert(t->isotropic), turns_of(in.x, in.y));
    const sample_pair pairs[TABLE_AXES] = {
        periodic_samples(turns_in, dims[1]), clamped_samples(in.cosine, dims[0]),
        clamped_samples(out.cosine, dims[2]),
        periodic_samples(turns_from(in, out, t->isotropic), dims[3])};
    const ints strides[TABLE_AXES] = {dims[2] * dims[3], dims[1] * dims[2] * dims[3], dims[3],
                                      splat_int(1)};
    t->entries[1] = offset;
    for (int axis = 0; axis < TABLE_AXES; axis++) {
        ints low = pairs[axis].low * strides[axis], high = pairs[axis].high * strides[axis];
        t->fraction[axis] = pairs[axis].fraction;
        t->rate[axis] = pairs[axis].rate;
        for (ptrdiff_t node = 1 << axis; node < 2 << axis; node++) {
            t->entries[2 * node] = t->entries[node] + low;
            t->entries[2 * node + 1] = t->entries[node] + high;
        }
    }
    t->fraction[AXIS_AZIMUTH_IN] = keep(invert(t->isotropic), t->fraction[AXIS_AZIMUTH_IN]);
}

RG_KERNEL void interpolate_table(table_stencil *t) {
    for (int axis = TABLE_AXES - 1; axis >= 0; axis--)
        for (ptrdiff_t node = 1 << axis; node < 2 << axis; node++)
            for (int k = 0; k < 2; k++)
                t->values[node][k] =
                    t->values[2 * node][k] +
                    t->fraction[axis] * (t->values[2 * node + 1][k] - t->values[2 * node][k]);
}

/* From the gradient of the result, sets those of the four coordinates, azimuths in radians, and
 * each node's weight in the result. */
RG_KERNEL void interpolate_table_vjp(const table_stencil *t, const real *grad, real *grad_axes,
                                     real *weights) {
    weights[1] = R(1);
    for (int axis = 0; axis < TABLE_AXES; axis++) {
        real sum = R(0);
        for (ptrdiff_t node = 1 << axis; node < 2 << axis; node++) {
            const real *low = t->values[2 * node], *high = t->values[2 * node + 1];
            sum += weights[node] * (grad[0] * (high[0] - low[0]) + grad[1] * (high[1] - low[1]));
            weights[2 * node] = weights[node] * (R(1) - t->fraction[axis]);
            weights[2 * node + 1] = weights[node] * t->fraction[axis];
        }
        grad_axes[axis] = sum * t->rate[axis];
    }
    grad_axes[AXIS_AZIMUTH_IN] -= keep(t->isotropic, grad_axes[AXIS_AZIMUTH_OUT]);
}

#endif
