/* The features of each CPU, as far as lathe makes use of them. */
#include "target/hexagon/hexagon.h"

/* Each version after v5 adds one feature, in the order of their declarations. Later CPUs run v68's code. */
static bool cpu_features(Text cpu, FeatureSet *features) {
    if (text_is(cpu, "hexagonv67t")) cpu = TEXT("hexagonv67");
    if (is_word_of("generic hexagonv69 hexagonv71 hexagonv71t hexagonv73 hexagonv75 hexagonv79 hexagonv81", cpu))
        cpu = TEXT("hexagonv68");
    int level =
        word_index("hexagonv5 hexagonv55 hexagonv60 hexagonv62 hexagonv65 hexagonv66 hexagonv67 hexagonv68", cpu);
    if (level < 0) return false;
    *features = low_mask((uint64_t)level);
    return true;
}

const CpuModel hex_cpus = {
    .default_cpu = "hexagonv68",
    .cpu_features = cpu_features,
    .refuses_unknown_cpus = true,
    .settings = &hex_feature_settings,
};
