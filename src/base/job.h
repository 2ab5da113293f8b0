/* What a kernel is handed: one stage of one call, as plain pointers and sizes. */
#ifndef RG_BASE_JOB_H
#define RG_BASE_JOB_H

#include "base/array.h"
#include "base/memory.h"
#include "raygrad/operation.h"

enum { RG_MAX_PORTS = 32 };

/* On the host, a kernel's ranges begin at multiples of this, whatever the number of threads. */
enum { RG_RUN_ROWS = 256 };

/* One array, as a stage sees it. */
typedef struct rg_port_data {
    void *value;      /* NULL for an optional input left out */
    void *derivative; /* tangent or cotangent, read or written as the pass demands */
    /* Where rows add into shared elements, they list their terms here for the scatter-add.
     * Term k of a row stands at k * chunk_rows + (row - chunk_first). */
    int32_t *term_index;
    void *term_value;
    int64_t length; /* rows of the array */
    int32_t width;  /* elements in each */
    bool broadcast; /* its one row serves all */
} rg_port_data;

RG_KERNEL int64_t rg_row_in(const rg_port_data *array, int64_t row) {
    return array->broadcast ? 0 : row;
}

/* True if the flags were left out. */
RG_KERNEL bool rg_is_active(const rg_port_data *active, int64_t row) {
    return !active->value || ((const uint8_t *)active->value)[rg_row_in(active, row)];
}

/* Reports a part of a call to its context: that part runs from `start` to `start + span`. */
typedef struct rg_watch {
    const rg_context *context;
    double start, span;
} rg_watch;

typedef struct rg_job {
    rg_pass pass;
    rg_dtype precision;
    int64_t rows, chunk_first, chunk_rows;
    int32_t slots; /* consecutive rows that share an owner */
    /* A bit per port. Outputs: computed in this pass, or in a VJP given a cotangent.
     * Inputs: has a derivative array. */
    uint32_t wanted;
    uint32_t outputs; /* the wanted ports that are outputs */
    rg_port_data ports[RG_MAX_PORTS];
    double options[RG_MAX_OPTIONS];
    rg_dims dims;

    /* For the host only. */
    const void *object;
    rg_watch watch;
} rg_job;

typedef void rg_kernel(const rg_job *job, int64_t begin, int64_t end);

/* As a task, a kernel has a variant for each pass and precision. */
#define RG_ROW_VARIANT(pass, is_double) (2 * (int)(pass) + (is_double))

#endif
