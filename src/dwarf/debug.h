/* DWARF. A worker traces its function's code as it is emitted, and leaves a summary with the unit. When all are done,
 * the summaries and the metadata become the debug sections.
 *
 *     for each function   trace.c        marks the points of the code, and what each instruction does to places
 *                         holdings.c     finds where each value is at each mark
 *                         variables.c    finds which value each variable has there; expression.c says that in DWARF
 *                         summary.c      keeps the result, with the scopes, the calls and the rows of lines.c
 *     for the module      unit.c         writes the sections. code.c, entities.c and types.c make the entries, and
 *                                        dies.c encodes them
 *                         type_units.c   gives types units of their own, and indexes.c lists names and addresses */
#pragma once
#include "code/emitter.h"
#include "mir/notes.h"

struct Packet;

/* unit.c */
/* Decides whether the module has debug information, and numbers its files. */
void prepare_debug_information(Module *module, const OutputChoices *choices, TextVector *warnings);
/* The directives that name those files, for the start of assembly text. */
Text print_debug_files(const Module *module);
/* That of the file with this number, with the unit's folder where it needs that. */
Text full_path_of_file(const Module *module, uint32_t number);
/* `e` is that of a global with no name. The module gets a comdat for each type unit. */
void emit_debug_information(Emitter *e, Module *module, Unit *const *units);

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

/* lines.c: where each source line's code starts, within a function that was compiled to bytes. */
typedef struct LineRow {
    uint32_t offset, file, line;
} LineRow;
typedef VECTOR(LineRow) LineRows;
LineRows list_lines(Arena *arena, const struct DebugSummary *summary);
