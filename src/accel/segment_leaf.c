#include "accel/segment_leaf.h"

static rg_box box_of(rg_segment s) {
    return (rg_box){rg_quad_min(s.start, s.end), rg_quad_max(s.start, s.end)};
}

static void list_segments(const void *data, int64_t begin, int64_t end, rg_item *items) {
    for (int64_t i = begin; i < end; i++)
        items[i] = rg_make_item(box_of(((const rg_segments *)data)->all[i]), (int32_t)i);
}

/* Segments along an axis have boxes without area, so squared lengths stand in for areas. */
static float refit_segments(const void *data, char *tree, rg_node *node, int first, int count,
                            int64_t ahead) {
    (void)ahead;
    const rg_segments *segments = data;
    rg_quad squares = {0};
    for (int slot = first; slot < first + count; slot++) {
        rg_segment_leaf *leaf = (rg_segment_leaf *)(tree + rg_child_offset(node->child[slot]));
        rg_box bounds = rg_empty_box();
        for (int k = 0; k < RG_WIDTH; k++) {
            rg_segment s = {rg_quad_of(NAN), rg_quad_of(NAN)};
            if (leaf->ids[k] >= 0 && (!segments->shown || segments->shown[leaf->ids[k]])) {
                s = segments->all[leaf->ids[k]];
                bounds = rg_box_union(bounds, box_of(s));
                squares += (s.end - s.start) * (s.end - s.start);
            }
            for (int axis = 0; axis < 3; axis++) {
                leaf->ends[0][axis][k] = s.start[axis];
                leaf->ends[1][axis][k] = s.end[axis];
            }
        }
        rg_set_slot(node, slot, bounds);
    }
    return squares[0] + squares[1] + squares[2];
}

rg_primitives rg_segment_primitives(const rg_segments *segments, int64_t count) {
    size_t leaf_bytes =
        segments->device == RG_CPU ? sizeof(rg_segment_leaf) : sizeof(rg_lone_segment);
    return (rg_primitives){count,
                           leaf_bytes,
                           segments,
                           list_segments,
                           refit_segments,
                           .device = segments->device,
                           .fit = rg_fit_lone_segments};
}
