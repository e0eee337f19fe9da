; A rule may write a reserved register, at either tier.
; RUN: %lathe -O0 -march=hexagon %s -o - | FileCheck %s
; RUN: %lathe -O2 -march=hexagon %s -o - | FileCheck %s

; CHECK: r29 = add(r{{[0-9]+}},#0)
; CHECK: call use
declare void @use(ptr)
define void @grows(i32 %size) {
  %room = alloca i8, i32 %size
  call void @use(ptr %room)
  ret void
}
