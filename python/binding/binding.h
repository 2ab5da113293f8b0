/* The extension module raygrad._core, on CPython's limited API. It deals in NumPy arrays and in the
 * package's own DeviceArray, and links neither NumPy nor any framework. */
#ifndef RG_BINDING_H
#define RG_BINDING_H

#define PY_SSIZE_T_CLEAN
#ifndef Py_LIMITED_API
#define Py_LIMITED_API 0x030A0000
#endif
#include <Python.h>

#include "raygrad/raygrad.h"

/* Raised for RG_INVALID_STATE; a ValueError. */
extern PyObject *state_error;

/* None for RG_OK; otherwise sets the matching exception and returns NULL. */
PyObject *none_or_raise(rg_status status);

int import_numpy(void);

/* Views a contiguous, aligned array of a type that the library takes; None is no array. The view
 * lives as long as the object. Returns false, with no exception set, for anything else. */
bool view_array(PyObject *object, rg_array *array);

/* The same for memory to be written, which may be a DeviceArray, and may be of uint8 if `is_raw`.
 * Raises ValueError, naming the array, for anything else. */
bool view_target(PyObject *object, const char *name, bool is_raw, rg_array *array);

PyObject *shape_of(const rg_array *array);

/* As a PyArg_Parse converter, which also takes a DeviceArray, and raises TypeError. */
int convert_array(PyObject *object, void *array);
int convert_stream(PyObject *number, void *stream);

/* A new NumPy array of this type and shape; sets array->data. */
PyObject *new_array(rg_array *array);

/* A view of memory that others own, which the binding and NumPy take; or for a device (address,
 * dtype, shape). */
PyObject *borrowed_array(const rg_array *array);

/* As new_array on a device, from `place.empty(shape, dtype)`. */
PyObject *new_device_array(PyObject *place, rg_array *array);

/* Gives the context the process's settings. Fails with any error that an earlier call deferred. */
rg_status prepare_device_call(int32_t device, rg_context *context);

/* Large blocks are kept for reuse, since fresh pages cost more than most kernels. Callers hold the
 * GIL. `*bytes` is rounded up to the block's size. take_block sets MemoryError on failure. */
void *take_block(size_t *bytes);
void return_block(void *block, size_t bytes);

/* Objects go to Python as capsules, named as in rg_op_info.object. */
extern PyMethodDef operation_methods[], point_methods[], scene_methods[], surfel_methods[];
extern PyMethodDef device_methods[], device_memory_methods[], column_methods[], xla_methods[];
extern PyMethodDef number_methods[];

/* For Py_BuildValue's "sL": a member of the variable `info`, by its name. */
#define INFO_ITEM(name) #name, (long long)info.name

/* Lets other Python threads run meanwhile, which also keeps the scene's lock from deadlocking. */
#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *saved = PyEval_SaveThread();                                                \
        statement;                                                                                 \
        PyEval_RestoreThread(saved);                                                               \
    } while (0)

#endif
