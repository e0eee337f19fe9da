#include "import/bitcode.h"
#include "import/intrinsics.h"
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
    CODE_DEBUG_LOCAL,
    CODE_DEBUG_LABEL,
    CODE_LAST_DEBUG_RECORD,
};

/* Values are numbered: the module's, the arguments, the body's constants, and then the instructions. */
typedef struct BodyReader {
    Front front;
    const Bitcode *bitcode;
    Trap *trap;
    Bitstream stream;
    const uint64_t *at, *end; /* what is left of the record */
    uint32_t first_argument, first_constant, first_result, next_id;
    uint32_t id_limit;
    ConstantVector constants;
    uint64_t metadata_header; /* of the body's own metadata, which is read on demand */
    MetadataTable metadata;
    /* What is said of an instruction follows it, so these wait for the next. */
    SourceLocation location, last_location;
    int called_binding; /* the kind that a debug intrinsic makes, or -1 */
    uint64_t called_with[BINDING_ARGUMENTS];
    VECTOR(Argument) arguments;
    IndexVector blocks;
    ValueVector last_built; /* when optimizing: for each instruction of the input, the last of its own */
} BodyReader;

ALWAYS_INLINE uint64_t take(BodyReader *reader) {
    if (UNLIKELY(reader->at == reader->end)) malformed_bitcode(reader->trap, "a record is too short");
    return *reader->at++;
}

static size_t left(const BodyReader *reader) { return (size_t)(reader->end - reader->at); }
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
    return id - reader->first_argument - (id >= reader->first_result ? reader->constants.count : 0);
}

ALWAYS_INLINE Operand operand_of(BodyReader *reader, uint32_t id, const SourceType *type) {
    const Constant *constant = constant_of(reader, id);
    return constant ? front_constant(&reader->front, constant) : front_use(&reader->front, local_of(reader, id), type);
}

/* A value that is defined later has its type after it. */
ALWAYS_INLINE Operand finish_operand(BodyReader *reader, uint32_t id) {
    return operand_of(reader, id, id >= reader->next_id ? take_type(reader) : NULL);
}
static Operand take_operand(BodyReader *reader) { return finish_operand(reader, take_id(reader)); }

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

static Operand read_gep(BodyReader *reader) {
    Front *front = &reader->front;
    take(reader);
    const SourceType *type = take_type(reader);
    Gep gep = front_gep_start(front, type, take_operand(reader));
    while (left(reader)) {
        uint32_t id = take_id(reader);
        const Constant *constant = constant_of(reader, id);
        if (constant)
            front_gep_constant(front, &gep, constant);
        else
            front_gep_index(front, &gep, finish_operand(reader, id));
    }
    return front_gep_end(front, &gep);
}

static Operand read_alloca(BodyReader *reader) {
    enum { INALLOCA = 1 << 5, SWIFTERROR = 1 << 7 };
    const SourceType *type = take_type(reader), *count_type = take_type(reader);
    uint32_t id = (uint32_t)take(reader);
    uint64_t packed = take(reader);
    if (packed & (INALLOCA | SWIFTERROR))
        fail(reader->trap, "an alloca that is inalloca or swifterror is not supported");
    if (left(reader) && take(reader)) fail(reader->trap, "an alloca in another address space is not supported");
    uint64_t alignment = decode_alignment(reader->trap, (packed & 31) | (packed >> 8 & 7) << 5);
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

ALWAYS_INLINE MemoryAccess take_access(BodyReader *reader, bool is_atomic) {
    MemoryAccess access = {.alignment = decode_alignment(reader->trap, take(reader))};
    access.is_volatile = take(reader);
    if (is_atomic) access.ordering = take_ordering(reader);
    return access;
}

static Operand read_cmpxchg(BodyReader *reader) {
    Operand address = take_operand(reader), expected = take_operand(reader), wanted = take_like(reader, expected);
    take(reader);
    MemoryAccess access = {.ordering = take_ordering(reader)};
    take(reader);
    access.ordering = strongest_ordering(access.ordering, take_ordering(reader));
    take(reader);
    access.alignment = decode_alignment(reader->trap, take(reader));
    return front_cmpxchg(&reader->front, address, expected, wanted, access);
}

static Operand read_rmw(BodyReader *reader) {
    Operand address = take_operand(reader), value = take_operand(reader);
    uint64_t kind = take(reader);
    take(reader);
    MemoryAccess access = {.ordering = take_ordering(reader)};
    take(reader);
    access.alignment = decode_alignment(reader->trap, take(reader));
    return front_rmw(&reader->front, kind, address, value, access);
}

static Operand read_phi(BodyReader *reader) {
    Operand result = front_phi(&reader->front, take_type(reader));
    while (left(reader) >= 2) { /* an odd operand is the fast-math flags */
        uint32_t id = reader->next_id - (uint32_t)decode_signed(take(reader));
        PhiInput input = {.from = take_block(reader), .constant = constant_of(reader, id)};
        if (!input.constant) input.local = local_of(reader, id);
        front_phi_input(&reader->front, input);
    }
    return result;
}

static void take_blocks(BodyReader *reader, uint64_t count) {
    for (; count; count--) {
        BlockId block = take_block(reader);
        PUSH(reader->front.arena, reader->blocks, block);
    }
}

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
    front_switch(&reader->front, value, cases, count, reader->blocks.items);
}

