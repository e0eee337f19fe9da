/* The state of the fast allocator, which its two files share. */
#pragma once
#include "mir/mir.h"

typedef struct Virtual {
    uint32_t region; /* the last one seen to mention it, scanning backwards */
    SlotId slot;     /* 0 until it needs one */
    PhysReg reg, hint;
    bool is_live : 1;   /* during that scan */
    bool is_global : 1; /* two regions know it */
    bool is_stored : 1; /* its slot is up to date */
    bool is_dying : 1;  /* the instruction at hand is the last to read it */
} Virtual;

enum { MAX_CLASSES = 32 };

typedef struct Allocator {
    MachineFunction *code;
    const RegClass *classes;
    const uint8_t *class_of;
    Virtual *virtuals;
    uint32_t position;
    RegSet allocatable, free;
    RegSet cheap; /* costs no save in the prologue */
    Reg owners[REGISTER_UNITS];
    uint32_t last_touch[REGISTER_UNITS];
    IndexVector spare_slots[MAX_CLASSES];
} Allocator;

static inline RegSet units_at(const Allocator *a, Reg reg, PhysReg phys) {
    return (((RegSet)1 << a->classes[a->class_of[reg]].units) - 1) << phys;
}

/* The registers of the value's class that lie wholly within `units`. */
static inline RegSet registers_within(const Allocator *a, Reg reg, RegSet units) {
    const RegClass *class = &a->classes[a->class_of[reg]];
    return class->registers & units & units >> (class->units - 1);
}

static inline void release(Allocator *a, Reg reg) {
    Virtual *virtual = &a->virtuals[reg];
    if (virtual->reg == NO_REGISTER) return;
    a->free |= units_at(a, reg, virtual->reg) & a->allocatable;
    virtual->reg = NO_REGISTER;
}

void assign(Allocator *a, Reg reg, PhysReg phys);
/* Before the current instruction, or with `after`, behind it. */
void add_edit(Allocator *a, bool after, Reg reg, PhysReg to, PhysReg from);
void ensure_stored(Allocator *a, Reg reg);
/* Frees the register and, where it can, the slot of a value that nothing reads again in this region. */
void retire(Allocator *a, Reg reg);
/* Gives a result its register, once the instruction's sources are settled. */
void define(Allocator *a, Reg reg, PhysReg phys, bool is_unread);

/* Picks among `candidates`: the hint or a cheap one if free, or else the one that is least missed. Evicts nothing. */
PhysReg choose_register(const Allocator *a, Reg reg, RegSet candidates, RegSet free);
/* Chooses a register outside `avoid`, and empties it. */
PhysReg take_register(Allocator *a, Reg reg, RegSet avoid);

/* For an instruction with fixed, early or several results, or clobbers. */
void allocate_constrained(Allocator *a, OperandList *list, bool clobbers_early);
