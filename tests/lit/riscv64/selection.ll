; What the optimizing tier makes of words, addresses and conditions, and of the extensions that a function has.
; RUN: lathe -O2 -mtriple=riscv64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

@table = dso_local global [4 x i64] zeroinitializer

; CHECK-LABEL: {{^}}trusted_word:
; CHECK-NOT: sext.w
; CHECK: addiw a0, a0, 1
; CHECK-NEXT: ret
define i64 @trusted_word(i32 signext %x) nounwind {
  %next = add i32 %x, 1
  %wide = zext nneg i32 %next to i64
  ret i64 %wide
}

; CHECK-LABEL: {{^}}untrusted_word:
; CHECK: sext.w [[X:a[0-7]]], a0
; CHECK: sltiu a0, [[X]], 9
define zeroext i1 @untrusted_word(i32 %x) nounwind {
  %less = icmp ult i32 %x, 9
  ret i1 %less
}

; CHECK-LABEL: {{^}}global_element:
; CHECK: auipc a0, %pcrel_hi(table+16)
; CHECK-NEXT: ld a0, %pcrel_lo(
define i64 @global_element() nounwind {
  %x = load i64, ptr getelementptr (i64, ptr @table, i64 2)
  ret i64 %x
}

; CHECK-LABEL: {{^}}misaligned:
; CHECK-COUNT-2: lbu
define i16 @misaligned(ptr %p) nounwind {
  %x = load i16, ptr %p, align 1
  ret i16 %x
}

; CHECK-LABEL: {{^}}misaligned_at_once:
; CHECK: lhu a0, 0(a0)
define i16 @misaligned_at_once(ptr %p) nounwind "target-features"="+unaligned-scalar-mem" {
  %x = load i16, ptr %p, align 1
  ret i16 %x
}

; CHECK-LABEL: {{^}}indexed:
; CHECK: sh3add.uw
define ptr @indexed(ptr %p, i32 signext %i) nounwind "target-features"="+zba" {
  %wide = zext i32 %i to i64
  %element = getelementptr i64, ptr %p, i64 %wide
  ret ptr %element
}

; CHECK-LABEL: {{^}}without_branch:
; CHECK: czero.eqz
; CHECK-NEXT: czero.nez
; CHECK-NEXT: or
define i64 @without_branch(i64 %a, i64 %b) nounwind "target-features"="+zicond" {
  %less = icmp slt i64 %a, %b
  %least = select i1 %less, i64 %a, i64 %b
  ret i64 %least
}

; CHECK-LABEL: {{^}}ordered:
; CHECK: fence rw, rw
; CHECK-NEXT: lw
; CHECK-NEXT: fence r, rw
; CHECK-NEXT: fence rw, w
; CHECK-NEXT: sw
define void @ordered(ptr %p) nounwind {
  %x = load atomic i32, ptr %p seq_cst, align 4
  store atomic i32 %x, ptr %p release, align 4
  ret void
}

; A quiet comparison must not raise what flt does.
; CHECK-LABEL: {{^}}quiet:
; CHECK: frflags t0
; CHECK-NEXT: flt.d
; CHECK-NEXT: fsflags t0
; CHECK-NEXT: feq.d zero
define i1 @quiet(double %a, double %b) nounwind strictfp {
  %less = call i1 @llvm.experimental.constrained.fcmp.f64(double %a, double %b, metadata !"olt", metadata !"fpexcept.strict")
  ret i1 %less
}

; The bytes of a misaligned word are joined at its full width, with no extension in between.
; CHECK-LABEL: {{^}}bytewise:
; CHECK-NOT: srli
; CHECK: ret
define i64 @bytewise(ptr %from) nounwind {
  %word = load i64, ptr %from, align 1
  ret i64 %word
}
