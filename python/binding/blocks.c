/* A small cache of large memory blocks, for outputs and workspaces. */
#include "binding.h"

#include "base/memory.h"

enum { SLOTS = 48 };
#define MOST_KEPT_BYTES ((size_t)256 << 20)

/* Oldest first. */
static struct {
    void *block;
    size_t bytes;
} kept[SLOTS];
static int kept_count;
static size_t kept_bytes;

static void *remove_kept(int slot) {
    void *block = kept[slot].block;
    kept_bytes -= kept[slot].bytes;
    memmove(kept + slot, kept + slot + 1, (size_t)(--kept_count - slot) * sizeof *kept);
    return block;
}

void *take_block(size_t *bytes) {
    size_t step = 4096; /* sizes go in steps of about an eighth, so that similar calls match */
    while (step * 16 < *bytes)
        step *= 2;
    *bytes = (*bytes + step - 1) / step * step;
    for (int slot = kept_count - 1; slot >= 0; slot--)
        if (kept[slot].bytes == *bytes)
            return remove_kept(slot);
    void *block = rg_allocate(*bytes);
    if (!block)
        (void)none_or_raise(RG_OUT_OF_MEMORY);
    return block;
}

void return_block(void *block, size_t bytes) {
    if (!block || bytes > MOST_KEPT_BYTES / 2) {
        rg_free(block);
        return;
    }
    while (kept_count == SLOTS || kept_bytes + bytes > MOST_KEPT_BYTES)
        rg_free(remove_kept(0));
    kept[kept_count].block = block;
    kept[kept_count++].bytes = bytes;
    kept_bytes += bytes;
}
