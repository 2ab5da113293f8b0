/* The offsets of a packed batch: where each item's rows begin, and then their total. */
#ifndef RG_BASE_OFFSETS_H
#define RG_BASE_OFFSETS_H

#include "base/portable.h"

/* The item that holds the row at this place. With one item, the offsets are not read. */
RG_KERNEL int64_t rg_item_of(const int32_t *offsets, int64_t item_count, int64_t place) {
    int64_t item = 0;
    for (int64_t span = item_count; span > 1; span -= span / 2)
        item += offsets[item + span / 2] <= place ? span / 2 : 0;
    return item;
}

#endif
