#include "../example.h"

static void block_few_rays(example *e) {
    for (int k = 0; k < 2; k++) {
        rg_array *flags = named(e, k ? "blocked_by_part" : "blocked_before");
        for (int64_t i = 0; i < rg_element_count(flags); i++)
            ((bool *)flags->data)[i] = i % 5 == 1 + k;
    }
}

static void hit_few_shapes(example *e) {
    *named(e, "shape_id") = filled(*named(e, "shape_id"), -1, 4);
}

/* Restarts have no derivative, so where differences are taken they must not move a ray. */
static void make_bounces(example *e) {
    hit_few_shapes(e);
    if (e->call.precision == RG_FLOAT64)
        *named(e, "margin") = *named(e, "spawned") = RG_NO_ARRAY;
}

/* The counts give the batch its shape, so another array is the one to be broadcast. */
static void share_one_row(example *e) {
    rg_array *counts = named(e, "bounce_count");
    named(e, "second_prim_id")->shape[0] = e->rows ? counts->shape[0] : 0;
    counts->shape[0] = e->rows;
    *counts = filled(*counts, 0, 5);
}

const recipe mixed_recipes[] = {
    {"mixed_limit", 0x9d377d27},
    {"mixed_merge", 0x08d66d1d},
    {"mixed_occlude", 0x5809f233, .adjust = block_few_rays},
    {"mixed_bounce", 0x24b6974c, NULL, NULL, make_bounces, 3001},
    {"mixed_face_hits", 0xefd964fc, NULL, NULL, hit_few_shapes, 3001},
    {"mixed_grid_margin", 0xf709722a, NULL, "G2", hit_few_shapes, 3001},
    {"mixed_join_slots", 0xbd6d1331, NULL, "A2C3", share_one_row, 3001},
    {NULL},
};
