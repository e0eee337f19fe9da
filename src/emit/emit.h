/* Walks a global's final machine code or its data, and drives the emitter, the assembler and the debug trace. Each of
 * the first four functions fills a unit that has just been started. */
#pragma once
#include "code/emitter.h"

void emit_function(Emitter *e, MachineFunction *code);
void emit_variable(Emitter *e);
/* For llvm.global_ctors and llvm.global_dtors, which are the globals that `lists_structors` holds for. */
void emit_structors(Emitter *e);
void emit_module_assembly(Emitter *e);

bool lists_structors(const Global *global);

/* Whether the unit is a function whose code is traced for debug information. */
static inline bool is_traced(const Emitter *e) { return e->code && e->function->debug; }

/* Passes assembly text on, or assembles it. */
void emit_assembly_text(Emitter *e, Text text);
/* The next instruction is where a check of KCFI's fails. A kernel tells it from other traps by a list of those. */
void note_type_trap(Emitter *e);
