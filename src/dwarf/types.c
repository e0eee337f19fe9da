/* Describes types and their members. */
#include "dwarf/writer.h"

/* A size or an offset, in bits. Newer LLVM holds it in a node, which need not be a constant; then it counts as 0. */
static uint64_t bits_in(const MetadataTable *table, const Metadata *node, unsigned field) {
    int64_t number = 0;
    if (!(number_in(node, 0) & (node->kind == MD_COMPOSITE_TYPE ? COMPOSITE_SIZE_IS_NODE : SIZE_IS_NODE)))
        return number_in(node, field);
    return metadata_integer(node_in(table, node, field), &number) ? (uint64_t)number : 0;
}

uint64_t bits_of_aggregate(const MetadataTable *table, const Metadata *type) {
    for (unsigned depth = 0; depth < MAX_NESTING && type->kind == MD_DERIVED_TYPE; depth++) {
        if (bits_in(table, type, TYPE_SIZE)) return 0; /* a pointer, where a typedef or a qualifier has no size */
        type = node_in(table, type, TYPE_BASE);
    }
    return type->kind == MD_COMPOSITE_TYPE ? bits_in(table, type, TYPE_SIZE) : 0;
}

static bool is_signed_type(const Writer *w, const Metadata *type) {
    for (unsigned depth = 0; depth < MAX_NESTING && (type->kind == MD_DERIVED_TYPE || type->kind == MD_COMPOSITE_TYPE);
         depth++) {
        if (number_in(type, TYPE_TAG) == DW_TAG_POINTER) return false;
        type = node_in(w->table, type, TYPE_BASE);
    }
    return type->kind == MD_BASIC_TYPE &&
           (number_in(type, BASIC_ENCODING) == DW_ATE_SIGNED || number_in(type, BASIC_ENCODING) == DW_ATE_SIGNED_CHAR);
}

static void add_block(Writer *w, unsigned attribute, const void *bytes, size_t size) {
    add_form(w, attribute, DW_FORM_BLOCK1);
    put_byte(&w->attributes.bytes, (unsigned)size);
    put_bytes(&w->attributes.bytes, bytes, size);
}

static void add_integer(Writer *w, unsigned attribute, uint64_t value, uint64_t bits, bool is_signed) {
    if (is_signed) {
        add_signed(w, attribute, sign_extend(value, MAX(bits, 1)));
        return;
    }
    add_form(w, attribute, DW_FORM_UDATA);
    put_uleb128(&w->attributes.bytes, value & low_mask(bits));
}

void add_constant(Writer *w, unsigned attribute, const Metadata *value, const Metadata *type) {
    int64_t number = 0;
    Type held = value->kind == MD_CONSTANT && value->constant->type ? value->constant->type->type : TYPE_VOID;
    if (!is_simple(held) || is_vector(held)) return;
    if (metadata_integer(value, &number))
        add_integer(w, attribute, (uint64_t)number, type_bits(held), is_int(held) && is_signed_type(w, type));
    else if (value->constant->kind == CONSTANT_BYTES && store_size(held) <= UINT8_MAX)
        add_block(w, attribute, value->constant->bytes, store_size(held));
}

static void describe_enumerator(Writer *w, const Metadata *node) {
    uint64_t words[] = {number_in(node, ENUMERATOR_WORDS), number_in(node, ENUMERATOR_WORDS + 1)};
    add_text(w, DW_AT_NAME, node, ENUMERATOR_NAME);
    if (number_in(node, ENUMERATOR_BITS) > 64 && (words[1] || words[0] >> 63))
        add_block(w, DW_AT_CONSTANT, words, sizeof words);
    else
        add_integer(w, DW_AT_CONSTANT, words[0], number_in(node, ENUMERATOR_BITS),
                    !(number_in(node, 0) & ENUMERATOR_IS_UNSIGNED));
}

/* A negative count stands for an unknown one, and a lower bound of 0 goes without saying. */
static bool is_worth_stating(unsigned attribute, int64_t bound) {
    if (attribute == DW_AT_COUNT) return bound >= 0;
    return attribute != DW_AT_LOWER_BOUND || bound != 0;
}

