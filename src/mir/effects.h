/* What an allocated instruction reads and writes, as sets of register units. */
#pragma once
#include "mir/mir.h"

/* A finished copy names its class itself. Any other has that of its result. */
static inline unsigned class_of_copy(const MachineFunction *code, const MInst *copy) {
    return copy->copy_class ? (unsigned)copy->copy_class : code->classes.items[copy->reg[0]];
}

/* The set of operand slots whose registers are pairs, of two units. */
static inline unsigned pairs_of(const MachineFunction *code, const MInst *inst) {
    enum { BOTH_SIDES = 1 << 0 | 1 << 1 };
    if (inst->op != M_COPY) return code->infos[inst->op].pairs;
    return code->target->registers->classes[class_of_copy(code, inst)].units == 2 ? BOTH_SIDES : 0;
}

/* The units of the registers in a set of slots. */
static inline RegSet registers_in(const MachineFunction *code, const MInst *inst, unsigned slots) {
    RegSet set = 0;
    unsigned pairs = pairs_of(code, inst);
    for (; slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctz(slots);
        RegSet units = pairs >> slot & 1 ? 0x3 : 0x1;
        if (inst->phys[slot] < REGISTER_UNITS) set |= units << inst->phys[slot];
    }
    return set;
}

RegSet registers_read(const MachineFunction *code, const MInst *inst);
/* Its results, and the registers that it clobbers. */
RegSet registers_written(const MachineFunction *code, const MInst *inst);
/* Whatever has a list is taken to change them. */
bool changes_flags(const MachineFunction *code, const MInst *inst);
