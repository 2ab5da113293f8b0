/* Checks of the values in arrays, on any device.
 *
 * On the host a check gives its verdict at once. On a CUDA device it is enqueued and seems to pass;
 * a bad value then stops the call's later tasks, and is described in its rg_deferred_error. Only a
 * query can be checked there. In a *_tasks.c file,
 *
 *   RG_KERNEL bool NAME(const TYPE *arguments, int64_t index) { return whether all is well; }
 *   RG_CHECK(NAME, TYPE)
 *
 * gives the host the function below, which returns the first index that it knows to be bad, or -1.
 * The strings must be static; together they say what is wrong.
 *
 *   int64_t find_not_NAME(arena, count, arguments, const char *array, const char *problem) */
#ifndef RG_BACKEND_CHECK_H
#define RG_BACKEND_CHECK_H

#include "backend/atomic.h"
#include "backend/backend.h"

typedef struct rg_verdict {
    int32_t *gate;
    rg_deferred_error *record, error;
} rg_verdict;

/* Takes the call's gate from the arena if it has none yet. */
rg_verdict rg_prepare_verdict(rg_arena *arena, const char *array, const char *problem);

RG_KERNEL void rg_refuse(const rg_verdict *verdict, int64_t index) {
    rg_deferred_error *record = verdict->record;
    if (rg_exchange(verdict->gate, 1) || !record || *(const char *volatile *)&record->problem)
        return;
    record->operation = verdict->error.operation;
    record->array = verdict->error.array;
    record->index = index;
    rg_publish(&record->problem, verdict->error.problem);
}

#if RG_HOST
#define RG_FINDER(name, type)                                                                      \
    static int64_t find_not_##name(rg_arena *arena, int64_t count, const type *arguments,          \
                                   const char *array, const char *problem) {                       \
        const type own = *arguments;                                                               \
        if (rg_device_of(arena) != RG_CPU) {                                                       \
            name##_check check = {rg_prepare_verdict(arena, array, problem), own};                 \
            launch_check_##name(arena, count, &check);                                             \
            return -1;                                                                             \
        }                                                                                          \
        int32_t suspect = 0;                                                                       \
        for (int64_t i = 0; i < count; i++) /* no early exit, so that it vectorizes */             \
            suspect |= !name(&own, i);                                                             \
        for (int64_t i = 0; suspect && i < count; i++)                                             \
            if (!name(&own, i))                                                                    \
                return i;                                                                          \
        return -1;                                                                                 \
    }
#else
#define RG_FINDER(name, type)
#endif

#define RG_CHECK(name, type)                                                                       \
    typedef struct name##_check {                                                                  \
        rg_verdict verdict;                                                                        \
        type arguments;                                                                            \
    } name##_check;                                                                                \
    RG_KERNEL void check_##name(const name##_check *c, int64_t index) {                            \
        if (!name(&c->arguments, index))                                                           \
            rg_refuse(&c->verdict, index);                                                         \
    }                                                                                              \
    RG_TASK(check_##name, name##_check)                                                            \
    RG_FINDER(name, type)

/* ---- Common checks. `arena` is NULL for arrays that are known to be the host's. ---- */

/* That a vector of int32 starts at 0, never decreases, and ends at `total`. */
rg_status rg_check_offsets(const rg_array *array, const char *name, int64_t total, rg_arena *arena);

/* In these two, `active` is NULL or has a flag for each row or one for all; false skips a row. */
rg_status rg_check_indices(const rg_array *array, const char *name, int32_t least, int64_t bound,
                           const rg_array *active, rg_arena *arena);
rg_status rg_check_not_negative(const rg_array *array, const char *name, const rg_array *active,
                                rg_arena *arena);

/* Ends a call on a device: if a check has failed, fills these arrays with NaN, -1 or false. */
void rg_spoil_if_refused(const rg_array *results, int count, rg_arena *arena);

#endif
