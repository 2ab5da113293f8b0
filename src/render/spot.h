/* The point of a mesh that a pixel shows. */
#ifndef RG_RENDER_SPOT_H
#define RG_RENDER_SPOT_H

#include "backend/row.h"
#include "render/ports.h"
#include "shade/triple.h"

typedef struct spot {
    ints face, vertices[3], normal_rows[3];
    mask is_smooth;
    vec3 weights, corners[3], normals[3], edges[2], point;
    vec3 across; /* the edges' cross product */
    polar normal;
} spot;

RG_ROUTINE void gather_triangle(const row *r, int port, const ints *rows, vec3 *out) {
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        out[k] = gather3(r, port, rows[k]);
}

/* Returns the lanes whose corners all have a row, and gives the others row 0. */
RG_ROUTINE mask gather_corner_rows(const int32_t *index, ints face, ints *rows) {
    gather_int_rows(rows, index, face, 3);
    mask present = (rows[0] | rows[1] | rows[2]) >= 0;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        rows[k] = pick_int(present, rows[k], splat_int(0));
    return present;
}

RG_KERNEL bool has_normals(const row *r) { return rg_dim(&r->job->dims, 'U') > 0; }

/* Some lane has a face. */
RG_KERNEL void load_spot(const row *r, ints face, spot *s) {
    s->face = pick_int(face >= 0, face, splat_int(0));
    s->weights = load3(r, PIXEL_WEIGHTS);
    (void)gather_corner_rows((const int32_t *)port_of(r, PIXEL_FACES)->value, s->face, s->vertices);
    gather_triangle(r, PIXEL_VERTICES, s->vertices, s->corners);
    s->edges[0] = sub(s->corners[1], s->corners[0]);
    s->edges[1] = sub(s->corners[2], s->corners[0]);
    s->point = blend(s->corners, s->weights);
    vec3 normal = s->across = cross(s->edges[0], s->edges[1]);
    s->is_smooth = splat_int(0);
    if (has_normals(r)) {
        s->is_smooth = gather_corner_rows((const int32_t *)port_of(r, PIXEL_NORMAL_INDEX)->value,
                                          s->face, s->normal_rows);
        gather_triangle(r, PIXEL_NORMALS, s->normal_rows, s->normals);
        vec3 blended = blend(s->normals, s->weights);
        s->is_smooth &= largest_component(absolute3(blended)) > R(0);
        normal = pick3(s->is_smooth, blended, normal);
    }
    s->normal = normalize(normal);
}

RG_KERNEL affine pose_in_frame(const row *r, int64_t frame) {
    const rg_port_data *poses = port_of(r, PIXEL_POSE);
    const scalar *pose = (const scalar *)poses->value + (poses->length > 1 ? 16 * frame : 0);
    real matrix[16];
#pragma GCC unroll 12
    for (int k = 0; k < 12; k++)
        matrix[k] = splat(pose[k]);
    return affine_from_matrix(matrix);
}

#endif
