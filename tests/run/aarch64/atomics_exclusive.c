/* The same atomics, without the outlined routines.
 * flags: -mno-outline-atomics */
#include "../atomics.c" // NOLINT(bugprone-suspicious-include)
