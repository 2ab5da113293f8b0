#include "../example.h"

const recipe animate_recipes[] = {
    {"compose_transforms", 0x148acf66},
    {NULL},
};
