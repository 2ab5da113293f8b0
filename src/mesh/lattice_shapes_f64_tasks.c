/* Shapes that are a lattice of rows and columns: the grid, the sphere and the torus. */
#include "mesh/shape.h"

#include "math/elementary.h"

enum { ROWS, COLUMNS, FIRST_LENGTH, SECOND_LENGTH };

typedef enum lattice { GRID, SPHERE, TORUS } lattice;

/* Lattice points that are the same place share a vertex, though not their uv. */
RG_KERNEL int32_t vertex_at(lattice kind, int32_t rows, int32_t columns, int32_t row,
                            int32_t column) {
    if (kind == GRID)
        return row * (columns + 1) + column;
    column = column == columns ? 0 : column;
    if (kind == TORUS)
        return (row == rows ? 0 : row) * columns + column;
    return row == 0 ? 0 : 1 + (row - 1) * columns + (row == rows ? 0 : column);
}

/* What the points of a row share. Except on a grid, they lie on a circle about the z axis. */
typedef struct ring {
    double v, radius, height;
} ring;

RG_KERNEL ring ring_at(lattice kind, const double *options, int32_t row) {
    ring r = {row / options[ROWS]};
    double sine, cosine, radius = options[kind == SPHERE ? FIRST_LENGTH : SECOND_LENGTH];
    sine_cosine_of_turns(kind == SPHERE ? r.v / 2 : r.v, &sine, &cosine);
    r.radius = radius * sine + (kind == TORUS ? options[FIRST_LENGTH] : 0);
    r.height = radius * cosine;
    return r;
}

RG_KERNEL vec3 position_at(lattice kind, const double *options, ring r, double u) {
    if (kind == GRID)
        return make3((u - 0.5) * options[FIRST_LENGTH], (0.5 - r.v) * options[SECOND_LENGTH], 0);
    double x, y;
    sine_cosine_of_turns(u, &y, &x);
    return make3(r.radius * x, r.radius * y, r.height);
}

/* One of the points that share a vertex writes it. */
RG_KERNEL bool owns_vertex(lattice kind, int32_t rows, int32_t columns, int32_t row,
                           int32_t column) {
    if (kind == SPHERE && (row == 0 || row == rows))
        return column == 0;
    return kind == GRID || (row < rows && column < columns);
}

/* A cell has two halves, except next to a pole, where one of them has no area. -1 for that. */
RG_KERNEL int64_t face_at(lattice kind, int64_t rows, int64_t columns, int64_t row, int64_t column,
                          int half) {
    int64_t face = 2 * (row * columns + column) + half;
    if (kind != SPHERE)
        return face;
    if (row == 0)
        return half ? -1 : column;
    if (row == rows - 1)
        return half ? face - columns - column - 1 : -1;
    return face - columns;
}

RG_KERNEL void put_lattice_point(lattice kind, const shape *s, ring r, int32_t row,
                                 int32_t column) {
    int32_t rows = (int32_t)s->options[ROWS], columns = (int32_t)s->options[COLUMNS];
    double uv[2] = {(double)column / columns, r.v};
    if (owns_vertex(kind, rows, columns, row, column))
        put_vertex(s, vertex_at(kind, rows, columns, row, column),
                   position_at(kind, s->options, r, uv[0]));
    put_reals(s, SHAPE_UV, vertex_at(GRID, rows, columns, row, column), uv, 2);
    for (int half = 0; half < 2 && row < rows && column < columns; half++) {
        int64_t face = face_at(kind, rows, columns, row, column, half);
        if (face < 0)
            continue;
        int32_t down[3] = {0, 1, !half}, across[3] = {0, half, 1}, vertices[3], texels[3];
        for (int k = 0; k < 3; k++) {
            vertices[k] = vertex_at(kind, rows, columns, row + down[k], column + across[k]);
            texels[k] = vertex_at(GRID, rows, columns, row + down[k], column + across[k]);
        }
        put_indices(s, SHAPE_FACES, face, vertices);
        put_indices(s, SHAPE_FACE_UV, face, texels);
    }
}

