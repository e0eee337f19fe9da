/* The variables by which a user steers every wrapper. */
#pragma once
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether LATHE_FALLBACK asks for LLVM to take what lathe refuses. */
bool may_fall_back(void);
/* Whether LATHE_OPTIMIZER asks for LLVM's optimizer in place of lathe's. */
bool wants_llvm_optimizer(void);
/* Prints an error and exits with 1 where LATHE_OPTIMIZER has any other value. */
void check_environment(void);

#ifdef __cplusplus
}
#endif
