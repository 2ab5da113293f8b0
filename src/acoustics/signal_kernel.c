/* Pulses, noise and filters. Lanes hold consecutive samples, and sums over samples are made in
 * BLOCK columns, whatever the number of lanes. */
#include "acoustics/bands.h"
#include "acoustics/signals.h"
#include "math/complex.h"
#include "math/random.h"

RG_KERNEL int64_t samples_in(const rg_job *job) { return rg_dim(&job->dims, SIGNAL_SAMPLES); }

RG_ROUTINE real samples_at_an_end(const scalar *signal, int64_t at, int64_t samples) {
    RG_LIKE_LANES scalar staged[RG_LANES];
    for (int lane = 0; lane < RG_LANES; lane++)
        staged[lane] = at + lane >= 0 && at + lane < samples ? signal[at + lane] : 0;
    return load_lanes(staged);
}

/* A signal is 0 beyond its ends. */
RG_KERNEL real samples_at(const scalar *signal, int64_t at, int64_t samples) {
    if (at >= 0 && at + RG_LANES <= samples)
        return load_lanes(signal + at);
    return at >= samples || at <= -RG_LANES ? R(0) : samples_at_an_end(signal, at, samples);
}

RG_KERNEL void put_samples(scalar *signal, int64_t at, int64_t samples, real values) {
    if (at < samples)
        store_some_rows(signal + at, &values, 1, (int)RG_MIN(samples - at, RG_LANES));
}

RG_KERNEL scalar *signal_of(const rg_job *job, int port, int64_t link) {
    const rg_port_data *p = &job->ports[port];
    return p->value ? (scalar *)p->value + link * p->length : NULL;
}

/* ---- One step of the filter bank ---- */

RG_KERNEL real input_at(const scalar *in, const scalar *less, int64_t at, int64_t samples,
                        bool is_inside) {
    real value = is_inside ? load_lanes(in + at) : samples_at(in, at, samples);
    return !less ? value
                 : value - (is_inside ? load_lanes(less + at) : samples_at(less, at, samples));
}

RG_KERNEL real filtered(const rg_job *job, const scalar *in, const scalar *less, int64_t at,
                        bool is_inside) {
    const scalar *taps = (const scalar *)job->ports[STEP_TAPS].value;
    int64_t samples = samples_in(job), spacing = (int64_t)job->options[STEP_SPACING];
    bool is_odd = job->options[STEP_IS_ODD] != 0;
    real sum = R(0);
    for (int64_t j = job->ports[STEP_TAPS].length - 1; j > 0; j--) {
        real before = input_at(in, less, at - j * spacing, samples, is_inside);
        real after = input_at(in, less, at + j * spacing, samples, is_inside);
        sum += splat(taps[j]) * (is_odd ? before - after : before + after);
    }
    return sum + splat(taps[0]) * input_at(in, less, at, samples, is_inside);
}

RG_INLINE void filter_step_forward_pass(const rg_job *job, int64_t begin, int64_t end) {
    int64_t samples = samples_in(job), rows = in_whole_blocks(samples);
    int64_t reach = (job->ports[STEP_TAPS].length - 1) * (int64_t)job->options[STEP_SPACING];
    for (int64_t link = begin / rows; link * rows < end; link++) {
        const scalar *base = signal_of(job, STEP_BASE, link), *in = signal_of(job, STEP_IN, link);
        const scalar *less = signal_of(job, STEP_LESS, link);
        scalar *sum = signal_of(job, STEP_SUM, link), *rest = signal_of(job, STEP_REST, link);
        int64_t last = RG_MIN(end - link * rows, samples);
        for (int64_t at = RG_MAX(begin - link * rows, 0); at < last; at += RG_LANES) {
            real value = at >= reach && at + reach + RG_LANES <= samples
                             ? filtered(job, in, less, at, true)
                             : filtered(job, in, less, at, false);
            if (rest)
                put_samples(rest, at, samples, samples_at(in, at, samples) - value);
            value *= splat((scalar)job->options[STEP_SIGN]);
            if (sum)
                put_samples(sum, at, samples, base ? samples_at(base, at, samples) + value : value);
        }
    }
}

