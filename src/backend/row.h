/* Turns three functions of one row into the forward, VJP and JVP passes of a stage.
 *
 *   mask NAME_load(row *r, NAME_state *s)   reads the inputs; returns the rows that are not inert
 *   void NAME_forward(row *r, const NAME_state *s)   emits the outputs
 *   void NAME_vjp(row *r, const NAME_state *s)       takes cotangents, hands gradients to sinks
 *   RG_ROW_KERNEL(NAME)
 *
 * In a VJP a sink stores or scatters its value. In a JVP the adjoint runs once for each wanted
 * output component, with a cotangent of 1 there, and sinks take dot products with the tangents.
 * Inert rows emit and sink zeros whatever they compute, but must still use indices in range;
 * 0 always is, even in an empty array.
 * Whenever an output that an input feeds is wanted, the adjoint must reach each of that input's
 * sinks exactly once, or at most once if its port has `times`. */
#ifndef RG_BACKEND_ROW_H
#define RG_BACKEND_ROW_H

#include "base/job.h"
#include "math/lane_memory.h"
#include "math/vector.h"

typedef struct row {
    mask live;
    real sum; /* JVP only, as are the last three members */
    const rg_job *job;
    int64_t first; /* the row in lane 0 */
    rg_pass pass;
    int count; /* lanes that hold a row */
    uint32_t wanted;

    int component;
    real (*tangents)[RG_MAX_WIDTH]; /* by port: inputs' once loaded, outputs' once computed */
    uint16_t *loaded;               /* by port, a bit per term */
} row;

RG_KERNEL const rg_port_data *port_of(const row *r, int port) { return &r->job->ports[port]; }
RG_KERNEL bool wants(const row *r, int port) { return r->wanted >> port & 1; }
RG_KERNEL bool has(const row *r, int port) { return port_of(r, port)->value != NULL; }
RG_KERNEL ints row_numbers(const row *r) {
    return splat_int((scalar_int)r->first) + lane_numbers();
}
RG_KERNEL mask lanes_in_use(const row *r) { return lane_numbers() < splat_int(r->count); }

/* In a stage with slots: how many owners each lane is past the first lane's, and its slot. */
RG_KERNEL ints split_slots(const row *r, ints *slot) {
    int32_t slots = r->job->slots;
    ints past =
        pick_int(lanes_in_use(r), lane_numbers(), splat_int(0)) + (int32_t)(r->first % slots);
    /* Lanes have no integer division. */
    ints owners = slots < RG_LANES
                      ? RG_CONVERT((RG_CONVERT(past, real) + R(0.5)) / splat((scalar)slots), ints)
                      : pick_int(past >= slots, splat_int(1), splat_int(0));
    *slot = past - owners * slots;
    return owners;
}

RG_KERNEL ints slot_numbers(const row *r) {
    ints slot;
    (void)split_slots(r, &slot);
    return slot;
}

/* The row of an [N] input that each lane belongs to. */
RG_KERNEL ints owner_of(const row *r, int port) {
    ints slot;
    return port_of(r, port)->broadcast
               ? splat_int(0)
               : split_slots(r, &slot) + (scalar_int)(r->first / r->job->slots);
}

/* ---- Reading inputs ---- */

RG_KERNEL void read_own_rows(const row *r, int port, const void *array, real *out, int width) {
    bool one = port_of(r, port)->broadcast;
    load_some_rows(out, (const scalar *)array + (one ? 0 : r->first * width), width,
                   one ? 1 : r->count);
}

RG_KERNEL void read_indexed_rows(const row *r, int port, const void *array, ints index, real *out,
                                 int width) {
    int64_t length = port_of(r, port)->length;
    if (length > 1)
        gather_rows(out, (const scalar *)array, index, width);
    else
        for (int k = 0; k < width; k++)
            out[k] = splat(length ? ((const scalar *)array)[k] : 0);
}

RG_KERNEL void load(const row *r, int port, real *out, int width) {
    read_own_rows(r, port, port_of(r, port)->value, out, width);
}

