/* Copies a run of channels, repeating the last one as needed. */
#include "backend/task.h"

typedef struct channel_copy {
    const scalar *source;
    scalar *target;
    int64_t given, first, count;
    bool is_vjp;
} channel_copy;

RG_KERNEL void copy_channels(const channel_copy *c, int64_t index) {
    for (int64_t k = 0; c->is_vjp && k < c->given; k++)
        c->target[index * c->given + k] = 0;
    for (int64_t k = 0; k < c->count; k++) {
        int64_t from = index * c->given + RG_MIN(c->first + k, c->given - 1),
                to = index * c->count + k;
        if (c->is_vjp)
            c->target[from] += c->source[to];
        else
            c->target[to] = c->source[from];
    }
}

RG_TASK(copy_channels, channel_copy)

#if RG_HOST
rg_status RG_ENTRY(rg_copy_channels)(const rg_job *job, rg_arena *arena) {
    bool is_vjp = job->pass == RG_VJP, forward = job->pass == RG_FORWARD;
    const rg_port_data *source = &job->ports[is_vjp], *target = &job->ports[!is_vjp];
    channel_copy c = {forward ? source->value : source->derivative,
                      forward ? target->value : target->derivative,
                      job->ports[0].width,
                      (int64_t)job->options[0],
                      job->ports[1].width,
                      is_vjp};
    return rg_launch_rows(arena, &RG_TASK_OF(copy_channels), job, &c);
}
#endif
