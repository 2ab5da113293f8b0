#include "backend/cpu/simd.h"
#include "backend/items.h"
#include "camera/checks.h"
#include "flame/checks.h"
#include "flame/ports.h"
#include "math/random.h"
#include "raygrad/flame.h"

RG_REAL_PROCEDURE(plot_flame)
RG_REAL_PROCEDURE(differentiate_flame)
RG_REAL_PROCEDURE(expose_flame)
RG_ROW_BUILDS(rg_flame_tone_kernel);
RG_ROW_BUILDS(rg_flame_smooth_kernel);

enum { MOST_CHAINS = 1 << 22, MOST_COLORS = 1 << 16, MOST_WAIT = 1 << 24, MOST_SIDE = 1 << 16 };

/* clang-format off */
#define SYSTEM_ARRAYS(smooth) \
    {"maps", "K,3,4", smooth}, {"color_index", "K", smooth}, {"palette", "P,3", smooth}, \
    {"color_speed", "K"}, {"opacity", "K", RG_NOT_NEGATIVE}, {"shaded", "K", 0, RG_FLAG}, \
    {"start", "K", RG_NOT_NEGATIVE}, {"moves", "R,K", RG_NOT_NEGATIVE}, \
    {"programs", "K,4", 0, RG_INDEX}, {"code", "I,5", 0, RG_INDEX}, {"constants", "Q"}

#define SYSTEM_PORTS \
    {RG_READS, FLAME_MAPS}, {RG_READS, FLAME_COLOR_INDEX}, {RG_READS, FLAME_PALETTE}, \
    {RG_READS, FLAME_COLOR_SPEED}, {RG_READS, FLAME_OPACITY}, {RG_READS, FLAME_SHADED}, \
    {RG_READS, FLAME_START}, {RG_READS, FLAME_MOVES}, {RG_READS, FLAME_PROGRAMS}, \
    {RG_READS, FLAME_CODE}, {RG_READS, FLAME_CONSTANTS}

#define RULE_OPTIONS \
    {"chains", 1024, 1, MOST_CHAINS, true}, {"seed", 0, 0, RG_MAX_SEED, true}, \
    {"entropy", 0.01, 0, 1}, {"warmup", 0, 0, MOST_WAIT, true}, \
    {"burn_in", 1000, 0, MOST_WAIT, true}, {"start_radius", 1, 0, 1e30}, \
    {"final_chance", 0, 0, 1}, {"planar", 0, 0, 1, true}, {"stepped", 0, 0, 1, true}
/* clang-format on */

static rg_status require_dim(rg_plan *plan, char letter, int64_t size, const char *name) {
    if (rg_dim_known(&plan->dims, letter) && rg_dim(&plan->dims, letter) != size)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s must have %lld rows, not %lld", name,
                       (long long)size, (long long)rg_dim(&plan->dims, letter));
    rg_set_dim(&plan->dims, letter, size);
    return RG_OK;
}

static rg_status resolve_system(const rg_call *call, rg_plan *plan) {
    long long count = rg_dim(&plan->dims, 'K'), colors = rg_dim(&plan->dims, 'P');
    if (count < 1 || count > RG_FLAME_MOST_ITERATORS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "maps must have 1 to %d iterators, not %lld",
                       RG_FLAME_MOST_ITERATORS, count);
    if (colors < 1 || colors > MOST_COLORS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "palette must have 1 to %d colors, not %lld",
                       MOST_COLORS, colors);
    if (rg_dim(&plan->dims, 'R') != 1)
        RG_TRY(require_dim(plan, 'R', count, "moves"));
    return require_dim(plan, 'C', (int64_t)call->options[RULE_CHAINS], "earlier_state");
}

/* ---- Points ---- */

static rg_status resolve_points(const rg_call *call, rg_plan *plan) {
    RG_TRY(resolve_system(call, plan));
    rg_set_dim(&plan->dims, 'M', (int64_t)call->options[CLOUD_COUNT]);
    return require_dim(plan, 'O', rg_dim(&plan->dims, 'C') + 1, "offsets");
}

static rg_status check_points(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    RG_TRY(rg_check_flame_system(call, plan, arena));
    return rg_check_items(&call->arrays[CLOUD_OFFSETS], "offsets", rg_dim(&plan->dims, 'M'), arena);
}

static rg_status play_for_points(const rg_job *job, rg_arena *arena) {
    return job->pass == RG_FORWARD ? plot_flame(job, arena) : differentiate_flame(job, arena);
}

const rg_op rg_op_flame_points = {.name = "flame_points",
                                  .arrays = {SYSTEM_ARRAYS(RG_DIFFERENTIABLE),
                                             {"offsets", "O", RG_OPTIONAL, RG_INDEX},
                                             {"positions", "M,3", RG_OUTPUT | RG_DIFFERENTIABLE},
                                             {"colors", "M,4", RG_OUTPUT | RG_DIFFERENTIABLE},
                                             {"shades", "M", RG_OUTPUT | RG_DIFFERENTIABLE},
                                             {"iterators", "M", RG_OUTPUT, RG_INDEX},
                                             {"tallies", "C,6", RG_OUTPUT, RG_INDEX}},
                                  .options = {RULE_OPTIONS,
                                              {"count", 0, 0, INT32_MAX, true},
                                              {"patience", 10000, 1, MOST_CHAIN_STEPS, true},
                                              {"most_steps", 1 << 20, 1, MOST_CHAIN_STEPS, true}},
                                  .resolve = resolve_points,
                                  .check = check_points,
                                  .stages = {{.procedure = play_for_points,
                                              .differentiates = true,
                                              .ports = {SYSTEM_PORTS,
                                                        {RG_READS, CLOUD_OFFSETS},
                                                        {RG_WRITES, CLOUD_POSITIONS},
                                                        {RG_WRITES, CLOUD_COLORS},
                                                        {RG_WRITES, CLOUD_SHADES},
                                                        {RG_WRITES, CLOUD_ITERATORS},
                                                        {RG_WRITES, CLOUD_TALLIES}}}}};

