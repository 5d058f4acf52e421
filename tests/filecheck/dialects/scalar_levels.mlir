// RUN: %roundtrip | filecheck %s

// CHECK: prim.global @table linkage<kind = "internal", align = 8> storage<size = 16, data = "\01\FF", relocations = [<offset = 8, symbol = "sum">]>
prim.global @table linkage<kind = "internal", align = 8> storage<size = 16, data = "\01\FF", relocations = [<offset = 8, symbol = "sum">]>
// CHECK: prim.func @printf : (!prim.ptr) -> i32 contract<fixed = 1>
prim.func @printf : (!prim.ptr) -> i32 contract<fixed = 1>

// CHECK: prim.func @sum : (!prim.ptr, i64) -> f64 contract<parameters = [<noalias>]> {
prim.func @sum : (!prim.ptr, i64) -> f64 contract<parameters = [<noalias>]> {
^entry(%p: !prim.ptr, %n: i64):
  // CHECK: %zero = prim.constant -0.0 : f64
  %zero = prim.constant -0.0 : f64
  // CHECK: %nan = prim.constant 0x7fc00000 : f32
  %nan = prim.constant 0x7fc00000 : f32
  %eight = prim.constant 8 : i64
  %slot = prim.alloca 16 align 8
  // CHECK: %small = prim.trunc nsw %n : i64 -> i8
  %small = prim.trunc nsw %n : i64 -> i8
  // CHECK: %written = prim.call @printf(%p, %n) contract<fixed = 1> : (!prim.ptr, i64) -> i32
  %written = prim.call @printf(%p, %n) contract<fixed = 1> : (!prim.ptr, i64) -> i32
  // CHECK: cfg.switch [3, -1] %small : i8, ^start, ^end(%zero : f64), ^never
  cfg.switch [3, -1] %small : i8, ^start, ^end(%zero : f64), ^never flow<label = "é">
^never:
  cfg.unreachable
^start:
  // CHECK: loop.loop(%zero : f64) last %n hints<unroll = 4> {
  loop.loop(%zero : f64) last %n hints<unroll = 4> {
  ^header(%k: i64, %s: f64):
    // CHECK: %at = loop.induction %k, %p, %eight : !prim.ptr
    %at = loop.induction %k, %p, %eight : !prim.ptr
    // CHECK: %x = prim.load %at access<align = 8, volatile> : f64
    %x = prim.load %at access<align = 8, volatile> : f64
    %t = prim.fadd nnan %s, %x : f64
    %more = prim.icmp ne %k, %n : i64
    // CHECK: cfg.cond_br %more, ^again, ^done flow<probabilities = [0.9, 0.1], reason = "loop">
    cfg.cond_br %more, ^again, ^done flow<probabilities = [0.9, 0.1], reason = "loop">
  ^again:
    loop.next(%t : f64)
  ^done:
    // CHECK: loop.exit 0(%t : f64)
    loop.exit 0(%t : f64)
  } -> ^after
^after(%total: f64):
  cfg.br ^end(%total : f64)
^end(%result: f64):
  // CHECK: cfg.return(%result : f64)
  cfg.return(%result : f64)
}
