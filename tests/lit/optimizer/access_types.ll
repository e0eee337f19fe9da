; Accesses of different types are apart, but only within one language's tags, and never from char.
; RUN: llvm-as %s -o %t.bc
; RUN: %lathe -optimize-ir -stop-after=read %t.bc -o - | FileCheck %s
; RUN: %lathe -optimize-ir -stop-after=read %s -o - | FileCheck %s

; CHECK-LABEL: function {{.*}}int_and_float
; CHECK-NOT: load
; CHECK: return
define i32 @int_and_float(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store float 2.0, ptr %q, !tbaa !11
  %r = load i32, ptr %p, !tbaa !10
  ret i32 %r
}

; CHECK-LABEL: function {{.*}}int_and_char
; CHECK: load
define i32 @int_and_char(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i8 2, ptr %q, !tbaa !12
  %r = load i32, ptr %p, !tbaa !10
  ret i32 %r
}

; CHECK-LABEL: function {{.*}}two_languages
; CHECK: load
define i32 @two_languages(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !10
  store i32 2, ptr %q, !tbaa !13
  %r = load i32, ptr %p, !tbaa !10
  ret i32 %r
}

!0 = !{!"Simple C/C++ TBAA"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"Simple C++ TBAA"}
!5 = !{!"omnipotent char", !4, i64 0}
!6 = !{!"int", !5, i64 0}
!10 = !{!2, !2, i64 0}
!11 = !{!3, !3, i64 0}
!12 = !{!1, !1, i64 0}
!13 = !{!6, !6, i64 0}
