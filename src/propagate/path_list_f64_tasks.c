/* The operation connect_paths: puts the paths that trials have found in order, each once. */
#include "backend/task.h"
#include "propagate/path_trials.h"
#include "raygrad/paths.h"

/* Paths are one if their transmitters' images are this close, as a share of their length. Faces
 * that were meant to coincide differ by some 1e-6 radians in float32. */
#define SAME_PATH 1e-5
/* And if their points are this close. Those slide much further at grazing angles. */
#define SAME_POINTS 1e-3

typedef struct path_listing {
    rg_found_paths found;
    rg_faces faces;
    const void *receivers;
    void *bearing;
    const int32_t *order;
    int32_t *places; /* 1 for each path to keep, and then their running sum */
    const int32_t *wedge_faces;
    int64_t most_edges;
    int32_t *tx, *rx, *interactions, *primitives, *wedge, *count;
    const uint8_t *has_all_sequences;
    uint8_t *complete;
} path_listing;

RG_KERNEL double length_of_path(const int32_t *path) { return read_length(path + FOUND_LENGTH); }

RG_KERNEL bool has_all_paths(const rg_found_paths *f) {
    return *f->table.count <= f->table.capacity && !*f->unfinished;
}

/* Whether the path at `other` is the same as that at `at`, and has lower faces. Rounding decides
 * which of the two is shorter, so their order cannot. */
RG_INLINE bool stands_for(const path_listing *l, int64_t other, int64_t at, double length) {
    const rg_path_print *p = &l->found.prints[l->order[at]], *q = &l->found.prints[l->order[other]];
    if (p->mirrors != q->mirrors || p->turns != q->turns ||
        normalize(sub(p->image, q->image)).length > SAME_PATH * length ||
        normalize(sub(p->centroid, q->centroid)).length > SAME_POINTS * length)
        return false;
    const rg_table *table = &l->found.table;
    const int32_t *a = table_row(table, l->order[at]), *b = table_row(table, l->order[other]);
    for (int k = FOUND_STEPS; k < table->width; k++)
        if (a[k] != b[k])
            return b[k] < a[k];
    return other < at;
}

RG_KERNEL void mark_distinct_path(const path_listing *l, int64_t at) {
    const rg_table *table = &l->found.table;
    bool is_kept = has_all_paths(&l->found) && at < table_rows(table);
    for (int way = -1; way <= 1; way += 2)
        for (int64_t other = at + way; is_kept && other >= 0 && other < table_rows(table);
             other += way) {
            const int32_t *a = table_row(table, l->order[at]),
                          *b = table_row(table, l->order[other]);
            double length = larger(length_of_path(a), length_of_path(b));
            if (a[FOUND_TX] != b[FOUND_TX] || a[FOUND_RX] != b[FOUND_RX] ||
                absolute(length_of_path(a) - length_of_path(b)) > SAME_PATH * length)
                break;
            is_kept = !stands_for(l, other, at, length);
        }
    l->places[at] = is_kept;
}

RG_TASK(mark_distinct_path, path_listing)

RG_KERNEL int32_t interaction_of_step(int kind) {
    return kind == STEP_REFLECTS    ? RG_REFLECTION
           : kind == STEP_PASSES    ? RG_TRANSMISSION
           : kind == STEP_DIFFRACTS ? RG_DIFFRACTION
                                    : RG_EXIT;
}

RG_INLINE void write_bearing(const path_listing *l, int64_t row, int32_t found) {
    const int32_t *path = table_row(&l->found.table, found);
    vec3 receiver = point_in_search(&l->faces, l->receivers, path[FOUND_RX]);
    write_point(l->bearing, l->faces.precision, row, sub(l->found.prints[found].image, receiver));
}

