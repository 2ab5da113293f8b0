/* The octave filter bank, and the operation split_bands.
 *
 * It is a cascade of low-passes, one at each band's lower edge. A band is what one of them lets
 * through and the next does not, so the bands sum to one exactly. Each filter may space its taps
 * out, as those above it remove what that lets in; the cost is then alike for all. */
#include "acoustics/signals.h"
#include "backend/task.h"
#include "math/elementary.h"

typedef struct tap_design {
    void *taps[2 * BANDS];
    int32_t count[2 * BANDS];
    double cutoff[2 * BANDS]; /* in cycles per tap */
    rg_dtype precision;
} tap_design;

/* A low-pass in a Hann window; or, if odd, its complement turned by a quarter of a period. */
RG_INLINE double filter_tap(const tap_design *d, int64_t filter, int32_t j) {
    double cutoff = d->cutoff[filter], sine, cosine, unused, window;
    if (!j)
        return filter < BANDS ? 2 * cutoff : 0;
    sine_cosine_of_turns(cutoff * j, &sine, &cosine);
    sine_cosine_of_turns(0.5 * j / d->count[filter], &unused, &window);
    return (filter < BANDS ? sine : (j % 2 ? -1 : 1) - cosine) / (RG_PI * j) * (0.5 + 0.5 * window);
}

RG_KERNEL void design_filter(const tap_design *d, int64_t filter) {
    double gain = filter < BANDS ? filter_tap(d, filter, 0) : 1;
    for (int32_t j = 1; j < d->count[filter] && filter < BANDS; j++)
        gain += 2 * filter_tap(d, filter, j);
    for (int32_t j = 0; j < d->count[filter]; j++)
        rg_write_real(d->taps[filter], d->precision, j, filter_tap(d, filter, j) / gain);
}

RG_TASK(design_filter, tap_design)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "backend/stage.h"

RG_ROW_BUILDS(rg_filter_step_kernel);

/* A filter reaches this many periods either way, and so falls from one band's center to the next.
 * Spaced taps sample its cutoff at least so often. */
#define PERIODS 2.4
#define OVERSAMPLING 4.1

static double lower_edge(int band) { return LOWEST_BAND * 0.70710678118654752440 * (1 << band); }

/* An odd filter must serve the whole band above its edge. */
static double spacing_of(const rg_filter_bank *bank, int band, bool is_odd) {
    band += is_odd;
    return band >= BANDS - 1 ? 1 : fmax(floor(bank->rate / (OVERSAMPLING * lower_edge(band))), 1);
}

int64_t rg_links_in_batch(int64_t links, int64_t samples, const rg_arena *arena) {
    int64_t most = (arena->queue ? 1 << 23 : 1 << 16) / RG_MAX(samples, 1);
    return RG_MIN(RG_MAX(most, 1), links);
}

rg_port_data rg_new_signals(const rg_filter_bank *bank, int bands, rg_arena *arena) {
    int64_t width = in_whole_blocks(bank->samples) | BLOCK; /* so bands share no cache sets */
    size_t bytes = (size_t)(bank->links * bands * width) * rg_dtype_size(bank->precision);
    return (rg_port_data){rg_arena_take(arena, bytes), .length = bands * width,
                          .width = (int32_t)width};
}

static rg_port_data shifted(rg_port_data signals, int64_t elements, rg_dtype precision) {
    if (signals.value)
        signals.value = (char *)signals.value + (size_t)elements * rg_dtype_size(precision);
    return signals;
}

rg_port_data rg_signals_from(rg_port_data signals, int64_t link, rg_dtype precision) {
    return shifted(signals, link * signals.length, precision);
}

static rg_port_data band_of(const rg_filter_bank *bank, rg_port_data bands, int band) {
    return shifted(bands, (int64_t)band * bands.width, bank->precision);
}

void rg_prepare_filters(rg_filter_bank *bank, rg_arena *arena) {
    tap_design d = {.precision = bank->precision};
    for (int filter = 0; filter < 2 * BANDS; filter++) {
        int band = filter % BANDS, is_odd = filter / BANDS;
        d.cutoff[filter] =
            fmin(lower_edge(band) * spacing_of(bank, band, is_odd) / bank->rate, 0.5);
        d.count[filter] = (int32_t)ceil(PERIODS / d.cutoff[filter]);
        d.taps[filter] =
            rg_arena_take(arena, (size_t)d.count[filter] * rg_dtype_size(bank->precision));
        bank->taps[is_odd][band] = (rg_port_data){d.taps[filter], .length = d.count[filter]};
    }
    launch_design_filter(arena, (int64_t)2 * BANDS, &d);
    for (int k = 0; k < 2; k++)
        bank->spare[k] = rg_new_signals(bank, 1, arena);
}

void rg_run_quietly(const rg_row_kernel *kernel, const rg_job *job, int64_t rows, rg_arena *arena) {
    rg_job own = *job;
    own.rows = rows;
    own.watch = (rg_watch){NULL};
    (void)rg_run_stage(&(rg_stage){.kernel = kernel}, &own, arena);
}

typedef struct filter_step {
    rg_port_data base, in, less, sum, rest;
    bool is_odd, subtracts;
} filter_step;

