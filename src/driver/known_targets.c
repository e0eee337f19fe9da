/* The build writes known_targets.def, with a line TARGET(name) for each of its LATHE_TARGETS. */
#include "driver/targets.h"

#define TARGET(name) extern const Target name;
#include "known_targets.def"
#undef TARGET

const Target *const known_targets[] = {
#define TARGET(name) &name,
#include "known_targets.def" /* NOLINT(readability-duplicate-include): each inclusion expands differently */
#undef TARGET
    NULL,
};
