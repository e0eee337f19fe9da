#include "ir/attributes.h"

const AttributeList no_attributes;

enum { HARMLESS = 0, REFUSED = 1 << 30 };

/* In the order of their bitcode numbers, from 1. */
static const struct {
    char name[36];
    uint32_t flag;
} attributes[] = {{"align", HARMLESS},
                  {"alwaysinline", HARMLESS},
                  {"byval", ATTR_BYVAL},
                  {"inlinehint", HARMLESS},
                  {"inreg", HARMLESS},
                  {"minsize", ATTR_OPTSIZE | ATTR_MINSIZE},
                  {"naked", ATTR_NAKED},
                  {"nest", ATTR_NEST},
                  {"noalias", HARMLESS},
                  {"nobuiltin", ATTR_NOBUILTIN},
                  {"nocapture", HARMLESS},
                  {"noduplicate", HARMLESS},
                  {"noimplicitfloat", ATTR_NOIMPLICITFLOAT},
                  {"noinline", HARMLESS},
                  {"nonlazybind", ATTR_NONLAZYBIND},
                  {"noredzone", ATTR_NOREDZONE},
                  {"noreturn", ATTR_NORETURN},
                  {"nounwind", ATTR_NOUNWIND},
                  {"optsize", ATTR_OPTSIZE},
                  {"readnone", HARMLESS},
                  {"readonly", HARMLESS},
                  {"returned", HARMLESS},
                  {"returns_twice", ATTR_RETURNS_TWICE},
                  {"signext", ATTR_SIGNEXT},
                  {"alignstack", HARMLESS},
                  {"ssp", ATTR_SSP},
                  {"sspreq", ATTR_SSPREQ},
                  {"sspstrong", ATTR_SSPSTRONG},
                  {"sret", ATTR_SRET},
                  {"sanitize_address", HARMLESS},
                  {"sanitize_thread", HARMLESS},
                  {"sanitize_memory", HARMLESS},
                  {"uwtable", ATTR_UWTABLE},
                  {"zeroext", ATTR_ZEROEXT},
                  {"builtin", HARMLESS},
                  {"cold", ATTR_COLD},
                  {"optnone", ATTR_OPTNONE},
                  {"inalloca", REFUSED},
                  {"nonnull", HARMLESS},
                  {"jumptable", HARMLESS},
                  {"dereferenceable", HARMLESS},
                  {"dereferenceable_or_null", HARMLESS},
                  {"convergent", HARMLESS},
                  {"safestack", REFUSED},
                  {"argmemonly", HARMLESS},
                  {"swiftself", ATTR_SWIFTSELF},
                  {"swifterror", REFUSED},
                  {"norecurse", HARMLESS},
                  {"inaccessiblememonly", HARMLESS},
                  {"inaccessiblemem_or_argmemonly", HARMLESS},
                  {"allocsize", HARMLESS},
                  {"writeonly", HARMLESS},
                  {"speculatable", HARMLESS},
                  {"strictfp", ATTR_STRICTFP},
                  {"sanitize_hwaddress", HARMLESS},
                  {"nocf_check", ATTR_NOCF_CHECK},
                  {"optforfuzzing", HARMLESS},
                  {"shadowcallstack", REFUSED},
                  {"speculative_load_hardening", ATTR_HARDEN_LOADS},
                  {"immarg", HARMLESS},
                  {"willreturn", HARMLESS},
                  {"nofree", HARMLESS},
                  {"nosync", HARMLESS},
                  {"sanitize_memtag", REFUSED},
                  {"preallocated", REFUSED},
                  {"nomerge", ATTR_NOMERGE},
                  {"null_pointer_is_valid", HARMLESS},
                  {"noundef", HARMLESS},
                  {"byref", HARMLESS},
                  {"mustprogress", HARMLESS},
                  {"nocallback", HARMLESS},
                  {"hot", HARMLESS},
                  {"noprofile", HARMLESS},
                  {"vscale_range", HARMLESS},
                  {"swiftasync", REFUSED},
                  {"nosanitize_coverage", HARMLESS},
                  {"elementtype", HARMLESS},
                  {"disable_sanitizer_instrumentation", HARMLESS},
                  {"nosanitize_bounds", HARMLESS},
                  {"allocalign", HARMLESS},
                  {"allocptr", HARMLESS},
                  {"allockind", HARMLESS},
                  {"presplitcoroutine", REFUSED},
                  {"fn_ret_thunk_extern", ATTR_RETURN_THUNK},
                  {"skipprofile", HARMLESS},
                  {"memory", HARMLESS},
                  {"nofpclass", HARMLESS},
                  {"optdebug", HARMLESS},
                  {"writable", HARMLESS},
                  {"coro_only_destroy_when_complete", HARMLESS},
                  {"dead_on_unwind", HARMLESS},
                  {"range", HARMLESS},
                  {"sanitize_numerical_stability", HARMLESS},
                  {"initializes", HARMLESS},
                  {"hybrid_patchable", REFUSED},
                  {"sanitize_realtime", HARMLESS},
                  {"sanitize_realtime_blocking", HARMLESS},
                  {"coro_elide_safe", HARMLESS},
                  {"noext", HARMLESS},
                  {"nodivergencesource", HARMLESS},
                  {"sanitize_type", HARMLESS},
                  {"captures", HARMLESS},
                  {"dead_on_return", HARMLESS},
                  {"sanitize_alloc_token", HARMLESS},
                  {"nocreateundeforpoison", HARMLESS}};