RG_KERNEL void write_distinct_path(const path_listing *l, int64_t at) {
    int64_t row = at ? l->places[at - 1] : 0;
    if (l->places[at] == row)
        return;
    const int32_t *path = table_row(&l->found.table, l->order[at]);
    if (l->tx)
        l->tx[row] = path[FOUND_TX];
    if (l->rx)
        l->rx[row] = path[FOUND_RX];
    if (l->bearing)
        write_bearing(l, row, l->order[at]);
    int depth = l->found.table.width - FOUND_STEPS, edges = 0;
    for (int k = 0; k < depth && path[FOUND_STEPS + k] >= 0; k++) {
        int32_t id = path[FOUND_STEPS + k] / STEP_KINDS, kind = path[FOUND_STEPS + k] % STEP_KINDS;
        if (l->interactions)
            l->interactions[row * depth + k] = interaction_of_step(kind);
        if (l->primitives)
            l->primitives[row * depth + k] = kind == STEP_DIFFRACTS ? l->wedge_faces[id] : id;
        if (l->wedge && kind == STEP_DIFFRACTS)
            l->wedge[row * l->most_edges + edges++] = id;
    }
}

RG_TASK(write_distinct_path, path_listing)

RG_KERNEL void count_distinct_paths(const path_listing *l, int64_t index) {
    (void)index;
    int32_t rows = *l->found.table.count;
    bool complete = has_all_paths(&l->found);
    if (l->complete)
        *l->complete = complete && (!l->has_all_sequences || *l->has_all_sequences);
    if (l->count)
        *l->count = *l->found.unfinished ? 0 : complete && rows ? l->places[rows - 1] : rows;
}

RG_TASK(count_distinct_paths, path_listing)

#if RG_HOST
enum {
    LIST_HAS_ALL = TRIAL_PORTS,
    LIST_TX,
    LIST_RX,
    LIST_PRIMITIVES,
    LIST_WEDGE,
    LIST_INTERACTIONS
};
enum { LIST_BEARING = LIST_INTERACTIONS + 1, LIST_COUNT, LIST_COMPLETE };

static rg_status connect_paths(const rg_job *job, rg_arena *arena) {
    const rg_port_data *ports = job->ports;
    rg_faces faces = rg_measure_faces(job, arena);
    path_listing l = {
        {rg_new_table(job->rows, FOUND_STEPS + (int)job->options[TRIAL_DEPTH], arena)},
        faces,
        ports[TRIAL_RX].value,
        ports[LIST_BEARING].value,
        .wedge_faces = ports[TRIAL_WEDGES + WEDGE_PRIMS].value,
        .most_edges = rg_dim(&job->dims, 'O'),
        .wedge = ports[LIST_WEDGE].value,
        .tx = ports[LIST_TX].value,
        .rx = ports[LIST_RX].value,
        .interactions = ports[LIST_INTERACTIONS].value,
        .primitives = ports[LIST_PRIMITIVES].value,
        .count = ports[LIST_COUNT].value,
        .has_all_sequences = ports[LIST_HAS_ALL].value,
        .complete = ports[LIST_COMPLETE].value};
    l.found.prints = RG_TAKE(arena, rg_path_print, job->rows);
    l.found.unfinished = RG_TAKE(arena, int32_t, 1);
    size_t mark = arena->used;
    RG_TRY(rg_try_sequences(job, &faces, &l.found, arena));
    arena->used = mark;

    int64_t rows = rg_rows_to_visit(&l.found.table, arena);
    l.order = rg_order_rows(&l.found.table, arena);
    l.places = RG_TAKE(arena, int32_t, rows);
    launch_mark_distinct_path(arena, rows, &l);
    rg_scan(l.places, rows, arena);
    for (int port = LIST_TX; port <= LIST_INTERACTIONS; port++)
        if (ports[port].value)
            rg_fill(arena, ports[port].value, port == LIST_INTERACTIONS ? 0 : 0xff,
                    (size_t)(job->rows * ports[port].width) * sizeof(int32_t));
    if (l.bearing)
        rg_fill(arena, l.bearing, 0, (size_t)job->rows * 3 * rg_dtype_size(job->precision));
    launch_write_distinct_path(arena, rows, &l);
    launch_count_distinct_paths(arena, 1, &l);
    return RG_OK;
}

