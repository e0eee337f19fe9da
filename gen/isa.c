/* Reads the lines of a *.isa file: features, kinds of operand, and the rows, one for each instruction.
 *
 *   name | operands | syntax | encoding | properties | meaning
 *
 * A line may refer only to what earlier lines declare. A row marked `select` or `intrinsic` also makes a rule, which is
 * written out as text and then read like any other. */
#include "gen/gen.h"

#include <assert.h>

enum { MOST_FEATURES = 64, DRAWN_BITS = 32, ASCII_CODES = 128 };

/* The word for each bit of InstrTrait. A '-' is a trait that the generator works out itself. */
#define TRAIT_NAMES \
    "- commutes - - flags reads_flags effect branch ends calls leaves pseudo copies starts_loop ends_loop"

uint64_t feature_bit(Generator *g, Text name) {
    for (uint32_t i = 0; i < g->features.count; i++)
        if (text_is(name, g->features.items[i].name)) return (uint64_t)1 << i;
    REJECT(g, "there is no feature '%.*s'", TEXT_ARG(name));
}

/* feature NAME IMPLIED... */
static void read_feature(Generator *g, Text rest) {
    Text name = take_word(&rest);
    FeatureInfo feature = {0};
    if (g->features.count == MOST_FEATURES || name.size >= sizeof feature.name)
        REJECT(g, "there are too many features, or this name is too long");
    memcpy(feature.name, name.data, name.size);
    feature.implies = (uint64_t)1 << g->features.count;
    while (rest.size) {
        uint64_t implied = feature_bit(g, take_word(&rest));
        feature.implies |= g->features.items[lowest_bit(implied)].implies;
    }
    PUSH(g->arena, g->features, feature);
}

static unsigned find_kind(Generator *g, Text name) {
    for (uint32_t i = 1; i < g->kinds.count; i++)
        if (text_equal(g->kinds.items[i].name, name)) return i;
    REJECT(g, "there is no kind of operand '%.*s'", TEXT_ARG(name));
}

/* operand NAME CATEGORY key=value..., or operand NAME either REGISTER MEMORY. The words are in Category's order. */
static void read_kind(Generator *g, Text rest) {
    Kind kind = {.name = take_word(&rest)};
    int category = word_index("either register memory immediate label", take_word(&rest));
    if (category < 0) REJECT(g, "an operand is register, memory, either, immediate or label");
    kind.category = (Category)category;
    if (kind.category == CATEGORY_NONE) {
        kind.as_register = find_kind(g, take_word(&rest));
        kind.as_memory = find_kind(g, take_word(&rest));
    }
    kind.properties = rest;
    while (rest.size) {
        Text property = take_word(&rest);
        if (text_strip(&property, "class=")) kind.class = property;
        kind.is_pair |= text_is(property, "is_pair=1");
        if (text_strip(&property, "bits=")) text_to_number(property, 10, &kind.bits);
        if (text_strip(&property, "alignment=")) text_to_number(property, 10, &kind.alignment);
    }
    PUSH(g->arena, g->kinds, kind);
}

const Row *find_row(Generator *g, Text name) {
    uint32_t found = map_get(&g->row_names, name);
    if (!found) REJECT(g, "there is no instruction '%.*s'", TEXT_ARG(name));
    return &g->rows.items[found - 1];
}

static int find_operand(const Row *row, Text name) {
    for (unsigned i = 0; i < row->operand_count; i++)
        if (text_equal(row->operands[i].name, name)) return (int)i;
    return -1;
}

/* Each is name:kind, then perhaps @register, =tied or a '!' for an early result. Results stand before "<-". */
static void read_operands(Generator *g, Row *row, Text text) {
    Text tied_names[MAX_OPERANDS] = {0};
    unsigned immediates = 0;
    bool is_result = text_contains(text, "<-");
    while (text.size) {
        Text word = take_word(&text);
        if (text_is(word, "<-")) {
            is_result = false;
            continue;
        }
        if (row->operand_count == MAX_OPERANDS) REJECT(g, "an instruction has at most %d operands", MAX_OPERANDS);
        RowOperand operand = {
            .name = text_split(&word, ':'), .role = is_result ? ROLE_DEF : ROLE_USE, .tied = NOT_TIED};
        if (word.size && word.data[word.size - 1] == '!') {
            operand.role = ROLE_EARLY_DEF;
            word.size--;
        }
        operand.fixed = text_split(&word, '=');
        tied_names[row->operand_count] = word;
        operand.kind = find_kind(g, text_split(&operand.fixed, '@'));
        if (category_of(g, &operand) == CATEGORY_IMMEDIATE) operand.field = immediates++;
        if (category_of(g, &operand) == CATEGORY_NONE) row->either = (int)row->operand_count;
        row->operands[row->operand_count++] = operand;
    }
    for (unsigned i = 0; i < row->operand_count; i++) {
        if (!tied_names[i].size) continue;
        int source = find_operand(row, tied_names[i]);
        if (source < 0) REJECT(g, "an operand is tied to '%.*s', which is none", TEXT_ARG(tied_names[i]));
        row->operands[i].tied = (unsigned)source;
    }
}

