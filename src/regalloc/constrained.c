#include "regalloc/fast.h"

/* The registers that one instruction has claimed so far. */
typedef struct Claims {
    RegSet read;     /* hold its sources */
    RegSet shared;   /* of those, the ones that two sources of one value may have in common */
    RegSet written;  /* hold its results, or are clobbered */
    RegSet early;    /* of those, the ones that no source may use */
    RegSet replaced; /* get another value before it */
    RegSet dying;    /* hold values that it reads last */
} Claims;

#define FOR_OPERANDS(operand, list)                                                                \
    for (ListOperand *operand = (list)->items; operand < (list)->items + (list)->count; operand++) \
        if (operand->reg)

static RegSet allowed_for(const Allocator *a, const ListOperand *operand, RegSet excluded) {
    return registers_within(a, operand->reg, a->allocatable & ~excluded) &
           (operand->allowed ? operand->allowed : ~(RegSet)0);
}

static void claim_source(Allocator *a, Claims *claims, ListOperand *operand, PhysReg phys) {
    operand->phys = phys;
    claims->read |= units_at(a, operand->reg, phys);
    if (phys != a->virtuals[operand->reg].reg) claims->replaced |= units_at(a, operand->reg, phys);
}

static bool is_tied(const OperandList *list, const ListOperand *source) {
    FOR_OPERANDS(operand, list)
        if (operand->tied == source - list->items) return true;
    return false;
}

static void choose_source(Allocator *a, Claims *claims, const OperandList *list, ListOperand *operand) {
    const Virtual *virtual = &a->virtuals[operand->reg];
    bool tied = is_tied(list, operand);
    RegSet unfit = tied ? claims->read | claims->written : (claims->read & ~claims->shared) | claims->early;
    if (virtual->reg != NO_REGISTER && allowed_for(a, operand, unfit | claims->replaced) >> virtual->reg & 1 &&
        (!tied || virtual->is_dying))
        claim_source(a, claims, operand, virtual->reg);
    else
        claim_source(a, claims, operand,
                     choose_register(a, operand->reg, allowed_for(a, operand, unfit | claims->read), a->free));
    *(tied ? &claims->written : &claims->shared) |= units_at(a, operand->reg, operand->phys);
}

static void choose_result(Allocator *a, Claims *claims, const OperandList *list, ListOperand *operand) {
    if (operand->tied != NOT_TIED) {
        operand->phys = list->items[operand->tied].phys;
    } else {
        RegSet candidates =
            allowed_for(a, operand, claims->written | (operand->role == ROLE_EARLY_DEF ? claims->read : 0));
        operand->phys = choose_register(a, operand->reg, candidates, a->free | claims->dying);
    }
    claims->written |= units_at(a, operand->reg, operand->phys);
}

/* Fixed operands go first, then those with few choices; of each kind, sources go before results. */
static Claims choose_registers(Allocator *a, OperandList *list, bool clobbers_early) {
    Claims claims = {.written = list->clobbers, .early = clobbers_early ? list->clobbers : 0};
    bool has_choices = false;
    FOR_OPERANDS(operand, list) {
        Virtual *virtual = &a->virtuals[operand->reg];
        if (operand->role == ROLE_USE && operand->is_last) {
            virtual->is_dying = true;
            if (virtual->reg != NO_REGISTER) claims.dying |= units_at(a, operand->reg, virtual->reg);
        }
        if (operand->fixed == NO_REGISTER) {
            has_choices = true;
        } else if (operand->role == ROLE_USE) {
            claim_source(a, &claims, operand, operand->fixed);
        } else {
            operand->phys = operand->fixed;
            claims.written |= units_at(a, operand->reg, operand->fixed);
            if (operand->role == ROLE_EARLY_DEF) claims.early |= units_at(a, operand->reg, operand->fixed);
        }
    }
    for (unsigned round = 0; has_choices && round < 4; round++) {
        FOR_OPERANDS(operand, list) {
            if (operand->fixed != NO_REGISTER || (operand->role != ROLE_USE) != round / 2 ||
                (operand->allowed == 0) != round % 2)
                continue;
            (operand->role == ROLE_USE ? choose_source : choose_result)(a, &claims, list, operand);
        }
    }
    return claims;
}

