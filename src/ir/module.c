/* Adding to a module's skeleton, and looking things up in it. */
#include "ir/module.h"

/* The calling conventions that have a name in textual IR, with their numbers in bitcode. Lathe supports only some. */
static const struct {
    char name[28];
    uint16_t number;
} conventions[] = {
    {"ccc", 0},
    {"fastcc", 8},
    {"coldcc", 9},
    {"ghccc", 10},
    {"anyregcc", 13},
    {"preserve_mostcc", 14},
    {"preserve_allcc", 15},
    {"swiftcc", 16},
    {"cxx_fast_tlscc", 17},
    {"tailcc", 18},
    {"cfguard_checkcc", 19},
    {"swifttailcc", 20},
    {"preserve_nonecc", 21},
    {"x86_stdcallcc", 64},
    {"x86_fastcallcc", 65},
    {"x86_thiscallcc", 70},
    {"intel_ocl_bicc", 77},
    {"x86_64_sysvcc", 78},
    {"win64cc", 79},
    {"x86_vectorcallcc", 80},
    {"x86_intrcc", 83},
    {"x86_regcallcc", 92},
    {"aarch64_vector_pcs", 97},
    {"aarch64_sve_vector_pcs", 98},
};

bool find_convention(Text name, unsigned *convention) {
    for (size_t i = 0; i < COUNT_OF(conventions); i++) {
        if (!name.size || conventions[i].name[0] != name.data[0] || !text_is(name, conventions[i].name)) continue;
        *convention = conventions[i].number;
        return true;
    }
    return false;
}

const char *convention_name(Arena *arena, unsigned convention) {
    if (convention == CONVENTION_KEEPS_ALL) return "no_caller_saved_registers";
    for (size_t i = 0; i < COUNT_OF(conventions); i++)
        if (conventions[i].number == convention) return conventions[i].name;
    return arena_format(arena, "cc %u", convention).data;
}

GlobalId add_global(Module *module) {
    Arena *arena = module->arena;
    GlobalId id = module->globals.count;
    if (id >= MAX_GLOBALS) fail(arena->trap, "a module with more than %d globals is not supported", MAX_GLOBALS);
    Constant *address = NEW(arena, Constant);
    *address = (Constant){.kind = CONSTANT_GLOBAL, .type = module->pointer, .ref = global_ref(id)};
    Global *global = NEW(arena, Global);
    global->address = address;
    global->attributes = &no_attributes;
    PUSH(arena, module->globals, global);
    return id;
}

void name_global(Module *module, GlobalId id, Text name) {
    while (find_global(module, name)) name = arena_format(module->arena, "%.*s_", TEXT_ARG(name));
    module_global(module, id)->name = name;
    *map_slot(module->arena, &module->global_ids, name) = id + 1;
}

const Global *find_global(const Module *module, Text name) {
    uint32_t found = map_get(&module->global_ids, name);
    return found ? module_global(module, found - 1) : NULL;
}

const ModuleFlag *find_module_flag(const Module *module, const char *key) {
    FOR_EACH(flag, module->flags)
        if (text_is(flag->key, key)) return flag;
    return NULL;
}

const NamedMetadata *find_named_metadata(const Module *module, const char *name) {
    FOR_EACH(named, module->named_metadata)
        if (text_is(named->name, name)) return named;
    return NULL;
}

uint32_t type_hash_in(Trap *trap, const Constant *constant) {
    bool is_number = constant && (constant->kind == CONSTANT_SMALL || constant->kind == CONSTANT_ZERO);
    if (!is_number || constant->type->type != TYPE_I32) fail(trap, "KCFI's hash of a type must be a constant i32");
    return constant->kind == CONSTANT_SMALL ? (uint32_t)constant->small : 0;
}

void set_type_hash(Trap *trap, Global *function, const Constant *hash) {
    function->type_hash = type_hash_in(trap, hash);
    function->has_type_hash = true;
}

void describe_global(Module *module, GlobalId id, MetadataId node) {
    if (module_global(module, id)->kind == GLOBAL_FUNCTION)
        module_global(module, id)->subprogram = node;
    else
        PUSH(module->arena, module->described, (DescribedGlobal){id, node});
}

TlsModel tls_model(const Module *module, const Global *global) {
    /* The models are ordered from the most general to the cheapest, and the input may promise a cheaper one. */
    TlsModel in_library = is_near(global) ? TLS_LOCAL_DYNAMIC : TLS_GENERAL_DYNAMIC;
    TlsModel in_executable = is_near(global) ? TLS_LOCAL_EXEC : TLS_INITIAL_EXEC;
    TlsModel needed = module->is_pic && !module->is_pie ? in_library : in_executable;
    return MAX(needed, (TlsModel)global->tls_model);
}

TextVector *recorded_strings(Module *module, Text name) {
    if (text_is(name, "llvm.ident")) return &module->producers;
    if (text_is(name, "llvm.linker.options")) return &module->linker_options;
    return text_is(name, "llvm.commandline") ? &module->command_lines : NULL;
}

void associate_global(Module *module, GlobalId id, const Constant *associate) {
    Global *global = module_global(module, id);
    global->is_associated = true;
    if (associate && associate->type) global->associate = evaluate_constant(module->arena->trap, associate).plus;
}
