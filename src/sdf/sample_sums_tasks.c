/* The sums of sample_sums.h on a CUDA device.
 *
 * Among the sorted hits, a block of S terms holds exactly one place that is a multiple of S. That
 * multiple numbers the block within its level. */
#include "backend/task.h"
#include "sdf/sample_sums.h"

typedef struct cell_sums {
    const int32_t *hit_cells;
    const void *terms;
    void *gradient;
    rg_dtype precision;
    int64_t count, samples;
    uint64_t *cells; /* `samples` for a miss */
    int32_t *rays;
    double *blocks[SUM_LEVELS]; /* from level 1 on: [blocks, CORNERS] */
    int level, corner;          /* what a launch works on */
    int64_t offset;
} cell_sums;

RG_KERNEL void list_hit_cells(const cell_sums *s, int64_t ray) {
    s->cells[ray] = (uint64_t)(s->hit_cells[ray] < 0 ? s->samples : s->hit_cells[ray]);
    s->rays[ray] = (int32_t)ray;
}

RG_TASK(list_hit_cells, cell_sums)

/* The sum of `count` of a level's terms, the first of which begins at `place`. */
RG_KERNEL double sum_of_level(const cell_sums *s, int level, int64_t place, int64_t count,
                              int corner) {
    int shift = level * BLOCK_BITS;
    int64_t first = (place + ((int64_t)1 << shift) - 1) >> shift;
    double sum = 0;
    for (int64_t i = first; i < first + count; i++)
        sum += level ? s->blocks[level][i * CORNERS + corner]
                     : rg_read_real(s->terms, s->precision, (int64_t)s->rays[i] * CORNERS + corner);
    return sum;
}

RG_KERNEL void sum_cell_blocks(const cell_sums *s, int64_t index) {
    int64_t size = (int64_t)1 << s->level * BLOCK_BITS, place = index / CORNERS * size;
    int64_t cell = (int64_t)s->cells[place];
    if (cell == s->samples)
        return;
    int64_t begin = place - ((place - first_key_from(s->cells, 0, place, cell)) & (size - 1));
    if (begin + size <= s->count && (int64_t)s->cells[begin + size - 1] == cell)
        s->blocks[s->level][index] =
            sum_of_level(s, s->level - 1, begin, BLOCK_TERMS, (int)(index % CORNERS));
}

RG_TASK(sum_cell_blocks, cell_sums)

/* A cell's first hit does the work. No two cells have the same sample at one corner. */
RG_KERNEL void add_cell_corners(const cell_sums *s, int64_t first) {
    int64_t cell = (int64_t)s->cells[first], at = cell + s->offset;
    if (at >= s->samples || (first && (int64_t)s->cells[first - 1] == cell))
        return;
    int64_t reach = 1;
    while (first + reach < s->count && (int64_t)s->cells[first + reach] == cell)
        reach *= 4;
    int64_t end = first_key_from(s->cells, first + 1, RG_MIN(first + reach, s->count), cell + 1);
    double sum = 0;
    for (int level = 0; end > first; level++) {
        int64_t count = ((end - first) >> level * BLOCK_BITS) % BLOCK_TERMS;
        end -= count << level * BLOCK_BITS;
        sum += sum_of_level(s, level, end, count, s->corner);
    }
    rg_write_real(s->gradient, s->precision, at, rg_read_real(s->gradient, s->precision, at) + sum);
}

RG_TASK(add_cell_corners, cell_sums)

#if RG_HOST
void rg_sum_samples_on_device(const rg_job *job, const void *terms, rg_arena *arena) {
    const rg_port_data *values = &job->ports[GRID_VALUES];
    cell_sums s = {job->ports[SURFACE_CELL].value,
                   terms,
                   values->derivative,
                   job->precision,
                   job->rows,
                   values->length};
    s.cells = rg_arena_take(arena, (size_t)s.count * sizeof *s.cells);
    s.rays = rg_arena_take(arena, (size_t)s.count * sizeof *s.rays);
    launch_list_hit_cells(arena, s.count, &s);
    rg_sort(s.cells, s.rays, s.count, cell_key_bits(job), arena);
    for (s.level = 1; s.count >> s.level * BLOCK_BITS; s.level++) {
        int64_t sums = (((s.count - 1) >> s.level * BLOCK_BITS) + 1) * CORNERS;
        s.blocks[s.level] = rg_arena_take(arena, (size_t)sums * sizeof(double));
        launch_sum_cell_blocks(arena, sums, &s);
    }
    rg_fill(arena, s.gradient, 0, (size_t)s.samples * rg_dtype_size(s.precision));
    for (s.corner = CORNERS - 1; s.corner >= 0; s.corner--) { /* a sample's lowest cell first */
        s.offset = offset_of_corner(job, s.corner);
        launch_add_cell_corners(arena, s.count, &s);
    }
}
#endif
