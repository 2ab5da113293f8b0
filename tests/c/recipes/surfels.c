#include "../example.h"

enum { SURFELS = 45 };

static void make_surfels(example *e, rg_dims *dims) {
    for (int k = 0; k < 3; k++)
        e->held[k] = filled((rg_array){NULL, e->call.precision, 2, {SURFELS, 3}}, k ? -0.25 : -1,
                            k ? 0.25 : 1);
    e->held[3] = filled((rg_array){NULL, e->call.precision, 1, {SURFELS}}, -0.1, 1.5);
    rg_set_dim(dims, 'M', SURFELS);
    rg_set_dim(dims, 'B', 16);
}

static void *build_cloud(const example *e) {
    rg_surfel_cloud *cloud;
    rg_surfels surfels = {copy_to(e->device, e->held[0]), copy_to(e->device, e->held[1]),
                          copy_to(e->device, e->held[2]), copy_to(e->device, e->held[3])};
    OK(rg_surfel_cloud_create(&surfels, NULL, &cloud));
    return cloud;
}

static void destroy_cloud(void *cloud) { rg_surfel_cloud_destroy(cloud); }

static const fixture cloud_fixture = {
    {"centers", "tangent_u", "tangent_v", "opacity"}, make_surfels, build_cloud, destroy_cloud};

static void hit_surfels(example *e) {
    *named(e, "shape_id") = filled(*named(e, "shape_id"), -1, 2);
    *named(e, "prim_id") = filled(*named(e, "prim_id"), -1, SURFELS + 1);
}

const recipe surfels_recipes[] = {
    {"surfel_intersect", 0xc2043d6b, &cloud_fixture},
    {"surfel_shadow_test", 0xc887e5c9, &cloud_fixture},
    {"surfel_visible", 0x06da433f, &cloud_fixture},
    {"surfel_render", 0x46c6f9f0, &cloud_fixture, "C7"},
    {"surfel_render_harmonics", 0x5bdca1e7, &cloud_fixture, "C2"},
    {"mixed_cloud_margin", 0xe5077273, &cloud_fixture, NULL, hit_surfels, 3001},
    {NULL},
};
