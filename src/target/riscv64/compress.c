/* Finds the compressed instruction that does what a word does (the C extension). As in other assemblers, it goes by the
 * finished word, so every row and inline assembly get it alike.
 *
 * Most compressed forms overwrite their first source, or name only the popular registers x8 to x15. Each function
 * returns the halfword, or 0 where there is none. The bits of immediates are scattered as the manual draws them. */
#include "target/riscv64/riscv.h"

enum { X0, X1, X2, SHORT_IMMEDIATE_BITS = 6 };

/* The fixed bits of each form. Loads and stores have their size in bits 13 and 14. */
enum {
    C_ADDI4SPN = 0x0000,
    C_LOAD = 0x0000,
    C_STORE = 0x8000,
    C_NOP = 0x0001,
    C_ADDI = 0x0001,
    C_ADDIW = 0x2001,
    C_LI = 0x4001,
    C_LUI = 0x6001,
    C_ADDI16SP = 0x6101,
    C_SRLI = 0x8001,
    C_SRAI = 0x8401,
    C_ANDI = 0x8801,
    C_SUB = 0x8c01,
    C_XOR = 0x8c21,
    C_OR = 0x8c41,
    C_AND = 0x8c61,
    C_SUBW = 0x9c01,
    C_ADDW = 0x9c21,
    C_SLLI = 0x0002,
    C_LOAD_FROM_STACK = 0x0002,
    C_STORE_TO_STACK = 0x8002,
    C_JR = 0x8002,
    C_MV = 0x8002,
    C_JALR = 0x9002,
    C_ADD = 0x9002,
    C_EBREAK = 0x9002,
    C_DOUBLE = 0x2000,
    C_WORD = 0x4000,
    C_DOUBLEWORD = 0x6000,
};

/* A word's funct3, with its funct7 above that where it has one. */
enum { ADD = 0, SLL = 1, XOR = 4, SRL = 5, OR = 6, AND = 7, SUB = 0x20 << 3, WORD_ACCESS = 2, DOUBLEWORD_ACCESS = 3 };

typedef struct Fields {
    unsigned d, a, b, funct3, funct10;
    int32_t imm; /* the upper 12 bits, signed */
} Fields;

static bool is_popular(unsigned reg) { return reg - FIRST_POPULAR < POPULAR_COUNT; }
static unsigned popular(unsigned reg, unsigned place) { return (reg - FIRST_POPULAR) << place; }
static bool is_short(int64_t imm) { return fits_signed(imm, SHORT_IMMEDIATE_BITS); }
static unsigned short_immediate(int64_t imm) { return move_bits(imm, 5, 5, 12) | move_bits(imm, 4, 0, 2); }

/* Whether the offset is a multiple of `size`, and less than so many of those. */
static bool is_scaled(int32_t offset, int32_t size, int32_t count) {
    return offset >= 0 && offset < size * count && !(offset & (size - 1));
}

static unsigned compress_addi(Fields f) {
    if (f.d == X0) return f.a == X0 && !f.imm ? C_NOP : 0;
    if (f.a == X0) return is_short(f.imm) ? C_LI | f.d << 7 | short_immediate(f.imm) : 0;
    if (!f.imm) return C_MV | f.d << 7 | f.a << 2;
    if (f.d == f.a && is_short(f.imm)) return C_ADDI | f.d << 7 | short_immediate(f.imm);
    if (f.a != X2) return 0;
    if (f.d == X2 && is_scaled(f.imm + 512, 16, 64))
        return C_ADDI16SP | move_bits(f.imm, 9, 9, 12) | move_bits(f.imm, 4, 4, 6) | move_bits(f.imm, 6, 6, 5) |
               move_bits(f.imm, 8, 7, 3) | move_bits(f.imm, 5, 5, 2);
    if (!is_popular(f.d) || !is_scaled(f.imm, 4, 256)) return 0;
    return C_ADDI4SPN | move_bits(f.imm, 5, 4, 11) | move_bits(f.imm, 9, 6, 7) | move_bits(f.imm, 2, 2, 6) |
           move_bits(f.imm, 3, 3, 5) | popular(f.d, 2);
}

static unsigned compress_immediate(Fields f) {
    enum { ARITHMETIC_SHIFT = 0x400 };
    if (f.funct3 == ADD) return compress_addi(f);
    if (f.d != f.a || f.d == X0) return 0;
    if (f.funct3 == SLL) return f.imm > 0 && f.imm < 64 ? C_SLLI | f.d << 7 | short_immediate(f.imm) : 0;
    if (!is_popular(f.d)) return 0;
    if (f.funct3 == AND) return is_short(f.imm) ? C_ANDI | popular(f.d, 7) | short_immediate(f.imm) : 0;
    int32_t amount = f.imm & ~ARITHMETIC_SHIFT;
    if (f.funct3 != SRL || amount <= 0 || amount >= 64) return 0;
    return (f.imm & ARITHMETIC_SHIFT ? C_SRAI : C_SRLI) | popular(f.d, 7) | short_immediate(amount);
}

static unsigned compress_addiw(Fields f) {
    if (f.funct3 != ADD || f.d == X0 || !is_short(f.imm) || (f.a != X0 && f.a != f.d)) return 0;
    return (f.a == X0 ? C_LI : C_ADDIW) | f.d << 7 | short_immediate(f.imm);
}

static unsigned compress_add(Fields f) {
    if (f.d == X0 || (f.a == X0 && f.b == X0)) return 0;
    if (f.a == X0 || f.b == X0) return C_MV | f.d << 7 | (f.a | f.b) << 2;
    if (f.d != f.a && f.d != f.b) return 0;
    return C_ADD | f.d << 7 | (f.d == f.a ? f.b : f.a) << 2;
}

