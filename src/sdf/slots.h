/* The rays that a thread has in flight through a grid, stored by member. A file that takes them
 * one at a time first defines RG_ONE_SLOT. */
#ifndef RG_SDF_SLOTS_H
#define RG_SDF_SLOTS_H

#include "sdf/grid.h"

/* A ray starts anew where it enters the box, so that steps are not lost in a large t. */
enum {
    RAY_ROW,    /* in its block */
    RAY_FIRST,  /* the index of its grid's first sample */
    RAY_ENTRY,  /* t at its new start, which the distances below count from */
    RAY_ORIGIN, /* with the direction, in grid coordinates */
    RAY_DIRECTION = RAY_ORIGIN + 3,
    RAY_LOW = RAY_DIRECTION + 3, /* no surface comes before this */
    RAY_HIGH,                    /* where it ends; once bracketed, a point past the surface */
    RAY_SIDE,                    /* the sign of the field at its start; 0 until that is known */
    RAY_STEPS,
    RAY_OWN, /* three that each method uses in its own way */
    RAY_MEMBERS = RAY_OWN + 3,
    /* These last for one round. */
    RAY_CELL = RAY_MEMBERS, /* the index of the cell that it reads; afterward -1 unless it hit */
    RAY_WITHIN,
    RAY_VALUE = RAY_WITHIN + 3,
    POOL_ROWS
};

#ifdef RG_ONE_SLOT
enum { POOL_SLOTS = 1 };
#else
enum { POOL_SLOTS = 64 };
#endif

typedef struct pool {
    union {
        scalar reals[POOL_ROWS][POOL_SLOTS];
        scalar_int integers[POOL_ROWS][POOL_SLOTS];
        real aligned;
    };
    int count;
} pool;

/* RG_LANES neighboring slots. */
typedef struct slots {
    struct pool *pool;
    int first;
} slots;

RG_KERNEL real get(slots s, int member) { return load_lanes(&s.pool->reals[member][s.first]); }
RG_KERNEL ints get_int(slots s, int member) { return to_bits(get(s, member)); }

RG_KERNEL vec3 get3(slots s, int member) {
    return make3(get(s, member), get(s, member + 1), get(s, member + 2));
}

RG_KERNEL void put(slots s, int member, real value) {
    store_lanes(&s.pool->reals[member][s.first], value);
}

RG_KERNEL void put_int(slots s, int member, ints value) { put(s, member, from_bits(value)); }

RG_KERNEL void put3(slots s, int member, vec3 value) {
    put(s, member, value.x);
    put(s, member + 1, value.y);
    put(s, member + 2, value.z);
}

RG_KERNEL vec3 point_at(slots s, real distance) {
    return add_scaled(get3(s, RAY_ORIGIN), get3(s, RAY_DIRECTION), distance);
}

RG_KERNEL void read_cell(const lattice *l, slots s, real *corners) {
    gather_corners(l, &s.pool->integers[RAY_CELL][s.first], corners);
}

#endif
