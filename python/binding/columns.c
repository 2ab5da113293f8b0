/* Rows to and from separate columns, for frameworks that keep each component apart. */
#include "binding.h"

#include "backend/backend.h"

enum { MOST_COLUMNS = 16, GRAIN = 8192 };

typedef struct table {
    char *rows, *columns[MOST_COLUMNS];
    int64_t steps[MOST_COLUMNS]; /* 0 for a column of one value, which serves every row */
    int count;
    size_t size; /* of an element */
    bool joins, is_dense;
} table;

/* With a constant count and size, compilers turn this into vector shuffles. */
static inline __attribute__((always_inline)) void move_dense(char *restrict rows, char *restrict x,
                                                             char *restrict y, char *restrict z,
                                                             int64_t length, int count, size_t size,
                                                             bool joins) {
    for (int64_t i = 0; i < length; i++)
        for (int k = 0; k < count; k++) {
            char *in_row = rows + (i * count + k) * size;
            char *in_column = (k == 0 ? x : k == 1 ? y : z) + i * size;
            memcpy(joins ? in_row : in_column, joins ? in_column : in_row, size);
        }
}

static inline __attribute__((always_inline)) void move(const table *t, int64_t begin, int64_t end,
                                                       size_t size, bool joins) {
    char *rows = t->rows + begin * t->count * size;
    if (t->is_dense && (t->count == 2 || t->count == 3)) {
        char *x = t->columns[0] + begin * size, *y = t->columns[1] + begin * size;
        if (t->count == 2)
            move_dense(rows, x, y, NULL, end - begin, 2, size, joins);
        else
            move_dense(rows, x, y, t->columns[2] + begin * size, end - begin, 3, size, joins);
        return;
    }
    for (int k = 0; k < t->count; k++) {
        size_t step = t->steps[k] * size, row_step = t->count * size;
        char *in_row = rows + k * size, *in_column = t->columns[k] + begin * step;
        for (int64_t i = begin; i < end; i++, in_row += row_step, in_column += step)
            memcpy(joins ? in_row : in_column, joins ? in_column : in_row, size);
    }
}

static void move_range(void *data, int64_t begin, int64_t end) {
    const table *t = data;
    if (t->size == 4 && t->joins)
        move(t, begin, end, 4, true);
    else if (t->size == 4)
        move(t, begin, end, 4, false);
    else if (t->joins)
        move(t, begin, end, 8, true);
    else
        move(t, begin, end, 8, false);
}

/* False unless the columns are contiguous, of one real type, and fit this many rows. */
static bool view_columns(PyObject *list, int64_t length, rg_dtype *dtype, table *t) {
    Py_ssize_t count = PyList_Size(list);
    if (count < 1 || count > MOST_COLUMNS)
        return false;
    t->count = (int)count;
    t->is_dense = true;
    for (int k = 0; k < t->count; k++) {
        PyObject *item = PyList_GetItem(list, k);
        rg_array column = {0};
        if (!(t->joins ? view_array(item, &column) : view_target(item, "a column", false, &column)))
            return false;
        *dtype = *dtype ? *dtype : column.dtype;
        if (column.dtype != *dtype || column.ndim != 1 || column.device ||
            (column.shape[0] != length && !(t->joins && column.shape[0] == 1)))
            return false;
        t->columns[k] = column.data;
        t->steps[k] = column.shape[0] == length;
        t->is_dense &= t->steps[k];
    }
    t->size = *dtype == RG_FLOAT32 ? 4 : 8;
    return *dtype == RG_FLOAT32 || *dtype == RG_FLOAT64;
}

static PyObject *join_columns(PyObject *module, PyObject *arguments) {
    PyObject *list;
    long long length;
    if (!PyArg_ParseTuple(arguments, "O!L", &PyList_Type, &list, &length))
        return NULL;
    table t = {.joins = true};
    rg_array rows = {NULL, RG_NONE, 2, {length}};
    if (length < 0 || length > INT32_MAX || !view_columns(list, length, &rows.dtype, &t))
        return PyErr_Format(PyExc_ValueError, "expected columns of %lld reals, or of 1", length);
    rows.shape[1] = t.count;
    PyObject *result = new_array(&rows);
    t.rows = rows.data;
    if (result)
        WITHOUT_GIL((void)rg_for_each(length, GRAIN, move_range, &t, NULL));
    return result;
}

static PyObject *split_rows(PyObject *module, PyObject *arguments) {
    PyObject *list;
    rg_array rows;
    if (!PyArg_ParseTuple(arguments, "O&O!", convert_array, &rows, &PyList_Type, &list))
        return NULL;
    table t = {.rows = rows.data};
    if (!rows.dtype || rows.ndim != 2 || rows.device || rows.shape[1] != PyList_Size(list) ||
        !view_columns(list, rows.shape[0], &rows.dtype, &t))
        return PyErr_Format(PyExc_ValueError, "expected rows of reals, and columns that fit them");
    WITHOUT_GIL((void)rg_for_each(rows.shape[0], GRAIN, move_range, &t, NULL));
    return none_or_raise(RG_OK);
}

PyMethodDef column_methods[] = {
    {"join_columns", join_columns, METH_VARARGS}, {"split_rows", split_rows, METH_VARARGS}, {NULL}};
