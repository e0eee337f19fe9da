/* Emits a function whose registers are allocated and whose frame is built. Its unit gets, in this order:
 *
 *     in the section of code    what tools put around its entry (entry.c), its prologue, and its body (body.c)
 *     among the constants       its pool of constants, and its jump tables
 *     in sections of their own  the address of its patch area, its frame's size, and its tables for unwinding
 */
#include "code/object_format.h"
#include "dwarf/debug.h"
#include "emit/walk.h"

#include <assert.h>

/* Makes about enough room, so that the piece seldom has to grow. */
static void reserve_code(Emitter *e) {
    enum { USUAL_INSTRUCTION_SIZE = 4, USUAL_OTHER_FIXUPS = 4 };
    RESERVE(e->arena, e->piece->bytes, (size_t)e->code->count * USUAL_INSTRUCTION_SIZE + LONGEST_INSTRUCTION);
    RESERVE(e->arena, e->piece->gaps, e->function->layout.count);
    RESERVE(e->arena, e->piece->fixups, e->code->lists.count + USUAL_OTHER_FIXUPS);
}

/* No function is at an odd address, which in a C++ pointer to a member would mean a virtual function. */
static uint64_t function_alignment(const Emitter *e) {
    uint64_t alignment = e->target->costs->function_alignment;
    if (function_flags(e->function) & ATTR_OPTSIZE) alignment = MAX(e->target->encoder->instruction_alignment, 2U);
    if (e->target->encoder->least_alignment)
        alignment = MAX(alignment, e->target->encoder->least_alignment(e->function->features));
    return MAX(MAX(e->function->global->alignment, e->module->function_alignment), alignment);
}

/* The address of a block that was dropped may still be taken. It becomes that of the function's end. */
static void bind_dropped_blocks(Emitter *e) {
    const Function *function = e->function;
    if (!function->optimizes && function->layout.count >= function->blocks.count) return;
    for (BlockId id = 0; id < function->blocks.count; id++)
        if (!is_label_bound(e, id)) bind_label(e, id);
}

static void emit_code(Emitter *e) {
    const Global *global = e->function->global;
    const UnwindFormat *unwinding = unwind_format(e->module);
    bool needs_unwinding = unwinding->needs_table(e->code);
    switch_section(e, section_of_global(e->arena, e->options, global, CONTENT_CODE));
    reserve_code(e);
    emit_alignment(e, function_alignment(e));
    emit_before_symbol(e, function_alignment(e));

    begin_symbol(e);
    if (needs_unwinding) begin_unwinding(e);
    if (global->personality || e->options->choices.lists_stack_sizes)
        e->walk->calls.function_start = label_here(e).index;
    if (is_traced(e)) start_trace(e);

    emit_entry(e);
    if (e->function->frame_block == ENTRY_BLOCK) emit_prologue(e);
    emit_body(e);
    leave_intel_syntax(e);

    if (is_traced(e)) trace_gap(e);
    if (needs_unwinding && unwinding->end_code) unwinding->end_code(e);
    bind_dropped_blocks(e);
    if (global->personality) e->walk->calls.function_end = label_here(e).index;
    end_symbol(e);
    if (needs_unwinding) end_unwinding(e);
}

static void emit_jump_table(Emitter *e, const JumpTable *table) {
    bool is_absolute = has_kernel_addresses(e->function);
    unsigned size = is_absolute ? store_size(e->function->address_type) : sizeof(int32_t);
    Ref origin = is_absolute ? (Ref){0} : own_label(e, table->label);
    const Block *block = block_of(e->function, table->block);
    const BlockId *successors = successors_of(e->function, block);
    emit_alignment(e, size);
    bind_label(e, table->label);
    for (uint32_t i = 0; i < block->successor_count; i++)
        emit_value(e, (LinkValue){.plus = own_label(e, successors[i]), .minus = origin}, size);
}

static void emit_tables(Emitter *e) {
    const MachineFunction *code = e->code;
    if (!code->pool.count && !code->tables.count) return;
    /* Where code may be far from all data, they stay behind the function. */
    if (!has_spread_code(e->module))
        switch_section(e, section_beside(e->arena, e->options, code->function->global, CONTENT_CONSTANT));
    FOR_EACH(entry, code->pool) {
        emit_alignment(e, entry->size);
        bind_label(e, entry->label);
        put_bytes(&e->piece->bytes, entry->bytes, entry->size);
    }
    FOR_EACH(table, code->tables) emit_jump_table(e, table);
}

/* A frame that grows at run time has no entry. */
static void list_stack_size(Emitter *e) {
    if (e->function->has_dynamic_stack) return;
    switch_section(e, (SectionSpec){.name = text_of(object_format(e->module)->stack_sizes_section),
                                    .flags = SECTION_LINKED,
                                    .linked_to = e->owner + 1,
                                    .comdat = e->function->global->comdat});
    emit_value(e, (LinkValue){.plus = own_label(e, e->walk->calls.function_start)}, e->module->layout.pointer_bits / 8);
    put_uleb128(&e->piece->bytes, frame_size_of(e->code));
}

void emit_function(Emitter *e, MachineFunction *code) {
    enum { USUAL_OTHER_LABELS = 4 };
    const Global *global = code->function->global;
    assert(code->is_allocated && !e->labels.count);
    e->function = code->function;
    e->code = code;
    e->walk = NEW(e->arena, FunctionWalk);
    /* The code's own labels keep their numbers. */
    START_ZEROED(e->arena, e->labels, code->label_count, USUAL_OTHER_LABELS);
    if (global->personality) e->exception_table = new_label(e);

    if (e->options->is_address_taken) note_addresses_in_code(e);
    emit_code(e);
    emit_tables(e);
    if (e->walk->patch_area.kind) list_patch_area(e);
    if (e->walk->type_traps.count) list_type_traps(e);
    if (e->options->choices.lists_stack_sizes) list_stack_size(e);
    unwind_format(e->module)->emit_tables(e, &e->walk->calls);
}
