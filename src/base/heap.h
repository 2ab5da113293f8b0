/* A caller's allocator, which cannot be replaced while one of its blocks is in use. */
#ifndef RG_BASE_HEAP_H
#define RG_BASE_HEAP_H

#include "base/status.h"
#include "raygrad/device.h"

#include <stdatomic.h>

/* It has no lock, which a fork could leave held. */
typedef struct rg_heap {
    atomic_llong blocks;    /* -1 while the allocator is being replaced */
    rg_allocator allocator; /* zeroed for the default; read it only while a block is counted */
} rg_heap;

static inline void rg_heap_add_block(rg_heap *heap) {
    for (long long seen = 0; !atomic_compare_exchange_weak(&heap->blocks, &seen, seen + 1);)
        seen = RG_MAX(seen, 0);
}

static inline void rg_heap_remove_block(rg_heap *heap) { atomic_fetch_sub(&heap->blocks, 1); }

static inline rg_status rg_heap_replace(rg_heap *heap, const rg_allocator *allocator) {
    if (allocator && (!allocator->allocate || !allocator->release))
        return RG_FAIL(RG_INVALID_ARGUMENT, "an allocator needs both of its functions");
    long long none = 0;
    if (!atomic_compare_exchange_strong(&heap->blocks, &none, -1))
        return RG_FAIL(RG_INVALID_STATE, "the present allocator's memory is still in use");
    heap->allocator = allocator ? *allocator : (rg_allocator){0};
    atomic_store(&heap->blocks, 0);
    return RG_OK;
}

#endif
