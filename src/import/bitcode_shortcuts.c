/* Reads the commonest records of a body straight from the bits, where the general way (bitcode_body.c) first lists a
 * record's operands and then takes them one by one.
 *
 * A shortcut serves the abbreviations of one RECORD_FORM, whatever the widths of their fields. It decodes all of those
 * before it builds anything. Where the record is unusual, as when it is very long or names a later value, it
 * leaves the position alone, and the general way reads that record. */
#include "import/bitcode_body.h"

enum { MOST_SHORT_INDICES = 3 };

/* The bits from `start` on, less the `used` ones that have been taken. */
typedef struct Window {
    uint64_t bits, start;
    unsigned used;
    const AbbreviationField *field; /* the next to take */
} Window;

ALWAYS_INLINE Window window_at(const Bitstream *stream, uint64_t position) {
    return (Window){.bits = load_little(stream->bytes + (position >> 3), 8) >> (position & 7), .start = position};
}

ALWAYS_INLINE uint64_t take_chunk(Window *window, unsigned width, uint64_t mask) {
    uint64_t chunk = window->bits & mask;
    window->bits >>= width;
    window->used += width;
    return chunk;
}

/* Zeros follow the window's bits, and they end any number. */
ALWAYS_INLINE uint64_t take_number(Window *window, const AbbreviationField *field) {
    uint64_t chunk = take_chunk(window, field->width, field->mask);
    uint64_t number = chunk;
    for (unsigned shift = 0; chunk & field->continuation;) {
        shift += field->width - 1;
        chunk = take_chunk(window, field->width, field->mask);
        number ^= (chunk ^ 1) << shift; /* the lowest bit takes the place of the last chunk's continuation */
    }
    return number;
}

ALWAYS_INLINE uint64_t take_field(Window *window) { return take_number(window, window->field++); }

/* Whether a relative id is that of an earlier value. */
ALWAYS_INLINE bool looks_back(const BodyReader *reader, uint64_t distance) { return distance - 1 < reader->next_id; }

ALWAYS_INLINE Operand earlier_operand(BodyReader *reader, uint64_t distance) {
    return operand_of(reader, reader->next_id - (uint32_t)distance, NULL);
}

/* Whether the fields that were taken all lay within the window. */
ALWAYS_INLINE bool is_whole(const Window *window) { return window->used <= PEEKED_BITS; }

/* Moves the stream past the record, and begins its instruction. */
ALWAYS_INLINE void pass_record(BodyReader *reader, const Window *window) {
    reader->stream.position = window->start + window->used;
    begin_instruction(reader);
}

/* Each of these has the fields that its comment lists, and returns whether it has read the record. */

/* [address, type, alignment, volatile] */
ALWAYS_INLINE bool try_load(BodyReader *reader, Window *window) {
    uint64_t address = take_field(window);
    uint64_t type = take_field(window);
    uint64_t alignment = take_field(window);
    bool is_volatile = take_field(window);
    if (UNLIKELY(!is_whole(window) || !looks_back(reader, address))) return false;
    pass_record(reader, window);
    Operand place = earlier_operand(reader, address);
    const SourceType *loaded = type_by_id(reader->bitcode, reader->trap, type);
    MemoryAccess access = {.alignment = decode_alignment(reader->trap, alignment), .is_volatile = is_volatile};
    end_instruction(reader, CODE_LOAD, front_load(&reader->front, loaded, place, access));
    return true;
}

/* [address, value, alignment, volatile] */
ALWAYS_INLINE bool try_store(BodyReader *reader, Window *window) {
    uint64_t address = take_field(window);
    uint64_t value = take_field(window);
    uint64_t alignment = take_field(window);
    bool is_volatile = take_field(window);
    if (UNLIKELY(!is_whole(window) || !looks_back(reader, address) || !looks_back(reader, value))) return false;
    pass_record(reader, window);
    Operand place = earlier_operand(reader, address);
    Operand stored = earlier_operand(reader, value);
    MemoryAccess access = {.alignment = decode_alignment(reader->trap, alignment), .is_volatile = is_volatile};
    front_store(&reader->front, stored, place, access);
    end_instruction(reader, CODE_STORE, (Operand){0});
    return true;
}

/* [block] */
ALWAYS_INLINE bool try_jump(BodyReader *reader, Window *window) {
    uint64_t to = take_field(window);
    if (UNLIKELY(!is_whole(window))) return false;
    pass_record(reader, window);
    front_jump(&reader->front, FIRST_SOURCE_BLOCK + (BlockId)to);
    end_instruction(reader, CODE_BRANCH, (Operand){0});
    return true;
}

