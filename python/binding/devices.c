/* CUDA devices: probing, copies, and the errors that they defer. */
#include "binding.h"

static rg_deferred_error *deferred; /* one for the process, made with the first device call */
static bool allows_nondeterministic;

rg_status prepare_device_call(int32_t device, rg_context *context) {
    rg_status status =
        deferred ? rg_deferred_error_take(deferred) : rg_deferred_error_create(device, &deferred);
    context->deferred = deferred;
    context->allow_nondeterministic = allows_nondeterministic;
    return status;
}

static PyObject *raise_deferred_error(PyObject *module, PyObject *unused) {
    return none_or_raise(deferred ? rg_deferred_error_take(deferred) : RG_OK);
}

static PyObject *set_allow_nondeterministic(PyObject *module, PyObject *flag) {
    allows_nondeterministic = flag == Py_True;
    Py_RETURN_NONE;
}

static PyObject *cuda_is_installed(PyObject *module, PyObject *unused) {
    return PyBool_FromLong(rg_cuda_is_installed());
}

static PyObject *cuda_device_count(PyObject *module, PyObject *unused) {
    int count;
    rg_status status;
    WITHOUT_GIL(status = rg_cuda_device_count(&count));
    return status == RG_OK ? PyLong_FromLong(count) : none_or_raise(status);
}

static PyObject *cuda_describe(PyObject *module, PyObject *arguments) {
    int device;
    rg_cuda_info info;
    rg_status status;
    if (!PyArg_ParseTuple(arguments, "i", &device))
        return NULL;
    WITHOUT_GIL(status = rg_cuda_describe(device, &info));
    if (status != RG_OK)
        return none_or_raise(status);
    return Py_BuildValue("{sssLsLsLsLsL}", "name", info.name, INFO_ITEM(compute_capability),
                         INFO_ITEM(multiprocessors), INFO_ITEM(memory_bytes),
                         INFO_ITEM(driver_version), INFO_ITEM(runtime_version));
}

static PyObject *device_wait(PyObject *module, PyObject *arguments) {
    int device;
    rg_status status;
    if (!PyArg_ParseTuple(arguments, "i", &device))
        return NULL;
    WITHOUT_GIL(status = rg_device_wait(device));
    return none_or_raise(status);
}

int convert_stream(PyObject *number, void *stream) {
    *(void **)stream = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

static PyObject *transfer(PyObject *arguments, rg_status (*how)(rg_array, rg_array, void *)) {
    rg_array target, source;
    void *stream;
    rg_status status;
    if (!PyArg_ParseTuple(arguments, "O&O&O&", convert_array, &target, convert_array, &source,
                          convert_stream, &stream))
        return NULL;
    WITHOUT_GIL(status = how(target, source, stream));
    return none_or_raise(status);
}

static PyObject *copy_array(PyObject *module, PyObject *arguments) {
    return transfer(arguments, rg_array_copy);
}

static PyObject *write_array(PyObject *module, PyObject *arguments) {
    return transfer(arguments, rg_array_write);
}

/* The start of DLPack's DLManagedTensor. */
typedef struct dlpack_tensor {
    char *data;
    int32_t device_type, device_id, ndim;
    uint8_t type_code, type_bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dlpack_tensor;

enum { DLPACK_CUDA = 2, DLPACK_CUDA_MANAGED = 13 };

/* Leaves the capsule unconsumed, so that it releases the tensor itself. */
static PyObject *dlpack_address(PyObject *module, PyObject *capsule) {
    const dlpack_tensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    if (!tensor)
        return NULL;
    if (tensor->device_type != DLPACK_CUDA && tensor->device_type != DLPACK_CUDA_MANAGED)
        return PyErr_Format(PyExc_ValueError, "raygrad runs on the CPU and on CUDA devices only");
    return PyLong_FromVoidPtr(tensor->data + tensor->byte_offset);
}

PyMethodDef device_methods[] = {{"raise_deferred_error", raise_deferred_error, METH_NOARGS},
                                {"set_allow_nondeterministic", set_allow_nondeterministic, METH_O},
                                {"cuda_is_installed", cuda_is_installed, METH_NOARGS},
                                {"cuda_device_count", cuda_device_count, METH_NOARGS},
                                {"cuda_describe", cuda_describe, METH_VARARGS},
                                {"device_wait", device_wait, METH_VARARGS},
                                {"copy_array", copy_array, METH_VARARGS},
                                {"write_array", write_array, METH_VARARGS},
                                {"dlpack_address", dlpack_address, METH_O},
                                {NULL}};
