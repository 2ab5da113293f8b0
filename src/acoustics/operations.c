#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(air_loss) X(shoebox_paths) X(sound_paths) X(sound_pattern) X(late_energy) X(diffuse_walk) \
    X(shoebox_late_energy) X(reverberation_times) X(render_sound) X(split_bands) X(measure_decay)
/* clang-format on */

RG_AREA(acoustics, OPERATIONS);
