/* Joins sequences of mirrors to the receivers in their beams, by the method of images, and follows
 * each leg through the walls in its way. */
#include "accel/ray_search.h"
#include "backend/task.h"
#include "propagate/beam.h"
#include "propagate/mirror_path.h"
#include "propagate/path_trials.h"
#include "propagate/wedge_arc.h"

/* With so few receivers, trying each costs less than making a beam. */
enum { FEW_RECEIVERS = 4, MORTON_BITS = 10, OWNER_SHIFT = 3 * MORTON_BITS };

/* The cells of a trial. Its steps are listed from the receiver back, as its legs are tested. */
enum { ROW_SEQUENCE, ROW_RX, ROW_TURNS, ROW_WALLS, ROW_STEP_COUNT, ROW_STEPS };

typedef struct trials {
    rg_surfaces surfaces;
    rg_search_wedges wedges;
    const void *transmitters, *receivers;
    const int32_t *sequences;
    const uint8_t *transparent;
    int64_t tx_count, rx_count;
    int sequence_width, depth, order, leg, chord;
    bool keeps_line_of_sight;

    const int32_t *solids, *sites, *owners;

    uint64_t *rx_keys; /* sorted: by owner, and then along a curve through space */
    int32_t *rx_order;
    rg_box_levels rx_levels;
    int32_t *progress; /* by sequence: the place in rx_order that it has reached */

    rg_table table;
    int32_t *mirrors; /* [trials, depth] faces, or -1 for a wedge */
    float *points;    /* [trials, depth + 2, 3] */

    /* The leg being tested. */
    float *starts, *ends;
    int32_t *ignored, *last_hit;
    uint8_t *active;
    rg_hit_lists hits;

    rg_found_paths found;
} trials;

typedef struct receiver_sorting {
    rg_faces faces;
    const void *receivers;
    const int32_t *owners;
    vec3 low;
    double cells_per_meter;
    uint64_t *keys;
    int32_t *order;
    rg_extent *boxes;
} receiver_sorting;

RG_KERNEL void key_receiver(const receiver_sorting *s, int64_t rx) {
    vec3 p = scale(sub(point_in_search(&s->faces, s->receivers, rx), s->low), s->cells_per_meter);
    double along[3] = {p.x, p.y, p.z};
    uint64_t key = s->owners ? (uint64_t)(s->owners[rx] + 1) << OWNER_SHIFT : 0;
    for (int axis = 0; axis < 3; axis++) {
        uint64_t cell = (uint64_t)smaller(larger(along[axis], 0), (1 << MORTON_BITS) - 1);
        for (int bit = 0; bit < MORTON_BITS; bit++)
            key |= (cell >> bit & 1) << (3 * bit + axis);
    }
    s->keys[rx] = key;
    s->order[rx] = (int32_t)rx;
}

RG_TASK(key_receiver, receiver_sorting)

/* A NaN would spread to its neighbors' boxes. */
RG_KERNEL void box_receiver(const receiver_sorting *s, int64_t at) {
    vec3 p = point_in_search(&s->faces, s->receivers, s->order[at]);
    s->boxes[at].low = s->boxes[at].high = keep3(is_finite3(p), p);
}

RG_TASK(box_receiver, receiver_sorting)

/* Returns false for a row that is no sequence. */
RG_INLINE bool start_sequence(const trials *t, int64_t sequence, mirror_path *m) {
    const int32_t *cells = t->sequences + sequence * t->sequence_width;
    const rg_faces *f = &t->surfaces.faces;
    int count = RG_MIN(t->sequence_width - 1, t->depth);
    return cells[0] >= 0 && cells[0] < t->tx_count &&
           is_finite3(point_in_search(f, t->transmitters, cells[0])) &&
           start_mirror_path(f, &t->wedges, point_in_search(f, t->transmitters, cells[0]),
                             cells + 1, count, t->order, m) &&
           (m->turns + 1 == t->sequence_width || cells[m->turns + 1] < 0);
}

