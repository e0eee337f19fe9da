; llvm.objectsize looks through phis at objects that are made where the question cannot see them.
; RUN: %lathe -optimize-ir -stop-after=read %s -o - | FileCheck %s

declare ptr @malloc(i64) allocsize(0)

; CHECK-LABEL: function {{.*}}greatest
; CHECK: 123
define i64 @greatest(i1 %c) {
  br i1 %c, label %small, label %large
small:
  %a = call ptr @malloc(i64 50)
  br label %ask
large:
  %b = call ptr @malloc(i64 125)
  br label %ask
ask:
  %p = phi ptr [ %a, %small ], [ %b, %large ]
  %inside = getelementptr i8, ptr %p, i64 2
  %r = call i64 @llvm.objectsize.i64.p0(ptr %inside, i1 false, i1 true, i1 false)
  ret i64 %r
}

; CHECK-LABEL: function {{.*}}unknown
; CHECK: -1
define i64 @unknown(i1 %c, ptr %known_there) {
entry:
  %a = alloca [16 x i8]
  br i1 %c, label %indexed, label %ask
indexed:
  %i = load i64, ptr %known_there
  %inside = getelementptr i8, ptr %a, i64 %i
  br label %ask
ask:
  %p = phi ptr [ %inside, %indexed ], [ %a, %entry ]
  %r = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  ret i64 %r
}
