# An ordinary project, which knows nothing of Stretto.
CFLAGS = -O2 -g -std=c11 -Wall -Wextra -Iinclude -DGREETING='"words"' -MMD -MP
OBJECTS = main.o count.o start.o

program: $(OBJECTS)
	$(CC) -static $(OBJECTS) -lm -o $@

-include $(OBJECTS:.o=.d)