/* One number, which may be left out. */
RG_KERNEL real load_or(const row *r, int port, real absent) {
    real value = absent;
    if (has(r, port))
        load(r, port, &value, 1);
    return value;
}

RG_KERNEL vec3 load3(const row *r, int port) {
    real v[3];
    load(r, port, v, 3);
    return from_array(v);
}

RG_KERNEL affine load_affine(const row *r, int port) {
    real m[16];
    load(r, port, m, 16);
    return affine_from_matrix(m);
}

RG_KERNEL void load_ints(const row *r, int port, ints *out, int width) {
    const rg_port_data *p = port_of(r, port);
    const int32_t *rows = (const int32_t *)p->value + (p->broadcast ? 0 : r->first * width);
    int count = p->broadcast ? 1 : r->count;
#if RG_AVX_FLOATS
    real bits[4];
    load_some_rows(bits, (const float *)rows, width, count);
    for (int k = 0; k < width; k++)
        out[k] = to_bits(bits[k]);
#else
    for (int k = 0; k < width; k++)
        out[k] = load_some_ints(rows + k, width, count);
#endif
}

RG_KERNEL ints load_int(const row *r, int port) {
    ints value;
    load_ints(r, port, &value, 1);
    return value;
}

/* True throughout if the flags were left out. */
RG_KERNEL mask load_flag(const row *r, int port) {
    const rg_port_data *p = port_of(r, port);
    if (!p->value)
        return all_lanes();
    return load_some_flags((const uint8_t *)p->value + (p->broadcast ? 0 : r->first),
                           p->broadcast ? 1 : r->count);
}

RG_KERNEL void gather(const row *r, int port, ints index, real *out, int width) {
    read_indexed_rows(r, port, port_of(r, port)->value, index, out, width);
}

RG_KERNEL vec3 gather3(const row *r, int port, ints index) {
    real v[3];
    gather(r, port, index, v, 3);
    return from_array(v);
}

/* An [N, 3] input of a stage that may have slots. */
RG_KERNEL vec3 load_owned3(const row *r, int port) {
    return r->job->slots == 1 ? load3(r, port) : gather3(r, port, owner_of(r, port));
}

RG_KERNEL mask load_owned_flag(const row *r, int port) {
    if (r->job->slots == 1 || !has(r, port))
        return load_flag(r, port);
    ints owner = owner_of(r, port);
    uint8_t flags[RG_LANES];
    for (int lane = 0; lane < RG_LANES; lane++)
        flags[lane] = ((const uint8_t *)port_of(r, port)->value)[LANE(owner, lane)];
    return load_some_flags(flags, RG_LANES);
}

RG_KERNEL affine gather_affine(const row *r, int port, ints index) {
    real m[16];
    gather(r, port, index, m, 16);
    return affine_from_matrix(m);
}

RG_KERNEL void gather_ints(const row *r, int port, ints index, ints *out, int width) {
    const int32_t *array = (const int32_t *)port_of(r, port)->value;
    int64_t length = port_of(r, port)->length;
    if (length > 1)
        gather_int_rows(out, array, index, width);
    else
        for (int k = 0; k < width; k++)
            out[k] = splat_int(length ? array[k] : 0);
}

/* ---- Writing outputs ---- */

RG_KERNEL void write_own_rows(const row *r, void *array, const real *values, int width,
                              real inert) {
    real kept[RG_MAX_WIDTH];
    for (int k = 0; k < width; k++)
        kept[k] = pick(r->live, values[k], inert);
    store_some_rows((scalar *)array + r->first * width, kept, width, r->count);
}

RG_KERNEL void list_term(const row *r, int port, int term, ints index, const real *values,
                         int width) {
    const rg_port_data *p = port_of(r, port);
    int64_t at = term * r->job->chunk_rows + (r->first - r->job->chunk_first);
    store_some_ints(p->term_index + at, pick_int(r->live, index, splat_int(-1)), 1, r->count);
    store_some_rows((scalar *)p->term_value + at * width, values, width, r->count);
}

