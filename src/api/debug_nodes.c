/* Makes the metadata that a front end would give LLVM, from a draft's scopes, variables and types. From there it goes
 * the way of any other module's. It says that the language is C, which every debugger can show. */
#include "api/draft.h"

#include <limits.h>
#include <unistd.h>

enum { TAG_ARRAY = 1, TAG_MEMBER = 0xd, TAG_POINTER = 0xf, TAG_STRUCT = 0x13, TAG_TYPEDEF = 0x16, TAG_BASE = 0x24 };
enum { ENCODING_BOOLEAN = 2, ENCODING_FLOAT = 4, ENCODING_SIGNED, ENCODING_UNSIGNED = 7 };
enum { TRAIT_LOCAL = 4, TRAIT_DEFINITION = 8, TRAIT_OPTIMIZED = 16 };
enum { LANGUAGE_C99 = 0xc, FULL_EMISSION = 1, PROTOTYPED = 1 << 8, IS_VECTOR = 1 << 11 };
enum { DWARF_VERSION = 5, METADATA_VERSION = 3 };

typedef struct Describer {
    Module *module;
    Arena *arena;
    SourceType *const *laid_out; /* by a type's id */
    MetadataId *types;           /* likewise; 0 until it is needed */
    Map files;
    MetadataId unit, folder;
} Describer;

typedef VECTOR(uint64_t) Members;

static MetadataId add_node(Describer *d, Metadata node) {
    PUSH(d->arena, d->module->metadata.nodes, node);
    return d->module->metadata.nodes.count;
}

static MetadataId add_record(Describer *d, MetadataKind kind, const uint64_t *fields, size_t size) {
    return add_node(d,
                    (Metadata){kind, (uint32_t)(size / sizeof *fields), .fields = arena_copy(d->arena, fields, size)});
}

