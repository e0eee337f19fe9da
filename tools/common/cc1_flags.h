/* The flags of clang's compiler proper, `clang -cc1`, as lathe-cc and the plugin both take them. */
#pragma once
#include <lathe/lathe.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum Cc1Verdict {
    CC1_REFUSED,            /* a flag is refused or unknown; lathe_error names it */
    CC1_WITH_LLVM_PASSES,   /* they must run first. At -O0 they are few, and inline what is `always_inline` */
    CC1_WITHOUT_LLVM_PASSES /* the caller may skip them, and then sets the option optimize-ir */
} Cc1Verdict;

/* Sets the options that the flags stand for, and leaves the diagnostics of later compilations to the caller. */
Cc1Verdict apply_cc1_flags(LatheContext *context, const char *source, const char *const *words, size_t count);

/* The flags do not show all that needs LLVM's passes: a coroutine does, for one. But lathe refuses every intrinsic,
 * attribute and module flag that it does not know. So after a try without those passes, this says why the module
 * must have them after all. Null where the try stands. */
const char *reason_for_llvm_passes(const LatheContext *context, bool is_compiled);
/* With -v, this goes before the reason. */
#define LLVM_PASSES_NOTE "lathe: note: LLVM's passes run, since without them: "

#ifdef __cplusplus
}
#endif
