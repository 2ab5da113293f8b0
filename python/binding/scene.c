/* Making and changing scenes. Queries go through operations.c. */
#include "binding.h"

#define SCENE_NAME "scene"

static rg_scene *scene_of(PyObject *handle) { return PyCapsule_GetPointer(handle, SCENE_NAME); }

static int convert_scene(PyObject *handle, void *scene) {
    return (*(rg_scene **)scene = scene_of(handle)) != NULL;
}

static int convert_mesh(PyObject *tuple, void *result) {
    rg_mesh *mesh = result;
    int face_normals, dynamic, without_edges;
    if (!PyArg_ParseTuple(tuple, "O&O&O&O&O&pppO&", convert_array, &mesh->vertices, convert_array,
                          &mesh->faces, convert_array, &mesh->uv, convert_array, &mesh->face_uv,
                          convert_array, &mesh->to_world, &face_normals, &dynamic, &without_edges,
                          convert_array, &mesh->edge_vertices))
        return 0;
    mesh->use_face_normals = face_normals;
    mesh->dynamic = dynamic;
    mesh->without_edges = without_edges;
    return 1;
}

static void destroy(PyObject *handle) { rg_scene_destroy(scene_of(handle)); }

static PyObject *scene_create(PyObject *module, PyObject *arguments) {
    int precision, device;
    double origin[3] = {0};
    if (!PyArg_ParseTuple(arguments, "ii|(ddd)", &precision, &device, origin, origin + 1,
                          origin + 2))
        return NULL;
    rg_scene *scene;
    rg_scene_options options = {(rg_dtype)precision, PyTuple_Size(arguments) > 2 ? origin : NULL,
                                device};
    rg_status status;
    WITHOUT_GIL(status = rg_scene_create(&options, &scene));
    if (status != RG_OK)
        return none_or_raise(status);
    PyObject *handle = PyCapsule_New(scene, SCENE_NAME, destroy);
    if (!handle)
        rg_scene_destroy(scene);
    return handle;
}

/* Defines a function that parses its arguments into the variables below and makes one call. */
#define CALL(name, call, format, ...)                                                              \
    static PyObject *name(PyObject *module, PyObject *arguments) {                                 \
        struct {                                                                                   \
            rg_scene *scene;                                                                       \
            rg_mesh mesh;                                                                          \
            rg_array array, other, third;                                                          \
            int number;                                                                            \
        } a;                                                                                       \
        rg_status status;                                                                          \
        if (!PyArg_ParseTuple(arguments, format, __VA_ARGS__))                                     \
            return NULL;                                                                           \
        WITHOUT_GIL(status = (call));                                                              \
        return none_or_raise(status);                                                              \
    }
#define SCENE convert_scene, &a.scene
#define SHAPE_AND_ARRAY SCENE, &a.number, convert_array, &a.array

CALL(check_mesh, rg_mesh_check(&a.mesh), "O&", convert_mesh, &a.mesh)
CALL(check_transform, rg_transform_check(a.array), "O&", convert_array, &a.array)
CALL(add_mesh, rg_scene_add_mesh(a.scene, &a.mesh, NULL), "O&O&", SCENE, convert_mesh, &a.mesh)
CALL(add_instance, rg_scene_add_instance(a.scene, a.number, a.array, NULL), "O&iO&",
     SHAPE_AND_ARRAY)
CALL(set_vertices, rg_scene_update_mesh_vertices(a.scene, a.number, a.array), "O&iO&",
     SHAPE_AND_ARRAY)
CALL(set_uv, rg_scene_update_mesh_uv(a.scene, a.number, a.array), "O&iO&", SHAPE_AND_ARRAY)
CALL(set_transform, rg_scene_set_mesh_transform(a.scene, a.number, a.array, RG_WHOLE), "O&iO&",
     SHAPE_AND_ARRAY)
CALL(build, rg_scene_build(a.scene), "O&", SCENE)
CALL(sync_scene, rg_scene_sync(a.scene), "O&", SCENE)
CALL(prepare, rg_scene_prepare(a.scene, (unsigned)a.number), "O&i", SCENE, &a.number)
CALL(set_edge_mask, rg_scene_set_edge_mask(a.scene, a.array), "O&O&", SCENE, convert_array,
     &a.array)
CALL(get_offsets, rg_scene_get_offsets(a.scene, a.array, a.other, a.third), "O&O&O&O&", SCENE,
     convert_array, &a.array, convert_array, &a.other, convert_array, &a.third)

static PyObject *scene_info(PyObject *module, PyObject *handle) {
    const rg_scene *scene = scene_of(handle);
    if (!scene)
        return NULL;
    rg_scene_info info;
    WITHOUT_GIL((void)rg_scene_get_info(scene, &info));
    return Py_BuildValue("{sLsLsLsLsLsLsLsLsLsLsds(ddd)}", INFO_ITEM(version),
                         INFO_ITEM(shape_count), INFO_ITEM(face_count), INFO_ITEM(vertex_count),
                         INFO_ITEM(tree_count), INFO_ITEM(node_count), INFO_ITEM(leaf_count),
                         INFO_ITEM(tree_bytes), INFO_ITEM(trees_built), INFO_ITEM(trees_refitted),
                         "sync_seconds", info.sync_seconds, "origin", info.origin[0],
                         info.origin[1], info.origin[2]);
}

PyMethodDef scene_methods[] = {{"check_mesh", check_mesh, METH_VARARGS},
                               {"check_transform", check_transform, METH_VARARGS},
                               {"scene_create", scene_create, METH_VARARGS},
                               {"add_mesh", add_mesh, METH_VARARGS},
                               {"add_instance", add_instance, METH_VARARGS},
                               {"set_vertices", set_vertices, METH_VARARGS},
                               {"set_uv", set_uv, METH_VARARGS},
                               {"set_transform", set_transform, METH_VARARGS},
                               {"build", build, METH_VARARGS},
                               {"sync", sync_scene, METH_VARARGS},
                               {"prepare", prepare, METH_VARARGS},
                               {"set_edge_mask", set_edge_mask, METH_VARARGS},
                               {"get_offsets", get_offsets, METH_VARARGS},
                               {"scene_info", scene_info, METH_O},
                               {NULL}};
