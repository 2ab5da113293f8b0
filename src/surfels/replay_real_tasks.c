/* The derivatives of rendering on a CUDA device, with a ray to each thread.
 *
 * A VJP runs twice: once to raise each of the surfels' sums to its final bin, and once to add. */
#include "backend/check.h"
#include "backend/task.h"
#include "surfels/binned_sum.h"
#include "surfels/blend_derivatives.h"
#include "surfels/spans.h"

typedef enum summing { RAISE_BINS, ADD_EXACTLY, ADD_IN_ANY_ORDER } summing;

typedef struct replaying {
    rg_job job;
    rg_surfel_cloud cloud;
    rg_surfel_sums sums;
    rg_verdict verdict;
    summing how;
} replaying;

/* ---- The surfels' sums ---- */

RG_KERNEL double *first_word_of(const rg_surfel_sums *sums, int64_t id, int64_t column) {
    return sums->words + id * SUM_WORDS * sums->width + column;
}

RG_KERNEL void empty_surfel_sums(const replaying *p, int64_t index) {
    bool is_first = index / p->sums.width % SUM_WORDS == 0;
    p->sums.words[index] = is_first ? EMPTY_SUM : 0;
}

RG_TASK(empty_surfel_sums, replaying)

/* `bound` decides the bin. Adding changes the first word, but never the offset in it. */
RG_KERNEL void add_surfel_term(const replaying *p, int port, int32_t id, int column, scalar term,
                               scalar bound) {
    if (bound == 0)
        return;
    if (p->how == ADD_IN_ANY_ORDER) {
#if RG_DOUBLE
        rg_add_double(derivative_at(&p->job, port, id) + column, term);
#else
        rg_add_float(derivative_at(&p->job, port, id) + column, term);
#endif
        return;
    }
    double *word = first_word_of(&p->sums, id, p->sums.summands[port].offset + column);
    double offset = offset_in(*(volatile double *)word);
    if (p->how == RAISE_BINS) {
        if (offset_for(bound) > offset)
            rg_raise_word((uint64_t *)word, bits_in(offset_for(bound)));
        return;
    }
    double parts[SUM_WORDS];
    split_term(term, offset, parts);
    for (ptrdiff_t k = 0; k < SUM_WORDS; k++)
        if (parts[k] != 0)
            rg_add_double(word + k * p->sums.width, parts[k]);
}

RG_KERNEL void add_surfel_vector(const replaying *p, int port, int32_t id, vec3 term) {
    scalar v[3] = {term.x, term.y, term.z};
    for (int k = 0; k < 3 && rg_wants(&p->job, port); k++)
        add_surfel_term(p, port, id, k, v[k], v[k]);
}

RG_KERNEL void round_surfel_sums(const replaying *p, int64_t index) {
    int64_t id = index / p->sums.width, column = index % p->sums.width;
    int port = CENTERS;
    while ((uint64_t)(column - p->sums.summands[port].offset) >=
           (uint64_t)p->sums.summands[port].width)
        port++;
    double words[SUM_WORDS];
    for (ptrdiff_t k = 0; k < SUM_WORDS; k++)
        words[k] = first_word_of(&p->sums, id, column)[k * p->sums.width];
    derivative_at(&p->job, port, id)[column - p->sums.summands[port].offset] +=
        (scalar)value_of_sum(words);
}

RG_TASK(round_surfel_sums, replaying)

/* ---- A ray ---- */

typedef struct span_derivatives {
    scalar t[RG_SPAN], alpha[RG_SPAN], normals[3 * RG_SPAN], weights[RG_SPAN];
} span_derivatives;

RG_KERNEL void weigh_span(span_reader *s, totals *sums) {
    read_span(s, false);
    weigh_hits(sums, &s->run);
}

/* A VJP needs the spans from last to first. It notes where some begin, evenly spaced, and takes
 * each again from the nearest. */
enum { MARKS = 16 };

typedef struct mark {
    layer_place place;
    scalar transmittance;
} mark;

RG_KERNEL int32_t spans_of(const span_reader *s) {
    return (rg_saved_count(s->job, s->row) + RG_SPAN - 1) / RG_SPAN;
}

RG_KERNEL int32_t spacing_of(int32_t spans) { return (spans + MARKS - 1) / MARKS; }

/* Leaves the last span in the reader. Refuses the call if there are fewer layers than were saved.
 */
