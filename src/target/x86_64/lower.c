/* x86-64's rewrites of operations that no selection rule takes, where the choice depends on more than a `lower` rule
 * can see. The legalizer offers each such operation to `lower`, at the end of this file, which tries in turn:
 *
 *   1. halves.c and masks.c, where the CPU has AVX-512
 *   2. the functions here, and the files for vectors, shuffles, intrinsics and tiles
 *   3. the `lower` rules of the *.rules files
 *
 * What none of them takes is left to the legalizer's generic actions. What they build need not be legal, since it is
 * legalized in its turn. */
#include "target/x86_64/expanded_intrinsics.h"
#include "target/x86_64/fused.h"
#include "target/x86_64/vectors.h"
#include "target/x86_64/windows.h"

#include <assert.h>

/* One of the target's own operations, on x and y, or on x alone where y is 0. */
static Value build_target_op(Builder *b, unsigned op, Type type, Value x, Value y) {
    return build_list(b, (Inst){.op = (uint16_t)op, .type = type}, (Value[]){x, y}, y ? 2 : 1);
}

/* The two dynamic models. __tls_get_addr gives the address of the variable, or that of its module's storage. The call
 * is built as one to the variable itself, with a modifier; select_call knows it by that. */
static Value lower_tls(Builder *b, const Inst *inst) {
    bool is_local = inst->attribute == TLS_LOCAL_DYNAMIC;
    Ref variable = with_modifier(def_of(b, inst->arg[0])->ref, is_local ? MODIFIER_TLSLD : MODIFIER_TLSGD);
    Value address = build_call(b, build_symbol(b, variable, ACCESS_GOT), TYPE_I64, NULL, 0);
    if (!is_local) return address;
    return build_binary(b, OP_ADD, address, build_target_op(b, X86_OP_MODULE_TLS_OFFSET, TYPE_I64, inst->arg[0], 0));
}

/* With a shadow stack, the fourth word of the buffer holds its pointer. Where the CPU has none, rdssp leaves the zero.
 * incssp pops at most 255 entries at once. */
#define SAVE_SHADOW_STACK "xorl %ecx, %ecx; rdsspq %rcx; movq %rcx, 24(%rax); "
#define POP_SHADOW_STACK                                                                                       \
    "1: xorl %edx, %edx; rdsspq %rdx; testq %rdx, %rdx; je 2f; movq 24(%rax), %rcx; subq %rdx, %rcx; jbe 2f; " \
    "shrq $$3, %rcx; movl $$255, %edx; cmpq %rdx, %rcx; cmovaq %rdx, %rcx; incsspq %rcx; jmp 1b; 2: "

/* __builtin_setjmp and __builtin_longjmp. The buffer holds the frame pointer, the address to resume at, and the stack
 * pointer; the front end fills in the first and the last. A longjmp restores no other register. */
static Value lower_setjmp(Builder *b, const Inst *inst) {
    const Module *module = b->function->module;
    InlineAsm *assembly = NEW(b->function->arena, InlineAsm);
    if (inst->op == OP_LONGJMP) {
        assembly->text = arena_format(b->function->arena, "%s%s", module->has_shadow_stack ? POP_SHADOW_STACK : "",
                                      "movq 8(%rax), %rcx; movq 16(%rax), %rsp; movq (%rax), %rbp; jmpq *%rcx");
        assembly->constraints = TEXT("{rax},~{rcx},~{rdx}");
        return build_assembly(b, assembly, TYPE_VOID, inst->arg, 1);
    }
    assembly->text = arena_format(b->function->arena, "%s%s%s%s", module->has_shadow_stack ? SAVE_SHADOW_STACK : "",
                                  "leaq 1f(%rip), %rcx; movq %rcx, 8(%rax); xorl %eax, %eax; jmp 2f; 1: ",
                                  module->marks_branch_targets ? "endbr64; " : "", "movl $$1, %eax; 2:");
    Buffer constraints = {.arena = b->function->arena};
    put_string(&constraints, "={eax},{rax}");
    for (int reg = RCX; reg < TMM0; reg++)
        if (reg != RSP && reg != RBP) put_format(&constraints, ",~{%s}", x86_sized_register_name((PhysReg)reg, 64));
    assembly->constraints = buffer_text(&constraints);
    Value top = build_op(b, OP_STACK_SAVE, TYPE_I64, 0, 0, 0);
    Value result = build_assembly(b, assembly, TYPE_I32, inst->arg, 1);
    build_op(b, OP_STACK_RESTORE, TYPE_VOID, top, 0, 0);
    return result;
}

