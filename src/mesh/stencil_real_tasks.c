/* The stencil stage, and the operations that are no more than it: gather_faces and blend_rows. */
#include "backend/items.h"
#include "backend/task.h"
#include "mesh/stencil.h"

typedef struct stencil {
    const int32_t *index, *starts, *faces;
    const scalar *weights, *source;
    scalar *target;
    int64_t rows, width;
    /* In a VJP, the source is the cotangent and the target the values of a batch of terms. */
    int64_t first_term;
    int32_t *term_index;
} stencil;

RG_KERNEL int64_t source_row(const stencil *s, int64_t term) {
    if (!s->faces)
        return s->index[term];
    int64_t face = s->index[term / 3];
    return face < 0 ? -1 : s->faces[3 * face + term % 3];
}

RG_KERNEL void copy_rows_of_width(const stencil *s, int64_t begin, int64_t end, int64_t width) {
    for (int64_t row = begin; row < end; row++)
        if (s->index[row] < 0)
            memset(s->target + row * width, 0, (size_t)width * sizeof(scalar));
        else
            memcpy(s->target + row * width, s->source + s->index[row] * width,
                   (size_t)width * sizeof(scalar));
}

RG_KERNEL void copy_stencil_rows(const stencil *s, int64_t begin, int64_t end) {
    if (s->width == 1)
        copy_rows_of_width(s, begin, end, 1);
    else if (s->width == 3)
        copy_rows_of_width(s, begin, end, 3);
    else
        copy_rows_of_width(s, begin, end, s->width);
}

RG_RANGE_TASK(copy_stencil_rows, stencil)

RG_KERNEL void blend_columns(const stencil *s, int64_t row, int64_t column, int count) {
    int64_t first = s->starts ? s->starts[row] : 3 * row;
    int64_t end = s->starts ? s->starts[row + 1] : first + 3;
    scalar sums[3] = {0, 0, 0};
    for (int64_t term = first; term < end; term++) {
        int64_t from = source_row(s, term);
        for (int k = 0; k < count && from >= 0; k++)
            sums[k] += s->weights[term] * s->source[from * s->width + column + k];
    }
    for (int k = 0; k < count; k++)
        s->target[row * s->width + column + k] = sums[k];
}

RG_KERNEL void blend_stencil_row(const stencil *s, int64_t row) {
    int64_t column = 0;
    for (; column + 3 <= s->width; column += 3)
        blend_columns(s, row, column, 3);
    for (; column < s->width; column++)
        blend_columns(s, row, column, 1);
}

RG_TASK(blend_stencil_row, stencil)

RG_KERNEL void list_terms_of_width(const stencil *s, int64_t begin, int64_t end, int64_t width) {
    int64_t row = s->starts ? rg_item_of(s->starts, s->rows, s->first_term + begin) : 0;
    for (int64_t i = begin; i < end; i++) {
        int64_t term = s->first_term + i;
        if (!s->starts)
            row = term / 3;
        while (s->starts && s->starts[row + 1] <= term)
            row++;
        s->term_index[i] = (int32_t)source_row(s, term);
        for (int64_t k = 0; k < width; k++)
            s->target[i * width + k] = s->weights[term] * s->source[row * width + k];
    }
}

RG_KERNEL void list_stencil_terms(const stencil *s, int64_t begin, int64_t end) {
    if (s->width == 3)
        list_terms_of_width(s, begin, end, 3);
    else
        list_terms_of_width(s, begin, end, s->width);
}

RG_RANGE_TASK(list_stencil_terms, stencil)

typedef struct sorted_copies {
    const int32_t *index;
    const scalar *cotangents;
    scalar *gradients;
    int64_t count, length, width;
    uint64_t *keys; /* the row that each was copied from, or `length` */
    int32_t *copies;
} sorted_copies;

RG_KERNEL void list_copies(const sorted_copies *s, int64_t i) {
    s->keys[i] = (uint64_t)(s->index[i] < 0 ? s->length : s->index[i]);
    s->copies[i] = (int32_t)i;
}

RG_TASK(list_copies, sorted_copies)

RG_KERNEL void add_copies(const sorted_copies *s, int64_t first) {
    uint64_t row = s->keys[first];
    if (row == (uint64_t)s->length || (first && s->keys[first - 1] == row))
        return;
    for (int64_t k = 0; k < s->width; k++) {
        double sum = 0;
        for (int64_t i = first; i < s->count && s->keys[i] == row; i++)
            sum += s->cotangents[s->copies[i] * s->width + k];
        s->gradients[(int64_t)row * s->width + k] = (scalar)sum;
    }
}

RG_TASK(add_copies, sorted_copies)

#if RG_HOST
#include "mesh/corner_sums.h"

static void scatter_terms(const rg_job *job, stencil s, int64_t terms, rg_arena *arena) {
    const rg_port_data *values = &job->ports[STENCIL_VALUES];
    rg_scatter scatter = {values->derivative,
                          values->length,
                          values->width,
                          job->precision,
                          1,
                          .in_order = rg_adds_plainly(terms, values->length)};
    int64_t most = RG_MIN(terms, rg_scatter_batch_rows(&scatter, arena));
    rg_scatter_reserve(&scatter, most, terms > most, arena);
    s.source = job->ports[STENCIL_RESULT].derivative;
    s.target = scatter.term_value;
    s.term_index = scatter.term_index;
    for (bool last = arena->measuring && !scatter.in_order; !last; s.first_term += most) {
        int64_t count = RG_MIN(most, terms - s.first_term);
        last = s.first_term + count == terms || arena->measuring;
        if (s.weights) {
            launch_list_stencil_terms(arena, count, &s);
        } else if (count && scatter.in_order) { /* which reads no further than its terms */
            scatter.term_index = (int32_t *)s.index + s.first_term;
            scatter.term_value = (scalar *)s.source + s.first_term * s.width;
        } else if (count) {
            rg_copy(arena, s.term_index, s.index + s.first_term, (size_t)count * sizeof *s.index);
            rg_copy(arena, s.target, s.source + s.first_term * s.width,
                    (size_t)(count * s.width) * sizeof(scalar));
        }
        rg_scatter_add(&scatter, count, !s.first_term, last, arena);
    }
}

