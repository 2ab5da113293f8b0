#include "../example.h"

const recipe visibility_recipes[] = {
    {NULL},
};
