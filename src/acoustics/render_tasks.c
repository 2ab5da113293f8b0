/* The operation render_sound. Paths are sorted by link and sample, so that each sample can gather
 * the pulses that reach it. */
#include "acoustics/signals.h"
#include "backend/task.h"

typedef struct pulse_keys {
    const void *delay, *amplitudes[2];
    const int32_t *source, *microphone;
    uint64_t *keys;
    int32_t *order;
    int64_t microphones, links, samples, bands;
    double rate;
    rg_dtype precision;
} pulse_keys;

/* Paths that add nothing go last. */
RG_KERNEL void key_pulse(const pulse_keys *p, int64_t path) {
    double place = rg_read_real(p->delay, p->precision, path) * p->rate, zero = 0;
    for (int part = 0; part < 2 && p->amplitudes[part]; part++)
        for (int64_t k = 0; k < p->bands; k++)
            zero += 0 * rg_read_real(p->amplitudes[part], p->precision, path * p->bands + k);
    bool counts = p->source[path] >= 0 && p->microphone[path] >= 0 && zero == 0 && place >= 0 &&
                  place < (double)(p->samples + PULSE_REACH);
    int64_t link = counts ? p->source[path] * p->microphones + p->microphone[path] : p->links + 1;
    p->keys[path] = (uint64_t)(link * keys_per_link(p->samples) +
                               (counts ? (int64_t)((place + 0x1.8p52) - 0x1.8p52) : 0));
    p->order[path] = (int32_t)path;
}

RG_TASK(key_pulse, pulse_keys)

#if RG_HOST
#include "backend/cpu/simd.h"

RG_ROW_BUILDS(rg_pulse_shape_kernel);
RG_ROW_BUILDS(rg_pulse_sum_kernel);
RG_ROW_BUILDS(rg_noise_pull_kernel);

static void sort_pulses(rg_job *job, rg_arena *arena) {
    rg_port_data *ports = job->ports;
    size_t paths = (size_t)job->rows;
    pulse_keys p = {ports[RENDER_DELAY].value,
                    {ports[RENDER_AMPLITUDE].value, ports[RENDER_QUADRATURE].value},
                    ports[RENDER_SOURCE].value,
                    ports[RENDER_MICROPHONE].value,
                    .microphones = rg_dim(&job->dims, 'R'),
                    rg_dim(&job->dims, 'L'),
                    rg_dim(&job->dims, SIGNAL_SAMPLES),
                    rg_dim(&job->dims, 'K'),
                    job->options[RENDER_RATE],
                    job->precision};
    p.keys = ports[RENDER_KEYS].value = rg_arena_take(arena, paths * sizeof *p.keys);
    p.order = ports[RENDER_ORDER].value = rg_arena_take(arena, paths * sizeof *p.order);
    launch_key_pulse(arena, job->rows, &p);
    size_t mark = arena->used;
    rg_sort(p.keys, p.order, job->rows,
            64 - rg_leading_zeros((uint64_t)((p.links + 1) * keys_per_link(p.samples))), arena);
    arena->used = mark;

    ports[RENDER_PULSES].value =
        rg_arena_take(arena, paths * PULSE_WIDTH * rg_dtype_size(job->precision));
    rg_job shapes = *job;
    shapes.pass = RG_FORWARD;
    shapes.wanted = shapes.outputs = RG_BIT(RENDER_PULSES);
    if (job->pass == RG_VJP)
        shapes.ports[RENDER_AMPLITUDE].value = NULL;
    rg_run_quietly(&rg_pulse_shape_kernel, &shapes, job->rows, arena);
}

/* The job for the pulses of one part: the amplitudes and the noise, or the quadrature. */
static rg_job job_of_part(const rg_job *job, int part, rg_port_data signals) {
    rg_job own = *job;
    own.ports[RENDER_SIGNALS] = signals;
    if (part) {
        own.ports[RENDER_AMPLITUDE] = job->ports[RENDER_QUADRATURE];
        own.ports[RENDER_ENERGY].value = NULL;
        own.wanted = (job->wanted & RG_BIT(RENDER_DELAY)) |
                     (job->wanted & RG_BIT(RENDER_QUADRATURE) ? RG_BIT(RENDER_AMPLITUDE) : 0);
    }
    return own;
}

/* A device has its keys to itself, so all its paths are launched and those of other links leave. */
static void pull_back(rg_job job, int64_t links, rg_arena *arena) {
    int64_t first = rg_dim(&job.dims, FIRST_LINK), range[2] = {0, job.rows};
    int64_t span = keys_per_link(rg_dim(&job.dims, SIGNAL_SAMPLES));
    for (int k = 0; k < 2 && !arena->queue; k++)
        range[k] = rg_keys_below(job.ports[RENDER_KEYS].value, job.rows,
                                 (uint64_t)((first + k * links) * span));
    rg_set_dim(&job.dims, FIRST_PATH, range[0]);
    rg_set_dim(&job.dims, 'L', first + links);
    if (job.wanted & (RG_BIT(RENDER_DELAY) | RG_BIT(RENDER_AMPLITUDE)))
        rg_run_quietly(&rg_pulse_sum_kernel, &job, range[1] - range[0], arena);
    job.pass = RG_FORWARD;
    if (job.wanted & RG_BIT(RENDER_ENERGY))
        rg_run_quietly(&rg_noise_pull_kernel, &job, links * rg_dim(&job.dims, 'J'), arena);
}

