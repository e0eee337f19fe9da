/* LLVM's bitstream container: nested blocks of records, each record a code and a list of numbers.
 *
 * A block is a run of entries. Each starts with an id, whose width the block's header gives:
 *
 *     0   the block ends       padding to 32 bits
 *     1   an inner block       its id, the width of its entries' ids, padding, its length in 32-bit words
 *     2   an abbreviation      the encoding of each field, for later records to refer to
 *     3   a record             its code, its count of operands, and the operands, all as 6-bit VBR numbers
 *     4+  a record             its fields, encoded as that abbreviation says
 *
 * A VBR (variable bit rate) number is a run of chunks, lowest first. A chunk's top bit says that another follows. */
#pragma once
#include "support/arena.h"

enum { END_BLOCK, ENTER_SUBBLOCK, DEFINE_ABBREVIATION, UNABBREVIATED, FIRST_ABBREVIATION };
enum { PEEKED_BITS = 57 }; /* that one load gives, at any position */
enum { RECORD_CHUNK = 6 }; /* of an unabbreviated record's numbers, and of the length of an array or a blob */

typedef enum FieldKind { FIELD_LITERAL, FIELD_FIXED, FIELD_VBR, FIELD_ARRAY, FIELD_CHAR6, FIELD_BLOB } FieldKind;

typedef struct AbbreviationField {
    uint64_t literal;
    uint32_t mask;         /* of `width` bits */
    uint32_t continuation; /* the top bit of a VBR chunk; 0 for any other kind */
    uint8_t kind, width;
} AbbreviationField;

/* Sums up an abbreviation whose record's code is a literal, and whose operands are all stored as numbers: that code,
 * how many scalars follow it, and whether an array does. */
#define RECORD_FORM(code, operands, has_array) ((code) << 4 | (operands) << 1 | (has_array))
enum { LARGEST_CODE_IN_FORM = 255, MOST_OPERANDS_IN_FORM = 7 };

/* `scalars` fields, the first being the record's code, then perhaps an array and its element, or a blob. */
typedef struct Abbreviation {
    const AbbreviationField *fields;
    uint32_t scalars; /* 0 where it has no such shape */
    FieldKind tail;   /* FIELD_LITERAL for none */
    bool is_plain;    /* the scalars are numbers, short enough for the input's padding to cover them */
    uint32_t form;    /* or 0 where it has none */
} Abbreviation;

typedef VECTOR(Abbreviation) AbbreviationVector;

enum { KNOWN_BLOCKS = 32 };

/* The abbreviations that each kind of block starts with. */
typedef struct BlockInfo {
    AbbreviationVector blocks[KNOWN_BLOCKS];
} BlockInfo;

typedef struct Bitstream {
    Arena *arena;
    const uint8_t *bytes;
    uint64_t position, end; /* in bits */
    const BlockInfo *info;
    uint64_t string_codes; /* a set: records whose array of characters goes to `string`, which takes less memory */

    /* The last record read. */
    uint64_t code;
    VECTOR(uint64_t) operands;
    Text blob;
    Text string; /* is followed by 8 zeros; whoever takes it clears it */
} Bitstream;

typedef struct BitBlock {
    uint64_t id;
    uint64_t end;        /* in bits */
    unsigned code_width; /* of the id that starts each entry */
    AbbreviationVector abbreviations;
} BitBlock;

typedef enum Entry { ENTRY_END, ENTRY_BLOCK_START, ENTRY_RECORD } Entry;

_Noreturn void malformed_bitcode(Trap *trap, const char *what);

/* Reads up to the next record, inner block or end. For an inner block, the caller must enter or skip it. */
Entry next_entry(Bitstream *stream, BitBlock *block);
/* Skips inner blocks. False at the block's end. */
bool next_record(Bitstream *stream, BitBlock *block);
/* Reads the header of the block that next_entry found. */
BitBlock enter_block(Bitstream *stream);
static inline void skip_block(Bitstream *stream, const BitBlock *block) { stream->position = block->end; }
/* Reads the block that defines abbreviations for other kinds of block. */
void read_block_info(Bitstream *stream, BitBlock *block, BlockInfo *info);

static inline void require_operands(const Bitstream *stream, uint64_t count) {
    if (UNLIKELY(stream->operands.count < count)) malformed_bitcode(stream->arena->trap, "a record is too short");
}

/* An operand that older writers leave out. */
static inline uint64_t optional_operand(const Bitstream *stream, uint64_t index) {
    return index < stream->operands.count ? stream->operands.items[index] : 0;
}

/* The `count` operands from `first` on, as characters. */
Text operand_text(const Bitstream *stream, uint64_t first, uint64_t count);
static inline Text record_text(const Bitstream *stream) { return operand_text(stream, 0, stream->operands.count); }

/* Signed numbers have their sign in the lowest bit. */
static inline int64_t decode_signed(uint64_t x) {
    if (x == 1) return INT64_MIN; /* "minus zero" */
    int64_t magnitude = (int64_t)(x >> 1);
    return x & 1 ? -magnitude : magnitude;
}
