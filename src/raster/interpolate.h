#ifndef RG_RASTER_INTERPOLATE_H
#define RG_RASTER_INTERPOLATE_H

/* The arrays of the operation, and the ports of its kernel. */
enum {
    MIX_FACE,
    MIX_WEIGHTS,
    MIX_ATTRIBUTES,
    MIX_INDICES,
    MIX_SLOPES,
    MIX_VALUES,
    MIX_DERIVATIVES
};

enum { MIX_DOMAIN };
enum { PER_VERTEX, PER_CORNER, PER_FACE };

/* Dimensions: the rows of the attributes of each item, and how many of N each item has. */
#define MIX_ITEM_ROWS 'R'
#define MIX_ITEM_PIXELS 'P'

#endif
