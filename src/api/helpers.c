/* Imports functions of a module that was read, the "helpers", into one that is built.
 *
 * The helpers' skeleton is read once for each target, and kept with their module. So is what each of its globals
 * names, found when that is first needed. An import only declares the global in the draft. Each compilation then adds
 * the globals that it leads to, in one of two ways:
 *
 *   copied    a function or a constant, which becomes internal. So the optimizer may inline it, and drop it.
 *   declared  what has no definition or a weak one, and a variable, since all users must see the same one. A static
 *             variable cannot be declared. So whatever needs one is "tied" to the helpers, and is declared in its turn.
 *
 * A copied body is read by the helpers' own reader, in their numbering of globals, and is then renumbered. */
#include "api/draft.h"
#include "driver/pipeline.h"
#include "driver/prepare.h"

typedef struct HelperFacts {
    IndexVector references;
    bool is_listed; /* `references` is complete */
    bool is_judged; /* and so are those of all that it leads to, and `is_tied` */
    bool is_tied;
} HelperFacts;

typedef struct Helpers {
    struct Helpers *next; /* for another target */
    Module module;
    bool has_own_target; /* by their triple, so that no option changes it */
    HelperFacts *facts;  /* of each global */
} Helpers;

/* One compilation's use of some helpers. */
typedef struct View {
    const Helpers *helpers;
    Global **globals; /* by the helpers' ids: the compilation's own, or else the helpers' */
    bool is_alone;    /* the compilation has no other helpers */
} View;

typedef struct Origin {
    const View *view; /* null for a global that is no copy */
    GlobalId id;
} Origin;

static bool is_copyable(const Global *global) {
    bool is_replaceable = global->linkage == LINKAGE_WEAK || global->linkage == LINKAGE_LINKONCE;
    if (!global->is_defined || global->is_intrinsic || is_replaceable || global->kind == GLOBAL_IFUNC) return false;
    if (global->kind == GLOBAL_VARIABLE && global->section.size) return false; /* it may be one entry of a table */
    return global->kind != GLOBAL_VARIABLE || (global->is_constant && !global->is_filled_outside && !global->tls_model);
}

static bool is_copied(const Helpers *helpers, GlobalId id) {
    return is_copyable(module_global(&helpers->module, id)) && !helpers->facts[id].is_tied;
}

static bool names_global(Ref ref) { return ref.kind == REF_GLOBAL || ref.kind == REF_LABEL; }

static void list_constant(Arena *arena, IndexVector *references, const Constant *constant, unsigned depth) {
    if (!constant) return;
    if (depth > MAX_NESTING) fail(arena->trap, "a constant holds itself, or nests more than %d deep", MAX_NESTING);
    if (constant->kind == CONSTANT_GLOBAL) PUSH(arena, *references, constant->ref.owner);
    for (uint32_t i = 0; constant->operands && i < constant->count; i++)
        list_constant(arena, references, constant->operands[i], depth + 1);
}

static void list_references(Helpers *helpers, GlobalId id, Arena *scratch) {
    Arena *arena = helpers->module.arena;
    const Global *global = module_global(&helpers->module, id);
    HelperFacts *facts = &helpers->facts[id];
    if (facts->is_listed || !is_copyable(global)) return;
    facts->references.count = 0;
    const Constant *constants[] = {global->value, global->personality, global->prefix, global->prologue};
    for (size_t i = 0; i < COUNT_OF(constants); i++) list_constant(arena, &facts->references, constants[i], 0);
    if (global->kind == GLOBAL_FUNCTION) {
        Function *function = new_function(scratch, &helpers->module, id);
        scratch->trap->function = global->name;
        read_supported_body(function);
        scratch->trap->function = (Text){0};
        FOR_EACH(inst, function->insts)
            if (inst->op == OP_SYMBOL && names_global(inst->ref)) PUSH(arena, facts->references, inst->ref.owner);
        FOR_EACH(type, function->exception_types)
            if (names_global(*type)) PUSH(arena, facts->references, type->owner);
    }
    facts->is_listed = true;
}

/* An alias needs a definition to stand for, as a user of a static global does. */
static bool ties(const Helpers *helpers, GlobalId user, GlobalId used) {
    const Module *module = &helpers->module;
    bool needs_definition =
        has_local_linkage(module_global(module, used)) || module_global(module, user)->kind == GLOBAL_ALIAS;
    return needs_definition && !is_copied(helpers, used);
}