/* What can wrap has the flags nuw and nsw. The first of an `or` is disjoint, and of the others exact. */
static inline Operand read_binary(BodyReader *reader, Operand first, Operand second) {
    Op op = decode_binary(reader->trap, take(reader), first.type);
    Operand result = front_binary(&reader->front, op, first, second);
    if (!reader->front.builder.function->optimizes || !left(reader)) return result;
    uint64_t flags = take(reader);
    bool can_wrap = op <= OP_MUL || op == OP_SHL;
    front_mark_flags(&reader->front, result, flags >> can_wrap & 1, can_wrap && flags & 1);
    return result;
}

static void read_branch(BodyReader *reader) {
    BlockId first = take_block(reader);
    if (!left(reader)) {
        front_jump(&reader->front, first);
        return;
    }
    BlockId second = take_block(reader);
    front_branch(&reader->front, take_implied(reader, TYPE_I1, 0), first, second);
}

static void read_indirect_branch(BodyReader *reader) {
    Operand address = take_typed(reader, take_type(reader));
    reader->blocks.count = 0;
    take_blocks(reader, left(reader));
    front_indirect_branch(&reader->front, address, reader->blocks.items, reader->blocks.count);
}

static Operand read_landing_pad(BodyReader *reader) {
    const SourceType *type = take_type(reader);
    bool is_cleanup = take(reader);
    take(reader);
    uint32_t count = (uint32_t)left(reader) / 2;
    const Constant **clauses = NEW_UNSET(reader->front.arena, const Constant *, count);
    for (uint32_t i = 0; i < count; i++) {
        take(reader);
        clauses[i] = require_constant(reader, take_id(reader));
    }
    return front_landing_pad(&reader->front, type, is_cleanup, clauses, count);
}

/* The node that the body's records call `id`, from 1. */
static const Metadata *metadata_by_id(BodyReader *reader, uint64_t id) {
    const MetadataTable *shared = &reader->front.module->metadata;
    if (id <= shared->shared || reader->bitcode->has_all_metadata)
        return metadata_at(shared, place_of_node(shared, reader->front.builder.function->global->metadata_shift, id));
    if (reader->metadata_header) {
        Bitstream stream = reader->stream;
        stream.operands.count = stream.operands.capacity = 0;
        stream.position = reader->metadata_header;
        BitBlock block = enter_block(&stream);
        read_metadata(reader->bitcode, &stream, &block, &reader->metadata, NULL);
        reader->metadata_header = 0;
    }
    return metadata_at(&reader->metadata, (MetadataId)(id - shared->shared));
}

static MetadataId debug_node(const BodyReader *reader, uint64_t id) {
    return place_of_node(&reader->front.module->metadata, reader->front.builder.function->global->metadata_shift, id);
}