unsigned find_attribute(Text name) {
    if (!name.size || name.size >= sizeof attributes[0].name) return 0;
    for (unsigned i = 0; i < COUNT_OF(attributes); i++) {
        const char *known = attributes[i].name;
        if (known[0] == name.data[0] && !known[name.size] && !memcmp(known, name.data, name.size)) return i + 1;
    }
    return 0;
}

void add_attribute(Trap *trap, Attributes *set, uint64_t kind, uint64_t number, SourceType *type) {
    if (!kind || kind > COUNT_OF(attributes))
        fail(trap, "unknown attribute number %llu; lathe reads the IR of LLVM 15 to 22", (unsigned long long)kind);
    if (attributes[kind - 1].flag == REFUSED)
        set->refused = attributes[kind - 1].name;
    else
        set->flags |= attributes[kind - 1].flag;
    if (kind == ATTRIBUTE_ALIGN || kind == ATTRIBUTE_ALIGNSTACK) {
        if (!is_power_of_two(number)) fail(trap, "an alignment must be a power of two");
        *(kind == ATTRIBUTE_ALIGN ? &set->alignment : &set->stack_alignment) = (uint32_t)MIN(number, 1U << 30);
    }
    if (kind == ATTRIBUTE_BYVAL && !type) fail(trap, "byval needs a type");
    if (kind == ATTRIBUTE_BYVAL || kind == ATTRIBUTE_ELEMENTTYPE) set->type = type;
}

void add_string_attribute(Arena *arena, Attributes *set, Text key, Text value) {
    StringAttribute attribute = {key, value, set->strings};
    set->strings = arena_copy(arena, &attribute, sizeof attribute);
}

void merge_attributes(Arena *arena, Attributes *into, const Attributes *from) {
    into->flags |= from->flags;
    if (from->alignment) into->alignment = from->alignment;
    if (from->stack_alignment) into->stack_alignment = from->stack_alignment;
    if (from->type) into->type = from->type;
    if (from->refused) into->refused = from->refused;
    if (!into->strings) {
        into->strings = from->strings;
        return;
    }
    for (const StringAttribute *s = from->strings; s; s = s->next) add_string_attribute(arena, into, s->key, s->value);
}

void set_parameter_attributes(Arena *arena, AttributeList *list, uint32_t index, const Attributes *set) {
    if (!set->flags && !set->alignment && !set->stack_alignment && !set->type && !set->refused) return;
    EXTEND_TO(arena, list->parameters, index);
    merge_attributes(arena, &list->parameters.items[index], set);
}

Text string_attribute(const Attributes *attributes, const char *key) {
    for (const StringAttribute *string = attributes->strings; string; string = string->next)
        if (text_is(string->key, key)) return string->value.data ? string->value : TEXT("");
    return (Text){0};
}
