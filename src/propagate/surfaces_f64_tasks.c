/* Finds a scene's surfaces: faces that hang together by edges and lie in one plane. */
#include "backend/task.h"
#include "propagate/surfaces.h"

enum { EDGE_KEY_BITS = 32, MOST_FACES_AT_AN_EDGE = 8 };

RG_KERNEL void measure_face(const rg_faces *f, int64_t face) {
    double size = 0;
    for (int k = 0; k < 3; k++)
        size = larger(size, largest_component(absolute3(corner_of(f, face, k))));
    rg_face_plane *p = &f->planes[face];
    p->normal = normalize(area_vector(f, face)).unit;
    p->offset = dot(p->normal, corner_of(f, face, 0));
    p->slack = (size + f->least_size) * RG_SLACK;
}

RG_TASK(measure_face, rg_faces)

typedef struct grouping {
    rg_faces faces;
    uint64_t *keys, *largest;
    int32_t *sides, *parent, *surface;
} grouping;

RG_KERNEL uint64_t hash_point(vec3 p) {
    p = add(p, zero3());
    return scramble(scramble(scramble((uint64_t)to_bits(p.x)) ^ (uint64_t)to_bits(p.y)) ^
                    (uint64_t)to_bits(p.z));
}

RG_KERNEL void key_face_sides(const grouping *g, int64_t face) {
    uint64_t ends[3];
    for (int k = 0; k < 3; k++)
        ends[k] = hash_point(corner_of(&g->faces, face, k));
    for (int k = 0; k < 3; k++) {
        g->keys[3 * face + k] = (ends[k] + ends[(k + 1) % 3]) >> (64 - EDGE_KEY_BITS);
        g->sides[3 * face + k] = (int32_t)face;
    }
    g->parent[face] = -1;
    g->largest[face] = 0;
}

RG_TASK(key_face_sides, grouping)

RG_KERNEL bool lies_in_plane_of(const rg_faces *f, int64_t face, int64_t other) {
    const rg_face_plane *p = &f->planes[other];
    bool lies = absolute(dot(p->normal, f->planes[face].normal)) > 0.999;
    for (int k = 0; lies && k < 3; k++)
        lies = absolute(height_above(p, corner_of(f, face, k))) <= p->slack;
    return lies;
}

/* Each face on the way is hung from its grandparent. */
RG_KERNEL int32_t root_face(int32_t *parent, int32_t face) {
    for (int32_t below = -1, above; (above = rg_peek(parent + face)) >= 0; face = above) {
        if (below >= 0)
            (void)rg_exchange(parent + below, above);
        below = face;
    }
    return face;
}

/* The lowest face of a group ends up as its root, in whatever order they are joined. */
RG_KERNEL void join_flat_neighbors(const grouping *g, int64_t side) {
    for (int64_t other = side - 1;
         other >= RG_MAX(side - MOST_FACES_AT_AN_EDGE, 0) && g->keys[other] == g->keys[side];
         other--) {
        int32_t a = g->sides[side], b = g->sides[other];
        if (!lies_in_plane_of(&g->faces, a, b) && !lies_in_plane_of(&g->faces, b, a))
            continue;
        do {
            a = root_face(g->parent, a);
            b = root_face(g->parent, b);
        } while (a != b && rg_claim(g->parent + RG_MAX(a, b), RG_MIN(a, b)) >= 0);
    }
}

RG_TASK(join_flat_neighbors, grouping)

/* The largest face has the most accurate plane. Of nearly equal ones, the lowest wins. */
RG_KERNEL void elect_largest_face(const grouping *g, int64_t face) {
    vec3 area = area_vector(&g->faces, face);
    g->surface[face] = root_face(g->parent, (int32_t)face);
    uint64_t size = (uint64_t)to_bits(dot(area, area)) >> 48;
    rg_raise_word(g->largest + g->surface[face], size << 32 | ~(uint32_t)face);
}

RG_TASK(elect_largest_face, grouping)

/* A gently curved group falls apart here. */
RG_KERNEL void name_surface(const grouping *g, int64_t face) {
    int32_t largest = (int32_t) ~(uint32_t)g->largest[g->surface[face]];
    g->surface[face] = lies_in_plane_of(&g->faces, face, largest) ? largest : (int32_t)face;
}

RG_TASK(name_surface, grouping)

typedef struct outlining {
    rg_surfaces surfaces;
    uint64_t *keys;
    rg_extent *boxes;
} outlining;

RG_KERNEL void key_face_by_surface(const outlining *o, int64_t face) {
    o->keys[face] = (uint64_t)o->surfaces.faces.surface[face];
    o->surfaces.order[face] = (int32_t)face;
}

RG_TASK(key_face_by_surface, outlining)

