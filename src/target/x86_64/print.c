/* Instructions in AT&T syntax, and the names of registers and conditions. */
#include "target/x86_64/windows.h"

#define NUMBERED(suffix) \
    "r8" suffix, "r9" suffix, "r10" suffix, "r11" suffix, "r12" suffix, "r13" suffix, "r14" suffix, "r15" suffix
#define EIGHT(stem) stem "0", stem "1", stem "2", stem "3", stem "4", stem "5", stem "6", stem "7"
#define TEN(stem) EIGHT(stem), stem "8", stem "9"
#define VECTORS(stem) TEN(stem), TEN(stem "1"), TEN(stem "2"), stem "30", stem "31"

/* By the logarithm of the width in bytes. */
static const char general_names[][16][5] = {
    {"al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", NUMBERED("b")},
    {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di", NUMBERED("w")},
    {"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", NUMBERED("d")},
    {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", NUMBERED("")},
};
static const char vector_names[][32][6] = {{VECTORS("xmm")}, {VECTORS("ymm")}, {VECTORS("zmm")}};
/* From K0 on. */
static const char other_names[][5] = {EIGHT("k"), EIGHT("tmm"), "ah", "ch", "dh", "bh"};

const char *x86_sized_register_name(PhysReg reg, unsigned bits) {
    if (reg >= K0) return other_names[reg - K0];
    if (reg >= XMM0) return vector_names[vector_size(bits)][reg - XMM0];
    return general_names[floor_log2(MIN(MAX(bits, 8), 64) / 8)][reg];
}

static PhysReg find_register_of_width(Text name, unsigned bits) {
    PhysReg first = bits > 64 ? XMM0 : RAX;
    PhysReg end = bits > 64 ? K0 : XMM0;
    for (PhysReg reg = first; reg < end; reg++)
        if (text_is(name, x86_sized_register_name(reg, bits))) return reg;
    return NO_REGISTER;
}

PhysReg x86_find_register(Text name, unsigned *bits) {
    for (*bits = 8; *bits <= 512; *bits *= 2) {
        PhysReg reg = find_register_of_width(name, *bits);
        if (reg != NO_REGISTER) return reg;
    }
    *bits = 8;
    for (unsigned i = 0; i < COUNT_OF(other_names); i++)
        if (text_is(name, other_names[i])) return (PhysReg)(K0 + i);
    return NO_REGISTER;
}

int x86_find_condition(Text name) {
    static const char *const spellings[] = {CONDITION_NAMES, "o no c nc z nz na nbe s ns pe po nge nl ng nle",
                                            "o no nae nb"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        int found = word_index(spellings[i], name);
        if (found >= 0) return found;
    }
    return -1;
}

static void print_register(Buffer *out, PhysReg reg, unsigned bits) {
    put_byte(out, '%');
    put_string(out, x86_sized_register_name(reg, bits));
}

void x86_print_symbol(Emitter *e, Buffer *out, Ref ref, int64_t offset) {
    char suffix[sizeof "@GOTPCREL_NORELAX"] = ""; /* the longest */
    if (x86_writes_coff(e->target)) ref = x86_coff_reference(e, ref);
    if (ref.modifier) {
        Text name = word_at(MODIFIER_NAMES, ref.modifier);
        suffix[0] = '@';
        memcpy(suffix + 1, name.data, name.size);
    }
    print_reference(e, out, ref, suffix, offset);
}

/* displacement(base,index,factor) */
void x86_print_address(Emitter *e, Buffer *out, const MInst *inst, unsigned index_bits) {
    PhysReg base = inst->phys[BASE_SLOT];
    PhysReg index = inst->phys[INDEX_SLOT];
    if (inst->ref.kind || inst->disp || base == NO_REGISTER) x86_print_symbol(e, out, inst->ref, inst->disp);
    if (is_rip_relative(inst)) put_string(out, "(%rip)");
    if (base == NO_REGISTER && index == NO_REGISTER) return;
    put_byte(out, '(');
    if (base != NO_REGISTER) print_register(out, base, 64);
    if (index != NO_REGISTER) {
        put_byte(out, ',');
        print_register(out, index, index_bits);
        put_bytes(out, (char[]){',', (char)('0' + (1 << inst->scale))}, 2);
    }
    put_byte(out, ')');
}

static void print_operand(Emitter *e, const MInst *inst, unsigned position) {
    const InstrInfo *info = &x86_instrs[inst->op];
    const OperandKind *kind = x86_kind(info, position);
    Buffer *out = &e->text;
    if (kind->category == CATEGORY_REGISTER) {
        print_register(out, inst->phys[position], kind->bits);
    } else if (kind->category == CATEGORY_MEMORY) {
        x86_print_address(e, out, inst, kind->style == STYLE_VECTOR_INDEX ? kind->bits : 64);
        if (inst->options & BROADCASTS) put_format(out, "{1to%u}", kind->bits / x86_encodings[inst->op].broadcast);
    } else if (kind->style == STYLE_ROUNDING) {
        put_format(out, "{%.*s}", TEXT_ARG(word_at(ROUNDING_NAMES, (unsigned)inst->imm)));
    } else if (kind->style == STYLE_CONDITION) {
        put_text(out, word_at(CONDITION_NAMES, (unsigned)inst->imm));
    } else if (kind->style == STYLE_STACK) {
        put_format(out, "%%st(%d)", (int)inst->imm);
    } else {
        if (kind->category == CATEGORY_IMMEDIATE) put_byte(out, '$');
        if (inst->ref.kind && !(info->traits & INSTR_HAS_MEMORY))
            x86_print_symbol(e, out, inst->ref, inst->disp);
        else /* an i8 has no sign unless the instruction works on bytes, and there either spelling will do */
            put_decimal(out, kind->bits == 8 ? inst->imm & 0xff : sign_extend((uint64_t)inst->imm, kind->bits));
    }
}

/* A row's syntax has a byte from 1 up for each operand, and angle brackets where the text has braces. Its mnemonic may
 * have several spellings, with "/" between them, of which the first is printed. */
void x86_print(Emitter *e, const MInst *inst) {
    bool is_printed = e->options->choices.prints_intel_syntax && x86_print_intel(e, inst);
    if (is_printed) return;
    leave_intel_syntax(e);
    Buffer *out = &e->text;
    put_string(out, x86_encodings[inst->op].lock ? "\tlock " : "\t");
    if (x86_encodings[inst->op].says_vex) put_string(out, "{vex} ");
    for (const char *c = isa_string(&x86_isa, x86_instrs[inst->op].syntax); *c; c++) {
        if (*c == '/')
            c += strcspn(c, " ") - 1;
        else if (*c <= MAX_OPERANDS)
            print_operand(e, inst, (unsigned)*c - 1);
        else if (*c == '<')
            put_byte(out, '{');
        else if (*c == '>')
            put_byte(out, '}');
        else
            put_byte(out, (unsigned)*c);
    }
    if (x86_mask_of(inst) != NO_REGISTER) put_format(out, " {%%k%d}", x86_mask_of(inst) - K0);
    if (inst->options & ZEROES || x86_encodings[inst->op].zeroes) put_string(out, " {z}");
    put_byte(out, '\n');
}
