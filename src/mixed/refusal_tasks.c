/* On a CUDA device, a refused step spoils only its own results, and later steps go on from those.
 * So all steps report to one record of the query's, which then decides about the query's results.
 */
#include "backend/check.h"
#include "backend/task.h"
#include "mixed/steps.h"

typedef struct handing_on {
    const rg_deferred_error *of_steps;
    rg_deferred_error *of_caller;
    int32_t *gate;
} handing_on;

RG_KERNEL void hand_on_refusal(const handing_on *h, int64_t index) {
    rg_verdict verdict = {h->gate + index, h->of_caller, *h->of_steps};
    if (verdict.error.problem)
        rg_refuse(&verdict, verdict.error.index);
}

RG_TASK(hand_on_refusal, handing_on)

#if RG_HOST
typedef struct rg_refusals {
    rg_deferred_error record;
    int32_t own_gate, last_gate; /* of the query's own checks, and of its results */
} rg_refusals;

void rg_start_refusals(rg_steps *steps) {
    rg_refusals *r = steps->refusals = rg_arena_take(&steps->arena, sizeof *r);
    steps->queue.gate = NULL;
    rg_fill(&steps->arena, r, 0, sizeof *r);
    steps->queue.gate = &r->own_gate;
    steps->queue.deferred = steps->context.deferred = &r->record;
}

void rg_vouch_for(rg_steps *steps, const void *arrays, size_t bytes) {
    rg_refusals *r = steps->refusals;
    if (!r)
        return;
    steps->queue.gate = NULL;
    launch_hand_on_refusal(&steps->arena, 1,
                           &(handing_on){&r->record, steps->outer->deferred, &r->last_gate});
    steps->queue.gate = &r->last_gate;
    rg_array results[RG_MAX_ARRAYS];
    memcpy(results, arrays, bytes);
    rg_spoil_if_refused(results, (int)(bytes / sizeof *results), &steps->arena);
}
#endif
