/* Parses the skeleton of a textual module: everything at the top level, with each function's body skipped.
 *
 * Text may mention a global, a type, a comdat, an attribute group or metadata before defining it. So one pass reads the
 * definitions and notes such mentions, and they are resolved and checked when it ends. */
#include "import/parser.h"
#include "support/buffer.h"

#include <assert.h>

/* A mention of metadata, which may be defined later. */
typedef struct MetadataUse {
    const char *start;
    uint32_t user; /* a place in the module's `order` of globals, or in its `named_metadata` */
} MetadataUse;

typedef struct ModuleParser {
    Parser parser;
    Skeleton skeleton;
    Map comdat_names;
    VECTOR(MetadataUse) descriptions; /* !dbg on globals */
    VECTOR(MetadataUse) associations; /* !associated on globals */
    VECTOR(MetadataUse) section_prefixes, type_hashes, absolutes;
    VECTOR(MetadataUse) named_lists; /* the members of named metadata */
    const char *checked_type;        /* of the function at hand */
    const char *flags;               /* where the list of llvm.module.flags starts */
} ModuleParser;

/* Returns the comdat's index plus 1, and adds it at its first mention. */
static uint32_t comdat_named(ModuleParser *m, Text name) {
    Module *module = m->skeleton.module;
    uint32_t *index = map_slot(module->arena, &m->comdat_names, name);
    if (!*index) {
        PUSH(module->arena, module->comdats, (Comdat){.name = name});
        *index = module->comdats.count;
    }
    return *index;
}

static void parse_comdat(ModuleParser *m) {
    Lexer *lexer = &m->parser.lexer;
    uint32_t index = comdat_named(m, expect_token(lexer, TOKEN_COMDAT, "a comdat").text);
    expect(lexer, '=');
    expect_word(lexer, "comdat");
    Comdat *comdat = &m->skeleton.module->comdats.items[index - 1];
    comdat->is_defined = true;
    comdat->selection = (ComdatSelection)expect_one_of(lexer, COMDAT_SELECTION_NAMES, "a comdat's selection kind");
}

/* What stands before a global's kind, or before a function's result. Returns whether the linkage was stated. */
static bool parse_linkage(Parser *parser, Global *global) {
    Lexer *lexer = &parser->lexer;
    int linkage = accept_one_of(lexer, LINKAGE_NAMES);
    global->linkage = (uint8_t)MAX(linkage, LINKAGE_EXTERNAL);
    global->is_dso_local = accept_one_of(lexer, "dso_preemptable dso_local") == 1;
    int visibility = accept_one_of(lexer, VISIBILITY_NAMES);
    global->visibility = (uint8_t)MAX(visibility, VISIBILITY_DEFAULT);
    global->storage = (uint8_t)(STORAGE_IMPORTED + accept_one_of(lexer, "dllimport dllexport"));
    if (accept_word(lexer, "thread_local")) {
        global->tls_model = TLS_GENERAL_DYNAMIC;
        if (accept(lexer, '(')) {
            int model = expect_one_of(lexer, "localdynamic initialexec localexec", "a thread-local model");
            global->tls_model = (uint8_t)(TLS_LOCAL_DYNAMIC + model);
            expect(lexer, ')');
        }
    }
    return linkage >= 0;
}

static void parse_placement(Parser *parser, Global *global) {
    global->has_unnamed_address = accept_one_of(&parser->lexer, "local_unnamed_addr unnamed_addr") == 1;
    place_in_address_space(parser->text->module, global, parse_address_space(parser));
}