static void read_properties(Generator *g, Row *row, Text text) {
    while (text.size) {
        Text word = take_word(&text);
        int trait = word_index(TRAIT_NAMES, word);
        if (text_strip(&word, "+"))
            row->needs |= feature_bit(g, word);
        else if (text_strip(&word, "clobbers="))
            row->clobbers = word;
        else if (text_is(word, "select"))
            row->selects = true;
        else if (text_is(word, "intrinsic"))
            row->is_intrinsic = true;
        else if (text_is(word, "direct"))
            row->is_direct = true;
        else if (trait > 0)
            row->traits |= 1U << trait;
        else
            REJECT(g, "there is no property '%.*s'", TEXT_ARG(word));
    }
}

/* Replaces each {name} by one byte, the operand's position plus 1. */
static Text compile_syntax(Generator *g, const Row *row, Text text) {
    if (text_strip(&text, "=")) return find_row(g, text)->syntax;
    if (text_strip(&text, "'")) text = text_split(&text, '\'');
    Buffer out = {.arena = g->arena};
    while (text.size) {
        bool has_operand = text_contains(text, "{");
        put_text(&out, text_split(&text, '{'));
        if (!has_operand) break;
        Text name = text_split(&text, '}');
        if (find_operand(row, name) < 0) REJECT(g, "the syntax names '%.*s', which is no operand", TEXT_ARG(name));
        put_byte(&out, (unsigned)find_operand(row, name) + 1);
    }
    return buffer_text(&out);
}

/* A word drawn bit by bit. An operand's letter gives its entry in `fields`, and a capital the member of that name. */
static void compile_layout(Generator *g, const Row *row, Text layout, Buffer *out) {
    assert(layout.size == DRAWN_BITS);
    uint32_t masks[ASCII_CODES] = {0}; /* for each character, the bits where it stands */
    for (size_t i = 0; i < layout.size; i++)
        masks[(uint8_t)layout.data[i] % ASCII_CODES] |= 1U << (layout.size - 1 - i);
    put_format(out, ".op = %#x, ", masks['1']);
    for (int letter = 'A'; letter <= 'z'; letter++) {
        int operand = find_operand(row, (Text){&(char){(char)letter}, 1});
        if (!masks[letter]) continue;
        if (operand >= 0)
            put_format(out, ".fields[%d] = %#x, ", operand, masks[letter]);
        else if (letter <= 'Z')
            put_format(out, ".%c = %#x, ", letter, masks[letter]);
        else
            REJECT(g, "the encoding names '%c', which is no operand", letter);
    }
}

/* Fields become the initializers of the target's own record. An operand's name stands for its position plus 1. */
static Text compile_encoding(Generator *g, const Row *row, Text text) {
    Buffer out = {.arena = g->arena};
    if (!text.size) return TEXT("0");
    if (is_digit(text.data[0])) {
        if (text.size != DRAWN_BITS) REJECT(g, "a drawn encoding has %d bits", DRAWN_BITS);
        compile_layout(g, row, text, &out);
        return buffer_text(&out);
    }
    while (text.size) {
        Text value = take_word(&text);
        Text field = text_split(&value, '=');
        if (!field.size) { /* =ROW */
            put_text(&out, find_row(g, value)->encoding);
            continue;
        }
        put_format(&out, ".%.*s = ", TEXT_ARG(field));
        if (!value.size) { /* a key alone is a flag */
            put_string(&out, "1, ");
            continue;
        }
        if (find_operand(row, value) >= 0) {
            put_format(&out, "%d, ", find_operand(row, value) + 1);
            continue;
        }
        /* To C, 0xfe+1 would be one malformed number. */
        while (value.size) {
            put_text(&out, text_split(&value, '+'));
            put_string(&out, value.size ? " + " : ", ");
        }
    }
    return buffer_text(&out);
}

/* Rejects a meaning that names an unknown operation or operand. */
static void check_meaning(Generator *g, const Row *row, const Tree *tree) {
    if (tree->kind == TREE_FORM) {
        bool is_primitive = map_get(&g->primitives, text_before(head_text(tree), '.'));
        int op = is_primitive ? -1 : parse_head(g, head_text(tree)).generic;
        for (uint32_t i = 1; i < tree->items.count; i++) {
            bool is_attribute = i == 1 && attribute_number(op, tree->items.items[i]->text) >= 0;
            if (!is_attribute) check_meaning(g, row, tree->items.items[i]);
        }
        return;
    }
    Text name = text_before(tree->text, ':');
    if (tree->kind == TREE_ATOM && is_letter(name.data[0]) && find_operand(row, name) < 0 &&
        !map_get(&g->primitives, name))
        REJECT(g, "the meaning names '%.*s', which is no operand", TEXT_ARG(name));
}

