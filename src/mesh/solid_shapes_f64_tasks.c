/* Shapes made from regular solids: the box and the icosphere. */
#include "mesh/shape.h"

enum { BOX_CORNERS = 8, BOX_FACES = 12 };

/* Bit k of a corner's number is its side along axis k. */
RG_KERNEL void lay_out_box(const shape *s, int64_t face) {
    const double *size = s->options;
    int corner = (int)face;
    if (corner < BOX_CORNERS)
        put_vertex(s, corner,
                   make3(((corner & 1) - 0.5) * size[0], ((corner >> 1 & 1) - 0.5) * size[1],
                         ((corner >> 2) - 0.5) * size[2]));
    int axis = (int)face / 4, high = (int)face / 2 % 2, base = high << axis;
    int u = 1 << (axis + 2 - high) % 3, v = 1 << (axis + 1 + high) % 3;
    int32_t corners[3] = {base, base + u + (face % 2 ? v : 0), base + v + (face % 2 ? 0 : u)};
    put_indices(s, SHAPE_FACES, face, corners);
}

RG_TASK(lay_out_box, shape)

enum { SUBDIVISIONS, RADIUS };
enum { CORNERS = 12, EDGES = 30, FACES = 20 };

/* A thread finds its way down to one triangle, and makes all the faces of these last levels. */
enum { LEVELS_PER_THREAD = 2 };

/* Each face of the icosahedron carries a triangular lattice of 2^levels steps a side.
 * Vertices are numbered corners first, then along the edges, then inside the faces. */
typedef struct icosphere {
    shape out;
    int levels;
    vec3 directions[CORNERS];
    int32_t edge_of[CORNERS][CORNERS], corners_of[FACES][3];
} icosphere;

/* `weights` are of the face's corners, and sum to the number of steps. */
typedef struct lattice_point {
    vec3 direction;
    int32_t weights[3], vertex;
} lattice_point;

typedef struct patch {
    lattice_point points[3];
    int32_t face;   /* of the icosahedron */
    int64_t number; /* among the triangles of its level */
} patch;

/* For any point but a corner. */
RG_KERNEL int32_t vertex_number(const icosphere *s, int32_t face, const int32_t w[3]) {
    const int32_t *corners = s->corners_of[face];
    int32_t inner = (1 << s->levels) - 1;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        int a = (k + 1) % 3, b = (k + 2) % 3;
        if (w[k] == 0)
            return CORNERS + s->edge_of[corners[a]][corners[b]] * inner +
                   (corners[a] < corners[b] ? w[b] : w[a]) - 1;
    }
    int32_t line = w[1] + w[2] - 2;
    return CORNERS + EDGES * inner + face * (inner * (inner - 1) / 2) + line * (line + 1) / 2 +
           w[2] - 1;
}

/* The middle quarter. Of the two patches at a side, the one that runs up it writes its middle. */
RG_KERNEL patch split_patch(const icosphere *s, const patch *p, bool writes) {
    patch middles;
    middles.face = p->face;
    middles.number = 4 * p->number + 3;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        const lattice_point *from = &p->points[k], *to = &p->points[(k + 1) % 3];
        lattice_point *middle = &middles.points[k];
        middle->direction = normalize(add(from->direction, to->direction)).unit;
        for (int i = 0; i < 3; i++)
            middle->weights[i] = (from->weights[i] + to->weights[i]) / 2;
        middle->vertex = vertex_number(s, p->face, middle->weights);
        if (writes && from->vertex < to->vertex)
            put_vertex(&s->out, middle->vertex, scale(middle->direction, s->out.options[RADIUS]));
    }
    return middles;
}

RG_KERNEL patch quarter_of(const patch *p, const patch *middles, int k) {
    if (k == 3)
        return *middles;
    patch quarter = {{p->points[k], middles->points[k], middles->points[(k + 2) % 3]},
                     p->face,
                     4 * p->number + k};
    return quarter;
}

RG_KERNEL void put_patch(const icosphere *s, const patch *p) {
    int32_t corners[3] = {p->points[0].vertex, p->points[1].vertex, p->points[2].vertex};
    put_indices(&s->out, SHAPE_FACES, p->number, corners);
}

RG_KERNEL void put_quarters(const icosphere *s, const patch *p) {
    patch middles = split_patch(s, p, true);
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
        patch quarter = quarter_of(p, &middles, k);
        put_patch(s, &quarter);
    }
}