/* Parses one of the properties that follow a global, if one stands here. */
static bool parse_property(ModuleParser *m, Global *global) {
    enum { SECTION, ALIGN, COMDAT, PARTITION, CODE_MODEL, GC, PREFIX, PROLOGUE, PERSONALITY };
    Parser *parser = &m->parser;
    Lexer *lexer = &parser->lexer;
    switch (accept_one_of(lexer, "section align comdat partition code_model gc prefix prologue personality "
                                 "no_sanitize_address no_sanitize_hwaddress sanitize_address_dyninit")) {
    case -1: return false;
    case SECTION: global->section = expect_string(lexer); break;
    case ALIGN: global->alignment = expect_unsigned(lexer); break;
    case COMDAT:
        if (accept(lexer, '(')) {
            global->comdat = comdat_named(m, expect_token(lexer, TOKEN_COMDAT, "a comdat").text);
            expect(lexer, ')');
        } else {
            global->comdat = comdat_named(m, global->name);
        }
        break;
    case PARTITION:
        if (expect_string(lexer).size) global->refused = "a partition";
        break;
    case CODE_MODEL:
        global->is_far = is_word_of("medium large", expect_string(lexer));
        global->states_distance = true;
        break;
    case GC:
        expect_string(lexer);
        global->refused = "a garbage collector ('gc')";
        break;
    case PREFIX: global->prefix = parse_typed_constant(parser); break;
    case PROLOGUE: global->prologue = parse_typed_constant(parser); break;
    case PERSONALITY: global->personality = parse_typed_constant(parser); break;
    default: break;
    }
    return true;
}

/* A declaration of a function has its attachments before its name. Any other global has them after. */
typedef enum AttachmentPlace { BEFORE_NAME, AFTER_NAME } AttachmentPlace;

/* Parses a kind of metadata and its node, if they stand here. */
static bool parse_attachment(ModuleParser *m, AttachmentPlace place) {
    Lexer *lexer = &m->parser.lexer;
    Token kind = lexer->token;
    if (!accept(lexer, TOKEN_METADATA)) return false;
    if (is_refused(&metadata_kinds, kind.text)) refuse_metadata(trap_at(lexer, &kind), kind.text);
    if (text_is(kind.text, "func_sanitize")) m->checked_type = lexer->token.start;
    Module *module = m->skeleton.module;
    assert(place == BEFORE_NAME || module->order.count);
    MetadataUse use = {lexer->token.start, place == BEFORE_NAME ? module->order.count : module->order.count - 1};
    if (text_is(kind.text, "dbg")) PUSH(m->parser.arena, m->descriptions, use);
    if (text_is(kind.text, "associated")) PUSH(m->parser.arena, m->associations, use);
    if (text_is(kind.text, "section_prefix")) PUSH(m->parser.arena, m->section_prefixes, use);
    if (text_is(kind.text, "kcfi_type") && place == AFTER_NAME) PUSH(m->parser.arena, m->type_hashes, use);
    if (text_is(kind.text, "absolute_symbol")) PUSH(m->parser.arena, m->absolutes, use);
    if (text_is(kind.text, "exclude") && place == AFTER_NAME)
        module_global(module, LAST(module->order))->is_excluded = true;
    skip_metadata(&m->parser);
    return true;
}

static Global *define_global(ModuleParser *m) {
    Module *module = m->skeleton.module;
    Token name = m->parser.lexer.token;
    GlobalId id = parse_global_name(&m->parser);
    Global *global = module_global(module, id);
    if (global->kind) fail(trap_at(&m->parser.lexer, &name), "'@%.*s' is defined twice", TEXT_ARG(name.text));
    global->position = name.start;
    PUSH(module->arena, module->order, id);
    return global;
}

/* A variable, an alias or an ifunc. */
static void parse_variable(ModuleParser *m) {
    enum { VARIABLE, CONSTANT, ALIAS, IFUNC };
    static const uint8_t kinds[] = {
        [VARIABLE] = GLOBAL_VARIABLE, [CONSTANT] = GLOBAL_VARIABLE, [ALIAS] = GLOBAL_ALIAS, [IFUNC] = GLOBAL_IFUNC};
    Parser *parser = &m->parser;
    Lexer *lexer = &parser->lexer;
    Global *global = define_global(m);
    expect(lexer, '=');
    bool states_linkage = parse_linkage(parser, global);
    bool is_declaration = states_linkage && global->linkage <= LINKAGE_EXTERN_WEAK;
    parse_placement(parser, global);
    global->is_filled_outside = accept_word(lexer, "externally_initialized");
    int kind = expect_one_of(lexer, "global constant alias ifunc", "'global', 'constant', 'alias' or 'ifunc'");
    global->kind = kinds[kind];
    global->is_constant = kind == CONSTANT;
    global->type = parse_type(parser);
    global->is_defined = kind >= ALIAS || !is_declaration;
    if (kind >= ALIAS) {
        expect(lexer, ',');
        global->value = parse_constant(parser, at_type(parser) ? parse_type(parser) : m->skeleton.module->pointer);
    } else if (global->is_defined) {
        global->value = parse_constant(parser, global->type);
    }
    while (accept(lexer, ','))
        if (!parse_property(m, global) && !parse_attachment(m, AFTER_NAME))
            unexpected(lexer, "a property of the global");
    if (lexer->token.kind != TOKEN_HASH && lexer->token.kind != TOKEN_STRING) return;
    AttributeList *attributes = NEW(parser->arena, AttributeList);
    parse_attributes(parser, &attributes->function, true);
    global->attributes = attributes;
}

