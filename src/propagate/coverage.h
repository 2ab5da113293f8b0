/* The ports, options and dimensions of radio maps. Two operations send rays in flight to a map's
 * cells: radio_map_rays from the transmitter, and radio_map_edges from the wedges that it lights.
 *
 * The antenna has P slants of A elements, and perhaps a table of T zeniths by H azimuths. */
#ifndef RG_PROPAGATE_COVERAGE_H
#define RG_PROPAGATE_COVERAGE_H

#include "propagate/flight.h"

/* Beside those of a flight, with its PATH_SOURCE and PATH_FACE_MATERIAL. */
enum {
    COVER_RECORDS = PATH_FACES, /* [terms, COVER_RECORD_WIDTH], of crossings to evaluate later */
    COVER_TABLE = PATH_PLANE_NORMALS,
    COVER_ORIENTATION = PATH_DIRECTION,
    COVER_ELEMENTS,
    COVER_SLANTS,
    COVER_LIST = FLIGHT_STATE, /* once rays have flown: [rows, 2], a crossing's term and cell */
    COVER_PRECODING = FLIGHT_PORTS_END,
    COVER_RECTANGLE,
    COVER_GAIN, /* in flight, its term_index gets each leg's cell */
    COVER_ERROR,
    COVER_PORTS_END
};

/* Of rays from the transmitter. Their steps are 4 * face + turn, and their anchors the barycentric
 * weights of the points where they scatter. */
enum { COVER_DIFFUSE = COVER_PORTS_END, COVER_STEPS, COVER_ANCHORS };
enum { TURN_REFLECTS, TURN_PASSES, TURN_SCATTERS };

/* Of rays from wedges. The shares are the running sum of the wedges' whole-numbered chances. */
enum {
    COVER_SHARES = PATH_PLANE_POINTS,
    COVER_WEDGE_MATERIALS = PATH_FACE_MATERIAL,
    COVER_START = COVER_PORTS_END,
    COVER_END,
    COVER_N0,
    COVER_N1
};

/* The rows that go to the diffraction kernel and come from it. */
enum { AIMED_FIELD, AIMED_TARGET, AIMED_WEDGE, AIMED_POWER };

/* After a crossing's point: its term, or for a wedge its weight; the bits of its ray or wedge; and
 * how many walls it has met. */
enum { COVER_RECORD_VALUE = 3, COVER_RECORD_ID, COVER_RECORD_DEPTH, COVER_RECORD_WIDTH };

enum { STATE_DEPTH = STATE_FIELD + 6, STATE_COVER_REALS };
enum {
    STATE_EDGE_POINT = STATE_FIELD,
    STATE_CONE_DIRECTION = STATE_EDGE_POINT + 3,
    STATE_HAS_LEFT = STATE_CONE_DIRECTION + 3,
    STATE_WEDGE,
    STATE_EDGE_WEIGHT,
    STATE_EDGE_DISTANCE,
    STATE_EDGE_REALS
};

enum {
    COVER_PATTERN,
    COVER_MODEL,
    COVER_COLUMNS,
    COVER_ROWS,
    COVER_MAX_CROSSINGS,
    COVER_SAMPLES,
    COVER_SEED,
    COVER_PART,
    COVER_PARTS,
    COVER_TRANSMISSION,
    COVER_MAX_DEPTH,
    COVER_LINE_OF_SIGHT,
    COVER_REFLECTION,
    COVER_SCATTERING
};

/* The lattice is walked in bands of so many rays, each in steps of so many. */
#define COVER_BAND 'Q'
#define COVER_STRIDE 'R'

/* Terms are this much larger before they are squared, so that float32 holds those down to 1e-31. */
#define COVER_MAGNIFIER 0x1p40

#endif
