/* Inline and module-level assembly. */
#include "../check.h"

__asm__(".pushsection .text.forty,\"ax\",@progbits\n.globl forty\n.hidden forty\n.type forty,@function\n"
        "forty: movl $40, %eax\nret\n.size forty, .-forty\n.popsection");
int forty(void);

__attribute__((naked)) static int add_two(int x) { __asm__("leal 2(%rdi), %eax; ret"); }

static void check_constraints(void) {
    unsigned long low = 1UL << 63, high = 0, sum = 5;
    __asm__("mulq %2" : "+a"(low), "=d"(high) : "r"(6UL) : "cc");
    CHECK(low == 0 && high == 3);
    __asm__("movq %1, %0; addq %2, %0; addq %1, %0" : "=&r"(high) : "r"(sum), "i"(7));
    CHECK(high == 17);
    __asm__("addq %1, %0" : "+m"(sum) : "er"(4L));
    CHECK(sum == 9);
    unsigned word = 0x1234;
    __asm__("xchgb %b0, %h0" : "+Q"(word));
    CHECK(word == 0x3412);
    char from[9] = "text", to[9] = "", *source = from, *target = to;
    __asm__ volatile("rep movsb" : "+S"(source), "+D"(target), "+c"(sum) : : "memory", "rbx", "r12", "xmm3");
    CHECK(to[3] == 't');
}

static void check_others(void) {
    int is_below = 0, count = 3, total = 0;
    __asm__("cmpl %2, %1" : "=@ccb"(is_below) : "r"(1), "r"(2));
    CHECK(is_below == 1);
    __asm__("1: addl %1, %0; decl %1; jnz 1b; jmp .Lend%=; ud2; .Lend%=:" : "+r"(total), "+r"(count));
    CHECK(total == 6);
    __asm__(".intel_syntax noprefix\nlea eax, [rcx + 4*rcx + 1]\n.att_syntax" : "=a"(total) : "c"(8L));
    CHECK(total == 41);
    double real = 16;
    long double extended = 81;
    __asm__("sqrtsd %1, %0" : "=x"(real) : "xm"(real));
    __asm__("fsqrt" : "+t"(extended));
    CHECK(real == 4 && extended == 9);
}

static int jumps(int x) {
    __asm__ goto("decl %0; jz %l[one]; js %l[none]" : "+r"(x) : : "cc" : one, none);
    return x + 10;
one:
    return 1;
none:
    return 0;
}

int main(void) {
    check_constraints();
    check_others();
    CHECK(add_two(forty()) == 42 && jumps(0) == 0 && jumps(1) == 1 && jumps(5) == 14);
}
