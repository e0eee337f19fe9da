/* Parses constants and constant expressions, whose type the caller has read. Numbers are in text_numbers.c. */
#include "import/parser.h"

#include <assert.h>

typedef VECTOR(const Constant *) ConstantList;

#define FLAG_NAMES "inbounds nuw nsw nusw exact disjoint nneg samesign fast " FAST_MATH_NAMES

unsigned parse_flags(Lexer *lexer) {
    enum { PLACE_OF_FAST = 8 }; /* among FLAG_NAMES */
    unsigned fast_math = 0;
    /* The word that most often follows is spared the search. */
    while (lexer->token.kind == TOKEN_WORD && !at_word(lexer, "ptr")) {
        int place = accept_one_of(lexer, FLAG_NAMES);
        if (place < 0) break;
        if (place == PLACE_OF_FAST) fast_math = FAST_ALL;
        if (place > PLACE_OF_FAST) fast_math |= 1U << (place - PLACE_OF_FAST - 1);
    }
    return fast_math;
}

Op binary_op_at(const Lexer *lexer) {
    enum { INTEGER_OPS = OP_XOR - OP_ADD + 1 }; /* the words are in the order of the operations */
    int index = word_index("add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem",
                           lexer->token.text);
    if (index < 0) return OP_NONE;
    return (Op)(index < INTEGER_OPS ? OP_ADD + index : OP_FADD + index - INTEGER_OPS);
}

Predicate parse_predicate(Lexer *lexer, Op op) {
    assert(op == OP_ICMP || op == OP_FCMP);
    const char *names = op == OP_ICMP ? ICMP_NAMES : FCMP_NAMES;
    int index = accept_one_of(lexer, names);
    if (index < 0) {
        parse_flags(lexer);
        index = expect_one_of(lexer, names, "a comparison's predicate");
    }
    return (Predicate)(op == OP_ICMP ? ICMP_EQ + index : index);
}

GlobalId parse_global_name(Parser *parser) {
    Token name = expect_token(&parser->lexer, TOKEN_GLOBAL, "a global's name");
    uint32_t found =
        map_get(name.is_numbered ? &parser->text->numbered_globals : &parser->text->module->global_ids, name.text);
    if (found) return found - 1;
    Skeleton *skeleton = parser->skeleton;
    if (!skeleton) fail(trap_at(&parser->lexer, &name), "'@%.*s' is not defined", TEXT_ARG(name.text));
    GlobalId id = add_global(skeleton->module);
    Global *global = module_global(skeleton->module, id);
    global->position = name.start;
    if (!name.is_numbered) global->name = name.text;
    Map *ids = name.is_numbered ? &skeleton->text->numbered_globals : &skeleton->module->global_ids;
    *map_slot(parser->arena, ids, name.text) = id + 1;
    return id;
}

/* Numbers the labels of a body in order, as its reader will. */
static Names scan_labels(Parser *parser, const TextBody *body) {
    Names labels = {0};
    Lexer lexer;
    start_lexer(&lexer, parser->arena, parser->text->module->input, body->start + 1);
    BlockId next = FIRST_SOURCE_BLOCK;
    if (lexer.token.kind != TOKEN_LABEL) next++; /* the first block has no label */
    while (lexer.token.kind != '}' && lexer.token.kind != TOKEN_END) {
        if (lexer.token.kind == TOKEN_LABEL) *name_slot(parser->arena, &labels, &lexer.token) = next++;
        if (lexer.token.kind == '(' || lexer.token.kind == '{')
            skip_brackets(&lexer);
        else
            advance(&lexer);
    }
    return labels;
}

void resolve_block_address(Parser *parser, BlockUse use) {
    const Module *module = parser->text->module;
    GlobalId id = use.constant->ref.owner;
    const Global *function = module_global(module, id);
    BlockId block = 0;
    if (function->kind == GLOBAL_FUNCTION && function->body_size) {
        uint32_t *scanned = map_slot(parser->arena, &parser->scanned_bodies,
                                     (Text){(const char *)&module->globals.items[id], sizeof(Global *)});
        if (!*scanned) {
            Names labels = scan_labels(parser, &parser->text->bodies.items[function->body_start]);
            PUSH(parser->arena, parser->labels, labels);
            *scanned = parser->labels.count;
        }
        block = find_name(&parser->labels.items[*scanned - 1], &use.block);
    }
    if (!block)
        fail(trap_at(&parser->lexer, &use.block), "that function has no label '%%%.*s'", TEXT_ARG(use.block.text));
    use.constant->ref = label_ref(id, block);
}

