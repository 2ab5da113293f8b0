#include "backend/check.h"
#include "backend/task.h"
#include "mixed/winners.h"

RG_KERNEL bool wins(const rg_winners *w, int64_t ray) {
    return (uint64_t)(w->shapes[ray] - w->first_shape) < (uint64_t)w->shape_count;
}

RG_KERNEL void list_winners(const rg_winners *w, int64_t ray) {
    bool won = wins(w, ray);
    w->own_ids[ray] = (int32_t)(w->ids[ray] - w->first_id) | ((int32_t)won - 1);
    if (w->won)
        w->won[ray] = won;
}

RG_TASK(list_winners, rg_winners)

RG_KERNEL bool id_of_winner(const rg_winners *w, int64_t ray) {
    return (!wins(w, ray)) | ((uint64_t)(w->ids[ray] - w->first_id) < (uint64_t)w->id_count);
}

RG_CHECK(id_of_winner, rg_winners)

typedef struct winning_rows {
    void *target;
    const void *source;
    const uint8_t *won;
    bool is_double;
} winning_rows;

RG_KERNEL void copy_winners(const winning_rows *c, int64_t ray) {
    if (c->won && !c->won[ray])
        return;
    if (c->is_double)
        ((uint64_t *)c->target)[ray] = ((const uint64_t *)c->source)[ray];
    else
        ((uint32_t *)c->target)[ray] = ((const uint32_t *)c->source)[ray];
}

RG_TASK(copy_winners, winning_rows)

#if RG_HOST
void rg_list_winners(const rg_winners *winners, int64_t rays, rg_arena *arena) {
    launch_list_winners(arena, rays, winners);
}

rg_status rg_check_winners(const rg_winners *winners, int64_t rays, const char *name,
                           rg_arena *arena) {
    static const char problem[] = "does not fit shape_id in this scene";
    if (find_not_id_of_winner(arena, rays, winners, name, problem) < 0)
        return RG_OK;
    return RG_FAIL(RG_INVALID_ARGUMENT, "%s %s", name, problem);
}

void rg_copy_winners(rg_array target, rg_array source, const uint8_t *won, rg_arena *arena) {
    launch_copy_winners(arena, target.dtype ? rg_element_count(&target) : 0,
                        &(winning_rows){target.data, source.data, won, target.dtype == RG_FLOAT64});
}
#endif