RG_FORWARD_ENTRY(filter_step)

/* ---- What each pulse's samples share; a row is a path, in sorted order ---- */

enum { PULSE_OFFSET, PULSE_SINE, PULSE_COSINE, PULSE_WINDOW, PULSE_CENTER = PULSE_WINDOW + 2 };

RG_KERNEL const uint64_t *keys_of(const rg_job *job) {
    return (const uint64_t *)job->ports[RENDER_KEYS].value;
}

RG_ROUTINE cplx turn_of(real turns) { return c_turn(turns); }

/* The phase of the window and the sign of the sine at a whole number of samples. */
RG_KERNEL real window_turns(wide samples) {
    wide turns = samples * (1.0 / PULSE_TAPS);
    return narrow(turns - ((turns + 0x1.8p52) - 0x1.8p52));
}

RG_KERNEL real parity_of(ints samples) { return pick((samples & 1) != 0, R(-1), R(1)); }

typedef struct pulse_shape_state {
    wide place;
} pulse_shape_state;

RG_KERNEL mask pulse_shape_load(row *r, pulse_shape_state *s) {
    real delay;
    gather(r, RENDER_DELAY, load_int(r, RENDER_ORDER), &delay, 1);
    s->place = widen(delay) * r->job->options[RENDER_RATE];
    return (delay >= R(0)) & (narrow(s->place) < R(1 << 30));
}

/* Phases count from sample 0, or with RENDER_AMPLITUDE left out from the pulse's own. */
RG_KERNEL void pulse_shape_forward(row *r, const pulse_shape_state *s) {
    wide whole = (s->place + 0x1.8p52) - 0x1.8p52;
    real offset = narrow(s->place - whole), pulse[PULSE_WIDTH];
    offset = pick(absolute(offset) < R(1e-15), R(1e-15), offset);
    if (!has(r, RENDER_AMPLITUDE))
        whole = splat_wide(0);
    wide half = whole * 0.5;
    real sign = pick(narrow(half - ((half + 0x1.8p52) - 0x1.8p52)) != R(0), R(-1), R(1));
    cplx wave = turn_of(R(0.5) * offset), window = turn_of(window_turns(whole + widen(offset)));
    real x = R(RG_PI) * offset, square = x * x;
    real series = x * (R(RG_PI / 3) - square * (R(RG_PI / 30) - square * R(RG_PI / 840)));
    pulse[PULSE_OFFSET] = offset;
    pulse[PULSE_SINE] = -sign * wave.im * R(1 / RG_PI);
    pulse[PULSE_COSINE] = sign * wave.re;
    pulse[PULSE_WINDOW] = R(0.5) * window.re;
    pulse[PULSE_WINDOW + 1] = R(0.5) * window.im;
    pulse[PULSE_CENTER] =
        pick(square > R(RG_DOUBLE ? 1e-3 : 0.1), (wave.im / x - wave.re) / offset, series);
    pulse[PULSE_WIDTH - 1] = pulse[PULSE_WIDTH - 2] = R(0);
    emit(r, RENDER_PULSES, pulse, PULSE_WIDTH);
}

RG_FORWARD_KERNEL(pulse_shape)

/* ---- Samples ---- */

typedef struct sample_phase {
    cplx window;
    real parity;
} sample_phase;

RG_KERNEL sample_phase phase_at(ints sample) {
    sample_phase p = {turn_of(window_turns(RG_CONVERT(sample, wide))), parity_of(sample)};
    return p;
}

/* `tap` counts from the pulse's nearest sample. `slope`, by the delay in samples, may be NULL. */
RG_KERNEL real pulse_at(const scalar *pulse, const sample_phase *p, real tap, real *slope) {
    mask is_near = absolute(tap) <= R(PULSE_REACH);
    cplx center = c_make(splat(pulse[PULSE_WINDOW]), splat(pulse[PULSE_WINDOW + 1]));
    real x = tap - splat(pulse[PULSE_OFFSET]), window = R(0.5) + c_inner(p->window, center);
    real sinc = p->parity * splat(pulse[PULSE_SINE]) / x;
    if (slope) {
        real rise = pick(tap == R(0), splat(pulse[PULSE_CENTER]),
                         (p->parity * splat(pulse[PULSE_COSINE]) - sinc) / x);
        *slope = keep(is_near, sinc * pull(p->window, center).im * R(2 * RG_PI / PULSE_TAPS) -
                                   rise * window);
    }
    return keep(is_near, sinc * window);
}

