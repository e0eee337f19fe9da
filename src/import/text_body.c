#include "import/intrinsics.h"
#include "import/parser.h"
#include "ir/debug.h"

/* Values and labels share their names. Each gets an index at its first mention, and its entry is that index plus 1,
 * doubled, plus 1 for a label. */
typedef struct BodyParser {
    Parser parser;
    Lexer *lexer;
    Front front;
    Names names;
    IndexVector numbered; /* the entries of low numbers, which need no hashing */
    uint64_t low_numbers;
    uint64_t next_number;
    VECTOR(const char *) value_mentions, label_mentions; /* the first of each, until it is defined */
    IndexVector label_blocks;
    IndexVector successors;
    VECTOR(Argument) arguments;
    SourceLocation location; /* of the instruction at hand */
    bool is_binding;         /* it is a debug intrinsic, which waits in these for its location */
    Binding binding;

} BodyParser;

static uint32_t index_of(BodyParser *body, const Token *name, bool is_label) {
    Arena *arena = body->parser.arena;
    uint32_t *entry = NULL;
    if (name->is_numbered && name->number < body->low_numbers) {
        EXTEND_TO(arena, body->numbered, name->number);
        entry = &body->numbered.items[name->number];
    } else {
        entry = name_slot(arena, &body->names, name);
    }
    if (!*entry) {
        __typeof__(body->value_mentions) *mentions = is_label ? &body->label_mentions : &body->value_mentions;
        PUSH(arena, *mentions, name->start);
        *entry = mentions->count * 2 + is_label;
    }
    if (UNLIKELY((*entry & 1) != is_label))
        fail(trap_at(body->lexer, name), "'%%%.*s' names both a value and a label", TEXT_ARG(name->text));
    return *entry / 2 - 1;
}

/* A definition without a name takes the next number. */
static uint32_t define_name(BodyParser *body, Token name, bool is_label) {
    if (name.kind == TOKEN_END) {
        name.is_numbered = true;
        name.number = body->next_number;
        if (name.number >= body->low_numbers)
            name.text = arena_format(body->parser.arena, "%llu", (unsigned long long)name.number);
    }
    if (name.is_numbered) {
        if (name.number < body->next_number)
            fail(trap_at(body->lexer, &name), "the number here must be at least %llu",
                 (unsigned long long)body->next_number);
        body->next_number = name.number + 1;
    }
    uint32_t index = index_of(body, &name, is_label);
    const char **mention = &(is_label ? body->label_mentions : body->value_mentions).items[index];
    if (!*mention) fail(trap_at(body->lexer, &name), "'%%%.*s' is defined twice", TEXT_ARG(name.text));
    *mention = NULL;
    return index;
}

static uint32_t parse_local(BodyParser *body, bool is_label) {
    if (body->lexer->token.kind != TOKEN_LOCAL) unexpected(body->lexer, "a label");
    uint32_t index = index_of(body, &body->lexer->token, is_label);
    advance(body->lexer);
    return index;
}

static BlockId parse_label(BodyParser *body) {
    if (!accept_word(body->lexer, "label")) unexpected(body->lexer, "'label'");
    return parse_local(body, true);
}

static void parse_successor(BodyParser *body) {
    BlockId label = parse_label(body);
    PUSH(body->parser.arena, body->successors, label);
}

static void parse_successor_list(BodyParser *body) {
    expect(body->lexer, '[');
    for (uint64_t i = 0; next_in_list(body->lexer, ']', i); i++) parse_successor(body);
}

static Operand parse_value(BodyParser *body, SourceType *type) {
    if (body->lexer->token.kind != TOKEN_LOCAL)
        return front_constant(&body->front, parse_constant(&body->parser, type));
    Trap *trap = body->front.trap;
    const char *instruction = trap->position;
    trap->position = body->lexer->token.start;
    Operand operand = front_use(&body->front, parse_local(body, false), type);
    front_check_type(&body->front, operand, type);
    trap->position = instruction;
    return operand;
}

static Operand parse_operand(BodyParser *body) { return parse_value(body, parse_type(&body->parser)); }

static Operand parse_next_operand(BodyParser *body) {
    expect(body->lexer, ',');
    return parse_operand(body);
}