static void add_debug_value(BodyReader *reader, uint32_t id) {
    const Constant *constant = constant_of(reader, id);
    add_debug_operand(reader->front.builder.function, constant, constant ? 0 : local_of(reader, id));
}

/* Returns how many operands the node is. */
static uint32_t add_debug_values(BodyReader *reader, const Metadata *list) {
    uint32_t count = list->kind == MD_ARGUMENT_LIST ? list->count : 1;
    for (uint32_t i = 0; i < count; i++) {
        const Metadata *node = list->kind == MD_ARGUMENT_LIST ? metadata_by_id(reader, list->fields[i]) : list;
        if (node->kind == MD_VALUE)
            add_debug_value(reader, (uint32_t)number_in(node, 1));
        else
            add_debug_operand(reader->front.builder.function, node->kind == MD_CONSTANT ? node->constant : NULL,
                              UINT32_MAX);
    }
    return count;
}

static void bind(BodyReader *reader, BindingKind kind, const uint64_t *nodes, MetadataId inlined_at) {
    Binding binding = {
        .kind = kind, .variable = debug_node(reader, nodes[BOUND_VARIABLE]), .block = reader->front.builder.block};
    if (kind != BINDS_LABEL) {
        binding.expression = expression_of_node(metadata_by_id(reader, nodes[BOUND_EXPRESSION]));
        binding.operand_count = add_debug_values(reader, metadata_by_id(reader, nodes[BOUND_OPERANDS]));
    }
    if (kind == BINDS_ASSIGNMENT) {
        binding.address_expression = expression_of_node(metadata_by_id(reader, nodes[BOUND_ADDRESS_EXPRESSION]));
        binding.operand_count += add_debug_values(reader, metadata_by_id(reader, nodes[BOUND_ADDRESS]));
    }
    add_binding(reader->front.builder.function, binding, inlined_at);
}

static void read_debug_record(BodyReader *reader, uint64_t code) {
    static const uint8_t kinds[] = {BINDS_VALUE, BINDS_ADDRESS, BINDS_ASSIGNMENT, BINDS_VALUE, BINDS_LABEL};
    static const uint8_t order[] = {BOUND_VARIABLE,           BOUND_EXPRESSION, BOUND_OPERANDS, 3,
                                    BOUND_ADDRESS_EXPRESSION, BOUND_ADDRESS};
    SourceLocation location =
        location_of_node(&reader->front.module->metadata, metadata_by_id(reader, take(reader) + 1));
    uint64_t nodes[BINDING_ARGUMENTS] = {0};
    for (size_t i = 0; i < COUNT_OF(order) && left(reader); i++) nodes[order[i]] = take(reader) + 1;
    if (code != CODE_DEBUG_LOCAL) {
        bind(reader, kinds[code - CODE_DEBUG_VALUE], nodes, location.inlined_at);
        return;
    }
    add_debug_value(reader, reader->next_id - (uint32_t)(nodes[BOUND_OPERANDS] - 1));
    add_binding(reader->front.builder.function,
                (Binding){.variable = debug_node(reader, nodes[BOUND_VARIABLE]),
                          .expression = expression_of_node(metadata_by_id(reader, nodes[BOUND_EXPRESSION])),
                          .operand_count = 1,
                          .block = reader->front.builder.block},
                location.inlined_at);
}

static void read_location(BodyReader *reader) {
    SourceLocation *location = &reader->last_location;
    location->line = (uint32_t)take(reader);
    location->column = (uint32_t)take(reader);
    location->scope = debug_node(reader, take(reader));
    location->inlined_at = debug_node(reader, take(reader));
}

static void finish_located_instruction(BodyReader *reader) {
    Function *function = reader->front.builder.function;
    if (reader->called_binding < 0)
        locate_instructions(function, reader->front.builder.block, reader->location);
    else
        bind(reader, (BindingKind)reader->called_binding, reader->called_with, reader->location.inlined_at);
    reader->location = (SourceLocation){0};
    reader->called_binding = -1;
}

