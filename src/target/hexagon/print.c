/* Packets as text, and the names of registers. */
#include "target/hexagon/hexagon.h"

#define TEN(stem) stem "0", stem "1", stem "2", stem "3", stem "4", stem "5", stem "6", stem "7", stem "8", stem "9"

const char *hex_register_name(PhysReg reg) {
    static const char names[REGISTER_UNITS][4] = {TEN("r"), TEN("r1"), TEN("r2"), "r30", "r31", "p0", "p1", "p2", "p3"};
    return names[reg];
}

PhysReg hex_find_register(Text name) {
    int alias = word_index("sp fp lr", name);
    if (alias >= 0) return (PhysReg)(SP + alias);
    for (int reg = R0; reg <= P3; reg++)
        if (text_is(name, hex_register_name((PhysReg)reg))) return (PhysReg)reg;
    return NO_REGISTER;
}

void hex_print_register(Buffer *out, PhysReg reg, bool is_pair) {
    put_string(out, hex_register_name(reg + is_pair));
    if (is_pair) put_format(out, ":%u", reg);
}

static void print_named(Emitter *e, const MInst *inst) {
    Text modifier = inst->op == HEX_C4_ADDIPC ? TEXT("PCREL") : word_at(MODIFIER_NAMES, inst->ref.modifier);
    bool is_plain = text_is(modifier, "-");
    print_reference(e, &e->text, inst->ref, is_plain ? "" : arena_format(e->arena, "@%.*s", TEXT_ARG(modifier)).data,
                    inst->disp);
}

/* The assembler extends a number that needs it. */
static void print_address(Emitter *e, const MInst *inst, const OperandKind *kind) {
    Buffer *out = &e->text;
    if (kind->style != STYLE_ABSOLUTE + STYLE_EXTENSIBLE)
        put_format(out, "%s+", kind->style == STYLE_ABSOLUTE ? "gp" : hex_register_name(inst->phys[BASE_SLOT]));
    if (kind->style == STYLE_INDEXED) {
        put_format(out, "%s<<#%d", hex_register_name(inst->phys[INDEX_SLOT]), inst->scale);
        return;
    }
    put_string(out, kind->style & STYLE_EXTENSIBLE &&
                            (inst->ref.kind || kind->style & STYLE_ABSOLUTE || inst->disp & (kind->alignment - 1))
                        ? "##"
                        : "#");
    print_named(e, inst);
}

static void print_operand(Emitter *e, const MInst *inst, unsigned position) {
    const InstrInfo *info = &hex_instrs[inst->op];
    const OperandKind *kind = hex_kind(info, position);
    Buffer *out = &e->text;
    if (kind->category == CATEGORY_REGISTER) {
        if (kind->style == STYLE_GUARD && inst->options & GUARD_IS_NEGATED) put_byte(out, '!');
        hex_print_register(out, inst->phys[position], kind->is_pair);
        if (kind->style == STYLE_NEW || (kind->style == STYLE_GUARD && inst->options & GUARD_IS_NEW))
            put_string(out, ".new");
    } else if (kind->category == CATEGORY_MEMORY) {
        print_address(e, inst, kind);
    } else if (kind->category == CATEGORY_LABEL ||
               (inst->ref.kind && position + 1 == info->operand_count && !(info->traits & INSTR_HAS_MEMORY))) {
        if (kind->category != CATEGORY_LABEL || inst->options & IS_FAR) put_string(out, "##");
        print_named(e, inst);
    } else {
        put_byte(out, '#');
        put_decimal(out, immediate_of(inst, &info->operands[position]));
    }
}

static void print_row(Emitter *e, const MInst *inst) {
    for (const char *c = isa_string(&hex_isa, hex_instrs[inst->op].syntax); *c; c++) {
        if (*c <= MAX_OPERANDS)
            print_operand(e, inst, (unsigned)*c - 1);
        else if (*c == '^' && c[1] == ' ')
            put_string(&e->text, inst->options & IS_LIKELY ? ":t" : ":nt");
        else if (*c == '~' && c[1] == 'c')
            put_string(&e->text, is_negated(inst) ? "!" : "");
        else
            put_byte(&e->text, (unsigned)*c);
    }
}

void hex_print(Emitter *e, const MInst *inst) {
    put_string(&e->text, "\t{ ");
    print_row(e, inst);
    put_string(&e->text, " }\n");
}

void hex_print_packet(Emitter *e, const Packet *packet, bool ends_loop) {
    for (unsigned i = 0; i < packet->count; i++) {
        put_string(&e->text, i ? "; " : "\t{ ");
        print_row(e, &packet->insts[i]);
    }
    put_string(&e->text, ends_loop ? " }:endloop0\n" : " }\n");
}
