/* The faces of a cube map, in the order +x, -x, +y, -y, +z, -z. */
#ifndef RG_RASTER_CUBE_MAP_H
#define RG_RASTER_CUBE_MAP_H

#include "math/vector.h"

typedef struct cube_face {
    mask on_x, on_y;
    real sign;
} cube_face;

RG_KERNEL cube_face face_toward(vec3 d) {
    vec3 size = absolute3(d);
    cube_face f;
    f.on_x = (size.x >= size.y) & (size.x >= size.z);
    f.on_y = invert(f.on_x) & (size.y >= size.z);
    f.sign = with_sign_of(R(1), pick(f.on_x, d.x, pick(f.on_y, d.y, d.z)));
    return f;
}

RG_KERNEL ints face_number(const cube_face *f) {
    return RG_CONVERT(pick(f->on_x, R(0), pick(f->on_y, R(2), R(4))) + keep(f->sign < R(0), R(1)),
                      ints);
}

/* A face's frame has x along its rows, y down its columns, and z outward. */
RG_KERNEL vec3 into_face(const cube_face *f, vec3 d) {
    return pick3(f->on_x, make3(-f->sign * d.z, -d.y, f->sign * d.x),
                 pick3(f->on_y, make3(d.x, f->sign * d.z, f->sign * d.y),
                       make3(f->sign * d.x, -d.y, f->sign * d.z)));
}

/* The inverse, and so the adjoint too. */
RG_KERNEL vec3 out_of_face(const cube_face *f, vec3 v) {
    return pick3(f->on_x, make3(f->sign * v.z, -v.y, -f->sign * v.x),
                 pick3(f->on_y, make3(v.x, f->sign * v.z, f->sign * v.y),
                       make3(f->sign * v.x, -v.y, f->sign * v.z)));
}

/* The index of a texel that may be one past its face's edge, and is then on the next face.
 * `stride` separates the faces. Past a corner the result is of no use. */
RG_ROUTINE void cube_texel(ints *index, const cube_face *f, ints column, ints line, ints side,
                           int32_t stride) {
    /* In half texels from the cube's center, where all is exact. */
    real n = RG_CONVERT(side, real);
    real x = RG_CONVERT(2 * column + 1 - side, real), y = RG_CONVERT(2 * line + 1 - side, real);
    real z = n - keep((absolute(x) > n) | (absolute(y) > n), R(1));
    vec3 folded = out_of_face(f, make3(larger(smaller(x, n), -n), larger(smaller(y, n), -n), z));
    cube_face next = face_toward(folded);
    vec3 v = into_face(&next, folded);
    *index = face_number(&next) * stride + ((RG_CONVERT(v.y, ints) + side - 1) >> 1) * side +
             ((RG_CONVERT(v.x, ints) + side - 1) >> 1);
}

#endif
