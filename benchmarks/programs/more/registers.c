/* A register machine with packed instructions, summing greatest common divisors by subtraction. */
#include "../speed/bench.h"

enum { SET, MOVE, ADD, SUBTRACT, JUMP_LESS, JUMP_EQUAL, JUMP, STOP };
#define OP(code, a, b, c) (code | a << 8 | b << 16 | c << 24)
uint32_t program[] = {
    OP(SET, 0, 0, 0), OP(SET, 1, 1, 0), OP(SET, 2, 1, 0), OP(SET, 3, 36, 0),
    OP(MOVE, 4, 1, 0), OP(MOVE, 5, 3, 0), OP(JUMP_EQUAL, 12, 4, 5), OP(JUMP_LESS, 10, 4, 5),
    OP(SUBTRACT, 4, 4, 5), OP(JUMP, 6, 0, 0), OP(SUBTRACT, 5, 5, 4), OP(JUMP, 6, 0, 0),
    OP(ADD, 0, 0, 4), OP(ADD, 1, 1, 2), OP(JUMP_LESS, 4, 1, 3), OP(STOP, 0, 0, 0)};
long r[8], steps;

KERNEL long execute(const uint32_t *code, long *r) {
    long count = 0;
    for (const uint32_t *pc = code;; count++) {
        uint32_t word = *pc++, a = word >> 8 & 255, b = word >> 16 & 255, c = word >> 24;
        switch (word & 255) {
        case SET: r[a] = b; break;
        case MOVE: r[a] = r[b]; break;
        case ADD: r[a] = r[b] + r[c]; break;
        case SUBTRACT: r[a] = r[b] - r[c]; break;
        case JUMP_LESS: if (r[b] < r[c]) pc = code + a; break;
        case JUMP_EQUAL: if (r[b] == r[c]) pc = code + a; break;
        case JUMP: pc = code + a; break;
        default: return count;
        }
    }
}

void setup(void) {}
void run(void) { steps += execute(program, r); }
uint64_t check(void) { return hash(r, sizeof r) + steps; }
