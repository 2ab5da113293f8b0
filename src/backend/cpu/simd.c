#include "backend/cpu/simd.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define LEVEL_NAME(level, a, b) #level,
static const char *const names[] = {RG_EACH_LEVEL(LEVEL_NAME, , )};

static atomic_int selected = -1;

static bool can_run(const char *name) {
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi2");
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    return strncmp(name, "avx", 3) != 0 || (avx2 && (avx512 || strcmp(name, "avx2") == 0));
#else
    return name != NULL;
#endif
}

static int best_level(void) {
    int level = (int)(sizeof names / sizeof *names) - 1;
    while (level > 0 && !can_run(names[level]))
        level--;
    return level;
}

static int find_level(const char *name) {
    int level = name ? best_level() : -1;
    while (level >= 0 && strcmp(names[level], name) != 0)
        level--;
    return level;
}

int rg_simd_level(void) {
    int level = atomic_load_explicit(&selected, memory_order_relaxed);
    if (level < 0) {
        level = find_level(getenv("RAYGRAD_SIMD"));
        level = level < 0 ? best_level() : level;
        atomic_store(&selected, level);
    }
    return level;
}

const char *rg_simd_level_at(int index) {
    return index >= 0 && index <= best_level() ? names[best_level() - index] : NULL;
}

rg_status rg_set_simd_level(const char *name) {
    int level = find_level(name);
    if (level < 0)
        return RG_FAIL(RG_UNSUPPORTED, "this processor has no SIMD level '%s'; its best is '%s'",
                       name ? name : "", names[best_level()]);
    atomic_store(&selected, level);
    return RG_OK;
}

const char *rg_get_simd_level(void) { return names[rg_simd_level()]; }
