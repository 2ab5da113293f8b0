/* Diffuse scattering is summed over patches of the rough faces. Each end of a link spreads its own
 * evenly over the solid angle of each face, so that they are dense wherever either leg is short. A
 * link uses those of both ends, and each then stands for the area 1 / (the sum of the two
 * densities), which is Veach's balance heuristic. */
#ifndef RG_PROPAGATE_PATH_PATCHES_H
#define RG_PROPAGATE_PATH_PATCHES_H

#include "math/elementary.h"
#include "propagate/surfaces.h"

/* Where an end looks at a face from. That is raised above a face that it sees edge on, since
 * reflections may light that too. */
typedef struct outlook {
    vec3 eye;
    double height;
} outlook;

RG_INLINE outlook outlook_on(const rg_faces *f, int64_t face, vec3 end) {
    const rg_face_plane *p = &f->planes[face];
    vec3 a = corner_of(f, face, 0), b = corner_of(f, face, 1), c = corner_of(f, face, 2);
    vec3 below = sub(smaller3(smaller3(a, b), c), end), above = sub(end, larger3(larger3(a, b), c));
    vec3 gap = larger3(larger3(below, above), zero3());
    double height = height_above(p, end);
    double raised = larger(larger(absolute(height), 0.25 * root(dot(gap, gap))), 64 * p->slack);
    outlook o = {add_scaled(end, p->normal, raised - height), raised};
    return o;
}

/* Steradians for each square meter around a point of the face. */
RG_KERNEL double solid_angle_density(const outlook *o, vec3 point) {
    vec3 way = sub(point, o->eye);
    return o->height / (dot(way, way) * root(dot(way, way)));
}

/* The option that sets the density. */
#define RG_DIFFUSE_SAMPLES                                                                         \
    { "diffuse_samples", 1000, 0, 1 << 24, true }

RG_KERNEL vec3 point_on_face(const rg_faces *f, int64_t face, double u, double v) {
    vec3 first = corner_of(f, face, 0);
    return add_scaled(add_scaled(first, sub(corner_of(f, face, 1), first), u),
                      sub(corner_of(f, face, 2), first), v);
}

#endif
