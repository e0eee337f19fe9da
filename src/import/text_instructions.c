/* Parses one instruction, other than a call, and hands it to the checking builder. Each function starts after the
 * instruction's name. */
#include "import/text_body.h"

#include <assert.h>

/* Two operands of one type: a binary operation or a comparison. */
static Operand parse_binary(BodyParser *body, Op op) {
    bool compares = op == OP_ICMP || op == OP_FCMP;
    unsigned fast_math = op == OP_FCMP ? parse_flags(body->lexer) : 0;
    Predicate predicate = compares ? parse_predicate(body->lexer, op) : FCMP_FALSE;
    bool has_no_unsigned_wrap = accept_word(body->lexer, "nuw");
    /* No operation has more than one of these three flags. */
    bool is_exact = at_word(body->lexer, "nsw") || at_word(body->lexer, "disjoint") || at_word(body->lexer, "exact");
    fast_math |= parse_flags(body->lexer);
    SourceType *type = parse_type(&body->parser);
    Operand a = parse_operand_of(body, type);
    expect(body->lexer, ',');
    Operand b = parse_operand_of(body, type);
    Operand result = compares ? front_compare(&body->front, predicate, a, b) : front_binary(&body->front, op, a, b);
    if (!body->front.builder.function->optimizes) return result;
    front_mark_flags(&body->front, result, is_exact, has_no_unsigned_wrap);
    return front_mark_fast_math(&body->front, result, fast_math);
}

static Operand parse_cast(BodyParser *body, CastKind kind) {
    bool is_natural = (kind == CAST_UITOFP || kind == CAST_ZEXT) && accept_word(body->lexer, "nneg");
    unsigned fast_math = parse_flags(body->lexer);
    Operand value = parse_operand(body);
    if (is_natural) kind = front_cast_of_natural(&body->front, kind, value.type);
    expect_word(body->lexer, "to");
    Operand result = front_cast(&body->front, kind, value, parse_type(&body->parser));
    return kind == CAST_FPTRUNC || kind == CAST_FPEXT ? front_mark_fast_math(&body->front, result, fast_math) : result;
}

