/* Inline and module-level assembly. */
#include "../check.h"

__asm__(".pushsection .text.forty,\"ax\",@progbits\n.globl forty\n.hidden forty\n.type forty,@function\n.p2align 2\n"
        "forty: { r0 = #40 // a comment\njumpr r31 }\n.size forty, .-forty\n.popsection");
int forty(void);

static int counter = 5;

int main(void) {
    int sum = 0, a = 3, b = 4;
    __asm__("{ %0 = %1; %1 = %0 }" : "+r"(a), "+r"(b));
    CHECK(a == 4 && b == 3);
    __asm__("%0 = add(%1,#%2)" : "=r"(sum) : "r"(a), "i"(100000) : "r16", "p0");
    CHECK(sum == 100004);
    long long wide = 0;
    __asm__("%0 = combine(%L1,%H1)" : "=r"(wide) : "r"(0x100000002LL));
    CHECK(wide == 0x200000001LL);
    __asm__ volatile("1: %0 = memw_locked(%1)\n%0 = add(%0,#1)\nmemw_locked(%1,p0) = %0\nif (!p0) jump 1b"
                     : "=&r"(sum)
                     : "r"(&counter)
                     : "p0", "memory");
    __asm__("loop0(1f,#3)\n1: { %0 = add(%0,#2); nop }:endloop0" : "+r"(sum) : : "lc0", "sa0");
    CHECK(counter == 6 && sum == 12 && forty() == 40);

    int words[] = {7, 8, 9}, *next = words;
    __asm__("%0 = memw(%1++%2)" : "=&r"(a), "+r"(next) : "a"(8), "m"(words));
    __asm__("%0 = neg(%1); %0 = not(%0); %0 = zxtb(%0); p0 = cmp.eq(%0,%0); if (p0) %0 = %0"
            : "=r"(b)
            : "r"(0x105)
            : "p0");
    CHECK(a == 7 && next == words + 2 && b == 4);
    __asm__ volatile(".falign; dcfetch(%0)" : : "r"(words));
    __asm__("%0 = add(pc,##counter@PCREL)" : "=r"(next));
    __asm__("1: %0 = pc; %1 = add(pc,##1b@PCREL)" : "=r"(a), "=r"(b));
    CHECK(next == &counter && a == b);
}
