/* Writes a target's rows as C. The header names its opcodes, operations and features. The source holds the tables that
 * machine/isa.h declares, whose members are initialized here by position, and the target's own encodings. */
#include "gen/gen.h"

#include <assert.h>
#include <stdlib.h>

/* Returns the text's offset in the string table, where each text stands once. */
static uint32_t add_string(Generator *g, Text text) {
    uint32_t *known = map_slot(g->arena, &g->string_offsets, text);
    if (!*known) {
        *known = g->strings.count + 1;
        put_text(&g->strings, text);
        put_byte(&g->strings, 0);
    }
    return *known - 1;
}

static int compare_operations(const void *a, const void *b) {
    return strcmp(((const Operation *)a)->name.data, ((const Operation *)b)->name.data);
}

typedef struct Spelling {
    Text text; /* ends in a zero */
    unsigned opcode;
} Spelling;

static int compare_spellings(const void *a, const void *b) {
    const Spelling *x = a;
    const Spelling *y = b;
    int order = strcmp(x->text.data, y->text.data);
    return order ? order : (int)x->opcode - (int)y->opcode;
}

static void write_header(Generator *g, Buffer *out, const Operation *operations) {
    Text upper = g->upper_prefix;
    put_string(out, "#pragma once\n#include \"machine/target.h\"\nenum {\n");
    for (uint32_t i = 0; i < g->rows.count; i++)
        put_format(out, "    %.*s_%.*s = M_TARGET + %u,\n", TEXT_ARG(upper),
                   TEXT_ARG(identifier(g, g->rows.items[i].name)), i);
    for (uint32_t i = 0; i < g->operations.count; i++)
        put_format(out, "    %.*s_OP_%.*s = OP_TARGET + %u,\n", TEXT_ARG(upper),
                   TEXT_ARG(identifier(g, operations[i].name)), i);
    put_string(out, "};\n");
    for (uint32_t i = 0; i < g->features.count; i++)
        put_format(out, "#define %.*s_HAS_%.*s ((FeatureSet)1 << %u)\n", TEXT_ARG(upper),
                   TEXT_ARG(identifier(g, text_of(g->features.items[i].name))), i);
    put_format(
        out,
        "extern const Isa %.*s_isa;\nextern const InstrInfo %.*s_instrs[];\nextern const OperandKind %.*s_kinds[];\n",
        TEXT_ARG(g->prefix), TEXT_ARG(g->prefix), TEXT_ARG(g->prefix));
    put_format(out, "bool %.*s_is_legal(const Function *function, const Inst *root);\n", TEXT_ARG(g->prefix));
    put_format(out, "bool %.*s_select(Selector *s, Value self);\n", TEXT_ARG(g->prefix));
    put_format(out, "bool %.*s_lower_by_rule(Builder *b, const Inst *root, Value *result);\n", TEXT_ARG(g->prefix));
    FOR_EACH(mode, g->modes)
        put_format(out, "void %.*s_mode_%.*s(Selector *s, MInst *m, Value self, int64_t x_size);\n",
                   TEXT_ARG(g->prefix), TEXT_ARG(*mode));
}

static void write_kinds(Generator *g, Buffer *out) {
    put_format(out, "const OperandKind %.*s_kinds[] = {\n", TEXT_ARG(g->prefix));
    FOR_EACH(kind, g->kinds) {
        put_format(out, "    {.category = %d, ", kind->category);
        for (Text rest = kind->properties; rest.size;) {
            Text property = take_word(&rest);
            put_format(out, ".%.*s, ", TEXT_ARG(property));
        }
        put_string(out, "},\n");
    }
    put_string(out, "};\n");
}

/* The opcode that replaces the row where the CPU has it, or 0. It takes the same operands in the same places, so
 * selection need only change the opcode. */
