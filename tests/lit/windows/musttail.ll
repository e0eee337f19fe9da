; An argument that the convention passes by reference can cross a musttail call. Each round swaps two of each kind, and a
; million rounds would overflow the stack if they were calls. RISC-V passes the same kinds by reference.

; DEFINE: %{mingw} = clang-22 --target=x86_64-w64-windows-gnu -L/usr/lib/gcc/x86_64-w64-mingw32/12-posix -fuse-ld=lld
; RUN: for level in -O0 -O2; do %lathe $level -mtriple=x86_64-w64-mingw32 -filetype=obj %s -o %t.o && \
; RUN:   %{mingw} %t.o -o %t.exe && wine %t.exe || exit 1; done
; RUN: for level in -O0 -O2; do %lathe $level -mtriple=riscv64-linux-gnu -relocation-model=pic -filetype=obj %s -o %t.o && \
; RUN:   clang-22 --target=riscv64-linux-gnu -fuse-ld=lld %t.o -o %t && qemu-riscv64 -L /usr/riscv64-linux-gnu %t || exit 1; done

%block = type [3 x i64]
@three = constant %block [i64 0, i64 0, i64 3]
@four = constant %block [i64 0, i64 0, i64 4]

define i64 @swap(i32 %rounds, <4 x i64> %a, ptr byval(%block) %p, <4 x i64> %b, ptr byval(%block) %q) noinline {
  %done = icmp eq i32 %rounds, 0
  br i1 %done, label %leave, label %again
again:
  %fewer = sub i32 %rounds, 1
  %grown = add <4 x i64> %a, splat (i64 1)
  %result = musttail call i64 @swap(i32 %fewer, <4 x i64> %b, ptr byval(%block) %q, <4 x i64> %grown, ptr byval(%block) %p)
  ret i64 %result
leave:
  %both = sub <4 x i64> %a, %b
  %difference = extractelement <4 x i64> %both, i32 3
  %last = getelementptr i64, ptr %p, i64 2
  %digit = load i64, ptr %last
  %scaled = mul i64 %difference, 10
  %sum = add i64 %scaled, %digit
  ret i64 %sum
}

define i32 @main() {
  %result = call i64 @swap(i32 1000001, <4 x i64> splat (i64 10), ptr byval(%block) @three, <4 x i64> splat (i64 70), ptr byval(%block) @four)
  %wrong = icmp ne i64 %result, 594
  %status = zext i1 %wrong to i32
  ret i32 %status
}
