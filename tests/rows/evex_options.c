#include "evex_options.h"
#include "target/x86_64/x86.h"

void add_evex_options(const Target *target, MInst *inst, uint64_t choice) {
    if (target->isa != &x86_isa) return;
    const Encoding *encoding = &x86_encodings[inst->op];
    const InstrInfo *info = &x86_instrs[inst->op];
    if (encoding->broadcast && info->traits & INSTR_HAS_MEMORY && choice & 1) inst->options |= BROADCASTS;
    if (!encoding->lane || encoding->mask || choice & 2) return;
    inst->flags = M_IS_MASKED;
    inst->phys[MASK_SLOT] = (PhysReg)(K0 + 1 + choice / 8 % 7);
    if (x86_kind(info, 0)->class < CLASS_MASK16 && choice & 4) inst->options |= ZEROES;
}

RegSet evex_only_registers(const Target *target) { return target->isa == &x86_isa ? FAR_VECTORS : 0; }
