/* Settles what each global is before any body is compiled: its name, its section, a function's options, and what an
 * intrinsic stands for. */
#include "code/emitter.h"
#include "code/object_format.h"
#include "code/unwind_format.h"
#include "driver/prepare.h"
#include "import/intrinsics.h"

#include <assert.h>

/* Unwind tables are read-only, so they cannot hold the address of a personality routine. They refer to a cell: a
 * variable that holds it, of which the linker keeps one copy. Returns the cell, which is made at its first use. */
static GlobalId personality_cell(Module *module, Ref routine) {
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
        PUSH(module->arena, module->comdats, (Comdat){name, true, COMDAT_ANY});
        cell->comdat = module->comdats.count;
    }
    PUSH(module->arena, module->order, id);
    return id;
}

/* Returns the inline assembly that the target puts in place of a call of the intrinsic, or null. */
static const Constant *assembly_for_intrinsic(const Module *module, Text name) {
    if (!module->target->lowering->intrinsic_assembly) return NULL;
    InlineAsm assembly;
    bool is_known = module->target->lowering->intrinsic_assembly(name, &assembly);
    if (!is_known) return NULL;
    Constant callee = {CONSTANT_ASM, .type = module->pointer,
                       .assembly = arena_copy(module->arena, &assembly, sizeof assembly)};
    return arena_copy(module->arena, &callee, sizeof callee);
}

