/* The arrays and options of convert_rotation. The arrays are also its kernel's ports. */
#ifndef RG_ANIMATE_ROTATION_H
#define RG_ANIMATE_ROTATION_H

/* The inputs; the output of each form stands ROTATION_FORMS later. */
enum { FORM_MATRIX, FORM_SIX, FORM_QUATERNION, FORM_AXIS_ANGLE, FORM_EULER, ROTATION_FORMS };

enum { EULER_AXES, EULER_INTRINSIC = EULER_AXES + 3, SIX_BY_ROWS };

#endif
