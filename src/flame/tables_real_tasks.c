/* Turns a system's arrays into the tables that the game reads. */
#include "backend/task.h"
#include "flame/game.h"

typedef struct table_maker {
    const scalar *maps, *color_index, *palette, *color_speed, *opacity, *start, *weights;
    const uint8_t *shaded;
    game g;
    double *shares; /* [rows, K] */
    bool clamp_colors;
} table_maker;

/* Returns the heaviest, or -1 if all are 0. The shares average 1. */
RG_KERNEL int32_t share_out(const scalar *weights, int32_t count, double *shares) {
    int32_t heaviest = 0;
    for (int32_t i = 0; i < count; i++)
        heaviest = weights[i] > weights[heaviest] ? i : heaviest;
    if (weights[heaviest] == 0)
        return -1;
    double total = 0;
    for (int32_t i = 0; i < count; i++)
        total += shares[i] = (double)weights[i] / (double)weights[heaviest];
    for (int32_t i = 0; i < count; i++)
        shares[i] *= count / total;
    return heaviest;
}

RG_KERNEL int32_t alias_entry(double stay, int32_t alias) {
    return (int32_t)RG_MIN(stay * 0x1p21 + 0.5, 0x1p21 - 1) << 10 | alias;
}

/* Vose's method, in one sweep: a donor that falls below 1 behind the sweep is served at once. What
 * rounding leaves over keeps its own column, unless its weight is 0. */
RG_KERNEL void make_flame_aliases(const table_maker *t, int64_t row) {
    int32_t count = t->g.iterators;
    const scalar *weights = row ? t->weights + (row - 1) * count : t->start;
    int32_t *table = (int32_t *)(row ? t->g.moves + (row - 1) * count : t->g.starts);
    double *shares = t->shares + row * count;
    int32_t heaviest = share_out(weights, count, shares), donor = 0;
    for (int32_t i = 0; i < count; i++)
        table[i] = weights[i] > 0 ? i : RG_MAX(heaviest, 0);
    for (int32_t i = 0; i < count && heaviest >= 0; i++)
        for (int32_t poor = i; poor <= i && shares[poor] < 1; poor = donor) {
            while (donor < count && shares[donor] < 1)
                donor++;
            if (donor == count)
                return;
            table[poor] = alias_entry(shares[poor], donor);
            shares[donor] -= 1 - shares[poor];
        }
}
RG_TASK(make_flame_aliases, table_maker)

RG_KERNEL bool uses_dice_or_depth(program p) {
    for (const int32_t *i = p.begin; i < p.end; i += INSTRUCTION_WORDS)
        if (i[0] >= RG_FLAME_RANDOM || i[2] == RG_FLAME_DEPTH || i[3] == RG_FLAME_DEPTH ||
            (i[0] > RG_FLAME_INTO && i[4] == RG_FLAME_DEPTH))
            return true;
    return false;
}

RG_KERNEL void make_flame_traits(const table_maker *t, int64_t k) {
    scalar *row = (scalar *)t->g.rows + k * TRAITS;
    bool is_dead_end = true;
    for (int32_t j = 0; j < t->g.iterators; j++)
        is_dead_end &= t->weights[k * t->g.move_stride + j] == 0;
    for (int i = 0; i < 12; i++)
        row[i] = t->maps[k * 12 + i];
    row[TRAIT_COLOR] = t->color_index[k];
    row[TRAIT_SPEED] = t->color_speed[k];
    row[TRAIT_OPACITY] = t->opacity[k];
    bool uses_more = uses_dice_or_depth(program_of(&t->g, (int32_t)k, false, 0));
    row[TRAIT_FLAGS] = (scalar)((t->shaded[k] ? IS_SHADED : 0) | (is_dead_end ? IS_DEAD_END : 0) |
                                (uses_more ? USES_DICE_OR_DEPTH : 0));
    for (int64_t i = 0; i < TRAITS && k < SHORT_TABLE; i++)
        ((scalar *)t->g.columns)[i * SHORT_TABLE + k] = row[i];
}
RG_TASK(make_flame_traits, table_maker)

