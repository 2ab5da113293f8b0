/* The operation path_sequences, and its exhaustive search, which extends every sequence by every
 * surface and wedge that its beam touches. */
#include "backend/task.h"
#include "propagate/beam.h"
#include "propagate/path_sequences.h"

/* With so few, trying each surface costs less than testing the faces' boxes. */
enum { FEW_FACES = 48 };

typedef struct sequencing {
    rg_surfaces surfaces;
    rg_search_wedges wedges;
    bool reflects;
    int most_edges;
    rg_table found;
    const void *transmitters;
    int32_t *settled; /* the rows of all lengths that have fitted into the table whole */
    int64_t first;
    int depth;
    const int32_t *order;
    int32_t *sequences, *count;
    uint8_t *complete;
} sequencing;

RG_KERNEL void list_transmitter(const sequencing *s, int64_t tx) {
    for (int k = 0; k < s->found.width && tx < s->found.capacity; k++)
        table_row(&s->found, tx)[k] = k ? -1 : (int32_t)tx;
    rg_add_count(s->found.count, 1);
}

RG_TASK(list_transmitter, sequencing)

RG_KERNEL void settle_sequences(const sequencing *s, int64_t index) {
    (void)index;
    if (*s->found.count <= s->found.capacity)
        *s->settled = *s->found.count;
}

RG_TASK(settle_sequences, sequencing)

/* Returns false once the table is full. */
RG_INLINE bool add_extension(const sequencing *s, const int32_t *cells, int64_t last) {
    int64_t row = rg_peek(s->found.count);
    if (row > s->found.capacity || (row = rg_arrive(s->found.count)) >= s->found.capacity)
        return false;
    for (int k = 0; k < s->found.width; k++)
        table_row(&s->found, row)[k] = k == s->depth + 1 ? (int32_t)last : cells[k];
    return true;
}

/* A wave cannot meet the plane that it has just left. */
RG_INLINE bool is_plane_of(const rg_faces *faces, int32_t surface, int32_t last) {
    const rg_face_plane *p = &faces->planes[surface];
    return last < faces->count &&
           absolute(dot(p->normal, faces->planes[last].normal)) > 1 - 1e-12 &&
           absolute(height_above(p, corner_of(faces, last, 0))) <= 4 * p->slack;
}

/* Whether a surface stands out from another's plane, on the side that `toward` has the sign of, by
 * more than the margin around its outline. */
RG_KERNEL bool stands_out(const rg_surfaces *s, int32_t surface, int32_t other, double toward) {
    const rg_face_plane *p = &s->faces.planes[surface], *base = &s->faces.planes[other];
    double rise = 0;
    for (int k = 0; k < 4; k++)
        rise = larger(with_sign_of(1, toward) * height_above(base, s->outlines[surface].corners[k]),
                      rise);
    vec3 tilt = cross(p->normal, base->normal);
    return rise * rise > 64 * p->slack * p->slack * dot(tilt, tilt);
}

/* Outlines overlap where surfaces meet. The slivers of beams that go through there are no paths. */
RG_KERNEL bool can_follow(const rg_surfaces *s, const beam *b, int32_t last, int32_t next) {
    return stands_out(s, last, next, height_above(&s->faces.planes[next], b->apex)) &&
           stands_out(s, next, last, -height_above(&s->faces.planes[last], b->apex));
}

RG_INLINE void extend_by_wedges(const sequencing *s, const int32_t *cells, const beam *b) {
    for (int64_t index = 0; index < s->wedges.count; index++) {
        placed_wedge w;
        if (!place_wedge(&s->surfaces.faces, &s->wedges, index, &w) || !faces_wedge(&w, b->apex))
            continue;
        rg_extent box = {smaller3(w.ends.start, w.ends.end), larger3(w.ends.start, w.ends.end)};
        if (beam_touches(b, &box) && !add_extension(s, cells, s->surfaces.faces.count + index))
            return;
    }
}

