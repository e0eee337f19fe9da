/* Sharing the machine with the rest of a build, through the jobserver of make or cargo. */
#pragma once
#include <lathe/lathe.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Loads and compiles the IR, with lathe_compile's result. It takes one thread, and one more for each slot that the
 * jobserver has free. Without a jobserver it takes the usable cores. */
const void *compile_in_job_slots(LatheContext *context, const char *name, const void *ir, size_t ir_size, size_t *size);

#ifdef __cplusplus
}
#endif
