/* Between reading a module's skeleton and compiling its bodies: settles everything that workers will only read. */
#pragma once
#include "driver/compile.h"
#include "target/target.h"

/* For read_module; the context is the CompileOptions. */
void choose_target(Module *module, void *context);

/* Applies the module's flags, resolves intrinsics and each function's options, and adds the globals that lathe makes.
 * Module-level assembly becomes a global of no kind. */
void prepare_module(Module *module, const CompileOptions *options, TextVector *warnings);

/* function_options.c */
typedef struct OptionsCache {
    const Module *module;
    const CompileOptions *command_line;
    Map known;
    VECTOR(FunctionOptions *) options;
} OptionsCache;

const FunctionOptions *function_options(OptionsCache *cache, const Attributes *attributes);
