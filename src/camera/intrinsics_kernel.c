/* Intrinsics to and from other programs' conventions. Each describes them by four numbers, which
 * are a gain and an offset away from ours. */
#include "backend/row.h"
#include "camera/camera.h"
#include "math/elementary.h"
#include "raygrad/camera.h"

/* intrinsics[k] = gain[k] * number[k] + offset[k]. In a matrix, number k is entry at[k]. */
typedef struct convention {
    double gain[4], offset[4];
    int at[4];
} convention;

/* `form` is the first of the convention's arrays. */
RG_INLINE convention convention_of(int form, const double *options) {
    double x = options[VIEW_WIDTH] / 2, y = options[VIEW_HEIGHT] / 2;
    bool orthographic = options[VIEW_ORTHOGRAPHIC] != 0;
    if (form == FOREIGN_MATRIX) {
        double half = options[FOREIGN_COLMAP] != 0 ? 0 : 0.5;
        return (convention){{1, 1, 1, 1}, {0, 0, half, half}, {0, 4, 2, 5}};
    }
    if (form == FOREIGN_PROJECTION)
        return orthographic ? (convention){{x, y, x, -y}, {0, 0, x, y}, {0, 5, 3, 7}}
                            : (convention){{x, y, -x, y}, {0, 0, x, y}, {0, 5, 2, 6}};
    if (form == FOREIGN_LENS) {
        double fit = options[FOREIGN_SENSOR_FIT];
        double side = 2 * (fit == RG_FIT_HORIZONTAL ? x
                           : fit == RG_FIT_VERTICAL ? y
                                                    : RG_MAX(x, y));
        double gain = orthographic ? side : side / options[FOREIGN_SENSOR];
        return (convention){{gain, gain, -side, side}, {0, 0, x, y}};
    }
    double unit = form == FOREIGN_FOCAL ? RG_MIN(x, y) : y;
    return (convention){{unit, unit, -unit, -unit}, {0, 0, x, y}};
}

/* An orthographic "lens" is the view's extent, so it is the reciprocal of a focal length. */
RG_KERNEL real lens_number(const row *r, real lens, real *slope) {
    bool orthographic = r->job->options[VIEW_ORTHOGRAPHIC] != 0;
    real number = orthographic ? R(1) / lens : lens;
    *slope = orthographic ? -number * number : R(1);
    return number;
}

RG_KERNEL void take_entries(const convention *c, const real *matrix, real *numbers) {
    for (int k = 0; k < 4; k++)
        numbers[k] = matrix[c->at[k]];
}

RG_KERNEL void place_entries(const convention *c, const real *numbers, real *matrix) {
    for (int k = 0; k < 16; k++)
        matrix[k] = R(0);
    for (int k = 0; k < 4; k++)
        matrix[c->at[k]] = numbers[k];
}

typedef struct import_intrinsics_state {
    real numbers[4], slope; /* slope: of the first two by a lens or a field of view */
    convention convention;
} import_intrinsics_state;

RG_KERNEL mask import_intrinsics_load(row *r, import_intrinsics_state *s) {
    int form = FOREIGN_MATRIX;
    while (!has(r, form))
        form++;
    s->convention = convention_of(form, r->job->options);
    real given[16], *n = s->numbers;
    n[2] = n[3] = s->slope = R(0);
    if (form == FOREIGN_MATRIX || form == FOREIGN_PROJECTION) {
        form == FOREIGN_MATRIX ? load(r, form, given, 9) : load(r, form, given, 16);
        take_entries(&s->convention, given, n);
        return all_lanes();
    }
    if (form != IMPORT_FOV && has(r, form + 1))
        load(r, form + 1, n + 2, 2);
    if (form == FOREIGN_FOCAL) {
        load(r, form, n, 2);
        return all_lanes();
    }
    load(r, form, given, 1);
    if (form == FOREIGN_LENS) {
        n[0] = n[1] = lens_number(r, given[0], &s->slope);
    } else {
        real sine, cosine;
        sine_cosine_of_turns(given[0] * R(0.25 / RG_PI), &sine, &cosine);
        n[0] = n[1] = cosine / sine;
        s->slope = R(-0.5) / (sine * sine);
    }
    return all_lanes();
}

RG_KERNEL void import_intrinsics_forward(row *r, const import_intrinsics_state *s) {
    real intrinsics[4];
    for (int k = 0; k < 4; k++)
        intrinsics[k] = s->numbers[k] * R(s->convention.gain[k]) + R(s->convention.offset[k]);
    emit(r, IMPORT_INTRINSICS, intrinsics, 4);
}

