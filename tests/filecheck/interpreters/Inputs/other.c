static int hidden = 2;
int other(void) { return hidden++; }
