/* The operation join_paths: pairs the paths from transmitters to patches with those from receivers,
 * and merges the pairs with the paths that nothing scatters. */
#include "backend/task.h"
#include "propagate/path_patches.h"
#include "raygrad/diffuse_paths.h"

enum { UNSCATTERED, HEADS, TAILS, LISTS };

/* Rows sort by link and length. `second` is a tail, or -1 if `first` is no head but a whole path.
 */
enum {
    JOINED_TX,
    JOINED_RX,
    JOINED_LENGTH,
    JOINED_FIRST = JOINED_LENGTH + 2,
    JOINED_SECOND,
    JOINED_WIDTH
};

typedef struct path_list {
    const int32_t *from, *to, *interactions, *primitives, *wedge_ids;
    const void *bearing;
    int64_t count;
    int depth;
} path_list;

typedef struct joining {
    rg_faces faces;
    path_list lists[LISTS];
    const void *centers[2], *places;
    const int32_t *patch_faces, *order;
    uint64_t *tail_patches; /* sorted */
    int32_t *tail_order;
    rg_table joined;
    double per_steradian;
    int depth, most_edges;
    int32_t *tx, *rx, *interactions, *primitives, *wedge_ids, *count;
    void *patches;
    uint8_t *complete;
} joining;

/* One path of a list. */
typedef struct piece {
    const int32_t *kinds, *faces, *wedges;
    int steps, edges;
    vec3 way_back;
    double length;
} piece;

RG_INLINE piece piece_of(const joining *j, int list, int64_t row) {
    const path_list *l = &j->lists[list];
    piece p = {l->interactions + row * l->depth, l->primitives + row * l->depth,
               l->wedge_ids + row * j->most_edges};
    for (; p.steps < l->depth && p.kinds[p.steps]; p.steps++)
        p.edges += p.kinds[p.steps] == RG_DIFFRACTION;
    p.way_back = read_point(l->bearing, j->faces.precision, row);
    p.length = root(dot(p.way_back, p.way_back));
    return p;
}

RG_INLINE void add_joined_path(const joining *j, int32_t tx, int32_t rx, double length,
                               int64_t first, int64_t second) {
    if (tx < 0 || rx < 0 || rg_peek(j->joined.count) > RG_MAX_PATH_ROWS)
        return;
    int64_t row = rg_arrive(j->joined.count);
    if (row >= j->joined.capacity)
        return;
    int32_t *cells = table_row(&j->joined, row);
    cells[JOINED_TX] = tx;
    cells[JOINED_RX] = rx;
    write_length(cells + JOINED_LENGTH, length);
    cells[JOINED_FIRST] = (int32_t)first;
    cells[JOINED_SECOND] = (int32_t)second;
}

RG_KERNEL void join_unscattered(const joining *j, int64_t row) {
    const path_list *l = &j->lists[UNSCATTERED];
    piece p = piece_of(j, UNSCATTERED, row);
    if (p.edges <= j->most_edges)
        add_joined_path(j, l->from[row], l->to[row], p.length, row, -1);
}

RG_TASK(join_unscattered, joining)

RG_KERNEL void key_tail(const joining *j, int64_t row) {
    j->tail_patches[row] = (uint32_t)j->lists[TAILS].to[row];
    j->tail_order[row] = (int32_t)row;
}

RG_TASK(key_tail, joining)

RG_KERNEL void join_head(const joining *j, int64_t row) {
    const path_list *tails = &j->lists[TAILS];
    int32_t patch = j->lists[HEADS].to[row];
    if (patch < 0 || j->patch_faces[patch] < 0)
        return;
    vec3 normal = j->faces.planes[j->patch_faces[patch]].normal;
    piece head = piece_of(j, HEADS, row);
    for (int64_t at = rg_keys_below(j->tail_patches, tails->count, (uint64_t)patch);
         at < tails->count && j->tail_patches[at] == (uint64_t)patch; at++) {
        int32_t other = j->tail_order[at];
        piece tail = piece_of(j, TAILS, other);
        if (head.steps + tail.steps < j->depth && head.edges + tail.edges <= j->most_edges &&
            dot(head.way_back, normal) * dot(tail.way_back, normal) > 0)
            add_joined_path(j, j->lists[HEADS].from[row], tails->from[other],
                            head.length + tail.length, row, other);
    }
}

RG_TASK(join_head, joining)

RG_INLINE void write_step(const joining *j, int64_t at, int32_t kind, int32_t face) {
    if (j->interactions)
        j->interactions[at] = kind;
    if (j->primitives)
        j->primitives[at] = face;
}

/* Taken backward, a solid is entered where it was left. */
RG_KERNEL int32_t reversed_kind(const piece *p, int k) {
    if (p->kinds[k] == RG_EXIT)
        return RG_TRANSMISSION;
    return k + 1 < p->steps && p->kinds[k + 1] == RG_EXIT ? (int32_t)RG_EXIT : p->kinds[k];
}

