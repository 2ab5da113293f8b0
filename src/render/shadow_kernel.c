/* Rays from pixels' points toward one lamp. */
#include "render/spot.h"
#include "shade/lamp.h"

/* Of the distance to the camera, which is far less than a pixel; and of the coordinates, which
 * float32 rounds. The search rounds float64 too, but around the scene's own center. */
#define CLEARANCE_BY_DISTANCE R(0x1p-14)
#define CLEARANCE_BY_SIZE R(0x1p-20)

/* How far the point must rise to be above each corner's tangent plane. */
RG_KERNEL vec3 lift_to_smooth_surface(const spot *s, real side) {
    vec3 lifts[3];
    for (int k = 0; k < 3; k++) {
        vec3 n = scale(normalize(s->normals[k]).unit, side);
        lifts[k] = scale(n, larger(dot(sub(s->corners[k], s->point), n), R(0)));
    }
    return keep3(s->is_smooth, blend(lifts, s->weights));
}

RG_ROUTINE void cast_shadow_ray(row *r, ints face, int64_t frame, vec3 *ray, real *tmax) {
    spot s;
    load_spot(r, face, &s);
    int64_t number = (int64_t)r->job->options[0];
    int kind = ((const int32_t *)port_of(r, LIT_KINDS)->value)[number];
    const rg_port_data *lamps = port_of(r, LIT_LAMPS);
    const scalar *own = (const scalar *)lamps->value +
                        (lamps->length > 1 ? frame * lamps->width : 0) + number * RG_LAMP_WIDTH;
    real lamp[RG_LAMP_WIDTH];
    for (int k = 0; k < RG_LAMP_WIDTH; k++)
        lamp[k] = splat(own[k]);

    vec3 to_eye = sub(pose_in_frame(r, frame).offset, s.point), up = normalize(s.across).unit;
    ray_to_lamp first = look_to_lamp(lamp, kind, s.point);
    /* A lamp lights a face only from the side that is seen, so rays leave on that. */
    vec3 seen = r->job->options[1] != 0 ? negate(pose_in_frame(r, frame).columns[2]) : to_eye;
    up = scale(up, with_sign_of(R(1), dot(up, seen)));
    vec3 size = larger3(absolute3(s.edges[0]), absolute3(s.edges[1]));
    size = RG_DOUBLE ? size : add(size, absolute3(s.corners[0]));
    real clearance = largest_component(absolute3(to_eye)) * CLEARANCE_BY_DISTANCE +
                     largest_component(size) * CLEARANCE_BY_SIZE;
    ray[0] = add_scaled(s.point, up, clearance);
    if (has_normals(r))
        accumulate(&ray[0], lift_to_smooth_surface(&s, with_sign_of(R(1), dot(up, s.normal.unit))));
    ray_to_lamp b = look_to_lamp(lamp, kind, ray[0]);
    ray[1] = b.direction;
    /* A lamp may lie on a surface, such as the panel that shows it. */
    *tmax =
        is_distant(kind) ? R(INFINITY) : larger(R(1 - 0x1p-10) / b.per_distance - clearance, R(0));
    r->live &= b.valid & first.valid & (first.fade != R(0)) & is_finite3(ray[0]) &
               (splat_int(is_harmonic(kind)) == 0);
}

RG_INLINE void shadow_ray_forward_pass(const rg_job *job, int64_t begin, int64_t end) {
    int64_t frame_rows = job->rows / RG_MAX(rg_dim(&job->dims, LIT_FRAMES), 1);
    for (int64_t stop; begin < end; begin = stop) {
        int64_t frame = begin / frame_rows;
        row r = start_row(job, RG_FORWARD, begin, RG_MIN((frame + 1) * frame_rows, end));
        stop = begin + r.count;
        ints face = load_int(&r, PIXEL_FACE);
        vec3 ray[2] = {zero3(), zero3()};
        real tmax = R(0);
        r.live = face >= 0;
        if (any_of(r.live))
            cast_shadow_ray(&r, face, frame, ray, &tmax);
        emit3(&r, SHADOW_ORIGINS, ray[0]);
        emit3(&r, SHADOW_DIRECTIONS, ray[1]);
        emit(&r, SHADOW_TMAX, &tmax, 1);
        emit_flag(&r, SHADOW_ACTIVE, all_lanes());
    }
}

RG_FORWARD_ENTRY(shadow_ray)
