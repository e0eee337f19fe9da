; Nothing follows a call of a function that never returns, though it does not say so. Linux's objtool reports such code.
; RUN: %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu -stop-after=read %s -o - | FileCheck %s

declare void @panic() noreturn
declare void @after(i32)
declare i32 @personality(...)

define i32 @dies() noinline { call void @panic()  unreachable }
define void @dies_too() noinline "fentry-call"="true" { call i32 @dies()  ret void }
define weak void @replaceable() noinline { call void @panic()  unreachable }

; CHECK-LABEL: function @stops
; CHECK: call @dies_too
; CHECK-NEXT: unreachable
; CHECK-NOT: call @after, 1
define void @stops(i1 %fails) {
  br i1 %fails, label %fail, label %go_on
fail:
  call void @dies_too()
  call void @after(i32 1)
  br label %go_on
go_on:
  ret void
}

; CHECK-LABEL: function @goes_on
; CHECK: call @after, 2
define void @goes_on() {
  call void @replaceable()
  call void @after(i32 2)
  ret void
}

; CHECK-LABEL: function @catches
; CHECK: call @after, 3
define void @catches() personality ptr @personality {
  invoke i32 @dies() to label %out unwind label %pad
pad:
  landingpad {ptr, i32} catch ptr null
  call void @after(i32 3)
  br label %out
out:
  ret void
}
