/* Checks a module's flags (!llvm.module.flags), and turns them and the options into fields of the Module. */
#include "code/object_format.h"
#include "driver/prepare.h"
#include "settings/settings.h"

int64_t flag_number(const Module *module, const char *key) {
    const ModuleFlag *flag = find_module_flag(module, key);
    return flag ? flag->number : 0;
}

static Text flag_text(const Module *module, const char *key) {
    const ModuleFlag *flag = find_module_flag(module, key);
    return flag ? flag->text : TEXT("");
}

/* Whether the text can stand in assembly without quotes. */
static bool is_plain_symbol(Text symbol) {
    for (size_t i = 0; i < symbol.size; i++)
        if (!is_letter(symbol.data[i]) && !is_digit(symbol.data[i]) && symbol.data[i] != '_') return false;
    return true;
}

/* Settles where the stack protector finds its guard value: in a variable, or at an offset from a register.
 * `module->guard` stays empty where that is the target's usual place. */
static void place_guard(Module *module) {
    const Target *target = module->target;
    Text kind = flag_text(module, "stack-protector-guard");
    const ModuleFlag *offset = find_module_flag(module, "stack-protector-guard-offset");
    StackGuard guard = {.reg = flag_text(module, "stack-protector-guard-reg"),
                        .symbol = flag_text(module, "stack-protector-guard-symbol"),
                        .offset = offset ? (int32_t)offset->number : target->platform->guard_offset};
    /* Only Linux keeps a guard beside the thread pointer. */
    bool has_thread_guard = target->platform->guard_offset && is_for_linux(module->triple);
    bool is_global = kind.size ? text_is(kind, "global") : !has_thread_guard;
    if (is_global) {
        bool is_usual = !kind.size && !target->platform->guard_offset;
        if (guard.symbol.size)
            module->guard.symbol = guard.symbol;
        else if (target->platform->guard_symbol)
            module->guard.symbol = text_of(target->platform->guard_symbol);
        else if (!is_usual)
            module->guard.symbol = TEXT("__stack_chk_guard");
        return;
    }
    if (!guard.reg.size && module->code_model == CODE_MODEL_KERNEL && target->platform->kernel_guard_register)
        guard.reg = text_of(target->platform->kernel_guard_register);
    if (target->platform->guard_offset && !guard.reg.size && !guard.symbol.size && !offset) return;
    const char *registers = target->platform->guard_registers;
    if (!guard.reg.size && registers) guard.reg = word_at(registers, 0);
    if (!registers || !is_word_of(registers, guard.reg) || !is_plain_symbol(guard.symbol))
        fail(module->arena->trap, "the stack guard '%.*s' in '%.*s%.*s' is not supported for this target",
             TEXT_ARG(kind), TEXT_ARG(guard.reg), TEXT_ARG(guard.symbol));
    module->guard = guard;
}

static void check_abi_name(const Module *module, Text name) {
    const char *own = module->target->platform->abi_names;
    if (own && !is_word_of(own, name))
        fail(module->arena->trap, "the ABI '%.*s' is not supported; lathe has only: %s", TEXT_ARG(name), own);
}

static void check_module_flag(const Module *module, const ModuleFlag *flag) {
    Trap *trap = module->arena->trap;
    if (text_is(flag->key, "target-abi")) check_abi_name(module, flag->text);
    const Setting *setting = find_setting(&module_flags, flag->key);
    if (!setting) return;
    Text value = flag->text.size ? flag->text : arena_format(module->arena, "%lld", (long long)flag->number);
    if (allows_value(setting, value)) return;
    if (setting->verdict == HONOURED)
        fail(trap, "the value '%.*s' of the module flag '%.*s' is not supported", TEXT_ARG(value), TEXT_ARG(flag->key));
    fail(trap, "the module flag '%.*s' is not supported", TEXT_ARG(flag->key));
}

/* The flag counts from the tiny model, for which small code serves. So it does for any in the JIT, which keeps a module
 * together. */