/* A bound is a number, a variable or an expression. */
static void add_bound(Writer *w, unsigned attribute, const Metadata *node, unsigned field) {
    const Metadata *bound = node_in(w->table, node, field);
    Buffer expression = {.arena = w->arena};
    int64_t number = 0;
    if (metadata_integer(bound, &number)) {
        if (is_worth_stating(attribute, number)) add_signed(w, attribute, number);
    } else if (bound->kind != MD_EXPRESSION) {
        add_link(w, attribute, node, field);
    } else if (put_operations(&expression, expression_of_node(bound), 8 * w->address_size)) {
        add_expression(w, attribute, buffer_text(&expression));
    }
}

static void describe_subrange(Writer *w, const Metadata *node) {
    if (w->index_type < w->root) w->index_type = new_die(w, DW_TAG_BASE_TYPE, w->root);
    add_reference(w, DW_AT_TYPE, w->index_type);
    add_bound(w, DW_AT_LOWER_BOUND, node, SUBRANGE_LOWER);
    add_bound(w, DW_AT_COUNT, node, SUBRANGE_COUNT);
    add_bound(w, DW_AT_UPPER_BOUND, node, SUBRANGE_UPPER);
    add_bound(w, DW_AT_BYTE_STRIDE, node, SUBRANGE_STRIDE);
}

/* The distance to a virtual base is in the object's table, so many bytes before where that points. */
static void add_virtual_base(Writer *w, uint64_t bytes) {
    Buffer place = {.arena = w->arena};
    put_bytes(&place, (uint8_t[]){DW_OP_DUP, DW_OP_DEREF, DW_OP_CONSTU}, 3);
    put_uleb128(&place, bytes);
    put_bytes(&place, (uint8_t[]){DW_OP_MINUS, DW_OP_DEREF, DW_OP_PLUS}, 3);
    add_expression(w, DW_AT_MEMBER_LOCATION, buffer_text(&place));
    add_number(w, DW_AT_VIRTUALITY, DW_VIRTUALITY_VIRTUAL);
}

static void place_member(Writer *w, const Metadata *node) {
    uint64_t flags = number_in(node, TYPE_FLAGS);
    uint64_t offset = bits_in(w->table, node, TYPE_OFFSET);
    if (flags & DI_STATIC_MEMBER) {
        add_flag(w, DW_AT_EXTERNAL, true);
        add_flag(w, DW_AT_DECLARATION, true);
        add_constant(w, DW_AT_CONSTANT, node_in(w->table, node, TYPE_EXTRA), node_in(w->table, node, TYPE_BASE));
    } else if (flags & DI_VIRTUAL) {
        add_virtual_base(w, offset);
    } else if (flags & DI_BIT_FIELD) {
        add_number(w, DW_AT_BIT_SIZE, bits_in(w->table, node, TYPE_SIZE));
        add_number(w, DW_AT_BIT_OFFSET, offset);
    } else {
        add_number(w, DW_AT_MEMBER_LOCATION, offset / 8);
    }
}

/* A member of a variant part stands in a variant, which has the value that selects it. */
static void describe_variant(Writer *w, const Metadata *member, DieId variant) {
    const Metadata *discriminator = node_in(w->table, node_in(w->table, member, TYPE_SCOPE), TYPE_DISCRIMINATOR);
    fill_die(w, variant);
    add_constant(w, DW_AT_DISCRIMINANT_VALUE, node_in(w->table, member, TYPE_EXTRA),
                 node_in(w->table, discriminator, TYPE_BASE));
}