RG_INLINE void write_patch(const joining *j, int64_t row, const int32_t *cells, int32_t patch) {
    const rg_faces *f = &j->faces;
    int32_t face = j->patch_faces[patch];
    vec3 place = read_point(j->places, f->precision, patch);
    vec3 point = point_on_face(f, face, place.x, place.y);
    double density = 0;
    for (int side = 0; side < 2; side++) {
        outlook o =
            outlook_on(f, face, point_in_search(f, j->centers[side], cells[JOINED_TX + side]));
        density += solid_angle_density(&o, point) * j->per_steradian;
    }
    double share = reciprocal_or_zero(density * 0.5 * normalize(area_vector(f, face)).length);
    double values[RG_PATCH_WIDTH] = {place.x, place.y, place.z, share};
    for (int k = 0; k < RG_PATCH_WIDTH; k++)
        rg_write_real(j->patches, f->precision, row * RG_PATCH_WIDTH + k, values[k]);
}

RG_KERNEL void write_joined_path(const joining *j, int64_t row) {
    if (*j->joined.count > j->joined.capacity || row >= *j->joined.count)
        return;
    const int32_t *cells = table_row(&j->joined, j->order[row]);
    bool scatters = cells[JOINED_SECOND] >= 0;
    if (j->tx)
        j->tx[row] = cells[JOINED_TX];
    if (j->rx)
        j->rx[row] = cells[JOINED_RX];
    piece head = piece_of(j, scatters ? HEADS : UNSCATTERED, cells[JOINED_FIRST]);
    int64_t at = row * j->depth, edge = row * j->most_edges;
    for (int k = 0; k < head.steps; k++)
        write_step(j, at++, head.kinds[k], head.faces[k]);
    for (int k = 0; j->wedge_ids && k < head.edges; k++)
        j->wedge_ids[edge++] = head.wedges[k];
    if (!scatters)
        return;
    int32_t patch = j->lists[HEADS].to[cells[JOINED_FIRST]];
    write_step(j, at++, RG_DIFFUSE, j->patch_faces[patch]);
    piece tail = piece_of(j, TAILS, cells[JOINED_SECOND]);
    for (int k = tail.steps - 1; k >= 0; k--)
        write_step(j, at++, reversed_kind(&tail, k), tail.faces[k]);
    for (int k = tail.edges - 1; j->wedge_ids && k >= 0; k--)
        j->wedge_ids[edge++] = tail.wedges[k];
    if (j->patches)
        write_patch(j, row, cells, patch);
}

RG_TASK(write_joined_path, joining)

RG_KERNEL void count_joined_paths(const joining *j, int64_t index) {
    (void)index;
    if (j->count)
        *j->count = RG_MIN(*j->joined.count, RG_MAX_PATH_ROWS + 1);
    if (j->complete)
        *j->complete = *j->joined.count <= j->joined.capacity;
}

RG_TASK(count_joined_paths, joining)

#if RG_HOST
enum { LIST_ARRAYS = 6, TX_CENTERS = LISTS * LIST_ARRAYS, RX_CENTERS, FACE, PLACES };
enum { TX = PLACES + 1, RX };
enum { INTERACTIONS = RX + 1, PRIMITIVES, WEDGE_IDS, PATCHES, COUNT, COMPLETE, RG_SURFACE_NAMES };
enum { SAMPLES, CAPACITY };

/* After the faces' positions and corners, the ports are in the order of the arrays. */
static const rg_port_data *port_for(const rg_job *job, int array) { return &job->ports[2 + array]; }

static path_list list_at(const rg_port_data *p) {
    return (path_list){p[0].value, p[1].value, p[2].value,  p[3].value,
                       p[4].value, p[5].value, p[0].length, p[2].width};
}

static void clear_outputs(const rg_job *job, rg_arena *arena) {
    for (int array = TX; array <= PATCHES; array++) {
        const rg_port_data *p = port_for(job, array);
        size_t size = array == PATCHES ? rg_dtype_size(job->precision) : sizeof(int32_t);
        if (p->value)
            rg_fill(arena, p->value, array == INTERACTIONS || array == PATCHES ? 0 : 0xff,
                    (size_t)(job->rows * p->width) * size);
    }
}

