/* Making surfel clouds. Queries go through operations.c. */
#include "binding.h"

#define CLOUD_NAME "cloud"

static rg_surfel_cloud *cloud_of(PyObject *handle) {
    return PyCapsule_GetPointer(handle, CLOUD_NAME);
}

static void destroy(PyObject *handle) { rg_surfel_cloud_destroy(cloud_of(handle)); }

static int convert_surfels(PyObject *tuple, void *result) {
    rg_surfels *s = result;
    return PyArg_ParseTuple(tuple, "O&O&O&O&", convert_array, &s->centers, convert_array,
                            &s->tangent_u, convert_array, &s->tangent_v, convert_array,
                            &s->opacity);
}

static PyObject *handle_or_raise(rg_status status, rg_surfel_cloud *cloud) {
    PyObject *handle =
        status == RG_OK ? PyCapsule_New(cloud, CLOUD_NAME, destroy) : none_or_raise(status);
    if (!handle)
        rg_surfel_cloud_destroy(cloud);
    return handle;
}

static PyObject *cloud_create(PyObject *module, PyObject *arguments) {
    rg_surfels surfels;
    rg_surfel_options o;
    int face_forward;
    if (!PyArg_ParseTuple(arguments, "O&(ddddip)", convert_surfels, &surfels, &o.alpha_min,
                          &o.cutoff, &o.alpha_cap, &o.transmittance_min, &o.max_candidate_hits,
                          &face_forward))
        return NULL;
    o.face_forward = face_forward;
    rg_surfel_cloud *cloud = NULL;
    rg_status status;
    WITHOUT_GIL(status = rg_surfel_cloud_create(&surfels, &o, &cloud));
    return handle_or_raise(status, cloud);
}

static PyObject *cloud_refit(PyObject *module, PyObject *arguments) {
    PyObject *handle;
    rg_surfels surfels;
    if (!PyArg_ParseTuple(arguments, "OO&", &handle, convert_surfels, &surfels))
        return NULL;
    rg_surfel_cloud *model = cloud_of(handle), *cloud = NULL;
    if (!model)
        return NULL;
    rg_status status;
    WITHOUT_GIL(status = rg_surfel_cloud_refit(model, &surfels, &cloud));
    return handle_or_raise(status, cloud);
}

static PyObject *cloud_info(PyObject *module, PyObject *handle) {
    rg_surfel_cloud_info info;
    if (rg_surfel_cloud_get_info(cloud_of(handle), &info) != RG_OK)
        return NULL;
#define COUNT(name) #name, (long long)info.name
    return Py_BuildValue("{sLsLsLsLsL}", COUNT(surfel_count), COUNT(node_count), COUNT(leaf_count),
                         COUNT(tree_bytes), COUNT(refits));
}

PyMethodDef surfel_methods[] = {{"cloud_create", cloud_create, METH_VARARGS},
                                {"cloud_refit", cloud_refit, METH_VARARGS},
                                {"cloud_info", cloud_info, METH_O},
                                {NULL}};