static void take_step(const rg_filter_bank *bank, int band, filter_step s, rg_arena *arena) {
    rg_job job = {.precision = bank->precision,
                  .slots = 1,
                  .ports = {s.base, s.in, s.less, s.sum, s.rest, bank->taps[s.is_odd][band]},
                  .options = {spacing_of(bank, band, s.is_odd), s.subtracts ? -1 : 1, s.is_odd}};
    rg_set_dim(&job.dims, SIGNAL_SAMPLES, bank->samples);
    rg_run_quietly(&rg_filter_step_kernel, &job, bank->links * in_whole_blocks(bank->samples),
                   arena);
}

void rg_merge_bands(const rg_filter_bank *bank, rg_port_data bands, rg_port_data quadrature,
                    bool bounded, rg_port_data signal, rg_arena *arena) {
    rg_port_data below = bands;
    for (int k = 0; k < BANDS; k++) {
        rg_port_data own = band_of(bank, bands, k),
                     sum = k + 1 < BANDS ? bank->spare[k % 2] : signal;
        if (k)
            take_step(bank, k, (filter_step){own, below, own, sum}, arena);
        else if (bounded)
            take_step(bank, k, (filter_step){.in = own, .rest = sum}, arena);
        below = k || bounded ? sum : own;
        if (quadrature.value) {
            filter_step turn = {below, band_of(bank, quadrature, k), .sum = sum, .is_odd = true};
            take_step(bank, k, turn, arena);
            below = sum;
        }
    }
}

void rg_split_bands(const rg_filter_bank *bank, rg_port_data signal, bool bounded,
                    rg_port_data bands, rg_port_data quadrature, rg_arena *arena) {
    for (int k = BANDS - 1; k >= 0; k--) {
        filter_step turn = {
            .in = signal, .sum = band_of(bank, quadrature, k), .is_odd = true, .subtracts = true};
        if (quadrature.value)
            take_step(bank, k, turn, arena);
        rg_port_data below = k == 1 && !bounded ? bands : bank->spare[k % 2];
        if (k || bounded)
            take_step(bank, k,
                      (filter_step){.in = signal, .sum = below, .rest = band_of(bank, bands, k)},
                      arena);
        signal = below;
    }
}

/* The signal less what passes all the low-passes. The transpose takes those in reverse. */
static void drop_lows(const rg_filter_bank *bank, rg_port_data signal, bool is_transposed,
                      rg_port_data result, rg_arena *arena) {
    filter_step s = {.in = signal};
    for (int k = 0; k < BANDS; k++, s.in = s.sum) {
        s.subtracts = k + 1 == BANDS;
        s.base = s.subtracts ? signal : (rg_port_data){0};
        s.sum = s.subtracts ? result : bank->spare[k % 2];
        take_step(bank, is_transposed ? k : BANDS - 1 - k, s, arena);
    }
}

enum { SIGNAL, SPLIT };
enum { SPLIT_RATE, SPLIT_MERGED };

static rg_status filter_signals(const rg_job *job, rg_arena *arena) {
    int64_t links = rg_dim(&job->dims, 'L'), samples = rg_dim(&job->dims, SIGNAL_SAMPLES);
    rg_filter_bank bank = {job->precision, samples, rg_links_in_batch(links, samples, arena),
                           job->options[SPLIT_RATE]};
    rg_prepare_filters(&bank, arena);
    bool back = job->pass == RG_VJP;
    for (int64_t first = 0; first < links && !arena->measuring; first += bank.links) {
        bank.links = RG_MIN(bank.links, links - first);
        rg_port_data ends[2], none = {0};
        for (int k = SIGNAL; k <= SPLIT; k++) {
            const rg_port_data *p = &job->ports[k];
            rg_port_data whole = {job->pass == RG_FORWARD ? p->value : p->derivative,
                                  .length = p->width, .width = (int32_t)samples};
            ends[k] = rg_signals_from(whole, first, job->precision);
        }
        if (job->options[SPLIT_MERGED] != 0)
            drop_lows(&bank, ends[back], back, ends[!back], arena);
        else if (back)
            rg_merge_bands(&bank, ends[SPLIT], none, true, ends[SIGNAL], arena);
        else
            rg_split_bands(&bank, ends[SIGNAL], true, ends[SPLIT], none, arena);
        RG_TRY(rg_report_progress(&job->watch, (double)(first + bank.links) / (double)links));
    }
    return RG_OK;
}

static rg_status count_bands(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, SIGNAL_SAMPLES) > RG_MAX_RESPONSE_SAMPLES)
        return RG_FAIL(RG_INVALID_ARGUMENT, "a signal may have at most 2^24 samples");
    rg_set_dim(&plan->dims, 'K', call->options[SPLIT_MERGED] != 0 ? 1 : BANDS);
    return RG_OK;
}

const rg_op rg_op_split_bands = {.name = "split_bands",
                                 .arrays = {{"signal", "L,U", RG_DIFFERENTIABLE},
                                            {"bands", "L,K,U", RG_OUTPUT | RG_DIFFERENTIABLE}},
                                 .options = {RG_SAMPLE_RATE_OPTION, {"merged", 0, 0, 1, true}},
                                 .resolve = count_bands,
                                 .stages = {{.procedure = filter_signals,
                                             .differentiates = true,
                                             .ports = {{RG_READS, SIGNAL}, {RG_WRITES, SPLIT}}}}};

RG_TYPED_FUNCTIONS(rg_acoustics_split_bands, split_bands, rg_band_split)
#endif
