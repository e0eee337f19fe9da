/* Parses the text of one function's body into the checking builder (front.h), in one pass.
 *
 * This file has the names, the statements and the attachments. A label may be used before it is defined, so branches
 * are built with labels' indices in place of blocks, and are renumbered at the end. */
#include "import/text_body.h"
#include "import/hint_nodes.h"

#include <assert.h>

static inline uint32_t *entry_of(BodyParser *body, const Token *name) {
    Arena *arena = body->parser.arena;
    if (!name->is_numbered || name->number >= body->low_numbers) return name_slot(arena, &body->names, name);
    EXTEND_TO(arena, body->numbered, name->number);
    return &body->numbered.items[name->number];
}

/* The first mention of a name gives it the next index of its role. */
static NEVER_INLINE uint32_t index_of_any(BodyParser *body, const Token *name, NameRole role) {
    uint32_t *entry = entry_of(body, name);
    if (!*entry) {
        MentionVector *mentions = &body->mentions[role];
        PUSH(body->parser.arena, *mentions, name->start);
        *entry = mentions->count * NAME_ROLES + role;
    }
    if (UNLIKELY(*entry % NAME_ROLES != role))
        fail(trap_at(body->lexer, name), "'%%%.*s' names both a value and a label", TEXT_ARG(name->text));
    return *entry / NAME_ROLES - 1;
}

/* The same, but quick for a number that has been mentioned before. */
static inline uint32_t index_of(BodyParser *body, const Token *name, NameRole role) {
    uint32_t entry = name->is_numbered && name->number < body->numbered.count ? body->numbered.items[name->number] : 0;
    return entry && entry % NAME_ROLES == role ? entry / NAME_ROLES - 1 : index_of_any(body, name, role);
}

/* Returns the name's index. A definition without a name, whose token is TOKEN_END, takes the next number. */
static uint32_t define_name(BodyParser *body, Token name, NameRole role) {
    if (name.kind == TOKEN_END) {
        name.is_numbered = true;
        name.number = body->next_number;
        if (name.number >= body->low_numbers)
            name.text = arena_format(body->parser.arena, "%llu", (unsigned long long)name.number);
    }
    if (name.is_numbered) {
        if (name.number < body->next_number)
            fail(trap_at(body->lexer, &name), "the number here must be at least %llu",
                 (unsigned long long)body->next_number);
        body->next_number = name.number + 1;
    }
    uint32_t index = index_of_any(body, &name, role);
    assert(index < body->mentions[role].count);
    const char **mention = &body->mentions[role].items[index];
    if (!*mention) fail(trap_at(body->lexer, &name), "'%%%.*s' is defined twice", TEXT_ARG(name.text));
    *mention = NULL;
    return index;
}

uint32_t parse_local_name(BodyParser *body, NameRole role) {
    if (body->lexer->token.kind != TOKEN_LOCAL) unexpected(body->lexer, "a label");
    uint32_t index = index_of(body, &body->lexer->token, role);
    advance(body->lexer);
    return index;
}

BlockId parse_label_operand(BodyParser *body) {
    if (!accept_word(body->lexer, "label")) unexpected(body->lexer, "'label'");
    return parse_local_name(body, NAMES_LABEL);
}

void parse_successor(BodyParser *body) {
    BlockId label = parse_label_operand(body);
    PUSH(body->parser.arena, body->successors, label);
}

void parse_successor_list(BodyParser *body) {
    expect(body->lexer, '[');
    for (uint64_t i = 0; next_in_list(body->lexer, ']', i); i++) parse_successor(body);
}

Operand parse_operand_of(BodyParser *body, SourceType *type) {
    if (body->lexer->token.kind != TOKEN_LOCAL)
        return front_constant(&body->front, parse_constant(&body->parser, type));
    /* An error about the local points at its name, and any later one at the instruction again. */
    Trap *trap = body->front.trap;
    const char *instruction = trap->position;
    trap->position = body->lexer->token.start;
    Operand operand = front_use(&body->front, parse_local_name(body, NAMES_VALUE), type);
    front_check_type(&body->front, operand, type);
    trap->position = instruction;
    return operand;
}