/* Finds all that the global leads to, and then passes ties from each that has one up to its users. */
static void judge(Helpers *helpers, GlobalId root, Arena *scratch) {
    if (helpers->facts[root].is_judged) return;
    uint32_t count = helpers->module.globals.count;
    IndexVector *users = NEW_ARRAY(scratch, IndexVector, count);
    IndexVector found = {0};
    PUSH(scratch, found, root);
    for (uint32_t at = 0; at < found.count; at++) {
        GlobalId id = found.items[at];
        if (helpers->facts[id].is_judged) continue;
        list_references(helpers, id, scratch);
        FOR_EACH(used, helpers->facts[id].references) {
            if (!users[*used].count && *used != root) PUSH(scratch, found, *used);
            PUSH(scratch, users[*used], id);
        }
    }
    IndexVector pending = {0};
    COPY_VECTOR(scratch, pending, found);
    while (pending.count) {
        GlobalId used = pending.items[--pending.count];
        FOR_EACH(user, users[used]) {
            if (helpers->facts[*user].is_tied || !ties(helpers, *user, used)) continue;
            helpers->facts[*user].is_tied = true;
            PUSH(scratch, pending, *user);
        }
    }
    FOR_EACH(id, found) helpers->facts[*id].is_judged = true;
}

/* Helpers that name a target keep it, since their code already follows its layouts and conventions. */
static void choose_helpers_target(Module *module, void *context) {
    choose_target(module, module->triple.size ? &(CompileOptions){0} : context);
}

/* The skeleton is prepared as for the optimizer, so that every body can be read. Helpers for another target are kept
 * too, so that asking again does not read them again. */
static Helpers *helpers_for(LatheModule *source, const Target *target) {
    for (Helpers *known = source->helpers; known; known = known->next)
        if (known->module.target == target || known->has_own_target) return known;
    Arena *arena = &source->arena;
    Helpers *helpers = NEW(arena, Helpers);
    Module *module = &helpers->module;
    const CompileOptions *given = &source->context->options;
    CompileOptions options = {
        .triple = given->triple, .architecture = given->architecture, .optimizes = true, .optimizes_ir = true};
    *module = (Module){.arena = arena, .input = source->input.contents};
    read_module(module, choose_helpers_target, &options);
    helpers->has_own_target = module->triple.size && module->triple.data != given->triple;
    module->triple = arena_text(arena, module->triple);
    prepare_module(module, &options, &(TextVector){0});
    module->dwarf_version = 0;
    helpers->facts = NEW_ARRAY(arena, HelperFacts, module->globals.count);
    helpers->next = source->helpers;
    source->helpers = helpers;
    return helpers;
}

static void keep_source(LatheModule *module, LatheModule *source) {
    FOR_EACH(known, module->draft->sources)
        if (*known == source) return;
    PUSH(&module->arena, module->draft->sources, source);
    source->holders++;
}

static const Global *find_helper(LatheModule *module, LatheModule *source, Text name, Arena *scratch, Helpers **found) {
    Trap *trap = scratch->trap;
    const Target *target = present_target(module->context, scratch).target;
    bind_to_target(module, target);
    keep_source(module, source);
    trap->file = source->name;
    Helpers *helpers = *found = helpers_for(source, target);
    if (helpers->module.target != target)
        fail(trap, "the helpers are for '%.*s', which is not the target of %s", TEXT_ARG(helpers->module.triple),
             module->name);
    const Global *global = find_global(&helpers->module, name);
    if (!global) fail(trap, "there is no global named '%.*s'", TEXT_ARG(name));
    judge(helpers, id_of(global), scratch);
    trap->position = NULL;
    if (has_local_linkage(global) && !is_copied(helpers, id_of(global)))
        fail(trap, "'@%.*s' is static, and is or needs a variable, so it can be neither copied nor declared",
             TEXT_ARG(name));
    return global;
}

static const Global *try_to_find(LatheModule *module, LatheModule *source, Text name, Arena *scratch, Helpers **found) {
    if (setjmp(*arm(module->context, module->name))) return keep_failure(module);
    return find_helper(module, source, name, scratch, found);
}

static LatheType *draft_type_for(LatheModule *module, const SourceType *type) {
    if (type->shape == SHAPE_ARRAY) return lathe_array_type(draft_type_for(module, type->element), type->count);
    if (type->shape != SHAPE_STRUCT && type->shape != SHAPE_FUNCTION) return draft_type_of(module, type->type);
    LatheType **fields = draft_zeroed(module, (type->count + 1) * sizeof(LatheType *));
    if (!fields) return NULL;
    for (uint64_t i = 0; i < type->count; i++) fields[i] = draft_type_for(module, type->fields[i]);
    if (type->shape == SHAPE_STRUCT) return lathe_struct_type(module, fields, type->count, type->packed);
    return lathe_function_type(draft_type_for(module, type->element), fields, type->count, type->variadic);
}