static Argument take_metadata(BodyReader *reader, const Constant *callee, uint32_t position) {
    uint64_t id = (uint64_t)take_id(reader) + 1;
    Argument argument = {.operand.type = TYPE_METADATA};
    if (!callee || callee->kind != CONSTANT_GLOBAL) return argument;
    const Global *intrinsic = module_global(reader->front.module, callee->ref.owner);
    if (!position) reader->called_binding = binding_kind(intrinsic->name);
    position += reader->called_binding == BINDS_LABEL;
    if (position < COUNT_OF(reader->called_with)) reader->called_with[position] = id;
    if (!intrinsic_reads_metadata(intrinsic)) return argument;
    const Metadata *node = metadata_by_id(reader, id);
    argument.metadata = metadata_text(node->kind == MD_TUPLE ? metadata_by_id(reader, number_in(node, 0)) : node);
    return argument;
}

static void read_call_header(BodyReader *reader, Call *call) {
    enum { TAIL = 1, CONVENTION_MASK = 0x3ff, MUSTTAIL = 1 << 14, HAS_FAST_MATH_FLAGS = 1 << 17 };
    call->attributes = attributes_by_id(reader->bitcode, reader->trap, take(reader));
    uint64_t markers = take(reader);
    call->convention = (unsigned)(call->is_invoke ? markers : markers >> 1) & CONVENTION_MASK;
    if (!call->is_invoke && !call->is_callbr) {
        call->is_musttail = markers & MUSTTAIL;
        call->is_tail = markers & TAIL;
        if (markers & HAS_FAST_MATH_FLAGS) take(reader);
        return;
    }
    reader->blocks.count = 0;
    take_blocks(reader, 1);
    take_blocks(reader, call->is_invoke ? 1 : take(reader));
    call->successors = reader->blocks.items;
    call->successor_count = reader->blocks.count;
}

static Operand read_call(BodyReader *reader, uint64_t code) {
    Call call = {.is_invoke = code == CODE_INVOKE, .is_callbr = code == CODE_CALLBR};
    read_call_header(reader, &call);
    const SourceType *type = call.type = take_type(reader);
    if (type->shape != SHAPE_FUNCTION) malformed_bitcode(reader->trap, "a call does not have a function type");
    uint32_t callee = take_id(reader);
    call.direct = constant_of(reader, callee);
    if (!call.direct) call.callee = finish_operand(reader, callee);
    front_check_callee(&reader->front, call.direct);

    reader->arguments.count = 0;
    RESERVE(reader->front.arena, reader->arguments, left(reader) + 1);
    Argument *arguments = reader->arguments.items;
    for (; left(reader); call.count++) {
        if (call.count >= type->count)
            arguments[call.count].operand = take_operand(reader);
        else if (type->fields[call.count]->type == TYPE_METADATA)
            arguments[call.count] = take_metadata(reader, call.direct, call.count);
        else
            arguments[call.count].operand = operand_of(reader, take_id(reader), type->fields[call.count]);
    }
    call.arguments = arguments;
    return front_call(&reader->front, &call);
}

/* Instructions whose record starts with an operand. */
static Operand read_with_operand(BodyReader *reader, uint64_t code, Operand first) {
    Front *front = &reader->front;
    Operand second;
    const SourceType *type = NULL;
    switch (code) {
    case CODE_LOAD:
    case CODE_ATOMIC_LOAD:
        type = take_type(reader);
        return front_load(front, type, first, take_access(reader, code == CODE_ATOMIC_LOAD));
    case CODE_STORE:
    case CODE_ATOMIC_STORE:
        second = take_operand(reader);
        front_store(front, second, first, take_access(reader, code == CODE_ATOMIC_STORE));
        return (Operand){0};
    case CODE_BINARY: second = take_like(reader, first); return read_binary(reader, first, second);
    case CODE_CAST: type = take_type(reader); return front_cast(front, take(reader), first, type);
    case CODE_COMPARE: second = take_like(reader, first); return front_compare(front, take(reader), first, second);
    case CODE_SELECT:
        second = take_like(reader, first);
        return front_select(front, take_operand(reader), first, second);
    case CODE_EXTRACT_ELEMENT: return front_extract_element(front, first, take_operand(reader));
    case CODE_INSERT_ELEMENT:
        second = take_implied(reader, element_of(first.type), first.value);
        return front_insert_element(front, first, second, take_operand(reader));
    case CODE_SHUFFLE:
        second = take_like(reader, first);
        return front_shuffle(front, first, second, require_constant(reader, take_id(reader)));
    case CODE_EXTRACT_VALUE: return front_extract_value(front, first, reader->at, left(reader));
    case CODE_INSERT_VALUE:
        second = take_operand(reader);
        return front_insert_value(front, first, second, reader->at, left(reader));
    case CODE_UNARY: return front_negate(front, first);
    case CODE_FREEZE: return front_freeze(front, first);
    default: front_resume(front, first); return (Operand){0};
    }
}

