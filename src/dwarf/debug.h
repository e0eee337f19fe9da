/* DWARF. A worker traces its function's code as it is emitted, and leaves a summary with the unit. When all are done,
 * the summaries and the metadata become the debug sections. */
#pragma once
#include "code/emitter.h"
#include "mir/notes.h"

struct Packet;

/* unit.c */
/* Decides whether the module has debug information, and numbers its files. */
void prepare_debug_information(Module *module, TextVector *warnings);
/* The directives that name those files, for the start of assembly text. */
Text print_debug_files(const Module *module);
/* `e` is that of a global with no name. */
void emit_debug_information(Emitter *e, Unit *const *units);

/* trace.c: each is called just before what it describes is emitted. A label is bound first. */
void start_trace(Emitter *e);
void trace_edit(Emitter *e, const Edit *edit);
void trace_inst(Emitter *e, const MInst *inst);
/* Before padding, and at the function's end. */
void trace_gap(Emitter *e);
/* An instruction that waits for its packet takes along what was said of it. */
void trace_queued(Emitter *e, MInst *inst);
void trace_fused(MInst *fused, const MInst pair[2]);
void trace_packet(Emitter *e, const struct Packet *packet);

/* summary.c: once the unit is finished. */
struct DebugSummary *summarize_trace(Emitter *e, Arena *arena);
