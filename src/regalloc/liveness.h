/* What the forward scan of liveness.c and the backward scan of ranges.c share. */
#pragma once
#include "regalloc/webs.h"

/* A cell of a list. Lists are indices into `Scan.links`, where 0 ends them. */
typedef struct Link {
    uint32_t value, next;
} Link;

enum { SEVERAL_DEFS = 2 };

/* What is known of one virtual register. It is *global* if it may be live from one span into another. */
typedef struct Facts {
    Reg alias;            /* where its def was a copy that is dropped: the source, which is read in its place */
    Reg origin, destiny;  /* the phis that it comes from and goes to, through copies and ties */
    uint32_t last_span;   /* while scanning forwards: the last one to mention it, plus 1 */
    uint32_t leaves_span; /* while scanning backwards: the last one that it was live out of, plus 1 */
    uint32_t first_use;   /* a list of the spans that read it before they write it */
    uint32_t first_def;   /* a list of those that write it */
    uint32_t open_end;    /* while scanning backwards: where the range at hand ends, or 0 if it is not live */
    WebId web;
    uint8_t defs;                /* counted up to SEVERAL_DEFS */
    uint8_t comes_in, leaves_in; /* the registers that a def and a use fix for it, plus 1 */
    bool is_global;
    bool is_defined_in_span; /* in `last_span` */
    bool is_unfollowed;      /* its steps ran out, so it counts as live only in the spans that mention it */
} Facts;

typedef struct Scan {
    Webs *w;
    Facts *facts; /* of each Reg */
    VECTOR(Link) links;
    uint32_t *live_out;                /* of each span: a list of registers */
    IndexVector opened, opened_before; /* the global registers that got a range in the span at hand, and in the last */
    uint32_t next_mention;             /* counts them forwards; then the array fills backwards */
    Bitmap resumptions;                /* where a longjmp may come back to; null for nowhere */
} Scan;

/* A register operand, of a plain instruction or of a list. */
typedef struct Operand {
    Reg *reg;
    PhysReg *phys;
    uint8_t role, tied;
    uint8_t slot; /* its operand slot, or its index in the list */
    PhysReg fixed;
    RegSet allowed;
} Operand;

enum { MOST_OPERANDS = 256 };

/* Fills `out` with the operands that name a Reg, and returns their number. */
static inline unsigned operands_of_inst(const MachineFunction *code, MInst *inst, Operand *out) {
    unsigned count = 0;
    if (inst->flags & M_HAS_LIST) {
        const OperandList *list = operand_list(code, inst);
        assert(list->count <= MOST_OPERANDS);
        for (ListOperand *item = list->items; item < list->items + list->count; item++, count++)
            out[count] =
                (Operand){&item->reg, &item->phys, item->role, item->tied, (uint8_t)count, item->fixed, item->allowed};
        return count;
    }
    const InstrInfo *info = &code->infos[inst->op];
    for (unsigned slots = info->uses | info->defs; slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctz(slots);
        OperandInfo operand =
            slot < BASE_SLOT ? info->operands[slot] : (OperandInfo){.fixed = NO_REGISTER, .tied = NOT_TIED};
        if (inst->reg[slot])
            out[count++] = (Operand){
                &inst->reg[slot], &inst->phys[slot], operand.role, operand.tied, (uint8_t)slot, operand.fixed, 0};
    }
    return count;
}

/* Most instructions have no list, no fixed register and at most one result. Each scan has a short path for them. */
static inline bool is_plain(const MInst *inst, const InstrInfo *info) {
    return !(inst->flags & M_HAS_LIST) && !(info->traits & INSTR_CONSTRAINED) && inst->op != M_COPY;
}

/* Makes the spans, and fills in `facts`, `live_out` and `next_mention`. */
void find_liveness(Scan *s);
