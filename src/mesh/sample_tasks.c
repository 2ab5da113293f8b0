/* The operation sample_surface. */
#include "backend/items.h"
#include "backend/task.h"
#include "math/random.h"

enum { AREAS_PORT, OFFSETS_PORT, FACE_PORT, BARYCENTRIC_PORT };

/* A face's cumulative area is the sum before its block plus that within it. */
typedef struct area_lottery {
    rg_items items;
    rg_dtype precision;
    const void *areas;
    int32_t *face;
    void *barycentric;
    int64_t count;
    uint64_t seed, counter;
    double *within, *through_block;
} area_lottery;

RG_KERNEL void add_block_areas(const area_lottery *l, int64_t block) {
    int64_t begin, end;
    rg_rows_of_block(&l->items, block, &begin, &end);
    double sum = 0;
    for (int64_t face = begin; face < end; face++)
        l->within[face] = sum += rg_read_real(l->areas, l->precision, face);
    l->through_block[block] = sum;
}

RG_TASK(add_block_areas, area_lottery)

RG_KERNEL void add_item_areas(const area_lottery *l, int64_t item) {
    for (int64_t k = rg_first_block(&l->items, item) + 1; k < rg_first_block(&l->items, item + 1);
         k++)
        l->through_block[k] += l->through_block[k - 1];
}

RG_TASK(add_item_areas, area_lottery)

/* The host searches for several samples at once, as each step waits for the one before. */
enum { DRAWS = RG_HOST ? 32 : 1 };

/* Finds the first face of the item whose cumulative area exceeds each mark. The last one's does. */
RG_KERNEL void find_marks(const area_lottery *l, int64_t item, const double *marks, int count,
                          int32_t *faces) {
    int64_t first_block = rg_first_block(&l->items, item);
    const double *through = l->through_block + first_block;
    int32_t first = (int32_t)rg_first_row(&l->items, item);
    int64_t last = rg_first_row(&l->items, item + 1) - 1;
    double before[DRAWS];
    for (int i = 0; i < count; i++)
        faces[i] = 0;
    for (int32_t span = (int32_t)(rg_first_block(&l->items, item + 1) - first_block); span > 1;
         span -= span / 2)
        for (int i = 0; i < count; i++)
            faces[i] += span / 2 & -(through[faces[i] + span / 2 - 1] <= marks[i]);
    for (int i = 0; i < count; i++) {
        before[i] = faces[i] ? through[faces[i] - 1] : 0;
        faces[i] = first + faces[i] * RG_BLOCK_ROWS;
    }
    for (int32_t step = RG_BLOCK_ROWS / 2; step; step /= 2)
        for (int i = 0; i < count; i++)
            faces[i] +=
                step &
                -(before[i] + l->within[RG_MIN((int64_t)faces[i] + step - 1, last)] <= marks[i]);
}

RG_KERNEL void draw_from_item(const area_lottery *l, int64_t item, int64_t first, int count) {
    double total = l->through_block[rg_first_block(&l->items, item + 1) - 1], marks[DRAWS];
    bool has_area = total > DBL_MIN && total <= DBL_MAX; /* so that marks are less */
    uint32_t words_of[3][DRAWS];
    int32_t faces[DRAWS];
    for (int i = 0; i < DRAWS; i++) {
        four_words counter = {{(uint32_t)l->counter, (uint32_t)(l->counter >> 32), (uint32_t)item,
                               (uint32_t)(first - item * l->count) + (uint32_t)i}};
        four_words bits = philox_rounds(counter, l->seed, 10);
        for (int k = 0; k < 3; k++)
            words_of[k][i] = bits.w[k];
    }
    for (int i = 0; i < count; i++)
        marks[i] = words_of[0][i] * 0x1p-32 * total;
    if (has_area)
        find_marks(l, item, marks, count, faces);
    for (int i = 0; i < count; i++) {
        double reach = sqrt(words_of[1][i] * 0x1p-32), turn = words_of[2][i] * 0x1p-32;
        double weights[3] = {1 - reach, reach * (1 - turn), reach * turn};
        if (l->face)
            l->face[first + i] = has_area ? faces[i] : -1;
        for (int k = 0; k < 3 && l->barycentric; k++)
            rg_write_real(l->barycentric, l->precision, 3 * (first + i) + k,
                          has_area ? weights[k] : 0);
    }
}

