/* Reads a draft's types, constants and globals into a module. Each type or constant was made after those that it
 * holds, so one walk over each list is enough. A global keeps its id. */
#include "api/draft.h"
#include "driver/prepare.h"

static SourceType *make_type(Module *module, SourceType **known, const LatheType *type, unsigned depth) {
    Arena *arena = module->arena;
    SourceType *element = type->element ? replay_type(module, known, type->element, depth + 1) : NULL;
    if (type->shape == SHAPE_ARRAY) return array_type(arena, element, type->count);
    if (type->shape == SHAPE_SIMPLE) {
        if (element) return vector_type(arena, element, type->count);
        return is_pointer(type->type) ? module->pointer : simple_type(arena, type->type);
    }
    SourceType **fields = NEW_UNSET(arena, SourceType *, type->count);
    for (uint64_t i = 0; i < type->count; i++) fields[i] = replay_type(module, known, type->fields[i], depth + 1);
    if (type->shape == SHAPE_FUNCTION) return function_type(arena, element, fields, type->count, type->is_variadic);
    SourceType *record = NEW(arena, SourceType);
    define_struct(arena, record, fields, type->count, type->is_packed);
    return record;
}

SourceType *replay_type(Module *module, SourceType **known, const LatheType *type, unsigned depth) {
    if (known && known[type->id]) return known[type->id];
    if (depth > MAX_NESTING) fail(module->arena->trap, "a type nests more than %d deep", MAX_NESTING);
    SourceType *made = make_type(module, known, type, depth);
    lay_out_type(module->arena, &module->layout, made);
    if (known) known[type->id] = made;
    return made;
}

static void start_module(Module *module, const CompileOptions *options) {
    choose_target(module, (void *)options);
    module->pointer = simple_type(module->arena, SCALAR_TYPE((Type)KIND_POINTER, module->layout.pointer_bits));
    lay_out_type(module->arena, &module->layout, module->pointer);
}

Module present_target(const LatheContext *context, Arena *arena) {
    Module module = {.arena = arena};
    start_module(&module, &context->options);
    return module;
}

void bind_to_target(LatheModule *module, const Target *target) {
    if (module->draft->target && module->draft->target->platform->in_memory == target) return;
    if (module->draft->target && module->draft->target != target)
        fail(&module->context->trap, "the module has C signatures or helpers for another target; set the option "
                                     "mtriple before building it");
    module->draft->target = target;
}

static Constant make_constant(Module *module, const Replay *replay, const LatheValue *value) {
    Constant constant = {.kind = CONSTANT_SMALL, .count = value->count, .type = replay->types[value->type->id]};
    if (value->count) constant.operands = NEW_UNSET(module->arena, const Constant *, value->count);
    for (uint32_t i = 0; i < value->count; i++)
        constant.operands[i] = replay_constant(replay, module, value->operands[i]);
    switch (value->kind) {
    case VALUE_SMALL: constant.small = sign_extend((uint64_t)value->number, type_bits(constant.type->type)); break;
    case VALUE_SIZE:
        require_sized(module->arena->trap, replay->types[value->subject->id]);
        constant.small = (int64_t)replay->types[value->subject->id]->size;
        break;
    case VALUE_BYTES:
        return (Constant){CONSTANT_BYTES, .count = (uint32_t)value->number, .type = constant.type,
                          .bytes = value->bytes};
    case VALUE_ASSEMBLY: return (Constant){CONSTANT_ASM, .type = constant.type, .assembly = value->assembly};
    case VALUE_BLOCK:
        return (Constant){CONSTANT_GLOBAL, .type = constant.type,
                          .ref = label_ref(value->function->address->id, FIRST_SOURCE_BLOCK + value->block_id)};
    case VALUE_OFFSET:
        constant.kind = CONSTANT_GEP;
        constant.pointee = replay->types[value->subject->id];
        break;
    case VALUE_AGGREGATE:
        constant.kind = CONSTANT_LIST;
        check_members(module->arena->trap, &constant);
        break;
    default: constant.kind = value->kind == VALUE_ZERO ? CONSTANT_ZERO : CONSTANT_UNDEF; break;
    }
    return constant;
}

const AttributeList *replay_attributes(Arena *arena, const Replay *replay, const DraftAttribute *first) {
    if (!first) return &no_attributes;
    AttributeList *list = NEW(arena, AttributeList);
    for (const DraftAttribute *attribute = first; attribute; attribute = attribute->next) {
        Attributes set = {0};
        if (attribute->kind)
            add_attribute(arena->trap, &set, attribute->kind, attribute->number,
                          attribute->type ? replay->types[attribute->type->id] : NULL);
        else
            add_string_attribute(arena, &set, attribute->key, attribute->value);
        if (attribute->position >= 0)
            set_parameter_attributes(arena, list, (uint32_t)attribute->position, &set);
        else
            merge_attributes(arena, attribute->position == LATHE_OF_RESULT ? &list->result : &list->function, &set);
    }
    return list;
}