/* Sets the function's type, and returns the names of its parameters. */
static const Token *parse_parameters(Parser *parser, Global *function, AttributeList *attributes, SourceType *result) {
    Lexer *lexer = &parser->lexer;
    TypeVector types = {0};
    VECTOR(Token) names = {0};
    bool is_variadic = false;
    expect(lexer, '(');
    while (next_in_list(lexer, ')', types.count + is_variadic)) {
        if (is_variadic) unexpected(lexer, "')'");
        is_variadic = accept_word(lexer, "...");
        if (is_variadic) continue;
        SourceType *type = parse_type(parser);
        Attributes set = {0};
        parse_attributes(parser, &set, false);
        set_parameter_attributes(parser->arena, attributes, types.count, &set);
        PUSH(parser->arena, types, type);
        PUSH(parser->arena, names,
             lexer->token.kind == TOKEN_LOCAL ? lexer->token : (Token){.start = lexer->token.start});
        accept(lexer, TOKEN_LOCAL);
    }
    function->type = adopt_type(parser, function_type(parser->arena, result, types.items, types.count, is_variadic));
    return names.items;
}

static void parse_function(ModuleParser *m, bool has_body) {
    Parser *parser = &m->parser;
    Lexer *lexer = &parser->lexer;
    if (!has_body) {
        while (lexer->token.kind == TOKEN_METADATA) parse_attachment(m, BEFORE_NAME);
    }
    m->checked_type = NULL;
    Global header = {0}; /* for what stands before the name */
    AttributeList *attributes = NEW(parser->arena, AttributeList);
    parse_linkage(parser, &header);
    unsigned convention = parse_convention(parser);
    parse_attributes(parser, &attributes->result, false);
    SourceType *result = parse_type(parser);

    Global *function = define_global(m);
    function->kind = GLOBAL_FUNCTION;
    function->linkage = header.linkage;
    function->visibility = header.visibility;
    function->storage = header.storage;
    function->is_dso_local = header.is_dso_local;
    function->convention = (uint16_t)convention;
    function->attributes = attributes;
    function->is_defined = has_body;
    const Token *names = parse_parameters(parser, function, attributes, result);
    parse_placement(parser, function);
    parse_attributes(parser, &attributes->function, true);
    for (;;) {
        if (has_body && lexer->token.kind == TOKEN_METADATA)
            parse_attachment(m, AFTER_NAME);
        else if (!parse_property(m, function))
            break;
    }
    if (!has_body) return;

    TextModule *text = m->skeleton.text;
    const char *start = lexer->token.start;
    if (lexer->token.kind != '{') unexpected(lexer, "an attribute that LLVM 15 to 22 know, or '{'");
    skip_brackets(lexer);
    function->body_start = text->bodies.count;
    function->body_size = (uint64_t)(lexer->token.start - start) / TEXT_BYTES_PER_BITCODE_BYTE + 1;
    PUSH(parser->arena, text->bodies, (TextBody){start, names, m->checked_type});
}

