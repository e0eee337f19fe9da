/* The features of each CPU, as far as lathe makes use of them. CPUs with the vector extension are left out. */
#include "target/riscv64/riscv.h"

#define BASE_FEATURES (RV_HAS_M | RV_HAS_A | RV_HAS_F | RV_HAS_D)

static const struct {
    const char *names;
    FeatureSet features;
} cpus[] = {
    {"generic generic-rv64 rocket-rv64", 0},
    {"rv64gc native sifive-s54 sifive-s76 sifive-u54 sifive-u74 andes-ax25 andes-ax45 andes-nx45 syntacore-scr5-rv64",
     BASE_FEATURES | RV_HAS_C},
    {"sifive-p550 mips-p8700", BASE_FEATURES | RV_HAS_C | RV_HAS_ZBA | RV_HAS_ZBB},
    {"veyron-v1 xiangshan-nanhu", BASE_FEATURES | RV_HAS_C | BIT_FEATURES},
    {"sifive-p450", BASE_FEATURES | RV_HAS_C | BIT_FEATURES | RV_HAS_UNALIGNED_SCALAR_MEM},
};

static bool cpu_features(Text cpu, FeatureSet *features) {
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        if (!is_word_of(cpus[i].names, cpu)) continue;
        *features = cpus[i].features;
        return true;
    }
    return false;
}

/* Older versions of clang name no CPU, and list only the extensions that there are. Their lists start with the width.
 */
static void settle_features(const Attributes *attributes, FeatureSet *features) {
    Text list = string_attribute(attributes, "target-features");
    if (string_attribute(attributes, "target-cpu").size || !text_starts_with(list, "+64bit")) return;
    FeatureSet listed = 0;
    apply_features(&rv_isa, list, &listed);
    *features &= listed | ~(BASE_FEATURES | RV_HAS_C);
}

static const char *list_cpus(unsigned row) { return row < COUNT_OF(cpus) ? cpus[row].names : NULL; }

/* Linux asks for RV64GC, so that is what a module gets which says nothing. */
const CpuModel rv_cpus = {
    .default_cpu = "rv64gc",
    .cpu_features = cpu_features,
    .list_cpus = list_cpus,
    .required_features = BASE_FEATURES,
    .settle_features = settle_features,
    .settings = &rv_feature_settings,
};
