/* DWARF's call frame information and the Itanium C++ ABI's exception tables, as an UnwindFormat. */
#pragma once
#include "code/unwind_format.h"

extern const UnwindFormat dwarf_unwind_format;

/* How the tables hold a pointer: in 4 bytes that are plain, relative to their place, or lead so to a cell with it. */
enum { EH_PLAIN = 0x03, EH_RELATIVE = 0x1b, EH_INDIRECT_RELATIVE = 0x9b, EH_OMITTED = 0xff };

/* The offset of a saved register is written as a multiple of this. */
enum { CFI_DATA_FACTOR = -4 };

/* frame_table.c */
Piece build_frame_table(const Module *module, Unit *const *units, Ref self);

/* exceptions.c */
/* The table is read-only, so it names each type through a cell that the loader fills. A catch-all gets no cell. */
const Ref *emit_type_cells(Emitter *e);
/* Emits the table in the current section, and binds the label `e->exception_table` to it. */
void emit_exception_data(Emitter *e, const CallSites *calls, const Ref *cells);