RG_KERNEL void put_lattice_points(lattice kind, const shape *s, int32_t begin, int32_t end) {
    int32_t per_row = (int32_t)s->options[COLUMNS] + 1;
    for (int32_t row = begin / per_row; begin < end; row++) {
        ring r = ring_at(kind, s->options, row);
        for (int32_t stop = RG_MIN((row + 1) * per_row, end); begin < stop; begin++)
            put_lattice_point(kind, s, r, row, begin - row * per_row);
    }
}

#define LATTICE_TASK(name, kind)                                                                   \
    RG_KERNEL void name(const shape *s, int64_t begin, int64_t end) {                              \
        put_lattice_points(kind, s, (int32_t)begin, (int32_t)end);                                 \
    }                                                                                              \
    RG_RANGE_TASK(name, shape)

LATTICE_TASK(lay_out_grid, GRID)
LATTICE_TASK(lay_out_sphere, SPHERE)
LATTICE_TASK(lay_out_torus, TORUS)

#if RG_HOST
static rg_status count(lattice kind, const rg_call *call, rg_plan *plan) {
    int64_t rows = (int64_t)call->options[ROWS], columns = (int64_t)call->options[COLUMNS];
    int64_t points = (rows + 1) * (columns + 1), bands = rows - (kind == SPHERE);
    if (2 * bands * columns > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "rows and columns give more than the limit of 2^28 faces");
    rg_set_dim(&plan->dims, 'V',
               kind == GRID ? points : bands * columns + (kind == SPHERE ? 2 : 0));
    rg_set_dim(&plan->dims, 'F', 2 * bands * columns);
    rg_set_dim(&plan->dims, 'U', points);
    return RG_OK;
}

#define LATTICE(name, kind)                                                                        \
    static rg_status generate_##name(const rg_job *job, rg_arena *arena) {                         \
        shape s = shape_of(job);                                                                   \
        launch_lay_out_##name(arena, rg_dim(&job->dims, 'U'), &s);                                 \
        return RG_OK;                                                                              \
    }                                                                                              \
    static rg_status count_##name(const rg_call *call, rg_plan *plan) {                            \
        return count(kind, call, plan);                                                            \
    }                                                                                              \
    RG_DECLARE_OPERATION(shape_##name)                                                             \
    RG_TYPED_FORWARD(rg_shape_##name, shape_##name, rg_##name)

LATTICE(grid, GRID)
LATTICE(sphere, SPHERE)
LATTICE(torus, TORUS)

/* clang-format off */
#define DIVISIONS(name, initial, least) {name, initial, least, 1 << 26, true}
#define SEAMED_ARRAYS {SHAPE_ARRAYS, {"uv", "U,2", RG_OUTPUT}, {"face_uv", "F,3", RG_OUTPUT, RG_INDEX}}
#define SEAMED_PORTS {SHAPE_PORTS, {RG_WRITES, SHAPE_UV}, {RG_WRITES, SHAPE_FACE_UV}}
/* clang-format on */

const rg_op rg_op_shape_grid = {
    .name = "shape_grid",
    .arrays = {SHAPE_ARRAYS, {"uv", "U,2", RG_OUTPUT}},
    .options = {DIVISIONS("rows", 1, 1), DIVISIONS("columns", 1, 1), SHAPE_LENGTH("size_x", 2),
                SHAPE_LENGTH("size_y", 2)},
    .resolve = count_grid,
    .stages = {{.procedure = generate_grid, .ports = {SHAPE_PORTS, {RG_WRITES, SHAPE_UV}}}}};

const rg_op rg_op_shape_sphere = {
    .name = "shape_sphere",
    .arrays = SEAMED_ARRAYS,
    .options = {DIVISIONS("rows", 16, 2), DIVISIONS("columns", 32, 3), SHAPE_LENGTH("radius", 1)},
    .resolve = count_sphere,
    .stages = {{.procedure = generate_sphere, .ports = SEAMED_PORTS}}};

const rg_op rg_op_shape_torus = {.name = "shape_torus",
                                 .arrays = SEAMED_ARRAYS,
                                 .options = {DIVISIONS("rows", 16, 3), DIVISIONS("columns", 32, 3),
                                             SHAPE_LENGTH("radius", 1),
                                             SHAPE_LENGTH("tube_radius", 0.25)},
                                 .resolve = count_torus,
                                 .stages = {{.procedure = generate_torus, .ports = SEAMED_PORTS}}};
#endif