RG_KERNEL void emit_or(const row *r, int port, const real *values, int width, real inert) {
    if (!wants(r, port))
        return;
    if (r->pass == RG_JVP)
        write_own_rows(r, port_of(r, port)->derivative, r->tangents[port], width, R(0));
    else
        write_own_rows(r, port_of(r, port)->value, values, width, inert);
}

RG_KERNEL void emit(const row *r, int port, const real *values, int width) {
    emit_or(r, port, values, width, R(0));
}

RG_KERNEL void emit3(const row *r, int port, vec3 value) {
    real v[3] = {value.x, value.y, value.z};
    emit(r, port, v, 3);
}

RG_KERNEL void emit_affine(const row *r, int port, const affine *value) {
    real m[16];
    affine_to_matrix(value, R(1), m);
    emit(r, port, m, 16);
}

RG_KERNEL void emit_ints(const row *r, int port, const ints *values, int width) {
    for (int k = 0; k < width && wants(r, port); k++)
        store_some_ints((int32_t *)port_of(r, port)->value + r->first * width + k,
                        pick_int(r->live, values[k], splat_int(-1)), width, r->count);
}

RG_KERNEL void emit_flag(const row *r, int port, mask value) {
    if (wants(r, port))
        store_some_flags((uint8_t *)port_of(r, port)->value + r->first, value & r->live, r->count);
}

/* Adds one value to each of `terms` rows of the output, times signs[term][k] unless that is NULL.
 */
RG_KERNEL void emit_sum(const row *r, int port, const ints *indices, const int *signs, int terms,
                        const real *values, int width) {
    for (int term = 0; term < terms && wants(r, port); term++) {
        real v[RG_MAX_WIDTH];
        for (int k = 0; k < width; k++)
            v[k] = (r->pass == RG_JVP ? r->tangents[port][k] : values[k]) *
                   R(signs ? signs[term * width + k] : 1);
        list_term(r, port, term, indices[term], v, width);
    }
}

/* ---- Adjoints ---- */

RG_KERNEL void unit_cotangent(const row *r, int port, real *out, int width) {
    for (int k = 0; k < width; k++)
        out[k] = R(wants(r, port) && k == r->component);
}

RG_KERNEL void cotangent(const row *r, int port, real *out, int width) {
    if (r->pass == RG_JVP || !wants(r, port))
        unit_cotangent(r, port, out, width);
    else
        read_own_rows(r, port, port_of(r, port)->derivative, out, width);
}

RG_KERNEL vec3 cotangent3(const row *r, int port) {
    real v[3];
    cotangent(r, port, v, 3);
    return from_array(v);
}

RG_KERNEL affine cotangent_affine(const row *r, int port) {
    real m[16];
    cotangent(r, port, m, 16);
    return affine_from_matrix(m);
}

/* The cotangent of the value given to emit_sum. */
RG_KERNEL void cotangent_of_sum(const row *r, int port, const ints *indices, const int *signs,
                                int terms, real *out, int width) {
    if (r->pass == RG_JVP || !wants(r, port)) {
        unit_cotangent(r, port, out, width);
        return;
    }
    for (int term = 0; term < terms; term++) {
        real v[RG_MAX_WIDTH];
        read_indexed_rows(r, port, port_of(r, port)->derivative, indices[term], v, width);
        for (int k = 0; k < width; k++)
            out[k] = (term ? out[k] : R(0)) + v[k] * R(signs ? signs[term * width + k] : 1);
    }
}

/* Tangents are loaded once for all the runs of the adjoint, as far as there is room. */
RG_KERNEL void dot_with_tangent(row *r, int port, int term, const ints *index, const real *grad,
                                int width) {
    real spilled[RG_MAX_WIDTH];
    bool fits = (term + 1) * width <= RG_MAX_WIDTH;
    real *tangent = fits ? &r->tangents[port][(ptrdiff_t)term * width] : spilled;
    if (!fits || !(r->loaded[port] >> term & 1)) {
        if (index)
            read_indexed_rows(r, port, port_of(r, port)->derivative, *index, tangent, width);
        else
            read_own_rows(r, port, port_of(r, port)->derivative, tangent, width);
        r->loaded[port] |= (uint16_t)(fits ? 1U << term : 0);
    }
    real sum = grad[0] * tangent[0];
    for (int k = 1; k < width; k++)
        sum += grad[k] * tangent[k];
    r->sum += sum;
}

