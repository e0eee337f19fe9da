/* Reads the nodes of debug information into the form that bitcode gives them. */
#include "import/parser.h"

/* Each kind's fields, in the order of its bitcode record. A '-' holds the place of one that lathe does not read, and
 * the first holds `flags`. A '#' marks one that is a node even where the text has a number. */
static const struct {
    const char *name, *fields;
    MetadataKind kind;
    uint8_t flags;
} node_forms[] = {
    {"DILocation", "- line column scope inlinedAt", MD_LOCATION, 0},
    {"DILocalVariable", "- scope name file line type arg flags", MD_LOCAL_VARIABLE, 0},
    {"DILexicalBlock", "- scope file", MD_BLOCK, 0},
    {"DIDerivedType", "- tag name file line scope baseType #size align #offset flags extraData", MD_DERIVED_TYPE,
     SIZE_IS_NODE},
    {"DISubprogram",
     "- scope name linkageName file line type scopeLine containingType spFlags virtualIndex flags unit templateParams "
     "declaration retainedNodes",
     MD_SUBPROGRAM, 0},
    {"DICompositeType",
     "- tag name file line scope baseType #size align #offset flags elements - vtableHolder templateParams identifier "
     "discriminator",
     MD_COMPOSITE_TYPE, COMPOSITE_SIZE_IS_NODE},
    {"DISubroutineType", "- flags types cc", MD_SUBROUTINE_TYPE, 0},
    {"DISubrange", "- #count #lowerBound #upperBound #stride", MD_SUBRANGE, 0},
    {"DIEnumerator", "- - name value -", MD_ENUMERATOR, 0},
    {"DIBasicType", "- tag name #size align encoding", MD_BASIC_TYPE, SIZE_IS_NODE},
    {"DIFile", "- filename directory", MD_FILE, 0},
    {"DICompileUnit",
     "- language file producer - - - - emissionKind enums retainedTypes - globals imports - macros "
     "- - nameTableKind",
     MD_UNIT, 0},
    {"DILexicalBlockFile", "- scope file discriminator", MD_BLOCK_FILE, 0},
    {"DINamespace", "- scope name", MD_NAMESPACE, 0},
    {"DITemplateTypeParameter", "- name type", MD_TEMPLATE_TYPE, 0},
    {"DITemplateValueParameter", "- tag name type - value", MD_TEMPLATE_VALUE, 0},
    {"DIGlobalVariable",
     "- scope name linkageName file line type isLocal isDefinition declaration templateParams align",
     MD_GLOBAL_VARIABLE, 0},
    {"DIGlobalVariableExpression", "- var expr", MD_GLOBAL_EXPRESSION, 0},
    {"DIImportedEntity", "- tag scope entity line name file", MD_IMPORT, 0},
    {"DIModule", "- - scope name", MD_MODULE, 0},
    {"DIMacro", "- type line name value", MD_MACRO, 0},
    {"DIMacroFile", "- - line file nodes", MD_MACRO_FILE, 0},
    {"DILabel", "- scope name file line", MD_LABEL, 0},
};

