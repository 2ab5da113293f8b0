/* The operation path_patches. */
#include "backend/task.h"
#include "propagate/path_patches.h"
#include "raygrad/wave.h"

/* Ends in a row with one center share their patches, up to this many. */
enum { MOST_SHARING = 4096, MOST_HALVINGS = 64 };

enum { DRAWN_END, DRAWN_FACE, DRAWN_NUMBER, DRAWN_WIDTH };

/* Ends are numbered from the transmitters on to the receivers. */
typedef struct patching {
    rg_faces faces;
    const void *centers[2], *diffuse;
    const int32_t *material_id, *order;
    int64_t counts[2], materials;
    double per_steradian;
    uint64_t seed;
    rg_table drawn;
    int32_t *sites[2], *owners[2], *face, *count;
    void *places, *points;
    uint8_t *complete;
} patching;

RG_KERNEL vec3 center_of_end(const patching *p, int64_t end) {
    bool is_rx = end >= p->counts[0];
    return point_in_search(&p->faces, p->centers[is_rx], is_rx ? end - p->counts[0] : end);
}

RG_INLINE bool shares_patches(const patching *p, int64_t end) {
    if ((end < p->counts[0] ? end : end - p->counts[0]) % MOST_SHARING == 0)
        return false;
    vec3 own = center_of_end(p, end), last = center_of_end(p, end - 1);
    return own.x == last.x && own.y == last.y && own.z == last.z;
}

RG_KERNEL void find_patch_site(const patching *p, int64_t end) {
    int64_t site = end, side = end >= p->counts[0], first = side * p->counts[0];
    while (shares_patches(p, site))
        site--;
    if (p->sites[side])
        p->sites[side][end - first] = (int32_t)(site - first);
}

RG_TASK(find_patch_site, patching)

/* Of a triangle in the face's plane, whose corners start from the eye (Van Oosterom, Strackee). */
RG_ROUTINE double solid_angle(const vec3 *c, double height) {
    vec3 area = cross(sub(c[1], c[0]), sub(c[2], c[0]));
    double a = root(dot(c[0], c[0])), b = root(dot(c[1], c[1])), d = root(dot(c[2], c[2]));
    return 2 *
           angle_of(height * root(dot(area, area)),
                    a * b * d + dot(c[0], c[1]) * d + dot(c[0], c[2]) * b + dot(c[1], c[2]) * a);
}

typedef struct seen_face {
    vec3 corners[3];
    double height, expected, offset; /* patch k is at (k + offset) / expected of the solid angle */
    uint64_t luck;
} seen_face;

RG_INLINE seen_face see_face(const patching *p, int64_t end, int64_t face) {
    outlook o = outlook_on(&p->faces, face, center_of_end(p, end));
    seen_face s;
    for (int k = 0; k < 3; k++)
        s.corners[k] = sub(corner_of(&p->faces, face, k), o.eye);
    s.height = o.height;
    s.expected = solid_angle(s.corners, o.height) * p->per_steradian;
    s.luck = scramble(p->seed + 2 * (uint64_t)face + (end >= p->counts[0]));
    s.offset = (double)(int64_t)(s.luck >> 11) * 0x1p-53;
    return s;
}

RG_KERNEL void draw_patches(const patching *p, int64_t pair) {
    int64_t end = pair / p->faces.count, face = pair % p->faces.count;
    int64_t material = p->material_id ? p->material_id[face] : 0;
    if (material < 0 || material >= p->materials ||
        !(rg_read_real(p->diffuse, p->faces.precision, material * RG_DIFFUSE_WIDTH) > 0) ||
        !is_finite3(center_of_end(p, end)) || shares_patches(p, end))
        return;
    seen_face s = see_face(p, end, face);
    for (int32_t k = 0; k + s.offset < s.expected; k++) {
        int64_t row = rg_peek(p->drawn.count);
        if (row > p->drawn.capacity || (row = rg_arrive(p->drawn.count)) >= p->drawn.capacity)
            return;
        int32_t *cells = table_row(&p->drawn, row);
        cells[DRAWN_END] = (int32_t)end;
        cells[DRAWN_FACE] = (int32_t)face;
        cells[DRAWN_NUMBER] = k;
    }
}

