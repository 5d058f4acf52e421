// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'stretto-optimize{disable=loop-unroll,loop-version}' | xdsl-opt --allow-unregistered-dialect | filecheck %s

// A memref stays a memref, and the product in its index becomes a step.
// CHECK-LABEL: func.func public @column(%m: memref<100x7xf64> {my.note}, %j: index) -> f64 attributes {my.mark}
// CHECK:       %[[FLAT:.*]] = memref.reinterpret_cast %m {{.*}} to memref<700xf64>
// CHECK:       cf.br
// CHECK-NEXT:  ^
// CHECK-NEXT:  memref.load %[[FLAT]][%[[AT:.*]]] : memref<700xf64>
// CHECK-NOT:   arith.{{muli|shli|shrsi|index_cast}}
// CHECK:       arith.addi %[[AT]],
// CHECK-NOT:   arith.{{muli|shli|shrsi|index_cast}}
// CHECK:       cf.cond_br
func.func public @column(%m: memref<100x7xf64> {my.note}, %j: index) -> f64 attributes {my.mark} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 100 : index
  %zero = arith.constant 0.0 : f64
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %zero) -> (f64) {
    %x = memref.load %m[%i, %j] : memref<100x7xf64>
    %new = arith.addf %total, %x : f64
    scf.yield %new : f64
  }
  func.return %sum : f64
}

// What we do not know passes through with its own types. A pure op is hoisted; one with no traits
// stays, and so does a load of the memory that it may write.
// CHECK-LABEL: func.func @foreign
// CHECK:       arith.mulf %h, %h : f16
// CHECK:       cf.br
// CHECK-NEXT:  ^
// CHECK-NEXT:  memref.load %m[
// CHECK:       "my.op"(%m, %{{.*}}) ({
// CHECK-NEXT:  "my.inner"(%{{.*}}, %n) : (index, index) -> ()
// CHECK-NEXT:  }) : (memref<4xi32>, f16) -> !my.token
// CHECK-NEXT:  "my.use"(%{{.*}}, %{{.*}}) : (!my.token, i32) -> ()
func.func @foreign(%m: memref<4xi32>, %h: f16, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %square = arith.mulf %h, %h : f16
    %x = memref.load %m[%c1] : memref<4xi32>
    %token = "my.op"(%m, %square) ({
      "my.inner"(%i, %n) : (index, index) -> ()
    }) : (memref<4xi32>, f16) -> !my.token
    "my.use"(%token, %x) : (!my.token, i32) -> ()
  }
  func.return
}
