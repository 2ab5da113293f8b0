/* Filling, copying and adding blocks of memory. */
#include "backend/task.h"

typedef struct block {
    uint8_t *target;
    const uint8_t *source; /* NULL to fill */
    uint8_t byte;
    bool by_words;
} block;

RG_KERNEL void write_block(const block *b, int64_t i) {
    if (b->by_words)
        ((uint32_t *)b->target)[i] =
            b->source ? ((const uint32_t *)b->source)[i] : b->byte * UINT32_C(0x01010101);
    else
        b->target[i] = b->source ? b->source[i] : b->byte;
}

RG_TASK(write_block, block)

typedef struct addition {
    void *total;
    const void *term;
    bool is_double;
} addition;

RG_KERNEL void add_blocks(const addition *a, int64_t begin, int64_t end) {
    for (int64_t i = begin; !a->is_double && i < end; i++)
        ((float *)a->total)[i] += ((const float *)a->term)[i];
    for (int64_t i = begin; a->is_double && i < end; i++)
        ((double *)a->total)[i] += ((const double *)a->term)[i];
}

RG_RANGE_TASK(add_blocks, addition)

#if RG_HOST
static void write_bytes(rg_arena *arena, block b, size_t bytes) {
    b.by_words = ((uintptr_t)b.target | (uintptr_t)b.source | bytes) % 4 == 0;
    if (arena->queue)
        launch_write_block(arena, (int64_t)(b.by_words ? bytes / 4 : bytes), &b);
    else if (bytes && !arena->measuring && b.source)
        memcpy(b.target, b.source, bytes);
    else if (bytes && !arena->measuring)
        memset(b.target, b.byte, bytes);
}

void rg_fill(rg_arena *arena, void *target, uint8_t byte, size_t bytes) {
    write_bytes(arena, (block){target, NULL, byte}, bytes);
}

void rg_copy(rg_arena *arena, void *target, const void *source, size_t bytes) {
    write_bytes(arena, (block){target, source}, bytes);
}

void rg_add_into(rg_arena *arena, const rg_array *like, void *total, const void *term) {
    launch_add_blocks(arena, rg_element_count(like),
                      &(addition){total, term, like->dtype == RG_FLOAT64});
}
#endif