LatheValue *lathe_import(LatheModule *module, LatheModule *helpers, const char *name) {
    enum { SCRATCH_SIZE = 1 << 10 };
    if (!is_draft(module)) return NULL;
    if (!helpers || helpers->draft || helpers->context != module->context)
        return misuse(module, "helpers must be a module of the same context that was read");
    Helpers *skeleton = NULL;
    Arena scratch = {.trap = &module->context->trap, .first_size = SCRATCH_SIZE};
    const Global *global = try_to_find(module, helpers, text_of(name), &scratch, &skeleton);
    arena_free(&scratch);
    if (!global) return NULL;
    uint32_t known = map_get(&module->draft->names, global->name);
    LatheValue *value = known ? module->draft->named.items[known - 1] : NULL;
    if (value && value->global->helpers == skeleton) return value;
    bool is_function = global->type->shape == SHAPE_FUNCTION;
    value = is_function ? lathe_function(module, name, draft_type_for(module, global->type))
                        : lathe_global(module, name, lathe_int_type(module, 8));
    if (!value) return NULL;
    value->global->helpers = skeleton;
    value->global->helper = id_of(global);
    value->global->properties.convention = global->convention;
    value->global->properties.tls_model = global->tls_model ? TLS_GENERAL_DYNAMIC : TLS_NONE;
    return value;
}

const AttributeList *attributes_of_import(const DraftGlobal *global) {
    return module_global(&global->helpers->module, global->helper)->attributes;
}

typedef struct Copier {
    Module *module;
    Replay *replay;
    VECTOR(View *) views;
    IndexVector copies; /* the ids of the module's globals that are copies */
} Copier;

static bool is_in_module(const View *view, GlobalId id) {
    return view->globals[id] != module_global(&view->helpers->module, id);
}

/* What protects the helpers' code must protect its copies. The other flags describe the helpers' own object. */
static void take_flags(Module *module, const Module *helpers) {
    FOR_EACH(flag, helpers->flags) {
        bool is_own =
            text_contains(flag->key, " Version") || text_contains(flag->key, " Level") || text_is(flag->key, "DWARF64");
        if (!is_own) PUSH(module->arena, module->flags, *flag);
    }
}

static View *view_of(Copier *c, const Helpers *helpers) {
    FOR_EACH(view, c->views)
        if ((*view)->helpers == helpers) return *view;
    Arena *arena = c->module->arena;
    View *view = NEW(arena, View);
    view->helpers = helpers;
    view->globals = arena_copy(arena, helpers->module.globals.items, helpers->module.globals.count * sizeof(Global *));
    PUSH(arena, c->views, view);
    take_flags(c->module, &helpers->module);
    return view;
}

/* Makes the module's global stand for the helper. Its constants still name the helpers' globals. */
static void fill_from_helper(Copier *c, View *view, GlobalId helper, Global *global) {
    const Global *from = module_global(&view->helpers->module, helper);
    Global declared = {.name = global->name,
                       .kind = from->type->shape == SHAPE_FUNCTION ? GLOBAL_FUNCTION : GLOBAL_VARIABLE,
                       .linkage = from->linkage == LINKAGE_EXTERN_WEAK ? LINKAGE_EXTERN_WEAK : LINKAGE_EXTERNAL,
                       .storage = from->storage == STORAGE_IMPORTED ? STORAGE_IMPORTED : STORAGE_USUAL,
                       .tls_model = from->tls_model ? TLS_GENERAL_DYNAMIC : TLS_NONE,
                       .is_absolute = from->is_absolute,
                       .convention = from->convention,
                       .alignment = from->alignment,
                       .type = from->type,
                       .address = global->address,
                       .attributes = from->attributes};
    *global = declared;
    view->globals[helper] = global;
    if (!is_copied(view->helpers, helper)) return;
    global->kind = from->kind;
    global->linkage = from->linkage == LINKAGE_PRIVATE ? LINKAGE_PRIVATE : LINKAGE_INTERNAL;
    global->is_defined = true;
    global->is_constant = from->is_constant;
    global->has_unnamed_address = from->has_unnamed_address;
    global->refused = from->refused;
    global->has_type_hash = from->has_type_hash;
    global->type_hash = from->type_hash;
    global->section = from->section;
    global->body_start = from->body_start;
    global->body_size = from->body_size;
    global->metadata_shift = from->metadata_shift;
    EXTEND_TO(c->module->arena, c->replay->origins, id_of(global));
    c->replay->origins.items[id_of(global)] = (Origin){view, helper};
    PUSH(c->module->arena, c->copies, id_of(global));
}