/* Returns false if the round is full. */
RG_INLINE bool add_trial(const trials *t, int64_t sequence, int32_t rx, const mirror_path *m) {
    int64_t row = rg_arrive(t->table.count);
    if (row >= t->table.capacity)
        return false;
    int32_t *cells = table_row(&t->table, row);
    cells[ROW_SEQUENCE] = (int32_t)sequence;
    cells[ROW_RX] = rx;
    cells[ROW_TURNS] = m->turns;
    cells[ROW_WALLS] = cells[ROW_STEP_COUNT] = 0;
    for (int k = 0; k < m->turns; k++)
        t->mirrors[row * t->depth + k] = m->faces[k];
    for (int k = 0; k < m->turns + 2; k++)
        write_point(t->points, RG_FLOAT32, row * (t->depth + 2) + k,
                    nudged_point(&t->surfaces.faces, m, k));
    return true;
}

RG_KERNEL void try_sequence(const trials *t, int64_t sequence, beam_trail *trail) {
    int64_t at = t->progress[sequence], end = t->rx_count;
    if (at == end || rg_peek(t->table.count) > t->table.capacity)
        return;
    mirror_path m;
    const int32_t *cells = t->sequences + sequence * t->sequence_width;
    const beam *b = NULL;
    if (start_sequence(t, sequence, &m))
        b = beam_after(&t->surfaces, t->transmitters, cells,
                       end > FEW_RECEIVERS ? m.edge_turns[0] : 0, trail);
    if (b && m.edges) /* a wedge sends its wave all around */
        b = beam_after(&t->surfaces, t->transmitters, cells, 0, trail);
    for (int part = 0; b && part < (t->owners ? 2 : 1); part++) {
        int64_t last = end;
        if (t->owners) { /* first those that are open to all, and then its own */
            int32_t tx = cells[0];
            uint64_t owner = part ? (uint64_t)(t->sites ? t->sites[tx] : tx) + 1 : 0;
            at = RG_MAX(at, rg_keys_below(t->rx_keys, end, owner << OWNER_SHIFT));
            last = rg_keys_below(t->rx_keys, end, (owner + 1) << OWNER_SHIFT);
        }
        for (; at < last && (at = next_in_beam(&t->rx_levels, b, at, last)) < last; at++) {
            vec3 receiver = point_in_search(&t->surfaces.faces, t->receivers, t->rx_order[at]);
            if (is_finite3(receiver) && solve_path(&t->surfaces, &m, receiver) &&
                !add_trial(t, sequence, t->rx_order[at], &m)) {
                t->progress[sequence] = (int32_t)at;
                return;
            }
        }
    }
    t->progress[sequence] = (int32_t)end;
}

RG_KERNEL void propose_trials(const trials *t, int64_t begin, int64_t end) {
    beam_trail trail;
    trail.known = 0;
    for (int64_t sequence = begin; sequence < end; sequence++)
        try_sequence(t, sequence, &trail);
}

RG_RANGE_TASK(propose_trials, trials)

/* The last leg goes first, as no ray has vouched for it. A trial that has ended has -1 turns. */
RG_KERNEL void aim_trial_leg(const trials *t, int64_t row) {
    const int32_t *cells = table_row(&t->table, row);
    int leg = row < table_rows(&t->table) ? cells[ROW_TURNS] - t->leg : -1;
    t->active[row] = leg >= 0;
    for (int k = 0; k < 3; k++) {
        int64_t at = 3 * (row * (t->depth + 2) + leg) + k;
        t->starts[3 * row + k] = leg < 0 ? 0 : t->points[at + 3];
        t->ends[3 * row + k] = leg < 0 ? 0 : t->points[at];
    }
    t->ignored[2 * row] = leg > 0 ? t->mirrors[row * t->depth + leg - 1] : -1;
    t->ignored[2 * row + 1] = leg >= 0 && t->leg ? t->mirrors[row * t->depth + leg] : -1;
}

