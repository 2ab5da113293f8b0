/* Each joint's transform in the form that skinning blends. */
#include "animate/deform.h"
#include "animate/product.h"
#include "animate/quaternion.h"
#include "backend/row.h"

typedef struct palette_state {
    affine world, inverse_bind, map;
    ints joint;
    bool is_dual;
} palette_state;

RG_ROUTINE mask palette_load(row *r, palette_state *s) {
    s->map = s->world = load_affine(r, PALETTE_TRANSFORMS);
    if (has(r, PALETTE_INVERSE_BIND)) {
        int32_t joints[RG_LANES], count = (int32_t)port_of(r, PALETTE_INVERSE_BIND)->length;
        joints[0] = (int32_t)(r->first % count);
        for (int lane = 1; lane < RG_LANES; lane++)
            joints[lane] = joints[lane - 1] + 1 < count ? joints[lane - 1] + 1 : 0;
        s->joint = load_int_lanes(joints);
        s->inverse_bind = gather_affine(r, PALETTE_INVERSE_BIND, s->joint);
        s->map = affine_product(&s->world, &s->inverse_bind);
    }
    s->is_dual = r->job->options[0] != 0;
    return all_lanes();
}

RG_ROUTINE void palette_forward(row *r, const palette_state *s) {
    real out[PALETTE_WIDTH], poison = R(0);
    affine_to_matrix(&s->map, R(0), out);
    if (s->is_dual) {
        quaternion turn = quaternion_of_matrix(s->map.columns).result;
        quaternion half_shift = make_quaternion(R(0), scale(s->map.offset, R(0.5)));
        quaternion_to_array(turn, out);
        quaternion_to_array(multiply_quaternions(half_shift, turn), out + 4);
        quaternion_to_array(make_quaternion(R(0), zero3()), out + DUAL_WIDTH);
    }
    for (int k = 0; k < MATRIX_WIDTH; k++)
        poison += out[k] * R(0);
    out[PALETTE_WIDTH - 1] = poison;
    emit(r, PALETTE_ROWS, out, PALETTE_WIDTH);
}

RG_ROUTINE void palette_vjp(row *r, const palette_state *s) {
    real grad[PALETTE_WIDTH];
    cotangent(r, PALETTE_ROWS, grad, PALETTE_WIDTH);
    affine grad_map = affine_from_matrix(grad);
    if (s->is_dual) {
        matrix_quaternion turn = quaternion_of_matrix(s->map.columns);
        quaternion half_shift = make_quaternion(R(0), scale(s->map.offset, R(0.5)));
        quaternion grad_dual = quaternion_from_array(grad + 4);
        quaternion through_dual = multiply_quaternions(conjugate(half_shift), grad_dual);
        grad_map = zero_affine();
        grad_map.offset = scale(multiply_quaternions(grad_dual, conjugate(turn.result)).v, R(0.5));
        quaternion_of_matrix_vjp(s->map.columns, &turn,
                                 add_quaternions(quaternion_from_array(grad), through_dual),
                                 grad_map.columns);
    }
    if (has(r, PALETTE_INVERSE_BIND)) {
        affine grad_world = zero_affine(), grad_bind = zero_affine();
        affine_product_vjp(&s->world, &s->inverse_bind, &grad_map, &grad_world, &grad_bind);
        sink_affine_at(r, PALETTE_INVERSE_BIND, s->joint, &grad_bind);
        grad_map = grad_world;
    }
    sink_affine(r, PALETTE_TRANSFORMS, &grad_map);
}

RG_ROW_KERNEL(palette)
