/* The handlers through which XLA calls back into the package, on threads of its own. */
#include "binding.h"
#include "xla_abi.h"

static PyObject *dispatch; /* see _core.pyi */

static void *complain(const xla_frame *frame, const char *message) {
    return frame->runtime->make_error(
        &(xla_complaint){{sizeof(xla_complaint)}, message, XLA_BAD_ARGUMENT});
}

static PyObject *view_buffer(const xla_buffer *buffer, int32_t device) {
    rg_dtype dtype = buffer->type == XLA_FLOAT32   ? RG_FLOAT32
                     : buffer->type == XLA_FLOAT64 ? RG_FLOAT64
                     : buffer->type == XLA_INT32   ? RG_INT32
                     : buffer->type == XLA_BOOL    ? RG_BOOL
                                                   : RG_NONE;
    if (!dtype || buffer->ndim > RG_MAX_DIMS)
        return PyErr_Format(PyExc_TypeError, "XLA gave an array of an unknown kind");
    rg_array array = {buffer->data, dtype, (int32_t)buffer->ndim, .device = device};
    for (int i = 0; i < array.ndim; i++)
        array.shape[i] = buffer->shape[i];
    return borrowed_array(&array);
}

static PyObject *view_buffers(const xla_buffers *buffers, int32_t device) {
    PyObject *tuple = PyTuple_New(buffers->count);
    for (int64_t i = 0; tuple && i < buffers->count; i++) {
        PyObject *item = view_buffer(buffers->items[i], device);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static void *complain_of_exception(const xla_frame *frame) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *text = value ? PyUnicode_FromFormat("raygrad: %S", value) : NULL;
    const char *message = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    void *error = complain(frame, message ? message : "raygrad failed");
    PyErr_Clear();
    Py_XDECREF(text);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return error;
}

static void *run(const xla_frame *frame, int32_t device, void *stream) {
    if (frame->attributes.count != 1 || !Py_IsInitialized())
        return complain(frame, "raygrad has no plan for this call");
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *operands = view_buffers(&frame->operands, device);
    PyObject *results = operands ? view_buffers(&frame->results, device) : NULL;
    long long token = *frame->attributes.items[0]->value;
    PyObject *done =
        results ? PyObject_CallFunction(dispatch, "LiKOO", token, device,
                                        (unsigned long long)(uintptr_t)stream, operands, results)
                : NULL;
    void *error = done ? NULL : complain_of_exception(frame);
    Py_XDECREF(done);
    Py_XDECREF(operands);
    Py_XDECREF(results);
    PyGILState_Release(gil);
    return error;
}

/* XLA calls a handler once with no work, to learn which version of the interface it speaks. */
static bool told_version(const xla_frame *frame) {
    const xla_extension *extension = frame->head.extension;
    if (!extension || extension->kind != XLA_ASKS_FOR_VERSION)
        return false;
    extension->facts->version = (xla_version){{sizeof(xla_version)}, 0, 3};
    extension->facts->traits = 0;
    return true;
}

static void *run_on_cpu(const xla_frame *frame) {
    return told_version(frame) ? NULL : run(frame, RG_CPU, NULL);
}

static void *run_on_cuda(const xla_frame *frame) {
    if (told_version(frame))
        return NULL;
    xla_question stream = {{sizeof stream}, frame->context}, ordinal = stream;
    void *error = frame->runtime->get_stream(&stream);
    error = error ? error : frame->runtime->get_ordinal(&ordinal);
    return error ? error : run(frame, RG_CUDA(ordinal.answer.ordinal), stream.answer.stream);
}

static PyObject *xla_handlers(PyObject *module, PyObject *function) {
    Py_XDECREF(dispatch);
    dispatch = Py_NewRef(function);
    return Py_BuildValue("NN", PyCapsule_New((void *)run_on_cpu, NULL, NULL),
                         PyCapsule_New((void *)run_on_cuda, NULL, NULL));
}

PyMethodDef xla_methods[] = {{"xla_handlers", xla_handlers, METH_O}, {NULL}};
