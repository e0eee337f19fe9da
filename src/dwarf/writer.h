/* Builds the tree of DWARF's entries, and the sections beside it. An entry is made first, so that others can name it,
 * and gets all its attributes later, in one go. */
#pragma once
#include "dwarf/dwarf.h"
#include "dwarf/trace.h"

typedef uint32_t DieId; /* 0 is none */
enum { UNIT_DIE = 1 };

/* A debugging information entry. */
typedef struct Die {
    uint16_t tag;
    uint32_t shape; /* its tag, attributes and forms: an index of `shapes` plus 1, or 0 until it is filled */
    uint32_t first_byte, size, first_fixup, fixup_count; /* of its values, in `attributes` */
    DieId parent, first_child, last_child, next;
    uint32_t offset; /* in .debug_info, once that is laid out */
} Die;

/* The size of a length or of an offset into a section, in 32-bit DWARF. */
enum { OFFSET_SIZE = 4 };

typedef struct PendingDie {
    MetadataId node;
    DieId die;
} PendingDie;

/* A section as it grows. Its start is a label of the emitter. */
typedef struct DebugSection {
    Buffer bytes;
    FixupVector fixups;
    uint32_t label;
} DebugSection;

typedef struct Writer {
    Emitter *e;
    Arena *arena;
    const Module *module;
    const MetadataTable *table;
    Unit *const *units;
    unsigned version, address_size;
    bool states_prototypes; /* the language is C, where a function may have none */
    DebugSection info, abbreviations, strings, lines, ranges, locations, macros;
    VECTOR(Die) dies;
    DebugSection attributes; /* of all entries. A fixup without a target holds an entry in its addend. */
    DieId filling;           /* the entry that attributes are added to */
    Buffer shape;            /* its shape so far */
    Map shape_ids;
    TextVector shapes;
    /* One word for each node, whose kind says which of these it is. */
    union {
        DieId *entries;
        uint32_t *string_offsets; /* of a string: in .debug_str, plus 1 */
        uint32_t *is_met;         /* of a macro file that is being written, or a global's expression that is listed */
    };
    uint8_t *node_traits;        /* of each node */
    VECTOR(PendingDie) pending;  /* entries that lack their attributes */
    uint32_t *first_expressions; /* of each variable's node: an index into `expressions`, plus 1 */
    VECTOR(struct StaticExpression) expressions;
    DieId index_type; /* of every array */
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

/* dies.c */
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
/* The present end of that section. */
void add_offset(Writer *w, unsigned attribute, const DebugSection *section);
void put_link_value(DebugSection *section, LinkValue value, unsigned size);
/* Sets the length that the section starts with, now that it is complete. */
void set_unit_length(DebugSection *section);
/* Fills `info` and `abbreviations`. */
void lay_out_dies(Writer *w);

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
void describe_type(Writer *w, const Metadata *node, DieId die);

/* code.c: the entries of functions. All are made before any is filled. */
DieId *make_function_dies(Writer *w, const DebugSummary *summary);
void fill_function_dies(Writer *w, GlobalId function, const DieId *dies);
LinkValue address_of(const Writer *w, GlobalId function, CodePoint point);
/* Adds a range to the list that ends the section. */
void put_range(Writer *w, GlobalId function, CodeRange range);
void end_list(Writer *w, DebugSection *section);
