; Short vectors in words and pairs.
; RUN: %lathe -mtriple=hexagon-unknown-linux-musl -O0 %s -o %t.s && FileCheck %s < %t.s && llvm-mc -triple=hexagon -mcpu=hexagonv68 -filetype=obj %t.s -o %t.o
; RUN: %lathe -mtriple=hexagon-unknown-linux-musl -O2 %s -o %t.s && FileCheck %s < %t.s && llvm-mc -triple=hexagon -mcpu=hexagonv68 -filetype=obj %t.s -o %t.o

; CHECK-LABEL: {{^}}splat_4xi8:
; CHECK: vsplatb(r0)
define <4 x i8> @splat_4xi8(i8 %x) {
  %a = insertelement <4 x i8> poison, i8 %x, i32 0
  %r = shufflevector <4 x i8> %a, <4 x i8> poison, <4 x i32> zeroinitializer
  ret <4 x i8> %r
}

; CHECK-LABEL: {{^}}splat_2xi16:
; CHECK: combine(r0.l,r0.l)
define <2 x i16> @splat_2xi16(i16 %x) {
  %a = insertelement <2 x i16> poison, i16 %x, i32 0
  %r = shufflevector <2 x i16> %a, <2 x i16> poison, <2 x i32> zeroinitializer
  ret <2 x i16> %r
}

; CHECK-LABEL: {{^}}splat_8xi8:
; CHECK: vsplatb(r0)
define <8 x i8> @splat_8xi8(i8 %x) {
  %a = insertelement <8 x i8> poison, i8 %x, i32 0
  %r = shufflevector <8 x i8> %a, <8 x i8> poison, <8 x i32> zeroinitializer
  ret <8 x i8> %r
}

; CHECK-LABEL: {{^}}splat_4xi16:
; CHECK: vsplath(r0)
define <4 x i16> @splat_4xi16(i16 %x) {
  %a = insertelement <4 x i16> poison, i16 %x, i32 0
  %r = shufflevector <4 x i16> %a, <4 x i16> poison, <4 x i32> zeroinitializer
  ret <4 x i16> %r
}

; CHECK-LABEL: {{^}}splat_2xi32:
; CHECK: combine(r0,r0)
define <2 x i32> @splat_2xi32(i32 %x) {
  %a = insertelement <2 x i32> poison, i32 %x, i32 0
  %r = shufflevector <2 x i32> %a, <2 x i32> poison, <2 x i32> zeroinitializer
  ret <2 x i32> %r
}

