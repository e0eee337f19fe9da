; An available_externally function that is always inlined may have no definition anywhere, so no call of it is left.
; RUN: %lathe -O2 -optimize-ir -filetype=obj %s -o %t.o
; RUN: llvm-nm %t.o | FileCheck %s --implicit-check-not=forced
; RUN: cc %t.o -o %t && %t
; CHECK: T main

; The search enters this cycle at a forced function.
define i32 @main() {
  %a = call i32 @forced_outer(i32 5)
  %b = call i32 @unoptimized(i32 %a)
  %status = sub i32 %b, 16
  ret i32 %status
}

define available_externally i32 @forced_outer(i32 %n) alwaysinline {
  %r = call i32 @forced_inner(i32 %n)
  ret i32 %r
}

define available_externally i32 @forced_inner(i32 %n) alwaysinline {
  %r = call i32 @sum(i32 %n)
  ret i32 %r
}

define i32 @sum(i32 %n) noinline {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %zero, label %more
zero:
  ret i32 0
more:
  %less = sub i32 %n, 1
  %rest = call i32 @forced_outer(i32 %less)
  %r = add i32 %rest, %n
  ret i32 %r
}

define available_externally i32 @forced_step(i32 %n) alwaysinline {
  %known = call i1 @llvm.is.constant.i32(i32 %n)
  %step = select i1 %known, i32 2, i32 1
  %r = add i32 %n, %step
  ret i32 %r
}

define i32 @unoptimized(i32 %n) noinline optnone {
  %slot = alloca i32, align 64
  store i32 %n, ptr %slot
  %loaded = load i32, ptr %slot
  %expected = call i32 @llvm.expect.i32(i32 %loaded, i32 0)
  %r = call i32 @forced_step(i32 %expected)
  ret i32 %r
}