static void choose_code_model(Module *module, const CompileOptions *options) {
    uint64_t stated = options->code_model ? options->code_model : (uint64_t)flag_number(module, "Code Model");
    CodeModel model = stated && !module->is_in_memory ? MIN(stated - 1, CODE_MODEL_LARGE) : CODE_MODEL_SMALL;
    if (model == CODE_MODEL_MEDIUM && module->target->platform->small_serves_medium) model = CODE_MODEL_SMALL;
    if (model != CODE_MODEL_SMALL && !(module->target->platform->larger_code_models >> model & 1))
        fail(module->arena->trap, "the %.*s code model is not supported for this target",
             TEXT_ARG(word_at(CODE_MODEL_NAMES, model)));
    module->code_model = model;
    module->is_all_in_reach = model == CODE_MODEL_SMALL;
    module->large_data_size = options->states_large_data_size ? options->large_data_size
                                                              : (uint64_t)flag_number(module, "Large Data Threshold");
}

static void choose_stack_alignment(Module *module) {
    enum { LARGEST = 4096 };
    uint64_t stated = (uint64_t)flag_number(module, "override-stack-alignment");
    if (!stated || stated == module->stack_alignment) return;
    StatedAlignment treatment = module->target->platform->stated_alignment;
    if (treatment == STATED_ALIGNMENT_REFUSED || !is_power_of_two(stated) || stated > LARGEST)
        fail(module->arena->trap, "a stack alignment of %llu is not supported for this target",
             (unsigned long long)stated);
    if (treatment == STATED_ALIGNMENT_ENFORCED)
        module->body_alignment = (unsigned)stated;
    else
        module->stack_alignment = MAX((unsigned)stated, module->layout.pointer_bits / 8U);
}

void apply_module_flags(Module *module, const CompileOptions *options) {
    FOR_EACH(flag, module->flags) check_module_flag(module, flag);
    if (options->abi_name) check_abi_name(module, text_of(options->abi_name));
    choose_code_model(module, options);
    place_guard(module);
    choose_stack_alignment(module);
    module->marks_branch_targets =
        flag_number(module, "branch-target-enforcement") || flag_number(module, "cf-protection-branch");
    module->has_shadow_stack = flag_number(module, "cf-protection-return");
    module->checks_call_types = flag_number(module, "kcfi");
    module->pads_thunk_calls = flag_number(module, "indirect_branch_cs_prefix");
    module->signs_saved_return = flag_number(module, "sign-return-address");
    module->signs_any_return = flag_number(module, "sign-return-address-all");
    module->signs_with_b_key = flag_number(module, "sign-return-address-with-bkey");
    module->optimizes = options->optimizes;
    module->runs_optimizer = options->optimizes && options->optimizes_ir;
    module->has_remarks = module->runs_optimizer && (options->explains_calls || options->explains_loops);
    module->allows_interposition = flag_number(module, "SemanticInterposition");
    module->guarantees_tail_calls = options->guarantees_tail_calls;
    module->keeps_library_calls = options->keeps_library_calls;
    module->traps_unreachable = options->traps_unreachable;
    module->trap_function = text_of(options->trap_function);
    module->function_alignment = options->function_alignment;
    module->is_pic = options->relocation == RELOCATION_PIC;
    module->small_data_size =
        module->is_pic || !module->target->platform->has_small_data ? 0 : options->small_data_size;
    module->is_pie = module->is_in_memory || flag_number(module, "PIE Level");
    module->runtime_uses_got = flag_number(module, "RtLibUseGOT");
}

void note_module_protections(Module *module) {
    Protections protections = {
        .marks_branch_targets = module->marks_branch_targets,
        .guards_returns = module->signs_saved_return || module->has_shadow_stack,
        .keeps_guarded_stack = flag_number(module, "guarded-control-stack"),
    };
    if (object_format(module)->note_protections) object_format(module)->note_protections(module, protections);
}
