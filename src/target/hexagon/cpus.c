/* The features of each CPU, as far as lathe makes use of them. */
#include "target/hexagon/hexagon.h"

/* Later CPUs run v68's code. */
static bool cpu_features(Text cpu, FeatureSet *features) {
    int level = word_index("hexagonv65 hexagonv66 hexagonv67 hexagonv68",
                           text_is(cpu, "hexagonv67t") ? TEXT("hexagonv67") : cpu);
    if (is_word_of("generic hexagonv69 hexagonv71 hexagonv71t hexagonv73 hexagonv75 hexagonv79 hexagonv81", cpu))
        level = 3;
    *features = low_mask((uint64_t)level + 1);
    return level >= 0;
}

const CpuModel hex_cpus = {
    .default_cpu = "hexagonv68",
    .cpu_features = cpu_features,
    .refuses_unknown_cpus = true,
    .settings = &hex_feature_settings,
};
