/* The targets that this build of lathe has. */
#pragma once
#include "machine/target.h"

/* Ends in null. It is alone in known_targets.c, so that a test can link a list of its own. */
extern const Target *const known_targets[];

/* These return null where no target has that architecture. The first takes any system. */
const Target *find_target(Text architecture);
const Target *find_platform(Text architecture, const char *system);
const Target *host_target(void);
/* The same, as code in memory is compiled for it. */
const Target *jit_target(void);
