/* Folds a masked move, or a broadcast from memory, into the instruction beside it. */
#include "finish/finish.h"
#include "target/x86_64/x86.h"

/* Whether the instruction makes `reg` for the one at hand alone, and can do so under a mask. */
static bool can_take_mask(const Peephole *p, const MInst *inst, PhysReg reg) {
    return inst && x86_encodings[inst->op].lane && x86_mask_of(inst) == NO_REGISTER && inst->phys[0] == reg &&
           !(inst->flags & M_IS_VOLATILE) && (reg == p->inst->phys[0] || !is_live(p, reg)) &&
           x86_reaches_far(p->code->function, inst->op);
}

static bool take_mask(const Peephole *p, MInst *inst, PhysReg mask) {
    inst->phys[0] = p->inst->phys[0];
    inst->phys[MASK_SLOT] = mask;
    inst->flags = M_IS_MASKED;
    if (x86_encodings[p->inst->op].zeroes) inst->options |= ZEROES;
    remove_inst(p->inst);
    return true;
}

static bool fold_move(const Peephole *p, MInst *maker) {
    const MInst *move = p->inst;
    const Encoding *encoding = &x86_encodings[move->op];
    PhysReg made = move->phys[encoding->rm - 1], result = move->phys[0];
    if (!can_take_mask(p, maker, made) || x86_encodings[maker->op].lane != encoding->lane ||
        x86_encodings[maker->op].vex != encoding->vex || (made == result && !encoding->zeroes))
        return false;
    if (x86_instrs[maker->op].operands[0].tied != NOT_TIED && made != result) {
        /* It worked on a copy of what the other lanes keep, and can work on that itself. */
        MInst *copy = previous_inst(p, maker);
        if (!copy || copy->op != M_COPY || copy->phys[0] != made || copy->phys[1] != result) return false;
        for (unsigned slot = 1; slot < MASK_SLOT; slot++)
            if (maker->phys[slot] == made) maker->phys[slot] = result;
        remove_inst(copy);
    }
    return take_mask(p, maker, x86_mask_of(move));
}

static bool fold_and(const Peephole *p, MInst *maker) {
    for (unsigned slot = 1; slot <= 2; slot++) {
        PhysReg made = p->inst->phys[slot], mask = p->inst->phys[3 - slot];
        if (made != mask && can_take_mask(p, maker, made)) return take_mask(p, maker, mask);
    }
    return false;
}

static void fold_broadcast(const Peephole *p, MInst *load) {
    MInst folded = *p->inst;
    const InstrInfo *info = &x86_instrs[folded.op];
    const Encoding *encoding = &x86_encodings[folded.op], *loaded = &x86_encodings[load->op];
    bool is_broadcast = loaded->map == 2 && (loaded->op == x86_encodings[X86_VPBROADCASTD].op ||
                                             loaded->op == x86_encodings[X86_VPBROADCASTQ].op);
    PhysReg reg = load->phys[0];
    if (!is_broadcast || loaded->lane != encoding->broadcast || !(x86_instrs[load->op].traits & INSTR_HAS_MEMORY) ||
        load->flags & (M_IS_VOLATILE | M_IS_MASKED) || !(info->traits & INSTR_FOLDS) ||
        (is_live(p, reg) && folded.phys[0] != reg) || !x86_reaches_far(p->code->function, folded.op))
        return;
    unsigned slot = x86_memory_position(info + 1);
    if (info->traits & INSTR_COMMUTES && slot == 2 && folded.phys[1] == reg) {
        folded.phys[1] = folded.phys[2];
        folded.phys[2] = reg;
    }
    folded.op++;
    if (folded.phys[slot] != reg || registers_read(p->code, &folded) >> reg & 1) return;
    folded.phys[slot] = NO_REGISTER;
    take_address(&folded, load);
    folded.options |= BROADCASTS | (p->inst->options & ZEROES);
    *p->inst = folded;
    remove_inst(load);
}

bool x86_improve_evex(const Peephole *p) {
    const MInst *inst = p->inst;
    const Encoding *encoding = &x86_encodings[inst->op];
    MInst *before = previous_inst(p, p->inst);
    if (inst->op == X86_KANDW || inst->op == X86_KANDD || inst->op == X86_KANDQ) return fold_and(p, before);
    if (encoding->mask && encoding->lane && !(x86_instrs[inst->op].traits & INSTR_HAS_MEMORY))
        return fold_move(p, before);
    if (encoding->broadcast && before) fold_broadcast(p, before);
    return false;
}
