/* The state of the fast allocator, which its two files share. */
#pragma once
#include "mir/mir.h"

#include <assert.h>

/* What is known of one virtual register. */
typedef struct Virtual {
    uint32_t region;    /* the last one seen to mention it, scanning backwards */
    SlotId slot;        /* 0 until it needs one */
    PhysReg reg;        /* where it is now, or NO_REGISTER */
    PhysReg hint;       /* where a later instruction wants it, or NO_REGISTER */
    bool is_live;       /* during that scan: a later instruction reads it */
    bool is_global : 1; /* more than one region mentions it */
    bool is_stored : 1; /* its slot is up to date */
    bool is_dying : 1;  /* the instruction at hand is the last to read it */
} Virtual;

enum { MAX_CLASSES = 32 };

typedef struct Allocator {
    MachineFunction *code;
    const RegClass *classes;
    const uint8_t *class_of; /* of each Reg */
    Virtual *virtuals;       /* of each Reg */
    uint32_t position;       /* of the instruction at hand */
    RegSet allocatable;
    RegSet free;                          /* the allocatable units that hold no value */
    RegSet cheap;                         /* those that cost no further save in the prologue */
    Reg owners[REGISTER_UNITS];           /* of each unit that is not free */
    RegSet spans[REGISTER_UNITS];         /* of each register that holds a value: its units */
    uint32_t last_touch[REGISTER_UNITS];  /* the position that last read or wrote each register */
    IndexVector spare_slots[MAX_CLASSES]; /* those whose values have died */
} Allocator;

/* The units that the value takes up, if it is in `phys`. */
static inline RegSet units_at(const Allocator *a, Reg reg, PhysReg phys) {
    return (((RegSet)1 << a->classes[a->class_of[reg]].units) - 1) << phys;
}

/* The registers of the value's class that lie wholly within `units`. */
static inline RegSet registers_within(const Allocator *a, Reg reg, RegSet units) {
    const RegClass *class = &a->classes[a->class_of[reg]];
    return class->registers & units & units >> (class->units - 1);
}

/* Frees the value's register, if it has one. */
static inline void release(Allocator *a, Reg reg) {
    Virtual *virtual = &a->virtuals[reg];
    if (virtual->reg == NO_REGISTER) return;
    a->free |= a->spans[virtual->reg] & a->allocatable;
    virtual->reg = NO_REGISTER;
}

/* Records that the value is in `phys`. Adds no move. */
void assign(Allocator *a, Reg reg, PhysReg phys);
/* Each adds a move of the value, before or after the instruction at hand. NO_REGISTER stands for its slot. */
void move_before(Allocator *a, Reg reg, PhysReg to, PhysReg from);
void move_after(Allocator *a, Reg reg, PhysReg to, PhysReg from);
/* Spills the value before the instruction at hand, unless its slot is up to date. */
void ensure_stored(Allocator *a, Reg reg);
/* Frees the register and, where it can, the slot of a value that nothing reads again in this region. */
void retire(Allocator *a, Reg reg);
/* Gives a result its register, once the instruction's sources are settled. */
void define(Allocator *a, Reg reg, PhysReg phys, bool is_unread);

/* Picks among `candidates`: the hint or a cheap one if free, or else the one that is least missed. Evicts nothing. */
PhysReg choose_register(const Allocator *a, Reg reg, RegSet candidates, RegSet free);
/* Chooses a register outside `avoid`, and empties it. */
PhysReg take_register(Allocator *a, Reg reg, RegSet avoid);

/* constrained.c: for an instruction with fixed operands, early or several results, or clobbers. With `clobbers_early`,
 * no source may be in a register that it clobbers. */
void allocate_constrained(Allocator *a, OperandList *list, bool clobbers_early);
