/* Builds the tree of DWARF's entries, and the sections beside it. An entry is made first, so that others can name it,
 * and gets all its attributes later, in one go. */
#pragma once
#include "dwarf/dwarf.h"
#include "dwarf/trace.h"

typedef uint32_t DieId; /* 0 is none */
enum { UNIT_DIE = 1 };  /* that of the compile unit, which is made first */

/* A debugging information entry. */
typedef struct Die {
    uint16_t tag;
    uint32_t shape; /* its tag, attributes and forms: an index of `shapes` plus 1, or 0 until it is filled */
    uint32_t first_byte, size, first_fixup, fixup_count; /* of its values, in `attributes` */
    DieId parent, first_child, last_child, next;
    uint32_t offset; /* in its unit, once that is laid out */
} Die;

/* The size of a length or of an offset into a section, in 32-bit DWARF. */
enum { OFFSET_SIZE = 4 };
enum { SIGNATURE_SIZE = 8, TABLE_HEADER_SIZE = 8 };

/* The bounds of an array need a type, and the input names none. */
#define INDEX_TYPE_NAME "__ARRAY_SIZE_TYPE__"

/* An entry that an index may list. */
typedef struct NamedDie {
    MetadataId node;
    DieId die;
    bool has_code, is_in_type_unit;
} NamedDie;

/* The abbreviations of a shape: without children, and with them. Each is 0 until it is needed. */
typedef struct ShapeCodes {
    uint32_t leaf, parent;
} ShapeCodes;

typedef struct PendingDie {
    MetadataId node;
    DieId die;
} PendingDie;

/* A section as it grows. Its start is a label of the emitter. */
typedef struct DebugSection {
    Buffer bytes;
    FixupVector fixups;
    uint32_t label;
    IndexVector lists; /* the offsets of those that are named by their index */
} DebugSection;

typedef struct Writer {
    Emitter *e;
    Arena *arena;
    const Module *module;
    const MetadataTable *table;
    Unit *const *units;
    unsigned version, address_size;
    unsigned language;
    bool states_prototypes; /* the language is C, where a function may have none */
    bool is_split;          /* what is written now will not pass through the linker, so it can have no relocations */
    bool has_type_units, has_index;
    DebugSection abbreviations, strings, lines, ranges, locations, macros;

    DebugSection addresses;
    Map address_indices;         /* plus 1 */
    IndexVector indexed_strings; /* their offsets */

    MetadataId unit_type;   /* that the unit at hand is for, or 0 */
    IndexVector unit_types; /* those that have a stub */
    Map listed_types;       /* the same, by their identifiers */

    VECTOR(NamedDie) named;

    VECTOR(Die) dies;
    DieId root;              /* of the unit at hand. Earlier entries are those of other units. */
    DebugSection attributes; /* of all entries. A fixup without a target holds an entry in its addend. */
    DieId filling;           /* the entry that attributes are added to */
    Buffer shape;            /* its shape so far */
    Map shape_ids;
    TextVector shapes;
    VECTOR(ShapeCodes) codes; /* of each shape */
    uint32_t code_count;
    /* One word for each node, whose kind says which of these it is. */
    union {
        DieId *entries;
        uint32_t *string_offsets; /* of a string: in .debug_str, or if that is split its index; plus 1 */
        uint32_t *is_met;         /* of a macro file that is being written, or a global's expression that is listed */
    };
    uint8_t *node_traits;        /* of each node */
    VECTOR(PendingDie) pending;  /* entries that lack their attributes */
    uint32_t *first_expressions; /* of each variable's node: an index into `expressions`, plus 1 */
    VECTOR(struct StaticExpression) expressions;
    DieId index_type; /* of every array, once a unit has one */
    unsigned depth;   /* of the recursion through scopes */
} Writer;

/* Where a global variable is, or a part of it. */
typedef struct StaticExpression {
    Ref global;
    MetadataId expression;
    uint32_t next;
} StaticExpression;

/* The traits of a node: a subprogram that has an abstract entry, and a block that holds more than variables. */
enum { NODE_IS_ABSTRACT = 1, NODE_HAS_ENTITIES = 2 };

/* DWARF's strings end at their first zero. */
static inline Text up_to_zero(Text text) { return (Text){text.data, text.size ? strnlen(text.data, text.size) : 0}; }

/* Null for a global that is no function with debug information and code. */
static inline const DebugSummary *summary_with_code(const Writer *w, GlobalId id) {
    const DebugSummary *summary = w->units[id] ? w->units[id]->debug : NULL;
    return summary && summary->ranges.count ? summary : NULL;
}

static inline void offer_to_index(Writer *w, MetadataId node, DieId die, bool has_code) {
    if (w->has_index) PUSH(w->arena, w->named, (NamedDie){node, die, has_code, w->unit_type != 0});
}

