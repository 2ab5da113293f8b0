/* How a ray's share of the tail follows the walls.
 *
 * Its points keep their places on their faces. By Fermat's principle that gives the exact change of
 * its time, and the spreading follows the stretch of the last leg. In a shoebox, which hides
 * nothing, the changing odds of each scattering are counted too. Among triangles they are not,
 * as without the moving edges of shadows they would make energy at every wall. */
#ifndef RG_ACOUSTICS_TAIL_MOTION_H
#define RG_ACOUSTICS_TAIL_MOTION_H

#include "acoustics/bands.h"
#include "acoustics/tail.h"
#include "propagate/flight_state.h"

/* Gradients by the logarithms of a leg's length, of the cosine at which it was scattered, and of
 * the odds that it ends where it does, if it scatters there. */
typedef struct leg_gradients {
    real length, departure, arrival;
} leg_gradients;

RG_KERNEL void stretch_box(row *r, int slot, const landing *l, leg_gradients g) {
    ints start = to_bits(read_state(r, STATE_START_FACE));
    const scalar *sides = (const scalar *)port_of(r, TAIL_BOX)->value;
    real along[3] = {l->in.direction.x, l->in.direction.y, l->in.direction.z};
    real by_stretch = g.length - g.departure - R(3) * g.arrival;
    for (int axis = 0; axis < 3; axis++) {
        real by_log = by_stretch * along[axis] * along[axis] + g.arrival +
                      keep(start >> 1 == axis, g.departure);
        sink_number_at(r, TAIL_BOX, 3 * slot + axis, splat_int(axis), by_log / splat(sides[axis]));
    }
}

RG_KERNEL void move_faces(row *r, int slot, const landing *l, leg_gradients g) {
    ints start = to_bits(read_state(r, STATE_START_FACE)), offset;
    placed_face first;
    mask has_start =
        load_placed_face(r, shape_of(r, PATH_FACE_OFFSETS, start, &offset), start, &first);
    vec3 by_end = scale(l->in.direction, g.length * reciprocal_or_zero(l->out.t));
    for (int end = 0; end < 2; end++) {
        vec3 by_corner[3] = {zero3(), zero3(), zero3()};
        affine by_transform = zero_affine();
        add_outer(by_corner,
                  end ? l->at.weights : keep3(has_start, read_state3(r, STATE_START_WEIGHTS)),
                  end ? by_end : negate(by_end));
        sink_nth_face(r, 2 * slot + end, end ? &l->placed : &first, by_corner, &by_transform);
    }
}

/* Sinks the gradients; in a JVP, returns their product with the tangents. `slot` numbers the legs
 * whose terms are summed together. */
RG_ROUTINE real move_leg(const row *given, int slot, const landing *l, leg_gradients g) {
    real tangents[RG_MAX_PORTS][RG_MAX_WIDTH];
    uint16_t loaded[RG_MAX_PORTS] = {0};
    row r = *given;
    r.live &= l->hits;
    r.sum = R(0);
    r.tangents = tangents;
    r.loaded = loaded;
    if (has(&r, TAIL_BOX))
        stretch_box(&r, slot, l, g);
    else
        move_faces(&r, slot, l, g);
    return keep(r.live & is_finite(r.sum), r.sum);
}

#endif
