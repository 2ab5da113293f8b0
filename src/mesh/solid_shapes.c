/* Shapes made from regular solids: the box and the icosphere. */
#include "mesh/shape.h"

/* Bit k of a corner's number is its side along axis k. */
static rg_status generate_box(const rg_job *job, rg_arena *arena) {
    if (arena->measuring)
        return RG_OK;
    const double *size = job->options;
    for (int corner = 0; corner < 8; corner++)
        put_vertex(job, corner,
                   make3(((corner & 1) - 0.5) * size[0], ((corner >> 1 & 1) - 0.5) * size[1],
                         ((corner >> 2) - 0.5) * size[2]));
    for (int64_t side = 0; side < 6; side++) {
        int axis = (int)side / 2, high = (int)side % 2, base = high << axis;
        int u = 1 << (axis + 2 - high) % 3, v = 1 << (axis + 1 + high) % 3;
        put_indices(job, SHAPE_FACES, 2 * side, (int32_t[]){base, base + u, base + u + v});
        put_indices(job, SHAPE_FACES, 2 * side + 1, (int32_t[]){base, base + u + v, base + v});
    }
    return RG_OK;
}

const rg_op rg_op_shape_box = {
    .name = "shape_box",
    .host_only = true,
    .arrays = {{"vertices", "8,3", RG_OUTPUT}, {"faces", "12,3", RG_OUTPUT, RG_INDEX}},
    .options = {SHAPE_LENGTH("size_x", 2), SHAPE_LENGTH("size_y", 2), SHAPE_LENGTH("size_z", 2)},
    .stages = {{.procedure = generate_box, .ports = {SHAPE_PORTS}}}};

enum { SUBDIVISIONS, RADIUS };
enum { CORNERS = 12, EDGES = 30, FACES = 20 };

/* Each face of the icosahedron carries a triangular lattice of `steps` steps a side.
 * Vertices are numbered corners first, then along the edges, then inside the faces. */
typedef struct icosphere {
    const rg_job *job;
    int32_t steps, edge_of[CORNERS][CORNERS];
    int32_t corners[3], face; /* the face being divided */
    int64_t faces_written;
} icosphere;

/* `weights` are of the face's corners, and sum to `steps`. */
typedef struct lattice_point {
    int32_t weights[3];
    vec3 direction;
} lattice_point;

static int32_t vertex_number(const icosphere *s, const int32_t w[3]) {
    int32_t inner = s->steps - 1;
    for (int k = 0; k < 3; k++)
        if (w[k] == s->steps)
            return s->corners[k];
    for (int k = 0; k < 3; k++) {
        int a = (k + 1) % 3, b = (k + 2) % 3;
        if (w[k] == 0)
            return CORNERS + s->edge_of[s->corners[a]][s->corners[b]] * inner +
                   w[s->corners[a] < s->corners[b] ? b : a] - 1;
    }
    int32_t line = w[1] + w[2] - 2;
    return CORNERS + EDGES * inner + s->face * (inner * (inner - 1) / 2) + line * (line + 1) / 2 +
           w[2] - 1;
}

static void divide(icosphere *s, int32_t side, const lattice_point *a, const lattice_point *b,
                   const lattice_point *c) {
    const lattice_point *corners[3] = {a, b, c};
    if (side == 1) {
        int32_t face[3];
        for (int k = 0; k < 3; k++) {
            face[k] = vertex_number(s, corners[k]->weights);
            put_vertex(s->job, face[k], scale(corners[k]->direction, s->job->options[RADIUS]));
        }
        put_indices(s->job, SHAPE_FACES, s->faces_written++, face);
        return;
    }
    lattice_point middles[3];
    for (int k = 0; k < 3; k++) {
        const lattice_point *from = corners[k], *to = corners[(k + 1) % 3];
        middles[k].direction = normalize(add(from->direction, to->direction)).unit;
        for (int i = 0; i < 3; i++)
            middles[k].weights[i] = (from->weights[i] + to->weights[i]) / 2;
    }
    for (int k = 0; k < 3; k++)
        divide(s, side / 2, corners[k], &middles[k], &middles[(k + 2) % 3]);
    divide(s, side / 2, &middles[0], &middles[1], &middles[2]);
}

static void divide_face(icosphere *s, const vec3 *directions, int32_t a, int32_t b, int32_t c) {
    bool outward = dot(directions[a], cross(directions[b], directions[c])) > 0;
    memcpy(s->corners, (int32_t[]){a, outward ? b : c, outward ? c : b}, sizeof s->corners);
    lattice_point points[3] = {0};
    for (int k = 0; k < 3; k++) {
        points[k].weights[k] = s->steps;
        points[k].direction = directions[s->corners[k]];
    }
    divide(s, s->steps, &points[0], &points[1], &points[2]);
    s->face++;
}

/* The corners are the rotations of (0, +-1, +-golden); neighbors are 63 degrees apart. */
static rg_status generate_icosphere(const rg_job *job, rg_arena *arena) {
    if (arena->measuring)
        return RG_OK;
    icosphere s = {.job = job, .steps = 1 << (int)job->options[SUBDIVISIONS]};
    vec3 directions[CORNERS];
    for (int i = 0; i < CORNERS; i++) {
        double v[3] = {0};
        v[(i / 4 + 1) % 3] = i & 1 ? -1 : 1;
        v[(i / 4 + 2) % 3] = (i & 2 ? -0.5 : 0.5) * (1 + root(5));
        directions[i] = normalize(from_array(v)).unit;
    }
    for (int32_t a = 0, edges = 0; a < CORNERS; a++)
        for (int32_t b = a + 1; b < CORNERS; b++)
            s.edge_of[a][b] = s.edge_of[b][a] =
                dot(directions[a], directions[b]) > 0 ? edges++ : -1;
    for (int32_t a = 0; a < CORNERS; a++)
        for (int32_t b = a + 1; b < CORNERS; b++)
            for (int32_t c = b + 1; c < CORNERS; c++)
                if ((s.edge_of[a][b] | s.edge_of[b][c] | s.edge_of[a][c]) >= 0)
                    divide_face(&s, directions, a, b, c);
    return RG_OK;
}

static rg_status count_icosphere(const rg_call *call, rg_plan *plan) {
    int64_t faces = (int64_t)FACES << 2 * (int)call->options[SUBDIVISIONS];
    rg_set_dim(&plan->dims, 'F', faces);
    rg_set_dim(&plan->dims, 'V', faces / 2 + 2);
    return RG_OK;
}

const rg_op rg_op_shape_icosphere = {
    .name = "shape_icosphere",
    .host_only = true,
    .arrays = {SHAPE_ARRAYS},
    .options = {{"subdivisions", 3, 0, 11, true}, SHAPE_LENGTH("radius", 1)},
    .resolve = count_icosphere,
    .stages = {{.procedure = generate_icosphere, .ports = {SHAPE_PORTS}}}};

RG_TYPED_FORWARD(rg_shape_box, shape_box, rg_cuboid)
RG_TYPED_FORWARD(rg_shape_icosphere, shape_icosphere, rg_icosphere)