/* What the helpers only declare may be the built module's own. A copy gets its name once those are all taken. */
static void add_needed(Copier *c, View *view, GlobalId helper) {
    Module *module = c->module;
    Text name = module_global(&view->helpers->module, helper)->name;
    bool is_copy = is_copied(view->helpers, helper);
    const Global *known = is_copy ? NULL : find_global(module, name);
    if (known) {
        view->globals[helper] = (Global *)known;
        return;
    }
    GlobalId id = add_global(module);
    PUSH(module->arena, module->order, id);
    if (!is_copy) name_global(module, id, name);
    fill_from_helper(c, view, helper, module_global(module, id));
}

static Ref renumber(const View *view, Ref ref) {
    if (!names_global(ref) && ref.kind != REF_NAME) return ref;
    assert(is_in_module(view, ref.owner));
    ref.owner = id_of(view->globals[ref.owner]);
    return ref;
}

static const Constant *copy_constant(Arena *arena, const View *view, const Constant *constant) {
    if (!constant || (constant->kind != CONSTANT_GLOBAL && !constant->operands)) return constant;
    Constant *copy = arena_copy(arena, constant, sizeof *constant);
    if (constant->kind == CONSTANT_GLOBAL) {
        copy->ref = renumber(view, constant->ref);
        return copy;
    }
    copy->operands = NEW_UNSET(arena, const Constant *, constant->count);
    for (uint32_t i = 0; i < constant->count; i++)
        copy->operands[i] = copy_constant(arena, view, constant->operands[i]);
    return copy;
}

static void finish_copy(Module *module, Global *global, Origin origin) {
    const Global *from = module_global(&origin.view->helpers->module, origin.id);
    if (!global->name.size) name_global(module, id_of(global), from->name);
    global->value = copy_constant(module->arena, origin.view, from->value);
    global->personality = copy_constant(module->arena, origin.view, from->personality);
    global->prefix = copy_constant(module->arena, origin.view, from->prefix);
    global->prologue = copy_constant(module->arena, origin.view, from->prologue);
}

/* The front end may have added attributes to a function that it imported. */
static const AttributeList *with_function_attributes(Arena *arena, const AttributeList *list, const Attributes *added) {
    AttributeList *both = arena_copy(arena, list, sizeof *list);
    merge_attributes(arena, &both->function, added);
    return both;
}

void copy_helpers(Module *module, Replay *replay, const Draft *draft) {
    Copier c = {.module = module, .replay = replay};
    FOR_LIST(import, draft->globals) {
        if (!import->helpers) continue;
        Global *global = module_global(module, import->address->id);
        const Attributes *added = &global->attributes->function;
        fill_from_helper(&c, view_of(&c, import->helpers), import->helper, global);
        global->attributes = with_function_attributes(module->arena, global->attributes, added);
    }
    for (uint32_t at = 0; at < c.copies.count; at++) {
        Origin origin = replay->origins.items[c.copies.items[at]];
        FOR_EACH(used, origin.view->helpers->facts[origin.id].references)
            if (!is_in_module(origin.view, *used)) add_needed(&c, (View *)origin.view, *used);
    }
    FOR_EACH(id, c.copies) finish_copy(module, module_global(module, *id), replay->origins.items[*id]);
    if (c.views.count == 1) c.views.items[0]->is_alone = true;
}

/* The reader is shown the compilation's module, with the helpers' own tables in it. */
void read_helper_body(const Replay *replay, Function *function) {
    const Module *module = function->module;
    GlobalId id = function->id;
    const View *view = replay->origins.items[id].view;
    const Module *helpers = &view->helpers->module;
    Module shown = *module;
    shown.globals.items = view->globals;
    shown.globals.count = helpers->globals.count;
    shown.global_ids = helpers->global_ids;
    shown.metadata = helpers->metadata;
    shown.layout = helpers->layout;
    shown.pointer = helpers->pointer;
    shown.reader = helpers->reader;
    shown.dwarf_version = 0;
    shown.has_remarks = false;
    function->module = &shown;
    function->id = replay->origins.items[id].id;
    read_body(function);
    function->module = module;
    function->id = id;
    function->trap->position = NULL;

    FOR_EACH(inst, function->insts) {
        if (inst->op == OP_SYMBOL) inst->ref = renumber(view, inst->ref);
        /* A tag's numbers mean something only among the tags of one module. */
        if (!view->is_alone && (inst->op == OP_LOAD || inst->op == OP_STORE)) inst->tag = (AccessTag){0};
    }
    function->exception_type_ids = (Map){0};
    for (uint32_t i = 0; i < function->exception_types.count; i++) {
        Ref *type = &function->exception_types.items[i];
        *type = renumber(view, *type);
        *map_slot(function->arena, &function->exception_type_ids,
                  (Text){arena_copy(function->arena, type, sizeof *type), sizeof *type}) = i + 1;
    }
}
