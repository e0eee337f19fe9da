/* What the files that read a function's block share: its record codes, and the taking of a record's operands. */
#pragma once
#include "import/bitcode.h"
#include "import/front.h"
#include "ir/debug.h"

enum {
    CODE_BINARY = 2,
    CODE_CAST,
    CODE_EXTRACT_ELEMENT = 6,
    CODE_INSERT_ELEMENT,
    CODE_SHUFFLE,
    CODE_RETURN = 10,
    CODE_BRANCH,
    CODE_SWITCH,
    CODE_INVOKE,
    CODE_UNREACHABLE = 15,
    CODE_PHI,
    CODE_ALLOCA = 19,
    CODE_LOAD,
    CODE_VA_ARG = 23,
    CODE_EXTRACT_VALUE = 26,
    CODE_INSERT_VALUE,
    CODE_COMPARE,
    CODE_SELECT,
    CODE_INDIRECT_BRANCH = 31,
    CODE_SAME_LOCATION = 33,
    CODE_CALL,
    CODE_LOCATION,
    CODE_FENCE,
    CODE_RESUME = 39,
    CODE_ATOMIC_LOAD = 41,
    CODE_GEP = 43,
    CODE_STORE,
    CODE_ATOMIC_STORE,
    CODE_CMPXCHG,
    CODE_LANDING_PAD,
    CODE_FIRST_FUNCLET,
    CODE_LAST_FUNCLET = 52,
    CODE_BUNDLE = 55,
    CODE_UNARY,
    CODE_CALLBR,
    CODE_FREEZE,
    CODE_RMW,
    CODE_BLOCK_ADDRESS_USERS,
    CODE_DEBUG_VALUE,
    CODE_DEBUG_DECLARE,
    CODE_DEBUG_ASSIGN,
    CODE_DEBUG_LOCAL, /* as CODE_DEBUG_VALUE, with a value's relative id in place of a node */
    CODE_DEBUG_LABEL,
    CODE_LAST_DEBUG_RECORD,
};

enum { NO_BINDING = -1 };

/* One sequence of ids numbers every value that a body can name:
 *
 *     0                  first_argument  first_constant         first_result   next_id
 *     | the module's ... | arguments ... | the body's constants | results ...  | not defined yet
 *
 * Most operands are stored as their distance back from `next_id`. The builder's locals are the arguments and the
 * results, without the constants between them. */
typedef struct BodyReader {
    Front front;
    const Bitcode *bitcode;
    Trap *trap;
    Bitstream stream;
    const uint64_t *at, *end; /* what is left of the record */
    uint32_t first_argument, first_constant, first_result, next_id;
    uint32_t id_limit; /* a body of this size cannot define an id this high */
    ConstantVector constants;
    uint64_t metadata_header; /* of the body's own metadata, which is read on demand; 0 once it has been */
    MetadataTable metadata;
    /* An instruction's location follows it in the stream, so these wait until the next instruction starts. */
    SourceLocation location, last_location;
    int called_binding;                      /* the BindingKind that a call of a debug intrinsic makes, or NO_BINDING */
    uint64_t called_with[BINDING_ARGUMENTS]; /* the ids of that call's nodes */
    VECTOR(Argument) arguments;
    IndexVector blocks; /* the successors of the instruction at hand */
    /* When optimizing, by instruction of the input: the last value that it made, if metadata may describe that; or 0.
     */
    ValueVector described;
    Value first_new; /* of the values that the instruction at hand makes */
} BodyReader;

ALWAYS_INLINE uint64_t take(BodyReader *reader) {
    if (UNLIKELY(reader->at == reader->end)) malformed_bitcode(reader->trap, "a record is too short");
    return *reader->at++;
}

/* Passes an operand that lathe has no use for. */
ALWAYS_INLINE void skip_operand(BodyReader *reader) { take(reader); }

static inline size_t left(const BodyReader *reader) { return (size_t)(reader->end - reader->at); }
ALWAYS_INLINE const SourceType *take_type(BodyReader *reader) {
    return type_by_id(reader->bitcode, reader->trap, take(reader));
}
ALWAYS_INLINE uint32_t take_id(BodyReader *reader) { return reader->next_id - (uint32_t)take(reader); }
ALWAYS_INLINE BlockId take_block(BodyReader *reader) { return FIRST_SOURCE_BLOCK + (BlockId)take(reader); }

