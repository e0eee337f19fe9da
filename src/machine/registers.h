/* The registers of an instruction set: which types they hold, and which an allocator may use. */
#pragma once
#include "machine/passes.h"

/* Class 0 means that no register holds the type. */
typedef struct RegClass {
    RegSet registers; /* none for values that live in memory alone */
    uint8_t units;    /* of each register */
    uint8_t spill_size;
} RegClass;

typedef struct RegisterFile {
    const RegClass *classes;
    unsigned (*class_of)(Type type, FeatureSet features);
    /* What the allocator may not touch. */
    RegSet (*reserved_registers)(const Function *function);
    /* Of those, the ones that a spill, or any other expansion after allocation, may change. */
    RegSet scratch_registers;
    RegSet seldom_fixed; /* the first choice for a value that no instruction wants in one register */
    bool extends_words;  /* an i32 is always sign-extended in its register */
    /* Only some instructions can name these, and the fast allocator leaves them alone. */
    RegSet far_registers;
    bool (*reaches_far)(const Function *function, unsigned opcode);
    /* Fills in a copy, a load or a store. Either register may be NO_REGISTER, for the slot. */
    void (*build_move)(const Function *function, MInst *inst, unsigned class, PhysReg to, PhysReg from, SlotId slot);
    const char *(*register_name)(PhysReg reg);
    PhysReg stack_pointer;
} RegisterFile;
