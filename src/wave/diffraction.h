/* The ports of the two row kernels behind every diffraction operation. A row is one path: a source,
 * one to three wedges, perhaps a mirror, and a target. Neither kernel tests visibility.
 *
 *   rg_edge_points_kernel   where the path meets its edges, and whether it exists; no derivatives
 *   rg_diffraction_kernel   the same, and the field, with every derivative
 *
 * Both take the ports below. The first reads only those marked (*), and writes VALID, POINTS,
 * DIRECTION and DELAY. Any output, and any input called optional, may be left unconnected.
 *
 * A wedge has the edge e = end - start and the outward unit normals n0 and n1 of its faces, ordered
 * so that n0 x e points from the edge into face 0. Its exterior angle follows from them; flat and
 * concave wedges give no path. With n1 = -n0 it is the rim of a sheet, whose face 1 is the back of
 * its wall: there the layers are met in reverse.
 *
 * A path is valid if its inputs are finite, each edge point is on its edge, no leg has length zero
 * or runs along an edge or inside a wedge (by more than 1e-4 rad), consecutive wedge ids differ,
 * and the last edge point and the target are on the same side of the mirror, either one. Other
 * rows are inert.
 *
 * Exactly on a shadow boundary, the direct ray counts as blocked and the reflected ray as present,
 * as they do in a scene. */
#ifndef RG_WAVE_DIFFRACTION_H
#define RG_WAVE_DIFFRACTION_H

#include "wave/material_arrays.h"

enum { RG_MAX_DIFFRACTION_ORDER = 3 };

/* K, the highest order, is the width of WEDGE_IDS, or without them a third of WEDGE_START's.
 * "terms" are those of the rg_port when the array is gathered from or added into. */
enum {
    DIFFRACTION_ACTIVE, /* (*) [N] flags; optional */
    /* (*) [N, 4] int32, with the columns below. Optional: without it row i has source, target
     * and mirror i, in ports of 0 terms, and no cell. */
    DIFFRACTION_IDS,
    /* (*) [N, K] int32 into the wedge table, padded at the end with -1; a row without any is inert.
     * Optional: without them each row has K wedges of its own, and the five arrays of the table
     * are [N, K, ...], with 0 terms. */
    DIFFRACTION_WEDGE_IDS,
    /* (*) [N, K]; optional, without derivative. The edge points are then start + fraction * e
     * instead of those of the shortest path. */
    DIFFRACTION_FRACTIONS,

    /* Here stand the materials and the frequency. A row meets 2 K walls, and one more if
     * MIRROR_POINT is given. */

    /* [N]; optional, without derivative. With it, FIELD and POWER are sums over cells. */
    DIFFRACTION_WEIGHT = MATERIAL_PORTS_END,

    /* The sources; 1 term. One sends J sqrt(power) lambda / (4 pi s) e^(-jks) to the first edge
     * point, at distance s. So a path that was reflected before has its image source here, and as
     * J its Jones field after the last bounce, without spreading or carrier. */
    DIFFRACTION_SOURCE,       /* (*) [S, 3] */
    DIFFRACTION_SOURCE_POWER, /* [S]; optional, 1 */
    /* By its width: [S, 3], a real polarization, of which J is the part across the ray, normalized
     * unless the option DIPOLE is set; or [S, 3, 2], J itself, whose part along the ray is lost. */
    DIFFRACTION_SOURCE_FIELD,
    /* [S, 3, 2]; optional. dJ / d nu per meter at the edge point, where nu is the unit vector along
     * e x (source - start): the way in which the source's azimuth grows. */
    DIFFRACTION_SOURCE_SLOPE,

    DIFFRACTION_TARGET, /* (*) [T, 3]; 1 term */

    /* The wedge table; exactly K terms, or any more in a port that has `times`. */
    DIFFRACTION_WEDGE_START,     /* (*) [W, 3] */
    DIFFRACTION_WEDGE_END,       /* (*) [W, 3] */
    DIFFRACTION_WEDGE_N0,        /* (*) [W, 3] */
    DIFFRACTION_WEDGE_N1,        /* (*) [W, 3] */
    DIFFRACTION_WEDGE_MATERIALS, /* [W, 2] int32, or 0; an id out of range makes the row inert */

    /* The mirrors, which are unbounded planes; optional, 1 term. */
    DIFFRACTION_MIRROR_POINT,    /* (*) [P, 3] */
    DIFFRACTION_MIRROR_NORMAL,   /* (*) [P, 3], of any length; it faces the first layer */
    DIFFRACTION_MIRROR_MATERIAL, /* [P] int32, likewise */

    /* Outputs. */
    DIFFRACTION_VALID, /* [N] flags */
    /* [N, K, 3], zeros where the ids are -1; or [N, K + 1, 3], which ends with the point on the
     * mirror, or with the last edge point again in a row that has no mirror. With FINITE_EDGES,
     * rg_edge_points_kernel moves a point that is past an end to that end, to test visibility. */
    DIFFRACTION_POINTS,
    DIFFRACTION_DIRECTION, /* [N, 3], the unit vector in which the wave travels at the target */
    DIFFRACTION_DELAY,     /* [N], the path's length over c; infinity for an inert row */
    /* [N, 3, 2], E at the target, carrier included. With WEIGHT, [cells, 3, 2]: the sums of
     * weight * E; 1 term. */
    DIFFRACTION_FIELD,
    /* [N], |E|^2. With WEIGHT, [cells]: the sums of weight * |E|^2; 1 term. */
    DIFFRACTION_POWER,
    DIFFRACTION_PORTS
};

/* The columns of DIFFRACTION_IDS. A source or target of -1 makes the row inert; a mirror of -1 is
 * none; a cell of -1 adds nothing. In active rows, ids past their tables are the caller's fault. */
enum { DIFFRACTION_SOURCE_ID, DIFFRACTION_TARGET_ID, DIFFRACTION_MIRROR_ID, DIFFRACTION_CELL };

/* The first options of the job, each 0 or 1. */
enum {
    DIFFRACTION_DIPOLE, /* a polarization is not normalized after it is projected */
    /* An edge point may be past an end of its edge, and the ends add their own waves. */
    DIFFRACTION_FINITE_EDGES,
    /* The caller also counts the ray that passes through the wedge's walls, so the diffracted field
     * makes up for the difference only. */
    DIFFRACTION_TRANSMISSION,
    DIFFRACTION_OPTIONS,
    /* FIELD lacks e^(-jks). No operation offers this, so callers that copy the others leave it 0.
     */
    DIFFRACTION_WITHOUT_CARRIER = DIFFRACTION_OPTIONS,
    /* Likewise; a count W. The rows of the table between two consecutive WEDGE_IDS, W at most, are
     * then walls on that leg: N0 is a wall's normal, and MATERIALS has its material and one of the
     * kinds below. The path must be unfolded, so they only weigh the field. The materials and N0
     * need W more terms for each such leg, and `times`. */
    DIFFRACTION_WALLS_BETWEEN
};

enum { DIFFRACTION_NO_WALL, DIFFRACTION_REFLECTS, DIFFRACTION_PASSES };

#endif
