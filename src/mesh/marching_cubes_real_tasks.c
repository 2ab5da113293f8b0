/* The operation marching_cubes. A word has a bit for each of 32 samples along z, so empty space
 * costs a comparison for each sample and little else. Vertices are ordered by their edge's lower
 * sample and then its axis. */
#include "backend/atomic.h"
#include "backend/items.h"
#include "backend/task.h"
#include "mesh/cube_cases.h"

enum { VALUES, LEVEL, ENDS, FACES, COUNTS };

/* The samples of a word whose edge along each axis is crossed, and whose cell is. */
typedef struct crossed_bits {
    uint32_t edges[3], cells;
} crossed_bits;

typedef struct cube_march {
    const scalar *values, *level;
    int32_t *ends, *faces, *counts;
    int64_t vertex_room, face_room;
    int32_t size[3], words_in_row, words;
    cube_case *cases;
    uint32_t *inside;
    crossed_bits *crossed;
    int32_t *vertices_so_far, *faces_so_far, *has_nan;
} cube_march;

RG_KERNEL void derive_cube_cases(const cube_march *m, int64_t inside) {
    m->cases[inside] = derive_cube_case((int)inside);
}

RG_TASK(derive_cube_cases, cube_march)

RG_KERNEL uint32_t lowest_bits(int32_t count) { return count < 32 ? (1U << count) - 1 : ~0U; }

RG_KERNEL int count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555U;
    bits = (bits & 0x3333333333333333U) + (bits >> 2 & 0x3333333333333333U);
    return (int)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0fU) * 0x0101010101010101U >> 56);
}

RG_KERNEL int32_t first_sample(const cube_march *m, int32_t word) {
    return word / m->words_in_row * m->size[2] + word % m->words_in_row * 32;
}

/* The first loop vectorizes, and settles most words. */
RG_KERNEL void classify_samples(const cube_march *m, int64_t word) {
    const scalar *values = m->values + first_sample(m, (int32_t)word), level = *m->level;
    int32_t count = RG_MIN(m->size[2] - (int32_t)word % m->words_in_row * 32, 32);
    int32_t below = 0, others = 0;
    for (int32_t k = 0; k < count; k++) {
        below += values[k] < level;
        others += values[k] >= level;
    }
    uint32_t bits = below == count ? lowest_bits(count) : 0;
    for (int32_t k = 0; below && below < count && k < count; k++)
        bits |= (uint32_t)(values[k] < level) << k;
    m->inside[word] = bits;
    if (below + others < count && !rg_peek(m->has_nan))
        (void)rg_exchange(m->has_nan, 1);
}

RG_TASK(classify_samples, cube_march)

RG_KERNEL int32_t word_step(const cube_march *m, int corner) {
    return ((corner & 1) * m->size[1] + (corner >> 1 & 1)) * m->words_in_row;
}

/* The word and the first bit of the next. */
RG_KERNEL uint64_t long_word(const cube_march *m, int32_t word, bool is_last) {
    return m->inside[word] | (is_last ? 0 : (uint64_t)(m->inside[word + 1] & 1) << 32);
}

RG_KERNEL const cube_case *case_at(const cube_march *m, const uint64_t *rows, int bit) {
    uint64_t inside = 0;
    for (int corner = 0; corner < 4; corner++)
        inside |= (rows[corner] >> bit & 1) << corner | (rows[corner] >> bit & 2) << (corner + 3);
    return &m->cases[inside];
}

