/* The few system calls that a static program needs to read one file and print. All of it runs in ring 0. */
#include <asm/errno.h>
#include <asm/unistd.h>
#include <stdint.h>

enum { CONSOLE_PORT = 0xe9, SHUTDOWN_PORT = 0x8900, FILE_NUMBER = 3 };

/* As emulate.py lays it out. */
typedef struct Launch {
    uint64_t entry, stack;
    const uint8_t *file, *file_end;
} Launch;

extern Launch launch;

__asm__(".section .text.start, \"ax\"\n"
        "movl $0xc0000081, %ecx; xorl %eax, %eax; movl $8, %edx; wrmsr\n"
        "incl %ecx; movl $on_call, %eax; xorl %edx, %edx; wrmsr\n"
        "movq launch + 8, %rsp; jmpq *launch\n"
        "on_call: leaq -128(%rsp), %rsp\n"
        "pushq %rcx; pushq %rdi; pushq %rsi; pushq %rdx; pushq %r8; pushq %r9; pushq %r10\n"
        "movq %rax, %rcx; call serve\n"
        "popq %r10; popq %r9; popq %r8; popq %rdx; popq %rsi; popq %rdi; popq %rcx\n"
        "leaq 128(%rsp), %rsp; jmpq *%rcx\n.text");

static void send(uint16_t port, const char *bytes, uint64_t size) {
    __asm__ volatile("rep outsb" : "+S"(bytes), "+c"(size) : "d"(port) : "memory");
}

static int64_t read_file(uint8_t *to, uint64_t size) {
    uint64_t done = 0;
    while (done < size && launch.file < launch.file_end) to[done++] = *launch.file++;
    return (int64_t)done;
}

int64_t serve(uint64_t first, char *second, uint64_t third, uint64_t number) {
    static uint64_t heap_end;
    switch (number) {
    case __NR_arch_prctl: __asm__ volatile("wrfsbase %0" : : "r"(second)); return 0;
    case __NR_brk:
        return (int64_t)(heap_end = first ? first : heap_end ? heap_end : ((uint64_t)launch.file_end | 0xfff) + 1);
    case __NR_mprotect:
    case __NR_close: return 0;
    case __NR_openat: return FILE_NUMBER;
    case __NR_read: return read_file((uint8_t *)second, third);
    case __NR_write: send(CONSOLE_PORT, second, third); return (int64_t)third;
    case __NR_exit_group:
        send(CONSOLE_PORT, (const char[]){(char)first, 'E', 'X', 'I', 'T'}, 5);
        send(SHUTDOWN_PORT, "Shutdown", 8);
        return 0;
    default: return -ENOSYS;
    }
}
