/* The features of each CPU, as far as lathe makes use of them. */
#include "target/hexagon/hexagon.h"

#define VERSIONS "hexagonv5 hexagonv55 hexagonv60 hexagonv62 hexagonv65 hexagonv66 hexagonv67 hexagonv68"
#define LATER_CPUS "generic hexagonv69 hexagonv71 hexagonv71t hexagonv73 hexagonv75 hexagonv79 hexagonv81"

/* Each version after v5 adds one feature, in the order of their declarations. Later CPUs run v68's code. */
static bool cpu_features(Text cpu, FeatureSet *features) {
    if (text_is(cpu, "hexagonv67t")) cpu = TEXT("hexagonv67");
    if (is_word_of(LATER_CPUS, cpu)) cpu = TEXT("hexagonv68");
    int level = word_index(VERSIONS, cpu);
    if (level < 0) return false;
    *features = low_mask((uint64_t)level);
    return true;
}

static const char *list_cpus(unsigned row) { return row ? NULL : VERSIONS " hexagonv67t " LATER_CPUS; }

const CpuModel hex_cpus = {
    .default_cpu = "hexagonv68",
    .cpu_features = cpu_features,
    .list_cpus = list_cpus,
    .refuses_unknown_cpus = true,
    .settings = &hex_feature_settings,
};
