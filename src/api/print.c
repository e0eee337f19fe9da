/* Prints a draft as LLVM's text: its globals and its metadata here, and the rest through print_body.c and
 * print_constants.c. It works from the draft and not from a replay, so it needs nothing to be right. */
#include "api/print.h"

/* The fields of each kind of node that debug_nodes.c makes, in their order. A '-' is one that it leaves out. The mark
 * before a name says what it holds: ! a node, " a string, ? a truth, # a constant's node, and otherwise a number. */
static const struct {
    MetadataKind kind;
    const char *name, *fields;
} node_forms[] = {
    {MD_FILE, "!DIFile", "\"filename \"directory"},
    {MD_UNIT, "distinct !DICompileUnit", "language !file \"producer - - - - emissionKind - - - !globals"},
    {MD_SUBPROGRAM, "distinct !DISubprogram", "!scope \"name - !file line !type scopeLine - spFlags - flags !unit"},
    {MD_BLOCK, "distinct !DILexicalBlock", "!scope !file"},
    {MD_BLOCK_FILE, "!DILexicalBlockFile", "!scope !file discriminator"},
    {MD_LOCAL_VARIABLE, "!DILocalVariable", "!scope \"name !file line !type arg"},
    {MD_GLOBAL_VARIABLE, "distinct !DIGlobalVariable", "!scope \"name - !file line !type ?isLocal ?isDefinition"},
    {MD_GLOBAL_EXPRESSION, "!DIGlobalVariableExpression", "!var !expr"},
    {MD_EXPRESSION, "!DIExpression", ""},
    {MD_BASIC_TYPE, "!DIBasicType", "tag \"name size - encoding"},
    {MD_DERIVED_TYPE, "!DIDerivedType", "tag \"name - - - !baseType size - offset"},
    {MD_COMPOSITE_TYPE, "!DICompositeType", "tag \"name - - - !baseType size - - flags !elements"},
    {MD_SUBROUTINE_TYPE, "!DISubroutineType", "- !types"},
    {MD_SUBRANGE, "!DISubrange", "#count"},
};

static void print_reference(Printer *p, uint64_t id) {
    if (id)
        put_format(&p->out, "!%u", (unsigned)id);
    else
        put_string(&p->out, "null");
}

static void print_field(Printer *p, Text field, uint64_t value) {
    const Metadata *node = metadata_at(&p->module.metadata, (MetadataId)value);
    char mark = field.data[0];
    put_format(&p->out, "%.*s: ", TEXT_ARG(is_letter(mark) ? field : text_after(field, 1)));
    switch (mark) {
    case '!': print_reference(p, value); break;
    case '"': print_quoted(p, metadata_text(node)); break;
    case '?': put_string(&p->out, value ? "true" : "false"); break;
    case '#': put_decimal(&p->out, node->constant->small); break;
    default: put_decimal(&p->out, (int64_t)value); break;
    }
}

static void print_node(Printer *p, const Metadata *node) {
    if (node->kind == MD_TUPLE) {
        put_string(&p->out, "!{");
        for (uint32_t i = 0; i < node->count; i++) {
            put_string(&p->out, i ? ", " : "");
            print_reference(p, node->fields[i]);
        }
        put_string(&p->out, "}\n");
        return;
    }
    size_t form = 0;
    while (node_forms[form].kind != node->kind) form++;
    put_format(&p->out, "%s(", node_forms[form].name);
    const char *separator = "";
    Text fields = text_of(node_forms[form].fields);
    for (uint32_t index = 1; fields.size; index++) {
        Text field = text_split(&fields, ' ');
        if (text_is(field, "-")) continue;
        put_string(&p->out, separator);
        print_field(p, field, number_in(node, index));
        separator = ", ";
    }
    put_string(&p->out, ")\n");
}

/* Strings and numbers stand within the nodes that hold them. */
static void print_metadata(Printer *p) {
    enum { TAKE_LARGEST = 7, MUST_AGREE = 2 }; /* how a linker merges a flag */
    const Module *module = &p->module;
    uint32_t count = module->metadata.nodes.count;
    put_format(&p->out, "\n!llvm.dbg.cu = !{!%u}\n!llvm.module.flags = !{!%u, !%u}\n",
               module->named_metadata.items->members.items[0], count + 1, count + 2);
    for (MetadataId id = 1; id <= count; id++) {
        const Metadata *node = metadata_at(&module->metadata, id);
        if (node->kind == MD_STRING || node->kind == MD_CONSTANT) continue;
        put_format(&p->out, "!%u = ", id);
        print_node(p, node);
    }
    for (uint32_t i = 0; i < module->flags.count; i++)
        put_format(&p->out, "!%u = !{i32 %d, !\"%.*s\", i32 %d}\n", count + 1 + i, i ? MUST_AGREE : TAKE_LARGEST,
                   TEXT_ARG(module->flags.items[i].key), (int)module->flags.items[i].number);
}

