/* Refuses a system that would make the game read or write out of bounds. */
#include "backend/check.h"
#include "backend/task.h"
#include "flame/ports.h"
#include "raygrad/flame.h"

typedef struct listing {
    const int32_t *programs, *code;
    const void *constants, *start;
    int64_t iterators, instructions, constant_count;
    rg_dtype precision;
    int32_t callbacks;
    bool needs_slopes;
} listing;

RG_KERNEL bool is_below(int64_t value, int64_t bound) { return value >= 0 && value < bound; }

RG_KERNEL bool constant_is_below(const listing *l, int64_t index, int32_t bound) {
    double value =
        is_below(index, l->constant_count) ? rg_read_real(l->constants, l->precision, index) : -1;
    return value >= 0 && value < bound;
}

RG_KERNEL bool sound_flame_instruction(const listing *l, int64_t index) {
    const int32_t *i = l->code + index * INSTRUCTION_WORDS;
    for (int k = 1; k < 4; k++)
        if (!is_below(i[k], RG_FLAME_REGISTERS))
            return false;
    if (i[0] == RG_FLAME_RANDOM)
        return constant_is_below(l, i[4], 1 << 16);
    if (i[0] == RG_FLAME_CALLBACK)
        return i[1] + 3 <= RG_FLAME_REGISTERS && constant_is_below(l, i[4], l->callbacks) &&
               constant_is_below(l, (int64_t)i[4] + 1, MOST_CALLBACK_PARAMETERS + 1) &&
               i[4] + 2 + rg_read_real(l->constants, l->precision, i[4] + 1) <=
                   (double)l->constant_count;
    return is_below(i[0], RG_FLAME_OPCODES) &&
           is_below(i[4], i[0] <= RG_FLAME_INTO ? l->constant_count : RG_FLAME_REGISTERS);
}
RG_CHECK(sound_flame_instruction, listing)

RG_KERNEL bool sound_flame_program(const listing *l, int64_t k) {
    const int32_t *range = l->programs + k * 4;
    for (int i = 0; i < 4; i += 2)
        if (range[i] < 0 || range[i] > range[i + 1] || range[i + 1] > l->instructions)
            return false;
    return !l->needs_slopes || (range[0] < range[1]) == (range[2] < range[3]);
}
RG_CHECK(sound_flame_program, listing)

RG_KERNEL bool flame_can_start(const listing *l, int64_t index) {
    while (index < l->iterators && !(rg_read_real(l->start, l->precision, index) > 0))
        index++;
    return index < l->iterators;
}
RG_CHECK(flame_can_start, listing)

#if RG_HOST
#include "camera/checks.h"
#include "flame/callbacks.h"
#include "flame/checks.h"

#define REQUIRE_ALL(name, count, array, problem)                                                   \
    do {                                                                                           \
        long long bad = find_not_##name(arena, count, &l, array, problem);                         \
        if (bad >= 0)                                                                              \
            return RG_FAIL(RG_INVALID_ARGUMENT, array "[%lld] " problem, bad);                     \
    } while (0)

rg_status rg_check_flame_system(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    const rg_array *arrays = plan->arrays;
    for (int i = FLAME_MAPS; i <= FLAME_MOVES; i++)
        if (i != FLAME_SHADED)
            RG_TRY(rg_check_finite(&arrays[i], plan->op->arrays[i].name, arena));
    listing l = {arrays[FLAME_PROGRAMS].data,
                 arrays[FLAME_CODE].data,
                 arrays[FLAME_CONSTANTS].data,
                 arrays[FLAME_START].data,
                 rg_dim(&plan->dims, 'K'),
                 rg_dim(&plan->dims, 'I'),
                 rg_dim(&plan->dims, 'Q'),
                 plan->precision,
                 plan->dims.device == RG_CPU ? rg_flame_callback_count() : 0,
                 call->pass != RG_FORWARD && call->derivatives[FLAME_MAPS].dtype};
    REQUIRE_ALL(flame_can_start, 1, "start", "and all after it are 0, so no chain can start");
    REQUIRE_ALL(sound_flame_program, l.iterators, "programs",
                "is no range of the code, or lacks the linearized form that derivatives need");
    REQUIRE_ALL(sound_flame_instruction, l.instructions, "code",
                "has an opcode, register, constant or callback that does not exist (a device "
                "has no callbacks)");
    return RG_OK;
}
#endif
