/* What the files that parse a function's body share. */
#pragma once
#include "import/front.h"
#include "import/parser.h"
#include "ir/debug.h"

/* Values and labels share one set of names, but each role has its own indices, given in order of first mention. */
typedef enum NameRole { NAMES_VALUE, NAMES_LABEL, NAME_ROLES } NameRole;

typedef VECTOR(const char *) MentionVector;

typedef struct BodyParser {
    Parser parser;
    Lexer *lexer; /* the parser's */
    Front front;

    /* A name's entry is (index + 1) * NAME_ROLES + role, or 0 before its first mention. */
    Names names;
    IndexVector numbered; /* the entries of the numbers below `low_numbers`, which need no hashing */
    uint64_t low_numbers;
    uint64_t next_number;               /* for the next definition that has no name */
    MentionVector mentions[NAME_ROLES]; /* by index: where the name first stood, or null once it is defined */
    IndexVector label_blocks;           /* by a label's index: its block */

    /* Of the instruction at hand. */
    IndexVector successors;
    VECTOR(Argument) arguments;
    SourceLocation location;
    bool is_binding; /* it is a debug intrinsic or record, which waits in `binding` for its location */
    Binding binding;
    MetadataId access_node, loop_node; /* of the statement at hand, for the optimizer; or 0 */
} BodyParser;

/* text_body.c */

/* Passes a %name, and returns its index. That of a label stands for its block until the body ends. */
uint32_t parse_local_name(BodyParser *body, NameRole role);
/* A local or a constant, whose type has been read. */
Operand parse_operand_of(BodyParser *body, SourceType *type);
/* Passes "label %name". */
BlockId parse_label_operand(BodyParser *body);
/* These append to `body->successors`. */
void parse_successor(BodyParser *body);
void parse_successor_list(BodyParser *body);
/* Passes a comma, and says whether more of the instruction follows it. Attachments such as "!dbg !7" end an
 * instruction, and are read here. */
bool instruction_continues(BodyParser *body);

static inline Operand parse_operand(BodyParser *body) { return parse_operand_of(body, parse_type(&body->parser)); }

static inline Operand parse_next_operand(BodyParser *body) {
    expect(body->lexer, ',');
    return parse_operand(body);
}

/* text_instructions.c: the token is the instruction's name. The result has no value if the instruction gives none. */
Operand parse_body_instruction(BodyParser *body);

/* text_calls.c: the token follows "call", "invoke" or "callbr". `call` says which, and whether it is a tail call. */
Operand parse_call_instruction(BodyParser *body, Call call);

/* text_debug.c */

void parse_debug_location(BodyParser *body);
/* The arguments of a debug record, whose last is its location, or those of a debug intrinsic. */
void parse_debug_binding(BodyParser *body, BindingKind kind);
/* Gives the statement's location to its binding, or else to the instructions that it built. */
void finish_located_statement(BodyParser *body);
