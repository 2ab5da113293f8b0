#ifndef RG_ANIMATE_KEYFRAMES_H
#define RG_ANIMATE_KEYFRAMES_H

enum { KEY_TIMES, KEY_VALUES, KEY_T, KEY_IN_TANGENTS, KEY_OUT_TANGENTS, KEY_RESULT };
enum { KEY_INTERPOLATION, KEY_QUATERNIONS, KEY_LOOP };

/* The dimension of the channels that depend on each other: 4 for quaternions, or else 1. */
#define KEY_GROUP 'G'

#endif
