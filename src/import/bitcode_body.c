/* Reads the block of one function into the checking builder (front.h), in one pass over its records.
 *
 * The commonest records take the shortcuts of bitcode_shortcuts.c. A record's operands are taken from left to right,
 * and a comment before a function lists them in brackets. No record starts a basic block: one starts after each
 * terminator. */
#include "import/bitcode_body.h"

#include <assert.h>

Operand take_record_operand(BodyReader *reader) { return finish_operand(reader, take_id(reader)); }

static Operand take_typed(BodyReader *reader, const SourceType *type) {
    Operand operand = operand_of(reader, take_id(reader), type);
    front_check_type(&reader->front, operand, type);
    return operand;
}

/* An operand whose type the record implies: `type`, or for an aggregate that of `model`. */
static Operand take_implied(BodyReader *reader, Type type, Value model) {
    uint32_t id = take_id(reader);
    if (LIKELY(id < reader->next_id)) return operand_of(reader, id, NULL);
    if (type == TYPE_AGGREGATE) return operand_of(reader, id, def_of(&reader->front.builder, model)->aggregate);
    SourceType *simple = simple_type(reader->front.arena, type);
    lay_out_type(reader->front.arena, &reader->front.module->layout, simple);
    return operand_of(reader, id, simple);
}

static Operand take_like(BodyReader *reader, Operand model) { return take_implied(reader, model.type, model.value); }

static const Constant *require_constant(BodyReader *reader, uint64_t id) {
    const Constant *constant = id <= UINT32_MAX ? constant_of(reader, (uint32_t)id) : NULL;
    if (!constant) malformed_bitcode(reader->trap, "an operand must be a constant");
    return constant;
}

/* [flags, type, base, indices...] */
static Operand read_gep(BodyReader *reader) {
    Front *front = &reader->front;
    skip_operand(reader);
    const SourceType *type = take_type(reader);
    Gep gep = front_gep_start(front, type, take_record_operand(reader));
    while (left(reader)) add_gep_index(reader, &gep, take_id(reader));
    return front_gep_end(front, &gep);
}

/* [type, the count's type, the count's absolute id, packed bits, address space if not 0]. The packed bits are:
 *
 *     10..8               7            6               5          4..0
 *     alignment, high  |  swifterror | explicit type | inalloca | alignment, low
 */
static Operand read_alloca(BodyReader *reader) {
    enum { LOW_BITS = 5, INALLOCA = 1 << 5, SWIFTERROR = 1 << 7, HIGH_SHIFT = 8, HIGH_BITS = 3 };
    const SourceType *type = take_type(reader);
    const SourceType *count_type = take_type(reader);
    uint32_t id = (uint32_t)take(reader);
    uint64_t packed = take(reader);
    if (packed & (INALLOCA | SWIFTERROR))
        fail(reader->trap, "an alloca that is inalloca or swifterror is not supported");
    uint64_t address_space = left(reader) ? take(reader) : 0;
    if (address_space) fail(reader->trap, "an alloca in another address space is not supported");
    uint64_t low = packed & low_mask(LOW_BITS);
    uint64_t high = packed >> HIGH_SHIFT & low_mask(HIGH_BITS);
    uint64_t alignment = decode_alignment(reader->trap, high << LOW_BITS | low);
    const Constant *count = constant_of(reader, id);
    if (count && count->kind == CONSTANT_SMALL && count->small >= 0)
        return front_alloca(&reader->front, type, (uint64_t)count->small, (Operand){0}, alignment);
    return front_alloca(&reader->front, type, 0, operand_of(reader, id, count_type), alignment);
}

static Ordering take_ordering(BodyReader *reader) {
    uint64_t ordering = take(reader);
    if (!ordering || ordering > ORDERING_SEQ_CST) malformed_bitcode(reader->trap, "an ordering is unknown");
    return (Ordering)ordering;
}

/* The end of a load or a store: [alignment, volatile, ordering if atomic] */
ALWAYS_INLINE MemoryAccess take_access(BodyReader *reader, bool is_atomic) {
    MemoryAccess access = {.alignment = decode_alignment(reader->trap, take(reader))};
    access.is_volatile = take(reader);
    if (is_atomic) access.ordering = take_ordering(reader);
    return access;
}

/* [address, expected, wanted, volatile, ordering on success, scope, ordering on failure, weak, alignment] */
static Operand read_cmpxchg(BodyReader *reader) {
    Operand address = take_record_operand(reader);
    Operand expected = take_record_operand(reader);
    Operand wanted = take_like(reader, expected);
    skip_operand(reader);
    MemoryAccess access = {.ordering = take_ordering(reader)};
    skip_operand(reader);
    access.ordering = strongest_ordering(access.ordering, take_ordering(reader));
    skip_operand(reader);
    access.alignment = decode_alignment(reader->trap, take(reader));
    return front_cmpxchg(&reader->front, address, expected, wanted, access);
}

