/* Which lanes' legs are free. */
#include "backend/task.h"
#include "propagate/any_precision.h"
#include "propagate/dfr_lanes.h"
#include "wave/formulas/mirror.h"

RG_KERNEL vec3 read_lane3(const rg_job *lanes, int port, int64_t row) {
    return read_point(lanes->ports[port].value, lanes->precision, row);
}

RG_KERNEL void write_lane3(const rg_job *lanes, int port, int64_t row, vec3 point) {
    write_point(lanes->ports[port].value, lanes->precision, row, point);
}

RG_KERNEL real height_over(const rg_job *lanes, int32_t face, vec3 point) {
    return dot(sub(point, read_lane3(lanes, LANES_PLANE_POINT, face)),
               read_lane3(lanes, LANES_PLANE_NORMAL, face));
}

RG_KERNEL vec3 image_in(const rg_job *lanes, int32_t face, vec3 point) {
    return mirror_point(point, read_lane3(lanes, LANES_PLANE_POINT, face),
                        read_lane3(lanes, LANES_PLANE_NORMAL, face));
}

RG_KERNEL int32_t prefix_face(const rg_job *lanes, int64_t row) {
    int32_t source = lane_ints(lanes, LANES_IDS, row)[DIFFRACTION_SOURCE_ID];
    return lane_ints(lanes, LANES_PREFIX_PRIM, source)[(int)lanes->options[LANES_STEP]];
}

RG_KERNEL void choose_reflected_lanes(const rg_job *lanes, int64_t row) {
    lane_flags(lanes, LANES_HAS_LEG)[row] =
        lane_flags(lanes, LANES_OPEN)[row] && prefix_face(lanes, row) >= 0;
}

RG_TASK(choose_reflected_lanes, rg_job)

/* A leg to an image must first meet the face that made it, or another in that plane. From there it
 * goes on to the image before. */
RG_KERNEL void unfold_lane_prefix(const rg_job *lanes, int64_t row) {
    if (!lane_flags(lanes, LANES_HAS_LEG)[row])
        return;
    int32_t hit = *lane_ints(lanes, LANES_HIT, row);
    bool is_met = hit >= 0 && hit < lanes->ports[LANES_PLANE_POINT].length;
    if (is_met) {
        vec3 from = read_lane3(lanes, LANES_LEG_START, row);
        vec3 image = read_lane3(lanes, LANES_LEG_END, row), way = sub(image, from);
        vec3 earlier = image_in(lanes, prefix_face(lanes, row), image);
        vec3 error = sub(image_in(lanes, hit, image), earlier);
        is_met = dot(error, error) <= dot(way, way) * 0x1p-22;
        real above = height_over(lanes, hit, from), below = height_over(lanes, hit, image);
        write_lane3(lanes, LANES_LEG_START, row, add_scaled(from, way, above / (above - below)));
        write_lane3(lanes, LANES_LEG_END, row, earlier);
    }
    lane_flags(lanes, LANES_OPEN)[row] = is_met;
}

RG_TASK(unfold_lane_prefix, rg_job)

RG_KERNEL void close_blocked_lanes(const rg_job *lanes, int64_t begin, int64_t end) {
    uint8_t *open = lane_flags(lanes, LANES_OPEN);
    const uint8_t *has_leg = lane_flags(lanes, LANES_HAS_LEG);
    const uint8_t *restrict blocked = lane_flags(lanes, LANES_BLOCKED);
    for (int64_t row = begin; row < end; row++)
        open[row] &= (has_leg[row] & blocked[row]) ^ 1;
}

RG_RANGE_TASK(close_blocked_lanes, rg_job)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "scene/search.h"
#include "visibility/sight.h"

RG_ROW_BUILDS(rg_lane_leg_kernel);

rg_status rg_search_legs(const rg_job *lanes, int result, rg_arena *arena) {
    const rg_scene *scene = lanes->object;
    rg_segment_rules rules = {.spares_end = {true, true}, .least_size = rg_least_point_size(scene)};
    rg_ray_batch batch = {.world = &scene->world,
                          .precision = lanes->precision,
                          .origins = lanes->ports[LANES_LEG_START],
                          .directions = lanes->ports[LANES_LEG_END],
                          .active = lanes->ports[LANES_HAS_LEG],
                          .blocked = result == LANES_HIT ? NULL : lane_flags(lanes, LANES_BLOCKED),
                          .id = lane_ints(lanes, LANES_HIT, 0),
                          .segments = &rules};
    if (arena->queue)
        return rg_search_rows(lanes, &batch, NULL, NULL, arena);
    rg_search_rays(&batch, 0, lanes->rows);
    return RG_OK;
}

rg_status rg_test_legs(const rg_job *lanes, bool end_at_source, rg_arena *arena) {
    const rg_port_data *prefix = &lanes->ports[LANES_PREFIX_PRIM];
    rg_job own = *lanes;
    for (int slot = end_at_source && prefix->value ? prefix->width : 0; slot-- > 0;) {
        own.options[LANES_STEP] = slot;
        launch_choose_reflected_lanes(arena, own.rows, &own);
        RG_TRY(rg_search_legs(&own, LANES_HIT, arena));
        launch_unfold_lane_prefix(arena, own.rows, &own);
    }
    if (end_at_source)
        own.ports[LANES_HAS_LEG] = own.ports[LANES_OPEN];
    RG_TRY(rg_search_legs(&own, LANES_BLOCKED, arena));
    launch_close_blocked_lanes(arena, own.rows, &own);
    return RG_OK;
}

/* Last legs first: a state's own have mostly been found free before. */
rg_status rg_test_paths(rg_job *lanes, rg_arena *arena) {
    int order = lanes->ports[LANES_EDGES].width, last = lanes->ports[LANES_POINTS].width / 3;
    for (int leg = last; leg >= 0 && lanes->rows; leg = RG_MIN(leg, order) - 1) {
        lanes->options[LANES_STEP] = leg;
        RG_TRY(rg_run_on_lanes(&rg_lane_leg_kernel, lanes, arena));
        RG_TRY(rg_test_legs(lanes, leg == 0, arena));
        rg_keep_lanes(lanes, LANES_OPEN, LANES_POINTS, arena);
    }
    return RG_OK;
}
#endif
