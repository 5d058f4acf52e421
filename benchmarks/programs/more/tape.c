/* An interpreter of a tape language with a table of jumps. */
#include "../speed/bench.h"

const char source[] = "++++++++[>++++++++[>++>+++>+<<<-]>[>>>+<<<-]<<-]>>>[-<+>]";
unsigned char cells[64];
short match[128];

KERNEL long interpret(const char *code, const short *jump, unsigned char *tape) {
    long steps = 0;
    for (int pc = 0, at = 0; code[pc] && steps < 2500; pc++, steps++) {
        switch (code[pc]) {
        case '+': tape[at]++; break;
        case '-': tape[at]--; break;
        case '>': at++; break;
        case '<': at--; break;
        case '[': if (!tape[at]) pc = jump[pc]; break;
        case ']': if (tape[at]) pc = jump[pc]; break;
        }
    }
    return steps;
}

long total;
void setup(void) {
    short open[8];
    for (int i = 0, depth = 0; source[i]; i++)
        if (source[i] == '[') open[depth++] = i;
        else if (source[i] == ']') match[i] = open[--depth], match[match[i]] = i;
}
void run(void) {
    for (int i = 0; i < 8; i++) cells[i] = 0;
    total += interpret(source, match, cells);
}
uint64_t check(void) { return total + cells[2] + cells[3] * 7 + cells[5] * 99; }
