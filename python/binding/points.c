/* Making and updating point indexes. Queries go through operations.c. */
#include "binding.h"

#define INDEX_NAME "point index"

static rg_point_index *index_of(PyObject *handle) {
    return PyCapsule_GetPointer(handle, INDEX_NAME);
}

static void destroy(PyObject *handle) { rg_point_index_destroy(index_of(handle)); }

static PyObject *point_index_create(PyObject *module, PyObject *arguments) {
    rg_array points, offsets;
    if (!PyArg_ParseTuple(arguments, "O&O&", convert_array, &points, convert_array, &offsets))
        return NULL;
    rg_point_index *index = NULL;
    rg_status status;
    WITHOUT_GIL(status = rg_point_index_create(points, offsets, &index));
    PyObject *handle =
        status == RG_OK ? PyCapsule_New(index, INDEX_NAME, destroy) : none_or_raise(status);
    if (!handle)
        rg_point_index_destroy(index);
    return handle;
}

static PyObject *point_index_update(PyObject *module, PyObject *arguments) {
    PyObject *handle;
    rg_array points;
    if (!PyArg_ParseTuple(arguments, "OO&", &handle, convert_array, &points) || !index_of(handle))
        return NULL;
    rg_point_index *index = index_of(handle);
    rg_status status;
    WITHOUT_GIL(status = rg_point_index_update(index, points));
    return none_or_raise(status);
}

static PyObject *point_index_info(PyObject *module, PyObject *handle) {
    const rg_point_index *index = index_of(handle);
    if (!index)
        return NULL;
    rg_point_index_info info;
    WITHOUT_GIL((void)rg_point_index_get_info(index, &info));
    return Py_BuildValue("{sLsLsLsLsLsL}", INFO_ITEM(version), INFO_ITEM(point_count),
                         INFO_ITEM(item_count), INFO_ITEM(bytes), INFO_ITEM(trees_built),
                         INFO_ITEM(trees_refitted));
}

PyMethodDef point_methods[] = {{"point_index_create", point_index_create, METH_VARARGS},
                               {"point_index_update", point_index_update, METH_VARARGS},
                               {"point_index_info", point_index_info, METH_O},
                               {NULL}};
