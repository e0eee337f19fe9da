/* Looks up names and values in the tables of settings. */
#include "settings/settings.h"

/* Whether the item is one whole entry of a list such as "a, b, c". */
static bool is_item_of(const char *list, Text item) {
    if (!item.size || memchr(item.data, ',', item.size)) return false;
    for (const char *found = strchr(list, item.data[0]); found && *found; found = strchr(found + 1, item.data[0])) {
        bool starts_item = found == list || (found - list >= 2 && found[-2] == ',');
        if (!starts_item || strnlen(found, item.size) < item.size || memcmp(found, item.data, item.size) != 0) continue;
        if (!found[item.size] || found[item.size] == ',') return true;
    }
    return false;
}

const Setting *find_setting(const SettingTable *table, Text name) {
    for (size_t i = 0; i < table->count; i++)
        if (is_item_of(table->rows[i].names, name)) return &table->rows[i];
    return NULL;
}

bool allows_value(const Setting *setting, Text value) {
    if (setting->verdict == REFUSED) return false;
    if (!setting->values) return true;
    if (!value.size) return is_item_of(setting->values, TEXT(NO_VALUE));
    uint64_t number = 0;
    if (text_to_number(value, 10, &number) && is_item_of(setting->values, TEXT(ANY_NUMBER))) return true;
    return is_item_of(setting->values, value);
}

bool is_refused(const SettingTable *table, Text name) {
    for (size_t i = 0; i < table->count; i++)
        if (table->rows[i].verdict == REFUSED && is_item_of(table->rows[i].names, name)) return true;
    return false;
}
