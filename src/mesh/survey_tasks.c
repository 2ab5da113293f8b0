/* Bounds and checks coordinates on any device. */
#include "accel/tree.h"
#include "backend/atomic.h"
#include "backend/task.h"
#include "mesh/check.h"

enum { POINTS_PER_THREAD = 32, FIRST_BAD = 6, WORDS };

typedef struct survey {
    const void *values;
    const uint8_t *used;
    int64_t count;
    rg_dtype dtype;
    uint64_t *words; /* ordered: negated lows, then highs; then the complement of an index */
} survey;

RG_KERNEL void survey_points(const survey *s, int64_t thread) {
    double most[6] = {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
    for (int64_t point = thread * POINTS_PER_THREAD; point < (thread + 1) * POINTS_PER_THREAD;
         point++)
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            int64_t i = 3 * point + axis;
            if (i >= s->count)
                continue;
            double value = rg_read_real(s->values, s->dtype, i);
            if (!(fabs(value) <= RG_MAX_COORDINATE))
                rg_raise_word(&s->words[FIRST_BAD], ~(uint64_t)i);
            if (s->used && !s->used[point])
                continue;
            most[axis] = RG_MAX(-value, most[axis]);
            most[3 + axis] = RG_MAX(value, most[3 + axis]);
        }
    for (int k = 0; k < 6; k++)
        rg_raise_word(&s->words[k], rg_ordered_word(most[k]));
}

RG_TASK(survey_points, survey)

#if RG_HOST
typedef struct surveying {
    survey survey;
    uint64_t words[WORDS];
} surveying;

static rg_status run_survey(void *data, rg_arena *arena) {
    surveying *s = data;
    int64_t per_thread = (int64_t)3 * POINTS_PER_THREAD;
    s->survey.words = arena->queue ? rg_arena_take(arena, sizeof s->words) : s->words;
    rg_fill(arena, s->survey.words, 0, sizeof s->words);
    launch_survey_points(arena, (s->survey.count + per_thread - 1) / per_thread, &s->survey);
    return rg_read_back(arena, s->words, s->survey.words, sizeof s->words);
}

rg_status rg_survey_points(const rg_array *array, const uint8_t *used, rg_buffer *scratch,
                           rg_bounds *bounds, int64_t *first_bad) {
    surveying s = {{array->data, used, rg_element_count(array), array->dtype}};
    RG_TRY(rg_device_wait(array->device));
    RG_TRY(rg_do_work(array->device, scratch, run_survey, &s));
    *bounds = rg_empty_bounds();
    for (int axis = 0; axis < 3 && s.survey.count; axis++) {
        bounds->low[axis] = -rg_ordered_value(s.words[axis]);
        bounds->high[axis] = rg_ordered_value(s.words[3 + axis]);
    }
    *first_bad = (int64_t)~s.words[FIRST_BAD];
    return RG_OK;
}
#endif