static void parse_attribute_group(ModuleParser *m) {
    Parser *parser = &m->parser;
    Lexer *lexer = &parser->lexer;
    TextModule *text = m->skeleton.text;
    Token number = expect_token(lexer, TOKEN_HASH, "an attribute group's number");
    Attributes set = {0};
    expect(lexer, '=');
    expect(lexer, '{');
    parse_attributes(parser, &set, false);
    if (!accept(lexer, '}')) unexpected(lexer, "an attribute that LLVM 15 to 22 know, or '}'");
    uint32_t *index = map_slot(parser->arena, &text->group_numbers, number.text);
    if (*index) merge_attributes(parser->arena, &set, &text->groups.items[*index - 1]);
    PUSH(parser->arena, text->groups, set);
    *index = text->groups.count;
}

/* Only notes where the node's text is. It is parsed later, if anything needs it. */
static void parse_metadata_definition(ModuleParser *m) {
    Parser *parser = &m->parser;
    Lexer *lexer = &parser->lexer;
    TextModule *text = m->skeleton.text;
    Token name = expect_token(lexer, TOKEN_METADATA, "metadata");
    expect(lexer, '=');
    accept_word(lexer, "distinct");
    if (text_is(name.text, "llvm.module.flags")) m->flags = lexer->token.start;
    if (!name.is_numbered) {
        Lexer ahead = *lexer;
        if (accept(&ahead, '!') && accept(&ahead, '{') && ahead.token.kind != '}') {
            Module *module = m->skeleton.module;
            PUSH(parser->arena, m->named_lists, (MetadataUse){ahead.token.start, module->named_metadata.count});
            PUSH(parser->arena, module->named_metadata, (NamedMetadata){.name = name.text});
        }
    } else {
        PUSH(parser->arena, text->metadata, lexer->token.start);
        *name_slot(parser->arena, &text->metadata_names, &name) = text->metadata.count;
    }
    skip_metadata(parser);
}

static void parse_module_flag(ModuleParser *m, const char *node) {
    Module *module = m->skeleton.module;
    Parser parser = m->parser;
    Lexer *lexer = &parser.lexer;
    start_lexer(lexer, module->arena, module->input, node);
    expect(lexer, '!');
    expect(lexer, '{');
    skip_metadata(&parser);
    expect(lexer, ',');
    ModuleFlag flag = {.key = parse_metadata(&parser, true)};
    expect(lexer, ',');
    if (lexer->token.kind == TOKEN_INT_TYPE) {
        const Constant *number = parse_typed_constant(&parser);
        if (number->kind == CONSTANT_SMALL) flag.number = number->small;
    } else {
        flag.text = parse_metadata(&parser, true);
    }
    PUSH(module->arena, module->flags, flag);
}

static void parse_module_flags(ModuleParser *m) {
    const TextModule *text = m->skeleton.text;
    Lexer lexer;
    start_lexer(&lexer, m->parser.arena, text->module->input, m->flags);
    expect(&lexer, '!');
    expect(&lexer, '{');
    for (uint64_t i = 0; next_in_list(&lexer, '}', i); i++) {
        uint32_t found = lexer.token.kind == TOKEN_METADATA ? find_name(&text->metadata_names, &lexer.token) : 0;
        if (!found) unexpected(&lexer, "the number of a module flag that is defined");
        parse_module_flag(m, text->metadata.items[found - 1]);
        advance(&lexer);
    }
}

static Text parse_setting(Lexer *lexer) {
    expect(lexer, '=');
    return expect_string(lexer);
}

static void parse_target(Module *module, Lexer *lexer) {
    enum { TRIPLE, LAYOUT };
    int word = expect_one_of(lexer, "triple datalayout", "'triple' or 'datalayout'");
    if (word == TRIPLE)
        module->triple = parse_setting(lexer);
    else
        module->layout_string = parse_setting(lexer);
}

/* An entry of ThinLTO's summary, as in "^0 = module: (...)". */
static void skip_summary(Lexer *lexer) {
    advance(lexer);
    expect(lexer, '=');
    expect_token(lexer, TOKEN_LABEL, "the kind of a summary");
    if (!accept(lexer, TOKEN_NUMBER)) skip_through_brackets(lexer, '(');
}