static uint32_t upgrade_of(Generator *g, const Row *row) {
    if (!g->upgrade_prefix.size) return 0;
    Text name = arena_format(g->arena, "%.*s%.*s", TEXT_ARG(g->upgrade_prefix), TEXT_ARG(row->name));
    uint32_t found = map_get(&g->row_names, name);
    if (!found) return 0;
    const Row *better = &g->rows.items[found - 1];
    bool agrees = better->operand_count == row->operand_count && better->either == row->either;
    for (unsigned i = 0; agrees && i < row->operand_count; i++)
        agrees = category_of(g, &row->operands[i]) == category_of(g, &better->operands[i]);
    if (!agrees) REJECT(g, "%.*s does not have the operands of %.*s", TEXT_ARG(better->name), TEXT_ARG(row->name));
    return M_TARGET + found - 1;
}

/* Writes the row's InstrInfo. */
static void write_row(Generator *g, Buffer *out, const Row *row) {
    unsigned uses = row->traits & INSTR_HAS_MEMORY ? 1U << BASE_SLOT | 1U << INDEX_SLOT : 0;
    unsigned defs = 0;
    unsigned pairs = 0;
    unsigned traits = row->traits;
    for (unsigned i = 0; i < row->operand_count; i++) {
        const RowOperand *operand = &row->operands[i];
        if (g->kinds.items[operand->kind].is_pair) pairs |= 1U << i;
        if (category_of(g, operand) != CATEGORY_REGISTER) continue;
        assert(i < BASE_SLOT);
        if (g->kinds.items[operand->kind].bits == 8) traits |= INSTR_NAMES_BYTE;
        if (operand->role == ROLE_USE)
            uses |= 1U << i;
        else
            defs |= 1U << i;
    }
    put_format(out, "    {%u, %u, %u, %u, %u, %u, {", traits, uses, defs, upgrade_of(g, row), row->operand_count,
               pairs);
    for (unsigned i = 0; i < row->operand_count; i++) {
        const RowOperand *operand = &row->operands[i];
        Text fixed = operand->fixed.size ? identifier(g, operand->fixed) : TEXT("NO_REGISTER");
        put_format(out, "{%u, %d, %u, %.*s, %u}, ", operand->kind, operand->role, operand->field, TEXT_ARG(fixed),
                   operand->tied);
    }
    if (!row->operand_count) put_string(out, "{0}");
    uint32_t name = add_string(g, row->name);
    uint32_t syntax = add_string(g, row->syntax);
    put_format(out, "}, %u, %u, 0x%llx, 0", name, syntax, (unsigned long long)row->needs);
    for (Text rest = row->clobbers; rest.size;) {
        Text clobbered = identifier(g, text_split(&rest, ','));
        put_format(out, " | REG_BIT(%.*s)", TEXT_ARG(clobbered));
    }
    put_string(out, "},\n");
}

static void write_instructions(Generator *g, Buffer *out) {
    static const struct {
        const char *name, *members;
    } pseudos[M_TARGET] = {
        [M_LABEL] = {"label", ""},
        [M_COPY] = {"copy",
                    ".uses = 2, .defs = 1, .operand_count = 2, "
                    ".operands = {{0, ROLE_DEF, 0, NO_REGISTER, NOT_TIED}, {0, ROLE_USE, 0, NO_REGISTER, NOT_TIED}}"},
        [M_UNDEF] = {"undef", ".defs = 1, .operand_count = 1, .operands = {{0, ROLE_DEF, 0, NO_REGISTER, NOT_TIED}}"},
        [M_DEFINE] = {"define", ""},
        [M_ASM] = {"asm", ""},
        [M_UNWIND] = {"unwind", ""},
    };
    put_format(out, "const InstrInfo %.*s_instrs[] = {\n", TEXT_ARG(g->prefix));
    for (int i = 0; i < M_TARGET; i++)
        put_format(out, "    {.traits = INSTR_PSEUDO, .name = %u, %s},\n", add_string(g, text_of(pseudos[i].name)),
                   pseudos[i].members);
    FOR_EACH(row, g->rows) write_row(g, out, row);
    put_format(out, "};\nconst Encoding %.*s_encodings[] = {\n    [M_TARGET] =\n", TEXT_ARG(g->prefix));
    FOR_EACH(row, g->rows) put_format(out, "    {%.*s},\n", TEXT_ARG(row->encoding));
    put_string(out, "};\n");
}