/* [address, value, operation, volatile, ordering, scope, alignment] */
static Operand read_rmw(BodyReader *reader) {
    Operand address = take_record_operand(reader);
    Operand value = take_record_operand(reader);
    uint64_t kind = take(reader);
    skip_operand(reader);
    MemoryAccess access = {.ordering = take_ordering(reader)};
    skip_operand(reader);
    access.alignment = decode_alignment(reader->trap, take(reader));
    return front_rmw(&reader->front, kind, address, value, access);
}

/* [type, pairs of a signed relative id and a block..., fast-math flags if any] */
static Operand read_phi(BodyReader *reader) {
    Operand result = front_phi(&reader->front, take_type(reader));
    while (left(reader) >= 2) {
        uint32_t id = reader->next_id - (uint32_t)decode_signed(take(reader));
        PhiInput input = {.from = take_block(reader), .constant = constant_of(reader, id)};
        if (!input.constant) input.local = local_of(reader, id);
        front_phi_input(&reader->front, input);
    }
    return result;
}

/* [type, value, default block, pairs of a constant's absolute id and a block...] */
static void read_switch(BodyReader *reader) {
    Operand value = take_typed(reader, take_type(reader));
    reader->blocks.count = 0;
    take_blocks(reader, 1);
    uint32_t count = (uint32_t)left(reader) / 2;
    const Constant **cases = NEW_UNSET(reader->front.arena, const Constant *, count);
    for (uint32_t i = 0; i < count; i++) {
        cases[i] = require_constant(reader, take(reader));
        take_blocks(reader, 1);
    }
    assert(reader->blocks.count == count + 1);
    front_switch(&reader->front, value, cases, count, reader->blocks.items);
}

unsigned take_fast_math(BodyReader *reader) {
    /* By the bit's place. The first is the one flag that old versions had. */
    static const uint8_t meanings[] = {FAST_ALL,        FAST_NO_NANS,  FAST_NO_INFINITIES, FAST_NO_SIGNED_ZEROS,
                                       FAST_RECIPROCAL, FAST_CONTRACT, FAST_APPROXIMATE,   FAST_REASSOCIATE};
    unsigned flags = 0;
    for (uint64_t bits = take(reader) & low_mask(COUNT_OF(meanings)); bits; bits &= bits - 1)
        flags |= meanings[lowest_bit(bits)];
    return flags;
}

/* The end of a record that may be an operation on floats: [flags if any] */
static inline Operand finish_with_fast_math(BodyReader *reader, Operand result) {
    if (LIKELY(!left(reader)) || !reader->front.builder.function->optimizes) return result;
    return front_mark_fast_math(&reader->front, result, take_fast_math(reader));
}

/* After the operands: [operation, flags if any] */
static inline Operand read_binary(BodyReader *reader, Operand first, Operand second) {
    enum { NO_UNSIGNED_WRAP = 1, NO_SIGNED_WRAP = 2 }; /* the flags of what can wrap */
    enum { EXACT_OR_DISJOINT = 1 };                    /* and of the others */
    Op op = decode_binary(reader->trap, take(reader), first.type);
    Operand result = front_binary(&reader->front, op, first, second);
    if (!reader->front.builder.function->optimizes || !left(reader)) return result;
    if (op >= OP_FADD) return finish_with_fast_math(reader, result);
    uint64_t flags = take(reader);
    bool can_wrap = op <= OP_MUL || op == OP_SHL;
    if (can_wrap)
        front_mark_flags(&reader->front, result, flags & NO_SIGNED_WRAP, flags & NO_UNSIGNED_WRAP);
    else
        front_mark_flags(&reader->front, result, flags & EXACT_OR_DISJOINT, false);
    return result;
}

/* [block], or [block if true, block if false, condition] */
static void read_branch(BodyReader *reader) {
    BlockId first = take_block(reader);
    if (!left(reader)) {
        front_jump(&reader->front, first);
        return;
    }
    BlockId second = take_block(reader);
    front_branch(&reader->front, take_implied(reader, TYPE_I1, 0), first, second);
}

/* [type, address, blocks...] */
static void read_indirect_branch(BodyReader *reader) {
    Operand address = take_typed(reader, take_type(reader));
    reader->blocks.count = 0;
    take_blocks(reader, left(reader));
    front_indirect_branch(&reader->front, address, reader->blocks.items, reader->blocks.count);
}

