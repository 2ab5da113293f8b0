/* The operation measure_decay. Each signal is summed from its end, in float64. */
#include "acoustics/ports.h"
#include "backend/task.h"
#include "math/elementary.h"

enum { DECAY_BANDS, DECAY_REFERENCE, DECAY_CURVE, DECAY_TIMES, FITS = 3 };
enum { DECAY_RATIOS = DECAY_TIMES + FITS, RATIOS = 3, DECAY_PORTS = DECAY_RATIOS + RATIOS };

#define LEAST_SHARE 1e-30
#define DECIBELS_PER_LOG (0.5 / NEPERS_PER_DECIBEL)

typedef struct decay_measuring {
    const void *bands, *reference;
    void *data[DECAY_PORTS];             /* what the pass writes or reads besides, or NULL */
    int64_t band_count, samples, stride; /* lines are fitted to every stride-th sample */
    double rate;
    rg_dtype precision;
    rg_pass pass;
} decay_measuring;

/* Sums over the points of a line, of 1, x, x^2, y and x y. */
typedef struct line_fit {
    double count, x, xx, y, xy;
} line_fit;

typedef struct decay_row {
    int64_t first, onset, marks[RATIOS];
    double total, after[RATIOS];
    line_fit fits[FITS];
} decay_row;

RG_KERNEL double datum(const decay_measuring *m, int port, int64_t index) {
    return m->data[port] ? rg_read_real(m->data[port], m->precision, index) : 0;
}

RG_KERNEL void set_datum(const decay_measuring *m, int port, int64_t index, double value) {
    if (m->data[port])
        rg_write_real(m->data[port], m->precision, index, value);
}

RG_KERNEL double sample_of(const decay_measuring *m, const decay_row *d, int64_t t) {
    return rg_read_real(m->bands, m->precision, d->first + t);
}

RG_INLINE int64_t onset_of(const decay_measuring *m, int64_t link) {
    double peak = 0;
    int64_t first = link * m->samples, t = 0;
    for (int64_t i = 0; i < m->samples; i++)
        peak = larger(absolute(rg_read_real(m->reference, m->precision, first + i)), peak);
    while (t < m->samples &&
           absolute(rg_read_real(m->reference, m->precision, first + t)) < peak / 10)
        t++;
    return t;
}

RG_KERNEL bool is_heard(const decay_row *d, double energy) {
    return energy > LEAST_SHARE * d->total;
}

RG_INLINE double level_of(const decay_row *d, double energy) {
    return DECIBELS_PER_LOG * logarithm(larger(energy / d->total, LEAST_SHARE));
}

RG_KERNEL bool is_on_line(const decay_row *d, int fit, double energy) {
    double floor = fit == 0 ? 0.1 : fit == 1 ? 3.1622776601683794e-3 : 3.1622776601683794e-4;
    return energy >= floor * d->total && (fit == 0 || energy <= 0.31622776601683794 * d->total);
}

/* Counts the fitted samples from the onset, or gives -1 for another. `left` counts down to each. */
RG_KERNEL double next_abscissa(const decay_measuring *m, const decay_row *d, int64_t t,
                               int64_t *left) {
    if (t < d->onset || (*left)--)
        return -1;
    *left = m->stride - 1;
    return (double)(t - d->onset);
}

RG_KERNEL int64_t first_countdown(const decay_measuring *m, const decay_row *d) {
    return (m->samples - 1 - d->onset) % m->stride;
}

/* Returns false for a signal that is silent or not finite. */
RG_INLINE bool survey_decay(const decay_measuring *m, int64_t row, decay_row *d) {
    memset(d, 0, sizeof *d);
    d->first = row * m->samples;
    d->onset = onset_of(m, row / m->band_count);
    int64_t t = m->samples - 1;
    for (int k = RATIOS - 1; k >= -1; k--) {
        double seconds = k == 0 ? 0.0025 : k == 1 ? 0.05 : 0.08;
        int64_t mark = k < 0 ? 0 : d->onset + (int64_t)(seconds * m->rate + 0.5);
        for (; t >= mark; t--)
            d->total += sample_of(m, d, t) * sample_of(m, d, t);
        if (k >= 0) {
            d->marks[k] = mark;
            d->after[k] = d->total;
        }
    }
    if (!(d->total > 1e-270 && is_finite(d->total)))
        return false;
    double energy = 0;
    int64_t left = first_countdown(m, d);
    for (t = m->samples - 1; t >= d->onset; t--) {
        energy += sample_of(m, d, t) * sample_of(m, d, t);
        double x = next_abscissa(m, d, t, &left);
        double y = x >= 0 && energy > 1e-4 * d->total ? level_of(d, energy) : 0;
        for (int k = 0; k < FITS && x >= 0; k++) {
            line_fit *f = &d->fits[k];
            line_fit more = {f->count + 1, f->x + x, f->xx + x * x, f->y + y, f->xy + x * y};
            if (is_on_line(d, k, energy))
                *f = more;
        }
    }
    return true;
}

