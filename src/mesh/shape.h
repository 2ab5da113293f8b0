/* What the shape generators share. They work in double and round once. */
#ifndef RG_MESH_SHAPE_H
#define RG_MESH_SHAPE_H

#include "accel/tree.h"
#include "backend/task.h"
#include "math/vector.h"

enum { SHAPE_VERTICES, SHAPE_FACES, SHAPE_UV, SHAPE_FACE_UV, SHAPE_OUTPUTS };
enum { SHAPE_OPTIONS = 4 };

typedef struct shape {
    void *outputs[SHAPE_OUTPUTS]; /* NULL unless wanted */
    rg_dtype precision;
    double options[SHAPE_OPTIONS];
} shape;

RG_KERNEL void put_reals(const shape *s, int output, int64_t row, const double *values, int width) {
    for (int k = 0; k < width && s->outputs[output]; k++)
        rg_write_real(s->outputs[output], s->precision, row * width + k, values[k]);
}

RG_KERNEL void put_vertex(const shape *s, int64_t row, vec3 p) {
    double values[3] = {p.x, p.y, p.z};
    put_reals(s, SHAPE_VERTICES, row, values, 3);
}

RG_KERNEL void put_indices(const shape *s, int output, int64_t row, const int32_t indices[3]) {
    for (int k = 0; k < 3 && s->outputs[output]; k++)
        ((int32_t *)s->outputs[output])[3 * row + k] = indices[k];
}

#if RG_HOST
#include "base/operation.h"
#include "raygrad/mesh.h"

/* clang-format off */
#define SHAPE_ARRAYS {"vertices", "V,3", RG_OUTPUT}, {"faces", "F,3", RG_OUTPUT, RG_INDEX}
#define SHAPE_PORTS {RG_WRITES, SHAPE_VERTICES}, {RG_WRITES, SHAPE_FACES}
#define SHAPE_LENGTH(name, initial) {name, initial, 1e-18, RG_MAX_COORDINATE / 2, false}
/* clang-format on */

static inline shape shape_of(const rg_job *job) {
    shape s = {.precision = job->precision};
    for (int output = 0; output < SHAPE_OUTPUTS; output++)
        s.outputs[output] = job->ports[output].value;
    memcpy(s.options, job->options, sizeof s.options);
    return s;
}
#endif

#endif
