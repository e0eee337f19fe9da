/* The fast allocator's path for an instruction with constraints: a call, a return, inline assembly, or a row with fixed
 * registers, early or several results, or clobbers. It has four steps:
 *
 *   1. Choose a register for every operand, without moving anything.
 *   2. Move values that live on out of the registers that are about to be overwritten.
 *   3. Move the sources into their registers, as if all at once.
 *   4. Retire the sources that die, and define the results.
 *
 * Each source is in a register or its slot on entry. Each operand leaves with its `phys`, and the moves are edits. A
 * source is *tied* where a result must take its register, and a result is *early* where no source may share it. */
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

/* A source stays where it is, unless that is claimed, or it is tied and its value is still needed afterwards. */
static void choose_source(Allocator *a, Claims *claims, const OperandList *list, ListOperand *operand) {
    const Virtual *virtual = &a->virtuals[operand->reg];
    bool tied = is_tied(list, operand);
    RegSet unfit = tied ? claims->read | claims->written : (claims->read & ~claims->shared) | claims->early;
    PhysReg phys = virtual->reg;
    bool is_well_placed = phys != NO_REGISTER && allowed_for(a, operand, unfit | claims->replaced) & REG_BIT(phys);
    bool stays = is_well_placed && (!tied || virtual->is_dying);
    if (!stays) phys = choose_register(a, operand->reg, allowed_for(a, operand, unfit | claims->read), a->free);
    claim_source(a, claims, operand, phys);
    if (tied)
        claims->written |= units_at(a, operand->reg, phys);
    else
        claims->shared |= units_at(a, operand->reg, phys);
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

static bool is_open_source(const ListOperand *operand) {
    return operand->fixed == NO_REGISTER && operand->role == ROLE_USE;
}
static bool is_open_result(const ListOperand *operand) {
    return operand->fixed == NO_REGISTER && operand->role != ROLE_USE;
}

/* Sources go before results, and of each, those that allow only part of their class go first. */
static void choose_open_operands(Allocator *a, Claims *claims, const OperandList *list) {
    FOR_OPERANDS(operand, list)
        if (is_open_source(operand) && operand->allowed) choose_source(a, claims, list, operand);
    FOR_OPERANDS(operand, list)
        if (is_open_source(operand) && !operand->allowed) choose_source(a, claims, list, operand);
    FOR_OPERANDS(operand, list)
        if (is_open_result(operand) && operand->allowed) choose_result(a, claims, list, operand);
    FOR_OPERANDS(operand, list)
        if (is_open_result(operand) && !operand->allowed) choose_result(a, claims, list, operand);
}

/* Fixed operands claim their registers first. The others are *open*, and choose among what is left. */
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
    if (has_choices) choose_open_operands(a, &claims, list);
    return claims;
}

/* Values that outlive the instruction leave the registers that it spoils, for a free register or else their slots.
 * Their bits stay behind too, so the moves of the sources may still read them there. */
static void rescue_survivors(Allocator *a, const Claims *claims) {
    RegSet spoiled = claims->replaced | claims->written;
    RegSet endangered = spoiled & a->allocatable & ~claims->dying;
    while (endangered & ~a->free) {
        Reg reg = a->owners[lowest_bit(endangered & ~a->free)];
        PhysReg from = a->virtuals[reg].reg;
        assert(from != NO_REGISTER);
        RegSet refuges =
            a->virtuals[reg].is_stored ? 0 : registers_within(a, reg, a->free & a->cheap & ~spoiled & ~claims->read);
        if (refuges) {
            release(a, reg);
            move_before(a, reg, (PhysReg)lowest_bit(refuges), from);
            assign(a, reg, (PhysReg)lowest_bit(refuges));
        } else {
            ensure_stored(a, reg);
            release(a, reg);
        }
    }
}

typedef struct Move {
    Reg reg;
    PhysReg to;
    PhysReg from; /* NO_REGISTER for the value's slot */
} Move;

/* Whether `move` would overwrite what another of the moves has yet to read. */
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
            move_before(a, moves[i].reg, moves[i].to, moves[i].from);
            moves[i] = moves[--count];
        }
        if (count < before) continue;
        Move *broken = moves;
        while (broken->from == NO_REGISTER) broken++;
        if (!a->virtuals[broken->reg].is_stored) move_before(a, broken->reg, NO_REGISTER, broken->from);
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
        move_after(a, operand->reg, phys, operand->phys);
    }
    define(a, operand->reg, phys, operand->is_last);
}

/* The moves are listed before the rescue, which may give a source another register or none. */
void allocate_constrained(Allocator *a, OperandList *list, bool clobbers_early) {
    Claims claims = choose_registers(a, list, clobbers_early);
    Move moves[REGISTER_UNITS];
    unsigned count = 0;
    FOR_OPERANDS(operand, list) {
        PhysReg from = a->virtuals[operand->reg].reg;
        if (operand->role != ROLE_USE || operand->phys == from) continue;
        assert(count < COUNT_OF(moves)); /* each fills another register */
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
