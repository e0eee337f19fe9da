/* What an allocated instruction reads and writes. */
#pragma once
#include "mir/mir.h"

/* The fast tier leaves the class of a copy with its Reg. */
static inline unsigned class_of_copy(const MachineFunction *code, const MInst *copy) {
    return copy->copy_class ? (unsigned)copy->copy_class : code->classes.items[copy->reg[0]];
}

/* The slots that hold two units. */
static inline unsigned pairs_of(const MachineFunction *code, const MInst *inst) {
    return inst->op == M_COPY ? (code->target->registers->classes[class_of_copy(code, inst)].units - 1U) * 3
                              : code->infos[inst->op].pairs;
}

/* The units of the registers in a set of slots. */
static inline RegSet registers_in(const MachineFunction *code, const MInst *inst, unsigned slots) {
    RegSet set = 0;
    for (unsigned pairs = pairs_of(code, inst); slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctz(slots);
        if (inst->phys[slot] < REGISTER_UNITS) set |= (RegSet)(1 + 2 * (pairs >> slot & 1)) << inst->phys[slot];
    }
    return set;
}

RegSet registers_read(const MachineFunction *code, const MInst *inst);
/* With those that it clobbers. */
RegSet registers_written(const MachineFunction *code, const MInst *inst);
bool changes_flags(const MachineFunction *code, const MInst *inst);