/* sections.c. Where the writer is split, a name gets ".dwo" at its end. */
DebugSection new_debug_section(const Writer *w);
/* For ranges or locations. */
DebugSection new_list_section(const Writer *w);
SectionSpec debug_section_named(const Writer *w, const char *name);
SectionSpec section_of_strings(const Writer *w);
LinkValue offset_into(const Writer *w, const DebugSection *section, uint32_t offset);
/* Sets the length that the section starts with, now that it is complete. */
void set_unit_length(DebugSection *section);
void emit_debug_section(Writer *w, const DebugSection *section, SectionSpec spec);
void emit_unless_empty(Writer *w, const DebugSection *section, const char *name);
void emit_list_section(Writer *w, DebugSection *section, const char *old_name, const char *name);
void emit_strings(Writer *w);
/* In the table of addresses, to which it is added if need be. `relocation` is 0 for a plain address. */
uint32_t index_of_address(Writer *w, LinkValue address, unsigned relocation);
/* Hashes one more text into a signature, which starts as 0. */
uint64_t extend_signature(uint64_t signature, Text text);

/* dies.c */
/* Makes the root of a new unit, and starts to fill it. */
void start_dwarf_unit(Writer *w, unsigned tag);
/* These make the parent's last child, and its first. */
DieId new_die(Writer *w, unsigned tag, DieId parent);
DieId new_first_die(Writer *w, unsigned tag, DieId parent);
/* The attributes that are added next belong to this entry. */
void fill_die(Writer *w, DieId die);
/* The caller then appends the value to `attributes`. */
void add_form(Writer *w, unsigned attribute, unsigned form);
void add_number(Writer *w, unsigned attribute, uint64_t number);
void add_signed(Writer *w, unsigned attribute, int64_t number);
/* Each of these adds nothing for a value that is false, null, zero or empty. */
void add_flag(Writer *w, unsigned attribute, bool is_set);
void add_nonzero(Writer *w, unsigned attribute, uint64_t number);
void add_text(Writer *w, unsigned attribute, const Metadata *node, unsigned field);
void add_reference(Writer *w, unsigned attribute, DieId die);
void add_expression(Writer *w, unsigned attribute, Text expression);
/* A string that stands in the entry itself. */
void add_string(Writer *w, unsigned attribute, Text text);
void add_section_offset(Writer *w, unsigned attribute, LinkValue offset);
/* The list of ranges or locations that the caller is about to append to that section. */
void add_next_list(Writer *w, unsigned attribute, DebugSection *section);
void put_link_value(DebugSection *section, LinkValue value, unsigned size);
void put_terminated(Buffer *out, Text text);
/* Encodes the unit at hand, and adds to `abbreviations`. Only some kinds of unit have a signature, and a type. */
DebugSection lay_out_dies(Writer *w, unsigned kind, uint64_t signature, DieId type);

/* type_units.c */
/* Whether the node is only a stub in the unit at hand. */
bool is_in_type_unit(const Writer *w, MetadataId id);
void describe_stub(Writer *w, MetadataId id);
void write_type_units(Writer *w, Module *module);

/* indexes.c: each is for the unit that the linker sees. */
void write_name_table(Writer *w, const DebugSection *unit);
void write_public_names(Writer *w, const DebugSection *unit, bool has_kinds);
void write_address_ranges(Writer *w, const DebugSection *unit);

/* entities.c and types.c */
/* The entry of a node, which is made if need be; 0 for a node that has none. */
DieId die_of(Writer *w, MetadataId id);
/* Gives their attributes to the entries that die_of has made. */
void fill_pending(Writer *w);
/* A reference to the entry of the node in that field, if it has one. */
void add_link(Writer *w, unsigned attribute, const Metadata *node, unsigned field);
/* The line is the field after the file. */
void add_source(Writer *w, const Metadata *node, unsigned file_field);
void add_flags(Writer *w, uint64_t flags);
void add_constant(Writer *w, unsigned attribute, const Metadata *value, const Metadata *type);
void adopt_members(Writer *w, const Metadata *list, DieId parent);
void add_parameter_types(Writer *w, const Metadata *type, DieId parent);
void describe_subprogram(Writer *w, const Metadata *node, DieId die);
void describe_local(Writer *w, const Metadata *node);
unsigned tag_of(const Writer *w, const Metadata *node);
MetadataId scope_of(const Writer *w, const Metadata *node);
void describe_type(Writer *w, const Metadata *node, DieId die);

/* code.c: the entries of functions. All are made before any is filled. */
DieId *make_function_dies(Writer *w, const DebugSummary *summary);
void fill_function_dies(Writer *w, GlobalId function, const DieId *dies);
LinkValue address_of(const Writer *w, GlobalId function, CodePoint point);
LinkValue size_of_range(const Writer *w, GlobalId function, CodeRange range);
/* Adds a range to the list that ends the section. */
void put_range(Writer *w, GlobalId function, CodeRange range);
void end_list(Writer *w, DebugSection *section);