static void parse_block_address(Parser *parser, Constant *constant) {
    Lexer *lexer = &parser->lexer;
    expect(lexer, '(');
    constant->kind = CONSTANT_GLOBAL;
    constant->ref = global_ref(parse_global_name(parser));
    expect(lexer, ',');
    BlockUse use = {constant, expect_token(lexer, TOKEN_LOCAL, "a label")};
    expect(lexer, ')');
    if (parser->skeleton)
        PUSH(parser->arena, parser->skeleton->block_uses, use);
    else
        resolve_block_address(parser, use);
}

static void parse_operands(Parser *parser, Constant *constant, ConstantKind kind, int close) {
    ConstantList operands = {0};
    while (next_in_list(&parser->lexer, close, operands.count)) {
        if (kind == CONSTANT_GEP) accept_word(&parser->lexer, "inrange");
        const Constant *operand = parse_typed_constant(parser);
        PUSH(parser->arena, operands, operand);
    }
    constant->kind = kind;
    constant->operands = operands.items;
    constant->count = operands.count;
}

static void parse_fixed_operands(Parser *parser, Constant *constant, ConstantKind kind, uint32_t count) {
    Token open = parser->lexer.token;
    expect(&parser->lexer, '(');
    parse_operands(parser, constant, kind, ')');
    if (constant->count != count) fail(trap_at(&parser->lexer, &open), "expected %u operands here", count);
}

static void parse_gep(Parser *parser, Constant *constant) {
    Lexer *lexer = &parser->lexer;
    parse_flags(lexer);
    if (accept_word(lexer, "inrange") && lexer->token.kind == '(') skip_brackets(lexer);
    expect(lexer, '(');
    constant->pointee = parse_type(parser);
    expect(lexer, ',');
    if (lexer->token.kind == ')') unexpected(lexer, "an address");
    parse_operands(parser, constant, CONSTANT_GEP, ')');
}

static void parse_cast(Parser *parser, Constant *constant, CastKind kind) {
    Lexer *lexer = &parser->lexer;
    parse_flags(lexer);
    expect(lexer, '(');
    const Constant *operand = parse_typed_constant(parser);
    expect_word(lexer, "to");
    Token target = lexer->token;
    if (!same_type(parse_type(parser), constant->type))
        fail(trap_at(lexer, &target), "this cast does not give the type that its place needs");
    expect(lexer, ')');
    constant->kind = CONSTANT_CAST;
    constant->op = kind;
    constant->count = 1;
    constant->operands = arena_copy(parser->arena, (const void *)&operand, sizeof(const Constant *));
}

static void parse_expression(Parser *parser, Constant *constant) {
    static const uint8_t others[] = {OP_ICMP, OP_FCMP, OP_SELECT, OP_EXTRACT, OP_INSERT, OP_SHUFFLE, OP_FNEG};
    Lexer *lexer = &parser->lexer;
    Op op = binary_op_at(lexer);
    if (op) {
        advance(lexer);
    } else {
        int index = expect_one_of(lexer, "icmp fcmp select extractelement insertelement shufflevector fneg", "a value");
        op = others[index];
    }
    if (op == OP_ICMP || op == OP_FCMP) constant->predicate = parse_predicate(lexer, op);
    parse_flags(lexer);
    constant->op = op;
    parse_fixed_operands(parser, constant, CONSTANT_OP, op == OP_SHUFFLE ? 3 : op_info(op)->operands);
}

static void parse_assembly(Parser *parser, Constant *constant) {
    Lexer *lexer = &parser->lexer;
    InlineAsm *assembly = NEW(parser->arena, InlineAsm);
    accept_word(lexer, "sideeffect");
    accept_word(lexer, "alignstack");
    assembly->is_intel = accept_word(lexer, "inteldialect");
    assembly->can_unwind = accept_word(lexer, "unwind");
    assembly->text = expect_string(lexer);
    expect(lexer, ',');
    assembly->constraints = expect_string(lexer);
    constant->kind = CONSTANT_ASM;
    constant->assembly = assembly;
}

static void require_type(Parser *parser, const Token *start, const Constant *constant, bool fits) {
    if (fits) return;
    if (constant->type->type == TYPE_REFUSED) require_sized(trap_at(&parser->lexer, start), constant->type);
    fail(trap_at(&parser->lexer, start), "this is not a value of type %s",
         type_name(parser->arena, constant->type->type));
}