/* Gives the time, and its derivative by the energy at x, times that energy. */
RG_INLINE double fitted_time(const decay_measuring *m, const line_fit *f, double x, double *slope) {
    double spread = f->count * f->xx - f->x * f->x, fall = f->x * f->y - f->count * f->xy;
    bool falls = f->count > 1 && fall > 1e-9 * f->count * f->x;
    double time = falls ? 60 * spread / (fall * m->rate) : 0;
    *slope = falls ? time / fall * (f->count * x - f->x) * DECIBELS_PER_LOG : 0;
    return time;
}

/* The derivative of a level by its energy. */
RG_KERNEL double level_slope(const decay_row *d, double energy) {
    return is_heard(d, energy) ? DECIBELS_PER_LOG / energy : 0;
}

RG_INLINE void report_decay(const decay_measuring *m, int64_t row, const decay_row *d) {
    double energy = 0, unused;
    for (int64_t t = m->samples - 1; t >= 0 && m->data[DECAY_CURVE]; t--) {
        energy += sample_of(m, d, t) * sample_of(m, d, t);
        set_datum(m, DECAY_CURVE, d->first + t, level_of(d, energy));
    }
    for (int k = 0; k < FITS; k++)
        set_datum(m, DECAY_TIMES + k, row, fitted_time(m, &d->fits[k], 0, &unused));
    for (int k = 0; k < RATIOS; k++)
        set_datum(m, DECAY_RATIOS + k, row,
                  level_of(d, d->total - d->after[k]) - level_of(d, d->after[k]));
}

/* Every output is a function of the energies E(t) that remain. This goes back through those, and
 * either pushes their tangents to the outputs, or leaves their gradients in the signal's. */
RG_INLINE void differentiate_decay(const decay_measuring *m, int64_t row, const decay_row *d) {
    bool back = m->pass == RG_VJP;
    double seeds[FITS + RATIOS], sums[FITS + RATIOS] = {0}, energy = 0, tangent = 0, of_total = 0;
    for (int k = 0; k < FITS + RATIOS; k++)
        seeds[k] = back ? datum(m, DECAY_TIMES + k, row) : 0;
    for (int64_t t = m->samples - 1; t >= 0 && !back; t--)
        of_total += 2 * sample_of(m, d, t) * datum(m, DECAY_BANDS, d->first + t);
    int64_t left = first_countdown(m, d);
    for (int64_t t = m->samples - 1; t >= 0; t--) {
        energy += sample_of(m, d, t) * sample_of(m, d, t);
        tangent += back ? 0 : 2 * sample_of(m, d, t) * datum(m, DECAY_BANDS, d->first + t);
        double x = next_abscissa(m, d, t, &left), grad = 0;
        for (int k = 0; k < FITS + RATIOS && (x >= 0 || t == 0 || t <= d->marks[RATIOS - 1]); k++) {
            double slope = 0;
            if (k < FITS && x >= 0 && is_on_line(d, k, energy)) {
                (void)fitted_time(m, &d->fits[k], x, &slope);
                slope /= energy;
            } else if (k >= FITS && (t == 0 || t == d->marks[k - FITS])) {
                double early = level_slope(d, d->total - d->after[k - FITS]);
                slope = t == d->marks[k - FITS] ? -early - level_slope(d, energy) : 0;
                slope += t == 0 ? early : 0;
            }
            grad += slope * seeds[k];
            sums[k] += slope * tangent;
        }
        if (m->data[DECAY_CURVE]) {
            double own = level_slope(d, energy), whole = own > 0 ? level_slope(d, d->total) : 0;
            double seed = back ? datum(m, DECAY_CURVE, d->first + t) : 0;
            if (!back)
                set_datum(m, DECAY_CURVE, d->first + t, own * tangent - whole * of_total);
            of_total -= seed * whole;
            grad += seed * own + (t == 0 && back ? of_total : 0);
        }
        if (back)
            set_datum(m, DECAY_BANDS, d->first + t, grad * d->total);
    }
    for (int k = 0; k < FITS + RATIOS && !back; k++)
        set_datum(m, DECAY_TIMES + k, row, sums[k]);
    double grad = 0, scale = 2 / d->total;
    for (int64_t t = 0; t < m->samples && back; t++) {
        grad += datum(m, DECAY_BANDS, d->first + t);
        set_datum(m, DECAY_BANDS, d->first + t, grad * scale * sample_of(m, d, t));
    }
}

