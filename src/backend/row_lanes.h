/* The rows that a kernel has in its lanes. */
#ifndef RG_BACKEND_ROW_LANES_H
#define RG_BACKEND_ROW_LANES_H

#include "base/job.h"
#include "math/lane_memory.h"
#include "math/vector.h"

typedef struct row {
    mask live;
    real sum; /* JVP only, as are the last three members */
    const rg_job *job;
    int64_t first; /* the row in lane 0 */
    rg_pass pass;
    int count; /* lanes that hold a row */
    uint32_t wanted;

    int component;
    real (*tangents)[RG_MAX_WIDTH]; /* by port: inputs' once loaded, outputs' once computed */
    uint16_t *loaded;               /* by port, a bit per term */
} row;

RG_KERNEL const rg_port_data *port_of(const row *r, int port) { return &r->job->ports[port]; }
RG_KERNEL bool wants(const row *r, int port) { return r->wanted >> port & 1; }
RG_KERNEL bool has(const row *r, int port) { return port_of(r, port)->value != NULL; }
RG_KERNEL ints row_numbers(const row *r) {
    return splat_int((scalar_int)r->first) + lane_numbers();
}
RG_KERNEL mask lanes_in_use(const row *r) { return lane_numbers() < splat_int(r->count); }

/* In a stage with slots: how many owners each lane is past the first lane's, and its slot. */
RG_KERNEL ints split_slots(const row *r, ints *slot) {
    int32_t slots = r->job->slots;
    ints past =
        pick_int(lanes_in_use(r), lane_numbers(), splat_int(0)) + (int32_t)(r->first % slots);
    /* Lanes have no integer division. */
    ints owners = slots < RG_LANES
                      ? RG_CONVERT((RG_CONVERT(past, real) + R(0.5)) / splat((scalar)slots), ints)
                      : pick_int(past >= slots, splat_int(1), splat_int(0));
    *slot = past - owners * slots;
    return owners;
}

RG_KERNEL ints slot_numbers(const row *r) {
    ints slot;
    (void)split_slots(r, &slot);
    return slot;
}

/* The row of an [N] input that each lane belongs to. */
RG_KERNEL ints owner_of(const row *r, int port) {
    ints slot;
    return port_of(r, port)->broadcast
               ? splat_int(0)
               : split_slots(r, &slot) + (scalar_int)(r->first / r->job->slots);
}

#endif