static unsigned on_popular(unsigned form, Fields f, bool commutes) {
    bool overwrites_source = f.d == f.a || (commutes && f.d == f.b);
    if (!overwrites_source || !is_popular(f.a) || !is_popular(f.b)) return 0;
    return form | popular(f.d, 7) | popular(f.d == f.a ? f.b : f.a, 2);
}

static unsigned compress_registers(Fields f) {
    switch (f.funct10) {
    case ADD: return compress_add(f);
    case SUB: return on_popular(C_SUB, f, false);
    case XOR: return on_popular(C_XOR, f, true);
    case OR: return on_popular(C_OR, f, true);
    case AND: return on_popular(C_AND, f, true);
    default: return 0;
    }
}

static unsigned compress_word_registers(Fields f) {
    if (f.funct10 == ADD) return on_popular(C_ADDW, f, true);
    return f.funct10 == SUB ? on_popular(C_SUBW, f, false) : 0;
}

/* The bits for the size of an access, or 0 where it has no compressed form. */
static unsigned access_size(Fields f, bool is_float_access) {
    if (f.funct3 == DOUBLEWORD_ACCESS) return is_float_access ? C_DOUBLE : C_DOUBLEWORD;
    return f.funct3 == WORD_ACCESS && !is_float_access ? C_WORD : 0;
}

static unsigned access_from_popular(unsigned form, unsigned size, unsigned reg, unsigned base, int32_t offset) {
    if (!is_popular(reg) || !is_popular(base) || !is_scaled(offset, size == C_WORD ? 4 : 8, 32)) return 0;
    unsigned rest =
        size == C_WORD ? move_bits(offset, 2, 2, 6) | move_bits(offset, 6, 6, 5) : move_bits(offset, 7, 6, 5);
    return form | size | move_bits(offset, 5, 3, 10) | popular(base, 7) | rest | popular(reg, 2);
}

static unsigned compress_load(Fields f, unsigned size) {
    if (!size) return 0;
    if (f.a != X2) return access_from_popular(C_LOAD, size, f.d, f.a, f.imm);
    if ((f.d == X0 && size != C_DOUBLE) || !is_scaled(f.imm, size == C_WORD ? 4 : 8, 64)) return 0;
    unsigned rest = size == C_WORD ? move_bits(f.imm, 4, 2, 4) | move_bits(f.imm, 7, 6, 2)
                                   : move_bits(f.imm, 4, 3, 5) | move_bits(f.imm, 8, 6, 2);
    return C_LOAD_FROM_STACK | size | move_bits(f.imm, 5, 5, 12) | f.d << 7 | rest;
}

static unsigned compress_store(Fields f, unsigned size) {
    int32_t offset = (f.imm & ~REGISTER_FIELD_MASK) | (int32_t)f.d;
    if (!size) return 0;
    if (f.a != X2) return access_from_popular(C_STORE, size, f.b, f.a, offset);
    if (!is_scaled(offset, size == C_WORD ? 4 : 8, 64)) return 0;
    unsigned bits = size == C_WORD ? move_bits(offset, 5, 2, 9) | move_bits(offset, 7, 6, 7)
                                   : move_bits(offset, 5, 3, 10) | move_bits(offset, 8, 6, 7);
    return C_STORE_TO_STACK | size | bits | f.b << 2;
}

static unsigned compress_lui(Fields f, int32_t upper) {
    return f.d != X0 && f.d != X2 && upper && is_short(upper) ? C_LUI | f.d << 7 | short_immediate(upper) : 0;
}

static unsigned compress_jalr(Fields f) {
    if (f.imm || f.a == X0 || f.d > X1) return 0;
    return (f.d == X1 ? C_JALR : C_JR) | f.a << 7;
}

static unsigned compress_word(uint32_t word) {
    Fields f = {.d = word >> D_PLACE & REGISTER_FIELD_MASK,
                .a = word >> A_PLACE & REGISTER_FIELD_MASK,
                .b = word >> B_PLACE & REGISTER_FIELD_MASK,
                .funct3 = move_bits(word, 14, 12, 0),
                .imm = (int32_t)word >> B_PLACE};
    f.funct10 = move_bits(word, 31, 25, 3) | f.funct3;
    switch (word & OPCODE_MASK) {
    case OPCODE_IMMEDIATE: return compress_immediate(f);
    case OPCODE_IMMEDIATE_WORD: return compress_addiw(f);
    case OPCODE_REGISTER: return compress_registers(f);
    case OPCODE_REGISTER_WORD: return compress_word_registers(f);
    case OPCODE_LOAD: return compress_load(f, access_size(f, false));
    case OPCODE_LOAD_FLOAT: return compress_load(f, access_size(f, true));
    case OPCODE_STORE: return compress_store(f, access_size(f, false));
    case OPCODE_STORE_FLOAT: return compress_store(f, access_size(f, true));
    case OPCODE_LUI: return compress_lui(f, (int32_t)word >> IMMEDIATE_FIELD_BITS);
    case OPCODE_JALR: return compress_jalr(f);
    default: return word == rv_encodings[RV_EBREAK].op ? C_EBREAK : 0;
    }
}

/* The halfword 0 is the compressed form of the instruction that is never valid. */
bool rv_compress(uint32_t word, uint16_t *halfword) {
    *halfword = (uint16_t)compress_word(word);
    return *halfword || word == rv_encodings[RV_UNIMP].op;
}