/* The token names a node. Where that holds branch weights, they go to the instruction that was just built. */
static void parse_weights(BodyParser *body) {
    const TextModule *text = body->parser.text;
    uint32_t found =
        body->lexer->token.kind == TOKEN_METADATA ? find_name(&text->metadata_names, &body->lexer->token) : 0;
    if (!found) return;
    Lexer node;
    start_lexer(&node, body->parser.arena, text->module->input, text->metadata.items[found - 1]);
    if (!accept(&node, '!') || !accept(&node, '{') || !accept(&node, '!') ||
        !text_is(node.token.text, "branch_weights"))
        return;
    IndexVector weights = {0};
    for (; node.token.kind != '}' && node.token.kind != TOKEN_END; advance(&node)) {
        uint64_t weight = 0;
        if (node.token.kind != TOKEN_NUMBER) continue;
        bool is_negative = text_strip(&node.token.text, "-");
        text_to_number(node.token.text, 10, &weight);
        PUSH(body->parser.arena, weights, (uint32_t)(is_negative ? -weight : weight));
    }
    front_weigh(&body->front, body->front.builder.function->insts.count - 1, weights.items, weights.count);
}

static void parse_location(BodyParser *body) {
    Metadata node = parse_node(&body->parser);
    body->location = location_of_node(&body->front.module->metadata, &node);
}

static void parse_debug_operand(BodyParser *body) {
    Function *function = body->front.builder.function;
    if (body->lexer->token.kind == TOKEN_METADATA || body->lexer->token.kind == '!') {
        parse_metadata(&body->parser, false);
        add_debug_operand(function, NULL, UINT32_MAX);
        return;
    }
    SourceType *type = parse_type(&body->parser);
    if (body->lexer->token.kind == TOKEN_LOCAL)
        add_debug_operand(function, NULL, parse_local(body, false));
    else
        add_debug_operand(function, parse_constant(&body->parser, type), 0);
}

/* Returns how many there are. */
static uint32_t parse_debug_operands(BodyParser *body) {
    Lexer *lexer = body->lexer;
    if (lexer->token.kind != TOKEN_METADATA || !text_is(lexer->token.text, "DIArgList")) {
        parse_debug_operand(body);
        return 1;
    }
    advance(lexer);
    expect(lexer, '(');
    uint32_t count = 0;
    for (; next_in_list(lexer, ')', count); count++) parse_debug_operand(body);
    return count;
}

/* The arguments of a debug record, whose last is its location, or those of a debug intrinsic. */
static void parse_binding(BodyParser *body, BindingKind kind) {

    body->binding = (Binding){.kind = kind, .block = body->front.builder.block};
    body->is_binding = true;
    expect(body->lexer, '(');
    for (unsigned i = 0; next_in_list(body->lexer, ')', i); i++) {
        accept_word(body->lexer, "metadata");
        unsigned role = i + (kind == BINDS_LABEL);
        bool assigns = kind == BINDS_ASSIGNMENT;
        if (role == BOUND_OPERANDS || (assigns && role == BOUND_ADDRESS)) {
            body->binding.operand_count += parse_debug_operands(body);
        } else if (role == BOUND_VARIABLE) {
            body->binding.variable = parse_node_id(&body->parser);
        } else if ((role == BOUND_EXPRESSION && kind != BINDS_LABEL) || (assigns && role == BOUND_ADDRESS_EXPRESSION)) {
            Metadata node = parse_node(&body->parser);
            *(role == BOUND_EXPRESSION ? &body->binding.expression : &body->binding.address_expression) =
                expression_of_node(&node);
        } else if (body->lexer->token.kind == TOKEN_METADATA) {
            parse_location(body);
        } else {
            parse_metadata(&body->parser, false);
        }
    }
}

static void finish_located_statement(BodyParser *body) {
    Function *function = body->front.builder.function;
    if (body->is_binding)
        add_binding(function, body->binding, body->location.inlined_at);
    else
        locate_instructions(function, body->front.builder.block, body->location);
    body->is_binding = false;
    body->location = (SourceLocation){0};
}

