/* The only target of lathe-narrow: x86-64, made to compute integers in nothing but i32, and to have no vectors. Other
 * integers are only moved, converted and used as addresses. So every action of the legalizer gets work. */
#include "driver/targets.h"
#include "target/x86_64/x86.h"

extern const Target x86_target;

static unsigned no_vector_bits(FeatureSet features) { return (unsigned)(features & 0); }
static unsigned narrow_class_of(Type type, FeatureSet features) {
    return is_vector(type) ? 0 : x86_target.registers->class_of(type, features);
}

static bool is_legal_when_narrow(const Function *function, const Inst *inst) {
    bool computes = (inst->op >= OP_ADD && inst->op <= OP_ICMP) || inst->op == OP_SELECT,
         resizes = inst->op >= OP_TRUNC && inst->op <= OP_ANYEXT;
    Type operand = computes || resizes ? inst_of(function, inst->arg[inst->op == OP_SELECT])->type : TYPE_VOID;
    bool is_basic = (inst->op >= OP_ADD && inst->op <= OP_UMULH) || inst->op == OP_ICMP || inst->op == OP_SELECT;
    if (is_vector(inst->type)) return false;
    if (computes && (operand != TYPE_I32 || !is_basic)) return false;
    if (resizes && (operand == TYPE_I64 || inst->type == TYPE_I64 || inst->op == OP_ZEXT || inst->op == OP_SEXT))
        return false;
    return !((inst->op == OP_LOAD || inst->op == OP_STORE) && inst->type == TYPE_I64) && x86_is_legal(function, inst);
}

static bool lower_when_narrow(Builder *b, const Inst *inst, Value *result) {
    if (is_vector(inst->type)) return false;
    return inst->op != OP_FNEG && inst->op != OP_FABS && x86_target.lowering->lower(b, inst, result);
}

static Target narrow_target;
const Target *const known_targets[] = {&narrow_target, NULL};

__attribute__((constructor)) static void compose_target(void) {
    static CpuModel cpus;
    static RegisterFile registers;
    static Lowering lowering;
    static Isa isa;
    static const uint64_t nothing_is_sure[OP_TARGET + 1];
    narrow_target = x86_target;
    narrow_target.names = "narrow";

    isa = *x86_target.isa;
    isa.surely_legal = nothing_is_sure;
    narrow_target.isa = &isa;

    cpus = *x86_target.cpus;
    cpus.settle_features = NULL;
    narrow_target.cpus = &cpus;

    registers = *x86_target.registers;
    registers.class_of = narrow_class_of;
    narrow_target.registers = &registers;

    lowering = *x86_target.lowering;
    lowering.word_bits = 32;
    lowering.vector_bits = no_vector_bits;
    lowering.is_legal = is_legal_when_narrow;
    lowering.lower = lower_when_narrow;
    lowering.rewrite_idiom = NULL;
    lowering.access_masked = NULL;
    narrow_target.lowering = &lowering;
}
