/* The operation serve_cells. A cell's interference is summed without its strongest transmitter,
 * which is then added for the others. Subtracting that from a total would leave only rounding. */
#include "backend/task.h"

enum { SERVED_RSS, SERVED_SINR, SERVED_BEST };

typedef struct serving {
    rg_port_data rss, sinr;
    int32_t *best;
    int64_t transmitters, cells;
    double noise;
    rg_dtype precision;
    rg_pass pass;
} serving;

/* Of one cell: a value of its best server, and the sum of the others'. */
typedef struct split_sum {
    int64_t best;
    double own, rest;
} split_sum;

RG_KERNEL void add_to_split(split_sum *sum, int64_t transmitter, double value) {
    *(transmitter == sum->best ? &sum->own : &sum->rest) += value;
}

RG_KERNEL double sum_without(const split_sum *sum, int64_t transmitter, double value) {
    return transmitter == sum->best ? sum->rest : (sum->rest - value) + sum->own;
}

RG_KERNEL double served_value(const serving *s, const void *array, int64_t transmitter,
                              int64_t cell) {
    return rg_read_real(array, s->precision, transmitter * s->cells + cell);
}

/* Without noise, a cell that gets nothing has a ratio of 0. */
RG_KERNEL double ratio_or_zero(double a, double b) { return a == 0 ? 0 : a / b; }

RG_KERNEL void serve_cell(const serving *s, int64_t cell) {
    split_sum power = {-1, 0, s->noise};
    double strongest = 0;
    for (int64_t t = 0; t < s->transmitters; t++) {
        double rss = served_value(s, s->rss.value, t, cell);
        power.best = rss > strongest ? t : power.best;
        strongest = rss > strongest ? rss : strongest;
    }
    if (s->best)
        s->best[cell] = (int32_t)power.best;
    for (int64_t t = 0; t < s->transmitters; t++)
        add_to_split(&power, t, served_value(s, s->rss.value, t, cell));

    /* What the ratios' denominators change by, or in a VJP their gradients, negated. */
    split_sum change = {power.best, 0, 0};
    const void *given = s->pass == RG_VJP ? s->sinr.derivative : s->rss.derivative;
    void *results = s->pass == RG_FORWARD ? s->sinr.value
                    : s->pass == RG_VJP   ? s->rss.derivative
                                          : s->sinr.derivative;
    for (int sweep = s->pass == RG_FORWARD; sweep < 2 && results; sweep++)
        for (int64_t t = 0; t < s->transmitters; t++) {
            double rss = served_value(s, s->rss.value, t, cell);
            double others = sum_without(&power, t, rss), result = ratio_or_zero(rss, others);
            if (s->pass != RG_FORWARD) {
                double seed = served_value(s, given, t, cell),
                       slope = ratio_or_zero(result, others);
                double term = s->pass == RG_VJP ? seed * slope : seed;
                if (!sweep)
                    add_to_split(&change, t, term);
                result = ratio_or_zero(seed, others) -
                         sum_without(&change, t, term) * (s->pass == RG_VJP ? 1 : slope);
            }
            if (sweep)
                rg_write_real(results, s->precision, t * s->cells + cell, result);
        }
}

RG_TASK(serve_cell, serving)

#if RG_HOST
#include "base/operation.h"
#include "raygrad/radio_maps.h"

static rg_status serve(const rg_job *job, rg_arena *arena) {
    const rg_port_data *p = job->ports;
    serving s = {p[SERVED_RSS],
                 p[SERVED_SINR],
                 job->pass == RG_FORWARD ? p[SERVED_BEST].value : NULL,
                 rg_dim(&job->dims, 'T'),
                 job->rows,
                 job->options[0],
                 job->precision,
                 job->pass};
    launch_serve_cell(arena, job->rows, &s);
    return RG_OK;
}

const rg_op rg_op_serve_cells = {
    .name = "serve_cells",
    .arrays = {{"rss", "T,C", RG_DIFFERENTIABLE},
               {"sinr", "T,C", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"best_server", "C", RG_OUTPUT, RG_INDEX}},
    .options = {{"noise", 1, 0, 1e30}},
    .stages = {
        {.procedure = serve,
         .differentiates = true,
         .rows = 'C',
         .ports = {{RG_READS, SERVED_RSS}, {RG_WRITES, SERVED_SINR}, {RG_WRITES, SERVED_BEST}}}}};

RG_TYPED_FUNCTIONS(rg_radio_serve_cells, serve_cells, rg_served_cells)
#endif
