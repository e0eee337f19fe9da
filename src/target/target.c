#include "target/target.h"

extern const Target x86_target, x86_narrow_target;

static const Target *const targets[] = {
    &x86_target,
#ifdef LATHE_TEST_TARGET
    &x86_narrow_target,
#endif
};

const Target *find_target(Text architecture) {
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (is_word_of(targets[i]->names, architecture)) return targets[i];
    return NULL;
}

const Target *host_target(void) { return find_target(TEXT(LATHE_HOST_ARCHITECTURE)); }

unsigned find_target_operation(const Target *target, Text name) {
    const Isa *isa = target->isa;
    for (unsigned low = 0, high = isa->operation_count; low < high;) {
        unsigned middle = (low + high) / 2;
        const char *candidate = isa_string(isa, isa->operations[middle].name);
        if (text_is(name, candidate)) return OP_TARGET + middle;
        if (strncmp(candidate, name.data, name.size) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

const char *operation_name(const Target *target, unsigned op) {
    return op < OP_TARGET ? op_info(op)->name : isa_string(target->isa, target->isa->operations[op - OP_TARGET].name);
}

Text apply_features(const Isa *isa, Text list, FeatureSet *features) {
    Text unknown = {0};
    while (list.size) {
        Text name = text_trim(text_split(&list, ','));
        bool removes = text_strip(&name, "-");
        text_strip(&name, "+");
        unsigned index = 0;
        while (index < isa->feature_count && !text_is(name, isa->features[index].name)) index++;
        if (index == isa->feature_count) {
            if (!unknown.size) unknown = name;
        } else if (!removes) {
            *features |= isa->features[index].implies;
        } else {
            for (unsigned other = 0; other < isa->feature_count; other++)
                if (isa->features[other].implies >> index & 1) *features &= ~((FeatureSet)1 << other);
        }
    }
    return unknown;
}

unsigned first_mnemonic(const Isa *isa, Text text) {
    unsigned low = 0;
    for (unsigned high = isa->mnemonic_count; low < high;) {
        unsigned middle = (low + high) / 2;
        if (strncmp(isa->mnemonics[middle].text, text.data, text.size) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
