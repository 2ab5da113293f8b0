#include "mesh/check.h"

#include "accel/tree.h"
#include "animate/matrix.h"
#include "backend/cpu/simd.h"

RG_BUILDS(rg_bound_function, rg_bound_points);

rg_status rg_check_coordinates(const rg_array *array, const char *name, rg_bounds *bounds) {
    int64_t count = rg_element_count(array), width = array->shape[1];
    rg_bounds found;
    bool fine = rg_bound_points[rg_simd_level()][array->dtype == RG_FLOAT64](array->data, count / 3,
                                                                             &found);
    for (int64_t i = fine ? count / 3 * 3 : 0; i < count; i++) {
        double value = rg_read_real(array->data, array->dtype, i);
        if (!(fabs(value) <= RG_MAX_COORDINATE))
            return RG_FAIL(RG_INVALID_ARGUMENT,
                           "%s[%lld,%lld] is %g, but must be finite and at most 1e18 in size", name,
                           (long long)(i / width), (long long)(i % width), value);
    }
    if (bounds)
        *bounds = found;
    return RG_OK;
}

rg_status rg_check_mesh(const rg_mesh *mesh, rg_dtype precision, rg_bounds *bounds,
                        double to_world[16]) {
    RG_REQUIRE(mesh);
    rg_dims dims = {0};
    RG_TRY(rg_match_array(&mesh->vertices, "vertices", precision, "V,3", &dims));
    RG_TRY(rg_match_array(&mesh->faces, "faces", RG_INT32, "F,3", &dims));
    if (rg_dim(&dims, 'V') > INT32_MAX || rg_dim(&dims, 'F') > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "a mesh is limited to 2^31 - 1 vertices and 2^28 faces");
    if (mesh->face_uv.dtype && !mesh->uv.dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT, "face_uv is given without uv");
    if (mesh->uv.dtype) {
        RG_TRY(
            rg_match_array(&mesh->uv, "uv", precision, mesh->face_uv.dtype ? "U,2" : "V,2", &dims));
        RG_TRY(rg_check_coordinates(&mesh->uv, "uv", NULL));
    }
    if (mesh->face_uv.dtype) {
        RG_TRY(rg_match_array(&mesh->face_uv, "face_uv", RG_INT32, "F,3", &dims));
        RG_TRY(rg_check_indices(&mesh->face_uv, "face_uv", 0, rg_dim(&dims, 'U'), NULL));
    }
    if (mesh->edge_vertices.dtype) {
        RG_TRY(rg_match_array(&mesh->edge_vertices, "edge_vertices", RG_INT32, "V", &dims));
        RG_TRY(
            rg_check_indices(&mesh->edge_vertices, "edge_vertices", 0, rg_dim(&dims, 'V'), NULL));
    }
    RG_TRY(rg_check_indices(&mesh->faces, "faces", 0, rg_dim(&dims, 'V'), NULL));
    RG_TRY(rg_check_coordinates(&mesh->vertices, "vertices", bounds));
    return rg_read_transform(&mesh->to_world, "to_world", precision, true, to_world);
}

rg_status rg_mesh_check(const rg_mesh *mesh) {
    RG_REQUIRE(mesh);
    double to_world[16];
    return rg_check_mesh(mesh, mesh->vertices.dtype == RG_FLOAT64 ? RG_FLOAT64 : RG_FLOAT32, NULL,
                         to_world);
}
