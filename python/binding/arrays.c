/* NumPy arrays in and out, through the array interface: the buffer protocol joined the limited API
 * only in Python 3.11, and older NumPy will not export read-only arrays through DLPack. Arrays on a
 * device are described by Python. */
#include "binding.h"

/* NumPy's documented PyArrayInterface. */
typedef struct array_interface {
    int two, ndim;
    char kind;
    int item_size, flags;
    Py_intptr_t *shape, *strides;
    void *data;
    PyObject *description;
} array_interface;

/* Memory that NumPy can view. With `bytes` it owns a large output, until the last view is gone. */
typedef struct block {
    PyObject base;
    size_t bytes;
    array_interface interface;
    Py_intptr_t shape[RG_MAX_DIMS];
} block;

enum { CONTIGUOUS = 0x1, ALIGNED = 0x100, NATIVE_ORDER = 0x200, WRITABLE = 0x400 };
enum { USABLE = CONTIGUOUS | ALIGNED | NATIVE_ORDER, LEAST_BLOCK_BYTES = 1 << 16 };

static const struct {
    const char *name;
    char kind;
    int size;
} types[] = {[RG_FLOAT32] = {"float32", 'f', 4},
             [RG_FLOAT64] = {"float64", 'f', 8},
             [RG_INT32] = {"int32", 'i', 4},
             [RG_BOOL] = {"bool", 'b', 1}};

static PyObject *ndarray, *empty, *as_array, *dtypes[RG_BOOL + 1], *byte_dtype;
static PyObject *interface_name, *block_type;

enum { ADDRESS, DTYPE, SHAPE, DEVICE, EMPTY, NAME_COUNT };
static PyObject *names[NAME_COUNT];

static bool view_numpy(PyObject *object, int flags, bool is_raw, rg_array *array) {
    array->dtype = RG_NONE;
    bool is_block = (PyObject *)Py_TYPE(object) == block_type;
    if (!is_block && (PyObject *)Py_TYPE(object) != ndarray)
        return false;
    PyObject *capsule = is_block ? NULL : PyObject_GetAttr(object, interface_name);
    const array_interface *view = is_block  ? &((block *)object)->interface
                                  : capsule ? PyCapsule_GetPointer(capsule, NULL)
                                            : NULL;
    if (!view)
        PyErr_Clear();
    for (int type = RG_FLOAT32; view && type <= RG_BOOL; type++) {
        bool is_bytes = is_raw && type == RG_BOOL && view->kind == 'u';
        if ((view->kind != types[type].kind && !is_bytes) || view->item_size != types[type].size ||
            (view->flags & flags) != flags)
            continue;
        *array = (rg_array){view->data, (rg_dtype)type, view->ndim};
        for (int i = 0; i < view->ndim && i < RG_MAX_DIMS; i++) /* the library refuses more */
            array->shape[i] = view->shape[i];
    }
    Py_XDECREF(capsule);
    return array->dtype != RG_NONE;
}

bool view_array(PyObject *object, rg_array *array) {
    array->dtype = RG_NONE;
    return object == Py_None || view_numpy(object, USABLE, false, array);
}

static bool read_device_array(PyObject *const *fields, rg_array *array) {
    *array = (rg_array){.device = (int32_t)PyLong_AsLong(fields[DEVICE])};
    array->data = PyLong_AsVoidPtr(fields[ADDRESS]);
    array->ndim = (int32_t)PyTuple_Size(fields[SHAPE]);
    for (int i = 0; i < array->ndim && i < RG_MAX_DIMS; i++)
        array->shape[i] = PyLong_AsLongLong(PyTuple_GetItem(fields[SHAPE], i));
    for (int type = RG_FLOAT32; type <= RG_BOOL && !array->dtype && !PyErr_Occurred(); type++)
        if (PyObject_RichCompareBool(fields[DTYPE], dtypes[type], Py_EQ) == 1)
            array->dtype = (rg_dtype)type;
    if (!array->dtype && !PyErr_Occurred() &&
        PyObject_RichCompareBool(fields[DTYPE], byte_dtype, Py_EQ) == 1)
        array->dtype = RG_BOOL;
    return array->dtype && !PyErr_Occurred();
}

static bool view_device_array(PyObject *object, rg_array *array) {
    PyObject *fields[DEVICE + 1];
    int count = 0;
    while (count <= DEVICE && (fields[count] = PyObject_GetAttr(object, names[count])))
        count++;
    bool usable = count > DEVICE && read_device_array(fields, array);
    while (count)
        Py_DECREF(fields[--count]);
    return usable;
}

int convert_array(PyObject *object, void *array) {
    if (view_array(object, array) || view_device_array(object, array))
        return 1;
    PyErr_SetString(PyExc_TypeError, "expected a contiguous NumPy array or a DeviceArray");
    return 0;
}

