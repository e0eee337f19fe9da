/* The state of the walk over one function, and what the files of this folder do for each other. */
#pragma once
#include "code/unwind_format.h"
#include "emit/emit.h"

typedef struct FunctionWalk {
    bool is_framed;          /* the prologue has run at this point */
    InstVector queue;        /* what waits to be put in packets */
    CallSites calls;         /* for the exception table */
    Ref patch_area;          /* the first of the no-ops that a tool may overwrite, if there are any */
    IndexVector type_traps;  /* the labels of note_type_trap */
    Ref confined_end;        /* the label that is to follow the next branch, if code is being confined */
    uint32_t assembly_count; /* tells apart the labels of each inline assembly */
} FunctionWalk;

/* data.c: emits as many bytes as the constant's type has, with its padding. */
void emit_constant(Emitter *e, const Constant *constant);

/* distances.c */
/* Offsets from the function's start, with all code taken at its longest. No real distance exceeds one between these. */
typedef struct OffsetBounds {
    int64_t *of_positions, *of_labels;
} OffsetBounds;

OffsetBounds bound_offsets(const Emitter *e);

/* body.c */
void emit_prologue(Emitter *e);
void emit_body(Emitter *e);

/* entry.c */
/* The place at hand has that alignment. */
void emit_before_symbol(Emitter *e, uint64_t alignment);
void emit_entry(Emitter *e);
/* Adds the patch area's address to the section in which tools look for it. */
void list_patch_area(Emitter *e);
void list_type_traps(Emitter *e);
/* Clears the registers that the function's attribute asks for, before a return or a tail call. */
void zero_registers(Emitter *e, const MInst *exit);

/* inline_asm.c */
void emit_inline_asm(Emitter *e, const MInst *inst);

/* A copy, a reload or a spill. Either register may be NO_REGISTER, for the slot. */
static inline void emit_move(Emitter *e, unsigned class, PhysReg to, PhysReg from, SlotId slot) {
    MInst move;
    e->target->registers->build_move(e->function, &move, class, to, from, slot);
    e->target->encoder->finish_inst(e, &move);
}