/* Extracts or inserts a byte through its word, for a CPU without SSE4.1. */
static Value access_byte(Builder *b, const Inst *inst, unsigned lane) {
    Value words = build_bitcast(b, vector_of(TYPE_I16, 8), inst->arg[0]);
    Value word = build_extract(b, words, lane / 2);
    int64_t shift = lane % 2 ? 8 : 0;
    if (inst->op == OP_EXTRACT) return build_convert(b, OP_TRUNC, TYPE_I8, build_with_int(b, OP_LSHR, word, shift));
    Value placed = build_with_int(b, OP_SHL, build_convert(b, OP_ZEXT, TYPE_I16, inst->arg[1]), shift);
    Value other_byte = build_with_int(b, OP_AND, word, 0xff00 >> shift);
    Value merged = build_binary(b, OP_OR, placed, other_byte);
    return build_bitcast(b, inst->type, build_insert(b, words, merged, lane / 2));
}

/* Extracts or inserts a half or a bfloat as an integer. */
static Value access_word(Builder *b, const Inst *inst, unsigned lane) {
    Value words = build_bitcast(b, as_int(type_of(b, inst->arg[0])), inst->arg[0]);
    if (inst->op == OP_EXTRACT) return build_bitcast(b, inst->type, build_extract(b, words, lane));
    Value word = build_bitcast(b, TYPE_I16, inst->arg[1]);
    return build_bitcast(b, inst->type, build_insert(b, words, word, lane));
}

static bool has_only_first_lane(const Builder *b, Value vector) {
    const Inst *def = def_of(b, vector);
    return def->op == OP_INSERT && def_of(b, def->arg[0])->op == OP_UNDEF && def_of(b, def->arg[2])->op == OP_CONST &&
           def_of(b, def->arg[2])->imm == 0;
}

/* Whether the vector is the given unpacking of two others, of which the second has only its first lane. */
static bool ends_in_one_lane(const Builder *b, Value vector, unsigned unpack) {
    const Inst *def = def_of(b, vector);
    return def->op == unpack && def->type == type_of(b, list_of(b->function, def)[1]) &&
           has_only_first_lane(b, list_of(b->function, def)[1]);
}

/* Four lanes that are inserted in order are joined as two pairs, by three unpackings. Returns 0 for any other insert.
 * `single` has the new lane first. */
static Value append_lane(Builder *b, Value vector, Value single, unsigned lane) {
    Type type = type_of(b, vector);
    if (lane == 1 && has_only_first_lane(b, vector))
        return build_target_op(b, X86_OP_UNPACK_LOW32_128, type, vector, single);
    if (lane == 2 && ends_in_one_lane(b, vector, X86_OP_UNPACK_LOW32_128))
        return build_target_op(b, X86_OP_UNPACK_LOW64_128, type, vector, single);
    if (lane != 3 || !ends_in_one_lane(b, vector, X86_OP_UNPACK_LOW64_128)) return 0;
    Value low = list_of(b->function, def_of(b, vector))[0];
    Value third = list_of(b->function, def_of(b, vector))[1];
    return build_target_op(b, X86_OP_UNPACK_LOW64_128, type, low,
                           build_target_op(b, X86_OP_UNPACK_LOW32_128, type, third, single));
}

/* Extracts or inserts a lane that no instruction reaches. A wide one is shuffled to or from the first lane. */
static Value access_lane(Builder *b, const Inst *inst, unsigned lane) {
    Value vector = inst->arg[0];
    Type type = type_of(b, vector);
    assert(total_bits(type) == 128);
    if (type_bits(type) == 8) return access_byte(b, inst, lane);
    if (type_bits(type) == 16) return access_word(b, inst, lane);
    unsigned count = type_lanes(type);
    if (inst->op == OP_EXTRACT) return build_extract(b, build_slice(b, vector, lane, count), 0);
    Value single = build_insert(b, build_undef(b, type), inst->arg[1], 0);
    Value appended = count == 4 ? append_lane(b, vector, single, lane) : 0;
    if (appended) return appended;
    int32_t *lanes = NEW_UNSET(b->function->arena, int32_t, count);
    for (unsigned i = 0; i < count; i++) lanes[i] = (int32_t)(i == lane ? count : i);
    return build_shuffle(b, vector, single, lanes, count);
}

