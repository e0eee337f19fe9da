/* Reads a block of constants, of the module or of a body. A record sets the type of those that follow, or defines the
 * next constant. Expressions are kept as trees, and are checked only when they are used. */
#include "import/bitcode.h"
#include "import/front.h"

enum {
    CODE_SET_TYPE = 1,
    CODE_NULL,
    CODE_UNDEF,
    CODE_INTEGER,
    CODE_WIDE_INTEGER,
    CODE_FLOAT,
    CODE_AGGREGATE,
    CODE_STRING,
    CODE_C_STRING,
    CODE_BINARY,
    CODE_CAST,
    CODE_OLD_GEP,
    CODE_SELECT,
    CODE_EXTRACT,
    CODE_INSERT,
    CODE_SHUFFLE,
    CODE_COMPARE,
    CODE_RESIZING_SHUFFLE = 19,
    CODE_INBOUNDS_GEP,
    CODE_BLOCK_ADDRESS,
    CODE_DATA,
    CODE_INRANGE_INDEX_GEP = 24,
    CODE_UNARY,
    CODE_POISON,
    CODE_DSO_LOCAL_EQUIVALENT,
    CODE_NO_CFI = 29,
    CODE_ASM,
    CODE_INRANGE_GEP,
    CODE_GEP,
};

typedef struct ConstantReader {
    const Bitcode *bitcode;
    Bitstream *stream;
    Arena *arena;
    ConstantVector *constants;
    uint32_t first_id;
    uint64_t id_limit; /* no constant of this block can have an id this high */
} ConstantReader;

Op decode_binary(Trap *trap, uint64_t code, Type type) {
    static const uint8_t ints[] = {OP_ADD, OP_SUB,  OP_MUL,  OP_UDIV, OP_SDIV, OP_UREM, OP_SREM,
                                   OP_SHL, OP_LSHR, OP_ASHR, OP_AND,  OP_OR,   OP_XOR};
    static const uint8_t floats[COUNT_OF(ints)] = {OP_FADD, OP_FSUB, OP_FMUL, 0, OP_FDIV, 0, OP_FREM};
    Op op = OP_NONE;
    if (code < COUNT_OF(ints)) op = is_float(type) ? floats[code] : ints[code];
    if (!op) malformed_bitcode(trap, "a binary operation is unknown");
    return op;
}

/* A constant may be named before it is read. */
static Constant *constant_by_id(ConstantReader *reader, uint64_t id) {
    if (id < reader->first_id && id < reader->bitcode->values.count) return reader->bitcode->values.items[id];
    if (id < reader->first_id || id >= reader->id_limit)
        malformed_bitcode(reader->arena->trap, "a constant is not defined");
    while (reader->constants->count <= id - reader->first_id)
        PUSH(reader->arena, *reader->constants, NEW(reader->arena, Constant));
    return reader->constants->items[id - reader->first_id];
}

/* Takes `count` operands from the record, the first at `first` and each next `stride` further. */
static void read_operands(ConstantReader *reader, Constant *constant, uint32_t first, uint32_t stride, uint32_t count) {
    if (count) require_operands(reader->stream, first + (uint64_t)stride * (count - 1) + 1);
    constant->count = count;
    constant->operands = NEW_UNSET(reader->arena, const Constant *, count);
    for (uint32_t i = 0; i < count; i++)
        constant->operands[i] = constant_by_id(reader, reader->stream->operands.items[first + i * stride]);
}

/* `places` has a digit for each operand: where it stands in the record. */
static void read_operation(ConstantReader *reader, Constant *constant, Op op, const char *places) {
    constant->kind = CONSTANT_OP;
    constant->op = op;
    constant->operands = NEW_UNSET(reader->arena, const Constant *, strlen(places));
    for (const char *digit = places; *digit; digit++) {
        uint64_t place = (uint64_t)(*digit - '0');
        require_operands(reader->stream, place + 1);
        constant->operands[constant->count++] = constant_by_id(reader, reader->stream->operands.items[place]);
    }
}

/* [pointee, flags in the newer forms, a range if marked, pairs of a type and a constant...] */
static void read_gep(ConstantReader *reader, Constant *constant) {
    const Bitstream *stream = reader->stream;
    uint32_t first = stream->code == CODE_OLD_GEP || stream->code == CODE_INBOUNDS_GEP ? 1 : 2;
    if (stream->code == CODE_INRANGE_GEP) first += 3; /* a width and two bounds */
    require_operands(stream, first + 2);
    constant->kind = CONSTANT_GEP;
    constant->pointee = type_by_id(reader->bitcode, reader->arena->trap, stream->operands.items[0]);
    read_operands(reader, constant, first + 1, 2, (stream->operands.count - first) / 2);
}

