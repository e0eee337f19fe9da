/* Turns unwind steps into call frame instructions (DWARF 5, section 6.4), as directives or as bytes. They say, for each
 * address in a function, how to find the frame's address (the CFA) and the caller's registers:
 *
 *     push the frame pointer      lowered 8                   .cfi_def_cfa_offset 16
 *                                 saved FP, -16               .cfi_offset 6, -16
 *     set it                      based FP, 16                .cfi_def_cfa_register 6
 *     make room for slots         lowered 32                  nothing, since the CFA no longer moves with the stack
 */
#include "dwarf/unwind.h"

#include <assert.h>

/* The first two hold a small operand in their low six bits. */
enum {
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
};
enum { LARGEST_SMALL_OPERAND = 0x3f };

typedef enum CfiOp {
    CFI_NOTHING,
    CFI_DEF_CFA,
    CFI_DEF_CFA_REGISTER,
    CFI_DEF_CFA_OFFSET,
    CFI_OFFSET,
    CFI_REMEMBER_STATE,
    CFI_RESTORE_STATE,
    CFI_RESTORE,
    CFI_NEGATE_RA_STATE,
    CFI_BELOW_ITSELF /* the caller's value is the register plus the value, which takes an expression to say */
} CfiOp;

static const struct {
    char directive[20];
    uint8_t code; /* of the form that has no operand within it */
    bool has_register, has_value;
} cfi_ops[] = {
    [CFI_DEF_CFA] = {"def_cfa", 0x0c, .has_register = true, .has_value = true},
    [CFI_DEF_CFA_REGISTER] = {"def_cfa_register", 0x0d, .has_register = true},
    [CFI_DEF_CFA_OFFSET] = {"def_cfa_offset", 0x0e, .has_value = true},
    [CFI_OFFSET] = {"offset", 0x05, .has_register = true, .has_value = true},
    [CFI_REMEMBER_STATE] = {"remember_state", .code = 0x0a},
    [CFI_RESTORE_STATE] = {"restore_state", .code = 0x0b},
    [CFI_RESTORE] = {"restore", 0x06, .has_register = true},
    [CFI_NEGATE_RA_STATE] = {"negate_ra_state", .code = 0x2d},
};

typedef struct Cfi {
    CfiOp op;
    int reg; /* as DWARF numbers it */
    int32_t value;
} Cfi;

static inline Cfi translate_step(const Target *target, const NotedStep *step) {
    const DwarfModel *dwarf = target->platform->dwarf;
    switch ((UnwindStep)step->kind) {
    case UNWIND_LOWERED:
        if (step->before.base != target->registers->stack_pointer) break;
        return (Cfi){CFI_DEF_CFA_OFFSET, .value = step->before.offset + step->bytes};
    case UNWIND_BASED: {
        CfiOp op = step->bytes == step->before.offset ? CFI_DEF_CFA_REGISTER : CFI_DEF_CFA;
        return (Cfi){op, dwarf->dwarf_register(step->reg), step->bytes};
    }
    case UNWIND_SAVED: return (Cfi){CFI_OFFSET, dwarf->dwarf_register(step->reg), step->bytes};
    case UNWIND_RESTORED: return (Cfi){CFI_RESTORE, .reg = dwarf->dwarf_register(step->reg)};
    case UNWIND_SIGNED: return (Cfi){.op = CFI_NEGATE_RA_STATE};
    case UNWIND_SHADOWED: return (Cfi){CFI_BELOW_ITSELF, dwarf->dwarf_register(step->reg), -step->bytes};
    case UNWIND_REMEMBER: return (Cfi){.op = CFI_REMEMBER_STATE};
    case UNWIND_RECALL: return (Cfi){.op = CFI_RESTORE_STATE};
    case UNWIND_COMPLETE: break;
    }
    return (Cfi){.op = CFI_NOTHING};
}

/* DW_CFA_val_expression, with DW_OP_bregN as its expression. */
static void put_value_expression(Buffer *out, Cfi cfi) {
    enum { CFA_VAL_EXPRESSION = 0x16, EXPRESSION_SIZE = 2, FIRST_BASE_REGISTER = 0x70 };
    assert(cfi.reg < 32 && fits_signed(cfi.value, 7));
    put_bytes(out, (uint8_t[]){CFA_VAL_EXPRESSION, (uint8_t)cfi.reg, EXPRESSION_SIZE}, 3);
    put_byte(out, FIRST_BASE_REGISTER + (unsigned)cfi.reg);
    put_sleb128(out, cfi.value);
}

static void print_value_expression(Emitter *e, Cfi cfi) {
    Buffer bytes = {.arena = e->arena};
    put_value_expression(&bytes, cfi);
    for (uint32_t i = 0; i < bytes.count; i++) put_format(&e->text, "%s %d", i ? "," : "\t.cfi_escape", bytes.items[i]);
    put_byte(&e->text, '\n');
}

static void print_function_start(Emitter *e) {
    put_string(&e->text, "\t.cfi_startproc\n");
    if (e->function->global->options->signs_with_b_key) put_string(&e->text, "\t.cfi_b_key_frame\n");
    if (e->exception_table == NO_LABEL) return;
    put_format(&e->text, "\t.cfi_personality %d, ", EH_INDIRECT_RELATIVE);
    print_symbol(e, &e->text, global_ref(e->function->global->personality_cell));
    put_format(&e->text, "\n\t.cfi_lsda %d, ", EH_RELATIVE);
    print_symbol(e, &e->text, own_label(e, e->exception_table));
    put_byte(&e->text, '\n');
}