RG_TASK(aim_trial_leg, trials)

/* Returns false if the path has no room for it. */
RG_KERNEL bool add_wall(const trials *t, int32_t *cells, int32_t face, int kind) {
    if (cells[ROW_TURNS] + ++cells[ROW_WALLS] > t->depth)
        return false;
    cells[ROW_STEPS + cells[ROW_STEP_COUNT]++] = STEP_KINDS * face + kind;
    return true;
}

/* A leg must enter each solid that it leaves. The face of entry is struck from the later hits. */
RG_INLINE bool pass_through_solid(const trials *t, int32_t *cells, int32_t *faces, int count) {
    for (int k = 1; k < count; k++) {
        int32_t entry = faces[k];
        if (entry < 0 || t->solids[entry] != t->solids[faces[0]])
            continue;
        faces[k] = -1;
        return t->transparent[entry] && add_wall(t, cells, faces[0], STEP_EXITS) &&
               add_wall(t, cells, entry, STEP_PASSES);
    }
    return false;
}

/* Whether the leg being tested has wedges on both sides. */
RG_INLINE bool is_between_wedges(const trials *t, int64_t row, const int32_t *cells) {
    bool has_wedge[2] = {false, false};
    for (int k = 0; k < cells[ROW_TURNS]; k++)
        has_wedge[k < cells[ROW_TURNS] - t->leg] |= t->mirrors[row * t->depth + k] < 0;
    return has_wedge[0] && has_wedge[1];
}

/* Sheets that coincide, as where two houses touch, are one wall: the lowest of them. */
RG_INLINE bool pass_through_walls(const trials *t, int64_t row, int32_t *cells) {
    if (t->last_hit[row] >= t->hits.capacity) /* as it is for a leg that is not finite */
        return false;
    int count = t->last_hit[row] + 1;
    int32_t *faces = t->hits.ids + row * t->hits.capacity, *sheet = NULL;
    const float *shares = t->hits.t + row * t->hits.capacity;
    vec3 line = sub(read_point(t->ends, RG_FLOAT32, row), read_point(t->starts, RG_FLOAT32, row));
    double last_share = 0;
    for (int k = 0; k < count; k++) {
        if (faces[k] < 0)
            continue;
        if (!t->transparent[faces[k]])
            return false;
        if (t->solids && t->solids[faces[k]] >= 0) {
            if (is_between_wedges(t, row, cells) ||
                !pass_through_solid(t, cells, faces + k, count - k))
                return false;
            continue;
        }
        const rg_face_plane *p = &t->surfaces.faces.planes[faces[k]];
        if (sheet && (shares[k] - last_share) * absolute(dot(line, p->normal)) <= 4 * p->slack) {
            *sheet = RG_MIN(*sheet, STEP_KINDS * faces[k] + STEP_PASSES);
        } else {
            sheet = cells + ROW_STEPS + cells[ROW_STEP_COUNT];
            if (!add_wall(t, cells, faces[k], STEP_PASSES))
                return false;
        }
        last_share = shares[k];
    }
    return true;
}

RG_KERNEL const int32_t *sequence_of(const trials *t, const int32_t *cells) {
    return t->sequences + (int64_t)cells[ROW_SEQUENCE] * t->sequence_width;
}

RG_KERNEL int32_t step_of_turn(const trials *t, int64_t row, const int32_t *cells, int turn) {
    int32_t face = t->mirrors[row * t->depth + turn];
    int32_t wedge_id = sequence_of(t, cells)[turn + 1] - (int32_t)t->surfaces.faces.count;
    return face < 0 ? STEP_KINDS * wedge_id + STEP_DIFFRACTS : STEP_KINDS * face + STEP_REFLECTS;
}