static void describe_derived(Writer *w, const Metadata *node, DieId die) {
    uint64_t tag = number_in(node, TYPE_TAG);
    uint64_t flags = number_in(node, TYPE_FLAGS);
    bool is_member = tag == DW_TAG_MEMBER || tag == DW_TAG_INHERITANCE || tag == DW_TAG_VARIABLE;
    add_link(w, tag == DW_TAG_FRIEND ? DW_AT_FRIEND : DW_AT_TYPE, node, TYPE_BASE);
    add_flags(w, is_member ? flags : flags & DI_ACCESS);
    if (is_member) place_member(w, node);
    if (tag == DW_TAG_MEMBER_POINTER) add_link(w, DW_AT_CONTAINING_TYPE, node, TYPE_EXTRA);
    if (tag == DW_TAG_TEMPLATE_ALIAS) adopt_members(w, node_in(w->table, node, TYPE_EXTRA), die);
    DieId parent = w->dies.items[die].parent;
    if (w->dies.items[parent].tag == DW_TAG_VARIANT) describe_variant(w, node, parent);
}

/* An array's size follows from its bounds. Of mere declarations, only that of an enumeration can have one. */
static bool states_size(uint64_t tag, uint64_t flags, uint64_t size) {
    if (tag == DW_TAG_ARRAY) return flags & DI_VECTOR;
    if (tag == DW_TAG_VARIANT_PART) return false;
    return !(flags & DI_DECLARATION) || (size && tag == DW_TAG_ENUMERATION);
}

static void describe_composite(Writer *w, const Metadata *node, DieId die) {
    uint64_t flags = number_in(node, TYPE_FLAGS);
    uint64_t size = bits_in(w->table, node, TYPE_SIZE) / 8;
    add_link(w, DW_AT_TYPE, node, TYPE_BASE);
    if (states_size(number_in(node, TYPE_TAG), flags, size)) add_number(w, DW_AT_BYTE_SIZE, size);
    add_flags(w, flags);
    if (flags & DI_BY_VALUE)
        add_number(w, DW_AT_CONVENTION, DW_CC_BY_VALUE);
    else if (flags & DI_BY_REFERENCE)
        add_number(w, DW_AT_CONVENTION, DW_CC_BY_REFERENCE);
    add_link(w, DW_AT_CONTAINING_TYPE, node, TYPE_TABLE_HOLDER);
    if (number_in(node, TYPE_DISCRIMINATOR)) add_reference(w, DW_AT_DISCRIMINANT, w->dies.items[die].first_child);
    adopt_members(w, node_in(w->table, node, TYPE_TEMPLATE), die);
}

void describe_type(Writer *w, const Metadata *node, DieId die) {
    switch (node->kind) {
    case MD_ENUMERATOR: describe_enumerator(w, node); return;
    case MD_SUBRANGE: describe_subrange(w, node); return;
    case MD_BASIC_TYPE:
        add_text(w, DW_AT_NAME, node, BASIC_NAME);
        add_nonzero(w, DW_AT_ENCODING, number_in(node, BASIC_ENCODING));
        if (number_in(node, BASIC_TAG) == DW_TAG_BASE_TYPE)
            add_number(w, DW_AT_BYTE_SIZE, (bits_in(w->table, node, BASIC_SIZE) + 7) / 8);
        return;
    case MD_SUBROUTINE_TYPE: {
        const Metadata *types = node_in(w->table, node, SUBROUTINE_TYPES);
        add_link(w, DW_AT_TYPE, types, 0);
        bool is_unprototyped = types->count == 2 && !number_in(types, 1); /* a result, and then only `...` */
        add_flag(w, DW_AT_PROTOTYPED, w->states_prototypes && !is_unprototyped);
        add_flags(w, number_in(node, SUBROUTINE_FLAGS) & (DI_LVALUE | DI_RVALUE));
        add_parameter_types(w, node, die);
        return;
    }
    default:
        add_text(w, DW_AT_NAME, node, TYPE_NAME);
        add_source(w, node, TYPE_FILE);
        add_nonzero(w, DW_AT_ALIGNMENT, number_in(node, TYPE_ALIGNMENT) / 8);
        if (node->kind == MD_DERIVED_TYPE)
            describe_derived(w, node, die);
        else
            describe_composite(w, node, die);
    }
}
