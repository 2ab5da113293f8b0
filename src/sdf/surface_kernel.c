/* The smooth parts of a grid query: each grid's frame, and a hit in the cell that the search found.
 */
#include "animate/quaternion.h"
#include "backend/run_sum.h"
#include "math/facing.h"
#include "sdf/grid.h"

typedef struct grid_frame_state {
    frame frame;
    versor rotation;
    vec3 columns[3], sides, density; /* density: cells per unit length */
} grid_frame_state;

/* A grid that is not properly placed is inert, so its spacing is 0. */
RG_KERNEL mask grid_frame_load(row *r, grid_frame_state *s) {
    real rotation[4];
    load(r, FRAME_ROTATION, rotation, 4);
    s->rotation = normalize_quaternion(quaternion_from_array(rotation));
    rotation_columns(s->rotation.unit, s->columns);
    s->sides = load3(r, FRAME_SCALE);
    vec3 cells = cell_counts(r->job);
    s->density = make3(cells.x / s->sides.x, cells.y / s->sides.y, cells.z / s->sides.z);
    s->frame.axes[0] = scale(s->columns[0], s->density.x);
    s->frame.axes[1] = scale(s->columns[1], s->density.y);
    s->frame.axes[2] = scale(s->columns[2], s->density.z);
    s->frame.center = load3(r, FRAME_POSITION);
    mask positive = (s->density.x > R(0)) & (s->density.y > R(0)) & (s->density.z > R(0));
    return positive & is_finite3(s->density) & is_finite3(s->frame.center) &
           (s->rotation.inverse_length > R(0));
}

RG_KERNEL void grid_frame_forward(row *r, const grid_frame_state *s) {
    real values[FRAME_WIDTH];
    frame_to_array(&s->frame, values);
    emit(r, FRAME_FRAMES, values, FRAME_WIDTH);
    emit3(r, FRAME_SPACING, make3(R(1) / s->density.x, R(1) / s->density.y, R(1) / s->density.z));
}

RG_KERNEL void grid_frame_vjp(row *r, const grid_frame_state *s) {
    real values[FRAME_WIDTH], grad_rotation[4];
    cotangent(r, FRAME_FRAMES, values, FRAME_WIDTH);
    frame grad = frame_from_array(values);
    const vec3 *axes = s->frame.axes;
    vec3 grad_columns[3] = {scale(grad.axes[0], s->density.x), scale(grad.axes[1], s->density.y),
                            scale(grad.axes[2], s->density.z)};
    quaternion grad_unit = rotation_columns_vjp(s->rotation.unit, grad_columns);
    quaternion_to_array(normalize_quaternion_vjp(s->rotation, grad_unit), grad_rotation);
    sink3(r, FRAME_POSITION, grad.center);
    sink(r, FRAME_ROTATION, grad_rotation, 4);
    sink3(r, FRAME_SCALE,
          make3(-dot(grad.axes[0], axes[0]) / s->sides.x, -dot(grad.axes[1], axes[1]) / s->sides.y,
                -dot(grad.axes[2], axes[2]) / s->sides.z));
}

RG_ROW_KERNEL(grid_frame)

typedef struct grid_surface_state {
    lattice lattice;
    frame frame;
    ints grid, index;
    real t;
    polar direction, normal;
    vec3 origin, from_center, within; /* within: the hit's place in its cell */
    field field;
    run_sum *frame_sum;
} grid_surface_state;

RG_KERNEL mask grid_surface_load(row *r, grid_surface_state *s) {
    const lattice *l = &s->lattice;
    s->lattice = lattice_of(r->job);
    ints rest = load_int(r, SURFACE_CELL);
    mask live = rest >= 0;
    rest = pick_int(live, rest, splat_int(0));
    s->grid = divide(&rest, l->samples);
    ints x = divide(&rest, l->x_stride), y = divide(&rest, l->y_stride);
    vec3 cell =
        cell_around(l, make3(RG_CONVERT(x, real), RG_CONVERT(y, real), RG_CONVERT(rest, real)));
    s->index = s->grid * l->samples + index_of(l, cell);
    s->frame = gather_frame(r, s->grid);

    load(r, SURFACE_FOUND_T, &s->t, 1);
    s->origin = load3(r, GRID_ORIGINS);
    s->direction = normalize(load3(r, GRID_DIRECTIONS));
    s->from_center = add_scaled(sub(s->origin, s->frame.center), s->direction.unit, s->t);
    s->within = clamp3(sub(grid_coordinates(l, &s->frame, s->from_center), cell), ones3());
    field flat = {R(0), zero3(), zero3(), R(0)};
    s->field = any_of(live) ? field_in(l, s->index, s->within) : flat; /* there may be no grid */
    s->normal = normalize(blend(s->frame.axes, s->field.slope));
    /* A slope that overflows counts as none. */
    mask sloped = is_finite3(s->normal.unit);
    s->normal.unit = keep3(sloped, s->normal.unit);
    s->field.slope = keep3(sloped, s->field.slope);
    s->field.twist = keep3(sloped & is_finite3(s->field.twist), s->field.twist);
    return live;
}

