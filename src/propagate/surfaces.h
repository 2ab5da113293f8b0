/* A scene as the path search sees it: faces, and the flat surfaces that they make up.
 * Coordinates start from the scene's origin, as those of its trees do. */
#ifndef RG_PROPAGATE_SURFACES_H
#define RG_PROPAGATE_SURFACES_H

#include "propagate/any_precision.h"
#include "propagate/path_tables.h"
#include "wave/formulas/mirror.h"

/* The first ports of each stage of the search. */
enum { SURFACE_POSITIONS, SURFACE_CORNERS, SURFACE_IDS, SURFACE_PORTS };

/* A face's slack, for each unit of its distance from the origin. */
#define RG_SLACK 0x1p-22

typedef struct rg_face_plane {
    vec3 normal; /* zero if the face has no area */
    double offset;
    double slack; /* how far rounding may have moved the face */
} rg_face_plane;

typedef struct rg_faces {
    const void *positions;
    const int32_t *corners;
    const int32_t *surface; /* by face: the one that stands for its surface, and gives its plane */
    rg_face_plane *planes;
    vec3 origin;
    double least_size;
    int64_t count;
    rg_dtype precision;
} rg_faces;

/* A rectangle around a surface, and where its faces are in rg_surfaces.order. */
typedef struct rg_outline {
    uint64_t reach[4]; /* along each axis of its plane and against it, as rg_ordered_word */
    vec3 corners[4];
    int32_t first, end;
} rg_outline;

typedef struct rg_surfaces {
    rg_faces faces;
    rg_outline *outlines; /* by the face that stands for the surface */
    int32_t *order;       /* faces, surface by surface */
    rg_box_levels levels; /* of those */
} rg_surfaces;

RG_KERNEL vec3 point_in_search(const rg_faces *f, const void *points, int64_t row) {
    return sub(read_point(points, f->precision, row), f->origin);
}

RG_KERNEL vec3 corner_of(const rg_faces *f, int64_t face, int corner) {
    return point_in_search(f, f->positions, f->corners[3 * face + corner]);
}

/* Twice the area, along the normal. */
RG_KERNEL vec3 area_vector(const rg_faces *f, int64_t face) {
    vec3 first = corner_of(f, face, 0);
    return cross(sub(corner_of(f, face, 1), first), sub(corner_of(f, face, 2), first));
}

RG_KERNEL double height_above(const rg_face_plane *p, vec3 point) {
    return dot(p->normal, point) - p->offset;
}

RG_KERNEL vec3 image_in(const rg_face_plane *p, vec3 point) {
    return add_scaled(point, p->normal, -2 * height_above(p, point));
}

/* The first is level where the plane is steep, so that rectangles fit walls. */
RG_KERNEL void axes_of_plane(const rg_face_plane *p, vec3 *axes) {
    vec3 pole = absolute(p->normal.z) < 0.99 ? make3(0, 0, 1) : make3(0, 1, 0);
    axes[0] = normalize(cross(pole, p->normal)).unit;
    axes[1] = cross(p->normal, axes[0]);
}

/* For a point of the surface's plane. */
RG_KERNEL bool outline_holds(const rg_outline *o, vec3 point) {
    vec3 from_first = sub(point, o->corners[0]), to_third = sub(o->corners[2], point);
    vec3 along = sub(o->corners[1], o->corners[0]), across = sub(o->corners[3], o->corners[0]);
    return smaller(smaller(dot(from_first, along), dot(to_third, along)),
                   smaller(dot(from_first, across), dot(to_third, across))) >= 0;
}

RG_KERNEL bool box_holds(const vec3 *point, const rg_extent *box) {
    return largest_component(larger3(sub(box->low, *point), sub(*point, box->high))) <= 0;
}

RG_NEXT_ITEM(next_face_around, vec3, box_holds)

/* The face of the surface that a point of its plane is deepest inside, or -1. */
RG_INLINE int32_t face_at(const rg_surfaces *s, int32_t surface, vec3 point) {
    const rg_outline *o = &s->outlines[surface];
    int32_t best = -1;
    double deepest = -INFINITY;
    for (int64_t at = o->first; (at = next_face_around(&s->levels, &point, at, o->end)) < o->end;
         at++) {
        int32_t face = s->order[at];
        const rg_face_plane *p = &s->faces.planes[face];
        double depth = INFINITY;
        for (int k = 0; k < 3; k++) {
            vec3 from = corner_of(&s->faces, face, k);
            vec3 inward = cross(p->normal, sub(corner_of(&s->faces, face, (k + 1) % 3), from));
            depth = smaller(depth, dot(inward, sub(point, from)) / root(dot(inward, inward)));
        }
        if (depth >= -p->slack && depth > deepest) {
            best = face;
            deepest = depth;
        }
    }
    return best;
}

#if RG_HOST
#include "scene/world.h"

/* The last arrays of an operation of the search, and its first two stages. */
/* clang-format off */
#define RG_SURFACE_ARRAYS \
    RG_FROM_SCENE("vertices", "V,3", RG_REAL, RG_SCENE_VERTICES), \
    RG_FROM_SCENE("transforms", "S,4,4", RG_REAL, RG_SCENE_TRANSFORMS), RG_WORLD_ARRAYS, \
    {"positions", "W,3", RG_INTERNAL}, {"corners", "G,3", RG_INTERNAL, RG_INDEX}
#define RG_SURFACE_NAMES \
    VERTICES, TRANSFORMS, SHAPE_ROWS, FACES, VERTEX_OFFSETS, FACE_OFFSETS, POSITIONS, CORNERS
#define RG_SURFACE_STAGES \
    RG_WORLD_VERTEX_STAGE(POSITIONS), RG_WORLD_FACE_STAGE('G', [WORLD_FACES] = {RG_WRITES, CORNERS})
#define RG_SURFACE_PORTS(role) {RG_READS, POSITIONS}, {RG_READS, CORNERS}, {role, SURFACE_ID}
/* clang-format on */

rg_faces rg_measure_faces(const rg_job *job, rg_arena *arena);
rg_surfaces rg_outline_surfaces(const rg_faces *faces, rg_arena *arena);
#endif

#endif
