#ifndef RG_WAVE_RADIO_SLOTS_H
#define RG_WAVE_RADIO_SLOTS_H

#include "base/operation.h"
#include "raygrad/radio.h"

/* Sets the dimension `slots`, unless a kernel could then not number its rows in 32 bits. */
static inline rg_status rg_set_slots(rg_plan *plan, char rows, char slots, double count,
                                     const char *what) {
    int64_t owners = rg_dim(&plan->dims, rows);
    if (count > RG_MAX_VALUES_PER_PATH || count * (double)owners > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "%lld rows have %.0f %s each; the limits are 2^20 each and 2^31 in all",
                       (long long)owners, count, what);
    rg_set_dim(&plan->dims, slots, (int64_t)count);
    return RG_OK;
}

#endif