static void parse_keyword_entity(ModuleParser *m, Buffer *assembly) {
    enum { DEFINE, DECLARE, ATTRIBUTES, TARGET, SOURCE_FILENAME, MODULE };
    Module *module = m->skeleton.module;
    Lexer *lexer = &m->parser.lexer;
    int word =
        expect_one_of(lexer, "define declare attributes target source_filename module uselistorder uselistorder_bb",
                      "a definition or a declaration");
    switch (word) {
    case DEFINE:
    case DECLARE: parse_function(m, word == DEFINE); break;
    case ATTRIBUTES: parse_attribute_group(m); break;
    case SOURCE_FILENAME: module->source_name = parse_setting(lexer); break;
    case TARGET: parse_target(module, lexer); break;
    case MODULE:
        expect_word(lexer, "asm");
        put_text(assembly, expect_string(lexer));
        put_byte(assembly, '\n');
        break;
    default: skip_through_brackets(lexer, '{'); break;
    }
}

static void parse_debug_information(ModuleParser *m) {
    Module *module = m->skeleton.module;
    Parser *parser = &m->parser;
    parse_metadata_table(parser);
    FOR_EACH(use, m->descriptions) {
        start_lexer(&parser->lexer, parser->arena, module->input, use->start);
        describe_global(module, module->order.items[use->user], parse_node_id(parser));
    }
    FOR_EACH(use, m->named_lists) {
        start_lexer(&parser->lexer, parser->arena, module->input, use->start);
        IndexVector *members = &module->named_metadata.items[use->user].members;
        while (next_in_list(&parser->lexer, '}', members->count)) PUSH(parser->arena, *members, parse_node_id(parser));
    }
}

/* Leaves the lexer at the first member of the tuple that is attached to a global. */
static void open_attached_tuple(ModuleParser *m, MetadataUse use) {
    Module *module = m->skeleton.module;
    Parser *parser = &m->parser;
    Lexer *lexer = &parser->lexer;
    start_lexer(lexer, parser->arena, module->input, use.start);
    if (lexer->token.kind == TOKEN_METADATA) {
        uint32_t found = find_name(&parser->text->metadata_names, &lexer->token);
        if (!found) unexpected(lexer, "metadata that is defined");
        start_lexer(lexer, parser->arena, module->input, parser->text->metadata.items[found - 1]);
    }
    expect(lexer, '!');
    expect(lexer, '{');
}

static void parse_association(ModuleParser *m, MetadataUse use) {
    Module *module = m->skeleton.module;
    open_attached_tuple(m, use);
    associate_global(module, module->order.items[use.user],
                     at_type(&m->parser) ? parse_typed_constant(&m->parser) : NULL);
}

static void parse_type_hash(ModuleParser *m, MetadataUse use) {
    Module *module = m->skeleton.module;
    open_attached_tuple(m, use);
    Trap *trap = trap_at(&m->parser.lexer, &m->parser.lexer.token);
    set_type_hash(trap, module_global(module, module->order.items[use.user]), parse_typed_constant(&m->parser));
}

/* The tuple holds two strings: what it is, and the prefix. */
static void parse_section_prefix(ModuleParser *m, MetadataUse use) {
    Module *module = m->skeleton.module;
    open_attached_tuple(m, use);
    parse_metadata(&m->parser, false);
    expect(&m->parser.lexer, ',');
    module_global(module, module->order.items[use.user])->section_prefix = parse_metadata(&m->parser, true);
}

static void parse_recorded_strings(ModuleParser *m, MetadataUse use) {
    Module *module = m->skeleton.module;
    Parser *parser = &m->parser;
    TextVector *strings = recorded_strings(module, module->named_metadata.items[use.user].name);
    if (!strings) return;
    start_lexer(&parser->lexer, parser->arena, module->input, use.start);
    for (uint64_t i = 0; next_in_list(&parser->lexer, '}', i); i++) {
        Text string = parse_metadata(parser, true);
        PUSH(parser->arena, *strings, string);
    }
}

