/* Compiles a module from memory to memory. */
#pragma once
#include "code/choices.h"
#include "driver/diagnostics.h"
#include "optimize/optimize.h"
#include "support/buffer.h"

typedef enum OutputKind { OUTPUT_ASSEMBLY, OUTPUT_OBJECT, OUTPUT_NOTHING, OUTPUT_IN_MEMORY } OutputKind;
typedef enum RelocationModel { RELOCATION_DEFAULT, RELOCATION_STATIC, RELOCATION_PIC } RelocationModel;

#define PASS_NAMES "read legalize combine select allocate finish emit"
typedef enum Pass {
    PASS_READ,
    PASS_LEGALIZE,
    PASS_COMBINE,
    PASS_SELECT,
    PASS_ALLOCATE,
    PASS_FINISH,
    PASS_EMIT,
    PASS_COUNT
} Pass;

/* Which products join a sum without being rounded, besides those that their flags allow: those of llvm.fmuladd, all, or
 * none. */
#define CONTRACTION_NAMES "on fast off"
typedef enum Contraction { CONTRACT_MARKED, CONTRACT_ALL, CONTRACT_NONE } Contraction;

typedef struct CompileOptions {
    OutputKind output;
    const char *triple, *architecture, *cpu, *features; /* each may be null */
    const char *frame_pointer;                          /* for functions that do not say; may be null */
    const char *abi_name, *trap_function;               /* each may be null */
    bool features_are_defaults;                         /* as in clang, they are only for functions that name none */
    RelocationModel relocation;
    unsigned code_model;         /* a CodeModel plus 1, or 0 for the module's */
    bool states_large_data_size; /* in place of the module's */
    uint64_t large_data_size;
    uint64_t function_alignment; /* the least; may be 0 */
    Contraction contraction;
    bool function_sections, data_sections;
    OutputChoices choices;
    bool optimizes;
    bool optimizes_ir; /* where it optimizes at all, the optimizer runs first */
    bool keeps_loops_scalar, keeps_scalars_apart, keeps_loops_rolled; /* see OptimizerOptions */
    bool explains_calls, explains_loops;
    bool traps_unreachable;
    bool realigns_stacks;     /* as if each function had "stackrealign" */
    bool keeps_library_calls; /* as if each had "no-builtins" */
    bool needs_dwarf_exceptions;
    bool guarantees_tail_calls, disables_tail_calls;
    bool verify; /* run the verifiers and the allocation checker */
    bool time_passes;
    bool leaves_diagnostics; /* to the caller: none becomes a warning or a failure */
    unsigned threads;        /* 0 for the usable cores */
    unsigned small_data_size;
    unsigned first_unoptimized;  /* counted from 1, among the functions with bodies; 0 for none */
    uint64_t first_skipped_step; /* of the optimizer's, counted from 1; 0 for none */
    uint64_t print_after;        /* a set of passes, then of CombineSteps, and then of OptimizerSteps */
    Pass stop_after;             /* before PASS_EMIT, the output is that pass's dump */
} CompileOptions;

/* Bitcode or text, which INPUT_PADDING zeros follow; or else something that `read` turns into a module. */
typedef struct Source {
    Text input;
    void (*read)(Module *module, const void *data, const CompileOptions *options);
    const void *data;
} Source;

/* What is to be written beside the output. */
typedef struct SideFile {
    const char *path;
    TextVector chunks;
} SideFile;

typedef struct CompileResult {
    const Module *module;
    VECTOR(SideFile) side_files;
    struct Object *object; /* for OUTPUT_IN_MEMORY */
    TextVector output;     /* in chunks */
    TextVector dumps;      /* what print_after asked for */
    TextVector warnings;
    DiagnosticVector diagnostics; /* in module order */
    const char *assembler;        /* the usual name of the system's assembler for the target */
    double seconds[PASS_COUNT], skeleton_seconds, join_seconds; /* summed over threads */
    double optimizer_seconds[OPTIMIZER_STEP_COUNT];
    Program *program;       /* what the optimizer has made; null where it did not run */
    struct Worker *workers; /* own the chunks */
    unsigned worker_count;
    Arena spare_scratch, spare_stage, spare_results; /* for the next compilation's first worker */
} CompileResult;

/* A failure springs the arena's trap. `result` starts as zeros or reset, and either way must be reset or freed before
 * the arena is. */
void compile_module(Arena *arena, const Source *source, const CompileOptions *options, CompileResult *result);
/* Ends the life of the result's texts, and keeps some memory for the next compilation. */
void reset_compile_result(CompileResult *result);
void free_compile_result(CompileResult *result);
