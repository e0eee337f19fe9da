/* check-cpus TARGET: reads lines of a CPU's name and its features, with commas between those. Lathe must know each CPU,
 * and give it just those of the features that its tables declare. */
#include "driver/targets.h"

#include <stdio.h>
#include <stdlib.h>

static bool agrees(const Target *target, Text cpu, Text listed) {
    FeatureSet own = 0;
    FeatureSet wanted = 0;
    if (!target->cpus->cpu_features(cpu, &own)) {
        printf("%.*s is unknown\n", TEXT_ARG(cpu));
        return false;
    }
    apply_features(target->isa, listed, &wanted);
    for (FeatureSet wrong = own ^ wanted; wrong; wrong &= wrong - 1) {
        unsigned index = lowest_bit(wrong);
        printf("%.*s %s %s\n", TEXT_ARG(cpu), wanted >> index & 1 ? "lacks" : "must not have",
               target->isa->features[index].name);
    }
    return own == wanted;
}

int main(int count, char **arguments) {
    const Target *target = count == 2 ? find_target(text_of(arguments[1])) : NULL;
    if (!target) return EXIT_FAILURE;
    unsigned passed = 0;
    unsigned failed = 0;
    char line[8192];
    while (fgets(line, sizeof line, stdin)) {
        Text listed = text_trim(text_of(line));
        Text cpu = text_split(&listed, ' ');
        if (agrees(target, cpu, listed))
            passed++;
        else
            failed++;
    }
    printf("%u passed, %u failed\n", passed, failed);
    return passed && !failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