static void clear_gradients(const rg_job *job, rg_arena *arena) {
    for (int port = RENDER_DELAY; port <= RENDER_QUADRATURE; port++) {
        const rg_port_data *p = &job->ports[port];
        if (job->wanted & RG_BIT(port))
            rg_fill(arena, p->derivative, 0,
                    (size_t)(p->length * p->width) * rg_dtype_size(job->precision));
    }
}

static rg_status render_links(const rg_job *given, rg_arena *arena) {
    rg_job job = *given;
    int64_t links = rg_dim(&job.dims, 'L'), samples = rg_dim(&job.dims, SIGNAL_SAMPLES);
    bool has_bands = rg_dim(&job.dims, 'K') > 1, back = job.pass == RG_VJP;
    int parts = (int)rg_dim(&job.dims, 'C');
    sort_pulses(&job, arena);
    rg_filter_bank bank = {job.precision, samples, rg_links_in_batch(links, samples, arena),
                           job.options[RENDER_RATE]};
    rg_port_data bands[2] = {{0}}, *result = &job.ports[RENDER_SIGNALS];
    rg_port_data whole = {job.pass == RG_FORWARD ? result->value : result->derivative,
                          .length = samples};
    if (has_bands)
        rg_prepare_filters(&bank, arena);
    for (int part = 0; has_bands && part < parts; part++)
        bands[part] = rg_new_signals(&bank, BANDS, arena);
    if (back)
        clear_gradients(&job, arena);
    for (int64_t first = 0; first < links && !arena->measuring; first += bank.links) {
        bank.links = RG_MIN(bank.links, links - first);
        rg_set_dim(&job.dims, FIRST_LINK, first);
        rg_port_data response = rg_signals_from(whole, first, job.precision);
        if (has_bands && back)
            rg_split_bands(&bank, response, false, bands[0], bands[1], arena);
        for (int part = 0; part < parts; part++) {
            rg_job own = job_of_part(&job, part, has_bands ? bands[part] : response);
            if (back)
                pull_back(own, bank.links, arena);
            else
                rg_run_quietly(&rg_pulse_sum_kernel, &own, bank.links * in_whole_blocks(samples),
                               arena);
        }
        if (has_bands && !back)
            rg_merge_bands(&bank, bands[0], bands[1], false, response, arena);
        RG_TRY(rg_report_progress(&job.watch, (double)(first + bank.links) / (double)links));
    }
    return RG_OK;
}

static rg_status count_samples(const rg_call *call, rg_plan *plan) {
    const double *options = call->options;
    int64_t links = (int64_t)options[RENDER_SOURCES] * (int64_t)options[RENDER_MICROPHONES];
    bool has_quadrature = call->arrays[RENDER_QUADRATURE].dtype;
    if ((double)links * options[RENDER_SAMPLES] > 0x1p32 ||
        rg_dim(&plan->dims, 'P') > RG_MAX_PATH_ROWS)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "the limits are 2^32 samples and 2^27 paths; take fewer links in one call");
    if (call->arrays[RENDER_ENERGY].dtype && rg_dim(&plan->dims, 'L') != links)
        return RG_FAIL(RG_INVALID_ARGUMENT, "energy must have %lld rows, one for each link",
                       (long long)links);
    if ((int64_t)options[RENDER_BIN] % BLOCK)
        return RG_FAIL(RG_INVALID_ARGUMENT, "bin_samples must be a multiple of %d", BLOCK);
    if (has_quadrature && rg_dim(&plan->dims, 'K') != BANDS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "quadrature needs %d bands", BANDS);
    rg_set_dim(&plan->dims, 'T', (int64_t)options[RENDER_SOURCES]);
    rg_set_dim(&plan->dims, 'R', (int64_t)options[RENDER_MICROPHONES]);
    rg_set_dim(&plan->dims, 'L', links);
    rg_set_dim(&plan->dims, 'C', 1 + has_quadrature);
    rg_set_dim(&plan->dims, SIGNAL_SAMPLES, (int64_t)options[RENDER_SAMPLES]);
    return rg_resolve_bands(plan);
}

const rg_op rg_op_render_sound = {
    .name = "render_sound",
    .arrays = {{"delay", "P", RG_DIFFERENTIABLE},
               {"amplitude", "P,K", RG_DIFFERENTIABLE},
               {"quadrature", "P,K", RG_DIFFERENTIABLE | RG_OPTIONAL},
               {"source", "P", RG_MAY_BE_NONE, RG_INDEX, 'T'},
               {"microphone", "P", RG_MAY_BE_NONE, RG_INDEX, 'R'},
               {"energy", "L,J,K", RG_DIFFERENTIABLE | RG_OPTIONAL},
               {"response", "L,U", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .options = {{"sources", 1, 0, INT32_MAX, true},
                {"microphones", 1, 0, INT32_MAX, true},
                {"samples", 200, 1, RG_MAX_RESPONSE_SAMPLES, true},
                RG_SAMPLE_RATE_OPTION,
                {"bin_samples", 32, BLOCK, RG_MAX_RESPONSE_SAMPLES, true},
                {"seed", 0, 0, 0x1p53, true}},
    .resolve = count_samples,
    .stages = {{.procedure = render_links,
                .differentiates = true,
                .rows = 'P',
                .ports = {{RG_READS, RENDER_DELAY},
                          {RG_READS, RENDER_AMPLITUDE},
                          {RG_READS, RENDER_QUADRATURE},
                          {RG_READS, RENDER_SOURCE},
                          {RG_READS, RENDER_MICROPHONE},
                          {RG_READS, RENDER_ENERGY},
                          {RG_WRITES, RENDER_SIGNALS}}}}};

RG_TYPED_FUNCTIONS(rg_acoustics_render, render_sound, rg_sound_rendering)
#endif
