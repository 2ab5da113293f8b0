#include "base/array.h"

#include "base/device.h"

#include <stdio.h>
#include <string.h>

#define MAX_ELEMENTS (INT64_C(1) << 46)

enum { TEXT_SIZE = sizeof(rg_position) };

static const char *dtype_name(rg_dtype dtype) {
    static const char *const names[] = {"nothing", "float32", "float64", "int32", "bool"};
    return (unsigned)dtype <= RG_BOOL ? names[dtype] : "an unknown type";
}

static const char *shape_text(const int64_t *shape, int ndim, char text[TEXT_SIZE]) {
    text[0] = '\0';
    for (int i = 0, used = 0; i < ndim; i++)
        used += snprintf(text + used, (size_t)(TEXT_SIZE - used), i ? ",%lld" : "%lld",
                         (long long)shape[i]);
    return text;
}

/* Splits "N,3" into its terms: numbers as themselves, letters negated. Returns their count. */
static int parse_shape(const char *shape, int terms[RG_MAX_DIMS]) {
    int count = 0;
    for (const char *c = shape; *c; c += *c == ',') {
        int term = *c >= 'A' ? -*c++ : 0;
        for (; *c >= '0'; c++)
            term = 10 * term + (*c - '0');
        terms[count++] = term;
    }
    return count;
}

static int64_t product(const int64_t *shape, int ndim) {
    int64_t count = 1;
    for (int i = 0; i < ndim; i++)
        count *= shape[i];
    return count;
}

static bool same_shape(const int64_t *a, const int64_t *b, int ndim) {
    for (int i = 0; i < ndim; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

int64_t rg_element_count(const rg_array *array) { return product(array->shape, array->ndim); }

size_t rg_array_bytes(const rg_array *array) {
    return array->dtype ? (size_t)rg_element_count(array) * rg_dtype_size(array->dtype) : 0;
}

static rg_status check_view(const rg_array *array, const char *kind, const char *name,
                            rg_dtype dtype, int32_t device) {
    if (!array->dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s%s is required", kind, name);
    if (array->device != device)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s%s is on %s, but this call needs it on %s", kind,
                       name, rg_name_device(array->device).text, rg_name_device(device).text);
    if (array->dtype != dtype)
        return RG_FAIL(RG_INVALID_TYPE, "%s%s must be %s, not %s", kind, name, dtype_name(dtype),
                       dtype_name(array->dtype));
    if (array->ndim < 0 || array->ndim > RG_MAX_DIMS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s%s has %d dimensions; the limit is %d", kind, name,
                       array->ndim, RG_MAX_DIMS);
    int64_t extent = 1;
    for (int i = 0; i < array->ndim; i++)
        if (array->shape[i] < 0 ||
            __builtin_mul_overflow(extent, RG_MAX(array->shape[i], 1), &extent) ||
            extent > MAX_ELEMENTS)
            return RG_FAIL(RG_INVALID_ARGUMENT, "%s%s has a negative size or over 2^46 elements",
                           kind, name);
    if (!array->data && rg_element_count(array))
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s%s has a NULL data pointer", kind, name);
    if ((uintptr_t)array->data & (rg_dtype_size(dtype) - 1) && rg_element_count(array))
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s%s is not aligned for its type", kind, name);
    return RG_OK;
}

/* One row fits any batch, and of several single rows the one with most dimensions sets it. */
static rg_status match_batch(const rg_array *array, const char *name, int ndim, rg_dims *dims) {
    int64_t rows = product(array->shape, ndim);
    bool open = !rg_dim_known(dims, 'N') || rg_dim(dims, 'N') == 1;
    if (open && (rows != 1 || !rg_dim_known(dims, 'N') || ndim > dims->batch_ndim)) {
        rg_set_dim(dims, 'N', rows);
        dims->batch_ndim = ndim;
        memcpy(dims->batch, array->shape, sizeof dims->batch);
    } else if (rows != 1 &&
               (ndim != dims->batch_ndim || !same_shape(array->shape, dims->batch, ndim))) {
        char has[TEXT_SIZE], others[TEXT_SIZE];
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s has [%s] rows, but the arrays before it have [%s]",
                       name, shape_text(array->shape, ndim, has),
                       shape_text(dims->batch, dims->batch_ndim, others));
    }
    return RG_OK;
}

rg_status rg_match_array(const rg_array *array, const char *name, rg_dtype dtype, const char *shape,
                         rg_dims *dims) {
    RG_TRY(check_view(array, "", name, dtype, dims->device));
    int terms[RG_MAX_DIMS];
    int count = parse_shape(shape, terms);
    int batched = count && terms[0] == -'N';
    int shift = array->ndim - count;
    bool fits = batched ? shift >= -1 : shift == 0;
    char has[TEXT_SIZE];
    for (int i = batched; fits && i < count; i++) {
        int64_t size = array->shape[i + shift];
        char letter = (char)-terms[i];
        if (terms[i] >= 0)
            fits = size == terms[i];
        else if (!rg_dim_known(dims, letter))
            rg_set_dim(dims, letter, size);
        else if (size != rg_dim(dims, letter))
            return RG_FAIL(RG_INVALID_ARGUMENT, "%s must have shape [%s] with %c = %lld, not [%s]",
                           name, shape, letter, (long long)rg_dim(dims, letter),
                           shape_text(array->shape, array->ndim, has));
    }
    if (!fits)
        return RG_FAIL(RG_INVALID_ARGUMENT, "%s must have shape [%s], not [%s]", name, shape,
                       shape_text(array->shape, array->ndim, has));
    return batched ? match_batch(array, name, shift + 1, dims) : RG_OK;
}

rg_array rg_shaped_array(rg_dtype dtype, const char *shape, const rg_dims *dims) {
    rg_array array = {.dtype = dtype, .device = dims->device};
    int terms[RG_MAX_DIMS];
    int count = parse_shape(shape, terms);
    int batched = count && terms[0] == -'N';
    if (batched) {
        if (dims->batch_ndim + count - 1 > RG_MAX_DIMS)
            return (rg_array){.ndim = -1};
        for (; array.ndim < dims->batch_ndim; array.ndim++)
            array.shape[array.ndim] = dims->batch[array.ndim];
    }
    for (int i = batched; i < count; i++)
        array.shape[array.ndim++] = terms[i] >= 0 ? terms[i] : rg_dim(dims, (char)-terms[i]);
    return array;
}

rg_status rg_check_like(const rg_array *array, const char *kind, const char *name,
                        const rg_array *model) {
    RG_TRY(check_view(array, kind, name, model->dtype, model->device));
    if (array->ndim == model->ndim && same_shape(array->shape, model->shape, model->ndim))
        return RG_OK;
    char has[TEXT_SIZE], needs[TEXT_SIZE];
    return RG_FAIL(RG_INVALID_ARGUMENT, "%s%s must have shape [%s], not [%s]", kind, name,
                   shape_text(model->shape, model->ndim, needs),
                   shape_text(array->shape, array->ndim, has));
}

rg_position rg_position_of(const rg_array *array, int64_t element) {
    int64_t indices[RG_MAX_DIMS];
    for (int i = array->ndim - 1; i >= 0; i--) {
        indices[i] = element % array->shape[i];
        element /= array->shape[i];
    }
    rg_position position;
    (void)shape_text(indices, array->ndim, position.text);
    return position;
}