/* Adds the row, with the traits that follow from its operands. */
static void add_row(Generator *g, Row row) {
    unsigned results = 0;
    for (unsigned i = 0; i < row.operand_count; i++) {
        const RowOperand *operand = &row.operands[i];
        if (category_of(g, operand) == CATEGORY_MEMORY) row.traits |= INSTR_HAS_MEMORY;
        if (category_of(g, operand) != CATEGORY_REGISTER) continue;
        if (i >= BASE_SLOT) REJECT(g, "a register must be among the first %d operands", BASE_SLOT);
        results += operand->role != ROLE_USE;
        if (operand->fixed.size || operand->role == ROLE_EARLY_DEF || (operand->role == ROLE_DEF && i))
            row.traits |= INSTR_CONSTRAINED;
    }
    if (results > 1 || row.clobbers.size) row.traits |= INSTR_CONSTRAINED;
    uint32_t *index = map_slot(g->arena, &g->row_names, row.name);
    if (*index) REJECT(g, "the instruction '%.*s' is defined twice", TEXT_ARG(row.name));
    PUSH(g->arena, g->rows, row);
    *index = g->rows.count;
}

/* With an operand that is either, a row stands for two instructions. In the second, a result that shared the
 * operand's register is in that memory too. */
static void add_twins(Generator *g, Row row) {
    assert(row.either >= 0 && (unsigned)row.either < row.operand_count);
    Row twin = row;
    RowOperand *operand = &row.operands[row.either];
    bool is_written = operand->role != ROLE_USE;
    for (unsigned i = 0; i < row.operand_count; i++) {
        if (row.operands[i].tied != (unsigned)row.either) continue;
        twin.operands[i] = (RowOperand){.name = row.operands[i].name, .tied = NOT_TIED};
        is_written = true;
    }
    twin.operands[row.either].kind = g->kinds.items[operand->kind].as_memory;
    twin.operands[row.either].role = ROLE_USE;
    twin.name = arena_format(g->arena, "%.*s.m", TEXT_ARG(row.name));
    twin.traits &= ~(unsigned)INSTR_COMMUTES;
    twin.either = -1;
    operand->kind = g->kinds.items[operand->kind].as_register;
    if (!is_written) row.traits |= INSTR_FOLDS;
    add_row(g, row);
    add_row(g, twin);
}

/* For `select`: MEANING => (ROW sources...) */
static void add_rule_of_row(Generator *g, const Row *row, Text meaning, Place place) {
    Buffer rule = {.arena = g->arena};
    put_format(&rule, "%.*s => (%.*s", TEXT_ARG(meaning), TEXT_ARG(row->name));
    for (unsigned i = 0; i < row->operand_count; i++)
        if (row->operands[i].role == ROLE_USE)
            put_format(&rule, category_of(g, &row->operands[i]) == CATEGORY_MEMORY ? " address(%.*s)" : " %.*s",
                       TEXT_ARG(row->operands[i].name));
    put_byte(&rule, ')');
    add_rule(g, RULE_SELECT, row->name, TEXT(""), buffer_text(&rule), place);
}

/* The intrinsic of the row's name takes its sources in order. */
static void add_rule_of_intrinsic(Generator *g, const Row *row, Place place) {
    Buffer pattern = {.arena = g->arena};
    Buffer form = {.arena = g->arena};
    Text giver = {0};
    for (const RowOperand *operand = row->operands; operand < row->operands + row->operand_count; operand++) {
        const Kind *kind = &g->kinds.items[operand->kind];
        if (operand->role != ROLE_USE) {
            giver = kind->giver;
            continue;
        }
        put_format(&pattern, kind->category == CATEGORY_IMMEDIATE ? " (const %.*s)" : " %.*s", TEXT_ARG(operand->name));
        if (kind->taker.size)
            put_format(&form, " (%.*s %.*s)", TEXT_ARG(kind->taker), TEXT_ARG(operand->name));
        else
            put_format(&form, " %.*s", TEXT_ARG(operand->name));
    }
    Text result = arena_format(g->arena, "(%.*s%.*s)", TEXT_ARG(row->name), TEXT_ARG(buffer_text(&form)));
    if (giver.size) result = arena_format(g->arena, "(%.*s %.*s)", TEXT_ARG(giver), TEXT_ARG(result));
    add_rule(g, RULE_SELECT, arena_format(g->arena, "@%.*s", TEXT_ARG(row->name)), TEXT(""),
             arena_format(g->arena, "(@%.*s%.*s) => %.*s", TEXT_ARG(row->name), TEXT_ARG(buffer_text(&pattern)),
                          TEXT_ARG(result)),
             place);
}

