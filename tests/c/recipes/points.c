#include "../example.h"

const recipe points_recipes[] = {
    {NULL},
};
