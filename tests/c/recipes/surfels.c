#include "../example.h"

const recipe surfels_recipes[] = {
    {NULL},
};
