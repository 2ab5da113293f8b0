/* A wedge is open at a point of its edge if a small arc leads freely from one face around to the
 * other. The arc is tested as chords, which overlap, as a segment does not see a surface that holds
 * one of its ends. */
#ifndef RG_PROPAGATE_WEDGE_ARC_H
#define RG_PROPAGATE_WEDGE_ARC_H

#include "math/elementary.h"
#include "math/vector.h"

enum { ARC_CHORDS = 3 };

/* For each unit of the distance from the scene's origin: 32 times what a segment's end may be off.
 */
#define RG_ARC_RADIUS 0x1p-15

/* The arc starts along `tangent`, turns toward `normal`, and spans `exterior` radians. */
RG_KERNEL vec3 toward_chord_end(vec3 tangent, vec3 normal, real exterior, int chord, int end) {
    real sine, cosine;
    sine_cosine_of_turns((R(0.3) * R(chord) + R(0.4) * R(end)) * exterior / R(2 * RG_PI), &sine,
                         &cosine);
    return add_scaled(scale(tangent, cosine), normal, sine);
}

#endif
