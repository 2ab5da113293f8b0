/* Radix sort and prefix sums, each over a fixed number of slices that threads share. */
#include "backend/cpu/sort.h"

#include <string.h>

enum { MAX_DIGIT_BITS = 11, MAX_SLICES = 32, LEAST_SLICE = 1 << 15 };

static int64_t slice_length(int64_t count) {
    return RG_MAX((count + MAX_SLICES - 1) / MAX_SLICES, LEAST_SLICE);
}

typedef struct sort_pass {
    uint64_t *keys[2]; /* source and target */
    int32_t *values[2];
    uint32_t *counts; /* [slice, digit] */
    int64_t slice;
    int shift, digit_bits;
} sort_pass;

static void count_digits(void *data, int64_t begin, int64_t end) {
    const sort_pass pass = *(sort_pass *)data;
    uint32_t digits = RG_BIT(pass.digit_bits), *counts = pass.counts + begin / pass.slice * digits;
    memset(counts, 0, digits * sizeof *counts);
    for (int64_t i = begin; i < end; i++)
        counts[pass.keys[0][i] >> pass.shift & (digits - 1)]++;
}

static void place_by_digit(void *data, int64_t begin, int64_t end) {
    const sort_pass pass = *(sort_pass *)data;
    uint32_t digits = RG_BIT(pass.digit_bits), *next = pass.counts + begin / pass.slice * digits;
    for (int64_t i = begin; i < end; i++) {
        uint32_t place = next[pass.keys[0][i] >> pass.shift & (digits - 1)]++;
        pass.keys[1][place] = pass.keys[0][i];
        pass.values[1][place] = pass.values[0][i];
    }
}

/* Quicker than clearing the counts of digits, for up to about this many keys. */
enum { FEW_KEYS = 96 };

static void sort_by_insertion(const rg_sorting *sorting) {
    uint64_t *keys = sorting->keys[0];
    int32_t *values = sorting->values[0];
    for (int64_t i = 1, at; i < sorting->count; i++) {
        uint64_t key = keys[i];
        int32_t value = values[i];
        for (at = i; at > 0 && keys[at - 1] > key; at--) {
            keys[at] = keys[at - 1];
            values[at] = values[at - 1];
        }
        keys[at] = key;
        values[at] = value;
    }
}

void rg_sort_on_host(const rg_sorting *sorting, rg_arena *arena) {
    int64_t count = sorting->count;
    int key_bits = sorting->key_bits;
    if (count <= FEW_KEYS && !arena->measuring) {
        sort_by_insertion(sorting);
        return;
    }
    /* An even number of passes ends in the caller's arrays. */
    int passes = (key_bits + 2 * MAX_DIGIT_BITS - 1) / (2 * MAX_DIGIT_BITS) * 2;
    int64_t slice = slice_length(count), slices = (count + slice - 1) / slice;
    uint32_t *counts = rg_arena_take(arena, ((size_t)slices << MAX_DIGIT_BITS) * sizeof *counts);
    for (int k = 0; k < passes && !arena->measuring; k++) {
        int digit_bits = (key_bits + passes - 1) / passes, from = k % 2;
        sort_pass pass = {.keys = {sorting->keys[from], sorting->keys[!from]},
                          .values = {sorting->values[from], sorting->values[!from]},
                          .counts = counts,
                          .slice = slice,
                          .shift = k * digit_bits,
                          .digit_bits = digit_bits};
        (void)rg_for_each(count, slice, count_digits, &pass, NULL);
        uint32_t total = 0;
        for (int64_t digit = 0; digit < RG_BIT(digit_bits); digit++)
            for (int64_t s = 0; s < slices; s++) {
                uint32_t *entry = &counts[(s << digit_bits) + digit];
                total += *entry;
                *entry = total - *entry;
            }
        (void)rg_for_each(count, slice, place_by_digit, &pass, NULL);
    }
}

typedef struct scan_pass {
    int32_t *values;
    int64_t slice;
    int32_t before[MAX_SLICES + 1];
} scan_pass;

static void sum_slice(void *data, int64_t begin, int64_t end) {
    scan_pass *pass = data;
    int32_t sum = 0;
    for (int64_t i = begin; i < end; i++)
        sum += pass->values[i];
    pass->before[begin / pass->slice + 1] = sum;
}

static void scan_slice(void *data, int64_t begin, int64_t end) {
    scan_pass *pass = data;
    int32_t sum = pass->before[begin / pass->slice];
    for (int64_t i = begin; i < end; i++)
        pass->values[i] = sum += pass->values[i];
}

void rg_scan_on_host(int32_t *values, int64_t count) {
    scan_pass pass = {.values = values, .slice = slice_length(count)};
    (void)rg_for_each(count, pass.slice, sum_slice, &pass, NULL);
    for (int s = 0; s < MAX_SLICES; s++)
        pass.before[s + 1] += pass.before[s];
    (void)rg_for_each(count, pass.slice, scan_slice, &pass, NULL);
}