RG_KERNEL void measure_one_decay(const decay_measuring *m, int64_t row) {
    decay_row d;
    if (!survey_decay(m, row, &d)) {
        for (int64_t t = 0; t < m->samples; t++)
            set_datum(m, m->pass == RG_VJP ? DECAY_BANDS : DECAY_CURVE, d.first + t, 0);
        for (int port = DECAY_TIMES; port < DECAY_PORTS && m->pass != RG_VJP; port++)
            set_datum(m, port, row, 0);
    } else if (m->pass == RG_FORWARD) {
        report_decay(m, row, &d);
    } else {
        differentiate_decay(m, row, &d);
    }
}

RG_TASK(measure_one_decay, decay_measuring)

#if RG_HOST
static void measure_range(void *data, int64_t begin, int64_t end) {
    RG_TASK_OF(measure_one_decay).run(data, begin, end);
}

static rg_status measure_signals(const rg_job *job, rg_arena *arena) {
    decay_measuring m = {job->ports[DECAY_BANDS].value,
                         job->ports[DECAY_REFERENCE].value,
                         .band_count = rg_dim(&job->dims, 'K'),
                         rg_dim(&job->dims, 'U'),
                         (int64_t)ceil(job->options[0] / 2000),
                         job->options[0],
                         job->precision,
                         job->pass};
    for (int port = 0; port < DECAY_PORTS; port++)
        if (job->wanted & RG_BIT(port))
            m.data[port] =
                job->pass == RG_FORWARD ? job->ports[port].value : job->ports[port].derivative;
    int64_t rows = rg_dim(&job->dims, 'L') * m.band_count;
    if (!arena->queue && !arena->measuring) /* a row is long enough for a thread */
        return rg_for_each(rows, 1, measure_range, &m, &job->watch);
    launch_measure_one_decay(arena, rows, &m);
    return RG_OK;
}

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)

const rg_op rg_op_measure_decay = {.name = "measure_decay",
                                   .arrays = {{"bands", "L,K,U", RG_DIFFERENTIABLE},
                                              {"reference", "L,U"},
                                              {"decay", "L,K,U", SMOOTH},
                                              {"edt", "L,K", SMOOTH},
                                              {"t20", "L,K", SMOOTH},
                                              {"t30", "L,K", SMOOTH},
                                              {"drr", "L,K", SMOOTH},
                                              {"c50", "L,K", SMOOTH},
                                              {"c80", "L,K", SMOOTH}},
                                   .options = {RG_SAMPLE_RATE_OPTION},
                                   .stages = {{.procedure = measure_signals,
                                               .differentiates = true,
                                               .ports = {{RG_READS, DECAY_BANDS},
                                                         {RG_READS, DECAY_REFERENCE},
                                                         {RG_WRITES, DECAY_CURVE},
                                                         {RG_WRITES, DECAY_TIMES},
                                                         {RG_WRITES, DECAY_TIMES + 1},
                                                         {RG_WRITES, DECAY_TIMES + 2},
                                                         {RG_WRITES, DECAY_RATIOS},
                                                         {RG_WRITES, DECAY_RATIOS + 1},
                                                         {RG_WRITES, DECAY_RATIOS + 2}}}}};

RG_TYPED_FUNCTIONS(rg_acoustics_measure_decay, measure_decay, rg_decay_measures)
#endif
