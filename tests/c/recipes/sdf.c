#include "../example.h"

const recipe sdf_recipes[] = {
    {NULL},
};
