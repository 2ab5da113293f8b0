/* Heap blocks for objects, and the arena that hands out a caller's workspace. */
#ifndef RG_BASE_MEMORY_H
#define RG_BASE_MEMORY_H

#include "base/status.h"

/* Aligned to a cache line, and on huge pages when large. NULL, with a message, on failure. */
void *rg_allocate(size_t bytes);
void rg_free(void *block);

/* Code that takes scratch memory first runs on a measuring arena, where it takes the same blocks
 * and returns before touching them. So no size is ever written down twice. */
typedef struct rg_arena {
    char *base;
    size_t used, peak;
    bool measuring;
    struct rg_queue *queue; /* of the CUDA device whose memory this is; NULL for the host's */
} rg_arena;

enum { RG_CACHE_LINE = 64 };

rg_arena rg_measuring_arena(void);
/* Whether the block is a measuring arena's. A call that is itself only measured accepts such. */
bool rg_is_measured_only(const void *block);
rg_arena rg_arena_over(void *workspace);
size_t rg_arena_bytes_needed(const rg_arena *measured);
void *rg_arena_take(rg_arena *arena, size_t bytes);

#endif