RG_KERNEL void count_crossings(const cube_march *m, int64_t index) {
    int32_t word = (int32_t)index, row = word / m->words_in_row;
    int32_t left = m->size[2] - word % m->words_in_row * 32;
    int beyond = (row / m->size[1] + 1 == m->size[0]) | (row % m->size[1] + 1 == m->size[1]) << 1;
    uint64_t rows[4], any = 0, all = ~UINT64_C(0);
    for (int corner = 0; corner < 4; corner++) {
        rows[corner] = long_word(m, word + word_step(m, corner & ~beyond), left <= 32);
        any |= rows[corner];
        all &= rows[corner];
    }
    uint32_t steps = lowest_bits(left - 1);
    crossed_bits c = {{(uint32_t)(rows[0] ^ rows[1]), (uint32_t)(rows[0] ^ rows[2]),
                       (uint32_t)(rows[0] ^ rows[0] >> 1) & steps},
                      beyond ? 0 : (uint32_t)((any | any >> 1) & ~(all & all >> 1)) & steps};
    int32_t faces = 0;
    for (uint32_t cells = c.cells; cells; cells &= cells - 1)
        faces += case_at(m, rows, rg_lowest_bit(cells))->triangles;
    m->crossed[word] = c;
    m->faces_so_far[word] = faces;
    m->vertices_so_far[word] =
        any ? count_bits((uint64_t)c.edges[0] << 32 | c.edges[1]) + count_bits(c.edges[2]) : 0;
}

RG_TASK(count_crossings, cube_march)

RG_KERNEL int32_t before_word(const int32_t *so_far, int32_t word) {
    return word ? so_far[word - 1] : 0;
}

RG_KERNEL int32_t vertex_on_edge(const cube_march *m, int32_t word, int bit, int edge) {
    int axis = edge / 8;
    bit += edge >> 2 & 1;
    word += word_step(m, edge) + bit / 32;
    const uint32_t *edges = m->crossed[word].edges;
    uint32_t own = 1U << bit % 32, below = own - 1;
    uint64_t first_two = (uint64_t)(edges[0] & (axis > 0 ? below | own : below)) << 32 |
                         (edges[1] & (axis > 1 ? below | own : below));
    return before_word(m->vertices_so_far, word) + count_bits(first_two) +
           count_bits(edges[2] & below);
}

RG_KERNEL void write_crossed_edges(const cube_march *m, int32_t word) {
    const uint32_t *edges = m->crossed[word].edges;
    int32_t strides[3] = {m->size[1] * m->size[2], m->size[2], 1};
    int64_t vertex = before_word(m->vertices_so_far, word);
    for (uint32_t left = edges[0] | edges[1] | edges[2]; left; left &= left - 1)
        for (int axis = 0, bit = rg_lowest_bit(left); axis < 3; axis++)
            if (edges[axis] >> bit & 1 && vertex < m->vertex_room) {
                m->ends[2 * vertex] = first_sample(m, word) + bit;
                m->ends[2 * vertex + 1] = m->ends[2 * vertex] + strides[axis];
                vertex++;
            }
}

RG_KERNEL void write_cube_faces(const cube_march *m, int32_t word) {
    uint64_t rows[4];
    for (int corner = 0; corner < 4; corner++)
        rows[corner] = long_word(m, word + word_step(m, corner), (word + 1) % m->words_in_row == 0);
    int64_t face = before_word(m->faces_so_far, word);
    for (uint32_t cells = m->crossed[word].cells; cells; cells &= cells - 1) {
        int bit = rg_lowest_bit(cells);
        const cube_case *c = case_at(m, rows, bit);
        for (int k = 0; k < c->triangles && face < m->face_room; k++, face++) {
            int32_t *corners = m->faces + 3 * face;
            for (int corner = 0; corner < 3; corner++)
                corners[corner] = vertex_on_edge(m, word, bit, c->edges[3 * k + corner]);
            if (RG_MAX(RG_MAX(corners[0], corners[1]), corners[2]) >= m->vertex_room)
                corners[0] = corners[1] = corners[2] = 0;
        }
    }
}

RG_KERNEL void write_cube_surface(const cube_march *m, int64_t word) {
    if (m->ends)
        write_crossed_edges(m, (int32_t)word);
    if (m->faces && m->crossed[word].cells)
        write_cube_faces(m, (int32_t)word);
}

RG_TASK(write_cube_surface, cube_march)

RG_KERNEL void write_cube_counts(const cube_march *m, int64_t kind) {
    int32_t count = before_word(kind ? m->faces_so_far : m->vertices_so_far, m->words);
    m->counts[kind] = *m->has_nan ? -1 : count;
}

