; What front ends seldom write: any order, any names, unsplittable edges, and constant expressions.
%pair = type { i8, i32 }

define i32 @main() {
  br label %"the start"
sum:
  %total = phi i32 [ %late, %"the start" ], [ %next, %sum ]
  %next = add i32 %total, %late
  %more = icmp ult i32 %next, 20
  br i1 %more, label %sum, label %done
"the start":
  %late = load i32, ptr getelementptr (%pair, ptr @"a global", i32 0, i32 1)
  br label %sum
done:
  %1 = call { i32, %pair } @0(i32 %next)
  extractvalue { i32, %pair } %1, 1, 1
  %frozen = freeze i32 undef
  %zero = sub i32 %frozen, %frozen
  %jumped = call i32 @jump(i1 false)
  %packed = load i16, ptr @bits
  call i32 (ptr, ...) @printf(ptr @format, i32 %2, i32 %zero, i32 %jumped, i16 zeroext %packed)
  %right = icmp eq i32 %2, 21
  %status = select i1 %right, i32 %zero, i32 1
  ret i32 %status
}

define private { i32, %pair } @0(i32) {
  insertvalue { i32, %pair } zeroinitializer, i32 %0, 1, 1
  ret { i32, %pair } %2
}

define internal i32 @jump(i1 %which) {
entry:
  %to = select i1 %which, ptr blockaddress(@jump, %left), ptr blockaddress(@jump, %join)
  indirectbr ptr %to, [label %left, label %join]
left:
  br label %join
join:
  %result = phi i32 [ 1, %left ], [ 2, %entry ]
  ret i32 %result
}


@"a global" = internal global %pair { i8 1, i32 7 }
@bits = internal global <4 x i4> <i4 1, i4 2, i4 3, i4 4>
@format = private constant [13 x i8] c"%d %d %d %x\0A\00"
declare i32 @printf(ptr, ...)