rg_procedure RG_ENTRY(rg_run_stencil);
rg_status RG_ENTRY(rg_run_stencil)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports, *values = &p[STENCIL_VALUES];
    int64_t indices = p[STENCIL_INDEX].length * p[STENCIL_INDEX].width;
    stencil s = {p[STENCIL_INDEX].value,
                 p[STENCIL_STARTS].value,
                 p[STENCIL_FACES].value,
                 p[STENCIL_WEIGHTS].value,
                 job->pass == RG_JVP ? values->derivative : values->value,
                 rg_result_of(job, STENCIL_RESULT),
                 p[STENCIL_STARTS].width ? p[STENCIL_RESULT].length : indices,
                 values->width};
    if (!s.width)
        return RG_OK;
    if (job->pass == RG_VJP)
        scatter_terms(job, s, p[STENCIL_FACES].width ? 3 * indices : indices, arena);
    else if (p[STENCIL_WEIGHTS].width)
        launch_blend_stencil_row(arena, s.rows, &s);
    else
        launch_copy_stencil_rows(arena, s.rows, &s);
    return RG_OK;
}

rg_procedure RG_ENTRY(rg_copy_few);
rg_status RG_ENTRY(rg_copy_few)(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports, *values = &p[STENCIL_VALUES];
    if (job->pass != RG_VJP)
        return p[STENCIL_RESULT].length ? RG_ENTRY(rg_run_stencil)(job, arena) : RG_OK;
    sorted_copies s = {p[STENCIL_INDEX].value, p[STENCIL_RESULT].derivative,
                       values->derivative,     p[STENCIL_INDEX].length * p[STENCIL_INDEX].width,
                       values->length,         values->width};
    s.keys = rg_arena_take(arena, (size_t)s.count * sizeof *s.keys);
    s.copies = rg_arena_take(arena, (size_t)s.count * sizeof *s.copies);
    rg_fill(arena, s.gradients, 0, (size_t)(s.length * s.width) * sizeof(scalar));
    launch_list_copies(arena, s.count, &s);
    rg_sort(s.keys, s.copies, s.count, 64 - rg_leading_zeros((uint64_t)s.length | 1), arena);
    launch_add_copies(arena, s.count, &s);
    return RG_OK;
}
#endif

#if RG_HOST && !RG_DOUBLE
#include "raygrad/mesh_geometry.h"
#include "raygrad/remeshing.h"

RG_REAL_PROCEDURE(run_stencil)
RG_REAL_PROCEDURE(copy_few)

rg_status rg_copy_few_rows(const rg_job *job, rg_arena *arena) { return copy_few(job, arena); }
rg_status rg_apply_stencil(const rg_job *job, rg_arena *arena) { return run_stencil(job, arena); }

rg_status rg_add_by_index(const rg_job *job, rg_arena *arena) {
    rg_job turned = *job;
    turned.pass = job->pass == RG_VJP ? RG_JVP : RG_VJP;
    turned.wanted = RG_BIT(STENCIL_VALUES) | RG_BIT(STENCIL_RESULT);
    for (int port = 0; port <= STENCIL_RESULT && job->pass == RG_FORWARD; port++)
        turned.ports[port].derivative = job->ports[port].value;
    return run_stencil(&turned, arena);
}

const rg_op rg_op_gather_faces = {
    .name = "gather_faces",
    .arrays = {{"values", "V,C", RG_DIFFERENTIABLE},
               {"faces", "F,3", 0, RG_INDEX, 'V'},
               {"result", "F,3,C", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .stages = {{.procedure = run_stencil,
                .ports = {{RG_READS, 0}, {RG_READS, 1}, {RG_WRITES, 2}},
                .differentiates = true}}};

RG_TYPED_FUNCTIONS(rg_mesh_gather_faces, gather_faces, rg_face_gather)

enum { VALUES, STARTS, INDEX, WEIGHTS, RESULT };

static rg_status count_rows(const rg_call *call, rg_plan *plan) {
    return rg_count_items(&call->arrays[STARTS], "starts", plan);
}

static rg_status check_starts(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    return rg_check_items(&call->arrays[STARTS], "starts", rg_dim(&plan->dims, 'T'), arena);
}

const rg_op rg_op_blend_rows = {.name = "blend_rows",
                                .arrays = {{"values", "V,C", RG_DIFFERENTIABLE},
                                           {"starts", "O", 0, RG_INDEX},
                                           {"index", "T", RG_MAY_BE_NONE, RG_INDEX, 'V'},
                                           {"weights", "T"},
                                           {"result", "B,C", RG_OUTPUT | RG_DIFFERENTIABLE}},
                                .resolve = count_rows,
                                .check = check_starts,
                                .stages = {{.procedure = run_stencil,
                                            .ports = {{RG_READS, VALUES},
                                                      {RG_READS, INDEX},
                                                      {RG_WRITES, RESULT},
                                                      {RG_READS, WEIGHTS},
                                                      {RG_READS, STARTS}},
                                            .differentiates = true}}};

RG_TYPED_FUNCTIONS(rg_mesh_blend_rows, blend_rows, rg_row_blend)
#endif
