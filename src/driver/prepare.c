#include "driver/prepare.h"
#include "driver/targets.h"
#include "dwarf/debug.h"

#include "code/object_format.h"
#include "import/intrinsics.h"

static void check_system(Trap *trap, Text triple) {
    Text part = refused_triple_part(triple);
    if (part.size)
        fail(trap,
             "the target '%.*s' is not supported: lathe writes ELF for Linux or for no system, and not for '%.*s'",
             TEXT_ARG(triple), TEXT_ARG(part));
}

/* Returns the item of the module's data layout that does not fit the target, or nothing. */
static Text unfit_layout_item(const Module *module) {
    for (Text rest = module->layout_string; rest.size;) {
        Text item = text_split(&rest, '-'), size = item;
        uint64_t bits = 0;
        bool is_other_pointer = (text_strip(&size, "p:") || text_strip(&size, "p0:")) &&
                                text_to_number(text_split(&size, ':'), 10, &bits) &&
                                bits != module->layout.pointer_bits;
        if (text_is(item, "E") || is_other_pointer) return item;
    }
    return (Text){0};
}

/* The module's own layout holds unless -mtriple moves the module to another kind of machine. */
static void read_data_layout(Module *module, const CompileOptions *options) {
    Text own_triple = module->triple;
    Text unfit = unfit_layout_item(module);
    if (options->triple && !text_is(own_triple, options->triple)) {
        Text architecture = text_split(&own_triple, '-');
        const Target *own = architecture.size ? find_target(architecture) : host_target();
        if (own != module->target || unfit.size) return;
    }
    if (unfit.size) fail(module->arena->trap, "the data layout's '%.*s' does not fit the target", TEXT_ARG(unfit));
    /* Before LLVM 18 an i128 had the alignment of an i64, and front ends laid out their structs for that. */
    if (module->layout_string.size && !text_contains(module->layout_string, "i128:128"))
        module->layout.i128_alignment = 8;
}

void choose_target(Module *module, void *context) {
    const CompileOptions *options = context;
    Trap *trap = module->arena->trap;
    Text triple = options->triple ? text_of(options->triple) : module->triple, rest = triple;
    Text architecture = options->architecture ? text_of(options->architecture) : text_split(&rest, '-');
    const Target *target = module->target = architecture.size ? find_target(architecture) : host_target();
    if (!target)
        fail(trap, "unknown target '%.*s'; 'lathe --version' lists the targets",
             TEXT_ARG(options->architecture || !triple.size ? architecture : triple));
    check_system(trap, triple);
    module->is_in_memory = options->output == OUTPUT_IN_MEMORY;
    if (module->is_in_memory && target != host_target())
        fail(trap, "the JIT cannot run code for '%.*s' on this machine", TEXT_ARG(architecture));
    module->layout = target->platform->layout;
    module->stack_alignment = target->frame->stack_alignment;
    read_data_layout(module, options);
    module->triple = triple;
    FeatureSet features = 0;
    if (options->cpu && !target->cpus->cpu_features(text_of(options->cpu), &features))
        fail(trap, "unknown CPU '%s' for this target", options->cpu);
}

static int64_t flag_number(const Module *module, const char *key) {
    const ModuleFlag *flag = find_module_flag(module, key);
    return flag ? flag->number : 0;
}

static Text flag_text(const Module *module, const char *key) {
    const ModuleFlag *flag = find_module_flag(module, key);
    return flag ? flag->text : TEXT("");
}

static void place_guard(Module *module) {
    const Target *target = module->target;
    Text kind = flag_text(module, "stack-protector-guard");
    const ModuleFlag *offset = find_module_flag(module, "stack-protector-guard-offset");
    StackGuard guard = {flag_text(module, "stack-protector-guard-reg"),
                        flag_text(module, "stack-protector-guard-symbol"),
                        offset ? (int32_t)offset->number : target->platform->guard_offset};
    /* Only Linux keeps a guard beside the thread pointer. */
    bool has_thread_guard = target->platform->guard_offset && is_for_linux(module->triple);
    bool is_global = kind.size ? text_is(kind, "global") : !has_thread_guard;
    if (is_global) {
        bool is_usual = !kind.size && !target->platform->guard_offset;
        if (guard.symbol.size)
            module->guard.symbol = guard.symbol;
        else if (!is_usual)
            module->guard.symbol = TEXT("__stack_chk_guard");
        return;
    }
    if (target->platform->guard_offset && !guard.reg.size && !guard.symbol.size && !offset) return;
    if (!guard.reg.size && target->platform->guard_registers) guard.reg = word_at(target->platform->guard_registers, 0);
    bool is_plain = true;
    for (size_t i = 0; i < guard.symbol.size; i++)
        is_plain &= is_letter(guard.symbol.data[i]) || is_digit(guard.symbol.data[i]) || guard.symbol.data[i] == '_';
    if (!target->platform->guard_registers || !is_word_of(target->platform->guard_registers, guard.reg) || !is_plain)
        fail(module->arena->trap, "the stack guard '%.*s' in '%.*s%.*s' is not supported for this target",
             TEXT_ARG(kind), TEXT_ARG(guard.reg), TEXT_ARG(guard.symbol));
    module->guard = guard;
}

