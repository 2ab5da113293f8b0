/* The mirrors of a path: planes that are given, or else those of its faces. */
#ifndef RG_PROPAGATE_PLANES_H
#define RG_PROPAGATE_PLANES_H

#include "propagate/mirror_ports.h"
#include "scene/placed_face.h"
#include "wave/formulas/bounce.h"

typedef struct plane {
    mask exists;
    vec3 point;
    polar normal;
    placed_face face; /* unless the plane was given */
} plane;

RG_KERNEL int bounces_of(const row *r) { return (int)rg_dim(&r->job->dims, 'B'); }

RG_ROUTINE void load_face_plane(const row *r, ints face, plane *p) {
    ints offset, shape = shape_of(r, PATH_FACE_OFFSETS, face, &offset);
    p->exists = load_placed_face(r, shape, face, &p->face);
    p->point = p->face.corners[0];
    p->normal = p->face.normal;
}

RG_KERNEL void load_plane(const row *r, int slot, plane *p) {
    if (!has(r, PATH_PLANE_POINTS)) {
        load_face_plane(r, load_slot_int(r, PATH_FACES, slot), p);
        return;
    }
    p->exists = all_lanes();
    p->point = load_slot3(r, PATH_PLANE_POINTS, slot);
    p->normal = normalize(load_slot3(r, PATH_PLANE_NORMALS, slot));
}

RG_KERNEL bool wants_planes(const row *r) {
    return has(r, PATH_PLANE_POINTS) ? wants(r, PATH_PLANE_POINTS) | wants(r, PATH_PLANE_NORMALS)
                                     : wants(r, SCENE_VERTICES) | wants(r, SCENE_TRANSFORMS);
}

/* Of a plane that is a face's. */
RG_KERNEL void sink_plane_corners(row *r, int use, const plane *p, const vec3 *grad_corners) {
    affine grad_to_world = zero_affine();
    mask live = r->live;
    real sum = r->sum;
    r->live &= p->exists;
    sink_nth_face(r, use, &p->face, grad_corners, &grad_to_world);
    r->live = live;
    r->sum = pick(p->exists, r->sum, sum);
}

/* `use` is the slot, or for a face any number that the row uses once. */
RG_ROUTINE void sink_plane(row *r, int use, const plane *p, vec3 grad_point, vec3 grad_normal) {
    if (has(r, PATH_PLANE_POINTS)) {
        sink_slot3(r, PATH_PLANE_POINTS, use, grad_point);
        sink_slot3(r, PATH_PLANE_NORMALS, use, normalize_vjp(p->normal, grad_normal));
        return;
    }
    vec3 grad_corners[3] = {grad_point, zero3(), zero3()};
    face_normal_vjp(&p->face, grad_normal, grad_corners);
    sink_plane_corners(r, use, p, grad_corners);
}

RG_KERNEL wide3 wide_map_vector(const affine *m, wide3 v) {
    wide3 part =
        wide_add_scaled(wide_scale(widen3(m->columns[0]), v.x), widen3(m->columns[1]), v.y);
    return wide_add_scaled(part, widen3(m->columns[2]), v.z);
}

/* In float64 from the vertices on, since a normal's rounding grows with the distance. Lanes without
 * the plane keep their point. */
RG_ROUTINE void mirror_exactly(const row *r, int slot, const plane *p, wide3 *x) {
    wide3 point = widen3(p->point), normal;
    if (has(r, PATH_PLANE_POINTS)) {
        normal = widen3(load_slot3(r, PATH_PLANE_NORMALS, slot));
    } else {
        const placed_face *f = &p->face;
        wide3 edges[2];
        point = widen3(keep3(p->exists, f->local[0]));
        for (int k = 0; k < 2; k++)
            edges[k] = wide_sub(widen3(keep3(p->exists, f->local[k + 1])), point);
        if (!f->untransformed) {
            edges[0] = wide_map_vector(&f->to_world, edges[0]);
            edges[1] = wide_map_vector(&f->to_world, edges[1]);
            point =
                wide_sub(wide_map_vector(&f->to_world, point), widen3(negate(f->to_world.offset)));
        }
        normal = wide_cross(edges[0], edges[1]);
    }
    /* Subtracting 0 is the same for either sign of the zeros that skipping the map may leave. */
    *x = wide_sub(wide_mirror_point(*x, point, normal), widen3(make3(R(-0.0), R(-0.0), R(-0.0))));
}

/* The receiver's image, mirrored from the last plane to the first, is on the line of departure. */
typedef struct unfolding {
    vec3 images[RG_MAX_PATH_BOUNCES]; /* as each plane is given it */
    vec3 points[RG_MAX_PATH_BOUNCES], normals[RG_MAX_PATH_BOUNCES];
    mask exists[RG_MAX_PATH_BOUNCES];
    polar departure;
    wide length;
} unfolding;

/* Returns the lanes that have a direction, and planes that are finite. */
RG_ROUTINE mask unfold(const row *r, vec3 source, vec3 target, unfolding *u) {
    wide3 image = widen3(target);
    mask sound = all_lanes();
    for (int slot = bounces_of(r) - 1; slot >= 0; slot--) {
        plane p;
        load_plane(r, slot, &p);
        u->images[slot] = narrow3(image);
        u->points[slot] = p.point;
        u->normals[slot] = keep3(p.exists, p.normal.unit);
        u->exists[slot] = p.exists;
        sound &= invert(p.exists) | is_direction(p.normal);
        mirror_exactly(r, slot, &p, &image);
    }
    wide3 line = wide_sub(image, widen3(source));
    u->length = wide_length(line);
    u->departure = normalize(narrow3(line));
    return sound & is_direction(u->departure);
}

/* Of the face that a lane meets, which may be -1 for none. */
RG_KERNEL ints material_of_face(const row *r, ints face) {
    ints material = splat_int(0);
    if (has(r, PATH_FACE_MATERIAL)) {
        gather_ints(r, PATH_FACE_MATERIAL, pick_int(face >= 0, face, splat_int(0)), &material, 1);
        material = pick_int(face >= 0, material, splat_int(-1));
    }
    return material;
}

/* Which row of an input a ray reads: the input may have one for all. */
RG_KERNEL ints row_of_ray(const row *r, int port, ints ray) {
    return port_of(r, port)->length > 1 ? ray : splat_int(0);
}

#endif