enum { TRANSMITTERS, RECEIVERS, SEQUENCES, SURFACE_ID, TRANSPARENT, WEDGES };
enum { SOLID_ID = WEDGES + WEDGE_ARRAYS, SITE, OWNER, HAS_ALL, TX, RX, INTERACTIONS, PRIMITIVES };
enum { WEDGE = PRIMITIVES + 1, BEARING, COUNT, COMPLETE, RG_SURFACE_NAMES };

static rg_status size_list(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'K') < 1)
        return RG_FAIL(RG_INVALID_ARGUMENT, "sequences needs a column for the transmitter");
    if (rg_dim_known(&plan->dims, 'H') && rg_dim(&plan->dims, 'H') != 1)
        return RG_FAIL(RG_INVALID_ARGUMENT, "has_all_sequences must be one flag");
    rg_set_dim(&plan->dims, 'C', (int64_t)call->options[TRIAL_CAPACITY]);
    rg_set_dim(&plan->dims, 'B', (int64_t)call->options[TRIAL_DEPTH]);
    rg_set_dim(&plan->dims, 'O', (int64_t)call->options[TRIAL_ORDER]);
    return rg_resolve_path_wedges(plan, WEDGES);
}

const rg_op rg_op_connect_paths = {
    .name = "connect_paths",
    .holder = &rg_scene_holder,
    .arrays = {{"transmitters", "T,3", RG_FIRST_OPTIONAL},
               {"receivers", "R,3", RG_FIRST_OPTIONAL},
               {"sequences", "Q,K", 0, RG_INDEX},
               {"surface_id", "G", 0, RG_INDEX, 'G'},
               {"transparent", "G", RG_OPTIONAL, RG_FLAG},
               RG_PATH_WEDGE_ARRAYS(0),
               {"solid_id", "G", RG_OPTIONAL, RG_INDEX},
               {"site", "T", RG_OPTIONAL, RG_INDEX, 'T'},
               {"owner", "R", RG_OPTIONAL | RG_MAY_BE_NONE, RG_INDEX, 'T'},
               {"has_all_sequences", "H", RG_OPTIONAL | RG_FIRST_OPTIONAL, RG_FLAG},
               {"tx", "C", RG_OUTPUT, RG_INDEX},
               {"rx", "C", RG_OUTPUT, RG_INDEX},
               {"interactions", "C,B", RG_OUTPUT, RG_INDEX},
               {"primitives", "C,B", RG_OUTPUT, RG_INDEX},
               {"wedge_ids", "C,O", RG_OUTPUT, RG_INDEX},
               {"bearing", "C,3", RG_OUTPUT},
               {"count", "", RG_OUTPUT, RG_INDEX},
               {"complete", "", RG_OUTPUT, RG_FLAG},
               RG_SURFACE_ARRAYS},
    .options = {{"max_depth", 3, 0, RG_MAX_PATH_BOUNCES, true},
                {"line_of_sight", 1, 0, 1, true},
                {"capacity", 1024, 0, RG_MAX_PATH_ROWS, true},
                {"diffraction_order", 1, 1, MOST_EDGES, true},
                {"shadow_only", 0, 0, 1, true}},
    .resolve = size_list,
    .stages = {RG_SURFACE_STAGES,
               {.procedure = connect_paths,
                .rows = 'C',
                .ports = {RG_SURFACE_PORTS(RG_READS),
                          {RG_READS, TRANSMITTERS},
                          {RG_READS, RECEIVERS},
                          {RG_READS, SEQUENCES},
                          {RG_READS, TRANSPARENT},
                          RG_PATH_WEDGE_PORTS(WEDGES),
                          {RG_READS, SOLID_ID},
                          {RG_READS, SITE},
                          {RG_READS, OWNER},
                          {RG_READS, HAS_ALL},
                          {RG_WRITES, TX},
                          {RG_WRITES, RX},
                          {RG_WRITES, PRIMITIVES},
                          {RG_WRITES, WEDGE},
                          {RG_WRITES, INTERACTIONS},
                          {RG_WRITES, BEARING},
                          {RG_WRITES, COUNT},
                          {RG_WRITES, COMPLETE}}}}};

RG_TYPED_QUERY(rg_scene_connect_paths, connect_paths, rg_scene, rg_connected_paths)
#endif
