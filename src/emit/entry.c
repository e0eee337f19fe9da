/* What tools and hardening put around a function's first instruction, and before it leaves. Each part is optional:
 *
 *             prefix data
 *             KCFI's hash of its type
 *             no-ops to patch
 *             UBSan's signature and type
 *     symbol: the same, in the form of clang 16 and earlier
 *             prologue data
 *             the mark of a branch target
 *             a no-op that a jump may replace
 *             no-ops to patch
 *             the call of __fentry__
 */
#include "emit/walk.h"
#include "mir/effects.h"

static void emit_nops(Emitter *e, uint32_t count) {
    if (!e->walk->patch_area.kind) e->walk->patch_area = label_here(e);
    for (uint32_t i = 0; i < count; i++) emit_bare(e, e->target->hardening->nop_opcode);
}

/* UBSan finds a function's type by a signature beside it: before the function, or up to clang 16 at its start, where
 * the signature is also a jump over the rest. */
typedef enum CheckedPlace { UNCHECKED, CHECKED_BEFORE_SYMBOL, CHECKED_AT_SYMBOL } CheckedPlace;

/* The older form gives the type as a global, and the newer one as a hash. */
static CheckedPlace place_of_checked_type(const Function *function) {
    const Constant *signature = function->checked_type[0];
    const Constant *type = function->checked_type[1];
    if (!signature || !type) return UNCHECKED;
    return type->kind == CONSTANT_GLOBAL ? CHECKED_AT_SYMBOL : CHECKED_BEFORE_SYMBOL;
}

static void emit_checked_type(Emitter *e, CheckedPlace place) {
    LinkValue type = evaluate_constant(e->arena->trap, e->function->checked_type[1]);
    LinkValue signature = evaluate_constant(e->arena->trap, e->function->checked_type[0]);
    if (place == CHECKED_AT_SYMBOL) type.minus = label_here(e);
    emit_value(e, signature, sizeof(uint32_t));
    emit_value(e, type, sizeof(uint32_t));
}

/* Callers look for the hash just before the function, or before its no-ops. */
static void mark_type(Emitter *e, uint64_t alignment) {
    if (!e->target->hardening->mark_type) fail(e->arena->trap, "KCFI is not supported for this target");
    if (e->function->global->has_type_hash && place_of_checked_type(e->function) == CHECKED_BEFORE_SYMBOL)
        fail(e->arena->trap, "KCFI is not supported together with UBSan's check of a function's type");
    e->target->hardening->mark_type(e, alignment);
}

void emit_before_symbol(Emitter *e, uint64_t alignment) {
    const Global *global = e->function->global;
    if (global->prefix) emit_constant(e, global->prefix);
    if (e->as_text) flush_data(e);
    if (UNLIKELY(global->has_type_hash || e->module->checks_call_types)) mark_type(e, alignment);
    if (global->options->nops_before) emit_nops(e, global->options->nops_before);
    if (place_of_checked_type(e->function) == CHECKED_BEFORE_SYMBOL) emit_checked_type(e, CHECKED_BEFORE_SYMBOL);
}

void emit_entry(Emitter *e) {
    const Global *global = e->function->global;
    const FunctionOptions *options = global->options;
    if (place_of_checked_type(e->function) == CHECKED_AT_SYMBOL) emit_checked_type(e, CHECKED_AT_SYMBOL);
    if (global->prologue) emit_constant(e, global->prologue);
    if (e->as_text) flush_data(e);
    if (options->marks_branch_targets) e->target->hardening->mark_entry(e);
    if (options->is_redirectable) emit_assembly_text(e, text_of(e->target->hardening->redirectable_nop));
    if (options->nops_after) emit_nops(e, options->nops_after);
    if (options->calls_fentry) emit_assembly_text(e, TEXT("\tcall __fentry__@PLT\n"));
}

void list_patch_area(Emitter *e) {
    const Global *global = e->function->global;
    unsigned size = e->module->layout.pointer_bits / 8;
    switch_section(e, (SectionSpec){.name = global->options->patch_section,
                                    .flags = SECTION_LOADED | SECTION_WRITABLE | SECTION_LINKED,
                                    .linked_to = e->owner + 1,
                                    .comdat = global->comdat});
    emit_alignment(e, size);
    emit_value(e, (LinkValue){.plus = e->walk->patch_area}, size);
}

void note_type_trap(Emitter *e) { PUSH(e->arena, e->walk->type_traps, label_here(e).index); }

void list_type_traps(Emitter *e) {
    switch_section(e, (SectionSpec){.name = TEXT(".kcfi_traps"),
                                    .flags = SECTION_LOADED | SECTION_LINKED,
                                    .linked_to = e->owner + 1,
                                    .comdat = e->function->global->comdat});
    FOR_EACH(trap, e->walk->type_traps)
        emit_value(e, (LinkValue){.plus = own_label(e, *trap), .minus = label_here(e)}, sizeof(int32_t));
}

/* Those that the function writes, and those that it only reads, such as its arguments. */
static RegSet registers_used(const MachineFunction *code) {
    RegSet used = code->written | code->target->registers->scratch_registers;
    if (code->function->global->options->probe_size) used |= REG_BIT(probe_register(code->function));
    FOR_EACH(argument, code->function->signature->arguments)
        if (argument->reg < STACKED_REGISTER) used |= REG_BIT(argument->reg);
    return used;
}

void zero_registers(Emitter *e, const MInst *exit) {
    const Target *target = e->target;
    unsigned which = e->function->global->options->zeroed_registers;
    RegSet scratch = target->registers->scratch_registers;
    RegSet needed = preserved_registers(e->function, e->function->signature) | registers_read(e->code, exit) |
                    (target->registers->reserved_registers(e->function) & ~scratch);
    RegSet chosen = (target->abi->call_clobbers | scratch) & ~needed;
    if (which & ZERO_ONLY_USED) chosen &= registers_used(e->code);
    if (which & ZERO_ONLY_GENERAL)
        chosen &= target->registers->classes[class_of(e->function, e->function->address_type)].registers;
    if (which & ZERO_ONLY_ARGUMENTS) chosen &= target->hardening->argument_registers;
    target->hardening->zero_registers(e, exit, chosen, which == ZERO_SOME);
}
