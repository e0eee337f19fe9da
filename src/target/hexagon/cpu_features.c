/* The CPU features of LLVM 15 to 22. Those that the instruction tables declare are honoured, and need no row here. To
 * take a feature away is harmless unless a row says otherwise, since lathe does not use what it does not declare. */
#include "target/hexagon/hexagon.h"

static const Setting added[] = {
    {HONOURED, .names = "reserved-r19"},
    /* The CPU's name decides the version. */
    {HARMLESS, .names = "prev65, v5, v69, v71, v73, v75, v79, v81"},
    /* Every CPU that lathe knows has these. */
    {HARMLESS, .names = "compound, duplex, memops, nvj, nvs, packets"},
    /* These permit instructions and shortcuts that lathe does not choose. */
    {HARMLESS, .names = "audio, cabac, mem_noshuf, noreturn-stack-elim, small-data, unsafe-fp, zreg"},

    /* HVX, and a core with fewer slots. */
    {REFUSED,
     .names = "hvx, hvx-ieee-fp, hvx-length128b, hvx-length64b, hvx-qfloat, hvxv60, hvxv62, hvxv65, hvxv66, hvxv67, "
              "hvxv68, hvxv69, hvxv71, hvxv73, hvxv75, hvxv79, hvxv81, tinycore"},
};

/* Lathe cannot do without these. To go without packets or compound instructions would change only the speed. */
static const Setting removed[] = {{REFUSED, .names = "duplex, memops, nvj, nvs"}};

const FeatureSettings hex_feature_settings = {
    .added = {added, COUNT_OF(added)},
    .reserving_prefix = "reserved-r",
    .removed = {removed, COUNT_OF(removed)},
};
