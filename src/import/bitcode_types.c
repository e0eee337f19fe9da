/* Reads bitcode's table of types. Each record defines the next type, and names earlier ones by their ids. */
#include "import/bitcode.h"

enum {
    CODE_COUNT = 1,
    CODE_VOID,
    CODE_FLOAT,
    CODE_DOUBLE,
    CODE_LABEL,
    CODE_OPAQUE,
    CODE_INTEGER,
    CODE_TYPED_POINTER,
    CODE_HALF = 10,
    CODE_ARRAY,
    CODE_VECTOR,
    CODE_X86_FP80,
    CODE_FP128,
    CODE_PPC_FP128,
    CODE_METADATA,
    CODE_X86_MMX,
    CODE_LITERAL_STRUCT,
    CODE_STRUCT_NAME,
    CODE_NAMED_STRUCT,
    CODE_FUNCTION,
    CODE_TOKEN,
    CODE_BFLOAT,
    CODE_X86_AMX,
    CODE_POINTER,
    CODE_TARGET_TYPE,
};

static SourceType *operand_type(const Bitcode *bitcode, const Bitstream *stream, uint32_t index) {
    require_operands(stream, index + 1);
    return type_by_id(bitcode, stream->arena->trap, stream->operands.items[index]);
}

static SourceType **operand_types(const Bitcode *bitcode, const Bitstream *stream, uint32_t first) {
    require_operands(stream, first);
    SourceType **types = NEW_UNSET(stream->arena, SourceType *, stream->operands.count - first);
    for (uint32_t i = first; i < stream->operands.count; i++) types[i - first] = operand_type(bitcode, stream, i);
    return types;
}

/* Only a typed pointer refers to a later type, and what it points to is ignored. The records with operands are:
 *
 *     integer  [width]                 array   [count, element]              struct    [packed, fields...]
 *     pointer  [address space]         vector  [count, element, scalable]    function  [variadic, result,
 * parameters...]
 */
static SourceType *read_type(const Bitcode *bitcode, const Bitstream *stream) {
    static const Type plain[] = {[CODE_FLOAT] = TYPE_F32,         [CODE_DOUBLE] = TYPE_F64,   [CODE_LABEL] = TYPE_LABEL,
                                 [CODE_HALF] = TYPE_F16,          [CODE_X86_FP80] = TYPE_F80, [CODE_FP128] = TYPE_F128,
                                 [CODE_METADATA] = TYPE_METADATA, [CODE_BFLOAT] = TYPE_BF16};
    Arena *arena = stream->arena;
    uint64_t code = stream->code;
    uint64_t first = optional_operand(stream, 0);
    if (code == CODE_VOID || (code < COUNT_OF(plain) && plain[code])) return simple_type(arena, plain[code]);
    SourceType *type = NULL;
    switch (code) {
    case CODE_INTEGER: return sized_int_type(arena, first);
    case CODE_POINTER: return pointer_type(arena, bitcode->module, first);
    case CODE_TYPED_POINTER: return pointer_type(arena, bitcode->module, optional_operand(stream, 1));
    case CODE_ARRAY: return array_type(arena, operand_type(bitcode, stream, 1), first);
    case CODE_VECTOR:
        if (optional_operand(stream, 2)) return refused_type(arena, "a scalable vector");
        return vector_type(arena, operand_type(bitcode, stream, 1), first);
    case CODE_FUNCTION:
        return function_type(arena, operand_type(bitcode, stream, 1), operand_types(bitcode, stream, 2),
                             stream->operands.count - 2, first);
    case CODE_PPC_FP128: return refused_type(arena, "the type ppc_fp128");
    case CODE_X86_MMX: return refused_type(arena, "the type x86_mmx");
    case CODE_X86_AMX: return tile_type(arena);
    case CODE_TOKEN: return refused_type(arena, "the type token");
    case CODE_TARGET_TYPE: return refused_type(arena, "a target extension type");
    case CODE_OPAQUE:
        type = simple_type(arena, TYPE_AGGREGATE);
        type->shape = SHAPE_OPAQUE;
        return type;
    case CODE_NAMED_STRUCT:
    case CODE_LITERAL_STRUCT:
        type = NEW(arena, SourceType);
        if (code == CODE_NAMED_STRUCT) type->name = TEXT("named");
        define_struct(arena, type, operand_types(bitcode, stream, 1), stream->operands.count - 1, first);
        return type;
    default:
        fail(arena->trap, "unknown type code %llu; lathe reads the bitcode of LLVM 15 to 22", (unsigned long long)code);
    }
}

void read_types(Bitcode *bitcode, Bitstream *stream, BitBlock *block) {
    while (next_record(stream, block)) {
        if (stream->code == CODE_COUNT || stream->code == CODE_STRUCT_NAME) continue;
        SourceType *type = read_type(bitcode, stream);
        PUSH(stream->arena, bitcode->types, type);
    }
}
