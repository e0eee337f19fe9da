/* A function's rows of the line table: as a sequence of DWARF's line program in an object, or as `.loc` in assembly. */
#include "dwarf/debug.h"
#include "dwarf/trace.h"

#include <assert.h>

/* DWARF's standard opcodes. */
enum { ADVANCE_PC = 2, ADVANCE_LINE, SET_FILE, SET_COLUMN, NEGATE_STATEMENT, END_PROLOGUE = 10 };

static void put_opcode(Buffer *out, unsigned opcode, uint64_t operand) {
    put_byte(out, opcode);
    put_uleb128(out, operand);
}

static void put_discriminator(Buffer *out, uint32_t discriminator) {
    enum { EXTENDED_OPCODE = 0, SET_DISCRIMINATOR = 4, DIGIT_BITS = 7 };
    put_opcode(out, EXTENDED_OPCODE, 2 + floor_log2(discriminator) / DIGIT_BITS); /* the size of what follows */
    put_opcode(out, SET_DISCRIMINATOR, discriminator);
}

/* Adds a row. One special opcode does that and advances by a little; a longer way takes an opcode of its own first. */
static void put_advance(Buffer *out, int64_t lines, uint32_t bytes) {
    if (lines < LINE_BASE || lines >= LINE_BASE + LINE_RANGE) {
        put_byte(out, ADVANCE_LINE);
        put_sleb128(out, lines);
        lines = 0;
    }
    unsigned opcode = (unsigned)(lines - LINE_BASE) + OPCODE_BASE;
    bool fits = bytes <= (UINT8_MAX - opcode) / LINE_RANGE;
    if (!fits) put_opcode(out, ADVANCE_PC, bytes);
    put_byte(out, opcode + (fits ? bytes * LINE_RANGE : 0));
}

Text encode_lines(Summarizer *s) {
    Buffer out = {.arena = s->e->arena};
    RESERVE(out.arena, out, 6 * (size_t)s->trace->rows.count + 8);
    Position state = {.line = 1, .file = 1};
    CodePoint address = 0;
    bool is_statement = true;
    FOR_EACH(row, s->trace->rows) {
        Position position = s->debug->positions.items[row->position];
        CodePoint point = point_of_mark(s, row->mark);
        assert(point >= address);
        position.file = MAX(position.file, 1);
        if (position.file != state.file) put_opcode(&out, SET_FILE, position.file);
        if (position.column != state.column) put_opcode(&out, SET_COLUMN, position.column);
        if (row->is_statement != is_statement) put_byte(&out, NEGATE_STATEMENT);
        if (row->ends_prologue) put_byte(&out, END_PROLOGUE);
        if (position.discriminator) put_discriminator(&out, position.discriminator);
        put_advance(&out, (int64_t)position.line - state.line, point - address);
        state = position;
        address = point;
        is_statement = row->is_statement;
    }
    put_opcode(&out, ADVANCE_PC, point_of_mark(s, s->trace->marks.count - 1) - address);
    put_bytes(&out, "\0\1\1", 3); /* ends the sequence */
    return arena_text(s->results, buffer_text(&out));
}

/* Reads an LEB128 number. `*bits` gets how many it had. */
static uint64_t take_number(const uint8_t **next, unsigned *bits) {
    enum { DIGIT_BITS = 7, GOES_ON = 0x80 };
    uint64_t number = 0;
    unsigned byte = GOES_ON;
    for (*bits = 0; byte & GOES_ON; *bits += DIGIT_BITS) {
        byte = *(*next)++;
        number |= (uint64_t)(byte & (GOES_ON - 1)) << *bits;
    }
    return number;
}

/* Runs the program that encode_lines made. */
LineRows list_lines(Arena *arena, const DebugSummary *summary) {
    LineRows rows = {0};
    LineRow state = {.file = 1, .line = 1};
    const uint8_t *start = (const uint8_t *)summary->line_program.data;
    for (const uint8_t *next = start; (size_t)(next - start) < summary->line_program.size;) {
        unsigned opcode = *next++;
        unsigned bits = 0;
        uint64_t operand = opcode <= SET_COLUMN ? take_number(&next, &bits) : 0;
        if (!opcode) next += operand; /* an extended one, which is that long */
        if (opcode == ADVANCE_PC) state.offset += (uint32_t)operand;
        if (opcode == ADVANCE_LINE) state.line += (uint32_t)sign_extend(operand, bits);
        if (opcode == SET_FILE) state.file = (uint32_t)operand;
        if (opcode < OPCODE_BASE) continue;
        state.offset += (opcode - OPCODE_BASE) / LINE_RANGE;
        state.line += (opcode - OPCODE_BASE) % LINE_RANGE + (uint32_t)LINE_BASE;
        if (state.line && (!rows.count || LAST(rows).line != state.line || LAST(rows).file != state.file))
            PUSH(arena, rows, state);
    }
    return rows;
}

void print_row(Emitter *e, Row row) {
    Position position = e->function->debug->positions.items[row.position];
    put_format(&e->text, "\t.loc %u %u %u%s is_stmt %d", MAX(position.file, 1), position.line, position.column,
               row.ends_prologue ? " prologue_end" : "", row.is_statement);
    if (position.discriminator) put_format(&e->text, " discriminator %u", position.discriminator);
    put_byte(&e->text, '\n');
}
