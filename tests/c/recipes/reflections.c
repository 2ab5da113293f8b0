#include "raygrad/reflections.h"
#include "walls.h"

static bool is_broadcast(const example *e) {
    return e->call.arrays[0].shape[0] == 1 && e->rows != 1;
}

static void make_few_groups(example *e) {
    named(e, "global_prim_id")->shape[0] = e->rows;
    refill(e, "global_prim_id", -1, 3);
    refill(e, "image_source", -1, 1);
    refill(e, "canonical_prim_table", 0, 2);
    set_option(e, "tolerance", 0.1);
}

/* Puts each receiver just past where its seed ray has bounced, so that most paths exist. */
static void aim_at_receivers(example *e) {
    rg_array *receiver = named(e, "receiver"), directions = filled(*receiver, 0, 0);
    rg_reflections chains = {{*named(e, "source"), *named(e, "directions")},
                             .global_prim_id = *named(e, "expected_prim_ids"),
                             .trailing_origin = *receiver,
                             .trailing_dir = directions,
                             .max_bounces = 2};
    OK(rg_scene_trace_reflections(e->object, &chains, roomy_context()));
    for (int64_t i = 0; i < 3 * e->rows; i++)
        rg_write_real(receiver->data, receiver->dtype, i,
                      rg_read_real(receiver->data, receiver->dtype, i) +
                          0.1 * rg_read_real(directions.data, directions.dtype, i) +
                          uniform(0, 0.01));
}

/* The variants take their planes from faces, from seed rays, and as given. */
static void seed_paths(example *e) {
    refill(e, "surface_group_id", -0.2, 9);
    refill(e, "final_ignore_group_ids", -1, 9);
    if (e->call.precision == RG_FLOAT64 && is_broadcast(e)) {
        *named(e, "expected_prim_ids") = *named(e, "directions") = RG_NO_ARRAY;
        refill(e, "source", 2, 3);
        refill(e, "receiver", 2, 3);
        refill(e, "plane_point", 1.5, 3.5);
        e->without_effect = "vertices transforms";
        return;
    }
    aim_at_receivers(e);
    *named(e, "plane_point") = *named(e, "plane_normal") = RG_NO_ARRAY;
    if (!is_broadcast(e))
        *named(e, "directions") = RG_NO_ARRAY;
}

static void seed_fields(example *e) {
    seed_paths(e);
    make_materials(e);
    const char *kept = is_broadcast(e) ? "slot_material_id" : "material_id";
    *named(e, is_broadcast(e) ? "material_id" : "slot_material_id") = RG_NO_ARRAY;
    refill(e, kept, 0, 3.1);
}

/* The broadcast variant makes up its rays. */
static void emit_rays(example *e) {
    make_materials(e);
    refill(e, "material_id", 0, 3.1);
    set_option(e, "samples", is_broadcast(e) ? (double)RG_MAX(e->rows, 1) : 0);
    set_option(e, "lane_offset", is_broadcast(e) && e->rows > 1);
    set_option(e, "lane_count", -1);
    set_option(e, "solid_angle", 12);
    set_option(e, "position", 0.55);
    set_option(e, "capacity", (double)e->rows);
    set_option(e, "rr_depth", e->call.precision == RG_FLOAT32 && is_broadcast(e));
    if (!is_broadcast(e))
        return;
    *named(e, "directions") = RG_NO_ARRAY;
    named(e, "tx_polarization")->shape[0] = 1;
    refill(e, "tx_polarization", 0.5, 1);
    refill(e, "source", 0.4, 0.5);
    *named(e, "active") = RG_NO_ARRAY;
}

const recipe reflections_recipes[] = {
    {"trace_reflections", 0x04fa9de7, &scene_fixture, NULL, NULL, 10001},
    {"group_chains", 0xa6a82eeb, NULL, "B2P3", make_few_groups, 10001},
    {"take_rays", 0x14aef49d, NULL},
    {"trace_refl_epc", 0x5458ba02, &scene_fixture, "B2", seed_paths, 3001},
    {"trace_refl_epc_field", 0xfd5ef56d, &scene_fixture, "B2L5M3", seed_fields, 3001},
    {"accumulate_reflections", 0x4bb9061c, &scene_fixture, "L5M3", emit_rays, 0,
     "source vertices transforms"},
    {"wedge_events", 0xb9a68a97, &scene_fixture, "L5M3", emit_rays, 3001},
    {NULL},
};