/* An intrinsic function is an operation of the target's, or else a piece of assembly, or else one that all share. */
static void prepare_intrinsic(const Module *module, Global *global) {
    global->is_intrinsic = true;
    if (global->kind != GLOBAL_FUNCTION) return;
    global->target_op = (uint16_t)find_target_operation(module->target, global->name);
    if (global->target_op && is_declared_as_expanded(module, global)) global->target_op = 0;
    if (global->target_op) {
        assert(global->target_op >= OP_TARGET);
        global->target_op_has_effect = module->target->isa->operations[global->target_op - OP_TARGET].has_effect;
        return;
    }
    global->assembly = assembly_for_intrinsic(module, global->name);
    if (!global->assembly) resolve_intrinsic(module, global);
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

/* LLVM's rule, which both sides of a link must share. A declaration that has no size may stand for anything. */
static bool is_large_variable(const Module *module, const Global *global) {
    if (global->section.size) return object_format(module)->section_named(global->section).flags & SECTION_LARGE;
    if (module->code_model < CODE_MODEL_MEDIUM) return false;
    bool marks_section = text_starts_with(global->name, "__start_") || text_starts_with(global->name, "__stop_") ||
                         text_is(global->name, "__ehdr_start");
    if (!global->type->sized || !global->type->size || (marks_section && !global->is_defined)) return true;
    return global->type->size > module->large_data_size;
}

static void settle_distance(Module *module, Global *global) {
    bool has_large_data = module->target->platform->relocations->large_flag;
    if (global->is_far && !has_large_data) global->refused = "a medium or large code model";
    if (!has_large_data || global->tls_model || module->is_in_memory)
        global->is_far = false;
    else if (!global->states_distance)
        global->is_far = is_large_variable(module, global);
    if (global->is_far) module->is_all_in_reach = false;
}

/* Each sanitizer's pass declares the function that starts its runtime. */
static bool is_instrumented(const Module *module) {
    Text starters =
        TEXT("__asan_init __tsan_init __msan_init __hwasan_init __nsan_init __rtsan_ensure_initialized __tysan_init");
    while (starters.size) {
        Text name = text_split(&starters, ' ');
        if (find_global(module, name)) return true;
    }
    return false;
}

/* What a function asks for and cannot have is only noted here. Its job reports it, with the function's name. */
static void prepare_function(Module *module, Global *global, OptionsCache *cache) {
    global->options = function_options(cache, &global->attributes->function);
    uint32_t flags = global->attributes->function.flags;
    bool is_plain = global->convention <= CONVENTION_FAST || global->convention == CONVENTION_SYSV64;
    if (global->options->keeps_all_registers && !is_plain && global->convention != CONVENTION_INTERRUPT)
        global->refused = "\"no_caller_saved_registers\" with this calling convention";
    if (flags & ATTR_SHADOW_STACK && !module->target->hardening->has_shadow_call_stack)
        global->refused = "'shadowcallstack' on this target";
    if (flags & ATTR_HARDEN_LOADS && !module->target->hardening->speculation_fence)
        global->refused = "speculative load hardening on this target";
    if (flags & ATTR_RETURN_THUNK && !module->target->hardening->has_thunks)
        global->refused = "a return thunk on this target";
    /* Here lathe stands in for LLVM's passes, so the checks would be lost. */
    if (module->runs_optimizer && global->attributes->function.hints & HINT_SANITIZED && !is_instrumented(module))
        global->refused = "with -optimize-ir, a sanitizer whose checks LLVM has not yet added";
    if (is_emitted(global)) module->features |= global->options->features;
    if (global->options->requests & WANTS_TAGGED_GLOBALS) {
        module->has_tagged_globals = true;
        if (module->is_in_memory || module->code_model != CODE_MODEL_SMALL || !is_for_linux(module->triple))
            global->refused = "the CPU feature '+tagged-globals' with this system or code model";
    }
    global->calls_startup = module->target->platform->startup_routine && !module->is_in_memory &&
                            text_is(global->name, "main") && global->linkage == LINKAGE_EXTERNAL;
    if (!global->personality) return;
    Ref routine = evaluate_constant(module->arena->trap, global->personality).plus;
    if (routine.kind != REF_GLOBAL) fail(module->arena->trap, "a personality must be a function");
    if (unwind_format(module)->needs_personality_cell) global->personality_cell = personality_cell(module, routine);
}

static void prepare_global(Module *module, GlobalId id, OptionsCache *cache) {
    Global *global = module_global(module, id);
    Trap *trap = module->arena->trap;
    trap->position = global->position;
    /* Of LLVM's own variables only the lists are special. The others, such as llvm.embedded.module, are data. */
    bool is_data = global->kind == GLOBAL_VARIABLE && global->linkage != LINKAGE_APPENDING;
    if (text_starts_with(global->name, "llvm.") && !is_data) prepare_intrinsic(module, global);
    if (module->is_in_memory) set_distance_in_memory(global);
    if (is_data) settle_distance(module, global);
    if (global->linkage == LINKAGE_APPENDING && !global->is_intrinsic)
        fail(trap, "'@%.*s' has appending linkage, which only LLVM's own lists may have", TEXT_ARG(global->name));
    if (global->kind != GLOBAL_FUNCTION && global->refused)
        fail(trap, "'@%.*s' has %s, which is not supported", TEXT_ARG(global->name), global->refused);
    if (global->kind == GLOBAL_VARIABLE && is_emitted(global)) apply_section_pragma(module, global);
    bool is_read = is_emitted(global) || (module->runs_optimizer && global->is_defined);
    if (global->kind == GLOBAL_FUNCTION && is_read) prepare_function(module, global, cache);
}

/* Whether the alias leads to a plain number. */
static bool is_absolute(const Module *module, const Global *alias) {
    for (unsigned depth = 0; alias->kind == GLOBAL_ALIAS && depth < MAX_NESTING; depth++) {
        LinkValue value = evaluate_constant(module->arena->trap, alias->value);
        if (value.plus.kind != REF_GLOBAL || value.minus.kind) return !value.plus.kind && !value.minus.kind;
        alias = module_global(module, value.plus.owner);
    }
    return false;
}

/* Other objects can still name such an alias, since assembly defines its symbol. */
static void define_absolute_symbol(Buffer *assembly, const Global *alias) {
    Buffer printed = {.arena = assembly->arena};
    print_global(&printed, alias);
    Text name = buffer_text(&printed);
    if (!has_local_linkage(alias)) put_format(assembly, "\t.globl %.*s\n", TEXT_ARG(name));
    if (alias->visibility)
        put_format(assembly, "\t.%.*s %.*s\n", TEXT_ARG(word_at(VISIBILITY_NAMES, alias->visibility)), TEXT_ARG(name));
    put_format(assembly, "\t.set %.*s, %lld\n", TEXT_ARG(name),
               (long long)evaluate_constant(assembly->arena->trap, alias->value).offset);
}

/* An alias of a plain address becomes that number in every operand. They all share one constant, which is rewritten as
 * a cast, and so keeps the `ref` that id_of reads. */
static void fold_absolute_aliases(Module *module) {
    Trap *trap = module->arena->trap;
    IndexVector named = {0};
    FOR_EACH(entry, module->globals) {
        Global *alias = *entry;
        if (alias->kind != GLOBAL_ALIAS) continue;
        trap->position = alias->position;
        if (!is_absolute(module, alias)) continue;
        if (has_weak_linkage(alias) || alias->tls_model)
            fail(trap, "'@%.*s' is a weak or thread-local alias of a plain address, which is not supported",
                 TEXT_ARG(alias->name));
        Constant *operand = (Constant *)alias->address;
        operand->kind = CONSTANT_CAST;
        operand->op = CAST_BITCAST;
        operand->count = 1;
        operand->operands = &alias->value;
        alias->is_defined = false;
        if (alias->linkage != LINKAGE_PRIVATE) PUSH(module->arena, named, id_of(alias));
    }
    if (!named.count) return;
    Buffer assembly = {.arena = module->arena};
    FOR_EACH(id, named) define_absolute_symbol(&assembly, module_global(module, *id));
    put_text(&assembly, module->assembly);
    module->assembly = buffer_text(&assembly);
}

static void name_unnamed_globals(Module *module) {
    uint32_t unnamed = 0;
    FOR_EACH(id, module->order) {
        if (module_global(module, *id)->name.size) continue;
        unnamed++;
        name_global(module, *id, arena_format(module->arena, "__unnamed_%u", unnamed));
    }
}

static void share_distance(const Module *module, Global *alias) {
    int64_t offset = 0;
    alias->is_far = module_global(module, resolve_alias(module, alias, &offset))->is_far;
}

/* No distance from the code reaches an address with a tag, so it comes from the GOT. Only data has tags. */
static void tag_variables(Module *module) {
    module->is_all_in_reach = false;
    FOR_EACH(entry, module->globals) {
        Global *global = *entry;
        bool is_data =
            global->kind == GLOBAL_VARIABLE || (global->kind == GLOBAL_ALIAS && global->type->shape != SHAPE_FUNCTION);
        global->is_tagged = is_data && !global->tls_model;
    }
}

void prepare_globals(Module *module, OptionsCache *cache) {
    uint32_t count = module->globals.count; /* the personality cells that are added meanwhile are ready as they are */
    name_unnamed_globals(module);
    fold_absolute_aliases(module);
    for (GlobalId id = 0; id < count; id++) prepare_global(module, id, cache);
    for (GlobalId id = 0; id < count && !module->is_all_in_reach; id++) {
        Global *global = module_global(module, id);
        if (global->kind == GLOBAL_ALIAS && is_emitted(global)) share_distance(module, global);
    }
    if (module->has_tagged_globals) tag_variables(module);
    module->arena->trap->position = NULL;
}
