/* Between reading a module's skeleton and compiling its bodies: settles everything that workers will only read. */
#pragma once
#include "driver/compile.h"
#include "machine/target.h"

/* Sets the module's target and data layout. It is read_module's callback, and `context` is the CompileOptions. */
void choose_target(Module *module, void *context);

/* Applies the module's flags, resolves intrinsics and each function's options, and adds the globals that lathe makes.
 * Module-level assembly becomes a global of no kind. */
void prepare_module(Module *module, const CompileOptions *options, TextVector *warnings);

/* image_info.c */
void add_image_info(Module *module);

/* module_flags.c */
/* 0 where the module has no such flag. */
int64_t flag_number(const Module *module, const char *key);
void apply_module_flags(Module *module, const CompileOptions *options);
/* Records in the object which protections of control flow all of its code has. */
void note_module_protections(Module *module);

/* features.c */
typedef struct FeatureChoice {
    FeatureSet features;
    uint64_t fixed_registers, saved_registers; /* as in FunctionOptions */
    uint8_t requests;                          /* of FeatureRequest */
    Text refused;                              /* describes a feature that is refused or unknown */
} FeatureChoice;

/* Applies a list such as "+avx2,-fma", in its order. */
void choose_listed_features(const Module *module, Text list, FeatureChoice *choice);
/* The first name that such a list takes away, and that has no row; or nothing. */
Text find_unknown_removal(const Module *module, Text list);
/* The lines that let assembly text use the features that the options or any function add. */
Text list_assembler_extensions(const Module *module, const CompileOptions *options);

/* function_options.c */
typedef struct OptionsCache {
    const Module *module;
    const CompileOptions *command_line;
    Map known; /* from the address of a list of string attributes to its place in `options`, plus 1 */
    VECTOR(FunctionOptions *) options;
} OptionsCache;

const FunctionOptions *function_options(OptionsCache *cache, const Attributes *attributes);

/* prepare_globals.c */
void prepare_globals(Module *module, OptionsCache *cache);