/* Null where the id is that of an argument or an instruction. */
ALWAYS_INLINE const Constant *constant_of(const BodyReader *reader, uint32_t id) {
    if (id >= reader->first_result) return NULL;
    if (id >= reader->first_constant) return reader->constants.items[id - reader->first_constant];
    return id < reader->first_argument ? reader->bitcode->values.items[id] : NULL;
}

ALWAYS_INLINE LocalId local_of(const BodyReader *reader, uint32_t id) {
    if (UNLIKELY(id >= reader->id_limit)) malformed_bitcode(reader->trap, "a value is not defined");
    uint32_t constants_before = id >= reader->first_result ? reader->constants.count : 0;
    return id - reader->first_argument - constants_before;
}

/* `type` may be null, unless the value is defined later. */
ALWAYS_INLINE Operand operand_of(BodyReader *reader, uint32_t id, const SourceType *type) {
    const Constant *constant = constant_of(reader, id);
    if (constant) return front_constant(&reader->front, constant);
    return front_use(&reader->front, local_of(reader, id), type);
}

/* The operand whose id has just been taken. A value that is defined later has its type after its id. */
ALWAYS_INLINE Operand finish_operand(BodyReader *reader, uint32_t id) {
    return operand_of(reader, id, id >= reader->next_id ? take_type(reader) : NULL);
}

ALWAYS_INLINE void add_gep_index(BodyReader *reader, Gep *gep, uint32_t id) {
    const Constant *constant = constant_of(reader, id);
    if (constant)
        front_gep_constant(&reader->front, gep, constant);
    else
        front_gep_index(&reader->front, gep, finish_operand(reader, id));
}

/* Appends to `reader->blocks`. */
static inline void take_blocks(BodyReader *reader, uint64_t count) {
    for (; count; count--) {
        BlockId block = take_block(reader);
        PUSH(reader->front.arena, reader->blocks, block);
    }
}

/* bitcode_body.c */

/* Takes a value's relative id, and its type if it is defined later. */
Operand take_record_operand(BodyReader *reader);
/* Returns flags of FastMath. */
unsigned take_fast_math(BodyReader *reader);

/* bitcode_shortcuts.c: reads on for as long as the records are of the commonest kinds. */
void read_common_records(BodyReader *reader, const BitBlock *block);

/* bitcode_calls.c */
Operand read_call_record(BodyReader *reader, uint64_t code);

/* bitcode_attachments.c */

/* The node that the body's records call `id`, counted from 1. */
const Metadata *metadata_by_id(BodyReader *reader, uint64_t id);
void read_attachments(BodyReader *reader, BitBlock *block);

/* A record of attachments is an instruction's number, and then pairs of a kind and a node. The function's own record
 * comes first, and has no number. */
static inline bool attaches_to_function(const Bitstream *stream) { return stream->operands.count % 2 == 0; }

/* bitcode_debug.c */

/* Reads a record that gives a location or binds a variable, and ignores any other. */
void read_debug_information(BodyReader *reader, uint64_t code);
/* Gives the last instruction its location, or makes its binding if it called a debug intrinsic. */
void finish_located_instruction(BodyReader *reader);
/* Looks ahead in the body's block, and leaves the reader's position alone. Returns 0 if there is no subprogram. */
MetadataId find_body_subprogram(BodyReader *reader, BitBlock block);

/* These two stand around the building of each instruction. A result without a value takes no id. */
ALWAYS_INLINE void begin_instruction(BodyReader *reader) {
    Front *front = &reader->front;
    if (UNLIKELY(front->builder.function->debug)) finish_located_instruction(reader);
    if (!front->in_block) front_start_block(front);
    reader->first_new = front->builder.function->insts.count;
}

ALWAYS_INLINE void end_instruction(BodyReader *reader, uint64_t code, Operand result) {
    Front *front = &reader->front;
    if (result.value) front_define(front, local_of(reader, reader->next_id++), result);
    const Function *function = front->builder.function;
    if (!function->optimizes) return;
    bool takes_weights = code == CODE_SELECT || !front->in_block;
    bool takes_tag = (code == CODE_LOAD || code == CODE_STORE) && function->insts.count > reader->first_new;
    PUSH(function->arena, reader->described, takes_weights || takes_tag ? function->insts.count - 1 : 0);
}