/* Runs of keywords with consecutive values from `first`, or with consecutive bits from bit 0. A '-' skips a value. */
static const struct {
    const char *prefix, *words;
    uint16_t first;
    bool are_bits;
} keywords[] = {
    {"DW_TAG_",
     "array_type class_type entry_point enumeration_type formal_parameter - - imported_declaration - label "
     "lexical_block - member - pointer_type "
     "reference_type compile_unit string_type structure_type - subroutine_type typedef union_type "
     "unspecified_parameters variant common_block "
     "common_inclusion inheritance inlined_subroutine module ptr_to_member_type set_type subrange_type with_stmt "
     "access_declaration base_type "
     "catch_block const_type constant enumerator file_type friend namelist namelist_item packed_type subprogram "
     "template_type_parameter "
     "template_value_parameter thrown_type try_block variant_part variable volatile_type dwarf_procedure restrict_type "
     "interface_type namespace "
     "imported_module unspecified_type partial_unit imported_unit - condition shared_type type_unit "
     "rvalue_reference_type template_alias "
     "coarray_type generic_subrange dynamic_type atomic_type call_site call_site_parameter skeleton_unit "
     "immutable_type",
     1, false},
    {"DW_TAG_GNU_", "template_template_param template_parameter_pack", 0x4106, false},
    {"DIFlag",
     "Private Protected FwdDecl AppleBlock ReservedBit4 Virtual Artificial Explicit Prototyped ObjcClassComplete "
     "ObjectPointer Vector StaticMember "
     "LValueReference RValueReference ExportSymbols - - IntroducedVirtual BitField NoReturn - TypePassByValue "
     "TypePassByReference EnumClass Thunk "
     "NonTrivial BigEndian LittleEndian AllCallsDescribed",
     0, true},
    {"DIFlag", "Public", 3, false},
    {"DISPFlag", "Virtual PureVirtual LocalToUnit Definition Optimized Pure Elemental Recursive MainSubprogram Deleted",
     0, true},
    {"DW_OP_",
     "deref - - - - - - - - - constu consts dup drop over - swap rot xderef abs and div minus mod mul neg not or plus "
     "plus_uconst shl shr shra "
     "xor - eq ge gt le lt ne - lit0",
     6, false},
    {"DW_OP_", "deref_size - - push_object_address - - - - - - - stack_value", 0x94, false},
    {"DW_OP_LLVM_", "fragment convert tag_offset entry_value implicit_pointer arg", 0x1000, false},
    {"DW_ATE_",
     "address boolean complex_float float signed signed_char unsigned unsigned_char imaginary_float packed_decimal "
     "numeric_string edited "
     "signed_fixed unsigned_fixed decimal_float UTF UCS ASCII",
     1, false},
    {"DW_ATE_", "lo_user", 0x80, false},
    {"DW_LANG_",
     "C89 C Ada83 C_plus_plus Cobol74 Cobol85 Fortran77 Fortran90 Pascal83 Modula2 Java C99 Ada95 Fortran95 PLI ObjC "
     "ObjC_plus_plus UPC D Python "
     "OpenCL Go Modula3 Haskell C_plus_plus_03 C_plus_plus_11 OCaml Rust C11 Swift Julia Dylan C_plus_plus_14 "
     "Fortran03 Fortran08 RenderScript "
     "BLISS Kotlin Zig Crystal - C_plus_plus_17 C_plus_plus_20 C17",
     1, false},
    {"DW_CC_", "normal program nocall", 1, false},
    {"DW_CC_LLVM_",
     "vectorcall Win64 X86_64SysV AAPCS AAPCS_VFP IntelOclBicc SpirFunction OpenCLKernel Swift PreserveMost "
     "PreserveAll",
     0xc0, false},
    {"DW_MACINFO_", "define undef start_file", 1, false},
    {"", "FullDebug LineTablesOnly DebugDirectivesOnly", 1, false},
    {"", "GNU None Apple", 1, false},
    {"", "true", 1, false},
};

/* A word that lathe has no use for is worth 0. */
static uint64_t keyword_value(Text word) {
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        Text rest = word;
        int index = text_strip(&rest, keywords[i].prefix) ? word_index(keywords[i].words, rest) : -1;
        if (index < 0) continue;
        return keywords[i].are_bits ? (uint64_t)1 << index : keywords[i].first + (unsigned)index;
    }
    return 0;
}

static unsigned __int128 take_number(Lexer *lexer) {
    Text digits = expect_token(lexer, TOKEN_NUMBER, "a number").text;
    bool is_negative = text_strip(&digits, "-");
    unsigned __int128 number = 0;
    for (size_t i = 0; i < digits.size; i++) number = number * 10 + (unsigned)(digits.data[i] - '0');
    return is_negative ? -number : number;
}

/* One number or keyword, or several joined by '|'. */
static uint64_t take_flags(Lexer *lexer) {
    uint64_t flags = 0;
    do {
        if (lexer->token.kind == TOKEN_NUMBER)
            flags |= (uint64_t)take_number(lexer);
        else
            flags |= keyword_value(expect_token(lexer, TOKEN_WORD, "a field's value").text);
    } while (accept(lexer, '|'));
    return flags;
}