/* [type, cleanup, count of clauses, pairs of a clause's kind and its constant...] */
static Operand read_landing_pad(BodyReader *reader) {
    const SourceType *type = take_type(reader);
    bool is_cleanup = take(reader);
    skip_operand(reader);
    uint32_t count = (uint32_t)left(reader) / 2;
    const Constant **clauses = NEW_UNSET(reader->front.arena, const Constant *, count);
    for (uint32_t i = 0; i < count; i++) {
        skip_operand(reader); /* the constant's type tells the kind */
        clauses[i] = require_constant(reader, take_id(reader));
    }
    return front_landing_pad(&reader->front, type, is_cleanup, clauses, count);
}

/* The rest of a record that starts with an operand, `first`. */
static Operand read_with_operand(BodyReader *reader, uint64_t code, Operand first) {
    Front *front = &reader->front;
    switch (code) {
    case CODE_LOAD:
    case CODE_ATOMIC_LOAD: {
        const SourceType *type = take_type(reader);
        return front_load(front, type, first, take_access(reader, code == CODE_ATOMIC_LOAD));
    }
    case CODE_STORE:
    case CODE_ATOMIC_STORE: {
        Operand value = take_record_operand(reader);
        front_store(front, value, first, take_access(reader, code == CODE_ATOMIC_STORE));
        return (Operand){0};
    }
    case CODE_BINARY: return read_binary(reader, first, take_like(reader, first));
    case CODE_CAST: {
        const SourceType *type = take_type(reader);
        uint64_t kind = take(reader);
        /* The only flag of these two is nneg. */
        if ((kind == CAST_UITOFP || kind == CAST_ZEXT) && left(reader) && take(reader) & 1)
            kind = front_cast_of_natural(front, (CastKind)kind, first.type);
        Operand result = front_cast(front, kind, first, type);
        return kind == CAST_FPTRUNC || kind == CAST_FPEXT ? finish_with_fast_math(reader, result) : result;
    }
    case CODE_COMPARE: {
        Operand second = take_like(reader, first);
        uint64_t predicate = take(reader);
        return finish_with_fast_math(reader, front_compare(front, predicate, first, second));
    }
    case CODE_SELECT: {
        Operand if_false = take_like(reader, first);
        Operand condition = take_record_operand(reader);
        return finish_with_fast_math(reader, front_select(front, condition, first, if_false));
    }
    case CODE_EXTRACT_ELEMENT: return front_extract_element(front, first, take_record_operand(reader));
    case CODE_INSERT_ELEMENT: {
        Operand element = take_implied(reader, element_of(first.type), first.value);
        return front_insert_element(front, first, element, take_record_operand(reader));
    }
    case CODE_SHUFFLE: {
        Operand second = take_like(reader, first);
        return front_shuffle(front, first, second, require_constant(reader, take_id(reader)));
    }
    case CODE_EXTRACT_VALUE: return front_extract_value(front, first, reader->at, left(reader));
    case CODE_INSERT_VALUE: {
        Operand member = take_record_operand(reader);
        return front_insert_value(front, first, member, reader->at, left(reader));
    }
    case CODE_UNARY:
        if (left(reader)) skip_operand(reader); /* the operation, of which there is one */
        return finish_with_fast_math(reader, front_negate(front, first));
    case CODE_FREEZE: return front_freeze(front, first);
    default:
        assert(code == CODE_RESUME);
        front_resume(front, first);
        return (Operand){0};
    }
}

/* [ordering, scope] */
static void read_fence(BodyReader *reader) {
    enum { SCOPE_SINGLE_THREAD = 0 };
    Ordering ordering = take_ordering(reader);
    front_fence(&reader->front, ordering, take(reader) == SCOPE_SINGLE_THREAD);
}

/* [the list's type, list, the result's type] */
static Operand read_va_arg(BodyReader *reader) {
    Operand list = take_typed(reader, take_type(reader));
    return front_va_arg(&reader->front, take_type(reader), list);
}

static Operand read_instruction(BodyReader *reader, uint64_t code) {
    Front *front = &reader->front;
    switch (code) {
    case CODE_LOAD:
    case CODE_ATOMIC_LOAD:
    case CODE_STORE:
    case CODE_ATOMIC_STORE:
    case CODE_BINARY:
    case CODE_CAST:
    case CODE_COMPARE:
    case CODE_SELECT:
    case CODE_EXTRACT_ELEMENT:
    case CODE_INSERT_ELEMENT:
    case CODE_SHUFFLE:
    case CODE_EXTRACT_VALUE:
    case CODE_INSERT_VALUE:
    case CODE_UNARY:
    case CODE_FREEZE:
    case CODE_RESUME: return read_with_operand(reader, code, finish_operand(reader, take_id(reader)));
    case CODE_GEP: return read_gep(reader);
    case CODE_ALLOCA: return read_alloca(reader);
    case CODE_CALL:
    case CODE_INVOKE:
    case CODE_CALLBR: return read_call_record(reader, code);
    case CODE_PHI: return read_phi(reader);
    case CODE_CMPXCHG: return read_cmpxchg(reader);
    case CODE_RMW: return read_rmw(reader);
    case CODE_VA_ARG: return read_va_arg(reader);
    case CODE_LANDING_PAD: return read_landing_pad(reader);
    case CODE_FENCE: read_fence(reader); break;
    case CODE_BRANCH: read_branch(reader); break;
    case CODE_SWITCH: read_switch(reader); break;
    case CODE_INDIRECT_BRANCH: read_indirect_branch(reader); break;
    case CODE_UNREACHABLE: front_unreachable(front); break;
    case CODE_RETURN: front_return(front, left(reader) ? take_record_operand(reader) : (Operand){0}); break;
    default:
        if (code >= CODE_FIRST_FUNCLET && code <= CODE_LAST_FUNCLET) refuse_funclets(reader->trap);
        fail(reader->trap, "unknown instruction code %llu; lathe reads the bitcode of LLVM 15 to 22",
             (unsigned long long)code);
    }
    return (Operand){0};
}