/* Returns the length, by way of the faces that are met, as the evaluation's will be; or 0 if
 * by those there is no path. */
RG_INLINE double measure_trial(const trials *t, int64_t row, const int32_t *cells,
                               rg_path_print *print) {
    const rg_faces *f = &t->surfaces.faces;
    const int32_t *faces = t->mirrors + row * t->depth;
    int turns = cells[ROW_TURNS];
    int32_t ids[RG_MAX_PATH_BOUNCES];
    print->centroid = zero3();
    for (int k = 0; k < turns; k++) {
        vec3 point = read_point(t->points, RG_FLOAT32, row * (t->depth + 2) + k + 1);
        accumulate(&print->centroid, scale(point, 2.0 * (k + 1) / (turns * (turns + 1))));
        ids[k] = faces[k] < 0 ? sequence_of(t, cells)[k + 1] : faces[k];
    }
    vec3 source = point_in_search(f, t->transmitters, sequence_of(t, cells)[0]);
    vec3 receiver = point_in_search(f, t->receivers, cells[ROW_RX]);
    mirror_path m;
    if (!start_mirror_path(f, &t->wedges, source, ids, turns, t->order, &m) ||
        (m.edges && !solve_edges(f, &m, receiver)))
        return 0;
    double length = 0;
    for (int edge = 0; edge < m.edges; edge++)
        length +=
            normalize(sub(m.points[m.edge_turns[edge] + 1], m.images[m.edge_turns[edge]])).length;
    polar last = normalize(sub(receiver, m.images[turns]));
    print->turns = turns;
    print->mirrors = turns - m.edges;
    print->image = add_scaled(m.images[turns], last.unit, -length);
    return length + last.length;
}

RG_KERNEL void keep_trial(const trials *t, int64_t row) {
    const int32_t *cells = table_row(&t->table, row);
    if (row >= table_rows(&t->table) || cells[ROW_TURNS] < 0)
        return;
    rg_path_print print;
    double length = measure_trial(t, row, cells, &print);
    int steps = cells[ROW_STEP_COUNT];
    if (!(length > 0) || (!steps && !t->keeps_line_of_sight) ||
        rg_peek(t->found.table.count) > RG_MAX_PRIMITIVES)
        return;
    int64_t place = rg_arrive(t->found.table.count);
    if (place >= t->found.table.capacity)
        return;
    int32_t *path = table_row(&t->found.table, place);
    path[FOUND_TX] = sequence_of(t, cells)[0];
    path[FOUND_RX] = cells[ROW_RX];
    write_length(path + FOUND_LENGTH, length);
    for (int k = 0; k < t->depth; k++)
        path[FOUND_STEPS + k] = k < steps ? cells[ROW_STEPS + steps - 1 - k] : -1;
    t->found.prints[place] = print;
}

RG_TASK(keep_trial, trials)

RG_KERNEL void judge_trial_leg(const trials *t, int64_t row) {
    if (!t->active[row])
        return;
    int32_t *cells = table_row(&t->table, row);
    int leg = cells[ROW_TURNS] - t->leg;
    if (!pass_through_walls(t, row, cells))
        cells[ROW_TURNS] = -1;
    else if (leg)
        cells[ROW_STEPS + cells[ROW_STEP_COUNT]++] = step_of_turn(t, row, cells, leg - 1);
}

RG_TASK(judge_trial_leg, trials)

/* A wedge may be covered along a part of its edge, as by a lower house next door. Chords count on
 * from one wedge of the path to the next. */