static void resolve_references(ModuleParser *m) {
    Module *module = m->skeleton.module;
    Trap *trap = module->arena->trap;
    FOR_EACH(named, m->skeleton.text->named_types)
        if (!named->is_defined)
            fail(trap_at(&m->parser.lexer, &named->first_use), "the type '%%%.*s' is not defined",
                 TEXT_ARG(named->first_use.text));
    FOR_EACH(use, m->skeleton.group_uses) resolve_group(&m->parser, *use);
    FOR_EACH(entry, module->globals) {
        Global *global = *entry;
        trap->position = global->position;
        if (!global->kind) fail(trap, "'@%.*s' is not defined", TEXT_ARG(global->name));
        if (!global->alignment) global->alignment = global->attributes->function.alignment;
        if (global->alignment && (!is_power_of_two(global->alignment) || global->alignment > (uint64_t)1 << 32))
            fail(trap, "an alignment must be a power of two, up to 2^32");
        if (global->comdat && !module->comdats.items[global->comdat - 1].is_defined)
            fail(trap, "the comdat of this global is not defined");
    }
    FOR_EACH(use, m->skeleton.block_uses) resolve_block_address(&m->parser, *use);
    if (m->flags) parse_module_flags(m);
}

/* LLVM lets a call name an intrinsic that nothing declares. Bodies cannot add globals, so add those now. */
static void declare_intrinsics(ModuleParser *m) {
    Module *module = m->skeleton.module;
    const char *end = module->input.data + module->input.size;
    for (const char *at = module->input.data;; at++) {
        at = memchr(at, '@', (size_t)(end - at));
        if (!at) return;
        if (strncmp(at, "@llvm.", strlen("@llvm.")) != 0) continue;
        Text name = {at + 1, strspn(at + 1, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._")};
        uint32_t *slot = map_slot(module->arena, &module->global_ids, name);
        if (*slot) continue;
        *slot = module->globals.count + 1;
        Global *global = module_global(module, add_global(module));
        global->kind = GLOBAL_FUNCTION;
        global->name = name;
        SourceType *void_type = m->skeleton.text->plain[0];
        global->type = adopt_type(&m->parser, function_type(module->arena, void_type, NULL, 0, true));
    }
}

void read_text_module(Module *module, TypeVector *types) {
    Arena *arena = module->arena;
    TextModule *text = NEW(arena, TextModule);
    *text = (TextModule){.reader.read_body = read_text_body, .module = module};
    ModuleParser m = {.parser = {.arena = arena, .text = text, .skeleton = &m.skeleton},
                      .skeleton = {.module = module, .text = text, .types = types}};
    Lexer *lexer = &m.parser.lexer;
    Buffer assembly = {.arena = arena};
    text_strip(&module->input, "\xef\xbb\xbf"); /* a byte order mark */
    arena->trap->source = module->input.data;
    make_common_types(&m.parser);
    start_lexer(lexer, arena, module->input, module->input.data);
    while (lexer->token.kind != TOKEN_END) {
        trap_at(lexer, &lexer->token);
        switch (lexer->token.kind) {
        case TOKEN_GLOBAL: parse_variable(&m); break;
        case TOKEN_LOCAL: parse_type_definition(&m.parser); break;
        case TOKEN_COMDAT: parse_comdat(&m); break;
        case TOKEN_METADATA: parse_metadata_definition(&m); break;
        case TOKEN_SUMMARY: skip_summary(lexer); break;
        default: parse_keyword_entity(&m, &assembly); break;
        }
    }
    if (find_named_metadata(module, "llvm.dbg.cu")) parse_debug_information(&m);
    FOR_EACH(use, m.associations) parse_association(&m, *use);
    FOR_EACH(use, m.section_prefixes) parse_section_prefix(&m, *use);
    FOR_EACH(use, m.type_hashes) parse_type_hash(&m, *use);
    FOR_EACH(use, m.absolutes) module_global(module, module->order.items[use->user])->is_absolute = true;
    FOR_EACH(use, m.named_lists) parse_recorded_strings(&m, *use);
    resolve_references(&m);
    declare_intrinsics(&m);
    module->assembly = buffer_text(&assembly);
    text->reader.tags = NEW_ARRAY(arena, KnownTag, text->metadata.count);
    module->reader = &text->reader;
}
