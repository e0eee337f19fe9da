; Slots are cut into values, unless an access must stay or their address gets out.
; RUN: %lathe -optimize-ir -stop-after=read %s -o - | FileCheck %s
; RUN: %lathe -optimize-ir --run %s
; RUN: %lathe -optimize-ir -mtriple=aarch64-linux-gnu -filetype=obj %s -o %t.o
; RUN: %lathe -optimize-ir -mtriple=hexagon-linux-musl -filetype=obj %s -o %t.o

; CHECK-LABEL: function {{.*}}copied_struct
; CHECK-NOT: {{load|store|memcpy}}
; CHECK: return
define i32 @copied_struct(i32 %x, i1 %c) noinline {
  %a = alloca { i32, i32 }
  %b = alloca { i32, i32 }
  call void @llvm.memset.p0.i32(ptr %a, i8 1, i32 8, i1 false)
  br i1 %c, label %set, label %copy
set:
  %second = getelementptr i8, ptr %a, i32 4
  store i32 %x, ptr %second
  br label %copy
copy:
  call void @llvm.memcpy.p0.p0.i32(ptr %b, ptr %a, i32 8, i1 false)
  %middle = getelementptr i8, ptr %b, i32 2
  %r = load i32, ptr %middle, align 2
  ret i32 %r
}

; CHECK-LABEL: function {{.*}}volatile_stays
; CHECK: store
; CHECK: load
define i32 @volatile_stays(i32 %x) noinline {
  %a = alloca i32
  store volatile i32 %x, ptr %a
  %r = load volatile i32, ptr %a
  ret i32 %r
}

; Neither type fills its byte, and the narrower comes first.
; CHECK-LABEL: function {{.*}}two_odd_widths
; CHECK-NOT: {{load|store}}
; CHECK: return
define i7 @two_odd_widths(i7 %x) noinline {
  %a = alloca i8
  store i1 true, ptr %a
  store i7 %x, ptr %a
  %r = load i7, ptr %a
  ret i7 %r
}

define i8 @filled_vector(i8 %byte) noinline {
  %a = alloca <5 x i16>
  call void @llvm.memset.p0.i32(ptr %a, i8 %byte, i32 10, i1 false)
  %v = load <5 x i16>, ptr %a
  %lane = extractelement <5 x i16> %v, i32 4
  %high = lshr i16 %lane, 8
  %r = trunc i16 %high to i8
  ret i8 %r
}

define i64 @half_of_wide(i128 %x) noinline {
  %a = alloca i128
  store i128 %x, ptr %a
  %upper = getelementptr i8, ptr %a, i32 8
  %r = load i64, ptr %upper
  ret i64 %r
}

; The cycle has two entries.
define i32 @irreducible(i1 %c) noinline {
  %n = alloca i32
  store i32 1, ptr %n
  br i1 %c, label %double, label %add
double:
  %x = load i32, ptr %n
  %doubled = shl i32 %x, 1
  store i32 %doubled, ptr %n
  br label %add
add:
  %y = load i32, ptr %n
  %sum = add nsw i32 %y, 3
  store i32 %sum, ptr %n
  %again = icmp slt i32 %sum, 20
  br i1 %again, label %double, label %done
done:
  %r = load i32, ptr %n
  ret i32 %r
}

define i32 @main() {
  %set = call i32 @copied_struct(i32 515, i1 true)
  %ok1 = icmp eq i32 %set, u0x02030101
  %odd = call i7 @two_odd_widths(i7 42)
  %ok2 = icmp eq i7 %odd, 42
  %byte = call i8 @filled_vector(i8 7)
  %ok3 = icmp eq i8 %byte, 7
  %half = call i64 @half_of_wide(i128 u0x050000000000000009)
  %ok4 = icmp eq i64 %half, 5
  %one = call i32 @irreducible(i1 true)
  %ok5 = icmp eq i32 %one, 29
  %other = call i32 @irreducible(i1 false)
  %ok6 = icmp eq i32 %other, 25
  %all2 = and i1 %ok1, %ok2
  %all3 = and i1 %all2, %ok3
  %all4 = and i1 %all3, %ok4
  %all5 = and i1 %all4, %ok5
  %all = and i1 %all5, %ok6
  %status = select i1 %all, i32 0, i32 1
  ret i32 %status
}
