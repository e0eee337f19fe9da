; An optimized function keeps the type that UBSan's check of indirect calls reads.
; RUN: %lathe -O2 -mtriple=x86_64-linux-gnu -filetype=obj %s -o %t.plain.o
; RUN: %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu -filetype=obj %s -o %t.o && cmp %t.plain.o %t.o
; RUN: llvm-as %s -o - | %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu -filetype=obj -o %t.o
; RUN: llvm-objdump -s -j .text %t.o | FileCheck %s
; CHECK: feca05c1 78563412

@proxy = private unnamed_addr constant ptr @by_hash

define void @by_hash() !func_sanitize !0 { ret void }
define void @by_global() !func_sanitize !1 { ret void }

!0 = !{i32 -1056584962, i32 305419896}
!1 = !{i32 846595819, ptr @proxy}
