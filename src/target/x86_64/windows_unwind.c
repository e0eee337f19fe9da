/* Turns unwind steps into Windows' tables (Microsoft's "x64 exception handling"), as directives or as bytes. They
 * describe only the prologue. Each function that has one gets a record in each of two sections:
 *
 *     .pdata    the function's start          .xdata    version and flags, the prologue's size, the number of slots,
 *               its end                                 and the frame pointer
 *               its record in .xdata                    slots of two bytes, for each step from the last to the first
 *                                                       the personality routine, and after it the exception table
 *
 * Every address is an offset from the start of the executable or library. */
#include "dwarf/unwind.h"
#include "object/coff_format.h"
#include "target/x86_64/windows.h"

#include <assert.h>

enum { FIELD_SIZE = 4, SLOT_SIZE = 2, WORD = 8, VECTOR_SIZE = 16 };

/* Microsoft's routines read tables of another form, and have nothing to do without funclets. */
static bool has_funclet_personality(const Function *function) {
    Ref routine = evaluate_constant(function->trap, function->global->personality).plus;
    Text name = module_global(function->module, routine.owner)->name;
    return is_word_of("__CxxFrameHandler3 __CxxFrameHandler4 __C_specific_handler ProcessCLRException", name);
}

bool x86_has_handler(const Function *function) {
    return function->global->personality && !has_funclet_personality(function);
}

/* Even a function that no exception passes needs its table, since longjmp unwinds too. */
static bool needs_table(const MachineFunction *code) {
    FOR_EACH(inst, code->frame.prologue)
        if (inst->op != M_UNWIND) return true;
    return false;
}

static bool has_handler(const Emitter *e) { return e->unwinding.is_wanted && x86_has_handler(e->function); }

static Ref personality_of(const Emitter *e) {
    return evaluate_constant(e->arena->trap, e->function->global->personality).plus;
}

static void print_function_start(Emitter *e) {
    put_string(&e->text, "\t.seh_proc ");
    print_global(&e->text, e->function->global);
    put_byte(&e->text, '\n');
    if (!has_handler(e)) return;
    put_string(&e->text, "\t.seh_handler ");
    print_symbol(e, &e->text, with_modifier(personality_of(e), EXACT_SYMBOL));
    put_string(&e->text, ", @unwind, @except\n");
}

/* Where a vector register is saved, from the frame pointer or else from the stack pointer. */
static uint32_t saved_offset(const NotedStep *step) { return (uint32_t)(step->before.offset + step->bytes); }

static void print_step(Emitter *e, const NotedStep *step) {
    Buffer *out = &e->text;
    const char *reg = step->reg == NO_REGISTER ? NULL : x86_sized_register_name(step->reg, 64);
    leave_intel_syntax(e);
    if (step->kind == UNWIND_LOWERED && reg)
        put_format(out, "\t.seh_pushreg %%%s\n", reg);
    else if (step->kind == UNWIND_LOWERED)
        put_format(out, "\t.seh_stackalloc %d\n", step->bytes);
    else if (step->kind == UNWIND_BASED)
        put_format(out, "\t.seh_setframe %%%s, 0\n", reg);
    else if (step->kind == UNWIND_SAVED)
        put_format(out, "\t.seh_savexmm %%%s, %u\n", reg, saved_offset(step));
    else
        put_string(out, "\t.seh_endprologue\n");
}

/* The address that a call returns to must lie within the function. */
static void end_code(Emitter *e) {
    const MInst *last = &e->code->insts[e->code->count - 1];
    if (!(e->infos[last->op].traits & INSTR_ENDS)) emit_bare(e, X86_INT3);
}

/* With a handler, the exception table is still to come. */
static void print_function_end(Emitter *e) {
    if (!has_handler(e)) put_string(&e->text, "\t.seh_endproc\n");
}

/* A slot has the offset of the instruction's end, an operation, and a small operand. A larger operand takes one more
 * slot where it can be divided by `unit` to fit, and two otherwise. */
typedef enum Operation {
    PUSH_REGISTER = 0,
    ALLOCATE_LARGE = 1,
    ALLOCATE_SMALL = 2,
    SET_FRAME_POINTER = 3,
    SAVE_VECTOR = 8,
    SAVE_FAR_VECTOR = 9
} Operation;

static void put_operation(Buffer *out, Operation operation, unsigned operand) {
    put_byte(out, operation | operand << 4);
}
static bool fits_slot(uint32_t bytes, unsigned unit) { return bytes / unit <= UINT16_MAX; }

static void put_large_operand(Buffer *out, uint32_t bytes, unsigned unit) {
    assert(bytes % unit == 0);
    if (fits_slot(bytes, unit))
        put_little(out, bytes / unit, SLOT_SIZE);
    else
        put_little(out, bytes, (size_t)2 * SLOT_SIZE);
}