static bool is_defined(const DraftGlobal *global) { return global->value || global->blocks.count; }

/* A global that is not yet defined is shown as a plain declaration. */
static void print_linkage(Printer *p, const DraftGlobal *global) {
    const Global *own = &global->properties;
    Linkage linkage = is_defined(global) || own->linkage == LINKAGE_EXTERN_WEAK ? own->linkage : LINKAGE_EXTERNAL;
    if (linkage != LINKAGE_EXTERNAL || (own->kind == GLOBAL_VARIABLE && !global->value))
        put_format(&p->out, " %.*s", TEXT_ARG(word_at(LINKAGE_NAMES, linkage)));
    if (own->is_dso_local) put_string(&p->out, " dso_local");
    if (own->visibility && !has_local_linkage(own))
        put_format(&p->out, " %.*s", TEXT_ARG(word_at(VISIBILITY_NAMES, own->visibility)));
    if (own->tls_model) put_string(&p->out, " thread_local");
    if (own->tls_model > TLS_GENERAL_DYNAMIC)
        put_format(&p->out, "(%.*s)", TEXT_ARG(word_at(TLS_NAMES, own->tls_model)));
    if (own->has_unnamed_address) put_string(&p->out, " unnamed_addr");
}

static void print_placement(Printer *p, const DraftGlobal *global, const char *separator) {
    if (global->properties.section.size) {
        put_format(&p->out, "%s section ", separator);
        print_quoted(p, global->properties.section);
    }
    if (global->comdat.size && is_defined(global)) {
        put_format(&p->out, "%s comdat(", separator);
        print_identifier(p, '$', global->comdat);
        put_byte(&p->out, ')');
    }
    if (global->properties.alignment)
        put_format(&p->out, "%s align %llu", separator, (unsigned long long)global->properties.alignment);
}

static void print_variable(Printer *p, const DraftGlobal *global, MetadataId description) {
    bool is_alias = global->properties.kind == GLOBAL_ALIAS;
    print_value(p, global->address);
    put_string(&p->out, " =");
    print_linkage(p, global);
    put_string(&p->out, is_alias ? " alias " : global->properties.is_constant ? " constant " : " global ");
    if (is_alias || !global->value || !same_draft_type(global->type, global->value->type)) {
        print_type(p, global->type);
        if (global->value) put_string(&p->out, is_alias ? ", " : " ");
    }
    if (global->value) print_typed(p, global->value);
    if (!is_alias) print_placement(p, global, ",");
    if (description) put_format(&p->out, ", !dbg !%u", description);
    put_string(&p->out, global->helpers ? " ; imported\n" : "\n");
}

/* Of an imported function, only those that say how it is called are shown. */
static void print_own_attributes(Printer *p, const DraftGlobal *function, int position) {
    print_attributes(p, function->address->attributes, position);
    if (!function->helpers) return;
    const AttributeList *list = attributes_of_import(function);
    const Attributes *set = position < 0 ? &list->result : parameter_attributes(list, (uint32_t)position);
    if (set->flags & ATTR_ZEROEXT) put_string(&p->out, " zeroext");
    if (set->flags & ATTR_SIGNEXT) put_string(&p->out, " signext");
    if (set->flags & ATTR_SRET) put_string(&p->out, " sret(i8)");
    if (set->flags & ATTR_BYVAL)
        put_format(&p->out, " byval([%llu x i8]) align %llu", (unsigned long long)set->type->size,
                   (unsigned long long)(set->alignment ? set->alignment : set->type->alignment));
}