static void fill_global(Module *module, const Replay *replay, const DraftGlobal *draft, Map *comdats) {
    Arena *arena = module->arena;
    Global *global = module_global(module, draft->address->id);
    const Constant *address = global->address;
    *global = draft->properties;
    global->address = address;
    global->type = replay->types[draft->type->id];
    global->attributes = replay_attributes(arena, replay, draft->address->attributes);
    global->is_defined = draft->value || draft->blocks.count;
    global->body_size = (uint64_t)draft->value_count * BITCODE_BYTES_PER_INSTRUCTION * INSTRUCTIONS_PER_VALUE;
    if (draft->value) global->value = replay_constant(replay, module, draft->value);
    if (draft->personality) global->personality = replay_constant(replay, module, draft->personality);
    if (global->name.size) *map_slot(arena, &module->global_ids, global->name) = draft->address->id + 1;
    if (!global->is_defined && global->linkage > LINKAGE_EXTERN_WEAK)
        fail(arena->trap, "'@%.*s' has no body or initializer, which its linkage needs", TEXT_ARG(global->name));
    if (global->kind == GLOBAL_VARIABLE && global->value && !same_type(global->type, global->value->type))
        fail(arena->trap, "the initializer of '@%.*s' has another type", TEXT_ARG(global->name));
    if (!draft->comdat.size) return;
    uint32_t *comdat = map_slot(arena, comdats, draft->comdat);
    if (!*comdat) {
        PUSH(arena, module->comdats, (Comdat){draft->comdat, true, COMDAT_ANY});
        *comdat = module->comdats.count;
    }
    global->comdat = *comdat;
}

/* Adds a list of pairs of a priority and a function, as @llvm.global_ctors is. Nothing reads the types of such a list,
 * so it is given none that fit. */
static void list_constructors(Module *module, const Replay *replay, const ConstructorList *constructors, Text name) {
    if (!constructors->count) return;
    Arena *arena = module->arena;
    Constant *list = NEW(arena, Constant);
    *list = (Constant){CONSTANT_LIST, .operands = NEW_UNSET(arena, const Constant *, constructors->count)};
    FOR_LIST(constructor, *constructors) {
        Constant *priority = NEW(arena, Constant);
        *priority = (Constant){CONSTANT_SMALL, .type = module->pointer, .small = constructor->priority};
        const Constant *members[] = {priority, replay_constant(replay, module, constructor->function)};
        Constant *pair = NEW(arena, Constant);
        *pair = (Constant){CONSTANT_LIST, .count = 2, .operands = arena_copy(arena, members, sizeof members)};
        list->operands[list->count++] = pair;
    }
    GlobalId id = add_global(module);
    PUSH(arena, module->order, id);
    Global *global = module_global(module, id);
    global->name = name;
    global->kind = GLOBAL_VARIABLE;
    global->linkage = LINKAGE_APPENDING;
    global->is_defined = true;
    global->type = module->pointer;
    global->value = list;
}

void read_draft(Module *module, const void *source, const CompileOptions *options) {
    Arena *arena = module->arena;
    const Draft *draft = ((const LatheModule *)source)->draft;
    Replay *replay = NEW(arena, Replay);
    *replay = (Replay){.reader.read_body = replay_body,
                       .types = NEW_ARRAY(arena, SourceType *, draft->types.count),
                       .constants = NEW_UNSET(arena, const Constant *, draft->constants.count),
                       .globals = NEW_UNSET(arena, const DraftGlobal *, draft->globals.count),
                       .global_count = draft->globals.count};
    module->reader = &replay->reader;
    module->source_name = text_of(((const LatheModule *)source)->name);
    start_module(module, options);
    if (draft->target) bind_to_target((LatheModule *)source, module->target);
    FOR_LIST(type, draft->types) replay_type(module, replay->types, type, 0);
    FOR_LIST(global, draft->globals) {
        replay->globals[global->address->id] = global;
        GlobalId id = add_global(module);
        assert(id == global->address->id);
        PUSH(arena, module->order, id);
    }
    Constant *constants = NEW_UNSET(arena, Constant, draft->constants.count);
    FOR_LIST(value, draft->constants) {
        constants[value->id] = make_constant(module, replay, value);
        replay->constants[value->id] = &constants[value->id];
    }
    Map comdats = {0};
    FOR_LIST(global, draft->globals) fill_global(module, replay, global, &comdats);
    list_constructors(module, replay, &draft->constructors, TEXT("llvm.global_ctors"));
    list_constructors(module, replay, &draft->destructors, TEXT("llvm.global_dtors"));
    if (draft->sources.count) copy_helpers(module, replay, draft);
    if (draft->scopes.count) add_debug_nodes(module, replay, draft, options->optimizes);
}
