/* How texture coordinates lie on a face. */
#ifndef RG_SHADE_UV_FRAME_H
#define RG_SHADE_UV_FRAME_H

#include "math/vector.h"

typedef struct uv_frame {
    vec3 edges[2], steps[2]; /* from the first corner, in space and in uv */
    polar face_normal, normal, tangent;
    mask is_flat;
    real turning, sign; /* the sign of the area in uv, or 0; and the handedness */
} uv_frame;

/* A zero `normal` stands for the face's. */
RG_KERNEL uv_frame frame_of_uv(const vec3 *corners, const vec3 *uv, vec3 normal) {
    uv_frame f;
    for (int k = 0; k < 2; k++) {
        f.edges[k] = sub(corners[k + 1], corners[0]);
        f.steps[k] = sub(uv[k + 1], uv[0]);
    }
    vec3 area = cross(f.edges[0], f.edges[1]);
    f.face_normal = normalize(area);
    f.is_flat = largest_component(absolute3(normal)) == R(0);
    f.normal = normalize(pick3(f.is_flat, area, normal));
    real determinant = cross(f.steps[0], f.steps[1]).z;
    f.turning = keep(determinant != R(0), with_sign_of(R(1), determinant));
    f.tangent = normalize(
        scale(sub(scale(f.edges[0], f.steps[1].y), scale(f.edges[1], f.steps[0].y)), f.turning));
    f.sign = pick(f.turning * dot(f.normal.unit, f.face_normal.unit) > R(0), R(-1), R(1));
    return f;
}

#endif
