/* Reads the records of call, invoke and callbr:
 *
 *     call    [attributes, markers, fast-math flags if marked,                 type, callee, arguments...]
 *     invoke  [attributes, markers, normal block, landing pad,                 type, callee, arguments...]
 *     callbr  [attributes, markers, normal block, count, that many blocks...,  type, callee, arguments...]
 */
#include "import/bitcode_body.h"
#include "import/intrinsics.h"

/* An argument that is metadata. A debug intrinsic's nodes are noted in the reader, until its location is known. */
static Argument take_metadata(BodyReader *reader, const Constant *callee, uint32_t position) {
    uint64_t id = (uint64_t)take_id(reader) + 1;
    Argument argument = {.operand.type = TYPE_METADATA};
    if (!callee || callee->kind != CONSTANT_GLOBAL) return argument;
    const Global *intrinsic = module_global(reader->front.module, callee->ref.owner);
    if (!position) reader->called_binding = binding_kind(intrinsic->name);
    uint32_t role = reader->called_binding == BINDS_LABEL ? BOUND_VARIABLE + position : position;
    if (role < COUNT_OF(reader->called_with)) reader->called_with[role] = id;
    if (!intrinsic_reads_metadata(intrinsic)) return argument;
    const Metadata *node = metadata_by_id(reader, id);
    if (node->kind == MD_TUPLE) node = metadata_by_id(reader, number_in(node, 0));
    argument.metadata = metadata_text(node);
    return argument;
}

static TailMark tail_mark_in(uint64_t markers) {
    enum { TAIL = 1, MUSTTAIL = 1 << 14, NOTAIL = 1 << 16 };
    if (markers & NOTAIL) return TAIL_FORBIDDEN;
    if (markers & MUSTTAIL) return TAIL_REQUIRED;
    return markers & TAIL ? TAIL_ALLOWED : TAIL_UNMARKED;
}

/* Takes what precedes the type. The markers hold the convention: from bit 0 for an invoke, and otherwise from bit 1. */
static void read_call_header(BodyReader *reader, Call *call) {
    enum { CONVENTION_MASK = 0x3ff, HAS_FAST_MATH_FLAGS = 1 << 17 };
    call->attributes = attributes_by_id(reader->bitcode, reader->trap, take(reader));
    uint64_t markers = take(reader);
    call->convention = (unsigned)(call->is_invoke ? markers : markers >> 1) & CONVENTION_MASK;
    if (!call->is_invoke && !call->is_callbr) {
        call->tail_mark = tail_mark_in(markers);
        if (markers & HAS_FAST_MATH_FLAGS) call->fast_math = take_fast_math(reader);
        return;
    }
    reader->blocks.count = 0;
    take_blocks(reader, 1);
    take_blocks(reader, call->is_invoke ? 1 : take(reader));
    call->successors = reader->blocks.items;
    call->successor_count = reader->blocks.count;
}

Operand read_call_record(BodyReader *reader, uint64_t code) {
    Call call = {.is_invoke = code == CODE_INVOKE, .is_callbr = code == CODE_CALLBR};
    read_call_header(reader, &call);
    const SourceType *type = take_type(reader);
    call.type = type;
    if (type->shape != SHAPE_FUNCTION) malformed_bitcode(reader->trap, "a call does not have a function type");
    uint32_t callee = take_id(reader);
    call.direct = constant_of(reader, callee);
    if (!call.direct) call.callee = finish_operand(reader, callee);
    front_check_callee(&reader->front, call.direct);

    reader->arguments.count = 0;
    RESERVE(reader->front.arena, reader->arguments, left(reader) + 1);
    Argument *arguments = reader->arguments.items;
    /* The function's type gives those of the fixed arguments, so only a variadic one may carry its own. */
    for (; left(reader); call.count++) {
        if (call.count >= type->count)
            arguments[call.count].operand = take_record_operand(reader);
        else if (type->fields[call.count]->type == TYPE_METADATA)
            arguments[call.count] = take_metadata(reader, call.direct, call.count);
        else
            arguments[call.count].operand = operand_of(reader, take_id(reader), type->fields[call.count]);
    }
    call.arguments = arguments;
    return front_call(&reader->front, &call);
}