RG_KERNEL bool weigh_ray(const replaying *p, span_reader *s, mark *marks, layered_ray *r) {
    totals sums = {1};
    int32_t count = 0, spacing = spacing_of(spans_of(s));
    for (int32_t span = 0; s->place.left; span++) {
        if (span % spacing == 0)
            marks[span / spacing] = (mark){s->place, sums.transmittance};
        weigh_span(s, &sums);
        count += s->run.count;
    }
    *r = layered_ray_of(s->job, s->row, &sums);
    if (count != rg_saved_count(s->job, s->row))
        rg_refuse(&p->verdict, s->row);
    return count == rg_saved_count(s->job, s->row);
}

RG_KERNEL void add_vector(double *sum, vec3 term) {
    sum[0] += term.x;
    sum[1] += term.y;
    sum[2] += term.z;
}

RG_KERNEL void hit_in_span_vjp(const replaying *p, const span_reader *s, const span_derivatives *d,
                               int32_t i, double (*ray_sums)[3]) {
    bool with_normal = s->run.normals != NULL;
    disc_hit h = hit_in_span(s, i, true);
    hit_outputs grad = {d->t[i], d->alpha[i],
                        with_normal ? from_array(d->normals + (ptrdiff_t)3 * i) : zero3()};
    hit_inputs in = hit_vjp(&h, &grad, with_normal);
    int32_t id = s->run.ids[i];
    add_vector(ray_sums[RAY_ORIGINS], in.origin);
    add_vector(ray_sums[RAY_DIRECTIONS], in.direction);
    add_surfel_vector(p, CENTERS, id, in.disc.center);
    add_surfel_vector(p, TANGENT_U, id, in.disc.tangents[0]);
    add_surfel_vector(p, TANGENT_V, id, in.disc.tangents[1]);
    if (rg_wants(&p->job, OPACITY))
        add_surfel_term(p, OPACITY, id, 0, in.opacity, in.opacity);
}

RG_KERNEL void attributes_vjp(const replaying *p, const layered_ray *r, const layer_run *run,
                              const scalar *coefficients) {
    for (int port = VALUES; port < VALUES + ATTRIBUTES; port++)
        for (int32_t i = 0, width = p->sums.summands[port].width; width && i < run->count; i++) {
            const scalar *grad = blend_gradient(r, port, coefficients);
            scalar weight = run->weights[i];
            bool shares_bin = rg_harmonics_in(r->job, port);
            scalar bound =
                shares_bin ? bound_harmonics(derivative_at(r->job, RENDER_COLOR, r->row), &weight)
                           : 0;
            for (int k = 0; k < width; k++) {
                scalar term = weight * grad[k];
                add_surfel_term(p, port, run->ids[i], k, term, shares_bin ? bound : term);
            }
        }
}

RG_KERNEL void blend_ray_vjp(const replaying *p, int64_t row) {
    const rg_job *job = &p->job;
    span_memory memory;
    span_reader s = open_saved_spans(job, &p->cloud, row, &memory);
    mark marks[MARKS];
    layered_ray r;
    if (!weigh_ray(p, &s, marks, &r))
        return;
    span_derivatives d;
    run_derivatives grad = {d.t, d.alpha, d.normals, d.weights};
    int32_t spans = spans_of(&s), spacing = spacing_of(spans);
    scalar coefficients[3 * RG_MOST_HARMONICS], behind = start_ray_vjp(&r, spans, coefficients);
    double ray_sums[2][3] = {{0}};
    for (int32_t span = spans - 1; span >= 0; span--) {
        if (span < spans - 1) {
            totals sums = {marks[span / spacing].transmittance};
            s.place = marks[span / spacing].place;
            for (int32_t k = 0; k <= span % spacing; k++)
                weigh_span(&s, &sums);
        }
        run_vjp(&r, &s.run, &grad, coefficients, &behind);
        attributes_vjp(p, &r, &s.run, coefficients);
        for (int32_t i = s.run.count - 1; i >= 0 && rg_reaches_discs(job); i--)
            hit_in_span_vjp(p, &s, &d, i, ray_sums);
    }
    for (int port = RAY_ORIGINS; port <= RAY_DIRECTIONS; port++)
        if (rg_wants(job, port))
            write_ray_gradient(job, port, row, ray_sums[port]);
}

RG_TASK(blend_ray_vjp, replaying)

