/* Prints the tables and rules with their loops and macros expanded, so that grep finds a name that no file spells out.
 *
 *   a.isa:4: ADD32 | d:r32=a <- a:r32 b:rm32 | ...  # X86_ADD32  # expanded from a.isa:9
 *   a.isa:4: ADD32.m  # X86_ADD32_M, which is ADD32 with b in memory  # expanded from a.isa:9
 *   a.isa:4: rule ADD32 (add.i32 a b) => (ADD32 a b)  # made from the row  # expanded from a.isa:9
 */
#include "gen/gen.h"

static void start_entry(Buffer *out, const Line *line) {
    put_format(out, "%s:%u: ", line->place.file, line->place.line);
}

static void end_entry(Buffer *out, const Line *line) {
    if (line->call.file) put_format(out, "  # expanded from %s:%u", line->call.file, line->call.line);
    put_byte(out, '\n');
}

/* Tables align their columns with spaces, which expansion puts out of line anyway. */
static void put_squeezed(Buffer *out, Text text) {
    for (size_t i = 0; i < text.size; i++) {
        bool repeats_space = i && text.data[i] == ' ' && text.data[i - 1] == ' ';
        if (!repeats_space) put_byte(out, (uint8_t)text.data[i]);
    }
}

static void put_opcode_name(Generator *g, Buffer *out, const Row *row) {
    Text name = identifier(g, row->name);
    put_format(out, "  # %.*s_%.*s", TEXT_ARG(g->upper_prefix), TEXT_ARG(name));
}

static void list_twin(Generator *g, Buffer *out, const Line *line, const Row *row) {
    const Row *twin = row + 1;
    start_entry(out, line);
    put_text(out, twin->name);
    put_opcode_name(g, out, twin);
    put_format(out, ", which is %.*s with %.*s in memory", TEXT_ARG(row->name),
               TEXT_ARG(row->operands[row->either].name));
    end_entry(out, line);
}

static void list_rule_of_row(Buffer *out, const Line *line, const Rule *rule) {
    start_entry(out, line);
    put_format(out, "rule %.*s ", TEXT_ARG(rule->name));
    put_squeezed(out, rule->text);
    put_string(out, "  # made from the row");
    end_entry(out, line);
}

void list_sources(Generator *g, const char *const *paths, size_t count, Buffer *out) {
    expand_sources(g, paths, count);
    FOR_EACH(line, g->lines) {
        uint32_t first_row = g->rows.count;
        uint32_t first_rule = g->rules.count;
        read_line(g, *line);
        const Row *row = first_row < g->rows.count ? &g->rows.items[first_row] : NULL;
        start_entry(out, line);
        put_squeezed(out, line->text);
        if (row) put_opcode_name(g, out, row);
        end_entry(out, line);
        if (!row) continue;
        if (row->either >= 0) list_twin(g, out, line, row);
        for (uint32_t i = first_rule; i < g->rules.count; i++)
            if (!g->rules.items[i]->is_commuted) list_rule_of_row(out, line, g->rules.items[i]);
    }
}
