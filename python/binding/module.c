/* The module itself, errors, and the process-wide settings. */
#include "binding.h"

PyObject *state_error;

PyObject *none_or_raise(rg_status status) {
    if (PyErr_Occurred()) /* by a callback, which has made the call fail */
        return NULL;
    if (status == RG_OK)
        return Py_NewRef(Py_None);
    PyErr_SetString(status == RG_INVALID_TYPE    ? PyExc_TypeError
                    : status == RG_OUT_OF_MEMORY ? PyExc_MemoryError
                    : status == RG_INVALID_STATE ? state_error
                    : status == RG_DEVICE_ERROR  ? PyExc_RuntimeError
                                                 : PyExc_ValueError,
                    rg_last_error());
    return NULL;
}

static PyObject *set_num_threads(PyObject *module, PyObject *arguments) {
    int count;
    rg_status status;
    if (!PyArg_ParseTuple(arguments, "i", &count))
        return NULL;
    WITHOUT_GIL(status = rg_set_num_threads(count));
    return none_or_raise(status);
}

static PyObject *register_flame_callback(PyObject *module, PyObject *arguments) {
    PyObject *address, *user;
    int32_t number;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyLong_Type, &address, &PyLong_Type, &user))
        return NULL;
    rg_flame_callback *callback = (rg_flame_callback *)PyLong_AsVoidPtr(address);
    void *data = PyErr_Occurred() ? NULL : PyLong_AsVoidPtr(user);
    if (PyErr_Occurred())
        return NULL;
    rg_status status = rg_flame_register_callback(callback, data, &number);
    return status == RG_OK ? PyLong_FromLong(number) : none_or_raise(status);
}

static PyObject *borrow_threads(PyObject *module, PyObject *arguments) {
    PyObject *address;
    int count;
    if (!PyArg_ParseTuple(arguments, "O!i", &PyLong_Type, &address, &count))
        return NULL;
    rg_borrow_threads((rg_team *)PyLong_AsVoidPtr(address), count);
    return none_or_raise(RG_OK);
}

static PyObject *set_simd_level(PyObject *module, PyObject *arguments) {
    const char *name;
    return PyArg_ParseTuple(arguments, "s", &name) ? none_or_raise(rg_set_simd_level(name)) : NULL;
}

static PyObject *settings(PyObject *module, PyObject *unused) {
    PyObject *levels = PyList_New(0);
    for (int i = 0; levels && rg_simd_level_at(i); i++) {
        PyObject *name = PyUnicode_FromString(rg_simd_level_at(i));
        if (!name || PyList_Append(levels, name) < 0)
            Py_CLEAR(levels);
        Py_XDECREF(name);
    }
    return Py_BuildValue("{s:s,s:i,s:i,s:s,s:N}", "version", rg_version(), "abi_version",
                         RG_ABI_VERSION, "threads", rg_get_num_threads(), "simd_level",
                         rg_get_simd_level(), "simd_levels", levels);
}

static PyObject *have_same_bytes(PyObject *module, PyObject *arguments) {
    rg_array a, b;
    if (!PyArg_ParseTuple(arguments, "O&O&", convert_array, &a, convert_array, &b))
        return NULL;
    size_t bytes = rg_array_bytes(&a);
    return PyBool_FromLong(!a.device && !b.device && bytes == rg_array_bytes(&b) &&
                           (!bytes || !memcmp(a.data, b.data, bytes)));
}

static PyMethodDef methods[] = {{"borrow_threads", borrow_threads, METH_VARARGS},
                                {"have_same_bytes", have_same_bytes, METH_VARARGS},
                                {"register_flame_callback", register_flame_callback, METH_VARARGS},
                                {"set_num_threads", set_num_threads, METH_VARARGS},
                                {"set_simd_level", set_simd_level, METH_VARARGS},
                                {"settings", settings, METH_NOARGS},
                                {NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "raygrad._core", NULL, -1, methods};

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    state_error = PyErr_NewException("raygrad._core.StateError", PyExc_ValueError, NULL);
    if (!module || !state_error || PyModule_AddObjectRef(module, "StateError", state_error) < 0 ||
        PyModule_AddStringConstant(module, "VERSION", rg_version()) < 0 ||
        PyModule_AddFunctions(module, operation_methods) < 0 ||
        PyModule_AddFunctions(module, device_methods) < 0 ||
        PyModule_AddFunctions(module, device_memory_methods) < 0 ||
        PyModule_AddFunctions(module, column_methods) < 0 ||
        PyModule_AddFunctions(module, number_methods) < 0 ||
        PyModule_AddFunctions(module, xla_methods) < 0 ||
        PyModule_AddFunctions(module, point_methods) < 0 ||
        PyModule_AddFunctions(module, scene_methods) < 0 ||
        PyModule_AddFunctions(module, surfel_methods) < 0 || import_numpy() < 0)
        Py_CLEAR(module);
    return module;
}
