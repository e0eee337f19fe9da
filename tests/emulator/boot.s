# The ROM: from reset to 64-bit mode with every vector register on, and then to the kernel.
    .set TABLES, 0x102000
    .set KERNEL, 0x100000
    .set ROM, 0xf0000

    .code16
start:
    movl $TABLES, %eax
    movl %eax, %cr3
    movl $0x50620, %eax                 # OSXSAVE, FSGSBASE, OSXMMEXCPT, OSFXSR, PAE
    movl %eax, %cr4
    movl $0xc0000080, %ecx
    movl $0x101, %eax                   # EFER: long mode, and syscall
    xorl %edx, %edx
    wrmsr
    lgdtl %cs:descriptor - start
    movl $0x80000033, %eax
    movl %eax, %cr0
    ljmpl $8, $ROM + long_mode - start

    .code64
long_mode:
    xorl %ecx, %ecx
    movl $0xe7, %eax
    xsetbv
    fninit
    movl $KERNEL, %eax
1:  movb (%rax), %cl                    # Bochs finds the image again only if its pages are first used in order
    addl $0x1000, %eax
    cmpl $0x4000000, %eax
    jb 1b
    movl $KERNEL, %eax
    jmpq *%rax

segments:
    .quad 0, 0x00209b0000000000
descriptor:
    .word 15
    .long ROM + segments - start

    .org 0xfff0
    .code16
    ljmp $ROM >> 4, $0
    .org 0x10000
