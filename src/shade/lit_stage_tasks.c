#include "shade/lit_stage.h"

#include "backend/task.h"
#include "raygrad/lights.h"

typedef struct lamp_group {
    const int32_t *sums;
    int32_t *gradients;
    int64_t group_words, frame_words;
} lamp_group;

RG_KERNEL void spread_lamp_group(const lamp_group *g, int64_t word) {
    g->gradients[word / g->group_words * g->frame_words + word % g->group_words] = g->sums[word];
}

RG_TASK(spread_lamp_group, lamp_group)

#if RG_HOST
#include "backend/stage.h"

rg_status rg_resolve_lamps(bool has_shadows, int64_t frames, rg_dims *dims) {
    int64_t own = rg_dim(dims, LIT_LAMP_FRAMES), lamps = rg_dim(dims, LIT_LAMP_COUNT);
    int64_t batch = dims->batch_ndim ? dims->batch[0] : 1, rows = rg_dim(dims, 'N');
    if (own != 1 && own != batch)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "lamps has %lld frames, so the rows need that as their first dimension",
                       (long long)own);
    if (lamps > RG_MOST_LAMPS || rows > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "a call is limited to 2^20 lamps and 2^31 rows");
    int64_t words = (lamps + 31) / 32;
    if (has_shadows && (rg_dim(dims, 'W') != words || rg_dim(dims, 'P') != rows))
        return RG_FAIL(RG_INVALID_ARGUMENT, "shadows must have shape [%lld,%lld]", (long long)words,
                       (long long)rows);
    rg_set_dim(dims, 'K', RG_LAMP_KINDS);
    rg_set_dim(dims, LIT_FRAMES, own == 1 && frames == 1 ? 1 : batch);
    return RG_OK;
}

rg_status rg_run_lit(const rg_stage *stage, int color, const rg_job *job, rg_arena *arena) {
    const rg_port_data *lamps = &job->ports[LIT_LAMPS];
    int64_t count = rg_dim(&job->dims, LIT_LAMP_COUNT);
    rg_job own = *job;
    own.options[LIT_GROUP_FIRST] = own.options[LIT_GROUP_ONLY] = 0;
    own.wanted &= count ? UINT32_MAX : ~RG_BIT(LIT_LAMPS);
    if (job->pass != RG_VJP || !(own.wanted & RG_BIT(LIT_LAMPS)))
        return rg_run_stage(stage, &own, arena);

    int64_t words = RG_LAMP_WIDTH * (int64_t)rg_dtype_size(job->precision) / 4;
    int32_t *sums =
        rg_arena_take(arena, (size_t)(lamps->length * LIT_GROUP * words) * sizeof *sums);
    own.ports[LIT_LAMPS].derivative = sums;
    for (int64_t first = 0; first < count; first += LIT_GROUP) {
        int64_t size = RG_MIN(count - first, (int64_t)LIT_GROUP);
        own.ports[LIT_LAMPS].width = (int32_t)size * RG_LAMP_WIDTH;
        own.options[LIT_GROUP_FIRST] = (double)first;
        own.watch.span = job->watch.span * (double)size / (double)count;
        own.watch.start = job->watch.start + job->watch.span * (double)first / (double)count;
        RG_TRY(rg_run_stage(stage, &own, arena));
        if (arena->measuring)
            return RG_OK; /* the first group needs most */
        lamp_group group = {sums, (int32_t *)lamps->derivative + first * words, size * words,
                            count * words};
        launch_spread_lamp_group(arena, lamps->length * group.group_words, &group);
        own.outputs = RG_BIT(color);
        own.wanted = RG_BIT(color) | RG_BIT(LIT_LAMPS);
        own.options[LIT_GROUP_ONLY] = 1;
    }
    return RG_OK;
}
#endif
