#include "../check.h"

static void *place[5];

NO_INLINE static void leave(void) { __builtin_longjmp(place, 1); }

int main(int count, char **arguments) {
    long kept = count + 4;
    HIDE(kept);
    if (!__builtin_setjmp(place)) leave();
    CHECK(kept == 5 && arguments[0]);
}