/* A word of an integer has its sign in the lowest bit. One of a float is its bits as they are. */
static uint64_t number_word(const Bitstream *stream, size_t index) {
    uint64_t word = stream->operands.items[index];
    return stream->code == CODE_FLOAT ? word : (uint64_t)decode_signed(word);
}

static void read_number(ConstantReader *reader, Constant *constant) {
    const Bitstream *stream = reader->stream;
    Type type = constant->type->type;
    require_operands(stream, 1);
    if (stream->code == CODE_FLOAT ? !is_float(type) : !is_int(type))
        malformed_bitcode(reader->arena->trap, "a number has the wrong type");
    if (type_bits(type) <= 64 || stream->code == CODE_INTEGER) {
        constant->kind = CONSTANT_SMALL;
        constant->small = sign_extend(number_word(stream, 0), type_bits(type));
        return;
    }
    size_t count = lane_bytes(type) / 8;
    uint64_t *value = NEW_ARRAY(reader->arena, uint64_t, count);
    for (size_t i = 0; i < count && i < stream->operands.count; i++) value[i] = number_word(stream, i);
    if (element_of(type) == TYPE_F80) { /* stored with its upper 64 bits first */
        uint64_t upper = value[0];
        value[0] = upper << 16 | (value[1] & 0xffff);
        value[1] = upper >> 48;
    }
    constant->kind = CONSTANT_BYTES;
    constant->bytes = (const uint8_t *)value;
}

static const uint8_t *bytes_of_operands(const ConstantReader *reader, unsigned size) {
    const Bitstream *stream = reader->stream;
    size_t count = stream->operands.count;
    /* Each store writes 8 bytes, of which the next overwrites the excess. */
    uint8_t *bytes = arena_allocate(reader->arena, (count + 1) * size + 8);
    for (size_t i = 0; i < count; i++) store_little(bytes + i * size, stream->operands.items[i], 8);
    store_little(bytes + count * size, 0, 8);
    return bytes;
}

/* An array or a vector of plain numbers, one in each operand or character. A C string leaves out its final zero. */
static void read_data(ConstantReader *reader, Constant *constant) {
    Bitstream *stream = reader->stream;
    const SourceType *type = constant->type;
    Text string = stream->string;
    stream->string = (Text){0};
    size_t count = string.data ? string.size : stream->operands.count;
    Type element = type->shape != SHAPE_FUNCTION && type->element ? type->element->type : TYPE_VOID;
    unsigned size = type_bits(element) / 8;
    bool is_plain = (is_int(element) || is_float(element)) && !is_vector(element) && size && size <= 8 &&
                    type_bits(element) == lane_bytes(element) * 8;
    if (!is_plain || (string.data && size != 1) || type->count != count + (stream->code == CODE_C_STRING) ||
        count >= INT32_MAX)
        malformed_bitcode(reader->arena->trap, "an array of numbers does not fit its type");
    constant->kind = CONSTANT_BYTES;
    constant->count = (uint32_t)type->count;
    constant->bytes = string.data ? (const uint8_t *)string.data : bytes_of_operands(reader, size);
}

/* [type, flags, length, the text's characters..., length, the constraints' characters...] */
static void read_assembly(ConstantReader *reader, Constant *constant) {
    enum { INTEL_DIALECT = 4, CAN_UNWIND = 8 };
    const Bitstream *stream = reader->stream;
    InlineAsm *assembly = NEW(reader->arena, InlineAsm);
    assembly->is_intel = optional_operand(stream, 1) & INTEL_DIALECT;
    assembly->can_unwind = optional_operand(stream, 1) & CAN_UNWIND;
    assembly->text = operand_text(stream, 3, optional_operand(stream, 2));
    assembly->constraints =
        operand_text(stream, assembly->text.size + 4, optional_operand(stream, assembly->text.size + 3));
    constant->kind = CONSTANT_ASM;
    constant->assembly = assembly;
}

