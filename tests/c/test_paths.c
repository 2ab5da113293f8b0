/* The typed functions of paths.h and diffuse_paths.h, chained from a scene to scattered paths. */
#include "harness.h"

enum { ROOM = 4096 };

static rg_array ids(int64_t rows, int64_t columns) {
    int32_t *data = NEW(int32_t, rows * (columns + 2));
    return columns < 0 ? RG_ARRAY(data, rows) : RG_ARRAY(data, rows, columns);
}

static rg_array vectors(int64_t columns) {
    double *data = NEW(double, ROOM *columns);
    return RG_ARRAY(data, ROOM, columns);
}

/* Straight paths, with room for `depth` interactions. */
static rg_path_list connect(const rg_scene *scene, rg_array from, rg_array to, rg_array owner,
                            int depth) {
    static int32_t empty_sequence[] = {0}, surfaces[] = {0, 0};
    rg_path_list l = {ids(ROOM, -1),    ids(ROOM, -1), ids(ROOM, depth),
                      ids(ROOM, depth), ids(ROOM, 1),  vectors(3)};
    rg_connected_paths c = {from,
                            to,
                            RG_ARRAY(empty_sequence, 1, 1),
                            RG_ARRAY(surfaces, 2),
                            .owner = owner,
                            .tx = l.tx,
                            .rx = l.rx,
                            .interactions = l.interactions,
                            .primitives = l.primitives,
                            .wedge_ids = l.wedge_ids,
                            .bearing = l.bearing,
                            .max_depth = depth,
                            .line_of_sight = 1,
                            .capacity = ROOM,
                            .diffraction_order = 1};
    OK(rg_scene_connect_paths(scene, &c, roomy_context()));
    return l;
}

static rg_path_part new_part(void) {
    double *data = NEW(double, 13 * ROOM);
    return (rg_path_part){RG_ARRAY(data, ROOM, 2, 2, 2),
                          RG_ARRAY(data + (ptrdiff_t)8 * ROOM, ROOM),
                          vectors(3),
                          vectors(3),
                          RG_ARRAY(data + (ptrdiff_t)9 * ROOM, ROOM),
                          RG_ARRAY(data + (ptrdiff_t)10 * ROOM, ROOM, 1, 3)};
}

static rg_path_part evaluate(const rg_scene *scene, rg_path_values v) {
    rg_path_part p = new_part();
    v.transfer = p.transfer;
    v.tau = p.tau;
    v.departure = p.departure;
    v.arrival = p.arrival;
    v.points = p.points;
    OK(rg_scene_evaluate_paths(scene, &v, roomy_context()));
    return p;
}

/* Back to a height h, an endless Lambertian plane sends 1 / (2 h^2) of (lambda / 4 pi)^2. */
static void a_rough_metal_floor_echoes_its_closed_form(void) {
    double corners[] = {-90, -90, 0, 90, -90, 0, 90, 90, 0, -90, 90, 0}, place[] = {1, 0.5, 2};
    double lambert[] = {1, 0, 1, 0, 0}, one[] = {1}, endless[] = {INFINITY};
    double frequency[] = {299792458 / (4 * 3.14159265358979323846)};
    int32_t faces[] = {0, 1, 2, 0, 2, 3};
    rg_scene *scene =
        scene_of(&(rg_mesh){.vertices = RG_ARRAY(corners, 4, 3), .faces = RG_ARRAY(faces, 2, 3)});
    rg_array end = RG_ARRAY(place, 1, 3), diffuse = RG_ARRAY(lambert, 1, 5);
    rg_materials metal = {RG_ARRAY(one, 1), RG_ARRAY(endless, 1),
                          .frequency = RG_SCALAR(frequency)};

    rg_path_patches p = {end,
                         end,
                         .diffuse = diffuse,
                         .tx_owner = ids(ROOM, -1),
                         .rx_owner = ids(ROOM, -1),
                         .face = ids(ROOM, -1),
                         .places = vectors(3),
                         .points = vectors(3),
                         .diffuse_samples = 3000,
                         .capacity = ROOM};
    OK(rg_scene_path_patches(scene, &p, roomy_context()));
    rg_joined_paths j = {connect(scene, end, end, RG_NO_ARRAY, 1),
                         connect(scene, end, p.points, p.tx_owner, 0),
                         connect(scene, end, p.points, p.rx_owner, 0),
                         end,
                         end,
                         p.face,
                         p.places,
                         ids(ROOM, -1),
                         ids(ROOM, -1),
                         ids(ROOM, 1),
                         ids(ROOM, 1),
                         ids(ROOM, 1),
                         vectors(4),
                         .diffuse_samples = 3000,
                         .capacity = ROOM};
    OK(rg_scene_join_paths(scene, &j, roomy_context()));

    rg_split_paths s = {j.rx,
                        j.interactions,
                        j.primitives,
                        j.wedge_ids,
                        .patches = j.patches,
                        .receivers = end,
                        .head_rx = ids(ROOM, -1),
                        .head_interactions = ids(ROOM, 1),
                        .tail_tx = ids(ROOM, -1),
                        .tail_interactions = ids(ROOM, 1),
                        .slot = ids(ROOM, -1),
                        .material = ids(ROOM, -1),
                        .point = vectors(3),
                        .area = vectors(3)};
    OK(rg_scene_split_paths(scene, &s, roomy_context()));
    rg_path_values head = {j.tx,
                           s.head_rx,
                           s.head_interactions,
                           j.primitives,
                           .transmitters = end,
                           .receivers = s.point,
                           .materials = metal};
    rg_path_values tail = {s.tail_tx,
                           j.rx,
                           s.tail_interactions,
                           j.primitives,
                           .transmitters = s.point,
                           .receivers = end,
                           .materials = metal};
    rg_scattered_paths all = {s.slot,
                              s.material,
                              j.patches,
                              s.area,
                              s.point,
                              evaluate(scene, head),
                              evaluate(scene, tail),
                              metal,
                              diffuse,
                              new_part()};
    OK(rg_scatter_paths(&all, roomy_context()));

    double power = 0, *transfer = all.whole.transfer.data;
    for (int k = 0; k < 8 * ROOM; k++)
        power += transfer[k] * transfer[k] / 2;
    CHECK_NEAR(power, 1.0 / 8, 1e-3);
    rg_scene_destroy(scene);
}

void run_tests(void) { RUN(a_rough_metal_floor_echoes_its_closed_form); }