static void put_step(Buffer *out, const NotedStep *step, uint32_t offset) {
    enum { LARGEST_SMALL = 128 };
    uint32_t bytes = (uint32_t)step->bytes;
    put_byte(out, offset);
    if (step->kind == UNWIND_BASED) {
        put_operation(out, SET_FRAME_POINTER, 0);
    } else if (step->kind == UNWIND_SAVED) {
        put_operation(out, fits_slot(saved_offset(step), VECTOR_SIZE) ? SAVE_VECTOR : SAVE_FAR_VECTOR,
                      step->reg - XMM0);
        put_large_operand(out, saved_offset(step), VECTOR_SIZE);
    } else if (step->reg != NO_REGISTER) {
        put_operation(out, PUSH_REGISTER, step->reg);
    } else if (bytes <= LARGEST_SMALL) {
        put_operation(out, ALLOCATE_SMALL, bytes / WORD - 1);
    } else {
        put_operation(out, ALLOCATE_LARGE, !fits_slot(bytes, WORD));
        put_large_operand(out, bytes, WORD);
    }
}

static void emit_image_offset(Emitter *e, Ref target) {
    emit_value(e, (LinkValue){.plus = with_modifier(target, IMAGE_OFFSET)}, FIELD_SIZE);
}

/* From the function's start to a step. The piece's gaps have their sizes, if any lies between. */
static uint32_t offset_of(const Emitter *e, const NotedStep *step) {
    return final_offset(e, step->place) - final_offset(e, e->labels.items[e->symbol_label]);
}

static void emit_prologue_record(Emitter *e) {
    enum { VERSION = 1, HANDLES_EXCEPTIONS = 1 << 3, HANDLES_UNWINDING = 1 << 4, SLOT_COUNT = 2 };
    const NotedStep *end = &LAST(e->unwinding.steps);
    assert(end->kind == UNWIND_COMPLETE);
    if (end->place.gaps) size_gaps(e, e->pieces.items[0]);
    if (offset_of(e, end) > UINT8_MAX)
        fail(e->arena->trap, "a prologue that ends more than 255 bytes into its function is not supported for Windows");
    Buffer *out = &e->piece->bytes;
    uint32_t start = out->count;
    put_byte(out, VERSION | (has_handler(e) ? HANDLES_EXCEPTIONS | HANDLES_UNWINDING : 0));
    put_byte(out, offset_of(e, end));
    put_byte(out, 0);
    put_byte(out, e->code->frame.has_frame_pointer ? RBP : 0);
    for (const NotedStep *step = end; step > e->unwinding.steps.items; step--)
        put_step(out, step - 1, offset_of(e, step - 1));
    out->items[start + SLOT_COUNT] = (uint8_t)((out->count - start - FIELD_SIZE) / SLOT_SIZE);
    put_padding(out, FIELD_SIZE);
}

static void print_handler_data(Emitter *e, const CallSites *calls, const Ref *cells) {
    SectionSpec code = e->pieces.items[0]->section;
    switch_section(e, code);
    put_string(&e->text, "\t.seh_handlerdata\n");
    emit_exception_data(e, calls, cells);
    switch_section(e, code);
    put_string(&e->text, "\t.seh_endproc\n");
}

static void switch_to_table(Emitter *e, const char *stem) {
    SectionSpec joined = {.name = text_of(stem), .flags = SECTION_LOADED};
    const SectionSpec *code = &e->pieces.items[0]->section;
    switch_section(e, e->module->is_in_memory ? joined : coff_unwind_section(e->arena, e->module, code, stem));
    emit_alignment(e, FIELD_SIZE);
}

static void emit_tables(Emitter *e, const CallSites *calls) {
    if (calls->sites.count && !has_handler(e) && e->unwinding.is_wanted)
        fail(e->arena->trap,
             "a landing pad with one of Microsoft's personalities, which need funclets, is not supported");
    if (!e->unwinding.is_wanted) return;
    const Ref *cells = has_handler(e) ? emit_type_cells(e) : NULL;
    if (e->as_text) {
        if (has_handler(e)) print_handler_data(e, calls, cells);
        return;
    }
    switch_to_table(e, ".xdata");
    Ref record = label_here(e);
    emit_prologue_record(e);
    if (has_handler(e)) {
        emit_image_offset(e, personality_of(e));
        emit_exception_data(e, calls, cells);
    }
    switch_to_table(e, x86_windows_unwind.list_section);
    emit_image_offset(e, own_label(e, e->symbol_label));
    emit_image_offset(e, own_label(e, e->end_label));
    emit_image_offset(e, record);
}

const UnwindFormat x86_windows_unwind = {
    .needs_table = needs_table,
    .print_function_start = print_function_start,
    .print_step = print_step,
    .end_code = end_code,
    .print_function_end = print_function_end,
    .list_section = ".pdata",
    .emit_tables = emit_tables,
};