/* The gradient of an input that was read with load. */
RG_KERNEL void sink(row *r, int port, const real *grad, int width) {
    if (!wants(r, port))
        return;
    if (r->pass == RG_JVP)
        dot_with_tangent(r, port, 0, NULL, grad, width);
    else if (port_of(r, port)->broadcast)
        list_term(r, port, 0, splat_int(0), grad, width);
    else
        write_own_rows(r, port_of(r, port)->derivative, grad, width, R(0));
}

/* The gradient of the row's term-th gather from an input. */
RG_KERNEL void sink_at(row *r, int port, int term, ints index, const real *grad, int width) {
    if (!wants(r, port))
        return;
    if (r->pass == RG_JVP)
        dot_with_tangent(r, port, term, &index, grad, width);
    else
        list_term(r, port, term, index, grad, width);
}

RG_KERNEL void sink3(row *r, int port, vec3 grad) {
    real v[3] = {grad.x, grad.y, grad.z};
    sink(r, port, v, 3);
}

RG_KERNEL void sink3_at(row *r, int port, int term, ints index, vec3 grad) {
    real v[3] = {grad.x, grad.y, grad.z};
    sink_at(r, port, term, index, v, 3);
}

/* The gradient of load_owned3. The port has one term if the stage has slots, and otherwise none. */
RG_KERNEL void sink_owned3(row *r, int port, vec3 grad) {
    if (wants(r, port) && (port_of(r, port)->term_index || r->job->slots > 1))
        sink3_at(r, port, 0, owner_of(r, port), grad);
    else
        sink3(r, port, grad);
}

RG_KERNEL void sink_affine(row *r, int port, const affine *grad) {
    real m[16];
    affine_to_matrix(grad, R(0), m);
    sink(r, port, m, 16);
}

RG_KERNEL void sink_affine_at(row *r, int port, ints index, const affine *grad) {
    real m[16];
    affine_to_matrix(grad, R(0), m);
    sink_at(r, port, 0, index, m, 16);
}

/* ---- Rows whose width is known only at run time, a column at a time ---- */

RG_KERNEL real read_column(const row *r, int port, const void *array, ints index, int column) {
    const rg_port_data *p = port_of(r, port);
    real value = R(0);
    for (int lane = 0; lane < RG_LANES && p->length; lane++)
        LANE(value, lane) = ((const scalar *)array)[(int64_t)LANE(index, lane) * p->width + column];
    return value;
}

RG_KERNEL real gather_column(const row *r, int port, ints index, int column) {
    return read_column(r, port, port_of(r, port)->value, index, column);
}

/* As sink_at. Each column must be reached once. */
RG_KERNEL void sink_column_at(row *r, int port, int term, ints index, int column, real grad) {
    const rg_port_data *p = port_of(r, port);
    if (!wants(r, port))
        return;
    if (r->pass == RG_JVP) {
        r->sum += grad * read_column(r, port, p->derivative, index, column);
        return;
    }
    int64_t at = term * r->job->chunk_rows + (r->first - r->job->chunk_first);
    if (column == 0)
        store_some_ints(p->term_index + at, pick_int(r->live, index, splat_int(-1)), 1, r->count);
    for (int lane = 0; lane < RG_LANES && lane < r->count; lane++)
        ((scalar *)p->term_value)[(at + lane) * p->width + column] = LANE(grad, lane);
}

/* ---- A few columns of a row's own, such as one slot of an [N, B, 3] array ---- */

RG_KERNEL void read_own_columns(const row *r, int port, const void *array, int column, real *out,
                                int width) {
    const rg_port_data *p = port_of(r, port);
    int stride = p->broadcast ? 0 : p->width;
    gather_strided(out, (const scalar *)array + r->first * stride + column,
                   pick_int(lanes_in_use(r), lane_numbers(), splat_int(0)), stride, width);
}

