/* The operation air_loss: ISO 9613-1 at one atmosphere. */
#include "acoustics/ports.h"
#include "backend/task.h"
#include "math/elementary.h"

typedef struct air {
    const void *frequency;
    void *loss;
    rg_dtype precision;
    double kelvin, humidity;
} air;

RG_KERNEL double raised(double base, double power) { return exponential(power * logarithm(base)); }

RG_KERNEL void absorb_in_air(const air *a, int64_t i) {
    double f = rg_read_real(a->frequency, a->precision, i), square = f * f, t = a->kelvin / 293.15;
    double vapor = a->humidity * raised(10, 4.6151 - 6.8346 * raised(273.16 / a->kelvin, 1.261));
    double oxygen = 24 + 40400 * vapor * (0.02 + vapor) / (0.391 + vapor);
    double nitrogen = (9 + 280 * vapor * exponential(-4.17 * (raised(t, -1.0 / 3) - 1))) / root(t);
    double relaxation = 0.01275 * exponential(-2239.1 / a->kelvin) / (oxygen + square / oxygen) +
                        0.1068 * exponential(-3352 / a->kelvin) / (nitrogen + square / nitrogen);
    rg_write_real(a->loss, a->precision, i,
                  8.686 * square * (1.84e-11 * root(t) + raised(t, -2.5) * relaxation));
}

RG_TASK(absorb_in_air, air)

#if RG_HOST
static rg_status find_air_loss(const rg_job *job, rg_arena *arena) {
    launch_absorb_in_air(arena, job->rows,
                         &(air){job->ports[0].value, job->ports[1].value, job->precision,
                                job->options[0] + 273.15, job->options[1]});
    return RG_OK;
}

const rg_op rg_op_air_loss = {
    .name = "air_loss",
    .independent_rows = true,
    .arrays = {{"frequency", "N", RG_NOT_NEGATIVE}, {"loss", "N", RG_OUTPUT}},
    .options = {{"celsius", 20, -50, 100}, {"humidity", 50, 0, 100}},
    .stages = {
        {.procedure = find_air_loss, .rows = 'N', .ports = {{RG_READS, 0}, {RG_WRITES, 1}}}}};

RG_TYPED_FORWARD(rg_acoustics_air_loss, air_loss, rg_air_absorption)
#endif
