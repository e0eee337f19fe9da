/* Compiles a module's globals, on as many threads as the work is worth. */
#pragma once
#include "driver/compile.h"
#include "emit/emit.h"

/* Sets `units[id]` for each global that has code or data, and adds the dumps, diagnostics and times to `result`, which
 * owns the units. A failure springs the module's trap, and is that of the first global in module order to fail. */
void compile_globals(const Module *module, const CompileOptions *options, const OutputOptions *output, Unit **units,
                     CompileResult *result);
