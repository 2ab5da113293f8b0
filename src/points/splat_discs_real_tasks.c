/* The operation splat_discs. */
#include "animate/quaternion.h"
#include "backend/items.h"
#include "backend/task.h"

enum { CENTERS, SCALES, ROTATIONS, NORMALS, NEIGHBORS, COLORS, HARMONICS };
enum { TANGENT_U = HARMONICS + 1, TANGENT_V, COEFFICIENTS };

typedef struct flattening {
    const scalar *centers, *scales, *rotations, *normals, *colors, *harmonics;
    const int32_t *neighbors;
    int neighbor_count, harmonic_count;
    scalar *tangents[2], *coefficients;
} flattening;

RG_KERNEL vec3 step_to_neighbor(const flattening *f, int64_t row, int k) {
    int64_t other = f->neighbors[row * f->neighbor_count + k];
    return other < 0 ? zero3()
                     : sub(from_array(f->centers + 3 * other), from_array(f->centers + 3 * row));
}

/* The columns of the neighbors' covariance, in any units. */
RG_KERNEL void spread_of_neighbors(const flattening *f, int64_t row, vec3 *columns) {
    real reach = 0, count = 0;
    for (int k = 0; k < f->neighbor_count; k++) {
        reach = larger(reach, largest_component(absolute3(step_to_neighbor(f, row, k))));
        count += R(f->neighbors[row * f->neighbor_count + k] >= 0);
    }
    vec3 sum = columns[0] = columns[1] = columns[2] = zero3();
    for (int k = 0; k < f->neighbor_count; k++) {
        vec3 step = scale(step_to_neighbor(f, row, k), unit_scale(reach));
        accumulate(&sum, step);
        add_outer(columns, step, step);
    }
    add_outer(columns, scale(sum, R(-1) / larger(count, 1)), sum);
}

/* The direction of least spread is the adjugate's of most, which squaring brings out. Along a line
 * the adjugate would vanish, but for the small spread that is added. */
RG_KERNEL vec3 normal_of_neighbors(const flattening *f, int64_t row) {
    vec3 c[3];
    spread_of_neighbors(f, row, c);
    real added = R(1e-3) * (c[0].x + c[1].y + c[2].z);
    c[0].x += added;
    c[1].y += added;
    c[2].z += added;
    vec3 m[3] = {cross(c[1], c[2]), cross(c[2], c[0]), cross(c[0], c[1])};
    for (int round = 0; round < 5; round++) {
        real to_unit = unit_scale(absolute(m[0].x + m[1].y + m[2].z));
        for (int k = 0; k < 3; k++)
            c[k] = scale(m[k], to_unit);
        for (int k = 0; k < 3; k++)
            m[k] = blend(c, c[k]);
    }
    return m[0].x > larger(m[1].y, m[2].z) ? m[0] : m[1].y > m[2].z ? m[1] : m[2];
}

RG_KERNEL void flatten_splat(const flattening *f, int64_t row) {
    const scalar *scales = f->scales + 3 * row;
    vec3 axes[3] = {make3(1, 0, 0), make3(0, 1, 0), make3(0, 0, 1)};
    if (f->rotations)
        rotation_columns(normalize_quaternion(quaternion_from_array(f->rotations + 4 * row)).unit,
                         axes);
    if (scales[0] == scales[1] && scales[1] == scales[2]) {
        polar normal = normalize(f->normals ? from_array(f->normals + 3 * row) : zero3());
        if (!is_direction(normal) && f->neighbors)
            normal = normalize(normal_of_neighbors(f, row));
        if (is_direction(normal)) {
            bool is_upright = absolute(normal.unit.z) > R(0.7);
            axes[0] =
                normalize(cross(is_upright ? make3(0, 1, 0) : make3(0, 0, 1), normal.unit)).unit;
            axes[1] = cross(normal.unit, axes[0]);
        }
    }
    int shortest = scales[2] <= smaller(scales[0], scales[1]) ? 2 : scales[1] <= scales[0];
    for (int k = 0; k < 2; k++) {
        int axis = (shortest + 1 + k) % 3;
        vec3 tangent = scale(axes[axis], scales[axis]);
        tangent = keep3(is_finite3(tangent), tangent);
        if (!f->tangents[k])
            continue;
        f->tangents[k][3 * row + 0] = tangent.x;
        f->tangents[k][3 * row + 1] = tangent.y;
        f->tangents[k][3 * row + 2] = tangent.z;
    }
}

