/* Device memory: objects get theirs from Python, which asks the framework that is in use. */
#include "binding.h"

#include "base/device.h"

#define BLOCK_NAME "device block"

static PyObject *allocate_array; /* (device, bytes) -> DeviceArray */
static PyObject *lent_arrays;    /* by address */

/* The library calls this without the GIL. It reports a lack of memory itself; any other exception,
 * such as Ctrl-C, stays set for none_or_raise. */
static void *allocate(void *user, int32_t device, size_t bytes) {
    PyGILState_STATE gil = PyGILState_Ensure();
    rg_array view = {0};
    if (!PyErr_Occurred()) {
        PyObject *function = Py_NewRef(allocate_array); /* another thread may replace it */
        PyObject *array = PyObject_CallFunction(function, "iK", device, (unsigned long long)bytes);
        PyObject *key = array && convert_array(array, &view) ? PyLong_FromVoidPtr(view.data) : NULL;
        if (!key || PyDict_SetItem(lent_arrays, key, array) < 0)
            view.data = NULL;
        Py_XDECREF(key);
        Py_XDECREF(array);
        Py_DECREF(function);
        if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_MemoryError))
            PyErr_Clear();
    }
    PyGILState_Release(gil);
    return view.data;
}

/* Called with or without the GIL. Once Python is shutting down, the memory goes with the process.
 */
static void release(void *user, int32_t device, void *block) {
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *key = PyLong_FromVoidPtr(block);
    if (key)
        (void)PyDict_DelItem(lent_arrays, key);
    Py_XDECREF(key);
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(gil);
}

static PyObject *set_device_allocator(PyObject *module, PyObject *function) {
    if (!lent_arrays && !(lent_arrays = PyDict_New()))
        return NULL;
    PyObject *earlier = allocate_array;
    allocate_array = Py_NewRef(function);
    Py_XDECREF(earlier);
    return none_or_raise(earlier ? RG_OK
                                 : rg_set_device_allocator(&(rg_allocator){allocate, release}));
}

typedef struct block {
    int32_t device;
    void *data;
} block;

static void free_block(PyObject *capsule) {
    block *b = PyCapsule_GetPointer(capsule, BLOCK_NAME);
    if (b->data && rg_loaded_provider()->wait_for_all(b->device - 1) == 0)
        (void)rg_loaded_provider()->release(b->device - 1, false, b->data);
    PyMem_Free(b);
}

/* Straight from the provider, as rg_device_allocate would come back to Python. */
static rg_status fill_block(block *b, size_t bytes) {
    void *data;
    RG_TRY(rg_open_device(b->device));
    int code = rg_loaded_provider()->allocate(b->device - 1, bytes ? bytes : 1, false, &data);
    b->data = code ? NULL : data;
    return rg_provider_status(b->device, code, "allocating");
}

static PyObject *device_block(PyObject *module, PyObject *arguments) {
    int device;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(arguments, "in", &device, &bytes))
        return NULL;
    if (device <= RG_CPU)
        return PyErr_Format(PyExc_ValueError, "a block needs a CUDA device");
    block *b = PyMem_Malloc(sizeof *b);
    if (!b)
        return PyErr_NoMemory();
    *b = (block){device};
    PyObject *owner = PyCapsule_New(b, BLOCK_NAME, free_block);
    if (!owner) {
        PyMem_Free(b);
        return NULL;
    }
    rg_status status;
    WITHOUT_GIL(status = fill_block(b, (size_t)bytes));
    PyObject *result = status == RG_OK ? Py_BuildValue("ON", owner, PyLong_FromVoidPtr(b->data))
                                       : none_or_raise(status);
    Py_DECREF(owner);
    return result;
}

PyMethodDef device_memory_methods[] = {{"set_device_allocator", set_device_allocator, METH_O},
                                       {"device_block", device_block, METH_VARARGS},
                                       {NULL}};