/* Writes the assembler's sorted index of mnemonics, and returns its length. A syntax starts with its spellings, with
 * '/' between them. A spelling that holds an operand is listed by the text before that operand. */
static uint32_t write_mnemonics(Generator *g, Buffer *out) {
    VECTOR(Spelling) mnemonics = {0};
    for (uint32_t i = 0; i < g->rows.count; i++) {
        Text rest = g->rows.items[i].syntax;
        for (Text spellings = text_split(&rest, ' '); spellings.size;) {
            Text spelling = text_split(&spellings, '/');
            int size = 0;
            while ((size_t)size < spelling.size && spelling.data[size] > MAX_OPERANDS) size++;
            Spelling mnemonic = {arena_format(g->arena, "%.*s", size, spelling.data), M_TARGET + i};
            if (!mnemonics.count || compare_spellings(&LAST(mnemonics), &mnemonic)) PUSH(g->arena, mnemonics, mnemonic);
        }
    }
    if (mnemonics.count) qsort(mnemonics.items, mnemonics.count, sizeof(Spelling), compare_spellings);
    put_string(out, "static const Mnemonic mnemonics[] = {\n");
    FOR_EACH(mnemonic, mnemonics) put_format(out, "    {%u, %u},\n", add_string(g, mnemonic->text), mnemonic->opcode);
    put_string(out, "};\n");
    return mnemonics.count;
}

/* The order in which strings are added decides their offsets, so a recipe and a name are added one after the other. */
static void write_operation(Generator *g, Buffer *out, const Operation *operation) {
    uint32_t recipe = operation->row ? add_string(g, operation->recipe) : 0;
    uint32_t name = add_string(g, operation->name);
    uint32_t opcode = operation->row ? M_TARGET + operation->row - 1 : 0;
    put_format(out, "    {%u, %u, %u, %d, 0x%llx},\n", name, recipe, opcode, operation->has_effect,
               (unsigned long long)operation->needs);
}

void write_isa(Generator *g, Buffer *header, Buffer *out) {
    Operation *operations = arena_copy(g->arena, g->operations.items, g->operations.count * sizeof(Operation));
    qsort(operations, g->operations.count, sizeof(Operation), compare_operations);
    write_header(g, header, operations);

    put_format(out, "#include %.*s\n", TEXT_ARG(g->header));
    add_string(g, TEXT(""));
    write_kinds(g, out);
    write_instructions(g, out);
    write_surely_legal(g, out);
    uint32_t mnemonic_count = write_mnemonics(g, out);
    put_string(out, "static const FeatureInfo features[] = {\n");
    FOR_EACH(feature, g->features)
        put_format(out, "    {\"%s\", 0x%llx},\n", feature->name, (unsigned long long)feature->implies);
    put_string(out, "};\nstatic const TargetOperation operations[] = {\n");
    for (uint32_t i = 0; i < g->operations.count; i++) write_operation(g, out, &operations[i]);
    put_string(out, "};\nstatic const char strings[] = {");
    for (uint32_t i = 0; i < g->strings.count; i++) put_format(out, i % 32 ? "%d," : "\n    %d,", g->strings.items[i]);
    put_format(out,
               "};\nconst Isa %.*s_isa = {%.*s_instrs, %.*s_kinds, features, mnemonics, operations, strings, "
               "surely_legal, M_TARGET + %u, %u, %u, %u};\n",
               TEXT_ARG(g->prefix), TEXT_ARG(g->prefix), TEXT_ARG(g->prefix), g->rows.count, g->features.count,
               mnemonic_count, g->operations.count);
}

void write_meanings(Generator *g, Buffer *out) {
    FOR_EACH(row, g->rows) {
        put_format(out, "%.*s\t", TEXT_ARG(row->name));
        for (const RowOperand *operand = row->operands; operand < row->operands + row->operand_count; operand++)
            put_format(out, "%s%.*s:%.*s ", operand->role == ROLE_USE ? "" : "=", TEXT_ARG(operand->name),
                       TEXT_ARG(g->kinds.items[operand->kind].name));
        put_format(out, "\t%.*s\t%s\n", TEXT_ARG(row->meaning), row->is_intrinsic ? "intrinsic" : "");
    }
}
