/* Lowerings whose shape depends on more than a rule can see. */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

static Value build_pair_op(Builder *b, unsigned op, Type type, Value x, Value y) {
    return build_list(b, (Inst){.op = (uint16_t)op, .type = type}, (Value[]){x, y}, 1U + (y != 0));
}

static Value lower_tls(Builder *b, const Inst *inst) {
    bool is_local = inst->attribute == TLS_LOCAL_DYNAMIC;
    Value lookup = build_symbol(
        b, with_modifier(def_of(b, inst->arg[0])->ref, is_local ? MODIFIER_TLSLD : MODIFIER_TLSGD), ACCESS_GOT);
    Value address = build_call(b, lookup, TYPE_I64, NULL, 0);
    return is_local
               ? build_binary(b, OP_ADD, address, build_pair_op(b, X86_OP_MODULE_TLS_OFFSET, TYPE_I64, inst->arg[0], 0))
               : address;
}

/* The buffer holds the frame pointer, the address to resume at, and the stack pointer; the front end fills in the
 * first and the last. A longjmp restores no other register. */
static Value lower_setjmp(Builder *b, const Inst *inst) {
    const Module *module = b->function->module;
    if (module->has_shadow_stack || module->marks_branch_targets)
        fail(b->function->trap, "__builtin_setjmp and __builtin_longjmp are not supported with -fcf-protection");
    InlineAsm *assembly = NEW(b->function->arena, InlineAsm);
    if (inst->op == OP_LONGJMP) {
        assembly->text = TEXT("movq 8(%rax), %rcx; movq 16(%rax), %rsp; movq (%rax), %rbp; jmpq *%rcx");
        assembly->constraints = TEXT("{rax}");
        return build_assembly(b, assembly, TYPE_VOID, inst->arg, 1);
    }
    assembly->text = TEXT("leaq 1f(%rip), %rcx; movq %rcx, 8(%rax); xorl %eax, %eax; jmp 2f; 1: movl $$1, %eax; 2:");
    Buffer constraints = {.arena = b->function->arena};
    put_string(&constraints, "={eax},{rax}");
    for (int reg = RCX; reg < TMM0; reg++)
        if (reg != RSP && reg != RBP) put_format(&constraints, ",~{%s}", x86_sized_register_name((PhysReg)reg, 64));
    assembly->constraints = buffer_text(&constraints);
    Value top = build_op(b, OP_STACK_SAVE, TYPE_I64, 0, 0, 0),
          result = build_assembly(b, assembly, TYPE_I32, inst->arg, 1);
    build_op(b, OP_STACK_RESTORE, TYPE_VOID, top, 0, 0);
    return result;
}

/* Without SSE4.1 a byte is reached through its word. */
static Value access_byte(Builder *b, const Inst *inst, unsigned lane) {
    Value words = build_bitcast(b, vector_of(TYPE_I16, 8), inst->arg[0]), word = build_extract(b, words, lane / 2);
    int64_t shift = lane % 2 ? 8 : 0;
    if (inst->op == OP_EXTRACT) return build_convert(b, OP_TRUNC, TYPE_I8, build_with_int(b, OP_LSHR, word, shift));
    Value placed = build_with_int(b, OP_SHL, build_convert(b, OP_ZEXT, TYPE_I16, inst->arg[1]), shift);
    return build_bitcast(b, inst->type,
                         build_insert(b, words,
                                      build_binary(b, OP_OR, placed, build_with_int(b, OP_AND, word, 0xff00 >> shift)),
                                      lane / 2));
}

/* A lane that no instruction reaches is shuffled to or from the first. */
static Value access_lane(Builder *b, const Inst *inst, unsigned lane) {
    Value vector = inst->arg[0];
    Type type = type_of(b, vector);
    unsigned count = type_lanes(type);
    if (type_bits(type) == 8) return access_byte(b, inst, lane);
    if (type_bits(type) == 16) {
        Value words = build_bitcast(b, as_int(type), vector);
        return build_bitcast(b, inst->type,
                             inst->op == OP_EXTRACT
                                 ? build_extract(b, words, lane)
                                 : build_insert(b, words, build_bitcast(b, TYPE_I16, inst->arg[1]), lane));
    }
    if (inst->op == OP_EXTRACT) return build_extract(b, build_slice(b, vector, lane, count), 0);
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)(i == lane ? count : i);
    return build_shuffle(b, vector, build_insert(b, build_undef(b, type), inst->arg[1], 0), lanes, count);
}