/* Passes a comma, and says whether more of the instruction follows it. Attachments end an instruction. */
static bool has_more(BodyParser *body) {
    while (accept(body->lexer, ',')) {
        if (body->lexer->token.kind != TOKEN_METADATA) return true;
        bool is_profile = body->front.builder.function->optimizes && text_is(body->lexer->token.text, "prof");
        const FunctionDebug *debug =
            text_is(body->lexer->token.text, "dbg") ? body->front.builder.function->debug : NULL;
        if (!debug && is_refused(&metadata_kinds, body->lexer->token.text))
            refuse_metadata(trap_at(body->lexer, &body->lexer->token), body->lexer->token.text);
        advance(body->lexer);
        if (is_profile) parse_weights(body);
        if (debug)
            parse_location(body);
        else
            parse_metadata(&body->parser, false);
    }
    return false;
}

/* Two operands of one type: a binary operation or a comparison. */
static Operand parse_binary(BodyParser *body, Op op) {
    bool compares = op == OP_ICMP || op == OP_FCMP;
    Predicate predicate = compares ? parse_predicate(body->lexer, op) : FCMP_FALSE;
    bool has_no_unsigned_wrap = accept_word(body->lexer, "nuw");
    bool is_exact = at_word(body->lexer, "nsw") || at_word(body->lexer, "disjoint") || at_word(body->lexer, "exact");
    skip_flags(body->lexer);
    SourceType *type = parse_type(&body->parser);
    Operand a = parse_value(body, type);
    expect(body->lexer, ',');
    Operand b = parse_value(body, type);
    if (compares) return front_compare(&body->front, predicate, a, b);
    Operand result = front_binary(&body->front, op, a, b);
    if (body->front.builder.function->optimizes) front_mark_flags(&body->front, result, is_exact, has_no_unsigned_wrap);
    return result;
}

static Operand parse_cast(BodyParser *body, CastKind kind) {
    skip_flags(body->lexer);
    Operand value = parse_operand(body);
    expect_word(body->lexer, "to");
    return front_cast(&body->front, kind, value, parse_type(&body->parser));
}

static Operand parse_gep(BodyParser *body) {
    accept_word(body->lexer, "inbounds");
    skip_flags(body->lexer);
    const SourceType *pointee = parse_type(&body->parser);
    Gep gep = front_gep_start(&body->front, pointee, parse_next_operand(body));
    while (has_more(body)) {
        SourceType *type = parse_type(&body->parser);
        if (body->lexer->token.kind == TOKEN_LOCAL)
            front_gep_index(&body->front, &gep, parse_value(body, type));
        else
            front_gep_constant(&body->front, &gep, parse_constant(&body->parser, type));
    }
    return front_gep_end(&body->front, &gep);
}

static Operand parse_alloca(BodyParser *body) {
    Lexer *lexer = body->lexer;
    if (at_word(lexer, "inalloca") || at_word(lexer, "swifterror"))
        fail(body->front.trap, "an alloca that is inalloca or swifterror is not supported");
    const SourceType *type = parse_type(&body->parser);
    uint64_t alignment = 0;
    int64_t known_count = 1;
    Operand count = {0};
    while (has_more(body)) {
        if (accept_word(lexer, "align")) {
            alignment = expect_unsigned(lexer);
        } else if (at_word(lexer, "addrspace")) {
            if (parse_address_space(&body->parser))
                fail(body->front.trap, "an alloca in another address space is not supported");
        } else {
            count = parse_operand(body);
            if (is_scalar_int(count.type) && is_constant(&body->front.builder, count.value, &known_count) &&
                known_count >= 0)
                count.value = 0;
        }
    }
    return front_alloca(&body->front, type, (uint64_t)known_count, count, alignment);
}

/* Returns whether the scope is this thread alone. */
static bool parse_scope(Lexer *lexer) {
    if (!accept_word(lexer, "syncscope")) return false;
    expect(lexer, '(');
    bool is_single_thread = text_is(expect_string(lexer), "singlethread");
    expect(lexer, ')');
    return is_single_thread;
}

static Ordering parse_ordering(Lexer *lexer) {
    return (Ordering)expect_one_of(lexer, ORDERING_NAMES, "an atomic ordering");
}

/* What follows the operands of a memory access. */
static MemoryAccess parse_access(BodyParser *body, bool is_volatile, unsigned orderings) {
    MemoryAccess access = {.is_volatile = is_volatile};
    if (orderings) parse_scope(body->lexer);
    for (; orderings; orderings--) access.ordering = strongest_ordering(access.ordering, parse_ordering(body->lexer));
    if (has_more(body)) {
        if (!accept_word(body->lexer, "align")) unexpected(body->lexer, "'align'");
        access.alignment = expect_unsigned(body->lexer);
    }
    return access;
}