static void check_module_flag(const Module *module, const ModuleFlag *flag) {
    enum { SMALL_CODE_MODEL = 1, LARGE_CODE_MODEL = 4 };
    Trap *trap = module->arena->trap;
    if (text_is(flag->key, "Code Model") && flag->number > SMALL_CODE_MODEL)
        fail(trap, "the %.*s code model is not supported",
             TEXT_ARG(word_at("tiny small kernel medium large", (unsigned)MIN(flag->number, LARGE_CODE_MODEL))));
    const Setting *setting = find_setting(&module_flags, flag->key);
    if (!setting) return;
    Text value = flag->text.size ? flag->text : arena_format(module->arena, "%lld", (long long)flag->number);
    if (allows_value(setting, value)) return;
    if (setting->verdict == HONOURED)
        fail(trap, "the value '%.*s' of the module flag '%.*s' is not supported", TEXT_ARG(value), TEXT_ARG(flag->key));
    fail(trap, "the module flag '%.*s' is not supported", TEXT_ARG(flag->key));
}

static void apply_module_flags(Module *module, const CompileOptions *options) {
    FOR_EACH(flag, module->flags) check_module_flag(module, flag);
    place_guard(module);
    module->marks_branch_targets =
        flag_number(module, "branch-target-enforcement") || flag_number(module, "cf-protection-branch");
    module->has_shadow_stack = flag_number(module, "cf-protection-return");
    module->signs_saved_return = flag_number(module, "sign-return-address");
    module->signs_any_return = flag_number(module, "sign-return-address-all");
    module->optimizes = options->optimizes;
    module->traps_unreachable = options->traps_unreachable;
    module->is_pic = options->relocation == RELOCATION_PIC;
    module->small_data_size =
        module->is_pic || !module->target->platform->has_small_data ? 0 : options->small_data_size;
    module->is_pie = module->is_in_memory || flag_number(module, "PIE Level");
    module->runtime_uses_got = flag_number(module, "RtLibUseGOT");
}

static void check_named_metadata(const Module *module) {
    FOR_EACH(named, module->named_metadata) {
        if (!is_refused(&named_metadata, named->name)) continue;
        bool names_libraries = is_word_of("llvm.linker.options llvm.dependent-libraries", named->name);
        fail(module->arena->trap, "the metadata !%.*s is not supported%s", TEXT_ARG(named->name),
             names_libraries ? "; give the libraries to the linker" : "");
    }
}

static void check_given_features(const Module *module, const CompileOptions *options, TextVector *warnings) {
    FeatureChoice choice = {0};
    choose_listed_features(module, text_of(options->features), &choice);
    if (choice.refused.size) fail(module->arena->trap, "%.*s is not supported", TEXT_ARG(choice.refused));
    if (choice.unknown_removal.size && !options->features_are_defaults)
        PUSH(module->arena, *warnings,
             arena_format(module->arena, "lathe has no use for the feature '%.*s' in -mattr",
                          TEXT_ARG(choice.unknown_removal)));
}

/* Unwind tables are read-only, so they name a personality through a cell, of which the linker keeps one. */
static GlobalId personality_cell(Module *module, const Constant *personality) {
    Ref routine = evaluate_constant(module->arena->trap, personality).plus;
    if (routine.kind != REF_GLOBAL) fail(module->arena->trap, "a personality must be a function");
    const Global *function = module_global(module, routine.owner);
    Text name = arena_format(module->arena, "DW.ref.%.*s", TEXT_ARG(function->name));
    const Global *known = find_global(module, name);
    if (known) return known->address->ref.owner;
    GlobalId id = add_global(module);
    Global *cell = module_global(module, id);
    name_global(module, id, name);
    cell->kind = GLOBAL_VARIABLE;
    cell->is_defined = true;
    cell->type = module->pointer;
    cell->value = function->address;
    cell->linkage = has_local_linkage(function) ? LINKAGE_INTERNAL : LINKAGE_WEAK;
    cell->visibility = VISIBILITY_HIDDEN;
    if (cell->linkage == LINKAGE_WEAK) {
        PUSH(module->arena, module->comdats, (Comdat){name, true, true});
        cell->comdat = module->comdats.count;
    }
    PUSH(module->arena, module->order, id);
    return id;
}

static void retain_used(Module *module) {
    const Global *used = find_global(module, TEXT("llvm.used"));
    for (uint32_t i = 0; used && used->value && used->value->kind == CONSTANT_LIST && i < used->value->count; i++) {
        Ref ref = evaluate_constant(module->arena->trap, used->value->operands[i]).plus;
        if (ref.kind == REF_GLOBAL) module_global(module, ref.owner)->is_retained = true;
    }
}

