/* The operations shoebox_paths and reverberation_times. */
#include "acoustics/ports.h"
#include "backend/task.h"

typedef struct lattice {
    int32_t *source, *microphone, *cell;
    int32_t images, microphones;
} lattice;

RG_KERNEL int32_t images_up_to(int32_t order) {
    return (int32_t)((2 * (int64_t)order + 1) * (2 * order * order + 2 * order + 3) / 3);
}

RG_KERNEL int32_t magnitude_of(int32_t a) { return a < 0 ? -a : a; }

/* Cells go by order, then by x, and then around the ring that those two leave. */
typedef struct lattice_place {
    int32_t link, order, x, step;
} lattice_place;

RG_KERNEL int32_t ring_radius(const lattice_place *p) { return p->order - magnitude_of(p->x); }
RG_KERNEL int32_t ring_size(const lattice_place *p) { return RG_MAX(4 * ring_radius(p), 1); }

RG_INLINE lattice_place place_in_lattice(const lattice *l, int64_t path) {
    lattice_place p = {(int32_t)(path / l->images), 0, 0, (int32_t)(path % l->images)};
    while (images_up_to(p.order) <= p.step)
        p.order++;
    p.step -= p.order ? images_up_to(p.order - 1) : 0;
    for (p.x = -p.order; p.step >= ring_size(&p); p.x++)
        p.step -= ring_size(&p);
    return p;
}

RG_KERNEL void list_lattice(const lattice *l, int64_t begin, int64_t end) {
    lattice_place p = place_in_lattice(l, begin);
    int32_t source = p.link / l->microphones, microphone = p.link % l->microphones;
    for (int64_t path = begin; path < end; path++) {
        int32_t radius = ring_radius(&p), y = (p.step + 1) / 2 - radius;
        if (l->source)
            l->source[path] = source;
        if (l->microphone)
            l->microphone[path] = microphone;
        if (l->cell) {
            l->cell[3 * path] = p.x;
            l->cell[3 * path + 1] = y;
            l->cell[3 * path + 2] = (p.step & 1 ? -1 : 1) * (radius - magnitude_of(y));
        }
        if (++p.step < ring_size(&p))
            continue;
        p.step = 0;
        if (++p.x <= p.order)
            continue;
        p.order = images_up_to(p.order) == l->images ? 0 : p.order + 1;
        p.x = -p.order;
        if (!p.order && ++microphone == l->microphones) {
            microphone = 0;
            source++;
        }
    }
}

RG_RANGE_TASK(list_lattice, lattice)

#if RG_HOST
#include "backend/cpu/simd.h"

RG_ROW_BUILDS(rg_shoebox_kernel);
RG_ROW_BUILDS(rg_reverberation_kernel);

enum { SIZE, SOURCES, MICROPHONES, MATERIAL_ID, WALLS, SOURCE = WALLS + WALL_ARRAYS, MICROPHONE };
enum { CELL = MICROPHONE + 1, DELAY, AMPLITUDE, DEPARTURE, ARRIVAL };

static rg_status list_cells(const rg_job *job, rg_arena *arena) {
    lattice l = {job->ports[0].value, job->ports[1].value, job->ports[2].value,
                 images_up_to((int32_t)job->options[SHOEBOX_ORDER]),
                 (int32_t)rg_dim(&job->dims, 'R')};
    launch_list_lattice(arena, job->rows, &l);
    return RG_OK;
}

static rg_status count_images(const rg_call *call, rg_plan *plan) {
    double paths = (double)rg_dim(&plan->dims, 'T') * (double)rg_dim(&plan->dims, 'R') *
                   images_up_to((int32_t)call->options[SHOEBOX_ORDER]);
    if (paths > RG_MAX_PATH_ROWS)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "there would be %.0f paths, and the limit is 2^27; lower max_order, or take "
                       "fewer links in one call",
                       paths);
    rg_set_dim(&plan->dims, 'P', (int64_t)paths);
    return rg_resolve_bands(plan);
}

static rg_status check_room(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    (void)plan;
    const rg_array *arrays = call->arrays;
    RG_TRY(rg_check_shoebox(&arrays[SIZE], &arrays[SOURCES], "sources", arena));
    RG_TRY(rg_check_shoebox(&arrays[SIZE], &arrays[MICROPHONES], "microphones", arena));
    return rg_check_sound_walls(call, WALLS, arena);
}

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)

