/* What a module asks to be told about its own code: calls that should have been optimized away, and large frames. */
#pragma once
#include "support/arena.h"

typedef enum DiagnosticKind {
    DIAGNOSTIC_FORBIDDEN_CALL,   /* of a function with "dontcall-error" */
    DIAGNOSTIC_DISCOURAGED_CALL, /* of one with "dontcall-warn" */
    DIAGNOSTIC_LARGE_FRAME,      /* above the function's "warn-stack-size" */
} DiagnosticKind;

typedef struct Diagnostic {
    DiagnosticKind kind;
    Text function;
    Text file; /* of the source; empty without debug information */
    uint32_t line, column;
    Text callee, note;                /* of a call */
    uint64_t frame_size, frame_limit; /* of a frame */
} Diagnostic;

typedef VECTOR(Diagnostic) DiagnosticVector;

struct Module;
struct MachineFunction;

/* Whether any function of the module has one of those attributes. */
bool asks_for_diagnostics(const struct Module *module);
/* Adds those of a function whose frame is laid out. Their texts belong to the module. */
void diagnose_function(const struct MachineFunction *code, Arena *arena, DiagnosticVector *found);
/* One line in llc's words, without a place or a severity. */
Text describe_diagnostic(Arena *arena, const Diagnostic *diagnostic);
/* "FILE:LINE:COLUMN", as far as that is known. */
Text place_of_diagnostic(Arena *arena, const Diagnostic *diagnostic);