RG_TASK(draw_patches, patching)

/* Halves the face's longest side until the part at `rank`, from 0 to 1 of its solid angle, is far
 * smaller than a patch. Returns the barycentric weights of that part's middle. */
RG_INLINE vec3 place_at_rank(seen_face *s, double rank) {
    vec3 weights[3] = {make3(1, 0, 0), make3(0, 1, 0), make3(0, 0, 1)}, *c = s->corners;
    for (int step = 0; step < MOST_HALVINGS && (step < 4 || s->expected > 1.0 / 64); step++) {
        int from = 0;
        double longest = 0, parts[2];
        for (int k = 0; k < 3; k++) {
            vec3 side = sub(c[(k + 1) % 3], c[k]);
            if (dot(side, side) > longest * (1 + 1e-3)) { /* so that rounding breaks no tie */
                longest = dot(side, side);
                from = k;
            }
        }
        int to = (from + 1) % 3;
        vec3 middle = scale(add(c[from], c[to]), 0.5);
        for (int k = 0; k < 2; k++) {
            vec3 half[3] = {c[k ? to : from], middle, c[(from + 2) % 3]};
            parts[k] = solid_angle(half, s->height);
        }
        double first = parts[0] / (parts[0] + parts[1]);
        bool is_first = rank < first;
        rank = is_first ? rank / first : (rank - first) / (1 - first);
        s->expected *= is_first ? first : 1 - first;
        weights[is_first ? to : from] = scale(add(weights[from], weights[to]), 0.5);
        c[is_first ? to : from] = middle;
    }
    return scale(add(add(weights[0], weights[1]), weights[2]), 1.0 / 3);
}

RG_KERNEL void place_patch(const patching *p, int64_t row) {
    bool fits = *p->drawn.count <= p->drawn.capacity;
    int32_t face = -1, owners[2] = {-1, -1};
    vec3 place = zero3(), point = zero3();
    if (fits && row < *p->drawn.count) {
        const int32_t *cells = table_row(&p->drawn, p->order[row]);
        bool is_rx = cells[DRAWN_END] >= p->counts[0];
        owners[is_rx] = cells[DRAWN_END] - (int32_t)(is_rx ? p->counts[0] : 0);
        face = cells[DRAWN_FACE];
        seen_face s = see_face(p, cells[DRAWN_END], face);
        vec3 weights = place_at_rank(&s, (cells[DRAWN_NUMBER] + s.offset) / s.expected);
        uint64_t luck = scramble(s.luck + (uint64_t)cells[DRAWN_NUMBER]);
        place = make3(weights.y, weights.z, (double)(int32_t)(luck >> 40) * 0x1p-24);
        point = add(point_on_face(&p->faces, face, place.x, place.y), p->faces.origin);
    }
    for (int side = 0; side < 2; side++)
        if (p->owners[side])
            p->owners[side][row] = owners[side];
    if (p->face)
        p->face[row] = face;
    if (p->places)
        write_point(p->places, p->faces.precision, row, place);
    if (p->points)
        write_point(p->points, p->faces.precision, row, point);
    if (row == 0 && p->count)
        *p->count = fits ? *p->drawn.count : 0;
    if (row == 0 && p->complete)
        *p->complete = fits;
}

RG_TASK(place_patch, patching)

#if RG_HOST
#include "raygrad/diffuse_paths.h"

enum { TX_CENTERS, RX_CENTERS, MATERIAL_ID, DIFFUSE, TX_SITE, RX_SITE, TX_OWNER, RX_OWNER };
enum { FACE = RX_OWNER + 1, PLACES, POINTS, COUNT, COMPLETE, RG_SURFACE_NAMES };
enum { SAMPLES, SEED, CAPACITY };

/* After those of the faces, the ports are in the order of the arrays. */
static void *array_of(const rg_job *job, int array) {
    return job->ports[SURFACE_PORTS + array].value;
}