RG_KERNEL void aim_trial_chord(const trials *t, int64_t row) {
    const int32_t *cells = table_row(&t->table, row);
    int turn = 0, turns = row < table_rows(&t->table) ? cells[ROW_TURNS] : 0;
    for (int skipped = t->chord / ARC_CHORDS; turn < turns; turn++)
        if (t->mirrors[row * t->depth + turn] < 0 && !skipped--)
            break;
    t->active[row] = turn < turns;
    t->ignored[2 * row] = t->ignored[2 * row + 1] = -1;
    vec3 ends[2] = {zero3(), zero3()};
    if (turn < turns) {
        placed_wedge w;
        (void)place_wedge(&t->surfaces.faces, &t->wedges,
                          step_of_turn(t, row, cells, turn) / STEP_KINDS, &w);
        vec3 center =
            nearest_on_edge(&w, read_point(t->points, RG_FLOAT32, row * (t->depth + 2) + turn + 1));
        for (int k = 0; k < 2; k++)
            ends[k] = add_scaled(center,
                                 toward_chord_end(w.frame.tangent.unit, w.frame.normal,
                                                  w.frame.exterior, t->chord % ARC_CHORDS, k),
                                 w.slack * (RG_ARC_RADIUS / RG_SLACK));
    }
    write_point(t->starts, RG_FLOAT32, row, ends[0]);
    write_point(t->ends, RG_FLOAT32, row, ends[1]);
}

RG_TASK(aim_trial_chord, trials)

RG_KERNEL void judge_trial_chord(const trials *t, int64_t row) {
    if (t->active[row] && t->last_hit[row] >= 0)
        table_row(&t->table, row)[ROW_TURNS] = -1;
}

RG_TASK(judge_trial_chord, trials)

RG_KERNEL void end_trial_round(const trials *t, int64_t index) {
    (void)index;
    *t->found.unfinished = *t->table.count > t->table.capacity;
    *t->table.count = 0;
}

RG_TASK(end_trial_round, trials)

#if RG_HOST
#include "scene/search.h"

/* A device cannot be asked when it is done. It gets rounds for this many trials a row of results.
 */
enum { DEVICE_TRIALS_PER_ROW = 32, COINCIDENT_FACES = 3 };

static void sort_receivers(const rg_job *job, trials *t, rg_arena *arena) {
    const rg_box *bounds = &((const rg_scene *)job->object)->world.bounds;
    vec3 low = make3(bounds->low[0], bounds->low[1], bounds->low[2]);
    vec3 size = sub(make3(bounds->high[0], bounds->high[1], bounds->high[2]), low);
    receiver_sorting s = {t->surfaces.faces, t->receivers, t->owners, low,
                          (1 << MORTON_BITS) / largest_component(size)};
    s.keys = t->rx_keys = RG_TAKE(arena, uint64_t, t->rx_count);
    s.order = t->rx_order = RG_TAKE(arena, int32_t, t->rx_count);
    s.boxes = RG_TAKE(arena, rg_extent, t->rx_count);
    launch_key_receiver(arena, t->rx_count, &s);
    rg_sort_in_place(s.keys, s.order, t->rx_count, OWNER_SHIFT + (t->owners ? 32 : 0), arena);
    launch_box_receiver(arena, t->rx_count, &s);
    t->rx_levels = rg_stack_boxes(s.boxes, t->rx_count, arena);
}

static void reserve_trials(trials *t, int64_t rows, rg_arena *arena) {
    t->table = rg_new_table(rows, ROW_STEPS + t->depth, arena);
    t->mirrors = RG_TAKE(arena, int32_t, rows * t->depth);
    t->points = RG_TAKE(arena, float, rows * 3 * (t->depth + 2));
    t->starts = RG_TAKE(arena, float, rows * 3);
    t->ends = RG_TAKE(arena, float, rows * 3);
    t->ignored = RG_TAKE(arena, int32_t, rows * 2);
    t->last_hit = RG_TAKE(arena, int32_t, rows);
    t->active = RG_TAKE(arena, uint8_t, rows);
    t->hits.capacity = t->transparent ? COINCIDENT_FACES * t->depth : 0;
    t->hits.ids = RG_TAKE(arena, int32_t, rows * t->hits.capacity);
    t->hits.t = RG_TAKE(arena, float, rows * t->hits.capacity);
}