/* [type, global, and for a block's address the block] */
static void read_global_reference(ConstantReader *reader, Constant *constant) {
    const Bitstream *stream = reader->stream;
    uint64_t id = optional_operand(stream, 1);
    uint64_t block = optional_operand(stream, 2);
    if (id >= reader->bitcode->module->globals.count || block >= INT32_MAX)
        malformed_bitcode(reader->arena->trap, "a constant needs a global");
    constant->kind = CONSTANT_GLOBAL;
    constant->type = reader->bitcode->module->pointer;
    constant->is_local_equivalent = stream->code == CODE_DSO_LOCAL_EQUIVALENT;
    constant->ref = stream->code == CODE_BLOCK_ADDRESS ? label_ref((GlobalId)id, FIRST_SOURCE_BLOCK + (uint32_t)block)
                                                       : global_ref((GlobalId)id);
}

static void read_constant(ConstantReader *reader, Constant *constant) {
    const Bitstream *stream = reader->stream;
    Trap *trap = reader->arena->trap;
    switch (stream->code) {
    case CODE_NULL: constant->kind = is_simple(constant->type->type) ? CONSTANT_SMALL : CONSTANT_ZERO; break;
    case CODE_UNDEF:
    case CODE_POISON: constant->kind = CONSTANT_UNDEF; break;
    case CODE_INTEGER:
    case CODE_WIDE_INTEGER:
    case CODE_FLOAT: read_number(reader, constant); break;
    case CODE_STRING:
    case CODE_C_STRING:
    case CODE_DATA: read_data(reader, constant); break;
    case CODE_AGGREGATE:
        constant->kind = CONSTANT_LIST;
        read_operands(reader, constant, 0, 1, stream->operands.count);
        break;
    case CODE_CAST:
        read_operands(reader, constant, 2, 1, 1);
        constant->kind = CONSTANT_CAST;
        constant->op = (uint16_t)MIN(stream->operands.items[0], UINT16_MAX);
        break;
    case CODE_BINARY:
        read_operation(reader, constant, decode_binary(trap, optional_operand(stream, 0), constant->type->type), "12");
        break;
    case CODE_UNARY: read_operation(reader, constant, OP_FNEG, "1"); break;
    case CODE_SELECT: read_operation(reader, constant, OP_SELECT, "012"); break;
    case CODE_EXTRACT: read_operation(reader, constant, OP_EXTRACT, "13"); break;
    case CODE_INSERT: read_operation(reader, constant, OP_INSERT, "013"); break;
    case CODE_SHUFFLE: read_operation(reader, constant, OP_SHUFFLE, "012"); break;
    case CODE_RESIZING_SHUFFLE: read_operation(reader, constant, OP_SHUFFLE, "123"); break;
    case CODE_COMPARE:
        constant->predicate = (uint8_t)optional_operand(stream, 3);
        read_operation(reader, constant, constant->predicate >= ICMP_EQ ? OP_ICMP : OP_FCMP, "12");
        break;
    case CODE_OLD_GEP:
    case CODE_INBOUNDS_GEP:
    case CODE_INRANGE_INDEX_GEP:
    case CODE_INRANGE_GEP:
    case CODE_GEP: read_gep(reader, constant); break;
    case CODE_BLOCK_ADDRESS:
    case CODE_DSO_LOCAL_EQUIVALENT:
    case CODE_NO_CFI: read_global_reference(reader, constant); break;
    case CODE_ASM: read_assembly(reader, constant); break;
    default:
        fail(trap, "the constant with code %llu (a signed pointer, or from an LLVM outside 15 to 22) is not supported",
             (unsigned long long)stream->code);
    }
}

void read_constants(const Bitcode *bitcode, Bitstream *stream, BitBlock *block, ConstantVector *constants,
                    uint32_t first_id) {
    uint32_t next = first_id + constants->count;
    /* A record takes two bits at the least. */
    ConstantReader reader = {.bitcode = bitcode,
                             .stream = stream,
                             .arena = stream->arena,
                             .constants = constants,
                             .first_id = first_id,
                             .id_limit = next + (block->end - stream->position) / 2};
    SourceType *type = NULL;
    stream->string_codes = 1 << CODE_STRING | 1 << CODE_C_STRING;
    while (next_record(stream, block)) {
        if (stream->code == CODE_SET_TYPE) {
            type = type_by_id(bitcode, stream->arena->trap, optional_operand(stream, 0));
            continue;
        }
        if (!type) { /* a block starts with i32 */
            type = simple_type(stream->arena, TYPE_I32);
            lay_out_type(stream->arena, &bitcode->module->layout, type);
        }
        Constant *constant = constant_by_id(&reader, next++);
        constant->type = type;
        read_constant(&reader, constant);
    }
    stream->string_codes = 0;
    if (next != first_id + constants->count) malformed_bitcode(stream->arena->trap, "a constant is not defined");
}
