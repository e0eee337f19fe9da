/* What the plugin learns from the command of its process, and of the driver that started it. */
#pragma once
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs as clang loads the plugin, before it has read or written anything. Where LLVM would generate the code without
 * asking the plugin, it either starts clang anew with other flags, or prints an error and exits. */
void settle_command(void);
/* Whether the user asked for IR with -emit-llvm, or the fallback has already left the command to LLVM. */
bool may_write_bitcode(void);
/* Whether the command has the flag with an empty word after it. */
bool has_empty_value(const char *flag);
/* Prints "error: lathe: " and the reason, and exits. With the fallback it prints a warning, and returns. */
void refuse_command(const char *reason);

#ifdef __cplusplus
}
#endif