RG_KERNEL real noise_at(const rg_job *job, int64_t link, int64_t sample) {
    four_words bits = random_words((uint64_t)job->options[RENDER_SEED],
                                   (uint64_t)link << 32 | (uint64_t)sample, UINT32_MAX);
    return pick(uniform_of_word(bits.w[0]) < R(0.5), R(-1), R(1));
}

/* The size of the noise in an element of `energy`, and its derivative by that. */
RG_KERNEL real noise_level(const rg_job *job, int64_t element, real *slope) {
    real energy = splat(((const scalar *)job->ports[RENDER_ENERGY].value)[element]);
    real per_sample = splat((scalar)(1 / job->options[RENDER_BIN]));
    real level = root(keep(is_finite(energy) & (energy > R(0)), energy) * per_sample);
    if (slope)
        *slope = R(0.5) * per_sample * reciprocal_or_zero(level);
    return level;
}

RG_KERNEL scalar *derivatives_of(const rg_job *job, int port) {
    return job->wanted & RG_BIT(port) ? (scalar *)job->ports[port].derivative : NULL;
}

RG_KERNEL void start_with_noise(const rg_job *job, int64_t link, int64_t at, int bands,
                                bool is_tangent, real *sums) {
    int64_t bin = at / (int64_t)job->options[RENDER_BIN], bins = rg_dim(&job->dims, 'J');
    const scalar *tangents = derivatives_of(job, RENDER_ENERGY);
    bool has_noise = job->ports[RENDER_ENERGY].value && bin < bins && (!is_tangent || tangents);
    real noise = has_noise ? noise_at(job, link, at) : R(0);
    for (int k = 0; k < bands; k++) {
        int64_t element = (link * bins + bin) * bands + k;
        real slope,
            level = has_noise ? noise_level(job, element, is_tangent ? &slope : NULL) : R(0);
        sums[k] =
            noise * (has_noise && is_tangent ? slope * splat(tangents[element]) : level) + R(0);
    }
}

/* Adds the pulses that reach these samples, in the order of their keys, from `path` on. */
RG_KERNEL void add_pulses(const rg_job *job, int64_t path, int64_t key, int64_t at, int bands,
                          bool is_tangent, real *sums) {
    const uint64_t *keys = keys_of(job);
    const int32_t *order = (const int32_t *)job->ports[RENDER_ORDER].value;
    const scalar *pulses = (const scalar *)job->ports[RENDER_PULSES].value;
    const scalar *amplitudes = (const scalar *)job->ports[RENDER_AMPLITUDE].value;
    const scalar *by_amplitude = derivatives_of(job, RENDER_AMPLITUDE);
    const scalar *by_delay = derivatives_of(job, RENDER_DELAY);
    int64_t paths = job->ports[RENDER_DELAY].length, end = key + RG_LANES + PULSE_REACH;
    if (path == paths || (int64_t)keys[path] >= end)
        return;
    sample_phase phase = phase_at(splat_int((scalar_int)at) + lane_numbers());
    real lanes = RG_CONVERT(lane_numbers(), real);
    for (; path < paths && (int64_t)keys[path] < end; path++) {
        int64_t own = (int64_t)order[path] * bands;
        real slope, tap = lanes + splat((scalar)(int32_t)(key - (int64_t)keys[path]));
        real value = pulse_at(pulses + path * PULSE_WIDTH, &phase, tap, is_tangent ? &slope : NULL);
        if (is_tangent)
            slope *=
                splat(by_delay ? by_delay[order[path]] * (scalar)job->options[RENDER_RATE] : 0);
#pragma GCC unroll 7
        for (int k = 0; k < bands; k++)
            sums[k] += is_tangent ? slope * splat(amplitudes[own + k]) +
                                        value * splat(by_amplitude ? by_amplitude[own + k] : 0)
                                  : value * splat(amplitudes[own + k]);
    }
}

