/* Which part of a mixed scene each ray hit first. Arrays here have an element for each ray. */
#ifndef RG_MIXED_WINNERS_H
#define RG_MIXED_WINNERS_H

#include "base/memory.h"

/* A part's ray has one of its shapes, and then must have one of its ids. */
typedef struct rg_winners {
    const int32_t *shapes, *ids;
    int64_t first_shape, shape_count, first_id, id_count;
    int32_t *own_ids; /* out: counted from first_id, and -1 for other parts' rays */
    uint8_t *won;     /* out, optional */
} rg_winners;

void rg_list_winners(const rg_winners *winners, int64_t rays, rg_arena *arena);

/* `name` is that of the ids. On the host, it checks even while the arena measures. */
rg_status rg_check_winners(const rg_winners *winners, int64_t rays, const char *name,
                           rg_arena *arena);

/* Copies 4 or 8 bytes for each ray that `won`, or for all if that is NULL. */
void rg_copy_winners(rg_array target, rg_array source, const uint8_t *won, rg_arena *arena);

#endif
