/* The optimizing tier's work on allocated code, once the frame is laid out. */
#pragma once

#include "mir/effects.h"

/* Leaves code without edits, in its final order, with no jump to the next block. */
void finish(MachineFunction *code);

/* What a target's peepholes see. They go backwards, and may change the instruction at hand and those before it. */
struct Peephole {
    MachineFunction *code;
    MInst *first;        /* of the block */
    MInst *inst;         /* at hand */
    RegSet live;         /* after it */
    uint32_t conditions; /* that are tested before the flags change again: a set of the target's numbers */
};

/* The instruction before that is not removed, or null at the block's start. */
static inline MInst *previous_inst(const Peephole *p, MInst *inst) {
    while (inst > p->first) {
        inst--;
        if (inst->op != M_UNDEF) return inst;
    }
    return NULL;
}

/* An M_UNDEF holds its place until the block is closed up. */
static inline void remove_inst(MInst *inst) { clear_inst(inst, M_UNDEF); }
static inline bool is_live(const Peephole *p, PhysReg reg) { return p->live >> reg & 1; }

static inline void take_address(MInst *inst, const MInst *from) {
    inst->phys[BASE_SLOT] = from->phys[BASE_SLOT];
    inst->phys[INDEX_SLOT] = from->phys[INDEX_SLOT];
    inst->scale_and_options = from->scale_and_options;
    inst->disp = from->disp;
    inst->ref = from->ref;
}

static inline bool same_address(const MInst *a, const MInst *b) {
    return a->phys[BASE_SLOT] == b->phys[BASE_SLOT] && a->phys[INDEX_SLOT] == b->phys[INDEX_SLOT] &&
           a->scale_and_options == b->scale_and_options && a->disp == b->disp && same_ref(a->ref, b->ref);
}
