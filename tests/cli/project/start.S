#define STATUS 7
	.globl first_status
first_status:
	li a0, STATUS
	ret