static Operand parse_load(BodyParser *body) {
    bool is_atomic = accept_word(body->lexer, "atomic"), is_volatile = accept_word(body->lexer, "volatile");
    const SourceType *type = parse_type(&body->parser);
    Operand address = parse_next_operand(body);
    return front_load(&body->front, type, address, parse_access(body, is_volatile, is_atomic));
}

static void parse_store(BodyParser *body) {
    bool is_atomic = accept_word(body->lexer, "atomic"), is_volatile = accept_word(body->lexer, "volatile");
    Operand value = parse_operand(body), address = parse_next_operand(body);
    front_store(&body->front, value, address, parse_access(body, is_volatile, is_atomic));
}

static Operand parse_cmpxchg(BodyParser *body) {
    accept_word(body->lexer, "weak");
    accept_word(body->lexer, "volatile");
    Operand address = parse_operand(body), expected = parse_next_operand(body), wanted = parse_next_operand(body);
    return front_cmpxchg(&body->front, address, expected, wanted, parse_access(body, false, 2));
}

static Operand parse_rmw(BodyParser *body) {
    accept_word(body->lexer, "volatile");
    int kind = expect_one_of(body->lexer, RMW_NAMES, "an atomicrmw operation");
    Operand address = parse_operand(body), value = parse_next_operand(body);
    return front_rmw(&body->front, (uint64_t)kind, address, value, parse_access(body, false, 1));
}

static void parse_fence(BodyParser *body) {
    bool is_single_thread = parse_scope(body->lexer);
    front_fence(&body->front, parse_ordering(body->lexer), is_single_thread);
}

static Operand parse_phi(BodyParser *body) {
    Lexer *lexer = body->lexer;
    skip_flags(lexer);
    SourceType *type = parse_type(&body->parser);
    Operand result = front_phi(&body->front, type);
    for (bool more = lexer->token.kind == '['; more; more = has_more(body)) {
        PhiInput input = {0};
        expect(lexer, '[');
        if (lexer->token.kind == TOKEN_LOCAL)
            input.local = parse_local(body, false);
        else
            input.constant = parse_constant(&body->parser, type);
        expect(lexer, ',');
        input.from = parse_local(body, true);
        expect(lexer, ']');
        front_phi_input(&body->front, input);
    }
    return result;
}

static Operand parse_member_access(BodyParser *body, bool inserts) {
    Operand aggregate = parse_operand(body), member = inserts ? parse_next_operand(body) : (Operand){0};
    VECTOR(uint64_t) indices = {0};
    while (has_more(body)) PUSH(body->parser.arena, indices, expect_unsigned(body->lexer));
    if (!indices.count) unexpected(body->lexer, "an index");
    return inserts ? front_insert_value(&body->front, aggregate, member, indices.items, indices.count)
                   : front_extract_value(&body->front, aggregate, indices.items, indices.count);
}

static void parse_branch(BodyParser *body) {
    if (at_word(body->lexer, "label")) {
        front_jump(&body->front, parse_label(body));
        return;
    }
    Operand condition = parse_operand(body);
    expect(body->lexer, ',');
    BlockId if_true = parse_label(body);
    expect(body->lexer, ',');
    front_branch(&body->front, condition, if_true, parse_label(body));
}

static void parse_switch(BodyParser *body) {
    Operand value = parse_operand(body);
    VECTOR(const Constant *) cases = {0};
    expect(body->lexer, ',');
    parse_successor(body);
    expect(body->lexer, '[');
    while (!accept(body->lexer, ']')) {
        const Constant *label = parse_typed_constant(&body->parser);
        PUSH(body->parser.arena, cases, label);
        expect(body->lexer, ',');
        parse_successor(body);
    }
    front_switch(&body->front, value, cases.items, cases.count, body->successors.items);
}

static void parse_indirect_branch(BodyParser *body) {
    Operand address = parse_operand(body);
    expect(body->lexer, ',');
    parse_successor_list(body);
    front_indirect_branch(&body->front, address, body->successors.items, body->successors.count);
}

