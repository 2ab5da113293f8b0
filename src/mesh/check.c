#include "mesh/check.h"

#include "accel/tree.h"
#include "animate/matrix.h"
#include "backend/check.h"
#include "backend/cpu/simd.h"
#include "base/device.h"

RG_BUILDS(rg_bound_function, rg_bound_points);

static int64_t first_bad_on_host(const rg_array *array, rg_bounds *bounds) {
    int64_t count = rg_element_count(array);
    bool fine = rg_bound_points[rg_simd_level()][array->dtype == RG_FLOAT64](array->data, count / 3,
                                                                             bounds);
    for (int64_t i = fine ? count / 3 * 3 : 0; i < count; i++)
        if (!(fabs(rg_read_real(array->data, array->dtype, i)) <= RG_MAX_COORDINATE))
            return i;
    return -1;
}

rg_status rg_check_coordinates(const rg_array *array, const char *name, const uint8_t *used,
                               rg_buffer *scratch, rg_bounds *bounds) {
    rg_bounds found;
    int64_t bad;
    if (array->device == RG_CPU && !used)
        bad = first_bad_on_host(array, &found);
    else
        RG_TRY(rg_survey_points(array, used, scratch, &found, &bad));
    if (bad < 0 && bounds)
        *bounds = found;
    if (bad < 0)
        return RG_OK;
    double value;
    size_t size = rg_dtype_size(array->dtype);
    RG_TRY(
        rg_transfer(array->device, &value, (const char *)array->data + (size_t)bad * size, size));
    return RG_FAIL(RG_INVALID_ARGUMENT, "%s[%s] is %g, but must be finite and at most 1e18 in size",
                   name, rg_position_of(array, bad).text, rg_read_real(&value, array->dtype, 0));
}

/* Coordinates may be on any device. */
static rg_status match_coordinates(const rg_array *array, const char *name, rg_dtype precision,
                                   const char *shape, rg_dims *dims) {
    dims->device = array->device;
    rg_status status = rg_match_array(array, name, precision, shape, dims);
    dims->device = RG_CPU;
    return status;
}

rg_status rg_check_mesh(const rg_mesh *mesh, rg_dtype precision, rg_buffer *scratch,
                        rg_bounds *bounds, double to_world[16]) {
    RG_REQUIRE(mesh);
    rg_dims dims = {0};
    RG_TRY(match_coordinates(&mesh->vertices, "vertices", precision, "V,3", &dims));
    RG_TRY(rg_match_array(&mesh->faces, "faces", RG_INT32, "F,3", &dims));
    if (rg_dim(&dims, 'V') > INT32_MAX || rg_dim(&dims, 'F') > RG_MAX_PRIMITIVES)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "a mesh is limited to 2^31 - 1 vertices and 2^28 faces");
    if (mesh->face_uv.dtype && !mesh->uv.dtype)
        return RG_FAIL(RG_INVALID_ARGUMENT, "face_uv is given without uv");
    if (mesh->uv.dtype) {
        RG_TRY(match_coordinates(&mesh->uv, "uv", precision, mesh->face_uv.dtype ? "U,2" : "V,2",
                                 &dims));
        RG_TRY(rg_check_coordinates(&mesh->uv, "uv", NULL, scratch, NULL));
    }
    if (mesh->face_uv.dtype) {
        RG_TRY(rg_match_array(&mesh->face_uv, "face_uv", RG_INT32, "F,3", &dims));
        RG_TRY(rg_check_indices(&mesh->face_uv, "face_uv", 0, rg_dim(&dims, 'U'), NULL, NULL));
    }
    if (mesh->edge_vertices.dtype) {
        RG_TRY(rg_match_array(&mesh->edge_vertices, "edge_vertices", RG_INT32, "V", &dims));
        RG_TRY(rg_check_indices(&mesh->edge_vertices, "edge_vertices", 0, rg_dim(&dims, 'V'), NULL,
                                NULL));
    }
    RG_TRY(rg_check_indices(&mesh->faces, "faces", 0, rg_dim(&dims, 'V'), NULL, NULL));
    RG_TRY(rg_check_coordinates(&mesh->vertices, "vertices", NULL, scratch, bounds));
    return rg_read_transform(&mesh->to_world, "to_world", precision, true, to_world);
}

rg_status rg_mesh_check(const rg_mesh *mesh) {
    RG_REQUIRE(mesh);
    double to_world[16];
    return rg_check_mesh(mesh, mesh->vertices.dtype == RG_FLOAT64 ? RG_FLOAT64 : RG_FLOAT32, NULL,
                         NULL, to_world);
}