static rg_status join_paths(const rg_job *job, rg_arena *arena) {
    joining j = {rg_measure_faces(job, arena),
                 .centers = {port_for(job, TX_CENTERS)->value, port_for(job, RX_CENTERS)->value},
                 .places = port_for(job, PLACES)->value,
                 .patch_faces = port_for(job, FACE)->value,
                 .per_steradian = job->options[SAMPLES] / (4 * RG_PI),
                 .depth = (int)rg_dim(&job->dims, 'B'),
                 .most_edges = (int)rg_dim(&job->dims, 'O'),
                 .tx = port_for(job, TX)->value,
                 .rx = port_for(job, RX)->value,
                 .interactions = port_for(job, INTERACTIONS)->value,
                 .primitives = port_for(job, PRIMITIVES)->value,
                 .wedge_ids = port_for(job, WEDGE_IDS)->value,
                 .count = port_for(job, COUNT)->value,
                 .patches = port_for(job, PATCHES)->value,
                 .complete = port_for(job, COMPLETE)->value};
    for (int list = 0; list < LISTS; list++)
        j.lists[list] = list_at(port_for(job, list * LIST_ARRAYS));
    int64_t tails = j.lists[TAILS].count;
    j.joined = rg_new_table(job->rows, JOINED_WIDTH, arena);
    j.tail_patches = RG_TAKE(arena, uint64_t, tails);
    j.tail_order = RG_TAKE(arena, int32_t, tails);
    launch_key_tail(arena, tails, &j);
    rg_sort_in_place(j.tail_patches, j.tail_order, tails, 32, arena);
    launch_join_unscattered(arena, j.lists[UNSCATTERED].count, &j);
    RG_TRY(rg_launch_long(arena, &RG_TASK_OF(join_head), j.lists[HEADS].count, &j, &job->watch));
    j.order = rg_order_rows(&j.joined, arena);
    clear_outputs(job, arena);
    launch_write_joined_path(arena, rg_rows_to_visit(&j.joined, arena), &j);
    launch_count_joined_paths(arena, 1, &j);
    return RG_OK;
}

static rg_status size_join(const rg_call *call, rg_plan *plan) {
    for (const char *list = "DHQ"; *list; list++)
        if (rg_dim(&plan->dims, *list) > RG_MAX_PATH_ROWS)
            return RG_FAIL(RG_INVALID_ARGUMENT, "a list has 2^27 paths at most");
    rg_set_dim(&plan->dims, 'C', (int64_t)call->options[CAPACITY]);
    return RG_OK;
}

/* clang-format off */
#define LIST(name, rows, from, to, depth) \
    {name "_tx", rows, RG_MAY_BE_NONE, RG_INDEX, from}, {name "_rx", rows, RG_MAY_BE_NONE, RG_INDEX, to}, \
    {name "_interactions", rows "," depth, 0, RG_INDEX}, {name "_primitives", rows "," depth, 0, RG_INDEX}, \
    {name "_wedge_ids", rows ",O", 0, RG_INDEX}, {name "_bearing", rows ",3"}
#define LIST_PORTS(list) \
    {RG_READS, (list) * LIST_ARRAYS}, {RG_READS, (list) * LIST_ARRAYS + 1}, {RG_READS, (list) * LIST_ARRAYS + 2}, \
    {RG_READS, (list) * LIST_ARRAYS + 3}, {RG_READS, (list) * LIST_ARRAYS + 4}, {RG_READS, (list) * LIST_ARRAYS + 5}
/* clang-format on */

const rg_op rg_op_join_paths = {
    .name = "join_paths",
    .holder = &rg_scene_holder,
    .arrays = {LIST("unscattered", "D", 'T', 'R', "B"),
               LIST("heads", "H", 'T', 'P', "K"),
               LIST("tails", "Q", 'R', 'P', "K"),
               {"tx_centers", "T,3", RG_FIRST_OPTIONAL},
               {"rx_centers", "R,3", RG_FIRST_OPTIONAL},
               {"face", "P", RG_MAY_BE_NONE, RG_INDEX, 'G'},
               {"places", "P,3"},
               {"tx", "C", RG_OUTPUT, RG_INDEX},
               {"rx", "C", RG_OUTPUT, RG_INDEX},
               {"interactions", "C,B", RG_OUTPUT, RG_INDEX},
               {"primitives", "C,B", RG_OUTPUT, RG_INDEX},
               {"wedge_ids", "C,O", RG_OUTPUT, RG_INDEX},
               {"patches", "C,4", RG_OUTPUT},
               {"count", "", RG_OUTPUT, RG_INDEX},
               {"complete", "", RG_OUTPUT, RG_FLAG},
               RG_SURFACE_ARRAYS},
    .options = {RG_DIFFUSE_SAMPLES, {"capacity", 1024, 0, RG_MAX_PATH_ROWS, true}},
    .resolve = size_join,
    .stages = {RG_SURFACE_STAGES,
               {.procedure = join_paths,
                .rows = 'C',
                .ports = {{RG_READS, POSITIONS},
                          {RG_READS, CORNERS},
                          LIST_PORTS(UNSCATTERED),
                          LIST_PORTS(HEADS),
                          LIST_PORTS(TAILS),
                          {RG_READS, TX_CENTERS},
                          {RG_READS, RX_CENTERS},
                          {RG_READS, FACE},
                          {RG_READS, PLACES},
                          {RG_WRITES, TX},
                          {RG_WRITES, RX},
                          {RG_WRITES, INTERACTIONS},
                          {RG_WRITES, PRIMITIVES},
                          {RG_WRITES, WEDGE_IDS},
                          {RG_WRITES, PATCHES},
                          {RG_WRITES, COUNT},
                          {RG_WRITES, COMPLETE}}}}};

RG_TYPED_QUERY(rg_scene_join_paths, join_paths, rg_scene, rg_joined_paths)
#endif
