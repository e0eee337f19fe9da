/* Text beyond lathe's assembler goes through the system's. */
#include "../check.h"

int main(void) {
    int value = 0;
    __asm__(".subsection 0\n.rept 3\nincl %0\n.endr" : "+r"(value));
    CHECK(value == 3);
}
