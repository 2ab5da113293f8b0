#include "walls.h"

const recipe propagate_recipes[] = {
    {NULL},
};
