; Pairs, predicates, products and bits.
; RUN: %lathe -mtriple=hexagon-unknown-linux-musl -O0 %s -o %t.s && FileCheck %s < %t.s && llvm-mc -triple=hexagon -mcpu=hexagonv68 -filetype=obj %t.s -o %t.o
; RUN: %lathe -mtriple=hexagon-unknown-linux-musl -O2 %s -o %t.s && FileCheck %s < %t.s && llvm-mc -triple=hexagon -mcpu=hexagonv68 -filetype=obj %t.s -o %t.o

; CHECK-LABEL: {{^}}combine:
; CHECK: = combine(r0,r1)
define i64 @combine(i32 %h, i32 %l) {
  %a = zext i32 %h to i64
  %b = shl i64 %a, 32
  %c = zext i32 %l to i64
  %r = or i64 %b, %c
  ret i64 %r
}

; CHECK-LABEL: {{^}}high_half:
; CHECK-NOT: lsr
; CHECK: = r1
; CHECK-NOT: lsr
; CHECK: jumpr
define i32 @high_half(i64 %x) {
  %a = lshr i64 %x, 32
  %r = trunc i64 %a to i32
  ret i32 %r
}

; CHECK-LABEL: {{^}}truncation:
; CHECK-NOT: (
; CHECK: jumpr
define i32 @truncation(i64 %x) {
  %r = trunc i64 %x to i32
  ret i32 %r
}

; CHECK-LABEL: {{^}}extension_in_register:
; CHECK: = sxth(r0)
define i32 @extension_in_register(i32 %x) {
  %a = trunc i32 %x to i16
  %r = sext i16 %a to i32
  ret i32 %r
}

; CHECK-LABEL: {{^}}extension_to_pair:
; CHECK: = sxtw(r0)
define i64 @extension_to_pair(i32 %x) {
  %r = sext i32 %x to i64
  ret i64 %r
}

; CHECK-LABEL: {{^}}mux:
; CHECK: mux({{p[0-3]}},#5,#9)
define i32 @mux(i1 %c) optsize {
  %r = select i1 %c, i32 5, i32 9
  ret i32 %r
}

; CHECK-LABEL: {{^}}mux_of_pairs:
; CHECK: vmux({{p[0-3]}},r1:0,r3:2)
define i64 @mux_of_pairs(i64 %x, i64 %y, i1 %c) {
  %r = select i1 %c, i64 %x, i64 %y
  ret i64 %r
}

; CHECK-LABEL: {{^}}predicate_logic:
; CHECK-DAG: {{p[0-3]}} = cmp.gtu(r0,#7)
; CHECK-DAG: {{p[0-3]}} = cmp.eq(r3:2,r5:4)
; CHECK: {{p[0-3]}} = xor({{p[0-3]}},{{p[0-3]}})
define i32 @predicate_logic(i32 %x, i64 %y, i64 %z) {
  %a = icmp ugt i32 %x, 7
  %b = icmp eq i64 %y, %z
  %c = xor i1 %a, %b
  %r = zext i1 %c to i32
  ret i32 %r
}

; CHECK-LABEL: {{^}}high_product:
; CHECK: r0 = mpyu({{r[0-9:]+}},{{r[0-9:]+}})
define i32 @high_product(i32 %x, i32 %y) {
  %a = zext i32 %x to i64
  %b = zext i32 %y to i64
  %c = mul i64 %a, %b
  %d = lshr i64 %c, 32
  %r = trunc i64 %d to i32
  ret i32 %r
}

; CHECK-LABEL: {{^}}widening_product:
; CHECK: r1:0 = mpy({{r[0-9:]+}},{{r[0-9:]+}})
define i64 @widening_product(i32 %x, i32 %y) {
  %a = sext i32 %x to i64
  %b = sext i32 %y to i64
  %r = mul i64 %a, %b
  ret i64 %r
}

; CHECK-LABEL: {{^}}long_product:
; CHECK-DAG: mpyu(
; CHECK-DAG: += mpyi(
define i64 @long_product(i64 %x, i64 %y) {
  %r = mul i64 %x, %y
  ret i64 %r
}

; CHECK-LABEL: {{^}}multiply_accumulate:
; CHECK: r0 += mpyi(r1,r2)
define i32 @multiply_accumulate(i32 %s, i32 %x, i32 %y) {
  %a = mul i32 %x, %y
  %r = add i32 %s, %a
  ret i32 %r
}

; CHECK-LABEL: {{^}}accumulate_halfwords:
; CHECK: memh(
; CHECK: memh(
; CHECK: r1:0 += mpy({{r[0-9:]+}},{{r[0-9:]+}})
define i64 @accumulate_halfwords(i64 %s, ptr %p, ptr %q) {
  %x = load i16, ptr %p
  %y = load i16, ptr %q
  %a = sext i16 %x to i64
  %b = sext i16 %y to i64
  %c = mul i64 %a, %b
  %r = add i64 %s, %c
  ret i64 %r
}

; CHECK-LABEL: {{^}}shift_accumulate:
; CHECK: r0 -= lsr(r1,#9)
define i32 @shift_accumulate(i32 %s, i32 %x) {
  %a = lshr i32 %x, 9
  %r = sub i32 %s, %a
  ret i32 %r
}

; CHECK-LABEL: {{^}}shift_and_xor:
; CHECK: r1:0 ^= asl(r3:2,#40)
define i64 @shift_and_xor(i64 %s, i64 %x) {
  %a = shl i64 %x, 40
  %r = xor i64 %s, %a
  ret i64 %r
}

; CHECK-LABEL: {{^}}saturating_sum:
; CHECK: add(r0,r1):sat
define i32 @saturating_sum(i32 %x, i32 %y) {
  %r = call i32 @llvm.sadd.sat(i32 %x, i32 %y)
  ret i32 %r
}

; CHECK-LABEL: {{^}}clamp:
; CHECK: sath(r0)
define i32 @clamp(i32 %x) {
  %a = call i32 @llvm.smax(i32 %x, i32 -32768)
  %r = call i32 @llvm.smin(i32 %a, i32 32767)
  ret i32 %r
}

; CHECK-LABEL: {{^}}set_bit:
; CHECK: setbit(r0,#20)
define i32 @set_bit(i32 %x) {
  %r = or i32 %x, 1048576
  ret i32 %r
}

; CHECK-LABEL: {{^}}clear_bit:
; CHECK: clrbit(r0,r1)
define i32 @clear_bit(i32 %x, i32 %n) {
  %a = shl i32 1, %n
  %b = xor i32 %a, -1
  %r = and i32 %x, %b
  ret i32 %r
}

; CHECK-LABEL: {{^}}toggle_bit:
; CHECK: togglebit(r0,#4)
define i32 @toggle_bit(i32 %x) {
  %r = xor i32 %x, 16
  ret i32 %r
}

; CHECK-LABEL: {{^}}test_bit:
; CHECK: tstbit(r0,#8)
define i32 @test_bit(i32 %x) {
  %a = and i32 %x, 256
  %b = icmp ne i32 %a, 0
  %r = sext i1 %b to i32
  ret i32 %r
}

; CHECK-LABEL: {{^}}extract:
; CHECK: extractu(r0,#11,#5)
define i32 @extract(i32 %x) {
  %a = lshr i32 %x, 5
  %r = and i32 %a, 2047
  ret i32 %r
}

; CHECK-LABEL: {{^}}insert:
; CHECK: insert(r1,#4,#4)
define i32 @insert(i32 %x, i32 %y) {
  %a = and i32 %x, -241
  %b = and i32 %y, 15
  %c = shl i32 %b, 4
  %r = or i32 %a, %c
  ret i32 %r
}

; CHECK-LABEL: {{^}}counts:
; CHECK: cl0(
; CHECK: ct0(
; CHECK: popcount(
define i32 @counts(i32 %x) {
  %a = call i32 @llvm.ctlz(i32 %x, i1 0)
  %b = call i32 @llvm.cttz(i32 %a, i1 0)
  %r = call i32 @llvm.ctpop(i32 %b)
  ret i32 %r
}

; CHECK-LABEL: {{^}}reversal:
; CHECK: brev(
; CHECK: swiz(
define i32 @reversal(i32 %x) {
  %a = call i32 @llvm.bitreverse(i32 %x)
  %r = call i32 @llvm.bswap(i32 %a)
  ret i32 %r
}

; CHECK-LABEL: {{^}}rotation:
; CHECK: rol(r0,#29)
define i32 @rotation(i32 %x) {
  %r = call i32 @llvm.fshr(i32 %x, i32 %x, i32 3)
  ret i32 %r
}

; CHECK-LABEL: {{^}}funnel:
; CHECK: combine(r0,r1)
; CHECK: lsr({{r[0-9:]+}},#3)
define i32 @funnel(i32 %x, i32 %y) {
  %r = call i32 @llvm.fshr(i32 %x, i32 %y, i32 3)
  ret i32 %r
}

; CHECK-LABEL: {{^}}intrinsic:
; CHECK: mpy(r0.h,r1.l):<<1:sat
define i32 @intrinsic(i32 %x, i32 %y) {
  %r = call i32 @llvm.hexagon.M2.mpy.sat.hl.s1(i32 %x, i32 %y)
  ret i32 %r
}

; CHECK-LABEL: {{^}}division:
; CHECK: __hexagon_divsi3
define i32 @division(i32 %x, i32 %y) {
  %r = sdiv i32 %x, %y
  ret i32 %r
}

; CHECK-LABEL: {{^}}extender:
; CHECK: and(r0,#305419896)
define i32 @extender(i32 %x) {
  %r = and i32 %x, 305419896
  ret i32 %r
}
