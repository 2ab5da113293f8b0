#include "backend/task.h"
#include "base/offsets.h"

typedef struct marking {
    const int32_t *ids;
    uint8_t *valid;
} marking;

RG_KERNEL void mark_valid_slots(const marking *m, int64_t slot) {
    m->valid[slot] = m->ids[slot] >= 0;
}

RG_TASK(mark_valid_slots, marking)

typedef struct owning {
    const int32_t *starts;
    int32_t *owners;
    int64_t rows;
} owning;

RG_KERNEL void number_slots(const owning *o, int64_t begin, int64_t end) {
    for (int64_t row = rg_item_of(o->starts, o->rows, begin); begin < end; row++)
        for (int64_t stop = RG_MIN(o->starts[row + 1], end); begin < stop; begin++)
            o->owners[begin] = (int32_t)row;
}

RG_RANGE_TASK(number_slots, owning)

#if RG_HOST
#include "points/slots.h"

rg_status rg_mark_valid_slots(const rg_job *job, rg_arena *arena) {
    launch_mark_valid_slots(arena, job->rows, &(marking){job->ports[0].value, job->ports[1].value});
    return RG_OK;
}

rg_status rg_number_slots(const rg_job *job, rg_arena *arena) {
    launch_number_slots(arena, job->ports[1].length,
                        &(owning){job->ports[0].value, job->ports[1].value, job->rows});
    return RG_OK;
}
#endif