static void print_function(Printer *p, const DraftGlobal *function) {
    Buffer *out = &p->out;
    const LatheType *type = function->type;
    bool has_body = is_defined(function);
    p->locals = names_of(p, function);
    put_string(out, has_body ? "\ndefine" : "\ndeclare");
    print_linkage(p, function);
    print_convention(p, function->properties.convention);
    print_own_attributes(p, function, LATHE_OF_RESULT);
    put_byte(out, ' ');
    print_type(p, type->element);
    put_byte(out, ' ');
    print_value(p, function->address);
    put_byte(out, '(');
    for (uint64_t i = 0; i < type->count; i++) {
        put_string(out, i ? ", " : "");
        print_type(p, type->fields[i]);
        print_own_attributes(p, function, (int)i);
        if (has_body) put_byte(out, ' ');
        if (has_body) print_value(p, function->parameters[i]);
    }
    if (type->is_variadic) put_string(out, type->count ? ", ..." : "...");
    put_byte(out, ')');
    print_attributes(p, function->address->attributes, LATHE_OF_FUNCTION);
    print_placement(p, function, "");
    if (!has_body) {
        put_string(out, function->helpers ? " ; imported\n" : "\n");
        return;
    }
    if (function->personality) {
        put_string(out, " personality ");
        print_typed(p, function->personality);
    }
    if (function->own_scope && p->replay.scope_nodes)
        put_format(out, " !dbg !%u", p->replay.scope_nodes[function->own_scope->id]);
    put_string(out, " {\n");
    print_body(p, function);
    put_string(out, "}\n");
}

static void print_constructors(Printer *p, const ConstructorList *list, const char *name) {
    if (!list->count) return;
    put_format(&p->out, "@%s = appending global [%u x {i32, ptr, ptr}] [", name, list->count);
    FOR_LIST(constructor, *list) {
        put_format(&p->out, "{i32, ptr, ptr} {i32 %u, ", constructor->priority);
        print_typed(p, constructor->function);
        put_string(&p->out, constructor->next ? ", ptr null}, " : ", ptr null}]\n");
    }
}

static void print_comdats(Printer *p) {
    Map seen = {0};
    FOR_LIST(global, p->draft->globals) {
        if (!global->comdat.size || map_get(&seen, global->comdat)) continue;
        *map_slot(p->arena, &seen, global->comdat) = true;
        print_identifier(p, '$', global->comdat);
        put_string(&p->out, " = comdat any\n");
    }
}

/* The layout is needed for the debug information. Where the options or the types are wrong, the text does without. */
static void try_to_lay_out(Printer *p, const LatheContext *context) {
    if (setjmp(p->arena->trap->jump)) return;
    p->module = present_target(context, p->arena);
    if (!p->draft->scopes.count) return;
    p->replay.types = NEW_ARRAY(p->arena, SourceType *, p->draft->types.count);
    FOR_LIST(type, p->draft->types) replay_type(&p->module, p->replay.types, type, 0);
    add_debug_nodes(&p->module, &p->replay, p->draft, context->options.optimizes);
}

/* LLVM's tools take the layout of data from the triple. */
static void print_triple(Printer *p) {
    const Target *target = p->draft->target ? p->draft->target : p->module.target;
    if (!target) return;
    Text triple = p->module.triple;
    Text architecture = word_at(target->names, 0);
    if (text_contains(architecture, "-")) architecture = word_at(target->names, 1);
    if (!triple.size || target != p->module.target)
        triple = arena_format(p->arena, "%.*s-unknown-%s", TEXT_ARG(architecture),
                              target->platform->system ? target->platform->system : "linux-gnu");
    put_string(&p->out, "target triple = ");
    print_quoted(p, triple);
    put_byte(&p->out, '\n');
}

Text print_draft(Arena *arena, const LatheModule *module) {
    const Draft *draft = module->draft;
    Printer *p = NEW(arena, Printer);
    *p = (Printer){.out = {.arena = arena},
                   .arena = arena,
                   .draft = draft,
                   .names = NEW_ARRAY(arena, LocalNames *, draft->globals.count)};
    Trap *trap = arena->trap;
    Trap ignored = {0};
    arena->trap = &ignored;
    try_to_lay_out(p, module->context);
    arena->trap = trap;

    if (*module->failure) put_format(&p->out, "; %s\n", module->failure);
    put_string(&p->out, "source_filename = ");
    print_quoted(p, text_of(module->name));
    put_byte(&p->out, '\n');
    print_triple(p);
    print_comdats(p);
    MetadataId *descriptions = NEW_ARRAY(arena, MetadataId, draft->globals.count);
    if (p->replay.scope_nodes)
        FOR_EACH(described, p->module.described) descriptions[described->global] = described->node;
    FOR_LIST(global, draft->globals)
        if (global->properties.kind != GLOBAL_FUNCTION) print_variable(p, global, descriptions[global->address->id]);
    print_constructors(p, &draft->constructors, "llvm.global_ctors");
    print_constructors(p, &draft->destructors, "llvm.global_dtors");
    FOR_LIST(global, draft->globals)
        if (global->properties.kind == GLOBAL_FUNCTION) print_function(p, global);
    if (p->replay.scope_nodes) print_metadata(p);
    put_byte(&p->out, 0);
    return (Text){(const char *)p->out.items, p->out.count - 1};
}