RG_TYPED_FUNCTIONS(rg_flame_points, flame_points, rg_flame_cloud)

/* ---- Sums ---- */

static rg_status resolve_film(const rg_call *call, rg_plan *plan) {
    const double *option = call->options;
    double cells = option[FILM_ROWS] * option[FILM_COLUMNS] * option[FILM_LAYERS];
    if (cells > 1 << 30)
        return RG_FAIL(RG_INVALID_ARGUMENT, "rows, columns and layers make over 2^30 cells");
    if (option[FILM_LAYERS] > 1 && option[FILM_PROJECTION] != RG_FLAME_VOXELS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "layers must be 1, except for voxels");
    if (!call->arrays[FILM_EARLIER_STATE].dtype != !call->arrays[FILM_EARLIER_PHASE].dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "give both earlier_state and earlier_phase, or neither");
    RG_TRY(resolve_system(call, plan));
    return require_dim(plan, 'M', (int64_t)cells + 1, "earlier_sums");
}

static rg_status check_film(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    if ((uintptr_t)call->arrays[FILM_SUMS].data % sizeof(uint64_t))
        return RG_FAIL(RG_INVALID_ARGUMENT, "sums must be aligned to 8 bytes");
    for (int i = FILM_ORIGIN; i <= FILM_EARLIER_STATE; i++)
        if (i != FILM_EARLIER_SUMS && call->arrays[i].dtype)
            RG_TRY(rg_check_finite(&plan->arrays[i], plan->op->arrays[i].name, arena));
    return rg_check_flame_system(call, plan, arena);
}

const rg_op rg_op_flame_accumulate = {
    .name = "flame_accumulate",
    .arrays = {SYSTEM_ARRAYS(0),
               {"origin", "3"},
               {"axes", "3,3"},
               {"lens", "5"},
               {"earlier_sums", "M,8", RG_OPTIONAL, RG_INDEX},
               {"earlier_state", "C,4", RG_OPTIONAL},
               {"earlier_phase", "C,3", RG_OPTIONAL, RG_INDEX},
               {"sums", "M,8", RG_OUTPUT, RG_INDEX},
               {"state", "C,4", RG_OUTPUT},
               {"phase", "C,3", RG_OUTPUT, RG_INDEX},
               {"tallies", "C,6", RG_OUTPUT, RG_INDEX}},
    .options = {RULE_OPTIONS,
                {"steps", 1, 1, MOST_CHAIN_STEPS, true},
                {"projection", RG_FLAME_PERSPECTIVE, 0, RG_FLAME_VOXELS, true},
                {"rows", 1, 1, MOST_SIDE, true},
                {"columns", 1, 1, MOST_SIDE, true},
                {"layers", 1, 1, MOST_SIDE, true},
                {"copies", 0, 0, 1024, true}},
    .resolve = resolve_film,
    .check = check_film,
    .stages = {{.procedure = expose_flame,
                .ports = {SYSTEM_PORTS,
                          {RG_READS, FILM_ORIGIN},
                          {RG_READS, FILM_AXES},
                          {RG_READS, FILM_LENS},
                          {RG_READS, FILM_EARLIER_SUMS},
                          {RG_READS, FILM_EARLIER_STATE},
                          {RG_READS, FILM_EARLIER_PHASE},
                          {RG_WRITES, FILM_SUMS},
                          {RG_WRITES, FILM_STATE},
                          {RG_WRITES, FILM_PHASE},
                          {RG_WRITES, FILM_TALLIES}}}}};

RG_TYPED_FORWARD(rg_flame_accumulate, flame_accumulate, rg_flame_histogram)

/* ---- Pictures ---- */

static rg_status resolve_picture(const rg_call *call, rg_plan *plan) {
    int64_t cells = rg_dim(&plan->dims, 'S') - 1;
    if (cells < 0 || cells > 1 << 30 || cells % (int64_t)call->options[TONE_COLUMNS])
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "sums must have whole rows of columns, 2^30 cells at most, and one more");
    rg_set_dim(&plan->dims, 'M', cells);
    return RG_OK;
}

const rg_op rg_op_flame_develop = {
    .name = "flame_develop",
    .arrays = {{"sums", "S,8", 0, RG_INDEX},
               {"means", "M,4", RG_OUTPUT},
               {"image", "M,4", RG_OUTPUT},
               {"smoothed", "M,4", RG_OUTPUT}},
    .options = {{"columns", 1, 1, MOST_SIDE, true},
                {"exposure", 1, 0, 1e30},
                {"gain", 1, 0, 1e30},
                {"gamma", 1, 1e-6, 1e6},
                {"gamma_threshold", 0, 0, 1e30},
                {"vibrancy", 1, -1e6, 1e6},
                {"background_red", 0, 0, 1},
                {"background_green", 0, 0, 1},
                {"background_blue", 0, 0, 1}},
    .resolve = resolve_picture,
    .stages = {
        {.kernel = &rg_flame_tone_kernel,
         .rows = 'M',
         .ports = {{RG_READS, TONE_SUMS, 1}, {RG_WRITES, TONE_MEANS}, {RG_WRITES, TONE_IMAGE}}},
        {.kernel = &rg_flame_smooth_kernel,
         .rows = 'M',
         .ports = {[TONE_IMAGE] = {RG_READS, TONE_IMAGE}, {RG_WRITES, TONE_SMOOTHED}}}}};

RG_TYPED_FORWARD(rg_flame_develop, flame_develop, rg_flame_picture)
