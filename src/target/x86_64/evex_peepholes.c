/* The peepholes of AVX-512, under the contract of peepholes.c. The rules select a mask or a broadcast as an instruction
 * of its own, so that the tables need no row for each combination. Here it is folded into its neighbour:
 *
 *     vpaddd a, b, t;  vmovdqu32 t, d {k1}     becomes   vpaddd a, b, d {k1}
 *     vpcmpd $1, a, b, k2;  kandw k1, k2, k3             vpcmpd $1, a, b, k3 {k1}
 *     vpbroadcastd (p), t;  vpaddd t, b, d               vpaddd (p){1to16}, b, d
 *
 * The *maker* is the instruction before the one at hand, and makes one of its sources. */
#include "finish/finish.h"
#include "target/x86_64/x86.h"

#include <assert.h>

/* Whether `maker`, which may be null, makes `reg` for the instruction at hand alone, and can do so under a mask. */
static bool can_take_mask(const Peephole *p, const MInst *maker, PhysReg reg) {
    if (!maker || maker->phys[0] != reg || maker->flags & M_IS_VOLATILE) return false;
    if (!x86_encodings[maker->op].lane || x86_mask_of(maker) != NO_REGISTER) return false;
    if (reg != p->inst->phys[0] && is_live(p, reg)) return false;
    return x86_reaches_far(p->code->function, maker->op);
}

/* The maker takes over the result of the instruction at hand, which is removed. */
static void take_mask(const Peephole *p, MInst *maker, PhysReg mask) {
    assert(mask > K0 && mask < TMM0);
    maker->phys[0] = p->inst->phys[0];
    maker->phys[MASK_SLOT] = mask;
    maker->flags = M_IS_MASKED;
    if (x86_encodings[p->inst->op].zeroes) maker->options |= ZEROES;
    remove_inst(p->inst);
}

static bool fold_move(const Peephole *p, MInst *maker) {
    const MInst *move = p->inst;
    const Encoding *encoding = &x86_encodings[move->op];
    PhysReg made = move->phys[encoding->rm - 1];
    PhysReg result = move->phys[0];
    if (!can_take_mask(p, maker, made)) return false;
    if (x86_encodings[maker->op].lane != encoding->lane || x86_encodings[maker->op].vex != encoding->vex) return false;
    if (made == result && !encoding->zeroes) return false; /* the other lanes must keep what the maker wrote */
    if (x86_instrs[maker->op].operands[0].tied != NOT_TIED && made != result) {
        /* The maker overwrites a source. That must be a copy of the result's register, which it can use directly. */
        MInst *copy = previous_inst(p, maker);
        if (!copy || copy->op != M_COPY || copy->phys[0] != made || copy->phys[1] != result) return false;
        for (unsigned slot = 1; slot < MASK_SLOT; slot++)
            if (maker->phys[slot] == made) maker->phys[slot] = result;
        remove_inst(copy);
    }
    take_mask(p, maker, x86_mask_of(move));
    return true;
}

/* Either source of the `and` may be the one that was just made. */
static bool fold_and(const Peephole *p, MInst *maker) {
    PhysReg first = p->inst->phys[1];
    PhysReg second = p->inst->phys[2];
    if (first == second) return false;
    if (can_take_mask(p, maker, first))
        take_mask(p, maker, second);
    else if (can_take_mask(p, maker, second))
        take_mask(p, maker, first);
    else
        return false;
    return true;
}

/* The bits that an instruction loads into every lane, where another could do that for it; or 0. */
static unsigned broadcast_bits(const MInst *load) {
    if (!(x86_instrs[load->op].traits & INSTR_HAS_MEMORY) || load->flags & (M_IS_VOLATILE | M_IS_MASKED)) return 0;
    /* All sizes of an instruction share its opcode. */
    const Encoding *encoding = &x86_encodings[load->op];
    bool is_broadcast = encoding->map == MAP_0F38 && (encoding->op == x86_encodings[X86_VPBROADCASTD].op ||
                                                      encoding->op == x86_encodings[X86_VPBROADCASTQ].op);
    return is_broadcast ? encoding->lane : 0;
}

static void fold_broadcast(const Peephole *p, MInst *load) {
    MInst folded = *p->inst;
    const InstrInfo *info = &x86_instrs[folded.op];
    PhysReg reg = load->phys[0];
    if (broadcast_bits(load) != x86_encodings[folded.op].broadcast || !(info->traits & INSTR_FOLDS)) return;
    if ((is_live(p, reg) && folded.phys[0] != reg) || !x86_reaches_far(p->code->function, folded.op)) return;
    unsigned slot = x86_memory_position(info + 1);
    if (info->traits & INSTR_COMMUTES && slot == 2 && folded.phys[1] == reg) {
        folded.phys[1] = folded.phys[2];
        folded.phys[2] = reg;
    }
    folded.op++; /* its twin */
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
