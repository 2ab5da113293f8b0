#include "backend/check.h"
#include "backend/task.h"

typedef struct masked {
    const void *values;
    const uint8_t *active;
    int64_t per_flag;
    rg_dtype dtype;
    int32_t least, most;
} masked;

RG_KERNEL bool is_skipped(const masked *m, int64_t i) {
    return m->active && !m->active[i / m->per_flag];
}

RG_KERNEL bool index_in_range(const masked *m, int64_t i) {
    int32_t index = ((const int32_t *)m->values)[i];
    return ((index >= m->least) & (index <= m->most)) || is_skipped(m, i);
}

RG_CHECK(index_in_range, masked)

RG_KERNEL bool at_least_zero(const masked *m, int64_t i) {
    return !(rg_read_real(m->values, m->dtype, i) < 0) || is_skipped(m, i);
}

RG_CHECK(at_least_zero, masked)

typedef struct offsets {
    const int32_t *values;
    int64_t count, total;
} offsets;

RG_KERNEL bool offset_in_order(const offsets *o, int64_t i) {
    return (i ? o->values[i] >= o->values[i - 1] : o->values[0] == 0) &&
           (i + 1 < o->count || o->values[i] == o->total);
}

RG_CHECK(offset_in_order, offsets)

enum { SPOILERS = 4096 };

typedef struct spoiling {
    const int32_t *gate;
    int count;
    struct {
        uint8_t *data;
        size_t bytes;
        uint8_t byte;
    } results[RG_MAX_ARRAYS];
} spoiling;

RG_KERNEL void spoil_results(const spoiling *s, int64_t first) {
    for (int k = 0; *s->gate && k < s->count; k++)
        for (size_t i = (size_t)first; i < s->results[k].bytes; i += SPOILERS)
            s->results[k].data[i] = s->results[k].byte;
}

RG_TASK(spoil_results, spoiling)

#if RG_HOST
#include <stdatomic.h>

rg_verdict rg_prepare_verdict(rg_arena *arena, const char *array, const char *problem) {
    rg_queue *queue = arena->queue;
    if (!queue->gate) {
        int32_t *gate = rg_arena_take(arena, sizeof *gate);
        rg_fill(arena, gate, 0, sizeof *gate);
        queue->gate = gate;
    }
    return (rg_verdict){queue->gate, queue->deferred, {queue->operation, array, 0, problem}};
}

void rg_spoil_if_refused(const rg_array *results, int count, rg_arena *arena) {
    spoiling s = {arena->queue->gate, count};
    for (int k = 0; k < count; k++) {
        s.results[k].data = results[k].data;
        s.results[k].bytes = rg_array_bytes(&results[k]);
        s.results[k].byte = results[k].dtype == RG_BOOL ? 0 : 0xff;
    }
    arena->queue->gate = NULL;
    launch_spoil_results(arena, s.gate ? SPOILERS : 0, &s);
}

static masked with_mask(const rg_array *array, const rg_array *active) {
    int64_t flags = active ? rg_element_count(active) : 0;
    return (masked){array->data, flags ? active->data : NULL,
                    flags ? rg_element_count(array) / flags : 1, array->dtype};
}

typedef struct index_survey {
    const int32_t *values;
    uint32_t least, span;
    atomic_bool is_suspect;
} index_survey;

static void survey_indices(void *data, int64_t begin, int64_t end) {
    index_survey *s = data;
    const uint32_t *values = (const uint32_t *)s->values, least = s->least, span = s->span;
    uint32_t signs = 0;
    for (int64_t i = begin; i < end; i++) /* without comparisons, which SSE2 has few of */
        signs |= (values[i] - least) | (span - (values[i] - least));
    if (signs >> 31)
        atomic_store(&s->is_suspect, true);
}

/* Most arrays are plainly fine, whatever their mask. */
static bool may_be_out_of_range(const masked *m, int64_t count) {
    enum { LEAST_GRAIN = 1 << 16 };
    index_survey s = {m->values, (uint32_t)m->least, (uint32_t)m->most - (uint32_t)m->least};
    (void)rg_for_each(count, rg_grain(count, LEAST_GRAIN, INT32_MAX), survey_indices, &s, NULL);
    return m->most < m->least || atomic_load(&s.is_suspect);
}

rg_status rg_check_indices(const rg_array *array, const char *name, int32_t least, int64_t bound,
                           const rg_array *active, rg_arena *arena) {
    masked m = with_mask(array, active);
    m.least = least;
    m.most = (int32_t)RG_MIN(bound - 1, INT32_MAX);
    if (rg_device_of(arena) == RG_CPU && !may_be_out_of_range(&m, rg_element_count(array)))
        return RG_OK;
    int64_t bad =
        find_not_index_in_range(arena, rg_element_count(array), &m, name, "is out of range");
    if (bad < 0)
        return RG_OK;
    return RG_FAIL(RG_INVALID_ARGUMENT,
                   "%s[%s] is %d, out of range: it must be at least %d and less than %lld", name,
                   rg_position_of(array, bad).text, ((const int32_t *)array->data)[bad], least,
                   (long long)bound);
}

rg_status rg_check_not_negative(const rg_array *array, const char *name, const rg_array *active,
                                rg_arena *arena) {
    masked m = with_mask(array, active);
    int64_t bad =
        find_not_at_least_zero(arena, rg_element_count(array), &m, name, "must not be negative");
    if (bad < 0)
        return RG_OK;
    return RG_FAIL(RG_INVALID_ARGUMENT, "%s[%s] is %g, but must not be negative", name,
                   rg_position_of(array, bad).text, rg_read_real(array->data, array->dtype, bad));
}

rg_status rg_check_offsets(const rg_array *array, const char *name, int64_t total,
                           rg_arena *arena) {
    offsets o = {array->data, array->shape[0], total};
    int64_t bad = find_not_offset_in_order(arena, o.count, &o, name,
                                           "must start at 0, never decrease and end at the total");
    if (o.count && bad < 0)
        return RG_OK;
    if (!o.count || o.values[0] != 0 || o.values[o.count - 1] != total)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s must start at 0 and end at %lld", name,
                       (long long)total);
    return RG_FAIL(RG_INVALID_ARGUMENT, "%s must not decrease, but %s[%lld] is %d after %d", name,
                   name, (long long)bad, o.values[bad], o.values[bad - 1]);
}
#endif