RG_KERNEL scalar palette_entry(const table_maker *t, int64_t index, int channel) {
    scalar value = channel < 3 ? t->palette[index * 3 + channel] : 1;
    return t->clamp_colors ? clamped(value, 0, 1) : value;
}

RG_KERNEL void make_flame_shades(const table_maker *t, int64_t index) {
    scalar *shade = (scalar *)t->g.shades + index * 8;
    bool is_flat = index + 1 == t->g.colors || t->g.palette_span == (scalar)t->g.colors;
    for (int channel = 0; channel < 4; channel++) {
        shade[channel] = palette_entry(t, index, channel);
        shade[4 + channel] = is_flat ? 0 : palette_entry(t, index + 1, channel) - shade[channel];
    }
}
RG_TASK(make_flame_shades, table_maker)

#if RG_HOST
game RG_ENTRY(rg_prepare_game)(const rg_job *job, int32_t *tallies, bool clamp_colors,
                               rg_arena *arena) {
    const rg_port_data *in = job->ports;
    const double *rule = job->options;
    size_t count = (size_t)rg_dim(&job->dims, 'K'), rows = (size_t)rg_dim(&job->dims, 'R');
    size_t colors = (size_t)rg_dim(&job->dims, 'P');
    size_t tally_bytes = (size_t)rule[RULE_CHAINS] * RG_FLAME_TALLIES * sizeof *tallies;
    game g = {.programs = in[FLAME_PROGRAMS].value,
              .code = in[FLAME_CODE].value,
              .constants = in[FLAME_CONSTANTS].value,
              .seed = (uint64_t)rule[RULE_SEED],
              .iterators = (int32_t)count,
              .move_stride = rows > 1 ? (int32_t)count : 0,
              .colors = (int32_t)colors,
              .warmup = (int32_t)rule[RULE_WARMUP],
              .burn_in = (int32_t)rule[RULE_BURN_IN],
              .entropy = (scalar)rule[RULE_ENTROPY],
              .start_radius = (scalar)rule[RULE_START_RADIUS],
              .final_chance = (scalar)rule[RULE_FINAL_CHANCE],
              .palette_span = (scalar)(colors - (rule[RULE_STEPPED] == 0)),
              .planar = rule[RULE_PLANAR] != 0};
    g.rows = rg_arena_take(arena, count * TRAITS * sizeof(scalar));
    g.columns = rg_arena_take(arena, sizeof(scalar) * TRAITS * SHORT_TABLE);
    g.starts = rg_arena_take(arena, (count + SHORT_TABLE) * sizeof(int32_t));
    g.moves = rg_arena_take(arena, (rows * count + SHORT_TABLE) * sizeof(int32_t));
    g.shades = rg_arena_take(arena, colors * 8 * sizeof(scalar));
    int32_t *own_tallies = rg_arena_take(arena, tally_bytes);
    g.tallies = tallies ? tallies : own_tallies;
    table_maker t = {in[FLAME_MAPS].value,
                     in[FLAME_COLOR_INDEX].value,
                     in[FLAME_PALETTE].value,
                     in[FLAME_COLOR_SPEED].value,
                     in[FLAME_OPACITY].value,
                     in[FLAME_START].value,
                     in[FLAME_MOVES].value,
                     in[FLAME_SHADED].value,
                     g,
                     rg_arena_take(arena, (rows + 1) * count * sizeof(double)),
                     clamp_colors};
    rg_fill(arena, g.tallies, 0, tally_bytes);
    launch_make_flame_aliases(arena, (int64_t)rows + 1, &t);
    launch_make_flame_traits(arena, (int64_t)count, &t);
    launch_make_flame_shades(arena, (int64_t)colors, &t);
    return g;
}
#endif