static Operand parse_landing_pad(BodyParser *body) {
    const SourceType *type = parse_type(&body->parser);
    bool is_cleanup = accept_word(body->lexer, "cleanup");
    VECTOR(const Constant *) clauses = {0};
    while (accept_one_of(body->lexer, "catch filter") >= 0) {
        const Constant *clause = parse_typed_constant(&body->parser);
        PUSH(body->parser.arena, clauses, clause);
    }
    return front_landing_pad(&body->front, type, is_cleanup, clauses.items, clauses.count);
}

/* Returns the type that the arguments imply, where `stated` is only the result's. */
static const SourceType *parse_arguments(BodyParser *body, Call *call, AttributeList *attributes, SourceType *stated) {
    Parser *parser = &body->parser;
    const Constant *direct = call->direct;
    bool wants_strings = direct && direct->kind == CONSTANT_GLOBAL &&
                         intrinsic_reads_metadata(module_global(body->front.module, direct->ref.owner));
    TypeVector types = {0};
    body->arguments.count = 0;
    expect(body->lexer, '(');
    while (next_in_list(body->lexer, ')', types.count)) {
        if (call->is_musttail && accept_word(body->lexer, "...")) continue;
        SourceType *type = parse_type(parser);
        Attributes set = {0};
        parse_attributes(parser, &set, false);
        set_parameter_attributes(parser->arena, attributes, types.count, &set);
        Argument argument = {.operand.type = TYPE_METADATA};
        if (type->type == TYPE_METADATA)
            argument.metadata = parse_metadata(parser, wants_strings);
        else
            argument.operand = parse_value(body, type);
        PUSH(parser->arena, body->arguments, argument);
        PUSH(parser->arena, types, type);
    }
    call->arguments = body->arguments.items;
    call->count = types.count;
    return stated->shape == SHAPE_FUNCTION ? stated
                                           : function_type(parser->arena, stated, types.items, types.count, false);
}

static void parse_bundles(BodyParser *body) {
    Lexer *lexer = body->lexer;
    for (uint64_t i = 0; next_in_list(lexer, ']', i); i++) {
        front_check_bundle(&body->front, expect_string(lexer));
        if (lexer->token.kind == '(') skip_brackets(lexer);
    }
}

static Operand parse_call(BodyParser *body, Call call) {
    Parser *parser = &body->parser;
    Lexer *lexer = body->lexer;
    AttributeList attributes = {0};
    skip_flags(lexer);
    call.convention = parse_convention(parser);
    parse_attributes(parser, &attributes.result, false);
    if (parse_address_space(parser)) fail(body->front.trap, "a call into another address space is not supported");
    SourceType *stated = parse_type(parser);
    if (lexer->token.kind == TOKEN_LOCAL)
        call.callee = parse_value(body, body->front.module->pointer);
    else
        call.direct = parse_constant(parser, body->front.module->pointer);
    front_check_callee(&body->front, call.direct);
    bool may_bind = body->front.builder.function->debug && call.direct && call.direct->kind == CONSTANT_GLOBAL &&
                    !call.is_invoke && !call.is_callbr;
    int binding = may_bind ? binding_kind(module_global(body->front.module, call.direct->ref.owner)->name) : -1;
    if (binding >= 0) {
        parse_binding(body, (BindingKind)binding);
        parse_attributes(parser, &attributes.function, true);
        return (Operand){0};
    }
    call.type = parse_arguments(body, &call, &attributes, stated);
    parse_attributes(parser, &attributes.function, true);
    if (accept(lexer, '[')) parse_bundles(body);
    if (call.is_invoke || call.is_callbr) {
        expect_word(lexer, "to");
        parse_successor(body);
        if (call.is_invoke) expect_word(lexer, "unwind");
        (call.is_invoke ? parse_successor : parse_successor_list)(body);
    }
    call.attributes = &attributes;
    call.successors = body->successors.items;
    call.successor_count = body->successors.count;
    return front_call(&body->front, &call);
}

static Operand parse_with_three(BodyParser *body, Operand (*make)(Front *, Operand, Operand, Operand)) {
    skip_flags(body->lexer);
    Operand first = parse_operand(body), second = parse_next_operand(body);
    return make(&body->front, first, second, parse_next_operand(body));
}

/* Roughly by how often they occur. */
#define INSTRUCTION_NAMES                                                                                            \
    "load br getelementptr store icmp call alloca phi tail ret select notail musttail invoke callbr fcmp switch "    \
    "unreachable extractvalue insertvalue extractelement insertelement shufflevector fneg freeze landingpad resume " \
    "cmpxchg atomicrmw "                                                                                             \
    "fence va_arg indirectbr catchswitch catchpad cleanuppad catchret cleanupret"