static void print_step(Emitter *e, const NotedStep *step) {
    Cfi cfi = translate_step(e->target, step);
    if (cfi.op == CFI_NOTHING) return;
    if (cfi.op == CFI_BELOW_ITSELF) {
        print_value_expression(e, cfi);
        return;
    }
    bool has_register = cfi_ops[cfi.op].has_register;
    put_format(&e->text, "\t.cfi_%s", cfi_ops[cfi.op].directive);
    if (has_register) put_format(&e->text, " %d", cfi.reg);
    if (cfi_ops[cfi.op].has_value) put_format(&e->text, "%s %d", has_register ? "," : "", cfi.value);
    put_byte(&e->text, '\n');
}

static void print_function_end(Emitter *e) { put_string(&e->text, "\t.cfi_endproc\n"); }

/* `distance` counts units of the instructions' alignment. */
static void put_advance(Buffer *out, uint32_t distance) {
    if (!distance) return;
    if (distance <= LARGEST_SMALL_OPERAND) {
        put_byte(out, CFA_ADVANCE_LOC | distance);
    } else if (distance <= UINT8_MAX) {
        put_byte(out, CFA_ADVANCE_LOC1);
        put_byte(out, distance);
    } else if (distance <= UINT16_MAX) {
        put_byte(out, CFA_ADVANCE_LOC2);
        put_little(out, distance, sizeof(uint16_t));
    } else {
        put_byte(out, CFA_ADVANCE_LOC4);
        put_little(out, distance, sizeof(uint32_t));
    }
}

static void put_instruction(Buffer *out, Cfi cfi) {
    assert(cfi.reg >= 0);
    if (cfi.op == CFI_BELOW_ITSELF) {
        put_value_expression(out, cfi);
        return;
    }
    if (cfi.op == CFI_OFFSET && cfi.reg <= LARGEST_SMALL_OPERAND) {
        put_byte(out, CFA_OFFSET | (unsigned)cfi.reg);
    } else {
        put_byte(out, cfi_ops[cfi.op].code);
        if (cfi_ops[cfi.op].has_register) put_uleb128(out, (unsigned)cfi.reg);
    }
    if (cfi.op == CFI_OFFSET)
        put_uleb128(out, (uint32_t)(cfi.value / CFI_DATA_FACTOR));
    else if (cfi_ops[cfi.op].has_value)
        put_uleb128(out, (uint32_t)cfi.value);
}

/* `reached` is the offset in the code from which the instructions so far hold. */
static void advance_to(const Emitter *e, Buffer *out, uint32_t *reached, OpenLabel place) {
    uint32_t offset = final_offset(e, place);
    put_advance(out, (offset - *reached) / e->target->encoder->instruction_alignment);
    *reached = offset;
}

static void put_stated(const Emitter *e, Buffer *out, uint32_t *reached, uint32_t index) {
    advance_to(e, out, reached, e->unwinding.stated.items[index].place);
    put_text(out, e->unwinding.stated.items[index].bytes);
}

static Text encode_steps(const Emitter *e, Arena *arena) {
    enum { USUAL_SIZE = 64 };
    const Unwinding *unwinding = &e->unwinding;
    Buffer out = {.arena = e->arena};
    RESERVE(e->arena, out, USUAL_SIZE);
    uint32_t reached = final_offset(e, e->labels.items[e->symbol_label]);
    uint32_t stated = 0;
    for (uint32_t i = 0; i < unwinding->steps.count; i++) {
        while (stated < unwinding->stated.count && unwinding->stated.items[stated].steps_before == i)
            put_stated(e, &out, &reached, stated++);
        Cfi cfi = translate_step(e->target, &unwinding->steps.items[i]);
        if (cfi.op == CFI_NOTHING) continue;
        advance_to(e, &out, &reached, unwinding->steps.items[i].place);
        put_instruction(&out, cfi);
    }
    while (stated < unwinding->stated.count) put_stated(e, &out, &reached, stated++);
    return arena_text(arena, buffer_text(&out));
}

static AssembledFrame *encode_frames(const Emitter *e, Arena *arena) {
    const Unwinding *unwinding = &e->unwinding;
    AssembledFrame *encoded = NEW_UNSET(arena, AssembledFrame, unwinding->frames.count);
    for (uint32_t i = 0; i < unwinding->frames.count; i++) {
        const StatedFrame *frame = &unwinding->frames.items[i];
        uint32_t end = i + 1 < unwinding->frames.count ? frame[1].first_step : unwinding->stated.count;
        uint32_t reached = final_offset(e, e->labels.items[frame->start_label]);
        uint32_t size = final_offset(e, e->labels.items[frame->end_label]) - reached;
        Buffer out = {.arena = e->arena};
        for (uint32_t step = frame->first_step; step < end; step++) put_stated(e, &out, &reached, step);
        encoded[i] = (AssembledFrame){frame->start_label, size, arena_text(arena, buffer_text(&out))};
    }
    return encoded;
}

static bool needs_table(const MachineFunction *code) {
    return may_be_unwound(code->function->global) || code->function->module->dwarf_version;
}

static void emit_tables(Emitter *e, const CallSites *calls) {
    const Global *function = e->function->global;
    if (!function->personality) return;
    const Ref *cells = emit_type_cells(e);
    switch_section(e, section_beside(e->arena, e->options, function, CONTENT_EXCEPTION_TABLE));
    emit_exception_data(e, calls, cells);
}

const UnwindFormat dwarf_unwind_format = {
    .needs_table = needs_table,
    .needs_personality_cell = true,
    .print_function_start = print_function_start,
    .print_step = print_step,
    .print_function_end = print_function_end,
    .encode_steps = encode_steps,
    .encode_frames = encode_frames,
    .cfi_data_factor = CFI_DATA_FACTOR,
    .build_table = build_frame_table,
    .emit_tables = emit_tables,
};
