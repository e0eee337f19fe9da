/* Looks at a variable's initializer to say what kind of content it is: zeros or not, constant or relocated, and whether
 * the linker may merge it with equal ones. */
#include "code/object_format.h"

/* What an initializer holds, at any depth. */
typedef struct Traits {
    bool has_nonzero;
    bool has_address;  /* which the loader may have to fill in */
    bool has_distance; /* between two addresses, which the linker computes */
} Traits;

static bool is_fixed_by_linker(const Module *module, Ref ref) {
    return ref.kind == REF_LABEL || ref.modifier == LOCAL_EQUIVALENT ||
           (ref.kind == REF_GLOBAL && is_near(module_global(module, ref.owner)));
}

static bool is_fixed_distance(Trap *trap, const Module *module, const Constant *constant) {
    if (constant->kind != CONSTANT_OP || constant->op != OP_SUB || is_vector(constant->type->type)) return false;
    LinkValue value = evaluate_constant(trap, constant);
    return is_fixed_by_linker(module, value.plus) && is_fixed_by_linker(module, value.minus);
}

/* How many bytes a CONSTANT_BYTES holds. */
static size_t held_size(const Constant *constant) {
    const SourceType *type = constant->type;
    if (constant->count) return (size_t)constant->count * lane_bytes(type->element->type);
    return is_simple(type->type) ? lane_bytes(type->type) : 0;
}

/* Whether the constant may be other than zero, leaving aside the members of a list. An expression is taken to be. */
static bool is_nonzero_itself(const Constant *constant) {
    if (constant->kind == CONSTANT_SMALL) return constant->small;
    if (constant->kind != CONSTANT_BYTES) return constant->kind >= CONSTANT_GLOBAL;
    size_t size = held_size(constant);
    for (size_t i = 0; i < size; i++)
        if (constant->bytes[i]) return true;
    return false;
}

/* Stops at the first address, after which nothing else changes the content. */
static void inspect(Trap *trap, const Module *module, const Constant *constant, Traits *traits, unsigned depth) {
    if (depth > MAX_NESTING) fail(trap, "a constant holds itself, or nests more than %d deep", MAX_NESTING);
    if (constant->kind == CONSTANT_GLOBAL) traits->has_address = true;
    if (!traits->has_nonzero) traits->has_nonzero = is_nonzero_itself(constant);
    if (is_fixed_distance(trap, module, constant)) {
        traits->has_distance = true;
        return;
    }
    if (!constant->operands) return;
    for (uint32_t i = 0; i < constant->count && !traits->has_address; i++)
        inspect(trap, module, constant->operands[i], traits, depth + 1);
}

static Traits traits_of(Trap *trap, const Module *module, const Global *global) {
    Traits traits = {0};
    inspect(trap, module, global->value, &traits, 0);
    return traits;
}

/* Whether the linker may let the variable share its bytes with others, in entries of that size. */
static bool may_merge(const Global *global, uint64_t entry_size) {
    return global->is_constant && global->has_unnamed_address && has_local_linkage(global) && !global->tls_model &&
           !global->comdat && !global->is_associated && !global->is_excluded &&
           MAX(global->alignment, global->type->alignment) <= entry_size;
}

/* The characters before the first that is zero, or that is no plain number. */
static uint64_t string_length(const Constant *string, unsigned width) {
    uint64_t length = 0;
    if (string->kind == CONSTANT_BYTES) {
        while (length < string->count && load_little(string->bytes + length * width, width)) length++;
    } else if (string->kind == CONSTANT_LIST) {
        for (; length < string->count; length++) {
            const Constant *character = string->operands[length];
            if (character->kind != CONSTANT_SMALL || !character->small) break;
        }
    }
    return length;
}

static bool is_zero_number(const Constant *constant) {
    return constant->kind == CONSTANT_ZERO || (constant->kind == CONSTANT_SMALL && !constant->small);
}

/* Characters of 1, 2 or 4 bytes, of which only the last is zero. */
static bool is_mergeable_string(const Global *global) {
    const Constant *value = global->value;
    if (value->type->shape != SHAPE_ARRAY) return false;
    Type character = value->type->element->type;
    if (character != TYPE_I8 && character != TYPE_I16 && character != TYPE_I32) return false;
    unsigned width = lane_bytes(character);
    if (!may_merge(global, width)) return false;
    uint64_t length = string_length(value, width);
    if ((length + 1) * width != value->type->size) return false;
    if (value->kind == CONSTANT_LIST) return length < value->count && is_zero_number(value->operands[length]);
    return value->kind == CONSTANT_BYTES || value->kind == CONSTANT_ZERO;
}

bool is_mergeable_constant(Trap *trap, const Module *module, const Global *global) {
    enum { SMALLEST_ENTRY = 4, LARGEST_ENTRY = 32 };
    uint64_t size = global->type->size;
    if (size < SMALLEST_ENTRY || size > LARGEST_ENTRY || !is_power_of_two(size)) return false;
    if (!may_merge(global, size)) return false;
    Traits traits = traits_of(trap, module, global);
    return !traits.has_address && !traits.has_distance;
}

/* Whether the variable takes no room in the file. Zeros in a stated section do, unless it is meant for zeros. */
static bool takes_no_room(Trap *trap, const Module *module, const Global *global, bool is_zero) {
    if (!global->section.size) return is_zero;
    bool holds_only_zeros = object_format(module)->section_named(global->section).type == SECTION_ZEROS;
    if (holds_only_zeros && !is_zero)
        fail(trap, "'@%.*s' is not zero, but its section holds only zeros", TEXT_ARG(global->name));
    return is_zero && (holds_only_zeros || text_equal(global->section, pragma_section(global, "bss-section")));
}

Content content_of(Trap *trap, const Module *module, const Global *global) {
    if (global->kind == GLOBAL_FUNCTION) return CONTENT_CODE;
    if (is_mergeable_string(global)) return CONTENT_STRING;
    Traits traits = traits_of(trap, module, global);
    bool is_zero = takes_no_room(trap, module, global, !traits.has_nonzero);
    if (global->tls_model) return is_zero ? CONTENT_THREAD_ZERO : CONTENT_THREAD_DATA;
    if (!global->is_constant) return is_zero ? CONTENT_ZERO : CONTENT_DATA;
    if (!traits.has_address) return CONTENT_CONSTANT;
    /* Without PIC the linker fills in the addresses, so a section that the source chose can stay read-only. */
    bool is_placed = global->section.size || pragma_section(global, "rodata-section").size ||
                     pragma_section(global, "relro-section").size;
    return is_placed && !module->is_pic ? CONTENT_CONSTANT : CONTENT_RELOCATED_CONSTANT;
}