/* The fields are evaluated once, since sizeof does not. */
#define RECORD(d, kind, ...) \
    add_record(d, kind, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

static MetadataId add_tuple(Describer *d, Members members) {
    return add_node(d, (Metadata){MD_TUPLE, members.count, .fields = members.items});
}

static MetadataId add_string(Describer *d, Text text) {
    return text.size ? add_node(d, (Metadata){MD_STRING, (uint32_t)text.size, .text = text.data}) : 0;
}

static MetadataId file_node(Describer *d, const char *path) {
    uint32_t *known = map_slot(d->arena, &d->files, text_of(path));
    if (!*known) *known = RECORD(d, MD_FILE, [FILE_NAME] = add_string(d, text_of(path)), [FILE_FOLDER] = d->folder);
    return *known;
}

static MetadataId type_node(Describer *d, const LatheType *type, unsigned depth);

static MetadataId number_node(Describer *d, const LatheType *type, uint64_t bits) {
    unsigned encoding = type->sign == SIGN_UNSIGNED ? ENCODING_UNSIGNED : ENCODING_SIGNED;
    if (type->type == TYPE_I1) encoding = ENCODING_BOOLEAN;
    if (is_float(type->type)) encoding = ENCODING_FLOAT;
    Text name = text_of(type->name ? type->name : type_name(d->arena, type->type));
    if (!type->name && encoding == ENCODING_UNSIGNED) name = arena_format(d->arena, "u%u", type_bits(type->type));
    return RECORD(d, MD_BASIC_TYPE, [BASIC_TAG] = TAG_BASE, [BASIC_NAME] = add_string(d, name), [BASIC_SIZE] = bits,
                  [BASIC_ENCODING] = encoding);
}

static MetadataId struct_node(Describer *d, const LatheType *type, unsigned depth) {
    const SourceType *layout = d->laid_out[type->id];
    Members members = {0};
    for (uint64_t i = 0; i < type->count; i++) {
        Text name = type->field_names ? text_of(type->field_names[i]) : arena_format(d->arena, "_%u", (unsigned)i);
        MetadataId member = RECORD(d, MD_DERIVED_TYPE, [TYPE_TAG] = TAG_MEMBER, [TYPE_NAME] = add_string(d, name),
                                   [TYPE_BASE] = type_node(d, type->fields[i], depth + 1),
                                   [TYPE_SIZE] = layout->fields[i]->size * 8, [TYPE_OFFSET] = layout->offsets[i] * 8);
        PUSH(d->arena, members, member);
    }
    return RECORD(d, MD_COMPOSITE_TYPE, [TYPE_TAG] = TAG_STRUCT, [TYPE_NAME] = add_string(d, text_of(type->name)),
                  [TYPE_SIZE] = layout->size * 8, [TYPE_ELEMENTS] = add_tuple(d, members));
}

static MetadataId array_node(Describer *d, const LatheType *type, uint64_t bits, unsigned depth) {
    Constant count = {CONSTANT_SMALL, .type = simple_type(d->arena, TYPE_I64), .small = (int64_t)type->count};
    MetadataId number = add_node(d, (Metadata){MD_CONSTANT, .constant = arena_copy(d->arena, &count, sizeof count)});
    MetadataId ranges = RECORD(d, MD_TUPLE, RECORD(d, MD_SUBRANGE, [SUBRANGE_COUNT] = number));
    return RECORD(d, MD_COMPOSITE_TYPE, [TYPE_TAG] = TAG_ARRAY, [TYPE_BASE] = type_node(d, type->element, depth + 1),
                  [TYPE_SIZE] = bits, [TYPE_FLAGS] = is_vector(type->type) ? IS_VECTOR : 0, [TYPE_ELEMENTS] = ranges);
}

static MetadataId signature_node(Describer *d, const LatheType *type, unsigned depth) {
    Members members = {0};
    type = stated_signature(type);
    for (uint64_t i = 0; i <= type->count; i++) {
        MetadataId member = type_node(d, i ? type->fields[i - 1] : type->element, depth + 1);
        PUSH(d->arena, members, member);
    }
    if (type->is_variadic) PUSH(d->arena, members, 0);
    return RECORD(d, MD_SUBROUTINE_TYPE, [SUBROUTINE_TYPES] = add_tuple(d, members));
}

static MetadataId make_type_node(Describer *d, const LatheType *type, unsigned depth) {
    uint64_t bits = d->laid_out[type->id]->size * 8;
    if (type->shape == SHAPE_FUNCTION) return signature_node(d, type, depth);
    if (type->shape == SHAPE_STRUCT) return struct_node(d, type, depth);
    if (!type->element && !is_pointer(type->type)) return number_node(d, type, bits);
    MetadataId unnamed = type->element
                             ? array_node(d, type, bits, depth)
                             : RECORD(d, MD_DERIVED_TYPE, [TYPE_TAG] = TAG_POINTER,
                                      [TYPE_BASE] = type_node(d, type->pointee, depth + 1), [TYPE_SIZE] = bits);
    if (!type->name) return unnamed;
    return RECORD(d, MD_DERIVED_TYPE, [TYPE_TAG] = TAG_TYPEDEF, [TYPE_NAME] = add_string(d, text_of(type->name)),
                  [TYPE_BASE] = unnamed);
}

/* Null stands for void, and for whatever a chain of pointers leads to beyond the deepest nesting. */
static MetadataId type_node(Describer *d, const LatheType *type, unsigned depth) {
    if (!type || type->type == TYPE_VOID || depth > MAX_NESTING) return 0;
    if (!d->types[type->id]) d->types[type->id] = make_type_node(d, type, depth);
    return d->types[type->id];
}

static MetadataId scope_node(Describer *d, const DraftScope *scope, const MetadataId *nodes, bool optimizes) {
    MetadataId file = file_node(d, scope->file);
    if (scope->parent)
        return RECORD(d, scope->only_changes_file ? MD_BLOCK_FILE : MD_BLOCK, [BLOCK_SCOPE] = nodes[scope->parent->id],
                      [BLOCK_FILE] = file, [BLOCK_FILE_DISCRIMINATOR] = 0);
    const Global *function = &scope->function->properties;
    unsigned traits =
        TRAIT_DEFINITION | (optimizes ? TRAIT_OPTIMIZED : 0) | (has_local_linkage(function) ? TRAIT_LOCAL : 0);
    return RECORD(d, MD_SUBPROGRAM, [SUBPROGRAM_SCOPE] = file, [SUBPROGRAM_NAME] = add_string(d, function->name),
                  [SUBPROGRAM_FILE] = file, [SUBPROGRAM_LINE] = scope->line,
                  [SUBPROGRAM_TYPE] = type_node(d, scope->function->type, 0), [SUBPROGRAM_OPENING_LINE] = scope->line,
                  [SUBPROGRAM_TRAITS] = traits, [SUBPROGRAM_FLAGS] = PROTOTYPED, [SUBPROGRAM_UNIT] = d->unit);
}

/* A parameter belongs to the function's own scope, wherever it was described. */
static MetadataId local_node(Describer *d, const DraftDescription *variable, const MetadataId *scopes) {
    const DraftScope *scope = variable->place->scope;
    return RECORD(
        d, MD_LOCAL_VARIABLE, [LOCAL_SCOPE] = scopes[(variable->parameter ? scope->function->own_scope : scope)->id],
        [LOCAL_NAME] = add_string(d, text_of(variable->name)), [LOCAL_FILE] = file_node(d, scope->file),
        [LOCAL_LINE] = variable->place->line, [LOCAL_TYPE] = type_node(d, variable->address->subject, 0),
        [LOCAL_ARGUMENT] = variable->parameter);
}

static MetadataId global_node(Describer *d, const DraftDescription *variable, MetadataId file) {
    const DraftGlobal *global = variable->address->global;
    MetadataId node =
        RECORD(d, MD_GLOBAL_VARIABLE, [STATIC_SCOPE] = d->unit, [STATIC_NAME] = add_string(d, text_of(variable->name)),
               [STATIC_FILE] = file, [STATIC_TYPE] = type_node(d, global->type, 0),
               [STATIC_IS_LOCAL] = has_local_linkage(&global->properties), [STATIC_IS_DEFINED] = true);
    return RECORD(d, MD_GLOBAL_EXPRESSION, [GLOBAL_EXPRESSION_VARIABLE] = node,
                  [GLOBAL_EXPRESSION_EXPRESSION] = RECORD(d, MD_EXPRESSION, 0));
}

void add_debug_nodes(Module *module, Replay *replay, const Draft *draft, bool optimizes) {
    Arena *arena = module->arena;
    Describer d = {module, arena, replay->types, NEW_ARRAY(arena, MetadataId, draft->types.count), {0}, 0, 0};
    d.folder = add_string(&d, text_of(getcwd(arena_allocate(arena, PATH_MAX), PATH_MAX)));
    MetadataId file = file_node(&d, draft->scopes.first->file);
    d.unit =
        RECORD(&d, MD_UNIT, [UNIT_LANGUAGE] = LANGUAGE_C99, [UNIT_FILE] = file,
               [UNIT_PRODUCER] = add_string(&d, TEXT("lathe")), [UNIT_EMISSION] = FULL_EMISSION, [UNIT_GLOBALS] = 0);

    MetadataId *scopes = NEW_UNSET(arena, MetadataId, draft->scopes.count);
    MetadataId *variables = NEW_ARRAY(arena, MetadataId, draft->description_count);
    FOR_LIST(scope, draft->scopes) scopes[scope->id] = scope_node(&d, scope, scopes, optimizes);
    FOR_LIST(function, draft->globals)
        FOR_LIST(variable, function->descriptions) variables[variable->id] = local_node(&d, variable, scopes);
    Members globals = {0};
    FOR_LIST(variable, draft->descriptions) {
        if (!variable->address->global->value) continue;
        variables[variable->id] = global_node(&d, variable, file);
        PUSH(arena, globals, variables[variable->id]);
        PUSH(arena, module->described, (DescribedGlobal){variable->address->id, variables[variable->id]});
    }
    MetadataId list = add_tuple(&d, globals);
    ((uint64_t *)metadata_at(&module->metadata, d.unit)->fields)[UNIT_GLOBALS] = list;

    module->metadata.shared = module->metadata.nodes.count;
    NamedMetadata units = {.name = TEXT("llvm.dbg.cu")};
    PUSH(arena, units.members, d.unit);
    PUSH(arena, module->named_metadata, units);
    PUSH(arena, module->flags, (ModuleFlag){.key = TEXT("Dwarf Version"), .number = DWARF_VERSION});
    PUSH(arena, module->flags, (ModuleFlag){.key = TEXT("Debug Info Version"), .number = METADATA_VERSION});
    replay->scope_nodes = scopes;
    replay->description_nodes = variables;
}
