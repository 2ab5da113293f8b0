#include "visibility/rounds.h"

#include "scene/search.h"

typedef struct scratch {
    const rg_rounds *rounds;
    const rg_job *job;
    size_t point_bytes;
    char *starts, *ends;
    int32_t *rows, *ids;
    uint8_t *blocked;
} scratch;

static void run_range(void *data, int64_t begin, int64_t end) {
    const scratch *s = data;
    const rg_rounds *rounds = s->rounds;
    rg_round round = {.job = s->job,
                      .first = begin,
                      .rows = s->rows + begin,
                      .starts = s->starts + (size_t)begin * s->point_bytes,
                      .ends = s->ends + (size_t)begin * s->point_bytes,
                      .ids = s->ids + begin};
    rg_segment_rules rules =
        rg_sight_rules(s->job, s->job->ports + rounds->sight_port, rounds->lists);
    rg_ray_batch batch = {.world = &((const rg_scene *)s->job->object)->world,
                          .precision = s->job->precision,
                          .origins = {round.starts},
                          .directions = {round.ends},
                          .blocked = rounds->needs_blockers ? NULL : s->blocked + begin,
                          .id = round.ids,
                          .segments = &rules};
    rules.ignored.rows = round.rows;
    if (rules.ignored.ids)
        rules.ignored.ids += begin * rules.ignored.stride;
    for (rounds->open(&round, end); round.count; round.number++) {
        rounds->aim(&round);
        rg_search_rays(&batch, 0, round.count);
        for (int32_t i = 0; batch.blocked && i < round.count; i++)
            round.ids[i] = batch.blocked[i] - 1;
        rounds->settle(&round);
        if (rules.ignored.ids && rounds->lists > 1)
            rules.ignored.ids += rules.ignored.width;
    }
}

rg_status rg_run_rounds(const rg_rounds *rounds, const rg_job *job, rg_arena *arena) {
    if (arena->queue) {
        rg_lone_rounds lone = {*job, ((const rg_scene *)job->object)->world,
                               rg_sight_rules(job, job->ports + rounds->sight_port, rounds->lists),
                               !rounds->needs_blockers, rounds->lists > 1};
        return rg_launch_rows(arena, rounds->task, job, &lone);
    }
    size_t rows = (size_t)job->rows;
    scratch s = {rounds, job, 3 * rg_dtype_size(job->precision)};
    s.starts = rg_arena_take(arena, rows * s.point_bytes);
    s.ends = rg_arena_take(arena, rows * s.point_bytes);
    s.rows = rg_arena_take(arena, rows * sizeof *s.rows);
    s.ids = rg_arena_take(arena, rows * sizeof *s.ids);
    s.blocked = rg_arena_take(arena, rows);
    return arena->measuring ? RG_OK : rg_for_each_search(job, NULL, run_range, &s);
}
