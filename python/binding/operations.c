/* Every operation of the table, through a few functions. */
#include "binding.h"

#include "backend/cpu/limits.h"
#include "base/memory.h"

#include <time.h>

static PyObject *describe(PyObject *module, PyObject *number) {
    const rg_op *op = rg_op_at((int)PyLong_AsLong(number));
    if (!op)
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    rg_op_info info = rg_op_describe(op);
    PyObject *arrays = PyTuple_New(info.array_count), *options = PyTuple_New(info.option_count);
    for (int i = 0; i < info.array_count && !PyErr_Occurred(); i++) {
        const rg_array_spec *a = &info.arrays[i];
        PyTuple_SetItem(arrays, i, Py_BuildValue("ssIi", a->name, a->shape, a->flags, a->element));
    }
    for (int i = 0; i < info.option_count && !PyErr_Occurred(); i++)
        PyTuple_SetItem(options, i, Py_BuildValue("s", info.options[i].name));
    PyObject *result = PyErr_Occurred() ? NULL : Py_BuildValue("sOO", info.name, arrays, options);
    Py_XDECREF(arrays);
    Py_XDECREF(options);
    return result;
}

typedef struct watcher {
    PyThreadState *thread;
    PyObject *progress;
    double last_look;
} watcher;

/* Takes the GIL back now and then, for Ctrl-C and the progress callback. */
static bool keep_going(void *user, double fraction) {
    watcher *w = user;
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    w->last_look = w->last_look ? w->last_look : now;
    if (now - w->last_look < 0.05)
        return true;
    w->last_look = now;
    PyEval_RestoreThread(w->thread);
    if (PyErr_CheckSignals() == 0 && w->progress != Py_None)
        Py_XDECREF(PyObject_CallFunction(w->progress, "d", fraction));
    bool fine = !PyErr_Occurred();
    w->thread = PyEval_SaveThread();
    return fine;
}

/* Without a workspace of the caller's, takes one of the size that the library asks for. */
static rg_status run_on_host(const rg_op *op, rg_call *call, const rg_array *workspace,
                             PyObject *progress) {
    watcher w = {.progress = progress};
    rg_context context = {workspace->data, rg_array_bytes(workspace), .progress = keep_going,
                          .user = &w};
    for (;;) {
        w.thread = PyEval_SaveThread();
        rg_status status = rg_op_run(op, call, &context);
        PyEval_RestoreThread(w.thread);
        if (workspace->dtype)
            return status;
        return_block(context.workspace, context.workspace_size);
        if (status != RG_WORKSPACE_TOO_SMALL)
            return status;
        context.workspace_size = context.workspace_needed;
        context.workspace = take_block(&context.workspace_size);
        if (!context.workspace)
            return RG_CANCELLED;
    }
}

static bool read_device(PyObject *place, int32_t *device, void **stream) {
    PyObject *number = PyObject_GetAttrString(place, "device");
    PyObject *handle = number ? PyObject_CallMethod(place, "stream", NULL) : NULL;
    *device = handle ? (int32_t)PyLong_AsLong(number) : RG_CPU;
    bool fine = handle && convert_stream(handle, stream);
    Py_XDECREF(number);
    Py_XDECREF(handle);
    return fine;
}

/* The workspace goes back at once, as a framework reuses memory in the order of its stream. */
static rg_status enqueue(const rg_op *op, rg_call *call, const rg_array *given, PyObject *place) {
    rg_context context = {given->data, rg_array_bytes(given)};
    rg_array bytes = {NULL, RG_BOOL, 1};
    if (!read_device(place, &bytes.device, &context.stream))
        return RG_CANCELLED;
    rg_status status = prepare_device_call(bytes.device, &context);
    if (status == RG_OK)
        WITHOUT_GIL(status = rg_op_run(op, call, &context));
    while (status == RG_WORKSPACE_TOO_SMALL && !given->dtype) {
        bytes.shape[0] = (int64_t)context.workspace_needed;
        PyObject *workspace = new_device_array(place, &bytes);
        if (!workspace)
            return RG_CANCELLED;
        context.workspace = bytes.data;
        context.workspace_size = context.workspace_needed;
        WITHOUT_GIL(status = rg_op_run(op, call, &context));
        Py_DECREF(workspace);
    }
    return status;
}

/* False if something is not a tuple of usable arrays. On the host, no exception is set then. */
static bool view_arrays(PyObject *tuple, PyObject *place, rg_array *arrays) {
    if (!PyTuple_Check(tuple) || PyTuple_Size(tuple) > RG_MAX_ARRAYS)
        return false;
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++)
        if (place == Py_None ? !view_array(PyTuple_GetItem(tuple, i), &arrays[i])
                             : !convert_array(PyTuple_GetItem(tuple, i), &arrays[i]))
            return false;
    return true;
}