RG_TASK(write_cube_counts, cube_march)

#if RG_HOST
rg_procedure RG_ENTRY(rg_march_cubes);
rg_status RG_ENTRY(rg_march_cubes)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    cube_march m = {p[VALUES].value, p[LEVEL].value, p[ENDS].value,  p[FACES].value,
                    p[COUNTS].value, p[ENDS].length, p[FACES].length};
    bool has_cells = true;
    for (int axis = 0; axis < 3; axis++) {
        m.size[axis] = (int32_t)rg_dim(&job->dims, "XYZ"[axis]);
        has_cells &= m.size[axis] > 1;
    }
    m.words_in_row = has_cells ? (m.size[2] + 31) / 32 : 0;
    m.words = m.words_in_row * m.size[0] * m.size[1];
    size_t words = (size_t)m.words;
    m.cases = rg_arena_take(arena, 256 * sizeof *m.cases);
    m.inside = rg_arena_take(arena, words * sizeof *m.inside);
    m.crossed = rg_arena_take(arena, words * sizeof *m.crossed);
    m.vertices_so_far = rg_arena_take(arena, words * sizeof(int32_t));
    m.faces_so_far = rg_arena_take(arena, words * sizeof(int32_t));
    m.has_nan = rg_arena_take(arena, sizeof *m.has_nan);
    rg_fill(arena, m.has_nan, 0, sizeof *m.has_nan);
    launch_derive_cube_cases(arena, 256, &m);
    launch_classify_samples(arena, m.words, &m);
    launch_count_crossings(arena, m.words, &m);
    rg_scan(m.vertices_so_far, m.words, arena);
    rg_scan(m.faces_so_far, m.words, arena);
    rg_fill(arena, m.ends, 0xff, m.ends ? (size_t)m.vertex_room * 2 * sizeof *m.ends : 0);
    rg_fill(arena, m.faces, 0, m.faces ? (size_t)m.face_room * 3 * sizeof *m.faces : 0);
    launch_write_cube_surface(arena, m.ends || m.faces ? m.words : 0, &m);
    launch_write_cube_counts(arena, m.counts ? 2 : 0, &m);
    return RG_OK;
}
#endif

#if RG_HOST && !RG_DOUBLE
#include "raygrad/isosurface.h"

RG_REAL_PROCEDURE(march_cubes)

/* A cell has up to five faces, which must be counted in 32 bits. */
static rg_status make_room(const rg_call *call, rg_plan *plan) {
    for (const char *axis = "XYZ"; *axis; axis++)
        if (rg_dim(&plan->dims, *axis) > 1 << 28 ||
            rg_element_count(&call->arrays[VALUES]) > 1 << 28)
            return RG_FAIL(RG_INVALID_ARGUMENT, "values is limited to 2^28 samples");
    rg_set_dim(&plan->dims, 'V', (int64_t)call->options[0]);
    rg_set_dim(&plan->dims, 'F', (int64_t)call->options[1]);
    return RG_OK;
}

const rg_op rg_op_marching_cubes = {.name = "marching_cubes",
                                    .arrays = {{"values", "X,Y,Z"},
                                               {"level", ""},
                                               {"ends", "V,2", RG_OUTPUT, RG_INDEX},
                                               {"faces", "F,3", RG_OUTPUT, RG_INDEX},
                                               {"counts", "2", RG_OUTPUT, RG_INDEX}},
                                    .options = {{"vertex_capacity", 0, 0, INT32_MAX, true},
                                                {"face_capacity", 0, 0, INT32_MAX, true}},
                                    .resolve = make_room,
                                    .stages = {{.procedure = march_cubes,
                                                .ports = {{RG_READS, VALUES},
                                                          {RG_READS, LEVEL},
                                                          {RG_WRITES, ENDS},
                                                          {RG_WRITES, FACES},
                                                          {RG_WRITES, COUNTS}},
                                                .rows = 'V'}}};

RG_TYPED_FORWARD(rg_mesh_marching_cubes, marching_cubes, rg_marching_cubes)
#endif