RG_KERNEL real along_tangent(const rg_job *job, int port, int64_t row, vec3 grad) {
    return rg_wants(job, port) ? dot(grad, from_array(derivative_at(job, port, row))) : 0;
}

/* The tangent of one output, as the disc kernel finds it from the adjoint. */
RG_KERNEL real hit_jvp(const span_reader *s, const disc_hit *h, int32_t id, int output) {
    const rg_job *job = s->job;
    hit_outputs unit = {R(output == 0), R(output == 1),
                        make3(R(output == 2), R(output == 3), R(output == 4))};
    hit_inputs in = hit_vjp(h, &unit, output >= 2);
    real sum = 0;
    sum += rg_wants(job, OPACITY) ? in.opacity * *derivative_at(job, OPACITY, id) : 0;
    sum += along_tangent(job, RAY_ORIGINS, s->row, in.origin);
    sum += along_tangent(job, RAY_DIRECTIONS, s->row, in.direction);
    sum += along_tangent(job, CENTERS, id, in.disc.center);
    sum += along_tangent(job, TANGENT_U, id, in.disc.tangents[0]);
    return sum + along_tangent(job, TANGENT_V, id, in.disc.tangents[1]);
}

RG_KERNEL void blend_ray_jvp(const replaying *p, int64_t row) {
    span_memory memory;
    span_reader s = open_saved_spans(&p->job, &p->cloud, row, &memory);
    layer_place start = s.place;
    mark marks[MARKS];
    layered_ray r;
    if (!weigh_ray(p, &s, marks, &r))
        return;
    span_derivatives d;
    run_derivatives rate = {d.t, d.alpha, d.normals, d.weights};
    totals sums = {1}, rates;
    start_ray_jvp(&r, &rates);
    s.place = start;
    for (int32_t span = 0, spans = spans_of(&s); span < spans; span++) {
        if (spans > 1)
            weigh_span(&s, &sums);
        for (int32_t i = 0; i < s.run.count; i++) {
            disc_hit h = hit_in_span(&s, i, true);
            d.t[i] = hit_jvp(&s, &h, s.run.ids[i], 0);
            d.alpha[i] = hit_jvp(&s, &h, s.run.ids[i], 1);
            for (int k = 0; k < 3 && s.run.normals; k++)
                d.normals[3 * i + k] = hit_jvp(&s, &h, s.run.ids[i], 2 + k);
        }
        run_jvp(&r, &s.run, &rate, &rates);
    }
    finish_ray_jvp(&r, &rates);
}

RG_TASK(blend_ray_jvp, replaying)

#if RG_HOST
static void launch_batch(rg_arena *arena, const rg_task *task, const replaying *p) {
    rg_launch_span(arena, task, p->job.chunk_first, p->job.chunk_first + p->job.chunk_rows, p);
}

void RG_ENTRY(rg_launch_surfel_replay)(const rg_render_batch *batch, rg_arena *arena) {
    const rg_job *job = &batch->job;
    replaying p = {*job, *(const rg_surfel_cloud *)job->object, batch->sums,
                   rg_prepare_verdict(arena, RG_SAVED_LAYERS, RG_FOREIGN_LAYERS), ADD_IN_ANY_ORDER};
    if (job->pass == RG_JVP) {
        launch_batch(arena, &RG_TASK_OF(blend_ray_jvp), &p);
        return;
    }
    int64_t surfels = job->ports[CENTERS].length;
    for (int port = CENTERS; port <= FEATURES && !job->chunk_first; port++)
        if (p.sums.summands[port].width)
            rg_fill(arena, job->ports[port].derivative, 0,
                    (size_t)(surfels * job->ports[port].width) * sizeof(scalar));
    int64_t sums = arena->queue->allow_nondeterministic ? 0 : surfels * p.sums.width;
    if (sums) {
        launch_empty_surfel_sums(arena, sums * SUM_WORDS, &p);
        p.how = RAISE_BINS;
        p.job.wanted &= ~(RG_BIT(RAY_ORIGINS) | RG_BIT(RAY_DIRECTIONS) | RG_BIT(BACKGROUND) |
                          RG_BIT(RENDER_BASIS));
        launch_batch(arena, &RG_TASK_OF(blend_ray_vjp), &p);
        p.how = ADD_EXACTLY;
        p.job.wanted = job->wanted;
    }
    launch_batch(arena, &RG_TASK_OF(blend_ray_vjp), &p);
    launch_round_surfel_sums(arena, sums, &p);
}
#endif