/* The number that fills a vector, where it is a splat or what a splat has been lowered to; or 0. */
static Value uniform_lane(Builder *b, Value vector) {
    enum { PICKS_FIRST_32 = 0x00, PICKS_FIRST_64 = 0x44 };
    const Inst *def = def_of(b, vector);
    if (def->op == OP_SPLAT) return def->arg[0];
    if (def->op != X86_OP_PSHUFD_128) return 0;
    int64_t picks = def_of(b, list_of(b->function, def)[1])->imm;
    unsigned bits = type_bits(def->type);
    bool is_splat = (bits == 32 && picks == PICKS_FIRST_32) || (bits == 64 && picks == PICKS_FIRST_64);
    return is_splat ? build_extract(b, vector, 0) : 0;
}

/* SSE2 can shift all lanes by one count, though not by a count for each. */
static Value shift_uniformly(Builder *b, const Inst *inst) {
    static const uint16_t ops[][LANE_SIZES] = {
        {0, X86_OP_LLVM_X86_SSE2_PSLLI_W, X86_OP_LLVM_X86_SSE2_PSLLI_D, X86_OP_LLVM_X86_SSE2_PSLLI_Q}, /* OP_SHL */
        {0, X86_OP_LLVM_X86_SSE2_PSRLI_W, X86_OP_LLVM_X86_SSE2_PSRLI_D, X86_OP_LLVM_X86_SSE2_PSRLI_Q}, /* OP_LSHR */
        {0, X86_OP_LLVM_X86_SSE2_PSRAI_W, X86_OP_LLVM_X86_SSE2_PSRAI_D, 0},                            /* OP_ASHR */
    };
    unsigned op = ops[inst->op - OP_SHL][lane_size(inst->type)];
    if (!op) return 0;
    Value count = uniform_lane(b, inst->arg[1]);
    if (!count) return 0;
    return build_target_op(b, op, inst->type, inst->arg[0], build_resize(b, OP_ZEXT, TYPE_I32, count));
}

/* AVX has registers of 256 bits, and AVX512F of 512, before either computes on all their integer lanes. */
static bool computes_on_integers(const Function *function, Type type) {
    switch (total_bits(type)) {
    case 512: return has_evex_lanes(function, type_bits(type));
    case 256: return has_features(function, X86_HAS_AVX2);
    default: return true;
    }
}

/* For an operation whose result is a vector that a vector register holds. */
static Value lower_vector(Builder *b, const Inst *inst) {
    static const uint16_t from_halves[VECTOR_SIZES] = {X86_OP_HALF_TO_FLOAT_128, X86_OP_HALF_TO_FLOAT_256,
                                                       X86_OP_HALF_TO_FLOAT_512};
    Type type = inst->type;
    Type from = inst->arg[0] ? type_of(b, inst->arg[0]) : TYPE_VOID;
    VectorSize size = vector_size(total_bits(type));
    if (inst->op == OP_SELECT && !is_vector(from))
        return build_select(b, build_splat(b, with_bits(type, 1), inst->arg[0]), inst->arg[1], inst->arg[2]);
    if (inst->op == OP_FPEXT && element_of(from) == TYPE_F16 && type_bits(type) == 32 &&
        has_features(b->function, X86_HAS_F16C))
        return build_target_op(b, from_halves[size], type, parts_of(b, inst->arg[0]).items[0], 0);
    if (inst->op == OP_SHUFFLE) return from == type ? x86_lower_shuffle(b, inst) : 0;

    if (!is_int(type) || from != type || !op_is(inst->op, LANEWISE)) return 0;
    if (!computes_on_integers(b->function, type)) return split_in_halves(b, inst);
    Value shifted = inst->op >= OP_SHL && inst->op <= OP_ASHR && size == SIZE_XMM ? shift_uniformly(b, inst) : 0;
    return shifted ? shifted : x86_lower_arithmetic(b, inst);
}

