; Under noimplicitfloat, work on integers and memory touches no vector register.
; RUN: for level in -O0 -O2; do \
; RUN:   %lathe $level -march=x86-64 -mcpu=icelake-server %s -o - | FileCheck %s --implicit-check-not='{{%%[xyz]mm}}' && \
; RUN:   %lathe $level -march=aarch64 %s -o - | FileCheck %s --implicit-check-not='{{[[:space:]][vqd][0-9]}}' || exit 1; done

; CHECK: count:
define i128 @count(i128 %wide, i8 %narrow) noimplicitfloat {
  %ones = call i128 @llvm.ctpop.i128(i128 %wide)
  %few = call i8 @llvm.ctpop.i8(i8 %narrow)
  %more = zext i8 %few to i128
  %sum = add i128 %ones, %more
  ret i128 %sum
}

declare void @take(ptr byval([6 x i64]))

; CHECK: blocks:
define void @blocks(ptr %to, ptr %from) noimplicitfloat {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 48, i1 false)
  call void @llvm.memset.p0.i64(ptr %from, i8 0, i64 32, i1 false)
  call void @take(ptr byval([6 x i64]) %to)
  store i128 0, ptr %to
  ret void
}

; CHECK: atomics:
define void @atomics(ptr %to, ptr %from) noimplicitfloat {
  %x = load atomic i128, ptr %from seq_cst, align 16
  store atomic i128 %x, ptr %to seq_cst, align 16
  ret void
}
