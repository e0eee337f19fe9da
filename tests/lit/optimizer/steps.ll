; -optimize-steps stops the optimizer and names its last step, and -print-after shows a step's result.
; RUN: %lathe -O2 -optimize-ir -optimize-steps=0 -stop-after=read %s -o - | FileCheck %s --check-prefix=NONE
; RUN: %lathe -O2 -optimize-ir -optimize-steps=1 -stop-after=read %s -o - | FileCheck %s --check-prefix=ONE
; RUN: %lathe -O2 -optimize-ir -print-after=inline -filetype=null %s 2>&1 | FileCheck %s --check-prefix=PRINT

; NONE: the steps are numbered from 1 to
; NONE-COUNT-2: = load

; ONE: step 1 is 'promote' in 'first'
; ONE: function @first
; ONE-NOT: load
; ONE: function @second
; ONE: = load

; PRINT: ; after inline
; PRINT-NEXT: function @first

define i32 @first(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %r = load i32, ptr %slot
  ret i32 %r
}

define i32 @second(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %r = load i32, ptr %slot
  ret i32 %r
}
