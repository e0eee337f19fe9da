; Operands and immediates that arithmetic can hold.
; RUN: lathe -O0 -mtriple=aarch64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

; CHECK-LABEL: {{^}}add_extended:
; CHECK: add x0, x0, w1, sxtw #2
define i64 @add_extended(i64 %a, i32 %b) {
  %e = sext i32 %b to i64
  %s = shl i64 %e, 2
  %r = add i64 %a, %s
  ret i64 %r
}

; CHECK-LABEL: {{^}}sub_shifted:
; CHECK: sub w0, w0, w1, lsr #3
define i32 @sub_shifted(i32 %a, i32 %b) {
  %s = lshr i32 %b, 3
  %r = sub i32 %a, %s
  ret i32 %r
}

; CHECK-LABEL: {{^}}compare_extended:
; CHECK: cmp w0, w1, uxtb
; CHECK-NEXT: cset w0, lo
; CHECK-NOT: and
; CHECK: ret
define i1 @compare_extended(i32 %a, i8 %b) {
  %e = zext i8 %b to i32
  %r = icmp ult i32 %a, %e
  ret i1 %r
}

; CHECK-LABEL: {{^}}compare_shifted:
; CHECK: cmp x0, x1, lsl #9
define i1 @compare_shifted(i64 %a, i64 %b) {
  %s = shl i64 %b, 9
  %r = icmp sgt i64 %a, %s
  ret i1 %r
}

; CHECK-LABEL: {{^}}immediates:
; CHECK: add x0, x0, #4095
; CHECK-NEXT: add x0, x0, #8192
; CHECK-NEXT: sub x0, x0, #7
define i64 @immediates(i64 %a) {
  %b = add i64 %a, 4095
  %c = add i64 %b, 8192
  %r = add i64 %c, -7
  ret i64 %r
}

; CHECK-LABEL: {{^}}compare_negated:
; CHECK: cmn w0, #9
define i1 @compare_negated(i32 %a) {
  %r = icmp eq i32 %a, -9
  ret i1 %r
}

; CHECK-LABEL: {{^}}logical:
; CHECK: and x0, x0, #0xff0
; CHECK-NEXT: eor x0, x0, #0x5555555555555555
define i64 @logical(i64 %a) {
  %b = and i64 %a, 4080
  %r = xor i64 %b, 6148914691236517205
  ret i64 %r
}

; CHECK-LABEL: {{^}}one_move:
; CHECK: mov x0, #-1311673391471656961
; CHECK-NEXT: ret
define i64 @one_move() {
  ret i64 -1311673391471656961
}

; CHECK-LABEL: {{^}}two_moves:
; CHECK: mov x0, #
; CHECK-NOT: movk
; CHECK: ret
define i64 @two_moves() {
  ret i64 -281470681808896
}

; CHECK-LABEL: {{^}}mask_and_keep:
; CHECK: mov x0, #6148914691236517205
; CHECK-NEXT: movk x0, #4660, lsl #0
; CHECK-NEXT: ret
define i64 @mask_and_keep() {
  ret i64 6148914691236500020
}

; CHECK-LABEL: {{^}}negative_and_keep:
; CHECK: mov x0, #-22137
; CHECK-NEXT: movk x0, #60875, lsl #16
; CHECK-NEXT: ret
define i64 @negative_and_keep() {
  ret i64 -305419897
}

; CHECK-LABEL: {{^}}multiply_power:
; CHECK: lsl x0, x0, #4
define i64 @multiply_power(i64 %a) {
  %r = mul i64 %a, 16
  ret i64 %r
}

; CHECK-LABEL: {{^}}multiply_add:
; CHECK: madd x0, x0, x1, x2
define i64 @multiply_add(i64 %a, i64 %b, i64 %c) {
  %m = mul i64 %a, %b
  %r = add i64 %c, %m
  ret i64 %r
}