bool view_target(PyObject *object, const char *name, bool is_raw, rg_array *array) {
    if (view_numpy(object, USABLE | WRITABLE, is_raw, array) || view_device_array(object, array))
        return true;
    PyErr_Format(PyExc_ValueError, "%s must be a writable, contiguous array of the right type",
                 name);
    return false;
}

static void free_block(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    if (((block *)self)->bytes)
        return_block(((block *)self)->interface.data, ((block *)self)->bytes);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *block_interface(PyObject *self, void *unused) {
    return PyCapsule_New(&((block *)self)->interface, NULL, NULL);
}

/* Without data, the array gets memory of its own. */
static PyObject *block_over(rg_array *array) {
    block *owner = (block *)PyType_GenericAlloc((PyTypeObject *)block_type, 0);
    if (!owner)
        return NULL;
    if (!array->data) {
        owner->bytes = rg_array_bytes(array);
        array->data = take_block(&owner->bytes);
    }
    owner->interface = (array_interface){.two = 2,
                                         .ndim = array->ndim,
                                         .kind = types[array->dtype].kind,
                                         .item_size = types[array->dtype].size,
                                         .flags = USABLE | WRITABLE,
                                         .shape = owner->shape,
                                         .data = array->data};
    for (int i = 0; i < array->ndim; i++)
        owner->shape[i] = (Py_intptr_t)array->shape[i];
    if (!array->data)
        Py_CLEAR(owner);
    return (PyObject *)owner;
}

static PyObject *new_large_array(rg_array *array) {
    PyObject *owner = block_over(array);
    PyObject *result = owner ? PyObject_CallFunctionObjArgs(as_array, owner, NULL) : NULL;
    Py_XDECREF(owner);
    return result;
}

PyObject *shape_of(const rg_array *array) {
    PyObject *shape = PyTuple_New(array->ndim);
    for (int i = 0; shape && i < array->ndim; i++) {
        PyObject *size = PyLong_FromLongLong(array->shape[i]);
        if (!size || PyTuple_SetItem(shape, i, size) < 0)
            Py_CLEAR(shape);
    }
    return shape;
}

static PyObject *viewed(PyObject *result, rg_array *array) {
    if (result && !convert_array(result, array))
        Py_CLEAR(result);
    return result;
}

PyObject *new_array(rg_array *array) {
    array->data = NULL;
    if (rg_array_bytes(array) >= LEAST_BLOCK_BYTES)
        return new_large_array(array);
    PyObject *shape = array->ndim == 1 ? PyLong_FromLongLong(array->shape[0]) : shape_of(array);
    PyObject *dtype = dtypes[array->dtype];
    PyObject *result = shape ? PyObject_CallFunctionObjArgs(empty, shape, dtype, NULL) : NULL;
    Py_XDECREF(shape);
    return viewed(result, array);
}

PyObject *borrowed_array(const rg_array *array) {
    rg_array view = *array;
    if (array->device)
        return Py_BuildValue("NON", PyLong_FromVoidPtr(array->data), dtypes[array->dtype],
                             shape_of(array));
    return array->data ? block_over(&view) : new_array(&view);
}

PyObject *new_device_array(PyObject *place, rg_array *array) {
    PyObject *shape = shape_of(array), *dtype = dtypes[array->dtype];
    PyObject *result =
        shape ? PyObject_CallMethodObjArgs(place, names[EMPTY], shape, dtype, NULL) : NULL;
    Py_XDECREF(shape);
    return viewed(result, array);
}

int import_numpy(void) {
    static PyGetSetDef properties[] = {{"__array_struct__", block_interface}, {NULL}};
    static PyType_Slot slots[] = {{Py_tp_dealloc, free_block}, {Py_tp_getset, properties}, {0}};
    static PyType_Spec spec = {"raygrad._core.Block", sizeof(block), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    PyObject *numpy = PyImport_ImportModule("numpy");
    if (!numpy)
        return -1;
    ndarray = PyObject_GetAttrString(numpy, "ndarray");
    empty = ndarray ? PyObject_GetAttrString(numpy, "empty") : NULL;
    as_array = empty ? PyObject_GetAttrString(numpy, "asarray") : NULL;
    for (int type = RG_FLOAT32; type <= RG_BOOL && !PyErr_Occurred(); type++)
        dtypes[type] = PyObject_CallMethod(numpy, "dtype", "s", types[type].name);
    byte_dtype = PyErr_Occurred() ? NULL : PyObject_CallMethod(numpy, "dtype", "s", "uint8");
    Py_DECREF(numpy);
    static const char *const texts[] = {"address", "dtype", "shape", "device", "empty"};
    for (int i = 0; i < NAME_COUNT && !PyErr_Occurred(); i++)
        names[i] = PyUnicode_InternFromString(texts[i]);
    interface_name = PyErr_Occurred() ? NULL : PyUnicode_InternFromString("__array_struct__");
    block_type = interface_name ? PyType_FromSpec(&spec) : NULL;
    return block_type ? 0 : -1;
}
