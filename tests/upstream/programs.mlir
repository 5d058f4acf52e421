// Functions that use each upstream construct. Their answers are in test_upstream.py.
#wrapped = affine_map<(d0)[s0] -> ((d0 - s0) mod 4 * 100 + (d0 - s0) floordiv 3 * 10 + d0 ceildiv 2)>
#middle = affine_set<(d0)[s0] : (d0 - 2 >= 0, s0 - d0 - 2 >= 0)>

memref.global "private" constant @table : memref<2x3xi16> = dense<[[1, 2, 3], [4, -5, 6]]> {alignment = 16 : i64}
memref.global @halves : memref<4xf32> = dense<0.5>

func.func @rounded_division(%a: i32, %b: i32) -> (i32, i32, i32) {
  %floor = arith.floordivsi %a, %b : i32
  %ceiling = arith.ceildivsi %a, %b : i32
  %unsigned = arith.ceildivui %a, %b : i32
  return %floor, %ceiling, %unsigned : i32, i32, i32
}

func.func @wide_results(%a: i64, %b: i64) -> (i64, i64, i1) {
  %low, %high = arith.mulsi_extended %a, %b : i64
  %sum, %carry = arith.addui_extended %a, %b : i64, i1
  return %low, %high, %carry : i64, i64, i1
}

func.func @floats(%x: f64) -> f64 {
  %root = math.sqrt %x fastmath<nnan> : f64
  %up = math.ceil %root : f64
  %inverse = math.rsqrt %x : f64
  %larger = arith.maximumf %up, %inverse : f64
  %power = math.powf %larger, %up : f64
  %rest = arith.remf %power, %x : f64
  return %rest : f64
}

func.func @collatz(%start: i32) -> index {
  %zero = arith.constant 0 : index
  %step = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %last, %steps = scf.while (%n = %start, %count = %zero) : (i32, index) -> (i32, index) {
    %more = arith.cmpi ne, %n, %one : i32
    scf.condition(%more) %n, %count : i32, index
  } do {
  ^body(%n: i32, %count: index):
    %odd = arith.trunci %n : i32 to i1
    %next = scf.if %odd -> i32 {
      %tripled = arith.muli %n, %three overflow<nsw> : i32
      %more = arith.addi %tripled, %one : i32
      scf.yield %more : i32
    } else {
      %half = arith.shrui %n, %one exact : i32
      scf.yield %half : i32
    }
    %counted = arith.addi %count, %step : index
    scf.yield %next, %counted : i32, index
  }
  return %steps : index
}

func.func @switches(%x: i8) -> i8 {
  %index = arith.index_castui %x : i8 to index
  %chosen = scf.index_switch %index -> i8
  case 255 {
    %seven = arith.constant 7 : i8
    scf.yield %seven : i8
  }
  default {
    scf.yield %x : i8
  }
  %ten = arith.constant 10 : i8
  cf.switch %chosen : i8, [default: ^1(%chosen : i8), -2: ^1(%ten : i8)]
^1(%result: i8):
  return %result : i8
}

func.func @affine_division(%i: index, %n: index) -> index {
  %digits = affine.apply #wrapped(%i)[%n]
  return %digits : index
}

func.func @affine_sum(%n: index) -> i16 {
  %zero = arith.constant 0 : i16
  %table = memref.get_global @table : memref<2x3xi16>
  %sum = affine.for %i = max affine_map<()[s0] -> (0, s0 - 9)>()[%n] to min affine_map<()[s0] -> (6, s0)>()[%n] iter_args(%total = %zero) -> (i16) {
    %new = affine.if #middle(%i)[%n] -> i16 {
      %value = affine.load %table[%i floordiv 3, (%i + symbol(%n)) mod 3] : memref<2x3xi16>
      %added = arith.addi %total, %value : i16
      affine.yield %added : i16
    } else {
      affine.yield %total : i16
    }
    affine.yield %new : i16
  }
  return %sum : i16
}

func.func private @total(%m: memref<?x?xi32, strided<[?, ?], offset: ?>>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %rows = memref.dim %m, %c0 : memref<?x?xi32, strided<[?, ?], offset: ?>>
  %columns = memref.dim %m, %c1 : memref<?x?xi32, strided<[?, ?], offset: ?>>
  %sum = scf.for %i = %c0 to %rows step %c1 iter_args(%outer = %zero) -> (i32) {
    %row = scf.for %j = %c0 to %columns step %c1 iter_args(%inner = %outer) -> (i32) {
      %value = memref.load %m[%i, %j] : memref<?x?xi32, strided<[?, ?], offset: ?>>
      %added = arith.addi %inner, %value : i32
      scf.yield %added : i32
    }
    scf.yield %row : i32
  }
  return %sum : i32
}

