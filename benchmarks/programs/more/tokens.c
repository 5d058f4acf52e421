/* A lexer that keeps its position in a structure, and counts names in a hash table. */
#include "../speed/bench.h"

typedef struct { const char *at; int line; uint32_t value; } Lexer;
enum { END, NAME, NUMBER, MARK };
char text[1600];
uint32_t table[64], totals[4];

KERNEL int token(Lexer *l) {
    while (*l->at == ' ' || *l->at == '\n')
        if (*l->at++ == '\n') l->line++;
    if (!*l->at) return END;
    l->value = 0;
    if (*l->at >= '0' && *l->at <= '9') {
        while (*l->at >= '0' && *l->at <= '9') l->value = l->value * 10 + *l->at++ - '0';
        return NUMBER;
    }
    if (*l->at < 'a' || *l->at > 'z') return l->value = *l->at++, MARK;
    while (*l->at >= 'a' && *l->at <= 'z') l->value = l->value * 31 + *l->at++;
    return NAME;
}

void setup(void) { prose(text, sizeof text, 27); }
void run(void) {
    Lexer l = {text, 1, 0};
    for (int kind; (kind = token(&l)) != END;) {
        totals[kind] += l.value;
        if (kind == NAME) table[l.value % 64]++;
    }
    totals[END] += l.line;
}
uint64_t check(void) { return hash(table, sizeof table) ^ hash(totals, sizeof totals); }
