// Lathe's errors and warnings. Clang prints them as its own, with their source, and under its -W flags and pragmas.
#pragma once
#include <lathe/lathe.h>

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/StringRef.h>

namespace llvm {
class Module;
}

// Those of the context's last compilation, which succeeded.
void pass_on_diagnostics(const LatheContext *context, llvm::Module &module);

// Compiles the module as it then is, and returns the error, which is empty where there is none.
using CompileAgain = llvm::function_ref<std::string()>;

// Each takes a reason of the form "FILE: error: WHAT".
void warn_of_fallback(llvm::StringRef reason);
// To find the line of a fault in inline assembly, it changes the module and compiles that again.
void report_failure(llvm::Module &module, llvm::StringRef reason, CompileAgain compile_again);