static void prepare_intrinsic(const Module *module, Global *global) {
    global->is_intrinsic = true;
    if (global->kind != GLOBAL_FUNCTION) return;
    global->target_op = (uint16_t)find_target_operation(module->target, global->name);
    InlineAsm assembly;
    if (global->target_op) {
        global->target_op_has_effect = module->target->isa->operations[global->target_op - OP_TARGET].has_effect;
    } else if (module->target->lowering->intrinsic_assembly &&
               module->target->lowering->intrinsic_assembly(global->name, &assembly)) {
        Constant callee = {CONSTANT_ASM, .type = module->pointer,
                           .assembly = arena_copy(module->arena, &assembly, sizeof assembly)};
        global->assembly = arena_copy(module->arena, &callee, sizeof callee);
    } else {
        resolve_intrinsic(global);
    }
}

/* "#pragma clang section" names a section for each kind of content. */
static void apply_section_pragma(const Module *module, Global *global) {
    static const char *const keys[] = {[CONTENT_CONSTANT] = "rodata-section",
                                       [CONTENT_STRING] = "rodata-section",
                                       [CONTENT_RELOCATED_CONSTANT] = "relro-section",
                                       [CONTENT_DATA] = "data-section",
                                       [CONTENT_ZERO] = "bss-section"};
    if (!global->attributes->function.strings || global->section.size) return;
    Content content = content_of(module->arena->trap, module, global);
    if (content < COUNT_OF(keys)) global->section = string_attribute(&global->attributes->function, keys[content]);
}

/* In the JIT, what another module may define is at any distance, and all else is near. */
static void set_distance_in_memory(Global *global) {
    if (global->linkage == LINKAGE_COMMON) global->linkage = LINKAGE_WEAK;
    global->is_dso_local = is_emitted(global) && !has_weak_linkage(global);
    global->visibility = VISIBILITY_DEFAULT;
}

static void prepare_global(Module *module, GlobalId id, OptionsCache *cache) {
    Global *global = module_global(module, id);
    Trap *trap = module->arena->trap;
    trap->position = global->position;
    /* Of LLVM's own variables only the lists are special. The others, such as llvm.embedded.module, are data. */
    bool is_data = global->kind == GLOBAL_VARIABLE && global->linkage != LINKAGE_APPENDING;
    if (text_starts_with(global->name, "llvm.") && !is_data) prepare_intrinsic(module, global);
    if (module->is_in_memory) set_distance_in_memory(global);
    if (global->linkage == LINKAGE_APPENDING && !global->is_intrinsic)
        fail(trap, "'@%.*s' has appending linkage, which only LLVM's own lists may have", TEXT_ARG(global->name));
    if (global->kind != GLOBAL_FUNCTION && global->refused)
        fail(trap, "'@%.*s' has %s, which is not supported", TEXT_ARG(global->name), global->refused);
    if (global->kind == GLOBAL_VARIABLE && is_emitted(global)) apply_section_pragma(module, global);
    if (global->kind != GLOBAL_FUNCTION || !is_emitted(global)) return;
    global->options = function_options(cache, &global->attributes->function);
    uint32_t flags = global->attributes->function.flags;
    if (flags & ATTR_HARDEN_LOADS && !module->target->hardening->speculation_fence)
        global->refused = "speculative load hardening on this target";
    if (flags & ATTR_RETURN_THUNK && !module->target->hardening->has_thunks)
        global->refused = "a return thunk on this target";
    module->features |= global->options->features;
    if (global->personality) global->personality_cell = personality_cell(module, global->personality);
}

static void note_protections(Module *module) {
    Protections protections = {
        .marks_branch_targets = module->marks_branch_targets,
        .guards_returns = module->signs_saved_return || module->has_shadow_stack,
        .keeps_guarded_stack = flag_number(module, "guarded-control-stack"),
    };
    object_format(module)->note_protections(module, protections);
}

static void add_assembly_unit(Module *module, OptionsCache *cache) {
    GlobalId id = add_global(module);
    module_global(module, id)->options = function_options(cache, &no_attributes.function);
    module->features |= module_global(module, id)->options->features;
    PUSH(module->arena, module->order, id);
    memmove(module->order.items + 1, module->order.items, (module->order.count - 1) * sizeof id);
    module->order.items[0] = id;
}

void prepare_module(Module *module, const CompileOptions *options, TextVector *warnings) {
    OptionsCache cache = {.module = module, .command_line = options};
    apply_module_flags(module, options);
    check_named_metadata(module);
    check_given_features(module, options, warnings);
    uint32_t count = module->globals.count, unnamed = 0;
    FOR_EACH(id, module->order)
        if (!module_global(module, *id)->name.size)
            name_global(module, *id, arena_format(module->arena, "__unnamed_%u", ++unnamed));
    for (GlobalId id = 0; id < count; id++) prepare_global(module, id, &cache);
    module->arena->trap->position = NULL;
    prepare_debug_information(module, warnings);
    retain_used(module);
    note_protections(module);
    if (text_trim(module->assembly).size) add_assembly_unit(module, &cache);
}
