/* What the passes over machine code record about a function that has debug information.
 *
 * Selection records each instruction's source position. After allocation, each instruction gets a *note*: its position,
 * the value that it defines, and whether it is a move. A pass that makes, rewrites or merges instructions reports that
 * here, and dwarf/trace.c reads the notes as the code is emitted. No pass reads them to decide anything.
 *
 * Call these functions only where `function->debug` is set. */
#pragma once
#include "ir/debug.h"
#include "mir/mir.h"

/* Where a value may be: a register's first unit, or REGISTER_UNITS plus a stack slot. */
typedef uint32_t Place;
enum { NO_PLACE = UINT32_MAX };

/* What an instruction was when registers were allocated. */
typedef struct Note {
    PositionId position;
    BlockId block;
    Reg value;      /* that it defines, where that is followed */
    SlotId slot;    /* that a spill or a reload names */
    uint16_t op;    /* tells whether a peephole has changed it since */
    uint8_t size;   /* of a move: 0 for any other instruction */
    PhysReg stored; /* of a spill; NO_REGISTER otherwise */
} Note;

/* Where the value of a phi is as its block starts. No instruction defines it there. */
typedef struct Arrival {
    Reg value;
    Place place;
    uint32_t next; /* of the same block: an index plus 1 */
} Arrival;

typedef struct DroppedCopy {
    Reg result, source;
} DroppedCopy;

typedef struct Notes {
    IndexVector selected; /* the position of each selected instruction, from the last to the first */
    VECTOR(DroppedCopy) dropped_copies;
    VECTOR(Note) all; /* by MInst.note. The first is blank */
    VECTOR(Arrival) arrivals;
    IndexVector first_arrivals; /* of each block: an index plus 1. It may be shorter than the blocks */
    bool *is_followed;          /* of each Reg: a variable or a call site wants to know where it is */
    bool follows_values;        /* some Reg is followed */
    uint32_t *call_operands;    /* of each list: where its call's callee and arguments start among the debug operands */
} Notes;

static inline Notes *notes_of(const MachineFunction *code) { return code->function->debug->notes; }

static inline bool holds_phi(const MachineFunction *code, Reg reg) {
    return reg < code->function->insts.count && inst_of(code->function, reg)->op == OP_PHI;
}

/* The instructions that were selected since the last call, `count` in all by now, have the position of `value`. */
void note_selected(Function *function, size_t count, Value value);
/* The copy at that place in the selected code is dropped, and its source is read in place of its result. */
void note_dropped_copy(MachineFunction *code, uint32_t at);
/* The phi that `copy` reads is in that register, or else that slot, as its block starts. */
void note_arrival(MachineFunction *code, BlockId block, const MInst *copy, PhysReg reg, SlotId slot);
/* For a block that is skipped, or that other paths now lead into. */
void forget_arrivals(const MachineFunction *code, BlockId block);
/* Chooses the values to follow, and gives every instruction its note. That overwrites the Reg of its address's base. */
void note_allocated(MachineFunction *code);
/* For the instruction that an edit has become. */
void note_edit(const MachineFunction *code, MInst *inst, const Edit *edit);
/* `inst` was made in the place of `old`. */
void note_rewritten(const MachineFunction *code, MInst *inst, const MInst *old);
/* `kept` now also does the work of `dropped`. Pass one instruction as both to say that it has become conditional. */
void note_merged(const MachineFunction *code, MInst *kept, const MInst *dropped);