; CHECK-LABEL: {{^}}add_4xi8:
; CHECK: vaddub(
define <4 x i8> @add_4xi8(<4 x i8> %x, <4 x i8> %y) {
  %r = add <4 x i8> %x, %y
  ret <4 x i8> %r
}

; CHECK-LABEL: {{^}}add_2xi16:
; CHECK: vaddh(r0,r1)
define <2 x i16> @add_2xi16(<2 x i16> %x, <2 x i16> %y) {
  %r = add <2 x i16> %x, %y
  ret <2 x i16> %r
}

; CHECK-LABEL: {{^}}add_2xi32:
; CHECK: vaddw(
define <2 x i32> @add_2xi32(<2 x i32> %x, <2 x i32> %y) {
  %r = add <2 x i32> %x, %y
  ret <2 x i32> %r
}

; CHECK-LABEL: {{^}}sub_8xi8:
; CHECK: vsubub(
define <8 x i8> @sub_8xi8(<8 x i8> %x, <8 x i8> %y) {
  %r = sub <8 x i8> %x, %y
  ret <8 x i8> %r
}

; CHECK-LABEL: {{^}}sub_4xi16:
; CHECK: vsubh(
define <4 x i16> @sub_4xi16(<4 x i16> %x, <4 x i16> %y) {
  %r = sub <4 x i16> %x, %y
  ret <4 x i16> %r
}

; CHECK-LABEL: {{^}}mul_4xi8:
; CHECK: vmpybu(r0,r1)
define <4 x i8> @mul_4xi8(<4 x i8> %x, <4 x i8> %y) {
  %r = mul <4 x i8> %x, %y
  ret <4 x i8> %r
}

; CHECK-LABEL: {{^}}mul_2xi16:
; CHECK: vmpyh(r0,r1)
define <2 x i16> @mul_2xi16(<2 x i16> %x, <2 x i16> %y) {
  %r = mul <2 x i16> %x, %y
  ret <2 x i16> %r
}

; CHECK-LABEL: {{^}}mul_4xi16:
; CHECK: vtrunewh(
define <4 x i16> @mul_4xi16(<4 x i16> %x, <4 x i16> %y) {
  %r = mul <4 x i16> %x, %y
  ret <4 x i16> %r
}

; CHECK-LABEL: {{^}}smin_8xi8:
; CHECK: vminb(
define <8 x i8> @smin_8xi8(<8 x i8> %x, <8 x i8> %y) {
  %r = call <8 x i8> @llvm.smin(<8 x i8> %x, <8 x i8> %y)
  ret <8 x i8> %r
}

; CHECK-LABEL: {{^}}umax_4xi16:
; CHECK: vmaxuh(
define <4 x i16> @umax_4xi16(<4 x i16> %x, <4 x i16> %y) {
  %r = call <4 x i16> @llvm.umax(<4 x i16> %x, <4 x i16> %y)
  ret <4 x i16> %r
}

; CHECK-LABEL: {{^}}smax_2xi32:
; CHECK: vmaxw(
define <2 x i32> @smax_2xi32(<2 x i32> %x, <2 x i32> %y) {
  %r = call <2 x i32> @llvm.smax(<2 x i32> %x, <2 x i32> %y)
  ret <2 x i32> %r
}

; CHECK-LABEL: {{^}}umin_4xi8:
; CHECK: vminub(
define <4 x i8> @umin_4xi8(<4 x i8> %x, <4 x i8> %y) {
  %r = call <4 x i8> @llvm.umin(<4 x i8> %x, <4 x i8> %y)
  ret <4 x i8> %r
}

; CHECK-LABEL: {{^}}sadd_sat_2xi16:
; CHECK: vaddh(r0,r1):sat
define <2 x i16> @sadd_sat_2xi16(<2 x i16> %x, <2 x i16> %y) {
  %r = call <2 x i16> @llvm.sadd.sat(<2 x i16> %x, <2 x i16> %y)
  ret <2 x i16> %r
}

; CHECK-LABEL: {{^}}shl_4xi16:
; CHECK: vaslh(r1:0,#3)
define <4 x i16> @shl_4xi16(<4 x i16> %x) {
  %r = shl <4 x i16> %x, splat (i16 3)
  ret <4 x i16> %r
}

; CHECK-LABEL: {{^}}ashr_2xi32:
; CHECK: vasrw(r1:0,#3)
define <2 x i32> @ashr_2xi32(<2 x i32> %x) {
  %r = ashr <2 x i32> %x, splat (i32 3)
  ret <2 x i32> %r
}

; CHECK-LABEL: {{^}}lshr_4xi8:
; CHECK: vlsrh(
define <4 x i8> @lshr_4xi8(<4 x i8> %x) {
  %r = lshr <4 x i8> %x, splat (i8 3)
  ret <4 x i8> %r
}

; CHECK-LABEL: {{^}}zext_4xi8:
; CHECK: vzxtbh(r0)
define <4 x i16> @zext_4xi8(<4 x i8> %x) {
  %r = zext <4 x i8> %x to <4 x i16>
  ret <4 x i16> %r
}

; CHECK-LABEL: {{^}}sext_2xi16:
; CHECK: vsxthw(r0)
define <2 x i32> @sext_2xi16(<2 x i16> %x) {
  %r = sext <2 x i16> %x to <2 x i32>
  ret <2 x i32> %r
}

; CHECK-LABEL: {{^}}trunc_4xi16:
; CHECK: vtrunehb(r1:0)
define <4 x i8> @trunc_4xi16(<4 x i16> %x) {
  %r = trunc <4 x i16> %x to <4 x i8>
  ret <4 x i8> %r
}

; CHECK-LABEL: {{^}}high_product:
; CHECK: vmpyh({{r[0-9:]+}},{{r[0-9:]+}})
; CHECK: combine({{r[0-9:]+}}.h,{{r[0-9:]+}}.h)
define <2 x i16> @high_product(<2 x i16> %x, <2 x i16> %y) {
  %a = sext <2 x i16> %x to <2 x i32>
  %b = sext <2 x i16> %y to <2 x i32>
  %c = mul <2 x i32> %a, %b
  %d = lshr <2 x i32> %c, splat (i32 16)
  %r = trunc <2 x i32> %d to <2 x i16>
  ret <2 x i16> %r
}

; CHECK-LABEL: {{^}}compare:
; CHECK: vcmph.gt(r1:0,r3:2)
; CHECK: mask({{p[0-3]}})
define <4 x i16> @compare(<4 x i16> %x, <4 x i16> %y) {
  %c = icmp sgt <4 x i16> %x, %y
  %r = sext <4 x i1> %c to <4 x i16>
  ret <4 x i16> %r
}

; CHECK-LABEL: {{^}}select:
; CHECK: vcmpb.eq(r1:0,r3:2)
; CHECK: vmux({{p[0-3]}},r3:2,r5:4)
define <8 x i8> @select(<8 x i8> %x, <8 x i8> %y, <8 x i8> %z) {
  %c = icmp eq <8 x i8> %x, %y
  %r = select <8 x i1> %c, <8 x i8> %y, <8 x i8> %z
  ret <8 x i8> %r
}
