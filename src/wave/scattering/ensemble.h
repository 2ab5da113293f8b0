/* The ports of the kernel for mean scattered power, besides those of table.h and legs.h. */
#ifndef RG_WAVE_SCATTERING_ENSEMBLE_H
#define RG_WAVE_SCATTERING_ENSEMBLE_H

#include "wave/scattering/legs.h"
#include "wave/scattering/table.h"

enum { ROUGH_POSITION = AFTER_TABLE, ROUGH_NORMAL, ROUGH_TANGENT, ROUGH_AREA, ROUGH_SCALE };
enum { ROUGH_INCIDENT_POWER = ROUGH_SCALE + 1 };
enum { ROUGH_GAIN = LEG_PORTS_END, ROUGH_AMPLITUDE, ROUGH_LENGTH, ROUGH_KEEP, ROUGH_VALID };
enum { ROUGH_THRESHOLD = LEGS_ISOTROPIC + 1 };

#endif
