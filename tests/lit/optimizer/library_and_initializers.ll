; Calls of the C library fold, and constants are read, only where their meaning is fixed.
; RUN: %lathe -optimize-ir -stop-after=read %s -o - | FileCheck %s

declare i64 @strlen(ptr)
declare ptr @__memcpy_chk(ptr, ptr, i64, i64)
@text = constant [4 x i8] c"abc\00"
@replaceable = weak constant i32 1
@pair = constant { i8, [2 x i16] } { i8 1, [2 x i16] [i16 2, i16 345] }

; CHECK-LABEL: function {{.*}}known_length
; CHECK-NOT: call
; CHECK: return
define i64 @known_length() {
  %r = call i64 @strlen(ptr @text)
  ret i64 %r
}

; CHECK-LABEL: function {{.*}}not_the_builtin
; CHECK: call
define i64 @not_the_builtin() {
  %r = call i64 @strlen(ptr @text) nobuiltin
  ret i64 %r
}

; CHECK-LABEL: function {{.*}}copy_that_fits
; CHECK-NOT: __memcpy_chk
define void @copy_that_fits(ptr %p, ptr %q) {
  call ptr @__memcpy_chk(ptr %p, ptr %q, i64 16, i64 16)
  ret void
}

; CHECK-LABEL: function {{.*}}copy_that_overflows
; CHECK: __memcpy_chk
define void @copy_that_overflows(ptr %p, ptr %q) {
  call ptr @__memcpy_chk(ptr %p, ptr %q, i64 17, i64 16)
  ret void
}

; CHECK-LABEL: function {{.*}}member_of_constant
; CHECK-NOT: load
; CHECK: 345
define i16 @member_of_constant() {
  %r = load i16, ptr getelementptr (i8, ptr @pair, i64 4)
  ret i16 %r
}

; CHECK-LABEL: function {{.*}}weak_constant
; CHECK: load
define i32 @weak_constant() {
  %r = load i32, ptr @replaceable
  ret i32 %r
}