RG_KERNEL void sum_samples(const rg_job *job, int64_t begin, int64_t end, int bands,
                           bool is_tangent) {
    const uint64_t *keys = keys_of(job);
    int64_t samples = samples_in(job), rows = in_whole_blocks(samples);
    int64_t paths = job->ports[RENDER_DELAY].length;
    for (int64_t own = begin / rows; own * rows < end; own++) {
        int64_t link = rg_dim(&job->dims, FIRST_LINK) + own, at = RG_MAX(begin - own * rows, 0);
        int64_t base = link * keys_per_link(samples), last = RG_MIN(end - own * rows, samples);
        int64_t path = rg_keys_below(keys, paths, (uint64_t)(base + RG_MAX(at - PULSE_REACH, 0)));
        for (scalar *signals = signal_of(job, RENDER_SIGNALS, own); at < last; at += RG_LANES) {
            while (path < paths && (int64_t)keys[path] < base + at - PULSE_REACH)
                path++;
            real sums[BANDS];
            start_with_noise(job, link, at, bands, is_tangent, sums);
            add_pulses(job, path, base + at, at, bands, is_tangent, sums);
            for (int k = 0; k < bands; k++)
                put_samples(signals + (int64_t)k * job->ports[RENDER_SIGNALS].width, at, samples,
                            sums[k]);
        }
    }
}

RG_INLINE void pulse_sum_forward_pass(const rg_job *job, int64_t begin, int64_t end) {
    if (rg_dim(&job->dims, 'K') == 1)
        sum_samples(job, begin, end, 1, false);
    else
        sum_samples(job, begin, end, BANDS, false);
}

RG_INLINE void pulse_sum_jvp_pass(const rg_job *job, int64_t begin, int64_t end) {
    sum_samples(job, begin, end, rg_dim(&job->dims, 'K') == 1 ? 1 : BANDS, true);
}

/* ---- Adjoints, a path or an interval at a time; SIGNALS then holds the cotangents ---- */

enum { PARTS = BLOCK / RG_LANES, PULSE_BLOCKS = (PULSE_TAPS + BLOCK - 1) / BLOCK };