RG_KERNEL void outline_face(const outlining *o, int64_t at) {
    const rg_faces *f = &o->surfaces.faces;
    rg_outline *outline = &o->surfaces.outlines[o->keys[at]];
    if (at == 0 || o->keys[at - 1] != o->keys[at])
        outline->first = (int32_t)at;
    if (at + 1 == f->count || o->keys[at + 1] != o->keys[at])
        outline->end = (int32_t)at + 1;
    int32_t face = o->surfaces.order[at];
    const rg_face_plane *p = &f->planes[o->keys[at]];
    double pad = 2 * (f->planes[face].slack + p->slack);
    vec3 c[3] = {corner_of(f, face, 0), corner_of(f, face, 1), corner_of(f, face, 2)}, axes[2];
    o->boxes[at].low = sub(smaller3(smaller3(c[0], c[1]), c[2]), make3(pad, pad, pad));
    o->boxes[at].high = add(larger3(larger3(c[0], c[1]), c[2]), make3(pad, pad, pad));
    axes_of_plane(p, axes);
    for (int k = 0; k < 4; k++) {
        vec3 along = dot_each(c, k < 2 ? axes[k] : negate(axes[k - 2]));
        rg_raise_word(&outline->reach[k], rg_ordered_word(largest_component(along) + pad));
    }
}

RG_TASK(outline_face, outlining)

RG_KERNEL void place_outline_corners(const outlining *o, int64_t surface) {
    rg_outline *outline = &o->surfaces.outlines[surface];
    const rg_face_plane *p = &o->surfaces.faces.planes[surface];
    if (outline->first == outline->end)
        return;
    vec3 axes[2];
    axes_of_plane(p, axes);
    for (int k = 0; k < 4; k++) {
        const uint64_t *reach = outline->reach;
        double u = k == 1 || k == 2 ? rg_ordered_value(reach[0]) : -rg_ordered_value(reach[2]);
        double v = k >= 2 ? rg_ordered_value(reach[1]) : -rg_ordered_value(reach[3]);
        outline->corners[k] =
            add_scaled(add_scaled(scale(p->normal, p->offset), axes[0], u), axes[1], v);
    }
}

RG_TASK(place_outline_corners, outlining)

#if RG_HOST
#include "raygrad/paths.h"
#include "visibility/sight.h"

rg_faces rg_measure_faces(const rg_job *job, rg_arena *arena) {
    const rg_scene *scene = job->object;
    int64_t count = rg_dim(&job->dims, 'G');
    rg_faces faces = {job->ports[SURFACE_POSITIONS].value,
                      job->ports[SURFACE_CORNERS].value,
                      job->ports[SURFACE_IDS].value,
                      RG_TAKE(arena, rg_face_plane, count),
                      from_array(scene->world.origin),
                      rg_least_point_size(scene),
                      count,
                      job->precision};
    launch_measure_face(arena, count, &faces);
    return faces;
}

rg_surfaces rg_outline_surfaces(const rg_faces *faces, rg_arena *arena) {
    int64_t count = faces->count;
    outlining o = {{*faces, RG_TAKE(arena, rg_outline, count), RG_TAKE(arena, int32_t, count)}};
    o.boxes = RG_TAKE(arena, rg_extent, count);
    size_t mark = arena->used;
    o.keys = RG_TAKE(arena, uint64_t, count);
    rg_fill(arena, o.surfaces.outlines, 0, (size_t)count * sizeof(rg_outline));
    launch_key_face_by_surface(arena, count, &o);
    rg_sort_in_place(o.keys, o.surfaces.order, count, 64 - rg_leading_zeros((uint64_t)count | 1),
                     arena);
    launch_outline_face(arena, count, &o);
    launch_place_outline_corners(arena, count, &o);
    arena->used = mark;
    o.surfaces.levels = rg_stack_boxes(o.boxes, count, arena);
    return o.surfaces;
}

static rg_status find_surfaces(const rg_job *job, rg_arena *arena) {
    grouping g = {rg_measure_faces(job, arena), .surface = job->ports[SURFACE_IDS].value};
    int64_t count = g.faces.count;
    g.keys = RG_TAKE(arena, uint64_t, 3 * count);
    g.sides = RG_TAKE(arena, int32_t, 3 * count);
    g.largest = RG_TAKE(arena, uint64_t, count);
    g.parent = RG_TAKE(arena, int32_t, count);
    launch_key_face_sides(arena, count, &g);
    rg_sort_in_place(g.keys, g.sides, 3 * count, EDGE_KEY_BITS, arena);
    launch_join_flat_neighbors(arena, 3 * count, &g);
    launch_elect_largest_face(arena, count, &g);
    launch_name_surface(arena, count, &g);
    return RG_OK;
}

static rg_status limit_faces(const rg_call *call, rg_plan *plan) {
    (void)call;
    if (rg_dim(&plan->dims, 'G') > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "surfaces are found among 2^28 faces at most, not %lld",
                       (long long)rg_dim(&plan->dims, 'G'));
    return RG_OK;
}

enum { SURFACE_ID, RG_SURFACE_NAMES };

const rg_op rg_op_path_surfaces = {
    .name = "path_surfaces",
    .holder = &rg_scene_holder,
    .arrays = {{"surface_id", "G", RG_OUTPUT, RG_INDEX}, RG_SURFACE_ARRAYS},
    .resolve = limit_faces,
    .stages = {RG_SURFACE_STAGES,
               {.procedure = find_surfaces, .ports = {RG_SURFACE_PORTS(RG_WRITES)}}}};

RG_TYPED_QUERY(rg_scene_path_surfaces, path_surfaces, rg_scene, rg_path_surfaces)
#endif
