/* Instructions in Intel's syntax. A row's syntax is AT&T's, so its operands are printed backwards, and its size goes
 * from the mnemonic to the operand in memory:
 *
 *     addl $1, 8(%rdi,%rax,4)        add dword ptr [rdi + rax*4 + 8], 1
 */
#include "asm/assembler.h"
#include "target/x86_64/x86.h"

/* The last of a mnemonic's spellings has no suffix. Some rows have only the one with it, so that the assembler does not
 * choose them. */
static Text mnemonic_of(Text spellings, bool is_general) {
    if (text_starts_with(spellings, "movabs")) return TEXT("movabs");
    Text last = spellings;
    while (spellings.size) last = text_split(&spellings, '/');
    bool has_suffix = is_word_of("movl xorl jmpq ud1l nopl nopw nopq leaveq", last) || text_contains(last, "si2s") ||
                      (is_general && text_is(last, "movq"));
    if (has_suffix && strchr("wlq", last.data[last.size - 1])) last.size--;
    return last;
}

static bool has_only_general_registers(const MInst *inst) {
    for (unsigned i = 0; i < x86_instrs[inst->op].operand_count; i++)
        if (x86_kind(&x86_instrs[inst->op], i)->category == CATEGORY_REGISTER && inst->phys[i] >= XMM0) return false;
    return true;
}

static void print_size(Buffer *out, unsigned bits) {
    if (bits == 80)
        put_string(out, "tbyte ptr ");
    else if (bits)
        put_format(out, "%.*s ptr ",
                   TEXT_ARG(word_at("byte word dword qword xmmword ymmword zmmword", floor_log2(bits / 8))));
}

static void print_address(Emitter *e, const MInst *inst, const OperandKind *kind) {
    const Encoding *encoding = &x86_encodings[inst->op];
    Buffer *out = &e->text;
    bool has_vector_index = kind->style == STYLE_VECTOR_INDEX;
    PhysReg base = inst->phys[BASE_SLOT];
    PhysReg index = inst->phys[INDEX_SLOT];
    if (!has_vector_index) print_size(out, inst->options & BROADCASTS ? encoding->broadcast : kind->bits);
    put_string(out, encoding->fs ? "fs:[" : "[");
    uint32_t start = out->count;
    if (is_rip_relative(inst)) put_string(out, "rip");
    if (base != NO_REGISTER) put_string(out, x86_sized_register_name(base, 64));
    if (index != NO_REGISTER)
        put_format(out, "%s%s*%d", out->count > start ? " + " : "",
                   x86_sized_register_name(index, has_vector_index ? kind->bits : 64), 1 << inst->scale);
    if (out->count > start && !inst->ref.kind) {
        if (inst->disp)
            put_format(out, " %c %lld", inst->disp < 0 ? '-' : '+',
                       inst->disp < 0 ? -(long long)inst->disp : inst->disp);
    } else {
        if (out->count > start) put_string(out, " + ");
        x86_print_symbol(e, out, inst->ref, inst->disp);
    }
    put_byte(out, ']');
    if (inst->options & BROADCASTS) put_format(out, "{1to%u}", kind->bits / encoding->broadcast);
}

static void print_operand(Emitter *e, const MInst *inst, unsigned position) {
    const InstrInfo *info = &x86_instrs[inst->op];
    const OperandKind *kind = x86_kind(info, position);
    Buffer *out = &e->text;
    if (kind->category == CATEGORY_REGISTER) {
        put_string(out, x86_sized_register_name(inst->phys[position], kind->bits));
    } else if (kind->category == CATEGORY_MEMORY) {
        print_address(e, inst, kind);
    } else if (kind->style == STYLE_ROUNDING) {
        put_format(out, "{%.*s}", TEXT_ARG(word_at(ROUNDING_NAMES, (unsigned)inst->imm)));
    } else if (kind->style == STYLE_CONDITION) {
        put_text(out, word_at(CONDITION_NAMES, (unsigned)inst->imm));
    } else if (kind->style == STYLE_STACK) {
        put_format(out, "st(%d)", (int)inst->imm);
    } else if (inst->ref.kind && !(info->traits & INSTR_HAS_MEMORY)) {
        if (kind->category == CATEGORY_IMMEDIATE) put_string(out, "offset ");
        x86_print_symbol(e, out, inst->ref, inst->disp);
    } else {
        put_decimal(out, kind->bits == 8 ? inst->imm & 0xff : sign_extend((uint64_t)inst->imm, kind->bits));
    }
}

/* Prints a part of the row's syntax, without the marks that only AT&T's has. */
static void print_pattern(Emitter *e, const MInst *inst, Text pattern) {
    text_strip(&pattern, "%fs:");
    for (size_t i = 0; i < pattern.size; i++) {
        char c = pattern.data[i];
        if (c <= MAX_OPERANDS)
            print_operand(e, inst, (unsigned)c - 1);
        else if (c == '<' || c == '>')
            put_byte(&e->text, c == '<' ? '{' : '}');
        else if (c != '*' && c != '%')
            put_byte(&e->text, (unsigned)c);
    }
}

/* The last operand comes first, and takes the mask. */
static void print_operands(Emitter *e, const MInst *inst, Text patterns) {
    Text pattern = next_operand(&patterns);
    if (patterns.size) print_operands(e, inst, patterns);
    put_string(&e->text, patterns.size ? ", " : " ");
    print_pattern(e, inst, pattern);
    if (patterns.size) return;
    if (x86_mask_of(inst) != NO_REGISTER) put_format(&e->text, " {k%d}", x86_mask_of(inst) - K0);
    if (inst->options & ZEROES || x86_encodings[inst->op].zeroes) put_string(&e->text, " {z}");
}

static bool has_awkward_name(Emitter *e, Ref ref) {
    if (ref.kind != REF_GLOBAL && ref.kind != REF_NAME) return false;
    Buffer name = {.arena = e->arena};
    print_symbol(e, &name, ref);
    return name.items[0] == '"' || x86_is_intel_word(e->arena, buffer_text(&name));
}

/* The assemblers do not agree on where the rounding mode of a conversion from an integer stands. */
static bool has_intel_form(const MInst *inst, Text spellings) {
    const Encoding *encoding = &x86_encodings[inst->op];
    /* Nor on the size of a move to or from a segment register. */
    if (inst->op >= X86_READ_ES16 && inst->op <= X86_WRITE_GS16) return false;
    if (encoding->is_prefix && text_contains(spellings, "/")) return false;
    if (encoding->att_only || (encoding->sae && text_contains(spellings, "si2s"))) return false;
    return !is_word_of("movsl cmpsl lodsl stosl scasl insl outsl lretq sysretl", spellings);
}

bool x86_print_intel(Emitter *e, const MInst *inst) {
    Text syntax = text_of(isa_string(&x86_isa, x86_instrs[inst->op].syntax));
    Text spellings = text_split(&syntax, ' ');
    if (!has_intel_form(inst, spellings) || has_awkward_name(e, inst->ref)) return false;
    if (!e->is_in_intel_syntax) put_string(&e->text, "\t.intel_syntax noprefix\n");
    e->is_in_intel_syntax = true;
    put_string(&e->text, x86_encodings[inst->op].lock ? "\tlock " : "\t");
    print_pattern(e, inst, mnemonic_of(spellings, has_only_general_registers(inst)));
    if (syntax.size) print_operands(e, inst, syntax);
    put_byte(&e->text, '\n');
    return true;
}
