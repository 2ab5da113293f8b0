/* Sorts a ray's layers by counting the earlier ones of each, which has no branch to mispredict. */
#include "math/lane_memory.h"
#include "surfels/search.h"

void RG_ENTRY(rg_sort_layers)(rg_layer_list *list, int count) {
    rg_layer_list copy;
    _Alignas(64) int32_t ranks[RG_LIST_LENGTH];
    const int32_t *times = (const int32_t *)list->t; /* positive floats order as their bits do */
    for (int first = 0; first < count; first += RG_LANES) {
        mask used = lane_numbers() < count - first;
        ints time = pick_int(used, load_int_lanes(times + first), splat_int(0));
        ints id = pick_int(used, load_int_lanes(list->ids + first), splat_int(0));
        ints rank = splat_int(0);
        for (int other = 0; other < count; other++)
            rank -= (times[other] - time + ((list->ids[other] - id) >> 31)) >> 31;
        store_int_lanes(ranks + first, rank);
        store_lanes(copy.t + first, from_bits(time));
        store_lanes(copy.alpha + first, load_lanes(list->alpha + first));
        store_int_lanes(copy.ids + first, id);
    }
    for (int i = 0; i < count; i++) {
        int32_t rank = ranks[i]; /* NOLINT(clang-analyzer-core.*): the loop above covers it */
        list->t[rank] = copy.t[i];
        list->alpha[rank] = copy.alpha[i];
        list->ids[rank] = copy.ids[i];
    }
}