enum {
    LOAD,
    BR,
    GEP,
    STORE,
    ICMP,
    CALL,
    ALLOCA,
    PHI,
    TAIL,
    RET,
    SELECT,
    NOTAIL,
    MUSTTAIL,
    INVOKE,
    CALLBR,
    FCMP,
    SWITCH,
    UNREACHABLE,
    EXTRACT_VALUE,
    INSERT_VALUE,
    EXTRACT_ELEMENT,
    INSERT_ELEMENT,
    SHUFFLE,
    FNEG,
    FREEZE,
    LANDING_PAD,
    RESUME,
    CMPXCHG,
    RMW,
    FENCE,
    VA_ARG,
    INDIRECT_BRANCH,
};

/* Instructions that start with an operand, and have at most two more. */
static Operand parse_with_operand(BodyParser *body, int instruction) {
    Front *front = &body->front;
    skip_flags(body->lexer);
    Operand first = parse_operand(body);
    if (instruction == FNEG) return front_negate(front, first);
    if (instruction == FREEZE) return front_freeze(front, first);
    expect(body->lexer, ',');
    if (instruction == VA_ARG) return front_va_arg(front, parse_type(&body->parser), first);
    Operand second = parse_operand(body);
    if (instruction == EXTRACT_ELEMENT) return front_extract_element(front, first, second);
    expect(body->lexer, ',');
    return front_shuffle(front, first, second, parse_typed_constant(&body->parser));
}

static Operand parse_arithmetic(BodyParser *body) {
    Lexer *lexer = body->lexer;
    int cast = accept_one_of(lexer, CAST_NAMES);
    if (cast >= 0) return parse_cast(body, (CastKind)cast);
    Op op = lexer->token.kind == TOKEN_WORD ? binary_op_at(lexer) : OP_NONE;
    if (!op) unexpected(lexer, "an instruction");
    advance(lexer);
    return parse_binary(body, op);
}

static Operand parse_instruction(BodyParser *body) {
    Front *front = &body->front;
    body->successors.count = 0;
    /* The commonest of the others need not be sought through the whole list. */
    bool is_arithmetic = at_word(body->lexer, "zext") || at_word(body->lexer, "sext") || at_word(body->lexer, "add") ||
                         at_word(body->lexer, "and") || at_word(body->lexer, "trunc");
    int instruction = is_arithmetic ? -1 : accept_one_of(body->lexer, INSTRUCTION_NAMES);
    switch (instruction) {
    case -1: return parse_arithmetic(body);
    case LOAD: return parse_load(body);
    case GEP: return parse_gep(body);
    case ICMP:
    case FCMP: return parse_binary(body, instruction == ICMP ? OP_ICMP : OP_FCMP);
    case ALLOCA: return parse_alloca(body);
    case PHI: return parse_phi(body);
    case TAIL:
    case NOTAIL:
    case MUSTTAIL:
        expect_word(body->lexer, "call");
        return parse_call(body, (Call){.is_musttail = instruction == MUSTTAIL, .is_tail = instruction == TAIL});
    case CALL:
    case INVOKE:
    case CALLBR:
        return parse_call(body, (Call){.is_invoke = instruction == INVOKE, .is_callbr = instruction == CALLBR});
    case SELECT: return parse_with_three(body, front_select);
    case INSERT_ELEMENT: return parse_with_three(body, front_insert_element);
    case EXTRACT_VALUE:
    case INSERT_VALUE: return parse_member_access(body, instruction == INSERT_VALUE);
    case EXTRACT_ELEMENT:
    case SHUFFLE:
    case FNEG:
    case FREEZE:
    case VA_ARG: return parse_with_operand(body, instruction);
    case LANDING_PAD: return parse_landing_pad(body);
    case CMPXCHG: return parse_cmpxchg(body);
    case RMW: return parse_rmw(body);
    case STORE: parse_store(body); break;
    case FENCE: parse_fence(body); break;
    case BR: parse_branch(body); break;
    case SWITCH: parse_switch(body); break;
    case INDIRECT_BRANCH: parse_indirect_branch(body); break;
    case UNREACHABLE: front_unreachable(front); break;
    case RESUME: front_resume(front, parse_operand(body)); break;
    case RET: front_return(front, accept_word(body->lexer, "void") ? (Operand){0} : parse_operand(body)); break;
    default: refuse_funclets(front->trap);
    }
    return (Operand){0};
}