/* The low halves of the lanes, where the upper ones are known to extend them: with zeros, or with the sign. */
static Value low_halves(Builder *b, Value x, bool is_signed) {
    const Inst *def = def_of(b, x);
    int64_t k = 0;
    if (def->op == OP_CONST) return (is_signed ? fits_signed : fits_unsigned)(def->imm, 32) ? x : 0;
    if (def->op == (is_signed ? OP_SEXT_LOW : OP_ZEXT_LOW)) return x;
    if (is_signed || (def->op != OP_AND && def->op != OP_LSHR) || !is_constant(b, def->arg[1], &k)) return 0;
    return def->op == OP_LSHR ? (k >= 32 ? x : 0) : k == UINT32_MAX ? def->arg[0] : 0;
}

static Value multiply_halves(Builder *b, const Inst *inst) {
    static const uint16_t ops[2][3] = {{X86_OP_PMULUDQ_128, X86_OP_PMULUDQ_256, X86_OP_PMULUDQ_512},
                                       {X86_OP_PMULDQ_128, X86_OP_PMULDQ_256, X86_OP_PMULDQ_512}};
    for (int is_signed = 0; is_signed <= has_features(b->function, X86_HAS_SSE4_1); is_signed++) {
        Value x = low_halves(b, inst->arg[0], is_signed), y = low_halves(b, inst->arg[1], is_signed);
        if (x && y) return build_pair_op(b, ops[is_signed][total_bits(inst->type) / 256], inst->type, x, y);
    }
    return 0;
}

/* All lanes shift by one count, which SSE2 can do. */
static Value shift_uniformly(Builder *b, const Inst *inst) {
    static const uint16_t ops[3][3] = {
        {X86_OP_LLVM_X86_SSE2_PSLLI_W, X86_OP_LLVM_X86_SSE2_PSLLI_D, X86_OP_LLVM_X86_SSE2_PSLLI_Q},
        {X86_OP_LLVM_X86_SSE2_PSRLI_W, X86_OP_LLVM_X86_SSE2_PSRLI_D, X86_OP_LLVM_X86_SSE2_PSRLI_Q},
        {X86_OP_LLVM_X86_SSE2_PSRAI_W, X86_OP_LLVM_X86_SSE2_PSRAI_D, 0},
    };
    const Inst *count = def_of(b, inst->arg[1]);
    unsigned op = type_bits(inst->type) > 8 ? ops[inst->op - OP_SHL][floor_log2(type_bits(inst->type)) - 4] : 0;
    if (op && count->op == OP_SPLAT)
        return build_pair_op(b, op, inst->type, inst->arg[0], build_resize(b, OP_ZEXT, TYPE_I32, count->arg[0]));
    if (!op || count->op != X86_OP_PSHUFD_128) return 0;
    int64_t picks = def_of(b, list_of(b->function, count)[1])->imm;
    if (type_bits(inst->type) < 32 || picks != (type_bits(inst->type) == 32 ? 0 : 0x44)) return 0;
    return build_pair_op(b, op, inst->type, inst->arg[0],
                         build_resize(b, OP_ZEXT, TYPE_I32, build_extract(b, inst->arg[1], 0)));
}

static Value lower_vector(Builder *b, const Inst *inst) {
    const Function *function = b->function;
    Type type = inst->type, from = inst->arg[0] ? type_of(b, inst->arg[0]) : TYPE_VOID;
    static const uint16_t from_halves[] = {X86_OP_HALF_TO_FLOAT_128, X86_OP_HALF_TO_FLOAT_256,
                                           X86_OP_HALF_TO_FLOAT_512};
    bool is_large = total_bits(type) > 128;
    if (inst->op == OP_SELECT && !is_vector(from))
        return build_select(b, build_splat(b, with_bits(type, 1), inst->arg[0]), inst->arg[1], inst->arg[2]);
    if (inst->op == OP_FPEXT && element_of(from) == TYPE_F16 && type_bits(type) == 32 &&
        has_features(function, X86_HAS_F16C))
        return build_pair_op(b, from_halves[total_bits(type) / 256], type, parts_of(b, inst->arg[0]).items[0], 0);
    if (inst->op == OP_SHUFFLE) return from == type ? x86_lower_shuffle(b, inst) : 0;
    if (!is_int(type) || from != type || !op_is(inst->op, LANEWISE)) return 0;
    if (total_bits(type) == 512 ? !has_evex_lanes(function, type_bits(type))
                                : is_large && !has_features(function, X86_HAS_AVX2))
        return split_in_halves(b, inst);
    if (inst->op == OP_MUL && type_bits(type) == 64) return multiply_halves(b, inst);
    return inst->op >= OP_SHL && inst->op <= OP_ASHR && !is_large ? shift_uniformly(b, inst) : 0;
}

