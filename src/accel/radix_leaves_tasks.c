/* Fills the leaves of radix trees over triangles, segments and instances. */
#include "accel/flat_triangle.h"
#include "accel/radix_walk.h"
#include "accel/segment_leaf.h"
#include "backend/task.h"
#include "base/array.h"

typedef struct triangle_fitting {
    rg_radix_tree tree;
    rg_triangles triangles;
} triangle_fitting;

RG_KERNEL void fit_triangles(const triangle_fitting *f, int64_t place) {
    const rg_triangles *t = &f->triangles;
    rg_lone_triangle *leaf = (rg_lone_triangle *)rg_radix_leaf(&f->tree, place);
    int64_t face = leaf->id;
    vec3 c[3];
    for (int corner = 0; corner < 3; corner++) {
        int64_t first = 3 * (int64_t)t->faces[3 * face + corner];
        real v[3];
        for (int k = 0; k < 3; k++)
            v[k] = t->precision == RG_FLOAT32
                       ? ((const float *)t->vertices)[first + k]
                       : (float)(((const double *)t->vertices)[first + k] - t->origin[k]);
        c[corner] = from_array(v);
    }
    vec3 low = smaller3(smaller3(c[0], c[1]), c[2]), high = larger3(larger3(c[0], c[1]), c[2]);
    real bounds[6] = {low.x, low.y, low.z, high.x, high.y, high.z};
    real area = rg_area_of_bounds(bounds);
    pad_boxes(bounds, bounds + 3);
    bool flat = t->precision == RG_FLOAT64 && has_zero_area_in_double(t, face);
    keep_longest_side(flat | has_zero_area(c), c);
    for (int corner = 0; corner < 3; corner++) {
        leaf->corners[corner][0] = c[corner].x;
        leaf->corners[corner][1] = c[corner].y;
        leaf->corners[corner][2] = c[corner].z;
    }
    rg_fit_upward(&f->tree, place,
                  rg_leaf_subtree(leaf->id, from_array(bounds), from_array(bounds + 3), area));
}

RG_TASK(fit_triangles, triangle_fitting)

typedef struct segment_fitting {
    rg_radix_tree tree;
    rg_segments segments;
} segment_fitting;

RG_KERNEL void fit_segments(const segment_fitting *f, int64_t place) {
    rg_lone_segment *leaf = (rg_lone_segment *)rg_radix_leaf(&f->tree, place);
    const float *given = (const float *)&f->segments.all[leaf->id];
    bool shown = !f->segments.shown || f->segments.shown[leaf->id];
    for (int k = 0; k < 6; k++)
        leaf->ends[k / 3][k % 3] = shown ? given[k + k / 3] : NAN;
    vec3 a = from_array(given), b = from_array(given + 4),
         far = make3(INFINITY, INFINITY, INFINITY);
    rg_fit_upward(&f->tree, place,
                  rg_leaf_subtree(leaf->id, pick3(shown, smaller3(a, b), far),
                                  pick3(shown, larger3(a, b), negate(far)),
                                  dot(sub(b, a), sub(b, a))));
}

RG_TASK(fit_segments, segment_fitting)

typedef struct instance_fitting {
    rg_radix_tree tree;
    const rg_instance *instances;
} instance_fitting;

RG_KERNEL void fit_instances(const instance_fitting *f, int64_t place) {
    int32_t id = *rg_radix_id(&f->tree, place);
    const rg_box *box = &f->instances[id].bounds;
    rg_subtree s = rg_leaf_subtree(id, from_array((const float *)&box->low),
                                   from_array((const float *)&box->high), 0);
    s.own_area = rg_area_of_bounds(s.bounds);
    rg_fit_upward(&f->tree, place, s);
}

RG_TASK(fit_instances, instance_fitting)

#if RG_HOST
void rg_fit_lone_triangles(const void *data, const rg_radix_tree *tree, rg_arena *arena) {
    launch_fit_triangles(arena, tree->count,
                         &(triangle_fitting){*tree, *(const rg_triangles *)data});
}

void rg_fit_lone_segments(const void *data, const rg_radix_tree *tree, rg_arena *arena) {
    launch_fit_segments(arena, tree->count, &(segment_fitting){*tree, *(const rg_segments *)data});
}

static void fit_lone_instances(const void *data, const rg_radix_tree *tree, rg_arena *arena) {
    launch_fit_instances(arena, tree->count, &(instance_fitting){*tree, data});
}

rg_primitives rg_instances_on_device(const rg_instance *instances, int64_t count, int32_t device) {
    return (rg_primitives){count, sizeof(rg_instance_leaf), instances, .device = device,
                           .fit = fit_lone_instances};
}
#endif
