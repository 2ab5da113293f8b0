#include "animate/compose.h"
#include "backend/row.h"

typedef struct assemble_state {
    real rotation[9], translation[3], scale[3];
} assemble_state;

RG_KERNEL mask assemble_load(row *r, assemble_state *s) {
    load(r, PARTS_ROTATION, s->rotation, 9);
    load(r, PARTS_TRANSLATION, s->translation, 3);
    load(r, PARTS_SCALE, s->scale, 3);
    return all_lanes();
}

RG_ROUTINE void assemble_forward(row *r, const assemble_state *s) {
    real matrix[16];
    for (int i = 0; i < 4; i++)
        for (int k = 0; k < 4; k++)
            matrix[4 * i + k] = i == 3   ? R(k == 3)
                                : k == 3 ? s->translation[i]
                                         : s->rotation[3 * i + k] * s->scale[k];
    emit(r, PARTS_MATRIX, matrix, 16);
}

RG_ROUTINE void assemble_vjp(row *r, const assemble_state *s) {
    real grad[16], grad_rotation[9], grad_scale[3] = {R(0), R(0), R(0)};
    cotangent(r, PARTS_MATRIX, grad, 16);
    for (int i = 0; i < 3; i++)
        for (int k = 0; k < 3; k++) {
            grad_rotation[3 * i + k] = grad[4 * i + k] * s->scale[k];
            grad_scale[k] += grad[4 * i + k] * s->rotation[3 * i + k];
        }
    sink(r, PARTS_ROTATION, grad_rotation, 9);
    sink3(r, PARTS_TRANSLATION, make3(grad[3], grad[7], grad[11]));
    sink(r, PARTS_SCALE, grad_scale, 3);
}

RG_ROW_KERNEL(assemble)
