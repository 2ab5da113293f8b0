/* Derives the triangles of each of marching cubes' 256 cases (Lorensen and Cline, 1987).
 *
 * Corner c of a cube is at (c & 1, c >> 1 & 1, c >> 2), and an edge is 8 times its axis plus its
 * lower corner. Each side of the cube gets a segment around each run of inside corners. That
 * depends on the side alone, so neighbors agree. Segments join into loops, and each loop becomes a
 * fan from a vertex whose diagonals all leave the cube's sides, where a neighbor's might lie too.
 */
#ifndef RG_MESH_CUBE_CASES_H
#define RG_MESH_CUBE_CASES_H

#include "base/portable.h"

#include <stdbool.h>

typedef struct cube_case {
    uint8_t triangles, edges[15];
} cube_case;

RG_KERNEL int edge_between(int a, int b) { return 8 * ((a ^ b) >> 1) + (a & b); }

/* Counterclockwise from outside. A side is twice its axis, plus 1 at the upper end. */
RG_KERNEL int corner_of_side(int side, int k) {
    int axis = side / 2, turn = (side % 2 ? k : -k) & 3;
    return side % 2 << axis | (turn == 1 || turn == 2) << (axis + 1) % 3 |
           turn / 2 << (axis + 2) % 3;
}

RG_KERNEL bool share_a_side(int a, int b) { return 7 & ~(a ^ b) & ~(1 << a / 8 | 1 << b / 8); }

RG_KERNEL bool has_free_diagonals(const int *loop, int length, int apex) {
    bool is_free = true;
    for (int k = 2; k < length - 1; k++)
        is_free &= !share_a_side(loop[apex], loop[(apex + k) % length]);
    return is_free;
}

/* `inside` has a bit for each corner. */
RG_INLINE cube_case derive_cube_case(int inside) {
    int next[24], loop[12];
    uint32_t crossed = 0;
    for (int side = 0; side < 6; side++) {
        int corners[4];
        for (int k = 0; k < 4; k++)
            corners[k] = corner_of_side(side, k);
        for (int k = 0; k < 4; k++) {
            if (inside >> corners[k] & 1 || !(inside >> corners[(k + 1) & 3] & 1))
                continue;
            int last = k + 1, entry = edge_between(corners[k], corners[(k + 1) & 3]);
            while (inside >> corners[(last + 1) & 3] & 1)
                last++;
            next[entry] = edge_between(corners[last & 3], corners[(last + 1) & 3]);
            crossed |= 1U << entry;
        }
    }
    cube_case result = {0};
    while (crossed) {
        int length = 0, apex = 0;
        for (int edge = rg_lowest_bit(crossed); crossed >> edge & 1; edge = next[edge]) {
            loop[length++] = edge;
            crossed &= ~(1U << edge);
        }
        while (apex + 1 < length && !has_free_diagonals(loop, length, apex))
            apex++;
        for (int k = 1; k + 1 < length; k++, result.triangles++)
            for (int corner = 0; corner < 3; corner++)
                result.edges[3 * result.triangles + corner] =
                    (uint8_t)loop[(apex + (corner ? k + corner - 1 : 0)) % length];
    }
    return result;
}

#endif
