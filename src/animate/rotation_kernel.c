/* Any form of rotation to any other. A source gives the matrix's columns or a unit quaternion, and
 * the other of these is derived only if a target needs it. */
#include "animate/rotation.h"

#include "animate/angles.h"
#include "backend/row.h"

enum {
    TO_MATRIX = ROTATION_FORMS + FORM_MATRIX,
    TO_SIX = ROTATION_FORMS + FORM_SIX,
    TO_QUATERNION = ROTATION_FORMS + FORM_QUATERNION,
    TO_AXIS_ANGLE = ROTATION_FORMS + FORM_AXIS_ANGLE,
    TO_EULER = ROTATION_FORMS + FORM_EULER
};

#define MOST_MATRIX_SIZE 1e8 /* nothing like a rotation, and its fourth power still fits */

typedef struct rotation_state {
    vec3 columns[3];
    quaternion q;
    int source;
    bool needs_columns, needs_quaternion, by_rows;
    euler_order order;
    /* How they came about. */
    versor given;
    turn turn;
    euler_product product;
    polar first, third;
    vec3 second;
    matrix_quaternion extracted;
} rotation_state;

RG_KERNEL void transpose_if(bool condition, vec3 *v) {
    vec3 a = v[0], b = v[1], c = v[2];
    if (condition) {
        v[0] = make3(a.x, b.x, c.x);
        v[1] = make3(a.y, b.y, c.y);
        v[2] = make3(a.z, b.z, c.z);
    }
}

/* Between up to three vectors and their numbers, which are the rows of a matrix if `transposed`. */
RG_KERNEL void unpack(const real *values, int count, bool transposed, vec3 *v) {
#pragma GCC unroll 3
    for (ptrdiff_t k = 0; k < 3; k++)
        v[k] = k < count ? from_array(values + 3 * k) : zero3();
    transpose_if(transposed, v);
}

RG_KERNEL void pack(const vec3 *vectors, bool transposed, real values[9]) {
    vec3 v[3] = {vectors[0], vectors[1], vectors[2]};
    transpose_if(transposed, v);
#pragma GCC unroll 3
    for (ptrdiff_t k = 0; k < 3; k++) {
        values[3 * k] = v[k].x;
        values[3 * k + 1] = v[k].y;
        values[3 * k + 2] = v[k].z;
    }
}

RG_KERNEL mask load_matrix_columns(row *r, rotation_state *s) {
    real values[9];
    vec3 *c = s->columns;
    if (s->source == FORM_MATRIX) {
        load(r, FORM_MATRIX, values, 9);
        unpack(values, 3, true, c);
        vec3 size = add(add(absolute3(c[0]), absolute3(c[1])), absolute3(c[2]));
        return size.x + size.y + size.z < R(MOST_MATRIX_SIZE);
    }
    /* Gram and Schmidt's process, as in Zhou and others (2019). */
    load(r, FORM_SIX, values, 6);
    s->first = normalize(from_array(values));
    s->second = from_array(values + 3);
    s->third = normalize(accurate_cross(s->first.unit, s->second));
    c[0] = s->first.unit;
    c[1] = cross(s->third.unit, s->first.unit);
    c[2] = s->third.unit;
    transpose_if(s->by_rows, c);
    return (s->first.inverse_length > R(0)) & (s->third.inverse_length > R(0));
}

RG_KERNEL void load_matrix_columns_vjp(row *r, const rotation_state *s, vec3 *grad) {
    real values[9];
    if (s->source == FORM_MATRIX) {
        pack(grad, true, values);
        sink(r, FORM_MATRIX, values, 9);
        return;
    }
    transpose_if(s->by_rows, grad);
    cross_vjp(s->third.unit, s->first.unit, grad[1], &grad[2], &grad[0]);
    grad[1] = zero3();
    cross_vjp(s->first.unit, s->second, normalize_vjp(s->third, grad[2]), &grad[0], &grad[1]);
    grad[0] = normalize_vjp(s->first, grad[0]);
    pack(grad, false, values);
    sink(r, FORM_SIX, values, 6);
}

RG_KERNEL mask load_quaternion(row *r, rotation_state *s) {
    if (s->source == FORM_QUATERNION) {
        real values[4];
        load(r, FORM_QUATERNION, values, 4);
        s->given = normalize_quaternion(quaternion_from_array(values));
        s->q = s->given.unit;
        return s->given.inverse_length > R(0);
    }
    vec3 angles = load3(r, s->source);
    if (s->source == FORM_AXIS_ANGLE) {
        s->turn = turn_of_vector(angles);
        s->q = make_quaternion(s->turn.cosine, scale(s->turn.axis, s->turn.sine));
    } else {
        s->product = multiply_euler(&s->order, angles);
        s->q = out_of_basis(&s->order, s->product.whole);
    }
    return is_finite3(angles);
}

