#ifndef TESTS_RECIPES_WALLS_H
#define TESTS_RECIPES_WALLS_H

#include "../example.h"

/* Gives an operation's rg_materials sensible values, for the sizes "L5M3": three stacks in float64
 * or with a broadcast input, and otherwise three slabs. Waves are about a unit long. */
void make_materials(example *e);

#endif