static void parse_characters(Parser *parser, const Token *start, Constant *constant) {
    const SourceType *type = constant->type;
    Text characters = expect_string(&parser->lexer);
    if (type->shape == SHAPE_ARRAY && type->count != characters.size)
        fail(trap_at(&parser->lexer, start), "the string has %zu bytes, but its type has %llu", characters.size,
             (unsigned long long)type->count);
    require_type(parser, start, constant, type->shape == SHAPE_ARRAY && type->element->type == TYPE_I8);
    constant->kind = CONSTANT_BYTES;
    constant->bytes = (const uint8_t *)characters.data;
    constant->count = (uint32_t)characters.size;
}

static void parse_word_constant(Parser *parser, Constant *constant) {
    enum {
        NULL_POINTER,
        TRUE,
        FALSE,
        CHARACTERS,
        ZERO,
        UNDEF,
        POISON,
        NONE,
        GEP,
        SPLAT,
        BLOCK_ADDRESS,
        ASSEMBLY,
        EQUIVALENT,
        NO_CFI
    };
    Lexer *lexer = &parser->lexer;
    Token start = lexer->token;
    Type type = constant->type->type;
    int word = accept_one_of(lexer, "null true false c zeroinitializer undef poison none getelementptr splat "
                                    "blockaddress asm dso_local_equivalent no_cfi");
    if (word == NULL_POINTER || word >= BLOCK_ADDRESS)
        require_type(parser, &start, constant, is_pointer(type) && !is_vector(type));
    switch (word) {
    case TRUE:
    case FALSE:
        require_type(parser, &start, constant, type == TYPE_I1);
        constant->small = word == TRUE ? -1 : 0;
        constant->kind = CONSTANT_SMALL;
        return;
    case NULL_POINTER:
    case ZERO:
    case NONE: constant->kind = is_simple(type) ? CONSTANT_SMALL : CONSTANT_ZERO; return;
    case UNDEF:
    case POISON: constant->kind = CONSTANT_UNDEF; return;
    case CHARACTERS: parse_characters(parser, &start, constant); return;
    case GEP: parse_gep(parser, constant); return;
    case SPLAT: parse_fixed_operands(parser, constant, CONSTANT_SPLAT, 1); return;
    case BLOCK_ADDRESS: parse_block_address(parser, constant); return;
    case ASSEMBLY: parse_assembly(parser, constant); return;
    case EQUIVALENT:
    case NO_CFI:
        constant->is_local_equivalent = word == EQUIVALENT;
        constant->kind = CONSTANT_GLOBAL;
        constant->ref = global_ref(parse_global_name(parser));
        return;
    default: break;
    }
    int cast = accept_one_of(lexer, CAST_NAMES);
    if (cast >= 0)
        parse_cast(parser, constant, (CastKind)cast);
    else if (text_starts_with(start.text, "u0x") || text_starts_with(start.text, "s0x"))
        parse_number(parser, constant);
    else
        parse_expression(parser, constant);
}

/* An array in [], a struct in {} or <{}>, or a vector in <>. */
static void parse_list(Parser *parser, Constant *constant) {
    Lexer *lexer = &parser->lexer;
    Token open = lexer->token;
    if (open.kind != '[' && open.kind != '{' && open.kind != '<') unexpected(lexer, "a constant");
    advance(lexer);
    bool is_packed = open.kind == '<' && accept(lexer, '{');
    int close = '>';
    if (open.kind == '[') close = ']';
    if (open.kind == '{' || is_packed) close = '}';
    parse_operands(parser, constant, CONSTANT_LIST, close);
    if (is_packed) expect(lexer, '>');
    /* A struct that is defined later is checked when the constant is used. */
    if (constant->type->shape != SHAPE_OPAQUE) check_members(trap_at(lexer, &open), constant);
}

const Constant *parse_constant(Parser *parser, SourceType *type) {
    Lexer *lexer = &parser->lexer;
    const char *position = parser->arena->trap->position;
    Token start = lexer->token;
    if (start.kind == TOKEN_GLOBAL) {
        require_type(parser, &start, &(Constant){.type = type}, is_pointer(type->type) && !is_vector(type->type));
        GlobalId id = parse_global_name(parser);
        return module_global(parser->text->module, id)->address;
    }
    Constant *constant = NEW(parser->arena, Constant);
    constant->type = type;
    descend(parser);
    if (start.kind == TOKEN_NUMBER)
        parse_number(parser, constant);
    else if (start.kind == TOKEN_WORD)
        parse_word_constant(parser, constant);
    else
        parse_list(parser, constant);
    parser->depth--;
    parser->arena->trap->position = position;
    return constant;
}
