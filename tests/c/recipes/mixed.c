#include "../example.h"

static void block_few_rays(example *e) {
    for (int k = 0; k < 2; k++) {
        rg_array *flags = named(e, k ? "blocked_by_part" : "blocked_before");
        for (int64_t i = 0; i < rg_element_count(flags); i++)
            ((bool *)flags->data)[i] = i % 5 == 1 + k;
    }
}

const recipe mixed_recipes[] = {
    {"mixed_limit", 0x9d377d27},
    {"mixed_merge", 0x08d66d1d},
    {"mixed_occlude", 0x5809f233, .adjust = block_few_rays},
    {NULL},
};
