/* How an instruction set's machine instructions are chosen, and improved once they have registers. */
#pragma once
#include "machine/passes.h"

typedef struct Selection {
    /* The first two are generated from the rules. */
    bool (*select)(Selector *selector, Value value);
    void (*select_address)(Selector *selector, MInst *inst, Value address, int64_t size);
    bool (*select_by_hand)(Selector *selector, Value value); /* what no rule does; may be null */
    /* Sets the opcode, and the reference where `callee`, an OP_SYMBOL, is not null. */
    void (*select_call)(MInst *inst, const Inst *callee, const Signature *signature);
    uint16_t return_opcode, jump_opcode;
} Selection;

typedef struct Finishing {
    /* Changes an instruction so that its tied source and that in `slot` may be exchanged, if it can. May be null. */
    bool (*commute)(MInst *inst, unsigned slot);
    /* The peepholes, for one instruction. */
    void (*improve)(Peephole *peephole);
    /* False where the instruction is no branch that has an opposite. */
    bool (*invert_branch)(MInst *inst);
    /* Makes an instruction run only where the branch is taken, or only where it is not. May be null. */
    bool (*predicate)(MInst *inst, const MInst *branch, bool is_taken);
    const PacketModel *packets;  /* null where instructions issue one by one */
    bool branches_reach_symbols; /* a conditional one can be a tail call */
} Finishing;
