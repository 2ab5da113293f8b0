/* How row kernels on a canvas reach clip coordinates. */
#ifndef RG_RASTER_CLIP_ROWS_H
#define RG_RASTER_CLIP_ROWS_H

#include "backend/row.h"
#include "raster/canvas.h"
#include "raster/facet.h"

/* Where an image's rows begin in an input "B,V,D". */
RG_KERNEL ints first_vertex_of(const row *r, ints image) {
    return rg_dim(&r->job->dims, 'B') > 1 ? image * (int32_t)rg_dim(&r->job->dims, 'V')
                                          : splat_int(0);
}

/* A face of -1 loads the first. */
RG_KERNEL void load_facet(const rg_job *job, int clip, int faces, ints face, ints first_vertex,
                          ints *vertices, facet *f) {
    gather_int_rows(vertices, (const int32_t *)job->ports[faces].value,
                    pick_int(face >= 0, face, splat_int(0)), 3);
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++)
        vertices[k] += first_vertex;
    (void)make_facet(job->ports[clip].value, job->ports[clip].width, vertices, f);
}

/* Gradients by x, y, z and w. Those of a face seen edge-on can overflow, and then count as 0. */
RG_ROUTINE void sink_clip(row *r, int port, int term, ints vertex, const real *grad) {
    real finite[4];
    for (int k = 0; k < 4; k++)
        finite[k] = keep(absolute(grad[k]) <= R(RG_SCALAR_MAX / 0x1p24), grad[k]);
    if (port_of(r, port)->width == 4)
        sink_at(r, port, term, vertex, finite, 4);
    else
        sink_at(r, port, term, vertex, finite, 3);
}

/* From the gradients of a scaled corner, centered on (x, y), and of its rise. */
RG_KERNEL void sink_corner(row *r, int port, int term, ints vertex, const facet *f, int corner,
                           real x, real y, vec3 grad, real grad_rise) {
    real s = f->scales[corner];
    real by_clip[4] = {grad.x * s, grad.y * s, grad_rise * s,
                       (grad.z - x * grad.x - y * grad.y - f->base * grad_rise) * s};
    sink_clip(r, port, term, vertex, by_clip);
}

#endif