/* The token names a node. Where that holds branch weights, they go to the instruction that was just built. */
static void parse_weights(BodyParser *body) {
    const TextModule *text = body->parser.text;
    if (body->lexer->token.kind != TOKEN_METADATA) return;
    uint32_t found = find_name(&text->metadata_names, &body->lexer->token);
    if (!found) return;
    Lexer node;
    start_lexer(&node, body->parser.arena, text->module->input, text->metadata.items[found - 1]);
    bool starts_with_string = accept(&node, '!') && accept(&node, '{') && accept(&node, '!');
    if (!starts_with_string || !text_is(node.token.text, "branch_weights")) return;
    IndexVector weights = {0};
    for (; node.token.kind != '}' && node.token.kind != TOKEN_END; advance(&node)) {
        uint64_t weight = 0;
        if (node.token.kind != TOKEN_NUMBER) continue;
        bool is_negative = text_strip(&node.token.text, "-");
        text_to_number(node.token.text, 10, &weight);
        PUSH(body->parser.arena, weights, (uint32_t)(is_negative ? -weight : weight));
    }
    front_weigh(&body->front, body->front.builder.function->insts.count - 1, weights.items, weights.count);
}

/* The id of the node that the token names, or 0. */
static MetadataId named_node(const BodyParser *body) {
    const Token *token = &body->lexer->token;
    return token->kind == TOKEN_METADATA ? find_name(&body->parser.text->metadata_names, token) : 0;
}

/* An instruction's attachments may be passed before it is built, so these wait for the end of its statement. */
static void apply_hints(BodyParser *body, Value first_new) {
    const Function *function = body->front.builder.function;
    Inst *last = inst_of(function, function->insts.count - 1);
    MetadataTable members = {0};
    Parser parser = {.arena = body->parser.arena, .text = body->parser.text, .members = &members};
    const NodeSource nodes = {parse_node_by_id, &parser, parser.text->metadata.count, parser.text->reader.tags};
    if (body->access_node && function->insts.count > first_new) read_access_tag(&nodes, body->access_node, last);
    if (body->loop_node) read_loop_hints(&nodes, body->loop_node, last);
    body->access_node = body->loop_node = 0;
}

/* Passes a kind and its node, as in "!prof !3". */
static void parse_instruction_attachment(BodyParser *body) {
    const Function *function = body->front.builder.function;
    Lexer *lexer = body->lexer;
    Text kind = lexer->token.text;
    bool is_profile = function->optimizes && text_is(kind, "prof");
    bool is_location = function->debug && text_is(kind, "dbg");
    if (!is_location && is_refused(&metadata_kinds, kind)) refuse_metadata(trap_at(lexer, &lexer->token), kind);
    advance(lexer);
    if (is_profile) parse_weights(body);
    if (function->awaits_optimizer && text_is(kind, "tbaa")) body->access_node = named_node(body);
    if (function->awaits_optimizer && text_is(kind, "llvm.loop")) body->loop_node = named_node(body);
    if (is_location)
        parse_debug_location(body);
    else
        skip_metadata(&body->parser);
}

bool instruction_continues(BodyParser *body) {
    while (accept(body->lexer, ',')) {
        if (body->lexer->token.kind != TOKEN_METADATA) return true;
        parse_instruction_attachment(body);
    }
    return false;
}

static void start_labelled_block(BodyParser *body, Token label) {
    uint32_t index = define_name(body, label, NAMES_LABEL);
    front_start_block(&body->front);
    EXTEND_TO(body->parser.arena, body->label_blocks, index);
    body->label_blocks.items[index] = body->front.builder.block;
}

