/* Finds the globals whose address is *significant*: the program may compare it, so a linker that folds equal sections
 * must leave theirs apart. Calling a function does not make its address so. */
#include "code/emitter.h"

void note_address_taken(const OutputOptions *options, Ref ref) {
    if (options->is_address_taken && ref.kind == REF_GLOBAL)
        atomic_store_explicit(&options->is_address_taken[ref.owner], true, memory_order_relaxed);
}

/* A call that first loads its target into a register counts too, which is only cautious. */
void note_addresses_in_code(const Emitter *e) {
    const MachineFunction *code = e->code;
    for (const MInst *inst = code->insts; inst < code->insts + code->count; inst++)
        if (inst->ref.kind == REF_GLOBAL && !(inst->flags & M_HAS_LIST) && !(e->infos[inst->op].traits & INSTR_BRANCH))
            note_address_taken(e->options, inst->ref);
    FOR_EACH(list, code->lists) {
        if (!list->signature->asm_plan) continue;
        FOR_EACH(argument, list->signature->asm_plan->arguments) note_address_taken(e->options, argument->ref);
    }
}

/* Assembly may do anything with what these lists name. */
static void note_listed(const OutputOptions *options, Text name) {
    const Global *list = find_global(options->module, name);
    if (!list || !list->value || list->value->kind != CONSTANT_LIST) return;
    for (uint32_t i = 0; i < list->value->count; i++)
        note_address_taken(options, evaluate_constant(options->module->arena->trap, list->value->operands[i]).plus);
}

/* The fast tier does not look at the uses, and takes every function's address for significant. */
IndexVector list_significant_globals(const OutputOptions *options) {
    const Module *module = options->module;
    note_listed(options, TEXT("llvm.used"));
    note_listed(options, TEXT("llvm.compiler.used"));
    IndexVector significant = {0};
    for (GlobalId id = 0; id < module->globals.count; id++) {
        const Global *global = module_global(module, id);
        if (global->has_unnamed_address || !global->kind || global->is_intrinsic || global->tls_model) continue;
        bool is_only_called =
            global->kind == GLOBAL_FUNCTION && options->is_address_taken && !options->is_address_taken[id];
        if (!is_only_called) PUSH(module->arena, significant, id);
    }
    return significant;
}
