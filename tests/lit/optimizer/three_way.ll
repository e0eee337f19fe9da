; A test of a three-way comparison is one comparison, and phis that are always equal are one.
; RUN: %lathe -optimize-ir -unroll-loops=false -stop-after=read %s -o - | FileCheck %s

; CHECK-LABEL: function @at_least
; CHECK: icmp sge i1 %2, %3
; CHECK-NEXT: return
define i1 @at_least(i32 %x, i32 %y) {
  %order = call i8 @llvm.scmp.i8.i32(i32 %x, i32 %y)
  %r = icmp ne i8 %order, -1
  ret i1 %r
}

; CHECK-LABEL: function @by_selects
; CHECK: icmp ugt i1 %2, %3
; CHECK-NEXT: return
define i1 @by_selects(i64 %x, i64 %y) {
  %same = icmp eq i64 %x, %y
  %less = icmp ugt i64 %y, %x
  %apart = select i1 %less, i8 -1, i8 1
  %order = select i1 %same, i8 0, i8 %apart
  %wide = sext i8 %order to i32
  %r = icmp sgt i32 %wide, 0
  ret i1 %r
}

; The two readings of a number do not agree on its order.
; CHECK-LABEL: function @mixed_signs
; CHECK-DAG: icmp sgt i1 %2, %3
; CHECK-DAG: icmp ult i1 %2, %3
define i1 @mixed_signs(i32 %x, i32 %y) {
  %above = icmp sgt i32 %x, %y
  %below = icmp ult i32 %x, %y
  %a = zext i1 %above to i8
  %b = zext i1 %below to i8
  %order = sub i8 %a, %b
  %r = icmp sgt i8 %order, 0
  ret i1 %r
}

declare i1 @step(i64, i64, i64)

; CHECK-LABEL: function @in_step
; CHECK-COUNT-2: copy i64
; CHECK-NEXT: call @step, [[SAME:%[0-9]+]], [[SAME]],
define void @in_step() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i1, %loop ]
  %j = phi i64 [ 0, %entry ], [ %j1, %loop ]
  %k = phi i64 [ 0, %entry ], [ %k1, %loop ]
  %again = call i1 @step(i64 %i, i64 %j, i64 %k)
  %i1 = add i64 %i, 1
  %j1 = add i64 %j, 1
  %k1 = add i64 %k, 2
  br i1 %again, label %loop, label %done
done:
  ret void
}
