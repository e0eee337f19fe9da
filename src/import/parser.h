/* What the parts of the text reader share.
 *
 * The reader parses the skeleton first: everything but the functions' bodies, over which it skips. A body is parsed
 * later, on any thread, and may only read the module. The same functions parse types and constants for both, and
 * `Parser.skeleton` tells them which they serve. Metadata is mostly skipped, and parsed from its text when needed. */
#pragma once
#include "import/lexer.h"
#include "import/read.h"

/* What the skeleton's parser keeps for the parser of a body. */
typedef struct TextBody {
    const char *start;        /* its '{' */
    const Token *parameters;  /* their names; TOKEN_END for one without */
    const char *checked_type; /* the value of its !func_sanitize, or null */
} TextBody;

typedef struct NamedType {
    SourceType *type;
    Token first_use;
    bool is_defined;
} NamedType;

/* A set of names and numbers, each standing for an index plus 1. */
typedef struct Names {
    Map named, numbered;
} Names;

enum {
    COMMON_INT_TYPES = 8, /* i1, i2, i4 and so on to i128 */
    TYPE_WORDS = 9,       /* the types that a keyword names, with void first */
};

/* What the skeleton leaves for the bodies. Its maps give an index into the matching vector, plus 1. */

typedef struct TextModule {
    Reader reader;
    const Module *module;
    SourceType *ints[COMMON_INT_TYPES]; /* by the logarithm of their width */
    SourceType *plain[TYPE_WORDS];
    Names type_names, metadata_names;
    Map numbered_globals, group_numbers;
    VECTOR(NamedType) named_types;
    VECTOR(Attributes) groups;
    VECTOR(const char *) metadata; /* where each node's text starts */
    VECTOR(TextBody) bodies;
} TextModule;

/* A use of an attribute group or of a block's address, which may come before its definition. */
typedef struct GroupUse {
    Attributes *into;
    Token group;
} GroupUse;

typedef struct BlockUse {
    Constant *constant;
    Token block;
} BlockUse;

/* What only the skeleton's parser has, for it alone may change the module. */
typedef struct Skeleton {
    Module *module;
    TextModule *text;
    TypeVector *types;
    VECTOR(GroupUse) group_uses;
    VECTOR(BlockUse) block_uses;
    Map strings; /* of metadata */
} Skeleton;

typedef struct Parser {
    Lexer lexer;
    MetadataTable *members; /* null, or where nodes within nodes go; their ids follow the module's */
    Arena *arena;
    const TextModule *text;
    Skeleton *skeleton;   /* null in a body */
    unsigned depth;       /* of nesting, which descend limits */
    Map scanned_bodies;   /* by function: an index into `labels`, plus 1 */
    VECTOR(Names) labels; /* of the bodies that a blockaddress has named */
} Parser;

/* Returns 0 for a name that is not in the set. */
uint32_t find_name(const Names *names, const Token *token);
uint32_t *name_slot(Arena *arena, Names *names, const Token *token);

/* Guards the recursion of types, constants and metadata. The caller lowers `depth` again when it is done. */
static inline void descend(Parser *parser) {
    if (++parser->depth > MAX_NESTING)
        fail(trap_at(&parser->lexer, &parser->lexer.token), "this nests more than %d deep", MAX_NESTING);
}

/* text_types.c */
void make_common_types(Parser *parser);
/* Registers a type that was just made, or in a body, lays it out. */
SourceType *adopt_type(Parser *parser, SourceType *type);
bool at_type(const Parser *parser);
SourceType *parse_type(Parser *parser);
void parse_type_definition(Parser *parser);
/* An optional "addrspace(N)". */
uint64_t parse_address_space(Parser *parser);

/* text_constants.c */
const Constant *parse_constant(Parser *parser, SourceType *type);
static inline const Constant *parse_typed_constant(Parser *parser) {
    return parse_constant(parser, parse_type(parser));
}
/* Passes the token, which names a global. In the skeleton, that may be its first mention. */
GlobalId parse_global_name(Parser *parser);
void resolve_block_address(Parser *parser, BlockUse use);
/* Passes words such as nsw, exact, inbounds and the fast-math flags, which only permit more. Returns those of
 * FastMath. */
unsigned parse_flags(Lexer *lexer);
/* Returns the operation if the token names a binary one, or OP_NONE. */
Op binary_op_at(const Lexer *lexer);
Predicate parse_predicate(Lexer *lexer, Op op);

/* text_numbers.c: fills in a constant from the number at the token. */
void parse_number(Parser *parser, Constant *constant);

/* text_attributes.c */
/* Adds all the attributes that stand here, if any. Only those of a function may name a group, as in "#3". */
void parse_attributes(Parser *parser, Attributes *set, bool of_function);
void resolve_group(Parser *parser, GroupUse use);
unsigned parse_convention(Parser *parser);
/* Passes a piece of metadata. With `wants_string`, returns the string that it is or starts with. */
Text parse_metadata(Parser *parser, bool wants_string);
static inline void skip_metadata(Parser *parser) { parse_metadata(parser, false); }

/* text_metadata.c */

/* Fills the module's table. A numbered node's id is its place among the definitions, and not its number. */
/* For a NodeSource. The parser must have `members`. */
Metadata parse_node_by_id(void *hint_parser, uint64_t id);
void parse_metadata_table(Parser *parser);
Metadata parse_node(Parser *parser);
MetadataId parse_node_id(Parser *parser);

void read_text_body(const Reader *reader, Function *function);
