#include "backend/row.h"
#include "propagate/take_rays.h"

typedef struct take_rays_state {
    ints rows[TAKE_INDEX];
} take_rays_state;

RG_KERNEL mask take_rays_load(row *r, take_rays_state *s) {
    ints index = load_int(r, TAKE_INDEX);
    for (int port = 0; port < TAKE_INDEX; port++)
        s->rows[port] =
            port_of(r, port)->length > 1 ? pick_int(index >= 0, index, splat_int(0)) : splat_int(0);
    return index >= 0;
}

RG_KERNEL void take_rays_forward(row *r, const take_rays_state *s) {
    for (int port = TAKE_ORIGINS; port <= TAKE_DIRECTIONS; port++)
        emit3(r, TAKEN + port, gather3(r, port, s->rows[port]));
    for (int port = TAKE_TMIN; port <= TAKE_TMAX; port++) {
        real limit = port == TAKE_TMIN ? R(0) : R(INFINITY);
        if (has(r, port))
            gather(r, port, s->rows[port], &limit, 1);
        if (r->pass == RG_FORWARD)
            emit(r, TAKEN + port, &limit, 1);
    }
}

RG_KERNEL void take_rays_vjp(row *r, const take_rays_state *s) {
    for (int port = TAKE_ORIGINS; port <= TAKE_DIRECTIONS; port++)
        sink3_at(r, port, 0, s->rows[port], cotangent3(r, TAKEN + port));
}

RG_ROW_KERNEL(take_rays)
