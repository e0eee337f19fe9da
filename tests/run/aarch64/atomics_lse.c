/* The same atomics, without the outlined routines.
 * flags: -march=armv8.3-a */
#include "../atomics.c" // NOLINT(bugprone-suspicious-include)
