/* Points, normals and tangents through the matrices of their runs. */
#include "animate/hierarchy.h"
#include "backend/run_sum.h"
#include "base/offsets.h"
#include "raygrad/animate.h"

typedef struct placing_run {
    affine matrix;
    normal_map cofactors; /* times a positive factor */
    run_sum sum;
} placing_run;

typedef struct placement_state {
    placing_run *run;
    int kind;
    ints source;
    real value[4];
} placement_state;

RG_ROUTINE void select_matrix(placing_run *run, const rg_job *job, int64_t element) {
    const scalar *given = (const scalar *)job->ports[PLACE_MATRICES].value + 16 * element;
    real matrix[12];
    for (int k = 0; k < 12; k++)
        matrix[k] = splat(given[k]);
    run->sum.element = element;
    run->matrix = affine_from_matrix(matrix);
    run->cofactors = make_normal_map(&run->matrix);
    real sign = with_sign_of(R(1), run->cofactors.factor);
    run->cofactors.factor *= sign;
    for (int k = 0; k < 3; k++)
        run->cofactors.columns[k] = scale(run->cofactors.columns[k], sign);
}

RG_KERNEL mask placement_load(row *r, placement_state *s) {
    s->kind = (int)r->job->options[0];
    s->source = load_int(r, PLACE_SOURCE);
    if (s->kind == RG_TANGENTS)
        gather(r, PLACE_VALUES, s->source, s->value, 4);
    else
        gather(r, PLACE_VALUES, s->source, s->value, 3);
    return all_lanes();
}

RG_KERNEL const vec3 *linear_part(const placement_state *s) {
    return s->kind == RG_NORMALS ? s->run->cofactors.columns : s->run->matrix.columns;
}

RG_KERNEL void placement_forward(row *r, const placement_state *s) {
    vec3 mapped = blend(linear_part(s), from_array(s->value));
    mapped = s->kind == RG_POINTS ? add(mapped, s->run->matrix.offset) : normalize(mapped).unit;
    if (s->kind == RG_TANGENTS) {
        real tangent[4] = {mapped.x, mapped.y, mapped.z, s->value[3]};
        emit(r, PLACE_RESULT, tangent, 4);
    } else {
        emit3(r, PLACE_RESULT, mapped);
    }
}

RG_ROUTINE void placement_vjp(row *r, const placement_state *s) {
    real given[4], matrix[16];
    if (s->kind == RG_TANGENTS)
        cotangent(r, PLACE_RESULT, given, 4);
    else
        cotangent(r, PLACE_RESULT, given, 3);
    vec3 value = from_array(s->value), grad = from_array(given);
    affine grad_matrix = zero_affine();
    if (s->kind == RG_POINTS)
        grad_matrix.offset = grad;
    else
        grad = normalize_vjp(normalize(blend(linear_part(s), value)), grad);

    vec3 grad_value = dot_each(linear_part(s), grad);
    if (s->kind == RG_TANGENTS) {
        real grad_tangent[4] = {grad_value.x, grad_value.y, grad_value.z, given[3]};
        sink_at(r, PLACE_VALUES, 0, s->source, grad_tangent, 4);
    } else {
        sink3_at(r, PLACE_VALUES, 0, s->source, grad_value);
    }

    if (s->kind == RG_NORMALS) {
        vec3 grad_cofactors[3] = {zero3(), zero3(), zero3()};
        add_outer(grad_cofactors, value, grad);
        make_normal_map_vjp(&s->run->matrix, s->run->cofactors.factor, grad_cofactors,
                            &grad_matrix);
    } else {
        add_outer(grad_matrix.columns, value, grad);
    }
    affine_to_matrix(&grad_matrix, R(0), matrix);
    sink_run(r, PLACE_MATRICES, &s->run->sum, matrix, 16, 12);
}

#define PLACEMENT_PASS(name, suffix, pass, body)                                                   \
    RG_INLINE void name##_##suffix(const rg_job *job, int64_t begin, int64_t end) {                \
        const int32_t *offsets = (const int32_t *)job->ports[PLACE_OFFSETS].value;                 \
        placing_run run;                                                                           \
        for (int64_t stop; begin < end; begin = stop) {                                            \
            int64_t item = rg_item_of(offsets, job->ports[PLACE_MATRIX].length, begin);            \
            select_matrix(&run, job, ((const int32_t *)job->ports[PLACE_MATRIX].value)[item]);     \
            stop = run_limit(begin, RG_MIN(offsets[item + 1], end));                               \
            if ((pass) == RG_VJP)                                                                  \
                start_run_sum(&run.sum, job, PLACE_MATRICES, begin);                               \
            RG_EACH_ROW(name, pass, body, begin, stop, run = &run)                                 \
            if ((pass) == RG_VJP)                                                                  \
                finish_run_sum(&run.sum, job, PLACE_MATRICES, offsets[item], stop);                \
        }                                                                                          \
    }

RG_KERNEL_OF_PASSES(placement, PLACEMENT_PASS)
