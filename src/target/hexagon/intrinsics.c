/* Lowers and selects the intrinsics that no rule takes.
 *
 * Most are one row, which the tables name with the property `direct` or on a `direct` line. Such a call becomes
 * HEX_OP_INSTRUCTION, whose operands are the row's number and then its sources, in the row's order. Predicates stay
 * words until selection, which moves them in and out:
 *
 *     r = C4.fastcorner9(x, y)    becomes    p0 = x; p1 = y; p0 = fastcorner9(p0,p1); r = p0
 *
 * Arguments of the wrong number or type are bad input, so the functions here decline them. */
#include "legalize/rules.h"
#include "select/selector.h"
#include "target/hexagon/hexagon.h"

#include <assert.h>

enum { MOST_ARGUMENTS = 5, PREDICATE_MASK = 0xff };

/* Whether a value of the type can stand for a register of that kind. */
static bool fits_register(const Builder *b, Type type, const OperandKind *kind) {
    return type != TYPE_VOID && !is_mask(type) && total_bits(type) == (kind->is_pair ? 64 : 32) &&
           class_of(b->function, type);
}

/* `sources` has the row's sources by their positions. Returns false where they or the result's type do not fit it. */
static bool build_row(Builder *b, unsigned opcode, Type type, const Value *sources, Value *result) {
    const InstrInfo *info = &hex_instrs[opcode];
    if (info->defs ? !fits_register(b, type, hex_kind(info, 0)) : type != TYPE_VOID) return false;
    Value operands[1 + MAX_OPERANDS] = {build_int(b, TYPE_I32, opcode)};
    uint32_t count = 1;
    MInst trial = blank_inst(opcode); /* to learn whether the numbers are in range */
    for (unsigned i = 0; i < info->operand_count; i++) {
        if (info->operands[i].role != ROLE_USE) continue;
        const OperandKind *kind = hex_kind(info, i);
        Value x = sources[i];
        if (kind->category == CATEGORY_IMMEDIATE) {
            int64_t number = 0;
            if (type_of(b, x) != TYPE_I32 || !is_constant(b, x, &number)) return false;
            set_immediate(&trial, &info->operands[i], number);
        } else {
            if (kind->is_pair && type_of(b, x) == TYPE_I32) x = build_convert(b, OP_ZEXT, TYPE_I64, x);
            if (!fits_register(b, type_of(b, x), kind)) return false;
        }
        operands[count++] = x;
    }
    if (!hex_can_encode(&trial)) return false;
    Inst inst = {.op = HEX_OP_INSTRUCTION, .type = type, .flags = info->traits & INSTR_EFFECT ? INST_VOLATILE : 0};
    *result = build_list(b, inst, operands, count);
    return true;
}

/* How much greater the intrinsic's last number is than its row's. */
static int excess_of(unsigned op) {
    switch (op) {
    case HEX_OP_LLVM_HEXAGON_S2_ASR_I_R_RND_GOODSYNTAX:
    case HEX_OP_LLVM_HEXAGON_S2_ASR_I_P_RND_GOODSYNTAX:
    case HEX_OP_LLVM_HEXAGON_S5_VASRHRND_GOODSYNTAX:
    case HEX_OP_LLVM_HEXAGON_S5_ASRHUB_RND_SAT_GOODSYNTAX:
    case HEX_OP_LLVM_HEXAGON_S2_TABLEIDXH_GOODSYNTAX: return 1;
    case HEX_OP_LLVM_HEXAGON_S2_TABLEIDXW_GOODSYNTAX: return 2;
    case HEX_OP_LLVM_HEXAGON_S2_TABLEIDXD_GOODSYNTAX: return 3;
    default: return 0;
    }
}

/* No row rounds a shift by 0, which leaves the value as it is, or only saturates it. */
static bool shift_by_nothing(Builder *b, const Inst *inst, Value x, Value *result) {
    if (inst->op == HEX_OP_LLVM_HEXAGON_S5_ASRHUB_RND_SAT_GOODSYNTAX)
        return build_row(b, HEX_S2_VSATHUB, inst->type, (Value[MAX_OPERANDS]){0, x}, result);
    *result = x;
    return type_of(b, x) == inst->type;
}

static bool lower_direct(Builder *b, const Inst *inst, Value *arguments, Value *result) {
    const TargetOperation *operation = &hex_isa.operations[inst->op - OP_TARGET];
    const char *recipe = isa_string(&hex_isa, operation->recipe);
    if (!has_features(b->function, operation->needs) || inst->count != strlen(recipe)) return false;
    if (excess_of(inst->op)) {
        Value *last = &arguments[inst->count - 1];
        int64_t number = 0;
        if (type_of(b, *last) != TYPE_I32 || !is_constant(b, *last, &number)) return false;
        bool is_shift = inst->count == 2;
        if (is_shift && !number) return shift_by_nothing(b, inst, arguments[0], result);
        *last = build_int(b, TYPE_I32, number - excess_of(inst->op));
    }
    Value sources[MAX_OPERANDS] = {0};
    for (uint32_t i = 0; i < inst->count; i++) sources[recipe[i] - '0'] = arguments[i];
    return build_row(b, operation->opcode, inst->type, sources, result);
}

