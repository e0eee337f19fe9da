; Every form of access.
; RUN: %lathe -mtriple=hexagon-unknown-linux-musl -O2 -relocation-model=static -hexagon-small-data-threshold=8 %s -o %t.s && FileCheck %s < %t.s && llvm-mc -triple=hexagon -mcpu=hexagonv68 -filetype=obj %t.s -o %t.o

; RUN: lathe -mtriple=hexagon-unknown-linux-musl -O2 -relocation-model=static -hexagon-small-data-threshold=8 -filetype=obj %s -o %t.own
; RUN: llvm-objdump -dr %t.o | FileCheck %s --check-prefix=OBJECT
; RUN: llvm-objdump -dr %t.own | FileCheck %s --check-prefix=OBJECT
; OBJECT: R_HEX_32_6_X large+0x8
; OBJECT: r0 = memw(gp+#0x0)
; OBJECT: R_HEX_GPREL16_2 small

@large = dso_local global [4 x i32] zeroinitializer
@small = dso_local global i32 1

; CHECK-LABEL: {{^}}extending:
; CHECK: r0 = memh(r0+#-6)
define i32 @extending(ptr %p) {
  %q = getelementptr i16, ptr %p, i32 -3
  %x = load i16, ptr %q
  %r = sext i16 %x to i32
  ret i32 %r
}

; CHECK-LABEL: {{^}}truncating:
; CHECK: memb(r0+#0) = r1
define void @truncating(ptr %p, i32 %x) {
  %a = trunc i32 %x to i8
  store i8 %a, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}indexed:
; CHECK: memd(r0+r1<<#3)
define i64 @indexed(ptr %p, i32 %i) {
  %q = getelementptr i64, ptr %p, i32 %i
  %r = load i64, ptr %q, align 8
  ret i64 %r
}

; CHECK-LABEL: {{^}}absolute:
; CHECK: r0 = memw(##large+8)
define i32 @absolute() {
  %r = load i32, ptr getelementptr (i32, ptr @large, i32 2)
  ret i32 %r
}

; CHECK-LABEL: {{^}}near_gp:
; CHECK: r0 = memw(gp+#small)
define i32 @near_gp() {
  %r = load i32, ptr @small
  ret i32 %r
}

; CHECK-LABEL: {{^}}post_increment:
; CHECK: memw(r0++#4) = r1
define ptr @post_increment(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %r = getelementptr i32, ptr %p, i32 1
  ret ptr %r
}

; CHECK-LABEL: {{^}}immediate:
; CHECK: memh(r0+#0) = #-7
define void @immediate(ptr %p) {
  store i16 -7, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}in_place:
; CHECK: memw(r0+#0) += r1
define void @in_place(ptr %p, i32 %x) {
  %a = load i32, ptr %p
  %b = add i32 %a, %x
  store i32 %b, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}bit_in_place:
; CHECK: memb(r0+#0) = setbit(#3)
define void @bit_in_place(ptr %p) {
  %a = load i8, ptr %p
  %b = or i8 %a, 8
  store i8 %b, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}split_load:
; CHECK-DAG: memuh(r0+#0)
; CHECK-DAG: memuh(r0+#2)
define i32 @split_load(ptr %p) {
  %r = load i32, ptr %p, align 2
  ret i32 %r
}

; CHECK-LABEL: {{^}}split_store:
; CHECK-DAG: memw(r0+#0) = r2
; CHECK-DAG: memw(r0+#4) = r3
define void @split_store(ptr %p, i64 %x) {
  store i64 %x, ptr %p, align 4
  ret void
}

; CHECK-LABEL: {{^}}atomic:
; CHECK: = memw_locked(r0)
; CHECK: memw_locked(r0,{{p[0-3]}}) =
define i32 @atomic(ptr %p) {
  %r = atomicrmw add ptr %p, i32 1 seq_cst
  ret i32 %r
}
