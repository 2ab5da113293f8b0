/* How the indices of a task combine their results. Only rg_arrive orders other memory. */
#ifndef RG_BACKEND_ATOMIC_H
#define RG_BACKEND_ATOMIC_H

#include "base/portable.h"

#include <stdbool.h>
#include <string.h>

/* rg_arrive counts up and returns the count before. What this index has written is then visible to
 * later arrivals, who must read it through volatile pointers. rg_publish is a fence of that kind
 * toward the host. rg_claim takes a place that holds -1, and returns what it held;
 * rg_claim_word takes one that holds 0. rg_peek reads a place that others may be changing.
 * rg_add_count and the two that raise a place return what it held. */
#if RG_HOST
RG_KERNEL int32_t rg_arrive(int32_t *count) {
    return (int32_t)__atomic_fetch_add((uint32_t *)count, 1, __ATOMIC_ACQ_REL);
}
RG_KERNEL void rg_publish(const char **place, const char *text) {
    __atomic_store_n(place, text, __ATOMIC_RELEASE);
}
RG_KERNEL int32_t rg_exchange(int32_t *place, int32_t value) {
    return __atomic_exchange_n(place, value, __ATOMIC_RELAXED);
}
RG_KERNEL int32_t rg_claim(int32_t *place, int32_t value) {
    int32_t before = -1;
    (void)__atomic_compare_exchange_n(place, &before, value, false, __ATOMIC_RELAXED,
                                      __ATOMIC_RELAXED);
    return before;
}
RG_KERNEL uint64_t rg_claim_word(uint64_t *place, uint64_t value) {
    uint64_t before = 0;
    (void)__atomic_compare_exchange_n(place, &before, value, false, __ATOMIC_RELAXED,
                                      __ATOMIC_RELAXED);
    return before;
}
RG_KERNEL int32_t rg_peek(const int32_t *place) { return __atomic_load_n(place, __ATOMIC_RELAXED); }
RG_KERNEL uint64_t rg_peek_word(const uint64_t *place) {
    return __atomic_load_n(place, __ATOMIC_RELAXED);
}
RG_KERNEL int32_t rg_add_count(int32_t *total, int32_t term) {
    return __atomic_fetch_add(total, term, __ATOMIC_RELAXED);
}
RG_KERNEL void rg_add_word(uint64_t *total, uint64_t term) {
    (void)__atomic_fetch_add(total, term, __ATOMIC_RELAXED);
}

#define RG_UPDATE(name, type, expression)                                                          \
    RG_KERNEL type name(type *place, type value) {                                                 \
        type old, next;                                                                            \
        __atomic_load(place, &old, __ATOMIC_RELAXED);                                              \
        do                                                                                         \
            next = (expression);                                                                   \
        while (!__atomic_compare_exchange(place, &old, &next, true, __ATOMIC_RELAXED,              \
                                          __ATOMIC_RELAXED));                                      \
        return old;                                                                                \
    }
RG_UPDATE(rg_raise, int32_t, old > value ? old : value)
RG_UPDATE(rg_raise_word, uint64_t, old > value ? old : value)
RG_UPDATE(rg_add_float, float, old + value)
RG_UPDATE(rg_add_double, double, old + value)
#else
RG_KERNEL int32_t rg_arrive(int32_t *count) {
    __threadfence();
    int32_t before = atomicAdd(count, 1);
    __threadfence();
    return before;
}
RG_KERNEL void rg_publish(const char **place, const char *text) {
    __threadfence_system();
    *(const char *volatile *)place = text;
}
RG_KERNEL int32_t rg_exchange(int32_t *place, int32_t value) { return atomicExch(place, value); }
RG_KERNEL int32_t rg_claim(int32_t *place, int32_t value) { return atomicCAS(place, -1, value); }
RG_KERNEL uint64_t rg_claim_word(uint64_t *place, uint64_t value) {
    return atomicCAS((unsigned long long *)place, 0, value);
}
RG_KERNEL int32_t rg_peek(const int32_t *place) { return *(const volatile int32_t *)place; }
RG_KERNEL uint64_t rg_peek_word(const uint64_t *place) { return *(const volatile uint64_t *)place; }
RG_KERNEL int32_t rg_add_count(int32_t *total, int32_t term) { return atomicAdd(total, term); }
RG_KERNEL void rg_add_word(uint64_t *total, uint64_t term) {
    atomicAdd((unsigned long long *)total, term);
}
RG_KERNEL int32_t rg_raise(int32_t *place, int32_t value) { return atomicMax(place, value); }
RG_KERNEL uint64_t rg_raise_word(uint64_t *place, uint64_t value) {
    return atomicMax((unsigned long long *)place, value);
}
RG_KERNEL void rg_add_float(float *total, float term) { atomicAdd(total, term); }
RG_KERNEL void rg_add_double(double *total, double term) { atomicAdd(total, term); }
#endif

/* A word that orders as the number does, and is more than 0 unless that is NaN. */
RG_KERNEL uint64_t rg_ordered_word(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

/* The reverse; 0 gives NaN. */
RG_KERNEL double rg_ordered_value(uint64_t word) {
    uint64_t bits = word >> 63 ? word ^ UINT64_C(1) << 63 : ~word;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
