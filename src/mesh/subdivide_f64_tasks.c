/* The operation subdivide: splits each face in four, and gives the stencil of each new vertex
 * (Loop, 1987). Terms are listed by the vertex or edge that they come from, and sorted by row. */
#include "backend/atomic.h"
#include "backend/task.h"
#include "math/elementary.h"
#include "mesh/sides.h"

enum { FACES, NEW_FACES, STARTS, INDEX, WEIGHTS };
enum { VERTEX_COUNT, EDGE_COUNT, IS_LOOP };

/* A vertex's edges, and those of them that do not have exactly two faces. */
typedef struct valence {
    int32_t edges, creases;
} valence;

typedef struct subdivision {
    rg_sides sides;
    int32_t *new_faces, *starts, *index;
    void *weights;
    int64_t vertex_count, edge_count, terms;
    rg_dtype precision;
    bool is_loop;
    valence *valences;
    /* By term, before sorting. */
    uint64_t *rows;
    int32_t *order, *sources;
    double *shares;
} subdivision;

RG_KERNEL void put_term(const subdivision *s, int64_t term, int64_t row, int32_t source,
                        double share) {
    s->rows[term] = (uint64_t)row;
    s->order[term] = (int32_t)term;
    s->sources[term] = source;
    s->shares[term] = share;
}

RG_KERNEL bool is_proper_edge(const rg_sides *sides, int64_t i) {
    return rg_low_end(sides, i) != rg_high_end(sides, i);
}

RG_KERNEL void count_valences(const subdivision *s, int64_t i) {
    if (!rg_starts_edge(&s->sides, i) || !is_proper_edge(&s->sides, i))
        return;
    bool is_crease = rg_end_of_edge(&s->sides, i) != i + 2;
    for (int k = 0; k < 2; k++) {
        valence *v = &s->valences[k ? rg_high_end(&s->sides, i) : rg_low_end(&s->sides, i)];
        rg_add_count(&v->edges, 1);
        if (is_crease)
            rg_add_count(&v->creases, 1);
    }
}

RG_TASK(count_valences, subdivision)

/* A vertex on a crease follows it alone, and one where creases meet or end stays. */
RG_KERNEL double share_of_neighbor(valence v) {
    if (v.creases || !v.edges)
        return v.creases == 2 ? 0.125 : 0;
    real sine, cosine;
    sine_cosine_of_turns(1.0 / v.edges, &sine, &cosine);
    return (0.625 - (0.375 + 0.25 * cosine) * (0.375 + 0.25 * cosine)) / v.edges;
}

RG_KERNEL void list_own_terms(const subdivision *s, int64_t term) {
    if (term >= s->vertex_count) {
        put_term(s, term, s->vertex_count + s->edge_count, -1, 0);
        return;
    }
    valence v = s->valences[term];
    put_term(s, term, term, (int32_t)term,
             1 - share_of_neighbor(v) * (v.creases ? v.creases : v.edges));
}

RG_TASK(list_own_terms, subdivision)

RG_KERNEL void split_side(const subdivision *s, int64_t i) {
    const rg_sides *sides = &s->sides;
    int64_t edge = sides->edges_so_far[i] - 1, row = s->vertex_count + edge;
    if (s->new_faces) {
        int32_t side = sides->side[i], k = side % 3, *four = s->new_faces + 4 * (int64_t)(side - k);
        int32_t next = (k + 1) % 3, last = (k + 2) % 3,
                middle = edge < s->edge_count ? (int32_t)row : -1;
        four[3 * k + k] = sides->faces[side];
        four[3 * next + last] = four[3 * last + next] = four[9 + k] = middle;
    }
    if (!rg_starts_edge(sides, i) || edge >= s->edge_count)
        return;
    int64_t term = s->vertex_count + edge * (s->is_loop ? 6 : 2);
    int32_t ends[2] = {rg_low_end(sides, i), rg_high_end(sides, i)};
    bool moves = s->is_loop && is_proper_edge(sides, i);
    bool is_smooth = moves && rg_end_of_edge(sides, i) == i + 2;
    for (int k = 0; k < 2; k++) {
        put_term(s, term + k, row, ends[k], is_smooth ? 0.375 : 0.5);
        if (is_smooth)
            put_term(s, term + 2 + k, row, sides->faces[sides->side[i + k]], 0.125);
        valence v = s->valences[ends[k]];
        if (moves && (is_smooth ? !v.creases : v.creases == 2))
            put_term(s, term + 4 + k, ends[k], ends[1 - k], share_of_neighbor(v));
    }
}