static void read_fence(BodyReader *reader) {
    Ordering ordering = take_ordering(reader);
    front_fence(&reader->front, ordering, !take(reader));
}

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
    case CODE_CALLBR: return read_call(reader, code);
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
    case CODE_RETURN: front_return(front, left(reader) ? take_operand(reader) : (Operand){0}); break;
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

static void read_record(BodyReader *reader) {
    uint64_t code = reader->stream.code;
    reader->at = reader->stream.operands.items;
    reader->end = reader->at + reader->stream.operands.count;
    if (LIKELY(is_instruction(code))) {
        if (UNLIKELY(reader->front.builder.function->debug)) finish_located_instruction(reader);
        if (!reader->front.in_block) front_start_block(&reader->front);
        Operand result = read_instruction(reader, code);
        if (result.value) front_define(&reader->front, local_of(reader, reader->next_id++), result);
        const Function *function = reader->front.builder.function;
        if (function->optimizes)
            PUSH(function->arena, reader->last_built,
                 code == CODE_SELECT || !reader->front.in_block ? function->insts.count - 1 : 0);
    } else if (code == CODE_BUNDLE) {
        uint64_t tag = take(reader);
        if (tag >= reader->bitcode->bundle_tags.count)
            malformed_bitcode(reader->trap, "an operand bundle's tag is not defined");
        front_check_bundle(&reader->front, reader->bitcode->bundle_tags.items[tag]);
    } else if (reader->front.builder.function->debug) {
        if (code == CODE_LOCATION) read_location(reader);
        if (code == CODE_LOCATION || code == CODE_SAME_LOCATION) reader->location = reader->last_location;
        if (code >= CODE_DEBUG_VALUE && code <= CODE_DEBUG_LABEL) read_debug_record(reader, code);
    }
}

static void read_weights(BodyReader *reader, Value inst, const Metadata *node) {
    if (node->kind != MD_TUPLE || !text_is(metadata_text(metadata_by_id(reader, number_in(node, 0))), "branch_weights"))
        return;
    uint32_t *weights = NEW_UNSET(reader->front.arena, uint32_t, node->count), count = 0;
    for (uint32_t i = 1; i < node->count; i++) {
        int64_t weight = 0;
        if (metadata_integer(metadata_by_id(reader, node->fields[i]), &weight)) weights[count++] = (uint32_t)weight;
    }
    front_weigh(&reader->front, inst, weights, count);
}

static void read_own_attachments(BodyReader *reader) {
    const uint64_t *operands = reader->stream.operands.items;
    for (uint32_t i = 0; i < reader->stream.operands.count; i += 2) {
        check_attachment(reader->bitcode, reader->trap, operands[i]);
        if (operands[i] == ATTACHMENT_ASSOCIATED || operands[i] == ATTACHMENT_EXCLUDE)
            fail(reader->trap, "!associated and !exclude are not supported on a function");
        for (uint32_t part = 0; operands[i] == ATTACHMENT_CHECKED_TYPE && part < 2; part++) {
            const Metadata *node = metadata_by_id(reader, number_in(metadata_by_id(reader, operands[i + 1] + 1), part));
            reader->front.builder.function->checked_type[part] =
                node->kind == MD_CONSTANT && node->constant->type ? node->constant : NULL;
        }
    }
}

