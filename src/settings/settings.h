/* What lathe knows of each setting in the IR that can change behaviour, ABI or security. There is a table for each kind
 * of setting, and a row says that its names are honoured, harmless or refused. A comment gives each row's reason.
 *
 * A keyword attribute, an operand bundle, a CPU feature or a part of a triple that has no row is refused. Front ends
 * invent string attributes, metadata and module flags of their own, so those tables list every name that LLVM reads,
 * and any other is harmless. tests/settings/complete.py holds the tables against the installed LLVM. */
#pragma once
#include "support/text.h"

typedef enum Verdict {
    HONOURED,
    HARMLESS, /* lathe's code is right without a look at it */
    REFUSED,
} Verdict;

/* In a row's values, these stand for an attribute that has none, and for any decimal number. */
#define NO_VALUE "(none)"
#define ANY_NUMBER "(number)"

/* Each list has a comma and a space between its items. */
typedef struct Setting {
    Verdict verdict;
    bool binds_callers; /* of an attribute: it changes how the function must be called */
    uint8_t requests;   /* of a CPU feature: the FeatureRequests that it makes */
    const char *names;
    const char *values;  /* any other is refused; null allows all */
    const char *implies; /* of a CPU feature: those of lathe's own that come with it, as in -mattr */
} Setting;

typedef struct SettingTable {
    const Setting *rows;
    size_t count;
} SettingTable;

extern const SettingTable string_attributes, module_flags, metadata_kinds, named_metadata, operand_bundles;

/* Returns null where the name has no row. */
const Setting *find_setting(const SettingTable *table, Text name);
/* False too where the row is refused. An empty value counts as NO_VALUE. */
bool allows_value(const Setting *setting, Text value);
/* Whether a row refuses the name outright. It reads only those rows, so it is cheap enough for each instruction. */
bool is_refused(const SettingTable *table, Text name);

/* Keyword attributes are numbered as in bitcode, from 1. */
typedef struct Keyword {
    Verdict verdict;
    uint32_t flags; /* of AttributeFlag */
    const char *name;
    uint16_t hints;     /* of Hint */
    const char *quoted; /* the name of one that is refused, for the error */
} Keyword;

/* These return null, and 0, for an attribute that has no row. */
const Keyword *keyword_numbered(uint64_t number);
unsigned find_attribute(Text name);

/* Returns the first part of the triple, after its architecture, that is refused or has no row; or nothing. */
Text refused_triple_part(Text triple);
/* The `system` of the Platform that the triple asks for. */
const char *system_of(Text triple);
/* An empty triple stands for the host. */
bool is_for_linux(Text triple);
