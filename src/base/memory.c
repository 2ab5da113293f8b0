#include "base/memory.h"

#include "base/heap.h"

#include <stdlib.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

enum { HUGE_PAGE = 2 << 20 };

static size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

static void *allocate_from_system(size_t bytes) {
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : RG_CACHE_LINE;
    size_t size = round_up(bytes, alignment);
#ifdef _WIN32
    void *block = _aligned_malloc(size, alignment);
#else
    void *block = aligned_alloc(alignment, size);
#endif
#ifdef __linux__
    if (block && alignment == HUGE_PAGE)
        (void)madvise(block, size, MADV_HUGEPAGE);
#endif
    return block;
}

static void free_to_system(void *block) {
#ifdef _WIN32
    _aligned_free(block);
#else
    free(block);
#endif
}

static rg_heap heap;

rg_status rg_set_host_allocator(const rg_allocator *allocator) {
    return rg_heap_replace(&heap, allocator);
}

void *rg_allocate(size_t bytes) {
    size_t size = round_up(RG_MAX(bytes, 1), RG_CACHE_LINE);
    rg_heap_add_block(&heap);
    void *block = heap.allocator.allocate
                      ? heap.allocator.allocate(heap.allocator.user, RG_CPU, size)
                      : allocate_from_system(size);
    if (!block) {
        rg_heap_remove_block(&heap);
        return RG_FAIL(NULL, "out of memory: could not allocate %zu bytes", bytes);
    }
    if ((uintptr_t)block % RG_CACHE_LINE) {
        rg_free(block);
        return RG_FAIL(NULL, "the host allocator's blocks must be aligned to 64 bytes");
    }
    return block;
}

void rg_free(void *block) {
    if (!block)
        return;
    if (heap.allocator.release)
        heap.allocator.release(heap.allocator.user, RG_CPU, block);
    else
        free_to_system(block);
    rg_heap_remove_block(&heap);
}

static _Alignas(RG_CACHE_LINE) char placeholder; /* so that measured blocks count as present */

rg_arena rg_measuring_arena(void) { return (rg_arena){.base = &placeholder, .measuring = true}; }

bool rg_is_measured_only(const void *block) { return block == &placeholder; }

rg_arena rg_arena_over(void *workspace) {
    if (!workspace)
        return (rg_arena){.base = rg_measuring_arena().base};
    return (rg_arena){.base = (char *)workspace + -(uintptr_t)workspace % RG_CACHE_LINE};
}

size_t rg_arena_bytes_needed(const rg_arena *measured) {
    return measured->peak ? measured->peak + RG_CACHE_LINE : 0;
}

void *rg_arena_take(rg_arena *arena, size_t bytes) {
    void *block = arena->measuring ? arena->base : arena->base + arena->used;
    arena->used += round_up(bytes, RG_CACHE_LINE);
    arena->peak = RG_MAX(arena->peak, arena->used);
    return block;
}