RG_TASK(split_side, subdivision)

RG_KERNEL void write_stencils(const subdivision *s, int64_t i) {
    int64_t rows = s->vertex_count + s->edge_count;
    if (s->starts && i <= rows)
        s->starts[i] =
            (int32_t)(i < rows ? rg_keys_below(s->rows, s->terms, (uint64_t)i) : s->terms);
    if (s->index && i < s->terms)
        s->index[i] = s->sources[s->order[i]];
    if (s->weights && i < s->terms)
        rg_write_real(s->weights, s->precision, i, s->shares[s->order[i]]);
}

RG_TASK(write_stencils, subdivision)

#if RG_HOST
#include "base/operation.h"
#include "raygrad/remeshing.h"

static rg_status split_faces(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    subdivision s = {rg_sort_sides(p[FACES].value, job->rows, arena),
                     p[NEW_FACES].value,
                     p[STARTS].value,
                     p[INDEX].value,
                     p[WEIGHTS].value,
                     (int64_t)job->options[VERTEX_COUNT],
                     (int64_t)job->options[EDGE_COUNT],
                     p[INDEX].length,
                     job->precision,
                     job->options[IS_LOOP] != 0};
    size_t terms = (size_t)s.terms, valence_bytes = (size_t)s.vertex_count * sizeof(valence);
    s.valences = rg_arena_take(arena, valence_bytes);
    s.rows = rg_arena_take(arena, terms * sizeof *s.rows);
    s.order = rg_arena_take(arena, terms * sizeof *s.order);
    s.sources = rg_arena_take(arena, terms * sizeof *s.sources);
    s.shares = rg_arena_take(arena, terms * sizeof *s.shares);
    rg_fill(arena, s.valences, 0, valence_bytes);
    launch_count_valences(arena, s.is_loop ? s.sides.count : 0, &s);
    launch_list_own_terms(arena, s.terms, &s);
    launch_split_side(arena, s.sides.count, &s);
    int row_bits = 64 - rg_leading_zeros((uint64_t)(s.vertex_count + s.edge_count) | 1);
    rg_sort(s.rows, s.order, s.terms, row_bits, arena);
    launch_write_stencils(arena, s.terms + 1, &s);
    return RG_OK;
}

static rg_status count_results(const rg_call *call, rg_plan *plan) {
    int64_t vertices = (int64_t)call->options[VERTEX_COUNT],
            edges = (int64_t)call->options[EDGE_COUNT];
    if (rg_dim(&plan->dims, 'F') > 1 << 26)
        return RG_FAIL(RG_INVALID_ARGUMENT, "faces is limited to 2^26 rows, as each becomes four");
    rg_set_dim(&plan->dims, 'V', vertices);
    rg_set_dim(&plan->dims, 'G', 4 * rg_dim(&plan->dims, 'F'));
    rg_set_dim(&plan->dims, 'O', vertices + edges + 1);
    rg_set_dim(&plan->dims, 'T', vertices + edges * (call->options[IS_LOOP] != 0 ? 6 : 2));
    return RG_OK;
}

const rg_op rg_op_subdivide = {.name = "subdivide",
                               .arrays = {{"faces", "F,3", 0, RG_INDEX, 'V'},
                                          {"new_faces", "G,3", RG_OUTPUT, RG_INDEX},
                                          {"starts", "O", RG_OUTPUT, RG_INDEX},
                                          {"index", "T", RG_OUTPUT, RG_INDEX},
                                          {"weights", "T", RG_OUTPUT}},
                               .options = {{"vertex_count", 0, 0, 1 << 28, true},
                                           {"edge_count", 0, 0, 1 << 28, true},
                                           {"loop", 0, 0, 1, true}},
                               .resolve = count_results,
                               .stages = {{.procedure = split_faces,
                                           .rows = 'F',
                                           .ports = {{RG_READS, FACES},
                                                     {RG_WRITES, NEW_FACES},
                                                     {RG_WRITES, STARTS},
                                                     {RG_WRITES, INDEX},
                                                     {RG_WRITES, WEIGHTS}}}}};

RG_TYPED_FORWARD(rg_mesh_subdivide, subdivide, rg_subdivision)
#endif