RG_TASK(flatten_splat, flattening)

/* Files look the other way and alternate the signs, which together is (-1)^(l + m). */
RG_KERNEL void turn_harmonics(const flattening *f, int64_t row) {
    scalar *coefficients = f->coefficients + 3 * row * (f->harmonic_count + 1);
    for (int k = 0; k < 3; k++)
        coefficients[k] = f->colors ? f->colors[3 * row + k] * R(3.54490770181103205460) : 0;
    for (int number = 1, degree = 1; number <= f->harmonic_count; number++) {
        degree += number == (degree + 1) * (degree + 1);
        const scalar *given = f->harmonics + 3 * (row * f->harmonic_count + number - 1);
        for (int k = 0; k < 3; k++)
            coefficients[3 * number + k] =
                from_bits(to_bits(given[k]) ^ to_bits((number - degree) % 2 ? R(-0.0) : R(0)));
    }
}

RG_TASK(turn_harmonics, flattening)

#if RG_HOST
rg_procedure RG_ENTRY(rg_flatten_splats);
rg_status RG_ENTRY(rg_flatten_splats)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    flattening f = {p[CENTERS].value,
                    p[SCALES].value,
                    p[ROTATIONS].value,
                    p[NORMALS].value,
                    p[COLORS].value,
                    p[HARMONICS].value,
                    p[NEIGHBORS].value,
                    (int)rg_dim(&job->dims, 'K'),
                    (int)rg_dim(&job->dims, 'H'),
                    {p[TANGENT_U].value, p[TANGENT_V].value},
                    p[COEFFICIENTS].value};
    launch_turn_harmonics(arena, f.coefficients ? job->rows : 0, &f);
    return f.tangents[0] || f.tangents[1]
               ? rg_launch_rows(arena, &RG_TASK_OF(flatten_splat), job, &f)
               : RG_OK;
}
#endif

#if RG_HOST && !RG_DOUBLE
#include "raygrad/splats.h"

RG_REAL_PROCEDURE(flatten_splats)

static rg_status count_harmonics(const rg_call *call, rg_plan *plan) {
    if (!call->arrays[HARMONICS].dtype)
        rg_set_dim(&plan->dims, 'H', 0);
    rg_set_dim(&plan->dims, 'C', rg_dim(&plan->dims, 'H') + 1);
    return RG_OK;
}

const rg_op rg_op_splat_discs = {
    .name = "splat_discs",
    .arrays = {{"centers", "P,3"},
               {"scales", "P,3", RG_NOT_NEGATIVE},
               {"rotations", "P,4", RG_OPTIONAL},
               {"normals", "P,3", RG_OPTIONAL},
               {"neighbors", "P,K", RG_OPTIONAL | RG_MAY_BE_NONE, RG_INDEX, 'P'},
               {"colors", "P,3", RG_OPTIONAL},
               {"harmonics", "P,H,3", RG_OPTIONAL},
               {"tangent_u", "P,3", RG_OUTPUT},
               {"tangent_v", "P,3", RG_OUTPUT},
               {"coefficients", "P,C,3", RG_OUTPUT}},
    .resolve = count_harmonics,
    .stages = {{.procedure = flatten_splats,
                .rows = 'P',
                .ports = {{RG_READS, CENTERS},
                          {RG_READS, SCALES},
                          {RG_READS, ROTATIONS},
                          {RG_READS, NORMALS},
                          {RG_READS, NEIGHBORS},
                          {RG_READS, COLORS},
                          {RG_READS, HARMONICS},
                          {RG_WRITES, TANGENT_U},
                          {RG_WRITES, TANGENT_V},
                          {RG_WRITES, COEFFICIENTS}}}}};

RG_TYPED_FORWARD(rg_points_splat_discs, splat_discs, rg_splat_discs)
#endif
