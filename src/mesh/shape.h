/* What the shape generators share. They work in double and round once. */
#ifndef RG_MESH_SHAPE_H
#define RG_MESH_SHAPE_H

#define RG_DOUBLE 1

#include "accel/tree.h"
#include "base/operation.h"
#include "math/vector.h"
#include "raygrad/mesh.h"

enum { SHAPE_VERTICES, SHAPE_FACES, SHAPE_UV, SHAPE_FACE_UV };

/* clang-format off */
#define SHAPE_ARRAYS {"vertices", "V,3", RG_OUTPUT}, {"faces", "F,3", RG_OUTPUT, RG_INDEX}
#define SHAPE_PORTS {RG_WRITES, SHAPE_VERTICES}, {RG_WRITES, SHAPE_FACES}
#define SHAPE_LENGTH(name, initial) {name, initial, 1e-18, RG_MAX_COORDINATE / 2, false}
/* clang-format on */

static inline void put_reals(const rg_job *job, int port, int64_t row, const double *values,
                             int width) {
    for (int k = 0; k < width && job->ports[port].value; k++)
        rg_write_real(job->ports[port].value, job->precision, row * width + k, values[k]);
}

static inline void put_vertex(const rg_job *job, int64_t row, vec3 p) {
    put_reals(job, SHAPE_VERTICES, row, (double[]){p.x, p.y, p.z}, 3);
}

static inline void put_indices(const rg_job *job, int port, int64_t row, const int32_t indices[3]) {
    if (job->ports[port].value)
        memcpy((int32_t *)job->ports[port].value + 3 * row, indices, 3 * sizeof *indices);
}

#endif