// Element (i, j) is 10 i + j. It sums a window of every other column, and a copy of that window's first row.
func.func @views(%n: index) -> (i32, i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c10 = arith.constant 10 : index
  %m = memref.alloc(%n) {alignment = 64 : i64} : memref<?x10xi32>
  scf.parallel (%i, %j) = (%c0, %c0) to (%n, %c10) step (%c1, %c1) {
    %tens = arith.muli %i, %c10 : index
    %number = arith.addi %tens, %j : index
    %value = arith.index_cast %number : index to i32
    memref.store %value, %m[%i, %j] : memref<?x10xi32>
  }
  %window = memref.subview %m[1, %c1] [2, 3] [1, 2] : memref<?x10xi32> to memref<2x3xi32, strided<[10, 2], offset: ?>>
  %any = memref.cast %window : memref<2x3xi32, strided<[10, 2], offset: ?>> to memref<?x?xi32, strided<[?, ?], offset: ?>>
  %sum = func.call @total(%any) : (memref<?x?xi32, strided<[?, ?], offset: ?>>) -> i32
  %row = memref.subview %m[2, 1] [1, 4] [1, 2] : memref<?x10xi32> to memref<4xi32, strided<[2], offset: 21>>
  %copy = memref.alloca() : memref<4xi32>
  memref.copy %row, %copy : memref<4xi32, strided<[2], offset: 21>> to memref<4xi32>
  %square = memref.expand_shape %copy [[0, 1]] output_shape [2, 2] : memref<4xi32> into memref<2x2xi32>
  %corner = memref.load %square[%c1, %c0] : memref<2x2xi32>
  %flat = memref.collapse_shape %m [[0, 1]] : memref<?x10xi32> into memref<?xi32>
  %tenth = memref.load %flat[%c10] : memref<?xi32>
  memref.dealloc %m : memref<?x10xi32>
  return %sum, %corner, %tenth : i32, i32, i32
}

func.func @reduction(%n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %halves = memref.get_global @halves : memref<4xf32>
  %sum = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%one) -> f32 {
    %half = memref.load %halves[%i] : memref<4xf32>
    scf.reduce(%half : f32) {
    ^combine(%a: f32, %b: f32):
      %both = arith.addf %a, %b : f32
      scf.reduce.return %both : f32
    }
  }
  return %sum : f32
}

// The two buffers change places each time round: to[j] = from[j] + from[j + 1].
func.func @pascal(%rounds: index, %a: memref<9xi64>, %b: memref<9xi64>) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %last:2 = scf.for %round = %c0 to %rounds step %c1 iter_args(%from = %a, %to = %b) -> (memref<9xi64>, memref<9xi64>) {
    scf.for %j = %c0 to %c8 step %c1 {
      %next = arith.addi %j, %c1 : index
      %left = memref.load %from[%j] : memref<9xi64>
      %right = memref.load %from[%next] : memref<9xi64>
      %sum = arith.addi %left, %right : i64
      memref.store %sum, %to[%j] : memref<9xi64>
    }
    scf.yield %to, %from : memref<9xi64>, memref<9xi64>
  }
  %first = memref.load %last#0[%c0] : memref<9xi64>
  return %first : i64
}

// y[2 i] += x[i], over descriptors, which may overlap.
func.func @spread(%x: memref<?xindex>, %y: memref<?xindex>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %x, %c0 : memref<?xindex>
  scf.for %i = %c0 to %n step %c1 {
    %twice = arith.addi %i, %i : index
    %a = memref.load %x[%i] : memref<?xindex>
    %b = memref.load %y[%twice] : memref<?xindex>
    %sum = arith.addi %a, %b : index
    memref.store %sum, %y[%twice] : memref<?xindex>
  }
  return
}

func.func @spread_in_place(%n: index, %m: memref<40xindex>) -> index {
  %x = memref.reinterpret_cast %m to offset: [0], sizes: [%n], strides: [1] : memref<40xindex> to memref<?xindex>
  %y = memref.cast %m : memref<40xindex> to memref<?xindex>
  func.call @spread(%x, %y) : (memref<?xindex>, memref<?xindex>) -> ()
  %c32 = arith.constant 32 : index
  %result = memref.load %m[%c32] : memref<40xindex>
  return %result : index
}
