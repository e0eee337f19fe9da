/* CPU features that change single instructions on their way out: hardening, an erratum, and what firmware asks for. */
#include "target/aarch64/aarch64.h"

enum { VECTOR_SIZE = 16 };

/* Keeps the CPU from speculating straight past the branch before it. */
static void emit_barrier(Emitter *e) {
    emit_bare(e, A64_DSB_SY);
    emit_bare(e, A64_ISB);
}

/* What follows a call must run, so no barrier can stand there. The indirect branch moves aside:
 *
 *         b 2f
 *     1:  mov x16, callee;  br x16;  barrier
 *     2:  bl 1b
 */
static void emit_hardened_call(Emitter *e, PhysReg callee) {
    MInst jump = blank_inst(A64_B);
    MInst call = blank_inst(A64_BL);
    jump.ref = own_label(e, new_label(e));
    emit_inst(e, &jump);
    call.ref = label_here(e);
    if (callee != X16) emit_row(e, A64_MOV64, X16, callee, 0, 0);
    MInst branch = blank_inst(A64_BR);
    branch.phys[0] = X16;
    emit_inst(e, &branch);
    emit_barrier(e);
    bind_label(e, jump.ref.index);
    emit_inst(e, &call);
}

/* Without NEON no instruction copies 128 bits between registers, so they pass below the stack. */
static void emit_copy_through_stack(Emitter *e, PhysReg to, PhysReg from) {
    emit_row(e, A64_STRV128_PRE, SP, SP, from, -VECTOR_SIZE);
    emit_row(e, A64_LDRV128_POST, to, SP, SP, VECTOR_SIZE);
}

static unsigned thread_pointer_row(FeatureSet features) {
    if (features & A64_HAS_TPIDR_EL3) return A64_MRS_TPIDR_EL3;
    if (features & A64_HAS_TPIDR_EL2) return A64_MRS_TPIDR_EL2;
    if (features & A64_HAS_TPIDR_EL1) return A64_MRS_TPIDR_EL1;
    return features & A64_HAS_TPIDRRO_EL0 ? A64_MRS_TPIDRRO_EL0 : A64_MRS_TPIDR_EL0;
}

void a64_emit_adjusted(Emitter *e, const MInst *inst) {
    FeatureSet features = e->function->features;
    switch (inst->op) {
    case A64_RET:
    case A64_BR:
    case A64_TAIL_INDIRECT:
        emit_inst(e, inst);
        if (features & A64_HAS_HARDEN_SLS_RETBR) emit_barrier(e);
        return;
    case A64_BLR:
        if (!(features & A64_HAS_HARDEN_SLS_BLR)) break;
        emit_hardened_call(e, inst->phys[0]);
        return;
    case A64_MADD64:
    case A64_MSUB64:
    case A64_SMADDL:
    case A64_UMADDL: /* an early Cortex-A53 can get these wrong right after an access to memory */
        if (features & A64_HAS_FIX_CORTEX_A53_835769) emit_bare(e, A64_NOP);
        break;
    case A64_MOV_V128:
        if (features & A64_HAS_NEON) break;
        emit_copy_through_stack(e, inst->phys[0], inst->phys[1]);
        return;
    case A64_MRS_TPIDR_EL0: emit_row(e, thread_pointer_row(features), inst->phys[0], 0, 0, 0); return;
    default: break;
    }
    emit_inst(e, inst);
}