/* A body cannot add to the table, so there a node within a node is null, unless the parser keeps such members. */
static MetadataId add_node(Parser *parser, Metadata node) {
    if (parser->members) {
        PUSH(parser->arena, parser->members->nodes, node);
        return parser->text->metadata.count + parser->members->nodes.count;
    }
    if (!parser->skeleton) return 0;
    MetadataTable *table = &parser->skeleton->module->metadata;
    PUSH(parser->arena, table->nodes, node);
    return table->nodes.count;
}

static MetadataId add_string(Parser *parser, Text text) {
    if (!parser->skeleton || !text.size) return 0;
    uint32_t *known = map_slot(parser->arena, &parser->skeleton->strings, text);
    if (!*known) *known = add_node(parser, (Metadata){MD_STRING, (uint32_t)text.size, .text = text.data});
    return *known;
}

MetadataId parse_node_id(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    if (accept_word(lexer, "null")) return 0;
    if (lexer->token.kind != TOKEN_METADATA || !lexer->token.is_numbered) return add_node(parser, parse_node(parser));
    MetadataId id = find_name(&parser->text->metadata_names, &lexer->token);
    if (!id) unexpected(lexer, "metadata that is defined");
    advance(lexer);
    return id;
}

static uint64_t parse_field_value(Parser *parser, bool is_node) {
    Lexer *lexer = &parser->lexer;
    if (lexer->token.kind == TOKEN_STRING) return add_string(parser, expect_string(lexer));
    if (is_node && lexer->token.kind == TOKEN_NUMBER) {
        Constant number = {
            .kind = CONSTANT_SMALL, .type = parser->text->ints[floor_log2(64)], .small = (int64_t)take_number(lexer)};
        return add_node(parser, (Metadata){MD_CONSTANT, .constant = arena_copy(parser->arena, &number, sizeof number)});
    }
    bool is_keyword =
        lexer->token.kind == TOKEN_WORD && !at_word(lexer, "null") && !at_word(lexer, "distinct") && !at_type(parser);
    if (is_keyword || lexer->token.kind == TOKEN_NUMBER) return take_flags(lexer);
    return parse_node_id(parser);
}

static void parse_enumerator_value(Lexer *lexer, uint64_t *fields) {
    bool is_negative = text_starts_with(lexer->token.text, "-");
    unsigned __int128 value = take_number(lexer);
    fields[ENUMERATOR_WORDS] = (uint64_t)value;
    fields[ENUMERATOR_WORDS + 1] = (uint64_t)(value >> 64);
    bool is_wide = is_negative ? ~value >> 63 != 0 : value >> 64 != 0;
    fields[ENUMERATOR_BITS] = is_wide ? 128 : 64;
}

/* Parses "name: value" into the field that `names` gives it. Two booleans are instead the same bit of field 0. */
static void parse_field(Parser *parser, const char *names, Metadata *node, uint64_t *fields) {
    Text name = expect_token(&parser->lexer, TOKEN_LABEL, "a field's name").text;
    unsigned index = 0;
    bool is_node = false;
    for (Text rest = text_of(names); rest.size; index++) {
        Text word = text_split(&rest, ' ');
        is_node = text_strip(&word, "#");
        if (text_equal(word, name)) break;
    }
    if (node->kind == MD_ENUMERATOR && index == ENUMERATOR_WORDS) {
        parse_enumerator_value(&parser->lexer, fields);
        return;
    }
    uint64_t value = parse_field_value(parser, is_node);
    if (index < node->count)
        fields[index] = value;
    else if (value && is_word_of("isUnsigned exportSymbols", name))
        fields[0] |= ENUMERATOR_IS_UNSIGNED;
}

