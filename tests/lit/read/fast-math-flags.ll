; Both readers keep fast-math flags, but not at -O0 or in a strictfp function. Merged instructions keep the common ones.
; RUN: %lathe -O2 -print-after=read %s -o /dev/null 2>&1 | FileCheck %s
; RUN: llvm-as %s -o %t.bc
; RUN: %lathe -O2 -print-after=read %t.bc -o /dev/null 2>&1 | FileCheck %s
; RUN: %lathe -O0 -print-after=read %t.bc -o /dev/null 2>&1 | FileCheck %s --check-prefix=NONE
; RUN: %lathe -O2 -optimize-ir -print-after=read %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=MERGED
target triple = "x86_64-unknown-linux-gnu"

; NONE: function @each
; NONE-NOT: {{reassoc|contract|nnan|ninf|nsz|arcp|afn}}

; CHECK-LABEL: function @each
; CHECK: fadd reassoc float
; CHECK: fsub contract float
; CHECK: fmul nnan float
; CHECK: fdiv ninf float
; CHECK: frem nsz float
; CHECK: fneg arcp float
; CHECK: sqrt afn float
; CHECK: fcmp olt nnan nsz i1
; CHECK: select reassoc contract nnan ninf nsz arcp afn float
; CHECK: call nnan afn @cbrtf
; CHECK: fpext contract double
define double @each(float %x, float %y) {
  %a = fadd reassoc float %x, %y
  %b = fsub contract float %a, %y
  %c = fmul nnan float %b, %y
  %d = fdiv ninf float %c, %y
  %e = frem nsz float %d, %y
  %f = fneg arcp float %e
  %g = call afn float @llvm.sqrt.f32(float %f)
  %h = fcmp nsz nnan olt float %g, %y
  %i = select fast i1 %h, float %g, float %x
  %j = call nnan afn float @cbrtf(float %i)
  %k = fpext contract float %j to double
  ret double %k
}

; CHECK-LABEL: function @reductions
; CHECK: reduce #{{[0-9]+}} reassoc float
; CHECK-COUNT-4: fadd nnan float
define float @reductions(<4 x float> %v, float %start) {
  %a = call reassoc float @llvm.vector.reduce.fadd.v4f32(float %start, <4 x float> %v)
  %b = call nnan float @llvm.vector.reduce.fadd.v4f32(float %a, <4 x float> %v)
  ret float %b
}

; CHECK-LABEL: function @strict
; CHECK: fneg float
define float @strict(float %x) strictfp {
  %a = fneg fast float %x
  ret float %a
}

; MERGED-LABEL: function @merged
; MERGED: [[SUM:%[0-9]+]] = fadd nnan float
; MERGED-NEXT: fmul float [[SUM]], [[SUM]]
define float @merged(float %x, float %y) {
  %a = fadd nnan nsz float %x, %y
  %b = fadd nnan ninf float %x, %y
  %c = fmul float %a, %b
  ret float %c
}

declare float @cbrtf(float)
