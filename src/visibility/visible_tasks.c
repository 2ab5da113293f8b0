/* The operations visible and visible_pair. */
#include "backend/task.h"
#include "visibility/sight.h"

/* Without ids, `visible` comes in holding whether each is blocked. */
typedef struct sight_lines {
    uint8_t *visible;
    int32_t *ids;
} sight_lines;

RG_KERNEL void judge_sight(const sight_lines *lines, int64_t begin, int64_t end) {
    uint8_t *restrict visible = lines->visible;
    int32_t *restrict ids = lines->ids;
    for (int64_t i = begin; !ids && i < end; i++)
        visible[i] ^= 1;
    for (int64_t i = begin; ids && visible && i < end; i++)
        visible[i] = ids[i] < 0;
    for (int64_t i = begin; ids && i < end; i++)
        ids[i] |= -(ids[i] == RG_INERT_SEGMENT);
}

RG_RANGE_TASK(judge_sight, sight_lines)

#if RG_HOST
#include "scene/search.h"

float rg_least_point_size(const rg_scene *scene) {
    const double *origin = scene->world.origin;
    return (float)(RG_MAX(RG_MAX(fabs(origin[0]), fabs(origin[1])), fabs(origin[2])) * 0x1p-29);
}

rg_segment_rules rg_sight_rules(const rg_job *job, const rg_port_data *sight, int32_t lists) {
    const rg_port_data *ignore = &sight[SIGHT_IGNORE];
    rg_segment_rules rules = {.spares_end = {true, true},
                              .least_size = rg_least_point_size(job->object)};
    if (ignore->value && ignore->width)
        rules.ignored = (rg_ignore_lists){.ids = ignore->value,
                                          .groups = sight[SIGHT_GROUPS].value,
                                          .stride = ignore->broadcast ? 0 : ignore->width,
                                          .width = ignore->width / RG_MAX(lists, 1)};
    return rules;
}

/* Starts are the job's first port. */
static rg_status look(const rg_job *job, int end_port, int sight_port, void *visible, void *blocker,
                      rg_arena *arena) {
    if (!visible && !blocker)
        return RG_OK;
    rg_segment_rules rules = rg_sight_rules(job, job->ports + sight_port, 1);
    rg_ray_batch batch = {.world = &((const rg_scene *)job->object)->world,
                          .precision = job->precision,
                          .origins = job->ports[0],
                          .directions = job->ports[end_port],
                          .active = job->ports[sight_port + SIGHT_ACTIVE],
                          .blocked = blocker ? NULL : visible,
                          .id = blocker,
                          .segments = &rules};
    return rg_search_rows(job, &batch, &RG_TASK_OF(judge_sight), &(sight_lines){visible, blocker},
                          arena);
}

rg_status rg_find_visible(const rg_job *job, rg_arena *arena) {
    return look(job, LOOK_END, LOOK_SIGHT, job->ports[LOOK_VISIBLE].value,
                job->ports[LOOK_BLOCKER].value, arena);
}

const rg_op rg_op_visible = {.name = "visible",
                             .independent_rows = true,
                             .holder = &rg_scene_holder,
                             .arrays = {{"start", "N,3"},
                                        {"end", "N,3"},
                                        RG_SIGHT_ARRAYS("N,K"),
                                        {"visible", "N", RG_OUTPUT, RG_FLAG},
                                        {"blocker", "N", RG_OUTPUT, RG_INDEX}},
                             .stages = {{.procedure = rg_find_visible,
                                         .rows = 'N',
                                         .ports = {{RG_READS, LOOK_START},
                                                   {RG_READS, LOOK_END},
                                                   RG_SIGHT_PORTS(LOOK_SIGHT),
                                                   {RG_WRITES, LOOK_VISIBLE},
                                                   {RG_WRITES, LOOK_BLOCKER}}}}};

RG_TYPED_QUERY(rg_scene_visible, visible, rg_scene, rg_visibility)

enum {
    END_A = LOOK_START + 1,
    END_B,
    PAIR_SIGHT,
    VISIBLE_A = PAIR_SIGHT + SIGHT_ARRAYS,
    VISIBLE_B
};

static rg_status find_visible_pair(const rg_job *job, rg_arena *arena) {
    rg_job half = *job;
    half.watch.span /= 2;
    for (int k = 0; k < 2; k++) {
        RG_TRY(look(&half, END_A + k, PAIR_SIGHT, job->ports[VISIBLE_A + k].value, NULL, arena));
        half.watch.start += half.watch.span;
    }
    return RG_OK;
}

const rg_op rg_op_visible_pair = {.name = "visible_pair",
                                  .independent_rows = true,
                                  .holder = &rg_scene_holder,
                                  .arrays = {{"start", "N,3"},
                                             {"end_a", "N,3"},
                                             {"end_b", "N,3"},
                                             RG_SIGHT_ARRAYS("N,K"),
                                             {"visible_a", "N", RG_OUTPUT, RG_FLAG},
                                             {"visible_b", "N", RG_OUTPUT, RG_FLAG}},
                                  .stages = {{.procedure = find_visible_pair,
                                              .rows = 'N',
                                              .ports = {{RG_READS, LOOK_START},
                                                        {RG_READS, END_A},
                                                        {RG_READS, END_B},
                                                        RG_SIGHT_PORTS(PAIR_SIGHT),
                                                        {RG_WRITES, VISIBLE_A},
                                                        {RG_WRITES, VISIBLE_B}}}}};

RG_TYPED_QUERY(rg_scene_visible_pair, visible_pair, rg_scene, rg_pair_visibility)
#endif