/* A comparison's truth in all the bits of a predicate. */
static Value compare(Builder *b, Predicate predicate, Value x, Value y) {
    Value holds = build_compare(b, predicate, x, y);
    return build_select(b, holds, build_int(b, TYPE_I32, PREDICATE_MASK), build_int(b, TYPE_I32, 0));
}

/* The intrinsics that the assembler knows as other spellings of simple instructions. Returns 0 for any other. */
static Value lower_unary(Builder *b, unsigned op, Value x) {
    if (op == HEX_OP_LLVM_HEXAGON_A2_TFRP) return x;
    if (type_of(b, x) != TYPE_I32) return 0;
    switch (op) {
    case HEX_OP_LLVM_HEXAGON_A2_NEG: return build_negate(b, x);
    case HEX_OP_LLVM_HEXAGON_A2_NOT: return build_not(b, x);
    case HEX_OP_LLVM_HEXAGON_A2_ZXTB: return build_with_int(b, OP_AND, x, UINT8_MAX);
    case HEX_OP_LLVM_HEXAGON_C2_PXFER_MAP: return build_with_int(b, OP_AND, x, PREDICATE_MASK);
    case HEX_OP_LLVM_HEXAGON_A2_TFRPI: return build_convert(b, OP_SEXT, TYPE_I64, x);
    default: return 0;
    }
}

static Value lower_binary(Builder *b, unsigned op, Value x, Value y) {
    Type second = op == HEX_OP_LLVM_HEXAGON_A2_ADDSP ? TYPE_I64 : TYPE_I32;
    if (type_of(b, x) != TYPE_I32 || type_of(b, y) != second) return 0;
    switch (op) {
    case HEX_OP_LLVM_HEXAGON_A2_ADDSP: return build_binary(b, OP_ADD, build_convert(b, OP_SEXT, TYPE_I64, x), y);
    case HEX_OP_LLVM_HEXAGON_M2_MPYSMI:
    case HEX_OP_LLVM_HEXAGON_M2_MPYUI: return build_binary(b, OP_MUL, x, y);
    case HEX_OP_LLVM_HEXAGON_C2_CMPGEI: return compare(b, ICMP_SGE, x, y);
    case HEX_OP_LLVM_HEXAGON_C2_CMPGEUI: return compare(b, ICMP_UGE, x, y);
    default: return 0;
    }
}

bool hex_lower_intrinsic(Builder *b, const Inst *inst, Value *result) {
    assert(inst->op >= OP_TARGET);
    /* No rule selects it, so it comes back here once it is built. */
    if (inst->op == HEX_OP_INSTRUCTION) {
        *result = append_inst(b->function, *inst);
        return true;
    }
    if (inst->count > MOST_ARGUMENTS) return false;
    Value arguments[MOST_ARGUMENTS] = {0}; /* a copy, since building may move the function's lists */
    for (uint32_t i = 0; i < inst->count; i++) arguments[i] = list_of(b->function, inst)[i];
    const TargetOperation *operation = &hex_isa.operations[inst->op - OP_TARGET];
    if (operation->opcode) return lower_direct(b, inst, arguments, result);
    if (operation->has_effect) return hex_lower_circular(b, inst, arguments, result);
    *result = 0;
    if (inst->count == 1) *result = lower_unary(b, inst->op, arguments[0]);
    if (inst->count == 2) *result = lower_binary(b, inst->op, arguments[0], arguments[1]);
    return *result && type_of(b, *result) == inst->type;
}

/* Emits a move between a word and a predicate. */
static void transfer(Selector *s, unsigned opcode, Reg to, Reg from) {
    MInst *inst = emit(s, opcode);
    inst->reg[0] = to;
    inst->reg[1] = from;
}

/* The selector walks backwards, so the last instruction is emitted first. */
bool hex_select_instruction(Selector *s, Value value) {
    const Inst *root = &s->insts[value];
    if (root->op != HEX_OP_INSTRUCTION) return false;
    const Value *source = list_of(s->function, root);
    unsigned opcode = (unsigned)s->insts[*source++].imm;
    const InstrInfo *info = &hex_instrs[opcode];
    Reg predicates[MAX_OPERANDS] = {0};
    Reg words[MAX_OPERANDS] = {s->result};
    for (unsigned i = 0; i < info->operand_count; i++)
        if (hex_kind(info, i)->class == CLASS_PREDICATE) predicates[i] = new_reg(s, CLASS_PREDICATE);
    if (info->defs && predicates[0]) transfer(s, HEX_C2_TFRPR, s->result, predicates[0]);

    MInst *inst = emit(s, opcode);
    for (unsigned i = 0; i < info->operand_count; i++) {
        if (hex_kind(info, i)->category == CATEGORY_IMMEDIATE) {
            set_immediate(inst, &info->operands[i], s->insts[*source++].imm);
            continue;
        }
        if (info->operands[i].role == ROLE_USE) words[i] = use(s, *source++);
        inst->reg[i] = predicates[i] ? predicates[i] : words[i];
    }

    for (unsigned i = 0; i < info->operand_count; i++)
        if (predicates[i] && info->operands[i].role == ROLE_USE) transfer(s, HEX_C2_TFRRP, predicates[i], words[i]);
    return true;
}
