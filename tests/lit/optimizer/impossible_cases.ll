; A switch loses the cases that branches and ranges rule out. Linux calls an undefined function in one, and must link.
; RUN: %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu %s -o - | FileCheck %s --implicit-check-not=undefined
; RUN: %lathe -O2 -optimize-ir --run %s

declare i32 @undefined()
@calls = global i32 0

define void @count(i32 %by) noinline {
  %old = load i32, ptr @calls
  %new = add i32 %old, %by
  store i32 %new, ptr @calls
  ret void
}

; CHECK: after_branch:
define i32 @after_branch(i32 %state) noinline {
  %done = icmp eq i32 %state, 2
  br i1 %done, label %out, label %choose
choose:
  switch i32 %state, label %out [i32 2, label %never  i32 1, label %one  i32 7, label %seven], !prof !0
never:
  %r = call i32 @undefined()
  br label %out
one:
  call void @count(i32 1)
  br label %out
seven:
  call void @count(i32 7)
  br label %out
out:
  %result = phi i32 [20, %0], [30, %choose], [%r, %never], [40, %one], [50, %seven]
  ret i32 %result
}

; One of the two edges to %shared stays, and so does its value.
; CHECK: by_range:
define i32 @by_range(i32 %x) noinline {
  %low = and i32 %x, 3
  switch i32 %low, label %other [i32 9, label %shared  i32 1, label %shared  i32 4, label %never]
never:
  %r = call i32 @undefined()
  br label %shared
other:
  call void @count(i32 100)
  br label %shared
shared:
  %result = phi i32 [%x, %0], [%x, %0], [%r, %never], [0, %other]
  ret i32 %result
}

; The phi loses its only defined value, which does not reach it by the other way.
; CHECK: loses_value:
define i32 @loses_value(i32 %x, i1 %skips) noinline {
  br i1 %skips, label %join, label %choose
choose:
  %low = and i32 %x, 3
  switch i32 %low, label %other [i32 8, label %join  i32 1, label %one]
join:
  %value = phi i32 [undef, %0], [%low, %choose]
  call void @count(i32 1000)
  ret i32 %value
one:
  ret i32 11
other:
  ret i32 12
}

define i32 @main() {
  %a = call i32 @after_branch(i32 2)
  %b = call i32 @after_branch(i32 1)
  %c = call i32 @after_branch(i32 7)
  %d = call i32 @after_branch(i32 0)
  %e = call i32 @by_range(i32 13)
  %f = call i32 @by_range(i32 4)
  %g = call i32 @loses_value(i32 5, i1 false)
  %calls = load i32, ptr @calls
  %1 = insertelement <8 x i32> poison, i32 %a, i32 0
  %2 = insertelement <8 x i32> %1, i32 %b, i32 1
  %3 = insertelement <8 x i32> %2, i32 %c, i32 2
  %4 = insertelement <8 x i32> %3, i32 %d, i32 3
  %5 = insertelement <8 x i32> %4, i32 %e, i32 4
  %6 = insertelement <8 x i32> %5, i32 %f, i32 5
  %7 = insertelement <8 x i32> %6, i32 %g, i32 6
  %8 = insertelement <8 x i32> %7, i32 %calls, i32 7
  %wrong = icmp ne <8 x i32> %8, <i32 20, i32 40, i32 50, i32 30, i32 13, i32 0, i32 11, i32 108>
  %bits = bitcast <8 x i1> %wrong to i8
  %status = zext i8 %bits to i32
  ret i32 %status
}

!0 = !{!"branch_weights", i32 1, i32 2, i32 3, i32 4}
