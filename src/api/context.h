/* Contexts and modules, as the files behind the public API see them. */
#pragma once
#include "driver/compile.h"
#include "driver/system_assembler.h"
#include "jit/jit.h"
#include "support/file.h"
#include "support/owned.h"

#include <lathe/lathe.h>

struct LatheContext {
    Trap trap;
    Arena lasting; /* for settings */
    Arena work;    /* is reset for each compilation */
    CompileResult result;
    CompileOptions options;
    const char *assembler; /* null for none, and empty for the usual one */
    AssemblerSettings assembler_settings;
    TextVector assembler_warnings; /* of the last compilation */
    bool always_uses_assembler;
    bool is_optimizer_chosen; /* optimize-ir has been set, so it holds for every module */
    Profiling profiling;
    ReentrantLock lock;
    const Jit *destination; /* of the present compilation, if that is for a JIT */
    /* The JIT's function of that name. A static program that makes no JIT then links none of it, nor dlopen. */
    void (*offer_bodies)(const Jit *jit, Module *module);
    const char *warnings, *report;
    Owned *owned;
};

struct LatheModule {
    Owned owned;
    LatheContext *context;
    Arena arena;
    const char *name;
    InputFile input;
    struct Draft *draft;        /* of one that is built */
    struct Helpers *helpers;    /* of one that is imported from: what was read of it, for each target */
    uint32_t holders;           /* its handle, and the modules that import from it */
    char failure[MESSAGE_SIZE]; /* the first, in building it */
};

/* Readies the trap for work on the file of that name, which may be null, and returns where it jumps to. */
jmp_buf *arm(LatheContext *context, const char *file);
/* Leaves a message without a jump, and returns false. */
bool refuse(LatheContext *context, const char *format, ...) PRINTF_LIKE(2);
void free_options(LatheContext *context);
/* Leaves the outcome in the context's result, or springs its trap. */
void run_compiler(LatheModule *module, const CompileOptions *options);
/* False where there is no module, or building it has failed, which is then the context's error again. */
bool is_sound(const LatheModule *module);