static void start_labelled_block(BodyParser *body, Token label) {
    uint32_t index = define_name(body, label, true);
    front_start_block(&body->front);
    EXTEND_TO(body->parser.arena, body->label_blocks, index);
    body->label_blocks.items[index] = body->front.builder.block;
}

static void parse_statement(BodyParser *body) {
    Lexer *lexer = body->lexer;
    Token name = {.start = lexer->token.start};
    if (!body->front.in_block) start_labelled_block(body, name);
    if (lexer->token.kind == TOKEN_LOCAL) {
        name = lexer->token;
        advance(lexer);
        expect(lexer, '=');
    }
    Operand result = parse_instruction(body);
    if (has_more(body)) unexpected(lexer, "a metadata attachment");
    if (body->front.builder.function->debug) finish_located_statement(body);
    if (result.value)
        front_define(&body->front, define_name(body, name, false), result);
    else if (name.kind != TOKEN_END)
        fail(trap_at(lexer, &name), "this instruction gives no value to name");
}

static void parse_debug_record(BodyParser *body) {
    int kind = body->front.builder.function->debug ? binding_kind(body->lexer->token.text) : -1;
    if (kind < 0) {
        skip_through_brackets(body->lexer, '(');
        return;
    }
    if (!body->front.in_block) start_labelled_block(body, (Token){.start = body->lexer->token.start});
    advance(body->lexer);
    parse_binding(body, (BindingKind)kind);
    finish_located_statement(body);
}

static void require_defined(BodyParser *body, const char *const *mentions, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (!mentions[i]) continue;
        start_lexer(body->lexer, body->parser.arena, body->front.module->input, mentions[i]);
        fail(trap_at(body->lexer, &body->lexer->token), "'%%%.*s' is not defined", TEXT_ARG(body->lexer->token.text));
    }
}

static void parse_checked_type(BodyParser *body, const char *mention) {
    const TextModule *text = body->parser.text;
    start_lexer(body->lexer, body->parser.arena, text->module->input, mention);
    MetadataId id = body->lexer->token.is_numbered ? parse_node_id(&body->parser) : 0;
    if (id) start_lexer(body->lexer, body->parser.arena, text->module->input, text->metadata.items[id - 1]);
    expect(body->lexer, '!');
    expect(body->lexer, '{');
    for (unsigned part = 0; part < 2 && next_in_list(body->lexer, '}', part); part++)
        body->front.builder.function->checked_type[part] = parse_typed_constant(&body->parser);
}

void read_text_body(const Reader *reader, Function *function) {
    const TextModule *text = (const TextModule *)reader;
    const Global *global = function->global;
    const TextBody *source = &text->bodies.items[global->body_start];
    BodyParser body = {.parser = {.arena = function->arena, .text = text},
                       .lexer = &body.parser.lexer,
                       .low_numbers = global->body_size + global->type->count};
    Lexer *lexer = body.lexer;
    front_begin(&body.front, function, global->body_size / BITCODE_BYTES_PER_INSTRUCTION);
    start_debug(function, global->subprogram);
    if (source->checked_type) parse_checked_type(&body, source->checked_type);
    start_lexer(lexer, function->arena, text->module->input, source->start + 1);
    for (uint32_t i = 0; i < global->type->count; i++) define_name(&body, source->parameters[i], false);
    while (lexer->token.kind != '}') {
        trap_at(lexer, &lexer->token);
        if (lexer->token.kind == TOKEN_LABEL) {
            start_labelled_block(&body, lexer->token);
            advance(lexer);
        } else if (lexer->token.kind == TOKEN_HASH) {
            parse_debug_record(&body);
        } else if (at_word(lexer, "uselistorder")) {
            skip_through_brackets(lexer, '{');
        } else {
            parse_statement(&body);
        }
    }
    require_defined(&body, body.value_mentions.items, body.value_mentions.count);
    require_defined(&body, body.label_mentions.items, body.label_mentions.count);
    trap_at(lexer, &lexer->token);
    front_renumber_blocks(&body.front, body.label_blocks.items);
    front_finish(&body.front);
}