/* Intel and AMD both promise that a CPU with AVX moves 16 aligned bytes at once. Without that, even a load must write.
 */
static Value access_wide_atomic(Builder *b, const Inst *inst) {
    bool may_use_vectors =
        has_features(b->function, X86_HAS_AVX) && !(function_flags(b->function) & ATTR_NOIMPLICITFLOAT);
    if (inst->op == OP_CMPXCHG || !may_use_vectors) return build_paired_atomic(b, inst, X86_OP_COMPARE_EXCHANGE_PAIR);
    Type words = vector_of(TYPE_I64, 2);
    if (inst->op == OP_ATOMIC_LOAD) {
        Inst load = {.op = X86_OP_ATOMIC_LOAD_VECTOR, .flags = INST_VOLATILE, .type = words};
        return build_bitcast(b, TYPE_I128, build_list(b, load, inst->arg, 1));
    }
    Value operands[] = {build_bitcast(b, words, inst->arg[0]), inst->arg[1]};
    build_list(b, (Inst){.op = X86_OP_ATOMIC_STORE_VECTOR, .flags = INST_VOLATILE}, operands, COUNT_OF(operands));
    if (inst->attribute == ORDERING_SEQ_CST) build(b, (Inst){.op = OP_FENCE, .attribute = ORDERING_SEQ_CST});
    return 0;
}

static bool lower_by_shape(Builder *b, const Inst *inst, Value *result) {
    int64_t lane = 0;
    switch (inst->op) {
    case OP_SETJMP:
    case OP_LONGJMP: *result = lower_setjmp(b, inst); return true;
    case OP_TLS_ADDRESS: *result = lower_tls(b, inst); return true;
    case OP_ATOMIC_LOAD:
    case OP_ATOMIC_STORE:
    case OP_CMPXCHG:
        if (inst->type != TYPE_I128 || !has_features(b->function, X86_HAS_CX16)) return false;
        *result = access_wide_atomic(b, inst);
        return true;
    case OP_EXTRACT:
    case OP_INSERT: {
        Type vector = type_of(b, inst->arg[0]);
        if (total_bits(vector) != 128 || !class_of(b->function, vector) ||
            !is_constant(b, inst->arg[inst->op == OP_INSERT ? 2 : 1], &lane))
            return false;
        return (*result = access_lane(b, inst, (unsigned)lane));
    }
    default:
        if (inst->op >= OP_TARGET) return x86_lower_intrinsic(b, inst, result) || x86_lower_tiles(b, inst, result);
        return is_vector(inst->type) && !is_mask(inst->type) && class_of(b->function, inst->type) &&
               (*result = lower_vector(b, inst));
    }
}

static bool lower(Builder *b, const Inst *inst, Value *result) {
    if (has_features(b->function, X86_HAS_AVX512F) && (*result = x86_lower_masks(b, inst))) return true;
    if (lower_by_shape(b, inst, result)) return true;
    /* The rules for vectors and floats assume that registers hold them. */
    if ((is_vector(inst->type) || is_float(inst->type)) && !class_of(b->function, inst->type)) return false;
    return x86_lower_by_rule(b, inst, result);
}

const Lowering x86_lowering = {
    .word_bits = 64,
    .smallest_vector_bits = 128,
    .vector_bits = x86_vector_bits,
    .is_legal = x86_is_legal,
    .lower = lower,
    .access_masked = x86_access_masked,
    .intrinsic_assembly = x86_intrinsic_assembly,
};
