/* Runs a transform's program. An instruction serves several vectors, which hides its decoding. */
#ifndef RG_FLAME_MACHINE_H
#define RG_FLAME_MACHINE_H

#include "flame/functions.h"
#include "flame/ports.h"
#include "math/vector.h"
#include "raygrad/flame.h"

enum { BATCH_VECTORS = RG_LANES > 1 ? 4 : 1, BATCH = BATCH_VECTORS * RG_LANES };

typedef struct machine {
    real registers[RG_FLAME_REGISTERS][BATCH_VECTORS];
    dice draws[BATCH_VECTORS];
} machine;

typedef struct program {
    const int32_t *begin, *end;
    const scalar *constants;
    uint32_t first_draw;
} program;

RG_KERNEL void put_point(machine *m, int vector, vec3 p) {
    m->registers[0][vector] = p.x;
    m->registers[1][vector] = p.y;
    m->registers[2][vector] = p.z;
}

RG_KERNEL vec3 point_at(const machine *m, int first, int vector) {
    return make3(m->registers[first][vector], m->registers[first + 1][vector],
                 m->registers[first + 2][vector]);
}

#if RG_HOST
#include "flame/callbacks.h"

RG_ROUTINE void call_back(machine *m, const scalar *constants, uint32_t draw, int target,
                          int count) {
    float rows[4 + RG_FLAME_BATCH_DRAWS][BATCH];
    double parameters[MOST_CALLBACK_PARAMETERS];
    rg_flame_batch batch = {count, rows[0], rows[1], rows[2], rows[3], .parameters = parameters};
    for (int k = 0; k < (int)constants[1]; k++)
        parameters[k] = constants[2 + k];
    for (int k = 0; k < 4 + RG_FLAME_BATCH_DRAWS; k++)
        for (int v = 0; v < BATCH_VECTORS; v++) {
            real value = k < 4 ? m->registers[k][v] : drawn(m->draws[v], draw + (uint32_t)k);
            for (int lane = 0; lane < RG_LANES; lane++)
                rows[k][v * RG_LANES + lane] = (float)LANE(value, lane);
        }
    for (int k = 0; k < RG_FLAME_BATCH_DRAWS; k++)
        batch.random[k] = rows[4 + k];
    rg_flame_call_back((int32_t)constants[0], &batch);
    for (int k = 0; k < 3; k++)
        for (int i = 0; i < BATCH; i++)
            ((scalar *)m->registers[target + k])[i] = rows[k][i];
}
#endif

#define EACH_OF_BATCH _Pragma("GCC unroll 4") for (int v = 0; v < BATCH_VECTORS; v++)
#define SHORT_CASE(opcode, value)                                                                  \
    case RG_FLAME_##opcode:                                                                        \
        EACH_OF_BATCH t[v] = (value);                                                              \
        break
#define LONG_CASE(opcode, statement)                                                               \
    case RG_FLAME_##opcode:                                                                        \
        _Pragma("GCC unroll 1") for (int v = 0; v < vectors; v++) statement;                       \
        break

/* Only the first `count` lanes matter. */
RG_ROUTINE void run_program(machine *m, const program *p, int count) {
    int vectors = RG_LANES > 1 ? (count + RG_LANES - 1) / RG_LANES : 1;
    const scalar *constants = p->constants;
    for (const int32_t *i = p->begin, *end = p->end; i < end; i += INSTRUCTION_WORDS) {
        real *t = m->registers[i[1]], *b = m->registers[i[3]];
        const real *a = m->registers[i[2]];
        int32_t last = i[4];
        scalar k = i[0] <= RG_FLAME_INTO ? constants[last] : 0;
        switch (i[0]) {
            SHORT_CASE(CONSTANT, splat(k));
            SHORT_CASE(SHIFT, a[v] + k);
            SHORT_CASE(SCALE, a[v] * k);
            SHORT_CASE(SCALE_ADD, a[v] * k + b[v]);
            SHORT_CASE(INTO, k / a[v]);
            SHORT_CASE(ADD, a[v] + b[v]);
            SHORT_CASE(SUBTRACT, a[v] - b[v]);
            SHORT_CASE(MULTIPLY, a[v] * b[v]);
            SHORT_CASE(MULTIPLY_ADD, a[v] * b[v] + m->registers[last][v]);
            SHORT_CASE(DIVIDE, a[v] / b[v]);
            SHORT_CASE(MINIMUM, smaller(a[v], b[v]));
            SHORT_CASE(MAXIMUM, larger(a[v], b[v]));
            SHORT_CASE(LESS, keep(a[v] < b[v], R(1)));
            SHORT_CASE(AT_MOST, keep(a[v] <= b[v], R(1)));
            SHORT_CASE(EQUAL, keep(a[v] == b[v], R(1)));
            SHORT_CASE(SELECT, pick(a[v] != R(0), b[v], m->registers[last][v]));
            SHORT_CASE(ABSOLUTE, absolute(a[v]));
            SHORT_CASE(FLOOR, whole_below(a[v]));
            SHORT_CASE(ROOT, root(a[v]));
            LONG_CASE(EXPONENTIAL, t[v] = any_exponential(a[v]));
            LONG_CASE(LOGARITHM, t[v] = any_logarithm(a[v]));
            LONG_CASE(SINE_COSINE, any_sine_cosine(a[v], &t[v], &b[v]));
            LONG_CASE(ANGLE, t[v] = any_angle(a[v], b[v]));
            LONG_CASE(HASH1, t[v] = hash_one(a[v]));
            LONG_CASE(HASH2, t[v] = hash_two(a[v], b[v]));
            LONG_CASE(HASH3, t[v] = hash_three(a[v], b[v], m->registers[last][v]));
            LONG_CASE(RANDOM, t[v] = drawn(m->draws[v], p->first_draw + (uint32_t)constants[last]));
        default:
#if RG_HOST
            call_back(m, constants + last, p->first_draw, i[1], count);
#endif
            break;
        }
    }
}

#endif
