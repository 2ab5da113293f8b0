/* A tree's life, whichever kind its device uses. */
#include "accel/tree.h"

#include "accel/binary_tree.h"
#include "accel/radix_tree.h"
#include "raygrad/device.h"

rg_status rg_tree_build(rg_tree *tree, const rg_primitives *primitives) {
    return (primitives->device == RG_CPU ? rg_build_wide_tree : rg_build_radix_tree)(tree,
                                                                                     primitives);
}

rg_status rg_tree_refit(rg_tree *tree, const rg_primitives *primitives) {
    if (tree->device != RG_CPU)
        return rg_refit_radix_tree(tree, primitives);
    rg_refit_wide_tree(tree, primitives);
    return RG_OK;
}

rg_status rg_tree_update(rg_tree *tree, const rg_primitives *primitives) {
    bool reusable = tree->memory && tree->primitive_count == primitives->count;
    if (reusable)
        RG_TRY(rg_tree_refit(tree, primitives));
    return reusable && !rg_tree_has_decayed(tree) ? RG_OK : rg_tree_build(tree, primitives);
}

void rg_tree_release(rg_tree *tree) {
    rg_device_free(tree->device, tree->memory);
    *tree = (rg_tree){0};
}