RG_KERNEL void write_own_columns(const row *r, int port, void *array, int column,
                                 const real *values, int width) {
    int stride = port_of(r, port)->width;
    real kept[RG_MAX_WIDTH];
    for (int k = 0; k < width; k++)
        kept[k] = keep(r->live, values[k]);
    store_strided((scalar *)array + r->first * stride + column, stride, kept, width, r->count);
}

RG_KERNEL void load_columns(const row *r, int port, int column, real *out, int width) {
    read_own_columns(r, port, port_of(r, port)->value, column, out, width);
}

RG_KERNEL vec3 load_slot3(const row *r, int port, int slot) {
    real v[3];
    load_columns(r, port, 3 * slot, v, 3);
    return from_array(v);
}

RG_KERNEL ints load_slot_int(const row *r, int port, int slot) {
    const rg_port_data *p = port_of(r, port);
    int stride = p->broadcast ? 0 : p->width;
    return load_some_ints((const int32_t *)p->value + r->first * stride + slot, stride, r->count);
}

/* True throughout if the flags were left out. */
RG_KERNEL mask load_slot_flag(const row *r, int port, int slot) {
    const rg_port_data *p = port_of(r, port);
    uint8_t flags[RG_LANES];
    for (int lane = 0; lane < RG_LANES; lane++) {
        int64_t at = rg_row_in(p, r->first + (lane < r->count ? lane : 0)) * p->width + slot;
        flags[lane] = p->value ? ((const uint8_t *)p->value)[at] : 1;
    }
    return load_some_flags(flags, RG_LANES);
}

/* For an output of at most RG_MAX_WIDTH columns in all. */
RG_KERNEL void emit_columns(const row *r, int port, int column, const real *values, int width) {
    if (!wants(r, port))
        return;
    const rg_port_data *p = port_of(r, port);
    if (r->pass == RG_JVP)
        write_own_columns(r, port, p->derivative, column, r->tangents[port] + column, width);
    else
        write_own_columns(r, port, p->value, column, values, width);
}

RG_KERNEL void cotangent_columns(const row *r, int port, int column, real *out, int width) {
    if (r->pass == RG_VJP && wants(r, port))
        read_own_columns(r, port, port_of(r, port)->derivative, column, out, width);
    else
        for (int k = 0; k < width; k++)
            out[k] = R(wants(r, port) && column + k == r->component);
}

/* The gradient of load_columns. Each column must be reached once. */
RG_KERNEL void sink_columns(row *r, int port, int column, const real *grad, int width) {
    const rg_port_data *p = port_of(r, port);
    if (!wants(r, port))
        return;
    if (r->pass == RG_JVP) {
        real tangent[RG_MAX_WIDTH];
        read_own_columns(r, port, p->derivative, column, tangent, width);
        for (int k = 0; k < width; k++)
            r->sum += grad[k] * tangent[k];
    } else if (p->broadcast) {
        int64_t at = r->first - r->job->chunk_first;
        store_some_ints(p->term_index + at, pick_int(r->live, splat_int(0), splat_int(-1)), 1,
                        r->count);
        store_strided((scalar *)p->term_value + at * p->width + column, p->width, grad, width,
                      r->count);
    } else {
        write_own_columns(r, port, p->derivative, column, grad, width);
    }
}

RG_KERNEL void sink_slot3(row *r, int port, int slot, vec3 grad) {
    real v[3] = {grad.x, grad.y, grad.z};
    sink_columns(r, port, 3 * slot, v, 3);
}

/* ---- The passes ---- */

RG_KERNEL row start_row(const rg_job *job, rg_pass pass, int64_t first, int64_t end) {
    row r;
    r.job = job;
    r.pass = pass;
    r.first = first;
    r.count = end - first < RG_LANES ? (int)(end - first) : RG_LANES;
    r.wanted = job->wanted;
    r.component = -1;
    return r;
}

