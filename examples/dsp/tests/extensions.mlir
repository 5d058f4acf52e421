// RUN: dsp-opt %s -p convert-upstream-to-cfg,dsp-predict-branches | filecheck %s --check-prefix RULE
// RUN: dsp-opt %s -p dsp-compile | filecheck %s --check-prefix ORDER

// RULE: probabilities = [0.05{{[0-9]*}}, 0.95], reason = "mac"
func.func @guarded(%skip: i1, %a: i64) -> i64 {
  %result = scf.if %skip -> (i64) {
    scf.yield %a : i64
  } else {
    %new = dsp.mac %a, %a, %a
    scf.yield %new : i64
  }
  func.return %result : i64
}

// Left alone, the scheduler would start the second first, since more depends on it.
// ORDER-LABEL: @two_chains
// ORDER:       dsp.mac_x [{{[a-z0-9]+}} = a0, a0, a0]
// ORDER-NEXT:  dsp.mac_x [{{[a-z0-9]+}} = a1, a1, a1]
func.func @two_chains(%a: i64, %b: i64) -> (i64, i64) {
  %short = dsp.mac %a, %a, %a
  %long = dsp.mac %b, %b, %b
  %longer = arith.muli %long, %long : i64
  func.return %short, %longer : i64, i64
}

// The model says that a result takes four cycles, so three other instructions fill the wait.
// ORDER-LABEL: @timed
// ORDER:       dsp.mac_x
// ORDER-NEXT:  mach.xor
// ORDER-NEXT:  mach.and
// ORDER-NEXT:  mach.or
// ORDER-NEXT:  mach.sub
func.func @timed(%a: i64, %b: i64, %c: i64, %d: i64) -> (i64, i64) {
  %first = dsp.mac %a, %a, %a
  %second = arith.subi %first, %b : i64
  %x = arith.xori %b, %c : i64
  %y = arith.andi %x, %d : i64
  %z = arith.ori %y, %b : i64
  func.return %second, %z : i64, i64
}