static rg_status spread_patches(const rg_job *job, rg_arena *arena) {
    patching p = {rg_measure_faces(job, arena),
                  {array_of(job, TX_CENTERS), array_of(job, RX_CENTERS)},
                  array_of(job, DIFFUSE),
                  array_of(job, MATERIAL_ID),
                  .counts = {rg_dim(&job->dims, 'T'), rg_dim(&job->dims, 'R')},
                  .materials = rg_dim(&job->dims, 'M'),
                  .per_steradian = job->options[SAMPLES] / (4 * RG_PI),
                  .seed = scramble((uint64_t)job->options[SEED] + 1),
                  .sites = {array_of(job, TX_SITE), array_of(job, RX_SITE)},
                  .owners = {array_of(job, TX_OWNER), array_of(job, RX_OWNER)},
                  .face = array_of(job, FACE),
                  .count = array_of(job, COUNT),
                  .places = array_of(job, PLACES),
                  .points = array_of(job, POINTS),
                  .complete = array_of(job, COMPLETE)};
    p.drawn = rg_new_table(job->rows, DRAWN_WIDTH, arena);
    int64_t ends = p.counts[0] + p.counts[1];
    launch_find_patch_site(arena, ends, &p);
    RG_TRY(rg_launch_long(arena, &RG_TASK_OF(draw_patches), ends * p.faces.count, &p, &job->watch));
    p.order = rg_order_rows(&p.drawn, arena);
    return rg_launch_long(arena, &RG_TASK_OF(place_patch), job->rows, &p, NULL);
}

static rg_status size_patches(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'T') + rg_dim(&plan->dims, 'R') > RG_MAX_PATH_ROWS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "patches are found for 2^27 ends at most");
    rg_set_dim(&plan->dims, 'P', (int64_t)call->options[CAPACITY]);
    return RG_OK;
}

const rg_op rg_op_path_patches = {.name = "path_patches",
                                  .holder = &rg_scene_holder,
                                  .arrays = {{"tx_centers", "T,3", RG_FIRST_OPTIONAL},
                                             {"rx_centers", "R,3", RG_FIRST_OPTIONAL},
                                             {"material_id", "G", RG_OPTIONAL, RG_INDEX},
                                             {"diffuse", "M,5", RG_FIRST_OPTIONAL},
                                             {"tx_site", "T", RG_OUTPUT, RG_INDEX},
                                             {"rx_site", "R", RG_OUTPUT, RG_INDEX},
                                             {"tx_owner", "P", RG_OUTPUT, RG_INDEX},
                                             {"rx_owner", "P", RG_OUTPUT, RG_INDEX},
                                             {"face", "P", RG_OUTPUT, RG_INDEX},
                                             {"places", "P,3", RG_OUTPUT},
                                             {"points", "P,3", RG_OUTPUT},
                                             {"count", "", RG_OUTPUT, RG_INDEX},
                                             {"complete", "", RG_OUTPUT, RG_FLAG},
                                             RG_SURFACE_ARRAYS},
                                  .options = {RG_DIFFUSE_SAMPLES,
                                              {"seed", 0, 0, 0x1p53, true},
                                              {"capacity", 1024, 1, RG_MAX_PATH_ROWS, true}},
                                  .resolve = size_patches,
                                  .stages = {RG_SURFACE_STAGES,
                                             {.procedure = spread_patches,
                                              .rows = 'P',
                                              .ports = {{RG_READS, POSITIONS},
                                                        {RG_READS, CORNERS},
                                                        [SURFACE_PORTS] = {RG_READS, TX_CENTERS},
                                                        {RG_READS, RX_CENTERS},
                                                        {RG_READS, MATERIAL_ID},
                                                        {RG_READS, DIFFUSE},
                                                        {RG_WRITES, TX_SITE},
                                                        {RG_WRITES, RX_SITE},
                                                        {RG_WRITES, TX_OWNER},
                                                        {RG_WRITES, RX_OWNER},
                                                        {RG_WRITES, FACE},
                                                        {RG_WRITES, PLACES},
                                                        {RG_WRITES, POINTS},
                                                        {RG_WRITES, COUNT},
                                                        {RG_WRITES, COMPLETE}}}}};

RG_TYPED_QUERY(rg_scene_path_patches, path_patches, rg_scene, rg_path_patches)
#endif
