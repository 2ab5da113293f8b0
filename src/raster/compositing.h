#ifndef RG_RASTER_COMPOSITING_H
#define RG_RASTER_COMPOSITING_H

/* The ports of the kernels that find each sample's alpha. */
enum { VOLUME_DENSITY, VOLUME_STEP, VOLUME_ALPHA, VOLUME_SPAN };
enum { DISC_INDEX, DISC_DISTANCE, DISC_RADIUS, DISC_ALPHA };

/* The ports of the procedure that composites. With an index, samples share rows of the colors.
 * Without depths, they lie in the middles of their spans. */
enum {
    LAYER_ALPHA,
    LAYER_COLORS,
    LAYER_DEPTHS,
    LAYER_SPANS,
    LAYER_INDEX,
    LAYER_OFFSETS,
    COMPOSITE_COLOR,
    COMPOSITE_ALPHA,
    COMPOSITE_DEPTH,
    COMPOSITE_PORTS
};

/* Dimensions. Inputs are matched with N as the samples, and then N becomes the rays. */
#define ALL_SAMPLES 'M'
#define RAY_SAMPLES 'S'

#endif
