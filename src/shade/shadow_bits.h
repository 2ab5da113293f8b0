/* Shadows are a bit for each row and lamp, in a row of words for each 32 lamps. */
#ifndef RG_SHADE_SHADOW_BITS_H
#define RG_SHADE_SHADOW_BITS_H

#include "backend/row.h"

RG_KERNEL mask is_unshadowed(const row *r, int port, int lamp) {
    const int32_t *words = (const int32_t *)port_of(r, port)->value;
    if (!words)
        return all_lanes();
    ints word = load_some_ints(words + lamp / 32 * r->job->rows + r->first, 1, r->count);
    return (word >> lamp % 32 & 1) == 0;
}

#endif