static Operand parse_gep(BodyParser *body) {
    /* The two usual flags are spared the search. */
    accept_word(body->lexer, "inbounds");
    accept_word(body->lexer, "nuw");
    parse_flags(body->lexer);
    const SourceType *pointee = parse_type(&body->parser);
    Gep gep = front_gep_start(&body->front, pointee, parse_next_operand(body));
    while (instruction_continues(body)) {
        SourceType *type = parse_type(&body->parser);
        if (body->lexer->token.kind == TOKEN_LOCAL)
            front_gep_index(&body->front, &gep, parse_operand_of(body, type));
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
    while (instruction_continues(body)) {
        if (accept_word(lexer, "align")) {
            alignment = expect_unsigned(lexer);
        } else if (at_word(lexer, "addrspace")) {
            if (parse_address_space(&body->parser))
                fail(body->front.trap, "an alloca in another address space is not supported");
        } else {
            count = parse_operand(body);
            bool is_known = is_scalar_int(count.type) && is_constant(&body->front.builder, count.value, &known_count);
            if (is_known && known_count >= 0) count.value = 0;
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

/* What follows the operands of a memory access: a scope and as many orderings as it has, and then an alignment. */
static MemoryAccess parse_access(BodyParser *body, bool is_volatile, unsigned orderings) {
    MemoryAccess access = {.is_volatile = is_volatile};
    if (orderings) parse_scope(body->lexer);
    for (unsigned i = 0; i < orderings; i++)
        access.ordering = strongest_ordering(access.ordering, parse_ordering(body->lexer));
    if (instruction_continues(body)) {
        if (!accept_word(body->lexer, "align")) unexpected(body->lexer, "'align'");
        access.alignment = expect_unsigned(body->lexer);
    }
    return access;
}

static Operand parse_load(BodyParser *body) {
    bool is_atomic = accept_word(body->lexer, "atomic");
    bool is_volatile = accept_word(body->lexer, "volatile");
    const SourceType *type = parse_type(&body->parser);
    Operand address = parse_next_operand(body);
    return front_load(&body->front, type, address, parse_access(body, is_volatile, is_atomic));
}

static void parse_store(BodyParser *body) {
    bool is_atomic = accept_word(body->lexer, "atomic");
    bool is_volatile = accept_word(body->lexer, "volatile");
    Operand value = parse_operand(body);
    Operand address = parse_next_operand(body);
    front_store(&body->front, value, address, parse_access(body, is_volatile, is_atomic));
}

static Operand parse_cmpxchg(BodyParser *body) {
    accept_word(body->lexer, "weak");
    accept_word(body->lexer, "volatile");
    Operand address = parse_operand(body);
    Operand expected = parse_next_operand(body);
    Operand wanted = parse_next_operand(body);
    return front_cmpxchg(&body->front, address, expected, wanted, parse_access(body, false, 2));
}

static Operand parse_rmw(BodyParser *body) {
    accept_word(body->lexer, "volatile");
    int kind = expect_one_of(body->lexer, RMW_NAMES, "an atomicrmw operation");
    Operand address = parse_operand(body);
    Operand value = parse_next_operand(body);
    return front_rmw(&body->front, (uint64_t)kind, address, value, parse_access(body, false, 1));
}

static void parse_fence(BodyParser *body) {
    bool is_single_thread = parse_scope(body->lexer);
    front_fence(&body->front, parse_ordering(body->lexer), is_single_thread);
}

static Operand parse_phi(BodyParser *body) {
    Lexer *lexer = body->lexer;
    parse_flags(lexer);
    SourceType *type = parse_type(&body->parser);
    Operand result = front_phi(&body->front, type);
    for (bool more = lexer->token.kind == '['; more; more = instruction_continues(body)) {
        PhiInput input = {0};
        expect(lexer, '[');
        if (lexer->token.kind == TOKEN_LOCAL)
            input.local = parse_local_name(body, NAMES_VALUE);
        else
            input.constant = parse_constant(&body->parser, type);
        expect(lexer, ',');
        input.from = parse_local_name(body, NAMES_LABEL);
        expect(lexer, ']');
        front_phi_input(&body->front, input);
    }
    return result;
}

typedef VECTOR(uint64_t) MemberIndices;

static MemberIndices parse_member_indices(BodyParser *body) {
    MemberIndices indices = {0};
    while (instruction_continues(body)) PUSH(body->parser.arena, indices, expect_unsigned(body->lexer));
    if (!indices.count) unexpected(body->lexer, "an index");
    return indices;
}

static Operand parse_extract_value(BodyParser *body) {
    Operand aggregate = parse_operand(body);
    MemberIndices indices = parse_member_indices(body);
    return front_extract_value(&body->front, aggregate, indices.items, indices.count);
}

static Operand parse_insert_value(BodyParser *body) {
    Operand aggregate = parse_operand(body);
    Operand member = parse_next_operand(body);
    MemberIndices indices = parse_member_indices(body);
    return front_insert_value(&body->front, aggregate, member, indices.items, indices.count);
}

static void parse_branch(BodyParser *body) {
    if (at_word(body->lexer, "label")) {
        front_jump(&body->front, parse_label_operand(body));
        return;
    }
    Operand condition = parse_operand(body);
    expect(body->lexer, ',');
    BlockId if_true = parse_label_operand(body);
    expect(body->lexer, ',');
    front_branch(&body->front, condition, if_true, parse_label_operand(body));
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
    assert(body->successors.count == cases.count + 1);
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

static Operand parse_marked_call(BodyParser *body, TailMark mark) {
    expect_word(body->lexer, "call");
    return parse_call_instruction(body, (Call){.tail_mark = mark});
}

static void parse_return(BodyParser *body) {
    bool is_void = accept_word(body->lexer, "void");
    front_return(&body->front, is_void ? (Operand){0} : parse_operand(body));
}

/* Roughly by how often they occur. The enum is in the same order, and ends before the instructions of funclets. */
#define INSTRUCTION_NAMES                                                                                            \
    "load br getelementptr store icmp call alloca phi tail ret select notail musttail invoke callbr fcmp switch "    \
    "unreachable extractvalue insertvalue extractelement insertelement shufflevector fneg freeze landingpad resume " \
    "cmpxchg atomicrmw fence va_arg indirectbr catchswitch catchpad cleanuppad catchret cleanupret"
enum {
    NOT_LISTED = -1, /* a cast, a binary operation, or no instruction at all */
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
    unsigned fast_math = parse_flags(body->lexer);
    Operand first = parse_operand(body);
    if (instruction == FNEG) return front_mark_fast_math(front, front_negate(front, first), fast_math);
    if (instruction == FREEZE) return front_freeze(front, first);
    expect(body->lexer, ',');
    if (instruction == VA_ARG) return front_va_arg(front, parse_type(&body->parser), first);
    Operand second = parse_operand(body);
    if (instruction == EXTRACT_ELEMENT) return front_extract_element(front, first, second);
    expect(body->lexer, ',');
    if (instruction == SELECT)
        return front_mark_fast_math(front, front_select(front, first, second, parse_operand(body)), fast_math);
    if (instruction == INSERT_ELEMENT) return front_insert_element(front, first, second, parse_operand(body));
    assert(instruction == SHUFFLE);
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

/* Passes the name of an instruction that is listed. The commonest names are spared a search through the list. */
static int accept_instruction(Lexer *lexer) {
    if (accept_word(lexer, "load")) return LOAD;
    if (accept_word(lexer, "br")) return BR;
    if (accept_word(lexer, "getelementptr")) return GEP;
    if (accept_word(lexer, "store")) return STORE;
    if (accept_word(lexer, "icmp")) return ICMP;
    if (accept_word(lexer, "call")) return CALL;
    if (accept_word(lexer, "alloca")) return ALLOCA;
    bool is_arithmetic = at_word(lexer, "zext") || at_word(lexer, "sext") || at_word(lexer, "trunc") ||
                         at_word(lexer, "add") || at_word(lexer, "sub") || at_word(lexer, "mul") ||
                         at_word(lexer, "and") || at_word(lexer, "or") || at_word(lexer, "shl");
    return is_arithmetic ? NOT_LISTED : accept_one_of(lexer, INSTRUCTION_NAMES);
}

Operand parse_body_instruction(BodyParser *body) {
    Front *front = &body->front;
    body->successors.count = 0;
    int instruction = accept_instruction(body->lexer);
    switch (instruction) {
    case NOT_LISTED: return parse_arithmetic(body);
    case LOAD: return parse_load(body);
    case GEP: return parse_gep(body);
    case ICMP: return parse_binary(body, OP_ICMP);
    case FCMP: return parse_binary(body, OP_FCMP);
    case ALLOCA: return parse_alloca(body);
    case PHI: return parse_phi(body);
    case TAIL: return parse_marked_call(body, TAIL_ALLOWED);
    case NOTAIL: return parse_marked_call(body, TAIL_FORBIDDEN);
    case MUSTTAIL: return parse_marked_call(body, TAIL_REQUIRED);
    case CALL:
    case INVOKE:
    case CALLBR:
        return parse_call_instruction(body,
                                      (Call){.is_invoke = instruction == INVOKE, .is_callbr = instruction == CALLBR});
    case EXTRACT_VALUE: return parse_extract_value(body);
    case INSERT_VALUE: return parse_insert_value(body);
    case SELECT:
    case INSERT_ELEMENT:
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
    case RET: parse_return(body); break;
    default: refuse_funclets(front->trap);
    }
    return (Operand){0};
}