static rg_status test_trials(const rg_job *job, trials *t, rg_arena *arena) {
    rg_job rows = *job;
    rows.rows = rg_rows_to_visit(&t->table, arena);
    rows.watch.span = 0;
    rg_segment_rules rules = {
        .spares_end = {true, true},
        .crosses_once = true,
        .least_size = (float)t->surfaces.faces.least_size,
        .ignored = {t->ignored, .groups = t->surfaces.faces.surface, .stride = 2, .width = 2},
        .lists_hits = true,
        .lists = t->hits};
    rg_ray_batch batch = {&((const rg_scene *)job->object)->world,
                          RG_FLOAT32,
                          {t->starts, .length = rows.rows, .width = 3},
                          {t->ends, .length = rows.rows, .width = 3},
                          .active = {t->active, .length = rows.rows, .width = 1},
                          .id = t->last_hit,
                          .segments = &rules};
    for (t->leg = 0; t->leg <= t->depth; t->leg++) {
        launch_aim_trial_leg(arena, rows.rows, t);
        RG_TRY(rg_search_rows(&rows, &batch, &RG_TASK_OF(judge_trial_leg), t, arena));
    }
    for (t->chord = 0; t->wedges.count && t->chord < ARC_CHORDS * t->order; t->chord++) {
        launch_aim_trial_chord(arena, rows.rows, t);
        RG_TRY(rg_search_rows(&rows, &batch, &RG_TASK_OF(judge_trial_chord), t, arena));
    }
    launch_keep_trial(arena, rows.rows, t);
    return RG_OK;
}

rg_status rg_try_sequences(const rg_job *job, const rg_faces *faces, const rg_found_paths *found,
                           rg_arena *arena) {
    const rg_port_data *ports = job->ports;
    int64_t sequences = rg_dim(&job->dims, 'Q');
    trials t = {rg_outline_surfaces(faces, arena),
                rg_wedges_at(ports + TRIAL_WEDGES),
                ports[TRIAL_TX].value,
                ports[TRIAL_RX].value,
                ports[TRIAL_SEQUENCES].value,
                ports[TRIAL_TRANSPARENT].value,
                ports[TRIAL_TX].length,
                ports[TRIAL_RX].length,
                (int)rg_dim(&job->dims, 'K'),
                (int)job->options[TRIAL_DEPTH],
                (int)rg_dim(&job->dims, 'O'),
                .keeps_line_of_sight = job->options[TRIAL_LINE_OF_SIGHT] != 0,
                .solids = ports[TRIAL_SOLIDS].value,
                .sites = ports[TRIAL_SITES].value,
                .owners = ports[TRIAL_OWNERS].value,
                .found = *found};
    t.wedges.shadow_only = job->options[TRIAL_SHADOW_ONLY] != 0;
    sort_receivers(job, &t, arena);
    t.progress = RG_TAKE(arena, int32_t, sequences);
    rg_fill(arena, t.progress, 0, (size_t)sequences * sizeof(int32_t));
    int64_t pairs = RG_MAX(sequences * t.rx_count, 1);
    int64_t most = RG_MIN(pairs, arena->queue ? 1 << 18 : 1 << 15);
    int64_t rounds = (RG_MIN(pairs, DEVICE_TRIALS_PER_ROW * found->table.capacity) - 1) / most + 1;
    reserve_trials(&t, most, arena);
    for (int64_t round = 1; !arena->measuring; round++) {
        RG_TRY(rg_launch_long(arena, &RG_TASK_OF(propose_trials), sequences, &t,
                              &(rg_watch){job->watch.context, job->watch.start, 0}));
        RG_TRY(test_trials(job, &t, arena));
        launch_end_trial_round(arena, 1, &t);
        if (arena->queue ? round >= rounds : !*found->unfinished)
            break;
    }
    return RG_OK;
}
#endif
