/* Shapes that are a lattice of rows and columns: the grid, the sphere and the torus. */
#include "mesh/shape.h"

#include "math/elementary.h"

enum { ROWS, COLUMNS, FIRST_LENGTH, SECOND_LENGTH };

typedef enum lattice { GRID, SPHERE, TORUS } lattice;

/* Lattice points that are the same place share a vertex, though not their uv. */
static int32_t vertex_at(lattice kind, int32_t rows, int32_t columns, int32_t row, int32_t column) {
    if (kind == GRID)
        return row * (columns + 1) + column;
    if (kind == TORUS)
        return row % rows * columns + column % columns;
    return row == 0 ? 0 : 1 + (row - 1) * columns + (row == rows ? 0 : column % columns);
}

static vec3 position_at(lattice kind, const double *options, double u, double v) {
    if (kind == GRID)
        return make3((u - 0.5) * options[FIRST_LENGTH], (0.5 - v) * options[SECOND_LENGTH], 0);
    double sine, cosine, x, y;
    sine_cosine_of_turns(kind == SPHERE ? v / 2 : v, &sine, &cosine);
    sine_cosine_of_turns(u, &y, &x);
    double radius = options[kind == SPHERE ? FIRST_LENGTH : SECOND_LENGTH];
    double from_axis = radius * sine + (kind == TORUS ? options[FIRST_LENGTH] : 0);
    return make3(from_axis * x, from_axis * y, radius * cosine);
}

static rg_status generate(lattice kind, const rg_job *job, const rg_arena *arena) {
    static const int corners[2][3][2] = {{{0, 0}, {1, 0}, {1, 1}}, {{0, 0}, {1, 1}, {0, 1}}};
    int32_t rows = (int32_t)job->options[ROWS], columns = (int32_t)job->options[COLUMNS];
    int64_t face = 0;
    for (int32_t row = 0; row <= rows && !arena->measuring; row++)
        for (int32_t column = 0; column <= columns; column++) {
            double uv[2] = {(double)column / columns, (double)row / rows};
            put_vertex(job, vertex_at(kind, rows, columns, row, column),
                       position_at(kind, job->options, uv[0], uv[1]));
            put_reals(job, SHAPE_UV, vertex_at(GRID, rows, columns, row, column), uv, 2);
            for (int half = 0; half < 2 && row < rows && column < columns; half++) {
                if (kind == SPHERE && row == (half ? 0 : rows - 1))
                    continue; /* two of its corners are the pole */
                int32_t vertices[3], texels[3];
                for (int k = 0; k < 3; k++) {
                    int32_t r = row + corners[half][k][0], c = column + corners[half][k][1];
                    vertices[k] = vertex_at(kind, rows, columns, r, c);
                    texels[k] = vertex_at(GRID, rows, columns, r, c);
                }
                if (kind != GRID)
                    put_indices(job, SHAPE_FACE_UV, face, texels);
                put_indices(job, SHAPE_FACES, face++, vertices);
            }
        }
    return RG_OK;
}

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
        return generate(kind, job, arena);                                                         \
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
    .host_only = true,
    .arrays = {SHAPE_ARRAYS, {"uv", "U,2", RG_OUTPUT}},
    .options = {DIVISIONS("rows", 1, 1), DIVISIONS("columns", 1, 1), SHAPE_LENGTH("size_x", 2),
                SHAPE_LENGTH("size_y", 2)},
    .resolve = count_grid,
    .stages = {{.procedure = generate_grid, .ports = {SHAPE_PORTS, {RG_WRITES, SHAPE_UV}}}}};

const rg_op rg_op_shape_sphere = {
    .name = "shape_sphere",
    .host_only = true,
    .arrays = SEAMED_ARRAYS,
    .options = {DIVISIONS("rows", 16, 2), DIVISIONS("columns", 32, 3), SHAPE_LENGTH("radius", 1)},
    .resolve = count_sphere,
    .stages = {{.procedure = generate_sphere, .ports = SEAMED_PORTS}}};

const rg_op rg_op_shape_torus = {.name = "shape_torus",
                                 .host_only = true,
                                 .arrays = SEAMED_ARRAYS,
                                 .options = {DIVISIONS("rows", 16, 3), DIVISIONS("columns", 32, 3),
                                             SHAPE_LENGTH("radius", 1),
                                             SHAPE_LENGTH("tube_radius", 0.25)},
                                 .resolve = count_torus,
                                 .stages = {{.procedure = generate_torus, .ports = SEAMED_PORTS}}};