RG_KERNEL void draw_surface_points(const area_lottery *l, int64_t begin, int64_t end) {
    for (int64_t stop; begin < end; begin = stop) {
        int64_t item = begin / l->count;
        stop = RG_MIN(RG_MIN(begin + DRAWS, end), (item + 1) * l->count);
        draw_from_item(l, item, begin, (int)(stop - begin));
    }
}

RG_RANGE_TASK(draw_surface_points, area_lottery)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "mesh/corner_sums.h"
#include "mesh/ports.h"
#include "mesh/stencil.h"
#include "raygrad/mesh_geometry.h"

enum { VERTICES, FACES, OFFSETS, POINTS, NORMALS, FACE, BARYCENTRIC, AREAS, FACE_NORMALS };
enum { EPS, COUNT, SEED, COUNTER };

static rg_status draw_samples(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    area_lottery l = {rg_items_of(job, OFFSETS_PORT, p[AREAS_PORT].length),
                      job->precision,
                      p[AREAS_PORT].value,
                      p[FACE_PORT].value,
                      p[BARYCENTRIC_PORT].value,
                      (int64_t)job->options[COUNT],
                      (uint64_t)job->options[SEED],
                      (uint64_t)job->options[COUNTER]};
    l.within = rg_arena_take(arena, (size_t)l.items.rows * sizeof(double));
    l.through_block = rg_arena_take(arena, (size_t)rg_block_count(&l.items) * sizeof(double));
    launch_add_block_areas(arena, l.items.count ? rg_block_count(&l.items) : 0, &l);
    launch_add_item_areas(arena, l.items.count, &l);
    return rg_launch_rows(arena, &RG_TASK_OF(draw_surface_points), job, &l);
}

static rg_status count_samples(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    RG_TRY(rg_count_items(&call->arrays[OFFSETS], "offsets", plan));
    if ((double)rg_dim(dims, 'B') * call->options[COUNT] > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "count is limited to 2^31 - 1 samples in all");
    dims->batch_ndim = call->arrays[OFFSETS].dtype ? 2 : 1;
    dims->batch[0] = rg_dim(dims, 'B');
    dims->batch[dims->batch_ndim - 1] = (int64_t)call->options[COUNT];
    rg_set_dim(dims, 'N', rg_dim(dims, 'B') * (int64_t)call->options[COUNT]);
    return RG_OK;
}

static rg_status check_items(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    return rg_check_items(&call->arrays[OFFSETS], "offsets", rg_dim(&plan->dims, 'F'), arena);
}

const rg_op rg_op_sample_surface = {
    .name = "sample_surface",
    .arrays = {{"vertices", "V,3", RG_DIFFERENTIABLE},
               {"faces", "F,3", 0, RG_INDEX, 'V'},
               {"offsets", "O", RG_OPTIONAL, RG_INDEX},
               {"points", "N,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"normals", "N,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"face", "N", RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE, RG_INDEX, 'F'},
               {"barycentric", "N,3", RG_OUTPUT | RG_SAVED},
               {"areas", "F", RG_INTERNAL},
               {"face_normals", "F,3", RG_INTERNAL | RG_DIFFERENTIABLE}},
    .options = {{"eps", 0, 0, INFINITY},
                {"count", 1, 0, INT32_MAX, true},
                {"seed", 0, 0, RG_MAX_SEED, true},
                {"counter", 0, 0, RG_MAX_SEED, true}},
    .resolve = count_samples,
    .check = check_items,
    .stages = {{.procedure = rg_run_face_measures,
                .differentiates = true,
                .rows = 'F',
                .ports = {{RG_READS, VERTICES},
                          {RG_READS, FACES},
                          [FACE_NORMAL] = {RG_WRITES, FACE_NORMALS},
                          [FACE_AREA] = {RG_WRITES, AREAS}}},
               {.procedure = draw_samples,
                .rows = 'N',
                .ports = {{RG_READS, AREAS},
                          {RG_READS, OFFSETS},
                          {RG_WRITES, FACE},
                          {RG_WRITES, BARYCENTRIC}}},
               {.procedure = rg_apply_stencil,
                .ports = {{RG_READS, VERTICES},
                          {RG_READS, FACE},
                          {RG_WRITES, POINTS},
                          {RG_READS, BARYCENTRIC},
                          [STENCIL_FACES] = {RG_READS, FACES}},
                .differentiates = true},
               {.procedure = rg_apply_stencil,
                .ports = {{RG_READS, FACE_NORMALS}, {RG_READS, FACE}, {RG_WRITES, NORMALS}},
                .differentiates = true}}};

RG_TYPED_FUNCTIONS(rg_mesh_sample_surface, sample_surface, rg_surface_samples)
#endif