RG_INLINE void extend_edge_chain(const sequencing *s, const int32_t *cells) {
    const rg_faces *faces = &s->surfaces.faces;
    placed_wedge last, next; /* the first as the mirrors after it show it */
    int edges = 0;
    for (int k = 1; k <= s->depth; k++) {
        if (cells[k] >= faces->count && ++edges == s->most_edges)
            return;
        if (cells[k] >= faces->count)
            (void)place_wedge(faces, &s->wedges, cells[k] - faces->count, &last);
        else if (edges)
            mirror_wedge(&faces->planes[cells[k]], &last);
    }
    if (!edges)
        return;
    for (int64_t index = 0; index < s->wedges.count; index++)
        if (faces->count + index != cells[s->depth] &&
            place_wedge(faces, &s->wedges, index, &next) && face_each_other(&last, &next) &&
            !add_extension(s, cells, faces->count + index))
            return;
}

/* Past a wedge there is no beam, and every surface is tried. */
RG_KERNEL void extend_one_sequence(const sequencing *s, int64_t index, beam_trail *trail) {
    if (s->first + index >= *s->settled)
        return;
    const int32_t *cells = table_row(&s->found, s->first + index);
    const rg_faces *faces = &s->surfaces.faces;
    if (cells[s->depth] < 0 || cells[s->depth + 1] >= 0 ||
        rg_peek(s->found.count) > s->found.capacity)
        return;
    bool has_beam = true;
    for (int k = 1; k <= s->depth; k++)
        has_beam &= cells[k] < faces->count;
    const beam *b =
        beam_after(&s->surfaces, s->transmitters, cells, has_beam ? s->depth : 0, trail);
    if (!b)
        return;
    if (has_beam)
        extend_by_wedges(s, cells, b);
    else
        extend_edge_chain(s, cells);
    int64_t end = s->reflects ? faces->count : 0;
    for (int64_t at = 0; at < end;) {
        if (end > FEW_FACES && (at = next_in_beam(&s->surfaces.levels, b, at, end)) == end)
            return;
        int32_t surface = faces->surface[s->surfaces.order[at]];
        at = s->surfaces.outlines[surface].end;
        if ((s->depth && is_plane_of(faces, surface, cells[s->depth])) ||
            (has_beam && !may_light(&s->surfaces, b, surface)) ||
            (has_beam && s->depth && !can_follow(&s->surfaces, b, cells[s->depth], surface)))
            continue;
        if (!add_extension(s, cells, surface))
            return;
    }
}

RG_KERNEL void extend_sequence(const sequencing *s, int64_t begin, int64_t end) {
    beam_trail trail;
    trail.known = 0;
    for (int64_t index = begin; index < end; index++)
        extend_one_sequence(s, index, &trail);
}

RG_RANGE_TASK(extend_sequence, sequencing)

RG_KERNEL void report_sequence(const sequencing *s, int64_t row) {
    if (row == 0 && s->count)
        *s->count = *s->settled;
    if (row == 0 && s->complete)
        *s->complete = *s->found.count <= s->found.capacity;
    for (int k = 0; s->sequences && row < *s->settled && k < s->found.width; k++)
        s->sequences[row * s->found.width + k] = table_row(&s->found, s->order[row])[k];
}

RG_TASK(report_sequence, sequencing)

#if RG_HOST
#include "raygrad/paths.h"

enum { SEQUENCE_ROWS = SEQUENCE_PORTS, SEQUENCE_COUNT, SEQUENCE_COMPLETE };

static rg_status extend_all(const rg_job *job, sequencing *s, rg_arena *arena) {
    rg_watch watch = {job->watch.context, job->watch.start, 0};
    for (s->depth = 0; s->depth + 1 < s->found.width; s->depth++) {
        int64_t end = rg_rows_to_visit(&s->found, arena);
        RG_TRY(rg_launch_long(arena, &RG_TASK_OF(extend_sequence), end - s->first, s, &watch));
        launch_settle_sequences(arena, 1, s);
        s->first = arena->queue ? 0 : end;
    }
    return RG_OK;
}

