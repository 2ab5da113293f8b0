#include "../example.h"

const recipe camera_recipes[] = {
    {"camera_look_at", 0x7c622f7a},
    {"camera_rays", 0x99f33355},
    {NULL},
};
