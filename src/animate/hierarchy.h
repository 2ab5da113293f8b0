/* The ports of forward_kinematics and place_vectors, which are also their arrays. */
#ifndef RG_ANIMATE_HIERARCHY_H
#define RG_ANIMATE_HIERARCHY_H

enum { CHAIN_LOCAL, CHAIN_PARENTS, CHAIN_WORLD };
enum { PLACE_MATRICES, PLACE_VALUES, PLACE_SOURCE, PLACE_OFFSETS, PLACE_MATRIX, PLACE_RESULT };

#endif