RG_KERNEL scalar sum_of_columns(const real *parts) {
    scalar columns[BLOCK];
    for (ptrdiff_t part = 0; part < PARTS; part++)
        store_lanes(columns + part * RG_LANES, parts[part]);
#if RG_LANES > 1
    typedef scalar four __attribute__((vector_size(4 * sizeof(scalar))));
    four rows[4], sums;
    memcpy(rows, columns, sizeof rows);
    sums = (rows[0] + rows[2]) + (rows[1] + rows[3]);
#else
    scalar sums[4];
    for (int k = 0; k < 4; k++)
        sums[k] = (columns[k] + columns[k + 8]) + (columns[k + 4] + columns[k + 12]);
#endif
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

RG_ROUTINE void copy_padded(scalar *padded, const scalar *signal, int64_t first, int64_t samples) {
    for (int64_t at = 0; at < (int64_t)PULSE_BLOCKS * BLOCK; at += RG_LANES)
        store_lanes(padded + at, samples_at(signal, first + at, samples));
}

RG_KERNEL void pull_pulse(const rg_job *job, int64_t path, const sample_phase *phases, int bands) {
    int64_t samples = samples_in(job), span = keys_per_link(samples);
    int64_t link = (int64_t)keys_of(job)[path] / span, own = link - rg_dim(&job->dims, FIRST_LINK);
    if (own < 0 || link >= rg_dim(&job->dims, 'L'))
        return;
    int64_t first = (int64_t)keys_of(job)[path] - link * span - PULSE_REACH;
    int64_t index = ((const int32_t *)job->ports[RENDER_ORDER].value)[path];
    const scalar *pulse = (const scalar *)job->ports[RENDER_PULSES].value + path * PULSE_WIDTH;
    const scalar *amplitude = (const scalar *)job->ports[RENDER_AMPLITUDE].value + index * bands;
    const scalar *signals = signal_of(job, RENDER_SIGNALS, own);
    int64_t width = job->ports[RENDER_SIGNALS].width;
    scalar padded[BANDS][PULSE_BLOCKS * BLOCK];
    if (first < 0 || first + (int64_t)PULSE_BLOCKS * BLOCK > samples) {
        for (int k = 0; k < bands; k++)
            copy_padded(padded[k], signals + k * width, first, samples);
        signals = padded[0];
        width = (int64_t)PULSE_BLOCKS * BLOCK;
        first = 0;
    }
    real sums[BANDS + 1][PARTS];
#pragma GCC unroll 8
    for (int k = 0; k < (bands + 1) * PARTS; k++)
        sums[k / PARTS][k % PARTS] = R(0);
    for (int64_t group = 0; group < (int64_t)PULSE_BLOCKS * PARTS; group++) {
        ints tap = lane_numbers() + (scalar_int)(group * RG_LANES - PULSE_REACH);
        real slope, value = pulse_at(pulse, &phases[group], RG_CONVERT(tap, real), &slope);
        real weighted = R(0);
#pragma GCC unroll 7
        for (int k = 0; k < bands; k++) {
            real grad = load_lanes(signals + k * width + first + group * RG_LANES);
            sums[k][group % PARTS] += grad * value;
            weighted += grad * splat(amplitude[k]);
        }
        sums[bands][group % PARTS] += weighted * slope;
    }
    scalar *grads = derivatives_of(job, RENDER_AMPLITUDE);
#pragma GCC unroll 7
    for (int k = 0; k < bands; k++)
        if (grads)
            grads[index * bands + k] = sum_of_columns(sums[k]);
    if (job->wanted & RG_BIT(RENDER_DELAY))
        ((scalar *)job->ports[RENDER_DELAY].derivative)[index] +=
            sum_of_columns(sums[bands]) * (scalar)job->options[RENDER_RATE];
}

RG_INLINE void pulse_sum_vjp_pass(const rg_job *job, int64_t begin, int64_t end) {
    sample_phase phases[PULSE_BLOCKS * PARTS];
    for (int group = 0; group < PULSE_BLOCKS * PARTS; group++)
        phases[group] = phase_at(lane_numbers() + (scalar_int)(group * RG_LANES - PULSE_REACH));
    for (int64_t i = begin, first = rg_dim(&job->dims, FIRST_PATH); i < end; i++)
        if (rg_dim(&job->dims, 'K') == 1)
            pull_pulse(job, first + i, phases, 1);
        else
            pull_pulse(job, first + i, phases, BANDS);
}

RG_ENTRY_OF_PASSES(pulse_sum)

RG_INLINE void noise_pull_forward_pass(const rg_job *job, int64_t begin, int64_t end) {
    int64_t samples = samples_in(job), bins = rg_dim(&job->dims, 'J');
    int64_t width = (int64_t)job->options[RENDER_BIN], bands = rg_dim(&job->dims, 'K');
    for (int64_t i = begin; i < end; i++) {
        int64_t link = rg_dim(&job->dims, FIRST_LINK) + i / bins, first = i % bins * width;
        const scalar *signals = signal_of(job, RENDER_SIGNALS, i / bins);
        real sums[BANDS][PARTS];
        memset(sums, 0, sizeof sums);
        for (int64_t at = first; at < RG_MIN(first + width, samples); at += RG_LANES) {
            real noise = noise_at(job, link, at);
            for (int64_t k = 0; k < bands; k++)
                sums[k][at / RG_LANES % PARTS] +=
                    noise * samples_at(signals + k * job->ports[RENDER_SIGNALS].width, at, samples);
        }
        for (int64_t k = 0; k < bands; k++) {
            int64_t element = (link * bins + i % bins) * bands + k;
            real slope;
            (void)noise_level(job, element, &slope);
            ((scalar *)job->ports[RENDER_ENERGY].derivative)[element] =
                LANE(slope, 0) * sum_of_columns(sums[k]);
        }
    }
}

RG_FORWARD_ENTRY(noise_pull)
