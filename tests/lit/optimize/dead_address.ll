; Merging the two stores leaves the second one's address unused. It must not stay behind when its base moves to the
; rare block, which the verifier checks.
; RUN: %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu %s -o - | FileCheck %s

; CHECK: andq $-64, [[BASE:%r[a-z0-9]+]]
; CHECK: movl $0, ([[BASE]])
define i32 @f(i1 %is_done, ptr %callee) {
  %slot = alloca [4 x i8], align 64
  br i1 %is_done, label %done, label %work
done:
  ret i32 0
work:
  store i16 0, ptr %slot, align 1
  %second = getelementptr i8, ptr %slot, i32 2
  store i16 0, ptr %second, align 1
  %result = call i32 %callee(ptr %slot, i32 0, i32 0)
  ret i32 %result
}