RG_KERNEL patch whole_face(const icosphere *s, int32_t face) {
    patch p;
    p.number = p.face = face;
    for (int k = 0; k < 3; k++) {
        p.points[k].vertex = s->corners_of[face][k];
        p.points[k].direction = s->directions[p.points[k].vertex];
        for (int i = 0; i < 3; i++)
            p.points[k].weights[i] = (i == k) << s->levels;
    }
    return p;
}

RG_KERNEL void lay_out_icosphere(const icosphere *s, int64_t number) {
    if (number < CORNERS)
        put_vertex(&s->out, number, scale(s->directions[number], s->out.options[RADIUS]));
    int bits = 2 * RG_MAX(s->levels - LEVELS_PER_THREAD, 0);
    patch p = whole_face(s, (int32_t)(number >> bits));
    for (; bits; bits -= 2) { /* a patch's first thread writes for it */
        patch middles = split_patch(s, &p, number == p.number << bits);
        p = quarter_of(&p, &middles, (int)(number >> (bits - 2) & 3));
    }
    if (s->levels == 0) {
        put_patch(s, &p);
    } else if (s->levels == 1) {
        put_quarters(s, &p);
    } else {
        patch middles = split_patch(s, &p, true);
#pragma GCC unroll 4
        for (int k = 0; k < 4; k++) {
            patch quarter = quarter_of(&p, &middles, k);
            put_quarters(s, &quarter);
        }
    }
}

RG_TASK(lay_out_icosphere, icosphere)

#if RG_HOST
static rg_status generate_box(const rg_job *job, rg_arena *arena) {
    shape s = shape_of(job);
    launch_lay_out_box(arena, BOX_FACES, &s);
    return RG_OK;
}

const rg_op rg_op_shape_box = {
    .name = "shape_box",
    .arrays = {{"vertices", "8,3", RG_OUTPUT}, {"faces", "12,3", RG_OUTPUT, RG_INDEX}},
    .options = {SHAPE_LENGTH("size_x", 2), SHAPE_LENGTH("size_y", 2), SHAPE_LENGTH("size_z", 2)},
    .stages = {{.procedure = generate_box, .ports = {SHAPE_PORTS}}}};

/* The corners are the rotations of (0, +-1, +-golden); neighbors are 63 degrees apart. */
static void describe_icosahedron(icosphere *s) {
    vec3 *directions = s->directions;
    for (int i = 0; i < CORNERS; i++) {
        double v[3] = {0};
        v[(i / 4 + 1) % 3] = i & 1 ? -1 : 1;
        v[(i / 4 + 2) % 3] = (i & 2 ? -0.5 : 0.5) * (1 + root(5));
        directions[i] = normalize(from_array(v)).unit;
    }
    for (int32_t a = 0, edges = 0; a < CORNERS; a++)
        for (int32_t b = a + 1; b < CORNERS; b++)
            s->edge_of[a][b] = s->edge_of[b][a] =
                dot(directions[a], directions[b]) > 0 ? edges++ : -1;
    for (int32_t a = 0, faces = 0; a < CORNERS; a++)
        for (int32_t b = a + 1; b < CORNERS; b++)
            for (int32_t c = b + 1; c < CORNERS; c++) {
                if ((s->edge_of[a][b] | s->edge_of[b][c] | s->edge_of[a][c]) < 0)
                    continue;
                bool outward = dot(directions[a], cross(directions[b], directions[c])) > 0;
                int32_t corners[3] = {a, outward ? b : c, outward ? c : b};
                memcpy(s->corners_of[faces++], corners, sizeof corners);
            }
}

static rg_status generate_icosphere(const rg_job *job, rg_arena *arena) {
    if (arena->measuring)
        return RG_OK;
    icosphere s = {shape_of(job), (int)job->options[SUBDIVISIONS]};
    describe_icosahedron(&s);
    launch_lay_out_icosphere(arena, (int64_t)FACES << 2 * RG_MAX(s.levels - LEVELS_PER_THREAD, 0),
                             &s);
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
    .arrays = {SHAPE_ARRAYS},
    .options = {{"subdivisions", 3, 0, 11, true}, SHAPE_LENGTH("radius", 1)},
    .resolve = count_icosphere,
    .stages = {{.procedure = generate_icosphere, .ports = {SHAPE_PORTS}}}};

RG_TYPED_FORWARD(rg_shape_box, shape_box, rg_cuboid)
RG_TYPED_FORWARD(rg_shape_icosphere, shape_icosphere, rg_icosphere)
#endif