const rg_op rg_op_shoebox_paths = {
    .name = "shoebox_paths",
    .arrays = {{"size", "3", RG_DIFFERENTIABLE},
               {"sources", "T,3", RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL},
               {"microphones", "R,3", RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL},
               {"material_id", "6", RG_OPTIONAL, RG_INDEX, 'M'},
               RG_SOUND_WALL_ARRAYS,
               {"source", "P", RG_OUTPUT, RG_INDEX},
               {"microphone", "P", RG_OUTPUT, RG_INDEX},
               {"cell", "P,3", RG_OUTPUT, RG_INDEX},
               {"delay", "P", SMOOTH},
               {"amplitude", "P,K", SMOOTH},
               {"departure", "P,3", SMOOTH},
               {"arrival", "P,3", SMOOTH}},
    .options = {{"max_order", 3, 0, RG_MAX_SHOEBOX_ORDER, true},
                RG_SOUND_SPEED_OPTION,
                {"jitter", 0, 0, 1e9},
                {"seed", 0, 0, 0x1p53, true}},
    .resolve = count_images,
    .check = check_room,
    .stages = {{.procedure = list_cells,
                .rows = 'P',
                .ports = {{RG_WRITES, SOURCE}, {RG_WRITES, MICROPHONE}, {RG_WRITES, CELL}}},
               {.kernel = &rg_shoebox_kernel,
                .rows = 'P',
                .ports = {RG_SOUND_WALL_PORTS(WALLS, SHOEBOX_WALLS, ""),
                          {RG_READS, WALLS + 3, 1, 0, "K"},
                          {RG_WRITES, DELAY},
                          {RG_WRITES, AMPLITUDE},
                          {RG_WRITES, DEPARTURE},
                          {RG_WRITES, ARRIVAL},
                          [PATH_SOURCE] = {RG_READS, SOURCES, 1},
                          {RG_READS, SOURCE},
                          {RG_READS, MICROPHONE},
                          {RG_READS, CELL},
                          {RG_READS, MATERIAL_ID},
                          {RG_READS, MICROPHONES, 1},
                          {RG_READS, SIZE, 3}}}}};

RG_TYPED_FUNCTIONS(rg_acoustics_shoebox_paths, shoebox_paths, rg_shoebox_paths)

enum { BOX_MATERIAL_ID = SIZE + 1, VISITS, ABSORBERS, TIMES = ABSORBERS + WALL_ARRAYS };

static rg_status count_absorbers(const rg_call *call, rg_plan *plan) {
    bool is_box = call->arrays[SIZE].dtype;
    int64_t materials = rg_dim(&plan->dims, 'M');
    if (is_box == (call->arrays[VISITS].dtype != RG_NONE))
        return RG_FAIL(RG_INVALID_ARGUMENT, "give either size or visits");
    if (!is_box && rg_dim(&plan->dims, 'V') != materials + 1)
        return RG_FAIL(RG_INVALID_ARGUMENT, "visits must have %lld rows, one more than materials",
                       (long long)materials + 1);
    rg_set_dim(&plan->dims, 'V', materials + 1);
    rg_set_dim(&plan->dims, 'W', is_box ? SHOEBOX_WALLS : materials);
    return rg_resolve_bands(plan);
}

static rg_status check_absorbers(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    (void)plan;
    RG_TRY(rg_check_shoebox(&call->arrays[SIZE], NULL, NULL, arena));
    return rg_check_sound_walls(call, ABSORBERS, arena);
}

const rg_op rg_op_reverberation_times = {
    .name = "reverberation_times",
    .arrays = {{"size", "3", RG_DIFFERENTIABLE | RG_OPTIONAL},
               {"material_id", "6", RG_OPTIONAL, RG_INDEX, 'M'},
               {"visits", "V,2", RG_OPTIONAL | RG_NOT_NEGATIVE},
               {"absorption", "M,K", RG_DIFFERENTIABLE | RG_BY_ELEMENT},
               {"scattering", "M,K", RG_DIFFERENTIABLE | RG_OPTIONAL},
               {"impedance", "M,K", RG_DIFFERENTIABLE | RG_OPTIONAL | RG_BY_ELEMENT},
               {"air_loss", "K", RG_DIFFERENTIABLE | RG_OPTIONAL},
               {"sabine", "K", SMOOTH},
               {"eyring", "K", SMOOTH},
               {"mean_free_path", "K", SMOOTH}},
    .options = {RG_SOUND_SPEED_OPTION},
    .resolve = count_absorbers,
    .check = check_absorbers,
    .stages = {{.kernel = &rg_reverberation_kernel,
                .rows = 'K',
                .ports = {[WALL_ABSORPTION] = {RG_READS, ABSORBERS, 1, 0, "W"},
                          [WALL_IMPEDANCE] = {RG_READS, ABSORBERS + 2, 1, 0, "W"},
                          {RG_READS, ABSORBERS + 3, 1},
                          {RG_WRITES, TIMES},
                          {RG_WRITES, TIMES + 1},
                          {RG_WRITES, TIMES + 2},
                          {RG_READS, VISITS},
                          [PATH_FACE_MATERIAL] = {RG_READS, BOX_MATERIAL_ID},
                          [SHOEBOX_SIZE] = {RG_READS, SIZE, SHOEBOX_WALLS}}}}};

RG_TYPED_FUNCTIONS(rg_acoustics_reverberation_times, reverberation_times, rg_reverberation_times)
#endif
