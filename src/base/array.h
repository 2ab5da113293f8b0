/* Checks of a single array. Each failure names it. */
#ifndef RG_BASE_ARRAY_H
#define RG_BASE_ARRAY_H

#include "base/status.h"

/* The values of the letters that shapes use, and the leading dimensions that N stands for.
 * Arrays that match must be on `device`. */
typedef struct rg_dims {
    int64_t letters[26];
    uint32_t known;
    int32_t batch_ndim;
    int64_t batch[RG_MAX_DIMS];
    int32_t device;
} rg_dims;

RG_INLINE int64_t rg_dim(const rg_dims *dims, char letter) { return dims->letters[letter - 'A']; }

static inline bool rg_dim_known(const rg_dims *dims, char letter) {
    return dims->known >> (letter - 'A') & 1;
}

static inline void rg_set_dim(rg_dims *dims, char letter, int64_t value) {
    dims->letters[letter - 'A'] = value;
    dims->known |= RG_BIT(letter - 'A');
}

RG_INLINE size_t rg_dtype_size(rg_dtype dtype) {
    return dtype == RG_FLOAT64 ? 8 : dtype == RG_BOOL ? 1 : 4;
}

RG_INLINE double rg_read_real(const void *data, rg_dtype dtype, int64_t index) {
    return dtype == RG_FLOAT64 ? ((const double *)data)[index] : ((const float *)data)[index];
}

RG_INLINE void rg_write_real(void *data, rg_dtype dtype, int64_t index, double value) {
    if (dtype == RG_FLOAT64)
        ((double *)data)[index] = value;
    else
        ((float *)data)[index] = (float)value;
}

int64_t rg_element_count(const rg_array *array);

/* Checks type and shape, and gives values to the letters that have none yet. */
rg_status rg_match_array(const rg_array *array, const char *name, rg_dtype dtype, const char *shape,
                         rg_dims *dims);

/* The array that `shape` describes, without data; its ndim is -1 if it would have too many. */
rg_array rg_shaped_array(rg_dtype dtype, const char *shape, const rg_dims *dims);

/* Checks that `array` has the type, shape and device of `model`. `kind` goes before the name. */
rg_status rg_check_like(const rg_array *array, const char *kind, const char *name,
                        const rg_array *model);

typedef struct rg_position {
    char text[24 * RG_MAX_DIMS];
} rg_position;

/* Where an element stands, such as "4,2". */
rg_position rg_position_of(const rg_array *array, int64_t element);

#endif
