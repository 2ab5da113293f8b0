#include "backend/check.h"
#include "backend/task.h"
#include "raster/texture.h"
#include "render/ports.h"

typedef struct material_tables {
    const int32_t *traits, *factors;
    int64_t factor_count, most_factors, texels, texel_channels, attributes, attribute_channels;
} material_tables;

RG_KERNEL bool is_within(int64_t value, int64_t least, int64_t most) {
    return value >= least && value <= most;
}

RG_KERNEL bool traits_fit(const material_tables *t, int64_t material) {
    const int32_t *own = t->traits + material * RG_TRAIT_COLUMNS;
    return is_within(own[RG_TRAIT_KIND], 0, RG_UNLIT) &&
           is_within(own[RG_TRAIT_FACTORS], 0, t->most_factors) &&
           is_within(own[RG_TRAIT_FIRST_FACTOR], 0, t->factor_count - own[RG_TRAIT_FACTORS]);
}

RG_CHECK(traits_fit, material_tables)

RG_KERNEL bool pyramid_fits(const material_tables *t, const int32_t *f) {
    int64_t height = f[RG_FACTOR_HEIGHT], width = f[RG_FACTOR_WIDTH],
            end = f[RG_FACTOR_FIRST_TEXEL];
    if (!is_within(height, 1, 1 << 22) || !is_within(width, 1, 1 << 22) || end < 0 ||
        !is_within(f[RG_FACTOR_LEVELS], 1, 23))
        return false;
    for (int level = 0; level < f[RG_FACTOR_LEVELS]; level++)
        end += side_at_level(height, level) * side_at_level(width, level);
    return end <= t->texels && t->attribute_channels >= 2 &&
           is_within(f[RG_FACTOR_WRAP_U], 0, WRAP_MIRROR) &&
           is_within(f[RG_FACTOR_WRAP_V], 0, WRAP_MIRROR);
}

RG_KERNEL bool factor_fits(const material_tables *t, int64_t factor) {
    const int32_t *f = t->factors + factor * RG_FACTOR_COLUMNS;
    int64_t count = f[RG_FACTOR_COUNT], step = f[RG_FACTOR_STEP];
    int64_t channels = f[RG_FACTOR_LEVELS] ? t->texel_channels : t->attribute_channels;
    return (count == 1 || count == 3) && is_within(step, 0, 1) &&
           is_within(f[RG_FACTOR_SLOT], 0, RG_SLOTS - count) &&
           is_within(f[RG_FACTOR_CHANNEL], 0, channels - 1 - (count - 1) * step) &&
           is_within(f[RG_FACTOR_ATTRIBUTE], 0, t->attributes - 1) &&
           (!f[RG_FACTOR_LEVELS] || pyramid_fits(t, f));
}

RG_CHECK(factor_fits, material_tables)

#if RG_HOST
rg_status rg_check_factors(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    const rg_dims *d = &plan->dims;
    material_tables t = {call->arrays[PIXEL_TRAITS].data,
                         call->arrays[PIXEL_FACTORS].data,
                         rg_dim(d, 'J'),
                         (int64_t)call->options[PIXEL_MOST_FACTORS],
                         rg_dim(d, 'E'),
                         rg_dim(d, 'C'),
                         rg_dim(d, 'A') ? rg_dim(d, 'S') : 0,
                         rg_dim(d, 'D')};
    if (!arena && (rg_is_measured_only(t.traits) || rg_is_measured_only(t.factors)))
        return RG_OK;
    static const char *const unknown =
        "has an unknown kind, or factors that do not exist or exceed most_factors";
    static const char *const outside = "reaches outside the slots, attributes or texels";
    int64_t bad = find_not_traits_fit(arena, rg_dim(d, 'M'), &t, "traits", unknown);
    if (bad >= 0)
        return RG_FAIL(RG_INVALID_ARGUMENT, "traits[%lld] %s", (long long)bad, unknown);
    bad = find_not_factor_fits(arena, t.factor_count, &t, "factors", outside);
    return bad < 0 ? RG_OK
                   : RG_FAIL(RG_INVALID_ARGUMENT, "factors[%lld] %s", (long long)bad, outside);
}
#endif
