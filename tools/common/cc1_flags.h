/* The flags of clang's compiler proper, `clang -cc1`, as lathe-cc and the plugin both take them. */
#pragma once
#include <lathe/lathe.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets the options that the flags stand for, and leaves the diagnostics of later compilations to the caller.
 * False where a flag is refused or unknown; lathe_error then names it, and `source`. */
bool apply_cc1_flags(LatheContext *context, const char *source, const char *const *words, size_t count);

#ifdef __cplusplus
}
#endif