static rg_status find_sequences(const rg_job *job, rg_arena *arena) {
    const rg_port_data *ports = job->ports;
    rg_faces faces = rg_measure_faces(job, arena);
    sequencing s = {.wedges = rg_wedges_at(ports + SEQUENCE_WEDGES),
                    .most_edges = (int)job->options[SEQUENCE_ORDER],
                    .reflects = job->options[SEQUENCE_REFLECTION] != 0,
                    .found = rg_new_table(job->rows, (int)rg_dim(&job->dims, 'K'), arena),
                    .transmitters = ports[SEQUENCE_TX].value,
                    .sequences = ports[SEQUENCE_ROWS].value,
                    .count = ports[SEQUENCE_COUNT].value,
                    .complete = ports[SEQUENCE_COMPLETE].value};
    s.settled = rg_new_table(0, 0, arena).count;
    launch_list_transmitter(arena, ports[SEQUENCE_TX].length, &s);
    launch_settle_sequences(arena, 1, &s);
    size_t mark = arena->used;
    if (job->options[SEQUENCE_EXHAUSTIVE] != 0) {
        s.surfaces = rg_outline_surfaces(&faces, arena);
        RG_TRY(extend_all(job, &s, arena));
    } else {
        RG_TRY(rg_launch_for_sequences(job, &faces, &s.found, arena));
        launch_settle_sequences(arena, 1, &s);
    }
    arena->used = mark;
    rg_table settled = s.found;
    settled.count = s.settled;
    int64_t ids = RG_MAX(faces.count + s.wedges.count, ports[SEQUENCE_TX].length);
    s.order = rg_order_short_rows(&settled, 64 - rg_leading_zeros((uint64_t)ids | 1), arena);
    if (s.sequences)
        rg_fill(arena, s.sequences, 0xff, (size_t)(job->rows * s.found.width) * sizeof(int32_t));
    launch_report_sequence(arena, RG_MAX(rg_rows_to_visit(&settled, arena), 1), &s);
    return RG_OK;
}

enum { TX, SURFACE_ID, TRANSPARENT, WEDGES };
enum { SEQUENCES = WEDGES + WEDGE_ARRAYS, COUNT, COMPLETE, RG_SURFACE_NAMES };

static rg_status size_sequences(const rg_call *call, rg_plan *plan) {
    rg_set_dim(&plan->dims, 'Q', (int64_t)call->options[SEQUENCE_CAPACITY]);
    rg_set_dim(&plan->dims, 'K', (int64_t)call->options[SEQUENCE_DEPTH] + 1);
    return rg_resolve_path_wedges(plan, WEDGES);
}

const rg_op rg_op_path_sequences = {.name = "path_sequences",
                                    .holder = &rg_scene_holder,
                                    .arrays = {{"transmitters", "T,3", RG_FIRST_OPTIONAL},
                                               {"surface_id", "G", 0, RG_INDEX, 'G'},
                                               {"transparent", "G", RG_OPTIONAL, RG_FLAG},
                                               RG_PATH_WEDGE_ARRAYS(0),
                                               {"sequences", "Q,K", RG_OUTPUT, RG_INDEX},
                                               {"count", "", RG_OUTPUT, RG_INDEX},
                                               {"complete", "", RG_OUTPUT, RG_FLAG},
                                               RG_SURFACE_ARRAYS},
                                    .options = {{"max_depth", 3, 0, RG_MAX_PATH_BOUNCES, true},
                                                {"samples", 1000, 0, 2e9, true},
                                                {"seed", 0, 0, 0x1p53, true},
                                                {"exhaustive", 0, 0, 1, true},
                                                {"capacity", 1024, 1, RG_MAX_PATH_ROWS, true},
                                                {"reflection", 1, 0, 1, true},
                                                {"diffraction_order", 1, 1, MOST_EDGES, true}},
                                    .resolve = size_sequences,
                                    .stages = {RG_SURFACE_STAGES,
                                               {.procedure = find_sequences,
                                                .rows = 'Q',
                                                .ports = {RG_SURFACE_PORTS(RG_READS),
                                                          {RG_READS, TX},
                                                          {RG_READS, TRANSPARENT},
                                                          RG_PATH_WEDGE_PORTS(WEDGES),
                                                          {RG_WRITES, SEQUENCES},
                                                          {RG_WRITES, COUNT},
                                                          {RG_WRITES, COMPLETE}}}}};

RG_TYPED_QUERY(rg_scene_path_sequences, path_sequences, rg_scene, rg_path_sequences)
#endif