/* Intel and AMD both promise that a CPU with AVX moves 16 aligned bytes at once. Without that, even a load of an i128
 * is a compare-and-exchange. */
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
    switch (inst->op) {
    case OP_SETJMP:
    case OP_LONGJMP: *result = lower_setjmp(b, inst); return true;
    case OP_FMULADD: return give_result(result, x86_fuse_negation(b, inst));
    case OP_TLS_ADDRESS:
        *result = is_for_windows(b->function) ? x86_lower_windows_tls(b, inst) : lower_tls(b, inst);
        return true;
    case OP_RETURN_SLOT: *result = build_frame_address(b, INCOMING_SLOT, -8); return true;
    case OP_ATOMIC_LOAD:
    case OP_ATOMIC_STORE:
    case OP_CMPXCHG:
        if (inst->type != TYPE_I128 || !has_features(b->function, X86_HAS_CX16)) return false;
        *result = access_wide_atomic(b, inst);
        return true;
    case OP_TRUNC:
    case OP_ZEXT:
    case OP_SEXT:
    case OP_ANYEXT: return give_result(result, x86_lower_resize(b, inst));
    case OP_SITOFP:
    case OP_UITOFP:
    case OP_FPTOUI: return give_result(result, x86_lower_float_conversion(b, inst));
    case OP_SELECT:
        if (give_result(result, x86_lower_extreme(b, inst))) return true;
        break;
    case OP_ROUND: return give_result(result, x86_lower_round(b, inst));
    case OP_EXTRACT:
    case OP_INSERT: {
        Type vector = type_of(b, inst->arg[0]);
        Value position = inst->op == OP_INSERT ? inst->arg[2] : inst->arg[1];
        int64_t lane = 0;
        if (total_bits(vector) != 128 || !class_of(b->function, vector) || !is_constant(b, position, &lane))
            return false;
        return give_result(result, access_lane(b, inst, (unsigned)lane));
    }
    default: break;
    }
    if (inst->op >= OP_TARGET) return x86_lower_intrinsic(b, inst, result) || x86_lower_tiles(b, inst, result);
    if (!is_vector(inst->type) || is_mask(inst->type) || !class_of(b->function, inst->type)) return false;
    return give_result(result, lower_vector(b, inst));
}

static bool lower(Builder *b, const Inst *inst, Value *result) {
    if (has_features(b->function, X86_HAS_AVX512F)) {
        *result = has_features(b->function, X86_HAS_AVX512FP16) ? x86_lower_halves(b, inst) : 0;
        if (!*result) *result = x86_lower_masks(b, inst);
        if (*result) return true;
    }
    bool has_only_x87 = (b->function->features & (X86_HAS_X87 | X86_HAS_SSE2)) == X86_HAS_X87;
    if (UNLIKELY(has_only_x87) && give_result(result, x86_lower_on_x87(b, inst))) return true;
    if (lower_by_shape(b, inst, result)) return true;
    /* The rules for vectors and floats assume that registers hold them. */
    if ((is_vector(inst->type) || is_float(inst->type)) && !class_of(b->function, inst->type)) return false;
    return x86_lower_by_rule(b, inst, result);
}

/* movabs $function, %r11; movabs $nest, %r10; jmp *%r11 */
static const Trampoline trampoline = {.size = 23,
                                      .code = {0x49, 0xbb, [10] = 0x49, 0xba, [20] = 0x41, 0xff, 0xe3},
                                      .function_offset = 2,
                                      .nest_offset = 12};

const Lowering x86_lowering = {
    .trampoline = &trampoline,
    .word_bits = 64,
    .smallest_vector_bits = 128,
    .vector_bits = x86_vector_bits,
    .is_legal = x86_is_legal,
    .lower = lower,
    .rewrite_idiom = x86_rewrite_idiom,
    .access_masked = x86_access_masked,
    .intrinsic_assembly = x86_intrinsic_assembly,
    .expanded_intrinsics = x86_expanded_intrinsics,
};
