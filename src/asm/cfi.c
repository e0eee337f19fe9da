/* The .cfi_ directives, which say how to unwind through hand-written code. Each becomes one call frame instruction
 * (DWARF 5, section 6.4.2). Within a function they join the function's own. Outside of one, .cfi_startproc and
 * .cfi_endproc enclose a frame that gets a record of its own. */
#include "asm/assembler.h"
#include "code/unwind_format.h"

/* What a directive's number means. */
typedef enum Number {
    NO_NUMBER,
    FRAME_OFFSET,   /* from its register to the frame's address */
    FRAME_CHANGE,   /* what is added to that */
    SAVED_OFFSET,   /* from the frame's address */
    SAVED_RELATIVE, /* from the register that the frame's address is based on */
} Number;

enum { REMEMBER_STATE = 0x0a, RESTORE_STATE = 0x0b };

typedef struct CfiDirective {
    char name[18];
    uint8_t code, registers;
    uint8_t number; /* a Number */
} CfiDirective;

static const CfiDirective directives[] = {
    {"def_cfa", 0x0c, 1, FRAME_OFFSET},
    {"def_cfa_register", 0x0d, 1, NO_NUMBER},
    {"def_cfa_offset", 0x0e, 0, FRAME_OFFSET},
    {"adjust_cfa_offset", 0x0e, 0, FRAME_CHANGE},
    {"offset", 0x11, 1, SAVED_OFFSET},
    {"rel_offset", 0x11, 1, SAVED_RELATIVE},
    {"restore", 0x06, 1, NO_NUMBER},
    {"undefined", 0x07, 1, NO_NUMBER},
    {"same_value", 0x08, 1, NO_NUMBER},
    {"register", 0x09, 2, NO_NUMBER},
    {"remember_state", REMEMBER_STATE, 0, NO_NUMBER},
    {"restore_state", RESTORE_STATE, 0, NO_NUMBER},
    {"negate_ra_state", 0x2d, 0, NO_NUMBER},
};

/* A register is named as in a clobber, or by DWARF's number. */
static uint64_t read_register(Assembler *a, Text name) {
    const Target *target = a->e->target;
    const DwarfModel *dwarf = target->platform->dwarf;
    if (is_word_of(dwarf->return_address_names, name)) return dwarf->dwarf_return_register;
    if (!has_symbols(name)) return (uint64_t)parse_asm_number(a, name);
    text_strip(&name, "%");
    Text clobber = arena_format(a->e->arena, "{%.*s}", TEXT_ARG(lowercase(a->e->arena, name)));
    AsmChoice choice = {0};
    bool is_known = target->syntax->read_constraint(a->e->function, &clobber, TYPE_VOID, &choice);
    if (!is_known || clobber.size || !is_power_of_two(choice.registers)) beyond_assembler(a);
    int number = dwarf->dwarf_register((PhysReg)lowest_bit(choice.registers));
    if (number < 0) beyond_assembler(a);
    return (uint64_t)number;
}

static void put_number(Assembler *a, Buffer *out, Number meaning, int64_t number) {
    AsmState *state = a->state;
    int factor = unwind_format(a->e->module)->cfi_data_factor;
    if (!fits_signed(number, 32)) beyond_assembler(a);
    if (meaning == FRAME_OFFSET || meaning == FRAME_CHANGE) {
        state->frame_offset = number + (meaning == FRAME_CHANGE ? state->frame_offset : 0);
        if (state->frame_offset < 0) beyond_assembler(a);
        put_uleb128(out, (uint64_t)state->frame_offset);
        return;
    }
    if (meaning == SAVED_RELATIVE) number -= state->frame_offset;
    if (number % factor) beyond_assembler(a);
    put_sleb128(out, number / factor);
}

static void put_directive(Assembler *a, Buffer *out, Text name, Text operands) {
    AsmState *state = a->state;
    const CfiDirective *directive = directives;
    while (!text_is(name, directive->name)) {
        directive++;
        if (directive == directives + COUNT_OF(directives)) beyond_assembler(a);
    }
    put_byte(out, directive->code);
    for (unsigned i = 0; i < directive->registers; i++) put_uleb128(out, read_register(a, next_operand(&operands)));
    if (directive->number) put_number(a, out, directive->number, parse_asm_number(a, next_operand(&operands)));
    if (operands.size) beyond_assembler(a);
    if (directive->code == REMEMBER_STATE) {
        if (state->remembered_count == MOST_REMEMBERED_OFFSETS) beyond_assembler(a);
        state->remembered_offsets[state->remembered_count++] = state->frame_offset;
    } else if (directive->code == RESTORE_STATE) {
        if (!state->remembered_count) beyond_assembler(a);
        state->frame_offset = state->remembered_offsets[--state->remembered_count];
    }
}

static void start_frame(Assembler *a) {
    Emitter *e = a->e;
    StatedFrame frame = {label_here(e).index, NO_LABEL, e->unwinding.stated.count};
    PUSH(e->arena, e->unwinding.frames, frame);
    a->state->frame_offset = e->target->frame->return_address_size;
    a->state->remembered_count = 0;
}

static void follow_own_steps(AsmState *state, const Unwinding *unwinding) {
    if (state->knows_frame_offset && state->steps_seen == unwinding->steps.count) return;
    state->knows_frame_offset = true;
    state->steps_seen = unwinding->steps.count;
    state->frame_offset = unwinding->address.offset;
}

void assemble_cfi(Assembler *a, Text name, Text operands) {
    Emitter *e = a->e;
    Unwinding *unwinding = &e->unwinding;
    if (a->is_trial) return;
    if (!unwind_format(e->module)->cfi_data_factor) beyond_assembler(a);
    StatedFrame *frame = unwinding->frames.count ? &LAST(unwinding->frames) : NULL;
    if (frame && frame->end_label != NO_LABEL) frame = NULL;
    if (!e->code && !frame) {
        if (!text_is(name, "startproc") || operands.size) beyond_assembler(a);
        start_frame(a);
        return;
    }
    uint32_t start = frame ? frame->start_label : e->symbol_label;
    if (e->labels.items[start].piece != current_place(e).piece) beyond_assembler(a);
    if (frame && text_is(name, "endproc")) {
        frame->end_label = label_here(e).index;
        return;
    }
    if (!frame) follow_own_steps(a->state, unwinding);
    Buffer out = {.arena = e->arena};
    if (text_is(name, "escape")) {
        while (operands.size) put_byte(&out, (uint8_t)parse_asm_number(a, next_operand(&operands)));
    } else {
        put_directive(a, &out, name, operands);
    }
    PUSH(e->arena, unwinding->stated, ((StatedStep){current_place(e), unwinding->steps.count, buffer_text(&out)}));
}
