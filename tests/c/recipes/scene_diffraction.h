#ifndef TESTS_RECIPES_SCENE_DIFFRACTION_H
#define TESTS_RECIPES_SCENE_DIFFRACTION_H

#include "../example.h"

/* Each adjusts an example on scene_fixture. Wedges run across the top of it, from sources on one
 * side to receivers on the other, and some legs are blocked. */
void make_wedge_search(example *e);
void make_wedge_table(example *e);
void make_lit_states(example *e);
void make_state_pairs(example *e);
void make_dfr_paths(example *e);
void make_dfr_map(example *e);
void make_coherent_dfr_map(example *e);

#endif