static bool is_instruction(uint64_t code) {
    return code != CODE_DECLARE_BLOCKS && code != CODE_SAME_LOCATION && code != CODE_LOCATION && code != CODE_BUNDLE &&
           (code < CODE_BLOCK_ADDRESS_USERS || code > CODE_LAST_DEBUG_RECORD);
}

/* [tag, operands...], before the call that it belongs to. */
static void read_bundle(BodyReader *reader) {
    const TextVector *tags = &reader->bitcode->bundle_tags;
    uint64_t tag = take(reader);
    if (tag >= tags->count) malformed_bitcode(reader->trap, "an operand bundle's tag is not defined");
    bool names_type = front_check_bundle(&reader->front, tags->items[tag]);
    if (names_type) front_expect_type(&reader->front, constant_of(reader, take_id(reader)));
}

static void read_record(BodyReader *reader) {
    uint64_t code = reader->stream.code;
    reader->at = reader->stream.operands.items;
    reader->end = reader->at + reader->stream.operands.count;
    if (LIKELY(is_instruction(code))) {
        begin_instruction(reader);
        end_instruction(reader, code, read_instruction(reader, code));
    } else if (code == CODE_BUNDLE) {
        read_bundle(reader);
    } else if (reader->front.builder.function->debug) {
        read_debug_information(reader, code);
    }
}

static void read_inner_block(BodyReader *reader) {
    uint64_t header = reader->stream.position;
    BitBlock block = enter_block(&reader->stream);
    if (block.id == BLOCK_METADATA) reader->metadata_header = header;
    if (block.id == BLOCK_ATTACHMENTS) read_attachments(reader, &block);
    if (block.id == BLOCK_CONSTANTS) {
        if (reader->next_id != reader->first_constant) malformed_bitcode(reader->trap, "constants follow instructions");
        read_constants(reader->bitcode, &reader->stream, &block, &reader->constants, reader->first_constant);
        reader->next_id = reader->first_result = reader->first_constant + reader->constants.count;
    }
    skip_block(&reader->stream, &block);
}

void read_bitcode_body(const Reader *module_reader, Function *function) {
    enum { USUAL_OPERANDS = 32, MOST_RECORDS_PER_BYTE = 4 };
    const Bitcode *bitcode = (const Bitcode *)module_reader;
    const Global *global = function->global;
    BodyReader reader = {.bitcode = bitcode,
                         .trap = function->trap,
                         .first_argument = bitcode->values.count,
                         .called_binding = NO_BINDING};
    reader.next_id = reader.first_result = reader.first_constant =
        reader.first_argument + (uint32_t)global->type->count;
    reader.id_limit = (uint32_t)MIN(reader.next_id + global->body_size * MOST_RECORDS_PER_BYTE, INT32_MAX);
    reader.stream = (Bitstream){.arena = function->arena,
                                .bytes = (const uint8_t *)bitcode->stream_bytes.data,
                                .position = global->body_start,
                                .end = bitcode->stream_bytes.size * 8,
                                .info = &bitcode->info};
    RESERVE(function->arena, reader.stream.operands, USUAL_OPERANDS);
    BitBlock block = enter_block(&reader.stream);
    assert(block.id == BLOCK_FUNCTION);
    reader.stream.end = block.end;
    front_begin(&reader.front, function, global->body_size / BITCODE_BYTES_PER_INSTRUCTION);
    if (function->module->dwarf_version || function->module->has_remarks)
        start_debug(function, find_body_subprogram(&reader, block));
    for (;;) {
        read_common_records(&reader, &block);
        Entry entry = next_entry(&reader.stream, &block);
        if (entry == ENTRY_END) break;
        if (LIKELY(entry == ENTRY_RECORD))
            read_record(&reader);
        else
            read_inner_block(&reader);
    }
    if (function->debug) finish_located_instruction(&reader);
    front_finish(&reader.front);
}
