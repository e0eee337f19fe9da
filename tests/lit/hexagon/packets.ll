; What the scheduler puts together.
; RUN: %lathe -mtriple=hexagon-unknown-linux-musl -O2 %s -o %t.s && FileCheck %s < %t.s && llvm-mc -triple=hexagon -mcpu=hexagonv68 -filetype=obj %t.s -o %t.o

declare void @call()

; CHECK-LABEL: {{^}}independent:
; CHECK: mpyi(r0,r1)
; CHECK-SAME: lsr(r2,#3)
; CHECK-SAME: sub(r3,r0)
define i32 @independent(i32 %a, i32 %b, i32 %c, i32 %d) {
  %x = mul i32 %a, %b
  %y = udiv i32 %c, 8
  %z = sub i32 %d, %a
  %w = call i32 @llvm.umin(i32 %x, i32 %y)
  %r = call i32 @llvm.smax(i32 %w, i32 %z)
  ret i32 %r
}

; CHECK-LABEL: {{^}}new_store:
; CHECK: mpyi(r1,r2)
; CHECK-SAME: memw(r0+#0) = {{r[0-9:]+}}.new
define void @new_store(ptr %p, i32 %a, i32 %b) {
  %x = mul i32 %a, %b
  store i32 %x, ptr %p
  ret void
}

; CHECK-LABEL: {{^}}predicated:
; CHECK: cmp.gt(r1,#5)
; CHECK-SAME: if (p0.new) memw(r0+#0) = r1
define void @predicated(ptr %p, i32 %a) {
  %c = icmp sgt i32 %a, 5
  br i1 %c, label %yes, label %done
yes:
  store i32 %a, ptr %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: {{^}}compare_and_jump:
; CHECK: cmp.eq(r0,#5); if ({{!?}}p0.new) jump
define void @compare_and_jump(i32 %a) {
  %c = icmp eq i32 %a, 5
  br i1 %c, label %yes, label %done
yes:
  call void @call()
  br label %done
done:
  ret void
}

; CHECK-LABEL: {{^}}new_value_jump:
; CHECK: memw(r0+#0); if ({{!?}}cmp.gtu({{r[0-9:]+}}.new,r1)) jump
define void @new_value_jump(ptr %p, i32 %a) {
  %x = load i32, ptr %p
  %c = icmp ugt i32 %x, %a
  br i1 %c, label %yes, label %done
yes:
  call void @call()
  br label %done
done:
  ret void
}

; CHECK-LABEL: {{^}}hardware_loop:
; CHECK: loop0([[HEAD:.LBB[0-9_]+]],#100)
; CHECK: [[HEAD]]:
; CHECK-NEXT: memw(r0+#0) = #7
; CHECK-SAME: }:endloop0
define void @hardware_loop(ptr %p) {
  br label %loop
loop:
  %i = phi i32 [0, %0], [%next, %loop]
  store volatile i32 7, ptr %p
  %next = add i32 %i, 1
  %c = icmp eq i32 %next, 100
  br i1 %c, label %done, label %loop
done:
  ret void
}