/* An instruction, with the name of its result before it and its attachments after it. */
static void parse_statement(BodyParser *body) {
    Lexer *lexer = body->lexer;
    Token name = {.start = lexer->token.start};
    if (!body->front.in_block) start_labelled_block(body, name);
    if (lexer->token.kind == TOKEN_LOCAL) {
        name = lexer->token;
        advance(lexer);
        expect(lexer, '=');
    }
    Value first_new = body->front.builder.function->insts.count;
    Operand result = parse_body_instruction(body);
    if (instruction_continues(body)) unexpected(lexer, "a metadata attachment");
    if (body->access_node || body->loop_node) apply_hints(body, first_new);
    if (body->front.builder.function->debug) finish_located_statement(body);
    if (result.value)
        front_define(&body->front, define_name(body, name, NAMES_VALUE), result);
    else if (name.kind != TOKEN_END)
        fail(trap_at(lexer, &name), "this instruction gives no value to name");
}

/* As in "#dbg_value(i32 %x, !10, !DIExpression(), !12)". */
static void parse_debug_record(BodyParser *body) {
    int kind = body->front.builder.function->debug ? binding_kind(body->lexer->token.text) : -1;
    if (kind < 0) {
        skip_through_brackets(body->lexer, '(');
        return;
    }
    if (!body->front.in_block) start_labelled_block(body, (Token){.start = body->lexer->token.start});
    advance(body->lexer);
    parse_debug_binding(body, (BindingKind)kind);
    finish_located_statement(body);
}

static void require_defined(BodyParser *body, NameRole role) {
    FOR_EACH(mention, body->mentions[role]) {
        if (!*mention) continue;
        start_lexer(body->lexer, body->parser.arena, body->front.module->input, *mention);
        fail(trap_at(body->lexer, &body->lexer->token), "'%%%.*s' is not defined", TEXT_ARG(body->lexer->token.text));
    }
}

/* The node of !func_sanitize holds two constants, which UBSan reads from just before the function. */
static void parse_checked_type(BodyParser *body, const char *mention) {
    const TextModule *text = body->parser.text;
    start_lexer(body->lexer, body->parser.arena, text->module->input, mention);
    MetadataId id = body->lexer->token.is_numbered ? parse_node_id(&body->parser) : 0;
    if (id) start_lexer(body->lexer, body->parser.arena, text->module->input, text->metadata.items[id - 1]);
    expect(body->lexer, '!');
    expect(body->lexer, '{');
    for (unsigned part = 0; part < 2 && next_in_list(body->lexer, '}', part); part++)
        body->front.builder.function->checked_type[part] = parse_typed_constant(&body->parser);
}

void read_text_body(const Reader *reader, Function *function) {
    const TextModule *text = (const TextModule *)reader;
    const Global *global = function->global;
    assert(global->body_start < text->bodies.count);
    const TextBody *source = &text->bodies.items[global->body_start];
    BodyParser body = {.parser = {.arena = function->arena, .text = text},
                       .lexer = &body.parser.lexer,
                       .low_numbers = global->body_size + global->type->count};
    Lexer *lexer = body.lexer;
    front_begin(&body.front, function, global->body_size / BITCODE_BYTES_PER_INSTRUCTION);
    start_debug(function, global->subprogram);
    RESERVE(function->arena, body.numbered, body.front.locals.capacity);
    RESERVE(function->arena, body.mentions[NAMES_VALUE], body.front.locals.capacity);
    if (source->checked_type) parse_checked_type(&body, source->checked_type);
    start_lexer(lexer, function->arena, text->module->input, source->start + 1);
    for (uint32_t i = 0; i < global->type->count; i++) define_name(&body, source->parameters[i], NAMES_VALUE);
    while (lexer->token.kind != '}') {
        trap_at(lexer, &lexer->token);
        if (lexer->token.kind == TOKEN_LABEL) {
            start_labelled_block(&body, lexer->token);
            advance(lexer);
        } else if (lexer->token.kind == TOKEN_HASH) {
            parse_debug_record(&body);
        } else if (at_word(lexer, "uselistorder")) {
            skip_through_brackets(lexer, '{');
        } else {
            parse_statement(&body);
        }
    }
    require_defined(&body, NAMES_VALUE);
    require_defined(&body, NAMES_LABEL);
    assert(body.label_blocks.count == body.mentions[NAMES_LABEL].count);
    trap_at(lexer, &lexer->token);
    front_renumber_blocks(&body.front, body.label_blocks.items);
    front_finish(&body.front);
}
