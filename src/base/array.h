/* Checks of a single array. Each failure names it. */
#ifndef RG_BASE_ARRAY_H
#define RG_BASE_ARRAY_H

#include "base/status.h"

/* The values of the letters that shapes use, and the leading dimensions that N stands for. */
typedef struct rg_dims {
    int64_t letters[26];
    uint32_t known;
    int32_t batch_ndim;
    int64_t batch[RG_MAX_DIMS];
} rg_dims;

static inline int64_t rg_dim(const rg_dims *dims, char letter) {
    return dims->letters[letter - 'A'];
}

static inline bool rg_dim_known(const rg_dims *dims, char letter) {
    return dims->known >> (letter - 'A') & 1;
}

static inline void rg_set_dim(rg_dims *dims, char letter, int64_t value) {
    dims->letters[letter - 'A'] = value;
    dims->known |= RG_BIT(letter - 'A');
}

static inline size_t rg_dtype_size(rg_dtype dtype) {
    return dtype == RG_FLOAT64 ? 8 : dtype == RG_BOOL ? 1 : 4;
}

static inline double rg_read_real(const void *data, rg_dtype dtype, int64_t index) {
    return dtype == RG_FLOAT64 ? ((const double *)data)[index] : ((const float *)data)[index];
}

static inline void rg_write_real(void *data, rg_dtype dtype, int64_t index, double value) {
    if (dtype == RG_FLOAT64)
        ((double *)data)[index] = value;
    else
        ((float *)data)[index] = (float)value;
}

int64_t rg_element_count(const rg_array *array);

/* Adds two blocks of reals that have the type and shape of `like`. */
void rg_add_into(const rg_array *like, void *total, const void *term);

/* Checks type and shape, and gives values to the letters that have none yet. */
rg_status rg_match_array(const rg_array *array, const char *name, rg_dtype dtype, const char *shape,
                         rg_dims *dims);

/* The array that `shape` describes, without data; its ndim is -1 if it would have too many. */
rg_array rg_shaped_array(rg_dtype dtype, const char *shape, const rg_dims *dims);

/* Checks that `array` has the type and shape of `model`. `kind` goes before the name. */
rg_status rg_check_like(const rg_array *array, const char *kind, const char *name,
                        const rg_array *model);

/* Checks that a vector of int32 starts at 0, never decreases, and ends at `total`. */
rg_status rg_check_offsets(const rg_array *array, const char *name, int64_t total);

/* In these two, `mask` is NULL or has a flag for each row or one for all; false skips a row. */
rg_status rg_check_indices(const rg_array *array, const char *name, int32_t least, int64_t bound,
                           const rg_array *mask);
rg_status rg_check_not_negative(const rg_array *array, const char *name, const rg_array *mask);

#endif
