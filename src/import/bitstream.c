/* Decodes the entries of a bitstream. Every record without a shortcut (bitcode_shortcuts.c) passes through
 * next_entry, so its helpers are all inlined. */
#include "import/bitstream.h"
#include "support/file.h"

#include <assert.h>

enum { WIDEST_FIELD = 32, WIDEST_PLAIN_RECORD = 128, WORD_BITS = 32, CHAR6_BITS = 6 };
static_assert((PEEKED_BITS + WIDEST_PLAIN_RECORD) / 8 + 8 <= INPUT_PADDING, "a plain record may run past the end");
enum { BLOCK_INFO_SET_ID = 1 }; /* the record that says which kind of block the next abbreviations are for */

/* The widths of the container's own fields. All but the first are the chunks of VBR numbers. */
enum {
    FIELD_KIND_BITS = 3,
    FIELD_COUNT_CHUNK = 5,
    FIELD_WIDTH_CHUNK = 5,
    LITERAL_CHUNK = 8,
    BLOCK_ID_CHUNK = 8,
    CODE_WIDTH_CHUNK = 4,
};

static const char char6_alphabet[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

void malformed_bitcode(Trap *trap, const char *what) { fail(trap, "malformed bitcode: %s", what); }

static _Noreturn void truncated(const Bitstream *stream) { fail(stream->arena->trap, "the bitcode is truncated"); }

/* The position lives in a local while a record is read, where no store to the operands can disturb it. */
typedef struct Cursor {
    const Bitstream *stream;
    const uint8_t *bytes;
    uint64_t position, end;
} Cursor;

ALWAYS_INLINE Cursor cursor_of(const Bitstream *stream) {
    return (Cursor){stream, stream->bytes, stream->position, stream->end};
}

/* At least PEEKED_BITS. The input's padding covers a load at its very end. */
ALWAYS_INLINE uint64_t peek_bits(const Cursor *cursor) {
    if (UNLIKELY(cursor->position > cursor->end)) truncated(cursor->stream);
    return load_little(cursor->bytes + (cursor->position >> 3), 8) >> (cursor->position & 7);
}

ALWAYS_INLINE uint64_t read_masked(Cursor *cursor, unsigned width, uint64_t mask) {
    uint64_t bits = peek_bits(cursor) & mask;
    cursor->position += width;
    return bits;
}

ALWAYS_INLINE uint64_t read_fixed(Cursor *cursor, unsigned width) {
    return read_masked(cursor, width, ((uint64_t)1 << width) - 1);
}

ALWAYS_INLINE uint64_t read_vbr_masked(Cursor *cursor, unsigned width, uint64_t mask) {
    uint64_t payload = mask >> 1;
    uint64_t bits = peek_bits(cursor);
    uint64_t value = bits & payload;
    cursor->position += width;
    for (unsigned shift = width - 1; bits & (payload + 1); shift += width - 1) {
        bits >>= width;
        /* The chunks before this one took at most twice `shift` bits. */
        if (UNLIKELY(2 * shift + width > PEEKED_BITS)) {
            if (shift >= 64) malformed_bitcode(cursor->stream->arena->trap, "a number is too long");
            bits = peek_bits(cursor);
        }
        value |= (bits & payload) << shift;
        cursor->position += width;
    }
    return value;
}

ALWAYS_INLINE uint64_t read_vbr(Cursor *cursor, unsigned width) {
    return read_vbr_masked(cursor, width, ((uint64_t)1 << width) - 1);
}

ALWAYS_INLINE uint64_t read_field(Cursor *cursor, const AbbreviationField *field) {
    if (field->kind == FIELD_FIXED) return read_masked(cursor, field->width, field->mask);
    if (field->kind == FIELD_VBR) return read_vbr_masked(cursor, field->width, field->mask);
    if (field->kind == FIELD_LITERAL) return field->literal;
    return (uint8_t)char6_alphabet[read_fixed(cursor, CHAR6_BITS)];
}

/* For the scalars of a plain abbreviation: one path for every kind, and no check of the position. */
ALWAYS_INLINE uint64_t read_plain_field(Cursor *cursor, const AbbreviationField *field) {
    uint64_t bits = load_little(cursor->bytes + (cursor->position >> 3), 8) >> (cursor->position & 7) & field->mask;
    if (UNLIKELY(bits & field->continuation)) return read_vbr_masked(cursor, field->width, field->mask);
    cursor->position += field->width;
    return bits | field->literal;
}

/* Reads a count of things that each take a bit or more, so that a bad count cannot ask for much memory. */
ALWAYS_INLINE uint64_t read_count(Cursor *cursor, unsigned width) {
    uint64_t count = read_vbr(cursor, width);
    if (UNLIKELY(count > cursor->end || count + cursor->position > cursor->end)) truncated(cursor->stream);
    return count;
}

static AbbreviationField read_field_definition(Cursor *cursor) {
    bool is_literal = read_fixed(cursor, 1);
    if (is_literal) return (AbbreviationField){.kind = FIELD_LITERAL, .literal = read_vbr(cursor, LITERAL_CHUNK)};
    uint64_t kind = read_fixed(cursor, FIELD_KIND_BITS);
    uint64_t width = kind == FIELD_FIXED || kind == FIELD_VBR ? read_vbr(cursor, FIELD_WIDTH_CHUNK) : CHAR6_BITS;
    if (!kind || kind > FIELD_BLOB || width > WIDEST_FIELD || (kind == FIELD_VBR && width == 1))
        malformed_bitcode(cursor->stream->arena->trap, "an abbreviation has a bad field");
    if (!width) return (AbbreviationField){.kind = FIELD_LITERAL}; /* no bits can hold only 0 */
    return (AbbreviationField){.kind = (uint8_t)kind,
                               .width = (uint8_t)width,
                               .mask = (uint32_t)low_mask(width),
                               .continuation = kind == FIELD_VBR ? 1U << (width - 1) : 0};
}

static bool is_scalar_field(const AbbreviationField *field) {
    return field->kind != FIELD_ARRAY && field->kind != FIELD_BLOB;
}

/* Whether what follows the scalars is nothing, or an array and its scalar element, or a blob. */
static bool is_sound_tail(const AbbreviationField *tail, uint64_t count) {
    if (!count) return true;
    if (tail[0].kind == FIELD_BLOB) return count == 1;
    return count == 2 && is_scalar_field(&tail[1]);
}

static bool are_plain(const AbbreviationField *scalars, uint32_t count) {
    uint64_t width = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (scalars[i].kind == FIELD_CHAR6) return false;
        width += scalars[i].width;
    }
    return width <= WIDEST_PLAIN_RECORD;
}