/* The entry points of a kernel whose passes are NAME_forward_pass, NAME_vjp_pass and so on. */
#if RG_HOST
#define RG_FORWARD_ENTRY(name)                                                                     \
    void RG_ENTRY(rg_##name##_kernel)(const rg_job *job, int64_t begin, int64_t end) {             \
        name##_forward_pass(job, begin, end);                                                      \
    }
#define RG_ENTRY_OF_PASSES(name)                                                                   \
    void RG_ENTRY(rg_##name##_kernel)(const rg_job *job, int64_t begin, int64_t end) {             \
        static rg_kernel *const passes[] = {name##_forward_pass, name##_vjp_pass,                  \
                                            name##_jvp_pass};                                      \
        passes[job->pass](job, begin, end);                                                        \
    }
#else
#include "backend/cuda/entry.cuh"
#define RG_PASS_ENTRY(name, suffix, pass)                                                          \
    RG_CUDA_ENTRY(RG_ENTRY(rg_##name##_##suffix), "rg_" #name "_kernel",                           \
                  RG_ROW_VARIANT(pass, RG_DOUBLE), rg_job, name##_##suffix)
#define RG_FORWARD_ENTRY(name) RG_PASS_ENTRY(name, forward_pass, RG_FORWARD)
#define RG_ENTRY_OF_PASSES(name)                                                                   \
    RG_FORWARD_ENTRY(name)                                                                         \
    RG_PASS_ENTRY(name, vjp_pass, RG_VJP) RG_PASS_ENTRY(name, jvp_pass, RG_JVP)
#endif

#define RG_ROW_PASS(name, suffix, pass, body)                                                      \
    RG_INLINE void name##_##suffix(const rg_job *job, int64_t begin, int64_t end) {                \
        for (int64_t first = begin; first < end; first += RG_LANES) {                              \
            row r = start_row(job, pass, first, end);                                              \
            name##_state state;                                                                    \
            r.live = name##_load(&r, &state);                                                      \
            body(&r, &state);                                                                      \
        }                                                                                          \
    }

/* For a kernel without an adjoint. */
#define RG_FORWARD_KERNEL(name)                                                                    \
    RG_ROW_PASS(name, forward_pass, RG_FORWARD, name##_forward)                                    \
    RG_FORWARD_ENTRY(name)

#define RG_ROW_JVP(name)                                                                           \
    RG_KERNEL void name##_jvp(const row *loaded_row, const name##_state *state) {                  \
        row copy = *loaded_row, *r = &copy;                                                        \
        real tangents[RG_MAX_PORTS][RG_MAX_WIDTH];                                                 \
        uint16_t loaded[RG_MAX_PORTS] = {0};                                                       \
        r->tangents = tangents;                                                                    \
        r->loaded = loaded;                                                                        \
        for (uint32_t left = r->job->outputs; left; left &= left - 1) {                            \
            int port = rg_lowest_bit(left);                                                        \
            r->wanted = (r->job->wanted & ~r->job->outputs) | RG_BIT(port);                        \
            for (r->component = 0; r->component < port_of(r, port)->width; r->component++) {       \
                r->sum = R(0);                                                                     \
                name##_vjp(r, state);                                                              \
                tangents[port][r->component] = r->sum;                                             \
            }                                                                                      \
        }                                                                                          \
        r->wanted = r->job->wanted;                                                                \
        name##_forward(r, state);                                                                  \
    }

/* PASS is RG_ROW_PASS, or another loop over rows that takes the same arguments. */
#define RG_KERNEL_OF_PASSES(name, PASS)                                                            \
    RG_ROW_JVP(name)                                                                               \
    PASS(name, forward_pass, RG_FORWARD, name##_forward)                                           \
    PASS(name, vjp_pass, RG_VJP, name##_vjp)                                                       \
    PASS(name, jvp_pass, RG_JVP, name##_jvp)                                                       \
    RG_ENTRY_OF_PASSES(name)

#define RG_ROW_KERNEL(name) RG_KERNEL_OF_PASSES(name, RG_ROW_PASS)

#endif
