/* From global face ids to shapes and their own ids. */
#ifndef RG_SCENE_FACE_IDS_H
#define RG_SCENE_FACE_IDS_H

#include "base/status.h"

/* hints[id >> hint_shift] is the first shape that a global face id can belong to. */
typedef struct rg_face_index {
    const int32_t *offsets, *hints;
    int hint_shift;
    int64_t shape_count;
} rg_face_index;

/* What follows from found ids, which are -1 for none. Each result is optional. */
typedef struct rg_found_faces {
    rg_face_index index;
    const int32_t *ids;
    int32_t *shapes, *prims;
    uint8_t *valid;
} rg_found_faces;

RG_KERNEL void rg_split_face_ids(const rg_found_faces *f, int64_t begin, int64_t end) {
    const int32_t *restrict ids = f->ids, *offsets = f->index.offsets;
    int32_t *restrict shapes = f->shapes, *restrict prims = f->prims;
    uint8_t *restrict valid = f->valid;
    for (int64_t i = begin; valid && i < end; i++)
        valid[i] = ids[i] >= 0;
    if (f->index.shape_count <= 1) {
        for (int64_t i = begin; shapes && i < end; i++)
            shapes[i] = ids[i] >> 31;
        for (int64_t i = begin; prims && i < end; i++)
            prims[i] = ids[i];
        return;
    }
    for (int64_t i = begin; (shapes || prims) && i < end; i++) {
        int32_t missed = ids[i] >> 31, id = ids[i] & ~missed;
        const int32_t *hint = f->index.hints + (id >> f->index.hint_shift);
        int32_t shape = hint[0], span = hint[1] - shape + 1;
        do { /* one step nearly always does, so the branch is predicted */
            shape += span / 2 & -(offsets[shape + span / 2] <= id);
            span -= span / 2;
        } while (span > 1);
        if (shapes)
            shapes[i] = shape | missed;
        if (prims)
            prims[i] = (id - offsets[shape]) | missed;
    }
}

#endif