/* Values that outlive the instruction leave the registers that it spoils. They are still there to be read. */
static void rescue_survivors(Allocator *a, const Claims *claims) {
    RegSet spoiled = claims->replaced | claims->written;
    for (RegSet held; (held = spoiled & a->allocatable & ~a->free & ~claims->dying);) {
        Reg reg = a->owners[lowest_bit(held)];
        PhysReg from = a->virtuals[reg].reg;
        RegSet refuges =
            a->virtuals[reg].is_stored ? 0 : registers_within(a, reg, a->free & a->cheap & ~spoiled & ~claims->read);
        if (!refuges) ensure_stored(a, reg);
        release(a, reg);
        if (!refuges) continue;
        add_edit(a, false, reg, (PhysReg)lowest_bit(refuges), from);
        assign(a, reg, (PhysReg)lowest_bit(refuges));
    }
}

typedef struct Move {
    Reg reg;
    PhysReg to, from;
} Move;

static bool is_still_read(const Allocator *a, const Move *moves, unsigned count, const Move *move) {
    for (const Move *other = moves; other < moves + count; other++)
        if (other != move && other->from != NO_REGISTER &&
            units_at(a, other->reg, other->from) & units_at(a, move->reg, move->to))
            return true;
    return false;
}

/* Does the moves as if at once. A cycle is broken through the slot of one of its values. */
static void move_in_parallel(Allocator *a, Move *moves, unsigned count) {
    while (count) {
        unsigned before = count;
        for (unsigned i = count; i--;) {
            if (is_still_read(a, moves, count, &moves[i])) continue;
            add_edit(a, false, moves[i].reg, moves[i].to, moves[i].from);
            moves[i] = moves[--count];
        }
        if (count < before) continue;
        Move *broken = moves;
        while (broken->from == NO_REGISTER) broken++;
        if (!a->virtuals[broken->reg].is_stored) add_edit(a, false, broken->reg, NO_REGISTER, broken->from);
        a->virtuals[broken->reg].is_stored = true;
        broken->from = NO_REGISTER;
    }
}

/* A result in a reserved register, such as the stack pointer, moves out of it at once. */
static void define_result(Allocator *a, const ListOperand *operand, RegSet written) {
    PhysReg phys = operand->phys;
    if (!(a->allocatable >> phys & 1)) {
        RegSet empty = registers_within(a, operand->reg, a->free & ~written);
        phys = choose_register(a, operand->reg, empty, empty);
        add_edit(a, true, operand->reg, phys, operand->phys);
    }
    define(a, operand->reg, phys, operand->is_last);
}

void allocate_constrained(Allocator *a, OperandList *list, bool clobbers_early) {
    Claims claims = choose_registers(a, list, clobbers_early);
    Move moves[REGISTER_UNITS];
    unsigned count = 0;
    FOR_OPERANDS(operand, list) {
        PhysReg from = a->virtuals[operand->reg].reg;
        if (operand->role == ROLE_USE && operand->phys != from && count < REGISTER_UNITS)
            moves[count++] = (Move){operand->reg, operand->phys, from};
    }
    rescue_survivors(a, &claims);
    move_in_parallel(a, moves, count);
    a->code->written |= claims.written | claims.read;
    FOR_OPERANDS(operand, list) {
        if (operand->role != ROLE_USE || !operand->is_last) continue;
        a->virtuals[operand->reg].is_dying = false;
        retire(a, operand->reg);
    }
    FOR_OPERANDS(operand, list)
        if (operand->role != ROLE_USE) define_result(a, operand, claims.written);
}
