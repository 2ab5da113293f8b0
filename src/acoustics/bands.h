/* Rows that have a value for each band, of which there are 1 or BANDS. */
#ifndef RG_ACOUSTICS_BANDS_H
#define RG_ACOUSTICS_BANDS_H

#include "acoustics/ports.h"
#include "backend/row.h"

RG_KERNEL int bands_of(const row *r) { return rg_dim(&r->job->dims, 'K') == 1 ? 1 : BANDS; }

#define EACH_BAND(k) for (int k = 0, bands_##k = bands_of(r); (k) < bands_##k; (k)++)

/* Rows are moved quickly only if their width is a constant. */
#define WITH_BANDS(function, ...)                                                                  \
    (bands_of(r) == 1 ? function(__VA_ARGS__, 1) : function(__VA_ARGS__, BANDS))

/* `array` has the port's values or derivatives; NULL stands for zeros. */
RG_ROUTINE void read_bands(const row *r, int port, const void *array, ints index, real *out) {
    if (array)
        WITH_BANDS(read_indexed_rows, r, port, array, index, out);
    else
        EACH_BAND(k) { out[k] = R(0); }
}

RG_KERNEL void gather_bands(const row *r, int port, ints index, real *out) {
    read_bands(r, port, port_of(r, port)->value, index, out);
}

RG_ROUTINE void emit_bands(const row *r, int port, const real *values) {
    WITH_BANDS(emit, r, port, values);
}

RG_ROUTINE void cotangent_bands(const row *r, int port, real *out) {
    WITH_BANDS(cotangent, r, port, out);
}

RG_ROUTINE void sink_bands_at(row *r, int port, int term, ints index, const real *grad) {
    WITH_BANDS(sink_at, r, port, term, index, grad);
}

RG_ROUTINE void sink_number_at(row *r, int port, int term, ints index, real grad) {
    sink_at(r, port, term, index, &grad, 1);
}

RG_ROUTINE void sink_point_at(row *r, int port, ints index, vec3 grad) {
    sink3_at(r, port, 0, index, grad);
}

/* For NAME_pass(job, begin, end), which looks at job->pass itself. */
#define RG_PASS_AS(name, suffix)                                                                   \
    RG_INLINE void name##_##suffix(const rg_job *job, int64_t begin, int64_t end) {                \
        name##_pass(job, begin, end);                                                              \
    }
#define RG_ONE_PASS_KERNEL(name)                                                                   \
    RG_PASS_AS(name, forward_pass)                                                                 \
    RG_PASS_AS(name, vjp_pass) RG_PASS_AS(name, jvp_pass) RG_ENTRY_OF_PASSES(name)

#endif