RG_KERNEL void load_quaternion_vjp(row *r, const rotation_state *s, quaternion grad) {
    if (s->source == FORM_QUATERNION) {
        real values[4];
        quaternion_to_array(normalize_quaternion_vjp(s->given, grad), values);
        sink(r, FORM_QUATERNION, values, 4);
        return;
    }
    sink3(r, s->source,
          s->source == FORM_AXIS_ANGLE
              ? turn_of_vector_vjp(&s->turn, grad)
              : multiply_euler_vjp(&s->order, &s->product, into_basis(&s->order, grad)));
}

RG_KERNEL mask rotation_load(row *r, rotation_state *s) {
    for (s->source = 0; !has(r, s->source);)
        s->source++;
    s->needs_columns = wants(r, TO_MATRIX) || wants(r, TO_SIX);
    s->needs_quaternion = wants(r, TO_QUATERNION) || wants(r, TO_AXIS_ANGLE) || wants(r, TO_EULER);
    s->by_rows = r->job->options[SIX_BY_ROWS] != 0;
    if (s->source == FORM_EULER || wants(r, TO_EULER))
        s->order =
            make_euler_order(r->job->options + EULER_AXES, r->job->options[EULER_INTRINSIC] != 0);
    if (s->source > FORM_SIX) {
        mask live = load_quaternion(r, s);
        if (s->needs_columns)
            rotation_columns(s->q, s->columns);
        return live;
    }
    mask live = load_matrix_columns(r, s);
    if (s->needs_quaternion) {
        s->extracted = quaternion_of_matrix(s->columns);
        s->q = s->extracted.result;
    }
    return live;
}

RG_KERNEL void rotation_forward(row *r, const rotation_state *s) {
    real values[9];
    if (wants(r, TO_MATRIX)) {
        pack(s->columns, true, values);
        emit(r, TO_MATRIX, values, 9);
    }
    if (wants(r, TO_SIX)) {
        pack(s->columns, s->by_rows, values);
        emit(r, TO_SIX, values, 6);
    }
    if (wants(r, TO_QUATERNION)) {
        quaternion_to_array(s->q, values);
        emit(r, TO_QUATERNION, values, 4);
    }
    if (wants(r, TO_AXIS_ANGLE)) {
        turn t = turn_of_quaternion(scale_quaternion(s->q, sign_of_w(s->q)));
        emit3(r, TO_AXIS_ANGLE, scale(t.axis, t.angle));
    }
    if (wants(r, TO_EULER))
        emit3(r, TO_EULER, euler_angles(&s->order, into_basis(&s->order, s->q)));
}

RG_KERNEL quaternion quaternion_cotangent(const row *r, const rotation_state *s) {
    real values[4];
    cotangent(r, TO_QUATERNION, values, 4);
    quaternion grad = quaternion_from_array(values);
    if (wants(r, TO_AXIS_ANGLE)) {
        real sign = sign_of_w(s->q);
        turn t = turn_of_quaternion(scale_quaternion(s->q, sign));
        grad = add_quaternions(
            grad, turn_of_quaternion_vjp(&t, scale(cotangent3(r, TO_AXIS_ANGLE), sign)));
    }
    if (wants(r, TO_EULER)) {
        const euler_order *o = &s->order;
        quaternion term = euler_angles_vjp(o, into_basis(o, s->q), cotangent3(r, TO_EULER));
        grad = add_quaternions(grad, out_of_basis(o, term));
    }
    return grad;
}

RG_KERNEL void rotation_vjp(row *r, const rotation_state *s) {
    real values[9];
    vec3 grad_columns[3], more[3];
    cotangent(r, TO_MATRIX, values, 9);
    unpack(values, 3, true, grad_columns);
    if (wants(r, TO_SIX)) {
        cotangent(r, TO_SIX, values, 6);
        unpack(values, 2, s->by_rows, more);
        for (int k = 0; k < 3; k++)
            accumulate(&grad_columns[k], more[k]);
    }
    quaternion grad = quaternion_cotangent(r, s);
    if (s->source > FORM_SIX) {
        if (s->needs_columns)
            grad = add_quaternions(grad, rotation_columns_vjp(s->q, grad_columns));
        load_quaternion_vjp(r, s, grad);
        return;
    }
    if (s->needs_quaternion)
        quaternion_of_matrix_vjp(s->columns, &s->extracted, grad, grad_columns);
    load_matrix_columns_vjp(r, s, grad_columns);
}

RG_ROW_KERNEL(rotation)