/* [block if true, block if false, condition] */
ALWAYS_INLINE bool try_branch(BodyReader *reader, Window *window) {
    BlockId if_true = FIRST_SOURCE_BLOCK + (BlockId)take_field(window);
    BlockId if_false = FIRST_SOURCE_BLOCK + (BlockId)take_field(window);
    uint64_t condition = take_field(window);
    if (UNLIKELY(!is_whole(window) || !looks_back(reader, condition))) return false;
    pass_record(reader, window);
    front_branch(&reader->front, earlier_operand(reader, condition), if_true, if_false);
    end_instruction(reader, CODE_BRANCH, (Operand){0});
    return true;
}

/* [first, second, predicate or operation], of a comparison or a binary operation without flags. */
ALWAYS_INLINE bool try_pair(BodyReader *reader, Window *window, unsigned code) {
    uint64_t first = take_field(window);
    uint64_t second = take_field(window);
    uint64_t kind = take_field(window);
    if (UNLIKELY(!is_whole(window) || !looks_back(reader, first) || !looks_back(reader, second))) return false;
    pass_record(reader, window);
    Front *front = &reader->front;
    Operand a = earlier_operand(reader, first);
    Operand b = earlier_operand(reader, second);
    end_instruction(reader, code,
                    code == CODE_COMPARE ? front_compare(front, kind, a, b)
                                         : front_binary(front, decode_binary(reader->trap, kind, a.type), a, b));
    return true;
}

/* [value, type, kind] */
ALWAYS_INLINE bool try_cast(BodyReader *reader, Window *window) {
    uint64_t value = take_field(window);
    uint64_t type = take_field(window);
    uint64_t kind = take_field(window);
    if (UNLIKELY(!is_whole(window) || !looks_back(reader, value))) return false;
    pass_record(reader, window);
    Operand operand = earlier_operand(reader, value);
    end_instruction(reader, CODE_CAST,
                    front_cast(&reader->front, kind, operand, type_by_id(reader->bitcode, reader->trap, type)));
    return true;
}

/* [flags, type, an array of the base and the indices]. The indices get a window of their own. */
ALWAYS_INLINE bool try_gep(BodyReader *reader, Window *window) {
    take_field(window);
    uint64_t type = take_field(window);
    const AbbreviationField *element = window->field + 1;
    /* A length that goes on past one chunk is over the limit too, and so is one of 0, which wraps. */
    uint64_t indices = take_chunk(window, RECORD_CHUNK, low_mask(RECORD_CHUNK)) - 1;
    uint64_t base = take_number(window, element);
    uint64_t rest = window->start + window->used;
    if (indices > MOST_SHORT_INDICES || !is_whole(window) || rest > reader->stream.end) return false;
    *window = window_at(&reader->stream, rest);
    uint64_t distances[MOST_SHORT_INDICES];
    bool is_usual = looks_back(reader, base);
    for (uint64_t i = 0; i < indices; i++) {
        distances[i] = take_number(window, element);
        is_usual &= looks_back(reader, distances[i]);
    }
    if (UNLIKELY(!is_whole(window) || !is_usual)) return false;
    pass_record(reader, window);

    const SourceType *pointee = type_by_id(reader->bitcode, reader->trap, type);
    Gep gep = front_gep_start(&reader->front, pointee, earlier_operand(reader, base));
    for (uint64_t i = 0; i < indices; i++) add_gep_index(reader, &gep, reader->next_id - (uint32_t)distances[i]);
    end_instruction(reader, CODE_GEP, front_gep_end(&reader->front, &gep));
    return true;
}

ALWAYS_INLINE bool take_shortcut(BodyReader *reader, Window *window, uint32_t form) {
    /* Loads are a third of all records, and a test predicts them better than the switch does. */
    if (form == RECORD_FORM(CODE_LOAD, 4, false)) return try_load(reader, window);
    switch (form) {
    case RECORD_FORM(CODE_STORE, 4, false): return try_store(reader, window);
    case RECORD_FORM(CODE_GEP, 2, true): return try_gep(reader, window);
    case RECORD_FORM(CODE_BRANCH, 1, false): return try_jump(reader, window);
    case RECORD_FORM(CODE_BRANCH, 3, false): return try_branch(reader, window);
    case RECORD_FORM(CODE_COMPARE, 3, false): return try_pair(reader, window, CODE_COMPARE);
    case RECORD_FORM(CODE_BINARY, 3, false): return try_pair(reader, window, CODE_BINARY);
    case RECORD_FORM(CODE_CAST, 3, false): return try_cast(reader, window);
    default: return false;
    }
}

void read_common_records(BodyReader *reader, const BitBlock *block) {
    uint64_t id_mask = low_mask(block->code_width);
    for (bool is_read = true; is_read && reader->stream.position <= reader->stream.end;) {
        Window window = window_at(&reader->stream, reader->stream.position);
        uint64_t index = take_chunk(&window, block->code_width, id_mask) - FIRST_ABBREVIATION;
        if (index >= block->abbreviations.count) return;
        const Abbreviation *abbreviation = &block->abbreviations.items[index];
        window.field = abbreviation->fields + 1;
        is_read = take_shortcut(reader, &window, abbreviation->form);
    }
}
