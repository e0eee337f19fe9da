; What only the optimizing tier finds.
; RUN: lathe -O2 -mtriple=aarch64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

declare void @call()

; CHECK-LABEL: {{^}}load_pair:
; CHECK: ldp x{{[0-9]+}}, x{{[0-9]+}}, [x0, #0]
define i64 @load_pair(ptr %p) {
  %q = getelementptr i64, ptr %p, i64 1
  %a = load i64, ptr %p
  %b = load i64, ptr %q
  %r = add i64 %a, %b
  ret i64 %r
}

; CHECK-LABEL: {{^}}store_pair:
; CHECK: stp d0, d1, [x0, #0]
define void @store_pair(ptr %p, double %a, double %b) {
  %q = getelementptr double, ptr %p, i64 1
  store double %a, ptr %p
  store double %b, ptr %q
  ret void
}

; CHECK-LABEL: {{^}}post_index:
; CHECK: str w1, [x0], #4
; CHECK-NEXT: ret
define ptr @post_index(ptr %p, i32 %v) {
  store i32 %v, ptr %p
  %r = getelementptr i32, ptr %p, i64 1
  ret ptr %r
}

; CHECK-LABEL: {{^}}pre_index:
; CHECK: str w1, [x0, #-8]!
; CHECK-NEXT: ret
define ptr @pre_index(ptr %p, i32 %v) {
  %r = getelementptr i32, ptr %p, i64 -2
  store i32 %v, ptr %r
  ret ptr %r
}

; CHECK-LABEL: {{^}}chained:
; CHECK: cmp w
; CHECK-NEXT: ccmp w
; CHECK-NEXT: csel w0
define i32 @chained(i32 %a, i32 %b, i32 %c, i32 %d) {
  %x = icmp slt i32 %a, %b
  %y = icmp eq i32 %c, %d
  %z = and i1 %x, %y
  %r = select i1 %z, i32 %a, i32 %d
  ret i32 %r
}

; CHECK-LABEL: {{^}}increment:
; CHECK: csinc w0, w0, w1, eq
define i32 @increment(i32 %a, i32 %b) {
  %c = icmp eq i32 %a, 5
  %s = add i32 %b, 1
  %r = select i1 %c, i32 %a, i32 %s
  ret i32 %r
}

; CHECK-LABEL: {{^}}invert:
; CHECK: csinv x0, x0, x1, hi
define i64 @invert(i64 %a, i64 %b) {
  %c = icmp ugt i64 %a, 5
  %s = xor i64 %b, -1
  %r = select i1 %c, i64 %a, i64 %s
  ret i64 %r
}

; CHECK-LABEL: {{^}}negate:
; CHECK: csneg x0, x0, x1, hi
define i64 @negate(i64 %a, i64 %b) {
  %c = icmp ugt i64 %a, 5
  %s = sub i64 0, %b
  %r = select i1 %c, i64 %a, i64 %s
  ret i64 %r
}

; CHECK-LABEL: {{^}}extract:
; CHECK: ubfx w0, w0, #5, #6
define i32 @extract(i32 %a) {
  %s = lshr i32 %a, 5
  %r = and i32 %s, 63
  ret i32 %r
}

; CHECK-LABEL: {{^}}insert:
; CHECK: bfi w0, w1, #4, #4
define i32 @insert(i32 %a, i32 %b) {
  %k = and i32 %a, -241
  %m = and i32 %b, 15
  %s = shl i32 %m, 4
  %r = or i32 %k, %s
  ret i32 %r
}

; CHECK-LABEL: {{^}}insert_shifted:
; CHECK: bfi w0, w1, #4, #4
define i32 @insert_shifted(i32 %a, i32 %b) {
  %k = and i32 %a, -241
  %s = shl i32 %b, 4
  %m = and i32 %s, 240
  %r = or disjoint i32 %k, %m
  ret i32 %r
}

; CHECK-LABEL: {{^}}widening:
; CHECK: smaddl x0, w{{[01]}}, w{{[01]}}, x2
define i64 @widening(i32 %a, i32 %b, i64 %c) {
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %m = mul i64 %x, %y
  %r = add i64 %m, %c
  ret i64 %r
}

; CHECK-LABEL: {{^}}widening_lanes:
; CHECK: umull v0.4s, v{{[01]}}.4h, v{{[01]}}.4h
define <4 x i32> @widening_lanes(<4 x i16> %a, <4 x i16> %b) {
  %x = zext <4 x i16> %a to <4 x i32>
  %y = zext <4 x i16> %b to <4 x i32>
  %r = mul <4 x i32> %x, %y
  ret <4 x i32> %r
}

; CHECK-LABEL: {{^}}truncate:
; CHECK: xtn v0.8b, v0.8h
define <8 x i8> @truncate(<8 x i16> %a) {
  %r = trunc <8 x i16> %a to <8 x i8>
  ret <8 x i8> %r
}

; CHECK-LABEL: {{^}}interleave:
; CHECK: zip1 v0.4s, v0.4s, v1.4s
define <4 x i32> @interleave(<4 x i32> %a, <4 x i32> %b) {
  %r = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 0, i32 4, i32 1, i32 5>
  ret <4 x i32> %r
}

; CHECK-LABEL: {{^}}reduce:
; CHECK: addv s
define i32 @reduce(<4 x i32> %a) {
  %r = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %a)
  ret i32 %r
}