static uint32_t form_of(const Abbreviation *abbreviation) {
    const AbbreviationField *fields = abbreviation->fields;
    uint32_t operands = abbreviation->scalars - 1;
    bool has_array = abbreviation->tail == FIELD_ARRAY;
    bool has_only_numbers = abbreviation->is_plain && abbreviation->tail != FIELD_BLOB &&
                            (!has_array || are_plain(&fields[abbreviation->scalars + 1], 1));
    if (!has_only_numbers || fields[0].kind != FIELD_LITERAL) return 0;
    for (uint32_t i = 1; i < abbreviation->scalars + 2 * has_array; i++)
        if (fields[i].literal) return 0;
    if (fields[0].literal > LARGEST_CODE_IN_FORM || operands > MOST_OPERANDS_IN_FORM) return 0;
    return RECORD_FORM((uint32_t)fields[0].literal, operands, has_array);
}

static NEVER_INLINE void define_abbreviation(Bitstream *stream, AbbreviationVector *abbreviations) {
    Cursor cursor = cursor_of(stream);
    uint64_t count = read_count(&cursor, FIELD_COUNT_CHUNK);
    AbbreviationField *fields = NEW_UNSET(stream->arena, AbbreviationField, count);
    for (uint64_t i = 0; i < count; i++) fields[i] = read_field_definition(&cursor);
    stream->position = cursor.position;

    uint32_t scalars = 0;
    while (scalars < count && is_scalar_field(&fields[scalars])) scalars++;
    /* A bad shape is an error only where it is used: zig defines some that it never uses. */
    Abbreviation abbreviation = {.fields = fields};
    if (scalars && is_sound_tail(fields + scalars, count - scalars)) {
        abbreviation.scalars = scalars;
        abbreviation.tail = scalars < count ? fields[scalars].kind : FIELD_LITERAL;
        abbreviation.is_plain = are_plain(fields, scalars);
        abbreviation.form = form_of(&abbreviation);
    }
    PUSH(stream->arena, *abbreviations, abbreviation);
}

static bool holds_string(const Bitstream *stream, const AbbreviationField *element) {
    bool is_asked_for = stream->code < 64 && stream->string_codes >> stream->code & 1;
    return is_asked_for && !stream->operands.count && element->width <= 8 &&
           (element->kind == FIELD_FIXED || element->kind == FIELD_CHAR6);
}

/* Returns the position after it. */
static NEVER_INLINE uint64_t read_string(Bitstream *stream, Cursor cursor, AbbreviationField element, uint64_t count) {
    char *data = arena_allocate(stream->arena, count + 8);
    for (uint64_t i = 0; i < count; i++) data[i] = (char)read_field(&cursor, &element);
    store_little(data + count, 0, 8);
    stream->string = (Text){data, count};
    return cursor.position;
}

