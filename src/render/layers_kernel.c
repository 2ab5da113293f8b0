/* Composites a pixel's layers from the front. */
#include "backend/row.h"
#include "render/ports.h"

typedef struct merging_state {
    int count;
    real clear[MOST_LAYERS], color[4]; /* how much of each layer shows */
} merging_state;

RG_ROUTINE void load_layer(const row *r, int layer, real *color) {
    load_columns(r, MERGE_LAYERS, 4 * layer, color, 4);
}

RG_KERNEL mask merging_load(row *r, merging_state *s) {
    real clear = R(1), layer[4];
    s->count = port_of(r, MERGE_LAYERS)->width / 4;
    for (int c = 0; c < 4; c++)
        s->color[c] = R(0);
    for (int k = 0; k < s->count; k++) {
        load_layer(r, k, layer);
        for (int c = 0; c < 4; c++)
            s->color[c] += clear * layer[c];
        s->clear[k] = clear;
        clear *= R(1) - layer[3];
    }
    return all_lanes();
}

RG_KERNEL void merging_forward(row *r, const merging_state *s) {
    emit(r, MERGE_COLOR, s->color, 4);
}

RG_ROUTINE void merging_vjp(row *r, const merging_state *s) {
    real grad[4], layer[4], by_layer[4], behind = R(0); /* the gradient's dot with what is behind */
    cotangent(r, MERGE_COLOR, grad, 4);
    for (int k = s->count - 1; k >= 0; k--) {
        load_layer(r, k, layer);
        for (int c = 0; c < 4; c++)
            by_layer[c] = s->clear[k] * (c < 3 ? grad[c] : grad[c] - behind);
        sink_columns(r, MERGE_LAYERS, 4 * k, by_layer, 4);
        behind *= R(1) - layer[3];
        for (int c = 0; c < 4; c++)
            behind += grad[c] * layer[c];
    }
}

RG_ROW_KERNEL(merging)