/* The fields of a node such as !DILocation(...). A kind that lathe has no use for gives an empty node. */
static Metadata parse_record(Parser *parser, Text name) {
    enum { BASE_TYPE_TAG = 0x24, VALUE_PARAMETER_TAG = 0x30 };
    size_t form = 0;
    while (form < COUNT_OF(node_forms) && !text_is(name, node_forms[form].name)) form++;
    if (form == COUNT_OF(node_forms)) {
        skip_through_brackets(&parser->lexer, '(');
        return (Metadata){0};
    }
    Metadata node = {.kind = node_forms[form].kind, .count = 1};
    for (const char *c = node_forms[form].fields; *c; c++) node.count += *c == ' ';
    uint64_t *fields = NEW_ARRAY(parser->arena, uint64_t, node.count);
    fields[0] = node_forms[form].flags;
    /* The text leaves out a field that has its default value. */
    if (node.kind == MD_BASIC_TYPE) fields[BASIC_TAG] = BASE_TYPE_TAG;
    if (node.kind == MD_TEMPLATE_VALUE) fields[TEMPLATE_TAG] = VALUE_PARAMETER_TAG;
    if (node.kind == MD_GLOBAL_VARIABLE) fields[STATIC_IS_DEFINED] = true;
    expect(&parser->lexer, '(');
    for (uint64_t i = 0; next_in_list(&parser->lexer, ')', i); i++)
        parse_field(parser, node_forms[form].fields, &node, fields);
    node.fields = fields;
    return node;
}

static Metadata parse_tuple(Parser *parser) {
    VECTOR(uint64_t) fields = {0};
    expect(&parser->lexer, '{');
    while (next_in_list(&parser->lexer, '}', fields.count)) {
        MetadataId member = parse_node_id(parser);
        PUSH(parser->arena, fields, member);
    }
    return (Metadata){MD_TUPLE, fields.count, .fields = fields.items};
}

static Metadata parse_dwarf_expression(Parser *parser) {
    VECTOR(uint64_t) fields = {0};
    PUSH(parser->arena, fields, 0); /* where bitcode has the record's version */
    expect(&parser->lexer, '(');
    for (uint64_t i = 0; next_in_list(&parser->lexer, ')', i); i++) {
        uint64_t field = take_flags(&parser->lexer);
        PUSH(parser->arena, fields, field);
    }
    return (Metadata){MD_EXPRESSION, fields.count, .fields = fields.items};
}

Metadata parse_node(Parser *parser) {
    Lexer *lexer = &parser->lexer;
    accept_word(lexer, "distinct");
    Token start = lexer->token;
    if (start.kind == TOKEN_METADATA && start.is_numbered)
        return *metadata_at(&parser->text->module->metadata, parse_node_id(parser));
    Metadata node;
    descend(parser);
    if (accept(lexer, TOKEN_METADATA)) {
        node = text_is(start.text, "DIExpression") ? parse_dwarf_expression(parser) : parse_record(parser, start.text);
    } else if (!accept(lexer, '!')) {
        node = (Metadata){MD_CONSTANT, .constant = parse_typed_constant(parser)};
    } else if (lexer->token.kind == TOKEN_STRING) {
        Text text = expect_string(lexer);
        node = (Metadata){MD_STRING, (uint32_t)text.size, .text = text.data};
    } else {
        node = parse_tuple(parser);
    }
    parser->depth--;
    return node;
}

Metadata parse_node_by_id(void *hint_parser, uint64_t id) {
    Parser *parser = hint_parser;
    const TextModule *text = parser->text;
    if (id - 1 >= text->metadata.count)
        return *metadata_at(parser->members, id ? (MetadataId)id - text->metadata.count : 0);
    start_lexer(&parser->lexer, parser->arena, text->module->input, text->metadata.items[id - 1]);
    return parse_node(parser);
}

void parse_metadata_table(Parser *parser) {
    Module *module = parser->skeleton->module;
    uint32_t count = parser->text->metadata.count;
    START_ZEROED(parser->arena, module->metadata.nodes, count, count);
    for (uint32_t i = 0; i < count; i++) {
        start_lexer(&parser->lexer, parser->arena, module->input, parser->text->metadata.items[i]);
        Metadata node = parse_node(parser);
        module->metadata.nodes.items[i] = node;
    }
}
