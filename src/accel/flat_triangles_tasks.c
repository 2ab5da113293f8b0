/* Finds the triangles that a tree holds as segments. */
#include "accel/radix_tree.h"
#include "accel/triangle_leaf.h"
#include "backend/task.h"

typedef struct sifting {
    rg_radix_tree tree;
    int32_t *list; /* a count, and then ids */
} sifting;

RG_KERNEL void sift_flat_triangles(const sifting *s, int64_t place) {
    const rg_lone_triangle *leaf = (const rg_lone_triangle *)rg_radix_leaf(&s->tree, place);
    bool same = true;
    for (int axis = 0; axis < 3; axis++)
        same &= leaf->corners[1][axis] == leaf->corners[2][axis];
    if (same)
        s->list[1 + rg_arrive(s->list)] = leaf->id;
}

RG_TASK(sift_flat_triangles, sifting)

#if RG_HOST
static rg_status sift(void *data, rg_arena *arena) {
    const sifting *s = data;
    rg_fill(arena, s->list, 0, sizeof *s->list);
    launch_sift_flat_triangles(arena, s->tree.count, s);
    return RG_OK;
}

static void sift_on_host(const rg_tree *tree, int32_t *list) {
    const rg_triangle_leaf *leaf = (const void *)((const rg_node *)tree->memory + tree->node_count);
    *list = 0;
    for (int64_t i = 0; i < tree->leaf_count; i++, leaf++)
        for (int slot = 0; slot < RG_WIDTH; slot++) {
            bool same = true;
            for (int axis = 0; axis < 3; axis++)
                same &= leaf->corners[1][axis][slot] == leaf->corners[2][axis][slot];
            if (same)
                list[++*list] = leaf->ids[slot];
        }
}

rg_status rg_list_flat_triangles(const rg_tree *tree, rg_buffer *list) {
    int32_t device = tree->device;
    RG_TRY(
        rg_buffer_reserve_on(list, device, (size_t)(tree->primitive_count + 1) * sizeof(int32_t)));
    if (device == RG_CPU) {
        sift_on_host(tree, list->data);
        return RG_OK;
    }
    sifting s = {rg_view_radix_tree(tree, sizeof(rg_lone_triangle)), list->on_device};
    RG_TRY(rg_do_work(device, NULL, sift, &s));
    RG_TRY(rg_buffer_fetch(list, device, sizeof(int32_t)));
    return rg_buffer_fetch(list, device, (size_t)(1 + *(int32_t *)list->data) * sizeof(int32_t));
}
#endif