static bool fit_in_memory(const rg_op_info *info, const rg_array *shapes, uint64_t wanted,
                          PyObject *out) {
    enum { SURELY_FITS = 256 };
    double mebibytes = 0;
    for (int i = 0; i < info->array_count; i++)
        if ((wanted >> i & 1) && (out == Py_None || PyTuple_GetItem(out, i) == Py_None))
            mebibytes += (double)rg_array_bytes(&shapes[i]) / (1 << 20);
    int most = mebibytes > SURELY_FITS ? rg_usable_mebibytes() : 0;
    if (most && mebibytes > most)
        PyErr_Format(PyExc_MemoryError,
                     "the results of %s need %lld MiB, but this process can have only %d",
                     info->name, (long long)mebibytes, most);
    return !PyErr_Occurred();
}

/* Those that `out` does not supply are allocated. */
static PyObject *find_results(const rg_op *op, rg_array *results, const rg_array *shapes,
                              uint64_t wanted, PyObject *out, PyObject *place) {
    rg_op_info info = rg_op_describe(op);
    bool fits = place != Py_None || fit_in_memory(&info, shapes, wanted, out);
    PyObject *list = fits ? PyList_New(info.array_count) : NULL;
    for (int i = 0; list && i < info.array_count; i++) {
        bool is_wanted = wanted >> i & 1;
        PyObject *item = is_wanted && out != Py_None ? PyTuple_GetItem(out, i) : Py_None;
        if (is_wanted && item == Py_None) {
            results[i] = shapes[i];
            item = place == Py_None ? new_array(&results[i]) : new_device_array(place, &results[i]);
        } else if (item &&
                   (!is_wanted || view_target(item, info.arrays[i].name, false, &results[i])))
            Py_INCREF(item);
        else
            item = NULL;
        if (!item || PyList_SetItem(list, i, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static bool overlap(const rg_array *a, const rg_array *b) {
    uintptr_t a_begin = (uintptr_t)a->data, a_end = a_begin + rg_array_bytes(a);
    uintptr_t b_begin = (uintptr_t)b->data, b_end = b_begin + rg_array_bytes(b);
    return a_begin < a_end && b_begin < b_end && a_begin < b_end && b_begin < a_end;
}

static bool view_workspace(PyObject *object, const rg_op *op, const rg_call *call, int32_t device,
                           rg_array *workspace) {
    if (!view_target(object, "workspace", true, workspace))
        return false;
    if (workspace->device != device || workspace->ndim != 1) {
        PyErr_SetString(PyExc_ValueError,
                        "workspace must have one dimension, and be on the device of the call");
        return false;
    }
    rg_op_info info = rg_op_describe(op);
    for (int i = 0; i < info.array_count; i++)
        if (overlap(workspace, &call->arrays[i]) || overlap(workspace, &call->derivatives[i])) {
            PyErr_Format(PyExc_ValueError, "the memory of workspace overlaps that of %s",
                         info.arrays[i].name);
            return false;
        }
    return true;
}

enum {
    OP,
    PASS,
    HANDLE,
    PRECISION,
    VERSION,
    OPTIONS,
    ARRAYS,
    DERIVATIVES,
    WANTED,
    PROGRESS,
    PLACE,
    OUT,
    WORKSPACE,
    COUNT
};

static bool read_options(PyObject *options, rg_call *call) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(options) && i < RG_MAX_OPTIONS; i++)
        call->options[i] = PyFloat_AsDouble(PyTuple_GetItem(options, i));
    return !PyErr_Occurred();
}

static bool read_settings(PyObject *const *arguments, const rg_op *op, rg_call *call) {
    call->pass = (rg_pass)PyLong_AsLong(arguments[PASS]);
    call->precision = (rg_dtype)PyLong_AsLong(arguments[PRECISION]);
    call->version = PyLong_AsUnsignedLongLong(arguments[VERSION]);
    if (op && arguments[HANDLE] != Py_None)
        call->object = PyCapsule_GetPointer(arguments[HANDLE], rg_op_describe(op).object);
    return read_options(arguments[OPTIONS], call);
}

/* RG_INVALID_TYPE, with no exception set, says that an array needs converting. */
static rg_status read_call(PyObject *const *arguments, const rg_op *op, rg_call *call,
                           rg_array *shapes) {
    if (!read_settings(arguments, op, call))
        return RG_CANCELLED;
    if (!view_arrays(arguments[ARRAYS], arguments[PLACE], call->arrays) ||
        !view_arrays(arguments[DERIVATIVES], arguments[PLACE], call->derivatives))
        return RG_INVALID_TYPE;
    rg_status status;
    WITHOUT_GIL(status = rg_op_shapes(op, call, shapes));
    return status;
}

/* See _core.pyi for these. */
static PyObject *measure(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (count != OUT)
        return PyErr_Format(PyExc_TypeError, "measure takes %d arguments", OUT);
    const rg_op *op = rg_op_at((int)PyLong_AsLong(arguments[OP]));
    uint64_t wanted = PyLong_AsUnsignedLongLong(arguments[WANTED]);
    rg_call call = {0};
    rg_array shapes[RG_MAX_ARRAYS], *results;
    rg_status status = read_call(arguments, op, &call, shapes);
    if (status != RG_OK)
        return none_or_raise(status);
    results = call.pass == RG_FORWARD ? call.arrays : call.derivatives;
    int array_count = rg_op_describe(op).array_count;
    for (int i = 0; i < array_count; i++) {
        shapes[i].data = rg_measuring_arena().base;
        results[i] = wanted >> i & 1 ? shapes[i] : results[i];
    }
    rg_context context = {.measure = true};
    if (shapes[0].device != RG_CPU)
        status = prepare_device_call(shapes[0].device, &context);
    if (status == RG_OK)
        WITHOUT_GIL(status = rg_op_run(op, &call, &context));
    if (status != RG_OK)
        return none_or_raise(status);
    PyObject *list = PyList_New(array_count);
    for (int i = 0; list && i < array_count; i++) {
        PyObject *shape = shape_of(&shapes[i]);
        if (!shape || PyList_SetItem(list, i, shape) < 0)
            Py_CLEAR(list);
    }
    return list ? Py_BuildValue("KN", (unsigned long long)context.workspace_needed, list) : NULL;
}

static PyObject *run(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (count < OUT || count > COUNT)
        return PyErr_Format(PyExc_TypeError, "run takes from %d to %d arguments", OUT, COUNT);
    const rg_op *op = rg_op_at((int)PyLong_AsLong(arguments[OP]));
    uint64_t wanted = PyLong_AsUnsignedLongLong(arguments[WANTED]);
    PyObject *place = arguments[PLACE];
    rg_call call = {0};
    rg_array shapes[RG_MAX_ARRAYS];
    rg_status status = read_call(arguments, op, &call, shapes);
    if (status != RG_OK)
        return none_or_raise(status == RG_INVALID_TYPE ? RG_OK : status);
    PyObject *results = find_results(op, call.pass == RG_FORWARD ? call.arrays : call.derivatives,
                                     shapes, wanted, count > OUT ? arguments[OUT] : Py_None, place);
    if (!results)
        return NULL;
    rg_array workspace = RG_NO_ARRAY;
    if (count > WORKSPACE && arguments[WORKSPACE] != Py_None &&
        !view_workspace(arguments[WORKSPACE], op, &call, shapes[0].device, &workspace))
        status = RG_CANCELLED;
    else if (place == Py_None)
        status = run_on_host(op, &call, &workspace, arguments[PROGRESS]);
    else
        status = enqueue(op, &call, &workspace, place);
    rg_borrow_threads(NULL, 0);
    if (status == RG_OK)
        return results;
    Py_DECREF(results);
    return none_or_raise(status);
}

static PyObject *has_independent_rows(PyObject *module, PyObject *arguments) {
    int number;
    PyObject *ranks, *options;
    if (!PyArg_ParseTuple(arguments, "iO!O!", &number, &PyTuple_Type, &ranks, &PyTuple_Type,
                          &options))
        return NULL;
    rg_call call = {0};
    for (Py_ssize_t i = 0; i < PyTuple_Size(ranks) && i < RG_MAX_ARRAYS; i++)
        if (PyTuple_GetItem(ranks, i) != Py_None)
            call.arrays[i] =
                (rg_array){NULL, RG_BOOL, (int32_t)PyLong_AsLong(PyTuple_GetItem(ranks, i))};
    if (!read_options(options, &call))
        return NULL;
    return PyBool_FromLong(rg_op_has_independent_rows(rg_op_at(number), &call));
}

static PyObject *list_shapes(PyObject *module, PyObject *arguments) {
    int number, precision;
    PyObject *handle, *options, *arrays;
    if (!PyArg_ParseTuple(arguments, "iOiO!O", &number, &handle, &precision, &PyTuple_Type,
                          &options, &arrays))
        return NULL;
    const rg_op *op = rg_op_at(number);
    rg_call call = {.precision = (rg_dtype)precision};
    if (handle != Py_None)
        call.object = PyCapsule_GetPointer(handle, rg_op_describe(op).object);
    if (!read_options(options, &call) || !view_arrays(arrays, Py_None, call.arrays))
        return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_TypeError, "expected NumPy arrays");
    rg_array shapes[RG_MAX_ARRAYS];
    rg_status status;
    WITHOUT_GIL(status = rg_op_shapes(op, &call, shapes));
    int count = rg_op_describe(op).array_count;
    PyObject *list = status == RG_OK ? PyList_New(count) : none_or_raise(status);
    for (int i = 0; list && i < count; i++) {
        PyObject *shape = shape_of(&shapes[i]);
        if (!shape || PyList_SetItem(list, i, shape) < 0)
            Py_CLEAR(list);
    }
    return list;
}

PyMethodDef operation_methods[] = {{"shapes", list_shapes, METH_VARARGS},
                                   {"has_independent_rows", has_independent_rows, METH_VARARGS},
                                   {"describe", describe, METH_O},
                                   {"measure", (PyCFunction)(void (*)(void))measure, METH_FASTCALL},
                                   {"run", (PyCFunction)(void (*)(void))run, METH_FASTCALL},
                                   {NULL}};