RG_KERNEL void grid_surface_forward(row *r, const grid_surface_state *s) {
    emit_or(r, SURFACE_T, &s->t, 1, R(INFINITY));
    emit3(r, SURFACE_POSITION, add_scaled(s->origin, s->direction.unit, s->t));
    emit3(r, SURFACE_NORMAL, s->normal.unit);
}

/* The hit slides along the ray to keep the field's value: dt = -dD / (grad D . w), where dD is the
 * change at a fixed t. The normal turns with the samples, the frame, and the hit's own motion. */
RG_KERNEL void grid_surface_vjp(row *r, const grid_surface_state *s) {
    const vec3 *axes = s->frame.axes, w = s->direction.unit;
    frame grad_frame = {{zero3(), zero3(), zero3()}, zero3()};
    vec3 grad_slope = zero3(), grad_within = zero3();
    vec3 grad_position = cotangent3(r, SURFACE_POSITION), grad_motion = grad_position;
    if (wants(r, SURFACE_NORMAL)) {
        blend_vjp(axes, s->field.slope, normalize_vjp(s->normal, cotangent3(r, SURFACE_NORMAL)),
                  grad_frame.axes, &grad_slope);
        grad_within = slope_change(&s->field, grad_slope);
        accumulate(&grad_motion, blend(axes, grad_within));
    }
    real grad_t;
    cotangent(r, SURFACE_T, &grad_t, 1);
    real grad_value = -(grad_t + dot(grad_motion, w)) * s->normal.inverse_length /
                      bounded_facing(s->normal.unit, w);
    grad_within = add_scaled(grad_within, s->field.slope, grad_value);

    vec3 grad_from_center = blend(axes, grad_within);
    vec3 grad_origin = add(grad_position, grad_from_center);
    sink3(r, GRID_ORIGINS, grad_origin);
    sink3(r, GRID_DIRECTIONS, normalize_vjp(s->direction, scale(grad_origin, s->t)));

    real grad_corners[8], values[FRAME_WIDTH];
    interpolate_vjp(s->within, grad_value, grad_slope, grad_corners);
    sink(r, SURFACE_CORNERS, grad_corners, 8);
    if (r->pass == RG_JVP) {
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++)
            sink_at(r, GRID_VALUES, k, s->index + corner_offset(&s->lattice, k), grad_corners + k,
                    1);
    }
    add_outer(grad_frame.axes, grad_within, s->from_center);
    grad_frame.center = negate(grad_from_center);
    frame_to_array(&grad_frame, values);
    if (r->pass == RG_VJP && has_one_grid(r->job))
        sink_run(r, GRID_FRAMES, s->frame_sum, values, FRAME_WIDTH, FRAME_WIDTH);
    else
        sink_at(r, GRID_FRAMES, 0, s->grid, values, FRAME_WIDTH);
}

#define SURFACE_PASS(name, suffix, pass, body)                                                     \
    RG_INLINE void name##_##suffix(const rg_job *job, int64_t begin, int64_t end) {                \
        run_sum sum;                                                                               \
        sum.element = 0;                                                                           \
        bool sums = (pass) == RG_VJP && has_one_grid(job);                                         \
        for (int64_t stop; begin < end; begin = stop) {                                            \
            stop = run_limit(begin, end);                                                          \
            if (sums)                                                                              \
                start_run_sum(&sum, job, GRID_FRAMES, begin);                                      \
            RG_EACH_ROW(name, pass, body, begin, stop, frame_sum = &sum)                           \
            if (sums)                                                                              \
                finish_run_sum(&sum, job, GRID_FRAMES, 0, stop);                                   \
        }                                                                                          \
    }

RG_KERNEL_OF_PASSES(grid_surface, SURFACE_PASS)
