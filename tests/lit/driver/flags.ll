; RUN: rm -rf %t && mkdir %t && cp %s %t/in.ll
; RUN: %lathe %t/in.ll && FileCheck %s < %t/in.s
; RUN: %lathe --filetype obj --O=2 %t/in.ll && llvm-nm %t/in.o | FileCheck %s --check-prefix=OBJECT
; RUN: %lathe -filetype=null %t/in.ll -o %t/none && test ! -e %t/none
; RUN: %lathe -function-sections --data-sections < %s | FileCheck %s --check-prefix=SECTIONS
; RUN: %lathe -march=x86-64 -frame-pointer=all -trap-unreachable < %s | FileCheck %s --check-prefix=X86
; RUN: %lathe -stop-after=legalize < %s | FileCheck %s --check-prefix=STOP
; RUN: %lathe -print-after=allocate -time-passes < %s 2>&1 > /dev/null | FileCheck %s --check-prefix=PRINT
; RUN: lathe --help | FileCheck %s --check-prefix=HELP
; RUN: lathe --version | FileCheck %s --check-prefix=VERSION
; RUN: %fails "unknown flag '-filetpye=obj'; did you mean '-filetype'?" -filetpye=obj %s
; RUN: %fails "'exe' is not a value of -filetype" -filetype=exe %s
; RUN: %fails "unknown CPU 'z80'" -mcpu=z80 %s
; RUN: %fails "No space left on device" %s -o /dev/full
; RUN: (ulimit -f 0; %fails "File too large" %s) | cat

; CHECK: .globl never
; OBJECT: T never
; SECTIONS-DAG: .section .text.never,"ax"
; SECTIONS-DAG: .section .data.number,"aw"
; X86: pushq %rbp
; X86: ud2
; STOP: ; after legalize
; STOP-NOT: .globl
; PRINT: machine function @never
; PRINT: ms allocate
; HELP: -relocation-model=static|pic
; VERSION: targets: x86-64

@number = global i32 1

define void @never() {
  unreachable
}