/* Only the arrays that were given take their gradients. */
RG_KERNEL void import_intrinsics_vjp(row *r, const import_intrinsics_state *s) {
    real grad[4], matrix[16];
    cotangent(r, IMPORT_INTRINSICS, grad, 4);
    for (int k = 0; k < 4; k++)
        grad[k] *= R(s->convention.gain[k]);
    place_entries(&s->convention, grad, matrix);
    real grad_zoom = (grad[0] + grad[1]) * s->slope;
    sink(r, FOREIGN_MATRIX, matrix, 9);
    sink(r, FOREIGN_PROJECTION, matrix, 16);
    sink(r, FOREIGN_FOCAL, grad, 2);
    sink(r, has(r, FOREIGN_LENS) ? FOREIGN_LENS : IMPORT_FOV, &grad_zoom, 1);
    sink(r, has(r, FOREIGN_LENS) ? FOREIGN_SHIFT : FOREIGN_PRINCIPAL, grad + 2, 2);
}

RG_ROW_KERNEL(import_intrinsics)

typedef struct export_intrinsics_state {
    real intrinsics[4];
} export_intrinsics_state;

RG_KERNEL mask export_intrinsics_load(row *r, export_intrinsics_state *s) {
    load(r, EXPORT_INTRINSICS, s->intrinsics, 4);
    return all_lanes();
}

RG_KERNEL void numbers_of(const convention *c, const real *intrinsics, real *numbers) {
    for (int k = 0; k < 4; k++)
        numbers[k] = (intrinsics[k] - R(c->offset[k])) / R(c->gain[k]) + R(0);
}

RG_KERNEL int next_form(int form) { return form + (form < FOREIGN_LENS ? 1 : 2); }

RG_KERNEL void export_intrinsics_forward(row *r, const export_intrinsics_state *s) {
    const double *options = r->job->options;
    for (int form = FOREIGN_MATRIX; form <= FOREIGN_FOCAL; form = next_form(form)) {
        convention c = convention_of(form, options);
        real n[4], matrix[16], slope;
        numbers_of(&c, s->intrinsics, n);
        place_entries(&c, n, matrix);
        if (form == FOREIGN_MATRIX) {
            matrix[8] = R(1);
            emit(r, EXPORTED + form, matrix, 9);
        } else if (form == FOREIGN_PROJECTION) {
            depth_map map = depth_map_of(options);
            matrix[10] = R(-map.gain);
            matrix[11] = R(map.offset);
            matrix[14] = R(options[VIEW_ORTHOGRAPHIC] - 1);
            matrix[15] = R(options[VIEW_ORTHOGRAPHIC]);
            emit(r, EXPORTED + form, matrix, 16);
        } else {
            real lens = lens_number(r, n[0], &slope);
            form == FOREIGN_LENS ? emit(r, EXPORTED + form, &lens, 1)
                                 : emit(r, EXPORTED + form, n, 2);
            emit(r, EXPORTED + form + 1, n + 2, 2);
        }
    }
}

RG_KERNEL void export_intrinsics_vjp(row *r, const export_intrinsics_state *s) {
    real total[4] = {R(0), R(0), R(0), R(0)};
    for (int form = FOREIGN_MATRIX; form <= FOREIGN_FOCAL; form = next_form(form)) {
        convention c = convention_of(form, r->job->options);
        real grad[4], n[4], matrix[16], slope;
        if (form < FOREIGN_LENS) {
            form == FOREIGN_MATRIX ? cotangent(r, EXPORTED + form, matrix, 9)
                                   : cotangent(r, EXPORTED + form, matrix, 16);
            take_entries(&c, matrix, grad);
        } else {
            cotangent(r, EXPORTED + form + 1, grad + 2, 2);
        }
        if (form == FOREIGN_LENS) {
            numbers_of(&c, s->intrinsics, n);
            (void)lens_number(r, n[0], &slope);
            cotangent(r, EXPORTED + form, grad, 1);
            grad[0] *= slope;
            grad[1] = R(0);
        } else if (form == FOREIGN_FOCAL) {
            cotangent(r, EXPORTED + form, grad, 2);
        }
        for (int k = 0; k < 4; k++)
            total[k] += grad[k] / R(c.gain[k]);
    }
    sink(r, EXPORT_INTRINSICS, total, 4);
}

RG_ROW_KERNEL(export_intrinsics)