/* convert KIND TAKER GIVER */
static void read_conversion(Generator *g, Text rest) {
    Kind *kind = &g->kinds.items[find_kind(g, take_word(&rest))];
    kind->taker = take_word(&rest);
    kind->giver = take_word(&rest);
}

/* extend ROW key=value... */
static void read_extension(Generator *g, Text rest) {
    Row *row = (Row *)find_row(g, take_word(&rest));
    Text more = compile_encoding(g, row, rest);
    row->encoding = arena_format(g->arena, "%.*s%.*s", TEXT_ARG(row->encoding), TEXT_ARG(more));
    if (row->either >= 0) row[1].encoding = row->encoding;
}

static void declare_direct(Generator *g, Text name, const Row *row, Text recipe) {
    Operation *operation =
        declare_operation(g, arena_format(g->arena, "%.*s%.*s", TEXT_ARG(g->intrinsic_prefix), TEXT_ARG(name)));
    operation->has_effect = row->traits & (INSTR_EFFECT | INSTR_HAS_MEMORY);
    operation->needs = row->needs;
    operation->row = (uint32_t)(row - g->rows.items) + 1;
    operation->recipe = recipe;
}

/* direct INTRINSIC ROW RECIPE */
static void read_direct(Generator *g, Text rest) {
    Text name = take_word(&rest);
    const Row *row = find_row(g, take_word(&rest));
    Buffer recipe = {.arena = g->arena};
    for (size_t i = 0; i < rest.size; i++) {
        int position = find_operand(row, (Text){rest.data + i, 1});
        if (position < 0 && rest.data[i] > 'Z') REJECT(g, "the recipe names '%c', which is no operand", rest.data[i]);
        put_byte(&recipe, (unsigned)(position < 0 ? rest.data[i] : '0' + position));
    }
    declare_direct(g, name, row, buffer_text(&recipe));
}

/* The intrinsic of the row's name takes its sources in order. */
static void add_direct_of_row(Generator *g, const Row *row) {
    Buffer recipe = {.arena = g->arena};
    for (unsigned i = 0; i < row->operand_count; i++)
        if (row->operands[i].role == ROLE_USE) put_byte(&recipe, '0' + i);
    declare_direct(g, row->name, row, buffer_text(&recipe));
}

/* NAME | operands | syntax | encoding | properties | meaning */
static void read_row(Generator *g, Line line) {
    Text rest = line.text;
    Row row = {.name = split_at(&rest, "|"), .either = -1};
    read_operands(g, &row, split_at(&rest, "|"));
    row.syntax = compile_syntax(g, &row, split_at(&rest, "|"));
    row.encoding = compile_encoding(g, &row, split_at(&rest, "|"));
    read_properties(g, &row, split_at(&rest, "|"));
    row.meaning = rest;
    if (!row.meaning.size) REJECT(g, "a row has six columns, and the last is its meaning");
    const Tree *forms = parse_trees(g, split_at(&rest, " if "));
    FOR_EACH(form, forms->items) check_meaning(g, &row, *form);
    uint32_t index = g->rows.count;
    uint32_t first_rule = g->rules.count;
    if (row.either < 0)
        add_row(g, row);
    else
        add_twins(g, row);
    if (row.selects) add_rule_of_row(g, &row, row.meaning, line.place);
    if (row.is_intrinsic) add_rule_of_intrinsic(g, &row, line.place);
    if (row.is_direct) add_direct_of_row(g, &g->rows.items[index]);
    for (uint32_t i = first_rule; i < g->rules.count; i++) g->rules.items[i]->row = index + 1;
}

bool read_isa_line(Generator *g, Line line) {
    enum { HEADER, FEATURE, OPERAND, UPGRADE, PRIMITIVE, CONVERT, EXTEND, DIRECT };
    Text rest = line.text;
    switch (word_index("header feature operand upgrade primitive convert extend direct", take_word(&rest))) {
    case HEADER: g->header = rest; return true;
    case FEATURE: read_feature(g, rest); return true;
    case OPERAND: read_kind(g, rest); return true;
    case UPGRADE: g->upgrade_prefix = rest; return true;
    case CONVERT: read_conversion(g, rest); return true;
    case EXTEND: read_extension(g, rest); return true;
    case DIRECT: read_direct(g, rest); return true;
    case PRIMITIVE: *map_slot(g->arena, &g->primitives, take_word(&rest)) = 1; return true;
    default:
        if (line.text.data[0] < 'A' || line.text.data[0] > 'Z') return false;
        read_row(g, line);
        return true;
    }
}