ALWAYS_INLINE void read_abbreviated(Bitstream *stream, Cursor *cursor, const Abbreviation *abbreviation) {
    const AbbreviationField *field = abbreviation->fields;
    uint32_t scalars = abbreviation->scalars - 1; /* those that are operands, after the code */
    if (UNLIKELY(!abbreviation->scalars)) malformed_bitcode(stream->arena->trap, "an abbreviation has a bad shape");
    RESERVE(stream->arena, stream->operands, scalars);
    uint64_t *out = stream->operands.items;
    if (LIKELY(abbreviation->is_plain)) {
        stream->code = read_plain_field(cursor, field++);
        for (uint32_t i = 0; i < scalars; i++) out[i] = read_plain_field(cursor, field++);
    } else {
        stream->code = read_field(cursor, field++);
        for (uint32_t i = 0; i < scalars; i++) out[i] = read_field(cursor, field++);
    }
    stream->operands.count = scalars;
    if (abbreviation->tail == FIELD_LITERAL) return;

    uint64_t count = read_count(cursor, RECORD_CHUNK);
    if (abbreviation->tail == FIELD_ARRAY) {
        if (UNLIKELY(stream->string_codes) && holds_string(stream, &field[1])) {
            cursor->position = read_string(stream, *cursor, field[1], count);
            return;
        }
        RESERVE(stream->arena, stream->operands, count);
        AbbreviationField element = field[1];
        out = stream->operands.items + scalars;
        for (uint64_t i = 0; i < count; i++) out[i] = read_field(cursor, &element);
        stream->operands.count += (uint32_t)count;
        return;
    }
    assert(abbreviation->tail == FIELD_BLOB);
    uint64_t start = align_up(cursor->position, WORD_BITS);
    cursor->position = align_up(start + count * 8, WORD_BITS);
    if (cursor->position > cursor->end) truncated(stream);
    stream->blob = (Text){(const char *)cursor->bytes + start / 8, count};
}

Entry next_entry(Bitstream *stream, BitBlock *block) {
    Cursor cursor = cursor_of(stream);
    uint64_t id = read_fixed(&cursor, block->code_width);
    while (UNLIKELY(id == DEFINE_ABBREVIATION)) {
        stream->position = cursor.position;
        define_abbreviation(stream, &block->abbreviations);
        cursor.position = stream->position;
        id = read_fixed(&cursor, block->code_width);
    }
    stream->operands.count = 0;
    if (id >= FIRST_ABBREVIATION) {
        if (UNLIKELY(id - FIRST_ABBREVIATION >= block->abbreviations.count))
            malformed_bitcode(stream->arena->trap, "an abbreviation is not defined");
        read_abbreviated(stream, &cursor, &block->abbreviations.items[id - FIRST_ABBREVIATION]);
    } else if (id == UNABBREVIATED) {
        stream->code = read_vbr(&cursor, RECORD_CHUNK);
        uint64_t count = read_count(&cursor, RECORD_CHUNK);
        RESERVE(stream->arena, stream->operands, count);
        uint64_t *out = stream->operands.items;
        for (uint64_t i = 0; i < count; i++) out[i] = read_vbr(&cursor, RECORD_CHUNK);
        stream->operands.count = (uint32_t)count;
    } else if (id == END_BLOCK) {
        stream->position = align_up(cursor.position, WORD_BITS);
        return ENTRY_END;
    } else {
        assert(id == ENTER_SUBBLOCK);
        stream->position = cursor.position;
        return ENTRY_BLOCK_START;
    }
    stream->position = cursor.position;
    return ENTRY_RECORD;
}

bool next_record(Bitstream *stream, BitBlock *block) {
    for (;;) {
        Entry entry = next_entry(stream, block);
        if (entry != ENTRY_BLOCK_START) return entry == ENTRY_RECORD;
        BitBlock inner = enter_block(stream);
        skip_block(stream, &inner);
    }
}

BitBlock enter_block(Bitstream *stream) {
    Cursor cursor = cursor_of(stream);
    BitBlock block = {.id = read_vbr(&cursor, BLOCK_ID_CHUNK)};
    uint64_t code_width = read_vbr(&cursor, CODE_WIDTH_CHUNK);
    cursor.position = align_up(cursor.position, WORD_BITS);
    uint64_t words = read_fixed(&cursor, WORD_BITS);
    stream->position = cursor.position;
    block.end = cursor.position + words * WORD_BITS;
    if (block.end > stream->end) truncated(stream);
    if (code_width < 2 || code_width > WIDEST_FIELD) malformed_bitcode(stream->arena->trap, "a block has a bad header");
    block.code_width = (unsigned)code_width;
    if (block.id < KNOWN_BLOCKS) block.abbreviations = stream->info->blocks[block.id];
    block.abbreviations.capacity = block.abbreviations.count; /* so that adding one copies them */
    return block;
}

void read_block_info(Bitstream *stream, BitBlock *block, BlockInfo *info) {
    uint64_t described = KNOWN_BLOCKS;
    for (;;) {
        bool has_record = next_record(stream, block);
        /* Those that were defined on the way to this record are for the described block, and not for this one. */
        FOR_EACH(abbreviation, block->abbreviations)
            if (described < KNOWN_BLOCKS) PUSH(stream->arena, info->blocks[described], *abbreviation);
        block->abbreviations.count = 0;
        if (!has_record) return;
        if (stream->code == BLOCK_INFO_SET_ID) described = optional_operand(stream, 0);
    }
}

Text operand_text(const Bitstream *stream, uint64_t first, uint64_t count) {
    if (first > stream->operands.count || count > stream->operands.count - first)
        malformed_bitcode(stream->arena->trap, "a string leaves its record");
    char *text = arena_allocate(stream->arena, count);
    for (uint64_t i = 0; i < count; i++) text[i] = (char)stream->operands.items[first + i];
    return (Text){text, count};
}
