/* Splitting, searching and reading numbers from text. */
#include "support/text.h"

#include <errno.h>
#include <stdlib.h>

Text text_split(Text *rest, char separator) {
    const char *found = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    Text head = found ? text_between(rest->data, found) : *rest;
    if (rest->size) *rest = text_after(*rest, head.size + (found != NULL));
    return head;
}

Text text_take_line(Text *rest) {
    Text line = {rest->data, 0};
    while (line.size < rest->size && line.data[line.size] != '\n' && line.data[line.size] != '\r') line.size++;
    *rest = text_after(*rest, line.size);
    text_strip(rest, "\r");
    text_strip(rest, "\n");
    return line;
}

Text text_trim(Text text) {
    while (text.size && is_space(text.data[0])) text = text_after(text, 1);
    while (text.size && is_space(text.data[text.size - 1])) text.size--;
    return text;
}

bool text_contains(Text text, const char *part) {
    return text.size && memmem(text.data, text.size, part, strlen(part));
}

/* Both the space and the final NUL are at most ' ', so one comparison finds the end of a word. */
int word_index(const char *list, Text word) {
    for (int index = 0; *list; index++) {
        size_t same = 0;
        while (same < word.size && list[same] > ' ' && list[same] == word.data[same]) same++;
        list += same;
        if (same == word.size && *list <= ' ') return index;
        while (*list > ' ') list++;
        if (*list == ' ') list++;
    }
    return -1;
}

Text word_at(const char *list, unsigned index) {
    Text rest = text_of(list);
    while (index--) text_split(&rest, ' ');
    return text_split(&rest, ' ');
}

bool text_to_number(Text text, int base, uint64_t *number) {
    enum { LONGEST_NUMBER = 79 };
    char digits[LONGEST_NUMBER + 1];
    /* strtoull would also take spaces and a sign. */
    if (!text.size || text.size >= sizeof digits || !(is_digit(text.data[0]) || is_letter(text.data[0]))) return false;
    memcpy(digits, text.data, text.size);
    digits[text.size] = 0;
    char *end = NULL;
    errno = 0;
    *number = strtoull(digits, &end, base);
    return !errno && end == digits + text.size;
}
