/* The ports of the operations on single pixels, which are also their arrays. */
#ifndef RG_SHADE_COLOR_H
#define RG_SHADE_COLOR_H

enum { SRGB_VALUES, SRGB_RESULT };
enum { SRGB_ENCODE, SRGB_ALPHA };
enum { GRADE_IMAGE, GRADE_MATRIX, GRADE_STOPS, GRADE_BRIGHTNESS, GRADE_RESULT };
enum { OVER_TOP, OVER_BELOW, OVER_MASK, OVER_OPACITY, OVER_RESULT };

#endif
