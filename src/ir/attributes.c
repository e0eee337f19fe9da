/* Looks up attributes that have been read. */
#include "ir/attributes.h"

const AttributeList no_attributes;

Text string_attribute(const Attributes *attributes, const char *key) {
    for (const StringAttribute *string = attributes->strings; string; string = string->next) {
        if (!text_is(string->key, key)) continue;
        return string->value.data ? string->value : TEXT("");
    }
    return (Text){0};
}