static bool may_have_weights(BodyReader *reader) {
    metadata_by_id(reader, (uint64_t)reader->front.module->metadata.shared + 1); /* reads the body's own */
    return reader->bitcode->has_weights || names_weights(&reader->metadata);
}

/* A record is an instruction's number, then pairs of a kind and a node. That of the function comes first, and has no
 * number. */
static void read_attachments(BodyReader *reader, BitBlock *block) {
    bool has_more = next_record(&reader->stream, block);
    if (has_more && reader->stream.operands.count % 2 == 0) read_own_attachments(reader);
    bool wants_weights = has_more && reader->front.builder.function->optimizes && may_have_weights(reader);
    for (; has_more; has_more = next_record(&reader->stream, block)) {
        const uint64_t *operands = reader->stream.operands.items;
        uint32_t count = reader->stream.operands.count;
        Value inst = count % 2 && operands[0] < reader->last_built.count ? reader->last_built.items[operands[0]] : 0;
        for (uint32_t i = 1; count % 2 && i < count; i += 2) {
            check_attachment(reader->bitcode, reader->trap, operands[i]);
            if (wants_weights && inst && operands[i] == ATTACHMENT_PROFILE)
                read_weights(reader, inst, metadata_by_id(reader, operands[i + 1] + 1));
        }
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

/* The function's own attachments come after its instructions, too late for reading those. But the first location names
 * a scope within its subprogram, or one that was inlined there. */
static MetadataId find_subprogram(BodyReader *reader, BitBlock block) {
    const MetadataTable *table = &reader->front.module->metadata;
    Bitstream stream = reader->stream;
    for (Entry entry; (entry = next_entry(&stream, &block)) != ENTRY_END;) {
        if (entry == ENTRY_BLOCK_START) {
            BitBlock inner = enter_block(&stream);
            if (inner.id == BLOCK_ATTACHMENTS && next_record(&stream, &inner) && stream.operands.count % 2 == 0 &&
                optional_operand(&stream, 0) == ATTACHMENT_DEBUG)
                return debug_node(reader, optional_operand(&stream, 1) + 1);
            skip_block(&stream, &inner);
        } else if (stream.code == CODE_LOCATION) {
            return outermost_subprogram(
                table, (SourceLocation){.scope = debug_node(reader, optional_operand(&stream, 2)),
                                        .inlined_at = debug_node(reader, optional_operand(&stream, 3))});
        }
    }
    return 0;
}

void read_bitcode_body(const Reader *module_reader, Function *function) {
    const Bitcode *bitcode = (const Bitcode *)module_reader;
    const Global *global = function->global;
    BodyReader reader = {
        .bitcode = bitcode, .trap = function->trap, .first_argument = bitcode->values.count, .called_binding = -1};
    reader.next_id = reader.first_result = reader.first_constant =
        reader.first_argument + (uint32_t)global->type->count;
    reader.id_limit = (uint32_t)MIN(reader.next_id + global->body_size * 4, INT32_MAX);
    reader.stream = (Bitstream){.arena = function->arena,
                                .bytes = (const uint8_t *)bitcode->stream_bytes.data,
                                .position = global->body_start,
                                .end = bitcode->stream_bytes.size * 8,
                                .info = &bitcode->info};
    RESERVE(function->arena, reader.stream.operands, 32);
    BitBlock block = enter_block(&reader.stream);
    reader.stream.end = block.end;
    front_begin(&reader.front, function, global->body_size / BITCODE_BYTES_PER_INSTRUCTION);
    if (function->module->dwarf_version) start_debug(function, find_subprogram(&reader, block));
    for (Entry entry; (entry = next_entry(&reader.stream, &block)) != ENTRY_END;) {
        if (LIKELY(entry == ENTRY_RECORD))
            read_record(&reader);
        else
            read_inner_block(&reader);
    }
    if (function->debug) finish_located_instruction(&reader);
    front_finish(&reader.front);
}
