; Every use of one freeze sees the same value, even where its operand is undefined or poison.
; Each function gives 0 where its uses agree. Between them, @spoil changes the registers that a call may change.
; RUN: for level in -O0 -O2; do \
; RUN:   %lathe $level -mtriple=x86_64-linux-gnu -relocation-model=pic -filetype=obj %s -o %t.o && clang-22 %t.o -o %t && %t && \
; RUN:   %lathe $level -mtriple=aarch64-linux-gnu -relocation-model=pic -filetype=obj %s -o %t.o && \
; RUN:   clang-22 --target=aarch64-linux-gnu -fuse-ld=lld %t.o -o %t && qemu-aarch64 -L /usr/aarch64-linux-gnu %t && \
; RUN:   %lathe $level -mtriple=hexagon-linux-musl %s -o /dev/null || exit 1; done

@zero = global i32 0
@large = global i32 40

define internal void @take(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, double %g, double %h, <4 x i32> %i) noinline {
  store volatile i32 0, ptr @zero
  ret void
}

define internal void @spoil(i64 %n, double %x) noinline {
  %v = bitcast i64 %n to <2 x i32>
  %w = shufflevector <2 x i32> %v, <2 x i32> poison, <4 x i32> zeroinitializer
  call void @take(i64 %n, i64 %n, i64 %n, i64 %n, i64 %n, i64 %n, double %x, double %x, <4 x i32> %w)
  ret void
}

define internal i32 @compared(double %x, i32 %a, i32 %b) noinline {
  %c = fcmp olt double undef, %x
  %f = freeze i1 %c
  %first = select i1 %f, i32 %a, i32 %b
  store volatile i32 %first, ptr @zero
  call void @spoil(i64 -1, double -9.0)
  %second = select i1 %f, i32 %a, i32 %b
  store volatile i32 %second, ptr @zero
  call void @spoil(i64 1, double 9.0)
  %third = select i1 %f, i32 %a, i32 %b
  %d = xor i32 %first, %second
  %e = xor i32 %first, %third
  %r = or i32 %d, %e
  ret i32 %r
}

define internal i32 @undefined() noinline {
  %slot = alloca { i128, double }
  %f = freeze { i128, double } undef
  store volatile { i128, double } %f, ptr %slot
  call void @spoil(i64 77, double 3.0)
  %wide = extractvalue { i128, double } %f, 0
  %real = extractvalue { i128, double } %f, 1
  %bits = bitcast double %real to i64
  %stored = load volatile { i128, i64 }, ptr %slot
  %stored_wide = extractvalue { i128, i64 } %stored, 0
  %stored_bits = extractvalue { i128, i64 } %stored, 1
  %c = icmp ne i128 %wide, %stored_wide
  %d = icmp ne i64 %bits, %stored_bits
  %e = or i1 %c, %d
  %r = zext i1 %e to i32
  ret i32 %r
}

; The shift is poison. A rule that counts on that would give a sum that differs from the stored value's.
define internal i32 @shifted(i32 %n) noinline {
  %slot = alloca i32
  %s = lshr i32 256, %n
  %f = freeze i32 %s
  %bit = and i32 %f, 1
  %is_set = icmp ne i32 %bit, 0
  store volatile i32 %f, ptr %slot
  %stored = load volatile i32, ptr %slot
  %was_set = trunc i32 %stored to i1
  %differs = xor i1 %is_set, %was_set
  %r = zext i1 %differs to i32
  ret i32 %r
}

; The sum wraps, and a frozen one must still be extended as the 32 bits that it is.
define internal i32 @wrapped(i32 %x) noinline {
  %sum = add nsw i32 %x, 5
  %f = freeze i32 %sum
  %wide = sext i32 %f to i64
  %biased = add i64 %wide, 2147483648
  %high = lshr i64 %biased, 32
  %r = trunc i64 %high to i32
  ret i32 %r
}

; Each lane of a frozen mask picks one side whole.
define internal i32 @lanes(<4 x i32> %noise, <4 x i32> %ones) noinline {
  %c = icmp eq <4 x i32> %ones, zeroinitializer
  %m = xor <4 x i1> %c, undef
  %f = freeze <4 x i1> %m
  %picked = select <4 x i1> %f, <4 x i32> %ones, <4 x i32> zeroinitializer
  %sign = ashr <4 x i32> %picked, <i32 31, i32 31, i32 31, i32 31>
  %mixed = xor <4 x i32> %picked, %sign
  %r = call i32 @llvm.vector.reduce.or.v4i32(<4 x i32> %mixed)
  ret i32 %r
}

declare i32 @llvm.vector.reduce.or.v4i32(<4 x i32>)

define i32 @main() {
  %n = load volatile i32, ptr @large
  %most = or i32 %n, 2147483647
  %a = call i32 @compared(double 5.0, i32 1, i32 2)
  %b = call i32 @undefined()
  %c = call i32 @shifted(i32 %n)
  %d = call i32 @wrapped(i32 %most)
  %e = call i32 @lanes(<4 x i32> <i32 5, i32 6, i32 7, i32 8>, <4 x i32> <i32 -1, i32 -1, i32 -1, i32 -1>)
  %ab = or i32 %a, %b
  %cd = or i32 %c, %d
  %abcd = or i32 %ab, %cd
  %all = or i32 %abcd, %e
  %fails = icmp ne i32 %all, 0
  %r = zext i1 %fails to i32
  ret i32 %r
}
