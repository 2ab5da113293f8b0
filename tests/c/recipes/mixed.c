#include "../example.h"

const recipe mixed_recipes[] = {
    {NULL},
};
