/* What is selected without a rule: calls, and X86_OP_INSTRUCTION. The target's lowerings build that operation where
 * they already know which row they want. Its first operand is the row's number, and the rest are the row's sources. */
#include "legalize/rules.h"
#include "select/selector.h"
#include "target/x86_64/windows.h"

#include <assert.h>

Value x86_instruction(Builder *b, unsigned opcode, Type type, Operands sources) {
    Value operands[1 + 2 * MAX_OPERANDS] = {build_int(b, TYPE_I32, opcode)};
    assert(sources.count < COUNT_OF(operands));
    memcpy(operands + 1, sources.items, sources.count * sizeof(Value));
    bool has_effect = x86_instrs[opcode].traits & (INSTR_EFFECT | INSTR_HAS_MEMORY);
    Inst inst = {.op = X86_OP_INSTRUCTION, .type = type, .flags = has_effect ? INST_VOLATILE : 0};
    return build_list(b, inst, operands, sources.count + 1);
}

unsigned x86_row_of_size(unsigned smallest, unsigned bits) {
    /* A row with an operand that may be in memory takes two numbers, also where that operand is its result. */
    bool has_twins =
        x86_instrs[smallest].traits & INSTR_FOLDS || x86_encodings[smallest + 1].vex == x86_encodings[smallest].vex;
    return smallest + vector_size(bits) * (has_twins ? 2 : 1);
}

static bool fits_operand(const Function *function, const OperandKind *kind, const Value *source) {
    const Inst *def = inst_of(function, *source);
    if (kind->category == CATEGORY_REGISTER) return shares_registers(function, def->type, kind->class);
    if (kind->category == CATEGORY_IMMEDIATE) return def->op == OP_CONST;
    if (def->type != function->address_type) return false;
    if (kind->style != STYLE_VECTOR_INDEX) return true;
    const Inst *factor = inst_of(function, source[2]);
    return shares_registers(function, inst_of(function, source[1])->type, kind->class) && factor->op == OP_CONST &&
           is_power_of_two((uint64_t)factor->imm) && (uint64_t)factor->imm <= 1 << LARGEST_SCALE;
}

/* How many values an operand takes. */
static unsigned sources_of(const OperandKind *kind) { return kind->style == STYLE_VECTOR_INDEX ? 3 : 1; }

bool x86_is_whole_instruction(const Function *function, const Inst *inst) {
    const Value *operands = list_of(function, inst);
    const InstrInfo *info = &x86_instrs[inst_of(function, operands[0])->imm];
    const Value *source = operands + 1;
    const Value *end = operands + inst->count;
    for (unsigned i = 0; i < info->operand_count; i++) {
        const OperandKind *kind = x86_kind(info, i);
        if (info->operands[i].role != ROLE_USE || !kind->category) continue;
        if (end - source < sources_of(kind) || !fits_operand(function, kind, source)) return false;
        source += sources_of(kind);
    }
    if (source != end || !has_features(function, info->needs)) return false;
    if (inst->type == TYPE_VOID) return true;
    return info->defs && shares_registers(function, inst->type, x86_kind(info, 0)->class);
}

static void select_memory(Selector *s, MInst *inst, const OperandKind *kind, const Value *source) {
    if (kind->style != STYLE_VECTOR_INDEX) {
        x86_mode_address(s, inst, *source, kind->bits / 8);
        return;
    }
    const Inst *base = &s->insts[source[0]];
    bool has_base = base->op != OP_CONST || base->imm;
    if (has_base) inst->reg[BASE_SLOT] = use(s, *source);
    inst->reg[INDEX_SLOT] = use(s, source[1]);
    inst->scale = (uint8_t)floor_log2((uint64_t)s->insts[source[2]].imm);
}

static bool select_instruction(Selector *s, Value value) {
    const Inst *root = &s->insts[value];
    if (root->op == OP_SYMBOL) x86_select_symbol(s, root);
    if (root->op != X86_OP_INSTRUCTION) return root->op == OP_SYMBOL;
    const Value *operands = list_of(s->function, root);
    const Value *source = operands + 1;
    MInst *inst = emit(s, (unsigned)s->insts[operands[0]].imm);
    const InstrInfo *info = &x86_instrs[inst->op];
    for (unsigned i = 0; i < info->operand_count; i++) {
        const OperandKind *kind = x86_kind(info, i);
        if (!kind->category) continue;
        if (info->operands[i].role != ROLE_USE) {
            bool is_result = i == 0 && root->type != TYPE_VOID;
            inst->reg[i] = is_result ? s->result : new_reg(s, kind->class);
            continue;
        }
        if (kind->category == CATEGORY_IMMEDIATE)
            inst->imm = s->insts[*source].imm & 0xff;
        else if (kind->category == CATEGORY_MEMORY)
            select_memory(s, inst, kind, source);
        else if (info->traits & INSTR_FOLDS && i == x86_memory_position(info + 1))
            use_or_fold(s, inst, i, *source);
        else
            inst->reg[i] = use(s, *source);
        source += sources_of(kind);
    }
    assert(source == operands + root->count);
    return true;
}

/* A stub of the PLT may run the dynamic linker, which changes registers that these conventions preserve or pass
 * arguments in. */
static bool avoids_plt(const Signature *signature) {
    return signature->through_got || signature->convention == CONVENTION_PRESERVE_MOST ||
           signature->convention == CONVENTION_PRESERVE_ALL || signature->convention == CONVENTION_PRESERVE_NONE ||
           signature->convention == CONVENTION_REGCALL;
}

static void select_call(MInst *inst, const Inst *callee, const Signature *signature) {
    if (!callee) {
        inst->op = signature->is_tail ? X86_TAIL_INDIRECT : X86_CALL_INDIRECT;
        return;
    }
    bool is_preemptible = callee->attribute == ACCESS_GOT;
    if (callee->ref.modifier) {
        /* lower_tls made it, and the "callee" is the variable. */
        assert(callee->ref.modifier == MODIFIER_TLSGD || callee->ref.modifier == MODIFIER_TLSLD);
        inst->op = X86_TLS_CALL;
        inst->ref = callee->ref;
    } else if (is_preemptible && avoids_plt(signature)) {
        inst->op = signature->is_tail ? X86_TAIL_INDIRECT_M : X86_CALL_INDIRECT_M;
        inst->ref = with_modifier(callee->ref, MODIFIER_GOT);
    } else {
        inst->op = signature->is_tail ? X86_TAIL : X86_CALL;
        inst->ref = with_modifier(callee->ref, is_preemptible ? MODIFIER_PLT : 0);
    }
}

/* Windows has no PLT. A function that may be in another module, or nowhere, is called through its cell. */
static void select_windows_call(MInst *inst, const Inst *callee, const Signature *signature) {
    select_call(inst, callee, signature);
    if (inst->ref.kind != REF_GLOBAL || inst->ref.modifier != MODIFIER_PLT) return;
    inst->op = signature->is_tail ? X86_TAIL_INDIRECT_M : X86_CALL_INDIRECT_M;
    inst->ref.modifier = MODIFIER_GOT;
}

#define SELECTION_MEMBERS                                                                           \
    .select = x86_select, .select_address = x86_mode_address, .select_by_hand = select_instruction, \
    .return_opcode = X86_RET, .jump_opcode = X86_JMP

const Selection x86_selection = {SELECTION_MEMBERS, .select_call = select_call};
const Selection x86_windows_selection = {SELECTION_MEMBERS, .select_call = select_windows_call};
