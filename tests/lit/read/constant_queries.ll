; At every level, what llvm.is.constant and llvm.objectsize rule out is dropped, and the rest still runs.
; RUN: for level in -O0 -O2; do %lathe $level -relocation-model=pic -filetype=obj %s -o %t.o && \
; RUN:   clang-22 %t.o -o %t && %t || exit 1; done
; RUN: for target in aarch64-linux-gnu hexagon; do %lathe -O0 -mtriple=$target %s -o %t.s && not grep absent %t.s || exit 1; done

declare void @absent()

define i32 @through_logic(i32 %x) noinline {
  %known = call i1 @llvm.is.constant.i32(i32 %x)
  %small = icmp ult i32 %x, 8
  %both = and i1 %small, %known
  %wide = zext i1 %both to i64
  %hinted = call i64 @llvm.expect.i64(i64 %wide, i64 0)
  %no = icmp eq i64 %hinted, 0
  %yes = xor i1 %no, true
  %chosen = select i1 %small, i1 %yes, i1 false
  br i1 %chosen, label %dead, label %join
dead:
  call void asm sideeffect "", "i"(i32 %x)
  call void @absent()
  br label %join
join:
  %result = phi i32 [ 0, %dead ], [ %x, %0 ]
  ret i32 %result
}

define i32 @through_phis(i32 %x) noinline {
  %known = call i1 @llvm.is.constant.i32(i32 %x)
  br i1 %known, label %test, label %loop
test:
  %small = icmp ult i32 %x, 8
  br label %loop
loop:
  %bad = phi i1 [ false, %0 ], [ %small, %test ], [ %bad, %next ]
  %count = phi i32 [ 0, %0 ], [ 100, %test ], [ %more, %next ]
  br i1 %bad, label %dead, label %next
dead:
  call void @absent()
  br label %next
next:
  %more = add i32 %count, 1
  %done = icmp eq i32 %more, %x
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %more
}

define i32 @sizes(ptr %p, i64 %length) noinline {
  %local = alloca [12 x i8]
  %unknown = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  %overflows = icmp ugt i64 %length, %unknown
  br i1 %overflows, label %dead, label %choose
choose:
  %size = call i64 @llvm.objectsize.i64.p0(ptr %local, i1 false, i1 true, i1 false)
  switch i64 %size, label %dead [ i64 4, label %dead
                                  i64 12, label %exit ]
dead:
  call void @absent()
  unreachable
exit:
  ret i32 100
}

define i32 @through_wide_integers(i32 %x) noinline {
  %known = call i1 @llvm.is.constant.i32(i32 %x)
  %frozen = freeze i1 %known
  %zero = zext i1 %frozen to i128
  %minus = sub i128 %zero, 1
  %least = call i128 @llvm.smin.i128(i128 %minus, i128 5)
  %is_negative = icmp slt i128 %least, 0
  br i1 %is_negative, label %alive, label %dead
dead:
  call void @absent()
  unreachable
alive:
  ; None of these fits in 64 bits, so they are left to run.
  %ones = trunc i128 %minus to i64
  %large = zext i64 %ones to i128
  %shifted = lshr i128 %minus, 64
  %difference = sub i128 %large, %shifted
  %two = sub i128 1, %minus
  %product = shl i128 %two, 63
  %sum = add i128 %product, %difference
  %high = lshr i128 %sum, 64
  %one = trunc i128 %high to i32
  ret i32 %one
}

define i32 @chosen_callee(i32 %x) noinline {
  %known = call i1 @llvm.is.constant.i32(i32 %x)
  %callee = select i1 %known, ptr @absent, ptr @through_wide_integers
  %result = call i32 %callee(i32 %x)
  ret i32 %result
}

define i32 @main() {
  %a = call i32 @through_logic(i32 3)
  %b = call i32 @through_phis(i32 20)
  %c = call i32 @sizes(ptr null, i64 5)
  %ab = add i32 %a, %b
  %sum = add i32 %ab, %c
  %d = call i32 @chosen_callee(i32 0)
  %all = add i32 %sum, %d
  %status = sub i32 %all, 124
  ret i32 %status
}
